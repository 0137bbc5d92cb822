//! Solids of tetrahedra: read from Gmsh and VTK files, or filled into a closed surface.

mod cursor;
mod fill;
mod gmsh;
mod skin;
mod vtk;

use std::collections::HashSet;

pub(crate) use fill::RESOLUTIONS;
pub use fill::{RESOLUTION, fill};
pub use gmsh::write_gmsh;
use tangere_engine::geometry::{TetrahedralMesh, TriangleMesh};

use super::source::Source;
use super::{MeshFile, Problem};

/// The most bytes of a Gmsh or VTK file.
pub(super) const MOST_BYTES: u64 = 256 << 20;
/// The most bytes that reading such a file takes for each of its own.
pub(super) const GROWTH: u64 = 12;
const MOST_TETRAHEDRA: usize = 2_000_000;
/// The quality below which a tetrahedron's volume is only rounding.
const FLAT: f64 = 1e-9;

pub(super) fn parse_gmsh(bytes: &[u8]) -> Result<TetrahedralMesh, Problem> {
    gmsh::read(bytes).and_then(mend)
}

pub(super) fn parse_vtk(bytes: &[u8]) -> Result<TetrahedralMesh, Problem> {
    vtk::read(bytes).and_then(mend)
}

/// The surface of the solid in a Gmsh file.
pub(super) fn read_gmsh(source: &Source) -> Result<MeshFile, Problem> {
    parse_gmsh(source.bytes).map(surface_of)
}

/// The surface of the solid in a VTK file.
pub(super) fn read_vtk(source: &Source) -> Result<MeshFile, Problem> {
    parse_vtk(source.bytes).map(surface_of)
}

fn surface_of(solid: TetrahedralMesh) -> MeshFile {
    let surface = TriangleMesh {
        triangles: solid.boundary(),
        vertices: solid.nodes,
    };
    MeshFile {
        tetrahedra: Some(solid.tetrahedra.len()),
        ..MeshFile::of_mesh(surface.welded())
    }
}

/// Winds every tetrahedron alike and drops repeats, or says why they make no solid.
fn mend(mut solid: TetrahedralMesh) -> Result<TetrahedralMesh, Problem> {
    const REMEDY: &str = "mesh the solid again, for example with `gmsh -3`";
    let refuse = |cause: String| Err(Problem::new(format!("{cause}; {REMEDY}")));
    match solid.tetrahedra.len() {
        0 => return refuse("holds no tetrahedra".into()),
        1..=MOST_TETRAHEDRA => {}
        _ => return refuse(format!("has more than {MOST_TETRAHEDRA} tetrahedra")),
    }
    let mut known = HashSet::new();
    solid.tetrahedra.retain(|&(mut nodes)| {
        nodes.sort_unstable();
        known.insert(nodes)
    });
    let place = |solid: &TetrahedralMesh, node: u32| {
        let place: [f64; 3] = solid.nodes[node as usize].into();
        format!("{:?}", place.map(|coordinate| coordinate as f32))
    };
    for index in 0..solid.tetrahedra.len() {
        match solid.quality(solid.tetrahedra[index]) {
            FLAT.. => {}
            quality if quality < -FLAT => solid.tetrahedra[index].swap(2, 3),
            _ => {
                let place = place(&solid, solid.tetrahedra[index][0]);
                return refuse(format!("has a flat tetrahedron at {place}"));
            }
        }
    }
    let faces = solid.sorted_faces();
    if let Some(run) = faces.windows(3).find(|run| run[0][0] == run[2][0]) {
        let place = place(&solid, run[0][0][0]);
        return refuse(format!(
            "has three tetrahedra on one face at {place}, so they overlap"
        ));
    }
    Ok(solid.without_unused_nodes())
}

/// Leaving such elements out would leave holes in the solid.
const OTHER_SOLIDS: &str =
    "has hexahedra, prisms or other solids that are not tetrahedra; mesh it with tetrahedra alone";

#[cfg(test)]
mod tests;
