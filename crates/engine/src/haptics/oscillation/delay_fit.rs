//! Reads the delay of a device's force off its motion, by least squares.
//!
//! The model is a handle in a passive hand:
//! `acceleration = force(t - delay) / mass - a · position - b · velocity + c`.
//! Position and velocity explain any pure sine, so only the sharper features of the motion, such
//! as those of contact, speak for a delay.

use std::f64::consts::TAU;

use nalgebra::{Matrix3, SMatrix, SVector, Vector3};

const LEAST_ROWS: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Search {
    /// The share of a cycle over which the motion is smoothed.
    pub(super) smoothing: f64,
    /// The longest delay to look for: so many cycles, or so many entries if that is longer.
    pub(super) cycles: f64,
    pub(super) entries: usize,
}

pub(super) struct DelayFit {
    /// In entries.
    pub(super) delay: usize,
    /// Of the motion that the hand leaves unexplained, the share that the force explains.
    pub(super) explained: f64,
    /// How many times better this fits than a hand that shakes on purpose, with no such delay.
    pub(super) advantage: f64,
}

/// One moment of the motion.
struct Row {
    at: usize,
    /// Position, velocity and a constant.
    hand: Vector3<f64>,
    acceleration: f64,
}

/// Fits evenly spaced positions and forces, from the entry `from` on. `since` gives them from any
/// entry, and they swing once in `period` entries. The delay `expected` is known already.
pub(super) fn fit_delay<History: Iterator<Item = [f64; 2]>>(
    since: impl Fn(usize) -> History,
    from: usize,
    period: f64,
    search: Search,
    expected: usize,
) -> Option<DelayFit> {
    // A second difference over `width` is the acceleration under a triangular window, so the other
    // terms get the same window. Sums of sums give it at any place in constant time.
    let width = (period * search.smoothing).round().max(1.0) as usize;
    let within_cycle = (search.cycles * period) as usize;
    let longest = within_cycle.max(search.entries.min(from.saturating_sub(width + 1)));
    let first = from.saturating_sub(longest + width);
    let [origin, _] = since(from).next()?;
    let position = Vec::from_iter(since(first).map(|it| it[0] - origin));
    let force = double_sums(since(first).map(|it| it[1]));
    let summed = double_sums(position.iter().copied());
    let window = |sums: &[f64], at: usize| sums[at + width] - 2.0 * sums[at] + sums[at - width];
    let start = (from - first).max(longest + width + 1);
    let places = (start..position.len().saturating_sub(width + 1)).step_by(width.div_ceil(3));
    let rows = Vec::from_iter(places.map(|at| {
        let velocity = window(&summed, at + 1) - window(&summed, at - 1);
        Row {
            at,
            hand: Vector3::new(window(&summed, at), velocity, 1.0),
            acceleration: window(&position, at),
        }
    }));
    if rows.len() < LEAST_ROWS {
        return None;
    }

    let normal: Matrix3<f64> = rows.iter().map(|it| it.hand * it.hand.transpose()).sum();
    let inverse = normal.cholesky()?.inverse();
    let with_hand: Vector3<f64> = rows.iter().map(|it| it.hand * it.acceleration).sum();
    let fitted = inverse * with_hand;
    let total: f64 = rows.iter().map(|it| it.acceleration.powi(2)).sum();
    let unexplained = total - with_hand.dot(&fitted);
    let explained = |delay: usize| {
        let (mut with_hand, mut with_motion, mut square) = (Vector3::zeros(), 0.0, 0.0);
        for row in &rows {
            let force = window(&force, row.at - delay);
            with_hand += row.hand * force;
            with_motion += row.acceleration * force;
            square += force * force;
        }
        let shared = with_motion - with_hand.dot(&fitted);
        let own = square - with_hand.dot(&(inverse * with_hand));
        // A force that is itself a sine says nothing, and a mass is never negative.
        match own > 1e-4 * square {
            true => shared * shared.abs() / (own * unexplained),
            false => 0.0,
        }
    };
    let best = |delays: &mut dyn Iterator<Item = usize>| {
        (delays.map(|delay| (delay, explained(delay)))).max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let stride = width.div_ceil(4);
    let scan = |from: usize, to: usize| {
        let (near, _) = best(&mut (from..=to).step_by(stride))?;
        best(&mut (near.saturating_sub(stride)..=to.min(near + stride)))
    };
    // A steady swing fits as well a whole cycle later, so the longer delay must fit far better.
    let short = scan(0, within_cycle)?;
    let long = scan(within_cycle, longest).filter(|long| 1.0 - long.1 < (1.0 - short.1) / 4.0);
    let (delay, explained) = long.unwrap_or(short);

    // The rival model has the expected delay, and a sine for the hand's own effort.
    let (mut normal, mut with_motion) = (SMatrix::<f64, 6, 6>::zeros(), SVector::<f64, 6>::zeros());
    for row in &rows {
        let (sine, cosine) = (TAU * row.at as f64 / period).sin_cos();
        let force = window(&force, row.at - expected.min(longest));
        let terms = SVector::from([row.hand.x, row.hand.y, 1.0, force, sine, cosine]);
        normal += terms * terms.transpose();
        with_motion += terms * row.acceleration;
    }
    let rival = total - with_motion.dot(&normal.cholesky()?.solve(&with_motion));
    Some(DelayFit {
        delay,
        explained,
        advantage: rival / (unexplained * (1.0 - explained)),
    })
}

/// Each entry is the sum of the running sums of the values up to it.
fn double_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (mut once, mut twice) = (0.0, 0.0);
    Vec::from_iter(values.map(|value| {
        once += value;
        twice += once;
        twice
    }))
}
