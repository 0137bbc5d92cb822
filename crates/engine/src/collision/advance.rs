//! Time of impact of two triangles along a path, by conservative advancement.
//!
//! The closest direction is found at both ends of an interval and interpolated between them.
//! Along it, the gap of each of the nine pairs of corners is a quadratic in time, and the least of
//! those bounds the gap of every vertex-face and edge-edge pair at once. A fixed plane would do
//! too, but needs many more intervals under a rod that pivots.

use super::Work;
use super::features::{Approach, Triangle, closest};
use super::gaps::Gaps;
use super::path::{Path, Placement};

/// A pair that is not settled by this many trials stops where it is proven clear.
const TRIALS: usize = 32;

/// The moving triangle at one time.
pub(super) struct Moment {
    pub(super) time: f64,
    pub(super) corners: Triangle,
    pub(super) approach: Approach,
}

/// Two triangles, each in its own shape's frame, and the roundings of both together.
pub(super) struct Pair {
    pub(super) triangles: [Triangle; 2],
    pub(super) rounding: f64,
}

impl Pair {
    pub(super) fn moment(&self, time: f64, placement: &Placement, work: &mut Work) -> Moment {
        work.add(Work::EXACT);
        let corners = placement.triangle(&self.triangles[0]);
        Moment {
            time,
            corners,
            approach: closest([&corners, &self.triangles[1]]),
        }
    }

    /// A lower bound on the gap between two moments.
    pub(super) fn least_gap(&self, from: &Moment, to: &Moment, sag: f64) -> f64 {
        let (first, last) = (from.approach.direction(), to.approach.direction());
        let mut least = f64::INFINITY;
        for (early, late) in from.corners.iter().zip(&to.corners) {
            for still in &self.triangles[1] {
                let (early, late) = (early - still, late - still);
                // Bernstein coefficients. The sag is nothing at the ends, so it joins the middle.
                let (start, end) = (first.dot(&early), last.dot(&late));
                let middle = (first.dot(&late) + last.dot(&early)) / 2.0 - 2.0 * sag;
                least = least.min(start).min(end);
                if middle < start.min(end) {
                    least =
                        least.min(start - (start - middle).powi(2) / (start + end - 2.0 * middle));
                }
            }
        }
        least - self.rounding
    }

    /// Guesses how much of an interval passes before the gap closes to `aim`.
    fn share_before(&self, aim: f64, from: &Moment, to: &Moment) -> f64 {
        let normal = from.approach.direction();
        let level = normal.dot(&from.approach.points[1]) + self.rounding + aim;
        let shares = from
            .corners
            .iter()
            .zip(&to.corners)
            .filter_map(|(early, late)| {
                let (early, late) = (normal.dot(early) - level, normal.dot(late) - level);
                (early > 0.0 && late < 0.0).then(|| early / (early - late))
            });
        shares.reduce(f64::min).map_or(0.5, |share| share.min(0.9))
    }

    /// The time before `horizon` at which the pair must stop, if there is one.
    pub(super) fn stop(
        &self,
        path: &Path,
        horizon: f64,
        end: &Placement,
        gaps: &mut Gaps,
        work: &mut Work,
    ) -> Option<f64> {
        let mut clear = self.moment(0.0, &path.ends[0], work);
        let starting = self.least_gap(&clear, &clear, 0.0);
        if starting <= 0.0 {
            return Some(0.0);
        }
        let floor = gaps.floor(starting);
        // Stopping a little above the floor lets the pairs beside this one be culled, not proven.
        let room = starting.min(gaps.rest) - floor;
        let (aim, near_enough) = (floor + 0.25 * room, floor + 0.45 * room);

        // Most pairs are cleared by the plane that parts them at the start.
        let corners = end.triangle(&self.triangles[0]);
        if self.least_gap(&clear, &Moment { corners, ..clear }, path.sag(horizon)) >= floor {
            return None;
        }
        let mut time = horizon;
        for _ in 0..TRIALS {
            let placement = if time == horizon { *end } else { path.at(time) };
            let trial = self.moment(time, &placement, work);
            let span = time - clear.time;
            if self.least_gap(&clear, &trial, path.sag(span)) >= floor {
                if time == horizon {
                    return None;
                }
                let closing = trial.approach.squared < clear.approach.squared;
                if closing && trial.approach.distance() - self.rounding <= near_enough {
                    return Some(time);
                }
                clear = trial;
                time = horizon.min(time + 2.0 * span);
                continue;
            }
            time = clear.time + span * self.share_before(aim, &clear, &trial);
        }
        Some(clear.time)
    }
}
