// WebXR: the scene stands before the user at a handy size, and each controller is a device.

import {
  BufferGeometry,
  Line,
  LineBasicMaterial,
  Matrix4,
  Mesh,
  MeshBasicMaterial,
  Raycaster,
  SphereGeometry,
  Vector3,
  type XRTargetRaySpace,
} from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import { matrix, plainPoint, position, relative, rotation } from "../stage/pose";
import { HAND_COLOUR } from "../view/overlay";
import type { View } from "../view/view";
import { Device } from "./device";
import { vibrate } from "./vibrate";

/** The diagonal that the scene is shown at, in m of the room. */
const SHOWN_SIZE = 0.7;
/** Where its middle goes, from the head at the start: y is up, and -z ahead. */
const SHOWN_AT = new Vector3(0, -0.25, -0.6);
/** A controller sunk this far into a part, in m of the room, still takes it. */
const REACH_BACK = 0.05;
/** The stretch of the spring, in m of the room, whose force gives full vibration. */
const FULL_STRETCH = 0.05;
/** About the stiffness that a tracker is given, in N/m. */
const USUAL_STIFFNESS = 500;

class Controller {
  private gamepad: Gamepad | undefined;
  /** From the controller to the ghost. */
  private offset = new Matrix4();

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
    private readonly space: XRTargetRaySpace,
    private readonly device: Device,
  ) {
    const beam = new BufferGeometry().setFromPoints([new Vector3(), new Vector3(0, 0, -1)]);
    space.add(
      new Line(beam, new LineBasicMaterial({ color: HAND_COLOUR, transparent: true, opacity: 0.5 })),
      new Mesh(new SphereGeometry(0.008), new MeshBasicMaterial({ color: HAND_COLOUR })),
    );
    view.room.add(space);
    space.addEventListener("connected", ({ data }) => (this.gamepad = data.gamepad));
    for (const event of ["selectstart", "squeezestart"] as const)
      space.addEventListener(event, () => this.take());
    for (const event of ["selectend", "squeezeend", "disconnected"] as const) {
      space.addEventListener(event, () => device.release());
    }
  }

  update(): void {
    const { grip } = this.device;
    if (!grip || !this.device.isHolding) return;
    grip.ghost.multiplyMatrices(this.pose(), this.offset);
    this.device.aim();
    const full = USUAL_STIFFNESS * FULL_STRETCH * this.view.room.scale.x;
    const force = this.bench.live.forceOn(grip.body).length();
    // The root makes a light touch felt.
    if (force > 0 && this.gamepad) vibrate(this.gamepad, Math.min(1, Math.sqrt(force / full)));
  }

  private take(): void {
    if (this.device.isHolding || this.bench.playback) return;
    const pose = this.pose();
    const ahead = new Vector3(0, 0, -1).transformDirection(pose);
    const origin = position(pose).addScaledVector(ahead, -REACH_BACK * this.view.room.scale.x);
    const hit = this.view.bodies.pick(new Raycaster(origin, ahead));
    if (hit?.part.motion !== Motion.DYNAMIC) return;
    this.offset = relative(pose, hit.part.pose);
    this.device.hold(hit.part, hit.point.applyMatrix4(hit.part.pose.clone().invert()));
  }

  /** In the world, without the room's scale. */
  private pose(): Matrix4 {
    const { room } = this.view;
    const place = room.localToWorld(position(this.space.matrix));
    return matrix({
      position: plainPoint(place),
      orientation: room.quaternion.clone().multiply(rotation(this.space.matrix)),
    });
  }
}

export class Headset {
  private controllers: Controller[] | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly view: View,
    private readonly complain: (message: string) => void,
  ) {}

  static async isPresent(): Promise<boolean> {
    return (await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false)) ?? false;
  }

  /** Enters or leaves. */
  async toggle(): Promise<void> {
    const { bench, view } = this;
    const { renderer, camera, room } = view;
    const running = renderer.xr.getSession();
    if (running) return running.end();
    const session = await navigator.xr?.requestSession("immersive-vr");
    if (!session) return;
    const controllers = (this.controllers ??= [0, 1].map((index) => {
      const device = new Device(bench, `Workbench controller ${index + 1}`, this.complain);
      return new Controller(bench, view, renderer.xr.getController(index), device);
    }));
    const eye = camera.position.clone();
    renderer.xr.enabled = true;
    renderer.xr.setReferenceSpaceType("local");
    await renderer.xr.setSession(session);

    const box = view.extent();
    room.rotation.set(Math.PI / 2, 0, 0);
    room.scale.setScalar(box.isEmpty() ? 1 : box.getSize(new Vector3()).length() / SHOWN_SIZE);
    box.getCenter(room.position).sub(SHOWN_AT.clone().applyEuler(room.rotation).multiply(room.scale));
    [camera.near, camera.far] = [0.02, 100];
    view.controls.enabled = false;
    renderer.setClearColor(0x1d232b, 1);
    renderer.setAnimationLoop(() => {
      for (const controller of controllers) controller.update();
      view.draw();
    });
    // three.js listened first, so it has already given the canvas back.
    session.addEventListener("end", () => {
      renderer.setAnimationLoop(null);
      renderer.setClearColor(0, 0);
      room.position.setScalar(0);
      room.rotation.set(0, 0, 0);
      room.scale.setScalar(1);
      camera.position.copy(eye);
      view.controls.enabled = true;
      view.controls.update();
      view.resize();
    });
  }
}
