// The bodies, and picking among them.

import {
  DoubleSide,
  Group,
  LineBasicMaterial,
  LineSegments,
  type Material,
  type Matrix4,
  Mesh,
  MeshPhongMaterial,
  type Raycaster,
  type Vector3,
} from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import type { Part } from "../stage/stage";
import type { Surface } from "../stage/surface";

export interface Hit {
  part: Part;
  /** In the world. */
  point: Vector3;
}

/** A surface with its creases, at a body's pose. */
export class Figure<Skin extends Material> extends Group {
  readonly mesh: Mesh;
  readonly ink = new LineBasicMaterial({ transparent: true, depthWrite: false });

  constructor(
    public surface: Surface,
    readonly skin: Skin,
  ) {
    super();
    this.matrixAutoUpdate = false;
    this.mesh = new Mesh(surface.geometry, skin);
    this.add(this.mesh);
    if (surface.edges) this.add(new LineSegments(surface.edges, this.ink));
    for (const child of this.children) child.position.copy(surface.centre);
  }

  /** Takes the next shape of a surface that deforms, and has no creases. */
  reshape(surface: Surface): void {
    this.surface.geometry.dispose();
    [this.surface, this.mesh.geometry] = [surface, surface.geometry];
    this.mesh.position.copy(surface.centre);
  }

  place(pose: Matrix4): void {
    this.matrix.copy(pose);
    this.updateMatrixWorld(true);
  }

  /** The surface may be another figure's too, and is left alone. */
  discard(): void {
    this.removeFromParent();
    this.skin.dispose();
    this.ink.dispose();
  }
}

/**
 * Makes a clear surface more opaque where it is seen edge on, which outlines pins and bores. Through
 * a section, a solid's inside is hatched.
 */
function shade(shader: { fragmentShader: string }): void {
  const last = "#include <opaque_fragment>";
  const rim = "pow(1.0 - abs(dot(normal, normalize(vViewPosition))), 2.0)";
  const hatch = "0.35 + 0.3 * step(2.0, mod(gl_FragCoord.x + gl_FragCoord.y, 9.0))";
  const added = `diffuseColor.a *= 0.6 + 2.4 * ${rim};
    #if NUM_CLIPPING_PLANES > 0
    if (!gl_FrontFacing) outgoingLight = diffuseColor.rgb * (${hatch});
    #endif`;
  shader.fragmentShader = shader.fragmentShader.replace(last, `${added}\n${last}`);
}

export class Bodies extends Group {
  private readonly figures = new Map<Part, Figure<MeshPhongMaterial>>();

  constructor(private readonly bench: Bench) {
    super();
  }

  update(): void {
    const { parts } = this.bench.stage;
    for (const [part, figure] of this.figures) {
      if (parts.get(part.name) === part) continue;
      figure.discard();
      figure.surface.geometry.dispose();
      figure.surface.edges?.dispose();
      this.figures.delete(part);
    }
    for (const part of parts.values()) {
      if (!part.surface) continue;
      const figure = this.figures.get(part) ?? this.make(part, part.surface);
      if (figure.surface !== part.surface) figure.reshape(part.surface);
      figure.place(part.pose);
      this.dress(part, figure);
    }
  }

  /** The first body along a ray. One that can be seen through yields to any that cannot. */
  pick(ray: Raycaster, among: (part: Part) => boolean = () => true): Hit | undefined {
    const nearest = (clear: boolean): Hit | undefined =>
      [...this.figures]
        .filter(([part, figure]) => figure.visible && this.isClear(part) === clear && among(part))
        .flatMap(([part, figure]) => ray.intersectObject(figure.mesh).map((hit) => ({ part, ...hit })))
        .filter(({ point }) => (this.bench.section?.distanceToPoint(point) ?? 0) >= 0)
        .sort((a, b) => a.distance - b.distance)[0];
    return nearest(false) ?? nearest(true);
  }

  isClear(part: Part): boolean {
    const { seeThrough, section } = this.bench;
    return part.motion === Motion.STATIC && ((seeThrough && !section) || part.surface?.isGround === true);
  }

  private make(part: Part, surface: Surface): Figure<MeshPhongMaterial> {
    const skin = new MeshPhongMaterial({
      color: part.colour,
      vertexColors: surface.geometry.hasAttribute("color"),
      specular: 0x242424,
      shininess: 40,
      flatShading: !surface.geometry.hasAttribute("normal"),
      // A mesh may be open, or wound either way.
      side: DoubleSide,
      forceSinglePass: true,
      polygonOffset: true,
      polygonOffsetFactor: 1,
      polygonOffsetUnits: 1,
    });
    skin.onBeforeCompile = shade;
    const figure = new Figure(surface, skin);
    this.figures.set(part, figure);
    this.add(figure);
    return figure;
  }

  private dress(part: Part, figure: Figure<MeshPhongMaterial>): void {
    const { skin, ink, surface } = figure;
    const [clear, selected] = [this.isClear(part), this.bench.chosen.has(part.name)];
    figure.visible = !this.bench.hidden.has(part.name);
    skin.clippingPlanes = ink.clippingPlanes = this.bench.section ? [this.bench.section] : null;
    if (skin.transparent !== clear) skin.needsUpdate = true;
    [skin.transparent, skin.depthWrite] = [clear, !clear];
    skin.opacity = surface.isGround ? 0.05 : clear ? 0.15 : 1;
    skin.emissive.set(part.colour).multiplyScalar(selected ? 0.13 : 0);
    ink.color.set(selected ? 0xfff3e0 : clear ? 0xaebfd3 : 0x14181d);
    ink.opacity = selected ? 0.75 : clear ? 0.4 : 0.55;
  }
}
