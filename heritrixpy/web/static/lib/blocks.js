// The small pieces that pages are made of.

import { h, svg } from "./dom.js";
import { sentence } from "./format.js";
import { readableUrl } from "./readable.js";
import { href } from "./routes.js";

export const card = (title, content, aside) =>
  h("section.card", title && h("header", h("h2", title), aside), content);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const failure = (error) => h("p.failure", { role: "alert" }, sentence(error.message));

export const badge = (text, tone) => h(`span.badge.${tone}`, text);

/** A bar that is `share` full, in SVG since the policy allows no style attribute. */
export const bar = (share, tone = "accent") =>
  svg(
    `svg.bar.${tone}`,
    { "aria-hidden": "true" },
    svg("rect", { width: `${share && Math.max(share * 100, 1).toFixed(1)}%`, height: "100%" }),
  );

/** A crawled URL leads to what the job knows of it, and never to the site. */
export const urlLink = (job, url) =>
  /^(https?|ftp):/.test(url)
    ? h("a.url", { href: href(["jobs", job, "why"], { url }), title: url }, readableUrl(url))
    : h("span.url", readableUrl(url));

/** `advice` may be a key, an assignment to one, or an option. */
export function settingLink(job, advice) {
  const [text] = advice.match(/^[a-z]+\.[a-z-]+/) ?? [];
  const code = h("code", advice);
  return text ? h("a", { href: href(["jobs", job, "settings"], { text }) }, code) : code;
}
