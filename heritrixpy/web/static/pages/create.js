// A new job, with the scope that it would have and what would become of each line of its seeds.

import { form, formProblem } from "../lib/actions.js";
import { call } from "../lib/api.js";
import { badge, card, empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { keepDraft } from "../lib/drafts.js";
import { checkbox, field, input, lines, seedFile, seedUploads, textarea } from "../lib/fields.js";
import { counted } from "../lib/format.js";
import { listPages } from "../lib/list_pages.js";
import { announce, warningList } from "../lib/notices.js";
import { href, setTitle } from "../lib/routes.js";
import {
  countsText,
  everyLine,
  hasSeeds,
  latestUpload,
  otherWarnings,
  previewer,
  requireSeeds,
} from "../lib/seed_uploads.js";
import { chosenOptions, optionFields } from "./job_options.js";

const REACHES_A_PAGE = 6;

// These change neither the scope nor any line, so editing them does not send the seeds again.
const UNPREVIEWED = ["name", "contact", "documents", "gigabytes", "hours", "delay", "browser"];

function previewed(editor) {
  const { start, dedup, ...values } = Object.fromEntries(new FormData(editor));
  return { ...values, ...Object.fromEntries(UNPREVIEWED.map((it) => [it, ""])) };
}

const jobOptions = async (values) => ({
  seeds: await seedUploads(values),
  ...(await chosenOptions(values)),
});

function scopeOf(preview) {
  const verdict = ({ rejected_by: setting }) =>
    h(
      "p.verdict",
      setting
        ? [badge("Not followed", "warn"), " by ", h("code", setting)]
        : badge("Followed", "good"),
    );
  const reach = (it) => h("li", { title: it.prefix }, it.covers);
  return h(
    "div.scope",
    preview.verdicts.map(verdict),
    preview.prefixes > 0 && [
      h("p", `From ${counted(preview.seeds, "seed")}, the crawl takes in`),
      listPages(preview.scope, REACHES_A_PAGE, (its) => h("ul.reaches", its.map(reach))),
      h("p.muted", "It also takes what those pages embed, such as images and style sheets."),
    ],
    warningList(otherWarnings(preview)),
  );
}

const fields = (tally) => [
  field(
    "Name",
    input("name", { required: true, autofocus: true, maxlength: 100 }),
    "Letters, digits, dots, dashes and underscores.",
  ),
  field(
    "Seeds",
    textarea("seeds", { rows: 6, placeholder: "https://example.org/news/\nexample.net" }),
    "One a line. A URL takes in its directory, and a bare host name its subdomains.",
  ),
  h("div.field", seedFile(), tally),
  optionFields(),
  checkbox("dedup", "Store identical content once"),
  checkbox("start", "Start at once", true),
];

export function createPage() {
  setTitle("New job");
  async function add(values) {
    requireSeeds(values);
    const name = values.name.trim();
    const options = await jobOptions(values);
    const done = await call("add", { name, start: "start" in values, ...options });
    draft.forget();
    Object.assign(latestUpload, { job: name, done });
    const more = h("details", h("summary", "Every line of the seeds"));
    more.addEventListener("toggle", () => more.append(card("", everyLine(done))), { once: true });
    announce({ message: done.message, warnings: otherWarnings(done) }, { more });
    location.hash = href(["jobs", name]);
  }
  const buttons = h(
    "div.buttons",
    h("button.primary", "Create job"),
    h("a.button", { href: href([]), onclick: () => draft.forget() }, "Cancel"),
  );
  const tally = h("p.line-counts", { role: "status" });
  const editor = form("form.card.padded.stack", add, fields(tally), formProblem(), buttons);
  const draft = keepDraft(editor, "new job");
  const tried = input("check", { placeholder: "https://example.org/about" });
  const [scope, upload] = [h("div"), h("div.seed-upload")];

  function draw(preview, status) {
    const none = empty("No seeds yet", "What they take in shows here as you type.");
    scope.replaceChildren(preview ? scopeOf(preview) : status || none);
    upload.replaceChildren(preview ? card("Every line", everyLine(preview)) : "");
    tally.textContent = preview ? `Lines: ${countsText(preview)}.` : "";
  }
  const preview = previewer(
    () => ({ ...previewed(editor), check: tried.value }),
    async (values) =>
      hasSeeds(values) &&
      call("preview", { ...(await jobOptions(values)), check: lines(values.check) }),
    draw,
  );
  editor.oninput = tried.oninput = preview;
  draw();
  preview();
  const scopeCard = card(
    "Scope",
    h("div.padded.stack", field("Would it follow a link to…", tried), scope),
  );
  return h(
    "div",
    h("header.page-head", h("h1", "New job")),
    h("div.create", editor, h("aside.stack", scopeCard, upload)),
  );
}
