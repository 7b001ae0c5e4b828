// A question that must be answered before the page can be used again.

import { formProblem, form } from "./actions.js";
import { h } from "./dom.js";

/**
 * Gives the values of the inputs in `content`, or null if the user declines.
 * With `work`, which is given those values, the question stays open and shows the error if it fails.
 */
export function confirmed(title, content, actionLabel, { danger = false, work = null } = {}) {
  return new Promise((resolve) => {
    let answer = null;
    const close = () => dialog.close();
    async function accept(values) {
      await work?.(values);
      answer = values;
      close();
    }
    const cancel = h("button", { type: "button", onclick: close, autofocus: danger }, "Cancel");
    const question = form(
      "form.padded.stack",
      accept,
      h("h2", { id: "question" }, title),
      h("div.stack", content),
      formProblem(),
      h("div.buttons", h(danger ? "button.danger" : "button.primary", actionLabel), cancel),
    );
    const dialog = h("dialog.card", { "aria-labelledby": "question" }, question);
    dialog.onclose = () => {
      removeEventListener("hashchange", close);
      dialog.remove();
      resolve(answer);
    };
    addEventListener("hashchange", close);
    // Within main, so that the end of a login removes it with the page.
    document.querySelector("main").append(dialog);
    dialog.showModal();
  });
}
