//! The bounding tree's split heuristic: how to divide a group of triangles in two.
//!
//! A sample of the group is sorted by each of several keys, and every cut of every order is
//! priced from the moments of the two parts, which need no box to be fitted.

use std::ops::{Add, Sub};

use arrayvec::ArrayVec;

use super::WIDTH;
use super::fit::{self, Piece, SAMPLE, Single};

/// Beyond this many uneven divisions, groups are halved, which bounds the tree's depth.
const UNEVEN_DEPTH: usize = 32;

/// A number by which triangles can be sorted.
#[derive(Clone, Copy)]
enum Key {
    /// Place along an axis.
    Place(Single),
    /// How squarely a triangle faces a direction. This parts the flanks of a thread, or a face
    /// from its walls, into flat boxes.
    Facing(Single),
    /// Size, which parts a few huge faces from the detail on them.
    Size,
}

impl Key {
    fn of(&self, piece: &Piece) -> f32 {
        match self {
            Self::Place(axis) => piece.corner_sum().dot(axis),
            Self::Facing(direction) => piece.normal.dot(direction).abs(),
            Self::Size => piece.area,
        }
    }
}

/// Sums over some corners: of one, of their coordinates, and of the products of those.
#[derive(Clone, Copy, Default)]
struct Moments([f64; 10]);

impl Add for Moments {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

impl Sub for Moments {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|k| self.0[k] - other.0[k]))
    }
}

impl Moments {
    fn of(piece: &Piece, origin: &Single) -> Self {
        piece.corners.iter().fold(Self::default(), |sum, corner| {
            let [x, y, z] = (corner - origin).cast::<f64>().into();
            sum + Self([1.0, x, y, z, x * x, y * y, z * z, x * y, y * z, z * x])
        })
    }

    /// How often a box around the corners would be opened, from the invariants of their scatter.
    fn exposure(&self) -> f64 {
        let scale = self.0[0].recip();
        let [_, x, y, z, xx, yy, zz, xy, yz, zx] = self.0.map(|sum| sum * scale);
        let (xx, yy, zz) = (xx - x * x, yy - y * y, zz - z * z);
        let (xy, yz, zx) = (xy - x * y, yz - y * z, zx - z * x);
        let minors = [yy * zz - yz * yz, zz * xx - zx * zx, xx * yy - xy * xy];
        let size = xx + yy + zz;
        let area = (minors[0] + minors[1] + minors[2]).max(f64::MIN_POSITIVE);
        let volume = xx * minors[0] + xy * (yz * zx - xy * zz) + zx * (xy * yz - yy * zx);
        let edge = (volume.max(0.0) / area * size.max(0.0)).sqrt();
        // Touching surfaces run side by side, so a box's thickness matters far more than its face.
        area.sqrt() + 16.0 * edge + 0.1 * size
    }
}

/// Reorders more than a leaf of triangles into two parts, and returns the size of the first.
pub(super) fn split(pieces: &mut [Piece], depth: usize) -> usize {
    let sample = fit::sample(pieces);
    let (total, count) = (pieces.len(), sample.len());
    let moments: ArrayVec<Moments, SAMPLE> = sample
        .iter()
        .map(|piece| Moments::of(piece, &sample[0].corners[0]))
        .collect();
    let whole = moments
        .iter()
        .fold(Moments::default(), |sum, &one| sum + one);
    let weights: ArrayVec<f64, SAMPLE> = (0..count)
        .map(|taken| weight(taken * total / count))
        .collect();
    let least = if depth < UNEVEN_DEPTH { 1 } else { count / 2 };

    let mut best = (f64::INFINITY, Key::Size, count / 2, 0.0);
    for key in keys(&sample) {
        let mut order: ArrayVec<(f32, usize), SAMPLE> =
            sample.iter().map(|piece| key.of(piece)).zip(0..).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut first = Moments::default();
        for (taken, pair) in (1..=count - least).zip(order.windows(2)) {
            first = first + moments[pair[0].1];
            if taken >= least {
                let cost = first.exposure() * weights[taken]
                    + (whole - first).exposure() * weights[count - taken];
                if cost < best.0 && pair[0].0 < pair[1].0 {
                    best = (cost, key, taken, (pair[0].0 + pair[1].0) / 2.0);
                }
            }
        }
    }
    let (_, key, _, threshold) = best;
    let mut first = 0;
    for index in 0..total {
        if key.of(&pieces[index]) < threshold {
            pieces.swap(first, index);
            first += 1;
        }
    }
    if first > 0 && first < total && depth < UNEVEN_DEPTH {
        return first;
    }
    pieces.select_nth_unstable_by(total / 2, |a, b| key.of(a).total_cmp(&key.of(b)));
    total / 2
}

/// The work of opening a box of so many triangles. A half-empty leaf costs as much as a full one.
fn weight(triangles: usize) -> f64 {
    let leaves = match triangles {
        few if few <= 3 * WIDTH => few.div_ceil(WIDTH) as f64,
        many => many as f64 / WIDTH as f64 + 0.5,
    };
    (leaves * leaves.sqrt()).sqrt()
}

fn keys(sample: &[Piece]) -> impl Iterator<Item = Key> {
    let largest = fit::largest(sample);
    let normal = fit::mean_normal(sample, &largest.normal);
    let mut edges = [0, 1, 2].map(|index| largest.edge(index));
    edges.sort_unstable_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()));
    // Cuts along the mesh's own edges leave no ragged border. The longest edge of a triangle is
    // most often the diagonal of a quadrilateral.
    let [short, long] = [edges[0], edges[1]].map(|edge| Key::Place(normal.cross(&edge)));
    [
        short,
        long,
        Key::Place(fit::spread(sample)),
        Key::Facing(largest.normal),
        Key::Place(normal),
        Key::Size,
    ]
    .into_iter()
}
