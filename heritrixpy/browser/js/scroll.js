// Scrolls the page and its inner panes to their ends, a screen at a time.

const MOST_PANES = 30;
const MOST_SCREENS = 1000;
// After this many screens on which nothing happens, those that hold only text are skipped.
const DULL_SCREENS = 3;
const MAY_LOAD =
  "img, iframe, video, object, canvas, div:empty, [data-src], [data-url], [class*=lazy], " +
  "[aria-busy]";
const NEVER_PANES =
  "html, span, a, p, pre, code, em, strong, li, dt, dd, td, tr, textarea, select, svg *";

const watched = new Set();
window.addEventListener(
  "heritrixpy-watched",
  (event) => watched.add(event.composedPath()[0]),
  true,
);

const DOWN = { at: "scrollTop", size: "scrollHeight", view: "clientHeight", edge: "top" };
const ACROSS = { at: "scrollLeft", size: "scrollWidth", view: "clientWidth", edge: "left" };
// For each direction, the size that each pane had when it was last scrolled.
const scrolled = new Map([DOWN, ACROSS].map((axis) => [axis, new WeakMap()]));

function panes() {
  const result = document.scrollingElement ? [[document.scrollingElement, DOWN]] : [];
  for (const element of all(`:not(${NEVER_PANES})`)) {
    if (!element.firstElementChild || element === document.scrollingElement) continue;
    const { overflowX, overflowY } = getComputedStyle(element);
    for (const [axis, overflow] of [
      [DOWN, overflowY],
      [ACROSS, overflowX],
    ]) {
      if (!/auto|scroll/.test(overflow) || element[axis.view] < 40) continue;
      const mayLoad = axis === DOWN || watched.size || within(element, MAY_LOAD).length;
      if (mayLoad && element[axis.size] > element[axis.view] + 10) result.push([element, axis]);
    }
  }
  const isNew = ([pane, axis]) =>
    !tickers.has(pane) && scrolled.get(axis).get(pane) !== pane[axis.size];
  return result.filter(isNew).slice(0, MOST_PANES);
}

// The distance to the next thing beyond the screen that might load something.
function distanceToNext(pane, axis) {
  const isPage = pane === document.scrollingElement;
  const start = isPage ? 0 : pane.getBoundingClientRect()[axis.edge];
  let nearest = Infinity;
  for (const element of [...all(MAY_LOAD), ...watched]) {
    const distance = Element.prototype.getBoundingClientRect.call(element)[axis.edge] - start;
    if (distance >= pane[axis.view]) nearest = Math.min(nearest, distance);
  }
  return nearest - pane[axis.view] / 2;
}

const moveTo = (pane, axis, place) =>
  Element.prototype.scrollTo.call(pane, { [axis.edge]: place, behavior: "instant" });

// A ticker grows with nothing done to it, and is no endless list. That is checked after this many
// steps that seemed to extend the page.
const SUSPECT_GROWTHS = 5;
const tickers = new WeakSet();

function* growsByItself(measure) {
  yield "quiet";
  yield "quiet";
  const size = measure();
  for (let round = 0; round < 3 && measure() <= size; round++) yield "quiet";
  return measure() > size;
}

function* scrollPane(pane, axis) {
  if (pane !== document.scrollingElement) {
    Element.prototype.scrollIntoView.call(pane, { block: "nearest", behavior: "instant" });
  }
  let dull = 0;
  let growths = 0;
  for (let screens = 0; isConnected(pane); screens++) {
    const [from, size, before] = [pane[axis.at], pane[axis.size], progress()];
    const stride = dull < DULL_SCREENS ? pane[axis.view] * 0.9 : distanceToNext(pane, axis);
    moveTo(pane, axis, Math.min(from + stride, size));
    const hasMoved = pane[axis.at] > from;
    if (hasMoved) gains++;
    if (!hasMoved && !screens && size <= pane[axis.view]) {
      // A page that is too short to scroll may still wait for the event.
      document.dispatchEvent(new Event("scroll", { bubbles: true }));
    }
    const isAtEnd = !hasMoved || pane[axis.at] + pane[axis.view] >= size - 1;
    yield isAtEnd ? "quiet" : "glance";
    const now = progress();
    const hasGrown = pane[axis.size] > size;
    dull = now.requests > before.requests || now.lines > before.lines ? 0 : dull + 1;
    // A list that reuses its rows shows new lines without growing.
    const isExtended =
      (hasGrown && (isAtEnd || now.lines > before.lines)) || now.lines > before.lines + 2;
    if (isExtended && ++growths === SUSPECT_GROWTHS) {
      const place = pane[axis.at];
      moveTo(pane, axis, 0);
      if (yield* growsByItself(() => pane[axis.size])) tickers.add(pane);
      moveTo(pane, axis, place);
    }
    const isStep = isExtended && !tickers.has(pane);
    if (isStep) state.stepsLeft--;
    else if (isAtEnd) break;
    if ((isStep && !mayStep()) || (screens >= MOST_SCREENS && cutShort())) break;
  }
  scrolled.get(axis).set(pane, pane[axis.size]);
}

function* scroll() {
  for (const [pane, axis] of panes()) yield* scrollPane(pane, axis);
}
