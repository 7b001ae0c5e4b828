// Runs before the scripts of each frame and worker, in their own world.
(() => {
  "use strict";

  // With a constant seed, a random parameter is the same in each page and each crawl (mulberry32).
  let seed = 0x2545f491;
  Math.random = function random() {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };

  // Chromium has no network, and would tell the page that it is offline.
  const Navigator = globalThis.Navigator ?? globalThis.WorkerNavigator;
  Object.defineProperty(Navigator.prototype, "onLine", { get: () => true });

  const wrap = (owner, name, apply) => {
    owner[name] = new Proxy(owner[name], { apply });
  };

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
})();
