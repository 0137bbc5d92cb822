// Poses, between the API's messages and three.js. Both are in metres with z up.

import { Matrix4, Quaternion, Vector3 } from "three";

export interface Point {
  x: number;
  y: number;
  z: number;
}

/** What a `Pose` message holds. */
export interface PlainPose {
  position?: Point | undefined;
  orientation?: (Point & { w: number }) | undefined;
}

export function vector(point: Point | undefined): Vector3 {
  return new Vector3(point?.x, point?.y, point?.z);
}

export function plainPoint({ x, y, z }: Point): Point {
  return { x, y, z };
}

export function matrix(pose: PlainPose | undefined): Matrix4 {
  const turn = pose?.orientation;
  const rotation = new Quaternion(turn?.x, turn?.y, turn?.z, turn?.w);
  return new Matrix4().compose(vector(pose?.position), rotation, new Vector3(1, 1, 1));
}

export function position(pose: Matrix4): Vector3 {
  return new Vector3().setFromMatrixPosition(pose);
}

export function rotation(pose: Matrix4): Quaternion {
  return new Quaternion().setFromRotationMatrix(pose).normalize();
}

export function plainPose(pose: Matrix4): PlainPose {
  const { x, y, z, w } = rotation(pose);
  return { position: plainPoint(position(pose)), orientation: { x, y, z, w } };
}

/** The pose `b` in the frame `a`. */
export function relative(a: Matrix4, b: Matrix4): Matrix4 {
  return a.clone().invert().multiply(b);
}

/** The pose a `share` of the way through a straight, steady motion. */
export function between(from: Matrix4, to: Matrix4, share: number): Matrix4 {
  const [place, turn] = [position(from).lerp(position(to), share), rotation(from).slerp(rotation(to), share)];
  return new Matrix4().compose(place, turn, new Vector3(1, 1, 1));
}
