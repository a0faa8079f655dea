// A what-if's result: the three runs on the same charts, and their totals with the margin.

import { fill, h } from "../dom.js";
import { figure, iso, MINUTE, millis, signed } from "../format.js";
import { badge, card, caveats, copyButton, stats, table } from "../parts.js";
import { TimeAxis } from "../time-chart.js";
import { assumptions, differences, doubts, metric } from "./replay-basis.js";

/** @import { Comparison, Curve, Prediction } from "../answers.js" */

const HEADLINE = ["cost", "node-hours", "wait-total", "evictions"];

/** @param {Prediction} result @param {URLSearchParams} params */
export function prediction(result, params) {
  const flags = params.getAll("flag");
  const comparisons = result.comparisons.filter((it) => it.metric !== "gpu-hours" || it.recorded + it.changed > 0);
  const isPriced = comparisons.some((it) => it.metric === "cost");
  const headline = (/** @type {Comparison} */ it) => {
    const { name, write } = metric(it.metric);
    return {
      label: name,
      value: change(it),
      detail: `${write(it.baseline)} → ${write(it.changed)}, margin ${write(it.margin)}`,
    };
  };
  return [
    stats(comparisons.filter((it) => HEADLINE.includes(it.metric)).map(headline)),
    doubts(result),
    caveats([
      ...(result.differences.length > 0 ? [] : ["The settings are the recorded ones, so this shows only the margin."]),
      ...(isPriced ? [] : ["There is no cost, since not every group in use has a price. Give one in the form."]),
    ]),
    differences(result, flags.length > 0 && copyButton("Copy flags", () => flags.join(" "))),
    charts(result, isPriced),
    card(
      "Totals",
      totals(comparisons),
      h(
        "span",
        { class: "hint" },
        "The baseline is the recorded settings, simulated. Its distance from the record is the margin.",
      ),
    ),
    assumptions(result),
  ];
}

/** @param {Comparison} comparison */
function change({ metric: id, change, baseline }) {
  if (change === 0) return "no change";
  const share = baseline > 0 ? ` (${signed((100 * change) / baseline, (size) => figure(size, 1))}%)` : "";
  return signed(change, metric(id).write) + share;
}

/** @param {Comparison[]} comparisons */
function totals(comparisons) {
  /** @param {"recorded" | "baseline" | "changed" | "margin"} run */
  const of = (run) => (/** @type {Comparison} */ it) => metric(it.metric).write(it[run]);
  /** @param {Comparison} comparison */
  const reading = ({ change, margin }) => {
    if (change === 0) return null;
    if (Math.abs(change) <= margin) return badge("plain", "inside the margin");
    return change < 0 ? badge("good", "lower") : badge("doubt", "higher");
  };
  return table(comparisons, [
    ["Figure", (it) => metric(it.metric).name, "tight"],
    ["Recorded", of("recorded"), "number"],
    ["Baseline", of("baseline"), "number"],
    ["What-if", of("changed"), "number"],
    ["Change", (it) => h("strong", {}, change(it)), "number"],
    ["Margin", of("margin"), "number"],
    ["Reading", reading, "wide"],
  ]);
}

/** Zooming here only enlarges the result, and runs nothing. @param {Prediction} result @param {boolean} isPriced */
function charts({ curves, since, until }, isPriced) {
  const place = h("div");
  const [first, last] = [millis(since), millis(until)];
  /** @param {keyof Curve} figure */
  const series = (figure) => [
    { label: "recorded", values: curves.recorded[figure], colour: "faint", hatching: 0, width: 1 },
    { label: "baseline", values: curves.baseline[figure], colour: "muted", dash: [2, 3] },
    { label: "what-if", values: curves.changed[figure], colour: "accent", width: 2 },
  ];
  /** @param {number} from @param {number} to */
  const draw = (from, to) => {
    const start = Math.max(first, Math.min(from, last - MINUTE));
    const period = { since: iso(start), until: iso(Math.min(last, Math.max(to, start + MINUTE))) };
    const axis = new TimeAxis({ ...period, times: curves.times }, { onZoom: draw });
    const whole = h("button", { type: "button", onclick: () => draw(first, last) }, "Whole period");
    const plots = [
      axis.chart({ title: "Nodes", series: series("nodes"), height: 120 }),
      isPriced && axis.chart({ title: "Cost an hour", series: series("hourly_cost"), height: 100, fractional: true }),
      axis.chart({ title: "Pods without a node", series: series("waiting"), height: 110, labelled: true }),
    ];
    const hint = h("span", { class: "hint" }, `Steps of ${curves.step}. Drag to zoom.`);
    fill(place, card("Recorded and what-if", plots, [axis.readout, hint, (from > first || to < last) && whole]));
  };
  draw(first, last);
  return place;
}
