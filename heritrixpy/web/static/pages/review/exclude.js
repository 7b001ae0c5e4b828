// The question before an exclusion: what the pattern would drop, as it is edited.

import { button } from "../../lib/actions.js";
import { confirmed } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { checkbox, debounced, field, textarea } from "../../lib/fields.js";
import { count, counted } from "../../lib/format.js";
import { live } from "../../lib/live.js";

const EXAMPLES = 3;
const MOST_EXAMPLES = 100_000;

// Each kind of match: its noun, what becomes of it, and whether that calls for care.
const KINDS = [
  ["queued", "queued URL", "would not be fetched."],
  ["captured", "captured URL", "would stay in the archive, and be left out of later crawls."],
  ["embeds", "embedded file", "among these would be missing from pages crawled later.", true],
  ["seed_redirects", "redirect", "from a seed would no longer be followed.", true],
  ["seeds", "seed", "would match. A seed is still fetched, but not its links that match.", true],
  ["spared", "URL", "would match and still be fetched, as under a site's own exclusions.", true],
  ["ruled_out", "URL", "would match that the settings keep out already."],
];

function effects(preview, showMore) {
  function effect([key, noun, fate, isRisky]) {
    const { urls, examples } = preview[key];
    if (!urls && !["queued", "captured"].includes(key)) return null;
    return h(
      "div",
      h(isRisky ? "p.caveats" : "p", h("strong", counted(urls, noun)), ` ${fate}`),
      h(
        "ul.examples",
        examples.map((it) => h("li.url", it)),
      ),
      urls > examples.length && h("small", `and ${count(urls - examples.length)} more`),
    );
  }
  const hasMore = KINDS.some(([key]) => preview[key].urls > preview[key].examples.length);
  const hits = preview.queued.urls + preview.captured.urls;
  return [
    preview.is_listed && h("p.caveats", "This job excludes that pattern already."),
    hits * 2 > preview.known &&
      h("p.caveats", `That is most of the crawl: ${count(hits)} of ${count(preview.known)} URLs.`),
    KINDS.map(effect),
    hasMore && h("div", button("Show more of them", showMore)),
  ];
}

/** Gives what `exclude` has answered, or null if the user declines. */
export async function askToExclude({ ask }, pattern) {
  const closed = new AbortController();
  const box = Object.assign(textarea("pattern", { required: true }), { value: pattern });
  const typed = () => box.value.trim();
  const later = h("div");
  let [examples, shown, done, counting] = [EXAMPLES, null, null, null];

  const region = live(closed.signal, 0, async (turn) => {
    const asked = typed();
    if (!asked) return h("p.muted", "Type a pattern to see what it would drop.");
    if (asked !== shown) turn.show(h("p.waiting", "Counting what it would drop…"));
    shown = null;
    // Each count reads every URL of the job, so one runs at a time, for the latest pattern.
    await counting?.catch(() => {});
    if (turn.isStale()) return null;
    counting = ask("preview-exclude", { pattern: asked, examples }, closed.signal);
    const preview = await counting;
    if (turn.isStale()) return null;
    shown = asked;
    if (preview.collection && !later.firstChild) {
      later.append(checkbox("later", `Also in the later runs of ${preview.collection}`, true));
    }
    return effects(preview, () => {
      examples = Math.min(examples * 10, MOST_EXAMPLES);
      return region.refresh();
    });
  });
  region.classList.add("stack", "effects");
  region.ariaLive = "polite";
  box.oninput = debounced(region.refresh, 600);

  async function work(values) {
    if (typed() !== shown) {
      await region.refresh();
      throw new Error("nothing is excluded yet; look at what this pattern would drop first");
    }
    done = await ask("exclude", { pattern: shown, this_run_only: !values.later });
  }

  const hint = "A regular expression. A URL that contains a match is not fetched.";
  const content = [field("Pattern", box, hint), region, later];
  await confirmed("Exclude these URLs?", content, "Exclude them", { work });
  closed.abort();
  return done;
}
