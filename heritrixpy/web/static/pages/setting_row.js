// One setting in the editor: its meaning, its control, and the changes that were made to it.

import { h } from "../lib/dom.js";
import { currentRoute, href } from "../lib/routes.js";
import { toml } from "../lib/toml.js";
import { kindOf } from "./setting_controls.js";

/** The state of a setting that is to go back to its default. */
const RESET = null;

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The schema's descriptions are Markdown, with no more than code and links in them. */
const prose = (text) =>
  text
    .replace(/\[(.*?)\]\(\S*\)/g, "$1")
    .replace(/ \(`--[a-z-]+`\)/g, "")
    .split("`")
    .map((it, n) => (n % 2 ? h("code", it) : it));

function without(items, others) {
  const gone = new Set(others);
  return items.filter((it) => !gone.has(it));
}

/** Makes in `items` the additions and removals that led from `was` to `now`. */
const rebased = (items, { was, now }) => [
  ...without(items, without(was, now)),
  ...without(without(now, was), items),
];

function noteOf({ note, overruled_by: by }, isCustom, onclick) {
  const link = h("a", { href: href(currentRoute().path, { text: by }) }, "Show that setting");
  const clear = onclick && h("button", { type: "button", onclick }, "Clear that setting");
  const selector = isCustom ? "small.overruled.custom" : "small.overruled";
  return note && h(selector, `It ${note}. `, link, clear);
}

/**
 * `edit` is what `edit()` gave before the page was left. An override has a `site`, and `isNew` if
 * it has not been saved yet. `clearOverruler` resets the setting that leaves this one without effect.
 */
export function settingRow(setting, edit, onEdit, clearOverruler) {
  const { key, value, default: usual, meaning, delay, site, isNew } = setting;
  const [kind, isList] = [kindOf(setting), setting.kind === "list"];
  const was = kind.stateOf(setting);
  const isCustom = Boolean(site) || value !== usual;
  const place = h("div.control", { oninput: () => onEdit(key) });
  let read = null;

  function draw(state) {
    const change = (label, next) => {
      function onclick() {
        draw(next());
        onEdit(key);
        place.querySelector("input, select, textarea, button").focus();
      }
      return h("button.quiet", { type: "button", onclick }, label);
    };
    if (state === RESET) {
      read = () => RESET;
      const outcome = site ? "Will be removed" : "Will have its default";
      place.replaceChildren(h("div.amount", h("span", outcome), change("Undo", () => was)));
      return;
    }
    const control = kind.control(setting, state);
    read = control.read;
    const reset = isCustom && change(site ? "Remove this override" : "Use the default", () => RESET);
    place.replaceChildren(...[control.node, reset].filter(Boolean));
  }

  // Someone else may have changed a list meanwhile, as "exclude this" does.
  const isStale = edit && isList && edit.now !== RESET && !isSame(edit.was, was);
  draw(isStale ? rebased(was, edit) : edit ? edit.now : was);
  const isEdited = () => (isNew ? read() !== RESET : !isSame(read(), was));

  function changes() {
    const now = read();
    if (!isEdited()) return [];
    if (now === RESET) return [`${key}=`];
    if (isList && !isNew && !setting.is_masked && isSame(rebased(was, { was, now }), now)) {
      const edits = Object.entries({ "-": without(was, now), "+": without(now, was) });
      return edits.filter(([, its]) => its.length).map(([by, its]) => `${key}${by}=${toml(its)}`);
    }
    return [`${key}=${kind.typed(setting, now)}`];
  }

  function mend() {
    clearOverruler();
    onEdit(key);
    place.querySelector("input, select, textarea, button").focus();
  }

  const hasDefault = isCustom && !site && usual && usual !== "[]";
  const about = h(
    "div",
    h("label", { for: key }, h("code.key", key)),
    h("small", prose(meaning), hasDefault && [" Default: ", h("code", usual)]),
    noteOf(setting, isCustom, clearOverruler && mend),
    delay && !setting.note && h("small.delay", `In a running job, a change ${delay}.`),
  );
  return {
    setting,
    element: h(isCustom ? "div.setting.custom" : "div.setting", about, place),
    text: `${key} ${meaning} ${setting.overruled_by}`.toLowerCase(),
    isCustom,
    isEdited,
    changes,
    reset: () => draw(RESET),
    edit: () => ({ was, now: read(), site: isNew && site }),
  };
}
