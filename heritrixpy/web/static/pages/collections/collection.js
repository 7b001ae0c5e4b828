// One collection: its heading, its buttons, and the tabs under them.

import { announce, button } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { empty } from "../../lib/blocks.js";
import { confirmed } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { href, setTitle } from "../../lib/routes.js";
import { searchTab } from "../search.js";
import { archiveTab, removeCollection } from "./archive.js";
import { descriptionTab, scheduleTab, settingsTab } from "./editing.js";
import { overviewTab } from "./overview.js";
import { runsTab } from "./runs.js";
import { seedsTab } from "./seeds.js";
import { CRAWLING, collectionBadge } from "./state.js";

const searchOfRuns = ({ name, signal }) =>
  searchTab({
    name,
    signal,
    isCollection: true,
    ask: (operation, given, until) => call(operation, { job: name, ...given }, until),
  });

// A tab is given the collection's `name`, `ask` for its operations, `signal`, `onDetail`, and
// `refresh`, which asks for the detail at once.
const TABS = new Map([
  ["", ["Overview", overviewTab]],
  ["runs", ["Runs", runsTab]],
  ["seeds", ["Seeds", seedsTab]],
  ["search", ["Search", searchOfRuns]],
  ["schedule", ["Schedule", scheduleTab]],
  ["description", ["Description", descriptionTab]],
  ["settings", ["Settings", settingsTab]],
  ["archive", ["Archive", archiveTab]],
]);

function tabs(name, current) {
  const link = ([tab, [label]]) =>
    h(
      "a",
      { href: href(["collections", name, tab]), "aria-current": tab === current && "page" },
      label,
    );
  return h("nav.tabs", { "aria-label": "Pages of this collection" }, [...TABS].map(link));
}

function buttons(it, { ask, refresh }) {
  if (it.state === "removed") {
    return h("a.button", { href: href(["new-collection"], { name: it.name }) }, "Bring it back");
  }
  const run = (test) => async () => {
    const question = h("p", "The next would crawl every seed again, once this one has ended.");
    const isWanted = () => confirmed("A run is under way", question, "Run again after it");
    if (CRAWLING.includes(it.state) && !(await isWanted())) return;
    const { job, count } = await ask("run-collection", { test });
    if (!count) throw new Error("there is no run, since every seed's frequency is Never");
    const what = test ? "The test run" : "The run";
    announce({ message: job ? `${what} has started` : `${what} starts after the one under way` });
    await refresh();
  };
  async function toggle() {
    await ask(it.is_paused ? "resume-collection" : "pause-collection");
    const goesOn = it.current_run ? ". The run under way goes on" : "";
    announce({ message: it.is_paused ? "Resumed the schedule" : `Paused the schedule${goesOn}` });
    await refresh();
  }
  return [
    button("Run now", run(false), { class: !it.current_run && "primary" }),
    button("Test run", run(true)),
    (it.is_paused || it.schedule !== "never") &&
      button(it.is_paused ? "Resume schedule" : "Pause schedule", toggle),
  ];
}

// The detail last seen, so that the heading stays as it is from one tab to the next.
let known = null;

export function collectionPage(name, wanted, signal) {
  const tab = TABS.has(wanted) ? wanted : "";
  const [label, content] = TABS.get(tab);
  const listeners = [];
  const collection = {
    name,
    signal,
    ask: (operation, given, until) => call(operation, { name, ...given }, until),
    onDetail: (it) => listeners.push(it),
    refresh: () => head.refresh(),
  };
  const body = h("div", tabs(name, tab), content(collection));

  function headOf(it) {
    for (const listener of listeners) listener(it);
    return h(
      "header.page-head",
      h("div", h("div.title", h("h1", name), collectionBadge(it)), h("p.muted", it.title)),
      h("div.buttons", buttons(it, collection)),
    );
  }

  const head = live(signal, 1, async (turn) => {
    if (known?.name === name && !head.querySelector("h1")) turn.show(headOf(known));
    let latest;
    try {
      latest = await collection.ask("collection");
    } catch (error) {
      if (![404, 409].includes(error.status)) throw error;
      [known, body.hidden] = [null, true];
      const remove = () => removeCollection({ name });
      return error.status === 404
        ? empty(sentence(error.message), h("a", { href: href(["collections"]) }, "See the others"))
        : [
            empty(`${name} cannot be read`, sentence(error.message)),
            h("p.invitation", button("Remove collection…", remove, { class: "danger" })),
          ];
    }
    if (turn.isStale()) return "";
    [known, body.hidden] = [latest, false];
    return headOf(known);
  });
  setTitle(name, label);
  return h("div", h("a.back", { href: href(["collections"]) }, "Collections"), head, body);
}
