// The cluster at one time: its groups and nodes, how full they were, and what waited.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import {
  count,
  duration,
  figure,
  iso,
  MINUTE,
  millis,
  percent,
  RESOURCES,
  SECOND,
  signed,
  stamp,
  sum,
} from "../format.js";
import { nodeLink, podLink, prose, subjectHref, timelineHref, workloadLink } from "../links.js";
import { loadAxis, nodesChart, pendingChart } from "../load-charts.js";
import { badge, card, caveats, choices, columns, fullnessStat, meter, sentences, stats, table } from "../parts.js";
import { momentPicker } from "../pickers.js";
import { here, href } from "../route.js";
import { empty } from "../states.js";
import { decisionTable } from "./decisions.js";

/** @import { Chronicle, Fullness, NodeState, Resource, Snapshot } from "../answers.js" */

const STEPS = [-10 * MINUTE, -MINUTE, -10 * SECOND, 10 * SECOND, MINUTE, 10 * MINUTE];
const MANY_NODES = 100;
const SURROUNDINGS = 30 * MINUTE;

/** @type {import("../main.js").View} */
export const moment = {
  section: "Cluster",
  title: () => "Cluster",
  tools: momentPicker,
  async load({ params, signal, settle }) {
    const snapshot = await ask("state", { at: params.get("at"), nodes: true }, signal);
    const at = millis(snapshot.at);
    const [around, before] = await Promise.all([
      ask("audit/timeline", { since: iso(at - SURROUNDINGS), until: iso(at + SURROUNDINGS) }, signal),
      ask("decisions", { until: iso(at + 1), level: "info", limit: 5 }, signal),
    ]);
    settle(`As it was at ${stamp(at)} UTC`, { at: iso(at) });
    return [
      figures(snapshot),
      caveats(snapshot.caveats, at),
      columns(card("Summary", sentences(snapshot.summary, at)), surroundings(around, snapshot.at)),
      waiting(snapshot),
      groups(snapshot),
      nodes(snapshot),
      before.items.length > 0 && card("The last decisions", decisionTable(before.items, at)),
    ];
  },
};

/** @param {Snapshot} snapshot */
function figures({ nodes, groups, workloads }) {
  /** @param {Resource} resource */
  const fullness = (resource) => {
    const has = sum(nodes.map((node) => node.allocatable[resource]));
    return has > 0 && fullnessStat(resource, sum(nodes.map((node) => node.requested[resource])), has);
  };
  const ready = nodes.filter((node) => node.readiness === "ready").length;
  const pending = sum(workloads.map((it) => it.pending));
  const waiters = count(workloads.filter((it) => it.pending > 0).length, "workload");
  return stats([
    {
      label: "Nodes",
      value: figure(nodes.length),
      detail: `${figure(ready)} ready, ${sum(groups.map((it) => it.upcoming))} on the way`,
    },
    {
      label: "Pods on nodes",
      value: figure(sum(workloads.map((it) => it.placed))),
      detail: count(workloads.length, "workload"),
    },
    { label: "Pending pods", value: figure(pending), detail: pending > 0 && `of ${waiters}`, alarming: pending > 0 },
    fullness("millicores"),
    fullness("memory"),
    fullness("gpus"),
  ]);
}

/** @param {Chronicle} chronicle @param {string} at */
function surroundings(chronicle, at) {
  const axis = loadAxis(chronicle, (period) => href("timeline", period), at);
  const steps = STEPS.filter((step) => millis(at) + step >= axis.since && millis(at) + step <= axis.until);
  return card(
    "Around then",
    [
      axis.chart({ ...nodesChart(chronicle), height: 72 }),
      axis.chart({ ...pendingChart(chronicle), height: 88, labelled: true }),
    ],
    [
      choices(
        "Step",
        steps.map((step) => [signed(step, duration), here({ at: iso(millis(at) + step) }), false]),
      ),
      h("a", { href: timelineHref(at) }, "On the timeline"),
    ],
  );
}

/** @param {Snapshot} snapshot */
function waiting({ at, workloads }) {
  const rows = workloads.filter((it) => it.pending > 0).sort((a, b) => b.pending - a.pending);
  if (rows.length === 0) {
    return card("Waiting", empty("No pod was waiting", "Click a spike of pending pods to see who was."));
  }
  return card(
    "Waiting",
    table(rows, [
      ["Workload", (it) => workloadLink(it.workload, at), "tight"],
      ["Pods", (it) => figure(it.pending), "number"],
      ["Oldest", (it) => it.oldest && podLink(it.oldest.pod, at), "tight"],
      ["For", (it) => it.oldest && duration(millis(at) - millis(it.oldest.since)), "number"],
      ["Why", (it) => prose(it.why ?? "no verdict yet", at), "wide"],
    ]),
  );
}

/** @param {Resource} resource */
const meterOf = (resource) => (/** @type {Fullness} */ it) => meter(it.requested[resource], it.allocatable[resource]);

/** @param {Snapshot} snapshot */
function groups({ at, groups, nodes }) {
  if (groups.length === 0) {
    return card("Groups", empty("No group was known", "If that lasts, check the cloud provider’s settings."));
  }
  const byGroup = Map.groupBy(nodes, (node) => node.group);
  /** The keyboard has the table of nodes, so tiles are not tab stops. @param {NodeState} node */
  const tile = (node) => {
    const share = shareOf(node);
    const title = `${node.name}: ${node.readiness}, ${percent(share, 1)} full`;
    const style = node.readiness === "ready" ? "tile" : "tile unready";
    return h("a", { class: style, href: subjectHref(`node/${node.name}`, at), title, tabindex: -1, "--share": share });
  };
  /** @param {import("../answers.js").GroupState} group */
  const members = ({ name, upcoming, trouble }) => {
    const own = (byGroup.get(name) ?? []).toSorted((a, b) => shareOf(b) - shareOf(a));
    const coming = Array.from({ length: upcoming }, () => h("span", { class: "tile coming", title: "On its way" }));
    return [
      h("div", { class: nodes.length > MANY_NODES ? "tiles many" : "tiles" }, own.map(tile), coming),
      trouble && badge("bad", prose(`It ${trouble}`, at)),
    ];
  };
  return card(
    "Groups",
    table(groups, [
      ["Group", (it) => h("strong", {}, it.name), "tight"],
      ["Ready", (it) => figure(it.ready), "number"],
      ["Coming", (it) => figure(it.upcoming), "number"],
      ["Unneeded", (it) => figure(it.unneeded), "number"],
      ["Target", (it) => figure(it.target), "number"],
      ["Limits", (it) => `${it.min}–${it.max}`, "number"],
      ["CPU", meterOf("millicores")],
      ["Memory", meterOf("memory")],
      ["Nodes, by how full", members, "wide"],
    ]),
  );
}

/** Of its scarcest resource. @param {NodeState} node */
function shareOf({ requested, allocatable }) {
  const resources = /** @type {Resource[]} */ (Object.keys(RESOURCES));
  return Math.min(1, Math.max(...resources.map((it) => requested[it] / (allocatable[it] || Number.POSITIVE_INFINITY))));
}

/** @param {Snapshot} snapshot */
function nodes({ at, nodes }) {
  const list = h("div");
  const emptiestFirst = nodes.toSorted((a, b) => shareOf(a) - shareOf(b));
  /** @returns {void} */
  const show = () => {
    const text = filter.value.trim().toLowerCase();
    const rows = emptiestFirst.filter((it) =>
      `${it.name} ${it.group} ${it.readiness} ${it.why}`.toLowerCase().includes(text),
    );
    if (rows.length === 0) return fill(list, empty("No node", text ? "Shorten the filter." : "Try a later time."));
    fill(
      list,
      table(rows, [
        ["Node", (it) => nodeLink(it.name, at), "tight"],
        ["Group", (it) => it.group ?? "none", "tight"],
        ["State", (it) => (it.readiness === "ready" ? "ready" : badge("doubt", it.readiness)), "tight"],
        ["Pods", (it) => it.pods, "number"],
        ["CPU", meterOf("millicores")],
        ["Memory", meterOf("memory")],
        ["Why it stays", (it) => prose(it.why ?? "", at), "wide"],
      ]),
    );
  };
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter nodes", oninput: show });
  show();
  return card("Nodes", list, [h("span", { class: "hint" }, "The emptiest first."), filter]);
}
