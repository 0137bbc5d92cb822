// A stage that can be shown at any moment of its time: a recording or a plan.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Vector3 } from "three";

import type { StudyPathRequestSchema, Verdict } from "../generated/studies_pb";
import { type Part, Stage } from "./stage";
import type { Surface } from "./surface";

export type PathRequest = MessageInitShape<typeof StudyPathRequestSchema>;

export abstract class Replay extends Stage {
  seconds = 0;
  duration = 0;
  /** By part: the verdict on its path, with times counted from `startOf` that part. */
  readonly verdicts = new Map<string, Verdict>();
  /** By part: the room that its path takes, in the world. */
  readonly envelopes = new Map<string, Surface>();

  constructor(readonly name: string) {
    super();
  }

  abstract seek(seconds: number): void;

  /** The part that it is first about. */
  abstract subject(): string | undefined;

  /** Everywhere that the middle of a part goes. */
  abstract pathOf(part: Part): Vector3[];

  /** What asks the server about a part's path, if it has one. */
  abstract request(name: string): PathRequest | undefined;

  abstract startOf(name: string): number;

  /** Times, the contact force on a body at each, and the most sent to any device. */
  abstract forces(name: string): [number[], number[], number[]];
}
