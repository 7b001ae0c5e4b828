// What the forms that take seeds share: a preview as one types, and the outcome afterwards.

import { failure } from "./blocks.js";
import { h } from "./dom.js";
import { debounced } from "./fields.js";
import { count } from "./format.js";
import { seedLines } from "./seed_lines.js";

export const hasSeeds = ({ seeds, file }) => Boolean(seeds.trim() || file.name);

export function requireSeeds(values) {
  if (!hasSeeds(values)) throw new Error("type a seed, or choose a file of them");
}

export const everyLine = ({ lines, ignored }) => seedLines([...lines, ...ignored]);

export const countsText = ({ counts }) =>
  `${count(counts.new)} new, ${counts.known ? `${count(counts.known)} already in the job, ` : ""}` +
  `${count(counts.repeated)} repeated, ${count(counts.skipped)} skipped`;

/** The warnings that the view of the lines does not show. */
export function otherWarnings({ lines, warnings }) {
  const shown = new Set(lines.filter((it) => it.why).map((it) => `Skipped ${it.place}: ${it.why}`));
  return warnings.filter((it) => !shown.has(it));
}

/** The latest upload's `job` and what was `done`, for its Seeds tab to show. */
export const latestUpload = {};

/**
 * Returns a function to call after each edit. It gives `draw` what `load(values)` answers, and an
 * element for any wait or error. A large file is slow to read, so there is one request at a time,
 * and none while `read()` gives the same values.
 */
export function previewer(read, load, draw) {
  let [asked, isBusy] = [null, false];
  const identity = (_, it) => (it instanceof File ? it.name && [it.name, it.lastModified] : it);
  const present = () => JSON.stringify(read(), identity);
  async function refresh() {
    if (isBusy || present() === asked) return;
    [asked, isBusy] = [present(), true];
    const slow = setTimeout(() => draw(null, h("p.waiting", "Reading the seeds…")), 700);
    const [result, error] = await load(read()).then(
      (it) => [it],
      (it) => [null, it],
    );
    clearTimeout(slow);
    isBusy = false;
    if (present() === asked) draw(result, error && failure(error));
    else refresh();
  }
  return debounced(refresh);
}
