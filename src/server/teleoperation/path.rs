//! The part of a tool's path that a follower has yet to take, with the speed that each piece allows.
//!
//! Lengths combine travel, turn and the motion of each joint, each divided by its limit of acceleration. So a length is in
//! s², a speed along the path is in s, and an acceleration of 1 is at the limits.

use std::collections::VecDeque;
use std::sync::Arc;

use tangere_engine::collision::Move;
use tangere_engine::haptics::fixtures::Region;
use tangere_engine::math::{Twist, Vector, place};

use super::step::Step;
use crate::server::mirror::history::{Axis, Configuration};

/// Bends are also measured between chords of this many metres, or else of this many radians, which
/// see through jitter.
const CHORD: [f64; 2] = [1e-3, 1e-2];
/// A path jitters while it has zigzagged beyond the limits this often within about so many seconds.
/// A follower that slowed for each zigzag of a noisy sensor would fall ever further behind.
const JITTER: (f64, f64) = (6.0, 0.5);
/// Obstacles make a smooth hand's tool zigzag too, though only for moments. So until the path
/// jitters, a zigzag in contact counts for this much.
const CONTACT_WEIGHT: f64 = 0.02;
/// Unless it is told otherwise, a joint may reach its top speed in this many seconds.
const RUN_UP: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) speed: f64,
    pub(super) acceleration: f64,
    pub(super) angular_speed: f64,
    pub(super) angular_acceleration: f64,
    pub(super) joint_acceleration: Option<f64>,
}

impl Limits {
    /// An axis's top speed and acceleration.
    fn of(&self, axis: &Axis) -> [f64; 2] {
        let [speed, acceleration] = match axis.max_velocity {
            Some(speed) => [speed, speed / RUN_UP],
            None if axis.index < 3 => [self.speed, self.acceleration],
            None => [self.angular_speed, self.angular_acceleration],
        };
        [speed, self.joint_acceleration.unwrap_or(acceleration)]
    }
}

fn between(from: &Configuration, to: &Configuration) -> Step {
    let axes = from
        .positions
        .iter()
        .zip(&to.positions)
        .map(|(from, to)| to - from);
    Step::new(&Twist::between(&from.pose, &to.pose), axes)
}

/// When the tool was swept to a pose, and whether it was in contact then.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) tick: u64,
    pub(super) touches: bool,
}

/// One sweep of the tool, which the world has proven clear.
pub(super) struct Segment {
    motion: Move,
    /// Where the axes stand at its start.
    positions: Vec<f64>,
    pub(super) length: f64,
    /// Its motion for each unit of its length.
    pub(super) direction: Step,
    pub(super) jitters: bool,
    pub(super) max_speed: f64,
    /// For the bend at its start.
    pub(super) max_entry_speed: f64,
    /// The tick in which the tool took it.
    pub(super) tick: u64,
}

/// Counts the bends that are too sharp for the tool's own speed, and undo the one before.
#[derive(Default)]
struct Zigzags {
    /// The newest segment's direction and sweep.
    last: Option<(Step, Sweep)>,
    /// The newest such bend.
    bend: Step,
    recent: f64,
}

impl Zigzags {
    /// Whether the path jitters at this segment.
    fn note(&mut self, segment: &Segment, sweep: Sweep, period: f64) -> bool {
        // The bends within one tick are those of obstacles.
        let last = self.last.replace((segment.direction, sweep));
        if let Some((before, last)) = last.filter(|it| it.1.tick < sweep.tick) {
            let seconds = (sweep.tick - last.tick) as f64 * period;
            let (bend, speed) = (segment.direction - before, segment.length / seconds);
            self.recent = (self.recent * (-seconds / JITTER.1).exp()).min(2.0 * JITTER.0);
            if bend.norm() * speed > period && speed <= segment.max_speed {
                let is_doubtful = (last.touches || sweep.touches) && self.recent <= JITTER.0;
                let weight = if is_doubtful { CONTACT_WEIGHT } else { 1.0 };
                self.recent += weight * f64::from(bend.dot(&self.bend) < 0.0);
                self.bend = bend;
            }
        }
        self.recent > JITTER.0
    }
}

pub(super) struct Path {
    limits: Limits,
    pub(super) axes: Arc<[Axis]>,
    /// Of a tick, in s.
    pub(super) period: f64,
    /// The tool's centre of mass, about which it turns, in its own frame.
    centre: Vector,
    pub(super) segments: VecDeque<Segment>,
    /// How far the follower is along the first segment.
    pub(super) taken: f64,
    pub(super) end: Configuration,
    /// Where the chord that is being gathered starts, and how many segments it has.
    chord: (Configuration, usize),
    /// Of the chord before that.
    direction: Option<Step>,
    zigzags: Zigzags,
}

impl Path {
    pub(super) fn new(
        (start, axes): (Configuration, Arc<[Axis]>),
        centre: Vector,
        limits: Limits,
        period: f64,
    ) -> Self {
        Self {
            limits,
            axes,
            period,
            centre,
            segments: VecDeque::new(),
            taken: 0.0,
            end: start.clone(),
            chord: (start, 0),
            direction: None,
            zigzags: Zigzags::default(),
        }
    }

    /// A path of the same tool that starts elsewhere.
    pub(super) fn restarted(&self, start: (Configuration, Arc<[Axis]>)) -> Self {
        Self::new(start, self.centre, self.limits, self.period)
    }

    /// Where the follower is.
    pub(super) fn configuration(&self) -> Configuration {
        let Some(first) = self.segments.front() else {
            return self.end.clone();
        };
        let (next, share) = (self.segments.get(1), self.taken / first.length);
        let ends = first
            .positions
            .iter()
            .zip(next.map_or(&self.end.positions, |it| &it.positions));
        Configuration {
            pose: first.motion.at(share),
            positions: ends.map(|(from, to)| from + (to - from) * share).collect(),
        }
    }

    /// Each of a step's axes, with its top speed and acceleration.
    fn limited<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = (f64, [f64; 2])> {
        (step.axes().iter().copied()).zip(self.axes.iter().map(|it| self.limits.of(it)))
    }

    /// A step in the path's own units.
    fn scaled(&self, step: &Step) -> Step {
        let Twist { linear, angular } = step.twist();
        let twist = Twist {
            linear: linear / self.limits.acceleration,
            angular: angular / self.limits.angular_acceleration,
        };
        Step::new(
            &twist,
            self.limited(step)
                .map(|(moved, [_, acceleration])| moved / acceleration),
        )
    }

    /// How many chords long a step is.
    fn chords(&self, step: &Step) -> f64 {
        let (twist, axes) = (step.twist(), step.axes().iter().zip(&*self.axes));
        let own = (twist.linear.norm() / CHORD[0]).max(twist.angular.norm() / CHORD[1]);
        axes.fold(own, |most, (moved, axis)| {
            most.max(moved.abs() / CHORD[axis.index / 3])
        })
    }

    pub(super) fn extend(&mut self, to: &Configuration, sweep: Sweep) {
        let step = between(&self.end, to);
        let (twist, scaled) = (step.twist(), self.scaled(&step));
        // The frame's origin curves as it turns about the centre of mass.
        let turn = twist.angular.norm();
        let travel = twist.linear.norm() + turn * turn * self.centre.norm() / 2.0;
        let length =
            (travel / self.limits.acceleration).hypot(turn / self.limits.angular_acceleration);
        let length = scaled
            .axes()
            .iter()
            .fold(length, |length, it| length.hypot(*it));
        if *to == self.end || length == 0.0 {
            return;
        }
        if self.chords(&step) >= 1.0 {
            self.close_chord();
        }
        let pivot = place(&self.end.pose, &self.centre);
        let seconds = (travel / self.limits.speed).max(turn / self.limits.angular_speed);
        let seconds = (self.limited(&step)).fold(seconds, |most, (moved, [speed, _])| {
            most.max(moved.abs() / speed)
        });
        let start = std::mem::replace(&mut self.end, to.clone());
        let mut segment = Segment {
            motion: Move {
                start: start.pose,
                pivot,
                step: Twist {
                    linear: place(&to.pose, &self.centre) - pivot,
                    ..twist
                },
            },
            positions: start.positions,
            length,
            direction: scaled * length.recip(),
            jitters: false,
            max_speed: length / seconds,
            max_entry_speed: f64::INFINITY,
            tick: sweep.tick,
        };
        segment.jitters = self.zigzags.note(&segment, sweep, self.period);
        self.segments.push_back(segment);
        self.chord.1 += 1;
        if self.chords(&between(&self.chord.0, to)) >= 1.0 {
            self.close_chord();
        }
    }

    /// Limits the speed at the start of the newest chord, to suit the bend there.
    fn close_chord(&mut self) {
        let (start, count) = std::mem::replace(&mut self.chord, (self.end.clone(), 0));
        let step = between(&start, &self.end);
        if self.chords(&step) < 0.25 {
            return;
        }
        let scaled = self.scaled(&step);
        let direction = scaled * scaled.norm().recip();
        let before = self.direction.replace(direction);
        let first = self.segments.len().checked_sub(count);
        if let Some((before, first)) = before.zip(first) {
            // The speed on the circle that has these chords, and none at a right angle or more.
            let bend = (direction - before).norm();
            let radius = scaled.norm() / self.chords(&step) / bend;
            self.segments[first].max_entry_speed =
                (radius * (1.0 - bend * bend / 2.0)).max(0.0).sqrt();
        }
    }

    /// Whether one tick's motion keeps the limits of speed.
    pub(super) fn allows_speed(&self, moved: &Step) -> bool {
        let (limits, twist, seconds) = (&self.limits, moved.twist(), self.period * (1.0 + 1e-10));
        twist.linear.norm() * limits.acceleration <= limits.speed * seconds
            && twist.angular.norm() * limits.angular_acceleration <= limits.angular_speed * seconds
            && (self.limited(moved))
                .all(|(moved, [speed, acceleration])| moved.abs() * acceleration <= speed * seconds)
    }

    pub(super) fn advance(&mut self, distance: f64) {
        self.taken += distance;
        // Rounding must not leave it a hair short of a segment's end, or a hair past.
        while let Some(first) = self.segments.front()
            && self.taken >= first.length * (1.0 - 1e-9)
        {
            let beyond = self.taken - first.length;
            self.taken = beyond * f64::from(beyond > first.length * 1e-9);
            self.segments.pop_front();
        }
        if self.segments.is_empty() {
            self.taken = 0.0;
        }
    }

    /// Each segment, with the distance from the follower to its start. The first's is not positive.
    pub(super) fn ahead(&self) -> impl Iterator<Item = (f64, &Segment)> {
        self.segments.iter().scan(-self.taken, |end, segment| {
            let start = std::mem::replace(end, *end + segment.length);
            Some((start, segment))
        })
    }

    /// Whether a ball about the centre of mass could meet a region further on than `distance`.
    pub(super) fn meets(&self, region: &Region, radius: f64, distance: f64) -> bool {
        self.ahead().any(|(start, Segment { motion, length, .. })| {
            let mut share = ((distance - start) / length).max(0.0);
            for _ in 0..64 {
                if share >= 1.0 {
                    return false;
                }
                let gap = region.distance(&(motion.pivot + motion.step.linear * share)) - radius;
                if gap <= 0.0 {
                    break;
                }
                share += gap / motion.step.linear.norm();
            }
            true
        })
    }
}
