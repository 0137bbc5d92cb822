//! The safety guard: turns a device's samples into a finite, limited, ramped wrench, and fades it
//! when the pose is stale.

use super::engagement::{Blend, GONE_AFTER, Glide, Ramp, STALE_AFTER, freshness};
use super::fixtures::Fixtures;
use super::force_law::Law;
use super::free_motion::FreeMotion;
use super::restraint::Restraint;
use super::tracker::{Stride, Tracker};
use super::{Device, Hand, Limits, Link, Motors, Reason, Reasons, Sample, Shift, State};
use crate::math::{Twist, Wrench, is_finite};

/// Seconds between the samples of a slow but steady device.
const LONGEST_FRAME: f64 = 0.02;

/// One sample fades force by at most this many seconds' worth, so that a hiccup makes no step.
const LONGEST_FALL: f64 = 0.03;

/// The wrench for a device, and the hand for the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Answer {
    /// Finite and within the limits; in world axes, with torque about the device's origin.
    pub wrench: Wrench,
    pub state: State,
    pub reasons: Reasons,
    /// The hand to drive the world with; `None` lets go. A grip with an offset takes
    /// [`Hand::carrying`] of it.
    pub hand: Option<Hand>,
    /// The size of the force that vibration fixtures have added, in N.
    pub vibration: f64,
}

/// Guards one device. Times are seconds on any one clock that does not run backwards.
#[derive(Clone, Debug)]
pub struct Guard {
    pub fixtures: Fixtures,
    /// What the world of the links adds to the hand. Answers give the hand without it.
    pub shift: Shift,
    tracker: Tracker,
    stride: Stride,
    free_motion: FreeMotion,
    restraint: Restraint,
    law: Law,
    ramp: Ramp,
    blend: Blend,
    /// `None` until the next sample takes hold.
    glide: Option<Glide>,
    /// The answer to the newest sample.
    last: Answer,
    /// When that sample came, or else when the device attached.
    heard: f64,
    /// Whether the watchdog is on.
    live: bool,
    paused: bool,
    faulted: bool,
    stopped: bool,
}

impl Guard {
    /// For a device that attaches at `now`.
    pub fn new(device: Device, motors: Motors, limits: Limits, now: f64) -> Self {
        Self {
            fixtures: Fixtures::default(),
            shift: Shift::default(),
            tracker: Tracker::default(),
            stride: Stride::default(),
            free_motion: FreeMotion::default(),
            restraint: Restraint::default(),
            law: Law::new(device, motors, limits),
            ramp: Ramp(0.0),
            blend: Blend::default(),
            glide: None,
            last: Answer::default(),
            heard: now,
            live: true,
            paused: false,
            faulted: false,
            stopped: false,
        }
    }

    /// For a scripted hand: engaged from its first sample, with no ramp, watchdog or latency.
    pub fn scripted(limits: Limits) -> Self {
        let device = Device {
            latency: 0.0,
            ..Device::LIGHTEST
        };
        Self {
            ramp: Ramp(1.0),
            glide: Some(Glide::default()),
            live: false,
            ..Self::new(device, Motors::default(), limits, 0.0)
        }
    }

    /// Answers a sample that arrives at `now`, unless it is old or repeated.
    ///
    /// The first link is the one whose body glides to the device on taking hold: the tool.
    pub fn answer(&mut self, now: f64, sample: &Sample, links: &[Link]) -> Option<Answer> {
        if !self.tracker.is_new(sample) {
            return None;
        }
        let silence = (now - self.heard).max(0.0);
        if self.is_abandoned(now) {
            self.last = Answer::default();
        }
        self.heard = self.heard.max(now);
        if self.is_stale(silence) {
            self.ramp.0 *= freshness(silence);
            self.last.wrench = self.last.wrench * freshness(silence);
            self.blend.old = self.blend.old * freshness(silence);
            self.glide = None;
        }
        // A hiccup must not use the blend up in one step.
        let coming = self.law.unramped() * self.ramp.0;
        self.blend
            .advance(silence.min(LONGEST_FRAME), &coming, self.glide.as_ref());
        let silence = self.glide.and(Some(silence));
        let stride = self.tracker.advance(sample, silence);
        self.stride = stride;
        self.faulted |= !(is_finite(&sample.pose) && stride.hand.velocity.is_finite());
        if !(self.faulted || self.stopped) {
            match self.couple(&stride, links, silence.unwrap_or(0.0)) {
                Some(answer) => self.last = answer,
                None => self.fault(),
            }
        }
        Some(self.poll(self.heard))
    }

    /// The answer at `now` with no new sample: the last one, faded once its pose is stale.
    pub fn poll(&self, now: f64) -> Answer {
        if self.faulted || self.stopped {
            return Answer {
                state: if self.faulted {
                    State::Fault
                } else {
                    State::Disabled
                },
                reasons: Reasons::default()
                    .with(Reason::NotFinite, self.faulted)
                    .with(Reason::ShuttingDown, self.stopped),
                ..Answer::default()
            };
        }
        let mut answer = self.last;
        let age = now - self.heard;
        if self.is_stale(age) && (answer.hand.is_some() || self.blend.share > 0.0) {
            answer = Answer {
                wrench: answer.wrench * freshness(age),
                state: State::Disabled,
                reasons: Reasons::default().with(Reason::StalePose, true),
                // A velocity left standing would go on dragging the tool by its damper.
                hand: answer.hand.map(|hand| Hand::at_rest(hand.pose)),
                ..answer
            };
        }
        if self.paused {
            answer.state = State::Paused;
        }
        let unexplained = answer.state == State::Disabled && answer.reasons == Reasons::default();
        answer.reasons = (answer.reasons.with(Reason::Paused, self.paused))
            .with(Reason::AwaitingPose, unexplained);
        answer.hand = answer.hand.filter(|_| !self.is_abandoned(now));
        answer
    }

    /// Whether the client has been silent for so long that its tool should be freed.
    pub fn is_abandoned(&self, now: f64) -> bool {
        self.live && now - self.heard > GONE_AFTER
    }

    /// Fades force out and leaves the tool where it is, or takes hold again through the ramp.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    /// Keeps the hand from going on or turning on in these ways. Each has unit length, or none.
    pub fn restrain(&mut self, direction: Twist) {
        self.restraint.direction = direction;
    }

    /// Latches a fault, as when the world has rolled a held body back. Force ends at once.
    pub fn fault(&mut self) {
        self.faulted = true;
    }

    /// Ends a fault. Force ramps in from the next sample, as on attaching.
    pub fn clear_fault(&mut self) {
        if std::mem::take(&mut self.faulted) {
            (self.ramp, self.glide) = (Ramp(0.0), None);
            (self.last, self.blend) = Default::default();
        }
    }

    /// Allows for the device and its link as they now are.
    pub fn set_device(&mut self, device: Device) {
        self.law.set_device(device);
    }

    /// The seconds and the device's motion between its last two samples. None after a gap.
    pub fn last_motion(&self) -> (f64, Twist) {
        (self.stride.interval, self.stride.displacement)
    }

    /// The seconds between its samples, as a rule.
    pub fn usual_interval(&self) -> f64 {
        self.tracker.usual_interval()
    }

    /// The share of the coupling's wrench that gets through the ramp. None does in a fault.
    pub fn share(&self) -> f64 {
        self.ramp.0 * f64::from(!self.faulted)
    }

    /// Spreads out a jump in force that is about to come, whether or not the scene was `edited`.
    pub fn soften(&mut self, edited: bool) {
        self.blend = Blend {
            old: self.last.wrench,
            share: 1.0,
            edited,
        };
    }

    /// Lets go of a tool that was set down elsewhere. From the next sample the old force gives
    /// way, the ramp starts again, and the tool glides from where it now stands.
    pub fn take_hold_afresh(&mut self) {
        self.soften(true);
        (self.ramp, self.glide) = (Ramp(0.0), None);
        self.last = Answer {
            wrench: self.last.wrench,
            ..Answer::default()
        };
    }

    /// Lets the present force give way, and starts the ramp again.
    pub fn restart_ramp(&mut self) {
        self.soften(false);
        self.ramp = Ramp(0.0);
    }

    /// Takes the next sample for a new place, and not for a motion. The hand glides there.
    pub fn relocate(&mut self) {
        self.soften(false);
        self.glide = None;
    }

    /// Ends force at once and for good.
    pub fn shut_down(&mut self) {
        self.stopped = true;
    }

    fn is_stale(&self, age: f64) -> bool {
        self.live && age > STALE_AFTER
    }

    /// The answer to a sound sample, or `None` if the links are not finite.
    fn couple(&mut self, stride: &Stride, links: &[Link], silence: f64) -> Option<Answer> {
        let force = self.law.unramped().force.norm();
        match &self.glide {
            _ if self.paused => self.ramp.fall(silence.min(LONGEST_FALL), force),
            Some(glide) => self.ramp.rise(silence, glide, force),
            None => {}
        }
        if self.paused && self.ramp.0 == 0.0 {
            self.glide = None;
            return Some(Answer {
                wrench: self.blend.mix(Wrench::default()),
                hand: self.last.hand.map(|hand| Hand::at_rest(hand.pose)),
                ..Answer::default()
            });
        }
        let glide = self.glide.get_or_insert_with(|| {
            self.law.reset();
            self.restraint.restart();
            self.free_motion = FreeMotion::default();
            // Starting from the hand that the world still has, a hanging tool does not drop.
            let held = self.last.hand.map(|hand| hand.pose);
            let tool = (links.first()).map(|link| link.snapshot.proxy * link.offset.inverse());
            let tool = tool.map(|tool| self.shift.undo(&tool));
            let device = &stride.hand.pose;
            let gains = links.iter().map(|link| link.snapshot.gains);
            let stiffest = gains.max_by(|a, b| a.stiffness.total_cmp(&b.stiffness));
            let glide = Glide::new(
                &held.or(tool).unwrap_or(*device),
                device,
                &stiffest.unwrap_or_default(),
            );
            if glide.is_felt && self.ramp.0 > 0.0 {
                self.blend = Blend {
                    old: self.last.wrench,
                    share: 1.0,
                    edited: false,
                };
                self.ramp = Ramp(0.0);
            }
            glide
        });
        let hand = (self.restraint).advance(&glide.advance(&stride.hand, silence), silence);
        let ramping = !self.paused && (self.ramp.0 < 1.0 || !glide.is_over());
        if self.last.hand.is_none() {
            self.fixtures.restart();
        }
        // A shift jumps with the body, which a flight would take for a leap of the hand.
        if self.shift != Shift::default() {
            self.free_motion = FreeMotion::default();
        }
        let bearable = |tool: &_| self.law.bearable(tool);
        let shifted = self.shift.apply(&hand);
        let held = (links, &mut self.free_motion);
        let mut load = (self.fixtures).load(&shifted, held, stride.interval, bearable);
        if let Some(first) = links.first() {
            load.add_wall(&-self.restraint.stretch, &first.gains);
        }
        let (wrench, reasons) = (self.law).wrench(stride, &load, self.ramp.0, &self.blend)?;
        let edited = self.blend.edited && self.blend.share > 0.0;
        (is_finite(&hand.pose) && hand.velocity.is_finite()).then_some(Answer {
            wrench,
            state: if ramping {
                State::Engaging
            } else {
                State::Enabled
            },
            reasons: (reasons.with(Reason::Ramping, ramping)).with(Reason::SceneChanged, edited),
            hand: Some(hand),
            vibration: load.vibration.force.norm(),
        })
    }
}
