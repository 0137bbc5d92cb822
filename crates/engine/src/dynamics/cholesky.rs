//! Sparse Cholesky factorisation of a matrix of 6×6 blocks.
//!
//! A body with a tree joint is first rewritten as its parent's motion plus the joint's freedoms. On
//! a pure tree that is the articulated-body algorithm, and takes linear time.

use std::ops::Range;

use super::{Block, FIXED, Six, SolverBody, TreeJoint};

/// Which blocks below the diagonal of the factor are not zero.
#[derive(Clone, Copy)]
pub(super) struct Pattern<'a> {
    /// Where each column starts in `rows`, and where the last ends.
    pub(super) starts: &'a [usize],
    /// Rising within each column.
    pub(super) rows: &'a [usize],
}

/// The lower half of a symmetric, positive definite matrix, and then its factor.
pub(super) struct System<'a> {
    pub(super) pattern: Pattern<'a>,
    pub(super) diagonal: &'a mut [Block],
    pub(super) below: &'a mut [Block],
    /// Each body's, if any body has one. A parent comes after its children.
    pub(super) tree_joints: &'a [Option<TreeJoint>],
}

impl Pattern<'_> {
    pub(super) const ONE_BLOCK: Pattern<'static> = Pattern {
        starts: &[0, 0],
        rows: &[],
    };

    fn column(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// Where a block that the pattern holds is stored.
    pub(super) fn place(&self, row: usize, column: usize) -> usize {
        let range = self.column(column);
        range.start + self.rows[range].partition_point(|&other| other < row)
    }

    /// Products of blocks in one factorisation.
    pub(super) fn products(&self) -> u64 {
        let counts = self
            .starts
            .windows(2)
            .map(|ends| (ends[1] - ends[0] + 1) as u64);
        counts.map(|count| count * (count + 1) / 2).sum()
    }
}

impl<'a> System<'a> {
    fn tree_joint(&self, column: usize) -> Option<&'a TreeJoint> {
        self.tree_joints.get(column)?.as_ref()
    }

    pub(super) fn factor(&mut self) {
        for column in 0..self.diagonal.len() {
            let Some(tree_joint) = self.tree_joint(column) else {
                self.eliminate::<6>(column);
                continue;
            };
            self.substitute(tree_joint);
            match tree_joint.count {
                0 => {}
                1 => self.eliminate::<1>(column),
                2 | 3 => self.eliminate::<3>(column),
                _ => self.eliminate::<6>(column),
            }
        }
    }

    /// Moves a child's blocks over to its parent, and leaves those of its freedoms in their place.
    fn substitute(&mut self, tree_joint: &TreeJoint) {
        let (pattern, parent) = (self.pattern, tree_joint.parent);
        let own = self.diagonal[tree_joint.child];
        for place in pattern.column(tree_joint.child) {
            let (row, mut block) = (pattern.rows[place], self.below[place]);
            if row == parent {
                let before = tree_joint.for_parent(&block).transpose();
                block += tree_joint.for_parent(&own).transpose();
                self.diagonal[parent] += tree_joint.for_parent(&block) + before;
            } else if row > parent {
                self.below[pattern.place(row, parent)] += tree_joint.for_parent(&block);
            } else if parent != FIXED {
                self.below[pattern.place(parent, row)] += tree_joint.for_parent(&block).transpose();
            }
            self.below[place] = tree_joint.for_freedoms(&block);
        }
        let mut pivot = tree_joint.for_freedoms(&tree_joint.for_freedoms(&own).transpose());
        for unused in tree_joint.count..6 {
            pivot[(unused, unused)] = 1.0;
        }
        self.diagonal[tree_joint.child] = pivot;
    }

    /// Factors one column of blocks, of whose own columns only the first `WIDTH` are in use.
    fn eliminate<const WIDTH: usize>(&mut self, column: usize) {
        let (pattern, range) = (self.pattern, self.pattern.column(column));
        factor::<WIDTH>(&mut self.diagonal[column]);
        let pivot = self.diagonal[column];
        for place in range.clone() {
            divide::<WIDTH>(&mut self.below[place], &pivot);
        }
        for upper in range.clone() {
            let (right, target) = (self.below[upper], pattern.rows[upper]);
            subtract_product::<WIDTH>(&mut self.diagonal[target], &right, &right);
            for lower in upper + 1..range.end {
                let (done, later) = self.below.split_at_mut(range.end);
                let place = pattern.place(pattern.rows[lower], target) - range.end;
                subtract_product::<WIDTH>(&mut later[place], &done[lower], &right);
            }
        }
    }

    /// Once factored, replaces each body's `direction` by the solution for that right-hand side.
    pub(super) fn solve(&self, solver_bodies: &mut [SolverBody]) {
        let pattern = self.pattern;
        for column in 0..solver_bodies.len() {
            if let Some(tree_joint) = self.tree_joint(column) {
                tree_joint.hand_up(solver_bodies);
                solver_bodies[column].direction =
                    tree_joint.efforts(&solver_bodies[column].direction);
            }
            forward(&self.diagonal[column], &mut solver_bodies[column].direction);
            let solved = solver_bodies[column].direction;
            for place in pattern.column(column) {
                solver_bodies[pattern.rows[place]].direction -= self.below[place] * solved;
            }
        }
        for column in (0..solver_bodies.len()).rev() {
            let mut remainder = solver_bodies[column].direction;
            for place in pattern.column(column) {
                remainder -=
                    self.below[place].tr_mul(&solver_bodies[pattern.rows[place]].direction);
            }
            backward(&self.diagonal[column], &mut remainder);
            solver_bodies[column].direction = match self.tree_joint(column) {
                Some(tree_joint) => tree_joint.direction(solver_bodies, &remainder),
                None => remainder,
            };
        }
    }
}

/// Factors a block in place, keeping the reciprocals of the diagonal. Unlike a library's, it
/// cannot fail: a pivot lost to rounding is raised, which only stiffens that freedom.
fn factor<const WIDTH: usize>(block: &mut Block) {
    for j in 0..WIDTH {
        let least = 1e-14 * block[(j, j)].abs() + f64::MIN_POSITIVE;
        for k in 0..j {
            for i in j..6 {
                block[(i, j)] -= block[(i, k)] * block[(j, k)];
            }
        }
        let scale = block[(j, j)].max(least).sqrt().recip();
        block[(j, j)] = scale;
        for i in j + 1..6 {
            block[(i, j)] *= scale;
        }
    }
}

fn forward(factor: &Block, vector: &mut Six) {
    for j in 0..6 {
        vector[j] *= factor[(j, j)];
        for i in j + 1..6 {
            vector[i] -= factor[(i, j)] * vector[j];
        }
    }
}

fn backward(factor: &Block, vector: &mut Six) {
    for j in (0..6).rev() {
        for i in j + 1..6 {
            vector[j] -= factor[(i, j)] * vector[i];
        }
        vector[j] *= factor[(j, j)];
    }
}

/// Divides a block on the right by the transpose of a factor.
fn divide<const WIDTH: usize>(block: &mut Block, factor: &Block) {
    let columns = &mut block.data.0;
    for j in 0..WIDTH {
        let mut column = columns[j];
        for (k, done) in columns.iter().enumerate().take(j) {
            subtract_scaled(&mut column, done, factor[(j, k)]);
        }
        columns[j] = column.map(|value| value * factor[(j, j)]);
    }
}

/// Subtracts `left` times the transpose of `right`.
fn subtract_product<const WIDTH: usize>(target: &mut Block, left: &Block, right: &Block) {
    for (j, column) in target.data.0.iter_mut().enumerate() {
        for (ours, theirs) in left.data.0.iter().zip(&right.data.0).take(WIDTH) {
            subtract_scaled(column, ours, theirs[j]);
        }
    }
}

#[inline(always)]
fn subtract_scaled(target: &mut [f64; 6], column: &[f64; 6], scale: f64) {
    for (target, value) in target.iter_mut().zip(column) {
        *target -= value * scale;
    }
}
