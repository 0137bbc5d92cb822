// The task that each example scene describes, done by mouse. The gearbox has a file of its own.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { after, test } from "node:test";

import { fact, launch, newPage, scratch, serve, stop, until } from "./rig";
import { userOf } from "./user";

const browser = await launch();
const problems: string[] = [];
const page = await newPage(browser, problems);
const { press, names, pointAt, work, at } = userOf(page);
after(() => browser.close());

const figure = async (term: string) => parseFloat((await fact(page, term)).replace("−", "-"));
const yaw = async () =>
  parseFloat((await fact(page, "Roll, pitch, yaw")).split(", ")[2]?.replace("−", "-") ?? "");

function example(name: string, task: () => Promise<unknown>) {
  void test(name, async () => {
    const served = await serve(scratch(), [resolve(`../config/scenes/${name}.toml`)]);
    await page.goto(served.url);
    await until("a tool to be selected", () => page.isVisible("#selected"));
    await task();
    assert.deepEqual(problems.splice(0), []);
    await page.goto("about:blank");
    await stop(served.process);
    problems.length = 0;
  });
}

async function findWayOut() {
  await press("Find a way out");
  await until("the verdict", async () => (await page.innerText("#verdict")).startsWith("Pass"));
}

example("bay", findWayOut);
example("door-panel", findWayOut);

example("peg-in-hole", async () => {
  const start = await at("z");
  await work("peg", "Z", -5, async () => start - (await at("z")) > 29.9);
});

example("nut-and-bolt", () =>
  work("nut", "Side Turn Z", 12, async () => {
    // A nut that is not lifted as it turns drops back into the last thread.
    await page.keyboard.down("Shift");
    await page.mouse.wheel(0, -60);
    await page.keyboard.up("Shift");
    return (await at("z")) > 30;
  }),
);

example("gear-pair", async () => {
  await work("pinion", "Top Turn Z", 1, async () => (await yaw()) > 40, 70);
  const turned = await yaw();
  await pointAt("wheel");
  assert.ok(Math.abs((await yaw()) + (turned * 20) / 29) < 8, `${turned} and ${await yaw()}`);
});

example("slider-crank", () =>
  work("flywheel", "Front Turn Y", 6, async () => (await figure("bearing")) > 360),
);

example("cabinet", async () => {
  await work("drawer", "Side X", 4, async () => (await at("x")) > 50);
  await work("door", "Turn Z", -3, async () => Math.abs(await figure("hinge")) > 100);
  await work("door", "Turn Z", 3, async () => Math.abs(await figure("hinge")) < 1);
});

example("robot-arm", () => work("gripper", "Side Z", -4, async () => (await figure("Contact force")) > 1));

example("six-cubes", async () => {
  await work("stylus", "Side Y", 4, async () => (await at("y")) > 40);
  await pointAt("cube-6");
  await until("the stack to fall", async () => (await at("z")) < 60);
});

example("pachinko", async () => {
  await pointAt("scoop");
  await press("Isolate");
  let turns = 0;
  await work("scoop", "Top Turn Y", 2, async () => ++turns > 5 && (await figure("Contacts")) === 0);
  await pointAt("ball-3");
  await until("the ball to fall", async () => (await at("z")) < 200);
});

example("guided-probe", async () => {
  await work("probe", "Z", -60, async () => (await at("z")) < 25);
  await work("probe", "X", 60, async () => (await at("x")) > -12.1);
  assert.ok((await at("x")) < -11.9, "the vessel stops it");
  await work("probe", "Y", -60, async () => (await at("y")) < -15);
  await work("probe", "X", 30, async () => (await at("x")) > 20);
  await work("probe", "X", 2, async () => (await at("x")) > 49.3);
  await work("probe", "Y", 2, async () => (await at("y")) > -0.7);
  await work("probe", "Z", 1, async () => (await at("z")) > 9.6);
  const away = Math.hypot((await at("x")) - 50, await at("y"), (await at("z")) - 10);
  assert.ok(away < 1.5, `${String(away)} mm from the target`);
});

example("organ", () => work("scalpel", "Top Z", -1, async () => (await names()).includes("organ#2")));
