// An assembly study by mouse alone, over TLS. The tests share one server and one page, in order.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, afterEach, test } from "node:test";

import { fact, launch, newPage, scratch, serve, stop, TANGERE, until } from "./rig";
import { userOf } from "./user";

const BOLTS = ["bolt1", "bolt2", "bolt3", "bolt4"];
const WASHERS = BOLTS.map((it) => it.replace("bolt", "washer"));
const CERTIFICATE =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem";

const folder = scratch();
execFileSync("openssl", CERTIFICATE.split(" "), { cwd: folder, stdio: "ignore" });
const token = execFileSync(TANGERE, "token engineer --role edit --tokens tokens.toml".split(" "), {
  cwd: folder,
  encoding: "utf8",
});
const served = await serve(folder, [
  resolve("../config/scenes/empty.toml"),
  ..."--tokens tokens.toml --tls-cert cert.pem --tls-key key.pem".split(" "),
]);
const browser = await launch();
const problems: string[] = [];
const page = await newPage(browser, problems, { ignoreHTTPSErrors: true });
const { press, names, pointAt, work, at, downloaded, drop } = userOf(page);

afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  await browser.close();
  await stop(served.process);
});

const drawn = new Map<string, number>();

/** Shows a part alone, takes it from above, and winds it up or down until it has gone `far` enough. */
async function draw(name: string, steps: number, far: (rise: number) => boolean) {
  await pointAt(name);
  await press("Isolate");
  const start = drawn.get(name) ?? (await at("z"));
  drawn.set(name, start);
  // The cover and the washers have holes in their middles.
  const aside = name.startsWith("bolt") ? 0 : 90;
  await work(name, "Top Z", steps, async () => far((await at("z")) - start), aside);
}

void test("the page signs in over TLS, and a dropped assembly becomes its parts", async () => {
  assert.match(served.url, /^https:/);
  await page.goto(served.url);
  await page.getByLabel("Token").fill(token.trim());
  await press("Connect");
  await until("the link", async () => (await page.innerText("#link")).startsWith("Live"));
  await drop("gearbox.step", readFileSync("../config/scenes/gearbox.step"));
  await until("its size", async () => (await page.innerText("#add-files")).includes("Its 17 parts measure"));
  await press("Add");
  await until("the parts", async () => (await names()).length === 17);
  assert.deepEqual(await page.locator("#bodies .branch").allTextContents(), ["gearbox", "rotor"]);
  await until("the surfaces", async () => !(await page.innerText("#notices")).includes("Loading"));
});

void test("the bolts and their washers are drawn out, and the cover lifts", async () => {
  await press("Record");
  await page.getByRole("button", { name: "Stop recording" }).waitFor();
  for (const bolt of BOLTS) await draw(bolt, 30, (rise) => rise > 90);
  for (const washer of WASHERS) await draw(washer, 20, (rise) => rise > 40);
  await draw("cover", 2, (rise) => rise > 25);
});

void test("each part settles where it was drawn", async () => {
  for (const name of ["cover", ...WASHERS, ...BOLTS]) {
    await draw(name, name === "cover" ? -2 : -20, (rise) => rise < 0.5);
    await until(`${name} to settle`, async () => Math.abs((await at("z")) - (drawn.get(name) ?? NaN)) < 0.03);
  }
  await press("Stop recording");
});

void test("the recording gives a verdict and a report", async () => {
  await page.locator("#recordings").getByRole("button", { name: "Play" }).click();
  await page.locator("#scrubber").press("Home");
  await pointAt("cover");
  await until("the verdict", async () => (await page.innerText("#verdict")).startsWith("Pass"));
  assert.match((await downloaded(() => press("Report"))).toString(), /^<!doctype html>.*cover.*housing/is);
  await press("Back to live");
});

void test("a way out is planned, judged and made a guide", async () => {
  await pointAt("bolt1");
  await press("Find a way out");
  await until("the verdict", async () => (await page.innerText("#verdict")).startsWith("Pass"));
  assert.ok((await downloaded(() => press("Envelope"))).readUInt32LE(80) > 100);
  await press("Guide my hand");
  await until("the guide", async () => (await page.innerText("#notices")).includes("is now guided"));
});

void test("a part is fixed, and that is undone", async () => {
  await pointAt("bolt2");
  await press("Fix");
  await page.getByRole("button", { name: "Set free" }).waitFor();
  await press("Undo");
  await page.getByRole("button", { name: "Fix", exact: true }).waitFor();
  assert.equal(await fact(page, "Contact force"), "0.00 N");
});
