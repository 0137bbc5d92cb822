//! A blade's coordinate frame, and where its edge crosses a triangle.

use crate::math::{Pose, Vector, place};
use crate::tissue::Blade;

/// A triangle belongs to the blade if it is within this share of the blade's depth of it.
const LEEWAY: f64 = 0.1;
/// Contacts this share of the way to the spine count as on the edge.
const EDGE_SHARE: f64 = 0.25;

/// A blade placed in the world. Its axes run along the edge, to the spine, and out of the flat.
#[derive(Clone)]
pub(super) struct Edge {
    origin: Vector,
    pub(super) axes: [Vector; 3],
    pub(super) length: f64,
    pub(super) depth: f64,
}

impl Blade {
    pub(super) fn at(&self, pose: &Pose) -> Edge {
        let along = (self.to - self.from).normalize();
        let back = self.back - along * along.dot(&self.back);
        let axes = [along, back.normalize(), along.cross(&back).normalize()];
        Edge {
            origin: place(pose, &self.from),
            axes: axes.map(|axis| pose.rotation * axis),
            length: (self.to - self.from).norm(),
            depth: back.norm(),
        }
    }

    /// Whether a point in the body's frame belongs to the blade.
    pub(crate) fn holds(&self, point: &Vector) -> bool {
        let edge = self.at(&Pose::identity());
        let (at, leeway) = (edge.coordinates(point), LEEWAY * edge.depth);
        (-leeway..=edge.length + leeway).contains(&at.x)
            && (-leeway..=edge.depth + leeway).contains(&at.y)
            && at.z.abs() <= edge.depth
    }

    /// Whether a point in the body's frame is on the edge.
    pub(super) fn is_on_edge(&self, point: &Vector) -> bool {
        let edge = self.at(&Pose::identity());
        self.holds(point) && edge.coordinates(point).y < EDGE_SHARE * edge.depth
    }

    /// Whether a contact, in the body's frame and with its normal towards the body, would be cut.
    pub(crate) fn leads_with_edge(&self, point: &Vector, normal: &Vector) -> bool {
        self.is_on_edge(point) && self.at(&Pose::identity()).axes[1].dot(normal) > 0.5
    }
}

impl Edge {
    pub(super) fn coordinates(&self, point: &Vector) -> Vector {
        self.axes
            .map(|axis| axis.dot(&(point - self.origin)))
            .into()
    }

    pub(super) fn point(&self, along: f64, back: f64) -> Vector {
        self.origin + self.axes[0] * along + self.axes[1] * back
    }

    /// Where the line at distance `back` from the edge crosses a triangle, given in blade
    /// coordinates: the barycentric weights of the segment's midpoint, and its length.
    pub(super) fn over(&self, corners: &[Vector; 3], back: f64) -> Option<(Vector, f64)> {
        let mut ends = [[0, 1], [1, 2], [2, 0]].into_iter().filter_map(|[a, b]| {
            let (start, end) = (corners[a].y - back, corners[b].y - back);
            ((start < 0.0) != (end < 0.0)).then(|| {
                let share = start / (start - end);
                let weights = Vector::ith(a, 1.0 - share) + Vector::ith(b, share);
                (
                    corners[a].x + (corners[b].x - corners[a].x) * share,
                    weights,
                )
            })
        });
        let (first, second) = (ends.next()?, ends.next()?);
        let low = first.0.min(second.0).max(0.0);
        let high = first.0.max(second.0).min(self.length);
        let share = ((low + high) / 2.0 - first.0) / (second.0 - first.0);
        (high > low).then(|| (first.1.lerp(&second.1, share), high - low))
    }
}
