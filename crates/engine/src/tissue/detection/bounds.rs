//! Swept 14-DOP bounds: three axes and four diagonals, in 16 bits each, rounded outwards.
//!
//! The diagonals separate most second-neighbour triangles, whose boxes often overlap.

use wide::{f32x4, f32x8, i16x8};

use crate::math::Vector;

/// The steps from the middle of a region to its furthest side. A diagonal sums three coordinates.
const STEPS: f64 = 10_000.0;

/// Lanes 0 to 2 are x, y and z, and 4 to 7 the diagonals.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    pub(super) low: i16x8,
    pub(super) high: i16x8,
}

impl Bounds {
    pub(super) const EMPTY: Self = Self {
        low: i16x8::MAX,
        high: i16x8::MIN,
    };

    #[inline]
    pub(super) fn join(&self, other: &Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    #[inline]
    pub(super) fn meets(&self, other: &Self) -> bool {
        (self.low.simd_gt(other.high) | other.low.simd_gt(self.high)).none()
    }
}

/// Quantises bounds inside one region. Beyond it they are clamped, which keeps their order.
pub(super) struct Quantizer {
    middle: Vector,
    /// The middle at the end of the move.
    moved: Vector,
    /// Steps in a metre.
    pub(super) scale: f64,
    padding: f32x8,
}

/// What x, y and z each add to the lanes.
const DIRECTIONS: [f32x8; 3] = [
    f32x8::from_array([1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]),
    f32x8::from_array([0.0, 1.0, 0.0, 0.0, 1.0, 1.0, -1.0, -1.0]),
    f32x8::from_array([0.0, 0.0, 1.0, 0.0, 1.0, -1.0, 1.0, -1.0]),
];

impl Quantizer {
    /// The frame moves by `drift`, which changes no distance. Bounds grow by `padding`.
    pub(super) fn new([low, high]: [Vector; 2], drift: Vector, padding: f64) -> Self {
        let middle = (low + high) / 2.0;
        let scale = STEPS / ((high - low).max() / 2.0 + padding).max(1e-12);
        // Half a step is for the rounding.
        let [straight, slanted] = [1.0, 3_f64.sqrt()].map(|it| (it * padding * scale + 0.6) as f32);
        Self {
            middle,
            moved: middle + drift,
            scale,
            padding: std::array::from_fn(|lane| if lane < 4 { straight } else { slanted }).into(),
        }
    }

    /// The ends of a vertex's move, in steps from the middle.
    #[inline]
    pub(super) fn path(&self, from: &Vector, to: &Vector) -> [f32x4; 2] {
        let steps = |offset: Vector| {
            let steps = offset * self.scale;
            f32x4::from_array([steps.x as f32, steps.y as f32, steps.z as f32, 0.0])
        };
        [steps(from - self.middle), steps(to - self.moved)]
    }

    #[inline]
    pub(super) fn measure(&self, [from, to]: &[f32x4; 2]) -> Bounds {
        let lanes = |point: &f32x4| {
            let [x, y, z, _] = point.to_array();
            DIRECTIONS[0] * x + DIRECTIONS[1] * y + DIRECTIONS[2] * z
        };
        // Far from the region, single precision is coarser than a step.
        let padding = self.padding + 4.0 * f32::EPSILON * (from.abs() + to.abs()).reduce_add();
        let (from, to) = (lanes(from), lanes(to));
        let round = |lanes: f32x8| {
            let limit = f32x8::splat(32_000.0);
            i16x8::from_i32x8_saturate(lanes.fast_max(-limit).fast_min(limit).fast_round_int())
        };
        Bounds {
            low: round(from.fast_min(to) - padding),
            high: round(from.fast_max(to) + padding),
        }
    }
}
