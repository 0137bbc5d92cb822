//! The closest points of a vertex and a face, or of two edges, as weights on their four vertices.

use crate::collision::features::Features;
use crate::math::Vector;

/// A weight below this is rounding, and its point is on the border.
const NO_WEIGHT: f64 = 1e-14;

/// How four points make two features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The first point, and the triangle of the other three.
    VertexFace,
    /// The first two, and the last two.
    EdgeEdge,
}

impl Kind {
    /// How many of the points belong to the first feature.
    pub(super) fn split(self) -> usize {
        match self {
            Self::VertexFace => 1,
            Self::EdgeEdge => 2,
        }
    }
}

/// The weighted sum of the four points is `normal * distance`.
#[derive(Clone, Copy, Debug)]
pub struct Closest {
    /// The first feature's sum to 1, and the second's to -1.
    pub weights: [f64; 4],
    /// From the second feature towards the first; zero if they meet.
    pub normal: Vector,
    pub distance: f64,
    /// Whether neither point is held at the border of its feature.
    pub interior: bool,
}

pub fn closest(kind: Kind, points: &[Vector; 4]) -> Closest {
    // Translate first, so that rounding scales with the features' size and not their position.
    let [_, b, c, d] = points.map(|point| point - points[0]);
    match kind {
        Kind::VertexFace => to_face([b, c, d]),
        Kind::EdgeEdge => to_edge(b, [c, d]),
    }
}

impl Closest {
    /// The offset of two close points is mostly rounding, but the features that they lie on are
    /// exact. So the normal is made square to `edge`, and is taken from `across` if that is given.
    fn new(
        weights: [f64; 4],
        offset: Vector,
        edge: Option<Vector>,
        across: Option<Vector>,
    ) -> Self {
        let mut direction = across.map_or(offset, |across| across * across.dot(&offset));
        if let Some(edge) = edge {
            direction -= edge * (edge.dot(&direction) / edge.norm_squared());
        }
        let normal = (direction.try_normalize(0.0)).or_else(|| offset.try_normalize(0.0));
        Self {
            weights,
            normal: normal.unwrap_or_default(),
            distance: offset.norm(),
            interior: across.is_some(),
        }
    }
}

/// The closest point of a triangle to the origin.
fn to_face(corners: [Vector; 3]) -> Closest {
    let opposite = |k: usize| [corners[(k + 1) % 3], corners[(k + 2) % 3]];
    let edges = [0, 1, 2].map(|k| opposite(k)[1] - opposite(k)[0]);
    let longer = |a: Vector, b: Vector| {
        if a.norm_squared() > b.norm_squared() {
            a
        } else {
            b
        }
    };
    let longest = longer(longer(edges[0], edges[1]), edges[2]);
    let normal = edges[0].cross(&edges[1]);
    // A sliver's normal is imprecise, so make it perpendicular to the longest edge.
    let normal = normal - longest * (longest.dot(&normal) / longest.norm_squared());
    let is_solid = normal.norm_squared() > 1e-20 * longest.norm_squared().powi(2);
    let areas = [0, 1, 2].map(|k| opposite(k)[0].cross(&edges[k]).dot(&normal));
    if is_solid && areas.iter().all(|&area| area > 0.0) {
        let [u, v, w] = areas.map(|area| area / (areas[0] + areas[1] + areas[2]));
        let offset = normal * (-normal.dot(&corners[0]) / normal.norm_squared());
        return Closest::new([1.0, -u, -v, -w], offset, None, Some(normal));
    }
    let foot = |k: usize| {
        let along = share(&Vector::zeros(), opposite(k));
        (k, along, opposite(k)[0] + edges[k] * along)
    };
    let nearer = |a: (usize, f64, Vector), b: (usize, f64, Vector)| {
        if a.2.norm_squared() <= b.2.norm_squared() {
            a
        } else {
            b
        }
    };
    let (k, along, foot) = nearer(nearer(foot(0), foot(1)), foot(2));
    let mut weights = [1.0, 0.0, 0.0, 0.0];
    (weights[1 + (k + 1) % 3], weights[1 + (k + 2) % 3]) = (along - 1.0, -along);
    Closest::new(weights, -foot, is_inside(along).then_some(edges[k]), None)
}

/// The closest points of an edge and the one from the origin to `end`.
fn to_edge(end: Vector, [c, d]: [Vector; 2]) -> Closest {
    let approach = Features::EdgeEdge(0, 0).approach([&[Vector::zeros(), end, end], &[c, d, d]]);
    let [ours, theirs] = approach.points;
    let (s, t) = (share(&ours, [Vector::zeros(), end]), share(&theirs, [c, d]));
    let edge = (is_inside(s).then_some(end)).or(is_inside(t).then_some(d - c));
    let across = approach.interior.then(|| end.cross(&(d - c)));
    Closest::new([1.0 - s, s, t - 1.0, -t], ours - theirs, edge, across)
}

/// How far along a segment its nearest point to another is.
fn share(point: &Vector, [from, to]: [Vector; 2]) -> f64 {
    let along = to - from;
    match (point - from).dot(&along) / along.norm_squared() {
        share if share > 1.0 - NO_WEIGHT => 1.0,
        share if share > NO_WEIGHT => share,
        _ => 0.0,
    }
}

fn is_inside(share: f64) -> bool {
    share > 0.0 && share < 1.0
}
