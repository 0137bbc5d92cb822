//! File readers for meshes, CAD and tetrahedra, and helpers for hand-typed text.

mod collada;
mod contents;
mod faces;
mod gltf;
mod instances;
mod mesh;
mod obj;
mod off;
mod part;
mod ply;
mod progress;
mod source;
mod staged;
mod step;
mod stl;
mod tetrahedra;
mod threemf;
mod toml_reader;
mod typed_toml;
mod units;
mod unsupported;
pub mod values;
mod xml;

pub(crate) use contents::join;
pub use contents::{MeshFile, Up};
pub use mesh::{is_mesh_file, parse_instances, parse_mesh, read_mesh_within};
pub(crate) use mesh::{read_instances, read_mesh, read_tetrahedra};
pub use obj::write_obj;
pub use part::MeshPart;
pub use progress::Progress;
pub use source::{CHORD_TOLERANCES, MAX_TRIANGLES};
pub use staged::StagedFile;
pub use stl::write_stl;
use tangere_common::text;
pub use tangere_common::{
    InputError, Problem, as_text, line_at, parse_number, quoted, read_file, read_text, unknown,
};
pub(crate) use tetrahedra::RESOLUTIONS;
pub use tetrahedra::{RESOLUTION, fill, write_gmsh};
pub use toml_reader::{Format, Node, TypedTable, read_toml};
pub(crate) use typed_toml::may_group;
pub use units::{Units, likely_units, unit_doubt};
pub(crate) use xml::Element;
#[cfg(any(test, fuzzing))]
pub use {mesh::parse_limited, text::decode_text};

#[cfg(test)]
mod tests;
