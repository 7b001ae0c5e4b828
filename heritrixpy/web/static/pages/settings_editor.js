// Settings, to read and to change. Only what was edited is sent.

import { button, form, formProblem } from "../lib/actions.js";
import { card, empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { draftOf, setDraft } from "../lib/drafts.js";
import { checkbox, field, filters, input, searchBox, select } from "../lib/fields.js";
import { counted } from "../lib/format.js";
import { live } from "../lib/live.js";
import { announce, warningList } from "../lib/notices.js";
import { tomlKey } from "../lib/toml.js";
import { isSame, settingRow } from "./setting_row.js";

/** overrides."example.org".scope.exclude stands in for scope.exclude. */
const keyForJob = (key) => key.split(".").slice(-2).join(".");

const newOverride = (setting, site) => ({
  ...setting,
  key: `overrides.${tomlKey(site)}.${setting.key}`,
  site,
  isNew: true,
  note: "",
  overruled_by: "",
});

/** The loaded settings, and after them the overrides that only the draft has. */
function withOverrides(settings, draft) {
  const byKey = new Map(settings.map((it) => [it.key, it]));
  const ofJob = (key) => byKey.get(keyForJob(key));
  const saved = settings.map((it) =>
    it.key.startsWith("overrides.") ? { ...it, site: true, default: ofJob(it.key).default } : it,
  );
  const added = [...draft].filter(([key, { site }]) => site && !byKey.has(key));
  return [...saved, ...added.map(([key, { site }]) => newOverride(ofJob(key), site))];
}

function overrideAdder(settings, add) {
  const keys = settings.filter((it) => it.is_overridable).map(({ key }) => [key, key]);
  const [site, key] = [input("site", { placeholder: "example.org" }), select("setting", keys)];
  const problem = h("p.failure", { role: "alert" });
  function onclick() {
    const name = site.value.trim();
    problem.textContent = name ? "" : "Name the site first.";
    if (!name) return;
    site.value = "";
    add(newOverride(settings.find((it) => it.key === key.value), name));
  }
  site.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    onclick();
  };
  const adder = h("button", { type: "button", onclick }, "Add override");
  return card(
    "A setting for one site",
    h("div.padded.override", field("Host or URL", site), field("Setting", key), adder, problem),
  );
}

/** `load()` gives what `settings` does, and `save(changes)` takes and gives what `set` does. */
export function settingsEditor({ signal, draftKey, load, save }) {
  let rows = [];
  const [sections, adding] = [h("div.stack"), h("div")];
  const none = card("", empty("No setting matches", "Clear the filters to see them all."));
  const [tally, outcome] = [h("span"), h("div.outcome", { role: "status", tabindex: -1 })];
  // The buttons follow the setting that was edited last, so they are at hand and cover nothing.
  let latestKey = "";
  const edited = () => rows.filter((it) => it.isEdited());

  function update() {
    const { text, custom } = bar.values();
    const edits = new Map(edited().map((it) => [it.setting.key, it.edit()]));
    for (const it of rows) {
      const isEdited = edits.has(it.setting.key);
      const matches = it.text.includes(text.toLowerCase()) && (!custom || it.isCustom);
      // What Save would send is always to be seen.
      it.element.hidden = !matches && !isEdited && !it.element.matches(":focus-within");
      it.element.classList.toggle("edited", isEdited);
      it.element.classList.toggle("mended", edits.has(it.setting.overruled_by));
    }
    if (rows.length && !signal.aborted) setDraft(draftKey, edits);
    none.hidden = rows.length === 0 || rows.some((it) => !it.element.hidden);
    tally.textContent = `${counted(edits.size, "change")}, not saved yet`;
    pending.hidden = edits.size === 0;
    saving.hidden = pending.hidden && !outcome.hasChildNodes();
    const latest = rows.find((it) => it.setting.key === latestKey && !it.element.hidden)?.element;
    if (!latest && editor.firstChild !== saving) editor.prepend(saving);
    else if (latest && latest.nextSibling !== saving) latest.after(saving);
  }

  function onEdit(key) {
    latestKey = key;
    outcome.replaceChildren();
    update();
  }

  function makeRows(settings, draft) {
    const clearer = (key) => {
      const other = settings.find((it) => it.key === key);
      const isChosen = other && other.kind !== "list" && (other.site || other.value !== other.default);
      return isChosen && (() => rows.find((it) => it.setting.key === key).reset());
    };
    return settings.map((it) => settingRow(it, draft.get(it.key), onEdit, clearer(it.overruled_by)));
  }

  function drawRows(focused = document.activeElement.name) {
    const groups = Map.groupBy(rows, (it) => it.setting.key.split(".")[0]);
    const elements = (its) => its.map((it) => it.element);
    sections.replaceChildren(...[...groups].map(([name, its]) => card(name, elements(its))));
    update();
    [...editor.elements].find((it) => focused && it.name === focused)?.focus();
  }

  function addOverride(setting) {
    if (!rows.some((it) => it.setting.key === setting.key)) {
      rows.push(settingRow(setting, undefined, onEdit));
    }
    latestKey = setting.key;
    drawRows(setting.key);
  }

  // Edits that were saved or discarded. Any made since then are kept.
  let settled = new Map();
  const loading = live(signal, 0, async (turn) => {
    const settings = await load();
    if (turn.isStale()) return;
    const isOpen = ([key, edit]) => !isSame(edit, settled.get(key));
    const draft = new Map([...draftOf(draftKey)].filter(isOpen));
    settled = new Map();
    rows = makeRows(withOverrides(settings, draft), draft);
    adding.replaceChildren(overrideAdder(settings, addOverride));
    drawRows();
  });

  async function settle(edits) {
    settled = edits;
    if (signal.aborted) setDraft(draftKey, new Map());
    await loading.refresh();
  }

  async function submit() {
    const [changes, edits] = [edited().flatMap((it) => it.changes()), draftOf(draftKey)];
    if (!changes.length) return;
    const done = await save(changes);
    await settle(edits);
    for (const it of rows) it.element.classList.toggle("saved", edits.has(it.setting.key));
    if (signal.aborted) return announce(done);
    const isTyping = editor.contains(document.activeElement) && !saving.contains(document.activeElement);
    outcome.replaceChildren(h("p", done.message), warningList(done.warnings ?? []) || "");
    update();
    if (!isTyping) outcome.focus({ preventScroll: true });
    saving.scrollIntoView({ block: "nearest" });
  }

  function discard() {
    problem.textContent = "";
    return settle(draftOf(draftKey));
  }

  const bar = filters(
    update,
    searchBox("text", "Filter settings"),
    checkbox("custom", "Only those that differ from the default"),
  );
  const problem = formProblem();
  const buttons = [h("button.primary", "Save"), button("Discard", discard)];
  const pending = h("div.pending", tally, buttons);
  const saving = h("div.saving", { hidden: true }, outcome, problem, pending);
  const editor = form("form.stack.settings", submit, saving, sections, none, adding);
  none.hidden = true;
  return h("div.stack", card("", bar), loading, editor);
}
