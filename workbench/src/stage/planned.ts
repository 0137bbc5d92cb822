// A plan, shown among the parts as they stood when it was made.

import { Matrix4, type Vector3 } from "three";

import type { PlanStep } from "../generated/studies_pb";
import { between, matrix, relative } from "./pose";
import { type PathRequest, Replay } from "./replay";
import { type Part, pivotOf, type Stage } from "./stage";

/** The points of a drawn path between two keyframes. */
const DRAWN = 6;

interface Step {
  readonly planned: PlanStep;
  readonly start: number;
  readonly end: number;
  /** The parts that move, each with its pose in the frame of the one that is planned. */
  readonly movers: Map<Part, Matrix4>;
}

export class Planned extends Replay {
  private readonly steps: Step[] = [];
  private readonly starts = new Map<Part, Matrix4>();
  private readonly paths = new Map<Part, Vector3[]>();

  constructor(name: string, steps: PlanStep[], live: Stage) {
    super(name);
    for (const part of live.parts.values()) {
      const copy = { ...part };
      this.starts.set(copy, part.pose);
      this.parts.set(part.name, copy);
    }
    ({ joints: this.joints, fixtures: this.fixtures } = live);
    for (const planned of steps) {
      const [part, start] = [this.parts.get(planned.body), this.duration];
      if (!part) continue;
      this.duration += planned.keyframes.at(-1)?.seconds ?? 0;
      const movers = this.groupOf(part).map((it) => [it, relative(part.pose, it.pose)] as const);
      this.steps.push({ planned, start, end: this.duration, movers: new Map(movers) });
    }
  }

  seek(seconds: number): void {
    this.seconds = Math.max(0, Math.min(seconds, this.duration));
    this.parts = new Map([...this.starts].map(([part, pose]) => [part.name, Object.assign(part, { pose })]));
    for (const { planned, start, end, movers } of this.steps.filter((it) => it.start <= this.seconds)) {
      const pose = poseAt(planned, this.seconds - start);
      for (const [part, offset] of movers) {
        // A part that is out is gone, and the next may pass where it ended.
        if (end < this.seconds) this.parts.delete(part.name);
        else part.pose = pose.clone().multiply(offset);
      }
    }
  }

  /** The part that is moving. */
  subject(): string | undefined {
    return this.steps.find((it) => it.end >= this.seconds)?.planned.body;
  }

  pathOf(part: Part): Vector3[] {
    const keyframes = this.stepOf(part.name)?.keyframes ?? [];
    const draw = (): Vector3[] =>
      keyframes.flatMap(({ pose }, index) =>
        Array.from({ length: DRAWN }, (_, step) => {
          const next = matrix(keyframes[index + 1]?.pose ?? pose);
          return pivotOf(part).applyMatrix4(between(matrix(pose), next, step / DRAWN));
        }),
      );
    const path = this.paths.get(part) ?? draw();
    this.paths.set(part, path);
    return path;
  }

  stepOf(name: string): PlanStep | undefined {
    return this.steps.find((it) => it.planned.body === name)?.planned;
  }

  request(name: string): PathRequest | undefined {
    const [names, step] = [this.steps.map((it) => it.planned.body), this.stepOf(name)];
    return step && { step, gone: names.slice(0, names.indexOf(name)) };
  }

  startOf(name: string): number {
    return this.steps.find((it) => it.planned.body === name)?.start ?? 0;
  }

  forces(): [number[], number[], number[]] {
    return [[], [], []];
  }
}

function poseAt({ keyframes }: PlanStep, seconds: number): Matrix4 {
  const index = keyframes.findLastIndex((it) => it.seconds <= seconds);
  const [from, to] = [keyframes[index], keyframes[index + 1]];
  if (!from || !to) return from ? matrix(from.pose) : new Matrix4();
  return between(matrix(from.pose), matrix(to.pose), (seconds - from.seconds) / (to.seconds - from.seconds));
}
