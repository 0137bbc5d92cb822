//! Follows a recording's joints and tools, which its ticks do not list.

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::TAU;

use tangere_engine::math::Pose;
use tangere_engine::world::{BodyId, Chart, GripId};
use tangere_proto::recorded_edit::Edit;
use tangere_proto::{RecordedChange, RecordedJoint, edit};
use tangere_scene::scene::Joint;

use super::edits::read_joint;
use super::playback_scene::PlaybackScene;
use super::reader::Reader;

#[derive(Default)]
pub(super) struct Machines {
    /// By slot, each with where it stands.
    pub(super) joints: BTreeMap<usize, (Joint, [f64; 6])>,
    /// By name: each one's slot and its body's.
    pub(super) tools: BTreeMap<String, (GripId, u32)>,
}

impl Machines {
    /// Takes the tick that was last read. Each is needed, to count the joints' turns.
    pub(super) fn follow(&mut self, Reader { taken, scene, .. }: &Reader) {
        if let Some(change) = taken.change.as_ref().filter(|it| !it.refused) {
            self.change(change, scene);
        }
        let pose = |end: Option<BodyId>| {
            end.and_then(|it| scene.bodies.get(&(it.0 as u32)))
                .map_or(Pose::identity(), |it| it.pose)
        };
        for (Joint { model, .. }, positions) in self.joints.values_mut() {
            *positions = Chart::new(model, model.bodies.map(pose).each_ref(), positions).positions;
        }
    }

    fn change(&mut self, change: &RecordedChange, scene: &PlaybackScene) {
        // Each tool's name and its body's; and the new joints' names, in the order of their edits.
        let (mut tools, mut names) = (Vec::new(), Vec::new());
        if let Some(described) = &change.scene {
            *self = Self::default();
            tools.extend(described.tools.iter().map(|it| (&it.name, &it.body)));
            names.extend(described.joints.iter().map(|it| &it.name));
        }
        for asked in change.edits.iter().filter_map(|it| it.edit.as_ref()) {
            match asked {
                edit::Edit::AddBody(body) if body.tool.is_some() => {
                    tools.push((&body.name, &body.name))
                }
                edit::Edit::SetJoint(joint) if !names.contains(&&joint.name) => {
                    names.push(&joint.name)
                }
                _ => {}
            }
        }
        self.tools.retain(|_, it| scene.bodies.contains_key(&it.1));
        for edit in change
            .world
            .as_ref()
            .map_or(&change.slot_edits, |it| &it.edits)
        {
            let slot = edit.slot as usize;
            match &edit.edit {
                Some(Edit::Joint(joint)) => self.set_joint(slot, &names, joint),
                Some(Edit::RemoveJoint(_)) => drop(self.joints.remove(&slot)),
                Some(Edit::Tool(tool)) => {
                    let body = scene.bodies.get(&tool.body).map(|it| &it.entry.name);
                    if let Some(index) = tools.iter().position(|it| Some(it.1) == body) {
                        self.tools.retain(|_, it| it.0.0 != slot);
                        self.tools
                            .insert(tools.remove(index).0.clone(), (GripId(slot), tool.body));
                    }
                }
                _ => {}
            }
        }
    }

    /// A joint in an empty slot takes the first of the `names` that no other has.
    fn set_joint(&mut self, slot: usize, names: &[&String], joint: &RecordedJoint) {
        let Some(model) = read_joint(joint) else {
            return;
        };
        if let Some((known, _)) = self.joints.get_mut(&slot) {
            return known.model = model;
        }
        let starts = model.axes.map(|it| match it {
            Some(it) if it.limits[1] - it.limits[0] < TAU => it.limits[0].midpoint(it.limits[1]),
            other => other.and_then(|it| it.start).unwrap_or(0.0),
        });
        let taken = HashSet::<_>::from_iter(self.joints.values().map(|it| &it.0.name));
        let name = names
            .iter()
            .find(|it| !taken.contains(**it))
            .map_or_else(|| slot.to_string(), |it| it.to_string());
        self.joints.insert(
            slot,
            (
                Joint {
                    name,
                    line: None,
                    model,
                },
                starts,
            ),
        );
    }
}
