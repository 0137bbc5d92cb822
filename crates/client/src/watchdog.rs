//! The client's watchdog: fades the last wrench when the server is silent, and ramps it back in.
//! The caller supplies the time.
//!
//! `clients/python` has the same law, with the same figures.

use super::{Feedback, Reason, Reasons, State};

/// A silence this long, in s, is ridden out. The fade then takes `FADE`, which leaves 50 ms of the
/// promised 200 for a loop that is late, or a force too large for `MAX_STEP`.
const HOLD: f64 = 0.05;
const FADE: f64 = 0.1;
/// After this silence nothing is left, whatever step that takes.
pub(super) const CUTOFF: f64 = 0.5;
/// As long as the server's own ramp.
const RAMP: f64 = 0.9;
/// The most that the watchdog changes force by in one call, in N.
const MAX_STEP: f64 = 0.49;

#[derive(Debug)]
pub(super) struct Watchdog {
    share: f64,
    called: f64,
    /// The size of the last force, in N.
    exerted: f64,
}

impl Watchdog {
    /// The first ramp is the server's, so the share starts whole.
    pub(super) fn new() -> Self {
        Self {
            share: 1.0,
            called: 0.0,
            exerted: 0.0,
        }
    }

    /// What to exert at `now`, given feedback that arrived at `heard`, and why the link has been
    /// lost since, if it has.
    pub(super) fn guard(
        &mut self,
        now: f64,
        heard: f64,
        lost: Option<Reason>,
        mut feedback: Feedback,
    ) -> Feedback {
        let (silence, elapsed) = (now - heard, now - std::mem::replace(&mut self.called, now));
        let trouble = lost.or((silence > HOLD).then_some(Reason::ServerSilent));
        let [x, y, z] = feedback.wrench.force;
        let force = (x * x + y * y + z * z).sqrt().max(feedback.grasp_force);
        let most = MAX_STEP / force;
        let risen = (self.share + most.min(elapsed / RAMP)).min(1.0);
        self.share = match trouble {
            // The server ramps too, and several of its steps can arrive between two calls.
            None if risen < 1.0 || feedback.state == State::Engaging => {
                risen.min((self.exerted + MAX_STEP) / force)
            }
            None => risen,
            Some(_) if silence >= CUTOFF => 0.0,
            Some(_) => {
                let due = (1.0 - (silence - HOLD) / FADE).max(0.0);
                due.clamp(self.share - most, self.share)
            }
        };
        self.exerted = force * self.share;
        feedback.grasp_force *= self.share;

        let (wrench, velocity) = (&mut feedback.wrench, &mut feedback.commanded_velocity);
        let parts = (wrench.force.iter_mut().chain(&mut wrench.torque))
            .chain(velocity.linear.iter_mut().chain(&mut velocity.angular));
        parts.for_each(|part| *part *= self.share);
        match trouble {
            Some(reason) => {
                feedback.reasons = Reasons::default().with(reason);
                feedback.state = match reason {
                    Reason::Refused => State::Fault,
                    _ => State::Disabled,
                };
            }
            None if self.share < 1.0 && feedback.state == State::Enabled => {
                feedback.reasons = feedback.reasons.with(Reason::Ramping);
                feedback.state = State::Engaging;
            }
            None => {}
        }
        feedback
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pushing(force: f64) -> Feedback {
        let mut feedback = Feedback::default();
        feedback.wrench.force = [0.6 * force, 0.0, -0.8 * force];
        feedback.wrench.torque = [0.0, 1.0, 0.0];
        feedback.grasp_force = force / 2.0;
        feedback.commanded_velocity.linear = [0.1, 0.0, 0.0];
        feedback.state = State::Enabled;
        feedback
    }

    fn size(feedback: &Feedback) -> f64 {
        feedback.wrench.force[0].hypot(feedback.wrench.force[2])
    }

    /// When force reached zero after the server fell silent, and the largest step on the way.
    fn fade(force: f64, lost: Option<Reason>, mut period: impl FnMut() -> f64) -> (f64, f64) {
        let (mut watchdog, mut now) = (Watchdog::new(), 0.0);
        let (mut last, mut largest) = (force, 0.0_f64);
        while last > 0.0 {
            now += period();
            let feedback = watchdog.guard(now, 0.0, lost, pushing(force));
            let share = size(&feedback) / force;
            assert!(size(&feedback) <= last + 1e-12);
            assert!((feedback.wrench.torque[1] - share).abs() < 1e-12);
            assert!((feedback.grasp_force - share * force / 2.0).abs() < 1e-12);
            assert!((feedback.commanded_velocity.linear[0] - 0.1 * share).abs() < 1e-12);
            assert!(share > 0.999 || feedback.state == State::Disabled);
            largest = largest.max(last - size(&feedback));
            last = size(&feedback);
        }
        (now, largest)
    }

    #[test]
    fn force_is_gone_within_200_ms_in_steps_under_half_a_newton() {
        for lost in [None, Some(Reason::Disconnected)] {
            for (force, rate) in [
                (0.1, 1e3),
                (40.0, 1e3),
                (70.0, 1e3),
                (40.0, 4e3),
                (8.0, 120.0),
            ] {
                let (zero, step) = fade(force, lost, || 1.0 / rate);
                assert!(zero <= 0.2 && step <= 0.5, "{force} N: {zero} s, {step} N");
            }
        }
    }

    #[test]
    fn a_loop_that_is_often_late_takes_no_larger_step() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let late = || if random.u8(..40) == 0 { 5e-3 } else { 1e-3 };
            let (zero, step) = fade(40.0, None, late);
            assert!(zero <= 0.2 && step <= 0.5, "{zero} s, {step} N");
        }
    }

    #[test]
    fn a_loop_too_slow_for_small_steps_is_cut_off() {
        let (zero, _) = fade(40.0, None, || 0.02);
        assert!((0.49..0.53).contains(&zero), "{zero}");
    }

    #[test]
    fn steps_of_the_servers_ramp_that_arrive_together_are_spread_out() {
        for silence in [0.0, 0.1, 1.0] {
            let (mut random, mut watchdog) = (fastrand::Rng::with_seed(2), Watchdog::new());
            let (mut ramping, mut last) = (pushing(0.0), 0.0);
            watchdog.guard(silence, 0.0, None, ramping);
            for tick in 1..3000 {
                let steps = [0.0, 0.0, 1.0, 7.0][random.usize(..4)];
                ramping = pushing((size(&ramping) + 0.4 * steps).min(40.0));
                ramping.state = State::Engaging;
                let now = silence + f64::from(tick) * 1e-3;
                let exerted = size(&watchdog.guard(now, now, None, ramping));
                assert!((exerted - last).abs() <= 0.5);
                last = exerted;
            }
            assert!((last - 40.0).abs() < 1e-9);
        }
    }

    #[test]
    fn force_comes_back_through_a_ramp_after_a_silence_of_any_length() {
        for silence in [10, 60, 100, 149, 400, 2000] {
            let mut watchdog = Watchdog::new();
            let (mut last, mut least) = (40.0, 40.0_f64);
            for tick in 1..silence + 902 {
                let now = f64::from(tick) * 1e-3;
                let heard = if tick < silence { 0.0 } else { now };
                let feedback = watchdog.guard(now, heard, None, pushing(40.0));
                assert!((-0.5..0.05).contains(&(size(&feedback) - last)));
                assert_eq!(
                    feedback.reasons.is_empty(),
                    feedback.state == State::Enabled
                );
                assert!(size(&feedback) > 39.999 || !feedback.reasons.is_empty());
                last = size(&feedback);
                least = least.min(last);
            }
            assert_eq!((last, least == 40.0), (40.0, silence == 10));
        }
    }
}
