// The page, used as a person would use it. The tests share one server and one page, in order.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import { unzipSync } from "fflate";

import { grabInHeadset, installHeadset, lastPulse, moveController } from "./headset";
import { fact, figures, launch, newPage, pixels, scratch, serve, stop, TANGERE, torus, until } from "./rig";
import { userOf } from "./user";

const MARKUP = "<img src=x>";
/** A 20 mm cube whose side is 20 mm from a wall, and a loose ball. */
const SCENE = `version = 1
gravity = [0, 0, 0]
skin = 1e-5
[[body]]
name = "${MARKUP}"
shape = { type = "box", size = [0.002, 0.06, 0.06] }
position = [0.031, 0, 0]
[[body]]
name = "cube"
shape = { type = "box", size = [0.02, 0.02, 0.02] }
motion = "dynamic"
[[body]]
name = "ball"
shape = { type = "sphere", radius = 0.008 }
motion = "dynamic"
position = [-0.031, 0, 0]
[[tool]]
name = "hand"
body = "cube"
order = "first"
`;
/** Where the cube rests against the wall, in mm: one skin short of it. */
const AT_WALL = 19.99;
const CONTACT: [number, number, number] = [0xff, 0x4d, 0x6d];
const HAND: [number, number, number] = [0x4c, 0xc9, 0xf0];

const folder = scratch();
writeFileSync(join(folder, "wall.toml"), SCENE);
let served = await serve(folder, ["wall.toml"]);
const browser = await launch();
const problems: string[] = [];
const page = await newPage(browser, problems);
await installHeadset(page);

afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  await browser.close();
  await stop(served.process);
});

const { press, names, letGo, pointAt, downloaded, drop } = userOf(page);
const reaches = (what: string, x: number): Promise<unknown> =>
  until(what, async () => Math.abs(((await figures(page, "At, mm"))[0] ?? NaN) - x) < 0.011);

void test("the page lists the bodies as text, and measures the tool's clearance", async () => {
  await page.goto(served.url);
  await until("the clearance", async () => (await fact(page, "Clearance")) === "13 mm");
  assert.equal(await fact(page, "Nearest"), "ball");
  assert.deepEqual(await names(), [MARKUP, "ball", "cube"]);
  assert.equal(await page.locator("aside img").count(), 0);
});

void test("a part dragged into a wall stops there with its contacts drawn, and slides along it", async () => {
  await press("Record");
  await page.getByRole("button", { name: "Stop recording" }).waitFor();
  await press("Front");
  const { x, y } = await pointAt("cube");
  await page.mouse.wheel(0, 1500);
  assert.equal((await pixels(page, CONTACT)).count, 0);
  await page.mouse.down();
  await page.mouse.move(x + 210, y);
  await reaches("the cube to stop at the wall", AT_WALL);
  await until("a contact force", async () => parseFloat(await fact(page, "Contact force")) > 1);
  const [contacts, spring] = [await pixels(page, CONTACT), await pixels(page, HAND)];
  assert.ok(contacts.count > 30 && spring.count > 30, JSON.stringify([contacts, spring]));
  assert.match(await page.innerText("#devices"), /Workbench mouse.*Holds hand.*No force: it has no motors/s);

  await page.mouse.move(x + 210, y - 40);
  await until("the cube to slide", async () => ((await figures(page, "At, mm"))[2] ?? 0) > 3);
  await page.mouse.up();
  await letGo();
  await reaches("the cube to stay", AT_WALL);
  assert.equal(await fact(page, "Nearest"), MARKUP);
  await press("Stop recording");
});

void test("the recording plays back with a scrubber, and gives the part's path", async () => {
  await page.locator("#recordings").getByRole("button", { name: "Play" }).click();
  await page.locator("#scrubber").press("Home");
  await reaches("the start", 0);
  await page.locator("#scrubber").press("End");
  await reaches("the end", AT_WALL);
  assert.ok((await downloaded(() => press("CSV"))).toString().split("\n").length > 100);
  assert.match(await fact(page, "Least clearance"), /^(10|9\.\d) µm/);
  assert.ok(parseFloat(await fact(page, "Peak contact force")) > 1);
  assert.equal((await downloaded(() => press("glTF"))).toString("latin1", 0, 4), "glTF");
  assert.equal((await downloaded(() => press("MCAP"))).toString("latin1", 1, 5), "MCAP");
  await press("Back to live");
  await press("Reset");
  await press("Cancel");
  await reaches("the work to be kept", AT_WALL);
  await press("Reset");
  await press("Go on");
  await reaches("the reset", 0);
});

void test("a loose body is grabbed, and turns about the chosen axis alone", async () => {
  const { x, y } = await pointAt("ball");
  await page.keyboard.press("z");
  await page.mouse.down({ button: "right" });
  await page.mouse.move(x + 100, y + 30);
  await until("a turn of 1 rad", async () => (await fact(page, "Roll, pitch, yaw")) === "0°, 0°, 57°");
  assert.deepEqual(await figures(page, "At, mm"), [-31, 0, 0]);
  await page.mouse.up({ button: "right" });
  await letGo();
  await press("Free");
});

void test("a dropped mesh is added and downloaded with the scene, and a bad one is explained", async () => {
  await drop("notes.stl", Buffer.from("not a mesh"));
  const says = (text: string): Promise<unknown> =>
    until(text, async () => (await page.innerText("#add-files")).includes(text));
  await says("notes.stl");
  assert.ok(await page.isDisabled("#add-accept"));
  await press("Cancel");
  await page.locator("#add-dialog").waitFor({ state: "hidden" });
  await drop("ring.stl", torus(10, 3, 8));
  await says("26 × 26 × 6 mm, if the file is in mm");
  await page.selectOption("#add-files select", "cm");
  await says("260 × 260 × 60 mm.");
  await page.selectOption("#add-files select", "");
  await says("26 × 26 × 6 mm");
  await press("Add");
  await until("the ring", async () => (await fact(page, "Size")) === "26 × 26 × 6 mm");
  assert.deepEqual(await names(), [MARKUP, "ball", "cube", "ring"]);
  const files = unzipSync(await downloaded(() => press("Download")));
  assert.deepEqual(Object.keys(files), ["scene.toml", "mesh-1.obj"]);
});

void test("the scene is paused, and another is chosen", async () => {
  await press("Pause");
  await until("the pause", async () => (await page.innerText("#link")).startsWith("Paused"));
  await press("Resume");
  await page.selectOption("#scenes", "peg-in-hole");
  await press("Go on");
  await until("the peg", async () => (await names()).join() === "block,peg");
});

void test("a door follows the mouse round its hinge, and its angle is listed", async () => {
  await page.selectOption("#scenes", "cabinet");
  await until("the hinge", async () => (await fact(page, "hinge")) === "0.0°");
  await until("the door", async () => (await page.innerText("#selected")) === "door");
  await press("Side");
  const { x, y } = await pointAt("door");
  await page.mouse.down();
  await page.mouse.move(x - 60, y);
  await page.mouse.wheel(0, 600);
  await until("the door to open", async () => parseFloat(await fact(page, "hinge")) > 30);
  await page.mouse.up();
  await letGo();
});

void test("a server that hangs is not shown as live", async () => {
  served.process.kill("SIGSTOP");
  await until("the silence", async () => (await page.innerText("#link")) === "The server is not answering");
  served.process.kill("SIGCONT");
  await until("the recovery", async () => (await page.innerText("#link")).startsWith("Live"));
});

void test("the page finds a restarted server, and asks for the token that it wants", async () => {
  const words = ["token", "visitor", "--role", "touch", "--tokens", "tokens.toml"];
  const token = execFileSync(TANGERE, words, { cwd: folder, encoding: "utf8" });
  await stop(served.process);
  await until("the loss", async () => (await page.innerText("#link")) === "Reconnecting");
  served = await serve(folder, ["wall.toml", "--tokens", "tokens.toml", "--http", new URL(served.url).host]);
  await page.getByLabel("Token").fill(token.trim());
  await press("Connect");
  await until("the scene", async () => (await names()).includes("cube"));
  assert.match(await page.innerText("#link"), /no editing/);
  assert.ok(await page.isDisabled("#reset"));
  // The browser logs each call that found no server.
  assert.deepEqual(
    problems.splice(0).filter((problem) => !problem.includes("net::ERR_")),
    [],
  );
});

void test("an emulated controller presses the part on the wall, and vibrates", async () => {
  // A headset draws without pause, which is slow in software.
  await page.setViewportSize({ width: 320, height: 200 });
  await press("Enter VR");
  await grabInHeadset(page);
  await until("the controller to hold", async () =>
    /controller.*Holds hand/s.test(await page.innerText("#devices")),
  );
  assert.equal(await lastPulse(page), undefined);
  await moveController(page, 0.2);
  await reaches("the cube to stop at the wall", AT_WALL);
  assert.ok((await until("a pulse", () => lastPulse(page))) > 0.2);
  await page.locator("#vr").dispatchEvent("click");
  await letGo();
});
