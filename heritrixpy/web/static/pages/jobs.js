// Every job at a glance.

import { announce, button } from "../lib/actions.js";
import { call } from "../lib/api.js";
import { bar, card, empty } from "../lib/blocks.js";
import { confirmed } from "../lib/dialog.js";
import { h, show } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { bytes, count, rate } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href, setTitle } from "../lib/routes.js";
import { table } from "../lib/table.js";
import { deleteArchives } from "./archive.js";
import { problemCount, reasonOf, shareDone, stateBadge, stateButtons } from "./state.js";

const RUNS_LISTED = 50;

const newJob = () => h("a.button.primary", { href: href(["new"]) }, "New job");

const name = (job) => [
  h("a.name", { href: href(["jobs", job.name]) }, job.name),
  reasonOf(job) && h("small", reasonOf(job)),
];

const progress = (job) =>
  h(
    "div.progress",
    { title: "Of the URLs found so far" },
    bar(shareDone(job)),
    `${Math.floor(shareDone(job) * 100)}%`,
  );

const problems = (job) =>
  problemCount(job)
    ? h("a", { href: href(["jobs", job.name, "problems"]) }, count(problemCount(job)))
    : "0";

const columns = (onChange) => [
  { title: "Job", kind: "lead", cell: name },
  { title: "State", cell: stateBadge },
  { title: "Progress", cell: progress },
  { title: "Fetched", kind: "number", cell: (it) => count(it.documents) },
  { title: "Queued", kind: "number", cell: (it) => count(it.queued) },
  { title: "Problems", kind: "number", cell: problems },
  { title: "Size", kind: "number", cell: (it) => bytes(it.bytes) },
  {
    title: "URLs/s",
    kind: "number",
    cell: (it) => (it.state === "running" ? rate(it.urls_per_second) : "–"),
  },
  { title: "", kind: "controls", cell: (it) => stateButtons(it, onChange)[0] },
];

function limitButton(most, onChange) {
  async function change() {
    const work = async ({ most }) =>
      announce(await call("set", { job: "service", changes: [`max-running=${most}`] }));
    const number = input("most", { type: "number", min: 0, value: most, required: true });
    const content = field("Jobs at once", number, "The others wait. A paused job does not count.");
    if (await confirmed("How many jobs may run?", content, "Save", { work })) await onChange();
  }
  return button("Change limit", change, { class: "quiet" });
}

function leftovers(signal) {
  async function remove(it) {
    if (await deleteArchives(it)) await region.refresh();
  }
  const columns = [
    { title: "Job", kind: "lead", cell: (it) => [h("span.name", it.name), h("small", it.directory)] },
    { title: "Size", kind: "number", cell: (it) => bytes(it.bytes) },
    {
      title: "",
      kind: "controls",
      cell: (it) => button(["Delete…", h("span.unseen", ` ${it.name}`)], () => remove(it)),
    },
  ];
  async function load() {
    const left = await call("deleted");
    return left.length > 0 && card("Archives of deleted jobs", table(columns, left));
  }
  const region = live(signal, 30, load, null);
  return region;
}

const earlierRuns = () =>
  h(
    "footer.pager",
    h(
      "span",
      "Only the latest runs of collections are here. Each ",
      h("a", { href: href(["collections"]) }, "collection"),
      " lists all of its own.",
    ),
  );

export function jobsPage(signal) {
  setTitle("Jobs");
  const head = h("header.page-head", h("div", h("h1", "Jobs")));
  const list = live(signal, 2, async () => {
    const [jobs, service] = await Promise.all([call("jobs"), call("get", { job: "service" })]);
    if (!service.home && !signal.aborted) return location.replace(href(["jobs", jobs[0].name]));
    const most = service["max-running"];
    const about = `${service.running} running. Up to ${most} can run at once.`;
    show(
      head,
      h("div", h("h1", "Jobs"), h("p.muted", about)),
      jobs.length > 0 && h("div.buttons", limitButton(most, list.refresh), newJob()),
    );
    return jobs.length
      ? [
          table(columns(list.refresh), jobs),
          jobs.filter((it) => it.collection).length >= RUNS_LISTED && earlierRuns(),
        ]
      : [
          empty("No jobs yet", "Paste a few URLs, see what they take in, and start."),
          h("p.invitation", newJob()),
        ];
  });
  return h("div", head, h("div.stack", card("", list), leftovers(signal)));
}
