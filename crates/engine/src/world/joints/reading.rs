//! Evaluates a joint at its bodies' poses: its coordinates and its constraint error.

use super::{Chart, Gearing, Joint, Joints, Slot};
use crate::collision::Move;
use crate::dynamics::FIXED;
use crate::math::{Pose, Twist, Vector};
use crate::world::BodyId;
use crate::world::body::Body;

/// A body as its joints see it during one solve.
#[derive(Clone, Copy)]
pub(in crate::world) struct End {
    pub(in crate::world) pose: Pose,
    pub(in crate::world) pivot: Vector,
    pub(in crate::world) solver_body: usize,
    /// A guess for a solver body, and prescribed for any other.
    pub(in crate::world) step: Twist,
}

/// A joint at its ends' poses.
pub(super) struct Reading<'a> {
    pub(super) joint: &'a Joint,
    pub(super) slot: &'a Slot,
    pub(super) ends: [End; 2],
    pub(super) chart: Chart,
    /// How far the steps take each axis, to first order,
    pub(super) guess: [f64; 6],
    /// and how much further in truth.
    pub(super) curve: [f64; 6],
}

impl End {
    fn world() -> Self {
        Self {
            pose: Pose::identity(),
            pivot: Vector::zeros(),
            solver_body: FIXED,
            step: Twist::default(),
        }
    }

    pub(in crate::world) fn fixed(body: &Body, step: Twist) -> Self {
        Self {
            pose: body.state.pose,
            pivot: body.pivot(),
            solver_body: FIXED,
            step,
        }
    }

    /// Where its step ends.
    pub(super) fn destination(&self) -> Pose {
        let (start, pivot, step) = (self.pose, self.pivot, self.step);
        Move { start, pivot, step }.at(1.0)
    }

    /// At rest where its step ends.
    pub(in crate::world) fn arrived(&self) -> Self {
        Self {
            pose: self.destination(),
            pivot: self.pivot + self.step.linear,
            solver_body: self.solver_body,
            step: Twist::default(),
        }
    }
}

impl Joints {
    /// Inlined, since a reading is large to copy and each caller uses a part of it.
    #[inline(always)]
    pub(super) fn read(&self, slot: usize, end: &impl Fn(BodyId) -> End) -> Option<Reading<'_>> {
        let (joint, slot) = (self.get(slot)?, &self.slots[slot]);
        let [parent, child] = joint.bodies;
        let ends = [
            parent.map_or_else(End::world, end),
            child.map_or_else(End::world, end),
        ];
        let chart = Chart::new(joint, [&ends[0].pose, &ends[1].pose], &slot.state.positions);
        let guess = chart.rates(ends.each_ref().map(|end| (&end.step, &end.pivot)));
        let curve = [0.0; 6];
        Some(Reading {
            joint,
            slot,
            ends,
            chart,
            guess,
            curve,
        })
    }

    /// The widest gap in a joint, its limits and its gears, as a length.
    pub(in crate::world) fn gap(&self, slot: usize, end: &impl Fn(BodyId) -> End) -> f64 {
        let Some(own) = self.read(slot, end) else {
            return 0.0;
        };
        let gaps = (0..6).map(|axis| {
            let position = own.chart.positions[axis];
            let [low, high] = own.joint.axes[axis].map_or([0.0; 2], |freedom| freedom.limits);
            (position - position.max(low).min(high)).abs() * own.slot.unit(axis)
        });
        let slips = own.joint.gearings().filter_map(|(axis, gearing)| {
            let (slip, scale) = own.slip(axis, &gearing, &self.read(gearing.joint.0, end)?);
            Some(slip.abs() * scale)
        });
        gaps.chain(slips).fold(0.0, f64::max)
    }

    /// How far a joint's axes are from where they start, as a length.
    pub(super) fn distance_to_start(&self, slot: usize) -> f64 {
        let own = &self.slots[slot];
        let freedoms = own.model.iter().flat_map(|joint| joint.freedoms());
        let distances = freedoms.filter_map(|(axis, freedom)| {
            Some((freedom.start? - own.state.positions[axis]).abs() * own.unit(axis))
        });
        distances.fold(0.0, f64::max)
    }
}

impl Reading<'_> {
    /// How far a geared axis is from its place, and the length that a unit of that counts for.
    pub(super) fn slip(&self, axis: usize, gearing: &Gearing, leader: &Self) -> (f64, f64) {
        let place = gearing.ratio * leader.chart.positions[gearing.axis] + gearing.offset;
        // A ball that rolls has no place to be, only a rate.
        let rolls = self.joint.tumbles(axis) || leader.joint.tumbles(gearing.axis);
        let slip = if rolls {
            0.0
        } else {
            self.chart.positions[axis] - place
        };
        let theirs = leader.slot.unit(gearing.axis) / gearing.ratio.abs();
        (slip, self.slot.unit(axis).min(theirs))
    }
}
