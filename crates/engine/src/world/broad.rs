//! The swept broad phase: keeps a pair for every two bodies whose fat bounding boxes overlap.
//!
//! Only a body that leaves its fat box looks for new neighbours, so fixed and sleeping bodies cost
//! a tick nothing.

use serde::{Deserialize, Serialize};

use super::MAX_BODIES;
use super::bounds::Bounds;
use super::ids::{MAX_SLOTS, is_barrier};
use super::ignored::Ignored;
use super::joints::Exemptions;
use super::slots::{self, Slot};
use crate::collision::{CandidateCache, Manifold};

/// The most pairs of bodies that may be near each other.
pub const MAX_PAIRS: usize = 1 << 14;
/// The most pairs of bodies that may touch.
const MAX_TOUCHING: usize = 1 << 12;

/// This many pairs are kept for the bodies that hands hold.
const RESERVED_PAIRS: usize = 1 << 11;

const END: usize = usize::MAX;

/// Two bodies that are near each other; the smaller is first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Pair {
    pub(super) bodies: [usize; 2],
    /// For each body, the pairs before and after this one in that body's list.
    links: [[usize; 2]; 2],
    manifold: Option<usize>,
    pub(super) candidate_cache: CandidateCache,
}

impl Pair {
    pub(super) fn side_of(&self, body: usize) -> usize {
        usize::from(self.bodies[1] == body)
    }
}

/// What the broad phase knows of a body.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Entry {
    size: f64,
    moves: bool,
    first_pair: usize,
    marked: bool,
}

impl Default for Entry {
    fn default() -> Self {
        Self {
            size: 0.0,
            moves: false,
            first_pair: END,
            marked: false,
        }
    }
}

impl Slot for Entry {
    fn is_unused(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Neighbours {
    roomy: Vec<Bounds>,
    #[serde(with = "slots")]
    entries: Vec<Entry>,
    pairs: Vec<Pair>,
    free_pairs: Vec<usize>,
    manifolds: Vec<Manifold>,
    free_manifolds: Vec<usize>,
    /// The pair whose manifold was last taken for another.
    evicted: usize,
    skin: f64,
    /// These never have a pair.
    pub(super) ignored: Ignored,
    /// Nor do these.
    pub(super) exemptions: Exemptions,
}

impl Neighbours {
    pub(super) fn new(skin: f64, ignored: Ignored) -> Self {
        Self {
            roomy: Vec::with_capacity(MAX_BODIES),
            entries: vec![Entry::default(); MAX_SLOTS],
            pairs: Vec::with_capacity(MAX_PAIRS),
            free_pairs: Vec::with_capacity(MAX_PAIRS),
            manifolds: Vec::with_capacity(MAX_TOUCHING),
            free_manifolds: Vec::with_capacity(MAX_TOUCHING),
            evicted: 0,
            skin,
            ignored,
            exemptions: Exemptions::new(),
        }
    }

    pub(super) fn pair(&self, pair: usize) -> &Pair {
        &self.pairs[pair]
    }

    /// The pairs that a body is in.
    pub(super) fn pairs_of(&self, body: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.next_pair(body, None), move |&pair| {
            self.next_pair(body, Some(pair))
        })
    }

    /// A body's first pair, or the one after another.
    pub(super) fn next_pair(&self, body: usize, after: Option<usize>) -> Option<usize> {
        Some(after.map_or(self.entries[body].first_pair, |pair| self.after(pair, body)))
            .filter(|&pair| pair != END)
    }

    pub(super) fn spare_pairs(&self) -> usize {
        MAX_PAIRS - self.pairs.len() + self.free_pairs.len()
    }

    fn after(&self, pair: usize, body: usize) -> usize {
        self.pairs[pair].links[self.pairs[pair].side_of(body)][1]
    }

    pub(super) fn other(&self, pair: usize, body: usize) -> usize {
        self.pairs[pair].bodies[1 - self.pairs[pair].side_of(body)]
    }

    pub(super) fn manifold(&self, pair: usize) -> Option<&Manifold> {
        Some(&self.manifolds[self.pairs[pair].manifold?])
    }

    pub(super) fn manifold_mut(&mut self, pair: usize) -> Option<&mut Manifold> {
        Some(&mut self.manifolds[self.pairs[pair].manifold?])
    }

    /// What a sweep of the pair needs. `None` means that too many pairs touch.
    pub(super) fn prepare(&mut self, pair: usize) -> Option<(&mut Manifold, &mut CandidateCache)> {
        if self.free_manifolds.is_empty() && self.manifolds.len() < MAX_TOUCHING {
            self.free_manifolds.push(self.manifolds.len());
            self.manifolds.push(Manifold::new(self.skin));
        }
        let pair = &mut self.pairs[pair];
        if pair.manifold.is_none() {
            pair.manifold = self.free_manifolds.pop();
            // A barrier lies under its region's surface, by a depth that counts on the gap.
            if is_barrier(pair.bodies[1]) {
                self.manifolds[pair.manifold?].gaps.keep_limit();
            }
        }
        Some((
            &mut self.manifolds[pair.manifold?],
            &mut pair.candidate_cache,
        ))
    }

    /// Frees a manifold for a pair, if it needs one and none is left, by forgetting the contacts
    /// of two bodies that are `idle`. Sweeps find those again when either moves.
    pub(super) fn make_room(&mut self, pair: usize, idle: impl Fn(usize) -> bool) {
        let full = self.free_manifolds.is_empty() && self.manifolds.len() == MAX_TOUCHING;
        if full && self.pairs[pair].manifold.is_none() {
            let count = self.pairs.len();
            let mut candidates = (1..=count).map(|step| (self.evicted + step) % count);
            let is_spare =
                |pair: &Pair| pair.manifold.is_some() && pair.bodies.into_iter().all(&idle);
            if let Some(found) = candidates.find(|&it| is_spare(&self.pairs[it])) {
                self.evicted = found;
                self.forget_contacts(found);
            }
        }
    }

    /// Takes back the pair's manifold if it holds no contact, and remembers no tight fit.
    pub(super) fn tidy(&mut self, pair: usize) {
        if self
            .manifold(pair)
            .is_some_and(|manifold| manifold.contacts.is_empty() && !manifold.gaps.is_tight())
        {
            self.forget_contacts(pair);
        }
    }

    pub(super) fn forget_contacts(&mut self, pair: usize) {
        if let Some(manifold) = self.pairs[pair].manifold.take() {
            self.manifolds[manifold].clear();
            self.free_manifolds.push(manifold);
        }
    }

    /// The bodies, other than this one, whose fat boxes overlap `bounds`.
    pub(super) fn near(&self, body: usize, bounds: Bounds) -> impl Iterator<Item = usize> {
        (0..self.roomy.len())
            .filter(move |&other| self.roomy[other].overlaps(&bounds) && other != body)
    }

    /// No body from this slot on has been entered.
    pub(super) fn extent(&self) -> usize {
        self.roomy.len()
    }

    /// The bodies that are near this one, and yet have no pair with it.
    pub(super) fn unpaired_neighbours(&self, body: usize) -> impl Iterator<Item = usize> {
        let known = move |other| {
            self.pairs_of(body)
                .any(|pair| self.other(pair, body) == other)
        };
        let bounds = self.roomy.get(body).copied().unwrap_or(Bounds::NOTHING);
        self.near(body, bounds).filter(move |&other| !known(other))
    }

    /// Brings a body's pairs into line with new exemptions. There must be pairs to spare.
    pub(super) fn review(&mut self, body: usize) {
        if let Some(&bounds) = self.roomy.get(body) {
            self.refit(body, bounds);
        }
    }

    fn is_exempt(&self, bodies: [usize; 2]) -> bool {
        self.exemptions
            .holds(bodies, bodies.map(|body| self.entries[body].moves))
    }

    /// Enters a body afresh, with no contacts. There must be pairs to spare for it.
    pub(super) fn enter(&mut self, body: usize, bounds: Bounds, size: f64, moves: bool) {
        if self.roomy.len() <= body {
            self.roomy.resize(body + 1, Bounds::NOTHING);
        }
        self.refit(body, Bounds::NOTHING);
        (self.entries[body].size, self.entries[body].moves) = (size, moves);
        self.refit(body, bounds);
    }

    /// Makes sure that the body has a pair with every other that could be within `bounds`. `None`
    /// means that there are too few pairs left, and that nothing has changed.
    pub(super) fn cover(
        &mut self,
        body: usize,
        bounds: &Bounds,
        step: f64,
        held: bool,
    ) -> Option<()> {
        let room = self.entries[body].size * 0.1 + (4.0 * step).min(self.entries[body].size);
        if self.roomy[body].contains(bounds) && bounds.grown(4.0 * room).contains(&self.roomy[body])
        {
            return Some(());
        }
        let (before, spare) = (self.roomy[body], self.spare_pairs());
        let reserved = if held { 0 } else { RESERVED_PAIRS.min(spare) };
        let scarce = spare < 2 * RESERVED_PAIRS;
        for room in [room, 0.0].into_iter().skip(usize::from(scarce)) {
            if self.refit(body, bounds.grown(room)).is_some() && self.spare_pairs() >= reserved {
                return Some(());
            }
        }
        // The old bounds had all their pairs, and there is room for those again.
        self.refit(body, before);
        None
    }

    fn refit(&mut self, body: usize, bounds: Bounds) -> Option<()> {
        self.roomy[body] = bounds;
        let mut pair = self.entries[body].first_pair;
        while pair != END {
            let (next, other) = (self.after(pair, body), self.other(pair, body));
            if !is_barrier(other) {
                match self.roomy[other].overlaps(&bounds) && !self.is_exempt([body, other]) {
                    true => self.entries[other].marked = true,
                    false => self.remove(pair),
                }
            }
            pair = next;
        }
        let mut complete = true;
        for other in 0..self.roomy.len() {
            if self.roomy[other].overlaps(&bounds) && other != body {
                let known = std::mem::take(&mut self.entries[other].marked);
                if !known && !self.ignored.holds([body, other]) {
                    complete &= self.add_pair([body, other]).is_some();
                }
            }
        }
        complete.then_some(())
    }

    /// Gives two bodies that have no pair one, if they need it. `None` means that none is left.
    pub(super) fn add_pair(&mut self, [body, other]: [usize; 2]) -> Option<()> {
        if !self.is_exempt([body, other]) && self.roomy[body].overlaps(&self.roomy[other]) {
            self.insert([body, other])?;
        }
        Some(())
    }

    /// Makes a pair that lasts until it is removed, with the barrier second.
    pub(super) fn pair_with_barrier(&mut self, body: usize, barrier: usize) -> Option<usize> {
        self.entries[barrier].size = f64::MAX;
        self.insert([body, barrier])?;
        self.next_pair(barrier, None)
    }

    /// Forgets which of a pair's triangles are near each other, since one shape has changed.
    pub(super) fn forget_candidates(&mut self, pair: usize) {
        self.pairs[pair].candidate_cache = CandidateCache::default();
    }

    fn insert(&mut self, mut bodies: [usize; 2]) -> Option<()> {
        if self.free_pairs.is_empty() && self.pairs.len() < MAX_PAIRS {
            self.free_pairs.push(self.pairs.len());
            self.pairs.push(Pair::default());
        }
        let pair = self.free_pairs.pop()?;
        let [first, second] = bodies.map(|body| (self.entries[body].size, body));
        if first > second {
            bodies.reverse();
        }
        let links = bodies.map(|body| {
            [
                END,
                std::mem::replace(&mut self.entries[body].first_pair, pair),
            ]
        });
        self.pairs[pair] = Pair {
            bodies,
            links,
            ..Pair::default()
        };
        for (body, [_, next]) in bodies.into_iter().zip(links) {
            self.relink(next, body, 0, pair);
        }
        Some(())
    }

    pub(super) fn remove(&mut self, pair: usize) {
        self.forget_contacts(pair);
        let Pair { bodies, links, .. } = self.pairs[pair];
        for (body, [before, after]) in bodies.into_iter().zip(links) {
            if before == END {
                self.entries[body].first_pair = after;
            }
            self.relink(before, body, 1, after);
            self.relink(after, body, 0, before);
        }
        self.free_pairs.push(pair);
    }

    fn relink(&mut self, pair: usize, body: usize, direction: usize, to: usize) {
        if let Some(pair) = self.pairs.get_mut(pair) {
            pair.links[pair.side_of(body)][direction] = to;
        }
    }
}
