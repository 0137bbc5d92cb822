//! The solver's iteration: Newton's method with a line search, between updates of the constraints'
//! force estimates.

use super::assembly::assemble;
use super::cholesky::{Pattern, System};
use super::contact_constraint::Precision;
use super::{Block, ContactConstraint, JointConstraint, SolverBody};
use crate::collision::Work;

/// Displacements have converged within this share of the skin,
const LENGTH_TOLERANCE: f64 = 1e-4;
/// and forces within this share of the mean load on a row.
const FORCE_TOLERANCE: f64 = 2e-3;
/// The most that each is multiplied by as rounds go by.
const MOST_LENIENCE: [f64; 2] = [300.0, 2.0];
/// After this much work, friction may lag a round behind the pressure,
const PATIENCE: u64 = 12_000;
/// and both tolerances are multiplied by these.
const HURRIED_LENIENCE: [f64; 2] = [300.0, 17.0];
/// The most steps for a large group, and for one whose steps are cheap.
const MAX_STEPS: [u64; 2] = [48, 192];
const MAX_ROUNDS: usize = 64;
const SPARE_STEPS: u64 = 8;
/// This many steps of a round are taken whole, which changes many rows at once. Later ones are
/// searched along, which cannot cycle.
const BOLD_STEPS: usize = 4;
/// After this many rounds, friction may be moved only a share of the way, lest it swing between two
/// answers.
const BOLD_ROUNDS: usize = 2;
const LEAST_RELAXATION: f64 = 0.35;
/// Rows that nearly repeat each other pass their load about at a pace that their penalty sets. So
/// after this many rounds it doubles with each that takes a single step, up to this factor.
const SOFT_ROUNDS: usize = 3;
const MOST_STIFFENING: f64 = 64.0;

/// Solves for one body among fixed ones, with no scratch space.
pub(crate) fn solve_alone(
    solver_body: &mut SolverBody,
    rows: &mut [ContactConstraint],
    joint_rows: &mut [JointConstraint],
    skin: f64,
) {
    let system = System {
        pattern: Pattern::ONE_BLOCK,
        diagonal: &mut [Block::zeros()],
        below: &mut [],
        tree_joints: &[],
    };
    solve(
        std::slice::from_mut(solver_body),
        rows,
        joint_rows,
        system,
        skin,
        &mut Work::capped(u64::MAX),
    );
}

/// Leaves the best motions and forces that the caps allow.
pub(super) fn solve(
    solver_bodies: &mut [SolverBody],
    rows: &mut [ContactConstraint],
    joint_rows: &mut [JointConstraint],
    mut system: System,
    skin: f64,
    work: &mut Work,
) {
    let step_cost = 6 * system.pattern.products()
        + 12 * (solver_bodies.len() + system.tree_joints.len()) as u64
        + 7 * (rows.len() + joint_rows.len()) as u64;
    for tree_joint in system.tree_joints.iter().rev().flatten() {
        tree_joint.begin(solver_bodies);
    }
    joint_rows
        .iter_mut()
        .for_each(|joint_row| joint_row.begin(solver_bodies, skin));
    for row in rows.iter_mut() {
        row.begin(solver_bodies, skin);
    }
    let mut precision = Precision::new(skin, [1.0; 2], rows);
    let (mut round, mut round_steps) = (0, 0);
    let (mut relaxation, mut stiffening) = (1.0, 1.0);
    let max_steps = (PATIENCE / step_cost.max(1)).clamp(MAX_STEPS[0], MAX_STEPS[1]);
    for step in 1..=max_steps {
        work.add(step_cost);
        assemble(solver_bodies, rows, joint_rows, &mut system);
        system.factor();
        system.solve(solver_bodies);
        joint_rows
            .iter_mut()
            .for_each(|joint_row| joint_row.aim(solver_bodies));
        for row in rows.iter_mut() {
            row.aim(solver_bodies);
        }
        round_steps += 1;
        let share = if round_steps <= BOLD_STEPS {
            1.0
        } else {
            search(solver_bodies, rows, joint_rows, work)
        };
        for solver_body in solver_bodies.iter_mut() {
            solver_body.motion += solver_body.direction * share;
        }
        let mut held = share > 0.99;
        for row in rows.iter_mut() {
            held &= row.advance(share, round_steps < BOLD_STEPS, &precision);
        }
        for joint_row in joint_rows.iter_mut() {
            held &= joint_row.advance(share, round_steps < BOLD_STEPS, &precision);
        }
        if !held {
            continue;
        }
        stiffening = match round_steps == 1 && round >= SOFT_ROUNDS {
            true => f64::min(2.0 * stiffening, MOST_STIFFENING),
            false => 1.0,
        };
        (round, round_steps) = (round + 1, 0);
        // The motion is known long before the sharing of the load, so each round is easier to
        // satisfy than the last. The next tick starts from this answer, so what is left over is
        // made good then, and does not add up.
        let hurried = step * step_cost > PATIENCE && round > 1;
        let growth = 3.0_f64.powi(round as i32 - 1);
        let lenience = match hurried {
            true => HURRIED_LENIENCE,
            false => [
                growth.min(MOST_LENIENCE[0]),
                growth.sqrt().min(MOST_LENIENCE[1]),
            ],
        };
        precision = Precision::new(skin, lenience, rows);
        let settled = |row: &ContactConstraint| {
            row.is_slack(precision.length) && (hurried || row.obeys_coulomb(&precision))
        };
        let tied = joint_rows
            .iter()
            .all(|joint_row| joint_row.is_slack(precision.length));
        // Forces balance only at the end of a round, so none is begun that may not end.
        let is_last = round == MAX_ROUNDS || step + SPARE_STEPS > max_steps;
        if is_last || tied && rows.iter().all(settled) {
            break;
        }
        joint_rows
            .iter_mut()
            .for_each(|joint_row| joint_row.update_multiplier(skin));
        let best = aitken(relaxation, rows);
        if round > BOLD_ROUNDS {
            relaxation = best.clamp(LEAST_RELAXATION, 1.0);
        }
        for row in rows.iter_mut() {
            row.update_multiplier(skin, relaxation, stiffening);
        }
    }
    for row in rows {
        row.end(LENGTH_TOLERANCE * skin);
    }
}

/// Aitken's relaxation, in Irons and Tuck's form: the share of friction's lag to make up next,
/// given what making up `last` of it did.
fn aitken(last: f64, rows: &[ContactConstraint]) -> f64 {
    let (mut along, mut squared) = (0.0, 0.0);
    for [before, now] in rows.iter().map(ContactConstraint::friction_lags) {
        along += before * (before - now);
        squared += (before - now).powi(2);
    }
    if squared > 0.0 {
        last * along / squared
    } else {
        last
    }
}

impl Precision {
    fn new(skin: f64, lenience: [f64; 2], rows: &[ContactConstraint]) -> Self {
        let forces = rows
            .iter()
            .map(ContactConstraint::pressure)
            .filter(|&force| force > 0.0);
        let (sum, count) =
            forces.fold((0.0, 0.0), |(sum, count), force| (sum + force, count + 1.0));
        Self {
            length: LENGTH_TOLERANCE * skin * lenience[0],
            force: FORCE_TOLERANCE * lenience[1] * sum / f64::max(count, 1.0),
        }
    }
}

/// The share of the step at which the cost is least. Its slope only ever rises along the way.
fn search(
    solver_bodies: &[SolverBody],
    rows: &[ContactConstraint],
    joint_rows: &[JointConstraint],
    work: &mut Work,
) -> f64 {
    let (mut initial, mut curvature) = (0.0, 0.0);
    for solver_body in solver_bodies {
        initial += solver_body
            .direction
            .dot(&(solver_body.stiffness * solver_body.motion - solver_body.pull));
        curvature += solver_body
            .direction
            .dot(&(solver_body.stiffness * solver_body.direction));
    }
    let mut slope = |share: f64| {
        work.add((rows.len() + joint_rows.len()) as u64);
        let resisted = rows.iter().map(|row| row.work_at(share));
        let resisted = resisted.chain(joint_rows.iter().map(|joint_row| joint_row.work_at(share)));
        initial + curvature * share - resisted.sum::<f64>()
    };
    let (mut low, mut high) = ((0.0, slope(0.0)), (1.0, slope(1.0)));
    let small = -1e-2 * low.1;
    if high.1 <= small || small <= 0.0 {
        return 1.0;
    }
    // The slope has sharp corners, where false position alone would crawl, so it takes turns
    // with halving. Ending past the least brings the row at that corner into the next step.
    for turn in 0..40 {
        let weight = if turn % 2 == 0 {
            low.1 / (low.1 - high.1)
        } else {
            0.5
        };
        let share = low.0 + (high.0 - low.0) * weight;
        let found = (share, slope(share));
        if found.1.abs() <= small {
            return share;
        }
        *(if found.1 < 0.0 { &mut low } else { &mut high }) = found;
    }
    high.0
}
