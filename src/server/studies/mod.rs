//! The `Studies` service: plans and verdicts, on a copy of the scene and off the physics thread.

mod judging;
mod planning;
pub(super) mod service;
