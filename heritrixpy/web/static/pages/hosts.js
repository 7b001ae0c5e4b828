// Each host's counts and time, and what it waits for or what became of it.

import { serverTime } from "../lib/api.js";
import { badge, card, empty } from "../lib/blocks.js";
import { causeWords, notesOn, tlsNote, withSettings } from "../lib/causes.js";
import { h } from "../lib/dom.js";
import { filters, searchBox } from "../lib/fields.js";
import { bytes, count, duration, rate } from "../lib/format.js";
import { numberedPages } from "../lib/paging.js";
import { readableHost } from "../lib/readable.js";
import { href } from "../lib/routes.js";
import { table } from "../lib/table.js";

const STOPPED = { failed: ["Failed", "bad"], refused: ["Refused", "warn"] };

function took(seconds) {
  if (seconds >= 60) return duration(seconds);
  return seconds >= 1 ? `${rate(seconds)} s` : `${count(seconds * 1000)} ms`;
}

function state(job, host) {
  if (host.outcome === "done") return h("span.muted", "Done");
  if (host.outcome) {
    return [badge(...STOPPED[host.outcome]), causeWords(host.cause), notesOn(job, host)];
  }
  const seconds = (Date.parse(host.until) - serverTime()) / 1000;
  return [
    withSettings(job, `waits for ${host.waiting_for}`),
    seconds >= 1 && h("span.muted", { title: host.until }, `, ${duration(seconds)} more`),
  ];
}

export function hostsTab({ name, ask, signal }) {
  const log = (query) => ({ href: href(["jobs", name, "log"], query) });
  const logLink = ({ host }) => h("a.url", log({ host }), readableHost(host));
  const failed = ({ host, failures }) =>
    failures ? h("a", log({ host, status: "failed" }), count(failures)) : "0";
  const columns = [
    { title: "Host", sort: "host", kind: "lead", cell: logLink },
    { title: "Fetched", sort: "fetched", kind: "number", cell: (it) => count(it.fetched) },
    { title: "Failed", sort: "failures", kind: "number", cell: failed },
    { title: "Size", sort: "bytes", kind: "number", cell: (it) => bytes(it.bytes) },
    { title: "Time taken", sort: "seconds", kind: "number", cell: (it) => took(it.seconds) },
    { title: "Per request", sort: "mean", kind: "number", cell: (it) => took(it.mean) },
    { title: "Queued", sort: "queued", kind: "number", cell: (it) => count(it.queued) },
    { title: "State", kind: "prose state", cell: (it) => [state(name, it), tlsNote(it.tls)] },
  ];
  let [sort, reverse] = ["queued", false];
  const choose = (key) => {
    [sort, reverse] = [key, key === sort && !reverse];
    list.restart();
  };
  const bar = filters(() => list.restart(), searchBox("text", "Filter by name"));
  const list = numberedPages(signal, 2, 50, async (page) => {
    const { text } = bar.values();
    const { total, hosts } = await ask("hosts", { text, sort, reverse, ...page });
    const order = {
      key: sort,
      direction: (sort === "host") === reverse ? "descending" : "ascending",
      choose,
    };
    const none = text
      ? empty("No host matches", "Try a shorter part of its name.")
      : empty("No hosts yet", "They appear once the job has started.");
    return { total, content: total ? table(columns, hosts, order) : none };
  });
  return card("", [bar, list]);
}
