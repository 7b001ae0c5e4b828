// What became of every line of an upload of seeds, with the counts, a filter and pages.

import { badge } from "./blocks.js";
import { h, show } from "./dom.js";
import { debounced, searchBox } from "./fields.js";
import { count, sentence } from "./format.js";
import { table } from "./table.js";

const PAGE_LINES = 20;

const OUTCOMES = new Map([
  ["new", ["New", "good"]],
  ["known", ["Already a seed", "plain"]],
  ["repeated", ["Repeated", "plain"]],
  ["skipped", ["Skipped", "warn"]],
]);

const outcomeOf = (line) => line.outcome || (line.is_taken ? "new" : "skipped");

const COLUMNS = [
  {
    title: "Line",
    kind: "lead",
    cell: (it) => [h("span.url", it.url), h("small", it.place)],
  },
  {
    title: "Outcome",
    kind: "prose",
    cell: (it) => [badge(...OUTCOMES.get(outcomeOf(it))), it.why && h("small", sentence(it.why))],
  },
];

/**
 * A line has `place`, `url`, `is_taken`, `why` and `outcome`. The result holds an input, so it
 * belongs outside a live region: put it in with `replaceChildren`, in a card with no padding.
 */
export function seedLines(lines) {
  const groups = Map.groupBy(lines, outcomeOf);
  const noted = lines.filter((it) => it.is_taken && it.why && outcomeOf(it) === "new");
  const choices = [
    ["All", lines],
    ...[...OUTCOMES].map(([outcome, [label]]) => [label, groups.get(outcome) ?? []]),
    ["Taken with a remark", noted],
  ].filter(([label, its]) => its.length || label === "New" || label === "Skipped");
  let [chosen, start] = [lines, 0];
  const search = searchBox(null, "Filter the lines", {
    // The form around it must not take the filter for an edit, or Enter for its button.
    oninput: (event) => (event.stopPropagation(), filter()),
    onchange: (event) => event.stopPropagation(),
    onkeydown: (event) => (event.key === "Enter" ? event.preventDefault() : undefined),
  });
  const filter = debounced(() => draw(chosen, 0));
  const [tally, list] = [h("div.buttons.tally"), h("div.live")];

  const choice = ([label, its]) =>
    h(
      "button",
      { type: "button", "aria-pressed": String(its === chosen), onclick: () => draw(its, 0) },
      label,
      " ",
      h("strong", count(its.length)),
    );
  const step = (label, isPossible, next) =>
    h(
      "button",
      {
        type: "button",
        "aria-disabled": !isPossible && "true",
        onclick: () => isPossible && draw(chosen, next),
      },
      label,
    );

  function draw(its, first) {
    [chosen, start] = [its, first];
    const text = search.value.trim().toLowerCase();
    const matches = (it) => `${it.url} ${it.place} ${it.why}`.toLowerCase().includes(text);
    const found = text ? chosen.filter(matches) : chosen;
    const end = Math.min(start + PAGE_LINES, found.length);
    const pager = h(
      "footer.pager",
      h("span", `${count(start + 1)}–${count(end)} of ${count(found.length)}`),
      step("Previous", start > 0, start - PAGE_LINES),
      step("Next", end < found.length, end),
    );
    show(tally, choices.map(choice));
    show(
      list,
      found.length ? table(COLUMNS, found.slice(start, end)) : h("p.empty.muted", "No such line"),
      found.length > PAGE_LINES && pager,
    );
  }

  draw(lines, 0);
  return h("div.seed-lines", h("div.filters", tally, lines.length > PAGE_LINES && search), list);
}
