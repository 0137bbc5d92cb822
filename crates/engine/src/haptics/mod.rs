//! Haptic rendering: from a device's pose to the wrench that it is sent.
//!
//! Nothing here knows a clock: times are arguments, in seconds. Only `oscillation` allocates, and
//! the tick never runs it.

mod admittance;
mod arm;
mod coupling;
mod device;
mod engagement;
pub mod fixtures;
mod force_law;
mod free_motion;
mod gripper;
mod guard;
mod load;
pub mod oscillation;
mod passivity;
mod prediction;
mod rate;
mod restraint;
mod round_trip;
mod shared_hold;
mod shift;
mod snapshot;
mod status;
mod tether;
mod tracker;
mod tuning;
mod workspace;

pub use admittance::Admittance;
pub use arm::{Arm, ArmModel};
pub use coupling::{Gains, Hand, Order};
pub use device::{Device, Motors};
pub use gripper::Gripper;
pub use guard::{Answer, Guard};
pub use round_trip::{RoundTrip, SamplePeriod};
pub use shared_hold::SharedHold;
pub use shift::Shift;
pub(crate) use snapshot::Attachment;
pub use snapshot::{Dynamics, FreeBody, Link, Snapshot, Stop, Support, Surroundings, Yielding};
pub(crate) use snapshot::{MAX_STOPS, MAX_SUPPORTS};
pub use status::{Reason, Reasons, State};
pub use tether::Tether;
pub use tracker::Sample;
pub use tuning::{Limits, RequestedGains, Tuning};
pub use workspace::{Poses, Scale, Workspace};
