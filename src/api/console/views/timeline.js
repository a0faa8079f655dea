// Load and events on one time axis. A period without an end follows the log.

import { ask, pause } from "../api.js";
import { fill, h } from "../dom.js";
import { capitalised, count, dayOf, figure, iso, MINUTE, millis, periodText, RESOURCES, SECOND } from "../format.js";
import { capacityChart, loadAxis, nodesChart, pendingChart, totalNodes, zoomed } from "../load-charts.js";
import { countOf, lanes, markTable } from "../marks.js";
import { badge, card, caveats, choices, fullnessStat, stats } from "../parts.js";
import { periodOf, periodPicker } from "../pickers.js";
import { here } from "../route.js";
import { empty } from "../states.js";

/** @import { Chronicle, Resource } from "../answers.js" */

/** In pixels. */
const AROUND_CHARTS = 550;
const ROUTINE = ["scale_up", "scale_down"];

/** @type {import("../main.js").View} */
export const timeline = {
  section: "Timeline",
  title: () => "Timeline",
  tools: periodPicker,
  async load({ params, signal, settle }) {
    const period = periodOf(params);
    const read = () => ask("audit/timeline", period, signal);
    const [banner, page] = [h("p", { class: "note", role: "alert", hidden: true }), h("div", { class: "stack" })];
    let chronicle = await read();

    /** @param {import("../dom.js").Child} state */
    const describe = (state) => {
      const pins = { since: iso(chronicle.since), until: iso(chronicle.until) };
      settle([periodText(chronicle), !period.until && state], pins);
    };
    const draw = () => {
      describe(chronicle.live ? badge("good", "Live") : badge("plain", "The log ends here"));
      fill(
        page,
        figures(chronicle),
        charts(chronicle, params),
        caveats(chronicle.caveats, dayOf(chronicle)),
        events(chronicle, params),
      );
    };
    const refresh = async () => {
      const next = await read();
      const isNews = !banner.hidden || next.until !== chronicle.until || next.live !== chronicle.live;
      // A redraw would end a drag or a selection, or move the rows that are being read.
      if (!isNews || page.matches(":active") || getSelection()?.type === "Range" || scrollY > innerHeight / 2) return;
      banner.hidden = true;
      chronicle = next;
      draw();
    };
    const follow = async () => {
      for (;;) {
        await pause(refreshInterval(chronicle), signal);
        if (document.hidden) continue;
        await refresh().catch((error) => {
          signal.throwIfAborted();
          describe(badge("bad", "Out of date"));
          fill(banner, `The timeline has stopped following, and keeps trying. ${capitalised(error.message)}.`);
          banner.hidden = false;
        });
      }
    };

    draw();
    if (!period.until) follow().catch((error) => signal.aborted || reportError(error));
    return [banner, page];
  },
};

/** A longer period costs more to read, and shows less of each second. @param {Chronicle} chronicle */
function refreshInterval({ since, until }) {
  return Math.min(MINUTE, Math.max(5 * SECOND, (millis(until) - millis(since)) / 10_000));
}

/** @param {Chronicle} chronicle */
function figures(chronicle) {
  const { pending, requested, allocatable } = chronicle;
  const nodes = totalNodes(chronicle);
  /** @param {Resource} resource */
  const fullness = (resource) =>
    fullnessStat(resource, requested[resource].at(-1) ?? 0, allocatable[resource].at(-1) ?? 0);
  const [failures, gaps] = [countOf(chronicle, "failure"), countOf(chronicle, "gap")];
  return stats([
    { label: "Nodes", value: figure(nodes.at(-1) ?? 0), detail: `${figure(Math.max(...nodes))} at most` },
    {
      label: `Pending pods, last ${chronicle.step}`,
      value: figure(pending.at(-1) ?? 0),
      detail: `${figure(Math.max(...pending))} at most`,
    },
    fullness("millicores"),
    fullness("memory"),
    {
      label: "Failures",
      value: figure(failures),
      detail: count(countOf(chronicle, "backoff"), "backoff"),
      alarming: failures > 0,
    },
    {
      label: "Gaps",
      value: figure(gaps),
      detail: "in what tidelog saw",
      alarming: gaps > 0,
    },
  ]);
}

/** @param {Chronicle} chronicle @param {URLSearchParams} params */
function charts(chronicle, params) {
  const axis = loadAxis(chronicle, here);
  const resources = /** @type {Resource[]} */ (Object.keys(RESOURCES)).filter(
    (it) => it !== "gpus" || chronicle.allocatable.gpus.some((gpus) => gpus > 0),
  );
  const resource = resources.find((it) => it === params.get("resource")) ?? "millicores";
  const controls = choices(
    "Resource",
    resources.map((it) => [RESOURCES[it].name, here({ resource: it }), it === resource]),
  );
  // On a tall screen, the charts take what the rest of the card leaves.
  const room = Math.max(350, innerHeight - AROUND_CHARTS);
  const length = axis.until - axis.since;
  const moved = (/** @type {number} */ start, /** @type {number} */ end) =>
    here(zoomed(chronicle, axis.since + start * length, axis.until + end * length));
  return card(
    "Load",
    [
      axis.chart({ ...nodesChart(chronicle), height: Math.round(room * 0.42) }),
      axis.chart({ ...pendingChart(chronicle), height: Math.round(room * 0.22) }),
      axis.chart({ ...capacityChart(chronicle, resource), height: Math.round(room * 0.36), labelled: true, controls }),
      lanes(chronicle, axis),
    ],
    [
      axis.readout,
      h("span", { class: "hint pointer" }, `Steps of ${chronicle.step}. Drag to zoom, click for the cluster then.`),
      h("span", { class: "hint keys" }, "← → move, Enter opens, + and − zoom."),
      choices("Move", [
        ["‹ Earlier", moved(-0.5, -0.5), false],
        ["Zoom out", moved(-1, 1), false],
        ["Later ›", moved(0.5, 0.5), false],
      ]),
    ],
  );
}

/** @param {Chronicle} chronicle @param {URLSearchParams} params */
function events(chronicle, params) {
  const unusualOnly = params.get("events") === "unusual";
  const marks = chronicle.marks.filter((mark) => !(unusualOnly && ROUTINE.includes(mark.kind)));
  return card(
    "Events",
    marks.length > 0 ? markTable(chronicle, marks) : empty("Nothing of the kind happened", "Zoom out to see more."),
    choices("Which events", [
      ["All", here({ events: null }), !unusualOnly],
      ["Without resizes", here({ events: "unusual" }), unusualOnly],
    ]),
  );
}
