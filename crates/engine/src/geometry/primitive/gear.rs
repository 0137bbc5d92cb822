//! Involute spur gears.

use std::f64::consts::{PI, TAU};

use super::sweep::prism;
use super::{polar, sides_for};
use crate::geometry::TriangleMesh;

const PRESSURE_ANGLE: f64 = 20.0 * PI / 180.0;

/// A spur gear centred on the origin, with the middle of one tooth on x.
#[derive(Clone, Debug, PartialEq)]
pub struct Gear {
    pub teeth: usize,
    /// The pitch diameter for each tooth.
    pub module: f64,
    pub length: f64,
    /// The diameter of the hole; zero for none.
    pub bore: f64,
    /// How much thinner than half the pitch each tooth is, on the pitch circle.
    pub backlash: f64,
}

impl Gear {
    fn pitch_radius(&self) -> f64 {
        self.module * self.teeth as f64 / 2.0
    }

    pub fn root_radius(&self) -> f64 {
        self.pitch_radius() - 1.25 * self.module
    }

    /// One flank from root to tip, as radii and turns from the tooth's middle.
    fn flank(&self, tolerance: f64) -> Vec<(f64, f64)> {
        let (pitch, root) = (self.pitch_radius(), self.root_radius());
        let base = pitch * PRESSURE_ANGLE.cos();
        // The involute is traced by the angle through which its string has unwound.
        let roll_at = |radius: f64| ((radius / base).powi(2) - 1.0).max(0.0).sqrt();
        let involute = |roll: f64| roll - roll.atan();
        let half_tooth = (PI * self.module / 2.0 - self.backlash) / (2.0 * pitch);
        let turns = |roll| (half_tooth + involute(roll_at(pitch)) - involute(roll)) / TAU;

        let (first, last) = (roll_at(root), roll_at(pitch + self.module));
        // Its radius of curvature is the string's length, base × roll.
        let needed = (last - first) * (base * last / (8.0 * tolerance)).sqrt();
        let steps = (needed.ceil() as usize).clamp(8, 64);
        let rolls = (0..=steps).map(|step| first + (last - first) * step as f64 / steps as f64);
        // Inside the base circle there is no involute, and the flank is radial.
        let foot = (root < base).then(|| (root, turns(0.0)));
        foot.into_iter()
            .chain(rolls.map(|roll| (base * roll.hypot(1.0), turns(roll))))
            .collect()
    }

    pub(super) fn most_triangles(&self, tolerance: f64) -> f64 {
        let outline = 2 * self.teeth * self.flank(tolerance).len();
        4.0 * (outline + sides_for(self.bore / 2.0, tolerance)) as f64
    }

    pub(super) fn mesh(&self, tolerance: f64) -> TriangleMesh {
        let flank = self.flank(tolerance);
        let mut outline = Vec::new();
        for tooth in 0..self.teeth {
            let middle = tooth as f64 / self.teeth as f64;
            outline.extend(
                flank
                    .iter()
                    .map(|(radius, turns)| polar(*radius, middle - turns)),
            );
            outline.extend(
                flank
                    .iter()
                    .rev()
                    .map(|(radius, turns)| polar(*radius, middle + turns)),
            );
        }
        let sides = sides_for(self.bore / 2.0, tolerance);
        let bore = (0..sides).map(|side| polar(self.bore / 2.0, side as f64 / sides as f64));
        let holes = Vec::from_iter((self.bore > 0.0).then(|| bore.collect()));
        prism(&outline, &holes, self.length)
    }
}
