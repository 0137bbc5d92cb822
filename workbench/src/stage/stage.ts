// What there is to draw at one moment, whether it is live or recorded.

import { Box3, type Matrix4, Vector3 } from "three";

import { type Body, Motion } from "../generated/bodies_pb";
import type { Fixture } from "../generated/fixtures_pb";
import { type Joint, JointType } from "../generated/joints_pb";
import type { Contact } from "../generated/scene_pb";
import { vector } from "./pose";
import type { Surface } from "./surface";

const FIXED_COLOUR = "#8fa3ba";
const PART_COLOURS = ["#e8964a", "#62b5a5", "#a892e0", "#d9c35f", "#6f9fe0", "#93bd62", "#d98aa6", "#c2a385"];

export interface Part {
  readonly name: string;
  readonly motion: Motion;
  readonly colour: string;
  pose: Matrix4;
  /** Absent until it has loaded. */
  surface?: Surface | undefined;
  /** Recordings have none. */
  facts?: Body;
  /** The name of its tool, if it is one. */
  tool?: string | undefined;
  /** Whether it is a tool with no inertia. */
  massless?: boolean;
  /** Only a piece of tissue has it. Its vertices are in the world. */
  soft?: { mass: number; vertices: number[] };
}

export type Style = "whole" | "point" | "turn";

/** A device that holds a body. */
export interface Hand {
  readonly body: string;
  /** Where the body would be if nothing stopped it. */
  readonly ghost: Matrix4;
  /** Where to draw the spring, in the body's frame. */
  readonly point?: Vector3 | undefined;
  /** A link is held by one point or only turned, and then the ghost is not drawn. */
  readonly style?: Style;
  /** What it is sent, in N. */
  readonly force: Vector3;
}

export class Stage {
  parts = new Map<string, Part>();
  contacts: Contact[] = [];
  hands: Hand[] = [];
  fixtures: Fixture[] = [];
  joints: Joint[] = [];

  get hasTissue(): boolean {
    return [...this.parts.values()].some((part) => part.soft);
  }

  /** The box around everything but planes, or around the planes if that is all there is. */
  bounds(): Box3 {
    const [solids, grounds] = [new Box3(), new Box3()];
    for (const part of this.parts.values()) (part.surface?.isGround ? grounds : solids).union(boundsOf(part));
    return solids.isEmpty() ? grounds : solids;
  }

  /** The moving bodies that joints join to this one, and itself. Empty unless some axis is free. */
  mechanismOf(part: Part): Part[] {
    const links = this.joined(part, this.joints);
    const names = new Set(links.map(({ name }) => name));
    const moves = ({ type, parent, child }: Joint): boolean =>
      type !== JointType.WELD && (names.has(parent) || names.has(child));
    return this.joints.some(moves) ? links : [];
  }

  /** A part, and the moving bodies that are welded to it. */
  groupOf(part: Part): Part[] {
    return this.joined(
      part,
      this.joints.filter(({ type }) => type === JointType.WELD),
    );
  }

  private joined(part: Part, joints: Joint[]): Part[] {
    const links = new Set([part]);
    for (const { name } of links) {
      for (const { parent, child } of joints.filter((it) => it.parent === name || it.child === name)) {
        const other = this.parts.get(parent === name ? child : parent);
        if (other?.motion === Motion.DYNAMIC) links.add(other);
      }
    }
    return [...links];
  }

  contactsOn(name: string): Contact[] {
    return this.contacts.filter((contact) => contact.first === name || contact.second === name);
  }

  /** The sum of the contact forces on a body, in N. */
  forceOn(name: string): Vector3 {
    const add = (sum: Vector3, { first, force }: Contact): Vector3 =>
      sum.addScaledVector(vector(force), first === name ? 1 : -1);
    return this.contactsOn(name).reduce(add, new Vector3());
  }
}

export function boundsOf(part: Part): Box3 {
  return part.surface?.bounds.clone().applyMatrix4(part.pose) ?? new Box3();
}

/** What a part is turned about, in its own frame. */
export function pivotOf(part: Part): Vector3 {
  return vector(part.facts?.centreOfMass ?? part.surface?.centre);
}

/** Moving parts take the colours in turn. */
export function colourFor(motion: Motion, others: Iterable<Part>): string {
  if (motion === Motion.STATIC) return FIXED_COLOUR;
  const moving = [...others].filter((part) => part.motion !== Motion.STATIC && !part.soft);
  return PART_COLOURS[moving.length % PART_COLOURS.length] ?? FIXED_COLOUR;
}
