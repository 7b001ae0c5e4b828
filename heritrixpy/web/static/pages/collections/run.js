// One run of a collection: how it went, its checks, its upload, and what can be done with it.

import { announce, button } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { badge, card, urlLink } from "../../lib/blocks.js";
import { confirmed } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { facts } from "../../lib/facts.js";
import { bytes, count, counted, heading, sentence } from "../../lib/format.js";
import { href } from "../../lib/routes.js";
import { table } from "../../lib/table.js";
import { explained } from "../review/parts.js";
import { reasonOf } from "../state.js";
import { capital, resultBadge, runLabel } from "./state.js";

const UPLOADS = {
  done: ["Uploaded", "good"],
  pending: ["Not uploaded yet", "warn"],
  failing: ["Upload failing", "bad"],
  held: ["Held until kept", "plain"],
};

export const checksHref = (collection, run) => href(["collections", collection, "runs"], { run });

export const runLink = (run) => h("a", { href: href(["jobs", run]) }, runLabel(run));

export const reviewLink = ({ name, state }) =>
  state !== "missing" && h("a.button", { href: href(["jobs", name, "review"]) }, "Review");

export function kindOf({ kind, is_kept: isKept }) {
  if (kind === "test") return isKept ? "Test run, kept" : "Test run";
  return kind === "manual" ? "Run by hand" : "Scheduled";
}

/** The checks of a run that has been started again tell of how it was before. */
export const checksOf = (run) => (run.health && run.state !== "missing" ? run.checks : null);

export const verifyText = ({ verify }) =>
  ({ passed: "Archive files verified", failed: "Archive files are damaged" })[verify] ??
  `Archive files not verified (${verify.replace(/^not done: /, "")})`;

export function uploadOf({ name, upload }, onChange) {
  if (!upload) return "";
  async function tryNow() {
    await call("upload-now", { job: name }).finally(onChange);
    announce({ message: `Uploaded ${name}` });
  }
  const isOwed = ["pending", "failing"].includes(upload.state);
  const left = `${counted(upload.archives_left, "file")} left, ${bytes(upload.bytes_left)}`;
  return h(
    "div.upload",
    badge(...UPLOADS[upload.state]),
    upload.problem && h("small", sentence(upload.problem.replace(/^s3:\S+: /, ""))),
    isOwed && upload.archives_left > 0 && h("small", left),
    upload.state === "failing" &&
      h(
        "div.title",
        button("Try now", tryNow),
        h("a", { href: href(["jobs", name, "settings"], { text: "upload." }) }, "Change where"),
      ),
  );
}

export function testButtons(run, onChange) {
  if (run.is_kept) return [];
  async function keep() {
    announce(await call("keep-run", { name: run.name }));
    await onChange();
  }
  async function discard() {
    const work = async () => announce(await call("discard-run", { name: run.name }));
    const loss =
      `The test run of ${runLabel(run.name)} and all that it has archived are deleted for good. ` +
      "The collection's other runs are not affected.";
    await confirmed("Discard the test run?", h("p", loss), "Discard it", { danger: true, work });
    await onChange();
  }
  return [
    run.state !== "missing" && button("Keep", keep, { class: "primary" }),
    button("Discard", discard, { class: "danger" }),
  ];
}

const dated = (_, run) => `in the run of ${runLabel(run)}`;

export function runCard(title, run, onChange) {
  const checks = checksOf(run);
  const problems = h("a", { href: href(["jobs", run.name, "problems"]) }, "See the problems");
  const findings = checks?.findings.map((it) => h("small", it));
  const content = h(
    "div.padded.stack",
    facts(
      ["Began", [runLink(run.name), h("small", kindOf(run))]],
      [
        "Result",
        [
          h("div.title", resultBadge(run.result, run.health), run.problems > 0 && problems),
          h("small", sentence(reasonOf(run))),
        ],
      ],
      ["Fetched", `${count(run.documents)} from ${counted(run.seeds, "seed")}`],
      checks && ["Content", `${bytes(run.new_bytes)} new, ${bytes(run.saved_bytes)} held already`],
      checks && ["Files", [verifyText(checks), findings]],
      checks && ["In a browser", capital(checks.qa.replace("not-captured", "not captured"))],
      checks && ["Compared", capital(checks.comparison.replace(/in (\S+-\d{14})/, dated))],
      run.upload && ["Upload", [uploadOf(run, onChange), h("small", run.upload.to)]],
      ["Webhook", capital(run.webhook)],
    ),
    !run.is_kept &&
      h("p.muted", "Until you keep it, a test run is not uploaded, replayed or built upon."),
    h("div.buttons", testButtons(run, onChange), reviewLink(run)),
  );
  return card(title, content);
}

export const worseTable = (run, seeds) =>
  table(
    [
      {
        title: "Seed",
        kind: "lead",
        cell: (it) => [urlLink(run.name, it.seed), h("small", it.title)],
      },
      { title: "Now", kind: "tight", cell: (it) => badge(heading(it.change), "warn") },
      { title: "Why", kind: "prose", cell: (it) => explained(run.name, it.detail) },
      { title: "Compared with", kind: "tight labelled", cell: (it) => runLink(it.compared_with) },
    ],
    seeds,
  );
