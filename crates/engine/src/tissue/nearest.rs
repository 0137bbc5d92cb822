//! Point queries on a deformed surface: the nearest point, local flatness and containment.

use super::Region;
use super::detection::{Kind, Topology, closest};
use crate::math::Vector;

/// A point of a triangle.
#[derive(Clone, Copy, Debug)]
pub(super) struct SurfacePoint {
    pub(super) vertices: [u32; 3],
    pub(super) weights: [f64; 3],
}

impl SurfacePoint {
    pub(super) fn among(&self, values: &[Vector]) -> Vector {
        self.shares().map(|(at, weight)| values[at] * weight).sum()
    }

    pub(super) fn shares(&self) -> impl Iterator<Item = (usize, f64)> {
        (0..3).map(|corner| (self.vertices[corner] as usize, self.weights[corner]))
    }
}

pub(super) fn nearest<'a>(
    surfaces: impl IntoIterator<Item = &'a Topology>,
    places: &[Vector],
    point: &Vector,
) -> Option<SurfacePoint> {
    let (mut least, mut best) = (f64::INFINITY, None);
    for &vertices in surfaces.into_iter().flat_map(Topology::triangles) {
        let [a, b, c] = vertices.map(|vertex| places[vertex as usize]);
        let bounds = Region::around([a, b, c]);
        if (point.sup(&bounds.min).inf(&bounds.max) - point).norm_squared() >= least * least {
            continue;
        }
        let found = closest(Kind::VertexFace, &[*point, a, b, c]);
        if found.distance < least {
            let weights = [1, 2, 3].map(|corner| -found.weights[corner]);
            (least, best) = (found.distance, Some(SurfacePoint { vertices, weights }));
        }
    }
    best
}

/// How far a surface goes from one of its points before it ends, or lies `depth` behind the plane there.
pub(super) fn flat_reach(
    surface: &Topology,
    places: &[Vector],
    (point, normal): (Vector, Vector),
    depth: f64,
) -> f64 {
    let (mut contour, mut end) = (f64::INFINITY, 0.0_f64);
    for vertices in surface.triangles() {
        let [a, b, c] = vertices.map(|vertex| places[vertex as usize] - point);
        end = end.max(a.norm_squared().max(b.norm_squared()).max(c.norm_squared()));
        let mut crossings = [[a, b], [b, c], [c, a]]
            .into_iter()
            .filter_map(|[from, to]| {
                let [before, after] = [from, to].map(|it| it.dot(&normal) + depth);
                ((before < 0.0) != (after < 0.0)).then(|| from.lerp(&to, before / (before - after)))
            });
        if let Some((from, to)) = crossings.next().zip(crossings.next()) {
            let share = from.dot(&(from - to)) / (from - to).norm_squared();
            contour = contour.min(from.lerp(&to, share.clamp(0.0, 1.0)).norm_squared());
        }
    }
    contour.min(end).sqrt()
}

/// Whether a point is inside a closed surface, by the solid angle that it sees.
pub(super) fn encloses(surface: &Topology, places: &[Vector], point: &Vector) -> bool {
    let halves = surface.triangles().iter().map(|vertices| {
        let [a, b, c] = vertices.map(|vertex| (places[vertex as usize] - point).normalize());
        a.dot(&b.cross(&c))
            .atan2(1.0 + a.dot(&b) + b.dot(&c) + c.dot(&a))
    });
    halves.sum::<f64>() > std::f64::consts::PI
}
