//! What the writer and the reader of a recording agree on.

use tangere_engine::geometry::stored::Shapes;
use tangere_engine::realtime::Stored;

/// It rises only when an earlier reader would misread the public messages.
pub(super) const VERSION: u32 = 1;

/// The file's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Topic {
    Start,
    Surfaces,
    Changes,
    Inputs,
    Ticks,
}

impl Topic {
    /// Each with its name and its message's, in the order of their numbers.
    pub(super) const ALL: [(Self, &str, &str); 5] = [
        (Self::Start, "/start", "tangere.v1.RecordedStart"),
        (Self::Surfaces, "/surfaces", "tangere.v1.RecordedSurface"),
        (Self::Changes, "/changes", "tangere.v1.RecordedChange"),
        (Self::Inputs, "/inputs", "tangere.v1.RecordedInput"),
        (Self::Ticks, "/ticks", "tangere.v1.RecordedTick"),
    ];
}

/// A value as a field named `exact` holds it.
pub(super) fn exact(value: &impl Stored) -> Vec<u8> {
    let mut room = vec![0; 1024];
    while !value.store(&mut room) {
        room = vec![0; 8 * room.len()];
    }
    sealed(room)
}

/// Adds a checksum to stored bytes. Unlike a chunk's, it survives a tool that rewrites the file.
pub(super) fn sealed(mut stored: Vec<u8>) -> Vec<u8> {
    stored.extend(crc32fast::hash(&stored).to_le_bytes());
    stored
}

/// Reads a field named `exact` that this build wrote.
pub(super) fn read_exact<T: Stored>(field: &[u8], shapes: &mut Shapes) -> Option<T> {
    let (stored, checksum) = field.split_last_chunk()?;
    (crc32fast::hash(stored).to_le_bytes() == *checksum).then(|| T::restore(stored, shapes))?
}
