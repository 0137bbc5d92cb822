// Each device's state, with the reason whenever its force is zero.

import { DeviceState, Reason } from "../generated/haptics_pb";
import type { DeviceStatus } from "../generated/monitor_pb";
import type { Bench } from "../stage/bench";
import { vector } from "../stage/pose";
import { element, fill, make } from "./dom";
import * as format from "./format";

const STATES: Partial<Record<DeviceState, [word: string, tone: string]>> = {
  [DeviceState.DISABLED]: ["disabled", "none"],
  [DeviceState.ENGAGING]: ["engaging", "wary"],
  [DeviceState.ENABLED]: ["enabled", "good"],
  [DeviceState.PAUSED]: ["paused", "wary"],
  [DeviceState.FAULT]: ["fault", "bad"],
};

const REASONS: Partial<Record<Reason, string>> = {
  [Reason.AWAITING_POSE]: "no pose has come yet",
  [Reason.RAMPING]: "force is ramping in",
  [Reason.STALE_POSE]: "poses have stopped coming",
  [Reason.FORCE_LIMIT]: "at its force limit",
  [Reason.TORQUE_LIMIT]: "at its torque limit",
  [Reason.PASSIVITY_DAMPING]: "damped to stay stable",
  [Reason.LAGGING]: "contact work is behind",
  [Reason.DEVICE_PAUSED]: "paused by its client",
  [Reason.NOT_FINITE]: "a state was not finite; its client must clear the fault",
  [Reason.STREAM_ENDING]: "its stream is ending",
  [Reason.WORLD_PAUSED]: "the scene is paused",
  [Reason.PHYSICS_STALLED]: "physics has stalled",
  [Reason.NOTHING_HELD]: "it holds nothing",
  [Reason.SCENE_CHANGED]: "an edit is being smoothed over",
  [Reason.CLUTCHED]: "the clutch is held",
  [Reason.SLOW_LINK]: "softened for a slow link",
  [Reason.OSCILLATION]: "softened because it oscillated",
  [Reason.SLOW_DEVICE]: "softened because it samples slowly",
};

/** Below this, in N, a force reads as zero. */
const NO_FORCE = 0.005;

export function devicesPanel(bench: Bench): () => void {
  return () =>
    fill(element("devices"), bench.live.devices.map(describe), (devices) =>
      devices.map(({ label, word, tone, lines }) => {
        const head = make(
          "div",
          "row",
          make("span", "dot"),
          make("span", "name", label),
          make("span", "note", word),
        );
        head.dataset.tone = tone;
        return make("li", "", head, ...lines.map((line) => make("p", "note", line)));
      }),
    );
}

function describe(device: DeviceStatus): { label: string; word: string; tone: string; lines: string[] } {
  const [word, tone] = STATES[device.state] ?? ["unknown", "none"];
  const held = [device.tool, device.grabbed].filter(Boolean).join(" and ");
  const force = vector(device.wrench?.force).length();
  const phrase = (reason: Reason): string =>
    REASONS[reason] ??
    (Reason[reason] as string | undefined)?.toLowerCase().replaceAll("_", " ") ??
    `reason ${reason}`;
  // A device with no motors is always at its limits, which says nothing.
  const limits = [Reason.FORCE_LIMIT, Reason.TORQUE_LIMIT, Reason.RAMPING];
  const told = device.reasons.filter((reason) => !(device.tracker && limits.includes(reason))).map(phrase);
  const reasons = [...(device.tracker ? ["it has no motors"] : []), ...told].join("; ");
  const why =
    force < NO_FORCE
      ? `No force: ${reasons || "nothing pushes on it"}`
      : [format.force(force), reasons].filter(Boolean).join(": ");
  return {
    label: device.label || "Unnamed device",
    word,
    tone,
    lines: [...(held ? [`Holds ${held}`] : []), why],
  };
}
