// A period's decisions, newest first.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { dayOf, iso, periodText } from "../format.js";
import { decisionLink, momentLink, prose } from "../links.js";
import { badge, card, choices, PAGE_ROWS, table } from "../parts.js";
import { periodOf, periodPicker } from "../pickers.js";
import { here } from "../route.js";
import { empty } from "../states.js";

/** @import { DecisionSummary } from "../answers.js" */

const MOST_LINES = 3;

/** In the order of the API's kinds, which is the gravest first. @type {Record<string, string>} */
const KINDS = {
  scale_up: "Scale-up",
  scale_down: "Scale-down",
  setback: "Backoff",
  discard: "Discard",
  cancellation: "Cancellation",
  reprieve: "Reprieve",
  pod_verdict: "Verdict on pods",
  node_verdict: "Verdict on nodes",
  headroom: "Headroom",
  replacement: "Replacement",
  retraction: "Replacement given up",
  slow_launch: "Slow launch",
};
const FILTERS = ["scale_up", "scale_down", "setback", "pod_verdict", "node_verdict"];

/** @type {import("../main.js").View} */
export const decisions = {
  section: "Decisions",
  title: () => "Decisions",
  tools: periodPicker,
  async load({ params, signal, settle }) {
    const [kind, cursor] = [params.get("kind"), params.get("cursor")];
    const [{ items, next }, { since, until }] = await Promise.all([
      ask("decisions", { ...periodOf(params), kind, cursor, limit: PAGE_ROWS }, signal),
      // A page does not say what times a period such as 24h came to.
      ask("audit/changes", periodOf(params), signal),
    ]);
    settle(periodText({ since, until }), { since: iso(since), until: iso(until) });
    const filter = choices(
      "Kind",
      [null, ...FILTERS].map((it) => [KINDS[it ?? ""] ?? "All", here({ kind: it, cursor: null }), it === kind]),
    );
    const none = empty("No such decision in this period", "A quiet cluster records none. Choose a longer period.");
    const pages = [
      cursor && h("a", { href: here({ cursor: null }) }, "‹ Newest"),
      next !== null && h("a", { href: here({ cursor: next }) }, "Older ›"),
    ];
    return [
      card("Newest first", items.length > 0 ? decisionTable(items, dayOf({ since, until })) : none, filter),
      h("div", { class: "row" }, pages),
    ];
  },
};

/** @param {DecisionSummary} decision */
export function kindOf({ kinds: [kind = ""], proposal }) {
  return `${KINDS[kind] ?? kind}${proposal ? ", proposed" : ""}`;
}

/** Its lines without the details, unless it has nothing else. @param {DecisionSummary} decision */
export function headlines({ lines }) {
  const grave = lines.filter((line) => line.level !== "detail");
  return grave.length > 0 ? grave : lines;
}

/** @param {DecisionSummary[]} items @param {import("../format.js").Time} [near] */
export function decisionTable(items, near) {
  /** @param {DecisionSummary} decision */
  const gist = (decision) => {
    const lines = headlines(decision);
    return [
      lines.slice(0, MOST_LINES).map((line) => h("div", {}, prose(line.text, decision.time))),
      lines.length > MOST_LINES && h("div", { class: "muted" }, `and ${lines.length - MOST_LINES} more`),
    ];
  };
  const isGrave = (/** @type {DecisionSummary} */ it) => it.lines.some((line) => line.level === "warning");
  return table(items, [
    ["Time", (it) => momentLink(it.time, near), "tight"],
    ["Kind", (it) => (isGrave(it) ? badge("doubt", kindOf(it)) : kindOf(it)), "tight"],
    ["What was decided", gist, "wide"],
    ["Decision", (it) => decisionLink(it.id), "tight"],
  ]);
}
