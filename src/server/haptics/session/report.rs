//! Builds a session's messages to its client, in the client's own units and axes.

use tangere_engine::haptics::{self, Answer, Shift};
use tangere_proto::{self as proto, Attached, DeviceState, Feedback, Reason, RelayStatus, Retuned};

use super::Session;

impl Session {
    /// The gains and limits that hold on attaching.
    pub(crate) fn attached(&self) -> Attached {
        let (retuned, limits) = (self.retuned(), self.gains.limits());
        Attached {
            gains: retuned.gains,
            explanation: retuned.explanation,
            max_force: limits.max_force,
            max_torque: limits.max_torque,
            has_gripper: self.output.opening.is_some(),
            ..Attached::default()
        }
    }

    /// The hand and its wrench for those who watch the scene, who know nothing of conventions.
    pub(crate) fn in_world(&self) -> (Option<proto::Pose>, Option<proto::Wrench>) {
        let pose = self.input.workspace.hand().map(Into::into);
        (pose, Some(self.sent.into()))
    }

    pub(crate) fn retuned(&self) -> Retuned {
        let scale = self.input.workspace.scale();
        Retuned {
            gains: self
                .gains
                .at_hand()
                .map(|it| scale.gains_at_hand(it).into()),
            explanation: self.gains.explanation(),
            round_trip_seconds: self.gains.device().latency,
        }
    }

    pub(super) fn feedback(&self, now: f64, answer: &Answer, unsolicited: bool) -> Feedback {
        let tool = self.gains.tool().and(self.output.tool.as_ref());
        let grab = self.grab_in(&self.output).map(|link| &link.snapshot);
        let guarded = (answer.reasons.iter()).filter(|&it| it != haptics::Reason::Paused);
        let reasons = (guarded.map(Reason::from).chain(self.pauses(now)))
            .chain(tool.or(grab).is_none().then_some(Reason::NothingHeld))
            .chain(self.gains.reasons(grab.is_some()))
            .chain(self.teleoperation_reasons())
            .chain((self.output.shift != Shift::default()).then_some(Reason::Reconciling));
        let (convention, workspace) = (&self.input.convention, &self.input.workspace);
        let command = self.input.command(now, answer.hand.is_some());
        Feedback {
            sequence: self.sequence.unwrap_or(0),
            tick: self.output.tick,
            wrench: Some(convention.write_wrench(&workspace.wrench_at_hand(&answer.wrench))),
            proxy: self
                .output
                .tool
                .as_ref()
                .map(|tool| convention.write_pose(&tool.proxy)),
            state: DeviceState::from(answer.state).into(),
            reasons: reasons.map(i32::from).collect(),
            contact_age_seconds: self.contact_age(now),
            contacts: tool.into_iter().chain(grab).map(|it| it.contacts).sum(),
            unsolicited,
            grab_proxy: grab.map(|it| convention.write_pose(&it.proxy)),
            hand: answer.hand.map(|hand| convention.write_pose(&hand.pose)),
            commanded_pose: command.map(|it| convention.write_pose(&it.pose)),
            commanded_velocity: command.map(|it| convention.write_twist(&it.velocity)),
            round_trip_seconds: self.round_trip.measured(),
            grasp_force: self.gripper.force(answer, now - self.heard),
            opening: self.output.opening,
            relay: self.standing.map(|it| RelayStatus {
                offset: self.output.shift.distance(),
                ..it.status
            }),
        }
    }
}
