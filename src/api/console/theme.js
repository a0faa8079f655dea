// Light or dark: the system's choice, unless the user has made another.

import { h } from "./dom.js";

const KEY = "tidelog-theme";
const THEMES = ["auto", "light", "dark"];

/** Sends `change` when the colours have. */
export const theme = new EventTarget();

export function themePicker() {
  const options = THEMES.map((name) => h("option", { value: name }, `Theme: ${name}`));
  const picker = h("select", { "aria-label": "Theme", onchange: (event) => choose(event.target.value) }, options);
  picker.value = THEMES.find((name) => name === localStorage.getItem(KEY)) ?? "auto";
  document.documentElement.dataset.theme = picker.value;
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => theme.dispatchEvent(new Event("change")));
  return picker;
}

/** @param {string} name */
function choose(name) {
  localStorage.setItem(KEY, name);
  document.documentElement.dataset.theme = name;
  theme.dispatchEvent(new Event("change"));
}

/** One of the style sheet's colours, as a canvas takes it. @param {string} name */
export function colour(name) {
  const probe = document.body.appendChild(h("span", { hidden: true }));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
