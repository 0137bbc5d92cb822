//! Rows of evenly spaced points on a sphere or a torus, whose triangles keep within a tolerance.

use std::collections::HashSet;
use std::f64::consts::{FRAC_PI_2, PI};

use tangere_engine::geometry::around;

use super::chart::Chart;
use super::curve::evenly;
use super::surface::{Place, Shape};

/// How far a side may stray, as a share of the tolerance. A torus's rows are staggered, and a
/// triangle strays 4/3 as far as its sides. A sphere's rows differ, so a triangle may be half a
/// square, which strays twice as far.
const TORUS_SHARE: f64 = 0.7;
const SPHERE_SHARE: f64 = 0.47;
/// A small ball keeps its volume as a small circle keeps its area.
const LONGEST_STEP: f64 = PI / 16.0;
/// How far points keep from a face's edges, in steps.
const MARGIN: f64 = 0.55;

pub(super) struct Lattice {
    /// The least and greatest u and v of the face.
    spans: [[f64; 2]; 2],
    /// Between the points of the longest row, and between rows.
    steps: Place,
    is_sphere: bool,
}

impl Lattice {
    pub(super) fn new(chart: &Chart, spans: [[f64; 2]; 2], tolerance: f64) -> Option<Self> {
        let (&Shape::Torus(_, major, minor), 0.0) = (&chart.surface.shape, chart.surface.offset)
        else {
            return None;
        };
        let is_sphere = major == 0.0;
        let bends = evenly(spans[1], 64).into_iter();
        let bend = bends.map(|v| ((major + minor * v.cos()) * v.cos()).abs());
        let (share, bend, rise) = match is_sphere {
            true => (SPHERE_SHARE, minor, 1.0),
            false => (TORUS_SHARE, bend.fold(0.0, f64::max), 0.75_f64.sqrt()),
        };
        let step = |bend: f64| (8.0 * share * tolerance / bend).sqrt().min(LONGEST_STEP);
        Some(Self {
            spans,
            steps: Place::new(step(bend), rise * step(minor)),
            is_sphere,
        })
    }

    /// Into a plane in which its triangles are round. For a sphere, that is Mercator's, with the
    /// poles brought within reach.
    pub(super) fn flatten(&self, at: Place) -> Place {
        let v = match self.is_sphere {
            true => (at.y * self.squeeze()).tan().asinh(),
            false => at.y,
        };
        Place::new(at.x, v).component_div(&self.steps)
    }

    pub(super) fn unflatten(&self, flat: Place) -> Place {
        let at = flat.component_mul(&self.steps);
        match self.is_sphere {
            true => Place::new(at.x, at.y.sinh().atan() / self.squeeze()),
            false => at,
        }
    }

    fn squeeze(&self) -> f64 {
        1.0 - 0.4 * self.steps.y / FRAC_PI_2
    }

    /// Into a plane in which each of its points has a unit of area.
    pub(super) fn spread(&self, at: Place) -> Place {
        let v = if self.is_sphere { at.y.sin() } else { at.y };
        Place::new(at.x, v).component_div(&self.steps)
    }

    /// How many radians wide a face of so many points is.
    pub(super) fn width(&self, points: f64) -> f64 {
        let ([low, high], area) = (self.spans[0], points * self.steps.product());
        match self.is_sphere {
            true => area.sqrt(),
            false => area / (high - low),
        }
    }

    pub(super) fn rows(&self) -> f64 {
        ((self.spans[1][1] - self.spans[1][0]) / self.steps.y).ceil()
    }

    /// Its points that lie well within some rings.
    pub(super) fn points(&self, chart: &Chart, rings: &[Vec<Place>]) -> Result<Vec<Point>, String> {
        let ([[left, right], [low, high]], count) = (self.spans, self.rows());
        let rise = (high - low) / count;
        // Each row's first point, and the step to its next.
        let rows = Vec::from_iter((0..=count as usize).map(|row| {
            let v = low + rise * row as f64;
            let girth = if self.is_sphere { v.cos() } else { 1.0 };
            let steps = ((right - left) * girth / self.steps.x).ceil().max(1.0);
            let step = (right - left) / steps;
            (Place::new(left + step * (row % 2) as f64 / 2.0, v), step)
        }));
        let between = |from: f64, to: f64| from.ceil() as i64..=to.floor() as i64;
        let rows_between = |from: f64, to: f64| {
            let [from, to] = [from, to].map(|v| (v - low) / rise);
            between(from.max(0.0), to.min(count)).map(|row| row as usize)
        };
        let (mut crossings, mut barred) = (vec![Vec::new(); rows.len()], HashSet::new());
        for (from, to) in rings.iter().flat_map(|ring| around(ring)) {
            let samples = 4.0 * (to - from).component_div(&self.steps).amax() + 1.0;
            chart.budget.spend((20.0 * samples) as usize)?;
            for row in rows_between(from.y.min(to.y) - rise, from.y.max(to.y) + rise) {
                let v = rows[row].0.y;
                if (from.y > v) != (to.y > v) {
                    crossings[row].push(from.lerp(to, (v - from.y) / (to.y - from.y)).x);
                }
            }
            for at in (evenly([0.0, 1.0], samples as usize).iter()).map(|it| from.lerp(to, *it)) {
                for row in rows_between(at.y - MARGIN * rise, at.y + MARGIN * rise) {
                    let column = (at.x - rows[row].0.x) / rows[row].1;
                    barred.extend(between(column - MARGIN, column + MARGIN).map(|it| (row, it)));
                }
            }
        }
        let mut points = Vec::new();
        for (row, (&(first, step), crossings)) in rows.iter().zip(&mut crossings).enumerate() {
            crossings.sort_by(f64::total_cmp);
            for [from, to] in crossings.as_chunks().0 {
                chart.budget.hold((2.0 * (to - from) / step) as usize)?;
                let columns = between((from - first.x) / step, (to - first.x) / step);
                let clear = columns.filter(|&column| !barred.contains(&(row, column)));
                points.extend(clear.map(|column| Point {
                    at: first + Place::new(step * column as f64, 0.0),
                    row,
                    step,
                }));
            }
        }
        Ok(points)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) at: Place,
    row: usize,
    step: f64,
}

impl Point {
    /// Whether the two are joined in the lattice's own triangles.
    pub(super) fn is_beside(&self, other: &Self) -> bool {
        let reach = 1.001 * self.step.max(other.step);
        self.row.abs_diff(other.row) <= 1 && (self.at.x - other.at.x).abs() <= reach
    }
}
