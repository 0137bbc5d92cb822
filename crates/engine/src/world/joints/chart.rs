//! A joint's six coordinates at given poses, and their Jacobian.

use std::f64::consts::TAU;

use super::Joint;
use crate::math::{Matrix, Pose, Rotation, Twist, Vector, Wrench, pose};

/// Slides are along the parent's axes. Turns are Euler angles with a blocked one in the middle,
/// where alone they have a singularity.
#[derive(Clone, Copy, Debug)]
pub struct Chart {
    pub positions: [f64; 6],
    /// The origin of the child's frame, where twists and wrenches are taken.
    pub point: Vector,
    /// In the world: the direction of each slide, and the axis of each turn.
    ways: [Vector; 6],
    /// For each turn, what reads its rate off an angular velocity.
    readers: [Vector; 3],
}

/// The axes of the three turns, in the order in which they are made.
fn order_of_turns(joint: &Joint) -> [usize; 3] {
    match [3, 4, 5].map(|axis| joint.axes[axis].is_some()) {
        [_, false, _] => [0, 1, 2],
        [_, _, false] => [0, 2, 1],
        _ => [1, 0, 2],
    }
}

impl Joint {
    /// The child's frame as the parent's sees it, when the axes stand at these positions.
    pub fn displacement(&self, positions: &[f64; 6]) -> Pose {
        let [slide, turns] =
            [0, 3].map(|first| Vector::from_column_slice(&positions[first..first + 3]));
        let turn = |axis: usize| Rotation::new(Vector::ith(axis, turns[axis]));
        let [first, middle, last] = order_of_turns(self).map(turn);
        pose(
            slide,
            if self.tumbles(3) {
                Rotation::new(turns)
            } else {
                first * middle * last
            },
        )
    }
}

impl Chart {
    /// Free angles make as many whole turns as brings them nearest to `near`.
    pub fn new(joint: &Joint, poses: [&Pose; 2], near: &[f64; 6]) -> Self {
        let [parent, child] = [0, 1].map(|side| poses[side] * joint.frames[side]);
        let ours = parent.rotation.to_rotation_matrix().into_inner();
        let slide = ours.tr_mul(&(child.translation.vector - parent.translation.vector));
        let axes = [0, 1, 2].map(|axis| ours.column(axis).into_owned());
        let mut chart = Self {
            positions: [slide.x, slide.y, slide.z, 0.0, 0.0, 0.0],
            point: child.translation.vector,
            ways: [0, 1, 2, 0, 1, 2].map(|axis| axes[axis]),
            readers: axes,
        };
        if joint.tumbles(3) {
            let turn = ours.tr_mul(&Twist::between(&parent, &child).angular);
            chart.positions[3..].copy_from_slice(turn.as_slice());
        } else {
            let theirs = child.rotation.to_rotation_matrix().into_inner();
            chart.read_turns(order_of_turns(joint), &ours, &theirs);
            for (axis, _) in joint.freedoms().filter(|&(axis, _)| axis >= 3) {
                let turns = (near[axis] - chart.positions[axis]) / TAU;
                if turns.abs() > 0.5 {
                    chart.positions[axis] += TAU * turns.round();
                }
            }
        }
        chart
    }

    fn read_turns(&mut self, [i, j, k]: [usize; 3], ours: &Matrix, theirs: &Matrix) {
        let sign = if (i + 1) % 3 == j { 1.0 } else { -1.0 };
        let entry = |row: usize, column: usize| ours.column(row).dot(&theirs.column(column));
        let sine = entry(i, k).clamp(-1.0, 1.0);
        self.positions[3 + i] = (-sign * entry(j, k)).atan2(entry(k, k));
        self.positions[3 + j] = (sign * sine).asin();
        self.positions[3 + k] = (-sign * entry(i, j)).atan2(entry(i, i));

        let (first, last) = (self.ways[i], theirs.column(k).into_owned());
        let middle = (last.cross(&first) * sign)
            .try_normalize(1e-6)
            .unwrap_or(self.ways[j]);
        (self.ways[3 + j], self.ways[3 + k]) = (middle, last);
        // Only a joint that is still being assembled comes near the singularity.
        let scale = sign / (1.0 - sine * sine).sqrt().max(0.01);
        self.readers[i] = middle.cross(&last) * scale;
        self.readers[j] = middle;
        self.readers[k] = first.cross(&middle) * scale;
    }

    /// The child's motion, as the parent sees it, for a unit along one axis.
    pub fn motion(&self, axis: usize) -> Twist {
        let (way, zero) = (self.ways[axis], Vector::zeros());
        let (linear, angular) = if axis < 3 { (way, zero) } else { (zero, way) };
        Twist { linear, angular }
    }

    /// The wrench on the child of a unit of effort along one axis. It also reads that axis's rate.
    pub fn wrench(&self, axis: usize) -> Wrench {
        let (force, torque) = match axis.checked_sub(3) {
            None => (self.ways[axis], Vector::zeros()),
            Some(turn) => (Vector::zeros(), self.readers[turn]),
        };
        Wrench { force, torque }
    }

    /// Each axis's rate, given the motion of each body at its pivot.
    pub(crate) fn rates(&self, [parent, child]: [(&Twist, &Vector); 2]) -> [f64; 6] {
        let here = |(motion, pivot): (&Twist, &Vector)| motion.at(&(self.point - pivot));
        let relative = here(child) - here(parent);
        std::array::from_fn(|axis| self.wrench(axis).dot(&relative))
    }
}
