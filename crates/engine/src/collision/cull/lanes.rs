//! The eight-lane SIMD trait that the culling kernels use, and its portable implementation.
//!
//! Kernels are written once against [`Lanes`]. They avoid closures and are inlined by force,
//! because only code inlined into the entry point is compiled for the wider instruction set.

use std::ops::{Add, Div, Mul, Sub};

use crate::geometry::tree::Column;

/// Eight single-precision numbers.
pub(super) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn splat(value: f32) -> Self;
    fn load(column: &Column) -> Self;
    fn store(self) -> Column;
    /// `self * factor + term`, fused where that is faster.
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// A bit for each lane that is below `limit`, or is not a number and so proves nothing.
    fn below(self, limit: Self) -> u8;
    /// Starts to load something that will soon be needed.
    #[inline(always)]
    fn prefetch<T>(_value: &T) {}
}

/// Work that can run on any [`Lanes`].
pub(super) trait Kernel {
    type Output;
    fn run<L: Lanes>(self) -> Self::Output;
}

/// Plain arrays, which the compiler vectorises for the baseline of each architecture.
#[derive(Clone, Copy)]
pub(super) struct Portable(Column);

impl Portable {
    #[inline(always)]
    fn zip(mut self, other: Self, operation: impl Fn(f32, f32) -> f32) -> Self {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours = operation(*ours, theirs);
        }
        self
    }
}

macro_rules! portable_operator {
    ($name:ident, $method:ident) => {
        impl $name for Portable {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, $name::$method)
            }
        }
    };
}

portable_operator!(Add, add);
portable_operator!(Sub, sub);
portable_operator!(Mul, mul);
portable_operator!(Div, div);

impl Lanes for Portable {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; 8])
    }

    #[inline(always)]
    fn load(column: &Column) -> Self {
        Self(*column)
    }

    #[inline(always)]
    fn store(self) -> Column {
        self.0
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.zip(self, |a, _| a.abs())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.zip(self, |a, _| a.sqrt())
    }

    #[inline(always)]
    fn below(self, limit: Self) -> u8 {
        let mut clear = 0;
        for lane in 0..8 {
            clear |= u8::from(self.0[lane] >= limit.0[lane]) << lane;
        }
        !clear
    }
}
