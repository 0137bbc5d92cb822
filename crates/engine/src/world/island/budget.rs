//! The work budget of an island's tick.

/// Units of work in a second, roughly.
const UNITS_PER_SECOND: f64 = 1e8;

const MAX_PASSES: usize = 16;
/// Heavy contact needs this many passes to keep up with a brisk hand, whatever they cost.
const ASSURED_PASSES: usize = 3;
/// A whole motion is refined only while the tick is this cheap. The next tick does it anyway.
const POLISH: u64 = 2000;
/// A short step may take this much, about 50 ms. Contact that needs more stops the body.
pub(super) const SHORT_SWEEP: u64 = 5_000_000;
/// Each body of a large island may take this much, since a shorter step would cost it no less.
const BODY_SWEEP: u64 = 1000;
/// An island that takes this many times its period's work has its far bodies wait.
const BEARABLE: u64 = 20;

#[derive(Clone, Copy, Debug)]
pub(in crate::world) struct Budget {
    /// No pass starts after this much.
    pub(in crate::world) passes: u64,
    /// A whole period's work.
    period: u64,
}

impl Budget {
    /// For an island that a hand holds. Each has its own, so that none can disturb another.
    pub(in crate::world) fn held(period: f64) -> Self {
        let period = (period * UNITS_PER_SECOND) as u64;
        Self {
            passes: period * 7 / 10,
            period,
        }
    }

    /// For all the other islands together. With no hand waiting, it is better to be late than to
    /// slow their clocks.
    pub(in crate::world) fn free(period: f64, hands: bool) -> Self {
        let period = (period * UNITS_PER_SECOND) as u64 * if hands { 2 } else { 50 };
        Self {
            passes: period,
            period,
        }
    }

    /// The work allowed to one pass's sweeps of this many bodies, after which a shorter step is tried.
    pub(super) fn sweep(&self, bodies: usize) -> u64 {
        self.period.max(BODY_SWEEP * bodies as u64)
    }

    /// The work allowed to looking ahead: what is left of a fifth of the period.
    pub(super) fn speculation(&self, used: u64) -> u64 {
        (self.period / 5).saturating_sub(used)
    }

    pub(super) fn seconds(&self) -> f64 {
        self.period as f64 / UNITS_PER_SECOND
    }

    /// Some work, as a share of the most that one tick of an island should take.
    pub(super) fn load(&self, used: u64) -> f64 {
        used as f64 / (BEARABLE * self.period).max(SHORT_SWEEP) as f64
    }

    pub(super) fn may_continue(&self, pass: usize, used: u64) -> bool {
        pass + 1 < ASSURED_PASSES || pass + 1 < MAX_PASSES && used < self.passes
    }

    /// Whether another pass like the last would overrun.
    pub(super) fn would_overrun(&self, used: u64, last: u64) -> bool {
        used + last > self.passes
    }

    /// Whether to refine a motion that is already whole.
    pub(super) fn may_polish(&self, pass: usize, used: u64) -> bool {
        pass + 1 < MAX_PASSES && used < POLISH
    }
}
