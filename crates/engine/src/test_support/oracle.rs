//! A brute-force distance oracle. It shares only a shape's list of triangles with the engine.

use crate::geometry::Shape;
use crate::math::{Pose, Vector};

pub type Corners = [Vector; 3];

pub fn edges(&[a, b, c]: &Corners) -> [[Vector; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

/// The unit normal, unless the triangle is so thin that its edges stand for it.
pub fn normal(&[a, b, c]: &Corners) -> Option<Vector> {
    let longest = (b - a).norm().max((c - a).norm());
    (b - a)
        .cross(&(c - a))
        .try_normalize(1e-9 * longest * longest)
}

/// Whether a point lies straight above or below a triangle.
pub fn is_over(point: &Vector, triangle: &Corners, normal: &Vector) -> bool {
    let inward = |[from, to]: &[Vector; 2]| (to - from).cross(&(point - from)).dot(normal) >= 0.0;
    edges(triangle).iter().all(inward)
}

fn point_to_segment(point: &Vector, [from, to]: &[Vector; 2]) -> f64 {
    let along = to - from;
    let share = (point - from).dot(&along) / along.norm_squared().max(1e-300);
    (from + along * share.clamp(0.0, 1.0) - point).norm()
}

/// The shares of the way along two lines at which they pass closest. Not finite if parallel.
pub fn passing([a, b]: &[Vector; 2], [c, d]: &[Vector; 2]) -> [f64; 2] {
    let across = (b - a).cross(&(d - c));
    [d - c, b - a].map(|other| (c - a).cross(&other).dot(&across) / across.norm_squared())
}

/// Where a segment passes through a triangle, as a share of the way along it.
pub fn piercing([from, to]: &[Vector; 2], triangle: &Corners) -> Option<f64> {
    let normal = normal(triangle)?;
    let [start, end] = [from, to].map(|point| normal.dot(&(point - triangle[0])));
    let share = start / (start - end);
    (start * end < 0.0 && is_over(&from.lerp(to, share), triangle, &normal)).then_some(share)
}

pub(super) fn point_to_triangle(point: &Vector, triangle: &Corners) -> f64 {
    let over = normal(triangle).filter(|normal| is_over(point, triangle, normal));
    let height = over.map_or(f64::MAX, |normal| normal.dot(&(point - triangle[0])).abs());
    let borders = edges(triangle).map(|edge| point_to_segment(point, &edge));
    borders.into_iter().fold(height, f64::min)
}

fn between_triangles(first: &Corners, second: &Corners) -> f64 {
    let mut least = f64::MAX;
    for (ours, theirs) in [(first, second), (second, first)] {
        for edge in edges(ours) {
            if piercing(&edge, theirs).is_some() {
                return 0.0;
            }
            least = least.min(point_to_triangle(&edge[0], theirs));
        }
    }
    for ours in edges(first) {
        for theirs in edges(second) {
            let [share, _] = passing(&ours, &theirs);
            if (0.0..1.0).contains(&share) {
                least = least.min(point_to_segment(&ours[0].lerp(&ours[1], share), &theirs));
            }
        }
    }
    least
}

/// How far a point is outside a placed shape's surface.
pub fn height(point: &Vector, shape: &Shape, pose: &Pose) -> f64 {
    let point = pose.inverse_transform_point(&(*point).into()).coords;
    let distances = (shape.mesh().faces()).map(|face| point_to_triangle(&point, &face));
    distances.fold(f64::MAX, f64::min) - shape.rounding()
}

fn extent(points: &[Vector]) -> [Vector; 2] {
    let widen = |[low, high]: [Vector; 2], point| [low.inf(point), high.sup(point)];
    points.iter().fold([points[0]; 2], widen)
}

fn are_apart(first: &[Vector; 2], second: &[Vector; 2], by: f64) -> bool {
    (0..3).any(|k| first[0][k] - second[1][k] > by || second[0][k] - first[1][k] > by)
}

/// The distance between two surfaces, or `limit` if that is less. Not positive if they cross.
pub fn gap(shapes: [&Shape; 2], poses: [&Pose; 2], limit: f64) -> f64 {
    let relative = poses[1].inverse() * poses[0];
    let carried = |corner: Vector| relative.transform_point(&corner.into()).coords;
    let ours = Vec::from_iter(shapes[0].mesh().faces().map(|face| face.map(carried)));
    let theirs = Vec::from_iter(shapes[1].mesh().faces());
    let [ours, mut theirs] =
        [&ours, &theirs].map(|all| Vec::from_iter(all.iter().map(|face| (face, extent(face)))));
    let rounding = shapes[0].rounding() + shapes[1].rounding();
    least_between(&ours, &mut theirs, limit + rounding) - rounding
}

type Boxed<'a> = (&'a Corners, [Vector; 2]);

/// Halves `theirs` until one is left, keeping those of `ours` whose boxes are within `least`.
fn least_between(ours: &[Boxed], theirs: &mut [Boxed], least: f64) -> f64 {
    let around = extent(&Vec::from_iter(theirs.iter().flat_map(|it| it.1)));
    let near = ours.iter().filter(|it| !are_apart(&it.1, &around, least));
    let near = Vec::from_iter(near.copied());
    if near.is_empty() || theirs.len() == 1 {
        let distances = near.iter().map(|it| between_triangles(it.0, theirs[0].0));
        return distances.fold(least, f64::min);
    }
    let middle = |it: &Boxed| it.1[0] + it.1[1];
    let [low, high] = extent(&Vec::from_iter(theirs.iter().map(middle)));
    let (axis, half) = ((high - low).imax(), theirs.len() / 2);
    theirs.select_nth_unstable_by(half, |a, b| middle(a)[axis].total_cmp(&middle(b)[axis]));
    let (first, second) = theirs.split_at_mut(half);
    least_between(&near, second, least_between(&near, first, least))
}
