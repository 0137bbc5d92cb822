//! A device's gripper: what it asks of the tool's, and the force between the operator's fingers.

use super::engagement::{MAX_STEP, STALE_AFTER, fade_step, freshness};
use super::{Answer, State};

/// The stiffest spring between the fingers, in N/m: half of what the lightest arm is given.
const STIFFEST: f64 = 290.0;
/// Jaws that are told to go this much further than they can, squeeze.
const SQUEEZE: f64 = 0.03;
/// Jaws this near to either end hold nothing.
const END: f64 = 0.002;
/// The seconds over which force fades when the device stops driving the jaws.
const FADE: f64 = 0.15;

/// Openings go from 0 for closed to 1 for open.
#[derive(Clone, Copy, Debug)]
pub struct Gripper {
    /// From closed to open at the operator's fingers, in m.
    travel: f64,
    max_force: f64,
    /// It outlasts a pause or an outage, so that nothing is dropped.
    command: Option<f64>,
    is_engaged: bool,
    is_latched: bool,
    force: f64,
}

impl Gripper {
    pub fn new(travel: f64, max_force: f64) -> Self {
        Self {
            travel,
            max_force,
            command: None,
            is_engaged: false,
            is_latched: false,
            force: 0.0,
        }
    }

    pub fn command(&self) -> Option<f64> {
        self.command
    }

    /// Whether the jaws wait for the device to close as far as they have.
    pub fn is_latched(&self) -> bool {
        self.is_latched
    }

    /// Forgets jaws that have been replaced.
    pub fn let_go(&mut self) {
        (self.command, self.is_engaged) = (None, false);
    }

    /// Takes a sample, `silence` seconds after the last, and the guard's answer to it. `stiffness`
    /// is the hand's, in N/m, and `share` the ramp's.
    pub fn advance(
        &mut self,
        [device, jaws]: [Option<f64>; 2],
        (answer, share): (&Answer, f64),
        stiffness: f64,
        silence: f64,
    ) {
        self.force = self.force(answer, silence);
        let drives = matches!(answer.state, State::Engaging | State::Enabled);
        let both = device.zip(jaws).filter(|_| drives);
        // Fingers that relaxed while they drove nothing must not open the jaws.
        let was_engaged = self.is_engaged && silence <= STALE_AFTER;
        let keeps_hold = |&(device, jaws): &(f64, f64)| {
            device <= (jaws - SQUEEZE).max(self.command.unwrap_or(0.0))
                || !(END..=1.0 - END).contains(&jaws)
        };
        let engaged = both.filter(|it| was_engaged || keeps_hold(it));
        (self.is_engaged, self.is_latched) =
            (engaged.is_some(), both.is_some() && engaged.is_none());
        let Some((device, jaws)) = engaged else {
            let fall = fade_step(silence, FADE, self.max_force) * self.max_force;
            self.force = (self.force - fall.min(MAX_STEP)).max(0.0);
            return;
        };
        self.command = Some(device);
        let spring = (stiffness / 2.0).min(STIFFEST) * self.travel * (jaws - device);
        let wanted = spring.clamp(0.0, self.max_force) * share;
        self.force = wanted.clamp(self.force - MAX_STEP, self.force + MAX_STEP);
    }

    /// In N, when the last sample is `age` seconds old.
    pub fn force(&self, answer: &Answer, age: f64) -> f64 {
        let is_cut_off =
            answer.state == State::Fault || answer.reasons.contains(super::Reason::ShuttingDown);
        self.force * freshness(age) * f64::from(!is_cut_off)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_support::{Chance, assert_near, each};

    fn sample(gripper: &mut Gripper, [device, jaws]: [f64; 2], state: State, silence: f64) -> f64 {
        let answer = Answer {
            state,
            ..Answer::default()
        };
        gripper.advance([Some(device), Some(jaws)], (&answer, 1.0), 400.0, silence);
        gripper.force(&answer, 0.0)
    }

    #[test]
    fn force_is_a_spring_that_never_steps_pulls_or_passes_its_limit() {
        each(0..50, |&seed| {
            let (mut chance, mut gripper, mut last) =
                (Chance::new(seed), Gripper::new(0.05, 6.0), 0.0);
            for _ in 0..40 {
                let openings = [(); 2].map(|()| chance.between(0.0, 1.0));
                let state = [State::Enabled, State::Paused][chance.0.usize(..2)];
                for _ in 0..200 {
                    let force = sample(&mut gripper, openings, state, 1e-3);
                    assert!((force - std::mem::replace(&mut last, force)).abs() < 0.41);
                }
                let spring = (200.0 * 0.05 * (openings[1] - openings[0])).clamp(0.0, 6.0);
                let acts = state == State::Enabled && !gripper.is_latched();
                assert_near(last, spring * f64::from(acts), 1e-12);
            }
        });
    }

    #[test]
    fn fingers_that_opened_during_a_pause_or_a_silence_drop_nothing() {
        for (state, silence) in [(State::Paused, 1e-3), (State::Enabled, 0.5)] {
            let mut gripper = Gripper::new(0.025, 5.0);
            sample(&mut gripper, [0.2, 0.5], State::Enabled, 1e-3);
            sample(&mut gripper, [1.0, 0.5], state, silence);
            for opening in [1.0, 0.51, 0.49] {
                sample(&mut gripper, [opening, 0.5], State::Enabled, 1e-3);
            }
            assert!(gripper.is_latched() && gripper.command() == Some(0.2));
            for opening in [0.46, 1.0] {
                sample(&mut gripper, [opening, 0.5], State::Enabled, 1e-3);
            }
            assert!(!gripper.is_latched() && gripper.command() == Some(1.0));
        }
    }
}
