// What visit.py calls.
//
// A behaviour is a generator. It does one thing to the page, and yields what to wait for:
//
//   "frame"   one frame, with the page's clock stopped
//   "glance"  one frame, and a quarter of a second
//   "quiet"   a second without a new request
//   "rest"    that, and until Chromium has no work in the background
//   "pause"   five seconds

const state = { requests: 0, stepsLeft: 0, isCutShort: false, mayPost: true };
let behaviour;
let lastProgress;
// The number of clicks, keys and scrolls, and of the times that the page was seen to have grown.
let gains = 0;

const cutShort = () => (state.isCutShort = true);
// A behaviour asks this when the page has more.
const mayStep = () => state.stepsLeft > 0 || !cutShort();

function progress() {
  readChanges();
  return {
    requests: state.requests,
    reactions,
    links: seenLinks.size,
    lines: seenLines.size,
    // Lines that differ only in their numbers, as those of a clock do, count once.
    wordings: seenWordings.size,
    elements: [...roots].reduce((sum, root) => sum + within(root, "*").length, 0),
  };
}

// An odd page may break one behaviour, and the others still run.
function* each(...behaviours) {
  for (const it of behaviours) {
    try {
      yield* it();
    } catch {}
    yield* allowPosts(true);
  }
}

const BEHAVIOURS = {
  look: () => each(scroll, playMedia),

  *act() {
    [hasActed, pathBeforeActing] = [true, location.pathname];
    // What one round brings may have controls of its own.
    for (let round = 0; round < 3; round++) {
      const before = progress();
      yield* each(loadMore, unfold, ...(round ? [] : [pageThroughSlides, pressPlay]));
      const now = progress();
      if (now.elements === before.elements && now.wordings === before.wordings) break;
      yield* each(scroll, playMedia);
    }
  },

  *custom(script) {
    let outcome, resume;
    pathBeforeActing = location.pathname;
    const step = () => new Promise((resolve) => (resume = resolve));
    script({ step, addLink: (url) => addLink(url, "L"), addFile: (url) => addLink(url, "E") }).then(
      () => (outcome = {}),
      (error) => (outcome = { error: error instanceof Error ? error : new Error(error) }),
    );
    do {
      const waiting = resume;
      resume = undefined;
      if (waiting && !mayStep()) return;
      if (waiting) [state.stepsLeft, gains] = [state.stepsLeft - 1, gains + 1];
      yield waiting ? "quiet" : "glance";
      waiting?.();
    } while (!outcome);
    if (outcome.error) throw outcome.error;
    yield "quiet";
  },
};

window.heritrixpy = {
  begin(name, script) {
    readEverything();
    behaviour = BEHAVIOURS[name](script);
  },

  next({ requests, stepsLeft }) {
    Object.assign(state, { requests, stepsLeft, isCutShort: false });
    readChanges();
    const wait = behaviour?.next().value ?? "";
    return { wait, found: takeFound(), ...state };
  },

  // A number that changes in place, as in "updated 5 s ago", is no gain.
  gains() {
    const [before, now] = [lastProgress, progress()];
    const hasMore = (name) => now[name] > before?.[name];
    if (["links", "wordings"].some(hasMore) || ["lines", "elements"].every(hasMore)) gains++;
    lastProgress = now;
    return gains;
  },

  // The links alone, in case the page hangs before it is quiet.
  peek() {
    all("a, area").forEach(readLinks);
    return takeFound();
  },

  collect() {
    readEverything();
    return takeFound();
  },

  isWorthVisiting: () =>
    innerWidth >= 100 && innerHeight >= 100 && document.body?.childElementCount > 0,

  // Animations take real time, so those that have an end are taken straight to it.
  drawn() {
    for (const it of [...roots].flatMap((root) => root.getAnimations())) {
      const { endTime } = it.effect?.getComputedTiming() ?? {};
      if (it.playState === "running" && it.playbackRate && Number.isFinite(endTime)) it.finish();
    }
    return new Promise(requestAnimationFrame);
  },

  setPainting(isOn) {
    transparency.replaceSync(isOn ? "" : ":root { opacity: 0 !important }");
  },
};

// Chromium does not paint what is transparent. Layout and observers work as before.
const transparency = new CSSStyleSheet();
if (isTop) {
  document.adoptedStyleSheets.push(transparency);
  window.heritrixpy.setPainting(false);
}
