// Links to archived pages. Replay has an origin of its own, and its tab gets no hold on this one.

import { announce, button } from "./actions.js";
import { call } from "./api.js";
import { confirmed } from "./dialog.js";
import { h } from "./dom.js";
import { live } from "./live.js";

const NEW_TAB = { target: "_blank", rel: "noopener noreferrer" };
const OFF = { url: "", listens: "loopback", is_installed: true };

/** Tells of "change" when this page has started or stopped replay. */
export const replaying = new EventTarget();

// The latest answer of `replay-state` for each name, so that links made earlier follow a change.
const known = new Map();

async function refresh(name) {
  known.set(name, await call("replay-state", { job: name }));
  return known.get(name);
}

const isLoopback = (host) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);

const portOfPage = () => Number(location.port || (location.protocol === "https:" ? 443 : 80));

/** Where this browser finds the name's captures. Replay on every address shares the console's. */
function baseOf({ url, listens, console_port }) {
  const base = new URL(url);
  // Through a tunnel, the console's host is this computer.
  const isShared = !isLoopback(location.hostname) || portOfPage() === console_port;
  if (listens === "everywhere" && isShared) base.hostname = location.hostname;
  return base;
}

/** Whether replay is on the crawler's loopback, and this browser seems to be on another machine. */
function isOutOfReach({ listens, console_port }) {
  const port = portOfPage();
  const isHere = isLoopback(location.hostname) && port === (console_port ?? port);
  return listens === "loopback" && !isHere;
}

const ELSEWHERE =
  "Replay answers only on the crawler's own machine, and you seem to be on another, or to have " +
  "come through a tunnel.";

/** urls/replay_address.py makes the same address. */
function addressOf(state, url, time) {
  const digits = time.replace(/\D/g, "").slice(0, 14);
  return `${baseOf(state)}${digits && `${digits}/`}${url}`;
}

const readersOf = ({ listens }) =>
  listens === "loopback"
    ? "everyone with an account on the crawler's machine"
    : "everyone who can reach the crawler over the network";

const MISSING =
  "Archived pages are shown by a program called pywb, which the crawler cannot find. Ask " +
  "whoever runs the crawler to install pywb 2.10, with its wayback command on the crawler's PATH.";

async function askToStart(name, state) {
  if (!state.is_installed) {
    const work = async () => {
      if (!(await refresh(name)).is_installed) throw new Error("It is still missing.");
    };
    const title = "Replay needs pywb";
    if (!(await confirmed(title, h("p", MISSING), "Look again", { work }))) return null;
  }
  const work = async () => {
    await call("start-replay");
    await refresh(name);
    replaying.dispatchEvent(new Event("change"));
  };
  const content = [
    h("p", "Replay shows archived pages in a new tab. It is off now."),
    h(
      "p",
      `It has no password. While it runs, ${readersOf(state)} can read all that is archived ` +
        "here, even pages from behind a login. You can stop it under any job's log or search.",
    ),
    isOutOfReach(state) && h("p", ELSEWHERE),
  ];
  return confirmed("Start replay?", content, "Start replay", { work });
}

// Set once the user has said that replay's port is reachable from here.
let isReachable = false;

function askToOpen(state, address) {
  const work = () => {
    isReachable = true;
    open(address, "_blank", "noopener,noreferrer");
  };
  if (!isOutOfReach(state)) {
    return confirmed("Replay has started", h("p.url", address), "Open the page", { work });
  }
  const { port } = baseOf(state);
  const content = [
    h(
      "p",
      `${ELSEWHERE} The page opens only if port ${port} of this computer is forwarded to the ` +
        "same port there. Whoever runs the crawler can arrange that, or make replay public.",
    ),
    h("p", "You can also download the archive as a WACZ, and open it on this computer."),
    h("p.url", address),
  ];
  return confirmed("Replay may be out of reach", content, "Open it anyway", { work });
}

const isDirect = (state) => Boolean(state.url) && (isReachable || !isOutOfReach(state));

async function lead(name, url, time) {
  let state = await refresh(name).catch(() => OFF);
  if (!state.url && !(await askToStart(name, state))) return;
  state = known.get(name);
  const address = addressOf(state, url, time);
  // A browser opens a tab only within a few seconds of a click.
  if (isDirect(state) && navigator.userActivation.isActive) {
    open(address, "_blank", "noopener,noreferrer");
  } else {
    await askToOpen(state, address);
  }
}

function link(name, url, time, label) {
  const state = known.get(name) ?? OFF;
  if (isDirect(state)) {
    return h("a.archived", { href: addressOf(state, url, time), ...NEW_TAB }, label);
  }
  function onclick(event) {
    event.preventDefault();
    lead(name, url, time);
  }
  return h("a.archived", { href: location.hash, "aria-haspopup": "dialog", onclick }, label);
}

/**
 * Gives `archived(url, time, label)`, which makes the link to a capture of a job or a collection.
 * `time` is in ISO form or has 14 digits; without one the latest capture is shown. A URL that replay
 * cannot show, such as a dns: one, gets "". `archived.home(label)` leads to the page of all seeds.
 */
export async function replayLinks(name) {
  await refresh(name).catch(() => known.delete(name));
  const archived = (url, time = "", label = "Archived page") =>
    /^(https?|ftp):\/\//i.test(url) ? link(name, url, time ?? "", label) : "";
  archived.home = (label = "Open in replay") => link(name, "", "", label);
  return archived;
}

/**
 * While replay runs, says who can read the archive, with the button that stops it.
 * `onChange` is called when this page has started or stopped replay.
 */
export function replayNote(name, signal, onChange) {
  async function stop() {
    announce(await call("stop-replay"));
    known.clear();
    replaying.dispatchEvent(new Event("change"));
  }
  const region = live(
    signal,
    10,
    async () => {
      const state = await refresh(name).catch(() => OFF);
      const text = `Replay is on, so ${readersOf(state)} can read the archive.`;
      return state.url && h("footer.pager", h("span", text), button("Stop replay", stop));
    },
    "",
  );
  replaying.addEventListener("change", region.refresh, { signal });
  replaying.addEventListener("change", () => onChange(), { signal });
  return region;
}
