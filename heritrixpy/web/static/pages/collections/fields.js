// The fields that describe a collection or a seed, and those that say what each run does.

import { h } from "../../lib/dom.js";
import { checkbox, field, input, textarea } from "../../lib/fields.js";
import { capital } from "./state.js";

const METADATA = "metadata:";

export const USUAL_METADATA = ["description", "creator", "subject", "rights"];

export const textOf = (name, text, attributes) =>
  Object.assign(textarea(name, { class: "text", rows: 1, ...attributes }), { defaultValue: text });

/** Radio buttons. The first is chosen. */
export const choices = (name, legend, options) =>
  h(
    "fieldset.choices",
    h("legend", legend),
    options.map(([value, label], n) =>
      h("label.check", input(name, { type: "radio", value, checked: n === 0 }), label),
    ),
  );

/** A field for each key of `metadata` and of `offered`, and a box for new keys. */
export function metadataFields(metadata, offered) {
  const present = Object.keys(metadata);
  const others = offered.filter((it) => !present.some((key) => key.toLowerCase() === it));
  const values = new Map(Object.entries(metadata));
  const one = (key) => field(capital(key), textOf(METADATA + key, values.get(key) ?? ""));
  return [
    h("div.pairs", [...new Set([...present, ...others])].map(one)),
    field(
      "More fields",
      textOf("fields", "", { placeholder: "Language: English" }),
      "A name, a colon and its text, one a line.",
    ),
  ];
}

function pairIn(line) {
  const [, key, text] = line.match(/^([^=]+?)(?::\s|=)(.*)/) ?? line.match(/^([^=]+?):(.+)/) ?? [];
  if (!key) throw new Error(`write "${line.trim()}" as a name, a colon and its text`);
  return `${key}=${text}`;
}

/** What differs from `metadata`, as KEY=VALUE. */
export function chosenMetadata(values, metadata = {}) {
  const before = new Map(Object.entries(metadata));
  const edited = Object.entries(values)
    .filter(([name]) => name.startsWith(METADATA))
    .map(([name, text]) => [name.slice(METADATA.length), text])
    .filter(([key, text]) => text !== (before.get(key) ?? ""));
  const added = values.fields.split("\n").filter((it) => it.trim());
  return [...edited.map((it) => it.join("=")), ...added.map(pairIn)];
}

const NEW = { budget: 0, runs_qa: true, settings: {} };

const valuesOf = ({ budget, settings }) => ({
  budget: budget ? `${budget / 1e9}` : "",
  "upload.to": JSON.parse(settings["upload.to"] ?? '""'),
  "upload.endpoint": JSON.parse(settings["upload.endpoint"] ?? '""'),
});

export function runFields(collection = NEW) {
  const values = valuesOf(collection);
  const filled = (name, attributes) => input(name, { value: values[name], ...attributes });
  return [
    h(
      "div.pairs",
      field(
        "Budget, in gigabytes",
        filled("budget", { type: "number", min: 0, step: "any", placeholder: "No limit" }),
        "Of new content in each run. A run that it cuts short is shown as incomplete.",
      ),
      field(
        "Upload each run to",
        filled("upload.to", { placeholder: "s3://bucket/prefix" }),
        "An S3 bucket. The service uses its own keys.",
      ),
      field(
        "S3 server",
        filled("upload.endpoint", { placeholder: "https://s3.library.example" }),
        "Only if it is not the service's usual one.",
      ),
    ),
    checkbox("qa", "After each run, open its pages in a browser to check them", collection.runs_qa),
  ];
}

/** As `add-collection` and `change-collection` take them. Unedited settings are left out. */
export function chosenForRuns(values, collection = NEW) {
  const before = valuesOf(collection);
  const isEdited = (name) => values[name].trim() !== before[name];
  const quoted = (text) => text && JSON.stringify(text);
  const budget = Math.max(Math.round(values.budget * 1e9), Math.sign(values.budget));
  return {
    budget: isEdited("budget") ? `${budget}` : null,
    qa: "qa" in values ? "on" : "off",
    set: ["upload.to", "upload.endpoint"]
      .filter(isEdited)
      .map((key) => `${key}=${quoted(values[key].trim())}`),
  };
}
