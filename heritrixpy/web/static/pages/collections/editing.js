// The tabs that change a collection: its schedule, its description and its settings.

import { announce, form, formProblem } from "../../lib/actions.js";
import { card, empty } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { keepDraft } from "../../lib/drafts.js";
import { field } from "../../lib/fields.js";
import { live } from "../../lib/live.js";
import { settingsEditor } from "../settings_editor.js";
import {
  USUAL_METADATA,
  chosenForRuns,
  chosenMetadata,
  metadataFields,
  runFields,
  textOf,
} from "./fields.js";
import { chosenSchedule, scheduleFields } from "./schedule.js";

/** The service's own message gives advice for the command line. */
async function change({ ask, refresh }, changes) {
  const { warnings } = await ask("change-collection", changes);
  refresh();
  return { message: "Saved. It counts from the next run", warnings };
}

/** `fields(detail)` makes the form's content, and `chosen(values, detail)` the changes. */
function editingTab(collection, tab, fields, chosen) {
  const { name, ask, signal } = collection;
  const place = h("div");
  const loading = live(signal, 0, async () => {
    const detail = await ask("collection");
    if (detail.state === "removed") {
      return card("", empty("It has been removed", "Bring it back to change it."));
    }
    async function startAfresh() {
      draft.forget();
      await loading.refresh();
      place.querySelector("button.primary")?.focus();
    }
    async function save(values) {
      announce(await change(collection, chosen(values, detail)));
      await startAfresh();
    }
    const discard = h("button", { type: "button", onclick: startAfresh }, "Discard changes");
    const buttons = h("div.buttons", h("button.primary", "Save"), discard);
    const editor = form("form.stack", save, fields(detail), formProblem(), buttons);
    const draft = keepDraft(editor, `collections/${name}/${tab}`);
    place.replaceChildren(editor);
  });
  return h("div", loading, place);
}

export function scheduleTab(collection) {
  const seeds = () => ({ collection: collection.name });
  return editingTab(
    collection,
    "schedule",
    (it) => [
      it.is_paused && h("p.card.alert", "The schedule is paused, so these times pass with no run."),
      card("Schedule", scheduleFields(collection.signal, it.cron, it.time_zone, seeds)),
      card("Each run", h("div.padded.stack", runFields(it))),
    ],
    (values, it) => ({ ...chosenSchedule(values), ...chosenForRuns(values, it) }),
  );
}

export const descriptionTab = (collection) =>
  editingTab(
    collection,
    "description",
    (it) =>
      h(
        "div.card.padded.stack",
        h("p.muted", "Each run writes these into its archive files. An empty field is left out."),
        field("Title", textOf("title", it.title)),
        metadataFields(it.metadata, USUAL_METADATA),
      ),
    (values, it) => ({ title: values.title, metadata: chosenMetadata(values, it.metadata) }),
  );

export const settingsTab = (collection) =>
  settingsEditor({
    signal: collection.signal,
    draftKey: `collections/${collection.name}/settings`,
    load: () => collection.ask("collection-settings"),
    save: (set) => change(collection, { set }),
  });
