// How long each view of a log takes to draw: from the start of a fresh page until the frame with its answer is painted.
// Usage: TIDELOG=target/release/tidelog node tests/console/benchmark.js LOG

import assert from "node:assert/strict";
import { launch, newPage, serve } from "./rig.js";

const RUNS = 5;

/** Runs in the page, before its own scripts. */
function watchForPaint() {
  window.painted = new Promise((resolve) => {
    const look = () => {
      const isAnswered = document.querySelector('.view[aria-busy="false"]');
      if (!isAnswered || document.querySelector(".plot:not(:has(canvas))")) return requestAnimationFrame(look);
      // A task that is queued in a frame runs after that frame's paint.
      setTimeout(() => resolve(performance.now()));
    };
    look();
  });
}

/** The replays are left out, since their time is that of their jobs. */
async function views(url) {
  const ask = async (path) => (await fetch(`${url}/v1/${path}`)).json();
  const [{ id }] = (await ask("decisions?kind=scale_up&limit=1")).items;
  const [{ data: pod }] = (await ask("events?kind=pod_seen&limit=1")).items;
  return [
    "timeline?since=7d",
    "moment",
    "decisions",
    `decision?id=${id}`,
    `explain?subject=pod/${pod.name}`,
    "waste?since=7d",
  ];
}

async function timeToPaint(browser, url, view) {
  const { page, errors } = await newPage(browser, url);
  await page.addInitScript(watchForPaint);
  await page.goto(`/#/${view}`, { waitUntil: "commit" });
  const drawn = await page.evaluate(() => window.painted);
  assert.deepEqual([errors, await page.locator(".failed").allTextContents()], [[], []]);
  await page.context().close();
  return Math.round(drawn);
}

const [store] = process.argv.slice(2);
assert(store, "give the path of a log");
const browser = await launch();
let server;
try {
  server = await serve(store);
  console.log("| View | Median | Slowest |\n|---|---|---|");
  for (const view of await views(server.url)) {
    const times = [];
    while (times.length < RUNS) times.push(await timeToPaint(browser, server.url, view));
    times.sort((a, b) => a - b);
    console.log(`| ${view} | ${times[RUNS >> 1]} ms | ${times.at(-1)} ms |`);
  }
} finally {
  server?.stop();
  await browser.close();
}
