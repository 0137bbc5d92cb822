//! The solver's input and output: bodies, contacts and joints, solved by connected group.

use super::group::{Group, Parts};
use super::solver_body::{join, wrench};
use super::{
    Block, ContactConstraint, FIXED, JointConstraint, MAX_JOINT_ROWS, MAX_ROWS, MAX_SOLVER_BODIES,
    Six, SolverBody, TreeJoint,
};
use crate::collision::Work;
use crate::geometry::Sets;
use crate::math::{Matrix, Vector, Wrench};

/// A condensed mechanism gives way in its blocked directions by this share of the least that it
/// could in a free one.
const BLOCKED: f64 = 1e-6;

/// A problem and the preallocated space to solve it.
pub struct Problem {
    pub solver_bodies: Vec<SolverBody>,
    pub rows: Vec<ContactConstraint>,
    /// They must form trees, with at most one for each child.
    pub tree_joints: Vec<TreeJoint>,
    pub joint_rows: Vec<JointConstraint>,
    groups: Sets,
    /// Each body, contact, tree joint and joint constraint, with its group and sorted by it.
    grouped: [Vec<(usize, usize)>; 4],
    group: Group,
    /// How each body follows the point that was last condensed on.
    followings: Vec<Block>,
}

/// The entries of one group, in each of the sorted lists.
fn of_group(grouped: &[Vec<(usize, usize)>; 4], name: usize) -> [&[(usize, usize)]; 4] {
    grouped.each_ref().map(|list| {
        let later = &list[list.partition_point(|entry| entry.0 < name)..];
        &later[..later.partition_point(|entry| entry.0 == name)]
    })
}

impl Problem {
    pub fn new() -> Self {
        Self {
            solver_bodies: Vec::with_capacity(MAX_SOLVER_BODIES),
            rows: Vec::with_capacity(MAX_ROWS),
            tree_joints: Vec::with_capacity(MAX_SOLVER_BODIES),
            joint_rows: Vec::with_capacity(MAX_JOINT_ROWS),
            groups: Sets::with_capacity(MAX_SOLVER_BODIES),
            grouped: [
                MAX_SOLVER_BODIES,
                MAX_ROWS,
                MAX_SOLVER_BODIES,
                MAX_JOINT_ROWS,
            ]
            .map(Vec::with_capacity),
            group: Group::new(),
            followings: Vec::with_capacity(MAX_SOLVER_BODIES),
        }
    }

    /// `None` means that the problem is full.
    pub(crate) fn add_row(&mut self, row: ContactConstraint) -> Option<()> {
        (self.rows.len() < MAX_ROWS).then(|| self.rows.push(row))
    }

    /// `None` means that the problem is full.
    pub(crate) fn add_joint_row(&mut self, joint_row: JointConstraint) -> Option<()> {
        (self.joint_rows.len() < MAX_JOINT_ROWS).then(|| self.joint_rows.push(joint_row))
    }

    fn sort_into_groups(&mut self) {
        let rows = || self.rows.iter().map(|row| row.solver_bodies);
        let tree_joints = || self.tree_joints.iter().map(|it| [it.child, it.parent]);
        self.groups.reset(self.solver_bodies.len());
        for [a, b] in rows().chain(tree_joints()).chain(
            self.joint_rows
                .iter()
                .flat_map(JointConstraint::coupled_pairs),
        ) {
            if a != FIXED && b != FIXED {
                self.groups.join(a, b);
            }
        }
        let first_end =
            |joint_row: &JointConstraint| joint_row.ends.first().map_or(FIXED, |end| end.0);
        let members: [&mut dyn Iterator<Item = usize>; 4] = [
            &mut (0..self.solver_bodies.len()),
            &mut rows().map(|[a, b]| a.min(b)),
            &mut tree_joints().map(|[child, _]| child),
            &mut self.joint_rows.iter().map(first_end),
        ];
        for (list, members) in self.grouped.iter_mut().zip(members) {
            let moved = members
                .enumerate()
                .filter(|&(_, solver_body)| solver_body != FIXED);
            list.clear();
            list.extend(moved.map(|(index, solver_body)| (self.groups.find(solver_body), index)));
            list.sort_unstable();
        }
    }

    /// Finds the motions and forces, skipping constraints on no solver body. `None` means that a
    /// group's factor does not fit the preallocated space.
    pub fn solve(&mut self, skin: f64, work: &mut Work) -> Option<()> {
        self.sort_into_groups();
        for members in self.grouped[0].chunk_by(|a, b| a.0 == b.0) {
            let own @ [_, rows, tree_joints, joint_rows] = of_group(&self.grouped, members[0].0);
            let idle = |solver_body: &SolverBody| {
                solver_body.pull == Six::zeros() && solver_body.motion == Six::zeros()
            };
            let slack = |row: &ContactConstraint| {
                row.gap >= 0.0 && row.preload + row.holding == 0.0 && row.slip.norm_squared() == 0.0
            };
            if tree_joints.len() + joint_rows.len() == 0
                && members
                    .iter()
                    .all(|&(_, index)| idle(&self.solver_bodies[index]))
                && rows.iter().all(|&(_, index)| slack(&self.rows[index]))
            {
                rows.iter()
                    .for_each(|&(_, index)| self.rows[index].force.fill(0.0));
                continue;
            }
            let parts = Parts {
                solver_bodies: &mut self.solver_bodies,
                rows: &mut self.rows,
                tree_joints: &mut self.tree_joints,
                joint_rows: &mut self.joint_rows,
            };
            self.group.take(own, &parts)?;
            self.group.solve(skin, work);
            self.group.give_back(own, parts);
        }
        Some(())
    }

    /// The response of a body's group to unit wrenches at `lever` from that body's centre, as
    /// [`Group::respond`] gives it. Joint rows that hold go on holding. There must be no contacts.
    fn respond(
        &mut self,
        (solver_body, lever): (usize, &Vector),
        (probe, limits_hold): (f64, bool),
        skin: f64,
    ) -> Option<(Block, f64)> {
        self.sort_into_groups();
        let own = of_group(&self.grouped, self.groups.find(solver_body));
        self.solver_bodies[solver_body].mechanism_stiffness =
            self.solver_bodies[solver_body].linear_stiffness() + probe;
        let parts = Parts {
            solver_bodies: &mut self.solver_bodies,
            rows: &mut self.rows,
            tree_joints: &mut self.tree_joints,
            joint_rows: &mut self.joint_rows,
        };
        self.group.take(own, &parts)?;
        if !limits_hold {
            self.group.release_limits();
        }
        self.followings.clear();
        self.followings
            .resize(self.solver_bodies.len(), Block::zeros());
        let pushed = (solver_body, lever);
        Some((self.group).respond(own[0], pushed, skin, &mut self.followings))
    }

    /// The operational-space stiffness of a body's mechanism at `lever` from that body's centre.
    ///
    /// Blocked directions come out far stiffer than `probe`, a stiffness at a distance `arm`, and the
    /// flag says whether there are any. Limits are left out, since they push only one way.
    pub(crate) fn condense(
        &mut self,
        point: (usize, &Vector),
        (probe, arm): (f64, f64),
        skin: f64,
    ) -> Option<(SolverBody, bool)> {
        let (compliance, mechanism_stiffness) = self.respond(point, (probe, false), skin)?;
        let give = join(&Vector::repeat(1.0), &Vector::repeat(arm.powi(-2)))
            * (BLOCKED / mechanism_stiffness);
        let stiffness = (compliance + Block::from_diagonal(&give))
            .cholesky()?
            .inverse();
        let blocked_directions = stiffness.diagonal().dot(&give);
        self.followings.iter_mut().for_each(|it| *it *= stiffness);
        let condensed = SolverBody {
            stiffness,
            mechanism_stiffness,
            ..SolverBody::default()
        };
        Some((condensed, blocked_directions > 0.5))
    }

    /// Guyan's reduced inertia, for the motions that unit wrenches at a point cause. `inertias`
    /// has each body's mass and rotational inertia, in order.
    pub(crate) fn reduced_inertia(
        &mut self,
        point: (usize, &Vector),
        inertias: impl Iterator<Item = (f64, Matrix)>,
        skin: f64,
    ) -> Option<Block> {
        self.respond(point, (0.0, true), skin)?;
        Some(self.condensed_inertia(inertias).stiffness)
    }

    /// The bodies' inertias, in order, as one at the place last condensed on.
    pub(crate) fn condensed_inertia(
        &self,
        inertias: impl Iterator<Item = (f64, Matrix)>,
    ) -> SolverBody {
        let shares = (self.followings.iter().zip(inertias)).map(|(motions, (mass, inertia))| {
            let (linear, angular) = (motions.fixed_rows::<3>(0), motions.fixed_rows::<3>(3));
            linear.tr_mul(&linear) * mass + angular.tr_mul(&(inertia * angular))
        });
        SolverBody {
            stiffness: shares.sum(),
            ..SolverBody::default()
        }
    }

    /// Springs and loads on one body, as they act at the place last condensed on.
    pub(crate) fn condensed(&self, solver_body: usize, own: &SolverBody) -> SolverBody {
        let following = self
            .followings
            .get(solver_body)
            .copied()
            .unwrap_or_default();
        SolverBody {
            stiffness: following.tr_mul(&own.stiffness) * following,
            pull: following.tr_mul(&own.pull),
            ..SolverBody::default()
        }
    }

    /// The wrench at the point last condensed on that does the same work as `load` on a body.
    pub(crate) fn equivalent(&self, solver_body: usize, load: &Wrench) -> Wrench {
        let carry = |following: &Block| wrench(&following.tr_mul(&join(&load.force, &load.torque)));
        self.followings
            .get(solver_body)
            .map(carry)
            .unwrap_or_default()
    }

    /// The same, for a unit of a joint constraint's force.
    pub(crate) fn equivalent_of(&self, joint_row: &JointConstraint) -> Wrench {
        let shares = joint_row
            .ends
            .iter()
            .map(|(solver_body, weights)| self.equivalent(*solver_body, &wrench(weights)));
        shares.fold(Wrench::default(), |sum, share| sum + share)
    }
}
