//! The gaps that a pair of shapes keeps: where it rests, where contacts are made and dropped, and
//! where a sweep stops. All follow the resting gap, which is the skin unless a fit needs less.

use serde::{Deserialize, Serialize};

/// The least resting gap, in metres. A part with this much room on every side goes in.
pub const TIGHTEST: f64 = 3e-7;
/// Surfaces closer than this, in metres, are drawn coincident. Motion never brings them so close.
pub const COINCIDENT: f64 = 5e-8;
/// Surfaces never come closer than this share of their least resting gap, unless they were placed so.
const LIMIT: f64 = 0.25;
/// Motion stops before the gap closes to this share of the resting gap.
pub(super) const FLOOR: f64 = 0.5;
/// A contact is made when the gap closes to this share of the resting gap. Being under one, it
/// spares a flat face that slides on another from having its triangles looked at.
const NOTICE: f64 = 0.82;
/// An unloaded contact is kept up to this many times the scale, to meet a part that rattles.
const KEEP: f64 = 4.0;
/// One on a border is kept up to this many resting gaps, since farther off it would block a clear
/// way past. A pair that has just tightened is allowed half as much again.
const KEEP_BORDER: f64 = 1.1;
/// A pair must move for this many ticks after it tightens before it may widen,
const SETTLING: u16 = 100;
/// four times as long whenever widening has met a wall, up to this many,
const LONGEST_SETTLING: u16 = 1600;
/// and for this many between one try and the next.
const RETRY: u16 = 8;
/// A knock is remembered for this many ticks, after those before it. A pair rattles while it
/// remembers more than three.
const KNOCK: u8 = 32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gaps {
    skin: f64,
    /// Where the surfaces rest.
    pub rest: f64,
    limit: f64,
    /// Whether `limit` stays as it is when `rest` falls.
    keeps_limit: bool,
    /// The least that `rest` may be.
    tightest: f64,
    /// Ticks of motion until it may widen.
    wait: u16,
    settling: u16,
    has_widened: bool,
    /// Whether the gap alone held the pair back during the last tick.
    was_pinched: bool,
    /// Whether it has just tightened for that, so that its contacts are of a rim that it now clears.
    is_freed: bool,
    /// Ticks until its knocks are forgotten.
    knocks: u8,
}

impl Gaps {
    pub(super) fn new(skin: f64) -> Self {
        Self {
            skin,
            rest: skin,
            limit: LIMIT * skin,
            keeps_limit: false,
            tightest: TIGHTEST.min(skin / 3.0),
            wait: 0,
            settling: SETTLING,
            has_widened: false,
            was_pinched: false,
            is_freed: false,
            knocks: 0,
        }
    }

    pub(super) fn reset(&mut self) {
        *self = Self::new(self.skin);
    }

    /// Keeps the surfaces a quarter of a skin apart however tight their fit.
    pub(crate) fn keep_limit(&mut self) {
        (self.keeps_limit, self.tightest) = (true, 1.3 * self.limit);
    }

    /// The length that stands for the skin in the tolerances of a solve.
    pub(crate) fn scale(&self) -> f64 {
        self.skin.min(3.0 * self.rest)
    }

    pub(super) fn notice(&self) -> f64 {
        NOTICE * self.rest
    }

    /// The gap at which a contact is dropped, if it is `useful` or if it is not.
    pub(super) fn kept(&self, useful: bool) -> f64 {
        match useful {
            true => KEEP * self.scale(),
            false => KEEP_BORDER * self.skin.min(1.5 * self.rest),
        }
    }

    /// Triangles that stay this far apart need no proof.
    pub(super) fn safe(&self) -> f64 {
        (FLOOR * self.rest).max(self.limit)
    }

    /// The least gap allowed, during one sweep, to triangles that start this far apart.
    pub(super) fn floor(&mut self, starting: f64) -> f64 {
        if starting < 0.9 * self.limit {
            self.limit = starting / 2.0;
            self.tightest = self.tightest.min(1.3 * self.limit);
        }
        // Always a hair under the start, or triangles at the limit could never part again.
        (self.safe().min(0.8 * starting).max(self.limit)).min(starting * (1.0 - 1e-6))
    }

    pub(crate) fn is_tight(&self) -> bool {
        self.rest < self.skin
    }

    /// Lowers the resting gap towards `rest`, and returns whether it changed.
    pub(crate) fn tighten(&mut self, rest: f64) -> bool {
        let before = self.rest;
        self.rest = rest.max(self.tightest).min(before);
        self.wait = self.settling;
        if !self.keeps_limit {
            self.limit = self.limit.min(LIMIT * self.rest);
        }
        self.rest != before
    }

    /// Tightens by a factor, because the pair has no room for its gap.
    pub(crate) fn squeeze(&mut self, factor: f64) -> bool {
        if std::mem::take(&mut self.has_widened) {
            self.settling = LONGEST_SETTLING.min(4 * self.settling);
        }
        self.tighten(factor * self.rest)
    }

    /// Notes the `room` that the pair would have to go on if it had no gap, and returns whether it
    /// tightened for that. Corners that brush past each other do not last a second tick.
    pub(crate) fn pinch(&mut self, room: Option<f64>) -> bool {
        let room = room.filter(|&room| room < self.rest);
        let lasts = std::mem::replace(&mut self.was_pinched, room.is_some());
        self.free(room.filter(|_| lasts))
    }

    /// Tightens to go past a rim that leaves this `room`, and returns whether it did.
    pub(super) fn free(&mut self, room: Option<f64>) -> bool {
        self.is_freed = room.is_some_and(|room| room < self.rest && self.tighten(room / 2.0));
        self.is_freed
    }

    /// Whether it has tightened for a pinch since this was last asked.
    pub(super) fn take_freed(&mut self) -> bool {
        std::mem::take(&mut self.is_freed)
    }

    /// Counts a sweep that a new contact cut short.
    pub(super) fn note_knock(&mut self) {
        self.knocks = self.knocks.saturating_add(KNOCK);
    }

    /// Counts a tick, and returns whether the pair is being knocked about.
    pub(crate) fn rattles(&mut self) -> bool {
        self.knocks = self.knocks.saturating_sub(1);
        self.knocks > 3 * KNOCK
    }

    /// Counts a tick in which the pair moved.
    pub(crate) fn note_motion(&mut self) {
        self.wait = self.wait.saturating_sub(1);
    }

    pub(crate) fn may_widen(&self) -> bool {
        self.is_tight() && self.wait == 0
    }

    /// Ends a try at widening, which raises the resting gap by this factor.
    pub(crate) fn widen(&mut self, factor: f64) {
        (self.rest, self.wait) = (self.skin.min(self.rest * factor), RETRY);
        self.has_widened = self.is_tight();
        if !self.is_tight() {
            self.settling = SETTLING;
        }
    }
}
