// A recording, held whole so that any moment of it can be shown.

import { create } from "@bufbuild/protobuf";
import { Euler, Matrix4, Vector3 } from "three";

import { Motion } from "../generated/bodies_pb";
import { Axis, type Joint, JointStateSchema } from "../generated/joints_pb";
import type { Moment } from "../generated/recordings_pb";
import { recordings } from "../server/calls";
import { Pieces } from "./pieces";
import { matrix, position, relative, vector } from "./pose";
import { type PathRequest, Replay } from "./replay";
import { colourFor, type Part, pivotOf, Stage } from "./stage";
import { type Surface, SurfaceBuilder } from "./surface";

export class Playback extends Replay {
  private readonly moments: Moment[] = [];
  private readonly surfaces = new Map<bigint, Surface>();
  /** Each body that has been shown, by its surface and name. */
  private readonly cast = new Map<string, Part>();
  private readonly pieces = new Pieces();
  private readonly paths = new Map<Part, Vector3[]>();

  /** Bodies keep the colours that they have on the `live` stage. */
  private constructor(
    name: string,
    private readonly live: Stage,
  ) {
    super(name);
  }

  static async load(name: string, live: Stage, progress: (share: number) => void): Promise<Playback> {
    const playback = new Playback(name, live);
    const builders = new Map<bigint, SurfaceBuilder>();
    for await (const { part } of recordings.playRecording({ name })) {
      if (part.case === "durationSeconds") {
        playback.duration = part.value;
      } else if (part.case === "surface" && part.value.chunk) {
        const builder = builders.get(part.value.surface) ?? new SurfaceBuilder();
        builder.add(part.value.chunk);
        builders.set(part.value.surface, builder);
      } else if (part.case === "moment") {
        playback.moments.push(part.value);
        progress(part.value.seconds / playback.duration);
      }
    }
    for (const [id, builder] of builders) playback.surfaces.set(id, builder.build());
    playback.seek(0);
    return playback;
  }

  /** Whether the recording ends early, as after a kill or a full disk. */
  get cutShort(): boolean {
    return this.moments.at(-1)?.cutShort ?? false;
  }

  seek(seconds: number): void {
    this.seconds = Math.max(0, Math.min(seconds, this.duration));
    const last = Math.max(
      0,
      this.moments.findLastIndex((moment) => moment.seconds <= this.seconds),
    );
    const first = this.moments.findLastIndex((moment, index) => index <= last && moment.frame?.complete);
    this.parts = new Map();
    for (const { name, motion, surface } of this.moments[first]?.bodies ?? []) {
      const key = `${String(surface)} ${name}`;
      const colour = this.live.parts.get(name)?.colour ?? colourFor(motion, this.parts.values());
      const part = this.cast.get(key) ?? {
        name,
        motion,
        colour,
        pose: new Matrix4(),
        surface: this.surfaces.get(surface),
      };
      this.cast.set(key, part);
      this.parts.set(name, part);
    }
    const poses = this.moments.slice(first, last + 1).flatMap((moment) => moment.frame?.bodies ?? []);
    for (const [name, pose] of new Map(poses.map(({ name, pose }) => [name, pose]))) {
      const part = this.parts.get(name);
      if (part) part.pose = matrix(pose);
    }
    for (const { frame } of this.moments.slice(first, last + 1)) if (frame) this.pieces.take(frame);
    this.pieces.show(this.parts);
    this.contacts = this.moments[last]?.frame?.contacts ?? [];
    const listing = this.moments.findLast((moment, index) => index <= last && moment.listsJoints);
    [this.joints, this.fixtures] = [listing?.joints ?? [], listing?.fixtures ?? []];
    for (const joint of this.joints) this.read(joint);
    this.hands = (this.moments[last]?.hands ?? []).map(({ body, pose, wrench }) => ({
      body,
      ghost: matrix(pose),
      point: this.parts.get(body)?.soft && new Vector3(),
      force: vector(wrench?.force),
    }));
  }

  /** A recording has no joint's state, so it is read off its bodies' poses. */
  private read(joint: Joint): void {
    const frame = (body: string, own: Joint["childFrame"]): Matrix4 =>
      matrix(own).premultiply(this.parts.get(body)?.pose ?? new Matrix4());
    const child = relative(frame(joint.parent, joint.parentFrame), frame(joint.child, joint.childFrame));
    const { x, y, z } = new Euler().setFromRotationMatrix(child);
    const positions = [...position(child), x, y, z];
    const axes = joint.axes.map(({ axis }) => ({
      axis,
      position: positions[axis - Axis.X] ?? 0,
      effort: NaN,
    }));
    joint.state = create(JointStateSchema, { axes });
  }

  /** The first body that a hand held. */
  subject(): string | undefined {
    return this.moments.flatMap((moment) => moment.hands).find((hand) => hand.body)?.body;
  }

  request(name: string): PathRequest | undefined {
    const part = this.parts.get(name);
    return part && part.motion !== Motion.STATIC && !part.soft
      ? { recording: this.name, step: { body: name } }
      : undefined;
  }

  startOf(): number {
    return 0;
  }

  pathOf(part: Part): Vector3[] {
    const path =
      this.paths.get(part) ??
      this.moments
        .flatMap((moment) => moment.frame?.bodies.filter((body) => body.name === part.name) ?? [])
        .map((body) => pivotOf(part).applyMatrix4(matrix(body.pose)));
    this.paths.set(part, path);
    return path;
  }

  forces(name: string): [number[], number[], number[]] {
    const stage = new Stage();
    const contact = ({ frame }: Moment): number => {
      stage.contacts = frame?.contacts ?? [];
      return stage.forceOn(name).length();
    };
    const sent = ({ hands }: Moment): number =>
      Math.max(0, ...hands.map((hand) => vector(hand.wrench?.force).length()));
    return [this.moments.map((moment) => moment.seconds), this.moments.map(contact), this.moments.map(sent)];
  }
}
