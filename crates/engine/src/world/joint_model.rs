//! The generic six-axis joint, of which hinges, sliders and the rest are special cases.

use serde::{Deserialize, Serialize};

use super::{BodyId, GripId};
use crate::math::{Pose, Wrench};

/// The most joints that a world holds.
pub const MAX_JOINTS: usize = 4096;

/// The most links in one mechanism.
pub const MAX_LINKS: usize = 1024;

/// A joint's slot, below [`MAX_JOINTS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JointId(pub usize);

/// Keeps a frame on the child together with one on the parent, except along its free axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Joint {
    /// The parent and the child. `None` is the world. At least one must be dynamic.
    pub bodies: [Option<BodyId>; 2],
    /// In each body's own frame.
    pub frames: [Pose; 2],
    /// Along the frame's x, y and z, and then about them. `None` is blocked.
    pub axes: [Option<Freedom>; 6],
    /// Whether the two bodies collide. Welded ones never do.
    pub collides: bool,
}

/// What acts along a free axis, in m and N, or in rad and N·m.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Freedom {
    /// Where assembly puts it. For an angle, this also says how many turns it has made.
    pub start: Option<f64>,
    pub limits: [f64; 2],
    pub stiffness: f64,
    /// Where the spring is slack.
    pub rest: f64,
    pub damping: f64,
    /// Dry friction, whatever the load.
    pub friction: f64,
    pub motor: Option<Motor>,
    pub gearing: Option<Gearing>,
    /// The real machine's top speed. Only a follower keeps to it.
    pub max_velocity: Option<f64>,
    pub jaw: Option<Jaw>,
}

/// Lets the gripper of the device on a tool say where an axis's motor goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Jaw {
    pub tool: GripId,
    /// The positions at openings of 0 and of 1. They differ.
    pub span: [f64; 2],
}

impl Jaw {
    pub fn position(&self, opening: f64) -> f64 {
        self.span[0] + (self.span[1] - self.span[0]) * opening
    }

    pub fn opening(&self, position: f64) -> f64 {
        ((position - self.span[0]) / (self.span[1] - self.span[0])).clamp(0.0, 1.0)
    }
}

/// Drives an axis, and stalls at its effort.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Motor {
    /// With a position to go to, the velocity is only its top speed.
    pub position: Option<f64>,
    pub velocity: f64,
    pub effort: f64,
}

/// Keeps an axis at `ratio` times another, plus `offset`. The load passes both ways.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gearing {
    pub joint: JointId,
    pub axis: usize,
    pub ratio: f64,
    pub offset: f64,
}

/// A joint after a tick, axis by axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JointState {
    pub positions: [f64; 6],
    pub rates: [f64; 6],
    /// Of the motors.
    pub efforts: [f64; 6],
    /// All that the parent does to the child, in world axes and about the child's joint frame.
    pub load: Wrench,
    /// What a gripper last asked of its jaw.
    pub opening: Option<f64>,
}

impl Default for Freedom {
    fn default() -> Self {
        Self {
            start: None,
            limits: [f64::NEG_INFINITY, f64::INFINITY],
            stiffness: 0.0,
            rest: 0.0,
            damping: 0.0,
            friction: 0.0,
            motor: None,
            gearing: None,
            max_velocity: None,
            jaw: None,
        }
    }
}

impl Freedom {
    /// Its motor, going where a gripper's `opening` says if the axis is a jaw.
    pub(super) fn motor_at(&self, opening: Option<f64>) -> Option<Motor> {
        let asked = (self.jaw.zip(opening)).map(|(jaw, opening)| jaw.position(opening));
        self.motor.map(|it| Motor {
            position: asked.or(it.position),
            ..it
        })
    }
}

impl Motor {
    /// With a position and no velocity, it goes at 0.1 m/s or 1 rad/s. With no effort, it has no limit.
    pub fn new(
        axis: usize,
        position: Option<f64>,
        velocity: Option<f64>,
        effort: Option<f64>,
    ) -> Self {
        let usual = position.map_or(0.0, |_| if axis < 3 { 0.1 } else { 1.0 });
        Self {
            position,
            velocity: velocity.unwrap_or(usual),
            effort: effort.unwrap_or(f64::INFINITY),
        }
    }
}

impl Joint {
    pub fn starting_at(&self, positions: &[f64; 6]) -> Self {
        let start = |axis: usize| {
            Some(Freedom {
                start: Some(positions[axis]),
                ..self.axes[axis]?
            })
        };
        Self {
            axes: std::array::from_fn(start),
            ..self.clone()
        }
    }

    /// The joint that starts in this state, and so goes on gripping.
    pub fn continuing(&self, state: &JointState) -> Self {
        let mut joint = self.starting_at(&state.positions);
        for freedom in joint.axes.iter_mut().flatten() {
            freedom.motor = freedom.motor_at(state.opening);
        }
        joint
    }

    /// The axis that is a jaw of this tool, if any.
    pub fn jaw_of(&self, tool: GripId) -> Option<(usize, Jaw)> {
        let mut jaws = self
            .freedoms()
            .filter_map(|(axis, it)| Some((axis, it.jaw?)));
        jaws.find(|it| it.1.tool == tool)
    }

    /// Each free axis, with its index.
    pub fn freedoms(&self) -> impl Iterator<Item = (usize, &Freedom)> {
        let axes = self.axes.iter().enumerate();
        axes.filter_map(|(axis, freedom)| Some((axis, freedom.as_ref()?)))
    }

    pub fn gearings(&self) -> impl Iterator<Item = (usize, Gearing)> {
        self.freedoms()
            .filter_map(|(axis, it)| Some((axis, it.gearing?)))
    }

    pub fn is_weld(&self) -> bool {
        self.freedoms().next().is_none()
    }

    /// Whether an axis is one of a ball's three turns. Their positions are a rotation vector, and
    /// so are not the sums of their rates.
    pub fn tumbles(&self, axis: usize) -> bool {
        axis >= 3 && self.axes[3..].iter().all(Option::is_some)
    }

    /// Whether the two differ only in what acts along their axes.
    pub fn is_built_like(&self, other: &Self) -> bool {
        let build = |joint: &Self| {
            let axes = joint
                .axes
                .map(|axis| Some(axis?.gearing.map(|it| (it.joint, it.axis))));
            (joint.bodies, joint.frames, joint.collides, axes)
        };
        build(self) == build(other)
    }
}
