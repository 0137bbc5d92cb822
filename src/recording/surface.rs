//! Splits a surface into messages, and joins it again from a recording.

use std::sync::{Arc, OnceLock};

use tangere_engine::geometry::{Shape, TriangleMesh};
use tangere_engine::math::Vector;
use tangere_proto::SurfaceChunk;

/// The vertices, and the triangles, in one chunk of a surface.
const CHUNK: usize = 2048;

/// One chunk of a surface, counted from zero, unless it has fewer.
pub(crate) fn surface_chunk(
    vertices: &[Vector],
    triangles: &[[u32; 3]],
    rounding: f64,
    index: usize,
) -> Option<SurfaceChunk> {
    let vertices = vertices.chunks(CHUNK).nth(index);
    let triangles = triangles.chunks(CHUNK).nth(index);
    (vertices.is_some() || triangles.is_some()).then(|| SurfaceChunk {
        vertices: vertices.into_iter().flatten().flatten().copied().collect(),
        triangles: triangles.unwrap_or_default().concat(),
        rounding,
        ..SurfaceChunk::default()
    })
}

/// A surface read from a recording.
#[derive(Default)]
pub(super) struct Surface {
    pub(super) mesh: TriangleMesh,
    pub(super) rounding: f64,
    /// Built when first asked for, since drawing needs no tree.
    shape: OnceLock<Arc<Shape>>,
}

impl Surface {
    pub(super) fn append(&mut self, chunk: &SurfaceChunk) {
        let vertices = chunk.vertices.as_chunks::<3>().0.iter().copied();
        self.mesh.vertices.extend(vertices.map(Vector::from));
        (self.mesh.triangles).extend(chunk.triangles.as_chunks::<3>().0);
        self.rounding = chunk.rounding;
    }

    pub(super) fn is_sound(&self) -> bool {
        is_sound(&self.mesh) && (0.0..1e9).contains(&self.rounding)
    }

    /// The same to the bit as the one that was recorded.
    pub(super) fn shape(&self) -> &Arc<Shape> {
        (self.shape).get_or_init(|| Arc::new(Shape::new(self.mesh.clone(), self.rounding)))
    }
}

/// Whether a tree can be built of a mesh.
pub(super) fn is_sound(
    TriangleMesh {
        vertices,
        triangles,
    }: &TriangleMesh,
) -> bool {
    !triangles.is_empty()
        && (triangles.as_flattened().iter()).all(|&index| (index as usize) < vertices.len())
        && vertices.iter().flatten().all(|length| length.abs() < 1e9)
}
