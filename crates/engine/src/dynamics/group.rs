//! Copies one connected group of bodies out of the problem, in elimination order, runs the Newton
//! iteration on it, and copies the answer back. Also finds its joints' loads and its compliance.

use super::assembly::assemble;
use super::cholesky::System;
use super::ordering::{MAX_BLOCKS, Ordering};
use super::solver_body::{join, split, wrench};
use super::{
    Block, ContactConstraint, FIXED, JointConstraint, MAX_JOINT_ROWS, MAX_ROWS, MAX_SOLVER_BODIES,
    Six, SolverBody, TreeJoint, newton,
};
use crate::collision::Work;
use crate::math::{Vector, Wrench};

/// The group's representative, and an index into the whole problem.
type Entry = (usize, usize);

/// The whole problem.
pub(super) struct Parts<'a> {
    pub(super) solver_bodies: &'a mut [SolverBody],
    pub(super) rows: &'a mut [ContactConstraint],
    pub(super) tree_joints: &'a mut [TreeJoint],
    pub(super) joint_rows: &'a mut [JointConstraint],
}

pub(super) struct Group {
    solver_bodies: Vec<SolverBody>,
    rows: Vec<ContactConstraint>,
    tree_joints: Vec<Option<TreeJoint>>,
    joint_rows: Vec<JointConstraint>,
    /// For each of the problem's bodies that is in the group, its index here.
    places: Vec<usize>,
    ordering: Ordering,
    diagonal: Vec<Block>,
    below: Vec<Block>,
}

impl Group {
    pub(super) fn new() -> Self {
        Self {
            solver_bodies: Vec::with_capacity(MAX_SOLVER_BODIES),
            rows: Vec::with_capacity(MAX_ROWS),
            tree_joints: Vec::with_capacity(MAX_SOLVER_BODIES),
            joint_rows: Vec::with_capacity(MAX_JOINT_ROWS),
            places: vec![FIXED; MAX_SOLVER_BODIES],
            ordering: Ordering::new(),
            diagonal: Vec::with_capacity(MAX_SOLVER_BODIES),
            below: Vec::with_capacity(MAX_BLOCKS),
        }
    }

    /// `None` means that the factor would be too large.
    pub(super) fn take(&mut self, own: [&[Entry]; 4], whole: &Parts) -> Option<()> {
        let [members, rows, tree_joints, joint_rows] = own;
        let rows = || rows.iter().map(|&(_, index)| &whole.rows[index]);
        let tree_joints = || {
            tree_joints
                .iter()
                .map(|&(_, index)| &whole.tree_joints[index])
        };
        let joint_rows = || {
            joint_rows
                .iter()
                .map(|&(_, index)| &whole.joint_rows[index])
        };
        let place = |places: &[usize], solver_body: usize| {
            places.get(solver_body).copied().unwrap_or(FIXED)
        };

        for (local, &(_, index)) in members.iter().enumerate() {
            self.places[index] = local;
        }
        let local = |pair: [usize; 2]| pair.map(|solver_body| place(&self.places, solver_body));
        let coupled_pairs = rows()
            .map(|row| row.solver_bodies)
            .chain(joint_rows().flat_map(JointConstraint::coupled_pairs));
        let parentage =
            tree_joints().map(|tree_joint| local([tree_joint.child, tree_joint.parent]));
        (self.ordering).analyse(members.len(), parentage, coupled_pairs.map(local))?;

        self.solver_bodies
            .resize(members.len(), SolverBody::default());
        for (&(_, index), &place) in members.iter().zip(&self.ordering.places) {
            (self.places[index], self.solver_bodies[place]) = (place, whole.solver_bodies[index]);
        }
        let place = |solver_body| place(&self.places, solver_body);
        self.rows.clear();
        self.rows.extend(rows().map(|row| ContactConstraint {
            solver_bodies: row.solver_bodies.map(place),
            ..*row
        }));
        self.joint_rows.clear();
        self.joint_rows.extend(joint_rows().cloned());
        for end in self
            .joint_rows
            .iter_mut()
            .flat_map(|joint_row| &mut joint_row.ends)
        {
            end.0 = place(end.0);
        }
        self.tree_joints.clear();
        for mut tree_joint in tree_joints().copied() {
            (tree_joint.child, tree_joint.parent) =
                (place(tree_joint.child), place(tree_joint.parent));
            self.tree_joints.resize(members.len(), None);
            self.tree_joints[tree_joint.child] = Some(tree_joint);
        }
        self.weigh_links();
        self.diagonal.resize(members.len(), Block::zeros());
        let blocks = self.ordering.pattern().rows.len();
        self.below.resize(blocks, Block::zeros());
        Some(())
    }

    /// Gives each link its mechanism's stiffness: what stops a light link may have to stop them
    /// all.
    fn weigh_links(&mut self) {
        let mechanism_stiffness = self
            .solver_bodies
            .iter()
            .map(SolverBody::linear_stiffness)
            .sum();
        let branched = self
            .tree_joints
            .iter()
            .flatten()
            .flat_map(|it| [it.child, it.parent]);
        let tied = self
            .joint_rows
            .iter()
            .flat_map(|joint_row| &joint_row.ends)
            .map(|end| end.0);
        for link in branched.chain(tied).filter(|&link| link != FIXED) {
            self.solver_bodies[link].mechanism_stiffness = mechanism_stiffness;
        }
    }

    /// Makes each joint row that pushes only one way start from no force.
    pub(super) fn release_limits(&mut self) {
        for row in self
            .joint_rows
            .iter_mut()
            .filter(|it| it.span()[0] != it.span()[1])
        {
            row.force = 0.0;
        }
    }

    pub(super) fn solve(&mut self, skin: f64, work: &mut Work) {
        let system = System {
            pattern: self.ordering.pattern(),
            diagonal: &mut self.diagonal,
            below: &mut self.below,
            tree_joints: &self.tree_joints,
        };
        newton::solve(
            &mut self.solver_bodies,
            &mut self.rows,
            &mut self.joint_rows,
            system,
            skin,
            work,
        );
        if !self.tree_joints.is_empty() {
            self.find_loads();
        }
    }

    /// Finds each tree joint's load: whatever is left unbalanced in its subtree.
    fn find_loads(&mut self) {
        for solver_body in &mut self.solver_bodies {
            solver_body.direction = solver_body.pull - solver_body.stiffness * solver_body.motion;
        }
        for joint_row in &self.joint_rows {
            for (solver_body, weights) in &joint_row.ends {
                self.solver_bodies[*solver_body].direction += weights * joint_row.force;
            }
        }
        for row in &self.rows {
            for (side, force) in [row.force, -row.force].iter().enumerate() {
                if let Some(solver_body) = self.solver_bodies.get_mut(row.solver_bodies[side]) {
                    solver_body.direction += join(force, &row.levers[side].cross(force));
                }
            }
        }
        for tree_joint in self.tree_joints.iter_mut().flatten() {
            tree_joint.load = -wrench(&self.solver_bodies[tree_joint.child].direction);
            tree_joint.hand_up(&mut self.solver_bodies);
        }
    }

    pub(super) fn give_back(
        &self,
        [members, rows, tree_joints, joint_rows]: [&[Entry]; 4],
        whole: Parts,
    ) {
        for &(_, index) in members {
            whole.solver_bodies[index].motion = self.solver_bodies[self.places[index]].motion;
        }
        for (&(_, index), solved) in rows.iter().zip(&self.rows) {
            (whole.rows[index].force, whole.rows[index].sliding) = (solved.force, solved.sliding);
        }
        for (&(_, index), solved) in joint_rows.iter().zip(&self.joint_rows) {
            whole.joint_rows[index].force = solved.force;
        }
        for &(_, index) in tree_joints {
            let tree_joint = &mut whole.tree_joints[index];
            if let Some(solved) = &self.tree_joints[self.places[tree_joint.child]] {
                tree_joint.load = solved.load;
            }
        }
    }

    /// Applies each of the six unit wrenches at a point of one body. Fills in how each of the
    /// `members` moves, and returns how that point does, with the stiffness of the whole group.
    pub(super) fn respond(
        &mut self,
        members: &[Entry],
        (pushed, lever): (usize, &Vector),
        skin: f64,
        responses: &mut [Block],
    ) -> (Block, f64) {
        let mut system = System {
            pattern: self.ordering.pattern(),
            diagonal: &mut self.diagonal,
            below: &mut self.below,
            tree_joints: &self.tree_joints,
        };
        self.joint_rows
            .iter_mut()
            .for_each(|joint_row| joint_row.begin(&self.solver_bodies, skin));
        assemble(
            &mut self.solver_bodies,
            &mut [],
            &self.joint_rows,
            &mut system,
        );
        system.factor();

        let (pushed, mut compliance) = (self.places[pushed], Block::zeros());
        let mechanism_stiffness = self.solver_bodies[pushed].linear_stiffness();
        for way in 0..6 {
            self.solver_bodies
                .iter_mut()
                .for_each(|solver_body| solver_body.direction.fill(0.0));
            let Wrench { force, torque } = wrench(&Six::ith(way, 1.0)).about(&-lever);
            self.solver_bodies[pushed].direction = join(&force, &torque);
            system.solve(&mut self.solver_bodies);
            for &(_, index) in members {
                responses[index].set_column(way, &self.solver_bodies[self.places[index]].direction);
            }
            let moved = split(&self.solver_bodies[pushed].direction).at(lever);
            compliance.set_column(way, &join(&moved.linear, &moved.angular));
        }
        (compliance, mechanism_stiffness)
    }
}
