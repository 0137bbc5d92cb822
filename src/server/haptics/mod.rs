//! The `Haptics` service: devices attach, stream poses in and get forces back.

pub(super) mod declaration;

pub(super) mod gains;
pub(super) mod input;

pub(super) mod outbox;
pub(super) mod service;
pub(super) mod session;
