//! Fits oriented boxes to triangles.

use arrayvec::ArrayVec;

pub(super) type Single = nalgebra::Vector3<f32>;

/// Choices are made on at most this many triangles of a group.
pub(super) const SAMPLE: usize = 48;

/// Covers the rounding of coordinates to single precision and of the dot products made on them.
const ROUNDING: f32 = 5e-7;

/// A triangle while the tree is being built.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) corners: [Single; 3],
    /// A unit vector, even if the triangle has no area.
    pub(super) normal: Single,
    pub(super) area: f32,
    pub(super) triangle: u32,
}

impl Piece {
    /// Three times the centroid.
    pub(super) fn corner_sum(&self) -> Single {
        self.corners[0] + self.corners[1] + self.corners[2]
    }

    pub(super) fn edge(&self, index: usize) -> Single {
        self.corners[(index + 1) % 3] - self.corners[index]
    }
}

/// A box around some triangles.
#[derive(Clone, Copy)]
pub(super) struct OrientedBox {
    pub(super) axes: [Single; 3],
    low: Single,
    high: Single,
}

impl OrientedBox {
    fn along(axes: [Single; 3], pieces: &[Piece]) -> Self {
        let (mut low, mut high) = ([f32::MAX; 4], [f32::MIN; 4]);
        // Four lanes, so that the compiler keeps the loop in vector registers.
        let columns = [0, 1, 2].map(|k| [axes[0][k], axes[1][k], axes[2][k], 0.0]);
        for corner in pieces.iter().flat_map(|piece| &piece.corners) {
            for k in 0..4 {
                let height =
                    columns[0][k] * corner.x + columns[1][k] * corner.y + columns[2][k] * corner.z;
                low[k] = if height < low[k] { height } else { low[k] };
                high[k] = if height > high[k] { height } else { high[k] };
            }
        }
        Self {
            axes,
            low: Single::from_column_slice(&low[..3]),
            high: Single::from_column_slice(&high[..3]),
        }
    }

    /// The best of several orientations that the triangles themselves suggest.
    pub(super) fn around(pieces: &[Piece]) -> Self {
        let sample = sample(pieces);
        let largest = largest(&sample);
        let spread = spread(&sample);
        let mean = mean_normal(&sample, &largest.normal);
        let mut best = Self::along([Single::x(), Single::y(), Single::z()], &sample);
        for normal in [mean, largest.normal] {
            for hint in [largest.edge(0), largest.edge(1), largest.edge(2), spread] {
                let candidate = Self::along(frame(&normal, &hint), &sample);
                if candidate.cost() < best.cost() {
                    best = candidate;
                }
            }
        }
        if pieces.len() > sample.len() {
            return Self::along(best.axes, pieces);
        }
        best
    }

    /// A heuristic for how often traversal opens the box. Touching surfaces run side by side, so
    /// thickness counts for more than it does in surface area.
    fn cost(&self) -> f32 {
        let size = self.high - self.low;
        let thickness = size.min();
        let surface = size.x * size.y + size.y * size.z + size.z * size.x;
        surface + 3.0 * thickness * (size.sum() - thickness) + 1e-4 * size.norm_squared()
    }

    pub(super) fn centre(&self) -> Single {
        let middle = (self.low + self.high) / 2.0;
        self.axes[0] * middle.x + self.axes[1] * middle.y + self.axes[2] * middle.z
    }

    /// Half sizes about [`Self::centre`], padded for rounding.
    pub(super) fn half(&self) -> Single {
        let farthest = self.low.abs().sup(&self.high.abs());
        let bounds = (0..3).map(|k| self.axes[k].abs() * farthest[k]).sum();
        let padding = Single::from_fn(|k, _| padding(&self.axes[k], &bounds));
        (self.high - self.low) / 2.0 + padding
    }
}

/// The error of a height along `axis`, for coordinates no larger than `bounds`.
///
/// It is zero across a face that lies in a coordinate plane, however large the face is.
pub(super) fn padding(axis: &Single, bounds: &Single) -> f32 {
    ROUNDING * axis.abs().dot(bounds)
}

/// Evenly spaced members of a group, or all of a small one.
pub(super) fn sample(pieces: &[Piece]) -> ArrayVec<Piece, SAMPLE> {
    let count = pieces.len().min(SAMPLE);
    (0..count)
        .map(|k| pieces[k * pieces.len() / count])
        .collect()
}

pub(super) fn largest(pieces: &[Piece]) -> &Piece {
    let larger = |a, b| std::cmp::max_by(a, b, |a: &&Piece, b| a.area.total_cmp(&b.area));
    pieces.iter().fold(&pieces[0], larger)
}

/// The mean of the normals, each flipped to the side of `reference`, since winding means nothing.
pub(super) fn mean_normal(pieces: &[Piece], reference: &Single) -> Single {
    let weighted = |piece: &Piece| piece.normal * piece.area.copysign(piece.normal.dot(reference));
    let sum: Single = pieces.iter().map(weighted).sum();
    unit(&sum).unwrap_or(*reference)
}

/// Roughly the direction in which the corners lie farthest apart.
pub(super) fn spread(pieces: &[Piece]) -> Single {
    let corners = || pieces.iter().flat_map(|piece| &piece.corners);
    let mean = corners().sum::<Single>() / (3 * pieces.len()) as f32;
    let scatter: nalgebra::Matrix3<f32> = corners()
        .map(|corner| (corner - mean) * (corner - mean).transpose())
        .sum();
    let mut power = scatter / scatter.trace().max(f32::MIN_POSITIVE);
    for _ in 0..3 {
        power *= power;
    }
    power.column(power.diagonal().imax()).into()
}

/// Orthonormal axes: the first is near `hint`, and the last is `normal`.
pub(super) fn frame(normal: &Single, hint: &Single) -> [Single; 3] {
    let across = unit(hint)
        .map(|hint| normal.cross(&hint))
        .filter(|across| across.norm_squared() > 1e-4)
        .unwrap_or_else(|| normal.cross(&Single::ith(normal.abs().imin(), 1.0)));
    let along = across.cross(normal).normalize();
    [along, normal.cross(&along), *normal]
}

/// Normalises without underflow.
pub(super) fn unit(vector: &Single) -> Option<Single> {
    let scale = vector.amax();
    (scale > f32::MIN_POSITIVE).then(|| (vector / scale).normalize())
}
