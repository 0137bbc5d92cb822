//! The world's joints, and the mechanisms that they form.

mod assemble;
mod chart;
mod exempt;
mod laws;
mod linkage;
mod posed;
mod reading;
mod topology;

use std::f64::consts::TAU;

pub use assemble::Unclosed;
pub use chart::Chart;
pub(super) use exempt::Exemptions;
pub(super) use laws::{Aim, Stepping};
pub use linkage::{Linkage, Mechanism};
pub(super) use posed::Posed;
pub(super) use reading::End;
use serde::{Deserialize, Serialize};

use self::reading::Reading;
use self::topology::Topology;
use super::BodyId;
use super::body::Body;
use super::joint_model::{
    Freedom, Gearing, Joint, JointId, JointState, MAX_JOINTS, MAX_LINKS, Motor,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Joints {
    slots: Vec<Slot>,
    pub(super) topology: Topology,
}

#[derive(Default, Serialize, Deserialize)]
struct Slot {
    model: Option<Box<Joint>>,
    state: JointState,
    /// The positions as the tick began.
    began: [f64; 6],
    /// The last effort of each law along each axis.
    efforts: [[f64; posed::LAWS]; 6],
    /// Which of its bodies hangs from it in the spanning tree. With none, it closes a loop.
    tree_joint: Option<usize>,
    /// The length that makes its turns comparable with its slides.
    arm: f64,
}

impl Slot {
    /// The length that a unit along an axis counts for.
    fn unit(&self, axis: usize) -> f64 {
        if axis < 3 { 1.0 } else { self.arm }
    }
}

/// A body as it stands, moving at its velocity.
pub(super) fn standing(bodies: &[Body]) -> impl Fn(BodyId) -> End {
    |id| End::fixed(&bodies[id.0], bodies[id.0].state.velocity)
}

impl Joints {
    pub(super) fn new() -> Self {
        Self {
            slots: Vec::with_capacity(MAX_JOINTS),
            topology: Topology::new(),
        }
    }

    pub(super) fn get(&self, slot: usize) -> Option<&Joint> {
        self.slots.get(slot)?.model.as_deref()
    }

    pub(super) fn state(&self, slot: usize) -> Option<JointState> {
        self.get(slot).map(|_| self.slots[slot].state)
    }

    /// The slots that are filled.
    pub(super) fn filled(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.slots.len()).filter(|&slot| self.slots[slot].model.is_some())
    }

    /// The joints that a link owns. Each joint has one owner.
    pub(super) fn owned_by(&self, link: usize) -> impl Iterator<Item = usize> {
        let owner = |slot| self.topology.owner(self.get(slot)?);
        (self.topology.joints_of(link)).filter(move |&slot| owner(slot) == Some(link))
    }

    /// Swaps a slot's joint for another. `None` means that there is no such slot.
    pub(super) fn exchange(&mut self, id: JointId, joint: &mut Option<Box<Joint>>) -> Option<()> {
        if (self.slots.len()..MAX_JOINTS).contains(&id.0) {
            self.slots.resize_with(id.0 + 1, Slot::default);
        }
        std::mem::swap(&mut self.slots.get_mut(id.0)?.model, joint);
        Some(())
    }

    /// Whether a slot's joint is built otherwise than the one that was there `before`.
    pub(super) fn is_rebuilt(&self, id: JointId, before: Option<&Joint>) -> bool {
        !(self.get(id.0).zip(before)).is_some_and(|(now, before)| now.is_built_like(before))
    }

    /// Reads a joint whose bodies were set down, counting its turns from what is known of them.
    pub(super) fn settle(&mut self, slot: usize, bodies: &[Body], fresh: bool) {
        let own = &mut self.slots[slot];
        for (axis, freedom) in own.model.iter().flat_map(|joint| joint.freedoms()) {
            let ([low, high], near) = (freedom.limits, &mut own.state.positions[axis]);
            let middle = (high - low < TAU).then_some((low + high) / 2.0);
            let start = fresh.then_some(freedom.start.unwrap_or(0.0));
            *near = middle.or(start).unwrap_or(*near);
        }
        self.follow(slot, bodies);
    }

    pub(super) fn swap_positions(&mut self, slot: usize, positions: &mut [f64; 6]) {
        if let Some(own) = self.slots.get_mut(slot) {
            std::mem::swap(&mut own.state.positions, positions);
        }
    }

    /// Notes where a tick begins.
    pub(super) fn begin(&mut self, slot: usize) {
        self.slots[slot].began = self.slots[slot].state.positions;
    }

    /// Reads a joint whose bodies have moved by less than half a turn.
    pub(super) fn follow(&mut self, slot: usize, bodies: &[Body]) {
        if let Some(Reading { chart, guess, .. }) = self.read(slot, &standing(bodies)) {
            let state = &mut self.slots[slot].state;
            (state.positions, state.rates) = (chart.positions, guess);
        }
    }

    /// Reads a joint whose bodies are back where they were at `begin`.
    pub(super) fn roll_back(&mut self, slot: usize, bodies: &[Body]) {
        self.slots[slot].state.positions = self.slots[slot].began;
        self.follow(slot, bodies);
    }

    pub(super) fn forget_loads(&mut self, slot: usize) {
        let own = &mut self.slots[slot];
        (own.state.efforts, own.state.load, own.efforts) = Default::default();
    }

    pub(super) fn set_opening(&mut self, slot: usize, opening: Option<f64>) {
        if let Some(own) = self.slots.get_mut(slot) {
            own.state.opening = opening;
        }
    }

    /// Whether a motor of the joint may do work.
    pub(super) fn is_driven(&self, slot: usize) -> bool {
        let mut freedoms = self.get(slot).into_iter().flat_map(Joint::freedoms);
        freedoms.any(|(_, it)| it.motor.is_some_and(|motor| motor.velocity != 0.0))
    }

    /// Whether one of the joint's ends is the world, or a body that is not dynamic.
    pub(super) fn is_grounded(&self, slot: usize) -> bool {
        let mut ends = self.get(slot).into_iter().flat_map(|joint| joint.bodies);
        !ends.all(|end| end.is_some_and(|id| self.topology.is_link(id.0)))
    }

    /// The energy that was in the joint's springs `seconds` ago.
    pub(super) fn spring_energy(&self, slot: usize, seconds: f64) -> f64 {
        let (state, joint) = (&self.slots[slot].state, self.get(slot));
        let energies = (joint.into_iter().flat_map(Joint::freedoms)).map(|(axis, freedom)| {
            let stretch = state.positions[axis] - state.rates[axis] * seconds - freedom.rest;
            freedom.stiffness * stretch * stretch / 2.0
        });
        energies.sum()
    }

    /// Whether a joint is so far apart that repairing it would be a motion of its own.
    pub(super) fn is_broken(&self, slot: usize, bodies: &[Body]) -> bool {
        self.gap(slot, &standing(bodies)) > 0.1 * self.slots[slot].arm
    }
}
