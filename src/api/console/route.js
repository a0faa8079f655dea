// A view and all its parameters are in the URL's fragment, as in #/moment?at=2026-01-05T12:00:30Z.

/** @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Params */

export function current() {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: view || "timeline", params: new URLSearchParams(query) };
}

/**
 * `changes` on top of `base`, where an empty value removes a parameter. It is kept legible, for post-mortems.
 * @param {Params} changes
 * @param {URLSearchParams} [base]
 */
export function query(changes, base) {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") params.append(name, String(each));
  }
  return params.size === 0 ? "" : `?${String(params).replace(/%3A|%2F|%2C/g, decodeURIComponent)}`;
}

/** @param {string} view @param {Params} [params] */
export const href = (view, params = {}) => `#/${view}${query(params)}`;

/** This view, with some parameters changed. @param {Params} changes */
export function here(changes) {
  const { view, params } = current();
  return `#/${view}${query(changes, params)}`;
}

/** @param {string} target */
export function go(target) {
  if (target === location.hash) reload();
  else location.hash = target;
}

export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}
