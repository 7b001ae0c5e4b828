// The control for each kind of setting. A control shows a state, which is plain data, so that a
// draft can keep it. A kind has `stateOf(setting)`, `control(setting, state)`, which gives a `node`
// and `read()`, and `typed(setting, state)`, which gives the value for `set`.

import { h } from "../lib/dom.js";
import { field, input, lines, select, textarea } from "../lib/fields.js";
import { heading } from "../lib/format.js";
import { asTyped, fromTyped, inlineTable, toml } from "../lib/toml.js";

const SECRET = { type: "password", autocomplete: "new-password" };
const MASK = "********";
const HIDDEN = "Hidden; type to replace";
const UNITS = [
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
  [1, "bytes"],
];

const named = ({ key }, attributes) => ({ id: key, ...attributes });
const plain = (node) => ({ node, read: () => node.value });
const valueOf = ({ value }) => value;
const asItIs = (_, state) => state.trim();

function withValue(control, value) {
  control.value = value;
  return control;
}

/** Without a value, a key is removed. For an override, that is not the same as empty text. */
const textValue = (it, state) => (state.trim() || it.default || it.site ? toml(state.trim()) : "");

const text = {
  stateOf: valueOf,
  control: (it, value) => plain(input(it.key, named(it, { value }))),
  typed: textValue,
};

const secret = {
  stateOf: () => "",
  control(it, value) {
    const placeholder = it.is_masked && HIDDEN;
    return plain(withValue(input(it.key, named(it, { ...SECRET, placeholder })), value));
  },
  typed: textValue,
};

const amount = (it, value) =>
  input(it.key, named(it, { value, inputmode: "decimal", placeholder: !it.default && "Not set" }));

const number = {
  stateOf: valueOf,
  control(it, value) {
    const box = amount(it, value);
    const unit = it.key.endsWith("-seconds") && h("span.muted", "seconds");
    return { node: h("div.amount", box, unit), read: () => box.value };
  },
  typed: asItIs,
};

const bytes = {
  stateOf: valueOf,
  control(it, value) {
    const fits = ([size]) => (Number(value) ? value % size === 0 : size === 1e6);
    const [size] = UNITS.find(fits) ?? UNITS.at(-1);
    const rate = it.key.endsWith("-per-second") ? "/s" : "";
    const box = amount(it, Number(value) ? value / size : value);
    const options = UNITS.map(([each, name]) => [each, name + rate]);
    const unit = withValue(select(null, options, { "aria-label": `Unit of ${it.key}` }), size);
    // What is no number goes as it is, and the error then names the setting.
    const read = () =>
      /^\s*\d*\.?\d+\s*$/.test(box.value) ? String(Math.round(box.value * unit.value)) : box.value;
    return { node: h("div.amount", box, unit), read };
  },
  typed: asItIs,
};

const choice = {
  stateOf: valueOf,
  control(it, value) {
    // Some choices have a second spelling, for the settings of other crawlers.
    const isAlias = (each, n) =>
      (it.kind === "choice" && ["true", "false"].includes(each)) ||
      it.choices.slice(0, n).includes(each.toUpperCase());
    const offered = it.choices.filter((each, n) => !isAlias(each, n));
    const options = [...new Set([it.default, ...offered, it.value])];
    const labelled = options.map((each) => [each, each || "Not set"]);
    return plain(withValue(select(it.key, labelled, named(it)), value));
  },
  typed: asItIs,
};

const boolean = {
  stateOf: valueOf,
  control(it, value) {
    if (!it.default) return choice.control(it, value);
    const box = input(it.key, named(it, { type: "checkbox", checked: value === "true" }));
    return { node: h("label.check.switch", box), read: () => String(box.checked) };
  },
  typed: asItIs,
};

const list = {
  stateOf: ({ items }) => lines(items.join("\n")),
  control(it, items) {
    const box = withValue(textarea(it.key, named(it, { rows: 2 })), items.join("\n"));
    const choices = it.choices.length > 0 && `, of ${it.choices.join(", ")}`;
    return {
      node: h("div.field", box, h("small", "One a line", choices, ".")),
      read: () => lines(box.value),
    };
  },
  typed: (_, items) => toml(items),
};

// In the state of a table, this holds the keys that have no field of their own.
const OTHERS = "";

const pairLines = (pairs, spell) => pairs.map(([name, it]) => `${name} = ${spell(it)}`).join("\n");

const pairsIn = (key, typed, spell) =>
  lines(typed).map((line) => {
    const [, name, value] = line.match(/^([^=]+?)\s*=\s*(.*)$/) ?? [];
    if (!name) throw new Error(`${key}: write each line of a table as NAME = VALUE`);
    return [name, spell(value)];
  });

function tableState({ fields }, table) {
  const textOf = ({ name, kind }) => {
    if (kind === "pairs") return pairLines(Object.entries(table[name] ?? {}), String);
    if (kind === "list") return (table[name] ?? []).join("\n");
    return table[name] === false ? "" : String(table[name] ?? "");
  };
  const others = Object.entries(table).filter(([name]) => !fields.some((it) => it.name === name));
  return Object.fromEntries([
    ...fields.map((it) => [it.name, textOf(it)]),
    [OTHERS, pairLines(others, asTyped)],
  ]);
}

function tableValue({ key, fields }, state) {
  const typed = ({ name, kind }) => {
    if (kind === "pairs") return inlineTable(pairsIn(key, state[name], toml));
    if (kind === "list") return toml(lines(state[name]));
    if (kind === "secret") return toml(state[name]);
    return (kind === "text" ? toml : fromTyped)(state[name].trim());
  };
  const own = fields.filter((it) => state[it.name].trim()).map((it) => [it.name, typed(it)]);
  return inlineTable([...own, ...pairsIn(key, state[OTHERS], fromTyped)]);
}

function tableField(setting, { name, kind, choices }, value) {
  const [fullName, label] = [`${setting.key}.${name}`, name ? heading(name) : "Options"];
  if (kind === "boolean") {
    const box = input(fullName, { type: "checkbox", checked: Boolean(value) });
    return { node: h("label.check.wide", box, label), read: () => (box.checked ? "true" : "") };
  }
  if (kind === "secret") {
    // The mask stays out of the input, or what is typed would be added to it.
    const kept = value === MASK ? MASK : "";
    const box = input(fullName, { ...SECRET, placeholder: kept && HIDDEN });
    return { node: field(label, withValue(box, kept ? "" : value)), read: () => box.value || kept };
  }
  const hint = { list: "One a line.", pairs: "NAME = VALUE, one a line." }[kind];
  const offers = choices.length > 0 && `${fullName}.choices`;
  const box = hint ? textarea(fullName, { rows: 2 }) : input(fullName, { list: offers });
  const node = field(label, withValue(box, value), hint);
  node.classList.toggle("wide", Boolean(hint));
  return { node, read: () => box.value };
}

const tables = {
  stateOf: (it) => it.items.map((table) => tableState(it, table)),
  control(it, states) {
    const others = it.takes_other_fields ? [{ name: OTHERS, kind: "pairs", choices: [] }] : [];
    const readers = new Map();
    const edited = () => node.dispatchEvent(new Event("input", { bubbles: true }));
    function block(state) {
      const controls = [...it.fields, ...others].map((each) => [
        each.name,
        tableField(it, each, state[each.name]),
      ]);
      function onclick() {
        readers.delete(element);
        element.remove();
        adder.focus();
        edited();
      }
      const element = h(
        "fieldset.table-item",
        controls.map(([, each]) => each.node),
        h("div.wide", h("button", { type: "button", onclick }, "Remove")),
      );
      const read = () => Object.fromEntries(controls.map(([name, each]) => [name, each.read()]));
      readers.set(element, () => ({ ...state, ...read() }));
      return element;
    }
    function add() {
      const element = block(tableState(it, {}));
      adder.before(element);
      element.querySelector("input").focus();
    }
    const label = `Add to ${it.key}`;
    const adder = h("button", { type: "button", "aria-label": label, onclick: add }, "Add one");
    const offers = it.fields
      .filter(({ choices }) => choices.length)
      .map(({ name, choices }) =>
        h(
          "datalist",
          { id: `${it.key}.${name}.choices` },
          choices.map((value) => h("option", { value })),
        ),
      );
    const node = h("div.table-items", states.map(block), adder, offers);
    const isFilled = (state) => Object.values(state).some((each) => each.trim());
    return { node, read: () => [...readers.values()].map((read) => read()).filter(isFilled) };
  },
  typed: (it, states) => `[${states.map((state) => tableValue(it, state)).join(", ")}]`,
};

const KINDS = { text, secret, number, bytes, choice, boolean, list, tables };

export const kindOf = (setting) => KINDS[setting.kind];
