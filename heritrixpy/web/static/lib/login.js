// The login, which only this page's memory holds. web/keys.py says why.

const RELOAD = "heritrixpy.reload";
let login = null;
let wasCutOff = false;

// Earlier releases stored a pass here.
localStorage.removeItem("heritrixpy.pass");

const bytes = (text) => new TextEncoder().encode(text);
const hex = (buffer) =>
  Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const currentTicket = () => login?.ticket;

/** Whether there was a login, which has ended without the user's asking. */
export const hasExpired = () => wasCutOff;

export function setLogin(given, wasRefused = false) {
  [login, wasCutOff] = [given, wasRefused];
}

/** Makes the ticket for the process that has this nonce. */
export async function renewTicket(nonce) {
  const held = login;
  if (!held || !nonce || !crypto.subtle) return;
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(held.pass), algorithm, false, ["sign"]);
  const proof = await crypto.subtle.sign("HMAC", key, bytes(nonce));
  held.ticket = `${held.pass.split(".")[0]}.${hex(proof)}`;
}

export function takeReloadCode() {
  const code = sessionStorage.getItem(RELOAD);
  sessionStorage.removeItem(RELOAD);
  wasCutOff = code !== null; // Until the code has worked.
  return code;
}

// The code works once, for a few seconds, and only if the console still has the port.
addEventListener("pagehide", () => {
  if (!login) return;
  const code = hex(crypto.getRandomValues(new Uint8Array(16)));
  const headers = { Authorization: `Bearer ${login.ticket}` };
  fetch("reload", { method: "POST", headers, body: code, keepalive: true }).catch(() => {});
  sessionStorage.setItem(RELOAD, code);
});
