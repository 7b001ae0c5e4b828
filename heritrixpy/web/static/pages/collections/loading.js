// Adding to a collection's seeds, or replacing them, after a look at what would change.

import { announce, button, form, formProblem } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { badge, card, empty } from "../../lib/blocks.js";
import { h } from "../../lib/dom.js";
import { keepDraft } from "../../lib/drafts.js";
import { seedUploads } from "../../lib/fields.js";
import { numberedPages } from "../../lib/paging.js";
import { href } from "../../lib/routes.js";
import { hasSeeds } from "../../lib/seed_uploads.js";
import { table } from "../../lib/table.js";
import { choices } from "./fields.js";
import { sheetFields, sheetLines } from "./sheet.js";
import { capital } from "./state.js";

const TONES = { added: "good", removed: "bad", changed: "info" };

const COLUMNS = [
  { title: "Seed", kind: "lead", cell: (it) => h("span.url", it.url) },
  { title: "Change", kind: "tight", cell: (it) => badge(capital(it.change), TONES[it.change]) },
  { title: "Detail", kind: "prose", cell: (it) => capital(it.detail) },
];

const MODES = [
  ["add", "Add them, and keep the other seeds"],
  ["replace", "Replace all the seeds with them"],
];

export function seedLoader({ name, ask, signal }) {
  const [seeds, result] = [href(["collections", name, "seeds"]), h("div.stack")];
  let edits = 0;

  function changesCard({ message, changes }, given) {
    if (!changes.length) return card("", empty("Nothing would change", message));
    async function apply() {
      announce({ message: (await ask("load-seeds", given)).message });
      draft.forget();
      location.hash = seeds;
    }
    const list = numberedPages(signal, 0, 20, async ({ start, limit }) => ({
      total: changes.length,
      content: table(COLUMNS, changes.slice(start, start + limit)),
    }));
    const summary = h(
      "div.padded.stack.summary",
      h("p", `${message}.`),
      h("div.buttons", button("Make these changes", apply, { class: "primary" })),
    );
    return card("What would change", [summary, list]);
  }

  async function preview(values) {
    if (!hasSeeds(values)) throw new Error("choose a spreadsheet, or paste some URLs");
    const asked = edits;
    const given = { files: await seedUploads(values), add: values.mode === "add" };
    const read = await call("check-seeds", { files: given.files });
    const found = read.count ? await ask("load-seeds", { ...given, dry_run: true }) : read;
    if (asked !== edits) return;
    result.replaceChildren(
      read.count ? changesCard(found, given) : h("p.failure", "There is no usable seed in it."),
      card("Every line", sheetLines(found)),
    );
    result.firstChild.scrollIntoView({ block: "nearest" });
  }

  const editor = form(
    "form.card.padded.stack",
    preview,
    sheetFields(),
    choices("mode", "What to do with them", MODES),
    formProblem(),
    h("div.buttons", h("button", "Show what would change")),
  );
  editor.oninput = () => {
    edits++;
    result.replaceChildren();
  };
  const draft = keepDraft(editor, `collections/${name}/seeds`);
  return h("div.stack", h("a.back", { href: seeds }, "All seeds"), editor, result);
}
