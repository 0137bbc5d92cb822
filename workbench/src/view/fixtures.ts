// Virtual fixtures, drawn faintly: what draws the hand in green, and what keeps it out in red.

import {
  BoxGeometry,
  type BufferGeometry,
  CapsuleGeometry,
  CircleGeometry,
  DoubleSide,
  Group,
  Mesh,
  MeshBasicMaterial,
  Quaternion,
  SphereGeometry,
  Vector3,
} from "three";

import type { Fixture, Guide, Plane, Region } from "../generated/fixtures_pb";
import { matrix, vector } from "../stage/pose";
import { Stroke } from "./strokes";

const COLOURS = { guide: "#6fd39a", keepOut: "#ff6b6b", viscosity: "#6fb1ff", vibration: "#e8c56a" };

export class Fixtures extends Group {
  private drawn: Fixture[] | undefined;

  /** What is endless is drawn out to `reach`. */
  update(fixtures: Fixture[], reach: number): void {
    if (fixtures === this.drawn) return;
    this.drawn = fixtures;
    for (const child of [...this.children] as Mesh<BufferGeometry, MeshBasicMaterial>[]) {
      child.removeFromParent().geometry.dispose();
      child.material.dispose();
    }
    for (const { effect } of fixtures) {
      if (!effect.case) continue;
      const shape =
        effect.case === "guide"
          ? guide(effect.value, reach)
          : region(effect.case === "keepOut" ? effect.value : effect.value.region, reach);
      const color = COLOURS[effect.case];
      if (Array.isArray(shape)) {
        this.add(new Stroke(color, 1.5, shape));
      } else if (shape) {
        const opacity = ["guide", "keepOut"].includes(effect.case) ? 0.16 : 0.05;
        this.add(
          new Mesh(
            shape,
            new MeshBasicMaterial({ color, opacity, transparent: true, depthWrite: false, side: DoubleSide }),
          ),
        );
      }
    }
  }
}

/** The places that fixtures name, so that the first view takes them in. */
export function landmarks(fixtures: Fixture[]): Vector3[] {
  return fixtures.flatMap(({ effect }) => {
    const shape =
      effect.case === "guide"
        ? guide(effect.value, 0)
        : effect.case === "keepOut"
          ? region(effect.value, 0)
          : [];
    if (!shape || Array.isArray(shape)) return shape ?? [];
    shape.computeBoundingBox();
    return shape.boundingBox ? [shape.boundingBox.min, shape.boundingBox.max] : [];
  });
}

function guide({ target, range = 0.02 }: Guide, reach: number): BufferGeometry | Vector3[] | undefined {
  switch (target.case) {
    case "point":
      return ball(vector(target.value), range / 2);
    case "snap":
      return ball(vector(target.value.pose?.position), range / 2);
    case "path":
      return target.value.points.map(vector);
    case "route":
      return target.value.poses.map(({ position }) => vector(position));
    case "plane":
      return disc(target.value, reach);
    case "line": {
      const { position, direction } = target.value;
      return [-reach, reach].map((length) => vector(direction).setLength(length).add(vector(position)));
    }
    default:
      return undefined;
  }
}

function region(given: Region | undefined, reach: number): BufferGeometry | undefined {
  const shape = given?.shape;
  switch (shape?.case) {
    case "sphere":
      return ball(vector(shape.value.position), shape.value.radius);
    case "box":
      return new BoxGeometry(...vector(shape.value.size).toArray()).applyMatrix4(matrix(shape.value.pose));
    case "halfSpace":
      return disc(shape.value, reach);
    case "capsule": {
      const [start, end] = [vector(shape.value.start), vector(shape.value.end)];
      const capsule = new CapsuleGeometry(shape.value.radius, start.distanceTo(end), 10, 32).rotateX(
        Math.PI / 2,
      );
      return stand(capsule, end.clone().sub(start), start.lerp(end, 0.5));
    }
    default:
      return undefined;
  }
}

function ball(centre: Vector3, radius: number): BufferGeometry {
  return new SphereGeometry(radius, 32, 16).translate(...centre.toArray());
}

function disc({ position, normal }: Plane, radius: number): BufferGeometry {
  return stand(new CircleGeometry(radius, 64), vector(normal), vector(position));
}

/** Turns z towards `axis`, and moves the origin to `place`. */
function stand(shape: BufferGeometry, axis: Vector3, place: Vector3): BufferGeometry {
  const turn = new Quaternion().setFromUnitVectors(new Vector3(0, 0, 1), axis.normalize());
  return shape.applyQuaternion(turn.normalize()).translate(...place.toArray());
}
