// One decision: its trigger, its options, and what came of it.

import { ask, call } from "../api.js";
import { h, joined } from "../dom.js";
import { duration, figure, millis, signed, stamp } from "../format.js";
import { momentHref, momentLink, nodeLink, prose, timelineHref } from "../links.js";
import { badge, card, caveats, evidenceTable, sentences, table } from "../parts.js";
import { empty } from "../states.js";
import { decisionTable, headlines, kindOf } from "./decisions.js";

/** @import { Contender, Decision, Reasoning, Step } from "../answers.js" */

/** @type {Record<string, "good" | "bad">} */
const OUTCOMES = { done: "good", landed: "good", failed: "bad", lost: "bad", withheld: "bad" };

/** @type {import("../main.js").View} */
export const decision = {
  section: "Decisions",
  title: (params) => `Decision ${params.get("id")?.slice(0, 8) ?? ""}`,
  async load({ params, signal, settle }) {
    const path = `decisions/${encodeURIComponent(params.get("id") ?? "")}`;
    /** @type {[Decision, Reasoning]} */
    const [decision, reasoning] = await Promise.all([call(path, { signal }), call(`${path}/why`, { signal })]);
    const { id, time, position, plan, build, policy } = decision;
    const groups = new Set([...plan.purchases, ...plan.removals].map((it) => it.group));
    const group = groups.size === 1 ? [...groups][0] : null;
    const later = await ask("decisions", { group, cursor: position, order: "oldest", level: "info", limit: 3 }, signal);
    settle(`${kindOf(decision)} at ${stamp(time)} UTC · event ${position} · build ${build} · policy ${policy}`, { id });

    const gist = headlines(decision);
    const details = decision.lines.filter((line) => !gist.includes(line));
    const texts = (/** @type {typeof gist} */ lines) => lines.map((line) => line.text);
    return [
      card("What was decided", h("div", { class: "lead" }, sentences(texts(gist), time)), [
        h("a", { href: momentHref(time) }, "The cluster then"),
        h("a", { href: timelineHref(time) }, "On the timeline"),
      ]),
      caveats(reasoning.caveats, time),
      trigger(reasoning, time),
      options(reasoning, time),
      actions(decision),
      details.length > 0 && card("In detail", sentences(texts(details), time)),
      later.items.length > 0 &&
        card(group ? `What followed in group ${group}` : "What followed", decisionTable(later.items, time)),
    ];
  },
};

/** @param {Reasoning} reasoning @param {string} time */
function trigger({ evidence }, time) {
  const none = empty("The log names no earlier event", "Open “The cluster then” to see what it judged.");
  return card("Trigger", evidence.length > 0 ? evidenceTable(evidence, time) : none);
}

/** @param {Reasoning} reasoning @param {string} time */
function options({ rounds, ruled_out }, time) {
  /** @type {{group: string, round?: number, bid?: Contender, reasons?: string[]}[]} */
  const rows = [
    ...rounds.flatMap((bids, at) => bids.map((bid) => ({ group: bid.group, round: at + 1, bid }))),
    ...Object.entries(ruled_out).map(([group, reasons]) => ({ group, reasons })),
  ];
  if (rows.length === 0) return null;
  /** @param {(typeof rows)[number]} row */
  const reason = ({ bid, reasons = [] }) => {
    const sentences = reasons.map((it) => prose(it, time));
    return bid ? bid.lost_by && `by ${bid.lost_by}` : joined(sentences, "; ");
  };
  /** @param {(typeof rows)[number]} row */
  const result = ({ bid }) =>
    bid && !bid.lost_by ? badge("good", "Chosen") : badge("plain", bid ? "Lost" : "Ruled out");
  return card(
    "Options",
    table(rows, [
      rounds.length > 1 && ["Round", (it) => it.round, "number"],
      ["Group", (it) => h("strong", {}, it.group), "tight"],
      ["Result", result, "tight"],
      ["Nodes", (it) => it.bid && figure(it.bid.nodes), "number"],
      ["Pods", (it) => it.bid && figure(it.bid.pods), "number"],
      ["Scores, in order", (it) => it.bid?.scores.join(" · "), "tight"],
      ["Why not", reason, "wide"],
    ]),
    rows.some((it) => it.reasons) &&
      h("span", { class: "hint" }, "Why a group was ruled out is worked out anew from the log."),
  );
}

/** @param {Decision} decision */
function actions({ time, actions, removals, proposal }) {
  if (actions.length === 0) {
    const why = proposal ? "tidelog ran in shadow mode." : "It records a conclusion; what followed is below.";
    return card("Actions", empty("It took no action", why));
  }
  /** @param {Step<{type: string}>} outcome */
  const told = ({ data, text }) => h("div", {}, badge(OUTCOMES[data.type] ?? "doubt", text));
  /** @param {Step<unknown>} start @param {Step<unknown> | undefined} end */
  const between = (start, end) => end && duration(millis(end.time) - millis(start.time));
  const after = (/** @type {Step<unknown>} */ step) => signed(millis(step.time) - millis(time), duration);
  return [
    card(
      "Actions",
      table(actions, [
        ["Time", (it) => momentLink(it.time, time), "tight"],
        ["After", after, "number"],
        ["Action", (it) => it.text, "half"],
        ["Took", (it) => between(it, it.outcomes.at(-1)), "number"],
        ["Outcome", (it) => (it.outcomes.length > 0 ? it.outcomes.map(told) : badge("plain", "under way")), "half"],
      ]),
    ),
    removals.length > 0 &&
      card(
        "Removals",
        table(removals, [
          ["Time", (it) => momentLink(it.time, time), "tight"],
          ["After", after, "number"],
          ["Node", (it) => nodeLink(it.data.node), "tight"],
          ["Outcome", (it) => badge(it.data.abandoned ? "doubt" : "good", it.text), "wide"],
        ]),
      ),
  ];
}
