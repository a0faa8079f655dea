// A pod's wait, leg by leg on one scale.

import { h } from "../dom.js";
import { duration, millis, percent } from "../format.js";
import { decisionLink, momentLink } from "../links.js";
import { table } from "../parts.js";

/** @import { Leg } from "../answers.js" */

const NAMES = {
  scheduler: "For the scheduler",
  decision: "For a decision",
  blocked: "Blocked",
  cloud: "For the cloud",
  boot: "For a node to boot",
};

/** @param {import("../answers.js").PodStory} story */
export function waterfall({ wait, waterfall: legs }) {
  const [start, whole] = [millis(wait.since), Math.max(1, millis(wait.until) - millis(wait.since))];
  const length = (/** @type {Leg} */ leg) => millis(leg.until) - millis(leg.since);
  /** @param {Leg} leg */
  const bar = ({ waited_for, since, until }) => {
    const [from, to] = [since, until].map((time) => (millis(time) - start) / whole);
    return h("div", { class: "track" }, h("span", { class: `leg ${waited_for}`, "--from": from, "--to": to }));
  };
  return table(legs, [
    ["From", (leg) => momentLink(leg.since, start), "tight"],
    ["Waited", (leg) => NAMES[leg.waited_for] ?? leg.waited_for, "tight"],
    ["Group", (leg) => leg.verdict?.group, "tight"],
    ["Length", (leg) => duration(length(leg)), "number"],
    ["Share", (leg) => percent(length(leg), whole), "number"],
    [`0 to ${duration(whole)}`, bar, "wide"],
    ["Decision", (leg) => decisionLink(leg.decision), "tight"],
  ]);
}
