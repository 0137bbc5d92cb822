//! A joint of the spanning tree, which the solver keeps exactly by using reduced coordinates.

use super::solver_body::{join, split};
use super::{Block, Six, SolverBody};
use crate::math::{Twist, Vector, Wrench};

/// A child moves with its parent, and beyond that only along its freedoms. Motions are those of
/// the child's centre.
#[derive(Clone, Copy, Debug)]
pub struct TreeJoint {
    pub(super) child: usize,
    pub(super) parent: usize,
    /// From the parent's centre to the child's.
    lever: Vector,
    /// The first `count` columns; the rest are zero.
    freedoms: Block,
    pub(super) count: usize,
    /// A motion beyond the parent's that the joint allows.
    relative: Twist,
    /// The answer: what the parent does to the child, about the child's centre.
    pub load: Wrench,
}

impl TreeJoint {
    /// Takes at most six freedoms, which must be independent.
    pub fn new(
        [child, parent]: [usize; 2],
        lever: Vector,
        relative: Twist,
        freedoms: impl Iterator<Item = Twist>,
    ) -> Self {
        let (mut columns, mut count) = (Block::zeros(), 0);
        for freedom in freedoms.take(6) {
            columns.set_column(count, &join(&freedom.linear, &freedom.angular));
            count += 1;
        }
        Self {
            child,
            parent,
            lever,
            freedoms: columns,
            count,
            relative,
            load: Wrench::default(),
        }
    }

    /// The child's share of the parent's motion.
    fn carried(&self, parent: Option<&Six>) -> Twist {
        parent.map_or(Twist::default(), |motion| split(motion).at(&self.lever))
    }

    /// Gives the child a motion that the joint allows. Its parent must have one already.
    pub(super) fn begin(&self, solver_bodies: &mut [SolverBody]) {
        let motion =
            self.carried(solver_bodies.get(self.parent).map(|it| &it.motion)) + self.relative;
        solver_bodies[self.child].guess(&motion);
    }

    /// Passes the wrench in the child's `direction` on to its parent's.
    pub(super) fn hand_up(&self, solver_bodies: &mut [SolverBody]) {
        let Twist { linear, angular } = split(&solver_bodies[self.child].direction);
        if let Some(parent) = solver_bodies.get_mut(self.parent) {
            parent.direction += join(&linear, &(angular + self.lever.cross(&linear)));
        }
    }

    /// A wrench on the child, as an effort on each freedom.
    pub(super) fn efforts(&self, wrench: &Six) -> Six {
        Six::from_fn(|row, _| match row < self.count {
            true => self.freedoms.column(row).dot(wrench),
            false => 0.0,
        })
    }

    /// The child's `direction`, given its parent's and that of each freedom.
    pub(super) fn direction(&self, solver_bodies: &[SolverBody], rates: &Six) -> Six {
        let carried = self.carried(solver_bodies.get(self.parent).map(|it| &it.direction));
        let own = (0..self.count).map(|column| self.freedoms.column(column) * rates[column]);
        own.fold(join(&carried.linear, &carried.angular), |sum, it| sum + it)
    }

    /// Turns a block whose columns answer the child's motion into one for the parent's.
    pub(super) fn for_parent(&self, block: &Block) -> Block {
        let mut moved = *block;
        let [x, y, z, ..] = &block.data.0;
        for row in 0..6 {
            let turning = self.lever.cross(&Vector::new(x[row], y[row], z[row]));
            for axis in 0..3 {
                moved[(row, axis + 3)] += turning[axis];
            }
        }
        moved
    }

    /// Turns a block whose columns answer the child's motion into one for the freedoms.
    pub(super) fn for_freedoms(&self, block: &Block) -> Block {
        let mut reduced = Block::zeros();
        for column in 0..self.count {
            reduced.set_column(column, &(block * self.freedoms.column(column)));
        }
        reduced
    }
}
