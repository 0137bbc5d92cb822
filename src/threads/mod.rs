//! The threads that run the engine against the clock, and their scheduling.

mod heap;
mod physics;
mod schedule;
mod system;
mod tissue;

pub(crate) use heap::HeapTrimmer;
pub(crate) use physics::Physics;
pub(crate) use system::{
    Placement, Privileges, Role, now, sharpen_process_timers, sleep_until, survive_file_limit,
};
pub(crate) use tissue::TissueThread;
