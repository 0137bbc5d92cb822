// Keeps the selected part's clearance up to date.

import { Motion } from "../generated/bodies_pb";
import { poll, scene } from "../server/calls";
import type { Bench } from "./bench";

export function followClearance(bench: Bench): void {
  // A part gets a new pose or `soft` object whenever it moves, so a still scene asks nothing.
  let measured: unknown[] = [];
  poll(50, async () => {
    const { part, live } = bench;
    if (bench.playback) {
      measured = [];
      return;
    }
    const parts = [...live.parts.values()];
    if (!part || (part.motion === Motion.STATIC && !part.soft) || !live.connected || parts.length < 2) {
      measured = [];
      if (!bench.clearance) return;
      bench.clearance = undefined;
    } else {
      const state = [part, ...parts.map(({ pose, soft }) => soft ?? pose)];
      const same = state.length === measured.length && state.every((item, index) => item === measured[index]);
      if (same && bench.clearance) return;
      const clearance = await scene.measureClearance({ first: part.name });
      if (bench.part !== part) return;
      [bench.clearance, measured] = [clearance, state];
    }
    bench.changed();
  });
}
