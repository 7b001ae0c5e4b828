// Values as `set` takes them, which is as TOML.

/** JSON's strings are TOML's too. An object has its values in TOML already. */
export function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return inlineTable(Object.entries(value).map(([name, it]) => [name, toml(it)]));
}

export const tomlKey = (name) => (/^[\w-]+$/.test(name) ? name : toml(name));

/** Each pair is a name and a value that is in TOML already. */
export const inlineTable = (pairs) =>
  `{${pairs.map(([name, it]) => `${tomlKey(name)} = ${it}`).join(", ")}}`;

const STRING = String.raw`(?:"(?:[^"\\]|\\.)*"|'[^']*')`;
const PLAIN = String.raw`(?:${STRING}|true|false|-?\d+(?:\.\d+)?)`;
const LIST = String.raw`\[\s*(?:(?:${PLAIN}|\{.*\}|\[.*\])\s*(?:,\s*|(?=\])))*\]`;
const VALUE = new RegExp(String.raw`^(?:${PLAIN}|${LIST}|\{(?:.*=.*)?\})$`);

/** Text needs quotes only if it would pass for a value of another type. */
export const fromTyped = (text) => (VALUE.test(text) ? text : toml(text));

export const asTyped = (value) =>
  typeof value === "string" && /^\S(?:.*\S)?$/.test(value) && !VALUE.test(value)
    ? value
    : toml(value);
