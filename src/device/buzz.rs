//! Detects buzz: a sustained oscillation of the wrench, faster than a hand moves.

use std::collections::VecDeque;

use tangere_engine::math::Wrench;

/// The least swing that counts, in N and in N·m: the same force at a finger's lever.
const FELT: [f64; 2] = [0.5, 0.02];
/// So many reversals within `WINDOW` seconds are a buzz. That is 6 Hz: faster than a hand taps,
/// and longer than a damped impact rings.
const REVERSALS: usize = 12;
const WINDOW: f64 = 1.0;

/// A lasting oscillation of the wrench.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Buzz {
    /// When it began, in s.
    pub(crate) since: f64,
    pub(crate) hertz: f64,
}

/// Watches each of a wrench's six parts.
#[derive(Default)]
pub(crate) struct BuzzDetector {
    parts: [Swings; 6],
    /// The first that was found.
    pub(crate) found: Option<Buzz>,
}

#[derive(Default)]
struct Swings {
    falling: bool,
    /// The furthest value of the present swing.
    extreme: f64,
    reversals: VecDeque<f64>,
}

impl BuzzDetector {
    pub(crate) fn note(&mut self, seconds: f64, wrench: &Wrench) {
        let values = wrench.force.iter().chain(&wrench.torque);
        for (index, (part, &value)) in self.parts.iter_mut().zip(values).enumerate() {
            self.found = self.found.or(part.note(seconds, value, FELT[index / 3]));
        }
    }
}

impl Swings {
    fn note(&mut self, seconds: f64, value: f64, felt: f64) -> Option<Buzz> {
        let back = (self.extreme - value) * if self.falling { -1.0 } else { 1.0 };
        if back < 0.0 || back > felt {
            self.extreme = value;
        }
        if back <= felt {
            return None;
        }
        self.falling = !self.falling;
        self.reversals.retain(|&it| it >= seconds - WINDOW);
        self.reversals.push_back(seconds);
        let (since, count) = (self.reversals[0], self.reversals.len());
        (count >= REVERSALS).then(|| Buzz {
            since,
            hertz: (count - 1) as f64 / 2.0 / (seconds - since),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn verdict(force: impl Fn(f64) -> f64) -> Option<Buzz> {
        let mut detector = BuzzDetector::default();
        for seconds in (0..4000).map(|tick| f64::from(tick) * 1e-3) {
            let mut wrench = Wrench::default();
            wrench.force.y = 3.0 + force(seconds);
            detector.note(seconds, &wrench);
        }
        detector.found
    }

    #[test]
    fn a_lasting_oscillation_is_a_buzz_and_tapping_ringing_and_noise_are_not() {
        for hertz in [7.0, 30.0, 120.0] {
            let late = |t: f64| f64::from(t > 2.0) * 0.4 * (TAU * hertz * t).sin();
            let buzz = verdict(late).unwrap();
            assert!((buzz.hertz / hertz - 1.0).abs() < 0.1 && (2.0..2.2).contains(&buzz.since));
        }
        assert_eq!(verdict(|t| 5.0 * (TAU * 4.0 * t).sin()), None);
        assert_eq!(
            verdict(|t| 5.0 * (-10.0 * t).exp() * (90.0 * t).sin()),
            None
        );
        assert_eq!(verdict(|t| 0.2 * (2000.0 * t).sin()), None);
    }
}
