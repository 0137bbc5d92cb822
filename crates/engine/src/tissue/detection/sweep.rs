//! Time of impact of a vertex and a face, or of two edges, by conservative advancement.
//!
//! Two features are apart while some direction separates all their corners. Each corner-to-corner
//! distance along a direction is linear in time, or quadratic if the direction is interpolated, so
//! a whole interval can be checked at once. Time advances only over intervals that pass. A poor
//! direction may cost iterations or report a contact early, but never misses one.

use super::nearest::{Kind, closest};
use crate::math::Vector;

/// Features are in contact once they are within this multiple of the separation.
pub(super) const NEARLY: f64 = 1.01;
/// Bounds the rounding of a gap, as a share of the largest offset between two corners.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// A pair that is not settled by this many trials is in contact where the proof ends.
const TRIALS: usize = 200;

/// From each corner of the second feature to each of the first.
type Offsets = [Vector; 4];

fn offsets(kind: Kind, &[a, b, c, d]: &[Vector; 4]) -> Offsets {
    match kind {
        Kind::VertexFace => [a - b, a - c, a - d, a - d],
        Kind::EdgeEdge => [a - c, a - d, b - c, b - d],
    }
}

struct Moment {
    time: f64,
    offsets: Offsets,
    normal: Vector,
}

struct Sweep {
    kind: Kind,
    ends: [Offsets; 2],
    /// The gap that a proof must keep.
    floor: f64,
}

impl Sweep {
    fn at(&self, time: f64) -> Moment {
        let [from, to] = &self.ends;
        let offsets = [0, 1, 2, 3].map(|k| from[k] * (1.0 - time) + to[k] * time);
        let [first, second, third, _] = offsets;
        let points = match self.kind {
            Kind::VertexFace => [Vector::zeros(), -first, -second, -third],
            Kind::EdgeEdge => [Vector::zeros(), third - first, -first, -second],
        };
        Moment {
            time,
            offsets,
            normal: closest(self.kind, &points).normal,
        }
    }

    /// The time at which a moment's normal stops separating the features, if it does.
    fn plane_fails(&self, moment: &Moment) -> Option<f64> {
        let shares = (moment.offsets.iter().zip(&self.ends[1])).filter_map(|(now, last)| {
            let [now, last] = [now, last].map(|offset| moment.normal.dot(offset) - self.floor);
            (last <= 0.0).then(|| now / (now - last))
        });
        let share = shares.reduce(f64::min)?;
        Some(moment.time + share * (1.0 - moment.time))
    }

    /// Whether a direction that turns from one moment's to another's keeps the features apart.
    fn is_clear(&self, from: &Moment, to: &Moment) -> bool {
        from.offsets.iter().zip(&to.offsets).all(|(early, late)| {
            // The Bernstein coefficients of the gap above the floor.
            let start = from.normal.dot(early) - self.floor;
            let end = to.normal.dot(late) - self.floor;
            let middle = (from.normal.dot(late) + to.normal.dot(early)) / 2.0 - self.floor;
            start > 0.0 && end > 0.0 && (middle >= 0.0 || middle * middle < start * end)
        })
    }
}

/// A share of the move before which the features stay more than `separation` apart, and at which
/// they are nearly that close. None if they stay apart throughout, which is then certain.
pub fn first_contact(
    kind: Kind,
    from: &[Vector; 4],
    to: &[Vector; 4],
    separation: f64,
) -> Option<f64> {
    first_contact_of_rounded(kind, from, to, 0.0, separation)
}

/// [`first_contact`] for features with a radius. The tolerance does not scale with the radius.
pub(crate) fn first_contact_of_rounded(
    kind: Kind,
    from: &[Vector; 4],
    to: &[Vector; 4],
    radius: f64,
    separation: f64,
) -> Option<f64> {
    let ends = [offsets(kind, from), offsets(kind, to)];
    let sizes = ends.as_flattened().iter().map(Vector::norm_squared);
    let rounding = ROUNDING * sizes.sum::<f64>().sqrt();
    let sweep = Sweep {
        kind,
        ends,
        floor: radius + separation + rounding,
    };
    let near_enough = radius + NEARLY * separation + 2.0 * rounding;

    let (mut clear, mut stride) = (sweep.at(0.0), 1.0);
    for _ in 0..TRIALS {
        // NaN must not count as apart.
        let is_apart = |offset: &Vector| clear.normal.dot(offset) > near_enough;
        if !clear.offsets.iter().all(is_apart) {
            break;
        }
        let safe = sweep.plane_fails(&clear)?;
        // A fixed plane converges fast on approaching features, but slowly on turning ones.
        let bold = f64::min(clear.time + stride, 1.0);
        if bold - clear.time > 2.0 * (safe - clear.time) {
            let trial = sweep.at(bold);
            if sweep.is_clear(&clear, &trial) {
                if bold == 1.0 {
                    return None;
                }
                (clear, stride) = (trial, 2.0 * stride);
                continue;
            }
            stride = (bold - clear.time) / 4.0;
        } else {
            stride *= 1.5;
        }
        clear = sweep.at(safe);
    }
    Some(clear.time)
}
