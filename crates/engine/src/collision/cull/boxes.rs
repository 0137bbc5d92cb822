//! SIMD separating-axis tests of moving boxes against fixed ones.

use super::chord::Chord;
use super::dispatch::InstructionSet;
use super::lanes::{Kernel, Lanes};
use super::triple::{All, Pick, Triple};
use crate::geometry::tree::{Boxes, Column, Leaf, Link, Tree};

/// Added to the cosines between axes, which are neither exact nor exactly at right angles.
const SKEW: f32 = 5e-7;
/// How many leaves of each tree keep their triangles' boxes.
const SLOTS: usize = 64;

/// Eight boxes of the first tree at mid-sweep, grown to cover their rotation.
#[derive(Clone, Copy, Default)]
pub(super) struct MovingBoxes {
    pub(super) boxes: Boxes,
    /// Half of the way that each centre goes.
    travel: [Column; 3],
    /// The half sizes with that travel added.
    swept: [Column; 3],
}

impl MovingBoxes {
    #[inline(always)]
    pub(super) fn set<L: Lanes>(&mut self, still: &Boxes, chord: &Chord) {
        let (centre, axes) = (All.three::<L>(&still.centre), All.nine::<L>(&still.axes));
        self.boxes.centre = chord.middle.point(&centre).store();
        let travel = chord.travel.point(&centre);
        self.travel = travel.store();
        // A turn about one axis of a box swells only the other two, so flat boxes that spin in
        // their own plane stay flat.
        let spin = Triple::<L>::splat(&chord.spin);
        let (p, q, r) = (
            spin.dot(&axes[0]).abs(),
            spin.dot(&axes[1]).abs(),
            spin.dot(&axes[2]).abs(),
        );
        let Triple([x, y, z]) = All.three::<L>(&still.half);
        let swell = (x + y + z).mul_add(L::splat(chord.shrink), L::splat(chord.sag));
        let halves = [
            q.mul_add(z, r.mul_add(y, x + swell)),
            r.mul_add(x, p.mul_add(z, y + swell)),
            p.mul_add(y, q.mul_add(x, z + swell)),
        ];
        for (k, half) in halves.into_iter().enumerate() {
            let axis = chord.turned.direction(&axes[k]);
            (self.boxes.axes[k], self.boxes.half[k]) = (axis.store(), half.store());
            self.swept[k] = (half + axis.dot(&travel).abs()).store();
        }
        self.boxes.links = still.links;
    }

    /// A bit for each pair of boxes that may come within `reach`, judged on their face axes.
    #[inline(always)]
    pub(super) fn near<L: Lanes>(
        &self,
        ours: impl Pick,
        still: &Boxes,
        theirs: impl Pick,
        reach: f32,
    ) -> u8 {
        let (our_axes, our_half) = (
            ours.nine::<L>(&self.boxes.axes),
            ours.three(&self.boxes.half),
        );
        let (their_axes, their_half) = (theirs.nine::<L>(&still.axes), theirs.three(&still.half));
        let offset = ours.three::<L>(&self.boxes.centre) - theirs.three(&still.centre);
        let travel = ours.three(&self.travel);
        let (zero, skew) = (L::splat(0.0), L::splat(SKEW));

        let mut our_widths = ours.three::<L>(&self.swept).0;
        let mut their_distance = zero;
        for (axis, mut width) in their_axes.iter().zip(their_half.0) {
            let own = width;
            for k in 0..3 {
                let cosine = axis.dot(&our_axes[k]).abs() + skew;
                width = cosine.mul_add(our_half.0[k], width);
                our_widths[k] = cosine.mul_add(own, our_widths[k]);
            }
            let gap = (axis.dot(&offset).abs() - axis.dot(&travel).abs() - width).max(zero);
            their_distance = gap.mul_add(gap, their_distance);
        }
        // Gaps along axes at right angles add up as the sides of a diagonal do.
        let mut our_distance = zero;
        for (axis, width) in our_axes.iter().zip(our_widths) {
            let gap = (axis.dot(&offset).abs() - width).max(zero);
            our_distance = gap.mul_add(gap, our_distance);
        }
        their_distance
            .max(our_distance)
            .below(L::splat(reach * reach))
    }
}

/// A box around each triangle of a leaf, for a leaf much larger than what it meets.
///
/// They would double a tree's size, so a descent fits them as it goes, and keeps the latest.
pub(super) struct TriangleBoxes {
    instructions: InstructionSet,
    /// For each tree, the leaf that each slot holds.
    leaves: [[u32; SLOTS]; 2],
    boxes: Box<[Boxes]>,
}

impl TriangleBoxes {
    pub(super) fn new(instructions: InstructionSet) -> Self {
        Self {
            instructions,
            leaves: [[u32::MAX; SLOTS]; 2],
            boxes: vec![Boxes::default(); 2 * SLOTS].into(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.leaves = [[u32::MAX; SLOTS]; 2];
    }

    /// The boxes of a leaf of the moving tree, which is `side` 0, or of the fixed one.
    #[inline(always)]
    pub(super) fn of(&mut self, side: usize, tree: &Tree, index: usize, error: f32) -> &Boxes {
        let slot = index % SLOTS;
        if self.leaves[side][slot] != index as u32 {
            self.leaves[side][slot] = index as u32;
            self.fit(side * SLOTS + slot, Fit(&tree.leaves[index], index, error));
        }
        &self.boxes[side * SLOTS + slot]
    }

    #[inline(never)]
    fn fit(&mut self, slot: usize, fit: Fit) {
        self.boxes[slot] = self.instructions.run(fit);
    }
}

struct Fit<'a>(&'a Leaf, usize, f32);

impl Kernel for Fit<'_> {
    type Output = Boxes;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Boxes {
        triangle_boxes::<L>(self.0, self.1, self.2)
    }
}

#[inline(always)]
fn triangle_boxes<L: Lanes>(leaf: &Leaf, index: usize, error: f32) -> Boxes {
    let (normal, side) = (All.three::<L>(&leaf.normal), All.three::<L>(&leaf.sides[0]));
    let (along, corners) = (normal.cross(&side), All.nine(&leaf.corners));
    let (left, right) = along.span(&corners);
    let (back, front) = side.span(&corners);
    let (low, high) = (L::load(&leaf.heights[0]), L::load(&leaf.heights[1]));
    let (half, error) = (L::splat(0.5), L::splat(2.0 * error));
    let centre = along.scale(left + right) + side.scale(back + front) + normal.scale(low + high);
    let mut links = <[Link; 8]>::default();
    for (lane, link) in links.iter_mut().enumerate() {
        *link = Link::triangle(index, lane);
    }
    Boxes {
        centre: centre.scale(half).store(),
        axes: [along.store(), side.store(), normal.store()],
        half: [
            (right - left).mul_add(half, error).store(),
            (front - back).mul_add(half, error).store(),
            // The heights are padding alone; twice that also covers the centre's rounding.
            (high - low).store(),
        ],
        links,
    }
}

/// A bit for each box that may be within `reach` of a point.
#[inline(always)]
pub(super) fn near_point<L: Lanes>(boxes: &Boxes, point: &Triple<L>, reach: f32) -> u8 {
    let offset = *point - All.three(&boxes.centre);
    let mut distance = L::splat(0.0);
    for (axis, half) in boxes.axes.iter().zip(&boxes.half) {
        let gap = (offset.dot(&All.three(axis)).abs() - L::load(half)).max(L::splat(0.0));
        distance = gap.mul_add(gap, distance);
    }
    distance.below(L::splat(reach * reach))
}
