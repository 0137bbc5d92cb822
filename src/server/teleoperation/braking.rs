//! Keeps a follower's acceleration within its limit at every tick, bends included.
//!
//! A step is taken only if the follower can brake to rest after it, tick by tick along the path.
//! So the hardest braking is always safe, however the path goes on. Units are those of [`Path`].

use super::path::Path;
use super::step::Step;

/// Braking may take this many ticks, which bounds the work of planning it.
const MOST_TICKS: usize = 2048;
/// The halvings in the search for the longest safe step.
const HALVINGS: usize = 7;

/// The follower at the end of a tick.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    path: &'a Path,
    /// Its segment, and how far along that it is.
    index: usize,
    taken: f64,
    /// Its motion in that tick.
    pub(super) moved: Step,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(path: &'a Path, moved: Step) -> Self {
        let (index, taken) = (0, path.taken);
        Self {
            path,
            index,
            taken,
            moved,
        }
    }

    /// One tick later, in which it has gone this far.
    pub(super) fn after(mut self, mut distance: f64) -> Self {
        self.moved = Step::default();
        while let Some(segment) = self.path.segments.get(self.index) {
            let left = segment.length - self.taken;
            self.moved = self.moved + segment.direction * distance.min(left);
            if distance < left {
                self.taken += distance;
                break;
            }
            (self.index, self.taken, distance) = (self.index + 1, 0.0, distance - left);
        }
        self
    }

    /// The most by which two ticks' motions may differ, with room for rounding.
    fn most_change(&self) -> f64 {
        self.path.period.powi(2) * (1.0 + 1e-8)
    }

    /// The distance that it goes in the next tick if it brakes as hard as it may. `None` means
    /// that it is too fast for the path.
    pub(super) fn shortest_step(&self) -> Option<f64> {
        let (radius, mut change) = (self.most_change(), self.moved * -1.0);
        if change.norm() <= radius {
            return Some(0.0);
        }
        // Where the path first enters the ball of motions that are within the limit.
        let (mut distance, mut taken) = (0.0, self.taken);
        for segment in self.path.segments.range(self.index..) {
            let (way, left) = (&segment.direction, segment.length - taken);
            let [a, b] = [way.dot(way), way.dot(&change)];
            let entry = (-b - (b * b - a * (change.dot(&change) - radius * radius)).sqrt()) / a;
            if (0.0..=left).contains(&entry) {
                return Some(distance + entry);
            }
            (change, distance, taken) = (change + *way * left, distance + left, 0.0);
            if distance > 2.0 * self.moved.norm() {
                break;
            }
        }
        None
    }

    /// The longest step between these that is safe, as the `shortest` is.
    pub(super) fn longest_step(&self, shortest: f64, longest: f64) -> f64 {
        if longest <= shortest || self.is_safe(longest) {
            return longest.max(shortest);
        }
        let halve = |[safe, too_long]: [f64; 2], _| {
            let middle = safe.midpoint(too_long);
            if self.is_safe(middle) {
                [middle, too_long]
            } else {
                [safe, middle]
            }
        };
        (0..HALVINGS).fold([shortest, longest], halve)[0]
    }

    fn is_safe(&self, distance: f64) -> bool {
        let mut next = self.after(distance);
        if (next.moved - self.moved).norm() > self.most_change() {
            return false;
        }
        for _ in 0..MOST_TICKS {
            match next
                .shortest_step()
                .filter(|_| self.path.allows_speed(&next.moved))
            {
                Some(0.0) => return true,
                Some(distance) => next = next.after(distance),
                None => break,
            }
        }
        false
    }
}
