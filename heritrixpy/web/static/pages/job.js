// One job: its heading, its buttons, and the tabs under them.

import { call } from "../lib/api.js";
import { empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { forgetDraftsOf } from "../lib/drafts.js";
import { sentence } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href, setTitle } from "../lib/routes.js";
import { archiveTab } from "./archive.js";
import { hostsTab } from "./hosts.js";
import { logTab } from "./log.js";
import { overviewTab } from "./overview.js";
import { problemsTab } from "./problems.js";
import { reportsTab } from "./reports.js";
import { reviewTab } from "./review.js";
import { searchTab } from "./search.js";
import { seedsTab } from "./seeds.js";
import { settingsTab } from "./settings.js";
import { reasonOf, stateBadge, stateButtons } from "./state.js";
import { whyTab } from "./why.js";

// A tab is given the job's `name`, `ask` for its operations, `signal`, and `onStats`.
const TABS = new Map([
  ["", ["Overview", overviewTab]],
  ["hosts", ["Hosts", hostsTab]],
  ["seeds", ["Seeds", seedsTab]],
  ["problems", ["Problems", problemsTab]],
  ["review", ["Review", reviewTab]],
  ["log", ["Log", logTab]],
  ["why", ["Why this URL?", whyTab]],
  ["search", ["Search", searchTab]],
  ["reports", ["Reports", reportsTab]],
  ["archive", ["Archive", archiveTab]],
  ["settings", ["Settings", settingsTab]],
]);

const tabs = (name, current) =>
  h(
    "nav.tabs",
    { "aria-label": "Pages of this job" },
    [...TABS].map(([tab, [label]]) =>
      h("a", { href: href(["jobs", name, tab]), "aria-current": tab === current && "page" }, label),
    ),
  );

const collectionLink = (name) => h("a", { href: href(["collections", name]) }, name);

const uploadText = ({ state, to, problem }) => `Upload to ${to}: ${state}. ${problem}`;

// The stats last seen, so that the heading stays as it is from one tab to the next.
let known = null;

export function jobPage(name, wanted, signal) {
  const tab = TABS.has(wanted) ? wanted : "";
  const [label, content] = TABS.get(tab);
  const listeners = [];
  const ask = (operation, given, until) => call(operation, { job: name, ...given }, until);
  const body = h(
    "div",
    tabs(name, tab),
    content({ name, ask, signal, onStats: (it) => listeners.push(it) }),
  );

  function headOf(stats) {
    if (!signal.aborted) setTitle(`${name} (${stats.state})`, label);
    for (const listener of listeners) listener(stats);
    return h(
      "header.page-head",
      h(
        "div",
        h("div.title", h("h1", name), stateBadge(stats)),
        stats.collection && h("p.muted", "A run of ", collectionLink(stats.collection)),
        reasonOf(stats) && h("p.muted", sentence(reasonOf(stats))),
        stats.upload && h("p.muted", uploadText(stats.upload)),
      ),
      h("div.buttons", stateButtons(stats, head.refresh)),
    );
  }

  const head = live(signal, 1, async (turn) => {
    if (known?.name === name && !head.querySelector("h1")) turn.show(headOf(known));
    try {
      known = await ask("stats");
    } catch (error) {
      if (error.status !== 404) throw error;
      [known, body.hidden] = [null, true];
      forgetDraftsOf(name);
      return empty(sentence(error.message), h("a", { href: href([]) }, "See the jobs"));
    }
    body.hidden = false;
    return headOf(known);
  });
  setTitle(name, label);
  return h("div", h("a.back.if-service", { href: href([]) }, "Jobs"), head, body);
}
