// crawl.log, from its end.

import { card, empty, urlLink } from "../lib/blocks.js";
import { noteWords } from "../lib/causes.js";
import { h } from "../lib/dom.js";
import { checkbox, filters, input, searchBox } from "../lib/fields.js";
import { bytes, counted, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { cursorPages } from "../lib/paging.js";
import { replayLinks, replayNote } from "../lib/replay.js";
import { statusCode } from "../lib/statuses.js";
import { table } from "../lib/table.js";

const STATUS_WORDS = new Map([
  ["fetched", "Got a response"],
  ["failed", "Failed"],
  ["problem", "Has a problem"],
  ["no-response", "Got no response"],
  ["disregarded", "Was left out"],
]);
const STATUS_CODE = /^(-?[0-9x]{1,5})?$/;

function parsed(line) {
  const fields = line
    .trim()
    .split(/\s+/)
    .map((it) => (it === "-" ? "" : it));
  const [time, status, size, url = "", hops, , type, , fetch = "", , , notes = ""] = fields;
  return { time, status: Number(status), size, url, hops, type, notes, began: fetch.slice(0, 14) };
}

/** A link asks with GET, so it cannot show a POST's answer. An FTP refusal has no content. */
const canBeReplayed = ({ status, url, notes }) =>
  status >= 100 &&
  !/(^|,)(method:|unwritten:)/.test(notes) &&
  !(url.startsWith("ftp:") && status >= 400);

/** Says how many lines match. A long log takes many calls, and the count says so meanwhile. */
function lineCount(ask, signal, bar, asked) {
  let [settled, filtered] = [false, ""];
  async function load(turn) {
    const { still } = bar.values();
    if (still) turn.hold();
    const given = asked();
    if (filtered !== JSON.stringify(given)) [settled, filtered] = [false, JSON.stringify(given)];
    while (!turn.isStale()) {
      const { total, is_counted } = await ask("crawl-log", { ...given, cursor: "0" });
      if (is_counted) {
        settled ||= !turn.isStale();
        const isAll = !Object.values(given).some(Boolean);
        return counted(total, isAll ? "line" : "matching line");
      }
      if (!settled) turn.show(`At least ${counted(total, "line")}. Still counting…`);
    }
    return "";
  }
  // The list shows what is wrong with a filter.
  return live(signal, 2, (turn) => load(turn).catch(() => ""), "Counting…");
}

export function logTab({ name, ask, signal }) {
  let archived = null;
  const columns = [
    {
      title: "Time",
      kind: "tight",
      cell: (it) => h("time.muted", { title: it.time }, moment(it.time)),
    },
    { title: "Status", kind: "tight", cell: (it) => statusCode(it.status) },
    {
      title: "URL",
      kind: "lead",
      cell: ({ url, notes }) => [
        urlLink(name, url),
        notes && h("small", { title: notes }, noteWords(notes)),
      ],
    },
    { title: "Hops", kind: "short", cell: (it) => it.hops },
    { title: "Type", kind: "short", cell: (it) => it.type !== "no-type" && it.type },
    { title: "Size", kind: "number", cell: (it) => it.size && bytes(Number(it.size)) },
    {
      title: "Archived",
      kind: "tight",
      cell: (it) => canBeReplayed(it) && archived(it.url, it.began, "View"),
    },
  ];
  const statuses = [...STATUS_WORDS, ...["2xx", "3xx", "4xx", "5xx"].map((it) => [it])];
  const box = (key, placeholder, label, more) =>
    input(key, { placeholder, "aria-label": label, size: 9, ...more });
  function restart() {
    list.restart();
    total.refresh();
  }
  const bar = filters(
    restart,
    searchBox("text", "Filter by any text in the line"),
    box("host", "Host", "Host, such as example.org or example.org:8080", { type: "search" }),
    box("status", "Status", "Status, such as 404, 5xx or failed", { list: "statuses" }),
    h(
      "datalist",
      { id: "statuses" },
      statuses.map(([value, label]) => h("option", { value, label })),
    ),
    box("type", "Type", "Type, such as text/html or image/*"),
    checkbox("still", "Hold still"),
  );
  function asked() {
    const { text, host, type } = bar.values();
    const status = bar.values().status.toLowerCase();
    if (!(STATUS_CODE.test(status) || STATUS_WORDS.has(status))) {
      const words = [...STATUS_WORDS.keys()].join(", ");
      throw new Error(`a status is such as 404, 5xx or -2, or is one of ${words}`);
    }
    return { text, status, host, type };
  }
  async function page(given, turn) {
    if (bar.values().still) turn.hold();
    const answer = ask("crawl-log", { ...asked(), ...given });
    const [{ lines, cursor }, links] = await Promise.all([answer, replayLinks(name)]);
    archived = links;
    return { rows: lines.map(parsed), cursor };
  }
  function draw(rows) {
    if (rows.length) return table(columns, rows);
    return Object.values(asked()).some(Boolean)
      ? empty("No line matches", "Clear the filters to see them all.")
      : empty("The log is empty", "Each URL gets a line once it is done.");
  }
  const list = cursorPages(signal, 2, 50, page, draw);
  const total = lineCount(ask, signal, bar, asked);
  return card("", [bar, h("div.filters.muted", total), list, replayNote(name, signal, list.refresh)]);
}
