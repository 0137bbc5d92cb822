//! The clock, on systems whose own sleep takes no deadline.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A sleep can end this late, so the last of a wait is spent awake. On Windows that is one step of
/// the high-resolution timer, which the standard library's sleep uses.
const SLACK: Duration = Duration::from_micros(if cfg!(windows) { 500 } else { 50 });

/// The time on a clock that never goes back.
pub(crate) fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

pub(crate) fn sleep_until(deadline: Duration) {
    if let Some(sleep) = deadline.checked_sub(now() + SLACK) {
        std::thread::sleep(sleep);
    }
    while now() < deadline {
        std::thread::yield_now();
    }
}
