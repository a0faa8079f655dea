// Whatever a cluster or a cloud calls things, it stays text.

import assert from "node:assert/strict";
import { card, pageTest, served, shows } from "./fixture.js";

const LABEL = "<img src=x onerror=alert(1)>";
const GROUP = "<marquee>spot";
const ERROR = "<script>alert(2)</script><a href=javascript:alert(3)>quota</a>";

const deployment = (name, spec) => ({
  kind: "Deployment",
  metadata: { name },
  spec: {
    replicas: 0,
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ resources: { requests: { cpu: 3 } } }], ...spec },
    },
  },
});
const spread = { topologyKey: LABEL, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", labelSelector: {} };
const scenario = {
  duration: "20m",
  groups: [{ name: GROUP, min: 1, max: 3, capacity: { cpu: 4, memory: "16Gi" } }],
  objects: [deployment("spread", { topologySpreadConstraints: [spread] }), deployment("web")],
  timeline: [
    { at: "1m", scale: { "deployment/spread": 1 } },
    { at: "2m", fail: { [GROUP]: "stock-out" } },
    { at: "3m", scale: { "deployment/web": 2 } },
  ],
};

pageTest(
  "a label, a group's name and a provider's error that hold markup show as text",
  async (page) => {
    // The simulated cloud has one wording for a stock-out, so the error is put into the API's answers.
    await page.route("**/v1/**", async (route) => {
      const response = await route.fetch();
      const body = (await response.text()).replaceAll("no machine of this type is available", ERROR);
      await route.fulfill({ response, body });
    });
    const showsAsText = async (name, ...texts) => {
      await shows(card(page, name), ...texts);
      assert.equal(await page.locator("main :is(img, script, marquee, [href^=javascript])").count(), 0);
    };
    await page.goto("/");
    await showsAsText("Load", GROUP);
    await showsAsText("Events", GROUP, ERROR);
    await card(page, "Events").getByRole("row", { name: "quota" }).last().getByTitle("The decision").click();
    await showsAsText("What was decided", ERROR);
    await page.goto("/#/moment?at=00:02");
    await showsAsText("Waiting", LABEL);
    await page.goto("/#/moment?at=00:04");
    await showsAsText("Groups", GROUP, ERROR);
    await page.goto("/#/explain?subject=deploy/spread&at=00:02");
    await showsAsText("Story", LABEL);
    await page.goto("/#/what-if");
    await showsAsText("Settings", GROUP);
    await page.getByRole("combobox", { name: "Find a pod" }).fill("marquee");
    await page.getByRole("option", { name: `node/${GROUP}-1` }).click();
    await showsAsText("Story", GROUP);
    await page.goto(`/#/search?text=${encodeURIComponent(LABEL)}`);
    await shows(page.locator("h1"), LABEL);
  },
  { site: () => served("markup", scenario) },
);

pageTest(
  "the browser would refuse markup, inline script and inline style",
  async (page) => {
    const policy = (await page.goto("/")).headers()["content-security-policy"];
    assert.match(
      policy,
      /^default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';/,
    );
    await assert.rejects(
      page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>markup</b>")),
      /TrustedHTML/,
    );
    const display = await page.evaluate(() => {
      document.body.setAttribute("style", "display: none");
      return getComputedStyle(document.body).display;
    });
    assert.equal(display, "block");
  },
  { tolerated: /TrustedHTML|Content Security Policy/ },
);
