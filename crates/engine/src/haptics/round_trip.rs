//! A link's usual round trip and sample period, measured so that hiccups do not count.

use arrayvec::ArrayVec;

use super::Device;

/// Above this round trip, in seconds, even the gains that a scene sets are lowered.
pub(super) const SLOW: f64 = 0.005;
/// Up to this, in seconds, a link counts as local: the margin in derived gains covers it.
const LOCAL: f64 = 0.002;
/// That margin also covers samples this many seconds apart.
const BRIEF: f64 = 0.0065;
/// Measurements are gathered for this many seconds, and their median is taken.
const WINDOW: f64 = 0.25;
/// The allowance moves only when this many medians in a row are beyond it.
const SUSTAINED: usize = 4;
/// By this factor, so that gains do not wander.
const MARGIN: f64 = 1.25;

/// A level that follows a noisy measurement only when that has lastingly moved. Times are in seconds.
#[derive(Clone, Debug, Default)]
struct Sustained {
    window: ArrayVec<f64, 256>,
    opened: f64,
    /// Newest first.
    medians: ArrayVec<f64, SUSTAINED>,
    /// `None` while the measurement is too small to matter.
    level: Option<f64>,
}

impl Sustained {
    /// True if the level has changed. A level up to `negligible` does not count.
    fn note(&mut self, now: f64, seconds: f64, negligible: f64) -> bool {
        if self.window.is_empty() {
            self.opened = now;
        }
        // A fast device fills the window early, and what is there is sample enough.
        let _ = self.window.try_push(seconds);
        if now - self.opened < WINDOW || self.window.len() < 3 {
            return false;
        }
        self.window.sort_unstable_by(f64::total_cmp);
        // A link that is slow from the start counts at once, before force has ramped in.
        let is_new = !self.medians.is_full();
        self.medians.truncate(SUSTAINED - 1);
        self.medians.insert(0, self.window[self.window.len() / 2]);
        self.window.clear();

        let least = self.medians.iter().copied().fold(f64::INFINITY, f64::min);
        let most = self.medians.iter().copied().fold(0.0, f64::max);
        let old = self.level.unwrap_or(0.0);
        let level = if is_new || least > old * MARGIN || (old <= SLOW && least > SLOW) {
            least
        } else if most * MARGIN < old || (most <= SLOW && old > SLOW) {
            most
        } else {
            old
        };
        let level = (level > negligible).then_some(level);
        std::mem::replace(&mut self.level, level) != level
    }
}

/// Measures one device's round trip. Times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct RoundTrip {
    /// The answer being timed: its sequence, and when it left.
    probe: Option<(u64, f64)>,
    times: Sustained,
}

impl RoundTrip {
    /// The newest median; zero before the first.
    pub fn measured(&self) -> f64 {
        self.times.medians.first().copied().unwrap_or(0.0)
    }

    /// The latency that gains must allow for.
    pub fn allowance(&self) -> f64 {
        self.times.level.unwrap_or(Device::LIGHTEST.latency)
    }

    /// Notes a sample that is answered `now`. Its client has read the answers up to `echoed`, and
    /// may have `reported` its own measurement. True if the allowance has changed.
    pub fn note(&mut self, now: f64, sequence: u64, echoed: u64, reported: Option<f64>) -> bool {
        let returned = self.probe.take_if(|probe| echoed > 0 && echoed >= probe.0);
        self.probe.get_or_insert((sequence, now));
        let seconds = reported.or(returned.map(|(_, left)| now - left));
        seconds.is_some_and(|seconds| self.times.note(now, seconds, LOCAL))
    }
}

/// Measures the time between one device's samples, in seconds.
#[derive(Clone, Debug, Default)]
pub struct SamplePeriod(Sustained);

impl SamplePeriod {
    /// The period that gains must allow for, or zero if the declared one will do.
    pub fn allowance(&self) -> f64 {
        self.0.level.unwrap_or(0.0)
    }

    /// Notes one `interval` of a device that `declared` its own. True if the allowance has
    /// changed.
    pub fn note(&mut self, now: f64, interval: f64, declared: f64) -> bool {
        self.0.note(now, interval, (declared * MARGIN).max(BRIEF))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a 1 kHz client that echoes answers `behind` samples late, and counts the changes.
    fn run(
        link: &mut RoundTrip,
        samples: std::ops::Range<u64>,
        behind: impl Fn(u64) -> u64,
    ) -> usize {
        let note = |&count: &u64| {
            let echoed = count.saturating_sub(behind(count));
            link.note(count as f64 * 1e-3, count, echoed, None)
        };
        samples.filter(note).count()
    }

    #[test]
    fn a_lasting_delay_is_allowed_for_once_and_forgotten_when_it_ends() {
        let mut link = RoundTrip::default();
        assert_eq!(run(&mut link, 1..1100, |_| 1), 0);
        assert_eq!(run(&mut link, 1100..2000, |_| 20), 0);
        assert_eq!(run(&mut link, 2000..9000, |count| 20 + count % 3), 1);
        assert!((0.0199..0.0221).contains(&link.allowance()));
        assert_eq!(run(&mut link, 9000..11_000, |_| 1), 1);
        assert_eq!(link.allowance(), Device::LIGHTEST.latency);
    }

    #[test]
    fn a_link_that_starts_slow_is_allowed_for_at_once_and_only_while_it_lasts() {
        let mut link = RoundTrip::default();
        assert_eq!(run(&mut link, 1..330, |_| 20), 1);
        assert_eq!(run(&mut link, 330..600, |_| 1), 1);
        assert_eq!(link.allowance(), Device::LIGHTEST.latency);
    }

    #[test]
    fn hiccups_and_clients_that_echo_nothing_change_nothing() {
        let stalls = |count| if count % 2000 > 1400 { 40 } else { 1 };
        assert_eq!(run(&mut RoundTrip::default(), 1..20_000, stalls), 0);
        let mut silent = RoundTrip::default();
        assert_eq!(run(&mut silent, 0..5000, |count| count), 0);
        assert_eq!(silent.measured(), 0.0);
    }
}
