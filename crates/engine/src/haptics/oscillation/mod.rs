//! Detects an oscillation that the coupling itself keeps going, from a device's samples alone.
//!
//! Three kinds are told apart from what a hand does on purpose:
//!
//! - A *swing* shows the delay of its force in its motion, and at that delay the force feeds it.
//! - A *buzz* is faster than a hand can shake, stays in one place, and is not driven by the scene.
//! - A *wobble* is small and very lasting, never leaves its wall, and is on a link whose round trip is not known.

mod delay_fit;

use std::collections::VecDeque;
use std::f64::consts::TAU;

use nalgebra::{Vector3, Vector6};

use self::delay_fit::{DelayFit, Search, fit_delay};
use super::Gains;
use crate::math::{Twist, Wrench};

/// The history is kept at this spacing, in s, and for this many entries.
const STEP: f64 = 1e-3;
const HISTORY: usize = 6000;
/// The least swing of the wrench that counts, in N.
const FELT: f64 = 0.5;
/// A motion has turned back after this share of its last swing, kept within these many metres.
const TURN: [f64; 2] = [3e-5, 1e-3];
const HYSTERESIS: f64 = 0.3;
/// Faster than a hand taps, shakes or trembles, in Hz.
const BUZZ_RATE: f64 = 14.0;
/// More than a hand can shake with at any rate, in m/s².
const BUZZ_ACCELERATION: f64 = 200.0;
/// A buzz lasts this many seconds and turns; the ringing after a knock does not.
const BUZZ_TIME: f64 = 0.4;
const BUZZ_TURNS: usize = 16;
/// A wobble is faster than palpation, in Hz, and keeps within this many metres for this many seconds.
const WOBBLE_RATE: f64 = 3.0;
const WOBBLE_SIZE: f64 = 0.015;
const WOBBLE_TIME: f64 = 15.0;
/// A slower swing is fitted over this many turns, two to a cycle.
const QUICK_FIT: (usize, Search) = (
    4,
    Search {
        smoothing: 0.1,
        cycles: 0.75,
        entries: 300,
    },
);
/// A small swing is blurred by the encoder, and needs more turns and more smoothing. Half a cycle
/// of delay would mirror any symmetric swing, so this fit stops short of it.
const LONG_FIT: (usize, Search) = (
    16,
    Search {
        smoothing: 0.17,
        cycles: 0.35,
        entries: 0,
    },
);
/// The least [`DelayFit::explained`] of a likely fit.
const LIKELY: f64 = 0.2;
/// The least [`DelayFit::explained`] and [`DelayFit::advantage`] that prove a delay.
const PROOF: [f64; 2] = [0.85, 10.0];
/// So many fits, one at each turn, must agree for a proven swing and for a likely one. The ringing
/// of a tool with mass can imitate any delay, but not for long.
const CONFIRMATIONS: [u32; 2] = [3, 30];
/// An oscillation whose last swing is below this share of its first is dying by itself.
const LASTING: f64 = 0.8;
/// Less work than this, in J, is rounding.
const LEAST_WORK: f64 = 1e-6;
/// The hand itself damps by at least this much, in N·s/m.
const LEAST_FRICTION: f64 = 0.5;
/// The analysis runs at most once in this many entries for each axis.
const PAUSE: u64 = 50;

/// An oscillation that will not end by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Oscillation {
    pub hertz: f64,
    /// The seconds from reading a pose to exerting its answer, if the motion shows them.
    pub delay: Option<f64>,
}

/// One answered sample, in SI units and the device's own axes.
pub struct Exchange {
    /// The seconds and the motion since the sample before.
    pub interval: f64,
    pub moved: Twist,
    pub proxy_moved: Twist,
    /// Whether one body is held, and it bears on something.
    pub touching: bool,
    pub wrench: Wrench,
    /// The force that vibration fixtures added on purpose, in N.
    pub vibration: f64,
    /// Of all the device's couplings together.
    pub gains: Gains,
    /// The delay that those gains allow for, in s.
    pub latency: f64,
    /// Whether the round trip is measured or reported at all.
    pub is_timed: bool,
}

/// Turns and torques are taken at the device's lever, so that all six axes are in m and N.
#[derive(Clone, Copy, Default)]
struct Entry {
    position: Vector6<f64>,
    /// All the work that the scene has done on the coupling, in J.
    scene_work: Vector6<f64>,
    /// All the way that the proxy has gone while in contact, which on a fixed wall is none.
    pushed: Vector6<f64>,
    touching: bool,
    /// The last wrench sent, and what it would be if it followed the motion with no delay at all.
    force: Vector6<f64>,
    prompt_force: Vector6<f64>,
    vibration: f64,
}

pub struct OscillationDetector {
    /// The device's lever in m, and its own friction in N·s/m.
    lever: f64,
    friction: f64,
    newest: Entry,
    history: VecDeque<Entry>,
    /// Entries made so far, and the seconds that the newest sample is beyond the last of them.
    count: u64,
    surplus: f64,
    axes: [Turns; 6],
}

/// Where the motion along one axis has turned back.
#[derive(Default)]
struct Turns {
    falling: bool,
    /// The entry's number and the position, at the furthest point of the present swing,
    furthest: (u64, f64),
    /// and at each earlier turn that is still in the history.
    past: VecDeque<(u64, f64)>,
    judged: u64,
    /// For proven swings, and for likely ones.
    agreements: [Agreement; 2],
    /// The first and the last entry of a run of small swings with no long break.
    wobble: [u64; 2],
}

/// Counts the fits that give about the same delay. One that does not counts against them.
#[derive(Default)]
struct Agreement {
    delay: f64,
    count: u32,
}

impl Agreement {
    fn note(&mut self, delay: Option<f64>) -> u32 {
        match delay {
            Some(delay) if (delay - self.delay).abs() < 0.15 * delay + 1.5 * STEP => {
                self.count += 1
            }
            Some(delay) if self.count <= 1 => (self.delay, self.count) = (delay, 1),
            _ => self.count = self.count.saturating_sub(1),
        }
        self.count
    }
}

impl Turns {
    /// True if this position shows a new turn.
    fn note(&mut self, count: u64, position: f64) -> bool {
        let back = (self.furthest.1 - position) * if self.falling { -1.0 } else { 1.0 };
        let swing = match self.past.back() {
            // After one long move, small swings must still be seen.
            Some(last) if count - self.furthest.0 < 2 * PAUSE => (self.furthest.1 - last.1).abs(),
            _ => 0.0,
        };
        let has_turned = back > (HYSTERESIS * swing).clamp(TURN[0], TURN[1]);
        if has_turned {
            self.past.retain(|turn| count - turn.0 < HISTORY as u64);
            self.past.push_back(self.furthest);
            self.falling = !self.falling;
        }
        if has_turned || back < 0.0 {
            self.furthest = (count, position);
        }
        has_turned
    }

    /// The last `turns` swings, unless they are dying away.
    fn lasting(&self, turns: usize) -> Option<Swings> {
        let first = self.past.len().checked_sub(turns + 1)?;
        let size = |at: usize| (self.past[at + 1].1 - self.past[at].1).abs();
        let half = turns / 2;
        let [early, late] = [first, first + turns - half]
            .map(|from| (from..from + half).map(size).sum::<f64>() / half as f64);
        let (start, end) = (self.past[first].0, self.past[first + turns].0);
        (late > LASTING * early).then(|| Swings {
            span: [start, end],
            period: 2.0 * (end - start) as f64 / turns as f64,
            size: late,
        })
    }
}

struct Swings {
    /// The numbers of their first and last entries.
    span: [u64; 2],
    /// In entries.
    period: f64,
    /// From one turn to the next, in m.
    size: f64,
}

impl Swings {
    fn oscillation(&self, delay: Option<usize>) -> Oscillation {
        Oscillation {
            hertz: 1.0 / (self.period * STEP),
            delay: delay.map(|entries| entries as f64 * STEP),
        }
    }
}

impl OscillationDetector {
    pub fn new(lever: f64, friction: f64) -> Self {
        Self {
            lever,
            friction: friction.max(LEAST_FRICTION),
            newest: Entry::default(),
            history: VecDeque::with_capacity(HISTORY),
            count: 0,
            surplus: 0.0,
            axes: Default::default(),
        }
    }

    /// Forgets the past, which says nothing once force has been off or the gains have changed.
    pub fn restart(&mut self) {
        self.history.clear();
        for axis in &mut self.axes {
            axis.past.clear();
            (axis.agreements, axis.wobble) = Default::default();
        }
    }

    pub fn note(&mut self, exchange: &Exchange) -> Option<Oscillation> {
        let join = |along: Vector3<f64>, about: Vector3<f64>| {
            Vector6::new(along.x, along.y, along.z, about.x, about.y, about.z)
        };
        let Exchange { moved, wrench, .. } = exchange;
        let (before, moved) = (self.newest, join(moved.linear, moved.angular * self.lever));
        let force = join(wrench.force, wrench.torque / self.lever);
        let proxy_moved = join(
            exchange.proxy_moved.linear,
            exchange.proxy_moved.angular * self.lever,
        );
        // A force that comes or goes at a wall did no work on the way there.
        let lasting = force.zip_map(
            &before.force,
            |new, old| if new.abs() < old.abs() { new } else { old },
        );
        self.newest = Entry {
            position: before.position + moved,
            pushed: before.pushed
                + proxy_moved.abs() * f64::from(before.touching && exchange.touching),
            scene_work: before.scene_work + lasting.component_mul(&proxy_moved),
            force,
            prompt_force: force,
            vibration: exchange.vibration,
            touching: exchange.touching,
        };
        // Between two samples the handle moves steadily, and the older wrench stands.
        let mut found = None;
        self.surplus += exchange.interval;
        while self.surplus >= STEP {
            self.surplus -= STEP;
            let share = 1.0 - self.surplus / exchange.interval.max(self.surplus + 1e-12);
            let entry = Entry {
                position: before.position + moved * share,
                prompt_force: before.force.lerp(&force, share),
                ..before
            };
            found = found.or(self.push(entry, exchange));
        }
        found
    }

    fn push(&mut self, entry: Entry, exchange: &Exchange) -> Option<Oscillation> {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(entry);
        self.count += 1;
        let mut found = None;
        for axis in 0..6 {
            let turns = &mut self.axes[axis];
            if turns.note(self.count, entry.position[axis]) && self.count >= turns.judged + PAUSE {
                turns.judged = self.count;
                let fits = [
                    self.proven_swing(axis, exchange.latency),
                    self.likely_swing(axis, exchange),
                ];
                for (kind, fit) in fits.into_iter().enumerate() {
                    let agreed = self.axes[axis].agreements[kind].note(fit.and_then(|it| it.delay));
                    found = found.or(fit.filter(|_| agreed >= CONFIRMATIONS[kind]));
                }
                found = found.or_else(|| self.buzz(axis, &exchange.gains));
                if !exchange.is_timed {
                    found = found.or(self.wobble(axis));
                }
            }
        }
        found
    }

    /// Where these swings lie in the history, if they are still there.
    fn span(&self, swings: &Swings) -> Option<[usize; 2]> {
        let newest = self.history.len() - 1;
        let [from, to] = (swings.span).map(|it| newest.checked_sub((self.count - it) as usize));
        Some([from?, to?])
    }

    /// How far a figure has ranged since the entry at `from`.
    fn range(&self, from: usize, figure: impl Fn(&Entry) -> f64) -> f64 {
        let figures = self.history.range(from..).map(figure);
        let widen = |[low, high]: [f64; 2], it: f64| [low.min(it), high.max(it)];
        let [low, high] = figures.fold([f64::INFINITY, f64::NEG_INFINITY], widen);
        high - low
    }

    /// The work done on the handle over whole cycles, as a damping in N·s/m whose sign is reversed.
    /// `force` gives the wrench on the way to an entry.
    fn negative_damping(
        &self,
        axis: usize,
        [from, to]: [usize; 2],
        force: impl Fn(usize) -> f64,
    ) -> f64 {
        let position = |at: usize| self.history[at].position[axis];
        let (mut work, mut friction) = (0.0, 0.0);
        for at in from + 1..=to {
            let moved = position(at) - position(at - 1);
            work += force(at) * moved;
            friction += moved * moved / STEP;
        }
        // Closing the last cycle leaves out the energy that the spring held at either end.
        let held =
            self.history[from].prompt_force[axis].midpoint(self.history[to].prompt_force[axis]);
        (work - held * (position(to) - position(from))) / friction
    }

    /// Whether the scene is the source, as a motor is: it does work on the proxy, and the wrench
    /// would pass that on even with no delay. The ticks' own lag can fake either sign, but not both.
    fn is_driven_by_scene(&self, axis: usize, span: [usize; 2]) -> bool {
        let prompt = |at: usize| self.history[at].prompt_force[axis];
        let passed_on = self.negative_damping(axis, span, |at| prompt(at - 1).midpoint(prompt(at)));
        let [early, late] = span.map(|at| self.history[at].scene_work[axis]);
        let vibrates = self.range(span[0], |it| it.vibration) > 0.0;
        passed_on > self.friction / 2.0 && (vibrates || late - early > LEAST_WORK)
    }

    /// Whether the proxy moves with the swings while it bears on something, as on a shaking table.
    fn is_pushed(&self, axis: usize, swings: &Swings) -> bool {
        self.span(swings).is_some_and(|span| {
            let [early, late] = span.map(|at| self.history[at].pushed[axis]);
            let way = swings.size * (span[1] - span[0]) as f64 * 2.0 / swings.period;
            late - early > 0.3 * way
        })
    }

    /// A small swing that is so smooth that it shows no delay, and outlasts any purpose.
    fn wobble(&mut self, axis: usize) -> Option<Oscillation> {
        let swings = self.axes[axis].lasting(LONG_FIT.0)?;
        let span @ [from, _] = self.span(&swings)?;
        let is_wobble = self.range(from, |it| it.force[axis])
            > FELT + 4.0 * self.range(from, |it| it.vibration)
            && (0..3).all(|axis| self.range(from, |it| it.position[axis]) < WOBBLE_SIZE)
            && swings.period * STEP * WOBBLE_RATE < 1.0
            // A tap lets go of the wall, and a shaken tool touches none.
            && self.history.range(from..).any(|it| it.touching)
            && (self.history.range(from..)).all(|it| it.force.norm() > FELT / 2.0)
            && !self.is_driven_by_scene(axis, span);
        is_wobble.then_some(())?;
        let [first, last] = &mut self.axes[axis].wobble;
        if *last == 0 || (self.count - *last) as f64 * STEP > 1.0 {
            *first = swings.span[0];
        }
        *last = self.count;
        ((*last - *first) as f64 * STEP > WOBBLE_TIME).then(|| swings.oscillation(None))
    }

    fn buzz(&self, axis: usize, gains: &Gains) -> Option<Oscillation> {
        let turns = &self.axes[axis];
        let is_recent = |turn: &&(u64, f64)| (self.count - turn.0) as f64 * STEP < BUZZ_TIME;
        let recent = turns.past.iter().filter(is_recent).count();
        let swings = turns.lasting(recent.next_multiple_of(2).max(BUZZ_TURNS))?;
        let (hertz, span @ [from, to]) = (1.0 / (swings.period * STEP), self.span(&swings)?);
        // A knock at the start must not lend its force to the encoder's flicker after it.
        let force = self.range(from.midpoint(to), |it| it.force[axis]);
        let [stiffness, damping] = match axis < 3 {
            true => [gains.stiffness, gains.damping],
            false => [gains.angular_stiffness, gains.angular_damping]
                .map(|gain| gain / (self.lever * self.lever)),
        };
        // Passivity control can double the damper, and a guide the spring.
        let own_force = 2.0 * stiffness.hypot(damping * TAU * hertz) * swings.size;
        let travel = (0..6).map(|it| self.range(from, |entry| entry.position[it]));
        let acceleration = (TAU * hertz).powi(2) * swings.size / 2.0;
        let is_buzz = (hertz > BUZZ_RATE || acceleration > BUZZ_ACCELERATION)
            && !self.is_pushed(axis, &swings)
            && force > FELT + 4.0 * self.range(from, |it| it.vibration)
            && force < own_force
            && travel.fold(0.0, f64::max) < 0.002 + 4.0 * swings.size
            && !self.is_driven_by_scene(axis, span);
        is_buzz.then(|| swings.oscillation(None))
    }

    /// Fits the last `turns` swings, if they are lasting and can be felt.
    fn fit(
        &self,
        axis: usize,
        (turns, search): (usize, Search),
        latency: f64,
    ) -> Option<(Swings, DelayFit)> {
        let swings = self.axes[axis].lasting(turns)?;
        let [from, _] = self.span(&swings)?;
        (self.range(from, |it| it.force[axis]) > FELT).then_some(())?;
        let since =
            |first| (self.history.range(first..)).map(|it| [it.position[axis], it.force[axis]]);
        let expected = (latency / STEP).round() as usize;
        let fit = fit_delay(since, from, swings.period, search, expected)?;
        Some((swings, fit))
    }

    /// [`Self::negative_damping`] over these swings, for a wrench that is `delay` entries late.
    fn power(&self, axis: usize, swings: &Swings, delay: usize) -> f64 {
        let late = |at: usize| self.history[at.saturating_sub(delay)].force[axis];
        self.span(swings)
            .map_or(0.0, |span| self.negative_damping(axis, span, late))
    }

    /// A swing whose last two cycles prove a delay that the gains do not allow for.
    fn proven_swing(&self, axis: usize, latency: f64) -> Option<Oscillation> {
        let (swings, fit) = self.fit(axis, QUICK_FIT, latency)?;
        let is_proven = fit.explained > PROOF[0]
            && fit.advantage > PROOF[1]
            && is_unforeseen(fit.delay, latency)
            && self.power(axis, &swings, fit.delay) > self.friction / 2.0;
        is_proven.then(|| swings.oscillation(Some(fit.delay)))
    }

    /// A swing that the coupling seems to keep going, which only its lasting can confirm.
    fn likely_swing(&self, axis: usize, exchange: &Exchange) -> Option<Oscillation> {
        // A round trip that is known is evidence against another.
        let (latency, doubt) = (exchange.latency, if exchange.is_timed { 2.0 } else { 1.0 });
        let (swings, fit) = self.fit(axis, LONG_FIT, latency)?;
        let is_active = match is_unforeseen(fit.delay, latency) {
            true => self.power(axis, &swings, fit.delay) > 0.0 && fit.advantage > doubt,
            // The fit is good to an entry, and a passive coupling must get the benefit of that doubt.
            false => {
                self.power(axis, &swings, fit.delay.max(1) - 1) > self.friction
                    && !self.is_pushed(axis, &swings)
            }
        };
        let is_likely = is_active
            && fit.explained > LIKELY
            && !self.is_driven_by_scene(axis, self.span(&swings)?);
        is_likely.then(|| swings.oscillation(Some(fit.delay)))
    }
}

/// Whether a delay, in entries, is well beyond the `latency` that the gains allow for.
fn is_unforeseen(delay: usize, latency: f64) -> bool {
    delay as f64 * STEP > 1.5 * latency + 5.0 * STEP
}
