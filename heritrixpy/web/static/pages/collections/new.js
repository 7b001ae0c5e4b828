// A new collection, with every line of its spreadsheet and the times at which it would run.

import { announce, form, formProblem } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { card } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { keepDraft } from "../../lib/drafts.js";
import { field, input, seedUploads } from "../../lib/fields.js";
import { counted } from "../../lib/format.js";
import { currentRoute, href, setTitle } from "../../lib/routes.js";
import { hasSeeds, previewer } from "../../lib/seed_uploads.js";
import { chosenOptions, optionFields } from "../job_options.js";
import {
  USUAL_METADATA,
  choices,
  chosenForRuns,
  chosenMetadata,
  metadataFields,
  runFields,
} from "./fields.js";
import { browserZone, chosenSchedule, scheduleFields } from "./schedule.js";
import { sheetFields, sheetLines } from "./sheet.js";

const FIRST_RUNS = [
  ["", "Wait for the schedule"],
  ["test", "Make a test run now, to keep or discard"],
  ["all", "Run it now"],
];

const nameFor = (title) =>
  (title.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().match(/[a-z0-9]+/g) ?? [])
    .join("-")
    .slice(0, 85);

/** The name follows the title until the user has typed another. */
function naming() {
  const title = input("title", { autofocus: true, placeholder: "Local government" });
  const value = currentRoute().query.name;
  const name = input("name", { required: true, maxlength: 85, value });
  title.onbeforeinput = () => {
    const follows = ["", nameFor(title.value)].includes(name.value);
    title.oninput = follows ? () => void (name.value = nameFor(title.value)) : null;
  };
  return h(
    "div.padded.pairs",
    field("Title", title),
    field("Name", name, "Letters, digits, dots, dashes and underscores. It cannot be changed."),
  );
}

const folded = (title, content) =>
  h("details.card.folded", h("summary", title), h("div.padded.stack", content));

async function create(values) {
  const name = values.name.trim();
  const [options, forRuns] = [await chosenOptions(values), chosenForRuns(values)];
  const { count, notices: warnings } = await call("add-collection", {
    name,
    title: values.title,
    metadata: chosenMetadata(values),
    seeds: await seedUploads(values),
    ...options,
    ...forRuns,
    ...chosenSchedule(values),
    set: [...forRuns.set, ...options.set],
  });
  // The collection exists by now, so a run that cannot start is no error of the form's.
  if (values.first) {
    await call("run-collection", { name, test: values.first === "test" }).catch((error) =>
      warnings.push(`Its first run has not started: ${error.message}`),
    );
  }
  announce({ message: `Created ${name}, with ${counted(count, "seed")}`, warnings });
  return name;
}

export function newCollectionPage(signal) {
  setTitle("New collection");
  let frequency = [];
  const schedule = scheduleFields(signal, "0 2 * * mon", browserZone(), () => ({ frequency }));
  const [sheet, lines] = [h("div.padded.stack", sheetFields()), h("div.read")];

  const read = previewer(
    () => {
      const { seeds, file } = Object.fromEntries(new FormData(editor));
      return { seeds, file };
    },
    async (it) => hasSeeds(it) && call("check-seeds", { files: await seedUploads(it) }, signal),
    (found, remark) => {
      lines.replaceChildren(found ? sheetLines(found) : remark || "");
      const taken = found ? found.lines.filter((it) => it.is_taken && !/^[+-]/.test(it.url)) : [];
      frequency = [...new Set(taken.map((it) => it.frequency))];
      schedule.update();
    },
  );

  const editor = form(
    "form.stack",
    async (values) => {
      const name = await create(values);
      draft.forget();
      location.hash = href(["collections", name]);
    },
    card("", naming()),
    card("Seeds", [sheet, lines]),
    card("Schedule", schedule),
    card("Each run", h("div.padded.stack", runFields())),
    folded("Description and rights", metadataFields({}, USUAL_METADATA)),
    folded("Limits, politeness and other settings", optionFields()),
    h(
      "div.card.padded.stack",
      choices("first", "First run", FIRST_RUNS),
      formProblem(),
      h(
        "div.buttons",
        h("button.primary", "Create collection"),
        h("a.button", { href: href(["collections"]), onclick: () => draft.forget() }, "Cancel"),
      ),
    ),
  );
  // A browser cannot point at a wrong value in a closed section.
  const unfold = ({ target }) => target.closest("details")?.setAttribute("open", "");
  editor.addEventListener("invalid", unfold, true);
  const draft = keepDraft(editor, href(["new-collection"], currentRoute().query));
  sheet.oninput = read;
  if (draft.wasRestored) read();
  return h("div", h("header.page-head", h("h1", "New collection")), editor);
}
