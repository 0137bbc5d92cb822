//! Chooses the SIMD instruction set at run time, and runs kernels on it.

use super::lanes::{Kernel, Portable};

/// The instructions that the kernels run on. Each gives equally safe answers, though not the
/// same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet {
    avx2: bool,
    avx512: bool,
}

impl InstructionSet {
    pub(crate) const PORTABLE: Self = Self {
        avx2: false,
        avx512: false,
    };

    /// The fastest that this processor has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi1")
        {
            // VBMI2 is not used, but marks the processors that keep their clock speed under AVX-512.
            let avx512 = is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vbmi2");
            return Self { avx2: true, avx512 };
        }
        Self::PORTABLE
    }

    /// Sets of one name give the same bits.
    pub fn name(self) -> &'static str {
        if self.avx2 { "avx2" } else { "portable" }
    }

    #[allow(unsafe_code)]
    pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if self.avx512 {
            // SAFETY: only `detect` sets the flag, having found the features.
            return unsafe { super::avx2::run_avx512(kernel) };
        }
        #[cfg(target_arch = "x86_64")]
        if self.avx2 {
            // SAFETY: only `detect` sets the flag, having found the features.
            return unsafe { super::avx2::run(kernel) };
        }
        kernel.run::<Portable>()
    }
}
