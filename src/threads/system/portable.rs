//! Any other system: a plain thread, with no real-time privileges.

use std::io::{self, ErrorKind::Unsupported};

pub(crate) use super::clock::{now, sleep_until};

pub(super) const PRIORITY_REMEDY: &str = "it takes Linux, Windows or macOS";
pub(super) const LOCK_MEMORY: Option<fn() -> io::Result<()>> = None;

pub(super) fn sharpen_timers() {}

pub(super) fn usable_cores() -> Vec<usize> {
    Vec::new()
}

pub(super) fn pin(_cores: &[usize]) -> io::Result<()> {
    Err(Unsupported.into())
}

pub(super) fn set_niceness(_niceness: i32) -> io::Result<()> {
    Err(Unsupported.into())
}

pub(super) fn take_priority() -> io::Result<()> {
    Err(Unsupported.into())
}
