// A schedule, chosen in plain words, beside the times that the service works out for it.

import { call } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { debounced, field, input, select } from "../../lib/fields.js";
import { live } from "../../lib/live.js";
import { runTimes, scheduleText } from "./state.js";

export const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";

// For each choice: its label, the controls that it needs, and its cron line from their values.
const CHOICES = {
  hourly: ["Every hour", ["minute"], (it) => `${it.minute} * * * *`],
  daily: ["Every day", ["time"], (it) => `${it.clock} * * *`],
  weekly: ["Every week", ["weekday", "time"], (it) => `${it.clock} * * ${it.weekday}`],
  monthly: ["Every month", ["day", "time"], (it) => `${it.clock} ${it.day} * *`],
  quarterly: ["Every quarter", ["day", "time"], (it) => `${it.clock} ${it.day} 1,4,7,10 *`],
  semiannual: ["Twice a year", ["day", "time"], (it) => `${it.clock} ${it.day} 1,7 *`],
  yearly: ["Every year", ["month", "day", "time"], (it) => `${it.clock} ${it.day} ${it.month} *`],
  never: ["Only when asked", [], () => "never"],
  cron: ["As a cron line", ["cron"], (it) => it.cron],
};

const numbers = (first, last) => Array.from({ length: last - first + 1 }, (_, n) => first + n);
const named = (date, part) => date.toLocaleDateString("en", { [part]: "long" });

// 1 January 2024 was a Monday.
const WEEKDAYS = numbers(1, 7)
  .map((day) => named(new Date(2024, 0, day), "weekday"))
  .map((name) => [name.slice(0, 3).toLowerCase(), name]);
const MONTHS = numbers(1, 12).map((it) => [`${it}`, named(new Date(2024, it - 1), "month")]);
const DAYS = [...numbers(1, 28).map((it) => [`${it}`, `${it}`]), ["L", "The last"]];
const MINUTES = numbers(0, 59).map((it) => [`${it}`, `${it}`]);

function lineOf(values) {
  const [, needed, line] = CHOICES[values.often];
  if (needed.includes("time") && !values.time) throw new Error("give the time of day");
  const clock = values.time.split(":").map(Number).reverse().join(" ");
  return line({ ...values, clock });
}

/** The values that give this cron line. One that the plain choices cannot give stays a cron line. */
function valuesOf(cron) {
  const [minute, hour, day, month, typed] = cron.toLowerCase().split(" ");
  const among = (options, it) => (options.find(([value]) => value === it) ?? options[0])[0];
  const weekday = /^[0-7]$/.test(typed) ? WEEKDAYS.at(typed - 1)[0] : typed;
  const time = [hour, minute].map((it) => it?.padStart(2, "0")).join(":");
  const values = {
    minute: among(MINUTES, minute),
    time: /^\d\d:\d\d$/.test(time) ? time : "02:00",
    day: among(DAYS, day?.toUpperCase()),
    month: among(MONTHS, month),
    weekday: among(WEEKDAYS, weekday),
    cron,
  };
  const line = [minute, hour, day?.toUpperCase(), month, weekday].join(" ");
  const fits = (often) => lineOf({ ...values, often }) === line;
  return { ...values, often: cron ? (Object.keys(CHOICES).find(fits) ?? "cron") : "never" };
}

function zones(present) {
  const names = new Set([browserZone(), present, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  const label = (it) => it.replaceAll("_", " ") + (it === browserZone() ? " (yours)" : "");
  return [...names].map((it) => [it, label(it)]);
}

/** A form's values, as `add-collection` and `change-collection` take them. */
export const chosenSchedule = (values) => ({ schedule: lineOf(values), time_zone: values.zone });

function forecast(it) {
  if (it.schedule === "never") {
    return h("p.muted", "It runs only when you press Run now, whatever its seeds' frequencies.");
  }
  return [
    h("p", h("strong", scheduleText(it))),
    it.next_runs.length ? runTimes(it.next_runs) : h("p.warnings", "No seed would ever be due."),
  ];
}

/**
 * The fields, for a form. `seeds()` gives what `check-schedule` is to know of the seeds.
 * Call the element's `update()` when that has changed.
 */
export function scheduleFields(signal, cron, zone, seeds) {
  const oftens = Object.entries(CHOICES).map(([value, [label]]) => [value, label]);
  const controls = {
    often: ["How often", select("often", oftens)],
    weekday: ["On", select("weekday", WEEKDAYS)],
    month: ["In", select("month", MONTHS)],
    day: ["Day of the month", select("day", DAYS)],
    time: ["At", input("time", { type: "time" })],
    minute: ["Minutes past the hour", select("minute", MINUTES)],
    cron: [
      "Cron line",
      input("cron", { placeholder: "30 2 * * mon-fri" }),
      "Minute, hour, day of the month, month, day of the week.",
    ],
    zone: ["Time zone", select("zone", zones(zone))],
  };
  const parts = Object.entries(controls).map(([name, it]) => [name, it[1], field(...it)]);
  const first = { ...valuesOf(cron), zone };
  for (const [name, control] of parts) control.value = first[name];
  const values = () => Object.fromEntries(parts.map(([name, control]) => [name, control.value]));

  function showNeeded() {
    const { often } = values();
    const needed = ["often", ...CHOICES[often][1], often !== "never" && "zone"];
    for (const [name, , label] of parts) label.hidden = !needed.includes(name);
  }
  const times = live(signal, 0, async () => {
    showNeeded();
    return forecast(await call("check-schedule", { ...chosenSchedule(values()), ...seeds() }));
  });
  const refresh = debounced(times.refresh);
  const fields = h(
    "div.when",
    parts.map(([, , label]) => label),
  );
  fields.oninput = fields.onchange = () => {
    showNeeded();
    refresh();
  };
  const next = h("div.forecast", { "aria-live": "polite" }, h("h3", "Next runs"), times);
  return Object.assign(h("div.padded.schedule", fields, next), { update: times.refresh });
}
