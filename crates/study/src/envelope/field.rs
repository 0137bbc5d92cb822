//! The distance from a point to all that a moving part's surface sweeps.
//!
//! As the part sees it, the point moves along a curve, and the distance is that of the curve from
//! the surface. The curve is taken as straight stretches, each of which is one sweep of a point.

use std::sync::Arc;

use tangere_engine::collision::{ClearanceQuery, Move, Sought, Work};
use tangere_engine::geometry::{Sets, Shape, TriangleMesh};
use tangere_engine::math::{Pose, Twist, Vector, place};

use crate::assembly::{Bounds, joined, reach, rough_bounds, separation};
use crate::timeline::{Timeline, motion, travel};

/// Stretches are culled in runs of this many.
const RUN: usize = 8;

pub(super) struct Field {
    sweeps: Vec<Sweep>,
    point: Shape,
}

/// One body's motion.
struct Sweep {
    shape: Arc<Shape>,
    /// The world's frame in the body's, at the ends of the stretches.
    inverses: Vec<Pose>,
    /// Around each run of stretches, in the world.
    runs: Vec<Bounds>,
}

impl Field {
    /// It is right to within `error`.
    pub(super) fn new(timeline: &Timeline, part: usize, error: f64) -> Self {
        let sweep = |slot: usize| {
            let shape = timeline.assembly.parts[&slot].shape.clone();
            let poses = straighten(
                &shape,
                dense(timeline, slot, part, error / 4.0),
                error * 0.75,
            );
            let run = |first: usize| {
                let poses = &poses[first..poses.len().min(first + RUN + 1)];
                let boxes = poses.iter().map(|it| rough_bounds(&shape, it));
                let [low, high] = boxes.reduce(joined).unwrap_or_default();
                [low.add_scalar(-2.0 * error), high.add_scalar(2.0 * error)]
            };
            Sweep {
                runs: (0..poses.len() - 1).step_by(RUN).map(run).collect(),
                inverses: poses.iter().map(Pose::inverse).collect(),
                shape,
            }
        };
        let movers = timeline.assembly.with_welded(&[part]).into_iter();
        let point = TriangleMesh {
            vertices: vec![Vector::zeros()],
            triangles: vec![[0; 3]],
        };
        Self {
            sweeps: movers.map(sweep).collect(),
            point: Shape::new(point, 0.0),
        }
    }

    /// A point of each connected piece of the swept surface.
    pub(super) fn seeds(&self) -> Vec<Vector> {
        let mut seeds = Vec::new();
        for Sweep {
            shape, inverses, ..
        } in &self.sweeps
        {
            let mesh = shape.mesh();
            let mut pieces = Sets::new(mesh.vertices.len());
            for &[a, b, c] in &mesh.triangles {
                pieces.join(a as usize, b as usize);
                pieces.join(a as usize, c as usize);
            }
            let mut used =
                Vec::from_iter(mesh.triangles.iter().map(|it| pieces.find(it[0] as usize)));
            used.sort_unstable();
            used.dedup();
            seeds.extend(
                used.iter()
                    .map(|&it| place(&inverses[0].inverse(), &mesh.vertices[it])),
            );
        }
        seeds
    }

    /// The distance, or `limit` if that is less. It may be too great by `limit` / 200.
    pub(super) fn distance(&self, query: &mut ClearanceQuery, at: &Vector, mut limit: f64) -> f64 {
        let (still, enough) = (motion(&Pose::identity(), &Pose::identity()), limit / 200.0);
        for Sweep {
            shape,
            inverses,
            runs,
        } in &self.sweeps
        {
            let own = rough_bounds(shape, &Pose::identity());
            for (first, run) in (0..).step_by(RUN).zip(runs) {
                if separation(run, &[*at; 2]) >= limit {
                    continue;
                }
                let mut from = place(&inverses[first], at);
                for inverse in inverses[first + 1..].iter().take(RUN) {
                    let to = place(inverse, at);
                    let from = std::mem::replace(&mut from, to);
                    if separation(&own, &[from.inf(&to), from.sup(&to)]) >= limit {
                        continue;
                    }
                    let stretch = Move {
                        start: from.into(),
                        pivot: from,
                        step: Twist {
                            linear: to - from,
                            angular: Vector::zeros(),
                        },
                    };
                    let sought = Sought {
                        under: limit,
                        enough,
                        tolerance: 0.005,
                    };
                    let (shapes, mut work) = ([&self.point, &**shape], Work::capped(u64::MAX));
                    if let Some(found) = query.passing(shapes, [stretch, still], sought, &mut work)
                    {
                        limit = found.clearance.distance;
                    }
                    if limit <= enough {
                        return limit;
                    }
                }
            }
        }
        limit
    }
}

/// A body's poses over the path of `part`, so close that no point sags by over `error` between two.
fn dense(timeline: &Timeline, slot: usize, part: usize, error: f64) -> Vec<Pose> {
    let times = timeline.times(&[slot], timeline.span(part));
    let (shape, mut poses) = (
        &timeline.assembly.parts[&slot].shape,
        vec![timeline.pose(slot, times[0])],
    );
    for times in times.windows(2) {
        let motion = timeline.motion(slot, [times[0], times[1]]);
        let pivot = motion.start.inverse_transform_point(&motion.pivot.into());
        let steps = (sag(&motion.step, reach(shape, &pivot.coords)) / error)
            .sqrt()
            .ceil()
            .max(1.0);
        poses.extend((1..=steps as usize).map(|step| motion.at(step as f64 / steps)));
    }
    poses
}

/// How far from a straight line a point of the world goes, as a body sees it that takes this step.
fn sag(step: &Twist, reach: f64) -> f64 {
    step.angular.norm() * (travel(step, reach) + 2.0 * step.linear.norm()) / 8.0
}

/// Leaves out the poses that a straight stretch passes within `error` of. At least two are left.
fn straighten(shape: &Shape, poses: Vec<Pose>, error: f64) -> Vec<Pose> {
    let centre = Pose::from(*shape.centre());
    let (centred, radius) = (
        Vec::from_iter(poses.iter().map(|it| it * centre)),
        reach(shape, shape.centre()),
    );
    let (mut kept, mut pending) = (vec![poses[0]], vec![[0, poses.len() - 1]]);
    while let Some([first, last]) = pending.pop() {
        let whole = motion(&centred[first], &centred[last]);
        let squared = |step: &Twist| {
            step.linear.dot(&whole.step.linear)
                + step.angular.dot(&whole.step.angular) * radius * radius
        };
        let strays = |index: usize| {
            let share =
                squared(&Twist::between(&centred[first], &centred[index])) / squared(&whole.step);
            let nearest = whole.at(if share.is_finite() {
                share.clamp(0.0, 1.0)
            } else {
                0.0
            });
            (
                travel(&Twist::between(&nearest, &centred[index]), radius),
                index,
            )
        };
        let worst = (first + 1..last)
            .map(strays)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match worst.filter(|it| it.0 + sag(&whole.step, radius) > error) {
            Some((strayed, index)) => {
                let split = if strayed > error / 2.0 {
                    index
                } else {
                    (first + last) / 2
                };
                pending.extend([[split, last], [first, split]]);
            }
            None => kept.push(poses[last]),
        }
    }
    kept
}
