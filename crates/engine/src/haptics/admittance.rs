//! Admittance control: the hand's force moves a virtual mass, and the arm follows that mass.
//!
//! The guard treats that mass as a device with no latency.

use super::coupling::shortened;
use super::engagement::STALE_AFTER;
use super::{Device, Hand, Limits};
use crate::math::{Pose, Twist, Vector, Wrench};

/// The longest step taken, in seconds. Gains are derived for half of it.
const MAX_STEP: f64 = 0.02;
/// The share of the limits that the hand's push may reach. A stronger push than the coupling can
/// answer would carry the handle through any wall.
const HEADROOM: f64 = 0.8;
/// How far, in m and rad, the command may run ahead of an arm that does not follow it.
const MAX_LEAD: [f64; 2] = [0.05, 0.5];
/// The fastest turn, in rad/s, for each m/s of the fastest motion.
const TURNS_PER_METRE: f64 = 10.0;

/// All in the device's own space.
#[derive(Clone, Copy, Debug)]
pub struct Admittance {
    body: Device,
    max_speed: f64,
    /// The command, and when it was given.
    state: Option<(Hand, f64)>,
}

impl Admittance {
    /// For a free body with the mass, damping, lever and bounds of `body`.
    pub fn new(body: Device, max_speed: f64) -> Self {
        let (period, latency) = (body.period.max(MAX_STEP / 2.0), 0.0);
        let body = Device {
            period,
            latency,
            ..body
        };
        // The step is explicit, so not even a scene may ask for more than it can bear.
        let max_stiffness = body.stiffness(period);
        let max_angular_stiffness = max_stiffness * body.lever_squared;
        let body = Device {
            max_stiffness,
            max_angular_stiffness: max_angular_stiffness.min(body.max_angular_stiffness),
            max_damping: body.virtual_damping(period),
            ..body
        };
        Self {
            body,
            max_speed,
            state: None,
        }
    }

    /// What gains are to be derived from.
    pub fn device(&self) -> Device {
        self.body
    }

    /// The newest command. It stands still once samples have stopped.
    pub fn command(&self, now: f64) -> Option<Hand> {
        let (hand, given) = self.state?;
        Some(match now - given > STALE_AFTER {
            true => Hand::at_rest(hand.pose),
            false => hand,
        })
    }

    /// Moves on to `now`, under the hand's `push` and the coupling's `pull`. The push counts by
    /// `share`, as the pull does while it ramps. After a gap it starts again where the `arm` is.
    pub fn advance(
        &mut self,
        now: f64,
        arm: &Pose,
        [push, pull]: [Wrench; 2],
        limits: Limits,
        share: f64,
    ) -> Hand {
        let fresh = self.state.filter(|(_, given)| now - given <= STALE_AFTER);
        let (old, given) = fresh.unwrap_or((Hand::at_rest(*arm), now));
        let step = (now - given).clamp(0.0, MAX_STEP);
        let load = limits.apply(&(push * HEADROOM.recip())) * (HEADROOM * share) + pull;
        let Device { mass, damping, .. } = self.body;
        let ahead = Twist::between(arm, &old.pose);
        let next = |velocity: Vector, load: Vector, most: f64, ahead: Vector, lead: f64| {
            let velocity = (velocity * mass + load * step) / (mass + damping * step);
            let escaping = ahead.norm() > lead && ahead.dot(&velocity) > 0.0;
            shortened(&velocity, if escaping { 0.0 } else { most })
        };
        let velocity = Twist {
            linear: next(
                old.velocity.linear,
                load.force,
                self.max_speed,
                ahead.linear,
                MAX_LEAD[0],
            ),
            angular: next(
                old.velocity.angular,
                load.torque / self.body.lever_squared,
                self.max_speed * TURNS_PER_METRE,
                ahead.angular,
                MAX_LEAD[1],
            ),
        };
        let hand = Hand { velocity, ..old }.after(step);
        self.state = Some((hand, now));
        hand
    }
}
