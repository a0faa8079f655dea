// What every chart shares: a uPlot that follows its box and the theme, and the looks of a series.

import { h } from "./dom.js";
import { colour, theme } from "./theme.js";
import uPlot from "./vendor/uPlot.esm.js";

/**
 * A dash or a hatching tells series apart where colour cannot.
 * @typedef {object} Look
 * @property {string} colour A variable of the style sheet.
 * @property {number[]} [dash]
 * @property {number} [width]
 * @property {number} [hatching] An index into `HATCHINGS`. Without one the series is only a line.
 */

/** The room left of each chart, which `--gutter` repeats for the marks. */
export const GUTTER = 92;

/** Each stroke is x1, y1, x2, y2 on a tile of 8 by 8. */
const HATCHINGS = [
  [],
  [[0, 8, 8, 0]],
  [[3, 4, 5, 4]],
  [[0, 0, 8, 8]],
  [[4, 0, 4, 8]],
  [[0, 4, 8, 4]],
  [
    [0, 8, 8, 0],
    [0, 0, 8, 8],
  ],
  [
    [4, 0, 4, 8],
    [0, 4, 8, 4],
  ],
];
export const MOST_AREAS = HATCHINGS.length;

/**
 * The chart is made once the box is in the page, and destroyed when it leaves.
 * @param {number} height
 * @param {(size: {width: number, height: number}, box: HTMLElement) => uPlot} make
 */
export function plotBox(height, make) {
  const box = h("div", { class: "plot", "--height": `${height}px` });
  /** @type {uPlot | undefined} */
  let plot;
  const remake = () => {
    plot?.destroy();
    plot = make({ width: box.clientWidth, height }, box);
  };
  const observer = new ResizeObserver(() => {
    if (!box.isConnected) {
      plot?.destroy();
      observer.disconnect();
      theme.removeEventListener("change", remake);
    } else if (plot) {
      plot.setSize({ width: box.clientWidth, height });
    } else {
      remake();
      theme.addEventListener("change", remake);
    }
  });
  observer.observe(box);
  return box;
}

/** @returns {uPlot.Axis} */
export function axisStyle() {
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  return {
    stroke: colour("muted"),
    font,
    labelFont: font,
    grid: { stroke: colour("grid"), width: 1 },
    ticks: { show: false },
  };
}

/** @param {Look} look */
export function seriesStyle({ colour: name, dash, width = 1.5, hatching }) {
  const stroke = colour(name);
  const fill = hatching === undefined ? undefined : hatched(stroke, hatching);
  return { stroke, fill, width, dash: dash?.map((length) => length * uPlot.pxRatio) };
}

/** A sample of a series for its legend. @param {HTMLCanvasElement} canvas @param {Look} look */
export function paintSwatch(canvas, look) {
  const { stroke, fill, width, dash = [] } = seriesStyle(look);
  [canvas.width, canvas.height] = [18 * uPlot.pxRatio, 12 * uPlot.pxRatio];
  const context = contextOf(canvas);
  Object.assign(context, { strokeStyle: stroke, fillStyle: fill, lineWidth: width * uPlot.pxRatio });
  context.setLineDash(dash);
  if (fill) context.rect(0, 0, canvas.width, canvas.height);
  else line(context, [0, canvas.height / 2, canvas.width, canvas.height / 2]);
  context.fill();
  context.stroke();
}

/** @param {string} ink @param {number} hatching */
function hatched(ink, hatching) {
  const size = Math.round(8 * uPlot.pxRatio);
  const tile = h("canvas", { width: size, height: size });
  const context = contextOf(tile);
  context.scale(size / 8, size / 8);
  Object.assign(context, { fillStyle: ink, strokeStyle: ink, globalAlpha: 0.22 });
  context.fillRect(0, 0, 8, 8);
  context.globalAlpha = 0.5;
  for (const stroke of HATCHINGS[hatching] ?? []) line(context, stroke);
  context.stroke();
  return context.createPattern(tile, "repeat") ?? ink;
}

/** @param {CanvasRenderingContext2D} context @param {number[]} ends */
function line(context, [x1 = 0, y1 = 0, x2 = 0, y2 = 0]) {
  context.moveTo(x1, y1);
  context.lineTo(x2, y2);
}

/** @param {HTMLCanvasElement} canvas */
const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
