//! Takes a follower along a tool's own path, as fast as its limits allow.
//!
//! It never leaves the path, so it crosses nothing that the tool did not. The tool may stop dead at
//! any tick, so the follower stays far enough behind to brake.

use std::sync::Arc;

use tangere_engine::haptics::fixtures::Region;

use super::braking::Cursor;
use super::path::{Path, Sweep};
use super::step::Step;
use crate::server::mirror::history::{Axis, Configuration};

/// A path that grows to more segments than this is given up, which bounds a follower's memory,
const MAX_SEGMENTS: usize = 1 << 15;
/// and so is one that is more than this many seconds behind the tool.
const MAX_LAG: f64 = 30.0;

pub(super) struct Limiter {
    path: Path,
    /// In the units of [`Path`], in which the limit of acceleration is 1.
    speed: f64,
    /// The last tick's motion, in those units.
    moved: Step,
    /// Once the path has been given up, the one that the follower leaps to when it has stopped.
    after_jump: Option<Path>,
    pub(super) jumps: u64,
}

impl Limiter {
    pub(super) fn new(path: Path) -> Self {
        Self {
            path,
            speed: 0.0,
            moved: Step::default(),
            after_jump: None,
            jumps: 0,
        }
    }

    pub(super) fn configuration(&self) -> Configuration {
        self.path.configuration()
    }

    /// Those of the follower's configuration.
    pub(super) fn axes(&self) -> &[Axis] {
        &self.path.axes
    }

    /// The path that is being added to.
    pub(super) fn newest(&self) -> &Path {
        self.after_jump.as_ref().unwrap_or(&self.path)
    }

    /// The seconds from when the tool was at the follower's pose to the end of `tick`.
    pub(super) fn lag(&self, tick: u64) -> f64 {
        (self.path.segments.front()).map_or(0.0, |it| {
            ((tick + 1 - it.tick) as f64 - self.path.taken / it.length) * self.path.period
        })
    }

    /// Adds a pose that the tool was swept to.
    pub(super) fn extend(&mut self, to: &Configuration, sweep: Sweep) {
        let path = self.after_jump.as_mut().unwrap_or(&mut self.path);
        path.extend(to, sweep);
        if path.segments.len() > MAX_SEGMENTS || self.lag(sweep.tick) > MAX_LAG {
            self.jump(to.clone(), self.newest().axes.clone());
        }
    }

    /// Adds a pose to which no way is known.
    pub(super) fn jump(&mut self, to: Configuration, axes: Arc<[Axis]>) {
        self.after_jump = Some(self.path.restarted((to, axes)));
    }

    /// Gives up a path that a new obstacle may block, if the follower can stop before it.
    /// `radius` is the tool's, about its centre of mass.
    pub(super) fn avoid(&mut self, obstacle: &Region, radius: f64) {
        let braking = self.speed * (self.speed + self.path.period) / 2.0;
        let (path, from) = (self.after_jump.as_ref()).map_or((&self.path, braking), |it| (it, 0.0));
        if path.meets(obstacle, radius, from) {
            self.jump(path.end.clone(), path.axes.clone());
        }
    }

    /// Goes on from rest.
    pub(super) fn halt(&mut self) {
        (self.speed, self.moved) = Default::default();
    }

    /// Moves on by one tick. While `paused` it brakes, and then stays.
    pub(super) fn step(&mut self, paused: bool) {
        if self.speed == 0.0
            && let Some(path) = self.after_jump.take()
        {
            (self.path, self.jumps) = (path, self.jumps + 1);
            return;
        }
        let (dt, cursor) = (self.path.period, Cursor::new(&self.path, self.moved));
        let slowest = (self.speed - dt).max(0.0);
        let wanted = match paused || self.after_jump.is_some() {
            true => slowest,
            false => self.fastest().max(slowest),
        };
        // Through jitter, only the chords' bends are slowed for.
        let braking = wanted * (wanted + 2.0 * dt) / 2.0;
        let jitters = (self.path.ahead().take_while(|it| it.0 <= braking)).any(|it| it.1.jitters);
        let distance = match cursor.shortest_step() {
            _ if jitters => wanted * dt,
            Some(shortest) => cursor.longest_step(shortest, wanted * dt),
            None => slowest * dt,
        };
        (self.speed, self.moved) = (distance / dt, cursor.after(distance).moved);
        self.path.advance(distance);
    }

    /// The highest speed for this tick from which every limit ahead can be met, if bends take
    /// nothing from braking.
    fn fastest(&self) -> f64 {
        let dt = self.path.period;
        let slowing_to = |limit: f64, distance: f64| {
            let braked = ((limit - dt / 2.0).powi(2) + 2.0 * distance.max(0.0)).sqrt() - dt / 2.0;
            braked.max(limit)
        };
        let (mut fastest, mut end) = (self.speed + dt, 0.0);
        for (start, segment) in self.path.ahead() {
            if start > fastest * (fastest + 2.0 * dt) / 2.0 {
                return fastest;
            }
            // A sharp corner takes a tick at rest, as the path's end does.
            let is_ahead = start > 0.0 || start == 0.0 && self.speed > 0.0;
            if is_ahead && segment.max_entry_speed < dt {
                break;
            }
            fastest = fastest.min(slowing_to(segment.max_speed, start));
            if is_ahead {
                fastest = fastest.min(slowing_to(segment.max_entry_speed, start));
            }
            end = start + segment.length;
        }
        // The speed from which whole ticks of braking end exactly there.
        let ticks = (slowing_to(0.0, end) / dt).floor();
        fastest.min(end / ((ticks + 1.0) * dt) + ticks * dt / 2.0)
    }
}
