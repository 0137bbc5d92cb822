// The facts of the selected part.

import { Euler, Vector3 } from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import { position, vector } from "../stage/pose";
import type { Part, Stage } from "../stage/stage";
import { element, fillFacts, write } from "./dom";
import * as format from "./format";

/** Gives the function that brings the panel up to date. */
export function inspectorPanel(bench: Bench): () => void {
  return () => {
    const { part, chosen } = bench;
    element("inspector").hidden = !part;
    if (!part) return;
    write(element("selected"), part.name);
    write(element("also-chosen"), chosen.size > 1 ? `and ${format.count(chosen.size - 1)} more` : "");
    fillFacts(element("facts"), factsOf(part, bench));
  };
}

/** The bodies that press on a part, the hardest first. */
function binding(stage: Stage, name: string): string | undefined {
  const loads = new Map<string, number>();
  for (const { first, second, force } of stage.contactsOn(name)) {
    const other = first === name ? second : first;
    loads.set(other, (loads.get(other) ?? 0) + vector(force).length());
  }
  const hardest = [...loads].sort((a, b) => b[1] - a[1]).slice(0, 4);
  return hardest.map(([other, load]) => `${other} (${format.force(load)})`).join(", ") || undefined;
}

function factsOf(part: Part, { stage, clearance }: Bench): Record<string, string | undefined> {
  const { name, pose, surface, facts, motion, soft } = part;
  const { x, y, z } = new Euler().setFromRotationMatrix(pose, "ZYX");
  const three = (values: number[], scale: number, decimals: number): string =>
    values.map((value) => format.fixed(value * scale, decimals)).join(", ");
  const mass = facts?.mass ?? soft?.mass;
  return {
    "At, mm": three([...(surface?.centre.clone().applyMatrix4(pose) ?? position(pose))], 1e3, 2),
    "Roll, pitch, yaw": soft ? undefined : `${three([x, y, z], 180 / Math.PI, 0)}°`.replaceAll(",", "°,"),
    Clearance: motion === Motion.STATIC ? undefined : clearance ? format.length(clearance.distance) : "–",
    Nearest: motion === Motion.STATIC ? undefined : (clearance?.second ?? "–"),
    Contacts: format.count(stage.contactsOn(name).length),
    "Contact force": format.force(stage.forceOn(name).length()),
    "Binds on": binding(stage, name),
    Size: surface && format.size(surface.bounds.getSize(new Vector3())),
    Mass: mass ? format.mass(mass) : undefined,
    Friction: facts && format.figure(facts.material?.friction ?? 0),
    // A sphere or a capsule is exact, and has one only in name.
    Triangles: surface && surface.triangles > 1 ? format.count(surface.triangles) : undefined,
  };
}
