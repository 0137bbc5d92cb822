// A mouse or a controller as the server's device: it moves one end of a spring, never the part.

import { Matrix4, Vector3 } from "three";

import { Order as BodyOrder } from "../generated/spatial_pb";
import { entrance } from "../server/calls";
import type { Bench } from "../stage/bench";
import { plainPoint, plainPose, relative } from "../stage/pose";
import { type Hand, type Part, pivotOf, type Style } from "../stage/stage";
import type { News, Order } from "./orders";

/** A grabbed body follows with this natural frequency, in rad/s, whatever its mass. */
const FREQUENCY = 40;
/** In N/m. A light body still needs the strength to push others. */
const LEAST_STIFFNESS = 200;
/** The least that the server takes, in N/m. */
const SLACKEST = 1e-6;
/** Tells this page's devices from those of another. */
const PAGE = Math.random().toString(36).slice(2, 6);

export interface Grip extends Hand {
  readonly part: Part;
  readonly point: Vector3;
}

export class Device {
  grip: Grip | undefined;
  private readonly worker = new Worker("hand.js", { type: "module" });
  private serial = 0;
  private start = new Matrix4();
  /** From the ghost to the pose that is sent. Absent until the server has taken hold. */
  private offset: Matrix4 | undefined;
  /** Whether the hand opened before the server had taken hold. */
  private opened = false;

  constructor(
    private readonly bench: Bench,
    private readonly label: string,
    private readonly complain: (message: string) => void,
  ) {
    this.worker.onmessage = ({ data }: MessageEvent<News>) => this.hear(data);
  }

  /** Takes a part by a point in its own frame. Move the grip's ghost, then call `aim`. */
  hold(part: Part, point: Vector3, turning = false): Grip | undefined {
    if (this.bench.live.paused) {
      this.complain("The scene is paused. Resume it to move parts.");
      return undefined;
    }
    this.forget();
    // Tissue has no frame of its own, so the device starts at the point, and holds that alone.
    this.start = part.soft ? new Matrix4().setPosition(point) : part.pose.clone();
    const stiffness = Math.max(LEAST_STIFFNESS, (part.facts?.mass ?? 0) * FREQUENCY ** 2);
    const radius = (part.surface?.bounds.getSize(new Vector3()).length() ?? 0) / 2;
    const style = this.styleFor(part, turning);
    const gains = {
      stiffness: style === "turn" ? SLACKEST : stiffness,
      angularStiffness: style === "point" ? 0 : stiffness * radius ** 2,
    };
    const massless = [part, ...this.bench.live.mechanismOf(part)].some(
      (it) => it.massless === true || it.facts?.home,
    );
    // A tool's spring acts at its origin, which will not do if that is far from the part.
    const isCentred = pivotOf(part).length() <= 1.01 * radius;
    this.order({
      kind: "hold",
      serial: ++this.serial,
      entrance,
      label: `${this.label} (${[this.bench.list?.caller, PAGE].filter(Boolean).join(", ")})`,
      tool: style === "whole" && isCentred ? (part.tool ?? "") : "",
      grab: {
        body: part.name,
        point: plainPoint(style === "point" ? point : pivotOf(part)),
        gains,
        order: massless ? BodyOrder.FIRST : BodyOrder.SECOND,
      },
      pose: plainPose(this.start),
    });
    this.grip = { part, style, body: part.name, point, ghost: part.pose.clone(), force: new Vector3() };
    this.bench.hands.add(this.grip);
    this.bench.select(part.name);
    return this.grip;
  }

  /** A link must be free to swing as it is pulled, and to shift as it is turned. */
  styleFor(part: Part, turning: boolean): Style {
    if (part.soft) return "point";
    return this.bench.live.mechanismOf(part).length === 0 ? "whole" : turning ? "turn" : "point";
  }

  aim(): void {
    if (this.grip && this.offset)
      this.order({ kind: "aim", pose: plainPose(this.grip.ghost.clone().multiply(this.offset)) });
    this.bench.changed();
  }

  release(): void {
    if (!this.grip) return;
    // A flick can be over before the link is up, and must still move the part.
    this.opened = !this.offset && !this.bench.live.paused;
    if (this.opened) return;
    this.order({ kind: "release" });
    this.forget();
  }

  /** Whether the hand is closed on something. */
  get isHolding(): boolean {
    return this.grip !== undefined && !this.opened;
  }

  private hear(news: News): void {
    if (news.kind === "ended" && news.error) this.complain(news.error);
    if (news.serial !== this.serial || !this.grip) return;
    if (news.kind === "ended") {
      this.forget();
      return;
    }
    // A grab starts slack from wherever a moving body has got to.
    this.offset = news.grabbed ? relative(this.grip.part.pose, this.start) : new Matrix4();
    this.aim();
    if (this.opened) this.release();
  }

  private forget(): void {
    if (this.grip) this.bench.hands.delete(this.grip);
    this.grip = this.offset = undefined;
    this.opened = false;
    this.bench.changed();
  }

  private order(order: Order): void {
    this.worker.postMessage(order);
  }
}
