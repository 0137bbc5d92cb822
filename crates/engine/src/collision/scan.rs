//! A sweep's narrow phase: runs candidate triangle pairs through tests of rising cost, and shortens
//! the path at each hit.

use super::advance::Pair;
use super::cull::{Candidate, Chord, InstructionSet, bound_pairs};
use super::gaps::Gaps;
use super::path::{Path, Placement};
use super::{Stage, Work};
use crate::geometry::Shape;
use crate::geometry::tree::{Facet, WIDTH};

/// How many of the nearest pairs are looked at for new contacts.
const NEAREST: usize = 24;
/// With this many pairs near enough for contact, as when two fans meet, no more are looked for.
const PLENTY: usize = 1024;

/// One sweep's progress through its pairs.
pub(super) struct Scan<'a> {
    instructions: InstructionSet,
    shapes: [&'a Shape; 2],
    path: &'a Path,
    /// Every pair so far is clear up to this time.
    pub(super) horizon: f64,
    pub(super) end: Placement,
    pub(super) chord: Chord,
    blocker: Option<[Facet; 2]>,
    /// Pairs that may be close enough for contact, with their gaps at the horizon of their time.
    near_pairs: &'a mut Vec<Candidate>,
}

/// The places of the next eight pairs whose gap may be under `limit`.
fn next_batch(list: &[Candidate], next: &mut usize, limit: f32) -> ([usize; WIDTH], usize) {
    let (mut places, mut count) = ([0; WIDTH], 0);
    while count < WIDTH && *next < list.len() {
        // Without a branch, which could not be predicted.
        places[count] = *next;
        count += usize::from(list[*next].gap < limit);
        *next += 1;
    }
    (places, count)
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        instructions: InstructionSet,
        shapes: [&'a Shape; 2],
        path: &'a Path,
        near_pairs: &'a mut Vec<Candidate>,
    ) -> Self {
        near_pairs.clear();
        Self {
            instructions,
            shapes,
            path,
            horizon: 1.0,
            end: path.ends[1],
            chord: Chord::new(shapes, path.ends.each_ref(), path.sag(1.0)),
            blocker: None,
            near_pairs,
        }
    }

    pub(super) fn is_sated(&self) -> bool {
        self.near_pairs.len() >= PLENTY
    }

    /// Raises the bounds of freshly listed pairs, so that later sweeps can pass over more of them.
    pub(super) fn tighten(&self, list: &mut [Candidate], gaps: &Gaps, work: &mut Work) {
        work.enter(Stage::Leaves);
        let (limit, mut next) = (gaps.notice() as f32 + self.chord.sag(), 0);
        while let (places, count @ 1..) = next_batch(list, &mut next, limit) {
            work.add(Work::PAIRS);
            let batch = places.map(|place| list[place]);
            let bounds = bound_pairs(
                self.instructions,
                self.shapes,
                &self.chord,
                &batch[..count],
                limit,
            );
            for (&place, gap) in places[..count].iter().zip(bounds.throughout) {
                list[place].gap = list[place].gap.max(gap);
            }
        }
    }

    /// Tests pairs whose listed gaps hold to within `deviation`. False means that the work ran out.
    pub(super) fn test(
        &mut self,
        list: &[Candidate],
        deviation: f32,
        gaps: &mut Gaps,
        work: &mut Work,
    ) -> bool {
        let (notice, safe) = (gaps.notice() as f32, gaps.safe() as f32);
        let mut next = 0;
        work.enter(Stage::Leaves);
        work.add(list.len() as u64 / 16);
        while let (places, count @ 1..) = next_batch(list, &mut next, notice + deviation) {
            if work.is_spent() {
                return false;
            }
            work.add(Work::PAIRS);
            let (batch, sag) = (places.map(|place| list[place]), self.chord.sag());
            let bounds = bound_pairs(
                self.instructions,
                self.shapes,
                &self.chord,
                &batch[..count],
                notice + sag,
            );
            for (lane, pair) in batch[..count].iter().enumerate() {
                let least = (pair.gap - deviation).max(bounds.throughout[lane] - sag);
                if least >= notice {
                    continue;
                }
                if self.near_pairs.len() == self.near_pairs.capacity() {
                    self.keep_nearest(notice, work);
                }
                self.near_pairs.push(Candidate {
                    gap: bounds.at_end[lane].max(least),
                    ..*pair
                });
                if least < safe {
                    work.enter(Stage::Proofs);
                    self.prove(pair.facets, gaps, work);
                    work.enter(Stage::Leaves);
                }
            }
        }
        true
    }

    fn prove(&mut self, facets: [Facet; 2], gaps: &mut Gaps, work: &mut Work) {
        let pair = Pair {
            triangles: [0, 1].map(|side| self.shapes[side].corners(facets[side])),
            rounding: self.shapes[0].rounding() + self.shapes[1].rounding(),
        };
        if let Some(time) = pair.stop(self.path, self.horizon, &self.end, gaps, work) {
            (self.horizon, self.end, self.blocker) = (time, self.path.at(time), Some(facets));
            self.chord = Chord::new(
                self.shapes,
                [&self.path.ends[0], &self.end],
                self.path.sag(time),
            );
        }
    }

    /// Keeps the few pairs that are nearest at the horizon, nearest first.
    fn keep_nearest(&mut self, notice: f32, work: &mut Work) {
        if self.blocker.is_some() {
            for batch in self.near_pairs.chunks_mut(WIDTH) {
                work.add(Work::PAIRS);
                let bounds =
                    bound_pairs(self.instructions, self.shapes, &self.chord, batch, f32::MAX);
                for (pair, gap) in batch.iter_mut().zip(bounds.at_end) {
                    pair.gap = gap;
                }
            }
        }
        let nearer = |a: &Candidate, b: &Candidate| a.gap.total_cmp(&b.gap);
        self.near_pairs.retain(|pair| pair.gap < notice);
        if self.near_pairs.len() > NEAREST {
            self.near_pairs.select_nth_unstable_by(NEAREST, nearer);
            self.near_pairs.truncate(NEAREST);
        }
        self.near_pairs.sort_unstable_by(nearer);
    }

    /// The pairs worth making contacts of. The one that stopped the path always comes first:
    /// without it the next step would stop at the same place.
    pub(super) fn into_near_pairs(mut self, gaps: &Gaps, work: &mut Work) -> &'a [Candidate] {
        self.keep_nearest(gaps.notice() as f32, work);
        if let Some(facets) = self.blocker {
            self.near_pairs.insert(0, Candidate { facets, gap: 0.0 });
        }
        self.near_pairs
    }
}
