//! The closest points of two triangles, feature by feature, in double precision.
//!
//! A triangle may be collapsed to a segment or a point.

use serde::{Deserialize, Serialize};

use crate::math::Vector;

pub type Triangle = [Vector; 3];

/// A feature of the first triangle and one of the second. Edge `k` starts at corner `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Features {
    VertexFace(u8),
    FaceVertex(u8),
    EdgeEdge(u8, u8),
}

/// The closest points of two features.
#[derive(Clone, Copy, Debug)]
pub struct Approach {
    pub(super) features: Features,
    pub points: [Vector; 2],
    pub squared: f64,
    /// Whether neither point is held at the border of its feature.
    pub interior: bool,
}

impl Approach {
    pub(super) fn new(features: Features, points: [Vector; 2], interior: bool) -> Self {
        Self {
            features,
            points,
            squared: (points[0] - points[1]).norm_squared(),
            interior,
        }
    }

    pub(super) fn distance(&self) -> f64 {
        self.squared.sqrt()
    }

    /// From the second point towards the first; zero if they coincide.
    pub(super) fn direction(&self) -> Vector {
        (self.points[0] - self.points[1]) / self.distance().max(f64::MIN_POSITIVE)
    }
}

impl Features {
    pub fn approach(self, [first, second]: [&Triangle; 2]) -> Approach {
        match self {
            Self::VertexFace(k) => {
                let vertex = first[k as usize % 3];
                let (foot, interior) = nearest_on_triangle(&vertex, second);
                Approach::new(self, [vertex, foot], interior)
            }
            Self::FaceVertex(k) => {
                let vertex = second[k as usize % 3];
                let (foot, interior) = nearest_on_triangle(&vertex, first);
                Approach::new(self, [foot, vertex], interior)
            }
            Self::EdgeEdge(j, k) => {
                let (points, interior) = Edge::of(first, j).nearest_to(&Edge::of(second, k));
                Approach::new(self, points, interior)
            }
        }
    }
}

/// Offers every pair of edges, and every vertex that stands over the other face. The closest
/// points of two triangles that do not cross are among them.
pub(super) fn each_approach([first, second]: [&Triangle; 2], mut offer: impl FnMut(Approach)) {
    let faces = [Face::of(first), Face::of(second)];
    let edges = [0, 1, 2].map(|k| Edge::of(second, k));
    for j in 0..3 {
        let (ours, theirs) = (first[j as usize], second[j as usize]);
        if let Some(foot) = faces[1].foot(&ours) {
            offer(Approach::new(Features::VertexFace(j), [ours, foot], true));
        }
        if let Some(foot) = faces[0].foot(&theirs) {
            offer(Approach::new(Features::FaceVertex(j), [foot, theirs], true));
        }
        let edge = Edge::of(first, j);
        for (k, other) in (0..).zip(&edges) {
            let (points, interior) = edge.nearest_to(other);
            offer(Approach::new(Features::EdgeEdge(j, k), points, interior));
        }
    }
}

/// The closest points of two triangles that do not cross.
pub fn closest(triangles: [&Triangle; 2]) -> Approach {
    let corners = triangles.map(|triangle| triangle[0]);
    let mut best = Approach::new(Features::EdgeEdge(0, 0), corners, false);
    each_approach(triangles, |approach| {
        if approach.squared < best.squared {
            best = approach;
        }
    });
    best
}

/// A point where an edge of one triangle passes through the other.
pub fn crossing([first, second]: [&Triangle; 2]) -> Option<Vector> {
    [(first, second), (second, first)]
        .into_iter()
        .find_map(|(edges, face)| {
            let face = Face::of(face);
            (0..3).find_map(|k| face.pierced_by(&edges[k], &edges[(k + 1) % 3]))
        })
}

/// The nearest point of a triangle, and whether it is inside the border.
pub fn nearest_on_triangle(point: &Vector, triangle: &Triangle) -> (Vector, bool) {
    if let Some(foot) = Face::of(triangle).foot(point) {
        return (foot, true);
    }
    let mut best = (f64::INFINITY, triangle[0]);
    for k in 0..3 {
        let edge = Edge::of(triangle, k);
        let nearest = edge.at(edge.parameter(point));
        let squared = (nearest - point).norm_squared();
        if squared < best.0 {
            best = (squared, nearest);
        }
    }
    (best.1, false)
}

pub(super) struct Face<'a> {
    corners: &'a Triangle,
    /// As long as twice the area, or zero for a triangle so thin that its edges stand for it.
    pub(super) normal: Vector,
}

impl<'a> Face<'a> {
    pub(super) fn of(corners: &'a Triangle) -> Self {
        let (ab, ac) = (corners[1] - corners[0], corners[2] - corners[0]);
        let normal = ab.cross(&ac);
        let size = ab.norm_squared() + ac.norm_squared();
        let solid = normal.norm_squared() > 1e-20 * size * size;
        Self {
            corners,
            normal: if solid { normal } else { Vector::zeros() },
        }
    }

    fn covers(&self, point: &Vector) -> bool {
        let inside = |k: usize| {
            let (from, to) = (&self.corners[k], &self.corners[(k + 1) % 3]);
            (to - from).cross(&(point - from)).dot(&self.normal) >= 0.0
        };
        self.normal != Vector::zeros() && inside(0) && inside(1) && inside(2)
    }

    pub(super) fn height(&self, point: &Vector) -> f64 {
        self.normal.dot(&(point - self.corners[0]))
    }

    fn foot(&self, point: &Vector) -> Option<Vector> {
        self.covers(point)
            .then(|| point - self.normal * (self.height(point) / self.normal.norm_squared()))
    }

    pub(super) fn pierced_by(&self, from: &Vector, to: &Vector) -> Option<Vector> {
        let (start, end) = (self.height(from), self.height(to));
        if start * end > 0.0 || start == end {
            return None;
        }
        Some(from.lerp(to, start / (start - end))).filter(|point| self.covers(point))
    }
}

struct Edge {
    start: Vector,
    along: Vector,
    /// One over the squared length, or zero for a point.
    scale: f64,
}

impl Edge {
    fn of(triangle: &Triangle, k: u8) -> Self {
        let start = triangle[k as usize % 3];
        let along = triangle[(k as usize + 1) % 3] - start;
        let squared = along.norm_squared();
        let scale = if squared > 1e-200 { 1.0 / squared } else { 0.0 };
        Self {
            start,
            along,
            scale,
        }
    }

    fn at(&self, parameter: f64) -> Vector {
        self.start + self.along * parameter
    }

    fn parameter(&self, point: &Vector) -> f64 {
        ((point - self.start).dot(&self.along) * self.scale).clamp(0.0, 1.0)
    }

    fn nearest_to(&self, other: &Self) -> ([Vector; 2], bool) {
        // Cross products keep their precision for nearly parallel edges; dot products do not.
        let normal = self.along.cross(&other.along);
        let squared = normal.norm_squared();
        let skew = squared * self.scale * other.scale > 1e-20;
        let guess = match skew {
            true => (other.start - self.start).cross(&other.along).dot(&normal) / squared,
            false => 0.5,
        };
        let theirs = other.parameter(&self.at(guess.clamp(0.0, 1.0)));
        let ours = self.parameter(&other.at(theirs));
        let within = |parameter: f64| parameter > 0.0 && parameter < 1.0;
        (
            [self.at(ours), other.at(theirs)],
            skew && within(guess) && within(theirs),
        )
    }
}
