//! Tests of sweeps and queries, against oracles that share no code with them.

mod cubics;
mod queries;
mod sweeps;

use super::{CandidateCache, InstructionSet, Manifold, Move, Path, Sweeper, Work};
use crate::geometry::Shape;
use crate::math::{Pose, Rotation, Twist, Vector, pose};
use crate::test_support::oracle;

/// Two shapes, and how each moves.
struct Flight {
    shapes: [Shape; 2],
    moves: [Move; 2],
    skin: f64,
}

/// A sweeper, and what it remembers of one pair.
struct Memory {
    sweeper: Sweeper,
    manifold: Manifold,
    candidate_cache: CandidateCache,
}

fn standing(start: Pose) -> Move {
    Move {
        start,
        pivot: start.translation.vector,
        step: Twist::default(),
    }
}

impl Flight {
    /// One for each instruction set.
    fn memories(&self) -> [Memory; 2] {
        [InstructionSet::PORTABLE, InstructionSet::detect()].map(|instructions| Memory {
            sweeper: Sweeper::new(instructions),
            manifold: Manifold::new(self.skin),
            candidate_cache: CandidateCache::default(),
        })
    }

    /// How far the product says that the way is clear.
    fn reach(&self, memory: &mut Memory, work: &mut Work) -> Option<f64> {
        let path = Path::new(&self.shapes[0], self.moves);
        let (manifold, candidate_cache) = (&mut memory.manifold, &mut memory.candidate_cache);
        let swept = (memory.sweeper).sweep(
            self.shapes.each_ref(),
            &path,
            manifold,
            candidate_cache,
            work,
        );
        swept.map(|swept| swept.reach)
    }

    fn full_reach(&self, memory: &mut Memory) -> f64 {
        self.reach(memory, &mut Work::capped(u64::MAX)).unwrap()
    }

    fn poses(&self, time: f64) -> [Pose; 2] {
        self.moves.map(|Move { start, pivot, step }| {
            let about = pose(
                pivot + step.linear * time,
                Rotation::new(step.angular * time),
            );
            about * pose(-pivot, Rotation::identity()) * start
        })
    }

    fn gap(&self, time: f64, limit: f64) -> f64 {
        oracle::gap(self.shapes.each_ref(), self.poses(time).each_ref(), limit)
    }

    /// The gap changes no faster than this.
    fn speed(&self) -> f64 {
        let [ours, theirs] = &self.moves;
        let corners = self.shapes[0].mesh().vertices.iter();
        let placed = corners.map(|&corner| ours.start.transform_point(&corner.into()).coords);
        let arm = placed
            .map(|corner: Vector| (corner - ours.pivot).norm())
            .fold(0.0, f64::max);
        let slide = (ours.step.linear - theirs.step.linear).norm();
        let distance = (ours.pivot - theirs.pivot).norm() + slide + arm;
        slide + ours.step.angular.norm() * arm + theirs.step.angular.norm() * distance
    }

    /// The first time before `until` at which the gap is under a fifth of the skin. Samples lie
    /// too close together for a crossing to fit between them.
    fn first_touch(&self, until: f64) -> Option<f64> {
        let (speed, mut time) = (self.speed(), 0.0);
        loop {
            let gap = self.gap(time, speed * (until - time) + self.skin);
            if gap < 0.2 * self.skin {
                return Some(time);
            }
            if time == until {
                return None;
            }
            time = until.min(time + gap / speed);
        }
    }
}
