//! A tissue step's linear system, a sparse matrix of 3×3 blocks.

use super::factor::Factor;
use crate::math::{Matrix, Vector};

/// A block above the diagonal or on it, with its row and its column.
pub(super) type Block = ([u32; 2], Matrix);

/// The system `blocks * displacements = load`.
#[derive(Clone, Default)]
pub(super) struct System {
    pub(super) diagonal: Vec<Matrix>,
    pub(super) couplings: Vec<Block>,
    pub(super) load: Vec<Vector>,
}

pub(super) fn dot(a: &[Vector], b: &[Vector]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a.dot(b)).sum()
}

impl System {
    pub(super) fn reset(&mut self, size: usize, edges: &[[u32; 2]]) {
        self.diagonal.clear();
        self.diagonal.resize(size, Matrix::zeros());
        self.load.clear();
        self.load.resize(size, Vector::zeros());
        self.couplings.clear();
        (self.couplings).extend(edges.iter().map(|&ends| (ends, Matrix::zeros())));
    }

    /// Adds an unknown that is coupled to no other, and returns its index.
    pub(super) fn push(&mut self, stiffness: Matrix, load: Vector) -> usize {
        self.diagonal.push(stiffness);
        self.load.push(load);
        self.load.len() - 1
    }

    /// How stiff an unknown is while all others stand still.
    pub(super) fn stiffness(&self, index: usize) -> f64 {
        self.diagonal[index].trace() / 3.0
    }

    pub(super) fn times(&self, motion: &[Vector]) -> Vec<Vector> {
        let own = self.diagonal.iter().zip(motion);
        let mut forces: Vec<Vector> = own.map(|(block, moved)| block * moved).collect();
        for ([row, column], block) in &self.couplings {
            let (row, column) = (*row as usize, *column as usize);
            forces[row] += block * motion[column];
            forces[column] += block.tr_mul(&motion[row]);
        }
        forces
    }

    /// Factors the sum of this and some more blocks. `None` means that they are not finite.
    pub(super) fn factor(&self, more: &[Block], last: Option<Factor>) -> Option<Factor> {
        let own = (0..)
            .zip(&self.diagonal)
            .map(|(at, block)| ([at; 2], block));
        let others = self.couplings.iter().chain(more).map(|it| (it.0, &it.1));
        Factor::new(
            self.diagonal.len(),
            &Vec::from_iter(own.chain(others)),
            last,
        )
    }
}
