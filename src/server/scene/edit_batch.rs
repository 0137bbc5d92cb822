//! Plans a batch of edits: makes the next catalog, and the change to the world's slots.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use tangere_engine::realtime::{Change, Retuning};
use tangere_engine::world::{BodyId, Drive, Edit, GripId, Motion};
use tangere_proto::add_body::Surface;
use tangere_proto::drive_body::Drive as AskedDrive;
use tangere_proto::edit::Edit as Asked;
use tangere_proto::{self as proto, AddBody, DriveBody, MoveBody, SetMaterial, TuneTool, within};
use tangere_scene::import::quoted;
use tangere_scene::scene::{
    Geometry, MAX_SCENE_TRIANGLES, ToolDef, check_name, check_velocity, keep_out_edit, material,
};
use tonic::Status;

use super::definitions::{self, about, checked, required_pose, status};
use super::joints::BatchPoses;
use super::meshes::Meshes;
use super::{added_tool, fits};
use crate::server::catalog::{Catalog, Entry};

/// The most edits in a batch, all of which one tick must apply.
pub(crate) const MAX_EDITS: usize = 256;

struct EditBatch<'a> {
    catalog: Catalog,
    meshes: &'a Meshes,
    batch_poses: BatchPoses,
    /// The bodies that it adds, each with the holding force of its fits.
    added: Vec<(BodyId, f64)>,
    edits: Vec<Edit>,
    tunings: Vec<(GripId, Retuning)>,
}

/// Checks all but crossings, which only the world can judge. Adding bodies can take seconds.
pub(crate) fn plan(
    catalog: &Catalog,
    meshes: &Meshes,
    batch_poses: BatchPoses,
    batch: &[proto::Edit],
) -> Result<(Catalog, Change), Status> {
    let mut planned = EditBatch {
        catalog: catalog.clone(),
        meshes,
        batch_poses,
        added: Vec::new(),
        edits: Vec::new(),
        tunings: Vec::new(),
    };
    for (index, edit) in batch.iter().enumerate() {
        planned
            .take(edit.edit.as_ref())
            .map_err(about(format!("edits[{index}]")))?;
    }
    if planned
        .edits
        .iter()
        .any(|edit| matches!(edit, Edit::Joint(..)))
    {
        planned.catalog.check_joints()?;
    }
    if adds_bodies(batch) {
        check_triangles(&planned.catalog, MAX_SCENE_TRIANGLES)?;
    }
    let (catalogs, poses) = ([catalog, &planned.catalog], &planned.batch_poses.poses);
    if let Some(fits) = fits::changed(catalogs, &planned.added, poses)? {
        planned.catalog.fits = Arc::new(fits.clone());
        planned.edits.push(Edit::Fits(fits));
    }
    let next = &planned.catalog;
    if !(next.fixtures.is_empty() && catalog.fixtures.is_empty()) {
        (planned.edits).push(keep_out_edit(&next.fixtures, &next.tools));
    }
    let (edits, tunings) = (planned.edits, planned.tunings);
    Ok((planned.catalog, Change::Edit { edits, tunings }))
}

pub(crate) fn adds_bodies(batch: &[proto::Edit]) -> bool {
    (batch.iter()).any(|edit| matches!(edit.edit, Some(Asked::AddBody(_))))
}

pub(super) fn check_triangles(catalog: &Catalog, most: usize) -> Result<(), Status> {
    let mut seen = HashSet::new();
    let shapes = catalog.bodies().map(|(_, entry)| &entry.model.shape);
    let distinct = shapes.filter(|shape| seen.insert(Arc::as_ptr(shape)));
    match distinct
        .map(|shape| shape.mesh().triangles.len())
        .sum::<usize>()
    {
        count if count <= most => Ok(()),
        count => Err(Status::resource_exhausted(format!(
            "the scene would have {count} triangles, and the limit is {most}; \
             remove some bodies first"
        ))),
    }
}

impl Catalog {
    /// Takes out a body and all that depends on it. Gives the edits that remove its joints.
    pub(super) fn remove_body(&mut self, id: BodyId) -> Vec<Edit> {
        let edits = self.remove_joints(|_, it| it.bodies.contains(&Some(id)));
        let name = self.name(id);
        self.slots[id.0] = None;
        self.tools.retain(|tool| tool.body != id);
        self.prune_fixtures();
        Arc::make_mut(&mut self.remedies).forget(&name);
        edits
    }
}

impl EditBatch<'_> {
    fn take(&mut self, asked: Option<&Asked>) -> Result<(), Status> {
        let unknown = "the edit is empty, or of a kind that this server does not know";
        let edit = match asked.ok_or_else(|| Status::invalid_argument(unknown))? {
            Asked::AddBody(add) => {
                let body = self.add(add)?;
                let order = add.tool.map(|it| proto::known::<proto::Order>("tool", it));
                let tool =
                    order.map(|it| added_tool::make(&mut self.catalog, &add.name, it?.into()));
                let tool = tool.transpose()?;
                self.edits.extend([body].into_iter().chain(tool));
                return Ok(());
            }
            Asked::RemoveBody(remove) => {
                let id = self.catalog.body(&remove.body)?.0;
                self.edits.extend(self.catalog.remove_body(id));
                // A later edit may give the slot of a tool that has gone to another.
                let tools = &self.catalog.tools;
                (self.tunings).retain(|(slot, _)| tools.iter().any(|it| it.grip == *slot));
                Edit::Body(id, None)
            }
            Asked::MoveBody(place) => self.place(place)?,
            Asked::SetMaterial(set) => self.set_material(set)?,
            Asked::SetGravity(set) => {
                self.catalog.gravity = proto::vector("gravity", set.gravity, 1e4)?;
                Edit::Gravity(self.catalog.gravity)
            }
            Asked::TuneTool(tune) => return self.tune(tune),
            Asked::ApplyWrench(apply) => {
                let (id, entry) = self.catalog.body_that_is(Motion::Dynamic, &apply.body)?;
                let load = apply.wrench.unwrap_or_default().checked()?;
                self.catalog.slots[id.0] = Some(Arc::new(Entry {
                    load,
                    ..entry.clone()
                }));
                Edit::Load(id, load)
            }
            Asked::DriveBody(drive) => self.drive(drive)?,
            Asked::SetJoint(joint) => self.catalog.set_joint(joint, &mut self.batch_poses)?,
            Asked::RemoveJoint(remove) => {
                self.edits.extend(self.catalog.remove_joint(&remove.joint)?);
                return Ok(());
            }
            Asked::DriveJoint(drive) => self.catalog.drive_joint(drive)?,
            Asked::SetFixture(fixture) => return self.catalog.set_fixture(fixture),
            Asked::RemoveFixture(remove) => return self.catalog.remove_fixture(&remove.fixture),
        };
        self.edits.push(edit);
        Ok(())
    }

    fn add(&mut self, add: &AddBody) -> Result<Edit, Status> {
        check_name(&add.name).map_err(Status::invalid_argument)?;
        let name = quoted(&add.name);
        if self.catalog.find(&add.name).is_some() {
            let advice = format!("there is already a body {name}; choose another name");
            return Err(Status::already_exists(advice));
        }
        let BodyId(slot) = self.catalog.free_slot(&add.name)?;
        let body = definitions::body(add)
            .and_then(|it| it.compile(Path::new(""), None).map_err(status))
            .map_err(about(format!("body {name}")))?;
        let geometry = match &add.surface {
            Some(Surface::Mesh(mesh)) => self.meshes.get(mesh)?,
            _ => Geometry::of_source(&body.source, self.catalog.skin)
                .map_err(Status::resource_exhausted)?
                .into(),
        };
        let model = body.compile(&geometry);
        let holding_force = within("holding_force", add.holding_force, 0.0, proto::MAX_FIGURE)?;
        self.added.push((BodyId(slot), holding_force));
        self.batch_poses.poses.insert(BodyId(slot), model.pose);
        self.catalog.slots[slot] = Some(Arc::new(Entry::new(body, model.clone())));
        Ok(Edit::Body(BodyId(slot), Some(Box::new(model))))
    }

    fn place(&mut self, place: &MoveBody) -> Result<Edit, Status> {
        let (id, entry) = self.catalog.body(&place.body)?;
        let velocity = place.velocity.unwrap_or_default().checked()?;
        check_velocity(entry.model.motion, &velocity).map_err(status)?;
        let pose = required_pose(place.pose)?;
        self.batch_poses.poses.insert(id, pose);
        Ok(Edit::Place(id, pose, velocity))
    }

    fn set_material(&mut self, set: &SetMaterial) -> Result<Edit, Status> {
        let (id, entry) = self.catalog.body(&set.body)?;
        let (new, old) = (set.material.unwrap_or_default(), entry.model.material);
        let at_rest = new.static_friction.or(new.friction);
        let material = material(
            checked("friction", new.friction.or(Some(old.friction)))?,
            checked("static_friction", at_rest.or(Some(old.static_friction)))?,
            checked("restitution", new.restitution.or(Some(old.restitution)))?,
        )
        .map_err(status)?;
        let mut entry = entry.clone();
        entry.model.material = material;
        self.catalog.slots[id.0] = Some(Arc::new(entry));
        Ok(Edit::Material(id, material))
    }

    fn tune(&mut self, tune: &TuneTool) -> Result<(), Status> {
        let old = self.catalog.tool(&tune.tool)?;
        let tool = definitions::tuned(
            ToolDef::of(old, &self.catalog.name(old.body), std::iter::empty()),
            tune,
        )?;
        let tool = tool
            .compile(old.grip, old.body, Motion::Dynamic)
            .map_err(status)?;
        let retuning = Retuning {
            gains: self.catalog.tuning(&tool).body,
            weight_compensation: tool.weight_compensation,
        };
        self.tunings.push((tool.grip, retuning));
        let tools = self.catalog.tools.iter_mut();
        tools
            .filter(|it| it.grip == tool.grip)
            .for_each(|it| it.clone_from(&tool));
        Ok(())
    }

    fn drive(&self, drive: &DriveBody) -> Result<Edit, Status> {
        let id = self.catalog.body_that_is(Motion::Kinematic, &drive.body)?.0;
        let drive = match &drive.drive {
            Some(AskedDrive::Velocity(velocity)) => Drive::Velocity(velocity.checked()?),
            Some(AskedDrive::Target(target)) => {
                let seconds = within("target.seconds", target.seconds, 0.0, 1e6)?;
                Drive::Target(
                    required_pose(target.pose)?,
                    seconds.max(self.catalog.period),
                )
            }
            None => return Err(Status::invalid_argument("give a `velocity` or a `target`")),
        };
        Ok(Edit::Drive(id, drive))
    }
}

#[cfg(test)]
mod tests {
    use tangere_scene::scene::Scene;

    use super::*;

    #[test]
    fn the_limit_on_triangles_counts_a_shared_mesh_once() {
        let body = |(name, side)| {
            format!(
                "[[body]]\nname = '{name}'\nshape = {{ type = 'box', size = [{side}, 1, 1] }}\n"
            )
        };
        let text = [("a", 1), ("b", 1), ("c", 2)].map(body).concat();
        let scene = Scene::parse(&format!("version = 1\n{text}"), "boxes.toml").unwrap();
        let catalog = Catalog::new(&scene, 1e-3);
        check_triangles(&catalog, 24).unwrap();
        let refusal = check_triangles(&catalog, 23).unwrap_err();
        assert_eq!(refusal.code(), tonic::Code::ResourceExhausted);
        assert!(
            refusal
                .message()
                .contains("24 triangles, and the limit is 23")
        );
    }
}
