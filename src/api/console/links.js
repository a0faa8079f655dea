// Links between the views.

import { h } from "./dom.js";
import { briefStamp, iso, MINUTE, millis } from "./format.js";
import { href } from "./route.js";

/** @import { Pod } from "./answers.js" */
/** @import { Time } from "./format.js" */

/** A time, a workload, or a flag. */
const NOTABLE =
  /(\d{4}-\d\d-\d\dT[\d:.]+Z)|\b((?:deployment|statefulset|daemonset|replicaset|job|cronjob)\/[\w-]+\/[\w.-]*\w)|(?<![\w-])(--[a-z][a-z-]+)/g;

/** @param {Time} at */
export const momentHref = (at) => href("moment", { at: iso(at) });

/** @param {string} id */
export const decisionHref = (id) => href("decision", { id });

/** The timeline with some room on both sides. @param {Time} since @param {Time} until */
export function timelineHref(since, until = since) {
  const room = Math.max(10 * MINUTE, (millis(until) - millis(since)) / 4);
  const minute = (/** @type {number} */ time) => iso(Math.round(time / MINUTE) * MINUTE);
  return href("timeline", { since: minute(millis(since) - room), until: minute(millis(until) + room) });
}

/** @param {Time} at @param {Time} [near] */
export function momentLink(at, near) {
  return h("a", { class: "time", href: momentHref(at), title: `The cluster at ${iso(at)}` }, briefStamp(at, near));
}

/** @param {string | null} id */
export function decisionLink(id) {
  return id && h("a", { class: "id", href: decisionHref(id), title: "The decision" }, id.slice(0, 8));
}

/** @param {string} subject @param {Time} [at] */
export const subjectHref = (subject, at) => href("explain", { subject, at: at && iso(at) });

/** @param {string} name @param {Time} [at] */
export const nodeLink = (name, at) => h("a", { href: subjectHref(`node/${name}`, at) }, name);

/** With its uid, since a StatefulSet gives the name to the next pod. @param {Pod} pod @param {Time} [at] */
export function podHref({ namespace, name, uid }, at) {
  return href("explain", { subject: `pod/${namespace}/${name}`, uid, at: at && iso(at) });
}

/** @param {Pod} pod @param {Time} [at] */
export const podLink = (pod, at) => h("a", { href: podHref(pod, at) }, `${pod.namespace}/${pod.name}`);

/** @param {import("./answers.js").Workload} workload @param {Time} [at] */
export function workloadLink({ kind, namespace, name }, at) {
  const subject = `${kind}/${namespace}/${name}`;
  return name ? h("a", { href: subjectHref(subject, at) }, subject) : `bare pods in ${namespace}`;
}

/**
 * One of the API's sentences, with short times, and with its workloads linked as they stood `at` that time.
 * @param {string} text
 * @param {Time} [at]
 */
export function prose(text, at) {
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: time, 2: workload, index } of text.matchAll(NOTABLE)) {
    if (time && Number.isNaN(millis(time))) continue;
    parts.push(text.slice(end, index));
    if (time) parts.push(h("time", { datetime: time, title: time }, briefStamp(time, at)));
    else parts.push(workload ? h("a", { href: subjectHref(workload, at) }, workload) : h("code", {}, whole));
    end = index + whole.length;
  }
  return [...parts, text.slice(end)];
}
