//! The results of a step: its flags, body states, contacts and work.

use serde::{Deserialize, Serialize};

use super::BodyId;
use crate::collision::Stage;
use crate::math::{Pose, Twist, Vector};

/// How a tick went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepReport {
    /// A work cap or a capacity stopped some body short.
    pub exhausted: bool,
    /// Some state was not finite, and was rolled back.
    pub rolled_back: bool,
    /// Contacts that bear a load.
    pub contacts: u32,
}

/// A body after a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BodyState {
    pub pose: Pose,
    /// Of the centre of mass.
    pub velocity: Twist,
    /// Contacts that bear a load.
    pub contacts: u32,
    pub asleep: bool,
    /// A kinematic body stopped short, because going on would crush or cross something.
    pub blocked: bool,
    /// This tick's result was not finite, and the body was rolled back.
    pub rolled_back: bool,
    /// It was put to sleep because it, or a body that moves with it, was about to leave the scene.
    pub out_of_reach: bool,
    /// Counts the times that a body was set down in its slot.
    pub placements: u64,
}

impl BodyState {
    /// Its pose, unless it has been set down since it had this count of `placements`.
    pub fn pose_since(&self, placements: u64) -> Option<Pose> {
        (self.placements == placements).then_some(self.pose)
    }
}

/// A contact that bears a load, in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContactReport {
    /// The second may be [a soft body](BodyId::soft).
    pub bodies: [BodyId; 2],
    pub point: Vector,
    /// From the second body towards the first.
    pub normal: Vector,
    /// On the first body, friction included.
    pub force: Vector,
}

/// Where the work of a tick went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// For each of [`Stage::ALL`], in the budget's units.
    pub work: [u64; Stage::ALL.len()],
    /// The most passes that any island took.
    pub passes: usize,
}

/// Work done on one pair of bodies during a tick, in the budget's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairWork {
    pub bodies: [BodyId; 2],
    pub work: u64,
}
