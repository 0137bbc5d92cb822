// What a person does on the page.

import { readFileSync } from "node:fs";

import type { Page } from "playwright-core";

import { figures, until } from "./rig";

export function userOf(page: Page) {
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const names = () => page.locator("#bodies button[value] .name").allTextContents();
  const letGo = () =>
    until("every hand to let go", async () => (await page.locator("#devices li").count()) === 0);

  /** Zooms to a body, and puts the mouse on the middle of the view, where that body then is. */
  async function pointAt(name: string) {
    await page.locator(`#bodies button[value="${name}"]`).dblclick();
    await until(`${name} to be selected`, async () => (await page.innerText("#selected")) === name);
    const { x, y, width, height } = await until("the view", () => page.locator("#view").boundingBox());
    const middle = { x: x + width / 2, y: y + height / 2 };
    await page.mouse.move(middle.x, middle.y);
    return middle;
  }

  async function downloaded(click: () => Promise<void>) {
    const [download] = await Promise.all([page.waitForEvent("download"), click()]);
    return readFileSync(await download.path());
  }

  async function drop(name: string, bytes: Buffer) {
    await page.evaluate(
      ([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(text), (it) => it.charCodeAt(0))], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
      },
      [name, bytes.toString("base64")] as const,
    );
  }

  /**
   * Takes a part, `aside` pixels to the right of its middle, and works the wheel until `done`.
   * `deed` is the buttons to press first, such as "Turn Z". Positive `steps` go along the axis.
   */
  async function work(name: string, deed: string, steps: number, done: () => Promise<boolean>, aside = 0) {
    for (const button of ["Free", ...deed.split(" ")]) await press(button);
    const { x, y } = await pointAt(name);
    await page.mouse.move(x + aside, y);
    await page.mouse.down();
    await until(`${name}: ${deed}`, async () => {
      await page.mouse.wheel(0, -100 * steps);
      return done();
    });
    await page.mouse.up();
    await letGo();
  }

  /** Of the selected part's middle, in mm. */
  const at = async (axis: "x" | "y" | "z") => (await figures(page, "At, mm"))["xyz".indexOf(axis)] ?? NaN;

  return { press, names, letGo, pointAt, work, at, downloaded, drop };
}
