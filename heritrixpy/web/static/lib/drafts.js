// Edits that are not saved yet. They outlast a change of page, and the browser asks before a reload
// or a close loses them. They may hold secrets, so they stay in this page's memory.

const drafts = new Map();

addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/** A draft is a Map of the edited values by name. */
export const draftOf = (key) => drafts.get(key) ?? new Map();

export function setDraft(key, edits) {
  if (edits.size) drafts.set(key, edits);
  else drafts.delete(key);
}

export const forgetDrafts = () => drafts.clear();

/** For a job that is deleted. The keys of its drafts end in its name. */
export function forgetDraftsOf(job) {
  for (const key of drafts.keys()) if (key.endsWith(` job ${job}`)) drafts.delete(key);
}

const isTicked = ({ type }) => type === "checkbox" || type === "radio";

const nameOf = (control) => (isTicked(control) ? `${control.name}=${control.value}` : control.name);

function valueOf(control) {
  if (control.type === "file") return control.files.length ? [...control.files] : "";
  return isTicked(control) ? control.checked : control.value;
}

function restore(control, value) {
  if (control.type === "file") {
    const chosen = new DataTransfer();
    for (const file of value) chosen.items.add(file);
    control.files = chosen.files;
  } else {
    control[isTicked(control) ? "checked" : "value"] = value;
  }
}

/**
 * Puts the edits kept under `key` back into the named controls of `form`, and keeps later ones.
 * Call it once the controls hold their saved values. Resetting the form forgets the draft, and so
 * does the returned `forget()`, after which the present values count as the saved ones.
 */
export function keepDraft(form, key) {
  const controls = () => [...form.elements].filter((it) => it.name);
  const values = () => new Map(controls().map((it) => [nameOf(it), valueOf(it)]));
  const kept = draftOf(key);
  let saved = values();
  const isEdited = ([name, value]) =>
    Array.isArray(value) ? value[0] !== saved.get(name)?.[0] : value !== saved.get(name);
  const keep = () => setDraft(key, new Map([...values()].filter(isEdited)));
  for (const it of controls()) if (kept.has(nameOf(it))) restore(it, kept.get(nameOf(it)));
  form.addEventListener("input", keep);
  form.addEventListener("change", keep);
  form.addEventListener("reset", () => drafts.delete(key));
  return {
    wasRestored: kept.size > 0,
    forget() {
      saved = values();
      drafts.delete(key);
    },
  };
}
