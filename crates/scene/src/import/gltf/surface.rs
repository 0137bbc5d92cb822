//! The triangles of one glTF mesh.

use std::collections::HashMap;

use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;

use super::accessor::Array;
use super::buffers::Buffers;
use crate::import::faces::{check_index, strip};
use crate::import::source::Source;

pub(super) const DRACO: &str = "is compressed with Draco, which Tangere does not read; \
    convert it with `gltf-transform copy IN.glb OUT.glb`, or export it without compression";

/// Adds a primitive to a mesh, with its morph targets applied at these weights.
pub(super) fn add_primitive(
    source: &Source,
    buffers: &Buffers,
    primitive: &Primitive,
    weights: &[f32],
    mesh: &mut TriangleMesh,
) -> Result<(), String> {
    buffers.spend(1 + weights.len())?;
    let Valid(mode) = primitive.mode else {
        return Err("has a mesh of an unknown mode; export it again".into());
    };
    let is_surface = matches!(
        mode,
        Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan
    );
    let positions = primitive.attributes.get(&Valid(Semantic::Positions));
    let Some(positions) = positions.filter(|_| is_surface) else {
        return Ok(());
    };
    let positions = Array::<3>::open(buffers, positions.value())?;
    let mut extensions = primitive.extensions.iter().flat_map(|it| it.others.keys());
    if positions.is_blank() && extensions.any(|name| name.contains("_draco_")) {
        return Err(DRACO.into());
    }
    let indices = primitive
        .indices
        .map(|it| Array::<1>::open(buffers, it.value()));
    let indices = indices.transpose()?;
    let count = indices.as_ref().map_or(positions.count, |it| it.count);
    let triangles = if mode == Mode::Triangles {
        count / 3
    } else {
        count.saturating_sub(2)
    };
    source.check_triangles(triangles.saturating_add(mesh.triangles.len()))?;
    if count > 0 && (positions.is_blank() || indices.as_ref().is_some_and(Array::is_blank)) {
        return Err("has a mesh with no data; export it again, without compression".into());
    }
    buffers.spend(count)?;

    let mut corners = Vec::with_capacity(count);
    for at in 0..count {
        let index = indices.as_ref().map_or(Ok([at as f64]), |it| it.get(at))?;
        corners.push(check_index(index[0] as u32, positions.count)?);
    }
    let used = renumber(&mut corners, positions.count);
    let first = mesh.vertices.len();
    source.check_vertices(first + used.len())?;
    for &index in &used {
        mesh.vertices.push(positions.get(index as usize)?.into());
    }
    for (target, &weight) in primitive.targets.iter().flatten().zip(weights) {
        if let Some(shifts) = target.positions.filter(|_| weight != 0.0) {
            let shifts = Array::<3>::open(buffers, shifts.value())?;
            buffers.spend(used.len())?;
            for (vertex, &index) in mesh.vertices[first..].iter_mut().zip(&used) {
                *vertex += Vector::from(shifts.get(index as usize)?) * f64::from(weight);
            }
        }
    }

    corners.iter_mut().for_each(|it| *it += first as u32);
    match mode {
        Mode::Triangles if count.is_multiple_of(3) => mesh.triangles.extend(corners.as_chunks().0),
        Mode::TriangleStrip => mesh.triangles.extend(strip(&corners)),
        Mode::TriangleFan => {
            (mesh.triangles).extend((2..count).map(|at| [0, at - 1, at].map(|at| corners[at])))
        }
        _ => {
            return Err(format!(
                "has {count} corners, which make no whole triangles; export it again"
            ));
        }
    }
    Ok(())
}

/// The vertices to take, with the corners changed to count through them. Many small primitives
/// may share one large array.
fn renumber(corners: &mut [u32], vertices: usize) -> Vec<u32> {
    if vertices <= corners.len() {
        return (0..vertices as u32).collect();
    }
    let (mut used, mut places) = (Vec::new(), HashMap::new());
    for corner in corners {
        *corner = *places.entry(*corner).or_insert_with(|| {
            used.push(*corner);
            used.len() as u32 - 1
        });
    }
    used
}
