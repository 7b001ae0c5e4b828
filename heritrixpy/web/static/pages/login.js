// Trading the token for a pass.

import { form, formProblem } from "../lib/actions.js";
import { logIn } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { sentence } from "../lib/format.js";
import { setTitle } from "../lib/routes.js";

export function loginPage(onDone, earlierProblem) {
  setTitle("Log in");
  const problem = formProblem();
  problem.textContent = sentence(earlierProblem);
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
    field("Token", input("token", secret), [
      "It is in the file ",
      h("code", "token"),
      ", in the service's home or the directory of a single crawl.",
    ]),
    problem,
    h("button.primary", "Log in"),
    h("p.muted", "Or run ", h("code", "heritrixctl console"), " for a link that logs you in."),
  );
}
