// What keeps nodes from going, ranked by cost, each with its fix.

import { ask } from "../api.js";
import { h, joined } from "../dom.js";
import { capitalised, costOf, count, dayOf, figure, iso, periodText, sum } from "../format.js";
import { nodeLink, prose } from "../links.js";
import { card, caveats, evidenceTable, meter, stats, table } from "../parts.js";
import { periodOf, periodPicker } from "../pickers.js";
import { href } from "../route.js";
import { empty } from "../states.js";

/** @import { Blocker, BlockerRanking } from "../answers.js" */

const MOST_BLOCKERS = 200;
const NAMED_NODES = 3;

/** @type {import("../main.js").View} */
export const waste = {
  section: "Waste",
  title: () => "Waste",
  tools: periodPicker,
  async load({ params, signal, settle }) {
    const ranking = await ask("audit/blockers", { ...periodOf(params), top: MOST_BLOCKERS }, signal);
    const { since, until, total, blockers, evidence } = ranking;
    settle(periodText(ranking), { since: iso(since), until: iso(until) });
    if (blockers.length === 0) {
      const none = empty("Nothing but their use kept nodes from going", "Choose a longer period to look further back.");
      return [caveats(ranking.caveats, dayOf(ranking)), card("What keeps nodes from going", none)];
    }
    const held = sum(blockers.map((it) => it.holding.length));
    return [
      stats([
        { label: "Cost of blocked nodes", value: costOf(total), detail: "in the provider’s currency" },
        { label: "Node-hours", value: figure(total.node_hours), detail: `of ${count(blockers.length, "blocker")}` },
        { label: "Nodes still held", value: figure(held), detail: "at the period’s end", alarming: held > 0 },
      ]),
      caveats(ranking.caveats, dayOf(ranking)),
      card("What keeps nodes from going", blockerTable(ranking)),
      card("Where each began its longest hold", evidenceTable(evidence, dayOf(ranking))),
    ];
  },
};

/** @param {BlockerRanking} ranking */
function blockerTable({ since, until, total, blockers }) {
  // The API ranks by hours unless all have a price.
  const byCost = total.cost !== null && total.unpriced_hours < 1e-6;
  const [cost, hours] = [(/** @type {Blocker} */ it) => it.cost ?? 0, (/** @type {Blocker} */ it) => it.node_hours];
  const most = Math.max(...blockers.map(byCost ? cost : hours));
  /** @param {Blocker} blocker */
  const fix = ({ remedy }) => {
    const replay = h(
      "a",
      { class: "tight", href: href("what-if", { since: iso(since), until: iso(until) }) },
      "Try it in a replay",
    );
    return [prose(`${capitalised(remedy)}. `), /--|minimum/.test(remedy) && !remedy.includes("`") && replay];
  };
  /** @param {Blocker} blocker */
  const held = ({ holding }) => {
    const named = holding.slice(0, NAMED_NODES).map((name) => nodeLink(name, until));
    return [
      joined(named, ", "),
      holding.length > NAMED_NODES && ` and ${holding.length - NAMED_NODES} more`,
      holding.length === 0 && "none",
    ];
  };
  return table(blockers, [
    ["#", (it) => blockers.indexOf(it) + 1, "number"],
    ["Cost", (it) => (byCost ? meter(cost(it), most, costOf(it)) : costOf(it)), "number"],
    ["Node-hours", (it) => (byCost ? figure(hours(it)) : meter(hours(it), most, figure(hours(it)))), "number"],
    ["Nodes", (it) => figure(it.nodes), "number"],
    ["Blocker", (it) => prose(it.what, until)],
    ["Fix", fix],
    ["Still holds", held],
  ]);
}
