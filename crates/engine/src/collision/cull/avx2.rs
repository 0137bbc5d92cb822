//! [`Lanes`] on AVX2 with fused multiply-add.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::lanes::{Kernel, Lanes};
use crate::geometry::tree::Column;

/// The only way for other code to reach the private type below.
#[target_feature(enable = "avx2,fma,popcnt,bmi1")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

/// The same instructions, and so the same bits, with AVX-512's 32 registers and its broadcasts.
#[target_feature(enable = "avx2,fma,popcnt,bmi1,avx512f,avx512vl,avx512dq")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[derive(Clone, Copy)]
struct Avx2(__m256);

macro_rules! intrinsic {
    ($call:expr) => {
        // SAFETY: `Avx2` is used only beneath the functions above, whose callers have found AVX2 and FMA.
        // Loads and stores are unaligned, and span exactly one `Column`.
        unsafe { $call }
    };
}

macro_rules! operator {
    ($name:ident, $method:ident, $instruction:ident) => {
        impl $name for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(intrinsic!($instruction(self.0, other.0)))
            }
        }
    };
}

operator!(Add, add, _mm256_add_ps);
operator!(Sub, sub, _mm256_sub_ps);
operator!(Mul, mul, _mm256_mul_ps);
operator!(Div, div, _mm256_div_ps);

impl Lanes for Avx2 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(intrinsic!(_mm256_set1_ps(value)))
    }

    #[inline(always)]
    fn load(column: &Column) -> Self {
        Self(intrinsic!(_mm256_loadu_ps(column.as_ptr())))
    }

    #[inline(always)]
    fn store(self) -> Column {
        let mut column = Column::default();
        intrinsic!(_mm256_storeu_ps(column.as_mut_ptr(), self.0));
        column
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(intrinsic!(_mm256_fmadd_ps(self.0, factor.0, term.0)))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(intrinsic!(_mm256_min_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(intrinsic!(_mm256_max_ps(self.0, other.0)))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(intrinsic!(_mm256_andnot_ps(_mm256_set1_ps(-0.0), self.0)))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(intrinsic!(_mm256_sqrt_ps(self.0)))
    }

    #[inline(always)]
    fn prefetch<T>(value: &T) {
        for line in 0..size_of::<T>().div_ceil(64) {
            let address = std::ptr::from_ref(value)
                .cast::<i8>()
                .wrapping_add(64 * line);
            intrinsic!(_mm_prefetch::<_MM_HINT_T0>(address));
        }
    }

    #[inline(always)]
    fn below(self, limit: Self) -> u8 {
        intrinsic!(_mm256_movemask_ps(_mm256_cmp_ps::<_CMP_NGE_UQ>(
            self.0, limit.0
        ))) as u8
    }
}
