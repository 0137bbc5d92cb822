// A real server, and a headless Chromium that knows the page only as a user would.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";

/** Far longer than anything should take, even on a loaded machine. */
const PATIENCE_MILLISECONDS = Number(process.env.TANGERE_PATIENCE_SECONDS ?? 120) * 1000;

export const TANGERE = resolve(process.env.TANGERE ?? "../target/debug/tangere");

/** A folder that is removed when the process ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "tangere-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A command that is ended when this process is. */
export function start(folder: string, words: string[], realtime = false): ChildProcess {
  const env = { ...process.env, TANGERE_REALTIME: String(realtime), TANGERE_LOG_FORMAT: "json" };
  const child = spawn(TANGERE, words, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
  const kill = (): boolean => child.kill("SIGKILL");
  process.on("exit", kill);
  child.on("exit", () => process.off("exit", kill));
  return child;
}

export async function stop(child: ChildProcess): Promise<void> {
  if (child.exitCode === null && child.kill()) await once(child, "exit");
}

export interface Served {
  process: ChildProcess;
  url: string;
  /** Of gRPC. */
  address: string;
}

export async function serve(folder: string, words: string[], realtime = false): Promise<Served> {
  const http = words.includes("--http") ? [] : ["--http", "127.0.0.1:0"];
  const child = start(folder, ["serve", "--listen", "127.0.0.1:0", ...http, ...words], realtime);
  const log: string[] = [];
  if (child.stderr) createInterface(child.stderr).on("line", (line) => log.push(line));
  const logged = (key: string): string | undefined => new RegExp(`"${key}":"(.*?)"`).exec(log.join())?.[1];
  await until("the server to start", () => child.exitCode !== null || logged("url"));
  const [url, address] = [logged("url"), logged("address")];
  if (!url || !address) throw new Error(`the server did not start: ${log.join("\n")}`);
  return { process: child, url, address };
}

/** The program that an environment `variable` names, or else one of these on the PATH. */
export function installed(variable: string, names: string[]): string {
  const places = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env[variable] ?? places.find((place) => existsSync(place));
  if (!path)
    throw new Error(`${names.join(" or ")} is not on the PATH; install it, or name it in ${variable}`);
  return path;
}

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: installed("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
    args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
  });
}

/** A blank page. Its console's errors, and its requests to any other host, go in `problems`. */
export async function newPage(
  browser: Browser,
  problems: string[],
  options: BrowserContextOptions = {},
): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1010, height: 640 }, ...options });
  page.setDefaultTimeout(PATIENCE_MILLISECONDS);
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (message.type() === "error") problems.push(message.text());
  });
  page.on("request", (request) => {
    if (!/^(blob:)?https?:\/\/127\.0\.0\.1:/.test(request.url())) problems.push(request.url());
  });
  return page;
}

/** Tries until the result is truthy. */
export async function until<Result>(
  what: string,
  attempt: () => Result | Promise<Result>,
): Promise<NonNullable<Result>> {
  const deadline = Date.now() + PATIENCE_MILLISECONDS;
  while (Date.now() < deadline) {
    const result = await attempt();
    if (result) return result;
    await sleep(50);
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** The text beside a term in one of the page's lists of facts. */
export function fact(page: Page, term: string): Promise<string> {
  return page.locator(`dt:text-is("${term}") + dd`).innerText();
}

export async function figures(page: Page, term: string): Promise<number[]> {
  return (await fact(page, term)).split(", ").map((text) => parseFloat(text.replace("−", "-")));
}

/** How many of the view's pixels have exactly this colour, and where their middle is on the page. */
export async function pixels(
  page: Page,
  matches: [number, number, number],
): Promise<{ count: number; x: number; y: number }> {
  const clip = await page.locator("#view").boundingBox();
  if (!clip) throw new Error("the view is not shown");
  const picture = (await page.screenshot({ clip })).toString("base64");
  const { count, x, y } = await page.evaluate(
    async ([picture, colour]) => {
      const image = await createImageBitmap(
        new Blob([Uint8Array.from(atob(picture), (it) => it.charCodeAt(0))]),
      );
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d", {
        willReadFrequently: true,
      });
      context?.drawImage(image, 0, 0);
      const data = context?.getImageData(0, 0, image.width, image.height).data ?? [];
      const sums = { count: 0, x: 0, y: 0 };
      for (let pixel = 0; pixel < data.length / 4; pixel++) {
        if (colour.some((level, channel) => data[4 * pixel + channel] !== level)) continue;
        sums.count++;
        sums.x += pixel % image.width;
        sums.y += Math.floor(pixel / image.width);
      }
      return sums;
    },
    [picture, matches] as const,
  );
  return { count, x: clip.x + x / count, y: clip.y + y / count };
}

/** A binary STL file of a torus about z, with `4 * around ** 2` triangles. */
export function torus(major: number, minor: number, around: number): Buffer {
  const count = 4 * around ** 2;
  const file = Buffer.alloc(84 + 50 * count);
  file.writeUInt32LE(count, 80);
  const corner = (ring: number, side: number): number[] => {
    const [turn, twist] = [
      (Math.PI * (ring % (2 * around))) / around,
      (2 * Math.PI * (side % around)) / around,
    ];
    const radius = major + minor * Math.cos(twist);
    return [radius * Math.cos(turn), radius * Math.sin(turn), minor * Math.sin(twist)];
  };
  for (let triangle = 0; triangle < count; triangle++) {
    const [ring, side] = [Math.floor(triangle / 2 / around), Math.floor(triangle / 2) % around];
    const [near, far] = [corner(ring, side), corner(ring + 1, side + 1)];
    const corners = triangle % 2 ? [near, far, corner(ring, side + 1)] : [near, corner(ring + 1, side), far];
    corners.flat().forEach((value, index) => file.writeFloatLE(value, 96 + 50 * triangle + 4 * index));
  }
  return file;
}
