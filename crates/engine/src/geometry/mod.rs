//! Meshes, primitives, mass properties and bounding trees.

pub mod archive;
pub(crate) mod curvature;
mod edges;
mod mass;
mod mesh;
mod polygon;
mod primitive;
mod region;
mod repair;
mod sets;
mod shape;
pub mod stored;
mod tetrahedra;
pub mod tree;
mod winding;

pub(crate) use edges::for_each_edge;
pub use mass::MassProperties;
pub(crate) use mesh::vector_area;
pub use mesh::{TriangleMesh, Welder};
pub use polygon::{signed_area, split_face};
pub(crate) use primitive::POINT_SIZE;
pub use primitive::{Extrusion, Gear, MOST_SIDES, Part, Primitive, Revolution, Thread};
pub use region::{Region, around};
pub use repair::Condition;
pub use sets::Sets;
pub use shape::Shape;
pub use tetrahedra::TetrahedralMesh;
