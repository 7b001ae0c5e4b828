// What became of each seed.

import { card, empty, urlLink } from "../lib/blocks.js";
import { causeWords, notesOn, tlsNote } from "../lib/causes.js";
import { h } from "../lib/dom.js";
import { checkbox, filters, searchBox } from "../lib/fields.js";
import { numberedPages } from "../lib/paging.js";
import { replayLinks } from "../lib/replay.js";
import { meaningOf, statusCode } from "../lib/statuses.js";
import { table } from "../lib/table.js";
import { seedAdder } from "./add_seeds.js";

export function seedsTab({ name, ask, signal }) {
  const outcome = ({ status, cause, redirect, detail, tls }) => {
    if (!status) return h("span.muted", "not tried yet");
    const words = cause && !cause.endsWith(`-${status}`) ? causeWords(cause) : meaningOf(status);
    return [
      statusCode(status, cause),
      redirect ? [cause && `${words}, `, "to ", urlLink(name, redirect)] : words,
      notesOn(name, { detail }),
      tlsNote(tls),
    ];
  };
  const replay = replayLinks(name);
  const columns = (archived) => [
    { title: "Seed", kind: "lead", cell: (it) => urlLink(name, it.url) },
    { title: "Outcome", kind: "prose", cell: outcome },
    { title: "Replay", kind: "tight", cell: (it) => it.time && archived(it.url, it.time) },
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
    return { total, content: total ? table(columns(await replay), seeds) : none };
  });
  return h("div.stack", card("", [bar, list]), seedAdder(ask, list.refresh));
}
