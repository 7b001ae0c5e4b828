// Full-text search of what was crawled.

import { card, empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { filters, searchBox } from "../lib/fields.js";
import { counted, moment } from "../lib/format.js";
import { numberedPages } from "../lib/paging.js";
import { readableUrl } from "../lib/readable.js";
import { replayLinks, replayNote } from "../lib/replay.js";
import { href } from "../lib/routes.js";

const syntax = () => [
  "Every word must occur. Also try ",
  ['"a phrase"', "-word", "title:word", "site:example.org"].map((it, n) => [
    n > 0 && ", ",
    h("code", it),
  ]),
  ".",
];

/** A label starts with as much of its version's time as tells it from the others. */
function timeOf(label, versions) {
  const start = label.match(/^[\d-]{10}( [\d:]{8})?/)?.[0].replace(" ", "T");
  return start && versions.find((it) => it.tstamp.startsWith(start))?.tstamp;
}

export function searchTab({ name, ask, signal, isCollection = false }) {
  function why(url, versions, tstamp) {
    const run = isCollection && versions.find((it) => it.tstamp === tstamp)?.segment;
    return href(["jobs", run || name, "why"], { url });
  }
  const hit = (archived, { url, title, snippet, tstamp, versions, dates }) =>
    h(
      "li",
      h("h3", h("a", { href: why(url, versions, tstamp) }, title || readableUrl(url))),
      h(
        "small",
        h("span.url", readableUrl(url)),
        ` · ${moment(tstamp)}`,
        " · ",
        archived(url, tstamp),
        dates.length > 1 &&
          dates.map(({ label }, n) => {
            const time = timeOf(label, versions);
            return [n ? ", " : " · Versions: ", time ? archived(url, time, label) : label];
          }),
      ),
      h(
        "p",
        snippet.map((it) => (it.highlighted ? h("mark", it.text) : it.text)),
      ),
    );
  const bar = filters(
    () => list.restart(),
    searchBox("query", "Words to find", { autofocus: true }),
    h("button.primary", "Search"),
  );
  // A browser has few connections, so a search that nobody waits for must give its own back.
  let asking = new AbortController();
  signal.addEventListener("abort", () => asking.abort());
  const list = numberedPages(signal, 0, 20, async (page, turn) => {
    asking.abort();
    asking = new AbortController();
    const { query } = bar.values();
    if (!query) return { total: 0, content: empty("Search the text of the crawl", syntax()) };
    turn.show(
      h("p.waiting", "Searching… Pages that are new since the last search are indexed first."),
    );
    const found = await ask("search", { query: [query], ...page }, asking.signal);
    const { total, hits, warnings } = found;
    const notes = warnings.map((text) => h("p.card.alert", text));
    if (!total) return { total, content: h("div", notes, empty("No page matches", syntax())) };
    const heading = h("p.muted", counted(total, "page"));
    const archived = await replayLinks(name);
    const items = hits.map((it) => hit(archived, it));
    return { total, content: h("div.padded", notes, heading, h("ol.hits", items)) };
  });
  return card("", [bar, list, replayNote(name, signal, list.refresh)]);
}
