//! Filters the triangle pairs of one moving leaf and a batch of fixed leaves.
//!
//! Each stage tests all remaining pairs and then drops some without branching, so that no test
//! waits on the one before.

use super::Candidate;
use super::box_ref::BoxRef;
use super::boxes::TriangleBoxes;
use super::chord::Chord;
use super::lanes::Lanes;
use super::prisms::MovingLeaf;
use crate::collision::Work;
use crate::geometry::tree::{Bits, Facet, Tree, WIDTH};

/// The most fixed boxes in a batch.
pub(super) const BATCH: usize = 16;
const MOST_TRIALS: usize = BATCH * WIDTH;

/// The positions of each mask's set bits.
const LANES: [[u8; WIDTH]; 256] = {
    let (mut table, mut mask) = ([[0; WIDTH]; 256], 0);
    while mask < table.len() {
        let (mut left, mut count) = (mask as u8, 0);
        while left != 0 {
            table[mask][count] = left.trailing_zeros() as u8;
            (left, count) = (left & (left - 1), count + 1);
        }
        mask += 1;
    }
    table
};

/// A fixed leaf, a mask of its triangles, and the lane of one moving triangle.
#[derive(Clone, Copy, Default)]
struct Trial {
    leaf: u32,
    mask: u16,
    lane: u16,
}

pub(super) struct LeafFilter {
    leaf: MovingLeaf,
    trials: [Trial; MOST_TRIALS],
}

/// A descent's inputs and its output list.
pub(super) struct Task<'a> {
    pub(super) trees: [&'a Tree; 2],
    pub(super) chord: &'a Chord,
    pub(super) reach: f32,
    pub(super) list: &'a mut Vec<Candidate>,
    pub(super) work: &'a mut Work,
}

impl LeafFilter {
    pub(super) fn new() -> Self {
        Self {
            leaf: MovingLeaf::default(),
            trials: [Trial::default(); MOST_TRIALS],
        }
    }

    #[inline(always)]
    pub(super) fn sift<L: Lanes>(
        &mut self,
        moving: BoxRef,
        handful: &[BoxRef],
        scratch: &mut TriangleBoxes,
        task: &mut Task,
    ) {
        let (chord, leaves) = (task.chord, &task.trees[1].leaves[..]);
        let (our_leaf, our_mask) = moving.link.parts();
        let reach = task.reach + chord.sag;
        self.leaf.set::<L>(&task.trees[0].leaves[our_leaf], chord);

        let mut near = [0; BATCH];
        for (near, place) in near.iter_mut().zip(handful) {
            let boxes = place.siblings(task.trees[1], scratch, chord.corner_error);
            *near = self.leaf.near_box::<L>(boxes, place.lane as usize, reach);
        }
        let mut count = 0;
        for (near, place) in near.iter().zip(handful) {
            let ((leaf, mask), near) = (place.link.parts(), near & our_mask);
            let slots = &mut self.trials[count..count + WIDTH];
            for (slot, lane) in slots.iter_mut().zip(LANES[usize::from(near)]) {
                (slot.leaf, slot.mask, slot.lane) = (leaf as u32, mask.into(), lane.into());
            }
            count += near.count_ones() as usize;
        }

        let trials = &mut self.trials[..count];
        for trial in trials.iter_mut() {
            let (lane, theirs) = (trial.lane.into(), &leaves[trial.leaf as usize]);
            trial.mask &= u16::from(self.leaf.near_prism::<L>(lane, theirs, reach));
        }
        let mut count = 0;
        for at in 0..trials.len() {
            trials[count] = trials[at];
            count += usize::from(trials[at].mask != 0);
        }
        (task.work).add(Work::PRISM * trials.len() as u64 + Work::BOXES * count as u64);

        for trial in &trials[..count] {
            let (lane, their_leaf) = (usize::from(trial.lane), trial.leaf as usize);
            let squared = self.leaf.squared_distances::<L>(lane, &leaves[their_leaf]);
            let gaps = (squared.sqrt() - L::splat(chord.rounding + chord.error)).store();
            for other in Bits(trial.mask as u8 & squared.below(L::splat(reach * reach))) {
                task.list.push(Candidate {
                    facets: [Facet::new(our_leaf, lane), Facet::new(their_leaf, other)],
                    gap: gaps[other],
                });
            }
        }
    }
}
