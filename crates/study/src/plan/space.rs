//! The configuration space of some parts that move as one, among obstacles that stand still.
//!
//! A configuration is the pose of a frame at the middle of the first of those parts, so that a turn
//! takes them no farther than it must.

use std::sync::Arc;

use tangere_engine::collision::{COINCIDENT, ClearanceQuery, Move, Sought, Work, clearance};
use tangere_engine::geometry::Shape;
use tangere_engine::math::{Pose, Twist, Vector};

use crate::assembly::{Assembly, Bounds, bounds, joined, ordered, reach, rough_bounds, separation};
use crate::timeline::{carrying, motion, travel};

/// A motion is clear if it keeps this many metres from everything, which the physics always does.
const CLEAR: f64 = COINCIDENT / 2.0;

#[derive(Clone)]
pub(super) struct Mover {
    pub(super) slot: usize,
    pub(super) shape: Arc<Shape>,
    /// Its frame in the configuration's.
    pub(super) offset: Pose,
}

#[derive(Clone)]
pub(super) struct Obstacle {
    pub(super) slot: usize,
    pub(super) shape: Arc<Shape>,
    pub(super) pose: Pose,
    pub(super) bounds: Bounds,
    /// For each mover that it stops, the shapes by which the two meet.
    pub(super) meetings: Vec<Option<[Arc<Shape>; 2]>>,
}

#[derive(Clone)]
pub(super) struct Space {
    pub(super) movers: Vec<Mover>,
    pub(super) obstacles: Vec<Obstacle>,
    pub(super) start: Pose,
    /// No point of a mover is farther from the configuration's origin.
    pub(super) radius: f64,
    pub(super) skin: f64,
    /// Around all that the movers are to be outside of.
    pub(super) rest: Bounds,
}

/// Where a motion comes nearest to an obstacle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hit {
    pub(super) slot: usize,
    pub(super) time: f64,
    pub(super) distance: f64,
    /// On the mover and on the obstacle, in the world.
    pub(super) points: [Vector; 2],
}

/// A query with a count of its work, which decides when to stop as no clock could repeatably.
pub(super) struct Prover {
    query: ClearanceQuery,
    pub(super) work: Work,
}

impl Prover {
    pub(super) fn new() -> Self {
        Self {
            query: crate::assembly::new_query(),
            work: Work::capped(u64::MAX),
        }
    }
}

impl Space {
    /// `boxes` has the bounds of each part, in order. Those that are `gone` stop nothing.
    pub(super) fn new(
        assembly: &Assembly,
        boxes: &[Bounds],
        moving: &[usize],
        gone: &dyn Fn(usize) -> bool,
    ) -> Self {
        let first = &assembly.parts[&moving[0]];
        let start = first.pose * Pose::from(*first.shape.centre());
        let mover = |&slot: &usize| Mover {
            slot,
            shape: assembly.parts[&slot].shape.clone(),
            offset: start.inv_mul(&assembly.parts[&slot].pose),
        };
        let movers = Vec::from_iter(moving.iter().map(mover));
        let others = assembly
            .parts
            .iter()
            .zip(boxes)
            .filter(|((slot, _), _)| !moving.contains(slot));
        let mut obstacles = Vec::new();
        for ((&slot, part), &bounds) in others.clone().filter(|((slot, _), _)| !gone(**slot)) {
            let meeting = |mover: &Mover| {
                let (pair, ours) = ([mover.slot, slot], &assembly.parts[&mover.slot]);
                let crossed = || {
                    clearance(
                        [&ours.shape, &part.shape],
                        [&ours.pose, &part.pose],
                        COINCIDENT,
                    )
                };
                let is_ignored =
                    assembly.ignored.contains_key(&ordered(pair)) && crossed().is_some();
                let whole = || [mover.shape.clone(), part.shape.clone()];
                (!is_ignored && !assembly.spares(pair))
                    .then(|| assembly.relieved(pair).unwrap_or_else(whole))
            };
            obstacles.push(Obstacle {
                slot,
                shape: part.shape.clone(),
                pose: part.pose,
                bounds,
                meetings: movers.iter().map(meeting).collect(),
            });
        }
        let far = |it: &Mover| reach(&it.shape, &it.offset.inverse().translation.vector);
        Self {
            radius: movers.iter().map(far).fold(assembly.skin, f64::max),
            rest: others
                .map(|it| *it.1)
                .reduce(joined)
                .unwrap_or([start.translation.vector; 2]),
            skin: assembly.skin,
            movers,
            obstacles,
            start,
        }
    }

    /// The same with each obstacle grown by a `margin`, but for those that are nearer than that `at` a pose.
    pub(super) fn grown(&self, margin: f64, at: &[Pose]) -> Self {
        let (mut grown, mut prover) = (self.clone(), Prover::new());
        for obstacle in &mut grown.obstacles {
            let whole = |mover: &Mover, shape: &Arc<Shape>| [mover.shape.clone(), shape.clone()];
            let mut larger = obstacle.clone();
            let meet = |larger: &mut Obstacle| {
                for (meeting, mover) in larger.meetings.iter_mut().zip(&self.movers) {
                    *meeting = meeting.as_ref().map(|_| whole(mover, &larger.shape));
                }
            };
            meet(&mut larger);
            let sought = Sought::any_under(margin + 2.0 * self.skin);
            if at.iter().all(|at| {
                self.past(&larger, &motion(at, at), sought, &mut prover)
                    .is_none()
            }) {
                let rounding = obstacle.shape.rounding() + margin;
                larger.shape = Arc::new(Shape::new(obstacle.shape.mesh().clone(), rounding));
                larger.bounds = [
                    larger.bounds[0].add_scalar(-margin),
                    larger.bounds[1].add_scalar(margin),
                ];
                meet(&mut larger);
                *obstacle = larger;
            }
        }
        grown
    }

    /// No point of a mover goes farther between two configurations.
    pub(super) fn distance(&self, from: &Pose, to: &Pose) -> f64 {
        travel(&Twist::between(from, to), self.radius)
    }

    pub(super) fn bounds(&self, at: &Pose) -> Bounds {
        let boxes = self
            .movers
            .iter()
            .map(|it| bounds(&it.shape, &(at * it.offset)));
        boxes.reduce(joined).unwrap_or_default()
    }

    pub(super) fn rough_bounds(&self, at: &Pose) -> Bounds {
        let boxes = self
            .movers
            .iter()
            .map(|it| rough_bounds(&it.shape, &(at * it.offset)));
        boxes.reduce(joined).unwrap_or_default()
    }

    /// The closest that a motion of the configuration passes one obstacle.
    pub(super) fn past(
        &self,
        obstacle: &Obstacle,
        way: &Move,
        mut sought: Sought,
        prover: &mut Prover,
    ) -> Option<Hit> {
        let (mut best, still) = (None, motion(&obstacle.pose, &obstacle.pose));
        for (mover, meeting) in self.movers.iter().zip(&obstacle.meetings) {
            let Some([ours, theirs]) = meeting else {
                continue;
            };
            let moves = [carrying(way, &mover.offset), still];
            if let Some(found) =
                prover
                    .query
                    .passing([ours, theirs], moves, sought, &mut prover.work)
            {
                sought.under = found.clearance.distance;
                best = Some(Hit {
                    slot: obstacle.slot,
                    time: found.time,
                    distance: sought.under,
                    points: found.clearance.points,
                });
            }
        }
        best
    }

    /// The obstacles that a motion may come within `limit` of.
    pub(super) fn near(&self, way: &Move, limit: f64) -> impl Iterator<Item = &Obstacle> {
        let swept = joined(
            self.rough_bounds(&way.start),
            self.rough_bounds(&way.at(1.0)),
        );
        let arm = self.radius + (way.start.translation.vector - way.pivot).norm();
        let limit = limit + way.step.angular.norm_squared() * arm / 8.0;
        (self.obstacles.iter()).filter(move |it| separation(&swept, &it.bounds) < limit)
    }

    /// The closest that a motion passes anything, if that is near enough to be `sought`.
    pub(super) fn closest(
        &self,
        way: &Move,
        mut sought: Sought,
        prover: &mut Prover,
    ) -> Option<Hit> {
        let mut best = None;
        for obstacle in self.near(way, sought.under) {
            if let Some(hit) = self.past(obstacle, way, sought, prover) {
                (sought.under, best) = (hit.distance, Some(hit));
                if hit.distance <= sought.enough {
                    break;
                }
            }
        }
        best
    }

    /// Something that a motion runs into. If there is nothing, the motion is proven clear.
    pub(super) fn blocker(&self, way: &Move, prover: &mut Prover) -> Option<Hit> {
        self.closest(way, Sought::any_under(CLEAR), prover)
    }

    pub(super) fn is_clear(&self, from: &Pose, to: &Pose, prover: &mut Prover) -> bool {
        // Most motions that fail do so at once, and a short sweep is far cheaper than a long one.
        let (way, length) = (motion(from, to), self.distance(from, to));
        let first = (self.radius / 20.0 / length).min(1.0);
        (first == 1.0 || self.blocker(&way.part([0.0, first]), prover).is_none())
            && self.blocker(&way, prover).is_none()
    }

    /// What a motion first runs into, if anything, to a thousandth of its length.
    pub(super) fn first_blocker(&self, way: &Move, prover: &mut Prover) -> Option<Hit> {
        let (mut clear, mut hit) = (0.0, self.blocker(way, prover)?);
        while hit.time - clear > 1e-3 {
            let middle = (clear + hit.time) / 2.0;
            match self.blocker(&way.part([clear, middle]), prover) {
                Some(earlier) => {
                    hit = Hit {
                        time: clear + (middle - clear) * earlier.time,
                        ..earlier
                    }
                }
                None => clear = middle,
            }
        }
        Some(hit)
    }
}
