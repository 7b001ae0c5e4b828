// Every run of a collection, or the checks of one.

import { call } from "../../lib/api.js";
import { card, empty } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { bytes, count, counted } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { numberedPages } from "../../lib/paging.js";
import { currentRoute, href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import {
  checksHref,
  checksOf,
  kindOf,
  reviewLink,
  runCard,
  runLink,
  testButtons,
  uploadOf,
  verifyText,
  worseTable,
} from "./run.js";
import { resultBadge } from "./state.js";

function columns(name, runs, onChange) {
  const began = (it) => [
    h("strong", runLink(it.name)),
    h("small", `${kindOf(it)}, ${counted(it.seeds, "seed")}`),
  ];
  const result = (it) => [
    resultBadge(it.result, it.health),
    checksOf(it) && h("small", verifyText(it.checks)),
  ];
  const size = (key) => (it) => (checksOf(it) ? bytes(it[key]) : "–");
  const controls = (it) =>
    h(
      "div.buttons",
      testButtons(it, onChange),
      h("a.button", { href: checksHref(name, it.name) }, "Checks"),
      reviewLink(it),
    );
  return [
    { title: "Run", kind: "lead began", cell: began },
    { title: "Result", kind: "line", cell: result },
    runs.some((it) => it.upload) && {
      title: "Upload",
      kind: "line",
      cell: (it) => uploadOf(it, onChange),
    },
    { title: "Fetched", kind: "number", cell: (it) => count(it.documents) },
    { title: "New", kind: "number", cell: size("new_bytes") },
    { title: "Saved", kind: "number", cell: size("saved_bytes") },
    { title: "", kind: "controls paired", cell: controls },
  ].filter(Boolean);
}

function oneRun({ name, signal }, run) {
  const all = href(["collections", name, "runs"]);
  const summary = live(signal, 2, async () =>
    runCard("Checks of this run", await call("show-run", { name: run }), summary.refresh),
  );
  const worse = numberedPages(signal, 5, 50, async ({ start, limit }) => {
    const it = await call("show-run", { name: run }).catch(() => null);
    const seeds = (it && checksOf(it)?.worse) || [];
    worseCard.hidden = seeds.length === 0;
    return { total: seeds.length, content: worseTable(it, seeds.slice(start, start + limit)) };
  });
  const worseCard = Object.assign(card("Seeds that got worse", worse), { hidden: true });
  return h("div.stack", h("a.back", { href: all }, "All runs"), summary, worseCard);
}

export function runsTab(collection) {
  const { name, ask, signal } = collection;
  const { run } = currentRoute().query;
  if (run) return oneRun(collection, run);
  const list = numberedPages(signal, 2, 25, async (page) => {
    const { total, runs } = await ask("runs", page);
    const content = total
      ? table(columns(name, runs, list.refresh), runs)
      : empty("No runs yet", "Wait for the schedule, or press Run now.");
    return { total, content };
  });
  const note = "Saved is what a run did not store again, since the collection held it already.";
  return h("div.stack", card("", list), h("small", note));
}
