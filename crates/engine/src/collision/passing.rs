//! The least distance between two shapes over a motion, by branch and bound.
//!
//! The trees are descended with the least distance so far as the margin. Each pair of triangles that
//! is left has its time halved until the sweep's lower bound rules the rest out.

use super::advance::{Moment, Pair};
use super::cull::Chord;
use super::features::crossing;
use super::query::Clearance;
use super::{ClearanceQuery, Move, Path, Work};
use crate::geometry::Shape;
use crate::math::place;

/// A motion is taken in pieces that turn by at most this many radians,
const MOST_TURN: f64 = 0.5;
/// and that sag by at most this share of the first shape's radius, besides the distance sought.
const MOST_SAG: f64 = 2e-3;
/// Triangles that are not proven apart over this share of a piece are taken to touch.
const SHORTEST: f64 = 1e-12;

/// The closest that two shapes pass.
#[derive(Clone, Copy, Debug)]
pub struct Passing {
    /// From 0 to 1.
    pub time: f64,
    pub clearance: Clearance,
}

/// Which distances are of interest, in metres.
#[derive(Clone, Copy, Debug)]
pub struct Sought {
    /// Only those under this. It must be finite.
    pub under: f64,
    /// The first that is found at or under this will do.
    pub enough: f64,
    /// The true least may be smaller than the answer, or than `under`, by this share.
    pub tolerance: f64,
}

impl Sought {
    /// Whether the shapes come nearer than `distance` at all.
    pub fn any_under(distance: f64) -> Self {
        Self {
            under: distance,
            enough: distance,
            tolerance: 0.02,
        }
    }
}

struct Search {
    sought: Sought,
    best: Option<Passing>,
}

impl Search {
    /// Whatever stays this far apart cannot improve the answer.
    fn bound(&self) -> f64 {
        self.sought.under * (1.0 - self.sought.tolerance)
    }

    fn is_over(&self) -> bool {
        self.best.is_some() && self.sought.under <= self.sought.enough
    }

    fn offer(&mut self, pair: &Pair, moment: &Moment, touches: bool) {
        let crossed = crossing([&moment.corners, &pair.triangles[1]]);
        let distance = match crossed.is_some() || touches {
            true => 0.0,
            false => (moment.approach.distance() - pair.rounding).max(0.0),
        };
        if distance < self.sought.under {
            self.sought.under = distance;
            let points = crossed.map_or(moment.approach.points, |point| [point; 2]);
            self.best = Some(Passing {
                time: moment.time,
                clearance: Clearance { distance, points },
            });
        }
    }

    fn between(&mut self, pair: &Pair, path: &Path, [from, to]: [&Moment; 2], work: &mut Work) {
        let span = to.time - from.time;
        if self.is_over() || pair.least_gap(from, to, path.sag(span)) >= self.bound() {
            return;
        }
        let time = from.time + span / 2.0;
        let middle = pair.moment(time, &path.at(time), work);
        self.offer(pair, &middle, span < SHORTEST);
        self.between(pair, path, [from, &middle], work);
        self.between(pair, path, [&middle, to], work);
    }
}

impl Move {
    /// The part of the motion between two times, as a motion of its own.
    pub fn part(&self, [from, to]: [f64; 2]) -> Self {
        Self {
            start: self.at(from),
            pivot: self.pivot + self.step.linear * from,
            step: self.step * (to - from),
        }
    }
}

impl ClearanceQuery {
    /// The closest that two moving shapes pass, if that is near enough to be `sought`. The work is
    /// counted, but has no cap.
    pub fn passing(
        &mut self,
        mut shapes: [&Shape; 2],
        mut moves: [Move; 2],
        sought: Sought,
        work: &mut Work,
    ) -> Option<Passing> {
        let is_swapped = shapes[0].radius() > shapes[1].radius();
        if is_swapped {
            shapes.reverse();
            moves.reverse();
        }
        let turn = moves[0].step.angular.norm() + moves[1].step.angular.norm();
        let allowed = MOST_SAG * shapes[0].radius().max(shapes[1].radius() / 10.0) + sought.under;
        let bent = (Path::new(shapes[0], moves).sag(1.0) / allowed).sqrt();
        let pieces = (turn / MOST_TURN).max(bent).ceil().clamp(1.0, 1e4);
        let (mut search, mut counted) = (Search { sought, best: None }, Work::capped(u64::MAX));
        let mut best = None;
        for piece in 0..pieces as usize {
            let span = [piece, piece + 1].map(|it| it as f64 / pieces);
            let path = Path::new(shapes[0], moves.map(|it| it.part(span)));
            self.search_piece(shapes, &path, &mut search, &mut counted);
            let is_over = search.is_over();
            if let Some(found) = search.best.take() {
                best = Some((span[0] + found.time / pieces, found.clearance));
            }
            if is_over {
                break;
            }
        }
        work.add(counted.used);
        let (time, Clearance { distance, points }) = best?;
        let way = (points[1] - points[0])
            .try_normalize(0.0)
            .unwrap_or_default();
        let mut points = [
            points[0] + way * shapes[0].rounding(),
            points[1] - way * shapes[1].rounding(),
        ]
        .map(|point| place(&moves[1].at(time), &point));
        if is_swapped {
            points.reverse();
        }
        let clearance = Clearance { distance, points };
        Some(Passing { time, clearance })
    }

    fn search_piece(
        &mut self,
        shapes: [&Shape; 2],
        path: &Path,
        search: &mut Search,
        work: &mut Work,
    ) {
        let sag = path.sag(1.0);
        let chord = Chord::new(shapes, path.ends.each_ref(), sag);
        self.descent.restart();
        while !self.descent.is_finished() && !search.is_over() {
            self.list.clear();
            let margin = search.bound() as f32;
            (self.descent).resume(shapes, &chord, margin, &mut self.list, 1, work);
            for candidate in &self.list {
                if f64::from(candidate.gap) - sag >= search.bound() || search.is_over() {
                    continue;
                }
                let pair = Pair {
                    triangles: [0, 1].map(|it| shapes[it].corners(candidate.facets[it])),
                    rounding: shapes[0].rounding() + shapes[1].rounding(),
                };
                let [from, to] = [0, 1].map(|end| pair.moment(end as f64, &path.ends[end], work));
                search.offer(&pair, &from, false);
                search.offer(&pair, &to, false);
                search.between(&pair, path, [&from, &to], work);
            }
        }
    }
}
