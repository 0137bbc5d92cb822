//! Tests of joint trees and loop closures against a dense solver that treats all joints alike.

use nalgebra::{DMatrix, DVector, Matrix6, Vector6};

use super::{Case, SIZE, SKIN, STRIDE};
use crate::collision::Work;
use crate::dynamics::{FIXED, JointConstraint, TreeJoint};
use crate::math::{Twist, Vector, Wrench};
use crate::test_support::{Chance, assert_near, each};

/// A case with no contacts, and its joints as the rows of `joint_rows * motion = targets`.
struct Mechanism {
    case: Case,
    joint_rows: Vec<(DVector<f64>, f64)>,
    /// How many of them are the trees'.
    exact: usize,
}

fn twist(six: Vector6<f64>) -> Twist {
    Twist {
        linear: six.xyz(),
        angular: six.fixed_rows::<3>(3) / SIZE,
    }
}

fn six(chance: &mut Chance) -> Vector6<f64> {
    Vector6::from_fn(|_, _| chance.between(-1.0, 1.0))
}

impl Mechanism {
    fn new(chance: &mut Chance, bodies: usize) -> Self {
        let (mut case, mut joint_rows) = (Case::new(chance, bodies, 100.0, 0.0), Vec::new());
        case.problem.rows.clear();
        for child in 0..bodies {
            let parent = Some(chance.0.usize(..=child))
                .filter(|&it| it < child)
                .unwrap_or(FIXED);
            if parent == FIXED && chance.0.bool() {
                continue;
            }
            let ways = Matrix6::from_fn(|_, _| chance.between(-1.0, 1.0)).qr().q();
            let (count, lever, relative) = (
                chance.0.usize(..=6),
                chance.point(SIZE),
                six(chance) * STRIDE,
            );
            let freedoms = (0..count).map(|way| twist(ways.column(way).into()));
            case.problem.tree_joints.push(TreeJoint::new(
                [child, parent],
                lever,
                twist(relative),
                freedoms,
            ));
            for blocked in ways.column_iter().skip(count) {
                let mut row = DVector::zeros(6 * bodies);
                row.rows_mut(6 * child, 6).copy_from(&blocked);
                if parent != FIXED {
                    let turning = lever.cross(&blocked.xyz()) / SIZE;
                    row.rows_mut(6 * parent, 6).copy_from(&-blocked);
                    row.rows_mut(6 * parent + 3, 3).axpy(-1.0, &turning, 1.0);
                }
                joint_rows.push((row, blocked.dot(&relative)));
            }
        }
        Self {
            exact: joint_rows.len(),
            case,
            joint_rows,
        }
    }

    /// Constrains up to four bodies, each time to where `motion` takes them and `off` more.
    fn close(&mut self, chance: &mut Chance, motion: &DVector<f64>, off: f64) {
        let mut row = DVector::zeros(motion.len());
        let solver_bodies =
            Vec::from_iter((0..chance.0.usize(1..=4)).map(|_| chance.0.usize(..motion.len() / 6)));
        solver_bodies
            .iter()
            .for_each(|&it| row.rows_mut(6 * it, 6).copy_from(&six(chance)));
        for repeat in 0..chance.0.u8(1..=3) {
            let target = row.dot(motion) + off * f64::from(repeat + 1);
            let mut joint_row = JointConstraint::within([target; 2], f64::INFINITY, 0.0);
            for solver_body in (0..motion.len() / 6).filter(|it| solver_bodies.contains(it)) {
                let (force, torque) = (
                    row.fixed_rows::<3>(6 * solver_body).into(),
                    row.fixed_rows::<3>(6 * solver_body + 3) * SIZE,
                );
                joint_row.add(solver_body, &Wrench { force, torque });
            }
            self.case.problem.add_joint_row(joint_row).unwrap();
            self.joint_rows.push((row.clone(), target));
        }
    }

    /// The motion nearest to `free` that meets the constraints, or `targets` times them.
    fn dense(&self, free: &DVector<f64>, targets: f64) -> DVector<f64> {
        if self.joint_rows.is_empty() {
            return free.clone();
        }
        let rows = DMatrix::from_fn(self.joint_rows.len(), free.len(), |row, at| {
            self.joint_rows[row].0[at]
        });
        let errors = DVector::from_fn(rows.nrows(), |row, _| targets * self.joint_rows[row].1)
            - &rows * free;
        let yielded = self
            .case
            .mass
            .clone()
            .cholesky()
            .unwrap()
            .solve(&rows.transpose());
        let modes = (&rows * &yielded).symmetric_eigen();
        let least = 1e-12 * modes.eigenvalues.max();
        let inverses = modes
            .eigenvalues
            .map(|it| if it > least { it.recip() } else { 0.0 });
        free + yielded
            * &modes.eigenvectors
            * modes.eigenvectors.tr_mul(&errors).component_mul(&inverses)
    }

    fn sparse(&mut self) -> DVector<f64> {
        self.case
            .problem
            .solve(SKIN, &mut Work::capped(u64::MAX))
            .unwrap();
        let motions = self.case.problem.solver_bodies.iter().map(|it| it.motion());
        let numbers = motions.flat_map(|it| [it.linear, it.angular * SIZE].map(<[f64; 3]>::from));
        DVector::from_vec(numbers.flatten().collect())
    }
}

#[test]
fn trees_are_exact_and_closures_that_repeat_each_other_agree_with_a_dense_solver() {
    each(0..200, |&seed| {
        let mut chance = Chance::new(seed);
        let mut mechanism = Mechanism::new(&mut chance, 1 + seed as usize % 12);
        let free = mechanism.case.free.clone();
        assert_near(
            (mechanism.sparse() - mechanism.dense(&free, 1.0)).amax(),
            0.0,
            1e-8 * STRIDE,
        );
        let possible = mechanism.dense(&free.map(|_| chance.between(-STRIDE, STRIDE)), 1.0);
        (0..3).for_each(|_| mechanism.close(&mut chance, &possible, 0.0));
        assert_near(
            (mechanism.sparse() - mechanism.dense(&free, 1.0)).amax(),
            0.0,
            0.02 * STRIDE,
        );
    });
}

#[test]
fn closures_that_cannot_be_met_leave_no_error_in_the_trees() {
    each(0..50, |&seed| {
        let mut chance = Chance::new(seed);
        let mut mechanism = Mechanism::new(&mut chance, 8);
        let free = mechanism.case.free.clone();
        (0..20).for_each(|_| mechanism.close(&mut chance, &free, STRIDE));
        let motion = mechanism.sparse();
        for (row, target) in &mechanism.joint_rows[..mechanism.exact] {
            assert_near(row.dot(&motion), *target, 1e-12 * STRIDE);
        }
    });
}

#[test]
fn a_condensed_mechanism_gives_way_as_the_whole_one_does() {
    each(0..50, |&seed| {
        let mut chance = Chance::new(seed);
        let mut mechanism = Mechanism::new(&mut chance, 6);
        let (lever, force, held) = (chance.point(SIZE), chance.point(1.0), chance.0.usize(..6));
        let mut push = DVector::zeros(36);
        push.rows_mut(6 * held, 3).copy_from(&force);
        push.rows_mut(6 * held + 3, 3)
            .copy_from(&(lever.cross(&force) / SIZE));
        let whole = mechanism.dense(
            &mechanism.case.mass.clone().cholesky().unwrap().solve(&push),
            0.0,
        );

        let condensed = mechanism
            .case
            .problem
            .condense((held, &lever), (1e3, SIZE), SKIN);
        let (mut solver_body, _) = condensed.unwrap();
        solver_body.push(&Wrench {
            force,
            torque: Vector::zeros(),
        });
        crate::dynamics::solve_alone(&mut solver_body, &mut [], &mut [], SKIN);
        let expected = twist(whole.fixed_rows::<6>(6 * held).into()).at(&lever);
        assert_near((solver_body.motion() - expected).linear.norm(), 0.0, 1e-8);
        for other in 0..6 {
            let felt = mechanism.case.problem.equivalent(
                other,
                &Wrench {
                    force,
                    torque: Vector::zeros(),
                },
            );
            assert_near(
                felt.dot(&solver_body.motion()),
                force.dot(&whole.fixed_rows::<3>(6 * other)),
                1e-8,
            );
        }
    });
}
