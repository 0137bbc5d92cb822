//! Closed tubes that fall, bend and collide, as frames for any detector to look at.
//!
//! Each is a loop of beads on springs with a skin drawn round it, so it moves alike however fine the
//! skin is, and owes nothing to the detector.

use std::f64::consts::TAU;
use tangere_engine::math::Vector;

/// In seconds, as in the thesis.
const STEP: f64 = 0.02;
const SUBSTEPS: usize = 20;
/// The gap at which tubes rest on each other, in metres.
const GAP: f64 = 2e-4;

pub struct Tube {
    rest: Vec<Vector>,
    beads: Vec<Vector>,
    velocities: Vec<Vector>,
    radius: f64,
    /// Beads that start below this height stay where they are.
    pinned_below: f64,
    /// The share of a bend that one substep undoes.
    stiffness: f64,
    /// Where the skin's seam is at the first bead.
    seam: Vector,
    /// How far it has turned on coming back there, in radians.
    twist: f64,
    /// The skin's cells along the tube, and around it.
    cells: [usize; 2],
}

pub struct Scene {
    pub tubes: Vec<Tube>,
    pub steps: usize,
    /// In m/s². It is weak, so that the contact lasts for seconds.
    gravity: f64,
}

impl Scene {
    /// One torus falls onto an upright one that is pinned at its base, and slides off.
    pub fn tori(fineness: usize) -> Self {
        let torus = |curve: fn(f64) -> Vector| Tube {
            pinned_below: -0.03,
            ..Tube::new(curve, 64, 0.018, 0.2, [40 * fineness, 20 * fineness])
        };
        let upright = torus(|turn| Vector::new(turn.cos(), 0.0, turn.sin()) * 0.05);
        let falling = torus(|turn| Vector::new(turn.cos() + 0.1, turn.sin() + 1.02, 1.9) * 0.05);
        Self {
            tubes: vec![upright, falling],
            steps: 300,
            gravity: 0.05,
        }
    }

    /// A trefoil that is pinned at its base collapses onto itself.
    pub fn knot() -> Self {
        let curve = |turn: f64| {
            let [(x, z), (u, w)] = [turn, 2.0 * turn].map(f64::sin_cos);
            Vector::new(x + 2.0 * u, -(3.0 * turn).sin(), z - 2.0 * w) * 0.03
        };
        let knot = Tube {
            pinned_below: -0.075,
            ..Tube::new(curve, 165, 0.012, 0.003, [165, 12])
        };
        Self {
            tubes: vec![knot],
            steps: 370,
            gravity: 0.1,
        }
    }

    pub fn step(&mut self) {
        let span = STEP / SUBSTEPS as f64;
        for _ in 0..SUBSTEPS {
            let before = Vec::from_iter(self.tubes.iter().map(|tube| tube.beads.clone()));
            for tube in &mut self.tubes {
                for (bead, velocity) in tube.beads.iter_mut().zip(&tube.velocities) {
                    *bead +=
                        (velocity * (1.0 - 2.0 * span) - Vector::z() * self.gravity * span) * span;
                }
                tube.spring_back();
            }
            self.part_beads();
            for (tube, before) in self.tubes.iter_mut().zip(before) {
                for (index, before) in before.iter().enumerate() {
                    if tube.rest[index].z < tube.pinned_below {
                        tube.beads[index] = *before;
                    }
                    tube.velocities[index] = (tube.beads[index] - before) / span;
                }
            }
        }
    }

    fn part_beads(&mut self) {
        let (last, count) = (self.tubes.len() - 1, self.tubes[0].beads.len());
        let least = 2.0 * self.tubes[0].radius + GAP;
        for ours in 0..count {
            // On one tube, beads that are close along it overlap by design.
            let others = if last > 0 {
                0..count
            } else {
                ours + 10..count.min(count + ours - 9)
            };
            for theirs in others {
                let offset = self.tubes[0].beads[ours] - self.tubes[last].beads[theirs];
                if offset.norm_squared() < least * least {
                    let push = offset * (least / offset.norm() - 1.0) / 2.0;
                    self.tubes[0].beads[ours] += push;
                    self.tubes[last].beads[theirs] -= push;
                }
            }
        }
    }
}

impl Tube {
    fn new(
        curve: fn(f64) -> Vector,
        beads: usize,
        radius: f64,
        stiffness: f64,
        cells: [usize; 2],
    ) -> Self {
        let rest = Vec::from_iter((0..beads).map(|bead| curve(TAU * bead as f64 / beads as f64)));
        Self {
            beads: rest.clone(),
            velocities: vec![Vector::zeros(); beads],
            rest,
            radius,
            pinned_below: f64::MIN,
            stiffness,
            seam: Vector::new(1.0, 0.3, 0.2),
            twist: 0.0,
            cells,
        }
    }

    fn spring_back(&mut self) {
        let count = self.beads.len();
        for (reach, stiffness) in [
            (13, self.stiffness),
            (7, self.stiffness),
            (3, 0.5),
            (1, 1.0),
        ] {
            for ours in 0..count {
                let theirs = (ours + reach) % count;
                let offset = self.beads[ours] - self.beads[theirs];
                let length = (self.rest[ours] - self.rest[theirs]).norm();
                let push = offset * (length / offset.norm() - 1.0) * stiffness / 2.0;
                self.beads[ours] += push;
                self.beads[theirs] -= push;
            }
        }
    }

    pub fn triangles(&self) -> Vec<[u32; 3]> {
        let [along, around] = self.cells;
        let cell = |index: usize| {
            let vertex = |i: usize, j: usize| {
                ((index / around + i) % along * around + (index + j) % around) as u32
            };
            let [a, b, c, d] = [vertex(0, 0), vertex(0, 1), vertex(1, 1), vertex(1, 0)];
            [[a, b, c], [a, c, d]]
        };
        (0..along * around).flat_map(cell).collect()
    }

    /// A point of the quadratic spline through the beads' midpoints, and its direction.
    fn spine(&self, ring: usize) -> (Vector, Vector) {
        let place = (ring * self.beads.len()) as f64 / self.cells[0] as f64;
        let [a, b, c] = [0, 1, 2].map(|k| self.beads[(place as usize + k) % self.beads.len()]);
        let [early, late] = [
            a.lerp(&b, 0.5).lerp(&b, place.fract()),
            b.lerp(&b.lerp(&c, 0.5), place.fract()),
        ];
        (early.lerp(&late, place.fract()), (late - early).normalize())
    }

    pub fn skin(&mut self) -> Vec<Vector> {
        let [along, around] = self.cells;
        let mut seam = self.seam;
        let rings = Vec::from_iter((0..=along).map(|ring| {
            let (centre, tangent) = self.spine(ring);
            seam = (seam - tangent * tangent.dot(&seam)).normalize();
            (centre, seam, tangent.cross(&seam))
        }));
        // The seam comes back twisted, and each ring takes its share of that.
        let (_, first, side) = rings[0];
        let twist = side.dot(&seam).atan2(first.dot(&seam));
        self.twist += (twist - self.twist + TAU / 2.0).rem_euclid(TAU) - TAU / 2.0;
        self.seam = first;
        let vertex = |index: usize| {
            let (ring, spoke) = (index / around, index % around);
            let (centre, seam, side) = rings[ring];
            let angle =
                TAU * spoke as f64 / around as f64 - self.twist * ring as f64 / along as f64;
            centre + (seam * angle.cos() + side * angle.sin()) * self.radius
        };
        (0..along * around).map(vertex).collect()
    }
}
