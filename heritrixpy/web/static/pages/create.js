// A new job, with the scope that it would have.

import { announce, form, formProblem } from "../lib/actions.js";
import { call } from "../lib/api.js";
import { badge, card, empty } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import {
  checkbox,
  debounced,
  field,
  input,
  seedFile,
  seedUploads,
  textarea,
} from "../lib/fields.js";
import { count, counted, sentence } from "../lib/format.js";
import { live } from "../lib/live.js";
import { href, setTitle } from "../lib/routes.js";

const MOST_SHOWN = 12;

const lines = (text) =>
  text
    .split("\n")
    .map((it) => it.trim())
    .filter(Boolean);

/** The form's values, as `add` and `preview` take them. */
async function jobOptions(values) {
  const scaled = (text, unit) => text && Math.ceil(Number(text) * unit);
  const settings = {
    "operator.contact": values.contact.trim() && JSON.stringify(values.contact.trim()),
    "scope.max-hops": values.hops,
    "scope.exclude": values.exclude.trim() && JSON.stringify(lines(values.exclude)),
    "politeness.delay-seconds": values.delay && Number(values.delay),
    "limits.max-documents": values.documents,
    "limits.max-bytes": scaled(values.gigabytes, 1e9),
    "limits.max-seconds": scaled(values.hours, 3600),
  };
  const chosen = Object.entries(settings).filter(([, value]) => value !== "");
  return {
    seeds: await seedUploads(values),
    set: [...chosen.map((it) => it.join("=")), ...lines(values.more)],
    dedup: "dedup" in values,
  };
}

function scopeOf({ seeds, prefixes, scope, verdicts, warnings }) {
  const more = (items, total) =>
    total > MOST_SHOWN && h("li.muted", `and ${count(total - items.length)} more`);
  const [reaches, skipped] = [scope, warnings].map((it) => it.slice(0, MOST_SHOWN));
  const verdict = ({ rejected_by: setting }) =>
    h(
      "p.verdict",
      setting
        ? [badge("Not followed", "warn"), " by ", h("code", setting)]
        : badge("Followed", "good"),
    );
  return [
    verdicts.map(verdict),
    prefixes > 0 && [
      h("p", `From ${counted(seeds, "seed")}, the crawl takes in`),
      h(
        "ul.reaches",
        reaches.map((it) => h("li", { title: it.prefix }, it.covers)),
        more(reaches, prefixes),
      ),
      h("p.muted", "It also takes what those pages embed, such as images and style sheets."),
    ],
    skipped.length > 0 &&
      h(
        "ul.warnings",
        skipped.map((it) => h("li", sentence(it))),
        more(skipped, warnings.length),
      ),
  ];
}

const number = (name, placeholder, step = 1) =>
  input(name, { type: "number", min: 0, step, placeholder });

function fields() {
  const seeds = textarea("seeds", {
    rows: 6,
    placeholder: "https://example.org/news/\nexample.net",
  });
  return [
    field(
      "Name",
      input("name", { required: true, autofocus: true, maxlength: 100 }),
      "Letters, digits, dots, dashes and underscores.",
    ),
    field(
      "Seeds",
      seeds,
      "One a line. A URL takes in its directory, and a bare host name its subdomains.",
    ),
    seedFile(),
    field(
      "Contact",
      input("contact", { placeholder: "you@library.example" }),
      "Site owners see it in the User-Agent.",
    ),
    h(
      "div.columns",
      field("Most URLs", number("documents", "No limit")),
      field("Most gigabytes", number("gigabytes", "No limit", "any")),
      field("Most hours", number("hours", "No limit", "any")),
      field("Most hops", number("hops", "Default")),
      field("Delay, in seconds", number("delay", "Adaptive", "any")),
    ),
    field(
      "Leave out",
      textarea("exclude", { rows: 2, placeholder: "/calendar/" }),
      "Regular expressions, one a line.",
    ),
    field(
      "Other settings",
      textarea("more", { rows: 2, placeholder: "archive.format=arc" }),
      "KEY=VALUE, one a line.",
    ),
    checkbox("dedup", "Store identical content once"),
    checkbox("start", "Start at once", true),
  ];
}

export function createPage(signal) {
  setTitle("New job");
  async function add(values) {
    const name = values.name.trim();
    announce(await call("add", { name, start: "start" in values, ...(await jobOptions(values)) }));
    location.hash = href(["jobs", name]);
  }
  const buttons = h(
    "div.buttons",
    h("button.primary", "Create job"),
    h("a.button", { href: href([]) }, "Cancel"),
  );
  const editor = form("form.card.padded.stack", add, fields(), formProblem(), buttons);
  const tried = input("check", { placeholder: "https://example.org/about" });
  const preview = live(signal, 0, async () => {
    const values = Object.fromEntries(new FormData(editor));
    if (!values.seeds.trim() && !values.file.size)
      return empty("No seeds yet", "What they take in shows here as you type.");
    const options = await jobOptions(values);
    return scopeOf(await call("preview", { ...options, check: lines(tried.value) }));
  });
  editor.oninput = tried.oninput = debounced(preview.refresh);
  const scope = card(
    "Scope",
    h("div.padded.stack", field("Would it follow a link to…", tried), preview),
  );
  return h(
    "div",
    h("header.page-head", h("h1", "New job")),
    h("div.create", editor, h("aside", scope)),
  );
}
