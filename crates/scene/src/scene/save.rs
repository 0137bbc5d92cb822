//! Saves a scene as files that load again to the same scene.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use tangere_engine::world::{Fit, JointId};

use super::body::BodyDef;
use super::compile::Scene;
use super::description::SceneDef;
use super::fit::FitDef;
use super::fixture::FixtureDef;
use super::joint::definition::JointDef;
use super::surface::Source;
use super::tool::ToolDef;
use crate::import::{StagedFile, write_gmsh, write_obj};

impl Scene {
    /// Writes the scene file at `path`, and each mesh beside it as an OBJ file in metres, named
    /// `NAME-1.obj`, `NAME-2.obj` and so on after the scene, or for a soft body as a Gmsh file.
    /// Of existing files, only the one at `path` is ever replaced.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let mut file = StagedFile::create(path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut number = 0;
        let mut names = HashMap::new();
        let mut meshes = Vec::new();
        let mut stage = |text: &[u8], ending: &str| loop {
            number += 1;
            let name = format!("{stem}-{number}.{ending}");
            let target = path.with_file_name(&name);
            if !target.exists() {
                let mut mesh = StagedFile::create(&target)?;
                mesh.write_all(text)?;
                meshes.push(mesh);
                break io::Result::Ok(name);
            }
            if std::fs::read(&target).is_ok_and(|held| held == text) {
                break Ok(name);
            }
        };
        let mut scene = SceneDef::new(self.model.gravity, self.model.skin, &self.remedies);
        for (body, model) in self.bodies.iter().zip(&self.model.bodies) {
            let shape = Arc::as_ptr(&model.shape);
            if matches!(body.source, Source::File { .. }) && !names.contains_key(&shape) {
                let mut text = Vec::new();
                write_obj(model.shape.mesh(), &mut text)?;
                names.insert(shape, stage(&text, "obj")?);
            }
            scene
                .body
                .push(BodyDef::of(body, names.get(&shape).cloned()));
        }
        for (slot, joint) in self.joints.iter().enumerate() {
            let starts = joint
                .model
                .axes
                .map(|it| it.and_then(|it| it.start).unwrap_or(0.0));
            let joint_name = |id: JointId| self.joints[id.0].name.as_str();
            let body_name = |id| self.body_name(id);
            scene.joint.push(JointDef::of(
                (JointId(slot), joint),
                &starts,
                body_name,
                joint_name,
            ));
        }
        let tools = self.tools.iter();
        scene.tool = tools
            .map(|it| ToolDef::of(it, self.body_name(it.body), self.joints.iter()))
            .collect();
        scene.fixture = self.fixtures.iter().map(FixtureDef::of).collect();
        let fit = |it: &Fit| FitDef::of(it, it.bodies.map(|id| self.body_name(id)));
        scene.fit = self.model.fits.iter().map(fit).collect();
        let solids = (self.tissue().bodies.iter())
            .map(|body| stage(write_gmsh(&body.mesh).as_bytes(), "msh"))
            .collect::<io::Result<_>>()?;
        scene.set_tissue(self.tissue(), solids, |slot| {
            Some(&self.bodies.get(slot)?.name)
        });
        file.write_all(scene.to_toml()?.as_bytes())?;
        // The scene comes last, so that it never names a mesh that is not there.
        meshes
            .into_iter()
            .chain([file])
            .try_for_each(StagedFile::commit)
    }
}
