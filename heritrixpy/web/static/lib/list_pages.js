// A long list that the page holds whole, a page at a time.

import { h, show } from "./dom.js";
import { count } from "./format.js";

/** `draw(items)` gives the content of one page. */
export function listPages(items, size, draw) {
  const region = h("div.live");
  const step = (label, isPossible, start) =>
    h(
      "button",
      {
        type: "button",
        "aria-disabled": !isPossible && "true",
        onclick: () => void (isPossible && goTo(start)),
      },
      label,
    );
  function goTo(start) {
    const end = Math.min(start + size, items.length);
    const pager = h(
      "footer.pager",
      h("span", `${count(start + 1)}–${count(end)} of ${count(items.length)}`),
      step("Previous", start > 0, start - size),
      step("Next", end < items.length, end),
    );
    show(region, draw(items.slice(start, end)), items.length > size && pager);
  }
  goTo(0);
  return region;
}
