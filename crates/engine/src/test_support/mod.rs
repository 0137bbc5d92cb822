//! Helpers for physics tests: meshes, random numbers, and a brute-force distance oracle.

mod allocator;
#[path = "../../../../tests/suite/harness/mesh.rs"]
mod mesh;
pub mod oracle;
pub mod soft;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use allocator::{Counting, heap_calls};
pub use mesh::Mesh;

use crate::geometry::{Shape, TriangleMesh};
use crate::math::{Pose, Rotation, Vector, pose};

/// Runs every case, so that one failure does not hide the extent of a fault.
#[track_caller]
pub fn each<T: Debug>(cases: impl IntoIterator<Item = T>, test: impl Fn(&T)) {
    let fails = |case: &T| catch_unwind(AssertUnwindSafe(|| test(case))).is_err();
    let failed = cases.into_iter().filter(fails);
    let count = failed.inspect(|case| eprintln!("in {case:?}")).count();
    assert!(count == 0, "{count} cases failed");
}

/// Every pairing of two lists of cases.
pub fn crossed<A: Clone, B: Clone>(
    first: impl IntoIterator<Item = A>,
    second: impl IntoIterator<Item = B>,
) -> impl Iterator<Item = (A, B)> {
    let second = Vec::from_iter(second);
    let with = move |a: A| second.clone().into_iter().map(move |b| (a.clone(), b));
    first.into_iter().flat_map(with)
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, within: f64) {
    let near = (found - expected).abs() <= within;
    assert!(near, "{found:e} is not within {within:e} of {expected:e}");
}

#[track_caller]
pub fn assert_close(found: Vector, expected: impl Into<Vector>, within: f64) {
    let expected = expected.into();
    let close = (found - expected).norm() <= within;
    assert!(close, "{found:?} is not within {within:e} of {expected:?}");
}

/// Seeded random geometry.
pub struct Chance(pub fastrand::Rng);

impl Chance {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    /// Every order of magnitude is as likely as another.
    pub fn scale(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// A point of the cube that reaches this far from the origin.
    pub fn point(&mut self, reach: f64) -> Vector {
        Vector::from_fn(|_, _| self.between(-reach, reach))
    }

    pub fn direction(&mut self) -> Vector {
        self.point(1.0).normalize()
    }

    pub fn pose(&mut self, reach: f64) -> Pose {
        pose(self.point(reach), Rotation::new(self.point(3.0)))
    }

    /// Loose triangles within about `reach` of the origin.
    pub fn soup(&mut self, triangles: usize, reach: f64) -> Mesh {
        let triangle = |_| {
            let middle = self.point(reach);
            [(); 3].map(|()| (middle + self.point(reach / 2.0)).into())
        };
        Mesh((0..triangles).map(triangle).collect())
    }

    /// A soup in which half the triangles are slivers, specks, segments or points.
    pub fn debris(&mut self, triangles: usize, reach: f64) -> Mesh {
        let mut soup = self.soup(triangles, reach);
        for triangle in &mut soup.0 {
            let [a, b, c] = triangle.map(Vector::from);
            let tiny = self.scale(1e-12, 1e-3);
            let corners = match self.0.u8(..12) {
                0 => [a, b, a.lerp(&b, 0.3) + (c - a) * tiny],
                1 => [a, b, b.lerp(&c, tiny)],
                2 => [a, a.lerp(&b, tiny), a.lerp(&c, tiny)],
                3 => [a, b, a.lerp(&b, 0.5)],
                4 => [a, b, b],
                5 => [a; 3],
                _ => [a, b, c],
            };
            *triangle = corners.map(Into::into);
        }
        soup
    }

    /// Debris, a finer mesh, a sphere or a capsule, some way from its own origin.
    pub fn shape(&mut self, reach: f64) -> Shape {
        let (middle, rounding) = (self.point(reach / 2.0), reach * self.scale(0.01, 0.5));
        let end = (middle + self.point(reach)).into();
        let count = self.0.usize(1..40);
        match self.0.u8(..8) {
            0 => Mesh(vec![[middle.into(); 3]]).shape(rounding),
            1 => Mesh(vec![[middle.into(), end, end]]).shape(rounding),
            2 => Mesh::torus(reach, rounding, 8).shape(0.0),
            3 => Mesh::cuboid(middle.abs().into()).shape(0.0),
            _ => self.debris(count, reach).shape(0.0),
        }
    }
}

impl Mesh {
    pub fn indexed(&self) -> TriangleMesh {
        let firsts = (0..3 * self.0.len() as u32).step_by(3);
        TriangleMesh {
            vertices: self.0.iter().flatten().map(|&at| at.into()).collect(),
            triangles: firsts.map(|first| [first, first + 1, first + 2]).collect(),
        }
    }

    pub fn shape(&self, rounding: f64) -> Shape {
        Shape::new(self.indexed(), rounding)
    }

    pub fn shifted(mut self, by: impl Into<Vector>) -> Self {
        let by = by.into();
        for corner in self.0.as_flattened_mut() {
            *corner = (Vector::from(*corner) + by).into();
        }
        self
    }

    /// The same surface as a careless exporter leaves it: with T-junctions, slivers, repeated
    /// faces and mixed winding.
    pub fn ragged(self) -> Self {
        let mut chance = Chance::new(0);
        let split = |[a, b, c]: [[f64; 3]; 3]| {
            let share = chance.scale(1e-5, 1.0);
            let cut = Vector::from(a).lerp(&b.into(), share).into();
            match chance.0.u8(..4) {
                0 => vec![[a, b, c], [c, b, a]],
                1 => vec![[a, cut, c], [cut, c, b]],
                2 => vec![[a, cut, c], [cut, b, c], [a, cut, b]],
                _ => vec![[a, b, c]],
            }
        };
        Self(self.0.into_iter().flat_map(split).collect())
    }
}
