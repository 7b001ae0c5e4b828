// A collection's seeds: when each was last captured, and changing or removing one.

import { announce, button } from "../../lib/actions.js";
import { download } from "../../lib/api.js";
import { badge, card, empty } from "../../lib/blocks.js";
import { confirmed } from "../../lib/dialog.js";
import { h, show } from "../../lib/dom.js";
import { field, filters, input, searchBox, select } from "../../lib/fields.js";
import { numberedPages } from "../../lib/paging.js";
import { readableUrl } from "../../lib/readable.js";
import { replayLinks, replayNote } from "../../lib/replay.js";
import { currentRoute, href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import { chosenMetadata, metadataFields, textOf } from "./fields.js";
import { seedLoader } from "./loading.js";
import { capital, dayAndTime, depthText } from "./state.js";

const FREQUENCIES = [
  ...["", "hourly", "twice daily", "daily", "weekly", "fortnightly", "monthly", "bimonthly"],
  ...["quarterly", "semiannual", "yearly", "once", "never"],
];

const frequencyText = (it) => capital(it) || "Every run";

function edit(ask, seed, headings) {
  const before = { ...seed, depth: `${seed.depth ?? ""}` };
  const options = [...new Set([...FREQUENCIES, seed.frequency])];
  const frequency = select(
    "frequency",
    options.map((it) => [it, frequencyText(it)]),
  );
  frequency.value = seed.frequency;
  async function work(values) {
    const edited = ["url", "title", "frequency", "depth"]
      .filter((it) => values[it] !== before[it])
      .map((it) => [it, values[it]]);
    const metadata = chosenMetadata(values, seed.metadata);
    if (!edited.length && !metadata.length) return;
    announce(await ask("change-seed", { seed: seed.url, metadata, ...Object.fromEntries(edited) }));
  }
  const depth = input("depth", { type: "number", min: 0, value: seed.depth });
  const content = [
    field("URL", input("url", { value: seed.url, required: true })),
    field("Title", textOf("title", seed.title)),
    h(
      "div.pairs",
      field("Frequency", frequency),
      field("Depth", depth, "Links to follow. 0 is the page alone, and empty is the usual."),
    ),
    metadataFields(seed.metadata, headings),
  ];
  return confirmed("Edit the seed", content, "Save", { work });
}

function remove(ask, line, consequence) {
  const work = async () => announce(await ask("remove-seeds", { seed: [line] }));
  const content = [h("p.url", line), h("p", consequence)];
  return confirmed("Remove it from the seeds?", content, "Remove it", { danger: true, work });
}

function captured(seed, archived) {
  const why = href(["jobs", seed.last_run, "why"], { url: seed.url });
  const time = seed.last_captured && new Date(seed.last_captured).toISOString();
  return [
    time
      ? archived(seed.url, time, dayAndTime(time)) || dayAndTime(time)
      : h("span.muted", seed.is_missed ? "Never" : "Not yet"),
    seed.is_missed &&
      h("div.title", badge("Missed in its last run", "warn"), h("a", { href: why }, "Why?")),
  ];
}

function seedList({ name, ask, signal, onDetail, refresh }) {
  const action = (label, line, work) =>
    button([label, h("span.unseen", ` ${line}`)], async () => {
      if (await work()) await Promise.all([list.refresh(), refresh()]);
    });
  const columns = (archived, headings) => [
    {
      title: "Seed",
      kind: "lead",
      cell: (it) => [
        h("span.url", it.title || readableUrl(it.url)),
        it.title && h("small.url", readableUrl(it.url)),
      ],
    },
    { title: "Frequency", kind: "labelled", cell: (it) => frequencyText(it.frequency) },
    { title: "Depth", kind: "labelled", cell: (it) => depthText(it.depth) },
    { title: "Last captured", kind: "line labelled", cell: (it) => captured(it, archived) },
    {
      title: "",
      kind: "controls",
      cell: (it) => [
        action("Edit", it.url, () => edit(ask, it, headings)),
        action("Remove", it.url, () =>
          remove(ask, it.url, "Later runs leave it out. What has been archived of it stays."),
        ),
      ],
    },
  ];
  const scopeColumns = [
    { title: "Line", kind: "lead", cell: (it) => h("code", it) },
    { title: "Does", cell: (it) => (it.startsWith("+") ? "Takes it in" : "Leaves it out") },
    {
      title: "",
      kind: "controls",
      cell: (it) => action("Remove", it, () => remove(ask, it, "It counts from the next run.")),
    },
  ];
  const scope = h("div.live");
  const bar = filters(() => list.restart(), searchBox("text", "Filter by URL or title"));
  const list = numberedPages(signal, 0, 50, async (page) => {
    const [{ total, seeds, scope_lines: lines }, archived] = await Promise.all([
      ask("collection-seeds", { ...bar.values(), ...page }),
      replayLinks(name),
    ]);
    const headings = seeds
      .flatMap((it) => Object.keys(it.metadata))
      .filter((it) => it !== "Depth (as written)");
    show(scope, lines.length > 0 && card("Scope", table(scopeColumns, lines)));
    const content = total
      ? table(columns(archived, headings), seeds)
      : empty("No seed matches", "Clear the filter to see them all.");
    return { total, content };
  });
  let seen = "";
  onDetail((it) => {
    const now = [it.seeds, it.current_run, it.last_run].join();
    if (seen && seen !== now) list.refresh();
    seen = now;
  });
  const exported = (format, label) => button(label, () => download("export-seeds", { name, format }));
  const load = href(["collections", name, "seeds"], { view: "load" });
  return h(
    "div.stack",
    h(
      "div.buttons",
      h("a.button", { href: load }, "Add or replace seeds"),
      exported("xlsx", "Export as .xlsx"),
      exported("csv", "Export as CSV"),
    ),
    card("", [bar, list, replayNote(name, signal, list.refresh)]),
    scope,
  );
}

export const seedsTab = (collection) =>
  currentRoute().query.view === "load" ? seedLoader(collection) : seedList(collection);
