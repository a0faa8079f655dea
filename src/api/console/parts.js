// What the views are built from.

import { fill, h } from "./dom.js";
import { figure, percent, RESOURCES } from "./format.js";
import { decisionLink, momentLink, prose } from "./links.js";

/** @import { Child, Children } from "./dom.js" */
/** @import { Time } from "./format.js" */

export const PAGE_ROWS = 25;

/** @param {string} title @param {Child} body @param {Child} [aside] */
export function card(title, body, aside) {
  const head = h("header", {}, h("h2", {}, title), aside && h("div", { class: "aside" }, aside));
  return h("section", { class: "card", "aria-label": title }, head, body);
}

/** @param {Children} cards */
export const columns = (...cards) => h("div", { class: "columns" }, cards);

/** @param {({label: string, value: Child, detail?: Child, alarming?: boolean} | false | null)[]} items */
export function stats(items) {
  const tiles = items.map(
    (it) =>
      it &&
      h(
        "div",
        { class: it.alarming && "alarming" },
        h("dt", {}, it.label),
        h("dd", { class: "value" }, it.value),
        h("dd", { class: "detail" }, it.detail),
      ),
  );
  return h("dl", { class: "stats" }, tiles);
}

/**
 * An item of `stats`, from amounts in the API's units.
 * @param {import("./answers.js").Resource} resource
 * @param {number} requested
 * @param {number} allocatable
 */
export function fullnessStat(resource, requested, allocatable) {
  const { name, unit, per } = RESOURCES[resource];
  const detail = `${figure(requested / per)} of ${figure(allocatable / per)} ${unit}`;
  return { label: `${name} requested`, value: percent(requested, allocatable), detail };
}

/**
 * A long one grows a page at a time.
 * @template Row
 * @param {readonly Row[]} rows
 * @param {([head: string, cell: (row: Row) => Child, style?: "number" | "wide" | "half" | "tight"] | false)[]} layout
 */
export function table(rows, layout) {
  const shown = layout.filter((column) => column !== false);
  const heads = shown.map(([head, , style]) => h("th", { scope: "col", class: style }, head));
  const cells = (/** @type {Row} */ row) => shown.map(([, cell, style]) => h("td", { class: style }, cell(row)));
  const body = h("tbody");
  const grow = () => {
    const page = rows.slice(body.rows.length, body.rows.length + PAGE_ROWS);
    body.append(...page.map((row) => h("tr", {}, cells(row))));
    more.textContent = `Show more (${figure(rows.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === rows.length;
  };
  const more = h("button", { type: "button", class: "more", onclick: grow });
  grow();
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, h("tr", {}, heads)), body), more);
}

/** @param {import("./answers.js").Evidence[]} evidence @param {Time} [near] */
export function evidenceTable(evidence, near) {
  return table(evidence, [
    ["Time", (it) => momentLink(it.time, near), "tight"],
    ["What happened", (it) => prose(it.text, it.time), "wide"],
    ["Decision", (it) => decisionLink(it.decision), "tight"],
  ]);
}

/** @param {string[]} lines @param {Time} [at] */
export function sentences(lines, at) {
  const items = lines.map((line) => h("li", {}, prose(line, at)));
  return h("ul", { class: "sentences" }, items);
}

/** Gaps and blind times, which every answer names. @param {string[]} lines @param {Time} [at] */
export const caveats = (lines, at) => lines.map((line) => h("p", { class: "note" }, prose(line, at)));

/** @param {number} part @param {number} whole */
export function meter(part, whole, text = percent(part, whole)) {
  const bar = h("span", { class: "bar", "--share": whole > 0 ? Math.min(1, part / whole) : 0 });
  return h("span", { class: "meter" }, bar, h("span", {}, text));
}

/** The style sheet gives each tone a sign as well as a colour. @param {"good" | "bad" | "doubt" | "plain"} tone @param {Child} text */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @param {string} label @param {[text: string, href: string, isCurrent: boolean][]} choices */
export function choices(label, choices) {
  const links = choices.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "true" }, text));
  return h("div", { class: "choices", role: "group", "aria-label": label }, links);
}

/** @param {string} label @param {() => string} text */
export function copyButton(label, text) {
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      fill(button, "Copied");
      setTimeout(() => fill(button, label), 1500);
    } catch {
      prompt("The browser keeps the clipboard closed. Copy it from here:", text());
    }
  };
  const button = h("button", { type: "button", "aria-live": "polite", onclick }, label);
  return button;
}
