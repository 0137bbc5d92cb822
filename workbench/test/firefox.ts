// The page works in Firefox. Puppeteer drives it, since Playwright needs a build of its own.

import assert from "node:assert/strict";
import { test } from "node:test";

import { launch } from "puppeteer-core";

import { installed, scratch, serve, stop, until } from "./rig";

void test("a peg is pushed to the bottom of its bore in Firefox", async (context) => {
  const served = await serve(scratch(), []);
  const executablePath = installed("FIREFOX", ["firefox", "firefox-esr"]);
  // Firefox has no WebGL without a display, nor in software unless it is forced.
  const extraPrefsFirefox = { "webgl.force-enabled": true };
  const browser = await launch({ browser: "firefox", executablePath, headless: false, extraPrefsFirefox });
  context.after(() => Promise.all([browser.close(), stop(served.process)]));
  const [page, problems] = [await browser.newPage(), Array<unknown>()];
  page.on("pageerror", (error) => problems.push(error));
  await page.setViewport({ width: 1010, height: 640 });
  await page.goto(served.url);
  const text = (id: string) => page.$eval(id, (it) => it.textContent);
  await until("the peg", async () => {
    assert.doesNotMatch(await text("#notices"), /cannot start/);
    return (await text("#selected")) === "peg";
  });

  await page.click("#axes [value=z]");
  await page.click("#bodies [value=peg]", { count: 2 });
  await page.hover("#view");
  await page.mouse.down();
  await until("the bottom to push back", async () => {
    await page.mouse.wheel({ deltaY: 500 });
    return (await text("#facts")).includes("Binds onblock");
  });
  assert.deepEqual(problems, []);
});
