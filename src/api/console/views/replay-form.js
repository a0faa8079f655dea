// The settings of a replay: from the URL to a form, from the form to the URL, and from the URL to a request.

import { h } from "../dom.js";
import { table } from "../parts.js";

/** @import { GroupSettings, Settings } from "../answers.js" */
/** @import { Params } from "../route.js" */
/** @typedef {{element: import("../dom.js").Child, read: () => Params}} Section */

/** These have fields of their own. */
const COMMON_FLAGS = [
  "scale-down-unneeded-time",
  "scale-down-utilization-threshold",
  "scale-down-delay-after-add",
  "new-pod-scale-up-delay",
  "expander",
];
const SUGGESTED_GRID = ["scale-down-unneeded-time=2m,10m,30m", "scale-down-utilization-threshold=0.3,0.5,0.7"];
const AXES = 3;

/** @param {URLSearchParams} params */
export function requestOf(params) {
  const upload = (/** @type {string} */ name) => (params.has(name) ? { name, text: params.get(name) } : undefined);
  return {
    since: params.get("since"),
    until: params.get("until"),
    flags: params.getAll("flag"),
    limits: params.getAll("limit"),
    prices: params.getAll("price"),
    remove_groups: params.getAll("without"),
    priorities: upload("priorities"),
    add_groups: upload("groups"),
    vary: params.has("vary") ? params.getAll("vary") : undefined,
  };
}

/**
 * An empty field keeps the recorded value, which it shows faintly.
 * @param {string} mode
 * @param {Settings} recorded
 * @param {URLSearchParams} params
 * @param {(changes: Params) => Promise<unknown>} run
 */
export function replayForm(mode, recorded, params, run) {
  const sections = [
    ...(mode === "tune" ? [grid(recorded, params)] : []),
    flags(recorded, params, mode === "tune" ? [] : COMMON_FLAGS),
    groups(recorded, params),
    files(params),
  ];
  const button = h("button", { class: "primary" }, mode === "tune" ? "Run the grid" : "Run the what-if");
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await run(Object.assign({}, ...sections.map((section) => section.read())));
    button.ariaDisabled = null;
  };
  const elements = sections.map((section) => section.element);
  return h("form", { class: "stack settings", autocomplete: "off", spellcheck: "false", onsubmit }, elements, button);
}

/** @param {Settings} recorded @param {URLSearchParams} params @param {string[]} common @returns {Section} */
function flags(recorded, params, common) {
  const given = params.getAll("flag");
  const fields = common.map((name) => {
    const prefix = `--${name}=`;
    const own = given.findLast((flag) => flag.startsWith(prefix));
    const input = h("input", {
      name,
      value: own?.slice(prefix.length),
      placeholder: recorded.flags[name] || "not set",
    });
    return { name, prefix, input };
  });
  const rest = given.filter((flag) => !fields.some(({ prefix }) => flag.startsWith(prefix)));
  const others = h("textarea", { name: "flags", rows: 2, placeholder: "--max-nodes-total=100" }, rest.join("\n"));
  return {
    element: fieldset(
      common.length > 0 ? "Flags" : "For every point",
      fields.map(({ name, input }) => h("label", { class: "flag" }, h("code", {}, `--${name}`), input)),
      h("label", { class: "field" }, "Other flags, one a line", others),
    ),
    read: () => ({
      flag: [
        ...fields.filter(({ input }) => input.value.trim()).map(({ prefix, input }) => prefix + input.value.trim()),
        ...others.value.split(/\n|\s+(?=--)/).map((flag) => flag.trim()),
      ],
    }),
  };
}

/** @param {Settings} recorded @param {URLSearchParams} params @returns {Section} */
function groups(recorded, params) {
  /** @param {[string, GroupSettings]} group */
  const row = ([name, settings]) => {
    const given = (/** @type {string} */ param) =>
      params
        .getAll(param)
        .find((it) => it.startsWith(`${name}=`))
        ?.slice(name.length + 1);
    /** @param {string} what @param {string | undefined} value @param {number | null} placeholder */
    const field = (what, value, placeholder, step = "1") =>
      h("input", { type: "number", min: 0, step, value, placeholder, "aria-label": `${what} of ${name}` });
    const [min, max] = given("limit")?.split(":") ?? [];
    const isKept = !params.getAll("without").includes(name);
    return {
      name,
      kept: h("input", { type: "checkbox", checked: isKept }),
      min: field("Minimum", min, settings.min),
      max: field("Maximum", max, settings.max),
      price: field("Price", given("price"), settings.price, "any"),
    };
  };
  const rows = Object.entries(recorded.groups).map(row);
  const size = (/** @type {HTMLInputElement} */ input) => input.value || input.placeholder;
  return {
    element: fieldset(
      "Groups",
      table(rows, [
        ["Keep", (it) => h("label", {}, it.kept, it.name), "wide"],
        ["Min", (it) => it.min],
        ["Max", (it) => it.max],
        ["Price/h", (it) => it.price],
      ]),
    ),
    read: () => {
      const kept = rows.filter((it) => it.kept.checked);
      return {
        limit: kept
          .filter((it) => it.min.value || it.max.value)
          .map((it) => `${it.name}=${size(it.min)}:${size(it.max)}`),
        price: kept.filter((it) => it.price.value).map((it) => `${it.name}=${it.price.value}`),
        without: rows.filter((it) => !it.kept.checked).map((it) => it.name),
      };
    },
  };
}

/** @param {URLSearchParams} params @returns {Section} */
function files(params) {
  const area = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    h("textarea", { name, rows: 3, placeholder }, params.get(name));
  const priorities = area("priorities", '50: [spot]\n10: [".*"]');
  const added = area("groups", "name: large\nmax: 10\ncapacity: {cpu: 32, memory: 128Gi}");
  return {
    element: h(
      "details",
      { open: params.has("priorities") || params.has("groups") },
      h("summary", {}, "Priorities and new groups"),
      h("label", { class: "field" }, "The priority expander’s table", priorities),
      h("label", { class: "field" }, "Groups to add, as in a scenario", added),
    ),
    read: () => ({ priorities: priorities.value.trimEnd(), groups: added.value.trimEnd() }),
  };
}

/** @param {Settings} recorded @param {URLSearchParams} params @returns {Section} */
function grid(recorded, params) {
  const given = params.has("vary") ? params.getAll("vary") : SUGGESTED_GRID;
  const axes = Array.from({ length: Math.max(AXES, given.length) }, (_, at) => {
    const [, chosen, values] = /^-*([^=]*)=(.*)$/.exec(given[at] ?? "") ?? [];
    const option = (/** @type {string} */ name) => h("option", { value: name, selected: name === chosen }, `--${name}`);
    const options = [h("option", { value: "" }, "No flag"), Object.keys(recorded.flags).map(option)];
    const hint = () => {
      input.placeholder = flag.value ? `recorded: ${recorded.flags[flag.value] || "not set"}` : "values, with commas";
      input.required = Boolean(flag.value);
    };
    const flag = h("select", { "aria-label": `Flag ${at + 1}`, onchange: hint }, options);
    const input = h("input", { value: values, "aria-label": `Values of flag ${at + 1}` });
    hint();
    return { flag, input };
  });
  return {
    element: fieldset(
      "Values to try",
      axes.map(({ flag, input }) => h("div", { class: "field" }, flag, input)),
    ),
    read: () => ({
      vary: axes.filter((it) => it.flag.value).map((it) => `${it.flag.value}=${it.input.value.replaceAll(" ", "")}`),
    }),
  };
}

/** @param {string} legend @param {import("../dom.js").Children} fields */
const fieldset = (legend, ...fields) => h("fieldset", {}, h("legend", {}, legend), fields);
