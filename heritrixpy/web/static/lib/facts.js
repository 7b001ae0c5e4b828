// Values with their names.

import { h } from "./dom.js";

/** Each pair is a name and a value. One that is false, or has no value, is left out. */
export const facts = (...pairs) =>
  h(
    "dl.facts",
    pairs.filter((it) => it?.[1]).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** One large number of a dl.figures. */
export const figure = (name, value, note) =>
  h("div", h("dt", name), h("dd.value", value), h("dd.muted", note));
