//! Loads a scene, starts a world from it, and explains why a world refuses one.

use std::path::Path;

use tangere_engine::world::{BodyId, JointId, Model, Refusal, World};

use super::compile::{Scene, grips};
use super::fixture::keep_out_edit;
use super::library::Library;
use super::starter::Starter;
use crate::import::{InputError, MeshFile, Problem, is_mesh_file, quoted, read_text};

const MAX_BYTES: u64 = 16 << 20;

/// Checks every value of a scene's text, and builds nothing.
#[cfg(any(test, fuzzing))]
pub(crate) fn check_text(text: &str, folder: &Path) -> Result<(), Problem> {
    super::description::check(text, folder, &mut Library::default()).map(drop)
}

impl Scene {
    /// Reads a scene file and the meshes that it names. Given a mesh file instead, it makes a scene
    /// in which that file's parts stand fixed, and the tool `probe` holds a ball above them.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        if is_mesh_file(path) {
            return Ok(Starter::default().write(&[path.to_owned()], path)?.1);
        }
        Self::parse(&read_text(path, MAX_BYTES)?, path)
    }

    /// Reads the text of a scene as if it were the file at `path`, which need not exist.
    /// Errors name that file, and meshes are looked for beside it.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        Self::build(text, path, Library::default()).map_err(|problem| problem.in_file(path))
    }

    /// The same for a scene whose meshes are already read, each with the name that the text gives it.
    #[doc(hidden)]
    pub fn parse_with(
        text: &str,
        name: &str,
        meshes: Vec<(&str, MeshFile)>,
    ) -> Result<Self, Problem> {
        let mut library = Library::default();
        (meshes.into_iter()).for_each(|(name, file)| library.lend(name.as_ref(), file));
        Self::build(text, name.as_ref(), library)
    }

    /// A 9.95 mm peg, held by the tool `peg`, above a 10 mm bore whose mouth is at the origin.
    pub fn built_in() -> Self {
        let text = include_str!("../../../../config/scenes/peg-in-hole.toml");
        Self::parse(text, "peg-in-hole.toml").expect("the built-in scene is valid")
    }

    /// The scene at its start, in a world that ticks every `period`, with gains to suit.
    #[doc(hidden)]
    pub fn start(&self, period: f64) -> Result<World, InputError> {
        self.check_apart()?;
        let model = Model {
            grips: grips(&self.tools, &self.model, period),
            ..self.model.clone()
        };
        let mut world = World::new(&model, period).map_err(|refusal| self.explain(refusal))?;
        let bodies = self.bodies.iter().enumerate();
        let edits = bodies.flat_map(|(slot, body)| body.edits(BodyId(slot)));
        for edit in edits.chain([keep_out_edit(&self.fixtures, &self.tools)]) {
            (world.apply(&mut [edit])).map_err(|refusal| self.explain(refusal))?;
        }
        let explain = |overlap| {
            self.tissue
                .explain(overlap, &self.bodies)
                .in_file(&self.path)
        };
        world.start_tissue(&self.tissue.model).map_err(explain)?;
        Ok(world)
    }

    /// Says which of this scene's bodies a world refused, and what to do about it.
    #[doc(hidden)]
    pub fn explain(&self, refusal: Refusal) -> InputError {
        let line = match refusal {
            Refusal::Crossed([id, _])
            | Refusal::Unproven([id, _])
            | Refusal::Unsuitable(id)
            | Refusal::Crowded(id) => self.bodies.get(id.0).and_then(|body| body.line),
            Refusal::Disjointed(id) => self.joints.get(id.0).and_then(|joint| joint.line),
        };
        Problem {
            line,
            message: explain_refusal(
                refusal,
                self.model.skin,
                |id| self.body_name(id),
                |id| &self.joints[id.0].name,
            ),
        }
        .in_file(&self.path)
    }
}

/// A refusal's cause and remedy, given the name of the body and of the joint in each slot.
pub fn explain_refusal<'a>(
    refusal: Refusal,
    skin: f64,
    name: impl Fn(BodyId) -> &'a str,
    joint_name: impl Fn(JointId) -> &'a str,
) -> String {
    let pair = |ids: [BodyId; 2]| ids.map(|id| quoted(name(id))).join(" and ");
    match refusal {
        Refusal::Crossed(ids) => format!(
            "bodies {} touch or cross; move them at least one skin ({skin:e} m) apart, \
             and check each mesh's `units`; for a fit, see the scene's `max_interference`",
            pair(ids)
        ),
        Refusal::Unproven(ids) => format!(
            "bodies {} are too intricately close to be proven apart; \
             move them further apart, or use coarser meshes",
            pair(ids)
        ),
        Refusal::Crowded(id) => format!(
            "body {} would bring more than {} pairs of bodies near each other; \
             spread the bodies out, or merge the fixed ones into fewer meshes",
            quoted(name(id)),
            tangere_engine::world::MAX_PAIRS
        ),
        Refusal::Disjointed(id) => format!(
            "joint {} would be pulled apart or past its limits; move all of a mechanism's links \
             together, and give a new joint frames that meet",
            quoted(joint_name(id))
        ),
        Refusal::Unsuitable(id) => format!(
            "body {} is missing or cannot be used in this way; check its name and its `motion`",
            quoted(name(id))
        ),
    }
}
