//! Sums the springs and dampers of a device's tool and grab into one load.

use super::free_motion::FreeMotion;
use super::{Gains, Hand, Link, Order};
use crate::math::{Pose, Twist, Wrench};

/// The total load of a device's links, with torques about the device's origin.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub(super) spring: Wrench,
    /// The dampers of second-order links.
    pub(super) damper: Wrench,
    /// The springs of first-order links alone.
    pub(super) massless_spring: Wrench,
    /// Damping times stretch of first-order links, whose rate of change is their damper.
    ///
    /// A massless proxy's own velocity jumps whenever ticks and samples beat against each other,
    /// which would be felt as drag along a wall. The stretch does not change along a wall.
    pub(super) massless_impulse: Wrench,
    /// What fixtures add on purpose, and passivity control must leave alone.
    pub(super) vibration: Wrench,
    /// Of all the springs together, in N/m.
    pub(super) stiffness: f64,
    /// Of all the springs together, levers included, in N·m/rad.
    angular_stiffness: f64,
    /// One bit for each link's slot.
    pub(super) slots: u64,
    pub(super) lagging: bool,
}

impl Load {
    pub(super) fn on(
        device: &Hand,
        (links, free_motion): (&[Link], &mut FreeMotion),
        interval: f64,
    ) -> Self {
        let mut load = Self::default();
        for (index, link) in links.iter().enumerate() {
            let hand = device.carrying(&link.offset);
            let motion = free_motion.follow(index, link, &hand, interval);
            load.add(device, &hand, link, motion);
        }
        load
    }

    /// Adds a wall that is this far from the hand. It stands in for a link's slack spring.
    pub(super) fn add_wall(&mut self, stretch: &Twist, gains: &Gains) {
        let scaled = |linear: f64, angular: f64| Wrench {
            force: stretch.linear * linear,
            torque: stretch.angular * angular,
        };
        let spring = scaled(gains.stiffness, gains.angular_stiffness);
        (self.spring, self.massless_spring) = (self.spring + spring, self.massless_spring + spring);
        self.massless_impulse =
            self.massless_impulse + scaled(gains.damping, gains.angular_damping);
    }

    /// How much further the springs, taken as one, are stretched than they were.
    pub(super) fn stretching_since(&self, earlier: &Self) -> Twist {
        let change = self.spring - earlier.spring;
        let compliance = |stiffness: f64| {
            if stiffness > 0.0 {
                stiffness.recip()
            } else {
                0.0
            }
        };
        Twist {
            linear: change.force * compliance(self.stiffness),
            angular: change.torque * compliance(self.angular_stiffness),
        }
    }

    fn add(&mut self, device: &Hand, hand: &Hand, link: &Link, (proxy, velocity): (Pose, Twist)) {
        let stretch = Twist::between(&hand.pose, &proxy);
        let to_device = device.pose.translation.vector - hand.pose.translation.vector;
        let scaled = |motion: Twist, linear: f64, angular: f64| {
            let (force, torque) = (motion.linear * linear, motion.angular * angular);
            Wrench { force, torque }.about(&to_device)
        };
        let gains = &link.gains;
        let spring = scaled(stretch, gains.stiffness, gains.angular_stiffness);
        let damped = |motion| scaled(motion, gains.damping, gains.angular_damping);
        match link.order {
            Order::First => {
                self.massless_spring = self.massless_spring + spring;
                self.massless_impulse = self.massless_impulse + damped(stretch);
            }
            Order::Second => self.damper = self.damper + damped(velocity - hand.velocity),
        }
        self.spring = self.spring + spring;
        self.stiffness += gains.stiffness;
        self.angular_stiffness +=
            gains.angular_stiffness + gains.stiffness * to_device.norm_squared();
        self.slots |= 1 << (link.slot % 64);
        self.lagging |= link.snapshot.lagging;
    }
}
