//! Eight 3D vectors in SIMD lanes, as a structure of arrays.

use std::ops::{Add, Sub};

use super::lanes::Lanes;
use crate::geometry::tree::{Column, WIDTH};

/// The x, y and z of eight vectors.
#[derive(Clone, Copy)]
pub(super) struct Triple<L>(pub(super) [L; 3]);

/// Which of eight stored values a kernel works on.
pub(super) trait Pick: Copy {
    fn one<L: Lanes>(self, column: &Column) -> L;

    #[inline(always)]
    fn three<L: Lanes>(self, [x, y, z]: &[Column; 3]) -> Triple<L> {
        Triple([self.one(x), self.one(y), self.one(z)])
    }

    #[inline(always)]
    fn nine<L: Lanes>(self, [a, b, c]: &[[Column; 3]; 3]) -> [Triple<L>; 3] {
        [self.three(a), self.three(b), self.three(c)]
    }
}

/// Each value in its own lane.
#[derive(Clone, Copy)]
pub(super) struct All;

/// One value in every lane.
#[derive(Clone, Copy)]
pub(super) struct Only(pub(super) usize);

impl Pick for All {
    #[inline(always)]
    fn one<L: Lanes>(self, column: &Column) -> L {
        L::load(column)
    }
}

impl Pick for Only {
    #[inline(always)]
    fn one<L: Lanes>(self, column: &Column) -> L {
        L::splat(column[self.0 % WIDTH])
    }
}

impl<L: Lanes> Triple<L> {
    #[inline(always)]
    pub(super) fn splat([x, y, z]: &[f32; 3]) -> Self {
        Self([L::splat(*x), L::splat(*y), L::splat(*z)])
    }

    #[inline(always)]
    pub(super) fn store(&self) -> [Column; 3] {
        [self.0[0].store(), self.0[1].store(), self.0[2].store()]
    }

    #[inline(always)]
    pub(super) fn dot(&self, other: &Self) -> L {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        a.mul_add(x, b.mul_add(y, c * z))
    }

    #[inline(always)]
    pub(super) fn cross(&self, other: &Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    #[inline(always)]
    pub(super) fn scale(&self, factor: L) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }

    /// The least and the greatest height of three points along each vector.
    #[inline(always)]
    pub(super) fn span(&self, [a, b, c]: &[Self; 3]) -> (L, L) {
        let (a, b, c) = (self.dot(a), self.dot(b), self.dot(c));
        (a.min(b).min(c), a.max(b).max(c))
    }
}

impl<L: Lanes> Add for Triple<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] + x, self.0[1] + y, self.0[2] + z])
    }
}

impl<L: Lanes> Sub for Triple<L> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] - x, self.0[1] - y, self.0[2] - z])
    }
}
