// What became of each seed, and adding more.

import { announce, form, formProblem } from "../lib/actions.js";
import { card, empty, urlLink } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import {
  checkbox,
  field,
  filters,
  searchBox,
  seedFile,
  seedUploads,
  textarea,
} from "../lib/fields.js";
import { numberedPages } from "../lib/paging.js";
import { meaningOf, statusCode } from "../lib/statuses.js";
import { table } from "../lib/table.js";

export function seedsTab({ name, ask, signal }) {
  const outcome = ({ status, cause, redirect }) => {
    if (!status) return h("span.muted", "not tried yet");
    return [
      statusCode(status),
      redirect ? ["to ", urlLink(name, redirect)] : meaningOf(status) || cause,
    ];
  };
  const columns = [
    { title: "Seed", kind: "lead", cell: (it) => urlLink(name, it.url) },
    { title: "Outcome", kind: "prose", cell: outcome },
  ];
  const bar = filters(
    () => list.restart(),
    searchBox("text", "Filter by URL"),
    checkbox("problems", "Only those with problems"),
  );
  const list = numberedPages(signal, 3, 50, async (page) => {
    const { text, problems } = bar.values();
    const { total, seeds } = await ask("seeds", { text, problems: Boolean(problems), ...page });
    const none = empty(
      problems && !text ? "No seed has had a problem" : "No seed matches",
      "Clear the filters to see them all.",
    );
    return { total, content: total ? table(columns, seeds) : none };
  });
  const adder = form(
    "form.card.padded.stack",
    async (values) => {
      announce(await ask("import", { file: await seedUploads(values), as_seeds: true }));
      adder.reset();
      list.refresh();
    },
    field("Add seeds", textarea("seeds", { rows: 2 }), "One a line. They widen the scope."),
    seedFile(),
    formProblem(),
    h("div.buttons", h("button", "Add")),
  );
  return h("div.stack", card("", [bar, list]), adder);
}
