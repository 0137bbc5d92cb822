//! SIMD tests of moving triangles against fixed ones, using the prism that bounds each.

use super::chord::Chord;
use super::lanes::Lanes;
use super::triple::{All, Only, Pick, Triple};
use crate::geometry::tree::{Boxes, Column, Leaf};

/// The triangles of one leaf of the first tree over a chord, in the second tree's frame.
#[derive(Clone, Default)]
pub(super) struct MovingLeaf {
    /// Its planes bound the whole chord, and its corners are halfway.
    swept: Leaf,
    /// Half of the way that each corner goes.
    travels: [[Column; 3]; 3],
    /// How far the other corners' travels differ from the first's. Sideways, where little
    /// precision is needed, this stands in for them.
    swell: Column,
}

/// Triangles that go from `corners - travels` to `corners + travels`.
struct Moving<L> {
    corners: [Triple<L>; 3],
    travels: [Triple<L>; 3],
    swell: L,
}

impl<L: Lanes> Moving<L> {
    /// The least and the greatest height that the triangles reach.
    #[inline(always)]
    fn span(&self, axis: &Triple<L>) -> (L, L) {
        let (a, b, c) = (
            self.range(axis, 0),
            self.range(axis, 1),
            self.range(axis, 2),
        );
        (a.0.min(b.0).min(c.0), a.1.max(b.1).max(c.1))
    }

    #[inline(always)]
    fn range(&self, axis: &Triple<L>, corner: usize) -> (L, L) {
        let (middle, travel) = (
            axis.dot(&self.corners[corner]),
            axis.dot(&self.travels[corner]).abs(),
        );
        (middle - travel, middle + travel)
    }

    /// A wider span, for two thirds of the work.
    #[inline(always)]
    fn rough_span(&self, axis: &Triple<L>) -> (L, L) {
        let ((low, high), travel) = (
            axis.span(&self.corners),
            axis.dot(&self.travels[0]).abs() + self.swell,
        );
        (low - travel, high + travel)
    }
}

impl MovingLeaf {
    #[inline(always)]
    pub(super) fn set<L: Lanes>(&mut self, still: &Leaf, chord: &Chord) {
        let corners = All.nine::<L>(&still.corners);
        let travels = chord.travel.triangle(&corners);
        let (second, third) = (travels[1] - travels[0], travels[2] - travels[0]);
        let swell = second.dot(&second).max(third.dot(&third)).sqrt();
        let moving = Moving {
            corners: chord.middle.triangle(&corners),
            travels,
            swell,
        };
        let error = L::splat(chord.corner_error);
        self.swell = swell.store();
        for (k, travel) in travels.iter().enumerate() {
            self.swept.corners[k] = moving.corners[k].store();
            self.travels[k] = travel.store();
            let side = chord.turned.direction(&All.three::<L>(&still.sides[k]));
            self.swept.sides[k] = side.store();
            self.swept.reaches[k] = (moving.rough_span(&side).1 + error).store();
        }
        let normal = chord.turned.direction(&All.three::<L>(&still.normal));
        let (low, high) = moving.span(&normal);
        self.swept.normal = normal.store();
        self.swept.heights = [(low - error).store(), (high + error).store()];
    }

    #[inline(always)]
    fn moving<L: Lanes>(&self, pick: impl Pick) -> Moving<L> {
        Moving {
            corners: pick.nine(&self.swept.corners),
            travels: pick.nine(&self.travels),
            swell: pick.one(&self.swell),
        }
    }

    /// A bit for each triangle that may come within `reach` of one box.
    #[inline(always)]
    pub(super) fn near_box<L: Lanes>(&self, boxes: &Boxes, lane: usize, reach: f32) -> u8 {
        let (moving, centre) = (self.moving::<L>(All), Only(lane).three::<L>(&boxes.centre));
        let mut distance = L::splat(0.0);
        for k in 0..3 {
            let axis = Only(lane).three::<L>(&boxes.axes[k]);
            // The last axis is the box's normal.
            let (low, high) = if k == 2 {
                moving.span(&axis)
            } else {
                moving.rough_span(&axis)
            };
            let middle = axis.dot(&centre);
            let gap = ((low - middle).max(middle - high) - Only(lane).one(&boxes.half[k]))
                .max(L::splat(0.0));
            distance = gap.mul_add(gap, distance);
        }
        distance.below(L::splat(reach * reach))
    }

    /// A bit for each triangle of a fixed leaf that may come within `reach` of one prism.
    #[inline(always)]
    pub(super) fn near_prism<L: Lanes>(&self, lane: usize, still: &Leaf, reach: f32) -> u8 {
        squared_distance::<L>(&self.swept, Only(lane), &All.nine(&still.corners))
            .below(L::splat(reach * reach))
    }

    /// Lower bounds on the squared distances from one triangle to the prisms of a fixed leaf.
    #[inline(always)]
    pub(super) fn squared_distances<L: Lanes>(&self, lane: usize, still: &Leaf) -> L {
        let moving = self.moving::<L>(Only(lane));
        let mut beside = L::splat(0.0);
        for (side, reach) in still.sides.iter().zip(&still.reaches) {
            beside = beside.max(moving.rough_span(&All.three(side)).0 - L::load(reach));
        }
        squared(still, All, moving.span(&All.three(&still.normal)), beside)
    }
}

/// A lower bound on the squared distance from prisms to triangles.
#[inline(always)]
pub(super) fn squared_distance<L: Lanes>(
    prisms: &Leaf,
    pick: impl Pick,
    corners: &[Triple<L>; 3],
) -> L {
    let mut beside = L::splat(0.0);
    for (side, reach) in prisms.sides.iter().zip(&prisms.reaches) {
        beside = beside.max(pick.three(side).span(corners).0 - pick.one(reach));
    }
    squared(
        prisms,
        pick,
        pick.three(&prisms.normal).span(corners),
        beside,
    )
}

/// The squared distance from prisms to something within a span of heights and `beside` them.
#[inline(always)]
fn squared<L: Lanes>(prisms: &Leaf, pick: impl Pick, (low, high): (L, L), beside: L) -> L {
    let above = (low - pick.one(&prisms.heights[1])).max(pick.one::<L>(&prisms.heights[0]) - high);
    let above = above.max(L::splat(0.0));
    above.mul_add(above, beside * beside)
}
