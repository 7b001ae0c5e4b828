// Reports to download.

import { button } from "../lib/actions.js";
import { download } from "../lib/api.js";
import { card } from "../lib/blocks.js";
import { h } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { table } from "../lib/table.js";

const FORMATS = { text: "Text", csv: "CSV", json: "JSON" };

const ABOUT = new Map(
  Object.entries({
    outcomes: "What is fetched, failed and a problem, as on Overview",
    crawl: "Heritrix's totals. They add robots.txt and DNS to Fetched, and call any response a success",
    hosts: "Responses and bytes by host and port, with robots.txt",
    seeds: "Each seed's last status and redirect. CRAWLED means that it answered, even with an error",
    mimetype: "Responses by media type, with robots.txt and DNS",
    responsecode: "Responses by status, with robots.txt and DNS",
    source: "Responses by seed and host, with robots.txt and DNS",
    processors: "What each extractor, processor and writer did",
    frontier: "The queues",
    quality: "Every gap",
    traps: "Links that were cut off",
    patterns: "URLs by the shape of their path and query",
    changes: "What differs from the earlier crawl",
  }),
);

export function reportsTab({ name: job, ask, signal }) {
  const saver = (name, [format, label]) =>
    button(label, () => download("report", { job, name, format }), {
      "aria-label": `${name} report as ${label}`,
    });
  const columns = [
    {
      title: "Report",
      kind: "lead",
      cell: ({ name }) => [h("span.name", name), h("small", ABOUT.get(name))],
    },
    {
      title: "",
      kind: "controls",
      cell: ({ name }) => Object.entries(FORMATS).map((it) => saver(name, it)),
    },
  ];
  const reports = live(signal, 0, async () =>
    table(
      columns,
      (await ask("reports")).sort((a, b) => a.name.localeCompare(b.name)),
    ),
  );
  return h("div.reports", card("Reports", reports));
}
