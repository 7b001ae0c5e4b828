// The options that most jobs and collections need, as fields of a form.

import { h } from "../lib/dom.js";
import { field, fileField, input, lines, select, textarea, upload } from "../lib/fields.js";
import { toml } from "../lib/toml.js";

const BROWSER_MODES = [
  ["", "While it finds more (the default)"],
  ["always", "Always"],
  ["never", "Never"],
];

const number = (name, placeholder, step = 1) =>
  input(name, { type: "number", min: 0, step, placeholder });

export const optionFields = () => [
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
  ),
  field(
    "Fixed delay, in seconds",
    number("delay", "Adaptive", "any"),
    "Between requests to a host. Left empty, it adapts to the site's speed, from one second up.",
  ),
  field(
    "Leave out",
    textarea("exclude", { rows: 2, placeholder: "/calendar/" }),
    "Regular expressions, one a line.",
  ),
  field(
    "Open pages in a browser",
    select("browser", BROWSER_MODES),
    "It finds what a page's scripts load, but is slower.",
  ),
  fileField(
    "cookies",
    "Cookies, for a site behind a login",
    "Log in with your own browser, and export its cookies as cookies.txt.",
  ),
  field(
    "Other settings",
    textarea("more", { rows: 2, placeholder: "archive.format=arc" }),
    "KEY=VALUE, one a line.",
  ),
];

/** The values of those fields, as `add` and `preview` take them. */
export async function chosenOptions(values) {
  const scaled = (text, unit) => text && Math.ceil(Number(text) * unit);
  const settings = {
    "operator.contact": values.contact.trim() && toml(values.contact.trim()),
    "scope.max-hops": scaled(values.hops, 1),
    "scope.exclude": values.exclude.trim() && toml(lines(values.exclude)),
    "politeness.delay-seconds": values.delay && Number(values.delay),
    "limits.max-documents": scaled(values.documents, 1),
    "limits.max-bytes": scaled(values.gigabytes, 1e9),
    "limits.max-seconds": scaled(values.hours, 3600),
    "browser.mode": values.browser,
  };
  const chosen = Object.entries(settings).filter(([, value]) => value !== "");
  return {
    set: [...chosen.map((it) => it.join("=")), ...lines(values.more)],
    cookies: await upload(values.cookies),
    dedup: "dedup" in values,
  };
}
