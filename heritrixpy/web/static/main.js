// Which page is shown. A page is a function that returns its nodes, and stops work on `signal`.

import { call, hasPass, logIn, logInAfterReload, logOut, session } from "./lib/api.js";
import { empty } from "./lib/blocks.js";
import { forgetDrafts } from "./lib/drafts.js";
import { h } from "./lib/dom.js";
import { currentRoute, href } from "./lib/routes.js";
import { offerThemes } from "./lib/theme.js";
import { collectionPage } from "./pages/collections/collection.js";
import { newCollectionPage } from "./pages/collections/new.js";
import { collectionsPage } from "./pages/collections/list.js";
import { createPage } from "./pages/create.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { loginPage } from "./pages/login.js";

const main = document.querySelector("main");
const sections = document.querySelector(".sections");
const logOutButton = document.querySelector("#log-out");
let leaving = new AbortController();

function pageAt([first, name, tab], signal, problem) {
  if (!hasPass()) return loginPage(route, problem);
  if (!first) return jobsPage(signal);
  if (first === "new") return createPage(signal);
  if (first === "jobs" && name) return jobPage(name, tab, signal);
  if (first === "new-collection") return newCollectionPage(signal);
  if (first === "collections") {
    return name ? collectionPage(name, tab, signal) : collectionsPage(signal);
  }
  return empty("There is no such page", h("a", { href: href([]) }, "See the jobs"));
}

/** Returns what went wrong, if the address held a code that did not work. */
async function followLink() {
  const code = location.hash.match(/^#code=(\w*)/)?.[1];
  if (code === undefined) return "";
  history.replaceState(null, "", href([]));
  return logIn(code).then(
    () => "",
    (error) => error.message,
  );
}

/** The console of a single crawl has no list of jobs, and will not be back once it has gone. */
const markSingleCrawl = () =>
  call("get", { job: "service" }).then(
    ({ home }) => {
      document.body.classList.toggle("single", !home);
      sections.hidden = !(home && hasPass());
    },
    () => {}, // The page's own calls show what is wrong.
  );

function markSection([first]) {
  const current = ["collections", "new-collection"].includes(first) ? "to-collections" : "to-jobs";
  for (const link of sections.children) link.ariaCurrent = link.id === current ? "true" : null;
  if (!hasPass()) sections.hidden = true;
}

async function route() {
  const problem = await followLink();
  leaving.abort();
  leaving = new AbortController();
  logOutButton.hidden = !hasPass();
  markSection(currentRoute().path);
  if (hasPass()) markSingleCrawl();
  const wasOnTab = document.activeElement.closest(".tabs");
  main.replaceChildren(pageAt(currentRoute().path, leaving.signal, problem));
  const tab = main.querySelector(".tabs [aria-current]");
  ((wasOnTab && tab) || main.querySelector("[autofocus]") || main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

offerThemes(document.querySelector("#theme"));
logOutButton.onclick = () => {
  forgetDrafts();
  return logOut();
};
session.addEventListener("ended", route);
session.addEventListener("reached", ({ detail }) => {
  document.querySelector("#offline").hidden = detail;
});
await logInAfterReload();
addEventListener("hashchange", route);
route();
