//! The ids of bodies and grips, and the number of slots for each.

use serde::{Deserialize, Serialize};

/// The most bodies that a world holds, fixed ones included.
pub const MAX_BODIES: usize = 4096;
/// The most grips that a world holds: tools and grabs together.
pub(crate) const MAX_GRIPS: usize = 64;
/// The most pairs of a body and a region that may be near each other.
pub(super) const MAX_BARRIERS: usize = 512;
/// The body slots, with the hidden ones of the barriers at the end.
pub(super) const MAX_SLOTS: usize = MAX_BODIES + MAX_BARRIERS;

/// A body's slot, below [`MAX_BODIES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BodyId(pub usize);

impl BodyId {
    /// What stands for a soft body in a report of a contact, since it has no slot.
    pub fn soft(index: usize) -> Self {
        Self(MAX_BODIES + index)
    }

    /// The index of the soft body that it stands for, if it does.
    pub fn soft_index(self) -> Option<usize> {
        self.0.checked_sub(MAX_BODIES)
    }
}

/// A grip's slot, below [`MAX_GRIPS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GripId(pub usize);

/// Whether a body slot is a barrier's.
pub(super) fn is_barrier(slot: usize) -> bool {
    slot >= MAX_BODIES
}

/// The slots of a set that has a bit for each grip, lowest first.
pub(super) fn grip_slots(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = set.trailing_zeros() as usize;
        set &= set.wrapping_sub(1);
        (slot < MAX_GRIPS).then_some(slot)
    })
}
