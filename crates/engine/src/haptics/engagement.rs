//! Engaging and disengaging force: the ramp, the fade on a stale pose, and the tool's glide to the
//! hand.

use super::{Gains, Hand};
use crate::math::{Pose, Rotation, Twist, Wrench, pose};

/// Seconds from no force to full force.
const RAMP: f64 = 0.9;
/// However long the glide before it, the ramp takes at least this many seconds.
const SHORTEST_RAMP: f64 = 0.42;
/// The most that a ramp, fade or blend changes force by in one sample, in N.
pub(super) const MAX_STEP: f64 = 0.4;
/// That bound never draws a fade or a blend out beyond this many seconds.
const LONGEST_FADE: f64 = 0.5;
/// A pose older than this, in seconds, is stale: six frames of a 60 Hz tracker.
pub(super) const STALE_AFTER: f64 = 0.1;
/// Seconds from full force to none.
const FADE: f64 = 0.15;
/// A client silent for this many seconds has gone.
pub(super) const GONE_AFTER: f64 = 5.0;
/// The seconds over which a jump in force is spread.
const BLEND: f64 = 0.2;
/// The same where a glide takes all of the force away.
const BLEND_TO_GLIDE: f64 = 0.25;
/// The fastest that a tool glides to a distant hand, in m/s.
const GLIDE_SPEED: f64 = 1.0;
/// A short glide accelerates by at most this much, in m/s² and rad/s².
const GLIDE_ACCELERATION: [f64; 2] = [1.0, 20.0];
/// A glide that can stretch the springs by less than this, in N and N·m, needs no ramp of its own.
const UNFELT: [f64; 2] = [0.3, 0.015];

/// The share of the last wrench that is left when its pose is `age` seconds old.
pub(super) fn freshness(age: f64) -> f64 {
    (1.0 - (age - STALE_AFTER) / FADE).clamp(0.0, 1.0)
}

/// How much of a fade that should take `duration` seconds is done in `interval`, if it changes
/// force by `force` newtons in all. A slow device gets more time, so that no step is large.
pub(super) fn fade_step(interval: f64, duration: f64, force: f64) -> f64 {
    (MAX_STEP / force).clamp(interval / LONGEST_FADE, interval / duration)
}

/// The share of the coupling's wrench that is sent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ramp(pub(super) f64);

impl Ramp {
    /// Force stays off during a glide, which may run the tool into a wall or off an edge. `force`
    /// is the coupling's, in N.
    pub(super) fn rise(&mut self, interval: f64, glide: &Glide, force: f64) {
        let duration = match glide.is_felt {
            true if !glide.is_over() => return,
            true => (RAMP - glide.duration).max(SHORTEST_RAMP),
            false => RAMP,
        };
        let most = (MAX_STEP / force).max(interval / RAMP);
        self.0 = (self.0 + most.min(interval / duration)).min(1.0);
    }

    pub(super) fn fall(&mut self, interval: f64, force: f64) {
        self.0 = (self.0 - fade_step(interval, FADE, force)).max(0.0);
    }
}

/// The wrench from before a jump, as it gives way to the coupling's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Blend {
    pub(super) old: Wrench,
    /// Of the old wrench.
    pub(super) share: f64,
    /// Whether an edit caused the jump, and not the client itself.
    pub(super) edited: bool,
}

impl Blend {
    /// `new` is the wrench that it gives way to.
    pub(super) fn advance(&mut self, interval: f64, new: &Wrench, glide: Option<&Glide>) {
        let is_gliding = glide.is_some_and(|it| it.is_felt && !it.is_over());
        let duration = if is_gliding { BLEND_TO_GLIDE } else { BLEND };
        let jump = (self.old.force - new.force).norm();
        self.share = (self.share - fade_step(interval, duration, jump)).max(0.0);
    }

    /// A mean of two wrenches within the limits is within them too.
    pub(super) fn mix(&self, new: Wrench) -> Wrench {
        self.old * self.share + new * (1.0 - self.share)
    }
}

/// Moves the simulated hand smoothly from the tool's pose to the device's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Glide {
    /// From the device to the world's hand, at the start.
    offset: Twist,
    duration: f64,
    elapsed: f64,
    /// Whether it is long enough to make a force of its own.
    pub(super) is_felt: bool,
}

impl Glide {
    /// `gains` are those of the spring that draws the tool along.
    pub(super) fn new(start: &Pose, device: &Pose, gains: &Gains) -> Self {
        let offset = Twist::between(device, start);
        let [distance, angle] = [offset.linear.norm(), offset.angular.norm()];
        let is_felt =
            gains.stiffness * distance > UNFELT[0] || gains.angular_stiffness * angle > UNFELT[1];
        // The easing's top acceleration is 6 offsets over the time squared, and its top speed 1.5
        // times its mean.
        let quickest =
            (6.0 * (distance / GLIDE_ACCELERATION[0]).max(angle / GLIDE_ACCELERATION[1])).sqrt();
        let duration = if is_felt { quickest.min(RAMP) } else { RAMP };
        Self {
            offset,
            duration: duration.max(1.5 * distance / GLIDE_SPEED),
            elapsed: 0.0,
            is_felt,
        }
    }

    pub(super) fn is_over(&self) -> bool {
        self.elapsed >= self.duration
    }

    /// The hand for the world, `interval` later. It shares every motion of the device at once.
    pub(super) fn advance(&mut self, device: &Hand, interval: f64) -> Hand {
        self.elapsed += interval;
        if self.is_over() {
            return *device;
        }
        let phase = self.elapsed / self.duration;
        let left = self.offset * (1.0 - phase * phase * (3.0 - 2.0 * phase));
        let closing = self.offset * (6.0 * phase * (1.0 - phase) / self.duration);
        let turn = Rotation::from_scaled_axis(left.angular);
        let carried = Twist {
            linear: device.velocity.linear,
            angular: turn * device.velocity.angular,
        };
        Hand {
            pose: pose(
                device.pose.translation.vector + left.linear,
                turn * device.pose.rotation,
            ),
            velocity: carried - closing,
        }
    }
}
