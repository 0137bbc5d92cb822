//! The messages between a relay's physics thread and its link to the server. Times are in seconds
//! on the local tick clock, unless they are said to be the server's.

use crossbeam::queue::ArrayQueue;

use crate::haptics::{Gains, Hand};
use crate::math::{Pose, Twist};
use crate::tissue::Answer;
use crate::world::{BodyId, Edit, Fits, Grip, GripId, Ignored, JointId};

/// A joint's positions, which count its turns, and what a gripper last asked of it.
pub type JointReport = ([f64; 6], Option<f64>);

pub struct Exchange {
    pub updates: ArrayQueue<Box<SceneUpdate>>,
    /// Those that have been read, with whatever they displaced, to be dropped off the thread.
    pub spent: ArrayQueue<Box<SceneUpdate>>,
    pub device_ticks: ArrayQueue<DeviceTick>,
}

impl Exchange {
    /// The most scene updates in flight to the physics thread and back.
    pub const UPDATES: usize = 2;

    pub fn new() -> Self {
        Self {
            updates: ArrayQueue::new(Self::UPDATES),
            spent: ArrayQueue::new(Self::UPDATES),
            device_ticks: ArrayQueue::new(2048),
        }
    }
}

/// All that the server has reported since the last update, as of one of its ticks.
#[derive(Default)]
pub struct SceneUpdate {
    pub clock: Clock,
    /// That of the relay's own catalog, once this has been read.
    pub revision: u64,
    /// The removals of joints, which go first and all together.
    pub unjointing: Vec<Edit>,
    /// None of these moves a body. A new one enters where its report says.
    pub edits: Vec<Edit>,
    /// Every tool with its generation, if any has changed.
    pub tools: Option<Vec<(GripId, u64, Grip)>>,
    pub ignored: Option<Ignored>,
    pub fits: Option<Fits>,
    pub bodies: Vec<(BodyId, Report)>,
    pub joints: Vec<(JointId, JointReport)>,
    /// The bodies that someone else has grabbed, or let go.
    pub pins: Vec<(BodyId, bool)>,
    pub seats: Vec<DeviceStatus>,
    /// Present if the tissue has taken a step.
    pub tissue: Option<TissueUpdate>,
}

/// The tissue after one of its steps on the server.
#[derive(Default)]
pub struct TissueUpdate {
    /// Patches name their bodies by slot alone.
    pub answer: Answer,
    /// The length of a tissue step; zero if there is no tissue any more.
    pub period: f64,
}

/// The relation between the replica's clock and the server's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// Added to a time here, it gives the server's when a hand of that time gets there.
    pub ahead: f64,
    pub round_trip: f64,
    /// The update includes all that the hands did up to this time.
    pub played: f64,
    /// When the update arrived, and when it expires.
    pub heard: f64,
    pub expires: f64,
    pub paused: bool,
    /// The server's revision, to which the update's slots belong.
    pub revision: u64,
}

/// A body as the server last had it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub pose: Pose,
    /// Of the centre of mass, without any spike.
    pub velocity: Twist,
    /// The share of that velocity that it is losing each second.
    pub braking: f64,
    /// The server's.
    pub time: f64,
    /// Whether it was set down there, and did not travel.
    pub jumped: bool,
}

/// What the server has said of one device.
#[derive(Default)]
pub struct DeviceStatus {
    pub port: usize,
    pub device: u64,
    /// The device's own friction, in N·s/m in the scene.
    pub damping: f64,
    /// Counts the times that it must take hold afresh, from where the server has its tool.
    pub moves: u64,
    /// Its grabs up to this serial are over.
    pub ended_grab: u64,
    /// If what it holds is to be put where the server has it, the bodies that bear on it there.
    pub reseat: Option<Vec<BodyId>>,
}

/// What one device did in one tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceTick {
    pub port: usize,
    pub device: u64,
    pub time: f64,
    /// The last [`DeviceStatus::moves`] acted on.
    pub moves: u64,
    /// Counts the times that something which it held was put where the server had it.
    pub reseats: u64,
    /// The server's revision, as far as the replica had followed it.
    pub revision: u64,
    /// Whether the replica had no tool for it.
    pub without_tool: bool,
    /// As the world had it.
    pub hand: Option<Hand>,
    pub opening: Option<f64>,
    pub gains: Option<Gains>,
    pub grab: Option<Carried>,
    pub held: [Option<InHand>; 2],
    /// How far the bodies that touch the hands are known to be out of place, in m.
    pub slack: f64,
}

/// A grab that has taken hold.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub serial: u64,
    pub grip: Grip,
    pub offset: Pose,
}

/// A held body.
#[derive(Clone, Copy, Debug)]
pub struct InHand {
    pub body: BodyId,
    pub pose: Pose,
    /// Where it would be if its spring were slack.
    pub aim: Pose,
    /// About how far its surface reaches, in m.
    pub arm: f64,
    pub touches: bool,
}
