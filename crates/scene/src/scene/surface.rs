//! Builds a body's surface, from a mesh file or a generated shape.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tangere_engine::geometry::archive::Archive;
use tangere_engine::geometry::{MassProperties, Primitive, Shape, TriangleMesh};
use tangere_engine::math::{Matrix, REACH, Rotation, Vector};

use super::shape::ShapeDef;
use crate::cache::{self, Entry};
use crate::import::{
    MAX_TRIANGLES, MeshFile, MeshPart, Problem, Progress, Units, Up, join, read_mesh_within,
    unit_doubt,
};
use crate::memory::Reservation;

/// Generated curves stray at most this share of the skin from their true shape,
const CHORD_ERROR: f64 = 0.1;
/// and at most this many metres, within which they are felt as smooth.
const MOST_CHORD_ERROR: f64 = 1e-6;

/// A smaller surface is built sooner than it is fetched from the cache.
const LEAST_CACHED: usize = 256;

/// Where a body's surface comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    File(MeshSource),
    /// A generated shape, and the description that it is saved as.
    Shape(Primitive, Arc<ShapeDef>),
}

impl Source {
    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(file) => Some(&file.path),
            Self::Shape(..) => None,
        }
    }
}

/// A surface ready for collision, which any number of bodies may share.
#[derive(Debug)]
pub struct Geometry {
    pub(super) shape: Arc<Shape>,
    /// At a density of 1. A large fixed mesh never needs it.
    mass: OnceLock<MassProperties>,
    /// What it was joined from, if that is several parts.
    parts: Option<Cutout>,
    entry: Option<Entry<'static>>,
}

impl Geometry {
    /// Takes a finite mesh in any state of repair.
    pub fn of_mesh(mut mesh: TriangleMesh, units: Units) -> Result<Self, String> {
        let _memory = Reservation::for_triangles(mesh.triangles.len())?;
        mesh.vertices
            .iter_mut()
            .flatten()
            .for_each(|length| *length = units.to_metres(*length));
        let _progress = Progress::working("preparing", mesh.triangles.len());
        let (mesh, _) = mesh.repaired();
        let reach = mesh.vertices.iter().map(Vector::amax).fold(0.0, f64::max);
        if reach > REACH {
            return Err(format!(
                "the mesh reaches {reach:.0} m from its origin, and the limit is {REACH} m; \
                 set `units`, or export it nearer its origin"
            ));
        }
        // A square nanometre: nothing that small can be meant.
        if mesh.area() < 1e-18 {
            return Err("the mesh has no area; export the part as a surface mesh".into());
        }
        Ok(Self::of_shape(Shape::new(mesh, 0.0)))
    }

    pub fn of_shape(shape: impl Into<Arc<Shape>>) -> Self {
        Self {
            shape: shape.into(),
            mass: OnceLock::new(),
            parts: None,
            entry: None,
        }
    }

    fn of_cutout(cutout: Cutout) -> Result<Self, String> {
        let (triangles, units) = (cutout.triangles(), cutout.units);
        let parts = (cutout.parts.len() > 1).then(|| cutout.clone());
        let sizes = Vec::from_iter(cutout.parts.iter().map(MeshPart::triangles));
        let mesh = cutout.into_mesh();
        let entry = (triangles >= LEAST_CACHED).then(|| {
            cache::entry(|add| {
                add(format!("{:?}", (units, sizes, mesh.vertices.len())).as_bytes());
                for vertices in mesh.vertices.chunks(1024) {
                    add(
                        Vec::from_iter(vertices.iter().flatten().map(|it| it.to_le_bytes()))
                            .as_flattened(),
                    );
                }
                for corners in mesh.triangles.as_flattened().chunks(4096) {
                    add(Vec::from_iter(corners.iter().map(|it| it.to_le_bytes())).as_flattened());
                }
            })
        });
        let entry = entry.flatten();
        let known = entry.as_ref().and_then(|entry| {
            let _memory = Reservation::for_triangles(triangles).ok()?;
            entry.read(|lists| Shape::restore(lists))
        });
        let built = match known {
            Some(shape) => Self::of_shape(shape),
            None => {
                let built = Self::of_mesh(mesh, units)?;
                entry
                    .iter()
                    .for_each(|it| it.write(|lists| built.shape.store(lists)));
                built
            }
        };
        Ok(Self {
            parts,
            entry,
            ..built
        })
    }

    /// Reads or generates a surface, with curves fine enough for a scene with this skin.
    pub fn of_source(source: &Source, skin: f64) -> Result<Self, String> {
        match source {
            Source::File(source) => {
                let cutout = source.take(&source.open()?)?;
                source.build(cutout)
            }
            Source::Shape(primitive, _) => {
                let tolerance = chord_error(skin);
                let _memory = Reservation::for_triangles(count_triangles(primitive, skin)?)?;
                Ok(Self {
                    mass: primitive.mass(tolerance).into(),
                    ..Self::of_shape(Shape::new(primitive.mesh(tolerance), primitive.rounding()))
                })
            }
        }
    }

    /// The mass properties at a density of 1.
    pub(super) fn unit_mass(&self) -> MassProperties {
        *self.mass.get_or_init(|| {
            let entry = self.entry.as_ref().map(|it| it.sibling("mass"));
            let known = (entry.as_ref()).and_then(|it| it.read(|lists| lists.take()?.pop()));
            known.unwrap_or_else(|| {
                let mass = self.parts.as_ref().and_then(Cutout::unit_mass);
                let mass = mass.unwrap_or_else(|| MassProperties::of_mesh(self.shape.mesh()));
                entry
                    .iter()
                    .for_each(|it| it.write(|lists| lists.put(&[mass])));
                mass
            })
        })
    }

    pub(super) fn size(&self) -> f64 {
        size(self.shape.mesh(), self.shape.rounding())
    }
}

/// The longest side of the box around a surface.
pub(super) fn size(mesh: &TriangleMesh, rounding: f64) -> f64 {
    let [low, high] = mesh.bounds();
    (high - low).max() + 2.0 * rounding
}

fn chord_error(skin: f64) -> f64 {
    (CHORD_ERROR * skin).min(MOST_CHORD_ERROR)
}

/// No fewer than the triangles of a shape in a scene with this skin, found without making them.
pub(super) fn count_triangles(primitive: &Primitive, skin: f64) -> Result<usize, String> {
    let count = primitive.most_triangles(chord_error(skin));
    if count > MAX_TRIANGLES as f64 {
        return Err(format!(
            "the shape could take over {MAX_TRIANGLES} triangles; give it fewer `sides`, turns or copies"
        ));
    }
    Ok(count as usize)
}

pub(super) fn generate(primitive: &Primitive, tolerance: f64) -> Result<TriangleMesh, String> {
    let _memory = Reservation::for_triangles(count_triangles(primitive, tolerance / CHORD_ERROR)?)?;
    Ok(primitive.mesh(tolerance))
}

/// What a body takes from a mesh file. Absent `units` and `up` are the file's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeshSource {
    pub(super) path: PathBuf,
    pub(super) units: Option<Units>,
    pub(super) up: Option<Up>,
    /// Names, sub-assemblies and patterns. Empty for the whole file.
    pub(super) parts: Vec<String>,
    /// Instead, the number of one part, which is taken in its own frame and not where it is placed.
    pub(super) solid: Option<usize>,
    /// The point that becomes the body's origin, in metres and with z up.
    pub(super) origin: Vector,
    /// How far triangles may stray from a CAD file's curved faces, in metres.
    pub(super) chord_tolerance: Option<f64>,
}

impl MeshSource {
    pub(super) fn at(path: PathBuf) -> Self {
        Self {
            path,
            ..Self::default()
        }
    }

    pub(super) fn open(&self) -> Result<MeshFile, String> {
        read_mesh_within(&self.path, self.chord_tolerance).map_err(|error| error.to_string())
    }

    /// The reader's warnings, and one more if no `units` were given and the size is unlikely.
    pub(super) fn doubts(&self, file: &MeshFile) -> Vec<String> {
        let unsaid = self
            .units
            .is_none()
            .then(|| unit_doubt(file_size(file), file.units));
        let doubts = file.notes.iter().cloned().chain(unsaid.flatten());
        let in_file = |doubt| Problem::new(doubt).in_file(&self.path).to_string();
        doubts.map(in_file).collect()
    }

    /// Equal for two sources that take the same surface from a file.
    pub(super) fn key(&self) -> String {
        // Floats cannot be hashed, but their printed form is exact.
        format!(
            "{:?}",
            (self.units, self.up, &self.parts, self.solid, self.origin)
        )
    }

    /// The turn that stands a file upright, and the metres in its unit.
    pub(super) fn axes(&self, file: &MeshFile) -> (Rotation, f64) {
        let mut axes = TriangleMesh {
            vertices: vec![Vector::x(), Vector::y(), Vector::z()],
            triangles: Vec::new(),
        };
        self.up.unwrap_or(file.up).stand(&mut axes);
        let turn = nalgebra::Rotation3::from_matrix_unchecked(Matrix::from_columns(&axes.vertices));
        let units = self.units.or(file.units).unwrap_or_default();
        (turn.into(), units.to_metres(1.0))
    }

    pub(super) fn take(&self, file: &MeshFile) -> Result<Cutout, String> {
        let parts = match self.solid {
            Some(at) => vec![file.parts[at].unplaced().1],
            None => {
                let chosen = file.select(&self.parts).map_err(|it| self.in_file(it))?;
                Vec::from_iter(chosen.into_iter().map(|at| file.parts[at].clone()))
            }
        };
        Ok(Cutout {
            parts,
            units: self.units.or(file.units).unwrap_or_default(),
            up: self.up.unwrap_or(file.up),
            origin: self.origin,
        })
    }

    pub(super) fn build(&self, cutout: Cutout) -> Result<Geometry, String> {
        Geometry::of_cutout(cutout).map_err(|it| self.in_file(it))
    }

    fn in_file(&self, cause: String) -> String {
        format!("{}: {cause}", self.path.display())
    }
}

/// The parts that a body takes from a file, and what carries them into its frame.
#[derive(Clone, Debug)]
pub(super) struct Cutout {
    parts: Vec<MeshPart>,
    units: Units,
    up: Up,
    origin: Vector,
}

impl Cutout {
    pub(super) fn triangles(&self) -> usize {
        self.parts.iter().map(MeshPart::triangles).sum()
    }

    /// In the body's frame, but the file's unit.
    fn into_mesh(self) -> TriangleMesh {
        let (mut mesh, origin) = (join(self.parts), self.origin / self.units.to_metres(1.0));
        self.up.stand(&mut mesh);
        mesh.vertices.iter_mut().for_each(|it| *it -= origin);
        mesh
    }

    /// Weighs each closed part as a solid of its own, so that one within another is no cavity.
    /// `None` if one is inside out, and so may be meant as a cavity.
    fn unit_mass(&self) -> Option<MassProperties> {
        let (mut meshes, mut open) = (Vec::new(), TriangleMesh::default());
        for part in &self.parts {
            let parts = vec![part.clone()];
            let mut mesh = Self { parts, ..*self }.into_mesh();
            (mesh.vertices.iter_mut()).for_each(|it| *it *= self.units.to_metres(1.0));
            match mesh.repaired() {
                (mesh, found) if found.open_edges > 0 || found.volume.is_none() => {
                    open.extend(&mesh)
                }
                (mesh, found) if found.flipped == mesh.triangles.len() => return None,
                (mesh, _) => meshes.push(mesh),
            }
        }
        meshes.push(open.repaired().0);
        (meshes.len() > 1).then(|| MassProperties::of_meshes(&Vec::from_iter(&meshes)))
    }
}

/// The longest side of a file's contents, in its own units.
pub(super) fn file_size(file: &MeshFile) -> f64 {
    let all = file.parts.iter().map(MeshPart::bounds);
    all.reduce(joined)
        .map_or(0.0, |[low, high]| (high - low).max())
}

/// The bounds around two others.
pub(super) fn joined(first: [Vector; 2], second: [Vector; 2]) -> [Vector; 2] {
    [first[0].inf(&second[0]), first[1].sup(&second[1])]
}
