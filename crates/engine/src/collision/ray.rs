//! Where a ray meets a shape.

use arrayvec::ArrayVec;

use super::features::{Face, Triangle, nearest_on_triangle};
use crate::geometry::Shape;
use crate::geometry::tree::{Bits, Boxes, Column, Content, Facet, MAX_DEPTH, Tree, WIDTH};
use crate::math::{Pose, Vector};

/// Where a ray first meets a surface.
#[derive(Clone, Copy, Debug)]
pub struct RayHit {
    pub distance: f64,
    /// A unit vector in world axes that faces the ray's origin.
    pub normal: Vector,
}

/// A ray in a shape's frame, as far as it may still meet something.
struct Ray {
    origin: Vector,
    direction: Vector,
    length: f64,
}

/// The first point of a placed shape along a ray with a unit `direction`.
pub fn cast_ray(shape: &Shape, pose: &Pose, origin: &Vector, direction: &Vector) -> Option<RayHit> {
    let origin = pose.inverse_transform_vector(&(origin - pose.translation.vector));
    let mut ray = Ray {
        origin,
        direction: pose.inverse_transform_vector(direction),
        length: (origin - shape.centre()).norm() + 2.0 * (shape.radius() + shape.rounding()),
    };
    // A ray along a seam must not slip between the two triangles.
    let thickness = shape.rounding().max(1e-12 * ray.length);
    let mut pending = ArrayVec::<_, { MAX_DEPTH * WIDTH }>::from_iter([Tree::TOP]);
    let mut normal = None;
    while let Some(link) = pending.pop() {
        match link.content() {
            Content::Node(index, mask) => {
                let node = &shape.tree().nodes[index];
                let met =
                    Bits(mask).filter(|&lane| ray.meets(node, lane, shape.centre(), thickness));
                pending.extend(met.map(|lane| node.links[lane]));
            }
            Content::Leaf(index, mask) => {
                for triangle in Bits(mask).map(|lane| shape.corners(Facet::new(index, lane))) {
                    let Some((distance, outward)) = ray.reaches(&triangle, thickness) else {
                        continue;
                    };
                    let face = Face::of(&triangle).normal;
                    let flat = face.try_normalize(0.0).filter(|_| shape.rounding() == 0.0);
                    let facing =
                        flat.map_or(outward, |flat| flat * -flat.dot(&ray.direction).signum());
                    (ray.length, normal) = (distance, Some(facing));
                }
            }
        }
    }
    normal.map(|normal| RayHit {
        distance: ray.length,
        normal: pose.rotation * normal,
    })
}

impl Ray {
    fn meets(&self, boxes: &Boxes, lane: usize, tree_origin: &Vector, thickness: f64) -> bool {
        let vector = |columns: &[Column; 3]| Vector::from_fn(|k, _| f64::from(columns[k][lane]));
        let offset = self.origin - tree_origin - vector(&boxes.centre);
        let (mut enter, mut leave) = (0.0_f64, self.length);
        for (axis, half) in boxes.axes.iter().map(vector).zip(&vector(&boxes.half)) {
            let (start, rate) = (axis.dot(&offset), axis.dot(&self.direction));
            let [a, b] = [-1.0, 1.0].map(|side| (side * (half + 2.0 * thickness) - start) / rate);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        enter <= leave
    }

    /// Newton's method on the distance to a triangle, which is convex and so is never overshot.
    fn reaches(&self, triangle: &Triangle, thickness: f64) -> Option<(f64, Vector)> {
        let mut travelled = 0.0;
        for _ in 0..64 {
            let point = self.origin + self.direction * travelled;
            let offset = point - nearest_on_triangle(&point, triangle).0;
            let outward = offset.try_normalize(0.0).unwrap_or(-self.direction);
            let gap = offset.norm() - thickness;
            if gap <= 1e-12 * (self.length + thickness) {
                return Some((travelled, outward));
            }
            let closing = -outward.dot(&self.direction);
            travelled += gap / closing;
            if closing <= 0.0 || travelled >= self.length {
                return None;
            }
        }
        None
    }
}
