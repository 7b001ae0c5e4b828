// A job's state and progress, and the buttons that change it.

import { announce, button } from "../lib/actions.js";
import { call } from "../lib/api.js";
import { badge } from "../lib/blocks.js";
import { confirmed } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { checkbox, field, input } from "../lib/fields.js";
import { heading } from "../lib/format.js";
import { href } from "../lib/routes.js";

const TONES = {
  running: "good",
  pausing: "warn",
  paused: "warn",
  finished: "info",
  failed: "bad",
  lost: "bad",
};

const OPERATIONS = {
  created: ["start"],
  queued: ["stop"],
  running: ["pause", "checkpoint", "stop"],
  pausing: ["pause", "checkpoint", "stop"],
  paused: ["resume", "checkpoint", "stop"],
  stopped: ["start", "checkpoint"],
  finished: ["start", "checkpoint"],
  failed: ["start"],
};

export const stateBadge = ({ state }) => badge(heading(state), TONES[state] ?? "plain");

/** What the status adds to the state, as in "Finished - Maximum amount of data limit hit". */
export const reasonOf = ({ status }) => status.replace(/^Finished( - )?/, "");

export const isActive = ({ state }) => ["queued", "running", "pausing", "paused"].includes(state);

export const problemCount = ({ problems }) => problems.reduce((sum, it) => sum + it.urls, 0);

export const shareDone = ({ discovered, queued }) =>
  discovered ? Math.max(0, 1 - queued / discovered) : 0;

/** news becomes news-2, and news-2 becomes news-3, unless such a job exists. */
async function nextName(name) {
  const [, stem, number = 1] = name.match(/^(.*?)(?:-(\d{1,3}))?$/);
  const taken = (await Promise.all([call("jobs"), call("deleted")])).flat().map((it) => it.name);
  let next = Number(number) + 1;
  while (taken.includes(`${stem}-${next}`)) next++;
  return `${stem}-${next}`;
}

export function crawlAgainButton(since) {
  async function crawlAgain() {
    const { lost_base: lost } = await call("archives", { name: since });
    async function work({ name, whole }) {
      const from = whole ? { based_on: since, set: ["dedup.since="] } : { since };
      announce(await call("add", { name: name.trim(), ...from, start: true }));
    }
    const content = [
      h(
        "p",
        `A new job crawls the seeds of ${since} with its settings, and stores only what has ` +
          `changed. It needs ${since} for the rest, so keep both.`,
      ),
      lost && h("p.warnings", `${lost} is gone, so only a job that stores everything will replay.`),
      field("Name", input("name", { value: await nextName(since), required: true })),
      checkbox("whole", "Store everything, so that it needs no other job", Boolean(lost)),
    ];
    const given = await confirmed(`Crawl ${since} again?`, content, "Start", { work });
    if (given) location.hash = href(["jobs", given.name.trim()]);
  }
  return button(["Crawl again", h("span.unseen", ` ${since}`)], crawlAgain, { class: "if-service" });
}

/** A finished job that is started may end again at once. This says why, and leads to its limit. */
async function explainIfStuck(before) {
  const page = location.hash;
  const after = await call("wait", { job: before.name, timeout: 20 }).catch(() => null);
  const isStuck = ["state", "documents", "queued", "failed"].every((it) => after?.[it] === before[it]);
  if (!isStuck || page !== location.hash) return;
  const limit = after.problems.find(({ setting }) => setting.startsWith("limits."))?.setting;
  if (!limit) return announce({ message: `${after.name} found nothing more that it could fetch` });
  const advice = `The job is at its limit. To go on, raise ${limit}, save, and press Start.`;
  announce({ warnings: [advice] });
  location.hash = href(["jobs", after.name, "settings"], { text: limit });
}

/** The likeliest comes first. */
export function stateButtons(stats, onChange) {
  const buttons = OPERATIONS[stats.state].map((operation) => {
    async function work() {
      const isRestart = operation === "start" && stats.state === "finished";
      const before = isRestart && (await call("stats", { job: stats.name }));
      const result = await call(operation, { job: stats.name });
      if (operation === "checkpoint") announce({ message: `Made checkpoint ${result.name}` });
      if (before) explainIfStuck(before);
      await onChange();
    }
    const isMain = operation === "resume" || (operation === "start" && stats.state !== "finished");
    const label = [heading(operation), h("span.unseen", ` ${stats.name}`)];
    return button(label, work, { class: isMain && "primary", name: operation });
  });
  if (stats.state !== "finished" || stats.collection) return buttons;
  // One that a limit has ended can go on.
  return buttons.toSpliced(stats.queued ? 1 : 0, 0, crawlAgainButton(stats.name));
}
