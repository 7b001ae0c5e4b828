// Adding seeds to a job.

import { announce, form, formProblem } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { field, seedFile, seedUploads, textarea } from "../lib/fields.js";

export function seedAdder(ask, onAdded) {
  const adder = form(
    "form.card.padded.stack",
    async (values) => {
      announce(await ask("import", { file: await seedUploads(values), as_seeds: true }));
      adder.reset();
      onAdded();
    },
    field("Add seeds", textarea("seeds", { rows: 2 }), "One a line. They widen the scope."),
    seedFile(),
    formProblem(),
    h("div.buttons", h("button", "Add")),
  );
  return adder;
}
