//! The `Scene` service: describing, editing, querying and watching the live scene.

pub(super) mod added_tool;
mod arrangement;
pub(super) mod choices;
pub(super) mod definitions;
pub(super) mod describe;
pub(super) mod describe_joints;
pub(super) mod edit_batch;
pub(super) mod editor;
mod fits;
pub(super) mod fixtures;
pub(super) mod inverse_kinematics;
pub(super) mod joints;
pub(super) mod meshes;
pub(super) mod query;
pub(super) mod service;
pub(super) mod watch;

#[cfg(test)]
mod tests;
