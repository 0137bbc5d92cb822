// What the view, the inputs and the panels have in common.

import type { Plane } from "three";

import type { SceneList } from "../generated/scene_pb";
import type { Live } from "./live";
import type { Point } from "./pose";
import type { Replay } from "./replay";
import type { Hand, Part, Stage } from "./stage";

export type Axis = "free" | "x" | "y" | "z";

/** The least distance from the selected part to the `second`. */
export interface Gap {
  distance: number;
  second: string;
  firstPoint?: Point | undefined;
  secondPoint?: Point | undefined;
}

const ROLES = ["watch", "touch", "edit"];

export class Bench {
  /** While there is one, it is shown in place of the live scene. */
  playback: Replay | undefined;
  /** The server's last word on the scenes, and on what this page may do. */
  list: SceneList | undefined;
  selected = "";
  /** The selected part, and any that were chosen with it. */
  chosen = new Set<string>();
  readonly hidden = new Set<string>();
  /** Whether this page has asked for bodies that the view has yet to take in. */
  adding = false;
  /** What lies behind it is not drawn. */
  section: Plane | undefined;
  /** Places to mark, such as where a part is stuck. */
  marks: Point[] = [];
  seeThrough = true;
  showJoints = true;
  mode: "move" | "turn" = "move";
  axis: Axis = "free";
  /** This page's own hands, which it knows sooner than the server can say. */
  readonly hands = new Set<Hand>();
  /** From the selected part to whatever is nearest. */
  clearance: Gap | undefined;

  constructor(
    readonly live: Live,
    /** Call it after changing anything here. */
    readonly changed: () => void,
  ) {}

  get stage(): Stage {
    return this.playback ?? this.live;
  }

  get part(): Part | undefined {
    return this.stage.parts.get(this.selected);
  }

  may(role: "touch" | "edit"): boolean {
    return this.live.connected && ROLES.indexOf(this.list?.role ?? "") >= ROLES.indexOf(role);
  }

  select(name: string, others: Iterable<string> = []): void {
    if (name !== this.selected) this.clearance = undefined;
    this.selected = name;
    this.chosen = new Set([name, ...others].filter(Boolean));
    this.changed();
  }

  /** Adds a part to those that are chosen, or takes it out. */
  toggle(name: string): void {
    if (!this.chosen.delete(name)) this.chosen.add(name);
    this.select([...this.chosen].at(-1) ?? "", this.chosen);
  }
}
