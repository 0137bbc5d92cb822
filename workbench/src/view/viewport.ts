// The canvas and its camera. Nothing is drawn until something changes.

import {
  type Box3,
  DirectionalLight,
  Group,
  HemisphereLight,
  PerspectiveCamera,
  Scene,
  Sphere,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";

const FIELD_DEGREES = 30;
/** The angle that marks take as one pixel in a headset, in rad. */
const HEADSET_PIXEL = 0.001;

/** From the target towards the camera. */
export const VIEWS = {
  usual: new Vector3(0.5, -1, 0.55),
  front: new Vector3(0, -1, 0),
  side: new Vector3(1, 0, 0),
  top: new Vector3(0, -1e-4, 1),
};

export class Viewport {
  readonly scene = new Scene();
  readonly camera = new PerspectiveCamera(FIELD_DEGREES);
  /** The room that a headset moves in. Outside one, it is the world itself. */
  readonly room = new Group();
  readonly renderer: WebGLRenderer;
  readonly controls: OrbitControls;
  /** Each runs before every drawing. */
  readonly updates: (() => void)[] = [];
  private asked = false;
  private height = 1;

  constructor(readonly canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.renderer.localClippingEnabled = true;
    this.camera.up.set(0, 0, 1);
    this.camera.position.copy(VIEWS.usual);
    this.controls = new OrbitControls(this.camera, canvas);
    this.controls.zoomToCursor = true;
    this.controls.addEventListener("change", () => this.redraw());

    const sky = new HemisphereLight(0xffffff, 0x4a505a, 1.5);
    sky.position.set(0, 0, 1);
    const lamp = new DirectionalLight(0xffffff, 1.9);
    lamp.position.set(-0.6, 0.7, 1);
    this.camera.add(lamp, lamp.target);
    this.scene.add(sky, this.room.add(this.camera));
    new ResizeObserver(() => this.resize()).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
    this.resize();
  }

  redraw(): void {
    if (this.asked || this.renderer.xr.isPresenting) return;
    this.asked = true;
    requestAnimationFrame(() => {
      this.asked = false;
      if (!this.renderer.xr.isPresenting) this.draw();
    });
  }

  draw(): void {
    if (!this.renderer.xr.isPresenting) {
      const distance = this.controls.getDistance();
      [this.camera.near, this.camera.far] = [distance / 50, distance * 2000];
      this.camera.updateProjectionMatrix();
    }
    this.room.updateMatrixWorld();
    for (const update of this.updates) update();
    this.renderer.render(this.scene, this.camera);
  }

  /** Fills the view with a box, seen from `direction` or from where it is seen now. */
  frame(box: Box3, direction = this.camera.position.clone().sub(this.controls.target)): void {
    if (box.isEmpty() || box.min.equals(box.max) || this.renderer.xr.isPresenting) return;
    const { center, radius } = box.getBoundingSphere(new Sphere());
    const slope = Math.tan((FIELD_DEGREES * Math.PI) / 360) * Math.min(1, this.camera.aspect);
    this.controls.target.copy(center);
    this.camera.position
      .copy(direction)
      .setLength((1.18 * radius) / slope)
      .add(center);
    this.controls.update();
    this.redraw();
  }

  /** The length that one pixel covers at a point, in m. */
  pixelAt(point: Vector3): number {
    const { camera } = this;
    const away = point.clone().sub(new Vector3().setFromMatrixPosition(camera.matrixWorld));
    if (this.renderer.xr.isPresenting) return away.length() * HEADSET_PIXEL;
    const depth = Math.abs(away.dot(camera.getWorldDirection(new Vector3())));
    return (2 * depth * Math.tan((FIELD_DEGREES * Math.PI) / 360)) / this.height;
  }

  resize(): void {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (width * height === 0 || this.renderer.xr.isPresenting) return;
    this.height = height;
    this.renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    Object.assign(this.camera, { aspect: width / height, fov: FIELD_DEGREES, zoom: 1 });
    this.redraw();
  }
}
