// One checked page: as the crawl saw it and as it replays, and what it lacks.

import { card, empty, urlLink } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { facts } from "../../lib/facts.js";
import { count, counted, moment, sentence } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { numberedPages } from "../../lib/paging.js";
import { replayLinks } from "../../lib/replay.js";
import { explained, missingTable, pageBadge, percent, pictures } from "./parts.js";

const SECONDS = 5;

function pageFacts(name, page) {
  const match = (share) => (share === null ? "Nothing to compare with" : percent(share));
  return facts(
    ["Fault", page.detail && sentence(page.detail)],
    ["Captured", moment(page.captured)],
    ["Archived", `${count(page.needed - page.missing)} of the ${counted(page.needed, "URL")} needed`],
    ["Text match", match(page.text_match)],
    ["Screenshot match", match(page.screenshot_match)],
    ["Goes on to", page.redirect && urlLink(name, page.redirect)],
    ["Script errors", page.errors.length ? page.errors.map((it) => h("p", h("code", it))) : "None"],
  );
}

export function pageView(job, number) {
  const { name, ask, signal } = job;
  const id = Number(number);
  if (!Number.isSafeInteger(id) || id < 1) return card("", empty("There is no such page"));
  const [picture, replay] = [pictures(job), replayLinks(name)];

  const look = live(signal, SECONDS, async () => {
    const [page, archived] = await Promise.all([ask("review-page", { id }), replay]);
    const inCrawl = page.crawl_picture
      ? await picture(id, page.crawl_picture, "Its first screen in the crawl", true)
      : h(
          "div.picture",
          h("strong", "No picture from the crawl"),
          h("p", explained(name, page.why_no_crawl_picture), "."),
        );
    const inReplay = await picture(id, page.picture, "Its first screen from the archive");
    return h(
      "div.padded.stack",
      h(
        "div",
        h("h2.verdict", pageBadge(page), urlLink(name, page.url)),
        h("p.links", page.title && h("span.url", page.title), archived(page.url, page.captured)),
      ),
      h(
        "div.sides",
        h("figure", h("figcaption", "In the crawl"), inCrawl),
        h("figure", h("figcaption", "From the archive"), inReplay),
      ),
      pageFacts(name, page),
    );
  });

  const lacks = numberedPages(signal, SECONDS, 50, async (page) => {
    const { total, missing } = await ask("review-missing", { page: id, ...page });
    const none = empty("Nothing", "At its last check, the archive had all that it asked for.");
    return { total, content: total ? missingTable(name, missing, false) : none };
  });
  return [card("", look), card("What it lacks", lacks)];
}
