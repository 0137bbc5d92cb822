//! One device's queues to and from the physics thread, and the messages in them.

use std::time::Duration;

use crossbeam::queue::ArrayQueue;
use serde::{Deserialize, Serialize};

use crate::geometry::MassProperties;
use crate::haptics::{Device, Gains, Hand, Link, Order, RequestedGains, Shift, Snapshot};
use crate::math::{Pose, Vector, Wrench};
use crate::tissue::PatchTarget;
use crate::world::{BodyId, GripId, MAX_BODIES, MAX_GRIPS};

/// The most devices attached at once.
pub const MAX_DEVICES: usize = 16;
/// The most tools in a served scene. The remaining grips are for grabs, one for each device.
pub const MAX_TOOLS: usize = MAX_GRIPS - MAX_DEVICES;

/// One device's queues, in each of which the newest value wins.
pub struct Port {
    pub device_input: ArrayQueue<DeviceInput>,
    pub output: ArrayQueue<DeviceOutput>,
    /// The last few wrenches that the device was sent, in the scene. Only a recording takes them.
    pub sent: ArrayQueue<Wrench>,
}

/// A device's whole present input. It is a state and not a command, so a newer one can overwrite it
/// with nothing lost. The default lets go of everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceInput {
    /// Tells apart the devices that use a port in turn; zero is nobody.
    pub device: u64,
    pub tool: Option<GripId>,
    /// The revision that added the tool, or zero. Any other tool in the slot is left alone.
    pub tool_generation: u64,
    /// The body's side of the tool's coupling, if this device cannot take the scene's.
    pub gains: Option<Gains>,
    pub hand: Option<Hand>,
    /// What the tool's gripper is asked for, from 0 to 1.
    pub opening: Option<f64>,
    /// When the hand was there, in seconds on the clock that stamps the ticks.
    pub heard: f64,
    /// The usual seconds between its samples, or zero if that is not known.
    pub sample_period: f64,
    pub grab: Option<Grab>,
    /// The hand and the gains count only while this matches [`DeviceOutput::displacements`].
    pub displacements: u64,
}

/// A request to hold a body.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grab {
    /// Counts a device's grabs from 1. Each is tried once.
    pub serial: u64,
    pub body: BodyId,
    /// The revision in which `body` was looked up, since its slot may have been refilled since.
    pub revision: u64,
    /// In the body's frame; by default, wherever the hand is.
    pub point: Option<Vector>,
    /// The spring's ends in the frames of the body and the hand, if a relay has settled them.
    pub ends: Option<[Pose; 2]>,
    pub order: Order,
    pub requested: RequestedGains,
    /// What the gains must suit. It may change while the body is held.
    pub device: Device,
    pub mass: MassProperties,
    pub weight_compensation: f64,
}

impl Grab {
    /// In place of a body: the tissue that is nearest to `point`, which is then in the world.
    pub const TISSUE: BodyId = BodyId(MAX_BODIES);

    /// An id for a grab of tissue, unique among those of its port.
    pub(super) fn mark(device: u64, serial: u64) -> u64 {
        device.rotate_left(32) ^ serial
    }

    /// What the pads of such a grab act on.
    pub fn patch_target(port: usize, device: u64, serial: u64) -> PatchTarget {
        PatchTarget::Grasp(MAX_TOOLS + port, Self::mark(device, serial))
    }
}

/// What a tick leaves for one device.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOutput {
    pub device: u64,
    pub tick: u64,
    /// The time that the tick stands for.
    pub stamp: Duration,
    pub paused: bool,
    /// Counts the changes that could have made a force jump.
    pub discontinuities: u64,
    /// Counts the ticks in which something that this device held was rolled back.
    pub rollbacks: u64,
    /// Counts the times that the tool was set down elsewhere or replaced. The old hand would snatch
    /// it away, so the device must take hold afresh.
    pub displacements: u64,
    /// What the world adds to the device's hand.
    pub shift: Shift,
    pub tool: Option<Snapshot>,
    /// Where the tool's gripper stands.
    pub opening: Option<f64>,
    pub grab: Option<Link>,
    /// The last grab tried. With no link, it has failed or ended.
    pub grab_serial: u64,
}
