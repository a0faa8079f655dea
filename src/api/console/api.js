// Calls to the public API. Paths are relative, so that the console also works behind a proxy's prefix.

import { query } from "./route.js";
import { askForToken, token } from "./token.js";

/** @import * as Answers from "./answers.js" */

/**
 * @typedef {{
 *   "audit/timeline": Answers.Chronicle,
 *   "audit/blockers": Answers.BlockerRanking,
 *   "audit/changes": Answers.Period,
 *   "audit/settings": Answers.Settings,
 *   state: Answers.Snapshot,
 *   explain: Answers.Explanation,
 *   find: Answers.Matches,
 *   decisions: Answers.DecisionPage,
 * }} Questions
 */

/** The message is the API's `detail`: the cause and the fix. The status is 0 if there was no answer. */
export class Problem extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * @template {keyof Questions} Name
 * @param {Name} question
 * @param {import("./route.js").Params} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<Questions[Name]>}
 */
export function ask(question, params, signal) {
  return call(question + query(params), { signal });
}

/**
 * @param {string} path Under /v1.
 * @param {{method?: string, body?: object, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function call(path, { method = "GET", body, signal } = {}) {
  for (;;) {
    const sent = token();
    const headers = new Headers({ Accept: "application/json" });
    if (sent) headers.set("Authorization", `Bearer ${sent}`);
    if (body) headers.set("Content-Type", "application/json");
    const { status, text } = await send(`v1/${path}`, { method, headers, signal, body: JSON.stringify(body) });
    if (status < 300) return text ? JSON.parse(text) : null;
    const problem = new Problem(status, detailOf(text) ?? `the server, or a proxy before it, answered ${status}`);
    if (status !== 401) throw problem;
    // Another call may have got a new token meanwhile.
    if (token() === sent && !(await askForToken(sent && problem.message))) throw problem;
  }
}

/** @param {string} url @param {RequestInit} request */
async function send(url, request) {
  try {
    const response = await fetch(url, request);
    return { status: response.status, text: await response.text() };
  } catch {
    request.signal?.throwIfAborted();
    throw new Problem(0, "check that tidelog is running, and that kubectl port-forward still is, if you use it");
  }
}

/** @param {string} text @returns {string | undefined} */
function detailOf(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return undefined;
  }
}

/** Rejects once `signal` is aborted. @param {number} length @param {AbortSignal} signal */
export async function pause(length, signal) {
  await new Promise((resolve) => setTimeout(resolve, length));
  signal.throwIfAborted();
}
