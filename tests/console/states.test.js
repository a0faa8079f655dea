// Loading, empty, failed, signed out, and following a log that grows.

import assert from "node:assert/strict";
import { card, pageTest, problem, record, rowsOf, served, shows } from "./fixture.js";

const POOL = { name: "pool", min: 1, max: 9, capacity: { cpu: 4, memory: "16Gi" } };
const FAILED_CALL = { tolerated: /Failed to load resource/ };

pageTest("loading says so, and an empty answer says what to do", async (page) => {
  const { promise: released, resolve: release } = Promise.withResolvers();
  await page.route("**/v1/audit/blockers?*", (route) => released.then(() => route.continue()));
  await page.goto("/#/waste?since=05:00&until=06:00");
  await shows(page.getByRole("main").getByRole("status"), "Reading the log");
  release();
  await shows(page.getByRole("main"), "Choose a longer period");
  await page.goto("/#/moment?at=05:00");
  await shows(card(page, "Waiting"), "Click a spike of pending pods");
  await page.goto("/#/nowhere");
  await shows(page.getByRole("main"), "Start from the timeline");
});

pageTest(
  "a long list comes a page at a time, and nodes can be filtered",
  async (page) => {
    const rows = card(page, "Nodes").locator("tbody tr");
    await page.goto("/#/moment");
    await rows.first().waitFor();
    assert.equal(await rows.count(), 25);
    await page.getByRole("button", { name: "Show more (5 left)" }).click();
    assert.equal(await rows.count(), 30);
    await page.getByLabel("Filter nodes").fill("pool-3");
    assert.deepEqual(
      (await rowsOf(page, "Nodes")).map(([name]) => name),
      ["pool-3", "pool-30"],
    );
  },
  { site: () => served("many", { duration: "1m", groups: [{ ...POOL, min: 30, max: 30 }] }) },
);

pageTest(
  "a time outside the log gives the log's extent, and a way back",
  async (page) => {
    await page.goto("/#/moment?at=2020-01-01");
    await shows(page.getByRole("alert"), "The log runs from 2026-01-05T00:00:00Z to 2026-01-06T00:00:00Z");
    await page.getByRole("link", { name: "present" }).click();
    await shows(card(page, "Nodes"), "on-demand-1");
  },
  FAILED_CALL,
);

pageTest(
  "a problem shows its detail, and trying again recovers",
  async (page) => {
    const detail = "the observations of that time were dropped: ask about a later time";
    let answer = (route) => problem(route, 410, detail);
    await page.route("**/v1/state?*", (route) => answer(route));
    const retry = () => page.getByRole("button", { name: "Try again" }).click();
    await page.goto("/#/moment?at=05:00");
    await shows(page.getByRole("alert"), detail);
    answer = (route) => route.abort();
    await retry();
    await shows(page.getByRole("alert"), "kubectl port-forward");
    answer = (route) => route.continue();
    await retry();
    await shows(card(page, "Nodes"), "on-demand-1");
  },
  FAILED_CALL,
);

pageTest(
  "a 401 asks for a token, which then goes with every call for as long as the tab is open",
  async (page) => {
    const sent = [];
    await page.route("**/v1/**", (route) => {
      const { authorization } = route.request().headers();
      sent.push(authorization);
      if (authorization === "Bearer weak") return problem(route, 403, "this user may not read the log");
      return authorization === "Bearer good" ? route.continue() : problem(route, 401, "the token is not valid");
    });
    const signIn = async (token) => {
      await page.getByLabel("Token").fill(token);
      await page.getByLabel("Token").press("Enter");
    };
    await page.goto("/#/decision?id=f94bfc89");
    await signIn("wrong");
    await shows(page.getByRole("dialog"), "the token is not valid");
    await signIn("weak");
    await shows(page.getByRole("alert"), "this user may not read the log");
    await page.getByRole("button", { name: "Use another token" }).click();
    await signIn("good");
    await card(page, "Options").waitFor();

    sent.length = 0;
    await page.goto("/#/what-if?since=1h");
    await page.reload();
    await page.getByRole("button", { name: "Run the what-if" }).click();
    await card(page, "Totals").waitFor();
    assert.deepEqual([...new Set(sent)], ["Bearer good"]);
    assert.deepEqual(await page.evaluate(() => [Object.values(sessionStorage), localStorage.length]), [["good"], 0]);

    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("dialog").press("Escape");
    await shows(page.getByRole("alert"), "A token is needed");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  },
  FAILED_CALL,
);

const growing = (duration, ...timeline) => ({
  duration,
  groups: [POOL],
  timeline,
});

pageTest(
  "the timeline follows the log, also across a lost connection",
  async (page) => {
    const nextPoll = () => page.clock.fastForward("01:00");
    await page.clock.install();
    await page.goto("/");
    await shows(page.locator(".stats"), "1 at most");
    await page.route("**/v1/**", (route) => route.abort());
    await nextPoll();
    await shows(page.getByRole("alert"), "has stopped following");
    await shows(page.locator(".subtitle"), "Out of date");
    await record("growing", growing("20m", { at: "15m", resize: { pool: 3 } }));
    await page.unrouteAll();
    await nextPoll();
    await shows(page.locator(".stats"), "3 at most");
    await shows(card(page, "Events"), "tidelog had not asked for it");
    assert.equal(await page.getByRole("alert").count(), 0);
  },
  { ...FAILED_CALL, site: () => served("growing", growing("10m")) },
);
