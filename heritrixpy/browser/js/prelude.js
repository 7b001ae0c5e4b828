// Runs before the scripts of each frame and worker, in their own world. tab.py calls it.
(hasLogin) => {
  "use strict";

  // With a constant seed, a random parameter is the same in each page and each crawl (mulberry32).
  const seeded = (seed) =>
    function random() {
      seed = (seed + 0x6d2b79f5) | 0;
      let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
      bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
      return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
    };
  Math.random = seeded(0x2545f491);

  // Chromium has no network, and would tell the page that it is offline.
  const Navigator = globalThis.Navigator ?? globalThis.WorkerNavigator;
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });

  const wrap = (owner, name, apply) => {
    owner[name] = new Proxy(owner[name], { apply });
  };

  // With a login these stay random, since they may make the keys that protect it.
  if (!hasLogin) {
    const random = seeded(0x1b873593);
    const below = (limit) => Math.floor(random() * limit);
    wrap(Crypto.prototype, "getRandomValues", (fill, self, [array]) => {
      fill.call(self, array); // It throws if the array is of the wrong type or size.
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      bytes.set(bytes.map(() => below(256)));
      return array;
    });
    const digit = (place) => (place === "x" ? below(16) : 8 + below(4)).toString(16);
    const uuid = () => "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
    if (crypto.randomUUID) wrap(Crypto.prototype, "randomUUID", uuid);
  }

  // Virtual time stands still during a task, so a loop that waits for the clock would never end.
  // Each reading after the thousandth in a row therefore moves the clock on a little.
  const readClock = Date.now;
  let [lastReading, readings, skew] = [0, 0, 0];
  const skewed = (time) => {
    const now = readClock();
    [lastReading, readings] = [now, now === lastReading ? readings + 1 : 0];
    if (readings > 1000) skew += 0.01;
    return time + skew;
  };
  const now = () => Math.floor(skewed(readClock()));
  wrap(Date, "now", now);
  wrap(Performance.prototype, "now", (read, self) => skewed(read.call(self)));
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (type, parts, target) =>
      Reflect.construct(type, parts.length ? parts : [now()], target),
  });

  // A POST that outlives its page, or whose answer cannot be read, is a beacon. DevTools does not
  // show these options.
  wrap(globalThis, "fetch", (fetch, self, [input, init]) => {
    const option = (name) => init?.[name] ?? (input instanceof Request ? input[name] : undefined);
    const isBeacon =
      /^post$/i.test(option("method")) && (option("keepalive") || option("mode") === "no-cors");
    if (isBeacon) return Promise.resolve(new Response(null, { status: 204 }));
    return fetch.call(self, input, init);
  });

  if (!globalThis.document) return;

  // Frames come in real time. They get the page's time as their stamp, and an animation gets only a
  // few while the clock stands still, or it would keep a core busy for as long as a request waits.
  const [setTimer, clearTimer] = [setTimeout, clearTimeout];
  const sinceStart = performance.now.bind(performance);
  const pendingFrames = new Set();
  let [frameIds, frameTime, framesInARow] = [0, 0, 0];
  wrap(window, "requestAnimationFrame", (request, _, [callback]) => {
    const [id, time] = [++frameIds, readClock()];
    const count = time === frameTime ? framesInARow + 1 : 0;
    const draw = () => {
      frameTime = readClock();
      framesInARow = time === frameTime ? count : 0;
      if (pendingFrames.delete(id)) callback(sinceStart());
    };
    pendingFrames.add(id);
    if (count < 10) request(draw);
    else setTimer(() => request(draw), 16);
    return id;
  });
  wrap(window, "cancelAnimationFrame", (_, __, [id]) => void pendingFrames.delete(id));

  // On virtual time, the page is never idle.
  wrap(window, "requestIdleCallback", (_, __, [callback]) => {
    let remaining = 50;
    const timeRemaining = () => (remaining = Math.max(0, remaining - 0.1));
    return setTimer(callback, 50, { didTimeout: false, timeRemaining });
  });
  wrap(window, "cancelIdleCallback", (_, __, [timer]) => clearTimer(timer));

  // Closed shadow roots hold links and text too.
  wrap(Element.prototype, "attachShadow", (attach, element, [init]) =>
    attach.call(element, { ...init, mode: "open" }),
  );

  // This tells scroll.js where the page waits for a visitor.
  wrap(IntersectionObserver.prototype, "observe", (observe, observer, [element]) => {
    observe.call(observer, element);
    element.dispatchEvent(new Event("heritrixpy-watched", { composed: true }));
  });

  // Unlike other navigations, these cannot be cancelled.
  for (const name of ["back", "forward", "go"]) wrap(History.prototype, name, () => {});
  wrap(window, "close", () => {});
};
