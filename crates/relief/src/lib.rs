//! Photographs to a mesh, by photometric stereo (Faure 1997, part II).

mod base;
mod facet;
mod fill;
mod grid;
mod heights;
mod lighting;
mod maps;
mod mesh;
mod normals;
mod outline;
mod picture;
mod pixel;
mod poisson;
mod reflectance;
mod sheet;
mod specification;
mod sphere;
mod stack;
mod summary;
mod survey;

use std::io::{self, Write};

pub use maps::Map;
pub use mesh::MeshOptions;
pub use specification::Specification;
use tangere_engine::geometry::TriangleMesh;
use tangere_scene::import::{InputError, Problem};

use self::facet::Facet;
use self::grid::Grid;
use self::lighting::{Finish, Lighting, check_spread};
use self::pixel::Model;
use self::reflectance::Lamp;
use self::stack::{Meter, Stack};

/// A photographed surface.
pub struct Relief {
    pub mesh: TriangleMesh,
    pub warnings: Vec<String>,
    /// How far the mesh strays from the heights, in metres.
    mesh_error: f64,
    facets: Grid<Facet>,
    lighting: Lighting,
    finish: Finish,
}

impl Relief {
    pub fn new(
        specification: &Specification,
        mesh_options: MeshOptions,
    ) -> Result<Self, InputError> {
        let (photos, mut warnings) = (&specification.photos, Vec::new());
        // Before the slow reading, if the specification alone can tell.
        let given = photos.iter().map(|it| it.light.map(Lamp::towards));
        if let Some(lamps) = given.collect::<Option<Vec<_>>>() {
            check_spread(&lamps, specification)?;
        }
        let mut stack = Stack::read(specification, &mut warnings)?;
        let lighting = Lighting::of(specification, &stack, &mut warnings)?;
        let shows_sphere = photos.iter().any(|it| it.sphere_file.is_none());
        if let Some(sphere) = specification.sphere.filter(|_| shows_sphere) {
            sphere.cut_from(&mut stack.mask);
        }
        let meter = Meter::new(&stack, &lighting.strengths);
        let finish = lighting.finish(specification, &meter, &mut warnings)?;
        let model = Model {
            lamps: &lighting.lamps,
            reflectance: finish.trial.reflectance,
        };
        let facets = normals::normals(&meter, &model, finish.trial.usual_misfit);
        warnings.extend(summary::doubts(&facets));
        drop(stack.photos);
        let (heights, converged) = heights::heights(&facets);
        if !converged {
            warnings.push(
                "the heights did not settle, so broad shapes may be off; simplify the `mask`"
                    .into(),
            );
        }
        let pitch = specification.width / facets.width as f64;
        let (mesh, mesh_error) = mesh::mesh(&heights, &stack.mask, pitch, mesh_options).ok_or_else(|| {
            let message = "the subject is too thin or too scattered for a mesh; widen the `mask`, or raise --triangles";
            Problem::new(message).in_file(&specification.path)
        })?;
        Ok(Self {
            mesh,
            warnings,
            mesh_error,
            facets,
            lighting,
            finish,
        })
    }

    pub fn write_map(&self, map: Map, out: &mut dyn Write) -> io::Result<()> {
        map.write(&self.facets, out)
    }
}

/// Whether work on a picture of this size takes long enough to show its progress.
fn is_large([width, height]: [usize; 2]) -> bool {
    width * height > 100_000
}

#[cfg(test)]
mod tests;
