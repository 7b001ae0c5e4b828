// The command table, over HTTP, and the pass that opens it.

import { currentTicket, renewTicket, setLogin, takeReloadCode } from "./login.js";

/** Tells of "ended", and of "reached", whose detail says whether the server answered. */
export const session = new EventTarget();

export class Unreachable extends Error {}

let clockError = 0;

/** The browser's clock may be wrong by more than a short crawl lasts. */
export const serverTime = () => Date.now() + clockError;

export const hasPass = () => Boolean(currentTicket());

function forgetLogin(wasRefused = false) {
  setLogin(null, wasRefused);
  session.dispatchEvent(new Event("ended"));
}

async function post(path, key, given, signal) {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  const body = given && JSON.stringify(given);
  const response = await fetch(path, { method: "POST", headers, body, signal }).catch(() => null);
  signal?.throwIfAborted();
  session.dispatchEvent(new CustomEvent("reached", { detail: response !== null }));
  if (!response) throw new Unreachable("the crawler does not answer");
  const difference = Date.parse(response.headers.get("Date")) - Date.now();
  if (Math.abs(difference - clockError) > 3000) clockError = difference;
  if (response.ok) return response;
  // A proxy's error is not JSON.
  const { error } = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  const nonce = response.headers.get("WWW-Authenticate")?.match(/nonce="(\w+)"/)?.[1];
  throw Object.assign(new Error(error), { status: response.status, nonce });
}

/** A ticket is refused after a restart too, and then a new one is made. */
async function postWithTicket(path, given, signal, mayRenew = true) {
  const ticket = currentTicket();
  try {
    return await post(path, ticket, given, signal);
  } catch (error) {
    if (error.status !== 401) throw error;
    if (mayRenew) await renewTicket(error.nonce);
    if (ticket && currentTicket() === ticket) forgetLogin(true);
    else if (hasPass() && mayRenew) return postWithTicket(path, given, signal, false);
    throw error;
  }
}

const request = (operation, given, signal) => postWithTicket(`api/${operation}`, given, signal);

export async function logIn(secret) {
  if (/[^ -~]/.test(secret)) throw new Error("that is not the token");
  setLogin(await (await post("login", secret)).json());
}

export async function logInAfterReload() {
  const code = takeReloadCode();
  if (!code) return;
  // The last page's word of the code may still be on its way.
  for (const pause of [0, 300]) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    await logIn(code).catch(() => {});
    if (hasPass()) return;
  }
}

/** If the server cannot be told, the login still ends with this page's pass and that process. */
export async function logOut() {
  await postWithTicket("logout").catch(() => {});
  forgetLogin();
}

export const call = async (operation, given = {}, signal = null) =>
  (await request(operation, given, signal)).json();

/** For an operation that answers with a file. */
export const fetchFile = async (operation, given, signal = null) =>
  (await request(operation, given, signal)).blob();

/** The browser saves it as it comes, so it may be of any size. */
export function save(address, name = "") {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
}

export async function download(operation, given) {
  const response = await request(operation, given);
  const address = URL.createObjectURL(await response.blob());
  save(address, response.headers.get("Content-Disposition").match(/"(.*)"/)[1]);
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
