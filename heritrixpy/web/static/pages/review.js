// The Review tab: its views, at #/jobs/JOB/review/VIEW.

import { h } from "../lib/dom.js";
import { currentRoute } from "../lib/routes.js";
import { checkCard } from "./review/check.js";
import { compareView } from "./review/compare.js";
import { missingList, pageList, seedList } from "./review/lists.js";
import { pageView } from "./review/page.js";
import { reviewHref } from "./review/parts.js";
import { patternsView } from "./review/patterns.js";

/** A list of the check's results, under the card that says how far to trust them. */
const checked = (list) => (job) => {
  const check = checkCard(job);
  return [check, list(job, check)];
};

const VIEWS = new Map([
  ["", ["Verdicts", checked(seedList)]],
  ["pages", ["Worst pages", checked(pageList)]],
  ["missing", ["Missing URLs", checked(missingList)]],
  ["patterns", ["URL patterns", patternsView]],
  ["compare", ["Comparison", compareView]],
]);

export function reviewTab(job) {
  const [, , , wanted, id] = currentRoute().path;
  const current = VIEWS.has(wanted) ? wanted : "";
  const hadFocus = Boolean(document.activeElement.closest(".views"));
  const links = [...VIEWS].map(([view, [label]]) =>
    h(
      "a",
      {
        href: reviewHref(job.name, [view]),
        "aria-current": view === current && "page",
        autofocus: view === current && hadFocus,
      },
      label,
    ),
  );
  return h(
    "div.stack.review",
    h("nav.views", { "aria-label": "Parts of the review" }, links),
    current === "pages" && id ? [pageView(job, id), checkCard(job)] : VIEWS.get(current)[1](job),
  );
}
