// Opens what is folded, presses "load more", and pages through slides.

const CONTROLS =
  "button, a, summary, input[type=button], [role=button], [onclick], [tabindex], " +
  "[class*=more i], [class*=next i]";
const FOLDS = "[aria-expanded], [role=tab], [data-toggle], [data-bs-toggle], [aria-haspopup]";
const NOT_FILLED_IN =
  "button, fieldset, output, object, [type=hidden], [type=button], [type=submit], [type=reset]";
const MOST_FOLDS = 2000;
// Beyond this many, folds are opened in batches, since each wait takes real time.
const SINGLE_FOLDS = 40;
const BATCH = 25;
const MOST_PAGERS = 20;
// Paging ends after this many presses that bring nothing new, as in a carousel that loops.
const BARREN_PRESSES = 12;

const namesOf = (element) =>
  `${attribute(element, "class")} ${attribute(element, "id")}`
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[-_]+/g, " ");
// An icon font's "arrow_right" is no wording.
const isWorded = (label) => /\p{L}/u.test(label) && !/^[a-z]+(_[a-z]+)+$/.test(label);

// A click on an icon is one on the control around it, so that control's label counts too.
function outerLabels(element) {
  const outer = Element.prototype.closest.call(element, "button, a, [role=button]");
  return outer && outer !== element ? labelOf(outer) : [];
}

const labelsAround = (element) => [...labelOf(element), ...outerLabels(element)];
const says = (element, pattern) =>
  labelOf(element).some(
    (it) =>
      it.length <= 50 && pattern.test(it) && (isWorded(it) || !outerLabels(element).some(isWorded)),
  );

// A class says what a control does only if no label does.
const isIconOf = (element, pattern) =>
  pattern.test(namesOf(element)) && !labelsAround(element).some(isWorded);

const isHarmful = (label) =>
  [SIGN_OUT, CHANGES_STATE, MAY_CHANGE_STATE].some((it) => it.test(label));

const fieldsOf = getter(HTMLFormElement, "elements");

function isInFormWithFields(element) {
  let form = element.closest("button, input")?.form ?? element;
  while (form && !(form instanceof HTMLFormElement)) form = parentOf(form);
  return Boolean(form) && [...fieldsOf(form)].some((it) => !matches(it, NOT_FILLED_IN));
}

function leadsAway(element) {
  const link = Element.prototype.closest.call(element, "a[href]");
  return link && !/^(#(?![/!].)|javascript:|$)/i.test(attribute(link, "href").trim());
}

function mayClick(element) {
  if (!isConnected(element) || !isShown(element) || element instanceof HTMLFormElement)
    return false;
  if (
    matches(
      element,
      ":disabled, [aria-disabled=true], [aria-pressed], [aria-checked], [download], " +
        "[data-method], [data-confirm], label, select, textarea, input:not([type=button])",
    )
  ) {
    return false;
  }
  const button = element.closest("button");
  if (button?.form && button.type !== "button") return false;
  if (isInFormWithFields(element)) return false;
  const labels = labelsAround(element);
  // A long label is a heading, which may hold any word. With a login, even that is avoided.
  if (!options.hasLogin) return !labels.some((it) => it.length <= 30 && isHarmful(it));
  const code = [namesOf(element), attribute(element, "href"), attribute(element, "onclick")];
  return !labels.some(isHarmful) && !code.some((it) => SIGN_OUT.test(it) || CHANGES_STATE.test(it));
}

// Timers and promises hide what caused a POST. So all are refused from before a click that may not
// send one until some seconds after it.
function* allowPosts(isAllowed) {
  if (state.mayPost === isAllowed || options.hasLogin) return;
  yield isAllowed ? "pause" : "quiet";
  state.mayPost = isAllowed;
  yield "frame"; // visit.py has to know before the click.
}

const hasHarmlessLabel = (element) => !labelsAround(element).some(isHarmful);
const isTab = (element) =>
  matches(element, "[role=tab], [data-toggle=tab], [data-bs-toggle=tab]") &&
  hasHarmlessLabel(element);

function click(element) {
  gains++;
  const { left, top, width, height } = element.getBoundingClientRect();
  const place = { clientX: left + width / 2, clientY: top + height / 2 };
  const init = {
    bubbles: true,
    cancelable: true,
    composed: true,
    view: window,
    detail: 1,
    ...place,
  };
  const pointer = { ...init, pointerType: "mouse", isPrimary: true, pointerId: 1 };
  element.dispatchEvent(new PointerEvent("pointerdown", pointer));
  element.dispatchEvent(new MouseEvent("mousedown", init));
  element.dispatchEvent(new PointerEvent("pointerup", pointer));
  element.dispatchEvent(new MouseEvent("mouseup", init));
  element.dispatchEvent(new PointerEvent("click", pointer));
}

const bringIntoView = (element) =>
  element.scrollIntoView({ block: "nearest", behavior: "instant" });

function press(key, code, keyCode) {
  gains++;
  const init = {
    key,
    code,
    keyCode,
    which: keyCode,
    bubbles: true,
    cancelable: true,
    composed: true,
  };
  for (const type of ["keydown", "keyup"])
    document.body?.dispatchEvent(new KeyboardEvent(type, init));
}

// Names each control by what it says and by its place among those that say the same. A page that
// draws its controls anew after each click still has the same ones.
function named(elements) {
  const counts = new Map();
  return elements.map((element) => {
    const name = `${element.localName} ${labelOf(element)[0]?.slice(0, 80)}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name} ${counts.get(name)}`, element];
  });
}

// The innermost controls that pass the test. Only a short label can name a control.
function controls(test) {
  const isShort = (it) => it.childElementCount < 6 && it.textContent.length < 300;
  const passed = all(CONTROLS).filter(
    (it) => !(it instanceof HTMLFormElement) && isShort(it) && test(it),
  );
  return passed.filter((it) => !passed.some((other) => other !== it && it.contains(other)));
}

const opened = new Set();
const clickedFolds = new WeakSet();

function* unfold() {
  let hasOpened = false;
  while (opened.size < MOST_FOLDS || !cutShort()) {
    const closed = all("details:not([open])").filter((it) => !clickedFolds.has(it));
    for (const details of closed) {
      clickedFolds.add(details);
      opened.add(details);
      details.removeAttribute("name"); // Those that share a name close one another.
      details.open = true;
    }
    const isClosed = (it) => !matches(it, "[aria-expanded=true], [aria-selected=true], summary");
    const isInPage = (it) => !leadsAway(it) || matches(it, "[aria-controls]");
    const waiting = named(all(FOLDS))
      .filter(
        ([name, it]) => !opened.has(name) && !clickedFolds.has(it) && isClosed(it) && isInPage(it),
      )
      .filter(([, it]) => mayClick(it));
    const areTabs = waiting.length > 0 && isTab(waiting[0][1]);
    const folds = waiting
      .filter(([, it]) => isTab(it) === areTabs)
      .slice(0, opened.size < SINGLE_FOLDS ? 1 : BATCH);
    if (!closed.length && !folds.length) break;
    if (folds.length) yield* allowPosts(areTabs);
    const before = progress();
    for (const [name, element] of folds) {
      opened.add(name);
      clickedFolds.add(element);
      bringIntoView(element);
      click(element);
    }
    hasOpened = true;
    yield "glance";
    // A tab's content has to arrive before the next tab replaces it.
    if (progress().requests > before.requests) yield "quiet";
  }
  if (hasOpened) yield "quiet";
}

const exhausted = new Set();
const presses = new Map();

function* loadMore() {
  const isMore = (it) => {
    const byName = /\b(load|show) ?more\b/i;
    if (leadsAway(it)) return !options.hasLogin && (says(it, byName) || isIconOf(it, byName));
    return says(it, MORE) || says(it, READ_MORE) || isIconOf(it, byName);
  };
  for (let tries = 0; tries < MOST_FOLDS; tries++) {
    const buttons = named(controls(isMore));
    const [name, button] = buttons.find(([name, it]) => !exhausted.has(name) && mayClick(it)) ?? [];
    if (!button || !mayStep()) return;
    yield* allowPosts(hasHarmlessLabel(button));
    const before = progress();
    bringIntoView(button);
    click(button);
    yield exhausted.size < SINGLE_FOLDS ? "quiet" : "glance";
    const now = progress();
    const isNew = now.lines > before.lines || now.links > before.links;
    presses.set(name, (presses.get(name) ?? 0) + 1);
    const size = () => progress().elements;
    if (!isNew || (now.elements <= before.elements && now.requests === before.requests)) {
      exhausted.add(name);
    } else if (presses.get(name) === SUSPECT_GROWTHS && (yield* growsByItself(size))) {
      exhausted.add(name);
    } else {
      state.stepsLeft--;
      yield* scroll();
    }
  }
}

// Calls `advance` for as long as the page reacts and shows something new.
function* pageThrough(advance) {
  let [ignored, hasPaged] = [0, false];
  for (let barren = 0; barren < BARREN_PRESSES && location.pathname === pathBeforeActing;) {
    const before = progress();
    if (advance() === false) return;
    yield "frame"; // The clock stands still, so no timer of the page is taken for a reaction.
    const hasReacted =
      progress().reactions > before.reactions || progress().requests > before.requests;
    if (!hasReacted) {
      // A slide that is still moving may ignore a press.
      if (ignored++ || !hasPaged) return;
      yield "quiet";
      continue;
    }
    [ignored, hasPaged] = [0, true];
    yield "glance";
    yield "glance";
    const now = progress();
    const isNew = ["requests", "links", "wordings"].some((it) => now[it] > before[it]);
    barren = isNew ? 0 : barren + 1;
    if (isNew) state.stepsLeft--;
    if (isNew && !mayStep()) return;
  }
}

function* pageThroughSlides() {
  // The space bar reaches the slides below one another too. With a login it might set something.
  const keys = [
    [" ", "Space", 32],
    ["ArrowRight", "ArrowRight", 39],
  ].slice(options.hasLogin ? 1 : 0);
  const pagers = keys.map((key) => () => press(...key));
  const isNext = (it) => !leadsAway(it) && (says(it, NEXT) || isIconOf(it, /\bnext\b/i));
  // With a login, the next step of a form may save the present one.
  const isSafe = (it) =>
    mayClick(it) && hasHarmlessLabel(it) && !(options.hasLogin && it.closest("form"));
  const buttons = () => named(controls(isNext));
  for (const [name, first] of buttons().slice(0, MOST_PAGERS)) {
    pagers.push(() => {
      const button = isConnected(first) ? first : buttons().find(([it]) => it === name)?.[1];
      if (!button || !isSafe(button)) return false;
      click(button);
    });
  }
  for (const advance of pagers) {
    if (state.stepsLeft > 0) yield* pageThrough(advance);
    else if (pagers.length > keys.length) cutShort();
  }
}

function* pressPlay() {
  const buttons = controls((it) => !leadsAway(it) && says(it, PLAY)).filter(mayClick);
  for (const button of buttons.slice(0, MOST_PAGERS)) {
    yield* allowPosts(false);
    click(button);
    yield "rest";
    yield* playMedia();
  }
}
