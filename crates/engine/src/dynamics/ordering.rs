//! Minimum-degree ordering of bodies, which keeps the Cholesky factor sparse. In a joint tree,
//! children come before their parent.

use super::cholesky::Pattern;
use super::{FIXED, MAX_SOLVER_BODIES};

/// The most blocks below the diagonal of a factor.
pub(super) const MAX_BLOCKS: usize = 1 << 14;

/// The most words in a set of bodies.
const WORDS: usize = MAX_SOLVER_BODIES / 64;

/// An order of elimination, and the pattern that it gives.
pub(super) struct Ordering {
    /// For each body in turn, a set with a bit for each of its neighbours.
    neighbours: Vec<u64>,
    /// The neighbours of the body that is being eliminated.
    clique: Vec<u64>,
    degrees: Vec<u32>,
    /// Each body's parent, and how many of its children have no place yet.
    family: Vec<(usize, usize)>,
    /// The bodies that may take the next place.
    ready: Vec<usize>,
    /// Each body's place in the order.
    pub(super) places: Vec<usize>,
    starts: Vec<usize>,
    rows: Vec<usize>,
}

fn members(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(index, &word)| {
        let rest = |word: &u64| Some(word & word.wrapping_sub(1));
        let words = std::iter::successors(Some(word), rest).take_while(|&word| word != 0);
        words.map(move |word| 64 * index + word.trailing_zeros() as usize)
    })
}

impl Ordering {
    pub(super) fn new() -> Self {
        Self {
            neighbours: Vec::with_capacity(MAX_SOLVER_BODIES * WORDS),
            clique: Vec::with_capacity(WORDS),
            degrees: Vec::with_capacity(MAX_SOLVER_BODIES),
            family: Vec::with_capacity(MAX_SOLVER_BODIES),
            ready: Vec::with_capacity(MAX_SOLVER_BODIES),
            places: Vec::with_capacity(MAX_SOLVER_BODIES),
            starts: Vec::with_capacity(MAX_SOLVER_BODIES + 1),
            rows: Vec::with_capacity(MAX_BLOCKS),
        }
    }

    pub(super) fn pattern(&self) -> Pattern<'_> {
        Pattern {
            starts: &self.starts,
            rows: &self.rows,
        }
    }

    /// Orders at most [`MAX_SOLVER_BODIES`] bodies. `None` means that the factor would be too
    /// large. `tree_joints` are children with their parents, and `coupled_pairs` all other pairs that
    /// interact.
    pub(super) fn analyse(
        &mut self,
        count: usize,
        tree_joints: impl Iterator<Item = [usize; 2]>,
        coupled_pairs: impl Iterator<Item = [usize; 2]>,
    ) -> Option<()> {
        let words = count.div_ceil(64);
        let degree = |set: &[u64]| set.iter().map(|word| word.count_ones()).sum::<u32>();
        self.neighbours.clear();
        self.neighbours.resize(count * words, 0);
        self.family.clear();
        self.family.resize(count, (FIXED, 0));
        let adopted = tree_joints.inspect(|&[child, parent]| {
            self.family[child].0 = parent;
            if let Some(parent) = self.family.get_mut(parent) {
                parent.1 += 1;
            }
        });
        for [a, b] in adopted.chain(coupled_pairs) {
            if a.max(b) < count {
                self.neighbours[a * words + b / 64] |= 1 << (b % 64);
                self.neighbours[b * words + a / 64] |= 1 << (a % 64);
            }
        }
        self.degrees.clear();
        self.degrees
            .extend(self.neighbours.chunks(words.max(1)).map(degree));
        self.ready.clear();
        self.ready
            .extend((0..count).filter(|&solver_body| self.family[solver_body].1 == 0));
        self.places.resize(count, 0);
        self.rows.clear();
        self.starts.clear();
        self.starts.push(0);

        for place in 0..count {
            // No body of a connected group has a lower degree than a leaf, so the search ends there.
            let degree_at = |at: &usize| self.degrees[self.ready[*at]];
            let leaf = (0..self.ready.len()).find(|at| degree_at(at) <= 1);
            let best = leaf.or_else(|| (0..self.ready.len()).min_by_key(degree_at))?;
            let next = self.ready.remove(best);
            let parent = self.family[next].0;
            if let Some((_, children)) = self.family.get_mut(parent) {
                *children -= 1;
                self.ready.extend((*children == 0).then_some(parent));
            }
            if self.rows.len() + self.degrees[next] as usize > MAX_BLOCKS {
                return None;
            }
            self.places[next] = place;
            self.clique.clear();
            (self.clique).extend_from_slice(&self.neighbours[next * words..][..words]);
            for other in members(&self.clique) {
                let set = &mut self.neighbours[other * words..][..words];
                for (word, added) in set.iter_mut().zip(&self.clique) {
                    *word |= added;
                }
                for gone in [other, next] {
                    set[gone / 64] &= !(1 << (gone % 64));
                }
                self.degrees[other] = degree(set);
                self.rows.push(other);
            }
            self.starts.push(self.rows.len());
        }
        for row in &mut self.rows {
            *row = self.places[*row];
        }
        for ends in self.starts.windows(2) {
            self.rows[ends[0]..ends[1]].sort_unstable();
        }
        Some(())
    }
}
