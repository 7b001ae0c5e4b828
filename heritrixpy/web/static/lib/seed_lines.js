// What became of every line of an upload of seeds, with the counts, a filter and pages.

import { badge } from "./blocks.js";
import { h, show } from "./dom.js";
import { debounced, searchBox } from "./fields.js";
import { count, sentence } from "./format.js";
import { listPages } from "./list_pages.js";
import { readableUrl } from "./readable.js";
import { table } from "./table.js";

const PAGE_LINES = 10;

const OUTCOMES = new Map([
  ["new", ["New", "good"]],
  ["known", ["Already a seed", "plain"]],
  ["repeated", ["Repeated", "plain"]],
  ["skipped", ["Skipped", "warn"]],
  ["ignored", ["Heading or comment", "plain"]],
]);

const outcomeOf = (line) => line.outcome || (line.is_taken ? "new" : "skipped");

const textOf = (line) => line.url || line.text || "";

const shownText = (line) => (line.url ? readableUrl(line.url) : textOf(line));

/** The reason ends with the line, which has a column of its own here. */
const reasonOf = (line) =>
  line.why.endsWith(`: ${textOf(line)}`) ? line.why.slice(0, -textOf(line).length - 2) : line.why;

const LINE = {
  title: "Line",
  kind: "lead",
  cell: (it) => [h("span.url", shownText(it)), h("small", it.place)],
};

const OUTCOME = {
  title: "Outcome",
  kind: "prose",
  cell: (it) => [
    badge(...OUTCOMES.get(outcomeOf(it))),
    it.why && h("small", sentence(reasonOf(it))),
  ],
};

/**
 * A line is a SeedLine, and `columns` go between its text and its outcome. The result holds an
 * input, so it belongs outside a live region, in a card with no padding.
 */
export function seedLines(lines, columns = []) {
  const groups = Map.groupBy(lines, outcomeOf);
  const noted = lines.filter((it) => it.is_taken && it.why && outcomeOf(it) === "new");
  const choices = [
    ["All", lines],
    ...[...OUTCOMES].map(([outcome, [label]]) => [label, groups.get(outcome) ?? []]),
    ["Taken with a remark", noted],
  ].filter(([label, its]) => its.length || label === "New" || label === "Skipped");
  let chosen = lines;
  const search = searchBox(null, "Filter the lines", {
    // The form around it must not take the filter for an edit, or Enter for its button.
    oninput: (event) => (event.stopPropagation(), filter()),
    onchange: (event) => event.stopPropagation(),
    onkeydown: (event) => (event.key === "Enter" ? event.preventDefault() : undefined),
  });
  const filter = debounced(() => draw(chosen));
  const [tally, list] = [h("div.buttons.tally"), h("div")];

  const choice = ([label, its]) =>
    h(
      "button",
      { type: "button", "aria-pressed": String(its === chosen), onclick: () => draw(its) },
      label,
      " ",
      h("strong", count(its.length)),
    );

  function draw(its) {
    chosen = its;
    const text = search.value.trim().toLowerCase();
    const matches = (it) =>
      `${textOf(it)} ${shownText(it)} ${it.place} ${it.why}`.toLowerCase().includes(text);
    const found = text ? chosen.filter(matches) : chosen;
    show(tally, choices.map(choice));
    list.replaceChildren(
      found.length
        ? listPages(found, PAGE_LINES, (page) => table([LINE, ...columns, OUTCOME], page))
        : h("p.empty.muted", "No such line"),
    );
  }

  draw(lines);
  return h("div.seed-lines", h("div.filters", tally, lines.length > PAGE_LINES && search), list);
}
