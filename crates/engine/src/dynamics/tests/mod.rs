//! Tests of the solver against enumeration, and against its optimality conditions.

mod joints;

use nalgebra::{DMatrix, DVector};

use super::{ContactConstraint, FIXED, Problem, SolverBody, free_spin, solve_alone};
use crate::collision::Work;
use crate::math::{Matrix, Twist, Vector};
use crate::test_support::{Chance, assert_near, crossed, each};

const SKIN: f64 = 1e-5;
const SIZE: f64 = 0.02;
/// About how far the bodies would move if nothing stopped them.
const STRIDE: f64 = 1e-4;

/// A problem, and the same in dense matrices. A turn counts as the distance that it moves a point.
struct Case {
    problem: Problem,
    mass: DMatrix<f64>,
    free: DVector<f64>,
}

fn inertia(chance: &mut Chance) -> Matrix {
    let axes = chance.pose(1.0).rotation.to_rotation_matrix().into_inner();
    let squares = Vector::from_fn(|_, _| chance.scale(0.02, 1.0));
    axes * Matrix::from_diagonal(&squares.map(|own| squares.sum() - own)) * axes.transpose()
}

impl Case {
    fn new(chance: &mut Chance, bodies: usize, mass_ratio: f64, friction: f64) -> Self {
        let mut case = Self {
            problem: Problem::new(),
            mass: DMatrix::zeros(6 * bodies, 6 * bodies),
            free: DVector::from_fn(6 * bodies, |_, _| chance.between(-STRIDE, STRIDE)),
        };
        for at in (0..6 * bodies).step_by(6) {
            let mass = 1e3 * chance.scale(1.0, mass_ratio);
            let inertia = inertia(chance) * mass;
            case.mass.fixed_view_mut::<3, 3>(at, at).fill_diagonal(mass);
            case.mass
                .fixed_view_mut::<3, 3>(at + 3, at + 3)
                .copy_from(&inertia);
            let free = Twist {
                linear: case.free.fixed_rows::<3>(at).into(),
                angular: case.free.fixed_rows::<3>(at + 3) / SIZE,
            };
            let mut solver_body = SolverBody::default();
            solver_body.attach(&Vector::zeros(), mass, &(inertia * SIZE * SIZE), &free);
            case.problem.solver_bodies.push(solver_body);
        }
        for _ in 0..chance.0.usize(1..=9) {
            let [first, second] = [(); 2].map(|()| chance.0.usize(..bodies));
            let mut row = ContactConstraint {
                solver_bodies: [first, if second == first { FIXED } else { second }],
                levers: [(); 2].map(|()| chance.point(SIZE)),
                normal: chance.direction(),
                gap: chance.between(-STRIDE, STRIDE / 2.0).max(0.0),
                friction,
                ..ContactConstraint::default()
            };
            // Repeated rows, and many on one flat face, leave the forces undetermined.
            if let Some(&last) = case.problem.rows.last().filter(|_| chance.0.bool()) {
                let along =
                    last.normal.cross(&chance.point(SIZE)) * f64::from(chance.0.u8(..4) > 0);
                row = ContactConstraint {
                    levers: last.levers.map(|lever| lever + along),
                    ..last
                };
            }
            case.problem.add_row(row).unwrap();
        }
        case
    }

    fn solve(&mut self) -> DVector<f64> {
        self.problem
            .solve(SKIN, &mut Work::capped(u64::MAX))
            .unwrap();
        let motions = self.problem.solver_bodies.iter().map(SolverBody::motion);
        let numbers = motions.flat_map(|motion| [motion.linear, motion.angular * SIZE]);
        DVector::from_vec(numbers.flat_map(|three| three.data.0[0]).collect())
    }

    /// What a force at a row does to every body.
    fn spread(&self, row: &ContactConstraint, force: &Vector) -> DVector<f64> {
        let mut all = DVector::zeros(self.free.len());
        for (side, sign) in [(0, 1.0), (1, -1.0)] {
            if row.solver_bodies[side] != FIXED {
                let (at, torque) = (6 * row.solver_bodies[side], row.levers[side].cross(force));
                all.fixed_rows_mut::<3>(at).copy_from(&(force * sign));
                all.fixed_rows_mut::<3>(at + 3)
                    .copy_from(&(torque * sign / SIZE));
            }
        }
        all
    }

    /// Holds each subset of the rows closed in turn, and keeps the cheapest motion that is allowed.
    fn enumerate(&self) -> DVector<f64> {
        let (rows, inverse) = (&self.problem.rows, self.mass.clone().try_inverse().unwrap());
        let columns = Vec::from_iter(rows.iter().map(|row| self.spread(row, &row.normal)));
        let normals = DMatrix::from_columns(&columns);
        let gaps = DVector::from_iterator(rows.len(), rows.iter().map(|row| row.gap));
        let left = |motion: &DVector<f64>| &gaps + normals.tr_mul(motion);
        let motions = (1..1 << rows.len()).filter_map(|subset: usize| {
            let closed = Vec::from_iter((0..rows.len()).filter(|row| subset >> row & 1 == 1));
            let pushes = normals.select_columns(&closed);
            let response = &inverse * &pushes;
            let factors = pushes.tr_mul(&response).cholesky()?;
            Some(&self.free - response * factors.solve(&left(&self.free).select_rows(&closed)))
        });
        let cost = |motion: &DVector<f64>| {
            (motion - &self.free).dot(&(&self.mass * (motion - &self.free)))
        };
        (motions.chain([self.free.clone()]))
            .filter(|motion| left(motion).min() > -1e-7 * STRIDE)
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap()
    }
}

fn assert_least_motion(bodies: usize, mass_ratio: f64) {
    each(0..400, |&seed| {
        let mut case = Case::new(&mut Chance::new(seed), bodies, mass_ratio, 0.0);
        assert_near((case.solve() - case.enumerate()).amax(), 0.0, 0.01 * SKIN);
    });
}

#[test]
fn one_body_takes_the_allowed_motion_nearest_to_its_free_one() {
    assert_least_motion(1, 1.0);
}

#[test]
fn several_bodies_take_the_allowed_motion_nearest_to_their_free_one() {
    assert_least_motion(2, 10.0);
    assert_least_motion(5, 10.0);
}

#[test]
fn masses_may_differ_a_millionfold() {
    assert_least_motion(3, 1e6);
}

#[test]
fn a_body_solved_alone_moves_as_it_does_in_a_problem() {
    each(0..100, |&seed| {
        let mut case = Case::new(&mut Chance::new(seed), 1, 1.0, 0.4);
        let (mut solver_body, mut rows) =
            (case.problem.solver_bodies[0], case.problem.rows.clone());
        solve_alone(&mut solver_body, &mut rows, &mut [], SKIN);
        case.solve();
        let difference = solver_body.motion() - case.problem.solver_bodies[0].motion();
        assert_near(
            difference.linear.norm() + difference.angular.norm() * SIZE,
            0.0,
            0.01 * SKIN,
        );
    });
}

/// How many of 500 problems break each law after so many solves, each starting from the last.
///
/// In order: no approach, no force across a gap, friction within its cone, full friction against
/// any sliding, and forces that account for the motion.
fn lawless(bodies: usize, friction: f64, solves: usize) -> [usize; 5] {
    let mut broken = [0; 5];
    for seed in 0..500 {
        let mut case = Case::new(&mut Chance::new(seed), bodies, 10.0, friction);
        let motion = (0..solves).map(|_| case.solve()).last().unwrap();
        let rows = &case.problem.rows;
        let slight = 0.01 * rows.iter().map(|row| row.force.norm()).fold(0.1, f64::max);
        let mut unbalanced = &case.mass * (&motion - &case.free);
        let mut kept = [true; 5];
        for row in rows {
            unbalanced -= case.spread(row, &row.force);
            let moved = Vector::from_fn(|k, _| case.spread(row, &Vector::ith(k, 1.0)).dot(&motion));
            let (gap, pressure) = (row.gap + row.normal.dot(&moved), row.normal.dot(&row.force));
            let slip = moved - row.normal * row.normal.dot(&moved);
            let shear = row.force - row.normal * pressure;
            kept[0] &= gap > -0.01 * SKIN && pressure > -slight;
            kept[1] &= gap < 0.01 * SKIN || pressure < slight;
            kept[2] &= shear.norm() < friction * pressure + slight;
            kept[3] &= slip.norm() < 0.01 * SKIN
                || (shear + slip.normalize() * friction * pressure).norm() < slight;
        }
        kept[4] = unbalanced.amax() < slight;
        for (count, kept) in broken.iter_mut().zip(kept) {
            *count += usize::from(!kept);
        }
    }
    broken
}

#[test]
fn light_friction_obeys_coulomb_from_a_cold_start() {
    each([1, 4], |&bodies| {
        assert_eq!(lawless(bodies, 0.1, 1), [0; 5])
    });
}

#[test]
fn high_friction_nearly_always_obeys_coulomb_and_never_lets_bodies_approach() {
    // With much friction, Coulomb's law can have several answers or none.
    each(crossed([1, 4], [0.5, 1.0]), |&(bodies, friction)| {
        let [approach, across_gap, cone, sliding, balance] = lawless(bodies, friction, 4);
        assert_eq!([approach, across_gap, balance], [0; 3]);
        assert!(cone.max(sliding) <= 1, "{cone} and {sliding} of 500");
    });
}

#[test]
fn a_free_spin_gains_no_energy_at_any_speed() {
    each(0..2000, |&seed| {
        let mut chance = Chance::new(seed);
        let (inertia, start) = (
            inertia(&mut chance),
            chance.direction() * chance.scale(0.1, 1e5),
        );
        let (_, end) = free_spin(&inertia, &start, 1e-3);
        let energy = end.dot(&(inertia * end)) / start.dot(&(inertia * start));
        assert!(energy < 1.0 + 1e-12);
        if start.norm() < 300.0 {
            assert_near(energy, 1.0, 1e-9);
            assert_near((inertia * end).norm() / (inertia * start).norm(), 1.0, 1e-9);
        }
    });
}
