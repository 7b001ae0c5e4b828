// How a collection and its runs stand, in the words and colours that all their pages share.

import { badge } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";

const STATES = {
  idle: ["Scheduled", "plain"],
  paused: ["Schedule paused", "warn"],
  removed: ["Removed", "plain"],
  broken: ["Cannot go on", "bad"],
  starting: ["Starting a run", "info"],
  created: ["Starting a run", "info"],
  queued: ["Run waiting", "info"],
  running: ["Running", "info"],
  "run-paused": ["Run paused", "warn"],
  checking: ["Checking a run", "info"],
};

export const CRAWLING = ["queued", "running", "run-paused"];

const HEALTH_TONES = { good: "good", warning: "warn", bad: "bad" };

export const capital = (text) => text.replace(/^./, (it) => it.toUpperCase());

export const collectionBadge = ({ state, schedule }) =>
  state === "idle" && schedule === "never"
    ? badge("Not scheduled", "plain")
    : badge(...STATES[state]);

/** Only a run that the service calls good is green. */
export const resultBadge = (result, health) =>
  h(`span.badge.result.${HEALTH_TONES[health] ?? "info"}`, capital(result));

export const scheduleText = ({ schedule, schedule_in_words: words, time_zone: zone }) =>
  ["never", ""].includes(schedule) ? words : `${words} (${zone.replaceAll("_", " ")})`;

export function depthText(depth) {
  if (depth == null) return "";
  return depth ? counted(depth, "link") : "Page only";
}

const spelling = (timeZone) =>
  new Intl.DateTimeFormat("en-GB", {
    weekday: "short",
    day: "numeric",
    month: "short",
    year: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    timeZone,
  });
const [here, asWritten] = [spelling(), spelling("UTC")];
const spelled = (format, time) => format.format(new Date(time)).replace(",", "");

/** In the browser's time zone. */
export const dayAndTime = (time) => spelled(here, time);

/** The service gives times in the schedule's zone. The browser's is added where that differs. */
export function runTimes(times) {
  function item(time) {
    const there = spelled(asWritten, `${time.slice(0, 19)}Z`);
    return h("li", there, there !== dayAndTime(time) && h("small", `${dayAndTime(time)} your time`));
  }
  return [
    h("ol.times", times.map(item)),
    h("small", "A seed with a frequency of its own can add runs, or be left out of some."),
  ];
}

/** A run is named for the time, in UTC, at which it began. */
export const runLabel = (run) =>
  dayAndTime(run.slice(-14).replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6Z"));
