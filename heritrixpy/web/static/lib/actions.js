// Buttons and forms that do something.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { announceError } from "./notices.js";

export { announce } from "./notices.js";

/** A second press while `work` runs does nothing. The button keeps the focus meanwhile. */
async function once(element, work, onError) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  await work().catch(onError);
  element.ariaBusy = null;
}

export function button(label, work, attributes = {}) {
  const onclick = ({ currentTarget }) => once(currentTarget, work, announceError);
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** `work` is given the fields by name. Its error goes into the form's p.failure. */
export function form(selector, work, ...children) {
  const it = h(selector, children);
  const problem = it.querySelector("p.failure");
  it.onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    const fail = (error) => (problem.textContent = sentence(error.message));
    once(it, () => work(Object.fromEntries(new FormData(it))), fail);
  };
  return it;
}

export const formProblem = () => h("p.failure", { role: "alert" });
