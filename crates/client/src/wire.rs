//! Conversions between the client's types and protobuf messages. The server validates input.

use tangere_common::{Pose, Quaternion, Velocity, Wrench};
use tangere_proto::couple_response::Response;
use tangere_proto::{self as proto, DeviceState};

use super::{Attached, Error, Event, Feedback, Gains, JointAxis, Reason, Reasons, State};

pub(super) fn vector([x, y, z]: [f64; 3]) -> proto::Vector3 {
    proto::Vector3 { x, y, z }
}

pub(super) fn pose(pose: Pose) -> proto::Pose {
    let Quaternion { w, x, y, z } = pose.orientation;
    proto::Pose {
        position: Some(vector(pose.position)),
        orientation: Some(proto::Quaternion { w, x, y, z }),
    }
}

pub(super) fn wrench(wrench: Wrench) -> proto::Wrench {
    proto::Wrench {
        force: Some(vector(wrench.force)),
        torque: Some(vector(wrench.torque)),
    }
}

fn read_vector(vector: Option<proto::Vector3>) -> [f64; 3] {
    vector.map_or([0.0; 3], |it| [it.x, it.y, it.z])
}

pub(super) fn read_pose(pose: proto::Pose) -> Pose {
    let turn = |proto::Quaternion { w, x, y, z }| Quaternion { w, x, y, z };
    Pose {
        position: read_vector(pose.position),
        orientation: pose.orientation.map(turn).unwrap_or_default(),
    }
}

fn read_gains(gains: proto::Gains) -> Gains {
    Gains {
        stiffness: gains.stiffness(),
        damping: gains.damping(),
        angular_stiffness: gains.angular_stiffness(),
        angular_damping: gains.angular_damping(),
    }
}

pub(super) fn read_attached(attached: proto::Attached) -> Attached {
    Attached {
        pose: attached.pose.map(read_pose),
        gains: attached.gains.map(read_gains),
        explanation: attached.explanation,
        max_force: attached.max_force,
        max_torque: attached.max_torque,
        rate_hz: attached.rate_hz,
        has_gripper: attached.has_gripper,
    }
}

/// Nothing, if the wrench is not finite: the watchdog then treats it as silence.
pub(super) fn read_feedback(feedback: &proto::Feedback) -> Option<Feedback> {
    let wrench = feedback.wrench.unwrap_or_default();
    let [force, torque] = [wrench.force, wrench.torque].map(read_vector);
    let reasons = feedback.reasons().filter_map(Reason::told);
    let finite =
        (force.iter().chain(&torque).chain([&feedback.grasp_force])).all(|it| it.is_finite());
    finite.then(|| Feedback {
        wrench: Wrench { force, torque },
        grasp_force: feedback.grasp_force,
        opening: feedback.opening,
        state: read_state(feedback.state()),
        reasons: reasons.fold(Reasons::default(), Reasons::with),
        proxy: feedback.proxy.map(read_pose),
        grab_proxy: feedback.grab_proxy.map(read_pose),
        hand: feedback.hand.map(read_pose),
        contacts: feedback.contacts,
        commanded_pose: feedback.commanded_pose.map(read_pose),
        commanded_velocity: read_velocity(feedback.commanded_velocity),
        round_trip: None,
        relay: feedback.relay.map(read_relay),
    })
}

/// Each free axis by itself.
pub(super) fn read_joints(joints: &[proto::JointState]) -> impl Iterator<Item = JointAxis> {
    joints.iter().flat_map(|joint| {
        joint.axes.iter().map(|axis| JointAxis {
            joint: joint.name.clone(),
            axis: (joint.axes.len() > 1).then(|| axis.axis as u8 - 1),
            slides: axis.axis < proto::Axis::TurnX as i32,
            position: axis.position,
            rate: axis.rate,
            effort: axis.effort,
        })
    })
}

pub(super) fn read_state(state: DeviceState) -> State {
    match state {
        DeviceState::Engaging => State::Engaging,
        DeviceState::Enabled => State::Enabled,
        DeviceState::Paused => State::Paused,
        DeviceState::Fault => State::Fault,
        DeviceState::Disabled | DeviceState::Unspecified => State::Disabled,
    }
}

pub(super) fn read_velocity(velocity: Option<proto::Twist>) -> Velocity {
    let velocity = velocity.unwrap_or_default();
    Velocity {
        linear: read_vector(velocity.linear),
        angular: read_vector(velocity.angular),
    }
}

fn read_relay(status: proto::RelayStatus) -> super::RelayStatus {
    let duration = |seconds| std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default();
    super::RelayStatus {
        round_trip: duration(status.round_trip_seconds),
        jitter: duration(status.jitter_seconds),
        staleness: duration(status.staleness_seconds),
        offset: status.offset,
        reconciliations: status.reconciliations,
        missing_bodies: status.missing_bodies,
    }
}

pub(super) fn read_event(response: Response) -> Option<Event> {
    Some(match response {
        Response::Grabbed(it) => Event::Grabbed {
            body: it.body,
            gains: read_gains(it.gains.unwrap_or_default()),
        },
        Response::Released(proto::Released { body, requested }) => {
            Event::Released { body, requested }
        }
        Response::Retuned(it) => Event::Retuned {
            gains: it.gains.map(read_gains),
            explanation: it.explanation,
        },
        Response::Declined(it) => Event::Declined(Error::coded(it.code.into(), &it.message)),
        _ => return None,
    })
}

/// Builder methods that each set one optional figure of a message.
macro_rules! figures {
    ($this:ident => $message:expr; $($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(mut $this, value: f64) -> Self {
            $message.$name = Some(value);
            $this
        }
    )*};
}
pub(super) use figures;
