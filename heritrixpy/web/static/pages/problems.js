// What needs attention: alerts, problems by cause, traps and gaps.

import { announce, button } from "../lib/actions.js";
import { serverTime } from "../lib/api.js";
import { card, empty, settingLink, urlLink } from "../lib/blocks.js";
import { causeLabel, causeWords, notesOn, plain, withSettings } from "../lib/causes.js";
import { h, show } from "../lib/dom.js";
import { count, counted, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { cursorPages } from "../lib/paging.js";
import { readableHost } from "../lib/readable.js";
import { href } from "../lib/routes.js";
import { table } from "../lib/table.js";
import { problemCount } from "./state.js";

const MOST_SHOWN = 20;
const MOST_TRAPS = 999;
const DAY = 86_400_000;

const orEmpty = (columns, rows, ...advice) =>
  rows.length ? table(columns, rows) : empty(...advice);

const alertText = (job, { text }) => plain(text.slice(`${job}: `.length));

// The quality report's "failed" is narrower than the figure Failed, so it has other words here.
const GAPS = { failed: "missing page or file", unanswered: "found in review" };

/** For the overview, which an alert of the last day should not escape. */
export function latestAlert({ name, ask, signal }) {
  return live(
    signal,
    5,
    async () => {
      const [it] = await ask("alerts", { last: 1 });
      if (!it || serverTime() - Date.parse(it.time) > DAY) return null;
      const all = h("a", { href: href(["jobs", name, "problems"]) }, counted(it.number, "alert"));
      return h("p.card.alert", h("strong", moment(it.time)), h("span", alertText(name, it)), all);
    },
    null,
  );
}

function alerts({ name, ask, signal }) {
  const columns = [
    { title: "When", kind: "tight", cell: (it) => h("time", { title: it.time }, moment(it.time)) },
    { title: "Alert", kind: "prose", cell: (it) => alertText(name, it) },
  ];
  let last = MOST_SHOWN;
  const showMore = async () => {
    last *= 5;
    await region.refresh();
  };
  const region = live(signal, 3, async () => {
    const latest = (await ask("alerts", { last })).reverse();
    const total = latest[0]?.number ?? 0;
    const shown = h("span", `The latest ${count(latest.length)} of ${count(total)}`);
    return [
      orEmpty(columns, latest, "No alerts", "A full disk or a failed write would show here."),
      total > last && h("footer.pager", shown, button("Show more", showMore)),
    ];
  });
  return region;
}

function causes({ name, onStats }) {
  const example = (it) => [urlLink(name, it.example), notesOn(name, it)];
  const columns = (cause, urls) => [
    { title: cause, kind: "tight", cell: (it) => causeLabel(it.cause) },
    { title: urls, kind: "number", cell: (it) => count(it.urls) },
    { title: "For example", kind: "prose", cell: example },
  ];
  const logged = (status, text) => h("a", { href: href(["jobs", name, "log"], { status }) }, text);
  function totals(stats) {
    const [all, lines] = [problemCount(stats), stats.logged_problems];
    const rest =
      `. It has no line for the other ${count(all - lines)}: what a limit or an outage left ` +
      "unfetched, or what went wrong in the browser.";
    return h(
      "footer.pager",
      h(
        "span",
        `${counted(all, "problem")}, of which `,
        logged("failed", `${count(stats.failures)} failed`),
        ". The log has ",
        logged("problem", lines === all ? "them all" : count(lines)),
        lines === all ? "." : rest,
      ),
    );
  }
  const region = h("div");
  onStats((stats) => {
    const { problems, dead_ends: deadEnds } = stats;
    show(region, [
      orEmpty(
        columns("Cause", "URLs"),
        problems,
        "No problems",
        "Failed and refused URLs are counted here by cause.",
      ),
      problems.length > 0 && totals(stats),
      deadEnds.length > 0 && table(columns("Why a seed led nowhere", "Seeds"), deadEnds),
    ]);
  });
  return region;
}

function traps({ name, ask, signal }) {
  const kind = ({ setting }) => [causeWords(setting), h("small", settingLink(name, setting))];
  const example = (it) => [
    urlLink(name, it.example),
    it.pattern?.length > 1 && h("small", "Pattern: ", h("code", it.pattern)),
  ];
  const columns = [
    { title: "Host", kind: "tight", cell: (it) => readableHost(it.host) },
    { title: "Links cut off", kind: "number", cell: (it) => count(it.urls) },
    { title: "Trap", kind: "tight", cell: kind },
    { title: "For example", kind: "prose", cell: example },
  ];
  const described = (it) => {
    const [host, setting, pattern] = it.name.split(" ");
    return { ...it, host, setting, pattern };
  };
  let most = MOST_SHOWN;
  const showAll = async () => {
    most = MOST_TRAPS;
    await region.refresh();
  };
  const region = live(signal, 5, async () => {
    const worst = await ask("top", { kind: "trap", limit: most + 1 });
    const rest =
      most === MOST_TRAPS
        ? h("a", { href: href(["jobs", name, "reports"]) }, "The traps report has the rest")
        : button("Show more", showAll);
    return [
      orEmpty(
        columns,
        worst.slice(0, most).map(described),
        "No traps",
        "Endless calendars and looping paths show here once they are cut off.",
      ),
      worst.length > most && h("footer.pager", h("span", `The ${most} largest`), rest),
    ];
  });
  return region;
}

const urlColumn = (job) => ({
  title: "URL",
  kind: "prose",
  cell: (it) => [urlLink(job, it.url), it.page && h("small", "on ", urlLink(job, it.page))],
});

const gapPages = (ask, excluded) => (given) =>
  ask("gaps", { ...given, excluded }).then((it) => ({ rows: it.gaps, cursor: it.cursor }));

function gaps({ name, ask, signal }) {
  const columns = [
    { title: "Gap", kind: "tight", cell: (it) => GAPS[it.gap] ?? it.gap.replace("-", " ") },
    { title: "Cause", kind: "tight", cell: (it) => causeWords(it.cause) },
    urlColumn(name),
  ];
  const draw = (rows) =>
    orEmpty(
      columns,
      rows,
      "No gaps",
      "Failed fetches, cut-off bodies and missing embeds would show here.",
    );
  return cursorPages(signal, 5, MOST_SHOWN, gapPages(ask, false), draw);
}

function excludedEmbeds({ name, ask, signal }) {
  const rule = { title: "Left out by", kind: "tight", cell: (it) => withSettings(name, it.cause) };
  const note = "Pages embed these files, so they may look broken in replay. They are no gaps.";
  const draw = (rows) =>
    rows.length
      ? [table([rule, urlColumn(name)], rows), h("footer.pager", h("span", note))]
      : empty("None", "Images, styles and scripts that your exclusions keep out would show here.");
  return cursorPages(signal, 10, MOST_SHOWN / 2, gapPages(ask, true), draw);
}

export function problemsTab(job) {
  const gapList = gaps(job);
  const patch = button("Fetch them again", async () => {
    announce(await job.ask("patch"));
    gapList.restart();
  });
  return h(
    "div.stack",
    card("Alerts", alerts(job)),
    card("Problems", causes(job)),
    card("Traps", traps(job)),
    h("div.gaps", card("Gaps", gapList, patch)),
    card("Embeds that you excluded", excludedEmbeds(job)),
  );
}
