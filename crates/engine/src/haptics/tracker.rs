//! Orders a device's samples, and estimates the hand's velocity from them.

use super::Hand;
use super::rate::{self, FILTER_LAG};
use crate::math::{Pose, Twist};

/// How much further apart two samples may have been read than they arrived, in seconds.
const MAX_JITTER: f64 = 0.1;

/// A first interval counts up to this many seconds, since it may be a hiccup.
const LONGEST_FIRST: f64 = 0.008;

/// One reading of a device, in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// A sample counts only if this is above that of every sample before it.
    pub sequence: u64,
    pub pose: Pose,
    /// The device's own figure; without it, velocity is estimated from the poses.
    pub velocity: Option<Twist>,
    /// When the pose was read, in seconds on the device's clock; without it, arrival counts.
    pub time: Option<f64>,
}

/// Orders a device's samples and estimates its velocity.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tracker {
    newest: Option<Sample>,
    velocity: Twist,
    /// Seconds between samples, as a rule.
    usual_interval: f64,
}

/// The device's motion since its previous sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stride {
    pub(super) hand: Hand,
    pub(super) displacement: Twist,
    /// Seconds since the sample before.
    pub(super) interval: f64,
}

impl Tracker {
    pub(super) fn is_new(&self, sample: &Sample) -> bool {
        self.newest.is_none_or(|old| sample.sequence > old.sequence)
    }

    pub(super) fn usual_interval(&self) -> f64 {
        self.usual_interval
    }

    /// Takes a sample that arrived `silence` seconds after the one before. `None` starts afresh.
    pub(super) fn advance(&mut self, sample: &Sample, silence: Option<f64>) -> Stride {
        let mut stride = Stride::default();
        if let (Some(old), Some(silence)) = (self.newest.replace(*sample), silence) {
            // A clock that stands still, runs backwards or leaps is no better than none.
            let stamped = sample.time.zip(old.time).map(|(new, old)| new - old);
            let credible = |interval: &f64| *interval > 0.0 && *interval < silence + MAX_JITTER;
            stride.interval = stamped.filter(credible).unwrap_or(silence);
            stride.displacement = Twist::between(&old.pose, &sample.pose);
            // An early sample was most likely held up less, not read sooner, so it weighs no more.
            let lag = FILTER_LAG + (self.usual_interval - stride.interval).max(0.0);
            self.velocity =
                rate::filtered(self.velocity, stride.displacement, stride.interval, lag);
            // One hiccup must not slow the filter of a fast device.
            let interval = stride.interval.min(2.0 * self.usual_interval + FILTER_LAG);
            self.usual_interval = match self.usual_interval {
                0.0 => stride.interval.min(LONGEST_FIRST),
                usual => usual + (interval - usual) / 8.0,
            };
        } else {
            self.velocity = Twist::default();
        }
        stride.hand = Hand {
            pose: sample.pose,
            velocity: sample.velocity.unwrap_or(self.velocity),
        };
        stride
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Vector;

    const SPEED: f64 = 0.2;

    /// The worst error in speed, once settled, for a device that moves and turns steadily.
    /// `timing` gives each sample's times of reading and of arrival.
    fn worst_error(
        encoder_step: f64,
        stamped: bool,
        mut timing: impl FnMut(f64) -> [f64; 2],
    ) -> f64 {
        let (mut tracker, mut heard, mut worst) = (Tracker::default(), None, 0.0_f64);
        for sequence in 0..2000 {
            let [read, arrived] = timing(sequence as f64);
            let travel = (SPEED * read / encoder_step).round() * encoder_step;
            let sample = Sample {
                sequence,
                pose: Pose::new(Vector::x() * travel, Vector::y() * travel),
                velocity: None,
                time: stamped.then_some(read + 1e3),
            };
            let silence = heard.replace(arrived).map(|heard| arrived - heard);
            let velocity = tracker.advance(&sample, silence).hand.velocity;
            if sequence > 500 {
                worst = worst.max((velocity.linear - Vector::x() * SPEED).norm());
                worst = worst.max((velocity.angular - Vector::y() * SPEED).norm());
            }
        }
        worst
    }

    #[test]
    fn a_steady_speed_is_found_from_irregular_samples() {
        let (mut random, mut now) = (fastrand::Rng::with_seed(1), 0.0);
        let error = worst_error(1e-15, false, |_| {
            now += 0.02 * random.f64().powi(4);
            [now; 2]
        });
        assert!(error < 1e-9, "{error}");
    }

    #[test]
    fn encoder_steps_are_no_louder_at_a_higher_rate() {
        for rate in [60.0, 1e3, 8e3, 3e4] {
            let error = worst_error(7e-5, false, |count| [count / rate; 2]);
            assert!(error < 7e-5 / FILTER_LAG, "{error} at {rate} Hz");
        }
    }

    #[test]
    fn samples_that_arrive_in_pairs_make_no_spike_and_a_stamp_makes_them_exact() {
        for rate in [60.0, 1e3] {
            let paired = |count: f64| [count / rate, (count + count % 2.0) / rate];
            assert!(worst_error(1e-15, false, paired) < 0.6 * SPEED);
            assert!(worst_error(1e-15, true, paired) < 1e-6);
        }
    }

    #[test]
    fn a_senseless_stamp_is_passed_over_and_a_given_velocity_is_kept() {
        for time in [f64::NAN, f64::INFINITY, 5.0, 4.0, 6.0] {
            let mut tracker = Tracker::default();
            let mut sample = Sample {
                time: Some(5.0),
                ..Sample::default()
            };
            tracker.advance(&sample, None);
            let velocity = Twist {
                linear: Vector::x(),
                angular: Vector::y(),
            };
            (sample.time, sample.velocity) = (Some(time), Some(velocity));
            let stride = tracker.advance(&sample, Some(1e-3));
            assert_eq!((stride.interval, stride.hand.velocity), (1e-3, velocity));
        }
    }
}
