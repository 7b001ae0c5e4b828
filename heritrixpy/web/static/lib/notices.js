// Notices of how an action went. They take room at the top of the page, so they cover nothing.

import { session } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";

const notices = document.querySelector("#notices");
const clear = () => notices.replaceChildren();

// A notice outlasts the change of page that its own action makes, but no later one.
let isRead = false;
for (const it of ["pointerdown", "keydown"]) addEventListener(it, () => (isRead = true));
addEventListener("hashchange", () => isRead && clear());
session.addEventListener("ended", clear);

function notice(tone, ...content) {
  const onclick = () => it.remove();
  const close = h("button.quiet", { type: "button", "aria-label": "Dismiss", onclick }, "×");
  const it = h(`div.notice.${tone}`, h("div", content), close);
  return it;
}

function showNotices(its, scrolls) {
  isRead = false;
  notices.replaceChildren(...its.filter(Boolean));
  if (scrolls) notices.scrollIntoView({ block: "nearest" });
}

/** Every one of them. A long list scrolls. */
export const warningList = (warnings) =>
  warnings.length > 0 &&
  h("p.warnings", { tabindex: warnings.length > 3 && 0 }, warnings.map(sentence).join("\n"));

/**
 * Takes what most operations answer with. `more` follows the message. A form that shows the outcome
 * by itself says `inPlace`, and the page then stays where it is.
 */
export function announce({ message, warnings = [] }, { more, inPlace } = {}) {
  const warned = warnings.length > 0 && notice("warn", warningList(warnings));
  showNotices([message && notice("good", h("p", message), more), warned], !inPlace);
}

export const announceError = (error) => showNotices([notice("bad", sentence(error.message))], true);
