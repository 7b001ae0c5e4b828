// What a collection has archived: downloading it, and removing the collection.

import { announce, button } from "../../lib/actions.js";
import { call } from "../../lib/api.js";
import { card } from "../../lib/blocks.js";
import { confirmed } from "../../lib/dialog.js";
import { h, show } from "../../lib/dom.js";
import { checkbox } from "../../lib/fields.js";
import { bytes, counted } from "../../lib/format.js";
import { href } from "../../lib/routes.js";
import { waczCard } from "../archive.js";
import { checksHref } from "./run.js";
import { CRAWLING } from "./state.js";

function losses(it) {
  const runs = `${counted(it.runs, "run")}, ${bytes(it.stored_bytes)}`;
  if (it.state === "removed") return h("p", `All that it has archived is deleted for good: ${runs}.`);
  if (it.runs === 0) return h("p", "Its seeds, schedule and settings are deleted for good.");
  return [
    CRAWLING.includes(it.state) && h("p", "The run under way is stopped first."),
    h(
      "p",
      "It no longer runs, and its schedule, settings and cookies are deleted for good. Unless you " +
        "delete them too, its runs stay, and a new collection of the same name gets them back.",
    ),
    checkbox("archives", `Delete all that it has archived too${it.runs ? ` (${runs})` : ""}`),
  ];
}

/** A collection that cannot be read has only its `name`. */
export async function removeCollection(it) {
  const { name, failing_uploads: failing = [], latest_runs: latest = [] } = it;
  const pending = latest.filter((run) => run.upload?.state === "pending").map((run) => run.name);
  const owed = [...failing, ...pending];
  const unsent = `Not uploaded yet: ${counted(owed.length, "run")}`;
  const content = [
    losses(it),
    owed.length > 0 && h("p.warnings", `${unsent}. Deleting the archives gives that up.`),
  ];
  async function work(given) {
    const archives = "archives" in given || it.state === "removed";
    const now = (await call("collections", { all: true })).find((each) => each.name === name);
    if (CRAWLING.includes(now?.state)) await call("stop", { job: now.current_run });
    for (const job of archives ? owed : []) await call("set", { job, changes: ["upload.to="] });
    announce(await call("remove-collection", { name, archives, force: archives }));
  }
  if (await confirmed(`Remove ${name}?`, content, "Remove", { danger: true, work })) {
    location.hash = href(["collections"]);
  }
}

/** So that nobody hands over a part of the sites as the whole. */
function shortfall(it) {
  const last = it.last_checked;
  const checks = last && h("a", { href: checksHref(it.name, last.name) }, last.result);
  return [
    h("p.muted", "It holds every kept run. Each run's own page has a smaller file, of that run."),
    it.current_run && h("p.warnings", "A run is under way, so the file may hold only a part of it."),
    last && last.health !== "good" && h("p.warnings", "The latest run needs a look: ", checks, "."),
  ];
}

export function archiveTab({ name, signal, onDetail }) {
  const [notes, removal] = [h("div.stack"), h("div.padded.stack")];
  onDetail((it) => {
    const about =
      it.state === "removed"
        ? "Delete the runs that it has left."
        : "End its schedule, and keep or delete what it has archived.";
    const remove = button("Remove collection…", () => removeCollection(it), { class: "danger" });
    show(notes, shortfall(it));
    show(removal, h("p", about), h("div.buttons", remove));
  });
  return h("div.stack", waczCard(name, signal, notes), card("Remove", removal));
}
