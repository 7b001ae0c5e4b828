// The lists of what a check has found: seeds, pages and missing URLs, each worst first.

import { card, empty, urlLink } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { filters, input, searchBox, select } from "../../lib/fields.js";
import { count, counted, heading, sentence } from "../../lib/format.js";
import { numberedPages } from "../../lib/paging.js";
import { replayLinks } from "../../lib/replay.js";
import {
  VERDICTS,
  explained,
  missingTable,
  pageBadge,
  pageHref,
  percent,
  pictures,
  reviewHref,
  verdictBadge,
} from "./parts.js";

const WITH_PICTURES = 20;

/** A list's card, which is hidden until there are results, and follows them. */
function resultsCard(signal, check, limit, load, bar) {
  const list = numberedPages(signal, 0, limit, (page) =>
    check.status?.results ? load(page) : { total: 0, content: null },
  );
  const it = Object.assign(card("", [bar, list]), { hidden: true, restart: list.restart });
  check.addEventListener("results", () => {
    it.hidden = !check.status.results;
    list.refresh();
  });
  return it;
}

const finding = (picture, address, ...content) =>
  h(
    "li.finding",
    address
      ? h("a", { href: address, tabindex: -1, "aria-hidden": "true" }, picture)
      : h("div", picture),
    h("div", content),
  );

export function seedList(job, check) {
  const { name, ask, signal } = job;
  const [picture, replay] = [pictures(job), replayLinks(name)];

  async function row({ url, verdict, reasons, shown, picture: version }) {
    const archived = await replay;
    return finding(
      await picture(shown?.id, version, ""),
      shown && pageHref(name, shown.id),
      h("h3", verdictBadge(verdict), urlLink(name, url)),
      shown?.title && h("p.url", shown.title),
      h(
        "ul.reasons",
        reasons.map((it) => h("li", explained(name, it))),
      ),
      h(
        "p.links",
        shown && h("a", { href: pageHref(name, shown.id) }, "Crawl and replay"),
        shown && h("a", { href: reviewHref(name, ["pages"], { seed: url }) }, "Its pages"),
        verdict !== "not-captured" && archived(shown?.url ?? url, shown?.captured),
      ),
    );
  }

  const choices = [["", "Every verdict"], ...[...VERDICTS.keys()].map((it) => [it, heading(it)])];
  const choice = select("verdict", choices, { "aria-label": "Verdict" });
  const bar = filters(() => it.restart(), searchBox("text", "Filter by URL"), choice);

  async function load(page) {
    const { text, verdict } = bar.values();
    const given = { text, verdict: verdict || null, ...page };
    const { total, seeds, verdicts } = await ask("review-seeds", given);
    for (const option of [...choice.options].slice(1)) {
      option.text = `${heading(option.value)} (${count(verdicts[option.value])})`;
    }
    const none =
      text || verdict
        ? empty("No seed matches", "Clear the filters to see them all.")
        : empty("No verdicts yet", "The seeds get theirs when a check has run to its end.");
    return { total, content: total ? h("ul", await Promise.all(seeds.map(row))) : none };
  }

  const it = resultsCard(signal, check, WITH_PICTURES, load, bar);
  return it;
}

export function pageList(job, check) {
  const { name, ask, signal } = job;
  const [picture, replay] = [pictures(job), replayLinks(name)];

  async function row(page) {
    const archived = await replay;
    const facts = [
      page.missing
        ? `It lacks ${count(page.missing)} of the ${counted(page.needed, "URL")} that it needs`
        : "The archive has all that it asks for",
      page.excluded > 0 && `You have excluded ${count(page.excluded)} of them`,
      page.detail && sentence(page.detail),
      page.errors.length > 0 && counted(page.errors.length, "script error"),
      page.screenshot_match !== null &&
        `Its screenshot matches the crawl's to ${percent(page.screenshot_match)}`,
    ];
    return finding(
      await picture(page.id, page.picture, ""),
      pageHref(name, page.id),
      h("h3", pageBadge(page), urlLink(name, page.url)),
      page.title && h("p.url", page.title),
      h(
        "ul.reasons",
        facts.filter(Boolean).map((it) => h("li", it)),
      ),
      h(
        "p.links",
        h("a", { href: pageHref(name, page.id) }, "Crawl and replay"),
        archived(page.url, page.captured),
      ),
    );
  }

  const seed = input("seed", { type: "hidden" });
  const bar = filters(() => it.restart(), searchBox("text", "Filter by URL"), seed);
  if (seed.value) {
    const all = h("a", { href: reviewHref(name, ["pages"]) }, "Show all pages");
    bar.append(h("p.under.muted", "Pages found from ", h("span.url", seed.value), " · ", all));
  }

  async function load(page) {
    const { total, pages } = await ask("review-pages", { ...bar.values(), ...page });
    const none = empty("No opened page matches", "Only pages that the check opened are listed.");
    return { total, content: total ? h("ul", await Promise.all(pages.map(row))) : none };
  }

  const it = resultsCard(signal, check, WITH_PICTURES, load, bar);
  return it;
}

export function missingList({ name, ask, signal }, check) {
  return resultsCard(signal, check, 50, async (page) => {
    const { total, missing } = await ask("review-missing", page);
    const none = check.status.results.opened
      ? empty("The opened pages lack nothing", "The Problems tab lists the crawl's own gaps.")
      : empty("No page has been opened", "So nothing is known of what the pages lack.");
    return { total, content: total ? missingTable(name, missing, true) : none };
  });
}
