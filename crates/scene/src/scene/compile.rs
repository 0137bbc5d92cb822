//! Compiles a checked scene: builds its surfaces, assembles its mechanisms and parts its bodies.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tangere_engine::tissue;
use tangere_engine::world::{BodyId, Grip, Model, Motion};

use super::body::Body;
use super::fixture::Fixture;
use super::joint::model::Joint;
use super::library::Library;
use super::overlap::{self, Overlaps};
use super::remedies::Remedies;
use super::soft_body::Tissue;
use super::surface::{Source, generate, size};
use super::tool::Tool;
use super::{description, mechanisms};
use crate::import::Problem;

/// Ticks a second, unless another rate is asked for.
pub const DEFAULT_RATE: f64 = 1000.0;

/// Bodies, joints, tools and fixtures at their start, checked and ready to simulate.
#[derive(Clone, Debug)]
pub struct Scene {
    pub(super) path: PathBuf,
    pub(super) model: Model,
    pub(super) bodies: Vec<Body>,
    pub(super) joints: Vec<Joint>,
    pub(super) tools: Vec<Tool>,
    pub(super) fixtures: Vec<Fixture>,
    pub(super) tissue: Tissue,
    pub(super) remedies: Remedies,
    pub(super) overlaps: Overlaps,
    /// What was guessed or looks wrong about the meshes.
    pub(super) doubts: Vec<String>,
}

impl Scene {
    /// Compiles `text` as the file at `path`. The `library` may hold meshes that are already read.
    pub(super) fn build(text: &str, path: &Path, mut library: Library) -> Result<Self, Problem> {
        let mut checked = description::check(text, path.parent().unwrap_or(path), &mut library)?;
        for (path, surface) in checked
            .robots
            .iter_mut()
            .flat_map(|it| it.surfaces.drain(..))
        {
            library.lend(&path, surface);
        }
        // Until the skin is known, curves are counted at their coarsest.
        library.count_shapes(&checked.bodies, checked.skin.unwrap_or(f64::INFINITY))?;
        library.build_meshes(&checked.bodies)?;
        let skin = match checked.skin {
            Some(skin) => skin,
            None => default_skin(&checked.bodies, &mut library)?,
        };
        library.count_shapes(&checked.bodies, skin)?;
        let bodies = checked
            .bodies
            .iter()
            .map(|body| Ok(body.compile(&*library.geometry(body, skin)?)));
        let mut model = Model {
            gravity: checked.gravity,
            skin,
            bodies: bodies.collect::<Result<_, Problem>>()?,
            grips: Vec::new(),
            ignored: Vec::new(),
            fits: Default::default(),
            joints: checked.joints.iter().map(|it| it.model.clone()).collect(),
        };
        let starts_home = Vec::from_iter(model.bodies.iter().map(|it| it.home == Some(it.pose)));
        if !checked.remedies.unassembled {
            mechanisms::assemble(&mut model, &mut checked.bodies, &checked.joints)?;
        }
        for robot in &mut checked.robots {
            robot.spare_overlaps(&model, &checked.bodies, &mut checked.remedies);
        }
        model.grips = grips(&checked.tools, &model, 1.0 / DEFAULT_RATE);
        let overlaps = overlap::resolve(&mut model, &mut checked)?;
        mechanisms::follow_nudges(&mut model, &overlaps.given);
        for (joint, settled) in checked.joints.iter_mut().zip(&model.joints) {
            joint.model.clone_from(settled);
        }
        // A body that had to be moved to start could not settle where it was given.
        for (slot, _) in starts_home.iter().enumerate().filter(|it| *it.1) {
            let home = Some(model.bodies[slot].pose);
            (model.bodies[slot].home, checked.bodies[slot].home) = (home, home);
        }
        checked.tissue.build(&checked.bodies, skin)?;
        Ok(Self {
            path: path.to_owned(),
            model,
            tissue: checked.tissue,
            bodies: checked.bodies,
            joints: checked.joints,
            tools: checked.tools,
            fixtures: checked.fixtures,
            remedies: checked.remedies,
            overlaps,
            doubts: (checked.robots.into_iter().flat_map(|it| it.doubts))
                .chain(library.doubts)
                .collect(),
        })
    }

    /// Its file's name, without the ending.
    #[doc(hidden)]
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path
            .file_stem()
            .map_or("scene".into(), |it| it.to_string_lossy())
    }

    /// Bodies take their slots in order of name. The grips' gains suit [`DEFAULT_RATE`].
    #[doc(hidden)]
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The soft bodies, in order of name, and the blades.
    #[doc(hidden)]
    pub fn tissue(&self) -> &Arc<tissue::Model> {
        &self.tissue.model
    }

    /// What each body is made from, by slot.
    #[doc(hidden)]
    pub fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    /// The name of the body in a slot of the model.
    #[doc(hidden)]
    pub fn body_name(&self, id: BodyId) -> &str {
        self.bodies.get(id.0).map_or("", |body| &body.name)
    }

    /// In order of name, which is that of their slots.
    #[doc(hidden)]
    pub fn joints(&self) -> &[Joint] {
        &self.joints
    }

    /// In the order of their grips, which is the order of their names.
    #[doc(hidden)]
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// In order of name.
    #[doc(hidden)]
    pub fn fixtures(&self) -> &[Fixture] {
        &self.fixtures
    }

    /// The settings for bodies that start crossed, and every pair that is ignored.
    #[doc(hidden)]
    pub fn remedies(&self) -> &Remedies {
        &self.remedies
    }

    /// The scene's meshes, and last its own file.
    #[doc(hidden)]
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let meshes = self.bodies.iter().filter_map(|body| body.source.path());
        meshes
            .chain(self.tissue.files())
            .chain([self.path.as_path()])
    }
}

/// The tools' grips, with gains for a world that ticks every `period`.
pub(super) fn grips(tools: &[Tool], model: &Model, period: f64) -> Vec<Grip> {
    let grip = |tool: &Tool| tool.as_grip(&model.bodies[tool.body.0].mass, period);
    tools.iter().map(grip).collect()
}

/// 10 µm if the smallest moving body is hand-sized, and ten times less or more if it is not.
fn default_skin(bodies: &[Body], library: &mut Library) -> Result<f64, Problem> {
    // The skin sets how finely curves are cut, so they are measured at their coarsest.
    let coarse = f64::INFINITY;
    let mut smallest: Option<f64> = None;
    for body in bodies.iter().filter(|body| body.motion != Motion::Static) {
        let size = match &body.source {
            Source::File(_) => library.geometry(body, coarse)?.size(),
            Source::Shape(primitive, _) => {
                let mesh = generate(primitive, coarse).map_err(|cause| body.blame(&cause))?;
                size(&mesh, primitive.rounding())
            }
        };
        if size > 0.0 {
            smallest = Some(smallest.map_or(size, |least| least.min(size)));
        }
    }
    Ok(match smallest {
        Some(..0.003) => 1e-6,
        Some(0.5..) => 1e-4,
        _ => 1e-5,
    })
}
