//! The `Teleoperation` service: streams for followers, and the server's end of a relay's link.

mod braking;
pub(super) mod cell;
pub(super) mod follow;
mod limiter;
mod path;
pub(super) mod service;
mod step;
#[cfg(test)]
mod tests;
