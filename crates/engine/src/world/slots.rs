//! Stores a table of slots without the unused ones at its end. Use it as `#[serde(with = "slots")]`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ids::MAX_SLOTS;

/// One place in a table that was made at its full size.
pub trait Slot: Default {
    /// Whether the default would serve as well.
    fn is_unused(&self) -> bool;
}

impl<T> Slot for Option<T> {
    fn is_unused(&self) -> bool {
        self.is_none()
    }
}

impl Slot for u64 {
    fn is_unused(&self) -> bool {
        *self == 0
    }
}

/// Allocates nothing.
pub fn serialize<T: Slot + Serialize, S: Serializer>(
    table: &[T],
    out: S,
) -> Result<S::Ok, S::Error> {
    let last = table.iter().rposition(|slot| !slot.is_unused());
    (table.len(), &table[..last.map_or(0, |last| last + 1)]).serialize(out)
}

pub fn deserialize<'de, T, Table, D>(source: D) -> Result<Table, D::Error>
where
    T: Slot + Deserialize<'de>,
    Table: TryFrom<Vec<T>> + AsRef<[T]>,
    D: Deserializer<'de>,
{
    let (size, mut table) = <(usize, Vec<T>)>::deserialize(source)?;
    table.resize_with(size.min(MAX_SLOTS), T::default);
    Table::try_from(table).map_err(|_| Error::custom("a table has another size"))
}
