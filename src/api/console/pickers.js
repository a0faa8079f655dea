// Choosing a period or a moment. The fields take whatever the API does.

import { h } from "./dom.js";
import { choices } from "./parts.js";
import { go, here } from "./route.js";

const PRESETS = ["1h", "6h", "24h", "7d", "30d"];
const FORMS = "2026-03-01T03:12:00Z, 03:12 (UTC), or 2h for that long ago";

/** The last day, unless the URL says otherwise. @param {URLSearchParams} params */
export function periodOf(params) {
  const until = params.get("until");
  return { since: params.get("since") ?? (until ? null : "24h"), until };
}

/** @param {URLSearchParams} params */
export function periodPicker(params) {
  const { since, until } = periodOf(params);
  const to = (/** @type {string} */ preset) => here({ since: preset, until: null, job: null, cursor: null });
  return [
    choices(
      "The last",
      PRESETS.map((preset) => [preset, to(preset), preset === since && !until]),
    ),
    timeForm(timeField("From", "since", since, "the start"), timeField("To", "until", until, "now")),
  ];
}

/** @param {URLSearchParams} params */
export const momentPicker = (params) => timeForm(timeField("At", "at", params.get("at"), "now"));

/** @param {string} label @param {string} name @param {string | null} value @param {string} placeholder */
function timeField(label, name, value, placeholder) {
  const input = h("input", { name, value, placeholder, title: FORMS, autocomplete: "off", spellcheck: "false" });
  return h("label", {}, label, input);
}

/** @param {HTMLElement[]} fields */
function timeForm(...fields) {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const times = [...form.querySelectorAll("input")].map((input) => [input.name, input.value.trim()]);
    go(here({ ...Object.fromEntries(times), job: null, cursor: null }));
  };
  const form = h("form", { class: "times", onsubmit }, fields, h("button", {}, "Go"));
  return form;
}
