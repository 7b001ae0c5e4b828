// What a job knows of one URL.

import { badge, card, empty, settingLink, urlLink } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { filters, searchBox } from "../lib/fields.js";
import { count, heading, moment, sentence } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href } from "../lib/routes.js";
import { meaningOf, statusCode } from "../lib/statuses.js";

const TONES = { captured: "good", failed: "bad", queued: "info", rejected: "warn" };
const HOPS = {
  "-": "seed",
  L: "link",
  E: "embed",
  X: "guess",
  R: "redirect",
  P: "prerequisite",
  I: "inferred",
  M: "sitemap",
};

function answer(job, why) {
  const fact = (name, value) => value && [h("dt", name), h("dd", value)];
  const step = (text) => {
    const [hop, url] = text.split(" ");
    return h("li", h("span.muted", HOPS[hop] ?? hop), urlLink(job, url));
  };
  return h(
    "div.padded.stack",
    h(
      "div.title",
      badge(heading(why.verdict), TONES[why.verdict] ?? "plain"),
      h("strong.url", why.url),
    ),
    h(
      "dl.facts",
      fact("Why", sentence(why.reason)),
      fact("Status", why.status !== null && [statusCode(why.status), meaningOf(why.status)]),
      fact("When", why.time && moment(why.time)),
      fact("Browser", why.browser),
      fact("File", why.file && [h("code", why.file), `, at byte ${count(why.offset)}`]),
      fact("Setting", why.setting && settingLink(job, why.setting)),
      fact(
        "Remedy",
        why.is_gap && h("a", { href: href(["jobs", job, "problems"]) }, "Fetch the gaps again"),
      ),
      fact("Path", why.path.length > 0 && h("ol.path", why.path.map(step))),
    ),
  );
}

export function whyTab({ name, ask, signal }) {
  const bar = filters(
    () => result.refresh(),
    searchBox("url", "A URL", { autofocus: true }),
    h("button.primary", "Explain"),
  );
  const result = live(signal, 0, async () => {
    const { url } = bar.values();
    return url
      ? answer(name, await ask("why", { url }))
      : empty(
          "Ask about any URL",
          "See whether it was captured, failed, is queued, was rejected or was never seen, and how the crawl came to it.",
        );
  });
  return card("", [bar, result]);
}
