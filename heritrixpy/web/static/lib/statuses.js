// The status codes of crawl.log: HTTP's, and Heritrix's for the rest.

import { h } from "./dom.js";

const MEANINGS = {
  1: "DNS look-up",
  1001: "DNS look-up",
  150: "FTP transfer, cut short",
  200: "OK",
  204: "No content",
  206: "Partial content",
  226: "FTP transfer complete",
  301: "Moved permanently",
  302: "Found",
  303: "See other",
  304: "Not modified",
  307: "Temporary redirect",
  308: "Permanent redirect",
  400: "Bad request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not found",
  408: "Request timeout",
  410: "Gone",
  421: "FTP server busy, or HTTP request misdirected",
  429: "Too many requests",
  500: "Server error",
  502: "Bad gateway",
  503: "Unavailable",
  504: "Gateway timeout",
  530: "FTP login refused",
  550: "FTP file missing or not readable",
  "-1": "DNS failed",
  "-2": "No connection",
  "-3": "Connection lost",
  "-4": "No response in time",
  "-5": "An error of the crawler's",
  "-6": "Its host did not resolve",
  "-7": "No request can name it",
  "-8": "Too many retries",
  "-61": "robots.txt could not be fetched",
  "-62": "The login failed",
  "-3000": "It does not fit on the disk",
  "-4001": "Too many hops",
  "-4002": "Too many embed hops",
  "-5000": "Out of scope",
  "-5001": "Interrupted by the operator",
  "-5002": "Its address is not public",
  "-6000": "Deleted by the operator",
  "-7000": "It kept killing its worker",
  "-9998": "robots.txt forbids it",
};

export const meaningOf = (status) => MEANINGS[status] ?? "";

export function toneOf(status) {
  if (status >= 200 && status < 300) return "good";
  if (status >= 400 && status < 500) return "warn";
  const hasFailed = (status >= 500 && status < 1000) || (status < 0 && status > -4000);
  return hasFailed || status === -7000 ? "bad" : "plain";
}

/** A good status with a `cause`, such as a cut body's, is not shown as good. */
export function statusCode(status, cause = "") {
  const tone = cause && toneOf(status) === "good" ? "warn" : toneOf(status);
  return h(`span.code.${tone}`, { title: meaningOf(status) || null }, status);
}
