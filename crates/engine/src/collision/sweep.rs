//! Continuous collision detection for a pair of shapes: how far a path is clear, and what it hits.

use super::cull::{Candidate, Descent, InstructionSet, MOST_AT_ONCE};
use super::gaps::Gaps;
use super::scan::Scan;
use super::{CandidateCache, Manifold, Path, ShapePair, Stage, Work};
use crate::geometry::Shape;

/// Pairs of triangles that the lists of one tick hold. More are tested in instalments.
const LIST: usize = 1 << 18;
const SUSPECTS: usize = 1 << 13;
/// A path longer than this many resting gaps may plunge deep, so its pairs are tested a few at a
/// time, and each hit shortens the rest of the descent.
const LONG: f64 = 50.0;
const FEW: usize = 32;
/// Any other path's pairs are tested this many at a time.
const MANY: usize = 1024;

/// What a sweep found.
#[derive(Clone, Copy, Debug)]
pub struct Swept {
    /// The share of the path that is proven clear.
    pub reach: f64,
    /// Whether the manifold gained a contact.
    pub met: bool,
}

/// The preallocated scratch space of all sweeps.
pub struct Sweeper {
    instructions: InstructionSet,
    descent: Descent,
    list: Vec<Candidate>,
    generation: u64,
    near_pairs: Vec<Candidate>,
}

impl Sweeper {
    pub fn new(instructions: InstructionSet) -> Self {
        Self {
            instructions,
            descent: Descent::new(instructions),
            list: Vec::with_capacity(LIST + MOST_AT_ONCE),
            generation: 1,
            near_pairs: Vec::with_capacity(SUSPECTS),
        }
    }

    pub(crate) fn instructions(&self) -> InstructionSet {
        self.instructions
    }

    /// Invalidates every candidate cache.
    pub fn forget(&mut self) {
        self.list.clear();
        self.generation += 1;
    }

    /// Sweeps a path, adding the contacts at its end to the manifold. `None` means that the work
    /// ran out, and that none of the path is proven.
    pub fn sweep(
        &mut self,
        shapes: [&Shape; 2],
        path: &Path,
        manifold: &mut Manifold,
        candidate_cache: &mut CandidateCache,
        work: &mut Work,
    ) -> Option<Swept> {
        if self.list.len() > LIST / 2 {
            self.forget();
        }
        let gaps = &mut manifold.gaps;

        let deviation = candidate_cache.deviation(self.generation, shapes[0], path);
        let slack = candidate_cache.slack(deviation, gaps.rest);
        let mut scan = Scan::new(self.instructions, shapes, path, &mut self.near_pairs);
        work.enter(Stage::Descent);
        work.add(2 * Work::EXACT);

        match deviation.filter(|deviation| candidate_cache.margin - deviation >= gaps.safe()) {
            Some(deviation) => {
                let listed = &self.list[candidate_cache.range.clone()];
                scan.test(listed, deviation as f32, gaps, work)
                    .then_some(())?;
            }
            None => {
                let (start, margin) = (self.list.len(), gaps.notice() + slack);
                let instalment = if path.speed > LONG * gaps.rest {
                    FEW
                } else {
                    MANY
                };
                let search = Search {
                    shapes,
                    margin,
                    instalment,
                };
                if search.run(&mut self.descent, &mut self.list, &mut scan, gaps, work)? {
                    candidate_cache.open(
                        self.generation,
                        start..self.list.len(),
                        path,
                        margin + path.sag(1.0),
                    );
                }
            }
        }

        let (reach, placement) = (scan.horizon, scan.end);
        let near_pairs = scan.into_near_pairs(gaps, work);
        let shape_pair = ShapePair {
            instructions: self.instructions,
            shapes,
            placement,
        };
        let was_apart = manifold.contacts.is_empty();
        let met = !near_pairs.is_empty() && manifold.discover(&shape_pair, near_pairs, work);
        if met && was_apart {
            manifold.pass_rim(&shape_pair, path, work);
        }
        if met && reach < 1.0 {
            manifold.gaps.note_knock();
        }
        Some(Swept { reach, met })
    }
}

/// A sweep that has no cached candidates.
struct Search<'a> {
    shapes: [&'a Shape; 2],
    margin: f64,
    instalment: usize,
}

impl Search<'_> {
    /// Descends the trees and tests what that lists. Returns whether the list is left whole.
    fn run(
        &self,
        descent: &mut Descent,
        list: &mut Vec<Candidate>,
        scan: &mut Scan,
        gaps: &mut Gaps,
        work: &mut Work,
    ) -> Option<bool> {
        let (start, mut whole) = (list.len(), true);
        descent.restart();
        loop {
            // Pairs that need no proof are only wanted as contacts, and there are enough of those.
            let is_sated = scan.is_sated();
            let margin = if is_sated { gaps.safe() } else { self.margin };
            let (first, pause_at) = (list.len(), LIST.min(list.len() + self.instalment));
            descent.resume(
                self.shapes,
                &scan.chord,
                margin as f32,
                list,
                pause_at,
                work,
            );
            if !descent.is_finished() && work.is_spent() {
                return None;
            }
            // A list holds for later paths only if all of it was made for this one, at full margin.
            whole &= !is_sated && scan.horizon == 1.0;
            whole &= descent.is_finished() || self.instalment == MANY && list.len() < LIST;
            if whole {
                scan.tighten(&mut list[first..], gaps, work);
            }
            scan.test(&list[first..], scan.chord.sag(), gaps, work)
                .then_some(())?;
            if !whole {
                list.truncate(start);
            }
            if descent.is_finished() {
                return Some(whole);
            }
        }
    }
}
