// Plain words for the causes of problems, and for the annotations of crawl.log.

import { heading } from "./format.js";
import { meaningOf } from "./statuses.js";

const WORDS = new Map(
  Object.entries({
    "no-such-host": "No site has this name",
    "dns-failed": "The name could not be looked up",
    "dns-timeout": "No name server answered",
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
