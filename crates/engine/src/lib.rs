//! Tangere's physics: collision, dynamics, haptics and tissue, and the tick that runs them.
//!
//! Nothing here knows a clock, a file or a socket. Each module uses only those listed before it.
//! This is not a stable API: programs use the `tangere` package.

pub mod math;

pub mod geometry;

pub mod collision;

pub mod fitting;

pub mod dynamics;

pub mod haptics;

pub mod tissue;

pub mod world;

pub mod realtime;

#[cfg(any(test, feature = "test-support"))]
pub mod test_support;
