// The demo's incident, followed from the timeline to its cause.

import assert from "node:assert/strict";
import { card, chart, copied, pageTest, paramsOf, rowsOf, shows } from "./fixture.js";

const STOCK_OUT = "no machine of this type is available (InsufficientCapacity)";
const time = (clock) => Date.parse(`2026-01-05T${clock}Z`);

/** Where a time is on a chart. */
async function pointOf(page, name, clock, [since, until]) {
  const { x, y, width, height } = await chart(page, name).locator(".u-over").boundingBox();
  return [x + (width * (time(clock) - since)) / (until - since), y + height / 2];
}

/** Does something that changes the URL, and waits for the new answer. */
async function navigate(page, act) {
  const before = await page.locator(".view > *").last().elementHandle();
  await act();
  await before.waitForElementState("hidden");
  await page.locator(".view[aria-busy=false]").waitFor();
}

pageTest("with the mouse, from the day's timeline to the stock-out", async (page) => {
  await page.goto("/");
  await shows(page.locator(".stats"), "5 at most", "9 at most");
  const day = [time("00:00"), time("24:00")];
  await navigate(page, async () => {
    await page.mouse.move(...(await pointOf(page, "Nodes by group", "11:30", day)));
    await page.mouse.down();
    await page.mouse.move(...(await pointOf(page, "Nodes by group", "12:30", day)), { steps: 4 });
    await page.mouse.up();
  });
  const zoom = ["since", "until"].map((edge) => Date.parse(paramsOf(page.url()).get(edge)));
  // A pixel is about a minute.
  assert.ok(Math.abs(zoom[0] - time("11:30")) < 120_000 && Math.abs(zoom[1] - time("12:30")) < 120_000, page.url());
  const kinds = new Set((await rowsOf(page, "Events")).map((row) => row[1]));
  assert.deepEqual([...kinds].sort(), ["Backoff", "Failure", "Gap", "Restart", "Scale-up"]);

  await page.mouse.click(...(await pointOf(page, "Pending pods", "12:00:30", zoom)));
  const [[workload, pods, , , why]] = await rowsOf(page, "Waiting");
  assert.deepEqual([workload, pods], ["deployment/default/web", "9"]);
  assert.match(why, /a node of group on-demand that is on its way/);
  assert.ok(
    (await rowsOf(page, "Groups"))
      .find(([name]) => name === "spot")
      .at(-1)
      .includes(STOCK_OUT),
  );

  await card(page, "Waiting").getByRole("link", { name: workload }).click();
  await shows(card(page, "Story"), "went from 12 to 22 replicas", STOCK_OUT);
  await card(page, "Story").getByRole("link", { name: "How it ended" }).click();
  await shows(card(page, "Story"), "waited 1m16s");
  const legs = (await rowsOf(page, "Where the waiting went")).map((row) => row.slice(1, 4));
  assert.deepEqual(legs[2], ["For the cloud", "spot", "5.2s"]);
  assert.deepEqual(legs[4], ["For a node to boot", "on-demand", "1m 10s"]);
  const [boot, track] = await Promise.all([".leg.boot", ".track"].map((it) => page.locator(it).first().boundingBox()));
  assert.equal(Math.round((100 * boot.width) / track.width), 92);

  await page.getByRole("row", { name: "For a node to boot" }).getByTitle("The decision").click();
  await shows(card(page, "Trigger"), "went from 12 to 22 replicas", "3 Insufficient cpu", STOCK_OUT);
  assert.deepEqual(
    (await rowsOf(page, "Options")).map((row) => [row[0], row[1], row[4], row[5]]),
    [
      ["on-demand", "Chosen", "priority 10 · waste 0.875", ""],
      ["gpu", "Ruled out", "", "the pod does not tolerate the taint gpu"],
      ["spot", "Ruled out", "", "it failed to supply nodes, and is in backoff until 12:05:05"],
    ],
  );
  assert.deepEqual((await rowsOf(page, "Actions"))[0].slice(2), ["grow group on-demand from 1 to 3", "200ms", "done"]);

  await card(page, "Trigger").getByRole("row", { name: "in backoff" }).getByTitle("The decision").click();
  await shows(card(page, "What was decided"), STOCK_OUT);
  await card(page, "Trigger").getByRole("row", { name: "Asked spot" }).getByTitle("The decision").click();
  await shows(card(page, "Options"), "by priority 10 against priority 50");
});

pageTest("with the keyboard alone", async (page) => {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (let tabs = 0; !(await locator.evaluate((it) => it === document.activeElement)); tabs++) {
      assert.ok(tabs < 60, `Tab does not reach ${locator}`);
      await press("Tab");
    }
  };
  const pending = chart(page, "Pending pods");
  await page.goto("/");
  await pending.locator(".u-over").waitFor();
  await tabTo(pending);
  await press("Home", "PageUp", "PageUp", "PageUp", "PageUp", "PageUp");
  await shows(page.locator(".readout"), "2026-01-05 12:00:00");
  assert.equal(await pending.getAttribute("aria-valuetext"), "2026-01-05 12:00:00: most at once 9");
  await navigate(page, () => press("+"));
  assert.equal(paramsOf(page.url()).get("since"), "2026-01-05T09:00:00Z");
  await pending.locator(".u-over").waitFor();
  await press("Enter");
  await tabTo(card(page, "Waiting").getByRole("link", { name: "deployment/default/web" }));
  await press("Enter");
  await shows(card(page, "Story"), STOCK_OUT);

  await press("/");
  await page.keyboard.type("spot-1");
  await page.getByRole("option", { name: "node/spot-1 gone" }).waitFor();
  await press("ArrowDown", "Enter");
  await shows(page.locator("h1:focus"), "node/spot-1");
  await shows(card(page, "Story"), "was bought at 08:00:00");
});

pageTest("a merged mark zooms in, and a single one opens its decision", async (page) => {
  await page.goto("/");
  const mark = (lane, name) => page.getByRole("group", { name: lane }).getByRole("link", { name }).locator("i");
  await navigate(page, () => mark("Scale-up", /^12:00:00 .*\(and 2 more\)$/).click());
  await mark("Scale-up", /^12:03:40 Asked on-demand for 1 node/).click();
  await shows(card(page, "Trigger"), "lost with a node");
});

pageTest("one search box finds a pod that is gone, and says when nothing matches", async (page) => {
  await page.goto("/");
  const box = page.getByRole("combobox", { name: "Find a pod" });
  await box.fill("reindex-1");
  await box.press("Enter");
  await shows(page.locator("h1"), "pod/default/reindex-1");
  await shows(card(page, "Any of these fixes it"), "Request at most 7.8 cpu");
  await box.fill("nonesuch");
  await shows(page.getByRole("status"), "Nothing matches");
});

pageTest("waste is ranked by cost, each with its fix", async (page) => {
  await page.goto("/#/waste");
  const rows = await rowsOf(page, "What keeps nodes from going");
  assert.deepEqual(
    rows.map((row) => row[1]),
    ["1.14", "0.63", "0.06"],
  );
  assert.match(rows[2].join(), /default\/db: it is annotated safe-to-evict=false,Remove the annotation/);
});

pageTest("a copied link names its times in full, and shows the same view", async (page) => {
  const views = {
    "timeline?since=13h&resource=memory":
      "timeline?resource=memory&since=2026-01-05T11:00:00Z&until=2026-01-06T00:00:00Z",
    "moment?at=12:00:30": "moment?at=2026-01-05T12:00:30Z",
    "explain?subject=deploy/web": "explain?subject=deploy/web&at=2026-01-06T00:00:00Z",
    "decisions?kind=setback": "decisions?kind=setback&since=2026-01-05T00:00:00Z&until=2026-01-06T00:00:00Z",
    waste: "waste?since=2026-01-05T00:00:00Z&until=2026-01-06T00:00:00Z",
  };
  const open = async (url) => {
    await page.goto("about:blank");
    await page.goto(url);
    return page.locator(".view[aria-busy=false]").textContent();
  };
  for (const [view, pinned] of Object.entries(views)) {
    const text = await open(`/#/${view}`);
    const link = await copied(page, page.getByRole("button", { name: "Copy link" }));
    assert.equal(new URL(link).hash, `#/${pinned}`);
    assert.equal(await open(link), text);
  }
});

pageTest(
  "the theme follows the system until one is chosen, and the charts follow the theme",
  async (page) => {
    const background = () => page.locator("html").evaluate((it) => getComputedStyle(it).backgroundColor);
    const canvas = chart(page, "Nodes by group").locator("canvas");
    const picture = () => canvas.evaluate((it) => it.toDataURL());
    await page.goto("/");
    const [dark, drawn] = [await background(), await picture()];
    await page.getByLabel("Theme").selectOption("light");
    const light = await background();
    assert.notEqual(light, dark);
    assert.notEqual(await picture(), drawn);
    await page.reload();
    await canvas.waitFor();
    assert.equal(await background(), light);
  },
  { colorScheme: "dark" },
);
