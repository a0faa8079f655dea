// What a search found. A single match opens at once.

import { ask } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { card, table } from "../parts.js";
import { matchHref } from "../search.js";
import { empty } from "../states.js";

/** @type {import("../main.js").View} */
export const matches = {
  section: "",
  title: (params) => `Search: ${params.get("text") ?? ""}`,
  async load({ params, signal, settle }) {
    const { matches, more } = await ask("find", { text: params.get("text") }, signal);
    const [first] = matches;
    if (!first) {
      return empty(
        "Nothing in the log matches",
        "Try less of the name. A pod that is gone needs its whole name or uid.",
      );
    }
    if (matches.length === 1) location.replace(matchHref(first));
    settle(
      more > 0 && `The best ${matches.length} of ${count(matches.length + more, "subject")}. Type more to narrow them.`,
    );
    return card(
      "Matches",
      table(matches, [
        ["Pod, workload or node", (it) => h("a", { href: matchHref(it) }, it.subject), "tight"],
        ["Now", (it) => (it.gone ? "gone" : "present"), "wide"],
      ]),
    );
  },
};
