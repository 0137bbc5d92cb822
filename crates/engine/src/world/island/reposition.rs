//! Position correction: restores the resting gap, which curved paths and late contacts reduce, by
//! the least frictionless displacement. It changes no velocity.
//!
//! In a fit tighter than the skin no displacement will do, and the pair's resting gap is lowered
//! instead, to leave some play.

use super::Island;
use super::resting_gaps::LOWER;
use crate::dynamics::SolverBody;
use crate::world::joints::Aim;

/// A gap is restored once it is under this share of the resting gap.
const SLACK: f64 = 0.9;
/// A displacement of more skins than this would squeeze a part out of a wedge, and is refused.
const LARGEST: f64 = 5.0;
const ATTEMPTS: usize = 16;

impl Island<'_> {
    /// Sets each member's step: a `share` of its goal, and whatever restores the gaps after that.
    pub(super) fn reposition(&mut self, share: f64, first_pass: bool) -> Option<()> {
        for member in &mut self.space.members {
            member.step = member.goal * share;
        }
        if first_pass {
            self.review_gaps()?;
        }
        let mut outcome = self.restore(1.0)?;
        for _ in 0..ATTEMPTS {
            if outcome.fits || !self.tighten_resisting(LOWER) {
                break;
            }
            outcome = self.restore(1.0)?;
            if outcome.fits {
                self.tighten_resisting(SLACK);
            }
        }
        if outcome.size > 0.0 {
            self.add_displacement((LARGEST * self.state.skin / outcome.size).min(1.0));
        }
        Some(())
    }

    /// Adds a share of the displacement that was last solved for to the members' steps.
    pub(super) fn add_displacement(&mut self, share: f64) {
        for member in &mut self.space.members {
            if let Some(solver_body) = self.space.problem.solver_bodies.get(member.solver_body) {
                member.step = member.step + solver_body.motion() * share;
            }
        }
    }

    /// Solves for the displacement that restores the gaps, with those that may widen
    /// `widened` by a factor.
    pub(super) fn restore(&mut self, widened: f64) -> Option<Outcome> {
        if !self.aim_at_rests(widened)? {
            return Some(Outcome {
                fits: true,
                size: 0.0,
            });
        }
        // A coarser skin, because a twentieth of the true one is close enough here.
        self.displace(0.0, 100.0)?;
        let solver_bodies = &self.space.problem.solver_bodies;
        let size = self.largest(|it| {
            solver_bodies
                .get(it.solver_body)
                .map(SolverBody::motion)
                .unwrap_or_default()
        });
        let size = if size.is_finite() { size } else { 0.0 };
        Some(Outcome {
            fits: size <= LARGEST * self.state.skin && self.gaps_are_kept(),
            size,
        })
    }

    /// Makes the rows keep the gaps that the steps leave, and ask for no more.
    pub(super) fn hold_gaps(&mut self) -> Option<()> {
        self.aim_at_rests(1.0)?;
        for row in &mut self.space.problem.rows {
            row.gap = row.gap.max(0.0);
        }
        Some(())
    }

    /// Makes the rows frictionless, with the gaps that the steps leave, and returns whether any
    /// must open.
    fn aim_at_rests(&mut self, widened: f64) -> Option<bool> {
        let mut needed = false;
        for index in 0..self.space.sources.len() {
            let (pair, contact) = self.space.sources[index];
            let manifold = self.state.neighbours.manifold(pair)?;
            let rest = manifold.gaps.rest
                * if manifold.gaps.may_widen() {
                    widened
                } else {
                    1.0
                };
            let step = self.relative(index, |member| member.step);
            let row = &mut self.space.problem.rows[index];
            let gap = manifold.contacts[contact].gap + row.normal.dot(&step);
            row.gap = if gap < SLACK * rest {
                gap - rest
            } else {
                (gap - rest).max(0.0)
            };
            row.remove_friction();
            needed |= row.gap < 0.0;
        }
        Some(needed)
    }

    /// Solves for the least displacement that satisfies the rows and mends a share of the joints'
    /// gaps, to the precision that suits this many `skins`.
    pub(super) fn displace(&mut self, mended: f64, skins: f64) -> Option<()> {
        self.space
            .problem
            .solver_bodies
            .iter_mut()
            .for_each(|solver_body| solver_body.relax());
        self.pose_joints(Aim::Repair(mended))?;
        self.space.problem.solve(skins * self.scale, &mut self.work)
    }

    pub(super) fn gaps_are_kept(&self) -> bool {
        let problem = &self.space.problem;
        problem.rows.iter().all(|row| {
            row.gap + row.normal.dot(&row.displacement(&problem.solver_bodies)) > -0.03 * self.scale
        })
    }

    /// Scales the resting gap of each pair that resisted, and returns whether any changed.
    fn tighten_resisting(&mut self, factor: f64) -> bool {
        let (mut changed, mut last) = (false, None);
        for (row, &(pair, _)) in self.space.problem.rows.iter().zip(&self.space.sources) {
            if (row.force.norm_squared() > 0.0 || row.gap < 0.0)
                && last.replace(pair) != Some(pair)
                && let Some(manifold) = self.state.neighbours.manifold_mut(pair)
            {
                changed |= manifold.gaps.squeeze(factor);
                self.scale = self.scale.min(manifold.gaps.scale());
            }
        }
        changed
    }
}

pub(super) struct Outcome {
    /// Whether a small displacement restores every gap.
    pub(super) fits: bool,
    size: f64,
}
