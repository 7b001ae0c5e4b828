// Plain words for the causes of problems, and for the annotations of crawl.log, and the advice
// on a problem with its settings as links.

import { settingLink } from "./blocks.js";
import { h } from "./dom.js";
import { heading, sentence } from "./format.js";
import { href } from "./routes.js";
import { meaningOf } from "./statuses.js";

const WORDS = new Map(
  Object.entries({
    "no-such-host": "No site has this name",
    "dns-failed": "The name could not be looked up",
    "dns-timeout": "Looking the name up took too long",
    "tls-failed": "No secure connection could be made",
    "connection-refused": "The server refused the connection",
    "connect-failed": "The server could not be reached",
    "connect-timeout": "The server could not be reached in time",
    "connection-lost": "The connection was lost",
    timeout: "The server did not answer in time",
    "robots-forbid": "Forbidden by robots.txt",
    "cut-short-length": "Cut short at the size limit",
    "cut-short-time": "Cut short at the time limit",
    "cut-short-disconnect": "Cut short by the server",
    "bot-challenge": "A bot filter answered",
    "proxy-failed": "The proxy failed",
    "robots-cut-short": "robots.txt did not arrive whole",
    "robots-excluded": "robots.txt redirects out of scope",
    "address-not-public": "Its address is not public",
    "cut-short-unspecified": "Cut short",
    "no-room": "No room on the disk",
    "not-stored": "It could not be archived",
    "runtime-error": "An error of the crawler's",
    drm: "Needs a licence to play",
    "extract-too-large": "Too large to read for links",
    "extract-timeout": "Too slow to read for links",
    "not-archived": "Needed by a page",
    "script-link": "Linked to by a script",
    "out-of-scope": "Out of scope",
    "seeds.txt": "Excluded among the seeds",
    "scope.include": "Outside the scope",
    "scope.exclude": "Excluded",
    "scope.deny": "On the deny list",
    "scope.max-hops": "Too far from its seed",
    "scope.max-trans-hops": "Embedded too deeply",
    "scope.max-redirects": "Too many redirects",
    "scope.max-repetitions": "Its path repeats itself",
    "scope.max-path-depth": "Its path is too deep",
    "robots.obey-meta": "Its page says nofollow",
    "traps.calendar-pages": "Empty calendar",
    "traps.chain-pages": "Endless chain of pages",
    "traps.facet-pages": "Combinations of filters",
    "traps.repeat-pages": "Views that repeat other pages",
    "traps.session-repeats": "Session ids",
    "traps.soft-404s": "One page for any path",
    "traps.failed-guesses": "Guesses from a script",
    "tls:expired": "The site's certificate has expired",
    "tls:not-yet-valid": "The site's certificate is not valid yet",
    "tls:self-signed": "The site's certificate is self-signed",
    "tls:untrusted": "The site's certificate is from an unknown authority",
    "tls:weak-certificate": "The site's certificate is weak",
    "tls:wrong-name": "The site's certificate is for another name",
  }),
);

/** Such as "No site has this name" for no-such-host, and "404 Not found" for http-404. */
export function causeWords(cause) {
  if (cause.startsWith("set-aside:")) return `Set aside. ${causeWords(cause.slice(10))}`;
  if (cause.startsWith("limits.")) {
    return `Past ${cause.includes("-host-") ? "its host" : "the job"}'s limit`;
  }
  const status = cause.match(/^(?:http|ftp)-(\d+)$/)?.[1];
  if (status) return `${status} ${meaningOf(status) || "Error"}`;
  return WORDS.get(cause) ?? (/^[a-z-]+$/.test(cause) ? heading(cause) : cause);
}

/** A line's annotations. Those that have no words here stay as they are logged. */
export const noteWords = (notes) =>
  notes
    .split(",")
    .map((it) => WORDS.get(it) ?? it)
    .join(" · ");

/** What is wrong with a certificate. The crawler archives the site all the same. */
export const tlsNote = (notes) => notes && h("small.caution", noteWords(notes));

/** The words, and under them the name that logs and reports use. */
export const causeLabel = (cause) => [causeWords(cause), h("small", cause)];

const SECTIONS =
  "scope|limits|politeness|robots|retry|fetch|login|network|dns|extract|video|browser|traps|" +
  "archive|frontier|engine";
const SETTING = new RegExp(
  `((?<=^|\\s)(?:seeds\\.txt|(?:${SECTIONS})\\.(?!txt)[a-z0-9-]+)(?:=\\w+)?(?=[,;:)]|\\s|$))`,
);

/** The server's text, less what only a terminal can use. */
export const plain = (text) =>
  text.replace(/ \((?:heritrixpy|on Debian:|see (?=docs|reports))[^)]*\)|; --allow-network \S+ permits it/g, "");

const PATCH = /(?<=(?:;| and| then) )patch\b/;

/** The same, with a link for each setting that it names, and for patching. */
export function withSettings(job, text) {
  const tab = (name, label) => h("a", { href: href(["jobs", job, name]) }, label);
  const link = (name) =>
    name === "seeds.txt" ? tab("seeds", "the job's seeds") : settingLink(job, name);
  const words = (part) =>
    part.split(PATCH).map((it, n) => [n > 0 && tab("problems", "fetch the gaps again"), it]);
  return sentence(plain(text))
    .split(SETTING)
    .map((part, n) => (n % 2 ? link(part) : words(part)));
}

/** A problem's detail and advice, and its setting unless they name that. */
export function notesOn(job, { detail, advice = "", setting }) {
  const isNamed = !setting || advice.includes(setting);
  return [
    detail && h("small", sentence(plain(detail))),
    advice && h("small", withSettings(job, advice)),
    !isNamed && h("small", "Setting: ", withSettings(job, setting)),
  ];
}
