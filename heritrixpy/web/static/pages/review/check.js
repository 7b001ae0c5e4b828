// The card that starts a check or a patch, follows it, and says how far its results can be trusted.

import { button } from "../../lib/actions.js";
import { badge, bar } from "../../lib/blocks.js";
import { confirmed } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { figure } from "../../lib/facts.js";
import { count, counted, moment, sentence } from "../../lib/format.js";
import { live } from "../../lib/live.js";
import { explained, percent } from "./parts.js";

const ABOUT =
  "A check opens archived pages in a browser, and answers them from the archive alone. " +
  "It shows which pages are broken, and what they lack. It asks nothing of the sites.";

const isBusy = (status) => status.state === "running" || Boolean(status.other_check);

function standing(status) {
  const { results, caveats } = status;
  if (isBusy(status)) return badge("Under way", "info");
  if (!results) return badge(status.unreadable ? "Unreadable" : "Not checked", "warn");
  if (!results.checked) return badge("Partial", "warn");
  return badge(`Checked ${moment(results.checked)}`, caveats.length ? "warn" : "plain");
}

function figures(it) {
  const seeds = Object.values(it.verdicts).reduce((sum, n) => sum + n);
  const ruledOut = it.ruled_out ? `; ${count(it.ruled_out)} kept out by rules` : "";
  const isSample = it.opened < it.pages;
  return h(
    "dl.figures",
    figure(
      "Good seeds",
      seeds ? `${count(it.verdicts.good)} of ${count(seeds)}` : "–",
      seeds ? "by the pages opened" : "no verdicts yet",
    ),
    figure("Pages opened", count(it.opened), `of the ${count(it.pages)} archived`),
    figure(
      "Pages with faults",
      it.opened ? count(it.broken_pages + it.incomplete_pages) : "–",
      `${count(it.broken_pages)} broken, ${count(it.incomplete_pages)} incomplete`,
    ),
    figure(
      isSample ? "Archived, in this sample" : "Archived",
      it.share === null ? "–" : percent(it.share),
      `${count(it.held)} of ${counted(it.needed, "URL")} needed${ruledOut}`,
    ),
  );
}

function progress({ message, other_check: other, results, to_open_again: again }, stats) {
  const done = results && results.opened - again;
  const isFetching = message.startsWith("Fetching") && !other;
  const detail = isFetching
    ? stats && `${counted(stats.queued, "URL")} queued`
    : results && `${count(done)} of ${counted(results.pages, "page")} opened`;
  return h(
    "div.doing",
    h("p", { role: "status" }, h("strong", `${sentence(other || message)}…`)),
    !isFetching && results?.pages > 0 && bar(done / results.pages, "info"),
    h("small", detail ? `${detail}. ` : "", "It goes on if you leave this page."),
  );
}

function outcome(name, { state, message }) {
  if (state === "failed") return h("p.failure", { role: "alert" }, explained(name, message));
  const text = state === "stopped" ? "Stopped. The next check goes on from there" : message;
  return text && h("p", { role: "status" }, `${sentence(text)}.`);
}

/** The card tells of "results" whenever they have changed. Its `status` is the latest. */
export function checkCard({ name, ask, signal, onStats }) {
  let stats = null;
  let known = "";
  onStats((it) => (stats = it));

  const act = (operation, given) => async () => {
    try {
      await ask(operation, given);
    } finally {
      await region.refresh();
      // The button that was pressed may be gone.
      if (document.activeElement === document.body) card.querySelector("button")?.focus();
    }
  };

  async function patch() {
    const question = `Its first round also fetches the ${counted(stats?.queued, "URL")} still queued.`;
    if (stats?.queued && !(await confirmed("Finish the crawl too?", h("p", question), "Patch"))) {
      return;
    }
    await act("qa", { patch: true })();
  }

  function buttons(status) {
    const { results, state, unreadable } = status;
    if (state === "running") return button("Stop checking", act("stop-qa"));
    if (status.cannot_check) return null;
    if (unreadable) return button("Check from the start", act("qa", { restart: true }));
    const isLacking = results && results.needed - results.held > results.ruled_out;
    const mayPatch = results && !status.cannot_patch;
    const primary = (isPrimary) => ({ class: isPrimary && "primary" });
    return [
      button(results ? "Check again" : "Check a sample", act("qa"), primary(!results)),
      button("Check every page", act("qa", { all: true })),
      mayPatch && button("Fetch what is missing", patch, primary(isLacking)),
    ];
  }

  function notes(status) {
    const { results, caveats, unreadable, cannot_check: cannotCheck } = status;
    if (isBusy(status)) return progress(status, stats);
    const refusal = cannotCheck || (results && status.cannot_patch);
    return [
      outcome(name, status),
      unreadable && h("p.failure", `The results cannot be read: ${unreadable.split("; ")[0]}`),
      !results && h("p", h("strong", "Nothing is known of how its pages replay. "), ABOUT),
      caveats.length > 0 &&
        h(
          "ul.caveats",
          caveats.map((it) => h("li", `${sentence(it)}.`)),
        ),
      refusal && h(cannotCheck ? "p.caveats" : "p.muted", explained(name, refusal), "."),
    ];
  }

  const region = live(signal, 1, async (turn) => {
    const status = await ask("review", {}, signal);
    const now = JSON.stringify([status.results, status.state]);
    if (!turn.isStale()) {
      card.status = status;
      if (now !== known) card.dispatchEvent(new Event("results"));
      known = now;
    }
    return [
      h(
        "header",
        h("div.title", h("h2", "How its pages replay"), standing(status)),
        h("div.buttons", buttons(status)),
      ),
      h("div.notes", notes(status)),
      status.results && figures(status.results),
    ];
  });
  const card = h("section.card.check-card", region);
  return card;
}
