// What needs attention: alerts, problems by cause, traps and gaps.

import { announce, button } from "../lib/actions.js";
import { serverTime } from "../lib/api.js";
import { card, empty, settingLink, urlLink } from "../lib/blocks.js";
import { h, show } from "../lib/dom.js";
import { count, counted, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { cursorPages } from "../lib/paging.js";
import { href } from "../lib/routes.js";
import { table } from "../lib/table.js";

const MOST_SHOWN = 20;
const DAY = 86_400_000;

const orEmpty = (columns, rows, ...advice) =>
  rows.length ? table(columns, rows) : empty(...advice);

const alertText = (job, { text }) => text.slice(`${job}: `.length);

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
  return live(signal, 3, async () => {
    const latest = (await ask("alerts", { last: MOST_SHOWN })).reverse();
    const total = latest[0]?.number ?? 0;
    return [
      orEmpty(columns, latest, "No alerts", "A full disk or a failed write would show here."),
      total > MOST_SHOWN &&
        h("footer.pager", `The latest of ${count(total)}. heritrixctl alerts lists them all.`),
    ];
  });
}

function causes({ name, onStats }) {
  const notes = (it) => [it.detail, it.advice].filter(Boolean).map((text) => h("small", text));
  const columns = (cause, urls) => [
    { title: cause, kind: "tight", cell: (it) => it.cause },
    { title: urls, kind: "number", cell: (it) => count(it.urls) },
    { title: "For example", kind: "prose", cell: (it) => [urlLink(name, it.example), ...notes(it)] },
  ];
  const region = h("div");
  onStats(({ problems, dead_ends: deadEnds }) =>
    show(region, [
      orEmpty(
        columns("Cause", "URLs"),
        problems,
        "No problems",
        "Failed and refused URLs are counted here by cause.",
      ),
      deadEnds.length > 0 && table(columns("Why a seed led nowhere", "Seeds"), deadEnds),
    ]),
  );
  return region;
}

function traps({ name, ask, signal }) {
  const columns = [
    { title: "Host", kind: "tight", cell: (it) => it.name.split(" ")[0] },
    { title: "Links cut off", kind: "number", cell: (it) => count(it.urls) },
    { title: "By", kind: "tight", cell: (it) => settingLink(name, it.name.split(" ")[1]) },
    { title: "For example", kind: "prose", cell: (it) => urlLink(name, it.example) },
  ];
  return live(signal, 5, async () => {
    const worst = await ask("top", { kind: "trap", limit: MOST_SHOWN });
    return [
      orEmpty(
        columns,
        worst,
        "No traps",
        "Endless calendars and looping paths show here once they are cut off.",
      ),
      worst.length === MOST_SHOWN &&
        h("footer.pager", "The largest. The traps report lists them all."),
    ];
  });
}

function gaps({ name, ask, signal }) {
  const columns = [
    { title: "Gap", kind: "tight", cell: (it) => it.gap.replace("-", " ") },
    { title: "Cause", kind: "tight", cell: (it) => it.cause },
    {
      title: "URL",
      kind: "prose",
      cell: (it) => [urlLink(name, it.url), it.page && h("small", "on ", urlLink(name, it.page))],
    },
  ];
  const page = (given) => ask("gaps", given).then((it) => ({ rows: it.gaps, cursor: it.cursor }));
  const draw = (rows) =>
    orEmpty(
      columns,
      rows,
      "No gaps",
      "Failed fetches, cut-off bodies and missing embeds would show here.",
    );
  return cursorPages(signal, 5, MOST_SHOWN, page, draw);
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
  );
}
