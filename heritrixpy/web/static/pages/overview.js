// How a job is doing.

import { button } from "../lib/actions.js";
import { bar, card, empty } from "../lib/blocks.js";
import { causeWords } from "../lib/causes.js";
import { h, show } from "../lib/dom.js";
import { figure } from "../lib/facts.js";
import { bytes, count, counted, duration, rate } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href } from "../lib/routes.js";
import { meaningOf, statusCode, toneOf } from "../lib/statuses.js";
import { historyCharts } from "./history.js";
import { nodesCard } from "./nodes.js";
import { latestAlert } from "./problems.js";
import { problemCount, shareDone } from "./state.js";

const MOST_KINDS = 8;
const ALL_KINDS = 999;

function figures(stats) {
  const isRunning = stats.state === "running";
  const [worst] = stats.problems;
  const waits = stats.retired
    ? `${count(stats.retired)} set aside`
    : counted(stats.active_hosts, "active host");
  const link = (tab, query, text) => h("a", { href: href(["jobs", stats.name, tab], query) }, text);
  const logged = (status, number) => link("log", { status }, count(number));
  const none = isRunning ? "none so far" : "none";
  const leftOut = stats.left_out > 0 && `, ${count(stats.left_out)} left out as asked`;
  return [
    figure(
      "Fetched",
      logged("fetched", stats.documents),
      `${Math.floor(shareDone(stats) * 100)}% of URLs found are done`,
    ),
    figure("Queued", count(stats.queued), [waits, leftOut]),
    figure(
      "Downloaded",
      bytes(stats.bytes),
      isRunning ? `${bytes(stats.bytes_per_second)} a second` : "in all",
    ),
    isRunning
      ? figure(
          "URLs a second",
          rate(stats.urls_per_second),
          `${counted(stats.fetching, "request")} open`,
        )
      : figure("URLs a second", rate(stats.succeeded / (stats.seconds || 1)), "on average"),
    figure("Time", duration(stats.seconds), "spent crawling"),
    figure("Failed", logged("failed", stats.failures), "no response, an error or a cut body"),
    figure(
      "Problems",
      link("problems", {}, count(problemCount(stats))),
      worst ? `${causeWords(worst.cause)} (${count(worst.urls)})` : none,
    ),
  ];
}

/** One careless exclusion, as of every style sheet, can spoil each page with no problem counted. */
function excludedEmbeds({ name, onStats }) {
  const region = h("div.live");
  onStats(({ excluded_embeds: files }) => {
    const list = h("a", { href: href(["jobs", name, "problems"]) }, "See which");
    const text = `You excluded ${counted(files, "file")} that pages embed, which replay will lack.`;
    show(region, files > 0 && h("p.card.alert", h("strong", "Left out"), h("span", text), list));
  });
  return region;
}

function commonest(job, kind, label, tone) {
  let [most, responses, lastSeen] = [MOST_KINDS, "", null];
  job.onStats(({ succeeded, documents }) => {
    responses = `What was fetched, and ${count(succeeded - documents)} more for robots.txt and DNS`;
    if (kind === "status") responses += ". A 404 for robots.txt or a guessed URL is no failure";
    // In step with the figures above, which it would otherwise seem to contradict.
    if (lastSeen !== null && lastSeen !== succeeded) region.refresh();
    lastSeen = succeeded;
  });
  const showAll = async () => {
    most = ALL_KINDS;
    await region.refresh();
  };
  const region = live(job.signal, 3, async () => {
    const found = await job.ask("top", { kind, limit: most + 1 });
    const rows = found.slice(0, most);
    if (!rows.length) return empty("No responses yet", "They are counted here as they come in.");
    const row = (it) =>
      h(
        "li",
        label(it.name),
        bar(it.urls / rows[0].urls, tone(it.name)),
        h("span", count(it.urls)),
        h("span.muted", bytes(it.bytes)),
      );
    const rest =
      most === ALL_KINDS
        ? h("a", { href: href(["jobs", job.name, "reports"]) }, "The reports have the rest")
        : button("Show all", showAll);
    return [
      h("ul.ranking", rows.map(row)),
      h(
        "footer.pager",
        h("span", responses),
        found.length > most && rest,
      ),
    ];
  });
  return region;
}

export function overviewTab(job) {
  const summary = h("dl.card.figures.seven");
  job.onStats((stats) => show(summary, figures(stats)));
  const logged = (query, ...label) =>
    h("a", { href: href(["jobs", job.name, "log"], query) }, label);
  const status = (code) => logged({ status: code }, statusCode(Number(code)), meaningOf(code));
  const type = (name) => logged({ type: name || "no-type" }, name || "no-type");
  return h(
    "div.stack",
    latestAlert(job),
    summary,
    excludedEmbeds(job),
    historyCharts(job),
    nodesCard(job),
    h(
      "div.halves",
      card(
        "Status codes",
        commonest(job, "status", status, (code) => toneOf(Number(code))),
      ),
      card(
        "Types",
        commonest(job, "mime", type, () => "accent"),
      ),
    ),
  );
}
