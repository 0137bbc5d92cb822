//! Shortens a path, moves it away from what it grazes, and rounds its corners. Every change is proven clear.

use fastrand::Rng;
use tangere_engine::collision::Sought;
use tangere_engine::math::{Pose, Rotation, Twist, pose};

use super::Watch;
use super::pull::COMFORT;
use super::push::random_direction;
use super::space::{Hit, Prover, Space};
use crate::timeline::motion;

/// The work allowed to each stage, about a third of a second.
const STAGE: u64 = 30_000_000;
/// A path of more poses than this follows a thread or a groove, which leaves no room to improve on.
const MOST_POSES: usize = 120;
const ROUNDS: usize = 60;
/// No stretch turns by more than this many radians, so that its way round is plain.
const MOST_TURN: f64 = 2.5;

struct Refiner<'a> {
    space: &'a Space,
    watch: &'a dyn Watch,
    prover: Prover,
    random: Rng,
    /// The work at which this stage ends.
    until: u64,
    path: Vec<Pose>,
}

pub(super) fn refine(space: &Space, path: Vec<Pose>, seed: u64, watch: &dyn Watch) -> Vec<Pose> {
    let mut refiner = Refiner {
        space,
        watch,
        prover: Prover::new(),
        random: Rng::with_seed(seed),
        until: 0,
        path,
    };
    refiner.path.dedup_by(|a, b| space.distance(a, b) == 0.0);
    refiner.stage(Refiner::shorten);
    if refiner.path.len() <= MOST_POSES {
        refiner.stage(Refiner::cut_corners);
        refiner.stage(Refiner::widen);
        refiner.stage(Refiner::smooth);
    }
    refiner.path
}

impl Refiner<'_> {
    fn stage(&mut self, stage: fn(&mut Self)) {
        self.until = self.prover.work.used + STAGE;
        stage(self);
    }

    fn goes_on(&self) -> bool {
        self.prover.work.used < self.until && self.watch.go_on()
    }

    fn joins(&mut self, from: &Pose, to: &Pose) -> bool {
        from.rotation.angle_to(&to.rotation) < MOST_TURN
            && self.space.is_clear(from, to, &mut self.prover)
    }

    /// From each pose, goes straight to the farthest of those 2, 4, 8 and so on ahead that is in sight.
    fn shorten(&mut self) {
        let mut before = usize::MAX;
        while self.path.len() < std::mem::replace(&mut before, self.path.len()) {
            let (path, mut at) = (std::mem::take(&mut self.path), 0);
            self.path.push(path[0]);
            while at + 1 < path.len() {
                let (last, mut next) = (path.len() - 1, at + 1);
                let mut reach = if path.len() > MOST_POSES {
                    8
                } else {
                    (last - at).next_power_of_two()
                };
                while reach > 1 && self.goes_on() {
                    let ahead = last.min(at + reach);
                    if self.joins(&path[at], &path[ahead]) {
                        next = ahead;
                        break;
                    }
                    reach /= 2;
                }
                self.path.push(path[next]);
                at = next;
            }
        }
    }

    /// Joins points that lie part of the way along two stretches.
    fn cut_corners(&mut self) {
        for _ in 0..4 * ROUNDS {
            if self.path.len() < 3 || !self.goes_on() {
                return;
            }
            let first = self.random.usize(..self.path.len() - 2);
            let last = self.random.usize(first + 1..self.path.len() - 1);
            let [from, to] = [first, last]
                .map(|it| motion(&self.path[it], &self.path[it + 1]).at(self.random.f64()));
            let old = [&[from], &self.path[first + 1..=last], &[to]].concat();
            let length: f64 = old
                .windows(2)
                .map(|it| self.space.distance(&it[0], &it[1]))
                .sum();
            if self.space.distance(&from, &to) < length - 0.02 * self.space.radius
                && self.joins(&from, &to)
            {
                self.path.splice(first + 1..=last, [from, to]);
            }
        }
        self.shorten();
    }

    /// The nearest obstacle to a stretch, if any is uncomfortably near.
    fn nearest(&mut self, from: &Pose, to: &Pose) -> Option<Hit> {
        let sought = Sought {
            under: COMFORT * self.space.radius,
            enough: 0.0,
            tolerance: 0.05,
        };
        self.space
            .closest(&motion(from, to), sought, &mut self.prover)
    }

    fn room(&self, hit: &Option<Hit>) -> f64 {
        hit.map_or(COMFORT * self.space.radius, |it| it.distance)
    }

    /// Divides the stretches that graze something, and moves their ends away from it.
    fn widen(&mut self) {
        let (coarse, radius) = (std::mem::take(&mut self.path), self.space.radius);
        let length: f64 = coarse
            .windows(2)
            .map(|it| self.space.distance(&it[0], &it[1]))
            .sum();
        let (spacing, mut hits) = ((radius / 2.0).max(length / 40.0), Vec::new());
        self.path.push(coarse[0]);
        for ends in coarse.windows(2) {
            let grazes = self.nearest(&ends[0], &ends[1]).is_some();
            let pieces = (f64::from(grazes) * self.space.distance(&ends[0], &ends[1]) / spacing)
                .ceil()
                .max(1.0);
            for piece in 1..=pieces as usize {
                let (from, is_last) = (self.path[self.path.len() - 1], piece as f64 == pieces);
                let to = if is_last {
                    ends[1]
                } else {
                    motion(&ends[0], &ends[1]).at(piece as f64 / pieces)
                };
                hits.push(self.nearest(&from, &to));
                self.path.push(to);
            }
        }
        for index in (0..ROUNDS).flat_map(|_| 1..hits.len()).collect::<Vec<_>>() {
            let old = [hits[index - 1], hits[index]];
            let Some(moved) = self.moved(index, &old).filter(|_| self.goes_on()) else {
                continue;
            };
            let (before, after) = (self.path[index - 1], self.path[index + 1]);
            let new = [self.nearest(&before, &moved), self.nearest(&moved, &after)];
            let [was, is] = [old, new].map(|hits| hits.map(|it| self.room(&it)));
            let gains = is[0].sqrt() + is[1].sqrt() > 1.002 * (was[0].sqrt() + was[1].sqrt());
            if gains
                && (0..2).all(|it| {
                    is[it] > 0.7 * was[it] && is[it] > self.space.skin.min(was[it]) * 0.99
                })
            {
                (self.path[index], hits[index - 1], hits[index]) = (moved, new[0], new[1]);
            }
        }
    }

    /// A pose to try in place of one, given what the stretches before and after it graze.
    fn moved(&mut self, index: usize, hits: &[Option<Hit>; 2]) -> Option<Pose> {
        let side = self.random.usize(..2);
        let (hit, at, radius) = (
            hits[side].or(hits[1 - side])?,
            self.path[index],
            self.space.radius,
        );
        let away = (hit.points[0] - hit.points[1]).try_normalize(0.0)?;
        let size = COMFORT * radius * 0.01_f64.powf(self.random.f64());
        let lever = (hit.points[0] - at.translation.vector).cap_magnitude(radius) / radius;
        let Twist { linear, angular } = Twist {
            linear: away + random_direction(&mut self.random) * self.random.f64(),
            angular: lever.cross(&away) * (2.0 * self.random.f64() / radius),
        } * size;
        Some(pose(
            at.translation.vector + linear,
            Rotation::new(angular) * at.rotation,
        ))
    }

    /// Draws each pose towards the line between its neighbours, drops it if it can, and then cuts
    /// the corners that are left. None of that may cost more than a little clearance.
    fn smooth(&mut self) {
        for round in 0..8 {
            let mut index = 1;
            while index + 1 < self.path.len() && self.goes_on() {
                let [before, at, after] = [index - 1, index, index + 1].map(|it| self.path[it]);
                let hits = [self.nearest(&before, &at), self.nearest(&at, &after)];
                let rooms = hits.map(|it| self.room(&it));
                let least = 0.97 * rooms[0].min(rooms[1]);
                let drawn = motion(&at, &motion(&before, &after).at(0.5)).at(0.5);
                let cut = [motion(&at, &before).at(0.25), motion(&at, &after).at(0.25)];
                let is_even = rooms[0].max(rooms[1]) < 1.5 * least;
                let tries: &[&[Pose]] = if round < 6 { &[&[], &[drawn]] } else { &[&cut] };
                let suits = |inner: &&&[Pose]| {
                    let poses = [&[before], **inner, &[after]].concat();
                    let wanted = |at: usize| {
                        if inner.len() == 1 {
                            0.97 * rooms[at]
                        } else {
                            least
                        }
                    };
                    (is_even || !inner.is_empty())
                        && poses.windows(2).enumerate().all(|(at, ends)| {
                            let (way, sought) = (
                                motion(&ends[0], &ends[1]),
                                Sought::any_under(wanted(at).max(1e-7)),
                            );
                            way.step.angular.norm() < MOST_TURN
                                && self.space.closest(&way, sought, &mut self.prover).is_none()
                        })
                };
                let inner = tries.iter().find(suits).map_or(vec![at], |it| it.to_vec());
                self.path.splice(index..=index, inner.iter().copied());
                index += inner.len().max(1);
            }
        }
    }
}
