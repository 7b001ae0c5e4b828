// What a job knows of one URL.

import { badge, card, empty, settingLink, urlLink } from "../lib/blocks.js";
import { causeWords, withSettings } from "../lib/causes.js";
import { h } from "../lib/dom.js";
import { facts } from "../lib/facts.js";
import { filters, searchBox } from "../lib/fields.js";
import { count, heading, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { readableUrl } from "../lib/readable.js";
import { replayLinks } from "../lib/replay.js";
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

/** Only what is archived whole and well is green. */
function verdictBadge({ verdict, status, cause, is_gap: isGap }) {
  if (verdict !== "captured") return badge(heading(verdict), TONES[verdict] ?? "plain");
  if (status >= 400 && status < 1000) return badge("Not there", "plain");
  return cause || isGap ? badge("Captured, with a problem", "warn") : badge("Captured", "good");
}

/** A rule's place in a list, as in scope.rules[2], is part of its name. */
const settingOf = (job, setting) =>
  /^\S+\[\d+\]$/.test(setting) ? settingLink(job, setting) : withSettings(job, setting);

/** The cause has a line of its own, and a note on the certificate gets its words. */
function reasonOf(job, { reason, cause }) {
  const rest = cause && reason.startsWith(`${cause}: `) ? reason.slice(cause.length + 2) : reason;
  return withSettings(job, rest.replace(/(?<=, )tls:[\w.-]+/g, causeWords));
}

function remedy(job, why) {
  const again = h("a", { href: href(["jobs", job, "problems"]) }, "Fetch the gaps again");
  if (why.remedy) return withSettings(job, why.remedy);
  return [again, why.setting && ", after changing that setting if need be"];
}

function answer(job, why, archived) {
  const status = why.status !== null && [statusCode(why.status, why.cause), meaningOf(why.status)];
  const step = (text) => {
    const [hop, url] = text.split(" ");
    return h("li", h("span.muted", HOPS[hop] ?? hop), urlLink(job, url));
  };
  return h(
    "div.padded.stack",
    h(
      "div.title",
      verdictBadge(why),
      why.is_gap && badge("Gap", "warn"),
      h("strong.url", { title: why.url }, readableUrl(why.url)),
    ),
    facts(
      ["Problem", why.cause && causeWords(why.cause)],
      ["Why", reasonOf(job, why)],
      ["Status", status],
      ["When", why.time && moment(why.time)],
      ["Replay", why.status > 0 && why.verdict !== "rejected" && archived(why.url, why.time)],
      ["Browser", why.browser && withSettings(job, why.browser)],
      ["File", why.file && [h("code", why.file), `, at byte ${count(why.offset)}`]],
      ["Setting", why.setting && settingOf(job, why.setting)],
      ["Remedy", why.is_gap && remedy(job, why)],
      ["Path", why.path.length > 0 && h("ol.path", why.path.map(step))],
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
      ? answer(name, ...(await Promise.all([ask("why", { url }), replayLinks(name)])))
      : empty(
          "Ask about any URL",
          "See whether it was captured, failed, is queued, was rejected or was never seen, and how the crawl came to it.",
        );
  });
  return card("", [bar, result]);
}
