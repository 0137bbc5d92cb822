// What lies over the view: its buttons and their keys, the axes, the hint and the clearance.

import { Plane, Vector3 } from "three";

import type { Axis, Bench } from "../stage/bench";
import { boundsOf } from "../stage/stage";
import { gapEnds } from "../view/overlay";
import type { View } from "../view/view";
import { VIEWS } from "../view/viewport";
import { button, element, write } from "./dom";
import * as format from "./format";

const KEYS: Record<string, string> = {
  m: "#modes [value=move]",
  t: "#modes [value=turn]",
  x: "#axes [value=x]",
  y: "#axes [value=y]",
  z: "#axes [value=z]",
  f: "#views [value=fit]",
  s: "#see-through",
  c: "#section",
  j: "#show-joints",
};

export function toolsPanel(bench: Bench, view: View): () => void {
  const group = (id: string, choose: (value: string) => void): HTMLButtonElement[] =>
    [...element(id).querySelectorAll("button")].map((choice) => {
      choice.onclick = () => {
        choose(choice.value);
        bench.changed();
        refresh();
      };
      return choice;
    });
  const modes = group("modes", (mode) => (bench.mode = mode as Bench["mode"]));
  const axes = group("axes", (axis) => (bench.axis = axis === bench.axis ? "free" : (axis as Axis)));
  group("views", (name) => view.fit(name === "fit" ? undefined : VIEWS[name as keyof typeof VIEWS]));
  button("see-through").onclick = () => {
    bench.seeThrough = !bench.seeThrough;
    bench.changed();
  };
  const depth = element("section-depth", HTMLInputElement);
  button("section").onclick = () => {
    // It cuts across whichever of the world's axes is nearest to the line of sight.
    const sight = view.camera.getWorldDirection(new Vector3()).toArray();
    const axis = sight.map(Math.abs).indexOf(Math.max(...sight.map(Math.abs)));
    const normal = new Vector3().setComponent(axis, Math.sign(sight[axis] ?? 1));
    const { min, max } = bench.stage.bounds();
    const [low = 0, high = 0] = [min.dot(normal), max.dot(normal)].sort((a, b) => a - b);
    const through = bench.part ? boundsOf(bench.part).getCenter(new Vector3()).dot(normal) : (low + high) / 2;
    Object.assign(depth, { min: low, max: high, value: through });
    bench.section = bench.section ? undefined : new Plane(normal, -through);
    bench.changed();
  };
  depth.oninput = () => {
    if (bench.section) bench.section.constant = -depth.valueAsNumber;
    bench.changed();
  };
  addEventListener("keydown", press);
  // A button that kept the focus after a click would take the space bar, which pauses.
  addEventListener("click", ({ target, detail }) => {
    if (detail > 0) (target as Element).closest("button")?.blur();
  });
  view.updates.push(() => {
    drawTriad(view);
    labelGap(bench, view);
  });

  function refresh(): void {
    for (const choice of modes) choice.ariaPressed = String(choice.value === bench.mode);
    for (const choice of axes) choice.ariaPressed = String(choice.value === bench.axis);
    button("see-through").ariaPressed = String(bench.seeThrough);
    button("section").ariaPressed = String(bench.section !== undefined);
    depth.hidden = !bench.section;
    element("modes").hidden = element("axes").hidden = bench.playback !== undefined;
    write(element("grid"), view.cell ? `Grid ${format.length(view.cell)}` : "");
    write(element("hint"), hint(bench));
  }
  return refresh;
}

function press(event: KeyboardEvent): void {
  const target = event.target as Element;
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.repeat ||
    target.closest("dialog, [type=search], [type=number]")
  )
    return;
  const pauses = event.key === " " && !target.closest("button, select, [type=checkbox]");
  const selector = pauses ? (element("player").hidden ? "#pause" : "#play") : KEYS[event.key.toLowerCase()];
  if (!selector) return;
  event.preventDefault();
  document.querySelector<HTMLElement>(selector)?.click();
}

function hint({ playback, hands, mode, live }: Bench): string {
  const other = mode === "move" ? "turn" : "move";
  if (playback) return "";
  if (live.connected && live.parts.size === 0) return "Drop CAD files here to add them";
  if (hands.size > 0)
    return `Wheel: ${mode === "move" ? "push and pull" : "roll"} · Shift: ${other} · Alt: fine · X, Y, Z: one axis`;
  return `Drag a part to ${mode} it, with Shift to ${other} · Drag elsewhere to orbit or pan`;
}

function drawTriad({ camera }: View): void {
  const toScreen = camera.quaternion.clone().invert();
  [...element("triad", SVGSVGElement).children].forEach((arm, index) => {
    const { x, y } = new Vector3().setComponent(index, 1).applyQuaternion(toScreen);
    arm.firstElementChild?.setAttribute("x2", String(22 * x));
    arm.firstElementChild?.setAttribute("y2", String(-22 * y));
    arm.lastElementChild?.setAttribute("transform", `translate(${31 * x} ${-31 * y})`);
  });
}

function labelGap(bench: Bench, { camera, canvas }: View): void {
  const [label, ends] = [element("gap"), gapEnds(bench)];
  const place = ends?.[0].lerp(ends[1], 0.5).project(camera);
  label.hidden = !place || Math.abs(place.z) > 1;
  if (!place) return;
  write(label, format.length(bench.clearance?.distance ?? 0));
  label.style.translate = `${((1 + place.x) * canvas.clientWidth) / 2 + 10}px ${((1 - place.y) * canvas.clientHeight) / 2 - 10}px`;
}
