// A value over time. Positions are percentages, so a chart fits any width without measuring it.

import { h, show, svg } from "./dom.js";
import { moment } from "./format.js";

const MOST_MARKED = 24;

const percent = (share) => `${(share * 100).toFixed(2)}%`;

/** A round number at or above `most`, whose half is round too. */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return [1, 2, 3, 4, 6, 8, 10].map((it) => it * power).find((it) => it >= Math.max(most, 2));
}

function plot(points, spellTick, chosen, { spellTime, marked }) {
  const [first, last] = [points[0].time, points.at(-1).time];
  const top = ceiling(Math.max(...points.map((it) => it.value)));
  const x = (point) => (last > first ? (point.time - first) / (last - first) : 0);
  const y = (value) => 1 - value / top;
  const line = points.map((it) => `${x(it).toFixed(4)},${y(it.value).toFixed(4)}`).join(" ");
  const rule = (value) => [
    svg("line.rule", { x1: 0, x2: "100%", y1: percent(y(value)), y2: percent(y(value)) }),
    svg(
      "text",
      { x: -8, y: percent(y(value)), dy: 4, "text-anchor": "end" },
      value ? spellTick(value) : "0",
    ),
  ];
  return [
    [0, top / 2, top].map(rule),
    svg(
      "svg",
      { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      svg("polygon.area", { points: `0,1 ${line} ${x(points.at(-1))},1` }),
      svg("polyline.line", { points: line }),
    ),
    svg("text", { y: "100%", dy: 18 }, spellTime(first)),
    last > first &&
      svg("text", { x: "100%", y: "100%", dy: 18, "text-anchor": "end" }, spellTime(last)),
    [...marked, chosen].map(
      (it) => it && svg("circle", { cx: percent(x(it)), cy: percent(y(it.value)), r: 4 }),
    ),
  ];
}

/**
 * Its `draw(points)` takes a `time` and a `value` for each. Pointer and arrow keys pick one.
 * With `areEvents`, the points are not samples of a rate: one is enough, and a few are marked.
 */
export function chart(title, spell, spellTick, { areEvents = false } = {}) {
  const fewest = areEvents ? 1 : 2;
  const spellTime = areEvents ? (time) => moment(time).replace(/:\d\d$/, "") : moment;
  const reading = h("output", { "aria-live": "off" });
  const canvas = svg("svg.plot", { role: "img", tabindex: 0 });
  const figure = h("figure.card.chart", h("figcaption", h("h2", title), reading), canvas);
  let points = [];
  let chosen = null;

  function draw() {
    if (points.length < fewest) {
      canvas.setAttribute("aria-label", `${title}: nothing yet`);
      return show(
        canvas,
        svg("text", { x: "44%", y: "50%", "text-anchor": "middle" }, "Nothing to draw yet"),
      );
    }
    const point = points[chosen];
    const peak = spell(Math.max(...points.map((it) => it.value)));
    canvas.setAttribute("aria-label", `${title} since ${moment(points[0].time)}, at most ${peak}`);
    reading.textContent = point
      ? `${spell(point.value)} at ${spellTime(point.time)}`
      : `peak ${peak}`;
    const marked = areEvents && points.length <= MOST_MARKED ? points : [];
    show(canvas, plot(points, spellTick, point, { spellTime, marked }));
  }

  function choose(index) {
    chosen = index;
    draw();
  }

  canvas.onpointermove = ({ clientX }) => {
    if (points.length < fewest) return;
    const { e: left } = canvas.getScreenCTM();
    const share = (clientX - left) / canvas.clientWidth;
    const time = points[0].time + share * (points.at(-1).time - points[0].time);
    const distances = points.map((it) => Math.abs(it.time - time));
    choose(distances.indexOf(Math.min(...distances)));
  };
  canvas.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) choose(Math.max(0, Math.min((chosen ?? points.length) + step, points.length - 1)));
  };
  canvas.onpointerleave = canvas.onblur = () => choose(null);
  figure.draw = (latest) => {
    points = latest;
    draw();
  };
  draw();
  return figure;
}
