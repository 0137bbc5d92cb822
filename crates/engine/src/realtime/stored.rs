//! The engine's private state as bytes, which only the same build can read.
//!
//! The bytes have no field names, so the engine's types may change freely. New state only has to
//! derive `Serialize` and `Deserialize`.

use super::{Change, DeviceInput};
use crate::geometry::stored::Shapes;
use crate::tissue::Answer;

/// A hash of the engine's sources, its compiler and its target.
pub const BUILD: &str = env!("ENGINE_BUILD");

/// A value that a recording keeps for a bit-for-bit replay.
pub trait Stored: Sized {
    /// Shortens `room` to the stored bytes, or gives false if they do not fit. It never allocates.
    fn store(&self, room: &mut Vec<u8>) -> bool;

    /// Reads a value back, with `shapes` for the surfaces that it names. Only its layout is checked.
    fn restore(bytes: &[u8], shapes: &mut Shapes) -> Option<Self>;
}

// Not a generic impl, which each crate that calls it would compile again.
macro_rules! stored {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            #[inline(never)]
            fn store(&self, room: &mut Vec<u8>) -> bool {
                let length = postcard::to_slice(self, room).map(|bytes| bytes.len());
                length.map(|length| room.truncate(length)).is_ok()
            }

            #[inline(never)]
            fn restore(bytes: &[u8], shapes: &mut $crate::geometry::stored::Shapes) -> Option<Self> {
                $crate::geometry::stored::among(shapes, || postcard::from_bytes(bytes).ok())
            }
        }
    )*};
}

pub(super) use stored;

stored!(Change, DeviceInput, Answer);
