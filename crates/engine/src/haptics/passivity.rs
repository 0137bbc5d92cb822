//! A passivity observer and its damping controller, in the time domain.
//!
//! The coupling has two ports, the hand and the body. It is passive while
//!
//! ```text
//! balance = work done on it by the hand + work done on it by the body - gain in stored energy
//! ```
//!
//! stays above zero. Over one sample, let `S` and `D` be the mean wrenches of spring and damper.
//! The body does the work `(S + D)·Δproxy`, and the spring gains `S·(Δproxy - Δhand)`. The hand
//! does `-exerted·Δhand`, against what the device really exerts, which is older. The sum is
//!
//! ```text
//! (S + D - exerted)·Δhand + D·(Δproxy - Δhand)
//! ```
//!
//! which is what leaks through lag, and what the damper takes. Whatever weight, a motor or another
//! hand puts in at the body's port cancels exactly. This form needs no formula for stored energy,
//! so it also serves springs that are limited, ramped, or come and go with a grab.

use super::Device;
use super::rate::{self, FILTER_LAG};
use super::tracker::Stride;
use crate::math::{Twist, Vector, Wrench};

/// The most energy, in J, that calm motion may save up to hide a later oscillation behind.
const MAX_RESERVE: f64 = 1e-4;
/// The most energy, in J, that is owed, so that one jump is not paid off for long.
const MAX_DEBT: f64 = 1e-2;
/// A debt below this, in J, is rounding or a flickering encoder.
const NEGLIGIBLE: f64 = 1e-6;
/// Seconds over which a debt lapses. Energy that set off no oscillation has gone into the hand.
const MEMORY: f64 = 0.1;

/// Watches what one device is sent. Force and torque keep separate accounts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observer {
    pub(super) device: Device,
    linear: Account,
    angular: Account,
    sent: Wrench,
    /// What the device is thought to exert: `sent`, lagging by the device's latency.
    exerted: Wrench,
    /// The coupling's wrench at the last sample, and the dampers' part of it.
    coupling: Wrench,
    dampers: Wrench,
    stretch_rate: Twist,
}

impl Observer {
    pub(super) fn new(device: Device) -> Self {
        Self {
            device,
            linear: Account::default(),
            angular: Account::default(),
            sent: Wrench::default(),
            exerted: Wrench::default(),
            coupling: Wrench::default(),
            dampers: Wrench::default(),
            stretch_rate: Twist::default(),
        }
    }

    /// Forgets everything but the device.
    pub(super) fn reset(&mut self) {
        *self = Self::new(self.device);
    }

    /// Books a stride over which the springs' stretch grew by `stretching`. The wrenches are those
    /// at its end, as limited and ramped.
    pub(super) fn observe(
        &mut self,
        stride: &Stride,
        stretching: Twist,
        coupling: Wrench,
        spring: Wrench,
    ) {
        let dampers = coupling - spring;
        let late = (self.coupling + coupling) * 0.5 - self.exert(stride.interval);
        let damping = (self.dampers + dampers) * 0.5;
        (self.coupling, self.dampers) = (coupling, dampers);
        self.stretch_rate =
            rate::filtered(self.stretch_rate, stretching, stride.interval, FILTER_LAG);

        let (moved, velocity) = (&stride.displacement, &stride.hand.velocity);
        // The device's own friction takes energy too, so a leak smaller than that is harmless.
        let friction = self.device.damping * stride.interval;
        let linear = late.force.dot(&moved.linear)
            + damping.force.dot(&stretching.linear)
            + friction * velocity.linear.norm_squared();
        let angular = late.torque.dot(&moved.angular)
            + damping.torque.dot(&stretching.angular)
            + friction * self.device.lever_squared * velocity.angular.norm_squared();
        self.linear.book(linear, stride.interval);
        self.angular.book(angular, stride.interval);
    }

    /// The wrench that takes back what springs of this stiffness have leaked.
    ///
    /// It resists changes of stretch only, so sliding along a wall and carrying a load are free.
    pub(super) fn damping(&self, stride: &Stride, stiffness: f64) -> Wrench {
        let strongest = self.stretch_rate * self.device.extra_damping(stiffness, stride.interval);
        let torque = strongest.angular * self.device.lever_squared;
        let travel = stride.hand.velocity * (stride.interval + self.device.latency);
        Wrench {
            force: self.linear.repayment(strongest.linear, &travel.linear),
            torque: self.angular.repayment(torque, &travel.angular),
        }
    }

    /// Notes the wrench that really went out.
    pub(super) fn record(&mut self, sent: Wrench) {
        self.sent = sent;
    }

    /// Lets `interval` pass, and gives the mean wrench that the device exerted meanwhile.
    fn exert(&mut self, interval: f64) -> Wrench {
        if self.device.latency == 0.0 {
            return self.sent;
        }
        let behind = self.exerted - self.sent;
        let lags = interval / self.device.latency;
        let caught_up = -(-lags).exp_m1();
        self.exerted = self.sent + behind * (1.0 - caught_up);
        self.sent + behind * if lags > 0.0 { caught_up / lags } else { 1.0 }
    }
}

/// The energy, in J, that the coupling has taken and not given back. Below zero it is active.
#[derive(Clone, Copy, Debug, Default)]
struct Account {
    balance: f64,
}

impl Account {
    fn book(&mut self, energy: f64, interval: f64) {
        if self.balance < 0.0 {
            self.balance *= MEMORY / (MEMORY + interval);
        }
        self.balance = (self.balance + energy).clamp(-MAX_DEBT, MAX_RESERVE);
    }

    /// As much of `strongest` as clears the debt along `travel`.
    fn repayment(&self, strongest: Vector, travel: &Vector) -> Vector {
        let (debt, absorbed) = (-self.balance - NEGLIGIBLE, -strongest.dot(travel));
        if debt > 0.0 && absorbed > 0.0 {
            strongest * (debt / absorbed).min(1.0)
        } else {
            Vector::zeros()
        }
    }
}
