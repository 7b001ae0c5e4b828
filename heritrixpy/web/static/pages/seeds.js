// What became of each seed.

import { card, empty, urlLink } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { checkbox, filters, searchBox } from "../lib/fields.js";
import { numberedPages } from "../lib/paging.js";
import { meaningOf, statusCode } from "../lib/statuses.js";
import { table } from "../lib/table.js";
import { seedAdder } from "./add_seeds.js";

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
  return h("div.stack", card("", [bar, list]), seedAdder(ask, list.refresh));
}
