// What the results of what-if and tune share: their figures' names, the change, and the assumptions.

import { h } from "../dom.js";
import { duration, figure, money, SECOND } from "../format.js";
import { card, caveats, sentences, table } from "../parts.js";

/** @import { Basis } from "../answers.js" */

const seconds = (/** @type {number} */ length) => duration(length * SECOND);

/** @type {Record<string, {name: string, write: (figure: number) => string}>} */
const METRICS = {
  cost: { name: "Cost", write: money },
  "node-hours": { name: "Node-hours", write: figure },
  "core-hours": { name: "Core-hours", write: figure },
  "gpu-hours": { name: "GPU-hours", write: figure },
  "wait-median": { name: "Median wait", write: seconds },
  "wait-p99": { name: "Wait, p99", write: seconds },
  "wait-total": { name: "Total wait", write: seconds },
  evictions: { name: "Evictions", write: figure },
  churn: { name: "Nodes added and removed", write: figure },
};

/** @param {string} id */
export const metric = (id) => METRICS[id] ?? { name: id, write: figure };

/** @param {Basis} basis @param {import("../dom.js").Child} [aside] */
export function differences({ differences }, aside) {
  const rows = table(differences, [
    ["Setting", (it) => h("code", {}, it.setting), "tight"],
    ["Recorded", (it) => it.recorded, "half"],
    ["What-if", (it) => h("strong", {}, it.changed), "half"],
  ]);
  return differences.length > 0 && card("The change", rows, aside);
}

/** @param {Basis} basis */
export function doubts({ notes, gaps }) {
  const lost = gaps.map((it) => `Demand is taken to have stood still from ${it.from} to ${it.until}: ${it.cause}.`);
  return caveats([...notes, ...lost]);
}

/** @param {Basis} basis */
export const assumptions = (basis) => card("Assumptions", sentences(basis.assumptions));
