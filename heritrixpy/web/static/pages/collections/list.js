// Every collection at a glance.

import { call } from "../../lib/api.js";
import { badge, card, empty } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { checkbox, filters, searchBox } from "../../lib/fields.js";
import { bytes, count, sentence } from "../../lib/format.js";
import { numberedPages } from "../../lib/paging.js";
import { href, setTitle } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import { collectionBadge, dayAndTime, resultBadge, scheduleText } from "./state.js";

const newCollection = () =>
  h("a.button.primary", { href: href(["new-collection"]) }, "New collection");

const name = (it) => [
  h("a.name", { href: href(["collections", it.name]) }, it.name),
  h("small", it.problem ? sentence(it.problem) : it.title),
];

const schedule = (it) =>
  it.state !== "removed" && [
    scheduleText(it),
    it.next_run && h("small", `Next: ${dayAndTime(it.next_run)}`),
  ];

const lastRun = (it) => [
  it.last_run ? resultBadge(it.last_result, it.last_health) : h("span.muted", "None yet"),
  it.is_upload_failing && [" ", badge("Upload failing", "bad")],
];

const COLUMNS = [
  { title: "Collection", kind: "lead", cell: name },
  { title: "State", cell: collectionBadge },
  { title: "Schedule", kind: "line", cell: schedule },
  { title: "Last run", kind: "labelled", cell: lastRun },
  { title: "Seeds", kind: "number", cell: (it) => count(it.seeds) },
  { title: "Runs", kind: "number", cell: (it) => count(it.runs) },
  { title: "Size", kind: "number", cell: (it) => bytes(it.stored_bytes) },
];

const needsAttention = (it) =>
  it.is_upload_failing ||
  ["broken", "run-paused"].includes(it.state) ||
  ["warning", "bad"].includes(it.last_health);

export function collectionsPage(signal) {
  setTitle("Collections");
  const bar = filters(
    () => list.restart(),
    searchBox("text", "Filter by name or title"),
    checkbox("attention", "Only those that need attention"),
    checkbox("removed", "Removed ones too"),
  );
  const list = numberedPages(signal, 2, 50, async ({ start, limit }) => {
    const { text, attention, removed } = bar.values();
    const all = await call("collections", { all: true });
    const rows = all.filter(
      (it) =>
        (removed || it.state !== "removed") &&
        (!attention || needsAttention(it)) &&
        `${it.name} ${it.title}`.toLowerCase().includes(text.toLowerCase()),
    );
    bar.hidden = all.length === 0;
    const none = all.length
      ? empty("No collection matches", "Change the filters to see the others.")
      : empty("No collections yet", "A collection is a list of sites that is crawled on a schedule.");
    const content = rows.length ? table(COLUMNS, rows.slice(start, start + limit)) : none;
    return { total: rows.length, content };
  });
  return h(
    "div",
    h("header.page-head", h("h1", "Collections"), newCollection()),
    card("", [bar, list]),
  );
}
