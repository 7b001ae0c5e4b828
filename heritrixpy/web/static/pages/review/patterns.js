// Where a crawl's requests went, by URL pattern, and the patterns that it excludes.

import { announce, button } from "../../lib/actions.js";
import { badge, card, empty, urlLink } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { bytes, count } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import { askToExclude } from "./exclude.js";

const ABOUT =
  "A pattern with a large share of the crawl and little new content is most likely a trap, such " +
  "as an endless calendar. You are shown what an exclusion would drop before it is made.";

export function patternsView(job) {
  const { name, ask, signal, onStats } = job;
  let collection = "";
  onStats((it) => (collection = it.collection));

  async function exclude(pattern) {
    const done = await askToExclude(job, pattern);
    if (!done) return;
    announce(done);
    region.refresh();
  }

  function columns(exclusions) {
    const share = (amount, part) => [amount, h("small", `${part}%`)];
    const pattern = (it) => [
      it.exclude ? h("code", it.pattern) : "All other URLs",
      h("small", urlLink(name, it.example)),
    ];
    const control = (it) =>
      exclusions.includes(it.exclude)
        ? badge("Excluded", "plain")
        : it.exclude &&
          button("Exclude this", () => exclude(it.exclude), { "aria-description": it.pattern });
    return [
      { title: "Pattern, and an example", kind: "lead", cell: pattern },
      { title: "Fetched", kind: "number", cell: (it) => share(count(it.urls), it.urls_percent) },
      { title: "Size", kind: "number", cell: (it) => share(bytes(it.bytes), it.bytes_percent) },
      { title: "Queued", kind: "number", cell: (it) => share(count(it.queued), it.queued_percent) },
      {
        title: "New content",
        kind: "number",
        cell: (it) => share(count(it.new_urls), it.new_percent),
      },
      { title: "", kind: "controls", cell: control },
    ];
  }

  function inForce(exclusions) {
    const settings = (label, ...path) =>
      h("a", { href: href([...path, "settings"], { text: "scope.exclude" }) }, label);
    return h(
      "div.padded.exclusions",
      h("h3", "Excluded now"),
      h(
        "ul",
        exclusions.map((it) => h("li", h("code", it))),
      ),
      h(
        "p.links",
        settings("Change these in the settings", "jobs", name),
        collection && settings("Change those of later runs", "collections", collection),
      ),
    );
  }

  const waiting = h("p.waiting", "Reading the crawl's URLs. A large crawl takes a while…");
  const load = async () => {
    const { patterns, exclusions } = await ask("patterns", {}, signal);
    return [
      patterns.length
        ? table(columns(exclusions), patterns)
        : empty("No URLs yet", "Patterns show here once the crawl has begun."),
      exclusions.length > 0 && inForce(exclusions),
    ];
  };
  const region = live(signal, 0, load, waiting);
  const controls = h(
    "div.buttons",
    button("Count again", region.refresh),
    button("Exclude another pattern", () => exclude("")),
  );
  return card("URL patterns", [h("p.about.muted", ABOUT), region], controls);
}
