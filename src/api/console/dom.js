// Every element is made here, and a string is only ever a text node, so no name from a cluster can be markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {readonly Child[]} Children */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * A function is a listener, as in `onclick`. A name that begins with `--` is a CSS variable.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(nodes(children));
  return element;
}

/**
 * Replaces an element's children. If one of them had the focus, its like among the new ones gets it.
 * @param {Element} parent
 * @param {Children} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(nodes(children));
  if (!focused || focused.isConnected) return;
  const candidates = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(focused.tagName));
  [...candidates].find((it) => identity(it) === identity(focused))?.focus({ preventScroll: true });
}

/** @param {Element} element */
function identity(element) {
  return element.id || element.getAttribute("name") || element.getAttribute("aria-label") || element.textContent;
}

/** @param {Children} children */
function nodes(children, fragment = document.createDocumentFragment()) {
  for (const child of children) {
    if (child instanceof Node || typeof child === "string") fragment.append(child);
    else if (typeof child === "number") fragment.append(String(child));
    else if (child) nodes(child, fragment);
  }
  return fragment;
}

/**
 * @param {Children} items
 * @param {string} separator
 */
export function joined(items, separator) {
  return items.map((item, at) => [at > 0 && separator, item]);
}
