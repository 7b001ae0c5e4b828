// What a job has archived: downloading it, going back to a checkpoint, and deleting it.

import { announce, button } from "../lib/actions.js";
import { call, save } from "../lib/api.js";
import { card, empty, failure } from "../lib/blocks.js";
import { confirmed } from "../lib/dialog.js";
import { h, show } from "../lib/dom.js";
import { forgetDraftsOf } from "../lib/drafts.js";
import { checkbox } from "../lib/fields.js";
import { bytes, count, counted, moment } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href } from "../lib/routes.js";
import { table } from "../lib/table.js";
import { crawlAgainButton, isActive, problemCount } from "./state.js";

const caution = (...text) => h("p.warnings", text);

/** For a job or a collection. `notes` go above the button. */
export function waczCard(name, signal, ...notes) {
  let isWanted = false;
  async function begin() {
    await call("pack", { name });
    isWanted = true;
    await region.refresh();
  }
  const region = live(signal, 1, async () => {
    const it = await call("package", { name });
    if (it.state === "ready" && isWanted) save(`.${it.link}`);
    isWanted &&= it.state === "packing";
    if (it.state === "packing") {
      return h("p", { role: "status" }, `Packing… ${bytes(it.bytes)} so far. You can leave this page.`);
    }
    const isReady = it.state === "ready" && it.is_current;
    return h(
      "div.stack",
      it.state === "failed" && failure({ message: it.problem }),
      h(
        "div.title",
        button("Download WACZ", begin, { class: "primary" }),
        isReady && h("span.muted", `Packed: ${bytes(it.bytes)}`),
      ),
      it.state === "ready" && it.problem && caution(`Viewers show this with the file. ${it.problem}`),
    );
  });
  const about = h(
    "p",
    "A WACZ is the whole archive in one file, with its index and logs. ReplayWeb.page opens it.",
  );
  return card("Download", h("div.padded.stack", about, notes, region));
}

/** So that nobody hands over a part of a site as the whole. */
function shortfall(job) {
  const region = h("div.live");
  job.onStats((stats) => {
    const problems = h(
      "a",
      { href: href(["jobs", job.name, "problems"]) },
      counted(problemCount(stats), "problem"),
    );
    const left = stats.queued;
    show(
      region,
      left > 0 && caution(`The file is not the whole crawl: it has yet to fetch ${counted(left, "URL")}.`),
      problemCount(stats) > 0 && caution("This crawl has ", problems, "."),
    );
  });
  return region;
}

function checkpoints({ name, ask, signal }) {
  async function goBack(it) {
    async function work() {
      if (["running", "pausing"].includes((await ask("stats")).state)) await ask("pause");
      await ask("start", { checkpoint: it.name });
    }
    const consequences = [
      h(
        "p",
        `The crawl goes on from ${moment(it.time)}, when it had fetched ${counted(it.documents, "URL")}. ` +
          "What it has fetched since stays in the archive files, and is fetched again if it is still wanted.",
      ),
      h(
        "p",
        "It keeps the seeds and settings that it has now, so ",
        h("a", { href: href(["jobs", name, "settings"]) }, "correct those"),
        " first. The results of its review are forgotten.",
      ),
    ];
    const title = `Go back to checkpoint ${it.name}?`;
    if (await confirmed(title, consequences, "Go back and start", { work })) {
      announce({ message: `Went back to checkpoint ${it.name}` });
    }
  }
  const columns = [
    { title: "Name", kind: "lead", cell: (it) => it.name },
    { title: "Made", kind: "tight", cell: (it) => moment(it.time) },
    { title: "Fetched", kind: "number", cell: (it) => count(it.documents) },
    { title: "Queued", kind: "number", cell: (it) => count(it.queued) },
    {
      title: "",
      kind: "controls",
      cell: (it) => button("Go back", () => goBack(it), { "aria-label": `Go back to ${it.name}` }),
    },
  ];
  return live(signal, 2, async () => {
    const made = (await ask("checkpoints")).reverse();
    return made.length
      ? table(columns, made)
      : empty(
          "No checkpoints",
          "A crash needs none. One is for going back, as after a wrong scope.",
        );
  });
}

/** The part of a question that a job's recrawls need. Its box must be ticked. */
function dependants({ needed_by: jobs }, collection) {
  if (!jobs.length && !collection) return null;
  const others = collection ? `Later runs of ${collection}` : jobs.join(", ");
  const force = checkbox("force", "Delete it all the same");
  force.querySelector("input").required = true;
  return [
    caution(`${others} stored only what has changed, and may not replay without this job.`),
    force,
  ];
}

const amount = (held) => `${counted(held.files, "file")}, ${bytes(held.bytes)}`;

/** For what a deleted job has left. */
export function deleteArchives(held) {
  const work = async (given) =>
    announce(await call("delete", { job: held.name, archives: true, force: "force" in given }));
  const content = [h("p", `They are removed for good: ${amount(held)}.`), dependants(held)];
  const title = `Delete the archives of ${held.name}?`;
  return confirmed(title, content, "Delete", { danger: true, work });
}

function deletion({ name, ask }) {
  async function remove() {
    const [stats, held] = await Promise.all([ask("stats"), call("archives", { name })]);
    // No run refers to a test run. One that its collection has lost counts as kept.
    const run = stats.collection && (await call("show-run", { name }).catch(() => null));
    async function work(given) {
      if (isActive(await ask("stats"))) await ask("stop");
      announce(await ask("delete", { archives: "archives" in given, force: "force" in given }));
      forgetDraftsOf(name);
    }
    const content = [
      h(
        "p",
        isActive(stats) && `It is ${stats.state}, and is stopped first. `,
        "Its seeds, settings, queues and checkpoints are removed for good. Unless you delete them " +
          "too, its archives, logs and reports stay in ",
        h("code", held.directory),
        ".",
      ),
      checkbox("archives", `Delete the archives too (${amount(held)})`),
      stats.upload && h("p", "Its copy in ", h("code", stats.upload.to), " is not deleted."),
      dependants(held, run?.is_kept !== false && stats.collection),
    ];
    if (await confirmed(`Delete ${name}?`, content, "Delete", { danger: true, work })) {
      location.hash = href([]);
    }
  }
  return h(
    "div.padded.stack",
    h("p", "Remove the job from this service, with or without its archives."),
    h("div.buttons", button("Delete job…", remove, { class: "danger" })),
  );
}

function recrawl(job) {
  const region = h("div.padded.stack");
  const collection = ({ collection: name }) => h("a", { href: href(["collections", name]) }, name);
  job.onStats((stats) =>
    show(
      region,
      stats.collection
        ? h("p", "This is a run of the collection ", collection(stats), ", which crawls it again.")
        : [
            h("p", "A new job with these seeds and settings, which stores only what has changed."),
            isActive(stats) || !stats.documents
              ? h("p.muted", "You can make one once this crawl has ended.")
              : h("div.buttons", crawlAgainButton(job.name)),
          ],
    ),
  );
  return region;
}

export const archiveTab = (job) =>
  h(
    "div.stack",
    waczCard(job.name, job.signal, shortfall(job)),
    card("Checkpoints", checkpoints(job)),
    h("div.halves.if-service", card("Crawl again", recrawl(job)), card("Delete", deletion(job))),
  );
