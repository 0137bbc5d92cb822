//! The interpolated rigid motion between two poses, along which shapes are swept.
//!
//! Each body slides and turns steadily about its own pivot. Unlike a screw, this has no
//! singularity at small turns, and serves for two moving bodies.

use crate::geometry::Shape;
use crate::math::{Matrix, Pose, Rotation, Twist, Vector, pose};

/// One body's motion as time goes from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub start: Pose,
    /// The point that goes straight, in the world at the start.
    pub pivot: Vector,
    pub step: Twist,
}

impl Move {
    pub fn at(&self, time: f64) -> Pose {
        if time == 0.0 || self.step == Twist::default() {
            return self.start;
        }
        let turn = Rotation::new_eps(self.step.angular * time, 0.0);
        let arm = self.start.translation.vector - self.pivot;
        let mut rotation = turn * self.start.rotation;
        rotation.renormalize_fast();
        let shift = self.step.linear * time + (turn * arm - arm);
        pose(self.start.translation.vector + shift, rotation)
    }
}

/// Where the first shape of a pair stands in the frame of the second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    pub(super) rotation: Matrix,
    pub(super) translation: Vector,
}

impl Placement {
    pub fn new([first, second]: [&Pose; 2]) -> Self {
        let relative = second.inv_mul(first);
        Self {
            rotation: relative.rotation.to_rotation_matrix().into_inner(),
            translation: relative.translation.vector,
        }
    }

    pub(super) fn point(&self, point: &Vector) -> Vector {
        self.rotation * point + self.translation
    }

    /// The reverse of [`Self::point`].
    pub(super) fn point_back(&self, point: &Vector) -> Vector {
        self.rotation.tr_mul(&(point - self.translation))
    }

    pub(super) fn triangle(&self, [a, b, c]: &[Vector; 3]) -> [Vector; 3] {
        [self.point(a), self.point(b), self.point(c)]
    }
}

/// The motion of the first shape of a pair, as the second sees it.
pub struct Path {
    moves: [Move; 2],
    pub(super) ends: [Placement; 2],
    /// No point of the first shape's triangles moves faster.
    pub(super) speed: f64,
    /// No point of the first shape's triangles accelerates faster.
    bend: f64,
}

impl Path {
    /// The two turns together must stay under two radians.
    pub fn new(first: &Shape, moves: [Move; 2]) -> Self {
        let [ours, theirs] = &moves;
        let centre = crate::math::place(&ours.start, first.centre());
        let arm = (centre - ours.pivot).norm() + first.radius();
        let slide = (ours.step.linear - theirs.step.linear).norm();
        let (our_turn, their_turn) = (ours.step.angular.norm(), theirs.step.angular.norm());
        // A long shaft that spins keeps much closer to its axis than to its pivot.
        let spin = ours.start.inverse_transform_vector(&ours.step.angular);
        let reach = |axis: usize| {
            Vector::ith(axis, first.half_size()[axis])
                .cross(&spin)
                .norm()
        };
        let swing =
            ours.step.angular.cross(&(centre - ours.pivot)).norm() + (0..3).map(reach).sum::<f64>();
        let swing = swing.min(our_turn * arm);
        let speed = slide + swing;
        let distance = (ours.pivot - theirs.pivot).norm() + slide + arm;
        Self {
            ends: [0.0, 1.0].map(|time| Placement::new([&ours.at(time), &theirs.at(time)])),
            speed: speed + their_turn * distance,
            // Centripetal, Coriolis and centrifugal terms.
            bend: our_turn * swing + their_turn * (2.0 * speed + their_turn * distance),
            moves,
        }
    }

    pub(super) fn at(&self, time: f64) -> Placement {
        Placement::new([&self.moves[0].at(time), &self.moves[1].at(time)])
    }

    /// The farthest that any point strays from its chord over a stretch of this duration.
    pub(super) fn sag(&self, duration: f64) -> f64 {
        self.bend * duration * duration / 8.0
    }
}
