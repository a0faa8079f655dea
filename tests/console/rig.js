// A real tidelog and a real browser, for the tests and the benchmark. TIDELOG and CHROMIUM are their paths.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const TIDELOG = process.env.TIDELOG ?? "tidelog";
/** So that the browser contacts nothing but loopback. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
/** Only a bound on a test that has already failed. */
const PATIENCE = 60_000;

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "there is no chromium on PATH: install it, or set CHROMIUM to a browser's path");
  return chromium.launch({ executablePath, args: OFFLINE });
}

export function simulate(scenario, store) {
  return promisify(execFile)(TIDELOG, ["simulate", scenario, "--store", store]);
}

export async function serve(store) {
  const args = ["serve", "--store", store, "--api-address", "127.0.0.1:0", "-o", "json"];
  const server = spawn(TIDELOG, args, { stdio: ["ignore", "pipe", "inherit"] });
  await once(server, "spawn");
  for await (const line of createInterface(server.stdout)) {
    return { url: JSON.parse(line).url, stop: () => server.kill() };
  }
  assert.fail(`tidelog did not serve ${store}`);
}

/** A page in a profile of its own. `errors` gathers what the browser's console shows, and any call to another host. */
export async function newPage(browser, url, options = {}) {
  const context = await browser.newContext({
    baseURL: url,
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    // Far from UTC, so that a time that is shown in the browser's zone is noticed.
    timezoneId: "Asia/Kathmandu",
    ...options,
  });
  context.setDefaultTimeout(PATIENCE);
  const [page, errors] = [await context.newPage(), []];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && errors.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || errors.push(`a call to ${request.url()}`));
  return { page, errors };
}
