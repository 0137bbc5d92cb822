//! Solids of revolution and extrusion, about and along the z axis.

use super::{polar, sides_for};
use crate::geometry::polygon::{fill, signed_area};
use crate::geometry::region::around;
use crate::geometry::{TriangleMesh, Welder};
use crate::math::Vector;

/// A closed outline of `[radius, z]` points, turned about z.
#[derive(Clone, Debug, PartialEq)]
pub struct Revolution {
    pub profile: Vec<[f64; 2]>,
    pub sides: Option<usize>,
}

impl Revolution {
    pub(super) fn sides(&self, tolerance: f64) -> usize {
        let widest = self
            .profile
            .iter()
            .fold(0.0, |widest, point| point[0].max(widest));
        self.sides.unwrap_or_else(|| sides_for(widest, tolerance))
    }

    pub(super) fn mesh(&self, tolerance: f64) -> TriangleMesh {
        let sides = self.sides(tolerance);
        let point = |[radius, z]: [f64; 2], side: usize| {
            lift(polar(radius, (side % sides) as f64 / sides as f64), z)
        };
        let mut welder = Welder::default();
        for (&from, &to) in around(&wound(&self.profile, 1.0)) {
            if from[1] == to[1] && from[0] * to[0] == 0.0 && from != to {
                let rim = if from[0] == 0.0 { to } else { from };
                for [a, b, c] in disc(sides) {
                    let corners = if from[0] == 0.0 { [c, b, a] } else { [a, b, c] };
                    welder.add(&corners.map(|side| point(rim, side)));
                }
                continue;
            }
            for side in 0..sides {
                let next = side + 1;
                add_quad(
                    &mut welder,
                    [
                        point(from, side),
                        point(from, next),
                        point(to, next),
                        point(to, side),
                    ],
                );
            }
        }
        welder.finish()
    }
}

/// Fills a polygon by cutting off every other corner, round after round. Two fans that land on
/// each other would meet in every pair of their triangles.
fn disc(sides: usize) -> impl Iterator<Item = [usize; 3]> {
    let steps = (0..).map(|round| 1 << round);
    steps
        .take_while(move |step| 2 * step < sides)
        .flat_map(move |step| {
            let firsts = (0..sides - step).step_by(2 * step);
            firsts.map(move |first| [first, first + step, sides.min(first + 2 * step)])
        })
}

/// A closed outline of `[x, y]` points, less its holes, drawn `length` along z about z = 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Extrusion {
    pub outline: Vec<[f64; 2]>,
    pub holes: Vec<Vec<[f64; 2]>>,
    pub length: f64,
}

impl Extrusion {
    pub(super) fn rings(&self) -> impl Iterator<Item = &Vec<[f64; 2]>> {
        std::iter::once(&self.outline).chain(&self.holes)
    }

    /// Whether the rings bound one face: none crosses itself or another, or strays outside.
    pub fn is_simple(&self) -> bool {
        let hollow: f64 = self.holes.iter().map(|hole| signed_area(hole).abs()).sum();
        let expected = signed_area(&self.outline).abs() - hollow;
        let points: Vec<[f64; 2]> = self.rings().flatten().copied().collect();
        let filled: f64 = fill(&self.outline, &self.holes)
            .iter()
            .map(|triangle| signed_area(&triangle.map(|at| points[at as usize])).abs())
            .sum();
        (filled - expected).abs() < 1e-6 * expected
    }

    pub(super) fn mesh(&self) -> TriangleMesh {
        prism(&self.outline, &self.holes, self.length)
    }
}

pub(super) fn prism(outline: &[[f64; 2]], holes: &[Vec<[f64; 2]>], length: f64) -> TriangleMesh {
    let (bottom, top) = (-length / 2.0, length / 2.0);
    let mut welder = Welder::default();
    let points = [outline, &holes.concat()].concat();
    for triangle in fill(outline, holes) {
        let face = wound(&triangle.map(|at| points[at as usize]), 1.0);
        welder.add(&[0, 1, 2].map(|corner| lift(face[corner], top)));
        welder.add(&[2, 1, 0].map(|corner| lift(face[corner], bottom)));
    }
    for ring in holes
        .iter()
        .map(|hole| wound(hole, -1.0))
        .chain([wound(outline, 1.0)])
    {
        for (&from, &to) in around(&ring) {
            add_quad(
                &mut welder,
                [
                    lift(from, bottom),
                    lift(to, bottom),
                    lift(to, top),
                    lift(from, top),
                ],
            );
        }
    }
    welder.finish()
}

/// The ring running anticlockwise if `sense` is 1, and clockwise if it is -1.
fn wound(ring: &[[f64; 2]], sense: f64) -> Vec<[f64; 2]> {
    let mut ring = ring.to_vec();
    if signed_area(&ring) * sense < 0.0 {
        ring.reverse();
    }
    ring
}

pub(super) fn lift([x, y]: [f64; 2], z: f64) -> Vector {
    Vector::new(x, y, z)
}

/// Adds the halves of a quadrilateral, other than any whose corners coincide.
pub(super) fn add_quad(welder: &mut Welder, [a, b, c, d]: [Vector; 4]) {
    for half @ [a, b, c] in [[a, b, c], [a, c, d]] {
        if a != b && b != c && c != a {
            welder.add(&half);
        }
    }
}
