// What the physics is doing: contacts, hands, clearance, and a path with its envelope.

import { DoubleSide, Group, Matrix4, MeshBasicMaterial, MeshPhongMaterial, Vector3 } from "three";

import { Motion } from "../generated/bodies_pb";
import type { Bench } from "../stage/bench";
import { nearestVertex } from "../stage/pieces";
import { vector } from "../stage/pose";
import { boundsOf, type Hand, type Part, pivotOf } from "../stage/stage";
import type { Surface } from "../stage/surface";
import { Figure } from "./bodies";
import { Marks, OVERLAID, Stroke } from "./strokes";
import type { Viewport } from "./viewport";

export const CONTACT_COLOUR = "#ff4d6d";
export const HAND_COLOUR = "#4cc9f0";
const CLEARANCE_COLOUR = "#e8e06a";
const AXIS_COLOURS = { x: "#f47b7b", y: "#7bd88f", z: "#6fb1ff" };

/** Eight turns between two straight ends. */
const COIL = Array.from({ length: 131 }, (_, index) => {
  if (index === 0 || index === 130) return new Vector3(0, index / 130, 0);
  const share = (index - 1) / 128;
  const [angle, radius] = [16 * Math.PI * share, Math.min(1, 32 * share, 32 * (1 - share))];
  return new Vector3(radius * Math.cos(angle), 0.1 + 0.8 * share, radius * Math.sin(angle));
});

interface Puppet {
  ghost: Figure<MeshBasicMaterial>;
  spring: Stroke;
}

export class Overlay extends Group {
  private readonly contacts = new Marks(CONTACT_COLOUR);
  private readonly handMarks = new Marks(HAND_COLOUR);
  private readonly gapMarks = new Marks(CLEARANCE_COLOUR);
  private readonly gap = new Stroke(CLEARANCE_COLOUR, 1.5);
  private readonly axis = new Stroke("white", 1);
  private readonly puppets: Puppet[] = [];
  private path: { points: Vector3[]; stroke: Stroke } | undefined;
  private envelope: Figure<MeshPhongMaterial> | undefined;

  constructor(
    private readonly bench: Bench,
    private readonly viewport: Viewport,
  ) {
    super();
    this.add(this.gapMarks, this.gap, this.axis, this.handMarks, this.contacts);
  }

  update(): void {
    this.drawContacts();
    this.drawHands();
    this.drawClearance();
    this.drawAxis();
    this.drawPath();
    this.drawEnvelope();
  }

  /** An arrow is the force on the selected part, or else on whichever body can move. */
  private drawContacts(): void {
    const { stage, selected, hidden } = this.bench;
    const rank = (name: string): number =>
      stage.parts.get(name)?.motion === Motion.STATIC ? 0 : name === selected ? 2 : 1;
    this.contacts.begin();
    for (const mark of this.bench.marks.map(vector)) this.contacts.dot(mark, 6 * this.viewport.pixelAt(mark));
    for (const contact of new Set([...stage.contactsOn(selected), ...stage.contacts])) {
      const { first, second } = contact;
      if (hidden.has(first) && hidden.has(second)) continue;
      const point = vector(contact.point);
      const pixel = this.viewport.pixelAt(point);
      this.contacts.dot(point, 3.5 * pixel);
      this.contacts.arrow(
        point,
        vector(contact.force).multiplyScalar(rank(second) > rank(first) ? -1 : 1),
        pixel,
      );
    }
  }

  private drawHands(): void {
    const { stage, playback } = this.bench;
    const own = playback ? [] : [...this.bench.hands];
    const others = stage.hands.filter((hand) => !own.some(({ body }) => body === hand.body));
    this.handMarks.begin();
    let used = 0;
    for (const hand of [...own, ...others]) {
      const part = stage.parts.get(hand.body);
      // Tissue has no ghost, so whichever puppet is there will do.
      const surface = (part?.soft && this.puppets[used]?.ghost.surface) ?? part?.surface;
      if (part && surface) this.drawHand(hand, part, this.puppet(used++, surface));
    }
    for (const { ghost, spring } of this.puppets.slice(used)) ghost.visible = spring.visible = false;
  }

  private drawHand(hand: Hand, part: Part, { ghost, spring }: Puppet): void {
    const point = hand.point ?? pivotOf(part);
    const wanted = point.clone().applyMatrix4(hand.ghost);
    const held = part.soft
      ? nearestVertex(part.soft.vertices, wanted)
      : point.clone().applyMatrix4(part.pose);
    const pixel = this.viewport.pixelAt(wanted);
    spring.stretch(held, wanted, Math.min(6 * pixel, held.distanceTo(wanted) / 5));
    this.handMarks.dot(held, 2.5 * pixel);
    this.handMarks.dot(wanted, 4.5 * pixel);
    this.handMarks.arrow(wanted, hand.force, pixel);

    // The ghost fades in as it parts from the body, which it would otherwise only tint.
    const { min, max } = ghost.surface.bounds;
    const strayed = (corner: Vector3): number =>
      corner.clone().applyMatrix4(part.pose).distanceTo(corner.clone().applyMatrix4(hand.ghost));
    const share = Math.min(1, Math.max(strayed(min), strayed(max)) / (16 * pixel));
    ghost.visible = share > 0.15 && !part.soft && this.bench.stage.mechanismOf(part).length === 0;
    [ghost.skin.opacity, ghost.ink.opacity] = [0.09 * share, 0.7 * share];
    ghost.place(hand.ghost);
  }

  /** Puppets are kept for use again, since making a material can compile a shader. */
  private puppet(index: number, surface: Surface): Puppet {
    const old = this.puppets[index];
    if (old?.ghost.surface === surface) return old;
    old?.ghost.discard();
    const skin = new MeshBasicMaterial({
      color: HAND_COLOUR,
      side: DoubleSide,
      forceSinglePass: true,
      ...OVERLAID,
    });
    const puppet = {
      ghost: new Figure(surface, skin),
      spring: old?.spring ?? new Stroke(HAND_COLOUR, 1.75, COIL),
    };
    puppet.ghost.ink.setValues({ color: HAND_COLOUR, ...OVERLAID });
    this.add(puppet.ghost, puppet.spring);
    return (this.puppets[index] = puppet);
  }

  private drawClearance(): void {
    const ends = gapEnds(this.bench);
    this.gapMarks.begin();
    this.gap.visible = false;
    if (!ends) return;
    this.gap.stretch(...ends);
    for (const end of ends) this.gapMarks.dot(end, 2.5 * this.viewport.pixelAt(end));
  }

  private drawAxis(): void {
    const { part, axis, playback } = this.bench;
    this.axis.visible = false;
    if (axis === "free" || part?.motion !== Motion.DYNAMIC || playback) return;
    const middle = pivotOf(part).applyMatrix4(part.pose);
    const reach = new Vector3();
    reach[axis] = boundsOf(part).getSize(new Vector3()).length() * 1.5;
    this.axis.material.color.set(AXIS_COLOURS[axis]);
    this.axis.stretch(middle.clone().sub(reach), middle.add(reach));
  }

  private drawEnvelope(): void {
    const surface = this.bench.playback?.envelopes.get(this.bench.selected);
    if (surface === this.envelope?.surface) return;
    this.envelope?.discard();
    const skin = { color: "#f0a050", opacity: 0.16, transparent: true, depthWrite: false, flatShading: true };
    this.envelope = surface && new Figure({ ...surface, edges: undefined }, new MeshPhongMaterial(skin));
    if (!this.envelope || !surface) return;
    this.envelope.surface = surface;
    this.envelope.place(new Matrix4());
    this.add(this.envelope);
  }

  private drawPath(): void {
    const { part, playback } = this.bench;
    const points = part && playback?.pathOf(part);
    if (points === this.path?.points) return;
    this.path?.stroke.discard();
    this.path =
      points && points.length > 1 ? { points, stroke: new Stroke("#f5f7fa", 1.25, points) } : undefined;
    if (this.path) this.add(this.path.stroke);
  }
}

/** The ends of the selected part's clearance, unless it touches something. */
export function gapEnds({ clearance, live }: Bench): [Vector3, Vector3] | undefined {
  if (!clearance || clearance.distance < 2 * live.skin) return undefined;
  return [vector(clearance.firstPoint), vector(clearance.secondPoint)];
}
