//! The server's latest state of each body, filtered for extrapolation.

use std::collections::{BTreeMap, BTreeSet};

use tangere_engine::math::{Twist, Vector};
use tangere_engine::realtime::Report;
use tangere_engine::world::{BodyId, JointId, MAX_BODIES};
use tangere_proto::{SlotPositions, SlotState};
use tonic::Status;

use super::wire;

/// A body that has gone this much further than its speed explains, in m or rad, was set down.
const JUMP: [f64; 2] = [0.02, 0.5];

/// A joint's positions, and what a gripper last asked of it.
type JointReport = ([f64; 6], Option<f64>);

pub(super) struct Reports {
    /// By slot, each with the velocity as the server gave it.
    last: Vec<Option<(Report, Twist)>>,
    /// The bodies whose reports the replica has yet to be given.
    unsent: BTreeSet<BodyId>,
    unsent_joints: BTreeMap<JointId, JointReport>,
}

impl Reports {
    pub(super) fn new() -> Self {
        Self {
            last: vec![None; MAX_BODIES],
            unsent: BTreeSet::new(),
            unsent_joints: BTreeMap::new(),
        }
    }

    pub(super) fn of(&self, id: BodyId) -> Option<Report> {
        self.last[id.0].map(|it| it.0)
    }

    /// Takes a body's state at the server's `time`.
    pub(super) fn receive_message(&mut self, time: f64, state: &SlotState) -> Result<(), Status> {
        let id = wire::slot(state.slot)?;
        let pose = wire::any_pose(state.pose.unwrap_or_default())?;
        let given = state.velocity.unwrap_or_default().checked();
        let given = given.unwrap_or_default();
        let mut report = Report {
            pose,
            velocity: given,
            time,
            ..Report::default()
        };
        if let Some((last, before)) = self.last[id.0] {
            let (moved, seconds) = (Twist::between(&last.pose, &pose), time - last.time);
            let reach = |one: Vector, other: Vector| (one.norm() + other.norm()) * seconds;
            report.jumped = last.jumped
                || moved.linear.norm() > JUMP[0] + reach(before.linear, given.linear)
                || moved.angular.norm() > JUMP[1] + reach(before.angular, given.angular);
            report.velocity = Twist {
                linear: steady(before.linear, given.linear),
                angular: steady(before.angular, given.angular),
            };
            let speed = |it: Twist| it.linear.norm() + JUMP[0] * it.angular.norm();
            let braking = (speed(before) / speed(given) - 1.0) / seconds;
            report.braking = if braking > 0.0 { braking.min(1e6) } else { 0.0 };
        }
        self.last[id.0] = Some((report, given));
        self.unsent.insert(id);
        Ok(())
    }

    pub(super) fn receive_joint(&mut self, told: &SlotPositions) -> Result<(), Status> {
        let positions = <[f64; 6]>::try_from(&told.positions[..]).ok();
        let positions = positions.filter(|all| all.iter().all(|it| it.is_finite()));
        let refusal = || Status::invalid_argument("give six finite `positions`");
        let report = (positions.ok_or_else(refusal)?, wire::opening(told.opening)?);
        (self.unsent_joints).insert(wire::joint_slot(told.slot)?, report);
        Ok(())
    }

    pub(super) fn take_unsent_joints(&mut self) -> Vec<(JointId, JointReport)> {
        Vec::from_iter(std::mem::take(&mut self.unsent_joints))
    }

    /// Has the body's report sent again, as one of a jump.
    pub(super) fn insist(&mut self, id: BodyId) {
        if let Some((report, _)) = &mut self.last[id.0] {
            report.jumped = true;
            self.unsent.insert(id);
        }
    }

    /// Forgets a body that has left its slot.
    pub(super) fn forget(&mut self, id: BodyId) {
        self.last[id.0] = None;
    }

    pub(super) fn take_unsent(&mut self) -> Vec<(BodyId, Report)> {
        let take = |id: BodyId| {
            let (report, _) = self.last[id.0].as_mut()?;
            let sent = *report;
            report.jumped = false;
            Some((id, sent))
        };
        let unsent = std::mem::take(&mut self.unsent).into_iter();
        unsent.filter_map(take).collect()
    }
}

/// As much of a velocity as the one before bears out. One tick's leap is then not carried on.
fn steady(before: Vector, now: Vector) -> Vector {
    let borne_out = before.dot(&now) / now.norm_squared();
    match borne_out {
        // Going round a curve.
        0.9.. => now,
        0.0.. => now * borne_out,
        _ => Vector::zeros(),
    }
}
