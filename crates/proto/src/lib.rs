//! The messages and services of Tangere's gRPC API, generated from `proto/`.
//!
//! The feature `engine` adds their checked conversions to the engine's types, for the server.

mod convention;
#[cfg(feature = "engine")]
mod engine;

#[cfg(feature = "engine")]
pub use engine::*;
pub use generated::*;

// Generated code has variants of very different sizes.
#[allow(clippy::large_enum_variant, clippy::enum_variant_names)]
mod generated {
    tonic::include_proto!("tangere.v1");
}

/// The files of `proto/`, compiled, for the reflection service.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The schema of a recording's channels.
pub const RECORDED_DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("recorded");
