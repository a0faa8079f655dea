// Charts that share a time axis and a cursor, for the mouse and the keyboard.

import { fill, h } from "./dom.js";
import { figure, millis, stamp, tick } from "./format.js";
import { axisStyle, GUTTER, paintSwatch, plotBox, seriesStyle } from "./plot.js";
import { colour } from "./theme.js";
import uPlot from "./vendor/uPlot.esm.js";

/** @import { Period } from "./answers.js" */
/** @typedef {import("./plot.js").Look & {label: string, values: number[]}} Series */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {number} height
 * @property {Series[]} series
 * @property {boolean} [stacked]
 * @property {boolean} [labelled] Whether the times are written below it.
 * @property {boolean} [fractional] Whether its axis may have fractions.
 * @property {import("./dom.js").Child} [controls]
 * @property {(first: number, last: number) => string | null | undefined} [snap] A better time to pick, if there is
 *   one in these steps.
 */

/** A shorter drag is a click, and a click reaches this far. In pixels. */
const SLACK = 4;
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((first) => first * 10 ** power));

/** Where the keyboard last was, so that it goes on from there after a zoom or a refresh. */
let keyboardTime = Number.POSITIVE_INFINITY;

export class TimeAxis {
  #key = crypto.getRandomValues(new Uint32Array(1)).join();

  /**
   * @param {Period & {times: string[]}} steps
   * @param {object} options
   * @param {(since: number, until: number) => void} options.onZoom
   * @param {(time: number) => void} [options.onPick]
   * @param {Period[]} [options.shaded] Times of which little is known.
   * @param {string} [options.marker]
   */
  constructor({ since, until, times }, options) {
    this.since = millis(since);
    this.until = Math.max(millis(until), this.since + 1);
    this.times = times.map(millis);
    this.options = options;
    /** Shows the time under the cursor. */
    this.readout = h("span", { class: "readout" });
  }

  /** From 0 to 1. @param {string} time */
  share(time) {
    return Math.min(1, Math.max(0, (millis(time) - this.since) / (this.until - this.since)));
  }

  /** @param {Chart} chart */
  chart(chart) {
    const legend = chart.series.map((series) => {
      // As wide as it can get, so that the legend does not wrap anew under the cursor.
      const digits = Math.max(1, ...[...new Set(series.values)].map((value) => figure(value).length));
      return { series, swatch: h("canvas"), value: h("b", { "--digits": digits }) };
    });
    const last = this.times.length - 1;
    const resting = this.options.marker ? this.#stepAt(millis(this.options.marker)) : last;
    /** @type {uPlot | undefined} */
    let plot;

    /** @param {number | undefined} step Without one, the marker's or the last. */
    const read = (step) => {
      for (const { series, value } of legend) fill(value, figure(series.values[step ?? resting] ?? 0));
      const time = stamp(this.#startOf(step ?? resting));
      const values = legend.map(({ series, value }) => `${series.label} ${value.textContent}`);
      fill(this.readout, step !== undefined && time);
      Object.assign(box, { ariaValueNow: step ?? resting, ariaValueText: `${time}: ${values.join(", ")}` });
    };
    const box = plotBox(chart.height, (size, box) => {
      for (const { swatch, series } of legend) paintSwatch(swatch, series);
      plot = new uPlot({ ...size, ...this.#style(chart), ...this.#behaviour(chart, read) }, this.#data(chart), box);
      return plot;
    });
    Object.assign(box, { tabIndex: 0, role: "slider", ariaLabel: chart.title, ariaValueMin: 0, ariaValueMax: last });
    box.addEventListener("keydown", (event) => plot && this.#press(event, plot, chart));
    box.addEventListener("blur", () => plot && this.#point(plot, undefined));
    read(undefined);

    const entries = legend.map(({ series, swatch, value }) => h("li", {}, swatch, series.label, value));
    const caption = h(
      "figcaption",
      {},
      h("h3", {}, chart.title),
      chart.controls,
      h("ul", { class: "legend" }, entries),
    );
    return h("figure", { class: "chart" }, caption, box);
  }

  /** @param {number} time */
  #stepAt(time) {
    return Math.max(
      0,
      this.times.findLastIndex((start) => start <= time),
    );
  }

  /** @param {number} step */
  #startOf(step) {
    return Math.max(this.since, this.times[step] ?? this.until);
  }

  /** With a closing point, so that the last step has a width. @param {Chart} chart @returns {uPlot.AlignedData} */
  #data({ series, stacked }) {
    /** @type {number[][]} */
    const columns = [];
    for (const { values } of series) {
      const below = stacked ? columns.at(-1) : undefined;
      columns.push([...values, values.at(-1) ?? 0].map((value, step) => value + (below?.[step] ?? 0)));
    }
    // The lowest layer is drawn last, so that an empty one above does not hide its edge.
    return [[...this.times, this.until], ...(stacked ? columns.toReversed() : columns)];
  }

  /** @param {Chart} chart @returns {Omit<uPlot.Options, "width" | "height">} */
  #style({ series, stacked, labelled, fractional }) {
    const paths = uPlot.paths.stepped?.({ align: 1 });
    const drawn = (stacked ? series.toReversed() : series).map((it) => ({ ...seriesStyle(it), paths }));
    /** @type {uPlot.Axis.Values} */
    const times = (_, ticks) => ticks.map((time) => (labelled ? tick(time) : ""));
    return {
      ms: 1,
      tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
      padding: [6, 20, labelled ? 0 : 6, 0],
      legend: { show: false },
      series: [{}, ...drawn.map((it) => ({ ...it, points: { show: false } }))],
      bands: stacked ? drawn.slice(1).map((_, at) => ({ series: [at + 1, at + 2] })) : [],
      scales: {
        x: { range: [this.since, this.until] },
        y: { range: (_, _least, most) => [0, most > 0 ? most * 1.08 : 1] },
      },
      axes: [
        { ...axisStyle(), size: labelled ? 26 : 0, space: 90, values: times },
        {
          ...axisStyle(),
          size: GUTTER,
          space: 20,
          values: (_, ticks) => ticks.map((value) => figure(value)),
          ...(fractional ? {} : { incrs: WHOLE_STEPS }),
        },
      ],
    };
  }

  /**
   * @param {Chart} chart
   * @param {(step: number | undefined) => void} read
   * @returns {Pick<uPlot.Options, "cursor" | "hooks">}
   */
  #behaviour(chart, read) {
    const timeAt = (/** @type {uPlot} */ plot, /** @type {number} */ left) => plot.posToVal(left, "x");
    /** @param {uPlot} plot */
    const listen = (plot) => {
      plot.over.addEventListener("mousedown", (press) => {
        /** @param {MouseEvent} release */
        const onRelease = (release) => {
          const { left, width } = plot.over.getBoundingClientRect();
          const [from = 0, to = 0] = [press, release].map((it) => Math.min(width, Math.max(0, it.clientX - left)));
          if (Math.abs(to - from) > SLACK) {
            return this.options.onZoom(timeAt(plot, Math.min(from, to)), timeAt(plot, Math.max(from, to)));
          }
          const [first = 0, last = 0] = [to - SLACK, to + SLACK].map((edge) => this.#stepAt(timeAt(plot, edge)));
          this.#pick(chart.snap?.(first, last) ?? timeAt(plot, to));
        };
        if (press.button === 0) addEventListener("mouseup", onRelease, { once: true });
      });
    };
    /** @param {uPlot} plot */
    const follow = (plot) => {
      const { left = -1 } = plot.cursor;
      read(left < 0 ? undefined : this.#stepAt(timeAt(plot, left)));
    };
    return {
      cursor: { y: false, points: { show: false }, sync: { key: this.#key }, drag: { setScale: false, dist: SLACK } },
      hooks: { init: [listen], setCursor: [follow], draw: [(plot) => this.#overlay(plot)] },
    };
  }

  /** @param {string | number} time */
  #pick(time) {
    const wholeSecond = typeof time === "number" ? Math.round(time / 1000) * 1000 : millis(time);
    this.options.onPick?.(Math.min(this.until, Math.max(this.since, wholeSecond)));
  }

  /** @param {KeyboardEvent} event @param {uPlot} plot @param {Chart} chart */
  #press(event, plot, chart) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const [step, last] = [this.#stepAt(keyboardTime), this.times.length - 1];
    const [stride, page] = [event.shiftKey ? 10 : 1, Math.ceil(last / 10)];
    const moves = { ArrowLeft: -stride, ArrowRight: stride, PageDown: -page, PageUp: page, Home: -last, End: last };
    const [time, length] = [this.#startOf(step), this.until - this.since];
    if (event.key in moves) {
      const next = Math.min(last, Math.max(0, step + moves[/** @type {keyof typeof moves} */ (event.key)]));
      keyboardTime = this.#startOf(next);
      this.#point(plot, (keyboardTime + this.#startOf(next + 1)) / 2);
    } else if (event.key === "Enter") this.#pick(chart.snap?.(step, step) ?? time);
    else if (event.key === "+" || event.key === "=") this.options.onZoom(time - length / 8, time + length / 8);
    else if (event.key === "-") this.options.onZoom(this.since - length, this.until + length);
    else return;
    event.preventDefault();
  }

  /** Moves every chart's cursor. @param {uPlot} plot @param {number | undefined} time */
  #point(plot, time) {
    const left = time === undefined ? -10 : plot.valToPos(time, "x");
    for (const each of uPlot.sync(this.#key).plots) each.setCursor({ left, top: left < 0 ? left : 1 });
  }

  /** @param {uPlot} plot */
  #overlay({ ctx, bbox }) {
    const { shaded = [], marker } = this.options;
    /** @param {string} name @param {Period[]} periods */
    const cover = (name, periods) => {
      ctx.fillStyle = colour(name);
      for (const { since, until } of periods) {
        const width = Math.max(2 * uPlot.pxRatio, (this.share(until) - this.share(since)) * bbox.width);
        ctx.fillRect(bbox.left + this.share(since) * bbox.width, bbox.top, width, bbox.height);
      }
    };
    ctx.save();
    cover("shade", shaded);
    if (marker) cover("text", [{ since: marker, until: marker }]);
    ctx.restore();
  }
}
