//! Lower bounds on the gaps of triangle pairs, from separating axes that depend on both.

use super::Candidate;
use super::chord::Chord;
use super::dispatch::InstructionSet;
use super::lanes::{Kernel, Lanes};
use super::triple::{All, Pick, Triple};
use crate::geometry::Shape;
use crate::geometry::tree::{Column, WIDTH};

/// Lower bounds on the gaps of up to eight pairs.
pub struct Bounds {
    /// Over the whole chord.
    pub throughout: Column,
    pub at_end: Column,
}

/// Bounds the gaps of up to eight pairs, trying no harder once all are known to reach `enough`.
pub(crate) fn bound_pairs(
    instructions: InstructionSet,
    shapes: [&Shape; 2],
    chord: &Chord,
    pairs: &[Candidate],
    enough: f32,
) -> Bounds {
    instructions.run(Batch {
        shapes,
        chord,
        pairs,
        enough,
    })
}

struct Batch<'a> {
    shapes: [&'a Shape; 2],
    chord: &'a Chord,
    pairs: &'a [Candidate],
    enough: f32,
}

/// The best separations found so far. Positions are measured from a corner of the fixed triangle.
struct Separation<L> {
    ends: [[Triple<L>; 3]; 2],
    still: [Triple<L>; 2],
    throughout: L,
    at_end: L,
}

impl<L: Lanes> Separation<L> {
    #[inline(always)]
    fn try_axis(&mut self, axis: &Triple<L>) {
        let zero = L::splat(0.0);
        let scale = L::splat(1.0) / (axis.dot(axis) + L::splat(1e-36)).sqrt();
        let (p, q) = (axis.dot(&self.still[0]), axis.dot(&self.still[1]));
        let (low, high) = (p.min(q).min(zero), p.max(q).max(zero));
        let (start, end) = (axis.span(&self.ends[0]), axis.span(&self.ends[1]));
        let throughout = (start.0.min(end.0) - high).max(low - start.1.max(end.1));
        self.throughout = self.throughout.max(throughout * scale);
        self.at_end = self.at_end.max((end.0 - high).max(low - end.1) * scale);
    }
}

#[inline(always)]
fn edges<L: Lanes>(&[a, b, c]: &[Triple<L>; 3]) -> [Triple<L>; 3] {
    [b - a, c - b, a - c]
}

impl Kernel for Batch<'_> {
    type Output = Bounds;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Bounds {
        let mut corners = [[[Column::default(); 3]; 3]; 2];
        for (side, corners) in corners.iter_mut().enumerate() {
            let leaves = &self.shapes[side].tree().leaves;
            for (lane, pair) in self.pairs.iter().enumerate().take(WIDTH) {
                let facet = pair.facets[side];
                let source = leaves[facet.leaf()].corners.as_flattened();
                for (to, from) in corners.as_flattened_mut().iter_mut().zip(source) {
                    to[lane] = from[facet.lane()];
                }
            }
        }
        let (moving, still) = (All.nine::<L>(&corners[0]), All.nine::<L>(&corners[1]));
        let mut ends = [
            self.chord.ends[0].triangle(&moving),
            self.chord.ends[1].triangle(&moving),
        ];
        for corner in ends.as_flattened_mut() {
            *corner = *corner - still[0];
        }
        let mut best = Separation {
            ends,
            still: [still[1] - still[0], still[2] - still[0]],
            throughout: L::splat(f32::MIN),
            at_end: L::splat(f32::MIN),
        };

        let (our_edges, their_edges) = (edges(&ends[1]), edges(&still));
        for ours in &our_edges {
            for theirs in &their_edges {
                best.try_axis(&ours.cross(theirs));
            }
        }
        let offset = L::splat(self.chord.rounding + self.chord.corner_error);
        let used = ((1u16 << self.pairs.len().min(WIDTH)) - 1) as u8;
        if (best.throughout - offset).below(L::splat(self.enough)) & used != 0 {
            for edges in [&our_edges, &their_edges] {
                best.try_axis(&edges[0].cross(&edges[1]));
            }
            // Round shapes have no edges to go by.
            let [a, b, c] = ends[1];
            best.try_axis(&(a + b + c - best.still[0] - best.still[1]));
        }
        Bounds {
            throughout: (best.throughout - offset).store(),
            at_end: (best.at_end - offset).store(),
        }
    }
}
