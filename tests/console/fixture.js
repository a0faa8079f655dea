// What the tests share: a browser, the demo's day behind a server, and the rule that no page may log an error.

import assert from "node:assert/strict";
import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, newPage, serve, simulate } from "./rig.js";

const folder = await mkdtemp(join(tmpdir(), "tidelog-console-"));
const [browser, servers] = [await launch(), []];
after(async () => {
  for (const server of servers) server.stop();
  await browser.close();
  await rm(folder, { recursive: true });
});

/** Plays a scenario into a log. A log that is being served is replaced in one step. */
export async function record(name, scenario) {
  const [file, store] = [join(folder, `${name}.json`), join(folder, `${name}.db`)];
  if (typeof scenario !== "string") await writeFile(file, JSON.stringify(scenario));
  await simulate(typeof scenario === "string" ? scenario : file, `${store}.new`);
  await rename(`${store}.new`, store);
  return store;
}

export async function served(name, scenario) {
  servers.push(await serve(await record(name, scenario)));
  return servers.at(-1).url;
}

/** Its day is 2026-01-05. docs/audit.md walks through its incident. */
const demo = await served("demo", join(import.meta.dirname, "../../src/cli/demo.yaml"));

/** `tolerated` matches the errors that the test itself provokes. `site` gives another server than the demo's. */
export function pageTest(name, body, { tolerated, site, ...options } = {}) {
  test(name, async () => {
    const { page, errors } = await newPage(browser, site ? await site() : demo, options);
    try {
      await body(page);
    } finally {
      await page.unrouteAll({ behavior: "ignoreErrors" });
      await page.context().close();
    }
    assert.deepEqual(
      errors.filter((error) => !tolerated?.test(error)),
      [],
    );
  });
}

export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const chart = (page, name) => page.getByRole("slider", { name });
export const paramsOf = (url) => new URLSearchParams(url.split("?")[1]);

/** Waits until the element holds each text. */
export async function shows(locator, ...texts) {
  for (const hasText of texts) await locator.filter({ hasText }).first().waitFor();
}

/** The cells of a card's table, as text. */
export async function rowsOf(page, name) {
  const rows = card(page, name).locator("tbody tr");
  await rows.first().waitFor();
  return rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

/** Answers calls as the API answers a mistake. */
export function problem(route, status, detail) {
  return route.fulfill({ status, contentType: "application/problem+json", json: { status, detail } });
}

/** What a button puts on the clipboard. */
export async function copied(page, button) {
  const read = () => page.evaluate(() => navigator.clipboard.readText());
  await page.evaluate(() => navigator.clipboard.writeText("nothing yet"));
  await button.click();
  for (let tries = 0; tries < 1000 && (await read()) === "nothing yet"; tries++) await page.waitForTimeout(20);
  return read();
}
