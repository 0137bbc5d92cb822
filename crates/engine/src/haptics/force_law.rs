//! The force law for one sample: springs, dampers, passivity control, limits and ramp, in order.

use super::coupling::no_stronger_than;
use super::engagement::{Blend, fade_step};
use super::load::Load;
use super::passivity::Observer;
use super::rate::{self, FILTER_LAG};
use super::tracker::Stride;
use super::{Device, Gains, Limits, Motors, Reason, Reasons};
use crate::math::Wrench;

/// Seconds over which the step in force at a grab or a release is spread.
const HANDOVER: f64 = 0.1;

/// The force law of one device, with the little that it remembers between samples.
#[derive(Clone, Copy, Debug)]
pub(super) struct Law {
    limits: Limits,
    motors: Motors,
    observer: Observer,
    last: Option<Load>,
    /// The dampers of first-order links, before they are cut down to their springs.
    massless_damper: Wrench,
    /// The last wrench within the limits, before the ramp.
    wrench: Wrench,
    /// The step at the last change of links, and the share of it that is still hidden.
    step: Wrench,
    hidden: f64,
}

impl Law {
    pub(super) fn new(device: Device, motors: Motors, limits: Limits) -> Self {
        Self {
            limits,
            motors,
            observer: Observer::new(device),
            last: None,
            massless_damper: Wrench::default(),
            wrench: Wrench::default(),
            step: Wrench::default(),
            hidden: 0.0,
        }
    }

    pub(super) fn set_device(&mut self, device: Device) {
        self.observer.device = device;
    }

    /// The last wrench within the limits, before the ramp.
    pub(super) fn unramped(&self) -> Wrench {
        self.wrench
    }

    /// Forgets the past, which after a gap or a fault says nothing about the present.
    pub(super) fn reset(&mut self) {
        self.observer.reset();
        self.last = None;
        self.massless_damper = Wrench::default();
        self.hidden = 0.0;
        self.step = Wrench::default();
    }

    /// The most that fixtures may add to a tool with these gains.
    pub(super) fn bearable(&self, tool: &Gains) -> Gains {
        let device = self.observer.device;
        let suited = device.quiet_damping(0.0, device.period) * device.gain_scale;
        let twists = f64::from(self.limits.max_torque > 0.0);
        Gains {
            stiffness: tool.stiffness,
            damping: tool.damping.max(suited),
            angular_stiffness: tool.angular_stiffness * twists,
            angular_damping: tool.angular_damping.max(suited * device.lever_squared),
            ..*tool
        }
    }

    /// The wrench to send at a ramp of `share`, or `None` if some number is not finite.
    pub(super) fn wrench(
        &mut self,
        stride: &Stride,
        load: &Load,
        share: f64,
        blend: &Blend,
    ) -> Option<(Wrench, Reasons)> {
        let last = self.last.replace(*load).unwrap_or(*load);
        let regripped = last.slots != load.slots;
        // A spring that comes or goes has not moved, so no damper may answer it.
        let last = if regripped { *load } else { last };

        let change = load.massless_impulse - last.massless_impulse;
        self.massless_damper =
            rate::filtered(self.massless_damper, change, stride.interval, FILTER_LAG);
        let (limits, motors) = (self.limits, self.motors);
        let possible = |wrench: &Wrench| limits.apply(&motors.project(wrench));
        // Springs are limited before dampers are added. Otherwise a hard tap would meet the same
        // force going in and coming out, and lose none of its speed.
        let massless = no_stronger_than(&self.massless_damper, &possible(&load.massless_spring));
        let coupling = possible(&load.spring) + load.damper + massless;

        self.hidden =
            (self.hidden - fade_step(stride.interval, HANDOVER, self.step.force.norm())).max(0.0);
        let hand = &stride.hand.pose.rotation;
        let cue = motors.cue(&load.spring.torque, hand, limits.max_force);
        if regripped {
            (self.step, self.hidden) = (self.wrench - possible(&(coupling + cue)), 1.0);
        }
        let handover = self.step * self.hidden;
        let limited = |wrench: &Wrench| limits.apply(&(possible(wrench) + handover));
        let output = |wrench: &Wrench| blend.mix(limited(wrench) * share);

        let (whole, spring) = (output(&coupling), output(&load.spring));
        (self.observer).observe(stride, load.stretching_since(&last), whole, spring);
        let stiffness = load.stiffness / f64::from(load.slots.count_ones().max(1));
        let damping = no_stronger_than(&self.observer.damping(stride, stiffness), &load.spring);
        // Together with the coupling's own damper, it still must not turn a push into a pull.
        let damping = no_stronger_than(&damping, &coupling);
        // No spring stands behind the cue, so the observer books all its work as a leak.
        let wanted = motors.project(&(coupling + cue + damping));
        let unlimited = wanted + (motors.project(&load.spring) - possible(&load.spring));
        let (force, torque) = (unlimited.force.norm(), unlimited.torque.norm());
        if !(force + torque).is_finite() {
            return None;
        }

        self.wrench = limited(&wanted);
        let sent = output(&wanted);
        self.observer.record(sent);
        // A device that has no such axis is not being held back.
        let exceeds = |size: f64, limit: f64| limit > 0.0 && size > limit;
        let damped = sent != output(&motors.project(&(coupling + cue)));
        let reasons = Reasons::default()
            .with(Reason::ForceLimit, exceeds(force, limits.max_force))
            .with(Reason::TorqueLimit, exceeds(torque, limits.max_torque))
            .with(Reason::PassivityDamping, damped)
            .with(Reason::Lagging, load.lagging);
        let sent = output(&(wanted + load.vibration));
        sent.is_finite().then_some((sent, reasons))
    }
}
