// Inputs, and the bars of them that filter a list.

import { h } from "./dom.js";
import { currentRoute, remember } from "./routes.js";

export const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

export const input = (name, attributes) => h("input", { name, ...PLAIN, ...attributes });

export const textarea = (name, attributes) => h("textarea", { name, ...PLAIN, ...attributes });

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

/** The lines of a text area that are not empty. */
export const lines = (text) =>
  text
    .split("\n")
    .map((it) => it.trim())
    .filter(Boolean);

/** Browsers have no way of their own to take back the choice of a file. */
export function fileField(name, label, hint) {
  const chooser = input(name, { type: "file" });
  function onclick() {
    chooser.value = "";
    chooser.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const clear = h("button", { type: "button", "aria-label": `Clear: ${label}`, onclick }, "Clear");
  return field(label, h("span.file", chooser, clear), hint);
}

/** A file of seeds, to go with a form's `seeds` text area. */
export const seedFile = () =>
  fileField("file", "Or a file of seeds", "Text, CSV, or a spreadsheet: .xlsx, .xls or .ods.");

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").pop());
    reader.onerror = () => reject(new Error(`cannot read ${file.name}; choose it again`));
    reader.readAsDataURL(file);
  });

/** A chosen file as the API takes it, or null. */
export const upload = async (file) =>
  file.name ? { name: file.name, base64: file.size ? await base64Of(file) : "" } : null;

/** The seeds that were typed and those that were chosen. */
export const seedUploads = async ({ seeds, file }) =>
  [{ name: "seeds", content: seeds }, await upload(file)].filter(Boolean);

export const checkbox = (name, label, checked = false) =>
  h("label.check", input(name, { type: "checkbox", checked }), label);

export const select = (name, options, attributes) =>
  h(
    "select",
    { name, ...attributes },
    options.map(([value, text]) => h("option", { value }, text)),
  );

export const searchBox = (name, label, attributes) =>
  input(name, { type: "search", placeholder: label, "aria-label": label, ...attributes });

export function debounced(work, milliseconds = 250) {
  let timer = null;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/**
 * Controls whose values are kept in the page's address. `values()` gives them, trimmed.
 * `onChange` is called as one types, or if there is a button, when it is pressed.
 */
export function filters(onChange, ...controls) {
  const it = h("form.filters", { role: "search" }, controls);
  for (const [name, value] of Object.entries(currentRoute().query)) {
    const control = [...it.elements].find((each) => each.name === name);
    if (control?.type === "checkbox") control.checked = true;
    else if (control) control.value = value;
  }
  it.values = () =>
    Object.fromEntries([...new FormData(it)].map(([name, value]) => [name, value.trim()]));
  const changed = () => {
    if (!it.isConnected) return;
    remember(it.values());
    onChange();
  };
  it.onsubmit = (event) => {
    event.preventDefault();
    changed();
  };
  if (!it.querySelector("button")) it.oninput = debounced(changed);
  return it;
}
