// What-if and tune: a form, the job that it starts, and the result. The URL holds the settings and the job.

import { ask, call, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, iso, percent, periodText } from "../format.js";
import { card, choices } from "../parts.js";
import { periodOf, periodPicker } from "../pickers.js";
import { go, here, href, query } from "../route.js";
import { empty, failed } from "../states.js";
import { frontier } from "./frontier.js";
import { prediction } from "./prediction.js";
import { replayForm, requestOf } from "./replay-form.js";

/** @import { Basis, Job } from "../answers.js" */
/** @import { Child } from "../dom.js" */

const POLL_INTERVAL = 250;
const MODES = { "what-if": "What-if", tune: "Tune" };

export const whatIf = replay(
  "what-if",
  prediction,
  "Change a setting and run it, to see what the period would have cost and who would have waited.",
);
export const tune = replay(
  "tune",
  frontier,
  "Give the values to try and run them, to see which cost least for the least waiting.",
);

/**
 * @template {Basis} Result
 * @param {keyof typeof MODES} mode
 * @param {(result: Result, params: URLSearchParams) => Child} present
 * @param {string} invitation
 * @returns {import("../main.js").View}
 */
function replay(mode, present, invitation) {
  return {
    section: "Replay",
    title: () => "Replay",
    tools: (params) => [modePicker(mode, params), periodPicker(params)],
    async load({ params, signal, settle }) {
      const { since, until } = await ask("audit/changes", periodOf(params), signal);
      const settings = await ask("audit/settings", { at: until }, signal);
      const period = { since: iso(since), until: iso(until) };
      settle(periodText(period), period);
      const outcome = h("div", { class: "stack" });
      const fail = (/** @type {unknown} */ error) => signal.aborted || fill(outcome, card("Result", failed(error)));

      /** The period is fixed first, so that the URL goes on saying what the job was given. @param {import("../route.js").Params} changes */
      const run = async (changes) => {
        const given = { ...period, ...changes };
        const body = requestOf(new URLSearchParams(query(given)));
        /** @type {Job} */
        const job = await call(`replay/${mode}`, { method: "POST", body, signal });
        go(href(mode, { ...given, job: job.id }));
      };
      /** @param {string} id */
      const show = async (id) => {
        const result = await finished(id, `replay ${mode}`, outcome, signal);
        const gone = empty("This result is no longer kept", "The form has its settings: run it again.");
        fill(outcome, result ? present(result, params) : card("Result", gone));
      };

      const job = params.get("job");
      if (job) show(job).catch(fail);
      else fill(outcome, card("Result", empty("Nothing has been run yet", invitation)));
      const form = replayForm(mode, settings, params, (changes) => run(changes).catch(fail));
      return h("div", { class: "replay" }, card("Settings", form), outcome);
    },
  };
}

/** @param {string} mode @param {URLSearchParams} params */
function modePicker(mode, params) {
  const others = query({ job: null, vary: null }, params);
  return choices(
    "Mode",
    Object.entries(MODES).map(([name, label]) => [label, `${href(name)}${others}`, name === mode]),
  );
}

/**
 * Shows a job's progress, and gives its result. That is null if the server has no such job.
 * @param {string} id
 * @param {string} name
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 */
async function finished(id, name, place, signal) {
  const [label, bar] = [h("strong"), h("progress", { "aria-label": "Progress" })];
  const cancel = () =>
    call(`jobs/${id}`, { method: "DELETE", signal }).then(
      () => go(here({ job: null })),
      (error) => signal.aborted || place.append(failed(error)),
    );
  const advice = h("p", {}, "It goes on if you leave. This page’s address leads back to it.");
  const button = h("button", { type: "button", onclick: cancel }, "Cancel");
  for (;;) {
    /** @type {Job[]} */
    const jobs = await call("jobs", { signal });
    const job = jobs.find((it) => it.id === id && it.name === name);
    if (!job) return null;
    const { state, stage } = job;
    if (state === "done" || state === "failed") return call(`jobs/${id}/result`, { signal });
    const running = stage.total > 0 ? `${capitalised(stage.name)}: ${percent(stage.done, stage.total)}` : "Starting";
    fill(label, state === "queued" ? "Waiting for another job to end" : running);
    if (stage.total > 0) bar.value = stage.done / stage.total;
    if (!place.contains(bar)) fill(place, card("Result", h("div", { class: "state" }, label, bar, advice, button)));
    await pause(POLL_INTERVAL, signal);
  }
}
