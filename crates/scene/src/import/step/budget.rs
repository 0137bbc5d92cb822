//! Limits on the work and memory of meshing a STEP file, a few lines of which could ask for any.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::import::source::{Source, check_count};

/// Work is counted in steps of roughly one control point. Ordinary faces take a few hundred for
/// each triangle, and free-form ones a few thousand.
const STEPS_PER_TRIANGLE: usize = 1000;

pub(super) struct Budget {
    most_triangles: usize,
    room: usize,
    steps: AtomicUsize,
    triangles: AtomicUsize,
}

impl Budget {
    pub(super) fn new(source: &Source) -> Self {
        Self {
            most_triangles: source.most_triangles,
            room: source.room,
            steps: AtomicUsize::new(0),
            triangles: AtomicUsize::new(0),
        }
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), String> {
        let steps = steps.min(self.most_steps() + 1);
        self.steps.fetch_add(steps, Ordering::Relaxed);
        self.check()
    }

    /// Counts triangles that are about to be made, or as much memory.
    pub(super) fn hold(&self, triangles: usize) -> Result<(), String> {
        let triangles = triangles.min(self.most_triangles + 1);
        self.triangles.fetch_add(triangles, Ordering::Relaxed);
        self.check()
    }

    /// Refuses at once what is bound to take too many triangles.
    pub(super) fn expect(&self, triangles: f64) -> Result<(), String> {
        match triangles <= self.most_triangles.min(self.room) as f64 {
            true => Ok(()),
            false if triangles.is_nan() => self.hold(usize::MAX),
            false => self.hold(triangles.ceil() as usize),
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let most = self.most_triangles;
        if self.triangles.load(Ordering::Relaxed) > most
            || self.steps.load(Ordering::Relaxed) > self.most_steps()
        {
            return Err(format!(
                "takes more than {most} triangles, or the work of as many; raise the chord tolerance, or export a part of it"
            ));
        }
        let triangles = self.triangles.load(Ordering::Relaxed);
        check_count(triangles, [usize::MAX, self.room], "triangles")
    }

    fn most_steps(&self) -> usize {
        STEPS_PER_TRIANGLE * self.most_triangles
    }
}
