//! The joints that the server has listed, and the edits that bring the replica's into line.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tangere_engine::realtime::SceneUpdate;
use tangere_engine::world::{BodyId, Edit, JointId};
use tangere_proto::SlotJoint;
use tangere_scene::scene::Joint;
use tonic::Status;

use super::wire;
use crate::recording::{read_joint, write_joint};
use crate::server::catalog::Catalog;

/// The joints' slots that differ from those of an `earlier` catalog.
pub(super) fn changes(catalog: &Catalog, earlier: Option<&Catalog>) -> Vec<SlotJoint> {
    let count = (catalog.joint_slots.len()).max(earlier.map_or(0, |it| it.joint_slots.len()));
    let change = |id: JointId| {
        let (joint, old) = (catalog.joint_in(id), earlier.and_then(|it| it.joint_in(id)));
        (joint.map(std::ptr::from_ref) != old.map(std::ptr::from_ref)).then(|| SlotJoint {
            slot: id.0 as u32,
            name: catalog.joint_name(id).to_owned(),
            joint: joint.map(|it| write_joint(&it.model)),
        })
    };
    (0..count).map(JointId).filter_map(change).collect()
}

#[derive(Default)]
pub(super) struct ListedJoints(BTreeMap<JointId, Arc<Joint>>);

impl ListedJoints {
    pub(super) fn receive(&mut self, changed: &[SlotJoint]) -> Result<(), Status> {
        for told in changed {
            let id = wire::joint_slot(told.slot)?;
            let Some(given) = &told.joint else {
                self.0.remove(&id);
                continue;
            };
            for end in given.parent.into_iter().chain(given.child) {
                wire::slot(end)?;
            }
            let refusal =
                || Status::invalid_argument("give a `joint` finite figures and true axes");
            let joint = Joint {
                name: told.name.clone(),
                line: None,
                model: read_joint(given).ok_or_else(refusal)?,
            };
            self.0.insert(id, Arc::new(joint));
        }
        Ok(())
    }

    pub(super) fn bodies(&self) -> BTreeSet<BodyId> {
        let ends = self.0.values().flat_map(|it| it.model.bodies);
        ends.flatten().collect()
    }

    /// Gives the catalog these joints, as far as their bodies have arrived. `arrivals` are new in it.
    pub(super) fn flush(
        &self,
        catalog: &mut Catalog,
        arrivals: &[BodyId],
        update: &mut SceneUpdate,
    ) {
        // The second pass and those after it remove the joints that followed one that has gone.
        while let gone = self.outdated(catalog, arrivals)
            && !gone.is_empty()
        {
            for id in gone {
                catalog.joint_slots[id.0] = None;
                update.unjointing.push(Edit::Joint(id, None));
            }
        }
        // New joints go in together, since one may follow another.
        let is_whole = self.bodies().iter().all(|&it| catalog.entry(it).is_some());
        for (&id, joint) in &self.0 {
            if (catalog.joint_in(id)).map_or(is_whole, |known| known.model != joint.model) {
                let slots = &mut catalog.joint_slots;
                slots.resize(slots.len().max(id.0 + 1), None);
                slots[id.0] = Some(joint.clone());
                (update.edits).push(Edit::Joint(id, Some(Box::new(joint.model.clone()))));
            }
        }
    }

    /// The catalog's joints that are no longer built as they were, or have lost what they need.
    fn outdated(&self, catalog: &Catalog, arrivals: &[BodyId]) -> Vec<JointId> {
        let stays = |end: &BodyId| catalog.entry(*end).is_some() && !arrivals.contains(end);
        let is_current = |id: &JointId, Joint { model, .. }: &Joint| {
            (self.0.get(id)).is_some_and(|it| it.model.is_built_like(model))
                && model.bodies.iter().flatten().all(stays)
                && (model.gearings()).all(|(_, it)| catalog.joint_in(it.joint).is_some())
        };
        let outdated = catalog.joints().filter(|(id, it)| !is_current(id, it));
        outdated.map(|it| it.0).collect()
    }
}
