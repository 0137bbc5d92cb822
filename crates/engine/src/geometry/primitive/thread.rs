//! Right-handed screw threads with the basic 60° metric profile.

use std::f64::consts::TAU;

use super::sweep::{add_quad, lift};
use super::{polar, sides_for};
use crate::geometry::{TriangleMesh, Welder};
use crate::math::Vector;

/// Where the crest begins and ends, and the root begins and ends, in pitches.
const CORNERS: [f64; 4] = [-1.0 / 16.0, 1.0 / 16.0, 6.0 / 16.0, 10.0 / 16.0];
/// From crest to root, in pitches: five eighths of an equilateral triangle's height.
const DEPTH: f64 = 0.541_265_877_365_274;

/// A thread about z, centred on the origin. The middle of a bolt's crest crosses the x axis, so a
/// nut fits it when their frames are a whole number of pitches apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Thread {
    /// Across the bolt's crests.
    pub diameter: f64,
    pub pitch: f64,
    pub length: f64,
    pub sides: Option<usize>,
}

impl Thread {
    /// A multiple of six, so that a nut's corners fall on vertices.
    fn sides(&self, tolerance: f64) -> usize {
        let sides = self
            .sides
            .unwrap_or_else(|| sides_for(self.diameter / 2.0, tolerance));
        sides.next_multiple_of(6)
    }

    /// The strips across one flank. A flank is twisted, so a wide strip's diagonals stand off it.
    fn strips(&self, tolerance: f64) -> usize {
        let (depth, lead) = (
            DEPTH * self.pitch,
            self.pitch / self.sides(tolerance) as f64,
        );
        let twist = lead * depth / (self.diameter / 2.0 - depth) / 4.0;
        // The chords along a flank take the other half of the tolerance.
        let strips = (2.0 * twist / tolerance).ceil().max(1.0);
        self.sides.map_or(strips as usize, |_| 1)
    }

    pub(super) fn most_triangles(&self, tolerance: f64) -> f64 {
        let per_turn = 4.0 * (self.strips(tolerance) as f64 + 1.0) * self.sides(tolerance) as f64;
        per_turn * (self.length / self.pitch + 4.0)
    }

    /// A threaded rod, chamfered at both ends.
    pub(super) fn bolt(&self, tolerance: f64) -> TriangleMesh {
        let root = self.diameter / 2.0 - DEPTH * self.pitch;
        self.solid(
            tolerance,
            |radius, from_end| radius.min(root + from_end),
            |_| 0.0,
        )
    }

    /// A hexagonal nut, countersunk at both ends.
    pub(super) fn nut(&self, width: f64, clearance: f64, tolerance: f64) -> TriangleMesh {
        let countersunk =
            |radius: f64, from_end| radius.max(self.diameter / 2.0 - from_end) + clearance;
        let hexagon = |turns: f64| width / 2.0 / (((turns * 6.0).fract() - 0.5) * TAU / 6.0).cos();
        let mut mesh = self.solid(tolerance, countersunk, hexagon);
        mesh.triangles
            .iter_mut()
            .for_each(|triangle| triangle.reverse());
        mesh
    }

    /// The bolt's radius, so many pitches along the axis from the middle of a crest.
    fn radius(&self, phase: f64) -> f64 {
        let from_crest = (phase - phase.round()).abs();
        let descent = (from_crest - CORNERS[1]) / (CORNERS[2] - CORNERS[1]);
        self.diameter / 2.0 - DEPTH * self.pitch * descent.clamp(0.0, 1.0)
    }

    /// The solid between the thread and a plain `wall`, whose radius depends on the turn alone.
    /// `trim` takes the thread's radius and the distance from the nearer end.
    fn solid(
        &self,
        tolerance: f64,
        trim: impl Fn(f64, f64) -> f64,
        wall: impl Fn(f64) -> f64,
    ) -> TriangleMesh {
        let (sides, end) = (self.sides(tolerance), self.length / 2.0);
        let turns_at = |side: usize| (side % sides) as f64 / sides as f64;
        // Each corner of the profile traces a helix, so that flanks are smooth. Beyond the ends
        // the helices are pressed onto the rims, where the faces between them vanish.
        let on_thread = |side: usize, corner: i64| -> Vector {
            let (turns, corner) = (turns_at(side), corner + 4 * (side / sides) as i64);
            let phase = corner.div_euclid(4) as f64 + CORNERS[corner.rem_euclid(4) as usize];
            let z = ((phase + turns) * self.pitch).clamp(-end, end);
            // Rounding must not leave a sliver beside the rim.
            let z = if end - z.abs() < 1e-9 * self.pitch {
                end.copysign(z)
            } else {
                z
            };
            lift(
                polar(
                    trim(self.radius(z / self.pitch - turns), end - z.abs()),
                    turns,
                ),
                z,
            )
        };
        let on_wall = |side: usize, z| lift(polar(wall(turns_at(side)), turns_at(side)), z);
        let last = 4 * ((end / self.pitch).ceil() as i64 + 2);
        let strips = [1, self.strips(tolerance)];
        let section = |side: usize| -> Vec<Vector> {
            let thread = (-last..=last).flat_map(|corner| {
                let [from, to] = [corner, corner + 1].map(|it| on_thread(side, it));
                let strips = strips[corner.rem_euclid(2) as usize];
                (0..strips).map(move |strip| from + (to - from) * (strip as f64 / strips as f64))
            });
            thread
                .chain([on_wall(side, end), on_wall(side, -end)])
                .collect()
        };
        let mut welder = Welder::default();
        for side in 0..sides {
            let (here, next) = (section(side), section(side + 1));
            for from in 0..here.len() {
                let to = (from + 1) % here.len();
                add_quad(&mut welder, [here[from], next[from], next[to], here[to]]);
            }
        }
        welder.finish()
    }
}
