//! The work counter. Work is capped by counts and never by a clock, so runs are reproducible.

/// What work is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Testing the boxes of two trees.
    Descent,
    /// Testing triangles in single precision.
    Leaves,
    /// Finding times of impact in double precision.
    Proofs,
    /// Making contacts, and carrying them along.
    Contacts,
    Solver,
}

impl Stage {
    pub const ALL: [Self; 5] = [
        Self::Descent,
        Self::Leaves,
        Self::Proofs,
        Self::Contacts,
        Self::Solver,
    ];
}

/// Work done and allowed. A unit is about ten nanoseconds of a current processor.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub used: u64,
    pub cap: u64,
    /// What is being done, and the work used when that began.
    stage: (Stage, u64),
    by_stage: [u64; Stage::ALL.len()],
}

impl Work {
    /// One box or triangle against eight.
    pub(super) const BOXES: u64 = 4;
    /// One prism against eight triangles.
    pub(super) const PRISM: u64 = 2;
    /// Eight pairs of triangles on all their axes.
    pub(super) const PAIRS: u64 = 20;
    /// The distance between two triangles in double precision.
    pub(super) const EXACT: u64 = 40;
    /// The distance between two features in double precision.
    pub(super) const FEATURE: u64 = 6;

    pub fn capped(cap: u64) -> Self {
        Self {
            used: 0,
            cap,
            stage: (Stage::Solver, 0),
            by_stage: Default::default(),
        }
    }

    /// Books the work from now on to `stage`.
    #[inline(always)]
    pub(crate) fn enter(&mut self, stage: Stage) {
        let (ended, began) = std::mem::replace(&mut self.stage, (stage, self.used));
        self.by_stage[ended as usize] += self.used - began;
    }

    /// The work of each stage so far.
    pub(crate) fn by_stage(mut self) -> [u64; Stage::ALL.len()] {
        self.enter(Stage::Solver);
        self.by_stage
    }

    #[inline(always)]
    pub fn add(&mut self, units: u64) {
        self.used += units;
    }

    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.used >= self.cap
    }
}
