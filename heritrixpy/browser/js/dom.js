// The document with its shadow roots, and what has changed in it.
//
// tab.py joins this and the other files, except prelude.js, into one function of `options`. That
// runs in an isolated world of each frame, before the page's scripts.

const roots = new Set([document]);
// Elements whose content is partly in a shadow root or a slot, where innerText does not look.
const composed = new WeakSet();
const changed = new Set();
// The number of times that the page has changed or scrolled.
let reactions = 0;

// A form's fields hide its properties, so those that a walk depends on come from the prototype.
const getter = (type, name) => {
  const { get } = Object.getOwnPropertyDescriptor(type.prototype, name);
  return (node) => get.call(node);
};
const parentNodeOf = getter(Node, "parentNode");
const shadowRootOf = getter(Element, "shadowRoot");
const childrenOf = getter(Node, "childNodes");
const isConnected = getter(Node, "isConnected");
const attribute = (element, name) => Element.prototype.getAttribute.call(element, name) ?? "";
const matches = (element, selector) => Element.prototype.matches.call(element, selector);
const within = (root, selector) =>
  (root instanceof Element
    ? Element.prototype
    : root instanceof Document
      ? Document.prototype
      : root
  ).querySelectorAll.call(root, selector);

function parentOf(node) {
  const parent = parentNodeOf(node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

const all = (selector) => [...roots].flatMap((root) => [...within(root, selector)]);

function isShown(element) {
  if (Element.prototype.checkVisibility.call(element)) return true;
  const parent = parentOf(element);
  return getComputedStyle(element).display === "contents" && (!parent || isShown(parent));
}

function noteChanges(records) {
  reactions += records.length;
  for (const { target, addedNodes } of records) {
    const added = [...addedNodes];
    if (added.length && added.every((it) => it instanceof Element)) {
      for (const element of added) changed.add(element);
    } else if (target instanceof ShadowRoot) changed.add(target.host);
    else changed.add(target instanceof Element ? target : parentOf(target));
  }
}

const observer = new MutationObserver(noteChanges);
const noteEvent = (event) => {
  reactions++;
  if (event.type !== "scroll") changed.add(event.target);
};

function observe(root) {
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  for (const type of ["scroll", "contentvisibilityautostatechange"]) {
    root.addEventListener(type, noteEvent, true);
  }
}

function findShadowRoots(start) {
  const visit = (element) => {
    const root = shadowRootOf(element);
    if (!root && !(element instanceof HTMLSlotElement)) return;
    for (let it = element; it; it = parentOf(it)) composed.add(it);
    if (!root) return;
    if (!roots.has(root)) {
      roots.add(root);
      observe(root);
      changed.add(element);
    }
    findShadowRoots(root);
  };
  if (start instanceof Element) visit(start);
  within(start, "*").forEach(visit);
}

// Returns the outermost elements that have changed since the last call.
function takeChanged() {
  noteChanges(observer.takeRecords());
  const elements = [...changed].filter((element) => {
    if (!(element instanceof Element) || !isConnected(element)) return false;
    for (let it = parentOf(element); it; it = parentOf(it)) if (changed.has(it)) return false;
    return true;
  });
  elements.forEach(findShadowRoots);
  changed.clear();
  return elements;
}
