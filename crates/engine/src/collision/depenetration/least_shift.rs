//! A quadratic programme for the least translations that satisfy a growing list of half-space
//! constraints (walls), by Goldfarb and Idnani's dual method. It also detects infeasibility.

use nalgebra::{DMatrix, DVector};

use crate::collision::Work;
use crate::math::Vector;

/// A wall counts as met within this share of its gap.
const TOLERANCE: f64 = 0.02;
/// A wall within 10 µrad of what others already fix cannot be met by moving along them.
const DEPENDENT: f64 = 1e-10;
/// Walls within a microradian of square do not feel each other, or rounding would link them all.
const SQUARE: f64 = 1e-6;

/// Two triangles are `normal · shift - offset` apart along `normal`, when the first is shifted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plane {
    pub(super) normal: Vector,
    pub(super) offset: f64,
}

impl Plane {
    pub(super) fn gap_at(&self, shift: &Vector) -> f64 {
        self.normal.dot(shift) - self.offset
    }
}

/// The shift between two pieces must leave `gap` beyond a plane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wall {
    pub(super) pieces: [usize; 2],
    pub(super) plane: Plane,
    pub(super) gap: f64,
}

impl Wall {
    /// Holds wherever this one does not.
    pub(super) fn reversed(&self) -> Self {
        let plane = Plane {
            normal: -self.plane.normal,
            offset: -self.plane.offset - 2.0 * self.gap,
        };
        Self { plane, ..*self }
    }

    fn sides(&self) -> [(usize, f64); 2] {
        [(self.pieces[0], 1.0), (self.pieces[1], -1.0)]
    }
}

/// It minimises the sum of each squared shift over its piece's mobility.
#[derive(Clone)]
pub(super) struct LeastShifts {
    mobilities: Vec<f64>,
    pub(super) shifts: Vec<Vector>,
    pub(super) walls: Vec<Wall>,
    /// The walls that push, each with how hard.
    pushing: Vec<(Wall, f64)>,
}

impl LeastShifts {
    pub(super) fn new(mobilities: Vec<f64>) -> Self {
        Self {
            shifts: vec![Vector::zeros(); mobilities.len()],
            mobilities,
            walls: Vec::new(),
            pushing: Vec::new(),
        }
    }

    pub(super) fn between(&self, [first, second]: [usize; 2]) -> Vector {
        self.shifts[first] - self.shifts[second]
    }

    /// Meets every wall. `None` means that it takes a shift over `bound`, and spoils the state.
    pub(super) fn solve(&mut self, bound: f64, work: &mut Work) -> Option<()> {
        // Rounding can make the method cycle.
        for _ in 0..16 + 8 * self.walls.len() {
            work.add(self.walls.len() as u64);
            let unmet = (self.walls.iter()).filter(|it| self.shortfall(it) > TOLERANCE * it.gap);
            match unmet.max_by(|a, b| self.shortfall(a).total_cmp(&self.shortfall(b))) {
                Some(&wall) => self.meet(wall, work)?,
                None => {
                    let within = |shift: &Vector| shift.norm() <= bound * (1.0 + 1e-9);
                    return self.shifts.iter().all(within).then_some(());
                }
            }
        }
        None
    }

    fn shortfall(&self, wall: &Wall) -> f64 {
        wall.gap - wall.plane.gap_at(&self.between(wall.pieces))
    }

    /// Pushes on a wall until it is met, letting go of those that would have to pull.
    fn meet(&mut self, wall: Wall, work: &mut Work) -> Option<()> {
        let mut push = 0.0;
        while !work.is_spent() {
            let linked = self.linked(&wall);
            let (count, held) = (linked.len(), |index: usize| &self.pushing[linked[index]].0);
            work.add((50 + count * self.pushing.len() + count.pow(3) / 50) as u64);
            let among = DMatrix::from_fn(count, count, |j, k| self.coupling(held(j), held(k)));
            let with = DVector::from_fn(count, |j, _| self.coupling(held(j), &wall));
            let relief = among.cholesky()?.solve(&with);
            let own = self.coupling(&wall, &wall);
            let give = own - with.dot(&relief);
            let full = (give > DEPENDENT * own).then(|| (self.shortfall(&wall) / give, None));
            let relieved = linked
                .iter()
                .zip(&relief)
                .filter(|(_, rate)| **rate > 1e-12);
            let partial = relieved.map(|(&at, rate)| (self.pushing[at].1 / rate, Some(at)));
            let (step, slack) =
                (full.into_iter().chain(partial)).min_by(|a, b| a.0.total_cmp(&b.0))?;

            self.press(&wall, step);
            push += step;
            for (&index, rate) in linked.iter().zip(&relief) {
                let other = self.pushing[index].0;
                self.press(&other, -step * rate);
                self.pushing[index].1 -= step * rate;
            }
            let Some(index) = slack else {
                self.pushing.push((wall, push));
                return Some(());
            };
            self.pushing.swap_remove(index);
        }
        None
    }

    fn press(&mut self, wall: &Wall, push: f64) {
        for (piece, sign) in wall.sides() {
            self.shifts[piece] += wall.plane.normal * (sign * push * self.mobilities[piece]);
        }
    }

    /// How far a unit push on one wall opens another.
    fn coupling(&self, first: &Wall, second: &Wall) -> f64 {
        let mut shared = 0.0;
        for (piece, sign) in first.sides() {
            for (_, theirs) in second.sides().iter().filter(|(other, _)| *other == piece) {
                shared += sign * theirs * self.mobilities[piece];
            }
        }
        shared * first.plane.normal.dot(&second.plane.normal)
    }

    /// The pushing walls that feel a push on this one. In a square assembly they are few.
    fn linked(&self, wall: &Wall) -> Vec<usize> {
        let (mut linked, mut others) = (Vec::new(), Vec::from_iter(0..self.pushing.len()));
        let (mut from, mut next) = (Some(wall), 0);
        while let Some(wall) = from {
            let feels = |at: &mut usize| {
                let other = &self.pushing[*at].0;
                wall.plane.normal.dot(&other.plane.normal).abs() > SQUARE
                    && self.coupling(wall, other) != 0.0
            };
            linked.extend(others.extract_if(.., feels));
            from = linked.get(next).map(|&index| &self.pushing[index].0);
            next += 1;
        }
        linked
    }
}
