//! The spring through which a relayed hand feels others who hold the same body.
//!
//! It joins the hand to the body as the server has it, and the server pulls that body by the same
//! gains. Lee and Spong (2006) show such a pair to be passive if each end's damping is at least the
//! stiffness times half the round trip. So the spring is softer the longer the delay.

use super::{Device, Gains, Link, Order, Snapshot};
use crate::math::Pose;

/// The share of the passive stiffness that is used,
const MARGIN: f64 = 0.8;
/// and the most that there is, in N/m, since the far end moves in steps.
const STIFFEST: f64 = 150.0;
/// The seconds over which those steps are smoothed.
const SMOOTHING: f64 = 0.02;
/// The share of the device's damper that it takes.
const DAMPER_SHARE: f64 = 0.6;
/// A spring softer than this, in N/m, has gone.
const GONE: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub struct SharedHold {
    proxy: Pose,
    gains: Gains,
    /// The longest so far. A spring that stiffened again would gain energy.
    delay: f64,
}

impl SharedHold {
    /// Starts slack, at this pose.
    pub fn new(proxy: Pose) -> Self {
        Self {
            proxy,
            gains: Gains::default(),
            delay: 0.0,
        }
    }

    /// Follows the server's `proxy`, whose news takes `delay` seconds there and back, or fades if
    /// there is none. `None` means that it has faded.
    pub fn advance(
        mut self,
        proxy: Option<Pose>,
        delay: f64,
        device: &Device,
        interval: f64,
    ) -> Option<Self> {
        self.delay = self.delay.max(delay);
        let wanted = proxy
            .map(|_| self.gains_on_server(device))
            .unwrap_or_default();
        let damping =
            DAMPER_SHARE * device.quiet_damping(0.0, device.period) * f64::from(proxy.is_some());
        let wanted = Gains {
            damping,
            angular_damping: damping * device.lever_squared,
            ..wanted
        };
        self.gains = self.gains.eased(&wanted, interval);
        let share = interval / (interval + SMOOTHING);
        self.proxy = self.proxy.lerp_slerp(&proxy.unwrap_or(self.proxy), share);
        (proxy.is_some() || self.gains.stiffness > GONE).then_some(self)
    }

    /// The body's side. Its damper is to act against the ground, and not against the hand.
    pub fn gains_on_server(&self, device: &Device) -> Gains {
        let damping = device.damping + DAMPER_SHARE * device.quiet_damping(0.0, device.period);
        let stiffness = (MARGIN * 2.0 * damping / (self.delay + SMOOTHING)).min(STIFFEST);
        Gains {
            stiffness,
            damping,
            angular_stiffness: stiffness * device.lever_squared,
            angular_damping: damping * device.lever_squared,
            ..Gains::default()
        }
    }

    pub fn link(&self, slot: usize) -> Link {
        let snapshot = Snapshot {
            proxy: self.proxy,
            ..Snapshot::default()
        };
        Link {
            slot,
            order: Order::Second,
            gains: self.gains,
            snapshot,
            ..Link::default()
        }
    }
}
