//! Recordings: MCAP files of all that the physics thread took in and gave out.
//!
//! The public protobuf messages are enough for any build to play, export and replay a recording.
//! Beside them lies the engine's private state, with which the same build replays it bit for bit.

mod clearance;
mod edits;
mod episodes;
mod export_error;
mod file;
mod fits;
mod format;
mod gltf;
mod inputs;
mod machines;
mod play;
mod playback_scene;
mod reader;
mod recorder;
mod replay;
mod sink;
mod study;
mod surface;
mod syncer;
mod timeline;
mod transcript;
mod values;
mod world;

pub(crate) use edits::{read_joint, write_joint};
pub(crate) use episodes::Episodes;
pub(crate) use export_error::ExportError;
pub(crate) use play::play;
pub(crate) use reader::Reader;
pub(crate) use recorder::Recorder;
pub(crate) use replay::{Replay, Watchdog};
pub(crate) use study::Study;
pub(crate) use surface::surface_chunk;
pub(crate) use timeline::Stretch;
pub(crate) use transcript::Note;
pub(crate) use values::pose as exact_pose;

#[cfg(test)]
mod tests;
