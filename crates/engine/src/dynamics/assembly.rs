//! Assembles the Newton system from the solver's bodies, contacts and joint constraints.

use super::cholesky::System;
use super::solver_body::join;
use super::{Block, ContactConstraint, JointConstraint, SolverBody};
use crate::math::Vector;

/// Fills the system, and leaves the unbalanced wrench in each body's `direction`.
pub(super) fn assemble(
    solver_bodies: &mut [SolverBody],
    rows: &mut [ContactConstraint],
    joint_rows: &[JointConstraint],
    system: &mut System,
) {
    system.below.fill(Block::zeros());
    for (solver_body, block) in solver_bodies.iter_mut().zip(system.diagonal.iter_mut()) {
        *block = solver_body.stiffness;
        solver_body.direction = solver_body.pull - solver_body.stiffness * solver_body.motion;
    }
    joint_rows
        .iter()
        .for_each(|joint_row| add_joint_row(solver_bodies, joint_row, system));
    for row in rows {
        let Some((force, stiffness)) = row.linearise() else {
            continue;
        };
        // The earlier body first, since only blocks below the diagonal are kept.
        let sides = if row.solver_bodies[0] < row.solver_bodies[1] {
            [0, 1]
        } else {
            [1, 0]
        };
        for side in sides {
            let Some(solver_body) = solver_bodies.get_mut(row.solver_bodies[side]) else {
                continue;
            };
            let lever = &row.levers[side];
            solver_body.direction += join(&force, &lever.cross(&force)) * [1.0, -1.0][side];
            let forces = forces_of_motions(&stiffness, lever);
            add_wrenches(
                &mut system.diagonal[row.solver_bodies[side]],
                &forces,
                lever,
                1.0,
            );
            let other = row.solver_bodies[1 - side];
            if side == sides[0] && other < solver_bodies.len() {
                let place = system.pattern.place(other, row.solver_bodies[side]);
                add_wrenches(
                    &mut system.below[place],
                    &forces,
                    &row.levers[1 - side],
                    -1.0,
                );
            }
        }
    }
}

fn add_joint_row(
    solver_bodies: &mut [SolverBody],
    joint_row: &JointConstraint,
    system: &mut System,
) {
    let (force, stiffness) = joint_row.linearise();
    for &(column, weights) in &joint_row.ends {
        solver_bodies[column].direction += weights * force;
        let later = joint_row
            .ends
            .iter()
            .filter(|end| end.0 >= column && stiffness > 0.0);
        for &(row, others) in later {
            let block = match row == column {
                true => &mut system.diagonal[row],
                false => &mut system.below[system.pattern.place(row, column)],
            };
            *block += (others * stiffness) * weights.transpose();
        }
    }
}

/// The force at a contact for each of the six motions of a body that meets it at `lever`.
#[inline(always)]
fn forces_of_motions(&[x, y, z]: &[Vector; 3], lever: &Vector) -> [Vector; 6] {
    [
        x,
        y,
        z,
        z * lever.y - y * lever.z,
        x * lever.z - z * lever.x,
        y * lever.x - x * lever.y,
    ]
}

/// Adds the wrench of each force, acting at `lever`, to a column of the block.
#[inline(always)]
fn add_wrenches(block: &mut Block, forces: &[Vector; 6], lever: &Vector, sign: f64) {
    for (column, force) in block.data.0.iter_mut().zip(forces) {
        let torque = lever.cross(force);
        for k in 0..3 {
            column[k] += sign * force[k];
            column[k + 3] += sign * torque[k];
        }
    }
}
