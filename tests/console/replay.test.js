// What-if and tune, on the demo's day. docs/replay.md has the same figures.

import assert from "node:assert/strict";
import { card, chart, copied, pageTest, paramsOf, rowsOf, shows } from "./fixture.js";

const run = (page) => page.getByRole("button", { name: /^Run the/ }).click();

pageTest("a what-if shows its totals, its margin and its curves", async (page) => {
  await page.goto("/#/what-if");
  await shows(card(page, "Result"), "Nothing has been run yet");
  assert.equal(await page.getByLabel("--scale-down-unneeded-time").getAttribute("placeholder"), "10m");
  await page.getByRole("checkbox", { name: "spot" }).uncheck();
  await run(page);
  const totals = await rowsOf(page, "Totals");
  assert.deepEqual(totals[0], ["Cost", "21.27", "21.27", "25.49", "+4.22 (+19.9%)", "0.00", "higher"]);
  assert.deepEqual(await rowsOf(page, "The change"), [["group spot", "0 to 8 nodes", "none"]]);
  await shows(card(page, "Assumptions"), "Demand is as recorded");

  const cost = chart(page, "Cost an hour");
  await cost.locator(".u-over").waitFor();
  for (const key of ["Home", "PageUp", "PageUp", "PageUp", "PageUp"]) await cost.press(key);
  await shows(page.locator(".readout"), "09:36:00");
  assert.match(await cost.getAttribute("aria-valuetext"), /recorded 0.62, baseline 0.62, what-if 1.14$/);

  await page.reload();
  assert.deepEqual(await rowsOf(page, "Totals"), totals);
  assert.equal(await page.getByRole("checkbox", { name: "spot" }).isChecked(), false);
});

pageTest("every field of the form reaches the replay", async (page) => {
  await page.goto("/#/what-if?since=07:00&until=09:00");
  await page.getByLabel("--scale-down-unneeded-time").fill("2m");
  await page.getByLabel("Other flags").fill("--max-nodes-total=9");
  await page.getByLabel("Maximum of spot").fill("1");
  await page.getByLabel("Price of on-demand").fill("0.5");
  await page.getByText("Priorities and new groups").click();
  await page.getByLabel("priority expander").fill("7: [big]");
  await page.getByLabel("Groups to add").fill("{name: big, max: 2, capacity: {cpu: 32, memory: 64Gi}}");
  await run(page);
  assert.deepEqual(Object.fromEntries((await rowsOf(page, "The change")).map(([setting, , to]) => [setting, to])), {
    "--max-nodes-total": "9",
    "--scale-down-unneeded-time": "2m",
    "price of on-demand": "0.5 an hour",
    "limits of spot": "0 to 1 nodes",
    "group big": "0 to 2 nodes of 32 cores and 64 GiB",
    priorities: "7: big",
  });
  assert.equal(paramsOf(page.url()).get("since"), "2026-01-05T07:00:00Z");
});

pageTest("tune shows the frontier, with flags to copy", async (page) => {
  await page.goto("/#/tune");
  await page.getByLabel("Values of flag 1").fill("2m, 30m");
  await page.getByLabel("Flag 2", { exact: true }).selectOption("");
  await run(page);
  assert.deepEqual(
    (await rowsOf(page, "Points")).map((row) => [row[1], row[6]]),
    [
      ["on it", "--scale-down-unneeded-time=2m"],
      ["beaten", "--scale-down-unneeded-time=30m"],
    ],
  );
  await card(page, "Cost against waiting").locator("canvas").waitFor();
  const best = card(page, "Points").getByRole("row", { name: "20.77" });
  assert.equal(await copied(page, best.getByRole("button")), "--scale-down-unneeded-time=2m");
  await best.getByRole("link", { name: "What-if" }).click();
  assert.equal(await page.getByRole("textbox", { name: "--scale-down-unneeded-time" }).inputValue(), "2m");
});

pageTest("a job shows its progress, and can be cancelled", async (page) => {
  // The real job is over too soon to be watched.
  let progress = { state: "queued" };
  await page.route("**/v1/jobs", async (route) => {
    const jobs = await (await route.fetch()).json();
    await route.fulfill({ json: jobs.map((job) => ({ ...job, ...progress })) });
  });
  await page.goto("/#/what-if?since=1h");
  await run(page);
  await shows(card(page, "Result"), "Waiting for another job");
  progress = { state: "running", stage: { name: "simulating", done: 2, total: 5 } };
  await shows(card(page, "Result"), "Simulating: 40%");
  assert.equal(await page.getByRole("progressbar").getAttribute("value"), "0.4");

  const link = page.url();
  await page.getByRole("button", { name: "Cancel" }).click();
  await shows(card(page, "Result"), "Nothing has been run yet");
  await page.goto(link);
  await shows(card(page, "Result"), "This result is no longer kept");
});

pageTest(
  "a bad value is explained beside the form, which keeps it",
  async (page) => {
    await page.goto("/#/what-if");
    await page.getByLabel("--scale-down-unneeded-time").fill("soon");
    await run(page);
    await shows(card(page, "Result").getByRole("alert"), "--scale-down-unneeded-time=soon");
    assert.equal(await page.getByLabel("--scale-down-unneeded-time").inputValue(), "soon");
  },
  { tolerated: /status of 400/ },
);
