// Tissue on the page: pulled, cut in two, and played back. The tests share one page, in order.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import { fact, figures, launch, newPage, scratch, serve, stop, until } from "./rig";
import { userOf } from "./user";

/** A bar of 24 g that is held at both ends, under a blade that lies across it. */
const SCENE = `version = 1
gravity = [0, 0, 0]
[[soft_body]]
name = "bar"
shape = { type = "box", size = [0.06, 0.02, 0.02] }
resolution = 6
density = 1000
young_modulus = 15000
cut_force = 0.2
pin = [{ min = [-1, -1, -1], max = [-0.029, 1, 1] }, { min = [0.029, -1, -1], max = [1, 1, 1] }]
[[body]]
name = "knife"
shape = { type = "box", size = [0.0004, 0.06, 0.012] }
motion = "dynamic"
position = [0.012, 0, 0.04]
[[blade]]
body = "knife"
from = [0, -0.03, -0.006]
to = [0, 0.03, -0.006]
back = [0, 0, 0.012]
[[tool]]
name = "knife"
body = "knife"
order = "first"
`;

const folder = scratch();
writeFileSync(join(folder, "bar.toml"), SCENE);
const served = await serve(folder, ["bar.toml"]);
const browser = await launch();
const problems: string[] = [];
const page = await newPage(browser, problems);

afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  await browser.close();
  await stop(served.process);
});

const { press, names, pointAt } = userOf(page);
const lists = (...wanted: string[]): Promise<unknown> =>
  until(wanted.join(), async () => (await names()).join() === wanted.join());
const height = async (): Promise<number> => (await figures(page, "At, mm"))[2] ?? NaN;

/** Zooms to a body, and drags its middle down the screen without letting go. */
async function drag(name: string, pixels: number): Promise<void> {
  const { x, y } = await pointAt(name);
  await page.mouse.down();
  await page.mouse.move(x, y + pixels, { steps: 8 });
}

void test("tissue follows the mouse, and springs back", async () => {
  await page.goto(served.url);
  await lists("bar", "knife");
  await press("Front");
  await drag("bar", 100);
  await until("the bar to bend", async () => (await height()) < -1);
  await page.mouse.up();
  await until("the bar to straighten", async () => Math.abs(await height()) < 0.1);
  assert.equal(await fact(page, "Mass"), "24 g");
});

void test("a dragged blade cuts it in two", async () => {
  await press("Record");
  await page.getByRole("button", { name: "Stop recording" }).waitFor();
  await press("Side");
  await drag("knife", 600);
  await lists("bar", "bar#2", "knife");
  await page.mouse.up();
  await press("Stop recording");
});

void test("the recording shows it whole and then cut, and a reset mends it", async () => {
  await page.locator("#recordings").getByRole("button", { name: "Play" }).click();
  await page.locator("#scrubber").press("Home");
  await lists("bar", "knife");
  await page.locator("#scrubber").press("End");
  await lists("bar", "bar#2", "knife");
  await press("Back to live");
  await press("Reset");
  await press("Go on");
  await lists("bar", "knife");
});
