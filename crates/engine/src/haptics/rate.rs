//! A low-pass filtered derivative, for samples at any spacing.

use std::ops::{Add, Mul};

/// The filter's usual time constant, in seconds.
/// Longer hides encoder steps better, but delays every damper.
pub(super) const FILTER_LAG: f64 = 0.002;

/// The rate after a quantity has changed by `change` in `interval` seconds.
///
/// It never divides by the interval alone, so samples that arrive in a burst make no spike, and
/// it gives a steady rate exactly however the samples are spaced.
pub(super) fn filtered<T>(rate: T, change: T, interval: f64, lag: f64) -> T
where
    T: Add<Output = T> + Mul<f64, Output = T>,
{
    (rate * lag + change) * (lag + interval).recip()
}
