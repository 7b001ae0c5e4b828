// A spreadsheet of seeds: the fields that take it, and how the service has read it.

import { h } from "../../lib/dom.js";
import { field, fileField, textarea } from "../../lib/fields.js";
import { sentence } from "../../lib/format.js";
import { seedLines } from "../../lib/seed_lines.js";
import { capital, depthText } from "./state.js";

export const sheetFields = () => [
  fileField(
    "file",
    "Spreadsheet",
    "A spreadsheet or a text file with a column of URLs. It may also have Title, Frequency and " +
      "Depth. Any other column is kept as metadata.",
  ),
  field(
    "Or paste URLs",
    textarea("seeds", { rows: 2, placeholder: "https://example.org/news/\nexample.net" }),
    "One a line. A URL takes in its directory, and a bare host name its subdomains.",
  ),
];

const COLUMNS = [
  { title: "Title", kind: "line", cell: (it) => it.title },
  { title: "Frequency", kind: "labelled", cell: (it) => capital(it.frequency ?? "") },
  { title: "Depth", kind: "labelled", cell: (it) => depthText(it.depth) },
];

/** Takes the answer of `check-seeds` or `load-seeds`. */
export function sheetLines({ lines, ignored, notices }) {
  const columns = COLUMNS.filter(({ cell }) => lines.some((it) => cell(it)));
  const remarks = notices.map((it) => h("li", sentence(it)));
  return h(
    "div.sheet",
    notices.length > 0 && h("ul.warnings.padded", { tabindex: 0 }, remarks),
    seedLines([...lines, ...ignored], columns),
  );
}
