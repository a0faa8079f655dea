// Tune's result: spending against waiting, and the flags of each point.

import { h } from "../dom.js";
import { count, signed } from "../format.js";
import { badge, card, copyButton, table } from "../parts.js";
import { axisStyle, GUTTER, plotBox, seriesStyle } from "../plot.js";
import { href, query } from "../route.js";
import { colour } from "../theme.js";
import uPlot from "../vendor/uPlot.esm.js";
import { assumptions, differences, doubts, metric } from "./replay-basis.js";

/** @import { Frontier, Measures, Point } from "../answers.js" */

/** In seconds, so that the axis has round lengths of time. */
const WAIT_STEPS = [0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].concat(
  [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((first) => 3600 * first * 10 ** power)),
);
/** Points that are closer than this share a label. In pixels. */
const CROWD = 16;

/** @param {string} id @param {Measures} run */
const measure = (id, run) => run[/** @type {keyof Measures} */ (id.replace("-", "_"))] ?? 0;

/** @param {Frontier} result @param {URLSearchParams} params */
export function frontier(result, params) {
  const { points, spending, baseline, recorded } = result;
  const [spent = "cost"] = spending;
  const { name, write } = metric(spent);
  const flagsOf = (/** @type {Point} */ point) => [...params.getAll("flag"), ...point.flags];
  /** @param {Point} point */
  const uses = (point) => {
    const closer = href("what-if") + query({ flag: flagsOf(point), vary: null, job: null }, params);
    return h(
      "div",
      { class: "row" },
      copyButton("Copy flags", () => flagsOf(point).join(" ")),
      h("a", { href: closer }, "What-if"),
    );
  };
  /** @param {string} id @returns {[string, (point: Point) => string, "number"]} */
  const column = (id) => [metric(id).name, (point) => metric(id).write(measure(id, point)), "number"];
  const margin = (/** @type {string} */ id) =>
    metric(id).write(Math.abs(measure(id, baseline) - measure(id, recorded)));
  /** @param {Point} point */
  const fromBaseline = (point) => {
    const change = measure(spent, point) - measure(spent, baseline);
    return change === 0 ? "same" : signed(change, write);
  };
  const best = points.filter((point) => point.on_frontier);
  const legend = [
    ["●", "on the frontier"],
    ["○", "beaten"],
    ["◇", "baseline"],
    ["×", "recorded"],
  ].map(([sign, meaning]) => h("li", {}, h("b", {}, sign), meaning));
  const caption = `The frontier holds ${best.length} of ${count(points.length, "point")}: no other spends less without more waiting. The margin is ${margin(spent)} in ${name.toLowerCase()} and ${margin("wait-total")} in waiting; a smaller difference means little.`;
  return [
    doubts(result),
    card(
      `${name} against waiting`,
      h("figure", { class: "chart" }, scatter(result, spent), h("p", { class: "muted" }, caption)),
      h("ul", { class: "legend" }, legend),
    ),
    card(
      "Points",
      table(
        [...best, ...points.filter((point) => !point.on_frontier)],
        [
          ["#", (it) => points.indexOf(it) + 1, "number"],
          ["Frontier", (it) => (it.on_frontier ? badge("good", "on it") : "beaten"), "tight"],
          ...spending.map(column),
          ["To baseline", (it) => fromBaseline(it), "number"],
          column("wait-total"),
          column("evictions"),
          ["Flags", (it) => it.flags.map((flag) => h("code", { class: "line" }, flag)), "wide"],
          ["Use", uses, "tight"],
        ],
      ),
    ),
    differences(result),
    assumptions(result),
  ];
}

/** @param {Frontier} result @param {string} spent */
function scatter({ points, baseline, recorded }, spent) {
  const runs = [...points, baseline, recorded].sort((a, b) => measure(spent, a) - measure(spent, b));
  const isBest = (/** @type {Measures} */ run) => points.some((point) => point === run && point.on_frontier);
  /** @type {uPlot.AlignedData} */
  const data = [
    runs.map((run) => measure(spent, run)),
    runs.map((run) => run.wait_total),
    runs.map((run) => (isBest(run) ? run.wait_total : null)),
  ];
  /** @type {(ends: number[]) => uPlot.Range.MinMax} */
  const padded = (values) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const room = Math.max((most - least) / 8, most / 100) || 1;
    return [Math.max(0, least - room), most + room];
  };

  /** @param {uPlot} plot */
  const drawPoints = (plot) => {
    const { ctx } = plot;
    const scale = uPlot.pxRatio;
    /** @param {Measures} run */
    const place = (run) => ({
      x: plot.valToPos(measure(spent, run), "x", true),
      y: plot.valToPos(run.wait_total, "y", true),
    });
    /** @param {string} text @param {{x: number, y: number}} at @param {string} ink */
    const write = (text, { x, y }, ink, size = 18) => {
      Object.assign(ctx, {
        fillStyle: colour(ink),
        font: `${size * scale}px ${getComputedStyle(plot.root).fontFamily}`,
      });
      ctx.fillText(text, x, y);
    };
    ctx.save();
    Object.assign(ctx, { textAlign: "center", textBaseline: "middle" });
    /** @type {{x: number, y: number, numbers: number[]}[]} */
    const crowds = [];
    for (const [at, point] of points.entries()) {
      const { x, y } = place(point);
      write(point.on_frontier ? "●" : "○", { x, y }, point.on_frontier ? "accent" : "muted", 22);
      const crowd = crowds.find((it) => Math.hypot(it.x - x, it.y - y) < CROWD * scale);
      if (crowd) crowd.numbers.push(at + 1);
      else crowds.push({ x, y, numbers: [at + 1] });
    }
    write("◇", place(baseline), "text", 30);
    write("×", place(recorded), "text");
    for (const { x, y, numbers } of crowds) {
      const label = numbers.length > 3 ? `${numbers[0]} and ${numbers.length - 1} more` : numbers.join(", ");
      write(label, { x, y: y + CROWD * scale }, "text", 11);
    }
    ctx.restore();
  };

  const box = plotBox(280, (size, box) => {
    /** @param {string} id @returns {uPlot.Axis} */
    const axis = (id) => ({
      ...axisStyle(),
      label: metric(id).name,
      labelSize: 20,
      values: (_, ticks) => ticks.map((tick) => metric(id).write(tick)),
    });
    const hidden = { points: { show: false } };
    /** @type {uPlot.Options} */
    const options = {
      ...size,
      legend: { show: false },
      cursor: { show: false },
      padding: [12, 24, 0, 0],
      scales: {
        x: { time: false, range: padded(runs.map((run) => measure(spent, run))) },
        y: { range: padded(runs.map((run) => run.wait_total)) },
      },
      axes: [
        { ...axis(spent), size: 26, space: 80 },
        { ...axis("wait-total"), size: GUTTER - 20, incrs: WAIT_STEPS },
      ],
      series: [
        {},
        { ...hidden, paths: () => null },
        { ...hidden, ...seriesStyle({ colour: "accent" }), spanGaps: true },
      ],
      hooks: { draw: [drawPoints] },
    };
    return new uPlot(options, data, box);
  });
  return Object.assign(box, { role: "img", ariaLabel: "The points of the table below, by spending and total wait" });
}
