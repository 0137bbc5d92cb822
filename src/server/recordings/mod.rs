//! The `Recordings` service, and the files that it manages.

pub(super) mod offline;
pub(super) mod service;
pub(super) mod store;
