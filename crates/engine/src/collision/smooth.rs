//! Moves a contact from the triangles to the smooth surfaces that they stand for.
//!
//! Near the contact each side is a quadric over the plane between them, and their closest points
//! take one linear solve. A sharp edge is a quadric that is very tightly curved. A hollow surface is
//! raised until it touches its chords, so that what is felt always encloses what is swept.

use nalgebra::{Matrix2, Matrix2x3, Vector2};

use super::cull::facets_near;
use super::features::Triangle;
use super::{ShapePair, Work};
use crate::geometry::Shape;
use crate::geometry::curvature::{Curve, MOST_BULGE, Vertex, barycentric_gradients};
use crate::geometry::tree::Facet;
use crate::math::{Matrix, Vector};

/// A point with a smaller barycentric coordinate is on the opposite edge.
const ON_EDGE: f64 = 1e-9;
/// Along a straight line of contact, this share of the curvature across it keeps the point in place.
const STEADYING: f64 = 0.01;
/// A hollow counts for this share of its curvature, since a shaft in its bore has no one closest point.
const HOLLOW: f64 = 0.5;
/// In radians: on a large radius a contact may turn this far before it moves to the next triangle.
const UNSETTLED: f64 = 6e-3;
/// Surfaces conform if their curvatures cancel to within this share.
const CONFORMING: f64 = 0.05;
/// An edge whose contact is along a face's normal, to within this much of a cosine, is part of it.
const FLUSH: f64 = 1e-8;

/// The closest points of two smooth surfaces, in the second shape's frame.
pub(super) struct Smoothed {
    pub(super) points: [Vector; 2],
    pub(super) normal: Vector,
    /// Whether they lie so far from the triangles' points that other triangles are nearer.
    pub(super) strayed: bool,
    /// Whether one surface lies in the hollow of the other, as a shaft does in its bore.
    pub(super) conforms: bool,
}

/// One side, over the plane of contact. Heights are towards the other side.
struct Quadric {
    point: Vector,
    slope: Vector2<f64>,
    /// Positive where it is convex.
    curvature: Matrix2<f64>,
    /// The size of its curvature in space, sharp edges apart.
    bend: f64,
    /// Its smooth curvature, negative if it is hollow.
    roundness: f64,
    form: Form,
}

enum Form {
    Surface,
    /// Its tangent, and its curvature.
    Curve([Vector; 2]),
    Point,
}

/// The plane of contact, as one side sees it in its own frame.
struct View {
    outward: Vector,
    axes: Matrix2x3<f64>,
    /// The curvature of what is sharp, as the other side feels it.
    sharpness: f64,
}

impl View {
    fn point(&self, point: Vector) -> Quadric {
        Quadric {
            point,
            slope: Vector2::zeros(),
            curvature: Matrix2::from_diagonal_element(self.sharpness),
            bend: 0.0,
            roundness: 0.0,
            form: Form::Point,
        }
    }

    fn curve(&self, point: Vector, [tangent, curvature]: [Vector; 2], spacing: f64) -> Quadric {
        let (along, hollow) = (self.axes * tangent, curvature.dot(&self.outward));
        let Some(along) = along.try_normalize(0.5) else {
            return self.point(point);
        };
        let across = Vector2::new(-along.y, along.x);
        let counted = if hollow > 0.0 { HOLLOW } else { 1.0 };
        Quadric {
            point: point + self.outward * (hollow.max(0.0) * spacing * spacing / 8.0),
            slope: along * tangent.dot(&self.outward),
            curvature: across * across.transpose() * self.sharpness
                - along * along.transpose() * (counted * hollow),
            bend: curvature.norm(),
            roundness: -hollow,
            form: Form::Curve([tangent, curvature]),
        }
    }

    /// A face with this unit `normal`, and the gradient and Hessian of its height over that.
    fn surface(&self, point: Vector, normal: &Vector, rise: &Vector, hessian: &Matrix) -> Quadric {
        let side = normal.dot(&self.outward).signum();
        let curvature = self.axes * hessian * self.axes.transpose() * -side;
        let counted = if curvature.trace() < 0.0 { HOLLOW } else { 1.0 };
        Quadric {
            point,
            slope: self.axes * (rise - normal) / normal.dot(&self.outward),
            curvature: curvature * counted,
            bend: curvature.norm(),
            roundness: curvature.trace(),
            form: Form::Surface,
        }
    }

    /// The shape near a `point` of one of its triangles.
    fn quadric(&self, shape: &Shape, facet: Facet, point: Vector) -> Quadric {
        let (index, corners) = (shape.tree().triangle(facet), shape.corners(facet));
        let gradients = barycentric_gradients(&corners);
        let weights = [0, 1, 2].map(|it| gradients[it].dot(&(point - corners[(it + 1) % 3])));
        let Some(normal) = gradients[0].cross(&gradients[1]).try_normalize(0.0) else {
            return self.thin(&corners, point);
        };
        let patch = shape.curvature().map(|it| it.patches[index]);
        let vertex = |corner: usize| {
            let number = shape.mesh().triangles[index][corner % 3] as usize;
            (shape.curvature()).map_or(Vertex::Corner, |it| it.vertices[number])
        };
        let smooth = patch.filter(|it| it.smooth);
        let is_flush = smooth.is_none() && normal.dot(&self.outward).abs() > 1.0 - FLUSH;
        let on_edges = weights.map(|weight| weight < ON_EDGE);
        match on_edges.iter().filter(|&&it| it).count() {
            0 => {}
            _ if is_flush && patch.is_none() => {}
            1 => {
                let edge = (0..3).find(|&it| on_edges[(it + 2) % 3]).unwrap_or(0);
                if patch.is_none_or(|it| it.is_sharp(edge)) || !is_flush && smooth.is_none() {
                    let ends = [corners[edge], corners[(edge + 1) % 3]];
                    let is_sharp = patch.is_some_and(|it| it.is_sharp(edge));
                    let curves = [edge, edge + 1].map(vertex).map(|it| match it {
                        Vertex::OnCurve(curve) if is_sharp => Some(curve),
                        _ => None,
                    });
                    return self.edge(ends, curves, point);
                }
            }
            _ => match vertex(on_edges.iter().position(|&it| !it).unwrap_or(0)) {
                Vertex::OnFace if is_flush || smooth.is_some() => {}
                Vertex::OnCurve(curve) => {
                    let form = [curve.tangent, curve.curvature].map(|it| it.cast::<f64>());
                    return self.curve(point, form, f64::from(curve.spacing));
                }
                _ => return self.point(point),
            },
        }
        let side = normal.dot(&self.outward);
        match smooth {
            _ if side.abs() < 0.5 => self.point(point),
            None => self.surface(point, &normal, &Vector::zeros(), &Matrix::zeros()),
            Some(patch) => {
                let (height, rise) = patch.height(&weights, &gradients);
                let height = height + side.signum() * patch.hollow(side.signum());
                let hessian = patch.hessian(&gradients);
                self.surface(point + normal * height, &normal, &rise, &hessian)
            }
        }
    }

    /// A sharp edge, which bends as the curves at its ends do.
    fn edge(&self, [from, to]: [Vector; 2], curves: [Option<Curve>; 2], point: Vector) -> Quadric {
        let (length, gone) = ((to - from).norm(), (point - from).norm());
        let known = || curves.iter().flatten().map(|it| it.curvature.cast::<f64>());
        let curvature = known().sum::<Vector>() / known().count().max(1) as f64;
        let tangent = (to - from) / length + curvature * (gone - length / 2.0);
        let point = point - curvature * (gone * (length - gone) / 2.0);
        self.curve(point, [tangent, curvature], length)
    }

    /// The core of a capsule or a sphere.
    fn thin(&self, [from, to, _]: &Triangle, point: Vector) -> Quadric {
        match (point - from).dot(&(to - point)) > ON_EDGE * (to - from).norm_squared() {
            true => self.edge([*from, *to], [None; 2], point),
            false => self.point(point),
        }
    }

    /// The point of a side that lies at `shift` in the plane, or as near as it goes.
    fn at(&self, quadric: &Quadric, shift: &Vector2<f64>) -> Vector {
        let across = self.axes.tr_mul(shift);
        quadric.point
            + match quadric.form {
                Form::Surface => {
                    let mean = quadric.slope - quadric.curvature * shift / 2.0;
                    across + self.outward * mean.dot(shift)
                }
                Form::Curve([tangent, curvature]) => {
                    let along = tangent.dot(&across);
                    tangent * along + curvature * (along * along / 2.0)
                }
                Form::Point => Vector::zeros(),
            }
    }
}

/// Solves a symmetric system whose eigenvalues are made positive, and at least `least`.
fn solve_steadied(matrix: &Matrix2<f64>, right: &Vector2<f64>, least: f64) -> Vector2<f64> {
    let half = (matrix.m11 - matrix.m22) / 2.0;
    let spread = (half * half + matrix.m12 * matrix.m12).sqrt();
    let major = match half > 0.0 {
        true => Vector2::new(half + spread, matrix.m12),
        false => Vector2::new(matrix.m12, spread - half),
    };
    let major = major.try_normalize(0.0).unwrap_or(Vector2::x());
    let part = |axis: Vector2<f64>, sign: f64| {
        axis * (axis.dot(right) / (matrix.trace() / 2.0 + sign * spread).abs().max(least))
    };
    part(major, 1.0) + part(Vector2::new(-major.y, major.x), -1.0)
}

/// Refines the closest `points` of two facets, each in its own frame, which are `gap` apart along
/// `normal`. `None` if both shapes are flat there, or if the quadrics meet where the shapes do not.
pub(super) fn smoothed(
    shape_pair: &ShapePair,
    facets: [Facet; 2],
    points: [Vector; 2],
    (normal, gap): (Vector, f64),
    work: &mut Work,
) -> Option<Smoothed> {
    let shapes = shape_pair.shapes;
    shapes.iter().find_map(|shape| shape.curvature())?;
    let tangent = normal.cross(&Vector::ith(normal.iamin(), 1.0)).normalize();
    let axes = Matrix2x3::from_rows(&[tangent.transpose(), normal.cross(&tangent).transpose()]);
    let rotation = &shape_pair.placement.rotation;
    let frames = [(-rotation.tr_mul(&normal), axes * rotation), (normal, axes)];
    let views = [0, 1].map(|side| View {
        outward: frames[side].0,
        axes: frames[side].1,
        sharpness: (shapes[side].rounding() + (gap / 2.0).max(1e-7)).recip(),
    });
    let sides = [0, 1].map(|it| views[it].quadric(shapes[it], facets[it], points[it]));
    let bend = sides[0].bend.max(sides[1].bend);
    (bend > 0.0).then_some(())?;

    let (slope, sum) = (
        sides[0].slope + sides[1].slope,
        sides[0].curvature + sides[1].curvature,
    );
    let mut shift = solve_steadied(&sum, &slope, STEADYING * bend);
    let closer = slope.dot(&shift) / 2.0;
    let most = 2.0 * MOST_BULGE + UNSETTLED * UNSETTLED / (2.0 * bend);
    shift *= (most / closer.abs()).min(1.0);

    // The flatter side knows the normal better, and a plane knows it exactly.
    let flatter = usize::from(sides[1].curvature.norm() <= sides[0].curvature.norm());
    let tilt = axes.tr_mul(&(sides[flatter].slope - sides[flatter].curvature * shift));
    let [ours, theirs] = [0, 1].map(|side| views[side].at(&sides[side], &shift));
    let strayed = closer > MOST_BULGE;
    // Gently curved quadrics can meet far away, beyond the edge of a face or where it bends otherwise.
    let mut is_on = |shape: &Shape, point: &Vector| {
        !facets_near(shape_pair.instructions, shape, point, MOST_BULGE, work).is_empty()
    };
    (!strayed || is_on(shapes[0], &ours) && is_on(shapes[1], &theirs)).then_some(Smoothed {
        points: [shape_pair.placement.point(&ours), theirs],
        normal: (normal + tilt * [1.0, -1.0][flatter]).try_normalize(0.0)?,
        strayed,
        conforms: (sides[0].roundness + sides[1].roundness).abs()
            < CONFORMING * sides[0].roundness.abs(),
    })
}
