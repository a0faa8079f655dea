// How long a log's last week takes to draw: from the start of a fresh page until the frame with its charts is painted.
// Usage: TIDELOG=target/release/tidelog node tests/console/benchmark.js LOG

import assert from "node:assert/strict";
import { launch, newPage, serve } from "./rig.js";

const RUNS = 9;

/** Runs in the page, before its own scripts. */
function watchForPaint() {
  window.painted = new Promise((resolve) => {
    const look = () => {
      if (!document.querySelector(".plot canvas, .failed")) return requestAnimationFrame(look);
      // A task that is queued in a frame runs after that frame's paint.
      setTimeout(() => resolve(performance.now()));
    };
    look();
  });
}

const [store] = process.argv.slice(2);
assert(store, "give the path of a log");
const [browser, times] = [await launch(), []];
let server;
try {
  server = await serve(store);
  for (let run = 1; run <= RUNS; run++) {
    const { page, errors } = await newPage(browser, server.url);
    await page.addInitScript(watchForPaint);
    await page.goto("/#/timeline?since=7d", { waitUntil: "commit" });
    const { drawn, call } = await page.evaluate(async () => ({
      drawn: await window.painted,
      call: performance.getEntriesByType("resource").find((it) => it.name.includes("/v1/")).duration,
    }));
    assert.deepEqual(errors, []);
    if (run === 1) {
      const nodes = await page.locator(".stats .detail").first().textContent();
      console.log(`${await page.locator(".subtitle").evaluate((it) => it.firstChild.data)}; nodes: ${nodes}`);
    }
    console.log(`Run ${run}: ${Math.round(drawn)} ms, of which ${Math.round(call)} ms is the API's`);
    times.push(Math.round(drawn));
    await page.context().close();
  }
} finally {
  server?.stop();
  await browser.close();
}
times.sort((a, b) => a - b);
console.log(`Median ${times[RUNS >> 1]} ms, slowest ${times.at(-1)} ms`);
