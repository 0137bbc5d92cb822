//! The LDLᵀ factorisation of a sparse symmetric matrix of 3×3 blocks, a row at a time, in
//! approximate minimum degree order.

use wide::{f32x4, f64x4};

use crate::math::{Matrix, Vector};

/// A block's columns, each with a spare lane.
type Columns = [f64x4; 3];

const NONE: usize = usize::MAX;

/// It is worked out in double precision, which stiff materials need, and kept in single. That
/// spoils it as a preconditioner only by the root of the condition number.
#[derive(Clone)]
pub(super) struct Factor {
    /// The original index of each unknown, in the order of elimination.
    order: Vec<usize>,
    /// The order is renewed once L has more blocks than this.
    most_fill: usize,
    /// The columns of L, below its unit diagonal: where each starts, and each block and its row.
    starts: Vec<usize>,
    rows: Vec<u32>,
    lower: Vec<[f32x4; 3]>,
    /// The inverse of each block of D.
    inverses: Vec<[f32x4; 3]>,
}

fn columns(block: &Matrix) -> Columns {
    let lanes = |[x, y, z]: [f64; 3]| f64x4::from_array([x, y, z, 0.0]);
    let [a, b, c] = block.data.0;
    [lanes(a), lanes(b), lanes(c)]
}

fn matrix([a, b, c]: &Columns) -> Matrix {
    let [a, b, c] = [a.to_array(), b.to_array(), c.to_array()];
    Matrix::new(a[0], b[0], c[0], a[1], b[1], c[1], a[2], b[2], c[2])
}

fn narrowed([a, b, c]: &Columns) -> [f32x4; 3] {
    let lanes = |[x, y, z, _]: [f64; 4]| f32x4::from_array([x as f32, y as f32, z as f32, 0.0]);
    [
        lanes(a.to_array()),
        lanes(b.to_array()),
        lanes(c.to_array()),
    ]
}

#[inline(always)]
fn product([a, b, c]: &Columns, right: &Columns) -> Columns {
    let column = |[x, y, z, _]: [f64; 4]| *a * x + *b * y + *c * z;
    [
        column(right[0].to_array()),
        column(right[1].to_array()),
        column(right[2].to_array()),
    ]
}

#[inline(always)]
fn subtract(from: &mut Columns, [a, b, c]: Columns) {
    *from = [from[0] - a, from[1] - b, from[2] - c];
}

#[inline(always)]
fn applied([a, b, c]: &[f32x4; 3], [x, y, z, _]: [f32; 4]) -> f32x4 {
    *a * x + *b * y + *c * z
}

/// Where each group starts among the indices of `keys`, and those indices, grouped by key.
fn grouped(size: usize, keys: impl Iterator<Item = usize> + Clone) -> (Vec<usize>, Vec<usize>) {
    let mut starts = vec![0; size + 1];
    keys.clone().for_each(|key| starts[key + 1] += 1);
    (0..size).for_each(|at| starts[at + 1] += starts[at]);
    let (mut ends, mut indices) = (starts.clone(), vec![0; starts[size]]);
    for (index, key) in keys.enumerate() {
        indices[ends[key]] = index;
        ends[key] += 1;
    }
    (starts, indices)
}

fn minimum_degree_order(size: usize, blocks: &[([u32; 2], &Matrix)]) -> Option<Vec<usize>> {
    let (groups, indices) = grouped(size, blocks.iter().map(|it| it.0[1] as usize));
    let (mut starts, mut rows, mut own) = (vec![0], Vec::new(), Vec::new());
    for group in groups.windows(2) {
        own.extend(
            indices[group[0]..group[1]]
                .iter()
                .map(|&it| blocks[it].0[0] as usize),
        );
        own.sort_unstable();
        own.dedup();
        rows.append(&mut own);
        starts.push(rows.len());
    }
    Some(
        amd::order(size, &starts, &rows, &amd::Control::default())
            .ok()?
            .0,
    )
}

/// A pivot that rounding has left indefinite is replaced by a multiple of the identity. The factor
/// is only a preconditioner, so that costs iterations and no accuracy.
fn invert(pivot: Matrix) -> Matrix {
    match pivot.cholesky() {
        Some(factor) => factor.inverse(),
        None => Matrix::identity() / (pivot.norm() + 1e-7),
    }
}

impl Factor {
    /// Sums blocks on the diagonal or above it, each with its row and column. `None` means that
    /// they are not finite. The `last` factor lends its order, for as long as that stays good.
    pub(super) fn new(
        size: usize,
        blocks: &[([u32; 2], &Matrix)],
        last: Option<Self>,
    ) -> Option<Self> {
        let last = last.filter(|it| it.size() == size && it.rows.len() <= it.most_fill);
        let (order, most_fill) = match last {
            Some(last) => (last.order, Some(last.most_fill)),
            None => (minimum_degree_order(size, blocks)?, None),
        };
        let mut places = vec![0; size];
        (order.iter().enumerate()).for_each(|(place, &index)| places[index] = place);
        let ends = |index: usize| {
            (
                places[blocks[index].0[0] as usize],
                places[blocks[index].0[1] as usize],
            )
        };
        let (firsts, indices) = grouped(size, (0..blocks.len()).map(ends).map(|(a, b)| a.max(b)));
        let column = |next: usize| indices[firsts[next]..firsts[next + 1]].iter();

        // A row has a block in each column on some paths up the elimination tree. They are listed
        // so that, from last to first, each column comes after those that it depends on.
        let (mut parents, mut visited) = (vec![NONE; size], vec![NONE; size]);
        let (mut patterns, mut pattern_starts, mut starts) =
            (Vec::new(), vec![0], vec![0; size + 1]);
        for next in 0..size {
            visited[next] = next;
            for (a, b) in column(next).map(|&it| ends(it)) {
                let (mut at, path) = (a.min(b), patterns.len());
                while std::mem::replace(&mut visited[at], next) != next {
                    patterns.push(at as u32);
                    starts[at + 1] += 1;
                    parents[at] = parents[at].min(next);
                    at = parents[at];
                }
                patterns[path..].reverse();
            }
            pattern_starts.push(patterns.len());
        }
        (0..size).for_each(|at| starts[at + 1] += starts[at]);

        let (mut rows, mut filled) = (vec![0; patterns.len()], starts.clone());
        let [mut lower, mut work, mut inverses] =
            [patterns.len(), size, size].map(|it| vec![Columns::default(); it]);
        for next in 0..size {
            for &index in column(next) {
                let ((a, b), block) = (ends(index), blocks[index].1);
                let negated = if a <= b { -block } else { -block.transpose() };
                subtract(&mut work[a.min(b)], columns(&negated));
            }
            let mut pivot = std::mem::take(&mut work[next]);
            for &at in patterns[pattern_starts[next]..pattern_starts[next + 1]]
                .iter()
                .rev()
            {
                let at = at as usize;
                let (solved, known) = (std::mem::take(&mut work[at]), starts[at]..filled[at]);
                for (&row, block) in rows[known.clone()].iter().zip(&lower[known]) {
                    subtract(&mut work[row as usize], product(block, &solved));
                }
                let block = columns(&matrix(&product(&inverses[at], &solved)).transpose());
                subtract(&mut pivot, product(&block, &solved));
                (rows[filled[at]], lower[filled[at]]) = (next as u32, block);
                filled[at] += 1;
            }
            let pivot = matrix(&pivot);
            inverses[next] = columns(&pivot.sum().is_finite().then(|| invert(pivot))?);
        }
        Some(Self {
            order,
            most_fill: most_fill.unwrap_or(rows.len() + rows.len() / 8),
            starts,
            rows,
            lower: lower.iter().map(narrowed).collect(),
            inverses: inverses.iter().map(narrowed).collect(),
        })
    }

    pub(super) fn size(&self) -> usize {
        self.order.len()
    }

    fn column(&self, at: usize) -> impl Iterator<Item = (&u32, &[f32x4; 3])> {
        let range = self.starts[at]..self.starts[at + 1];
        self.rows[range.clone()].iter().zip(&self.lower[range])
    }

    pub(super) fn solve(&self, load: &[Vector]) -> Vec<Vector> {
        let lanes = |[x, y, z]: [f64; 3]| f32x4::from_array([x as f32, y as f32, z as f32, 0.0]);
        let mut values = Vec::from_iter(self.order.iter().map(|&it| lanes(load[it].data.0[0])));
        for at in 0..self.size() {
            let value = values[at].to_array();
            for (&row, block) in self.column(at) {
                values[row as usize] -= applied(block, value);
            }
        }
        let mut solution = vec![Vector::zeros(); values.len()];
        for at in (0..self.size()).rev() {
            let mut sums = [f32x4::ZERO; 4];
            for (&row, [a, b, c]) in self.column(at) {
                let value = values[row as usize];
                sums = [
                    sums[0] + *a * value,
                    sums[1] + *b * value,
                    sums[2] + *c * value,
                    sums[3],
                ];
            }
            let [x, y, z, _] = f32x4::transpose(sums);
            values[at] = applied(&self.inverses[at], values[at].to_array()) - (x + y + z);
            let [x, y, z, _] = values[at].to_array();
            solution[self.order[at]] = Vector::new(x.into(), y.into(), z.into());
        }
        solution
    }
}

#[cfg(test)]
mod tests {
    use super::super::system::System;
    use super::*;
    use crate::test_support::{Chance, assert_close, each};

    /// Unknowns of unit mass, with a random spring along each edge.
    fn springs(chance: &mut Chance, size: usize, edges: &[[u32; 2]]) -> System {
        let mut system = System::default();
        system.reset(size, edges);
        system.diagonal.fill(Matrix::identity());
        for ([row, column], block) in &mut system.couplings {
            let [first, second] = [(); 2].map(|()| chance.point(10.0));
            *block = first * second.transpose();
            system.diagonal[*row as usize] += first * first.transpose();
            system.diagonal[*column as usize] += second * second.transpose();
        }
        system
    }

    #[test]
    fn a_solve_undoes_a_product_with_a_random_sparse_matrix() {
        each(0..40, |&seed| {
            let (mut chance, size) = (Chance::new(seed), 2 + 3 * seed as u32);
            let edges = Vec::from_iter((0..seed % 5 * u64::from(size)).map(|_| {
                let column = chance.0.u32(1..size);
                [chance.0.u32(..column), column]
            }));
            let mut system = springs(&mut chance, size as usize, &edges);
            let motion = Vec::from_iter((0..size).map(|_| chance.point(1.0)));
            let (factor, mut solved) = (
                system.factor(&[], None).unwrap(),
                vec![Vector::zeros(); motion.len()],
            );
            // Each round gains the digits of single precision.
            for _ in 0..3 {
                let left = Vec::from_iter(motion.iter().zip(&solved).map(|(a, b)| a - b));
                let changes = factor.solve(&system.times(&left));
                solved
                    .iter_mut()
                    .zip(changes)
                    .for_each(|(it, change)| *it += change);
            }
            for (solved, expected) in solved.into_iter().zip(motion) {
                assert_close(solved, expected, 1e-9);
            }
            system.diagonal[1].fill(f64::NAN);
            assert!(system.factor(&[], None).is_none());
        });
    }
}
