//! Adds the tissue's contact patches to an island's problem, as compliant contacts.

use super::Island;
use crate::dynamics::{ContactConstraint, FIXED};
use crate::math::{Matrix, Twist, Vector};

impl Island<'_> {
    /// Stops each kinematic body that has squeezed tissue as far as it goes.
    pub(super) fn stop_at_backstops(&mut self) {
        let state = &mut *self.state;
        for member in (self.space.members.iter_mut()).filter(|it| it.solver_body == FIXED) {
            let (target, body) = (
                state.patch_target(member.slot),
                &mut state.bodies[member.slot],
            );
            if state.patches.blocks(target, body, &member.goal) {
                (member.goal, body.state.blocked) = (Twist::default(), true);
            }
        }
    }

    /// Adds a row for each patch on a solver body, after those of the rigid contacts.
    pub(super) fn pose_patches(&mut self) -> Option<()> {
        let (state, space) = (&*self.state, &mut *self.space);
        for member in space.members.iter().filter(|it| it.solver_body != FIXED) {
            let body = &state.bodies[member.slot];
            let damping = state
                .patches
                .rolling_damping(state.patch_target(member.slot), body);
            if damping > 0.0 && body.moved_by == 0 {
                let turning = Matrix::from_diagonal_element(damping / state.period);
                space.problem.solver_bodies[member.solver_body].attach(
                    &Vector::zeros(),
                    0.0,
                    &turning,
                    &-member.moved,
                );
            }
            for patch in state.patches.on(state.patch_target(member.slot)) {
                space.problem.add_row(ContactConstraint {
                    solver_bodies: [member.solver_body, FIXED],
                    ..state.patches.support(patch, body, &body.pivot()).row(0.0)
                })?;
            }
        }
        Some(())
    }

    /// Stores the patches' forces, and removes their rows.
    pub(super) fn keep_patches(&mut self) {
        let (state, space) = (&mut *self.state, &mut *self.space);
        let mut rows = space.problem.rows.drain(space.sources.len()..).peekable();
        for member in &space.members {
            let own = |row: &ContactConstraint| row.solver_bodies[0] == member.solver_body;
            for nth in 0.. {
                let Some(row) = rows.next_if(own) else { break };
                let patch = state.patches.on(state.patch_target(member.slot)).nth(nth);
                if let Some(active) = patch.map(|patch| state.patches.active_mut(patch)) {
                    (active.force, active.sliding) = (row.force, row.sliding);
                }
                let body = &mut state.bodies[member.slot];
                if body.held_by != 0 {
                    body.bracing += row.force.norm() * row.levers[0].norm();
                }
            }
        }
    }
}
