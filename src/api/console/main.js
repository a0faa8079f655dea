// The frame around the views, and the step from a URL to one of them.

import { fill, h } from "./dom.js";
import { copyButton } from "./parts.js";
import { current, here, href } from "./route.js";
import { searchBox } from "./search.js";
import { empty, failed, loading } from "./states.js";
import { themePicker } from "./theme.js";
import { signOutButton } from "./token.js";
import { decision } from "./views/decision.js";
import { decisions } from "./views/decisions.js";
import { explain } from "./views/explain.js";
import { matches } from "./views/matches.js";
import { moment } from "./views/moment.js";
import { tune, whatIf } from "./views/replay.js";
import { timeline } from "./views/timeline.js";
import { waste } from "./views/waste.js";

/** @import { Child } from "./dom.js" */
/** @import { Params } from "./route.js" */

/**
 * One showing of a view.
 * @typedef {object} Visit
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Aborted when the user goes elsewhere.
 * @property {(subtitle: Child, pins?: Params) => void} settle Says what the answer is about. `pins` are the
 *   parameters with which a link shows the same next week.
 */

/**
 * @typedef {object} View
 * @property {string} section The entry of the navigation that it is under.
 * @property {(params: URLSearchParams) => string} title
 * @property {(params: URLSearchParams) => Child} [tools] They stay if loading fails, to correct the question with.
 * @property {(visit: Visit) => Promise<Child>} load
 */

const VIEWS = new Map(
  Object.entries({ timeline, moment, decisions, decision, explain, search: matches, waste, "what-if": whatIf, tune }),
);
const SECTIONS = { Timeline: "timeline", Cluster: "moment", Decisions: "decisions", Waste: "waste", Replay: "what-if" };

/** @type {View} */
const unknown = {
  section: "",
  title: () => "No such view",
  load: async () =>
    empty("The link names no view", "Start from ", h("a", { href: href("timeline") }, "the timeline"), "."),
};

const navigation = h("nav", { "aria-label": "Views" });
const title = h("h1", { tabindex: -1 });
const subtitle = h("div", { class: "subtitle" });
const tools = h("div", { class: "tools" });
const body = h("div", { class: "stack view" });

let visit = new AbortController();
/** @type {View | undefined} */
let shown;
/** @type {Params} */
let pinned = {};

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { view: name, params } = current();
  const view = VIEWS.get(name) ?? unknown;
  const isNew = view !== shown || title.textContent !== view.title(params);

  fill(navigation, sectionLinks(view, params));
  fill(title, view.title(params));
  fill(tools, view.tools?.(params));
  document.title = `${view.title(params)} · tidelog`;
  // Within a view, the last answer stays until the next has come, so that a zoom does not flash.
  if (isNew) {
    fill(subtitle);
    fill(body, loading());
    scrollTo(0, 0);
    if (shown) title.focus({ preventScroll: true });
  }
  [shown, pinned, body.ariaBusy] = [view, {}, "true"];

  /** @type {Visit["settle"]} */
  const settle = (text, pins = {}) => {
    fill(subtitle, text);
    pinned = pins;
  };
  const content = await view.load({ params, signal, settle }).catch((error) => {
    if (signal.aborted) return;
    fill(subtitle);
    return failed(error);
  });
  if (signal.aborted) return;
  fill(body, content);
  body.ariaBusy = "false";
}

/** They keep the period. @param {View} view @param {URLSearchParams} params */
function sectionLinks(view, params) {
  const period = { since: params.get("since"), until: params.get("until") };
  return Object.entries(SECTIONS).map(([section, name]) => {
    const target = href(name, name === "moment" ? { at: params.get("at") ?? period.until } : period);
    return h("a", { href: target, "aria-current": section === view.section && "page" }, section);
  });
}

document.body.append(
  h(
    "header",
    { class: "top" },
    h("button", { type: "button", class: "skip", onclick: () => title.focus() }, "Skip to the view"),
    h("a", { class: "brand", href: href("timeline") }, h("img", { src: "console/icon.svg", alt: "" }), "tidelog"),
    navigation,
    searchBox(),
    copyButton("Copy link", () => new URL(here(pinned), location.href).href),
    themePicker(),
    signOutButton,
  ),
  h("main", {}, h("div", { class: "heading" }, h("div", {}, title, subtitle), tools), body),
);
addEventListener("hashchange", show);
show();
