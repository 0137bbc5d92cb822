//! A leaky-bucket rate limiter.

use std::sync::Mutex;
use std::time::Instant;

use crate::server::locked;

/// How many seconds' worth may be saved up. What a stalled link held back arrives all at once.
const SAVED_SECONDS: f64 = 2.0;

/// A leaky bucket.
pub(crate) struct RateLimiter {
    per_second: f64,
    /// What was left, and when.
    left: Mutex<(f64, Instant)>,
}

impl RateLimiter {
    pub(crate) fn new(per_second: f64) -> Self {
        let left = Mutex::new((per_second * SAVED_SECONDS, Instant::now()));
        Self { per_second, left }
    }

    /// Takes `count`, if there is so much.
    pub(crate) fn take(&self, count: usize) -> bool {
        self.take_at(count, Instant::now())
    }

    fn take_at(&self, count: usize, now: Instant) -> bool {
        let (left, then) = &mut *locked(&self.left);
        let earned = now.saturating_duration_since(*then).as_secs_f64() * self.per_second;
        *left = (*left + earned).min(self.per_second * SAVED_SECONDS);
        *then = now.max(*then);
        let enough = *left >= count as f64;
        if enough {
            *left -= count as f64;
        }
        enough
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_flood_gets_the_rate_and_two_seconds_more_however_long_it_waited() {
        for idle in [0, 3600] {
            let allowance = RateLimiter::new(100.0);
            let start = Instant::now() + Duration::from_secs(idle);
            let at = |step: u64| start + Duration::from_micros(100 * step);
            let taken = (0..100_000).filter(|&step| allowance.take_at(1, at(step)));
            assert_eq!(taken.count(), 200 + 999);
        }
    }
}
