// The charts of a cluster's load, which the timeline and a moment's surroundings share.

import { iso, MINUTE, millis, RESOURCES, SECOND, sum } from "./format.js";
import { momentHref } from "./links.js";
import { MOST_AREAS } from "./plot.js";
import { go } from "./route.js";
import { TimeAxis } from "./time-chart.js";

/** @import { Chronicle, Resource } from "./answers.js" */
/** @import { Chart } from "./time-chart.js" */

/** The load is known by the minute, so a shorter period would show nothing more. */
export const SHORTEST_PERIOD = 5 * MINUTE;

/** @type {Map<string, number>} */
const lastLooks = new Map();

/**
 * The parameters of a period within the log. One that reaches the log's present follows it.
 * @param {Chronicle} chronicle
 * @param {number} since
 * @param {number} until
 */
export function zoomed({ log, live }, since, until) {
  const [first, last] = [millis(log.since), millis(log.until)];
  const length = Math.min(last - first, Math.max(SHORTEST_PERIOD, until - since));
  const start = Math.max(first, Math.min(last - length, (since + until - length) / 2));
  const end = Math.min(last, start + length);
  if (live && end > last - SECOND) return { since: `${Math.ceil(length / MINUTE)}m`, until: null };
  return { since: iso(Math.floor(start / SECOND) * SECOND), until: iso(Math.ceil(end / SECOND) * SECOND) };
}

/**
 * @param {Chronicle} chronicle
 * @param {(period: ReturnType<typeof zoomed>) => string} zoomHref
 * @param {string} [marker]
 */
export function loadAxis(chronicle, zoomHref, marker) {
  return new TimeAxis(chronicle, {
    onZoom: (since, until) => go(zoomHref(zoomed(chronicle, since, until))),
    onPick: (time) => go(momentHref(time)),
    // A merged mark also spans the time between its gaps.
    shaded: chronicle.marks.filter((mark) => mark.kind === "gap" && mark.count === 1),
    marker,
  });
}

/** @param {Chronicle} chronicle @param {number[][]} [columns] */
export function totalNodes({ times, nodes }, columns = Object.values(nodes)) {
  return times.map((_, step) => sum(columns.map((column) => column[step] ?? 0)));
}

/** The smallest groups share a layer if there are too many. @param {Chronicle} chronicle @returns {Omit<Chart, "height">} */
export function nodesChart(chronicle) {
  const groups = Object.entries(chronicle.nodes)
    .map(([name, values]) => ({ label: name || "no group", values, size: sum(values) }))
    .filter((group) => group.size > 0)
    .sort((a, b) => b.size - a.size);
  const rest = groups.length > MOST_AREAS ? groups.splice(MOST_AREAS - 1).map((group) => group.values) : [];
  const others = rest.length > 0 ? [{ label: `${rest.length} others`, values: totalNodes(chronicle, rest) }] : [];
  const layers = groups.length > 0 ? [...groups, ...others] : [{ label: "none", values: totalNodes(chronicle) }];
  const looks = looksOf(layers.map((layer) => layer.label));
  const series = layers.map((layer) => {
    const look = looks.get(layer.label);
    return { ...layer, colour: `series-${look}`, hatching: look };
  });
  return { title: "Nodes by group", stacked: true, series };
}

/** A layer keeps its look from one period to the next, if no other has it. @param {string[]} labels */
function looksOf(labels) {
  const free = new Set(Array(MOST_AREAS).keys());
  const newcomers = labels.filter((label) => !free.delete(lastLooks.get(label) ?? -1));
  const spare = [...free];
  for (const [at, label] of newcomers.entries()) lastLooks.set(label, spare[at] ?? 0);
  return lastLooks;
}

/** @param {Chronicle} chronicle @returns {Omit<Chart, "height">} */
export function pendingChart({ pending, pending_at }) {
  return {
    title: "Pending pods",
    series: [{ label: "most at once", values: pending, colour: "waiting", hatching: 0 }],
    // A spike is a pixel wide, and a click beside it would find nobody waiting.
    snap: (first, last) => {
      const near = pending_at.map((time, step) => ({ time, pods: pending[step] ?? 0 })).slice(first, last + 1);
      return near.filter((it) => it.time).sort((a, b) => b.pods - a.pods)[0]?.time;
    },
  };
}

/** @param {Chronicle} chronicle @param {Resource} resource @returns {Omit<Chart, "height">} */
export function capacityChart({ requested, allocatable }, resource) {
  const { unit, per } = RESOURCES[resource];
  const inUnits = (/** @type {number[]} */ amounts) => amounts.map((amount) => amount / per);
  return {
    title: `Capacity, in ${unit}`,
    series: [
      { label: "requested", values: inUnits(requested[resource]), colour: "accent", hatching: 0 },
      { label: "allocatable", values: inUnits(allocatable[resource]), colour: "muted", dash: [4, 3] },
    ],
  };
}
