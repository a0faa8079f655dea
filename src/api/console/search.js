// The one search box, for pods, workloads and nodes.

import { ask, pause } from "./api.js";
import { fill, h } from "./dom.js";
import { capitalised } from "./format.js";
import { current, go, href } from "./route.js";

/** @import { Match } from "./answers.js" */

/** A search folds a segment of the log, so it waits for a lull in the typing. */
const LULL = 200;

/** Keeps the time that the present view is about. @param {Match} match */
export const matchHref = ({ subject }) => href("explain", { subject, at: current().params.get("at") });

export function searchBox() {
  /** @type {Match[]} */
  let matches = [];
  let active = -1;
  let search = new AbortController();

  /** @param {Match[]} found @param {string} remark */
  const show = (found, remark) => {
    matches = found;
    const option = (/** @type {Match} */ match, /** @type {number} */ at) =>
      h(
        "li",
        { id: `match-${at}`, role: "option", onclick: () => leave(matchHref(match)) },
        match.subject,
        match.gone && h("span", { class: "muted" }, " gone"),
      );
    fill(list, found.map(option));
    fill(status, remark);
    popup.hidden = found.length === 0 && !remark;
    input.ariaExpanded = String(found.length > 0);
    activate(-1);
  };

  /** @param {number} at */
  const activate = (at) => {
    active = at;
    for (const [index, option] of [...list.children].entries()) option.ariaSelected = String(index === at);
    input.ariaActiveDescendantElement = list.children[at] ?? null;
    list.children[at]?.scrollIntoView({ block: "nearest" });
  };

  const close = () => {
    search.abort();
    show([], "");
  };

  /** @param {string} target */
  const leave = (target) => {
    close();
    input.value = "";
    go(target);
  };

  const oninput = async () => {
    const text = input.value.trim();
    if (!text) return close();
    search.abort();
    search = new AbortController();
    const { signal } = search;
    activate(-1);
    try {
      await pause(LULL, signal);
      const { matches, more } = await ask("find", { text }, signal);
      const none = "Nothing matches. A pod that is gone needs its whole name.";
      show(matches, matches.length === 0 ? none : more > 0 ? `${more} more: type more of the name.` : "");
    } catch (error) {
      if (!signal.aborted) show([], `${capitalised(/** @type {Error} */ (error).message)}.`);
    }
  };

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const text = input.value.trim();
    const match = matches[active];
    if (event.key === "ArrowDown" && matches.length > 0) activate((active + 1) % matches.length);
    else if (event.key === "ArrowUp" && matches.length > 0) activate((active > 0 ? active : matches.length) - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && match) leave(matchHref(match));
    else if (event.key === "Enter" && text) leave(href("search", { text, at: current().params.get("at") }));
    else return;
    event.preventDefault();
  };

  const label = "Find a pod, workload or node";
  const input = h("input", {
    role: "combobox",
    placeholder: label,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
    "aria-controls": "matches",
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    "aria-keyshortcuts": "/",
    oninput,
    onkeydown,
    onblur: close,
  });
  const list = h("ul", { id: "matches", role: "listbox", "aria-label": "Matches" });
  const status = h("p", { role: "status" });
  // A press would take the focus from the box, and so close the list before the click.
  const popup = h(
    "div",
    { class: "popup", hidden: true, onmousedown: (event) => event.preventDefault() },
    list,
    status,
  );

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement?.matches("input, textarea, select")) return;
    event.preventDefault();
    input.focus();
  });
  return h("search", {}, input, h("kbd", { "aria-hidden": "true" }, "/"), popup);
}
