// Where each joint's free axes stand, and what their motors exert.

import { Axis, type AxisState, type Joint } from "../generated/joints_pb";
import type { Bench } from "../stage/bench";
import { button, element, fillFacts } from "./dom";
import * as format from "./format";

/** It is drawn ten times a second. Beyond this many, only the selected body's joints are listed. */
const MOST_LISTED = 24;

export function jointsPanel(bench: Bench): () => void {
  const toggle = button("show-joints");
  toggle.onclick = () => {
    bench.showJoints = !bench.showJoints;
    bench.changed();
  };
  return () => {
    const { stage, selected } = bench;
    const isNear = ({ parent, child }: Joint): boolean => parent === selected || child === selected;
    const listed = stage.joints.length <= MOST_LISTED ? stage.joints : stage.joints.filter(isNear);
    element("joint-list").hidden = stage.joints.length === 0;
    toggle.ariaPressed = String(bench.showJoints);
    fillFacts(element("joints"), Object.fromEntries(listed.flatMap(rows)));
  };
}

function rows({ name, state, axes }: Joint): [string, string][] {
  const free = state?.axes ?? [];
  if (free.length === 0) return [[name, "welded"]];
  return free.map((one) => {
    const axis = Axis[one.axis].toLowerCase().replace("turn_", "about ");
    const driven = axes.some(({ axis, motor }) => axis === one.axis && motor);
    return [free.length > 1 ? `${name}, ${axis}` : name, reading(one, driven)];
  });
}

function reading({ axis, position, effort }: AxisState, driven: boolean): string {
  const turns = axis >= Axis.TURN_X;
  const place = turns
    ? `${format.fixed((position * 180) / Math.PI, 1)}°`
    : `${format.fixed(position * 1e3, 2)} mm`;
  return driven && Number.isFinite(effort)
    ? `${place} · ${format.fixed(effort, 2)} ${turns ? "N·m" : "N"}`
    : place;
}
