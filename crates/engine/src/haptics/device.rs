//! A device's physical model and motor axes, and the gains at which it is stable.

use serde::{Deserialize, Serialize};

use super::coupling::shortened;
use super::rate::FILTER_LAG;
use crate::math::{Matrix, Rotation, Vector, Wrench};

/// A damper's answer to one count may be this many times the spring's, since it is brief.
const QUIET_SPIKE: f64 = 1.25;
/// The stiffness and the mass of a tense, light hand, in N/m and kg.
const STIFF_HAND: [f64; 2] = [600.0, 0.01];
/// The phase lag, in rad, at which a damper with its spring puts in the most energy.
const WORST_PHASE: f64 = 2.95;
/// A device in a hand has at least this much friction, in N·s/m.
const LEAST_FRICTION: f64 = 0.25;

/// Derived gains count on this share of that friction. The rest is their margin.
const FRICTION_SHARE: f64 = 0.8;

/// A device whose samples are more than this many seconds apart softens the hand's side alone.
const SLOWEST_SHARED_PERIOD: f64 = 0.0115;

/// A device's declared or assumed properties.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    /// Moving mass, in kg.
    pub mass: f64,
    /// Its own viscous friction, in N·s/m.
    pub damping: f64,
    /// The square of the lever, in m², that turns each linear figure into the angular one.
    pub lever_squared: f64,
    /// Seconds between its samples.
    pub period: f64,
    /// Seconds from reading a pose to exerting the wrench that answers it.
    pub latency: f64,
    /// The depth, in m, within which a derived spring must not reach the force limit: beyond the
    /// limit a wall has neither stiffness nor damping.
    pub least_travel: f64,
    /// These three bound every gain, whoever sets it. Infinite if the machine states none.
    pub max_stiffness: f64,
    pub max_angular_stiffness: f64,
    pub max_damping: f64,
    /// The stiffness, in N/m, at which one encoder count is just not felt. It bounds derived gains.
    pub quiet_stiffness: f64,
    /// Seconds between its samples as measured, if that is much longer than `period`; else zero.
    pub measured_period: f64,
    /// The share of the hand's gains that is left after oscillations.
    pub gain_scale: f64,
}

impl Device {
    /// A light, barely damped stylus on a local link. What is stable on it is stable on the rest.
    pub const LIGHTEST: Self = Self {
        mass: 0.05,
        damping: 0.5,
        lever_squared: 0.002,
        period: 0.001,
        latency: 0.001,
        least_travel: 0.002,
        max_stiffness: f64::INFINITY,
        max_angular_stiffness: f64::INFINITY,
        max_damping: f64::INFINITY,
        quiet_stiffness: Self::QUIET_STEP / Self::COARSE_RESOLUTION,
        measured_period: 0.0,
        gain_scale: 1.0,
    };
    /// One encoder count may change a derived spring's force by this many newtons.
    pub const QUIET_STEP: f64 = 0.07;
    /// One count, in m, of a device that does not declare it.
    pub const COARSE_RESOLUTION: f64 = 5e-5;

    /// The same machine as it declared itself, on a local link.
    pub fn as_declared(&self) -> Self {
        Self {
            latency: self.latency.min(Self::LIGHTEST.latency),
            measured_period: 0.0,
            gain_scale: 1.0,
            ..*self
        }
    }

    /// The machine that the body's side of the coupling is tuned for. It shares the hand's spring
    /// where it can, so that weight is felt truly, but a tool must not sag for a slow link.
    pub(super) fn for_body(&self) -> Self {
        Self {
            period: self
                .period
                .max(self.measured_period)
                .min(SLOWEST_SHARED_PERIOD),
            ..self.as_declared()
        }
    }

    /// The machine as a wall finds it. Each wall and each velocity is known only at the next sample,
    /// which at 1 kHz is within the margin.
    pub(super) fn with_late_walls(&self) -> Self {
        let beyond = (self.period.max(self.measured_period) - Self::LIGHTEST.period).max(0.0);
        Self {
            latency: self.latency + beyond / 2.0,
            ..*self
        }
    }

    /// The stiffness, in N/m, that it carries over a link with this round trip, in seconds.
    pub fn carriable_stiffness(&self, round_trip: f64) -> f64 {
        let latency = round_trip.max(self.latency);
        Self { latency, ..*self }.stiffness(self.period)
    }

    /// How late a damper acts when the wrench is renewed every `period`.
    fn lag(&self, period: f64) -> f64 {
        period.max(self.period).max(self.measured_period) / 2.0 + FILTER_LAG + self.latency
    }

    /// The most damping that it bears: a late damper much stronger than this makes it buzz.
    pub(super) fn virtual_damping(&self, period: f64) -> f64 {
        let lag = self.lag(period);
        // At the resonance of a stiff hand, which the coupling's own spring raises, a long lag turns
        // the damper and its spring into a motor. The device's friction must take all that they put in.
        let (strongest, friction) = (0.25 * self.mass / lag, self.damping.max(LEAST_FRICTION));
        let stiffness = STIFF_HAND[0] + 0.5 * (self.damping + strongest) / lag;
        let phase = (lag * (stiffness / (self.mass + STIFF_HAND[1])).sqrt()).min(WORST_PHASE);
        let spring = 0.5 * phase.sin() / phase;
        let passive = FRICTION_SHARE * friction * (1.0 - spring) / (spring - phase.cos()).max(0.0);
        strongest.min(passive).min(self.max_damping)
    }

    /// The damping to go with `stiffness`. A damper turns encoder counts into spikes of force, so
    /// it is as strong as stays quiet, and stronger only if the spring needs that to be stable.
    pub(super) fn quiet_damping(&self, stiffness: f64, period: f64) -> f64 {
        let quiet = QUIET_SPIKE
            * self.quiet_stiffness
            * (FILTER_LAG + self.period.max(self.measured_period));
        let needed = 2.0 * self.lag(period) * stiffness - self.damping;
        quiet.max(needed).min(self.virtual_damping(period))
    }

    /// The strongest second damper for passivity control: half as much again as stays quiet, or all
    /// that `stiffness` needs with no margin.
    pub(super) fn extra_damping(&self, stiffness: f64, period: f64) -> f64 {
        let halved = Self {
            quiet_stiffness: self.quiet_stiffness / 2.0,
            ..*self
        };
        halved.quiet_damping(stiffness / 2.0, period) * self.gain_scale
    }

    /// Half the stiffness at which the energy that the lag leaks equals what damping takes.
    pub(super) fn stiffness(&self, period: f64) -> f64 {
        let balanced = (self.damping + self.virtual_damping(period)) / self.lag(period);
        (0.5 * balanced).min(self.max_stiffness)
    }

    /// As [`Self::stiffness`], with no more damping than stays quiet.
    pub(super) fn derived_stiffness(&self, period: f64) -> f64 {
        let balanced = (self.damping + self.quiet_damping(0.0, period)) / self.lag(period);
        (0.5 * balanced)
            .min(self.max_stiffness)
            .min(self.quiet_stiffness)
    }
}

/// The axes along and about which a device can push, in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motors {
    /// Each projects a vector on those axes.
    pub linear: Matrix,
    pub angular: Matrix,
    /// A lever in the hand's frame, on which torque is shown as force.
    pub cue_lever: Option<Vector>,
}

impl Default for Motors {
    fn default() -> Self {
        Self {
            linear: Matrix::identity(),
            angular: Matrix::identity(),
            cue_lever: None,
        }
    }
}

impl Motors {
    /// The share of the force limit that the cue may take. It is a hint, and not a contact.
    const CUE_SHARE: f64 = 0.25;

    pub(super) fn project(&self, wrench: &Wrench) -> Wrench {
        Wrench {
            force: self.linear * wrench.force,
            torque: self.angular * wrench.torque,
        }
    }

    /// The least force whose moment on the lever is `torque`, or as much of it as can be.
    pub(super) fn cue(&self, torque: &Vector, hand: &Rotation, max_force: f64) -> Wrench {
        let force = self.cue_lever.map_or(Vector::zeros(), |lever| {
            torque.cross(&(hand * lever)) / lever.norm_squared()
        });
        Wrench {
            force: shortened(&force, Self::CUE_SHARE * max_force),
            torque: Vector::zeros(),
        }
    }
}
