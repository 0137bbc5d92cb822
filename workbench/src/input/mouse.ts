// Picking, dragging and turning with a mouse, a finger or the arrow keys.

import { Matrix4, Quaternion, Raycaster, Vector2, Vector3 } from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import { position, rotation } from "../stage/pose";
import { type Part, pivotOf } from "../stage/stage";
import type { Hit } from "../view/bodies";
import type { View } from "../view/view";
import type { Device, Grip } from "./device";

/** A press that moves less than this many pixels is a click. */
const CLICK_PIXELS = 3;
const RADIANS_PER_PIXEL = 0.01;
/** A spring turned by half a turn would pull the other way round. */
const MOST_TWIST = 2;
const FINE = 0.1;
/** Picking tries every triangle, which is too slow to do on hovering over more than this. */
const MOST_HOVERED = 100_000;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};
const PIXELS_PER_KEY = 6;

interface Press {
  readonly pointer: number;
  readonly hit: Hit | undefined;
  /** Where the part was taken, in its own frame. Absent if the press is the camera's. */
  readonly point: Vector3 | undefined;
  readonly secondary: boolean;
  last: Vector2;
  dragged: boolean;
}

export class Mouse {
  private press: Press | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
    private readonly device: Device,
  ) {
    const { canvas } = view;
    // Capturing puts these before the camera's controls, which must not see a part's events.
    canvas.addEventListener("pointerdown", (event) => this.down(event), { capture: true });
    canvas.addEventListener("wheel", (event) => this.wheel(event), { capture: true, passive: false });
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.up(event));
    canvas.addEventListener("pointercancel", () => this.letGo());
    canvas.addEventListener("keydown", (event) => this.nudge(event));
    canvas.addEventListener("keyup", (event) => {
      if (event.key in ARROWS && !this.press) this.letGo();
    });
    canvas.addEventListener("blur", () => this.letGo());
  }

  private down(event: PointerEvent): void {
    if (this.press) {
      if (this.press.point) event.stopImmediatePropagation();
      return;
    }
    const hit = this.view.bodies.pick(this.ray(event));
    const takes = hit && this.canMove(hit.part) && event.button !== 1;
    const point = takes ? hit.point.clone().applyMatrix4(hit.part.pose.clone().invert()) : undefined;
    const last = new Vector2(event.clientX, event.clientY);
    this.press = {
      pointer: event.pointerId,
      hit,
      point,
      secondary: event.button !== 0,
      last,
      dragged: false,
    };
    if (!takes) return;
    event.stopImmediatePropagation();
    this.view.canvas.setPointerCapture(event.pointerId);
  }

  private move(event: PointerEvent): void {
    const { press } = this;
    if (!press) this.hover(event);
    if (press?.pointer !== event.pointerId) return;
    const now = new Vector2(event.clientX, event.clientY);
    if (!press.dragged && now.distanceTo(press.last) < CLICK_PIXELS) return;
    const grip = this.drag(press, event);
    if (grip)
      this.steer(grip, new Vector2(now.x - press.last.x, press.last.y - now.y), event, press.secondary);
    press.last = now;
  }

  private up(event: PointerEvent): void {
    if (this.press?.pointer !== event.pointerId) return;
    const { dragged, secondary, hit } = this.press;
    if (!dragged && hit && (event.ctrlKey || event.metaKey)) this.bench.toggle(hit.part.name);
    else if (!dragged && !secondary) this.bench.select(hit?.part.name ?? "");
    this.letGo();
  }

  /** While a part is held, the wheel pushes it along the line of sight, or rolls it about that. */
  private wheel(event: WheelEvent): void {
    if (!this.press?.point) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const grip = this.drag(this.press, event);
    if (!grip) return;
    // With Shift held, browsers make the wheel sideways.
    const scrolled =
      (event.deltaY || event.deltaX) * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33);
    const pixels = -0.15 * scrolled * (event.altKey ? FINE : 1);
    const handle = handleOf(grip);
    const sight = this.axis() ?? handle.clone().sub(this.view.camera.position).normalize();
    if (this.turns(event, this.press.secondary)) twist(grip, sight, pixels * RADIANS_PER_PIXEL);
    else shift(grip, sight.multiplyScalar(pixels * this.view.pixelAt(handle)));
    this.device.aim();
  }

  private nudge(event: KeyboardEvent): void {
    const [arrow, { part }] = [ARROWS[event.key], this.bench];
    if (!arrow || !part || !this.canMove(part)) return;
    event.preventDefault();
    const grip = this.device.grip ?? this.device.hold(part, pivotOf(part), this.turns(event, false));
    if (grip) this.steer(grip, new Vector2(...arrow).multiplyScalar(PIXELS_PER_KEY), event, false);
  }

  /** The press's grip, which is taken on its first motion, and afresh if a link needs another kind. */
  private drag(press: Press, keys: MouseEvent): Grip | undefined {
    const [{ grip }, turning] = [this.device, this.turns(keys, press.secondary)];
    const due = !press.dragged || (grip && grip.style !== this.device.styleFor(grip.part, turning));
    if (due && press.hit && press.point && this.device.hold(press.hit.part, press.point, turning)) {
      this.view.canvas.style.cursor = "grabbing";
    }
    press.dragged = true;
    return press.point && this.device.isHolding ? this.device.grip : undefined;
  }

  /** `pixels` has y upward. */
  private steer(grip: Grip, pixels: Vector2, keys: MouseEvent | KeyboardEvent, secondary: boolean): void {
    const { camera } = this.view;
    const facing = (x: number, y: number, z: number): Vector3 =>
      new Vector3(x, y, z).applyQuaternion(camera.quaternion);
    const motion = facing(pixels.x, pixels.y, 0).multiplyScalar(keys.altKey ? FINE : 1);
    const [axis, toward] = [this.axis(), facing(0, 0, 1)];
    // An axis that points at the eye has no direction on the screen.
    const across = axis?.clone().cross(toward);
    const endOn = across !== undefined && across.length() < 0.3;
    if (this.turns(keys, secondary)) {
      const way = endOn ? facing(1, 0, 0) : across?.normalize();
      const angle = (way ? motion.dot(way) : motion.length()) * RADIANS_PER_PIXEL;
      twist(grip, axis ?? toward.cross(motion).normalize(), angle);
    } else {
      if (axis && across) {
        const along = endOn ? motion.dot(facing(0, 1, 0)) : motion.dot(axis) / across.lengthSq();
        motion.copy(axis).multiplyScalar(along);
      }
      shift(grip, motion.multiplyScalar(this.view.pixelAt(handleOf(grip))));
    }
    this.device.aim();
  }

  private hover(event: PointerEvent): void {
    const { bodies, canvas } = this.view;
    const solids = [...this.bench.stage.parts.values()].filter((part) => !bodies.isClear(part));
    const quick = solids.reduce((sum, part) => sum + (part.surface?.triangles ?? 0), 0) <= MOST_HOVERED;
    const hit = quick ? bodies.pick(this.ray(event), (part) => !bodies.isClear(part)) : undefined;
    canvas.style.cursor = hit && this.canMove(hit.part) ? "grab" : "";
  }

  private letGo(): void {
    this.press = undefined;
    this.view.canvas.style.cursor = "";
    this.device.release();
  }

  private canMove(part: Part): boolean {
    return part.motion === Motion.DYNAMIC && !this.bench.playback && this.bench.may("touch");
  }

  private turns(keys: MouseEvent | KeyboardEvent, secondary: boolean): boolean {
    return (this.bench.mode === "turn") !== (keys.shiftKey || secondary);
  }

  private axis(): Vector3 | undefined {
    const { axis } = this.bench;
    return axis === "free" ? undefined : Object.assign(new Vector3(), { [axis]: 1 });
  }

  private ray({ clientX, clientY }: PointerEvent): Raycaster {
    const { left, top, width, height } = this.view.canvas.getBoundingClientRect();
    const ray = new Raycaster();
    ray.setFromCamera(
      new Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height),
      this.view.camera,
    );
    return ray;
  }
}

function handleOf(grip: Grip): Vector3 {
  return grip.point.clone().applyMatrix4(grip.ghost);
}

function shift({ ghost }: Grip, motion: Vector3): void {
  ghost.setPosition(position(ghost).add(motion));
}

function twist({ ghost, part }: Grip, axis: Vector3, angle: number): void {
  if (part.soft) return;
  const wanted = new Quaternion().setFromAxisAngle(axis, angle).multiply(rotation(ghost));
  const turned = new Matrix4().makeRotationFromQuaternion(
    rotation(part.pose).rotateTowards(wanted, MOST_TWIST),
  );
  const pivot = pivotOf(part).applyMatrix4(ghost);
  ghost.copy(turned.setPosition(pivot.sub(pivotOf(part).applyMatrix4(turned))));
}
