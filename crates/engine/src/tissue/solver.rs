//! The tissue's solver: minimises a step's energy subject to its constraints.
//!
//! It uses nonlinear conjugate gradients, preconditioned by a factorisation from some steps ago;
//! with a fresh one, that is Newton's method. It refactors once the extra iterations have cost as
//! much as a new factorisation.

use super::constraint::Constraint;
use super::factor::Factor;
use super::system::{System, dot};
use crate::math::Vector;

/// A factor costs about this many iterations,
const FACTOR_COST: usize = 28;
/// and even a fresh one takes this many in a round.
const LEAST_ITERATIONS: usize = 2;
const MAX_ITERATIONS: usize = 40;
/// Updates of the constraints' forces. What is left over is made good by the next step.
const MAX_ROUNDS: usize = 6;
/// In skins: a round ends when an iteration moves nothing this far,
const MOTION_TOLERANCE: f64 = 0.05;
/// or less than this share of what its first did.
const MOTION_SHARE: f64 = 0.01;
/// In skins: how far a constraint may be from holding.
const GAP_TOLERANCE: f64 = 0.15;
/// In iterations times nodes: after this much work in a step, the factor is kept and each pass gets
/// only one round,
const STEP_WORK: u64 = 30_000;
/// but not before this many iterations.
const LEAST_STEP_WORK: u64 = 50;
const MAX_PROBE_ITERATIONS: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Solver {
    factor: Option<Factor>,
    /// The iterations that the factor's age has cost.
    stale_iterations: usize,
    /// No further round begins once the work has come to this.
    allowed: u64,
    pub(super) iterations: u64,
    pub(super) factors: u64,
}

fn add_scaled(sum: &mut [Vector], term: &[Vector], scale: f64) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += term * scale;
    }
}

fn largest(motion: &[Vector]) -> f64 {
    motion.iter().map(Vector::amax).fold(0.0, f64::max)
}

impl Solver {
    /// All so far, in iterations.
    fn work(&self) -> u64 {
        self.iterations + self.factors * FACTOR_COST as u64
    }

    pub(super) fn begin_step(&mut self, nodes: usize) {
        self.allowed = self.work() + (STEP_WORK / nodes as u64).max(LEAST_STEP_WORK);
    }

    /// Improves `motion`, at which each constraint's stretch is given. `None` means that the
    /// problem is not finite.
    pub(super) fn solve(
        &mut self,
        system: &System,
        constraints: &mut [Constraint],
        motion: &mut [Vector],
        skin: f64,
    ) -> Option<()> {
        let mut unbalanced = system.load.clone();
        add_scaled(&mut unbalanced, &system.times(motion), -1.0);
        constraints.iter_mut().for_each(Constraint::begin);
        for _ in 0..MAX_ROUNDS {
            self.descend(system, constraints, motion, &mut unbalanced, skin)?;
            let errors = constraints.iter_mut().map(Constraint::update_multiplier);
            if errors.fold(0.0, f64::max) < GAP_TOLERANCE * skin || self.work() > self.allowed {
                break;
            }
        }
        dot(motion, motion).is_finite().then_some(())
    }

    /// One round, with the constraints as fixed springs. `unbalanced` excludes their forces.
    fn descend(
        &mut self,
        system: &System,
        constraints: &mut [Constraint],
        motion: &mut [Vector],
        unbalanced: &mut [Vector],
        skin: f64,
    ) -> Option<()> {
        let mut tolerance = MOTION_TOLERANCE * skin;
        // The last iteration's forces, direction, and preconditioned residual norm.
        let mut last: Option<(Vec<Vector>, Vec<Vector>, f64)> = None;
        for iteration in 0..MAX_ITERATIONS {
            self.iterations += 1;
            self.stale_iterations += usize::from(iteration >= LEAST_ITERATIONS);
            let fits = (self.factor.as_ref()).is_some_and(|it| it.size() == motion.len());
            if !fits || self.work() <= self.allowed && self.stale_iterations > FACTOR_COST {
                let mut blocks = Vec::new();
                constraints.iter().for_each(|it| it.stiffen(&mut blocks));
                (self.factor, self.stale_iterations, last) =
                    (system.factor(&blocks, self.factor.take()), 0, None);
                self.factors += 1;
            }
            let mut forces = unbalanced.to_vec();
            for constraint in constraints.iter() {
                constraint.exert(&constraint.law_at(&constraint.stretch).0, &mut forces);
            }
            let mut direction = self.factor.as_ref()?.solve(&forces);
            let (work, guide) = (dot(&direction, &forces), largest(&direction));
            if work <= 0.0 {
                break;
            }
            if let Some((old_forces, old_direction, old_work)) = &last {
                // Polak and Ribière's rule, which starts afresh when the problem has changed.
                let kept = (work - dot(&direction, old_forces)) / old_work;
                if kept > 0.0 && work + kept * dot(old_direction, &forces) > 0.0 {
                    add_scaled(&mut direction, old_direction, kept);
                }
            }
            let resisted = system.times(&direction);
            let stretch_changes: Vec<Vector> = (constraints.iter())
                .map(|constraint| constraint.stretch_change(&direction))
                .collect();
            let own = [dot(&direction, unbalanced), dot(&direction, &resisted)];
            let length = search(own, constraints, &stretch_changes);
            add_scaled(motion, &direction, length);
            add_scaled(unbalanced, &resisted, -length);
            for (constraint, stretch_change) in constraints.iter_mut().zip(&stretch_changes) {
                constraint.stretch += stretch_change * length;
            }
            let moved = length * largest(&direction);
            if moved.max(guide * length.max(0.25)) < tolerance {
                break;
            }
            if iteration == 0 {
                tolerance = tolerance.max(MOTION_SHARE * moved);
            }
            last = Some((forces, direction, work));
        }
        Some(())
    }

    /// The approximate displacement of the last solved problem under a further load.
    pub(super) fn probe(
        &mut self,
        system: &System,
        constraints: &[Constraint],
        mut load: Vec<Vector>,
    ) -> Option<Vec<Vector>> {
        let factor = self.factor.as_ref().filter(|it| it.size() == load.len())?;
        let mut motion = vec![Vector::zeros(); load.len()];
        let (mut direction, mut old_work, mut stored) = (motion.clone(), 1.0, 0.0);
        for _ in 0..MAX_PROBE_ITERATIONS {
            self.iterations += 1;
            let mut guide = factor.solve(&load);
            let work = dot(&guide, &load);
            if work <= 0.0 {
                break;
            }
            add_scaled(&mut guide, &direction, work / old_work);
            (direction, old_work) = (guide, work);
            let mut resisted = system.times(&direction);
            for constraint in constraints {
                let stiffness = constraint.law_at(&constraint.stretch).1;
                let force = constraint.resist(stiffness, &constraint.stretch_change(&direction));
                constraint.exert(&force, &mut resisted);
            }
            let length = work / dot(&direction, &resisted);
            add_scaled(&mut motion, &direction, length);
            add_scaled(&mut load, &resisted, -length);
            stored += length * work;
            if length * work < 0.02 * stored {
                break;
            }
        }
        Some(motion)
    }
}

/// Line search. `push` and `stiffness` are the unconstrained system's along the direction.
fn search(
    [push, stiffness]: [f64; 2],
    constraints: &[Constraint],
    stretch_changes: &[Vector],
) -> f64 {
    let at = |length: f64| {
        let mut sums = (push - stiffness * length, stiffness);
        for (constraint, stretch_change) in constraints.iter().zip(stretch_changes) {
            let (force, slope) = constraint.law_at(&(constraint.stretch + stretch_change * length));
            sums.0 += force.dot(stretch_change);
            sums.1 += constraint.resist(slope, stretch_change).dot(stretch_change);
        }
        sums
    };
    let (mut force, mut slope) = at(0.0);
    let (small, mut length) = (1e-3 * force, 0.0);
    let (mut low, mut high) = (0.0, force / stiffness);
    for _ in 0..24 {
        length += force / slope;
        if !(low..=high).contains(&length) {
            length = (low + high) / 2.0;
        }
        (force, slope) = at(length);
        if force.abs() <= small {
            break;
        }
        *(if force > 0.0 { &mut low } else { &mut high }) = length;
    }
    length
}
