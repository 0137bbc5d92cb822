//! A link's surface and mass.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tangere_engine::geometry::{Primitive, TriangleMesh};
use tangere_engine::math::Pose;

use super::urdf::{Geometry, Link};
use crate::import::values::{FieldError, ListOr, Value};
use crate::import::{MAX_TRIANGLES, MeshFile, quoted};
use crate::scene::body::{DENSITY_OF_WATER, Weight};
use crate::scene::shape::{ShapeDef, ShapeType, faceted};
use crate::scene::surface::{MeshSource, Source};
use crate::scene::visual::{Visual, VisualSource, read_link_mesh};

/// In kg: a frame that is fixed to something with mass, and a link that must move with none.
const FRAME_MASS: f64 = 1e-12;
const STAND_IN_MASS: f64 = 1e-3;

pub(super) struct Surfaces<'a> {
    urdf: &'a Path,
    packages: HashMap<&'a str, PathBuf>,
    triangles: usize,
    pub(super) built: Vec<(PathBuf, MeshFile)>,
}

/// A collision shape, held to the same checks as in a scene file.
fn shape(
    kind: ShapeType,
    size: Option<[f64; 3]>,
    [radius, length]: [Option<f64>; 2],
) -> Result<(Primitive, Arc<ShapeDef>), FieldError> {
    let sides = size.map(|it| {
        it.into_iter()
            .map(|side| Value::checked("a box's side", side))
            .collect()
    });
    let shape = ShapeDef {
        size: Option::<Result<_, _>>::transpose(sides)?.map(ListOr::List),
        radius: Value::checked("a shape's radius", radius)?,
        length: Value::checked("a shape's length", length)?,
        ..ShapeDef::new(kind)
    };
    Ok((shape.compile()?, Arc::new(shape)))
}

impl<'a> Surfaces<'a> {
    pub(super) fn new(urdf: &'a Path, packages: HashMap<&'a str, PathBuf>) -> Self {
        Self {
            urdf,
            packages,
            triangles: 0,
            built: Vec::new(),
        }
    }

    /// All of a link's collision shapes as one.
    pub(super) fn of(&mut self, link: &Link) -> Result<Source, String> {
        let mut whole = TriangleMesh::default();
        for (pose, geometry) in &link.collision {
            match *geometry {
                Geometry::Shape(kind, size, radius, length) => {
                    let (exact, shape) =
                        shape(kind, size, [radius, length]).map_err(|it| it.message)?;
                    if link.collision.len() == 1 && *pose == Pose::identity() {
                        return Ok(Source::Shape(exact, shape));
                    }
                    whole.append(&faceted(&exact).mesh(f64::INFINITY), pose);
                }
                Geometry::Mesh(ref file, scale) => {
                    whole.append(&read_link_mesh(&self.find(file)?, scale)?, pose)
                }
            }
            if self.triangles + whole.triangles.len() > MAX_TRIANGLES {
                return Err(format!(
                    "it brings the robot over {MAX_TRIANGLES} triangles; use coarser collision meshes"
                ));
            }
            crate::memory::check_triangles([whole.triangles.len()])?;
        }
        if whole.triangles.is_empty() {
            let point = ShapeDef {
                radius: Some(Default::default()),
                ..ShapeDef::new(ShapeType::Sphere)
            };
            return Ok(Source::Shape(
                Primitive::Sphere { radius: 0.0 },
                Arc::new(point),
            ));
        }
        self.triangles += whole.triangles.len();
        // No file has this path, under which the library is lent the surface.
        let path = PathBuf::from(format!("{}, link {}", self.urdf.display(), link.name));
        self.built.push((path.clone(), MeshFile::of_mesh(whole)));
        Ok(Source::File(MeshSource::at(path)))
    }

    /// All, or none if one cannot be found. Physics needs none of them, so no fault in one is an error.
    pub(super) fn visuals(&self, link: &Link) -> Vec<Visual> {
        let visual = |(pose, geometry, colour): &(Pose, Geometry, Option<[u8; 3]>)| {
            let source = match *geometry {
                Geometry::Shape(kind, size, radius, length) => {
                    VisualSource::Shape(shape(kind, size, [radius, length]).ok()?.0)
                }
                Geometry::Mesh(ref file, scale) => VisualSource::File(self.find(file).ok()?, scale),
            };
            Some(Visual {
                pose: *pose,
                source,
                colour: *colour,
            })
        };
        link.visual
            .iter()
            .map(visual)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    /// A package is where the scene says, or is a folder of its name above or beside the URDF, or
    /// else is whichever folder above the URDF has the file.
    fn find(&self, filename: &str) -> Result<PathBuf, String> {
        let urdf = std::path::absolute(self.urdf).map_err(|error| error.to_string())?;
        let Some((package, inside)) = filename
            .strip_prefix("package://")
            .and_then(|it| it.split_once('/'))
        else {
            return Ok(urdf
                .with_file_name("")
                .join(filename.trim_start_matches("file://")));
        };
        if let Some(folder) = self.packages.get(package) {
            return Ok(folder.join(inside));
        }
        let above = || urdf.ancestors().skip(1);
        let folders = above()
            .map(|it| it.join(package))
            .chain(above().map(Path::to_owned));
        folders
            .map(|folder| folder.join(inside))
            .find(|it| it.is_file())
            .ok_or_else(|| {
                format!(
                    "{} is in no folder above the URDF; say where package {} is under `packages`",
                    quoted(inside),
                    quoted(package)
                )
            })
    }
}

/// A link's weight, and what was assumed in place of any that it lacks. It is `massless` if it
/// must move, and neither it nor what is fixed to it has a mass or a surface.
pub(super) fn weight(
    link: &Link,
    massless: bool,
) -> Result<(Weight, Option<&'static str>), String> {
    let (mass, spread) = (link.inertial.mass, link.inertial);
    if !(0.0..=1e9).contains(&mass) {
        return Err(format!("its mass is {mass} kg; give one from 0 to 1e9"));
    }
    Ok(match mass >= FRAME_MASS {
        true if spread.is_possible() => (Weight::Spread(spread), None),
        true => (
            Weight::Centred(mass, spread.centre),
            Some("has an inertia that is zero or impossible, so it takes that of its shape"),
        ),
        false if massless => (
            Weight::Mass(STAND_IN_MASS),
            Some("has no mass and no shape, so it weighs 1 g"),
        ),
        false if link.collision.is_empty() => (Weight::Mass(FRAME_MASS), None),
        false => (
            Weight::Density(DENSITY_OF_WATER),
            Some("has no mass, so its shape is as dense as water"),
        ),
    })
}
