// What the views of the Review tab share: addresses, words for the check's findings, pictures.

import { fetchFile } from "../../lib/api.js";
import { badge, settingLink, urlLink } from "../../lib/blocks.js";
import { causeWords, withSettings } from "../../lib/causes.js";
import { h } from "../../lib/dom.js";
import { counted, heading } from "../../lib/format.js";
import { href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";

export const reviewHref = (job, path = [], query = {}) =>
  href(["jobs", job, "review", ...path.filter(Boolean)], query);

export const pageHref = (job, id) => reviewHref(job, ["pages", id]);

/** Worst first, each with its tone. */
export const VERDICTS = new Map([
  ["not-captured", "bad"],
  ["broken", "bad"],
  ["incomplete", "warn"],
  ["good", "good"],
]);

export const verdictBadge = (verdict) => badge(heading(verdict), VERDICTS.get(verdict));

const PROBLEMS = {
  "blank-page": "Blank",
  "replay-failed": "Crashed or hung",
  "error-page": "Shows an error",
  "soft-404": "Says it is not found",
  "script-error": "Its script failed",
  "unlike-crawl": "Unlike the crawl",
};

export function pageBadge(page) {
  const problem = PROBLEMS[page.problem] ?? page.problem;
  if (page.is_sites_fault) return badge(`${problem}, as on the site`, "plain");
  if (problem) return badge(problem, "bad");
  return verdictBadge(page.missing > page.excluded || page.detail ? "incomplete" : "good");
}

/** Rounds down, so that only a whole is 100%. */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;

const KINDS = {
  fetch: "data",
  xhr: "data",
  stylesheet: "style sheet",
  document: "page or frame",
  link: "linked page",
  file: "file for another screen",
};
const CAUSES = new Map([
  ["not-archived", "The crawl did not know of it"],
  ["script-link", "Only a script links to it"],
  ["archive-unreadable", "Its record in the archive cannot be read"],
  ["still-queued", "It is still queued"],
  ["out-of-scope", "The settings ruled it out while it was queued"],
]);

const wordsFor = (cause) => CAUSES.get(cause) ?? causeWords(cause);

// A cause stands alone, in brackets, or after "with". It has a dash or a dot, unlike a plain word.
const CAUSE = /(?<=^| \(| with )[a-z]+(?:[-.:][a-z\d]+)+(?=$|\)| at )/g;

const inWords = (text) =>
  text.replace(CAUSE, (cause) => wordsFor(cause).replace(/^[A-Z]/, (it) => it.toLowerCase()));

/** A message of the server's as a sentence, in which each setting is a link. */
export const explained = (job, text) => withSettings(job, inWords(text));

const whyMissing = (job, { cause }) =>
  cause.includes(".") ? ["Kept out by ", settingLink(job, cause)] : wordsFor(cause);

export function missingTable(job, rows, withPages) {
  const request = (it) => [
    it.method !== "GET" && `${it.method} `,
    urlLink(job, it.url),
    withPages &&
      h(
        "small",
        "for ",
        urlLink(job, it.page),
        it.pages > 1 && ` and ${counted(it.pages - 1, "more page")}`,
      ),
  ];
  const columns = [
    { title: "URL", kind: "lead", cell: request },
    { title: "Kind", kind: "tight", cell: (it) => heading(KINDS[it.kind] ?? it.kind) },
    { title: "Why it is missing", kind: "prose", cell: (it) => whyMissing(job, it) },
  ];
  return table(columns, rows);
}

/**
 * Gives `picture(id, version, description, ofCrawl)`, which loads a page's picture and makes its
 * element. An <img> cannot send the login, so each is fetched, and kept until `signal` aborts.
 */
export function pictures({ name, signal }) {
  const addresses = new Map();
  signal.addEventListener("abort", () => {
    for (const address of addresses.values()) address.then(URL.revokeObjectURL, () => {});
  });
  const load = async (id, ofCrawl) => {
    const file = await fetchFile("review-picture", { job: name, id, of_crawl: ofCrawl }, signal);
    return URL.createObjectURL(new Blob([file], { type: "image/jpeg" }));
  };
  return async (id, version, alt, ofCrawl = false) => {
    if (!version) return h("span.picture", "No picture");
    const key = `${id} ${version} ${ofCrawl}`;
    if (!addresses.has(key)) addresses.set(key, load(id, ofCrawl));
    try {
      return h("img.picture", { src: await addresses.get(key), alt });
    } catch {
      addresses.delete(key);
      return h("span.picture", "The picture did not load");
    }
  };
}
