// The bearer token that an API off loopback wants. It lasts as long as the tab.

import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { reload } from "./route.js";

const KEY = "tidelog-token";

/** @type {Promise<boolean> | undefined} */
let asking;

export const token = () => sessionStorage.getItem(KEY);

export const signOutButton = h("button", { type: "button", hidden: !token(), onclick: signOut }, "Sign out");

export function signOut() {
  keep(null);
  reload();
}

/**
 * Calls that are refused together share one dialog.
 * @param {string | null} refusal Why the last token was not taken, if there was one.
 * @returns {Promise<boolean>} Whether a token was given.
 */
export function askForToken(refusal) {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
    const onclose = () => {
      dialog.remove();
      asking = undefined;
      keep(dialog.returnValue ? input.value.trim() : null);
      resolve(Boolean(dialog.returnValue));
    };
    const dialog = h(
      "dialog",
      { "aria-labelledby": "sign-in", onclose },
      h(
        "form",
        { method: "dialog", class: "stack" },
        h("h2", { id: "sign-in" }, "Sign in"),
        h("p", {}, "This API wants a Kubernetes token. It is kept until this tab closes. To get one:"),
        h("code", { class: "block" }, "kubectl create token SERVICE_ACCOUNT"),
        refusal && h("p", { class: "note", role: "alert" }, `That token was refused. ${capitalised(refusal)}.`),
        h("label", { class: "field" }, "Token", input),
        h("button", { class: "primary", value: "given" }, "Sign in"),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

/** @param {string | null} value */
function keep(value) {
  if (value) sessionStorage.setItem(KEY, value);
  else sessionStorage.removeItem(KEY);
  signOutButton.hidden = !value;
}
