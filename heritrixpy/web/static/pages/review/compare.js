// What differs from an earlier job: by seed, by host, and URL by URL.

import { button } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { badge, card, empty, failure, urlLink } from "../../lib/blocks.js";
import { h, show } from "../../lib/dom.js";
import { filters, input } from "../../lib/fields.js";
import { bytes, count, counted, heading } from "../../lib/format.js";
import { numberedPages } from "../../lib/paging.js";
import { readableHost } from "../../lib/readable.js";
import { replayLinks } from "../../lib/replay.js";
import { href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import { VERDICTS, explained, reviewHref } from "./parts.js";

const TONES = {
  gone: "warn",
  "still-failing": "warn",
  unfinished: "warn",
  larger: "warn",
  unknown: "warn",
  new: "info",
  recovered: "good",
};
const WORDS = { unknown: "Not yet fetched", smaller: "Much smaller", larger: "Much larger" };

function changeBadge({ change, worse }) {
  const words = VERDICTS.has(change) ? `Now ${change.replace("-", " ")}` : WORDS[change];
  return badge(words ?? heading(change), worse ? "bad" : (TONES[change] ?? "plain"));
}

const jobLink = (name) => h("a", { href: href(["jobs", name]) }, name);

const becomes = (spell, old, now) => (old === now ? spell(now) : `${spell(old)} → ${spell(now)}`);

/** `replay` has the links into each job, by its name. */
function columns(name, kind, old, replay) {
  const wasHeld = (it) => (kind === "url" ? it.change !== "new" : it.old_urls > 0);
  const before = (it) => wasHeld(it) && replay.get(it.against)(it.name, "", "Archived before");
  const subject = {
    seed: (it) => [
      urlLink(name, it.name),
      h(
        "small.links",
        h("a", { href: reviewHref(name, [], { text: it.name }) }, "Verdict"),
        before(it),
        it.new_urls > 0 && replay.get(name)(it.name, "", "Archived now"),
      ),
    ],
    host: ({ name: host }) =>
      h("a.url", { href: href(["jobs", name, "log"], { host }) }, readableHost(host)),
    url: (it) => [urlLink(name, it.name), h("small.links", before(it))],
  };
  const detail = (it) => [
    explained(name, it.detail),
    ![it.name, ""].includes(it.example) &&
      h("small", kind === "url" ? "under " : "such as ", urlLink(name, it.example)),
    it.against !== old && h("small", "compared with ", jobLink(it.against)),
  ];
  const figures = [
    { title: "URLs", kind: "number", cell: (it) => becomes(count, it.old_urls, it.new_urls) },
    { title: "Size", kind: "number", cell: (it) => becomes(bytes, it.old_bytes, it.new_bytes) },
  ];
  return [
    { title: "Change", kind: "tight", cell: changeBadge },
    { title: heading(kind), kind: "lead", cell: subject[kind] },
    ...(kind === "url" ? [] : figures),
    { title: "Detail", kind: "prose", cell: detail },
  ];
}

function summary({ old, notes, counts }) {
  const tally = (kind) => {
    const { worse, differing, unchanged } = counts[kind];
    return `${count(worse)} of ${counted(differing + unchanged, kind)}`;
  };
  return h(
    "div.padded.stack",
    h(
      "p",
      h("strong", "Compared with ", jobLink(old), ". "),
      `${tally("seed")} and ${tally("host")} got worse. `,
      `${counted(counts.url.differing, "URL")} came, went or failed.`,
    ),
    notes.map((it) => h("p.caveats", `${it}.`)),
  );
}

export function compareView({ name, ask, signal }) {
  const links = new Map();
  const head = h("div");
  const lists = h("div.stack");
  let leaving = new AbortController();
  signal.addEventListener("abort", () => leaving.abort());

  function list(kind, given, until) {
    return numberedPages(until, 0, 25, async (page) => {
      const { old, total, rows } = await ask("differences", { ...given, kind, ...page }, until);
      const names = [...new Set([name, ...rows.map((it) => it.against)])];
      for (const it of names) if (!links.has(it)) links.set(it, await replayLinks(it));
      const none = empty(`No ${kind === "url" ? "URL" : kind} differs`);
      return { total, content: total ? table(columns(name, kind, old, links), rows) : none };
    });
  }

  function urlCard(given, until) {
    const place = h("div.on-demand", { tabindex: -1 });
    const open = async () => {
      place.replaceChildren(list("url", given, until));
      control.hidden = true;
      place.focus({ preventScroll: true });
    };
    const control = button("Show the URLs that differ", open);
    return card("URLs", place, control);
  }

  async function compare() {
    leaving.abort();
    leaving = new AbortController();
    const { signal: until } = leaving;
    const { old } = bar.values();
    lists.replaceChildren();
    show(head, h("p.waiting", "Comparing. Large crawls take a while…"));
    try {
      const found = await ask("differences", { old, limit: 1 }, until);
      if (!found.old) {
        const advice = `${found.notes.join(". ")}. You can choose any other job above.`;
        return show(head, empty("Nothing to compare with", advice));
      }
      const given = { old, made: found.made };
      show(head, summary(found));
      lists.append(
        card("Seeds", list("seed", given, until)),
        card("Hosts", list("host", given, until)),
        found.counts.url.differing ? urlCard(given, until) : "",
      );
    } catch (error) {
      if (!until.aborted) show(head, h("div.padded", failure(error)));
    }
  }

  const choices = h("datalist", { id: "earlier-jobs" });
  const choice = input("old", {
    type: "search",
    list: "earlier-jobs",
    placeholder: "The run before, or choose a job",
    "aria-label": "The job to compare with",
  });
  const bar = filters(compare, choice, choices, h("button", "Compare"));
  call("jobs", {}, signal).then(
    (jobs) => {
      const others = jobs.filter((it) => it.name !== name && it.documents).reverse();
      choices.append(...others.map((it) => h("option", { value: it.name })));
    },
    () => {}, // A name can still be typed.
  );
  compare();
  return [card("", [bar, head]), lists];
}
