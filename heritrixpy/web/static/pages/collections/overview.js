// How a collection is doing.

import { announce, button } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { bar, card, empty } from "../../lib/blocks.js";
import { chart } from "../../lib/chart.js";
import { h, show } from "../../lib/dom.js";
import { facts, figure } from "../../lib/facts.js";
import { brief, bytes, count, counted, duration, sentence } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { href } from "../../lib/routes.js";
import { problemCount, reasonOf, shareDone, stateButtons } from "../state.js";
import { checksHref, checksOf, runCard, runLink, worseTable } from "./run.js";
import { capital, runTimes, scheduleText } from "./state.js";

const MOST_WORSE = 10;
const OF_RUNS = { areEvents: true };

const notice = (text, address, label) =>
  h("p.card.alert", text, address && h("a", { href: address }, label));

function notices(it, { ask, refresh }) {
  async function cancel() {
    announce(await ask("cancel-runs"));
    await refresh();
  }
  const failing = it.failing_uploads;
  return [
    it.problem && h("p.failure", `It cannot go on, and tries again every minute: ${it.problem}`),
    it.state === "removed" &&
      notice(
        "It has been removed, so it no longer runs. What it has archived is still here. " +
          "To bring it back with the same seeds, export them first.",
        href(["collections", it.name, "seeds"]),
        "Its seeds",
      ),
    failing.length > 0 &&
      notice(
        `The upload of ${counted(failing.length, "run")} is failing.`,
        checksHref(it.name, failing[0]),
        failing.length > 1 ? "See the latest" : "See why",
      ),
    it.requested.length > 0 &&
      h(
        "p.card.alert",
        `${counted(it.requested.length, "more run")} will start after the one under way.`,
        button(it.requested.length > 1 ? "Cancel them" : "Cancel it", cancel),
      ),
  ];
}

function figures(it) {
  const tab = (name, label) => h("a", { href: href(["collections", it.name, name]) }, label);
  return h(
    "dl.card.figures.four",
    figure("Seeds", count(it.seeds), tab("seeds", "See the seeds")),
    figure("Runs", count(it.runs), tab("runs", "See every run")),
    figure("Stored", bytes(it.stored_bytes), "in all its runs, compressed"),
    figure("Budget", it.budget ? bytes(it.budget) : "No limit", "of new content a run"),
  );
}

function underWay(it, stats, onChange) {
  const isCrawling = it.state !== "checking";
  const share = shareDone(stats);
  const progress = h("div.progress.wide", bar(share), `${Math.floor(share * 100)}%`);
  const amounts = [
    `${count(stats.documents)} fetched`,
    `${count(stats.queued)} queued`,
    counted(problemCount(stats), "problem"),
    bytes(stats.bytes),
    duration(stats.seconds),
  ];
  const unbroken = amounts.map((text) => text.replaceAll(" ", "\u00a0"));
  const controls = stateButtons(stats, onChange).filter((each) => each.name !== "checkpoint");
  const isTest = it.latest_runs.some((run) => run.name === stats.name && !run.is_kept);
  return card(
    isTest ? "Test run under way" : "Run under way",
    h(
      "div.padded.stack",
      isCrawling ? progress : h("p", "The crawl has ended, and the run is being checked."),
      h("p", unbroken.join(" · "), h("small", sentence(reasonOf(stats)))),
      h(
        "div.buttons",
        h("a.button", { href: href(["jobs", stats.name]) }, "Watch it"),
        isCrawling && controls,
      ),
    ),
    runLink(stats.name),
  );
}

function schedule(it) {
  const why = it.is_paused ? "The schedule is paused." : "No seed will be due.";
  const none = it.schedule !== "never" && h("p.warnings", why);
  return card(
    "Next runs",
    h(
      "div.padded.stack",
      h("p", scheduleText(it)),
      it.next_runs.length ? runTimes(it.next_runs) : none,
    ),
    h("a", { href: href(["collections", it.name, "schedule"]) }, "Change"),
  );
}

function worse(name, run) {
  const seeds = checksOf(run)?.worse ?? [];
  const all = h("a", { href: checksHref(name, run.name) }, `See all ${count(seeds.length)}`);
  return (
    seeds.length > 0 &&
    card(
      `Seeds that got worse in the ${run.is_kept ? "latest" : "test"} run`,
      h("div.live", worseTable(run, seeds.slice(0, MOST_WORSE))),
      seeds.length > MOST_WORSE && all,
    )
  );
}

function standing(it, onChange) {
  const tests = it.latest_runs.filter((run) => !run.is_kept && run.name !== it.current_run);
  const last = it.last_checked;
  const latest = last
    ? runCard("Latest run", last, onChange)
    : card("Latest run", empty("There is none yet", "A kept run's checks show here."));
  const test = (run) => [
    runCard("Test run, to keep or discard", run, onChange),
    worse(it.name, run),
  ];
  return [
    tests.map(test),
    h("div.halves", latest, it.state !== "removed" && schedule(it)),
    last && worse(it.name, last),
  ];
}

function description({ metadata }) {
  const pairs = Object.entries(metadata).map(([key, text]) => [capital(key), text]);
  return pairs.length > 0 && card("Description", h("div.padded.written", facts(...pairs)));
}

function growth({ ask, signal, onDetail }) {
  const charts = [
    [chart("Stored in all", bytes, bytes, OF_RUNS), (it) => it.total_stored_bytes],
    [chart("New in each run", bytes, bytes, OF_RUNS), (it) => it.new_bytes / it.runs],
    [chart("Fetched in each run", count, brief, OF_RUNS), (it) => it.documents / it.runs],
  ];
  const figures = h(
    "div.charts",
    { hidden: true },
    charts.map(([it]) => it),
  );
  const loading = live(
    signal,
    0,
    async () => {
      const points = await ask("growth");
      figures.hidden = points.length === 0;
      for (const [each, valueOf] of charts) {
        each.draw(points.map((it) => ({ time: Date.parse(it.time), value: valueOf(it) })));
      }
    },
    "",
  );
  let seen = "";
  onDetail((it) => {
    const now = [it.runs, it.stored_bytes, it.current_run, it.last_run].join();
    if (seen && seen !== now) loading.refresh();
    seen = now;
  });
  return [loading, figures];
}

export function overviewTab(collection) {
  const { signal, onDetail, refresh } = collection;
  const [top, middle, bottom] = [h("div.stack.live"), h("div.stack.live"), h("div.live")];
  let detail = null;
  const current = live(
    signal,
    0,
    async () => {
      const it = detail;
      if (!it?.current_run || it.state === "starting") return "";
      // The run may be discarded meanwhile, and the next detail then says so.
      const stats = await call("stats", { job: it.current_run }).catch(() => null);
      return stats && underWay(it, stats, refresh);
    },
    "",
  );
  onDetail((it) => {
    detail = it;
    show(top, notices(it, collection), figures(it));
    show(middle, standing(it, refresh));
    show(bottom, description(it));
    current.refresh();
  });
  return h("div.stack", top, current, middle, growth(collection), bottom);
}
