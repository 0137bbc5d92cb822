//! What a robot's link looks like, which is read only when somebody draws it.

use std::path::{Path, PathBuf};

use tangere_engine::geometry::{Primitive, TriangleMesh};
use tangere_engine::math::{Pose, Vector};

use super::shape::faceted;
use crate::import::{Up, read_mesh};

#[derive(Clone, Debug, PartialEq)]
pub struct Visual {
    /// In the body's frame.
    pub(super) pose: Pose,
    pub(super) source: VisualSource,
    pub(super) colour: Option<[u8; 3]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum VisualSource {
    Shape(Primitive),
    /// With its scale.
    File(PathBuf, Option<Vector>),
}

impl Visual {
    /// In the body's frame.
    pub(super) fn mesh(&self) -> Result<TriangleMesh, String> {
        let own = match &self.source {
            VisualSource::Shape(shape) => faceted(shape).mesh(f64::INFINITY),
            VisualSource::File(path, scale) => read_link_mesh(path, *scale)?,
        };
        let mut mesh = TriangleMesh::default();
        mesh.append(&own, &self.pose);
        if matches!(self.source, VisualSource::File(_, Some(scale)) if scale.product() < 0.0) {
            mesh.triangles.iter_mut().for_each(|it| it.swap(1, 2));
        }
        Ok(mesh)
    }
}

/// As in RViz, glTF is turned to z up, but COLLADA keeps its axes, and is scaled after its unit.
pub(super) fn read_link_mesh(path: &Path, scale: Option<Vector>) -> Result<TriangleMesh, String> {
    let file = read_mesh(path).map_err(|error| error.to_string())?;
    let unit = Vector::repeat(file.units.unwrap_or_default().to_metres(1.0));
    let is_collada = (path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("dae"));
    let (up, scale) = match is_collada {
        true => (Up::Z, scale.map_or(unit, |it| it.component_mul(&unit))),
        false => (file.up, scale.unwrap_or(unit)),
    };
    if !scale.iter().all(|it| it.is_normal()) {
        return Err(
            "a mesh's `scale` is zero or not finite; give it three numbers such as 0.001".into(),
        );
    }
    let mut mesh = file.into_mesh();
    up.stand(&mut mesh);
    mesh.vertices
        .iter_mut()
        .for_each(|it| it.component_mul_assign(&scale));
    Ok(mesh)
}
