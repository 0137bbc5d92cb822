//! The feedback and events that a device receives.

use std::fmt;
use std::time::Duration;

use tangere_common::{Pose, Velocity, Wrench};
use tangere_proto as proto;

use super::Error;

/// What to exert now, and why. Poses and wrenches are in the declared convention.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Feedback {
    /// To exert on the hand, with torque about the handle's origin. Safe to use in every state.
    pub wrench: Wrench,
    /// To exert between the fingers, pushing them apart, in N. Safe to use in every state.
    pub grasp_force: f64,
    /// Where the tool's gripper stands, from 0 for closed to 1 for open, if it has one.
    pub opening: Option<f64>,
    /// The device's engagement state.
    pub state: State,
    /// Why force is zero or limited. Empty when it is the coupling's own.
    pub reasons: Reasons,
    /// The tool's pose in the scene.
    pub proxy: Option<Pose>,
    /// The grabbed body's end of its spring.
    pub grab_proxy: Option<Pose>,
    /// The handle's pose in the scene, after base, scale and clutch.
    pub hand: Option<Pose>,
    /// How many contacts bear on the held bodies.
    pub contacts: u32,
    /// In admittance mode, where to move the handle. While there is none, hold still.
    pub commanded_pose: Option<Pose>,
    /// In admittance mode, how fast. It fades as force does.
    pub commanded_velocity: Velocity,
    /// The newest measurement of the time from giving a sample to being given its answer.
    pub round_trip: Option<Duration>,
    /// The state of the relay's link to the server, if a relay answers.
    pub relay: Option<RelayStatus>,
}

/// A relay's link to its server.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RelayStatus {
    /// The typical time from the relay to the server and back.
    pub round_trip: Duration,
    /// That round trip's mean deviation.
    pub jitter: Duration,
    /// How long overdue the server's next scene update is.
    pub staleness: Duration,
    /// How far a correction still holds the tool from where the hand would have it, in m.
    pub offset: f64,
    /// Counts the times that a held body was put where the server has it.
    pub reconciliations: u64,
    /// How many bodies cannot be felt yet, because their meshes are on their way.
    pub missing_bodies: u32,
}

/// A device's engagement state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Force is zero, or fading to zero.
    #[default]
    Disabled,
    /// Force is ramping in.
    Engaging,
    /// Full force.
    Enabled,
    /// Force is zero or fading, while the device or the world is paused.
    Paused,
    /// No force until [`Connection::clear_fault`](super::Connection::clear_fault).
    Fault,
}

/// Declares each reason once, with the words that are both its documentation and its display.
macro_rules! reasons {
    (told { $($told:ident $why:literal,)* } seen { $($seen:ident $what:literal,)* }) => {
        /// Why force is zero, or is not what the coupling's law gives. It displays as words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $why] $told,)*
            $(#[doc = $what] $seen,)*
        }

        impl Reason {
            const ALL: &[(Self, &str)] = &[$((Self::$told, $why),)* $((Self::$seen, $what),)*];

            pub(super) fn told(reason: proto::Reason) -> Option<Self> {
                match reason {
                    $(proto::Reason::$told => Some(Self::$told),)*
                    _ => None,
                }
            }
        }
    };
}

reasons! {
    told {
        AwaitingPose "no sample has been answered yet",
        Ramping "force is ramping in",
        StalePose "samples have stopped",
        ForceLimit "force is at its limit",
        TorqueLimit "torque is at its limit",
        PassivityDamping "damping is taking back leaked energy",
        Lagging "the tick's budget stopped a held body short",
        DevicePaused "the device is paused",
        NotFinite "a held body's state was not finite",
        StreamEnding "the server is ending the stream",
        WorldPaused "the world is paused",
        PhysicsStalled "the server's physics has stalled",
        NothingHeld "the device holds nothing",
        SceneChanged "a jump from an edit is being spread out",
        Clutched "the clutch is held",
        SlowLink "gains are lowered for a slow link",
        ServerUnreachable "the relay has lost its server",
        SeatRefused "the relay's server has given the tool to another",
        Reconciling "the relay is blending in a correction",
        SceneUnsupported "the scene has joints, which a relay cannot follow",
        Oscillation "gains are lowered because the device oscillated",
        SlowDevice "gains are lowered for a device that samples slowly",
        GripperLatched "the gripper holds on until the device's has closed as far",
        RobotLags "the hand is held back for a robot that lags",
        RobotBlocked "the hand is held back for a robot that is blocked",
        SharedHold "somebody else holds the same body",
    }
    seen {
        ServerSilent "the server is not answering",
        Disconnected "the link is lost, and is being made again",
        Refused "the server refused a sample or the declaration",
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(Self::ALL[*self as usize].1)
    }
}

/// A set of [`Reason`]s. It displays as words.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reasons(u64);

impl Reasons {
    /// Whether this is one of them.
    pub fn contains(self, reason: Reason) -> bool {
        self.with(reason) == self
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Each of them.
    pub fn iter(self) -> impl Iterator<Item = Reason> {
        let all = Reason::ALL.iter().map(|&(reason, _)| reason);
        all.filter(move |&reason| self.contains(reason))
    }

    pub(super) fn with(self, reason: Reason) -> Self {
        Self(self.0 | 1 << reason as u32)
    }
}

impl fmt::Debug for Reasons {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.iter()).finish()
    }
}

impl fmt::Display for Reasons {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, reason) in self.iter().enumerate() {
            write!(out, "{}{reason}", if index == 0 { "" } else { "; " })?;
        }
        Ok(())
    }
}

/// One free axis of a joint. Figures are in m and N along a slide, and rad and N·m about a turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JointAxis {
    /// The joint's name.
    pub joint: String,
    /// If the joint has several: from 0 to 2 along its x, y and z, and from 3 to 5 about them.
    pub axis: Option<u8>,
    /// Whether it is a slide, and not a turn.
    pub slides: bool,
    /// An angle counts its turns.
    pub position: f64,
    /// Its change in a second.
    pub rate: f64,
    /// Of its motor.
    pub effort: f64,
}

/// The spring and damper that a device feels a body through.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gains {
    /// In N/m.
    pub stiffness: f64,
    /// In N·s/m.
    pub damping: f64,
    /// In N·m/rad.
    pub angular_stiffness: f64,
    /// In N·m·s/rad.
    pub angular_damping: f64,
}

/// What the device was given on attaching.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attached {
    /// Where the tool was in the scene, if there is one.
    pub pose: Option<Pose>,
    /// The tool's gains.
    pub gains: Option<Gains>,
    /// Why the gains are below the scene's. Empty if they are not.
    pub explanation: String,
    /// The most force that will be sent, in N.
    pub max_force: f64,
    /// The most torque that will be sent, in N·m.
    pub max_torque: f64,
    /// The server's ticks a second.
    pub rate_hz: f64,
    /// Whether the tool has a gripper.
    pub has_gripper: bool,
}

/// Something that happened once. It displays as a line for a log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A grab has taken hold.
    #[non_exhaustive]
    Grabbed {
        /// The body's name.
        body: String,
        /// The gains that it is felt through.
        gains: Gains,
    },
    /// A grab has ended.
    #[non_exhaustive]
    Released {
        /// The body's name.
        body: String,
        /// False if the scene changed, or the link was lost.
        requested: bool,
    },
    /// The tool's gains are moving to new values.
    #[non_exhaustive]
    Retuned {
        /// The new values, if there is a tool.
        gains: Option<Gains>,
        /// Why they are lowered. Empty if they are not.
        explanation: String,
    },
    /// A request was not carried out. Force goes on.
    Declined(Error),
    /// The link was lost, or an attempt to make it again failed for a new cause.
    Disconnected(Error),
    /// The link is back.
    Reconnected(Attached),
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grabbed { body, .. } => write!(out, "grabbed {body:?}"),
            Self::Released { body, .. } => write!(out, "released {body:?}"),
            Self::Retuned { explanation, .. } if explanation.is_empty() => write!(out, "retuned"),
            Self::Retuned { explanation, .. } => write!(out, "retuned: {explanation}"),
            Self::Declined(error) => write!(out, "declined: {error}"),
            Self::Disconnected(error) => write!(out, "disconnected: {error}"),
            Self::Reconnected(_) => write!(out, "reconnected"),
        }
    }
}
