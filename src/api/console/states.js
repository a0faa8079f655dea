// Loading, empty and failed. Each says what to do.

import { Problem } from "./api.js";
import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { current, href, reload } from "./route.js";
import { signOut, token } from "./token.js";

/** @import { Children } from "./dom.js" */

/** @type {Record<number, string>} */
const HEADLINES = {
  0: "tidelog does not answer",
  400: "That cannot be asked",
  401: "A token is needed",
  403: "This is not allowed",
  404: "Not in the log",
  410: "No longer in the log",
  429: "tidelog is busy",
  503: "The log cannot be read just now",
};

export function loading() {
  const advice = h("p", { class: "late" }, "This is slow. A shorter period is quicker; tidelog gives up after 20 s.");
  return h("div", { class: "state loading", role: "status" }, h("strong", {}, "Reading the log…"), advice);
}

/** @param {string} headline @param {Children} advice */
export function empty(headline, ...advice) {
  return h("div", { class: "state" }, h("strong", {}, headline), h("p", {}, advice));
}

/** @param {unknown} error */
export function failed(error) {
  if (!(error instanceof Problem)) {
    reportError(error);
    return failure("The console failed", `${error}. Reload the page, and report this if it happens again`);
  }
  const { view, params } = current();

  const hasTime = ["since", "until", "at"].some((name) => params.has(name));
  const timeless = href(view, { subject: params.get("subject") });
  return failure(
    HEADLINES[error.status] ?? "tidelog could not answer",
    error.message,
    error.status === 403 && token() && h("button", { type: "button", onclick: signOut }, "Use another token"),
    hasTime && [400, 404, 410].includes(error.status) && h("a", { href: timeless }, "Go to the log’s present"),
  );
}

/** @param {string} headline @param {string} detail @param {Children} remedies */
function failure(headline, detail, ...remedies) {
  return h(
    "div",
    { class: "state failed", role: "alert" },
    h("strong", {}, headline),
    h("p", {}, `${detail.startsWith("tidelog") ? detail : capitalised(detail)}.`),
    h("div", { class: "row" }, h("button", { type: "button", onclick: reload }, "Try again"), remedies),
  );
}
