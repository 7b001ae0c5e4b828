// Adding seeds to a job, with what would become of each line, and then what did.

import { form, formProblem } from "../lib/actions.js";
import { card } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { keepDraft } from "../lib/drafts.js";
import { field, seedFile, seedUploads, textarea } from "../lib/fields.js";
import { announce, warningList } from "../lib/notices.js";
import { currentRoute } from "../lib/routes.js";
import {
  everyLine,
  hasSeeds,
  latestUpload,
  otherWarnings,
  previewer,
  requireSeeds,
} from "../lib/seed_uploads.js";

function linesCard(title, done) {
  const words = h("div.padded", h("p", done.message), warningList(otherWarnings(done)));
  return card(title, [words, everyLine(done)]);
}

export function seedAdder(ask, onAdded) {
  const job = currentRoute().path[1];
  const send = async (values, isTrial) =>
    ask("import", { file: await seedUploads(values), as_seeds: true, dry_run: isTrial });
  const outcome = h("div.seed-upload");
  let drawn = null;

  function draw(trial, status) {
    const latest = latestUpload.job === job && latestUpload.done;
    if (drawn === (trial || status || latest)) return;
    drawn = trial || status || latest;
    const shown = trial
      ? linesCard("If you add these", trial)
      : status || (latest && linesCard("The latest upload", latest));
    outcome.replaceChildren(shown || "");
  }

  async function add(values) {
    requireSeeds(values);
    const done = await send(values, false);
    Object.assign(latestUpload, { job, done });
    announce({ message: done.message }, { inPlace: true });
    adder.reset();
    draw();
    preview();
    onAdded();
  }

  const adder = form(
    "form.card.padded.stack",
    add,
    field("Add seeds", textarea("seeds", { rows: 2 }), "One a line. They widen the scope."),
    seedFile(),
    formProblem(),
    h("div.buttons", h("button", "Add")),
  );
  const preview = previewer(
    () => Object.fromEntries(new FormData(adder)),
    async (values) => hasSeeds(values) && send(values, true),
    draw,
  );
  adder.oninput = preview;
  keepDraft(adder, `seeds for job ${job}`);
  draw();
  preview();
  return h("div.stack", adder, outcome);
}
