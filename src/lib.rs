//! Tangere is a haptic-rate physics server: a device holds a triangle mesh, feels it against
//! others at 1 kHz, and never passes through them.
#![warn(missing_docs)]

mod device;
mod recording;
mod server;
#[doc(hidden)]
pub mod study;
mod threads;

pub mod cli;

// Offline use.
// Live use.
#[doc(inline)]
pub use tangere_client as client;
pub use tangere_common::{InputError, Pose, Quaternion, Velocity, Wrench};
pub use tangere_scene::scene::Scene;
pub use tangere_scene::simulation::{
    BodyHandle, SavedState, Simulation, SoftPiece, Tick, ToolHandle,
};

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: tangere_engine::test_support::Counting = tangere_engine::test_support::Counting;
