//! Where a built shape can be kept.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Keeps lists, and gives them back in the same order.
pub trait Archive {
    fn put<T: Serialize>(&mut self, list: &[T]) -> Option<()>;
    fn take<T: DeserializeOwned>(&mut self) -> Option<Vec<T>>;
}
