// Trading the token for a pass.

import { form, formProblem } from "../lib/actions.js";
import { logIn } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { sentence } from "../lib/format.js";
import { hasExpired } from "../lib/login.js";
import { setTitle } from "../lib/routes.js";

const ENDED =
  "Your login has ended. One lasts 30 days at most, and ends when its tab is closed or the token " +
  "is changed. Log in again to go on where you were, with any edits that this tab holds.";
const BAD_LINK = "That link has been used, or has expired. A link works once, within an hour.";

/** `linkProblem` is why the link in the address did not log in, if there was one. */
export function loginPage(onDone, linkProblem) {
  setTitle("Log in");
  const problem = formProblem();
  if (linkProblem) problem.textContent = /link/.test(linkProblem) ? BAD_LINK : sentence(linkProblem);
  const secret = {
    type: "password",
    required: true,
    autofocus: true,
    // A browser would fill a saved password into any later page on this port.
    autocomplete: "one-time-code",
  };
  return form(
    "form.card.login",
    ({ token }) => logIn(token.trim()).then(onDone),
    h("h1", "Log in"),
    hasExpired() && h("p", { role: "status" }, ENDED),
    field("Token", input("token", secret), [
      "It is in the file ",
      h("code", "token"),
      ", in the service's home or the directory of a single crawl.",
    ]),
    problem,
    h("button.primary", "Log in"),
    h("p.muted", "Whoever runs the crawler can give you the token, or a link that logs you in."),
  );
}
