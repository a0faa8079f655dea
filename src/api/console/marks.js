// A timeline's marks: a lane for each kind, and the same as a table.

import { fill, h } from "./dom.js";
import { briefStamp, dayOf, iso, millis, sum } from "./format.js";
import { decisionHref, decisionLink, momentHref, momentLink, prose } from "./links.js";
import { SHORTEST_PERIOD, zoomed } from "./load-charts.js";
import { table } from "./parts.js";
import { here, href } from "./route.js";

/** @import { Chronicle, Mark, MarkKind } from "./answers.js" */

/** @type {Record<MarkKind, string>} */
const KINDS = {
  scale_up: "Scale-up",
  scale_down: "Scale-down",
  failure: "Failure",
  backoff: "Backoff",
  change: "Config",
  restart: "Restart",
  gap: "Gap",
};

/** @param {Chronicle} chronicle @param {MarkKind[]} kinds */
export function countOf({ marks }, ...kinds) {
  return sum(marks.filter((mark) => kinds.includes(mark.kind)).map((mark) => mark.count));
}

/** @param {Chronicle} chronicle @param {import("./time-chart.js").TimeAxis} axis */
export function lanes(chronicle, axis) {
  const caption = h("span", { class: "hovered" });
  /** The keyboard has the table, so marks are not tab stops. @param {Mark} mark */
  const pin = (mark) => {
    const more = mark.count > 1 ? ` (and ${mark.count - 1} more)` : "";
    const text = `${briefStamp(mark.since, dayOf(chronicle))} ${mark.text}${more}`;
    const attributes = {
      class: `mark ${mark.kind}`,
      href: closerLook(chronicle, mark) ?? (mark.decision ? decisionHref(mark.decision) : momentHref(mark.since)),
      tabindex: -1,
      "aria-label": text,
      "--from": axis.share(mark.since),
      "--to": axis.share(mark.until),
      onmouseenter: () => fill(caption, prose(text, mark.since)),
      onmouseleave: () => fill(caption),
    };
    return h("a", attributes, h("i"));
  };
  const rows = Object.entries(KINDS).map(([kind, name]) => {
    const marks = chronicle.marks.filter((mark) => mark.kind === kind);
    return h(
      "div",
      { class: "lane", role: "group", "aria-label": name },
      h("span", {}, name),
      h("div", {}, marks.map(pin)),
    );
  });
  return h("figure", { class: "chart lanes" }, h("figcaption", {}, h("h3", {}, "Events"), caption), rows);
}

/** Newest first. @param {Chronicle} chronicle @param {Mark[]} marks */
export function markTable(chronicle, marks) {
  /** @param {Mark} mark */
  const rest = (mark) => {
    const all = href("decisions", { since: mark.since, until: iso(millis(mark.until) + 1) });
    const target = closerLook(chronicle, mark) ?? (mark.decision ? all : momentHref(mark.until));
    return [" (", h("a", { class: "tight", href: target }, `and ${mark.count - 1} more`), ")"];
  };
  return table(marks.toReversed(), [
    ["Time", (mark) => momentLink(mark.since, dayOf(chronicle)), "tight"],
    ["Kind", (mark) => h("span", { class: `kind ${mark.kind}` }, h("i"), KINDS[mark.kind]), "tight"],
    ["What happened", (mark) => [prose(mark.text, mark.since), mark.count > 1 && rest(mark)], "wide"],
    ["Decision", (mark) => decisionLink(mark.decision), "tight"],
  ]);
}

/** A zoom that parts a merged mark, if there can be one. @param {Chronicle} chronicle @param {Mark} mark */
function closerLook(chronicle, { count, since, until }) {
  const [from, to] = [millis(since), millis(until)];
  const room = Math.max((to - from) / 4, SHORTEST_PERIOD / 2);
  const isCloser = to - from + 2 * room < (millis(chronicle.until) - millis(chronicle.since)) / 1.5;
  return count > 1 && to > from && isCloser ? here(zoomed(chronicle, from - room, to + room)) : undefined;
}
