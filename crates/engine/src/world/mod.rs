//! The rigid-body world: its model, its preallocated state and its step. It has no clock or thread.

mod apply;
mod body;
mod bounds;
mod broad;
mod contact_patches;
mod correct;
mod describe;
mod edit;
mod fits;
mod fitted;
mod grasp;
mod gripper;
mod home;
mod ids;
mod ignored;
mod island;
mod joint_edits;
mod joint_model;
mod joints;
mod keep_out;
mod keep_out_step;
mod model;
mod observe;
mod out_of_reach;
mod report;
mod saved;
mod sleep;
pub mod slots;
mod state;
mod surroundings;
mod tissue_exchange;
mod waypoints;

pub use broad::MAX_PAIRS;
pub use edit::{Edit, Refusal};
pub use fits::{Fit, Fits};
pub use gripper::MAX_JAWS;
pub(crate) use ids::MAX_GRIPS;
pub use ids::{BodyId, GripId, MAX_BODIES};
pub use ignored::Ignored;
pub use joint_model::{
    Freedom, Gearing, Jaw, Joint, JointId, JointState, MAX_JOINTS, MAX_LINKS, Motor,
};
pub use joints::{Chart, Linkage, Mechanism, Unclosed};
pub use keep_out::KeepOut;
pub use model::{BodyModel, Drive, Grip, IgnoredPair, Material, Model, Motion};
pub use report::{BodyState, ContactReport, PairWork, Profile, StepReport};
pub use saved::SavedWorld;
use serde::{Deserialize, Serialize};

use self::body::{Body, coasting};
use self::broad::Neighbours;
use self::island::{Budget, Ending, Stepper};
use self::joints::Joints;
use self::sleep::Sleep;
use self::state::State;
use crate::collision::{ClearanceQuery, InstructionSet};

/// The most seconds that one step makes up for. Devices are paused by a longer stall.
const LONGEST_STEP: f64 = 0.25;
/// A step of this many periods allows for the curve of the hands' paths.
const LATE_PERIODS: u32 = 6;
/// Islands look at most this many seconds ahead, or one stall would join everything in the scene.
const LONGEST_OUTLOOK: f64 = 0.05;

/// Bodies and grips in motion. Only `new` allocates, and only dropping frees.
///
/// A stored world goes on to the same bits, so what is skipped here must not outlive a tick. One
/// that was read back has no spare room, and may allocate.
#[derive(Serialize, Deserialize)]
pub struct World {
    state: State,
    sleep: Sleep,
    #[serde(skip, default = "stepper")]
    stepper: Stepper,
    #[serde(skip, default = "clearance_query")]
    clearance_query: ClearanceQuery,
    /// The seconds in a tick. The state's period is that of the island being stepped.
    period: f64,
    /// The first free island that the last tick had no budget for.
    waiting: usize,
    soft: tissue_exchange::Soft,
}

fn stepper() -> Stepper {
    Stepper::new(InstructionSet::detect())
}

fn clearance_query() -> ClearanceQuery {
    ClearanceQuery::new(InstructionSet::detect())
}

impl World {
    /// A world that advances `period` seconds a tick.
    pub fn new(model: &Model, period: f64) -> Result<Self, Refusal> {
        Self::on(InstructionSet::detect(), model, period)
    }

    pub fn on(instructions: InstructionSet, model: &Model, period: f64) -> Result<Self, Refusal> {
        let mut world = Self {
            state: State {
                bodies: (0..ids::MAX_SLOTS).map(Body::empty).collect(),
                neighbours: Neighbours::new(model.skin, Ignored::new(&model.ignored)),
                fits: model.fits.clone(),
                joints: Joints::new(),
                patches: contact_patches::ContactPatches::default(),
                keep_outs: keep_out::KeepOuts::new(instructions),
                grips: [None; MAX_GRIPS],
                gripped: 0,
                hands: [None; MAX_GRIPS],
                dampers: [None; MAX_GRIPS],
                resting_hands: [None; MAX_GRIPS],
                is_replica: false,
                hand_paths: [None; MAX_GRIPS],
                gravity: model.gravity,
                skin: model.skin,
                period,
            },
            sleep: Sleep::new(),
            stepper: Stepper::new(instructions),
            clearance_query: ClearanceQuery::new(instructions),
            period,
            waiting: 0,
            soft: tissue_exchange::Soft::default(),
        };
        // Joints come first, since they say which bodies may overlap.
        for (slot, body) in model.bodies.iter().enumerate() {
            world.exchange(&mut Edit::Body(BodyId(slot), Some(Box::new(body.clone()))))?;
        }
        for (slot, joint) in model.joints.iter().enumerate() {
            world.exchange(&mut Edit::Joint(
                JointId(slot),
                Some(Box::new(joint.clone())),
            ))?;
        }
        world.rebuild_joints()?;
        for slot in 0..model.joints.len() {
            world.state.joints.settle(slot, &world.state.bodies, true);
        }
        for (slot, body) in model.bodies.iter().enumerate() {
            world.enter(Edit::Place(BodyId(slot), body.pose, body.velocity))?;
        }
        for (slot, grip) in model.grips.iter().enumerate() {
            world.set_grip(GripId(slot), Some(*grip))?;
        }
        Ok(world)
    }

    /// Advances one period.
    pub fn step(&mut self) -> StepReport {
        self.step_after(1)
    }

    /// Advances what hands hold by `periods` in one step, and the rest by one period.
    ///
    /// Hands keep real time when ticks are missed. A held body on a slower clock would have to
    /// move faster to keep up, and would feel heavy and viscous.
    pub(crate) fn step_after(&mut self, periods: u32) -> StepReport {
        let held_period = (self.period * f64::from(periods))
            .min(LONGEST_STEP)
            .max(self.period);
        self.state.period = held_period;
        self.review_resting_hands();
        self.state.trace_hands(periods >= LATE_PERIODS);
        self.stepper.pair_work.clear();
        self.stepper.speculations.clear();
        self.stepper.profile = Profile::default();
        self.stepper.waypoints.clear();
        self.advance_patches(held_period);
        self.collide_separated();
        self.review_keep_outs();
        self.sleep.prune(&mut self.state);
        self.sleep.assign_roles(&mut self.state, self.period);
        self.find_islands();

        let (state, islands) = (&mut self.state, &self.sleep.islands);
        let (held, free) = islands.split_at(islands.partition_point(|awake| !awake.free));
        // Those that the last tick left waiting go first, so that none waits for ever.
        let (served, waiting) =
            free.split_at(free.partition_point(|awake| awake.island < self.waiting));
        let mut shared = Budget::free(self.period, !held.is_empty());
        let mut report = StepReport::default();
        self.waiting = 0;
        for island in [held, waiting, served]
            .into_iter()
            .flat_map(|part| part.chunk_by(|a, b| a.island == b.island))
        {
            state.period = if island[0].free {
                self.period
            } else {
                held_period
            };
            let ending = if !island[0].free {
                self.stepper
                    .step(state, island, &Budget::held(self.period))
                    .0
            } else if shared.passes > 0 {
                let (ending, used) = self.stepper.step(state, island, &shared);
                shared.passes = shared.passes.saturating_sub(used);
                self.waiting = if shared.passes == 0 {
                    island[0].island + 1
                } else {
                    0
                };
                ending
            } else {
                Ending::Exhausted
            };
            report.exhausted |= matches!(ending, Ending::Exhausted | Ending::Overflowed)
                || state.bodies[island[0].body].turn.crowded;
            report.rolled_back |= ending == Ending::NotFinite;
            sleep::try_sleep(state, island, ending == Ending::Arrived);
            out_of_reach::stop_at_reach(state, island);
        }
        report.rolled_back |= state.patches.failed;
        // Snapshots are of held bodies.
        state.period = held_period;
        let soft = self.state.patches.reports(&self.state.bodies);
        report.contacts = (self.loaded_contacts().count() + soft.count()) as u32;
        report
    }

    pub fn solve_cold(&mut self) -> Option<()> {
        self.stepper.solve_cold(self.state.skin)
    }

    fn find_islands(&mut self) {
        let state = &mut self.state;
        let outlook = state.period.min(LONGEST_OUTLOOK);
        for &slot in &self.sleep.listed {
            let body = &mut state.bodies[slot];
            if body.role != body::Role::Fixed {
                let step = coasting(body, outlook);
                let fall = state.gravity.norm() * outlook * outlook;
                body.ahead = body.bounds(&step, state.skin + fall);
                let (step, held) = (body.size_of(&step), body.moved_by != 0);
                let covered = state.neighbours.cover(slot, &body.ahead, step, held);
                // A body with no room for its pairs waits, so that the rest of its island need not.
                body.turn.waits = covered.is_none() && !held;
            }
        }
        self.sleep.form_islands(state);
    }
}

#[cfg(test)]
mod tests;
