// The story of a pod, a workload or a node.

import { ask } from "../api.js";
import { h, joined } from "../dom.js";
import { capitalised, costOf, count, duration, figure, iso, millis, stamp } from "../format.js";
import { decisionLink, momentLink, nodeLink, podHref, podLink, timelineHref, workloadLink } from "../links.js";
import { card, caveats, evidenceTable, sentences, stats } from "../parts.js";
import { momentPicker } from "../pickers.js";
import { waterfall } from "./waterfall.js";

/** @import { Explanation, NodeStory } from "../answers.js" */

/** @type {import("../main.js").View} */
export const explain = {
  section: "",
  title: (params) => params.get("subject") ?? "Explain",
  tools: momentPicker,
  async load({ params, signal, settle }) {
    const subject = params.has("uid") ? `pod/${params.get("uid")}` : params.get("subject");
    const answer = await ask("explain", { subject, at: params.get("at") }, signal);
    const { at, pod, node, evidence } = answer;
    settle(`As things stood at ${stamp(at)} UTC`, { at: iso(at) });
    const { since, until } = pod?.wait ?? { since: node?.joined ?? at, until: node?.gone ?? at };
    const sequel = pod?.pending && params.has("at") && h("a", { href: podHref(pod.pod) }, "How it ended");
    return [
      node ? nodeFigures(node, at) : waitFigures(answer),
      caveats(answer.caveats, at),
      card("Story", h("div", { class: "lead" }, sentences(answer.summary, at)), [
        sequel,
        h("a", { href: timelineHref(since, until) }, "On the timeline"),
      ]),
      pod && pod.waterfall.length > 0 && card("Where the waiting went", waterfall(pod), podLink(pod.pod, at)),
      pod && pod.remedies.length > 0 && card("Any of these fixes it", sentences(pod.remedies.map(capitalised))),
      node && nodePods(node),
      evidence.length > 0 && card("Evidence", evidenceTable(evidence, at)),
    ];
  },
};

/** @param {Explanation} explanation */
function waitFigures({ at, pod, workload }) {
  const hasWaited = pod && (pod.pending || pod.waterfall.length > 0);
  return stats([
    typeof workload?.replicas === "number" && { label: "Replicas", value: figure(workload.replicas) },
    workload && { label: "Pending pods", value: figure(workload.pending), alarming: workload.pending > 0 },
    pod && {
      label: workload ? "Longest wait" : "Wait",
      value: hasWaited ? duration(millis(pod.wait.until) - millis(pod.wait.since)) : "–",
      detail: hasWaited && ["from ", momentLink(pod.wait.since, at)],
    },
    pod && { label: "Went to", value: pod.node ? nodeLink(pod.node, at) : pod.pending ? "still pending" : "no node" },
    pod && !workload && { label: "Workload", value: workloadLink(pod.workload, at) },
  ]);
}

/** @param {NodeStory} node @param {string} at */
function nodeFigures({ group, instance, joined, gone, bought_by, removed_by_tidelog, bill }, at) {
  return stats([
    { label: "Group", value: group ?? "none", detail: instance },
    { label: "Joined", value: momentLink(joined, at), detail: bought_by && ["bought by ", decisionLink(bought_by)] },
    {
      label: "Gone",
      value: gone ? momentLink(gone, at) : "still there",
      detail: gone && (removed_by_tidelog ? "removed by tidelog" : "not removed by tidelog"),
      alarming: Boolean(gone) && !removed_by_tidelog,
    },
    { label: "Cost", value: costOf(bill), detail: `${figure(bill.node_hours)} node-hours` },
  ]);
}

/** @param {NodeStory} node */
function nodePods({ causes, evicted, joined: since, ready }) {
  const bought = causes.map((it) => [`${count(it.pods, "pod")} of `, workloadLink(it.workload, ready ?? since)]);
  const rows = [
    bought.length > 0 && h("li", {}, "Bought for ", joined(bought, ", ")),
    evicted.length > 0 &&
      h(
        "li",
        {},
        "Evicted ",
        joined(
          evicted.map((pod) => podLink(pod)),
          ", ",
        ),
      ),
  ];
  return rows.some(Boolean) && card("Pods", h("ul", { class: "sentences" }, rows));
}
