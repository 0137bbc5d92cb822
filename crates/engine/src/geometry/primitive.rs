//! Shapes given by a few numbers: simple solids, and generated machine parts.

mod gear;
mod sweep;
mod thread;

use std::f64::consts::PI;

pub use gear::Gear;
pub use sweep::{Extrusion, Revolution};
pub use thread::Thread;

use super::winding::Solids;
use super::{MassProperties, TriangleMesh};
use crate::math::{Pose, Vector, place};

/// The most sides that stand for a circle.
pub const MOST_SIDES: usize = 4096;
/// A sphere of no radius has the mass and the reach of one with this, in metres.
pub(crate) const POINT_SIZE: f64 = 0.01;
/// With fewer sides than this, a hand feels the turn of the normal from one to the next.
const FEWEST_SIDES: usize = 256;

/// A shape in its own frame, in metres. Its axis, if it has one, is z.
#[derive(Clone, Debug, PartialEq)]
pub enum Primitive {
    Box {
        size: [f64; 3],
    },
    Sphere {
        radius: f64,
    },
    /// `length` is between the centres of its ends.
    Capsule {
        radius: f64,
        length: f64,
    },
    Cylinder {
        radius: f64,
        length: f64,
    },
    /// A square in z = 0.
    Plane {
        size: f64,
    },
    Revolve(Revolution),
    Extrude(Extrusion),
    Gear(Gear),
    Bolt(Thread),
    /// A hexagon, `width` across its flats, whose thread stands `clearance` outside its bolt's.
    Nut {
        thread: Thread,
        width: f64,
        clearance: f64,
    },
    /// Several shapes as one. None of them has a rounding.
    Group {
        parts: Vec<Part>,
    },
}

/// A member of a group: `count` copies of a shape, each `step` beyond the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub shape: Primitive,
    pub pose: Pose,
    pub count: usize,
    pub step: [f64; 3],
}

impl Part {
    fn poses(&self) -> impl Iterator<Item = Pose> {
        (0..self.count).map(|copy| {
            nalgebra::Translation3::from(Vector::from(self.step) * copy as f64) * self.pose
        })
    }
}

impl Primitive {
    /// How far the surface stands outside the triangles.
    pub fn rounding(&self) -> f64 {
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => radius,
            _ => 0.0,
        }
    }

    /// Welded triangles that stray at most `tolerance` from each curve.
    pub fn mesh(&self, tolerance: f64) -> TriangleMesh {
        match self {
            &Self::Box { size: [x, y, z] } => sweep::prism(&rectangle(x, y), &[], z),
            Self::Sphere { .. } => TriangleMesh {
                vertices: vec![Vector::zeros()],
                triangles: vec![[0, 0, 0]],
            },
            Self::Capsule { length, .. } => TriangleMesh {
                vertices: [-0.5, 0.5].map(|end| Vector::z() * (end * length)).into(),
                triangles: vec![[0, 1, 1]],
            },
            &Self::Cylinder { radius, length } => {
                let end = length / 2.0;
                let profile = vec![[0.0, -end], [radius, -end], [radius, end], [0.0, end]];
                Revolution {
                    profile,
                    sides: None,
                }
                .mesh(tolerance)
            }
            &Self::Plane { size } => TriangleMesh {
                vertices: rectangle(size, size)
                    .map(|[x, y]| Vector::new(x, y, 0.0))
                    .into(),
                triangles: vec![[0, 1, 2], [0, 2, 3]],
            },
            Self::Revolve(revolution) => revolution.mesh(tolerance),
            Self::Extrude(extrusion) => extrusion.mesh(),
            Self::Gear(gear) => gear.mesh(tolerance),
            Self::Bolt(thread) => thread.bolt(tolerance),
            Self::Nut {
                thread,
                width,
                clearance,
            } => thread.nut(*width, *clearance, tolerance),
            Self::Group { parts } => {
                let mut whole = TriangleMesh::default();
                for part in parts {
                    let mesh = part.shape.mesh(tolerance);
                    part.poses().for_each(|pose| whole.append(&mesh, &pose));
                }
                whole.welded()
            }
        }
    }

    /// No fewer than the triangles of [`Self::mesh`], found without making them.
    pub fn most_triangles(&self, tolerance: f64) -> f64 {
        match self {
            Self::Box { .. } | Self::Sphere { .. } | Self::Capsule { .. } | Self::Plane { .. } => {
                12.0
            }
            Self::Cylinder { radius, .. } => 4.0 * sides_for(*radius, tolerance) as f64,
            Self::Revolve(shape) => (2 * shape.profile.len() * shape.sides(tolerance)) as f64,
            Self::Extrude(shape) => 8.0 * shape.rings().map(Vec::len).sum::<usize>() as f64,
            Self::Gear(gear) => gear.most_triangles(tolerance),
            Self::Bolt(thread) | Self::Nut { thread, .. } => thread.most_triangles(tolerance),
            Self::Group { parts } => parts
                .iter()
                .map(|part| part.count as f64 * part.shape.most_triangles(tolerance))
                .sum(),
        }
    }

    /// At a density of 1. Exact for the simple solids. A group is the union of its parts.
    pub fn mass(&self, tolerance: f64) -> MassProperties {
        match *self {
            Self::Box { size } => {
                let squares = Vector::from(size).map(|side| side * side / 12.0);
                MassProperties::principal(
                    size.iter().product(),
                    squares.map(|own| squares.sum() - own),
                )
            }
            Self::Sphere { radius: 0.0 } => ends(POINT_SIZE, 0.0),
            Self::Sphere { radius } => ends(radius, 0.0),
            Self::Capsule { radius, length } => rod(radius, length).joined(&ends(radius, length)),
            Self::Cylinder { radius, length } => rod(radius, length),
            Self::Group { .. } => union(&self.members(), tolerance),
            _ => MassProperties::of_mesh(&self.mesh(tolerance)),
        }
    }

    /// The shapes in it that are no groups, each with the poses of its copies.
    fn members(&self) -> Vec<(&Self, Vec<Pose>)> {
        let Self::Group { parts } = self else {
            return vec![(self, vec![Pose::identity()])];
        };
        let members = parts.iter().flat_map(|part| {
            part.shape.members().into_iter().map(|(shape, poses)| {
                let all = (part.poses()).flat_map(|outer| poses.iter().map(move |it| outer * it));
                (shape, all.collect())
            })
        });
        members.collect()
    }
}

fn union(members: &[(&Primitive, Vec<Pose>)], tolerance: f64) -> MassProperties {
    let masses = members.iter().flat_map(|(shape, poses)| {
        let mass = shape.mass(tolerance);
        poses.iter().map(move |pose| mass.placed(pose))
    });
    let sum = masses.reduce(|whole, part| whole.joined(&part));
    let surfaces = Vec::from_iter(members.iter().map(|(shape, poses)| {
        let mesh = shape.mesh(tolerance);
        (Vec::from_iter(Solids::of(&mesh).faces(&mesh)), poses)
    }));
    let copies =
        (surfaces.iter()).flat_map(|(faces, poses)| poses.iter().map(move |it| (faces, it)));
    let faces = copies.enumerate().flat_map(|(copy, (faces, pose))| {
        (faces.iter()).map(move |(_, face)| (copy, face.map(|corner| place(pose, &corner))))
    });
    sum.expect("a group has parts").less_overlaps(faces)
}

fn rod(radius: f64, length: f64) -> MassProperties {
    let across = radius * radius / 4.0 + length * length / 12.0;
    let moments = Vector::new(across, across, radius * radius / 2.0);
    MassProperties::principal(PI * radius * radius * length, moments)
}

/// The two halves of a ball, drawn `length` apart along z.
fn ends(radius: f64, length: f64) -> MassProperties {
    let along = 0.4 * radius * radius;
    let across = along + length * (length / 4.0 + 3.0 * radius / 8.0);
    MassProperties::principal(
        4.0 / 3.0 * PI * radius.powi(3),
        Vector::new(across, across, along),
    )
}

fn rectangle(width: f64, depth: f64) -> [[f64; 2]; 4] {
    let (x, y) = (width / 2.0, depth / 2.0);
    [[-x, -y], [x, -y], [x, y], [-x, y]]
}

/// How many sides keep a polygon within `tolerance` of its circle.
fn sides_for(radius: f64, tolerance: f64) -> usize {
    let needed = (PI * (radius / (2.0 * tolerance)).sqrt()).ceil() as usize;
    needed.clamp(FEWEST_SIDES, MOST_SIDES).next_multiple_of(4)
}

/// The point at `radius` from the axis, `turns` of a circle from x.
fn polar(radius: f64, turns: f64) -> [f64; 2] {
    let (sine, cosine) = (2.0 * PI * turns).sin_cos();
    [radius * cosine, radius * sine]
}

#[cfg(test)]
mod tests;
