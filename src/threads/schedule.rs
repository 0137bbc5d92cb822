//! Tick deadlines: a fixed grid, on which missed ones are skipped.

use std::time::Duration;

/// The thread rests for at least its work divided by this. At real-time priority a thread that
/// never rests starves the kernel's own work on its core, network traffic included, and Linux then
/// stops it for 50 ms in every second.
const WORK_PER_REST: u32 = 8;

/// Deadlines on a fixed grid. Those that pass are skipped, never made up in a burst.
pub(super) struct Schedule {
    period: Duration,
    pub(super) deadline: Duration,
    pub(super) missed: u64,
}

impl Schedule {
    pub(super) fn new(start: Duration, period: Duration) -> Self {
        Self {
            period,
            deadline: start,
            missed: 0,
        }
    }

    /// The last point of the grid that a tick which `began` now has reached. Stamped so, ticks
    /// are whole periods apart however the thread's waking jitters.
    pub(super) fn stamp(&self, began: Duration) -> Duration {
        let late = began.saturating_sub(self.deadline).as_nanos();
        self.deadline + Duration::from_nanos((late - late % self.period.as_nanos()) as u64)
    }

    /// Moves on from a tick that ran between these times, and says when to wake for the next.
    ///
    /// Ticks start at least half a period apart. A deadline that would be half a period past by
    /// then is missed.
    pub(super) fn advance(&mut self, began: Duration, ended: Duration) -> Duration {
        let rested = ended + ended.saturating_sub(began) / WORK_PER_REST;
        let rested = rested.max(began + self.period / 2);
        let behind = rested.saturating_sub(self.deadline + self.period / 2);
        let skipped = (behind.as_nanos() / self.period.as_nanos()) as u64;
        self.missed += skipped;
        self.deadline += Duration::from_nanos(self.period.as_nanos() as u64 * (skipped + 1));
        self.deadline.max(rested)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(1);

    /// The start and end of each of 2,000 ticks, and the schedule after them.
    fn run(mut delays: impl FnMut() -> [u64; 2]) -> (Vec<[Duration; 2]>, Schedule) {
        let mut schedule = Schedule::new(Duration::ZERO, PERIOD);
        let mut wake = Duration::ZERO;
        let tick = |_| {
            let [lateness, work] = delays().map(Duration::from_micros);
            let span = [wake + lateness, wake + lateness + work];
            let stamp = schedule.stamp(span[0]);
            assert!(span[0] - stamp < PERIOD && stamp.as_nanos().is_multiple_of(PERIOD.as_nanos()));
            wake = schedule.advance(span[0], span[1]);
            assert!(schedule.deadline > stamp);
            span
        };
        ((0..2000).map(tick).collect(), schedule)
    }

    #[test]
    fn late_waking_does_not_add_up() {
        let mut random = fastrand::Rng::with_seed(1);
        let (_, schedule) = run(|| [random.u64(..300), random.u64(..600)]);
        assert_eq!((schedule.deadline, schedule.missed), (PERIOD * 2000, 0));
    }

    #[test]
    fn overruns_are_counted_and_followed_by_a_rest_and_no_burst() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut sometimes = |most| random.u64(..most) * u64::from(random.u8(..4) == 0);
        let (spans, schedule) = run(|| [sometimes(20_000), sometimes(5000)]);
        assert_eq!(schedule.deadline, PERIOD * (2000 + schedule.missed as u32));
        for pair in spans.windows(2) {
            let ([began, ended], [next, _]) = (pair[0], pair[1]);
            assert!(next - ended >= (ended - began) / WORK_PER_REST && next - began >= PERIOD / 2);
        }
        for run in spans.windows(10) {
            assert!(run[9][0] - run[0][0] >= PERIOD * 8);
        }
    }
}
