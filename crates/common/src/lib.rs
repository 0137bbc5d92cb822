//! What Tangere's client and its scene reader share: plain values, errors in input, and text files.

mod error;
pub mod text;
mod values;

pub use error::{InputError, Problem, as_text, quoted, unknown};
pub use text::{line_at, parse_number, read_file, read_text};
pub use values::{Pose, Quaternion, Velocity, Wrench};
