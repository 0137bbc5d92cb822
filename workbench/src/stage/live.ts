// The running scene, kept up with the server's frames.

import { Code, ConnectError } from "@connectrpc/connect";
import { Matrix4, Vector3 } from "three";

import type { DeviceStatus } from "../generated/monitor_pb";
import type { Frame, SceneDescription } from "../generated/scene_pb";
import { Order } from "../generated/spatial_pb";
import { scene, sleep } from "../server/calls";
import { Pieces } from "./pieces";
import { matrix, relative, vector } from "./pose";
import { colourFor, type Hand, type Part, Stage } from "./stage";
import { type Surface, SurfaceBuilder } from "./surface";

/** A browser gives a server six connections, and the watch and the panels need some. */
const DOWNLOADS_AT_ONCE = 2;
const RETRY_MILLISECONDS = 1000;
/** A server sends frames even while it is paused, so one that sends none for this long has hung. */
const SILENCE_MILLISECONDS = 3000;

export interface Listener {
  /** Something to be drawn has changed. */
  changed(): void;
  /** The scene's make-up may have changed. */
  described(): void;
  /** So many of the triangles that were missing have come. The last call has both alike. */
  loading(done: number, total: number): void;
  /** The watch has its first frame. */
  found(): void;
  /** The watch has ended, and is tried again once this settles. */
  lost(error: ConnectError): Promise<void>;
}

export class Live extends Stage {
  devices: DeviceStatus[] = [];
  connected = false;
  paused = false;
  seconds = 0;
  /** The gap at which touching surfaces rest, in m. */
  skin = 0;
  private revision: bigint | undefined;
  private loading = false;
  private heard = 0;
  private watch = new AbortController();
  /** Those that are drawn, by the server's number for each. Instances share one. */
  private surfaces = new Map<bigint, Surface>();
  private readonly pieces = new Pieces();
  /** From each grabbing device to its body, as first seen, when the spring was slack. */
  private offsets = new Map<string, Matrix4>();

  constructor(private readonly listener: Listener) {
    super();
  }

  /** Whether the link is up, and yet the server has stopped answering. */
  get isSilent(): boolean {
    return this.connected && performance.now() - this.heard > SILENCE_MILLISECONDS;
  }

  /** Starts the watch afresh, as with another token. */
  reconnect(): void {
    this.watch.abort();
  }

  async follow(): Promise<never> {
    // A hidden page gives up its watch, and with it one of the browser's few connections.
    for (;;) {
      while (document.hidden) await sleep(200);
      const watch = (this.watch = new AbortController());
      try {
        [this.revision, this.surfaces] = [undefined, new Map<bigint, Surface>()];
        for await (const frame of scene.watch({}, { signal: watch.signal })) {
          await this.take(frame);
          if (document.visibilityState === "hidden") break;
        }
      } catch (error) {
        this.connected = false;
        [this.devices, this.hands, this.contacts] = [[], [], []];
        this.listener.changed();
        await this.listener.lost(ConnectError.from(error));
        await sleep(RETRY_MILLISECONDS);
      } finally {
        watch.abort();
      }
    }
  }

  private async take(frame: Frame): Promise<void> {
    // After a gap with edits in it, nothing says whether a name still means the same shape.
    if (frame.complete && frame.revision !== this.revision) this.parts = new Map();
    for (const name of frame.removed) this.parts.delete(name);
    const described = frame.complete || frame.revision !== this.revision;
    if (described) this.describe(frame, await scene.describeScene({}));
    for (const { name, pose } of frame.bodies) {
      const part = this.parts.get(name);
      if (part) part.pose = matrix(pose);
    }
    const states = new Map(frame.joints.map((state) => [state.name, state]));
    for (const joint of this.joints) joint.state = states.get(joint.name) ?? joint.state;
    this.pieces.take(frame);
    const regrouped = this.pieces.show(this.parts);
    const before = JSON.stringify([this.contacts, this.hands]);
    ({
      contacts: this.contacts,
      devices: this.devices,
      paused: this.paused,
      timeSeconds: this.seconds,
    } = frame);
    this.hands = this.handsOf(frame.devices);
    if (!this.connected || this.isSilent) this.listener.found();
    [this.connected, this.heard] = [true, performance.now()];
    if (described || regrouped) {
      this.listener.described();
      void this.load();
    }
    const moved = frame.bodies.length > 0 || frame.tissue !== undefined;
    if (described || moved || before !== JSON.stringify([this.contacts, this.hands])) {
      this.listener.changed();
    }
  }

  /** The description may be newer than the frame, which alone says when a body comes or goes. */
  private describe(frame: Frame, description: SceneDescription): void {
    this.revision = frame.revision;
    ({ fixtures: this.fixtures, joints: this.joints, skin: this.skin } = description);
    const used = new Set(description.bodies.map(({ surface }) => surface));
    this.surfaces = new Map([...this.surfaces].filter(([number]) => used.has(number)));
    const come = new Set(frame.bodies.map((body) => body.name));
    const tools = new Map(description.tools.map((tool) => [tool.body, tool]));
    const toolsFirst = description.bodies.sort(
      (a, b) => Number(tools.has(b.name)) - Number(tools.has(a.name)),
    );
    for (const facts of toolsFirst) {
      const { name, motion } = facts;
      if (come.has(name) && !this.parts.has(name)) {
        this.parts.set(name, {
          name,
          motion,
          colour: facts.colour || colourFor(motion, this.parts.values()),
          pose: new Matrix4(),
          surface: this.surfaces.get(facts.surface),
        });
      }
      Object.assign(this.parts.get(name) ?? {}, {
        facts,
        tool: tools.get(name)?.name,
        massless: tools.get(name)?.order === Order.FIRST,
      });
    }
  }

  private handsOf(devices: DeviceStatus[]): Hand[] {
    const offsets = new Map<string, Matrix4>();
    const hands = [];
    for (const device of devices.filter(({ pose }) => pose)) {
      const [pose, force] = [matrix(device.pose), vector(device.wrench?.force)];
      const tool = device.tool && [...this.parts.values()].find((part) => part.tool === device.tool);
      if (tool) hands.push({ body: tool.name, ghost: pose, force });
      const grabbed = this.parts.get(device.grabbed);
      if (grabbed?.soft) {
        hands.push({ body: grabbed.name, ghost: pose, point: new Vector3(), force });
      } else if (grabbed) {
        const key = JSON.stringify([device.label, device.grabbed]);
        const offset = this.offsets.get(key) ?? relative(pose, grabbed.pose);
        offsets.set(key, offset);
        hands.push({ body: grabbed.name, ghost: pose.clone().multiply(offset), force });
      }
    }
    this.offsets = offsets;
    return hands;
  }

  /** Fetches surfaces until none is missing, the smallest first. */
  private async load(): Promise<void> {
    if (this.loading) return;
    this.loading = true;
    const size = (part: Part): number => Number(part.facts?.triangles ?? 0);
    for (;;) {
      const bare = [...this.parts.values()].filter((part) => !part.surface);
      const missing = [...new Map(bare.map((part) => [part.facts?.surface, part])).values()];
      if (missing.length === 0 || !this.connected) break;
      missing.sort((a, b) => size(b) - size(a));
      const total = missing.reduce((sum, part) => sum + size(part), 0);
      let done = 0;
      const advance = (triangles: number): void =>
        this.listener.loading(Math.min((done += triangles), total - 1), total);
      const work = async (): Promise<void> => {
        for (let part; (part = missing.pop());) await this.fetch(part, advance);
      };
      advance(0);
      await Promise.all(Array.from({ length: DOWNLOADS_AT_ONCE }, work));
      this.listener.loading(total, total);
    }
    this.loading = false;
  }

  private async fetch(part: Part, advance: (triangles: number) => void): Promise<void> {
    if (this.parts.get(part.name) !== part || !this.connected) return;
    const builder = new SurfaceBuilder();
    let rested = performance.now();
    try {
      for await (const chunk of scene.getSurface({ body: part.name })) {
        builder.add(chunk);
        advance(chunk.triangles.length / 3);
        // Chunks that have already arrived would otherwise leave no turn for showing progress.
        if (performance.now() - rested > 50) {
          await sleep(0);
          rested = performance.now();
        }
      }
      const [surface, number] = [builder.build(), part.facts?.surface ?? 0n];
      this.surfaces.set(number, surface);
      for (const it of this.parts.values()) if (it.facts?.surface === number) it.surface = surface;
      this.listener.changed();
    } catch (error) {
      if (!(error instanceof ConnectError)) throw error;
      // Either the body or the link has gone, and the watch is about to say so.
      await sleep(error.code === Code.NotFound ? 20 : RETRY_MILLISECONDS);
    }
  }
}
