//! Solves the separating translations of a group of nearby shapes together.

use super::least_shift::{LeastShifts, Wall};
use super::{Depenetrator, NARROWEST, Neighbours, Piece, PiecePair, TOUCHING};
use crate::math::Vector;

/// The most rounds of adding constraints before giving up.
const MOST_ROUNDS: usize = 200;
/// The most times that widened gaps are solved again from where they ended.
const MOST_REVIEWS: usize = 6;
/// Each round constrains the deepest of this many of a pair's triangle pairs.
const SAMPLE: usize = 64;

/// A pair of shapes that is kept apart.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    piece_pair: PiecePair<'a>,
    pieces: [usize; 2],
    /// A shift at which it is apart. Each pair of triangles stays on the side that it has there.
    anchor: Vector,
    gap: f64,
    /// The widest gap that it asks for: no more than it had, if it started apart.
    widest_gap: f64,
    /// The last shift at which it was seen to have its gap.
    proven: Option<Vector>,
}

impl<'a> Link<'a> {
    /// The share of a gap that will do.
    pub(super) const ENOUGH: f64 = 0.9;

    pub(super) fn new(
        piece_pair: PiecePair<'a>,
        pieces: [usize; 2],
        anchor: Vector,
        gap: f64,
    ) -> Self {
        Self {
            piece_pair,
            pieces,
            anchor,
            gap,
            widest_gap: f64::INFINITY,
            proven: None,
        }
    }
}

impl Depenetrator {
    /// Adds constraints until the least shifts give every link its gap, or are proven impossible.
    pub(super) fn settle(
        &mut self,
        least: &mut LeastShifts,
        links: &mut [Link],
        bound: f64,
    ) -> Option<()> {
        for _ in 0..MOST_ROUNDS {
            least.solve(bound, &mut self.work)?;
            let known = least.walls.len();
            self.work.add(links.len() as u64);
            for link in links.iter_mut() {
                let shift = least.between(link.pieces);
                if link
                    .proven
                    .is_some_and(|it| (it - shift).norm() < 1e-6 * link.gap)
                {
                    continue;
                }
                let near = self.near(&link.piece_pair, &shift, Link::ENOUGH * link.gap, SAMPLE);
                let planes = near
                    .iter()
                    .map(|it| link.piece_pair.planes(it, &link.anchor)[0]);
                match planes.min_by(|a, b| a.gap_at(&shift).total_cmp(&b.gap_at(&shift))) {
                    Some(plane) => least.walls.push(Wall {
                        pieces: link.pieces,
                        plane,
                        gap: link.gap,
                    }),
                    None => link.proven = Some(shift),
                }
            }
            if least.walls.len() == known {
                return Some(());
            }
        }
        None
    }
}

/// A pair of shapes that is yet to be separated.
struct Touching<'a> {
    link: Link<'a>,
    /// At least one.
    escapes: Vec<Vector>,
    rank: (i64, usize),
}

/// Pieces with the shifts found so far, which leave every link apart.
pub(super) struct Group<'a> {
    pieces: &'a [Piece<'a>],
    pairs: &'a [Neighbours],
    bound: f64,
    least: LeastShifts,
    links: Vec<Link<'a>>,
}

impl<'a> Group<'a> {
    pub(super) fn new(pieces: &'a [Piece<'a>], pairs: &'a [Neighbours], bound: f64) -> Self {
        Self {
            least: Self::unshifted(pieces),
            pieces,
            pairs,
            bound,
            links: Vec::new(),
        }
    }

    fn unshifted(pieces: &[Piece]) -> LeastShifts {
        LeastShifts::new(pieces.iter().map(|piece| piece.mobility).collect())
    }

    /// Parts one touching pair after another by the narrowest gap, and then widens all.
    pub(super) fn part(mut self, depenetrator: &mut Depenetrator) -> Vec<Vector> {
        let (skin, still) = (depenetrator.skin, Vector::zeros());
        let mut touching = Vec::new();
        for &Neighbours { pieces, gap } in self.pairs {
            let piece_pair = PiecePair(pieces.map(|index| self.pieces[index]));
            let mut link = Link::new(piece_pair, pieces, still, NARROWEST * skin);
            if gap > 0.0 {
                link.widest_gap = gap.max(1.25 * TOUCHING * skin);
                (link.gap, link.proven) = (link.gap.min(link.widest_gap), Some(still));
                self.links.push(link);
                continue;
            }
            let movers = piece_pair
                .0
                .iter()
                .filter(|piece| piece.mobility > 0.0)
                .count();
            let escapes = depenetrator.escapes(&piece_pair, movers as f64 * self.bound);
            if let Some(best) = escapes.first() {
                let rank = (-(best.norm() / skin) as i64, escapes.len());
                touching.push(Touching {
                    link,
                    escapes,
                    rank,
                });
            }
        }
        // The deepest go first, then those with the least choice: either may free the others.
        touching.sort_by_key(|it| it.rank);
        for alike in touching.chunk_by(|a, b| a.rank == b.rank) {
            let best = Vec::from_iter(alike.iter().map(|it| self.choices(depenetrator, it)[0]));
            if alike.len() > 1 && self.add(depenetrator, &best) {
                continue;
            }
            for pair in alike {
                let mut choices = self.choices(depenetrator, pair).into_iter();
                choices.any(|link| self.add(depenetrator, &[link]));
            }
        }
        let gaps = std::iter::successors(Some(skin), |gap| Some(gap / 2.0));
        let mut wider = gaps.take_while(|&gap| gap > NARROWEST * skin && !touching.is_empty());
        if let Some(gap) = wider.find(|&gap| self.widen(depenetrator, gap).is_some()) {
            // Sides that were judged from elsewhere can ask for more than is needed.
            (0..MOST_REVIEWS).all(|_| {
                self.widen(depenetrator, gap)
                    .is_some_and(|it| it > 0.02 * gap)
            });
        }
        self.least.shifts
    }

    /// The ways to keep a pair apart, the best first.
    fn choices(&self, depenetrator: &mut Depenetrator, pair: &Touching<'a>) -> Vec<Link<'a>> {
        let Touching { link, escapes, .. } = pair;
        let shift = self.least.between(link.pieces);
        let near = depenetrator.near(&link.piece_pair, &shift, Link::ENOUGH * link.gap, 1);
        let anchors = near.is_empty().then_some(&shift).into_iter().chain(escapes);
        anchors.map(|&anchor| Link { anchor, ..*link }).collect()
    }

    /// Keeps more pairs apart, or changes nothing.
    fn add(&mut self, depenetrator: &mut Depenetrator, more: &[Link<'a>]) -> bool {
        if depenetrator.gave_up() {
            return false;
        }
        let (mut least, known) = (self.least.clone(), self.links.len());
        depenetrator.work.add(least.walls.len() as u64);
        self.links.extend(more);
        let fits = depenetrator.settle(&mut least, &mut self.links, self.bound);
        match fits {
            Some(()) => self.least = least,
            None => self.links.truncate(known),
        }
        fits.is_some()
    }

    /// Widens the gaps to `gap`, with each pair on its present side, and returns the farthest that
    /// a piece moved. On failure it changes nothing.
    fn widen(&mut self, depenetrator: &mut Depenetrator, gap: f64) -> Option<f64> {
        let wider = |link: &Link<'a>| {
            let anchor = self.least.between(link.pieces);
            Link::new(
                link.piece_pair,
                link.pieces,
                anchor,
                link.widest_gap.min(gap),
            )
        };
        let mut links = Vec::from_iter(self.links.iter().map(wider));
        let mut least = Self::unshifted(self.pieces);
        depenetrator.settle(&mut least, &mut links, self.bound)?;
        let before = std::mem::replace(&mut self.least, least).shifts;
        let moves = self.least.shifts.iter().zip(before);
        moves.map(|(new, old)| (new - old).norm()).reduce(f64::max)
    }
}
