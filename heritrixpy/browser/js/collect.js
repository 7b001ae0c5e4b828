// Gathers the links, routes and text of a frame. Each is reported once.

const LONGEST_URL = 10_000;
const LINKS =
  "a, area, link, img, source, video, audio, track, iframe, embed, object, image, [style*='url(']";
const FILE_RELATIONS = /icon|manifest|stylesheet|preload/i;
const PAGE_RELATIONS = /\b(next|prev|alternate|canonical)\b/i;
const CSS_URL = /url\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"')]+))\s*\)/g;

const isTop = window === window.top;
const firstAddress = location.href.split("#")[0];
const openedAt = Date.now();
let found = { links: [], routes: [], lines: [] };
const seenLinks = new Set();
const seenLines = new Set();
const seenWordings = new Set();
let linkRoom = options.mostLinkCharacters;
let textRoom = options.mostText;
let hasCollected = false;
let hasActed = false;
let pathBeforeActing = "";

function addLink(reference, hop) {
  const text = String(reference ?? "").trim();
  // The link that passes the limit is still reported, so that the render knows of it.
  if (!text || text.length > LONGEST_URL || linkRoom < 0) return;
  let url;
  try {
    url = new URL(text, document.baseURI);
  } catch {
    return;
  }
  if (!/^https?:$/.test(url.protocol)) return;
  const address = url.href.split("#")[0];
  const isOwn = address === firstAddress || address === location.href.split("#")[0];
  const route = isTop && isOwn && hop === "L" && /^#[/!]/.test(url.hash) && routeOf(url.hash);
  if (seenLinks.has(route || hop + address)) return;
  seenLinks.add(route || hop + address);
  linkRoom -= (route || address).length;
  if (route) found.routes.push(route);
  else found.links.push([address, hop]);
}

// A query that only names an element of this page is a place in a route, not another route.
function routeOf(hash) {
  const [path, query] = hash.split("?");
  const values = [...new URLSearchParams(query).values()];
  const isPlace = values.length === 1 && /\D/.test(values[0]) && document.getElementById(values[0]);
  return isPlace ? path : hash;
}

// A URL in a srcset may hold commas, but not end with one.
function addSrcset(text) {
  for (const [, url] of text.matchAll(/([^\s,]\S*[^\s,]|[^\s,])(?:,+(?=\s|$)|\s[^,]*|$)/g)) {
    addLink(url, "E");
  }
}

function addStyleUrls(text) {
  for (const match of text.matchAll(CSS_URL)) {
    const url = match[1] ?? match[2] ?? match[3];
    if (!url.startsWith("#")) addLink(url, "E");
  }
}

// What a control says, with whatever names it if it is an icon.
function labelOf(element) {
  const icon = within(element, "[alt], [aria-label], [title]")[0];
  const names = ["aria-label", "title", "alt"];
  const parts = [element, ...(icon ? [icon] : [])].flatMap((it) =>
    names.map((name) => attribute(it, name)),
  );
  const text = element instanceof HTMLInputElement ? element.value : element.textContent;
  return [String(text).slice(0, 500), ...parts]
    .map((it) => it.replace(/\s+/g, " ").trim())
    .filter(Boolean);
}

function readLinks(element) {
  const value = (name) => attribute(element, name);
  addStyleUrls(value("style"));
  if (matches(element, "a, area")) {
    const signsOut =
      options.hasLogin && labelOf(element).some((it) => it.length < 40 && SIGN_OUT.test(it));
    const isAction = /^(post|put|patch|delete)$/i.test(value("data-method"));
    if (!signsOut && !isAction) addLink(value("href") || value("xlink:href"), "L");
  } else if (matches(element, "link")) {
    if (FILE_RELATIONS.test(value("rel"))) addLink(value("href"), "E");
    else if (PAGE_RELATIONS.test(value("rel"))) addLink(value("href"), "L");
    addSrcset(value("imagesrcset"));
  } else if (matches(element, "object")) addLink(value("data"), "E");
  else if (matches(element, "image")) addLink(value("href") || value("xlink:href"), "E");
  else if (matches(element, "img, source, video, audio, track, iframe, embed")) {
    addLink(value("src"), "E");
    addLink(value("poster"), "E");
    addSrcset(value("srcset"));
    // These are known to be URLs only if they look like those of images, and are no templates.
    const isImage = (text) => /\.(png|jpe?g|gif|webp|avif|svg)\b/i.test(text) && !/[{}]/.test(text);
    if (!value("src") && isImage(value("data-src"))) addLink(value("data-src"), "E");
    if (isImage(value("data-srcset"))) addSrcset(value("data-srcset"));
  }
}

// The images that rules in the page itself give to other screens. Style files are read elsewhere.
function readRules(rules, isConditional) {
  for (const rule of rules) {
    const text = rule.style?.cssText ?? "";
    if (isConditional || text.includes("image-set(")) addStyleUrls(text);
    if (rule.cssRules) readRules(rule.cssRules, isConditional || rule instanceof CSSMediaRule);
  }
}

const isInline = (element) => /^(inline|contents|ruby)/.test(getComputedStyle(element).display);
const innerTextOf = getter(HTMLElement, "innerText");

function textOf(node) {
  if (node instanceof Text) return node.data.replace(/\s+/g, " ");
  if (node instanceof HTMLBRElement) return "\n";
  if (!(node instanceof Element) || !isShown(node)) return "";
  let text;
  if (composed.has(node)) {
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = assigned.length ? assigned : childrenOf(shadowRootOf(node) ?? node);
    text = [...children].map(textOf).join("");
  } else if (node instanceof HTMLElement) text = innerTextOf(node);
  else text = [...within(node, "text, foreignObject")].map((it) => it.textContent).join("\n");
  return isInline(node) ? text : `\n${text}\n`;
}

function readText(element, keepsRepeats) {
  if (textRoom <= 0) return;
  for (const part of textOf(element).split("\n")) {
    const line = part.replace(/\s+/g, " ").trim().slice(0, textRoom);
    if (!line || (seenLines.has(line) && !keepsRepeats)) continue;
    seenLines.add(line);
    seenWordings.add(line.replace(/\d+/g, ""));
    found.lines.push(line);
    if ((textRoom -= line.length + 1) <= 0) return;
  }
}

function readChanges() {
  const isFirst = !hasCollected;
  if (isFirst) {
    hasCollected = true;
    observe(document);
    changed.add(document.documentElement);
  }
  const blocks = new Set();
  const readTree = (start) => {
    within(start, LINKS).forEach(readLinks);
    if (roots.size === 1) return;
    for (const it of [...(start instanceof Element ? [start] : []), ...within(start, "*")]) {
      if (shadowRootOf(it)) readTree(shadowRootOf(it));
    }
  };
  for (let element of takeChanged()) {
    if (matches(element, LINKS)) readLinks(element);
    readTree(element);
    if (!isShown(element)) continue;
    while (parentOf(element) && isInline(element)) element = parentOf(element);
    blocks.add(element);
  }
  // Once a click has led to another page of an application, the text is no longer this page's.
  if (!hasActed || location.pathname === pathBeforeActing) {
    for (const block of blocks) readText(block, isFirst);
  }
}

// This also finds what no observer reports: new shadow roots, and rules added by script.
function readEverything() {
  if (hasCollected) findShadowRoots(document);
  readChanges();
  for (const root of roots) {
    for (const sheet of [...root.styleSheets, ...root.adoptedStyleSheets]) {
      if (!sheet.href) readRules(sheet.cssRules, false);
    }
  }
}

function takeFound() {
  const { links, routes, lines } = found;
  found = { links: [], routes: [], lines: [] };
  return { links, routes, text: lines.join("\n"), title: String(document.title).slice(0, 1000) };
}

// The page stays where it is. Where it meant to go is a link.
window.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (!isTop || event.hashChange) return;
  const isForm =
    event.formData ||
    matches(event.sourceElement ?? document.createElement("a"), "form, button, input");
  // A reload with another query stays a redirect, so that the limit on those ends a run of them.
  const isReload = url.split(/[?#]/)[0] === firstAddress.split("?")[0];
  const isLate = hasActed || (!isReload && Date.now() - openedAt > options.redirectSeconds * 1000);
  if (!isForm) addLink(sameDocument ? url.split("#")[0] : url, sameDocument || isLate ? "L" : "R");
  if (!sameDocument) event.preventDefault();
});

// The page does not hear of a submission, since it might send the form by script.
window.addEventListener(
  "submit",
  (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);

for (const [area, origins] of Object.entries(options.storage)) {
  for (const [name, value] of Object.entries(origins[window.origin] ?? {})) {
    try {
      if (window[area].getItem(name) === null) window[area].setItem(name, value);
    } catch {
      // The storage is full, or this frame may have none.
    }
  }
}
