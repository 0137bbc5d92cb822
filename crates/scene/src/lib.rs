//! Scenes: their description, its checks, the readers of mesh files, and offline simulation.
//!
//! The `tangere` package re-exports what programs may rely on. The rest is not a stable API.

pub mod kinematics;

pub mod cache;
pub mod import;

pub mod memory;

pub mod scene;

pub mod simulation;

#[cfg(any(test, fuzzing))]
pub mod test_fuzzing;
