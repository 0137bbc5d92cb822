//! Sets, drives and removes joints.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use tangere_engine::math::Pose;
use tangere_engine::world::{self, BodyId, Chart, Edit, JointId, MAX_JOINTS, Motion};
use tangere_proto::edit::Edit as Asked;
use tangere_proto::{self as proto, DriveJoint};
use tangere_scene::import::quoted;
use tangere_scene::import::values::FieldError;
use tangere_scene::scene::{
    AXES, Joint, UNLIMITED, check_joint, check_name, free_axes, main_axis, mechanism_joints,
};
use tonic::Status;

use super::definitions::{self, about, axis_among, status};
use crate::server::catalog::Catalog;
use crate::server::mirror::Mirror;

/// Where the bodies and the joints' axes stand, as a batch of edits goes on.
#[derive(Default)]
pub(crate) struct BatchPoses {
    pub(crate) poses: HashMap<BodyId, Pose>,
    positions: HashMap<JointId, [f64; 6]>,
}

impl BatchPoses {
    /// Empty unless the batch needs it.
    pub(crate) fn for_batch(batch: &[proto::Edit], mirror: &Mirror) -> Self {
        if !batch
            .iter()
            .any(|it| matches!(it.edit, Some(Asked::SetJoint(_) | Asked::AddBody(_))))
        {
            return Self::default();
        }
        let catalog = &mirror.catalog;
        Self {
            poses: catalog
                .bodies()
                .map(|(id, _)| (id, mirror.state(id).pose))
                .collect(),
            positions: catalog
                .joints()
                .map(|(id, _)| (id, mirror.joint(id).positions))
                .collect(),
        }
    }

    fn pose(&self, body: Option<BodyId>) -> Pose {
        body.and_then(|id| self.poses.get(&id).copied())
            .unwrap_or(Pose::identity())
    }
}

impl Catalog {
    pub(crate) fn joints(&self) -> impl Iterator<Item = (JointId, &Joint)> {
        let slots = self.joint_slots.iter().enumerate();
        slots.filter_map(|(slot, joint)| Some((JointId(slot), joint.as_deref()?)))
    }

    pub(crate) fn joint_in(&self, id: JointId) -> Option<&Joint> {
        self.joint_slots.get(id.0)?.as_deref()
    }

    /// The joints that connect to a body through dynamic ones.
    pub(crate) fn mechanism(&self, body: BodyId) -> impl Iterator<Item = (JointId, &Joint)> {
        let is_dynamic = |id| {
            self.entry(id)
                .is_some_and(|it| it.model.motion == Motion::Dynamic)
        };
        let slots = mechanism_joints(body, self.joints().map(|(id, it)| (id.0, it)), is_dynamic);
        (slots.into_iter().map(JointId)).filter_map(|id| Some((id, self.joint_in(id)?)))
    }

    /// Empty for an empty slot.
    pub(crate) fn joint_name(&self, id: JointId) -> &str {
        self.joint_in(id).map_or("", |joint| &joint.name)
    }

    fn joint(&self, name: &str) -> Result<(JointId, &Joint), FieldError> {
        let known = self.joints().map(|(_, joint)| joint.name.as_str());
        let found = self.joints().find(|(_, joint)| joint.name == name);
        found.ok_or_else(|| FieldError::unknown("joint", name, known))
    }

    fn put_joint(&mut self, id: JointId, joint: Option<Joint>) -> Edit {
        let model = joint.as_ref().map(|it| Box::new(it.model.clone()));
        self.joint_slots
            .resize(self.joint_slots.len().max(id.0 + 1), None);
        self.joint_slots[id.0] = joint.map(Arc::new);
        Edit::Joint(id, model)
    }

    /// Refuses a revision in which some joint has lost what it needs.
    pub(crate) fn check_joints(&self) -> Result<(), Status> {
        let is_dynamic = |id| {
            self.entry(id)
                .is_some_and(|it| it.model.motion == Motion::Dynamic)
        };
        let check = |(id, _)| check_joint(id, |id| self.joint_in(id), is_dynamic);
        self.joints()
            .try_for_each(check)
            .map_err(Status::invalid_argument)
    }

    pub(crate) fn remove_joint(&mut self, name: &str) -> Result<Vec<Edit>, Status> {
        let id = self.joint(name).map_err(status)?.0;
        Ok(self.remove_joints(|own, _| own == id))
    }

    /// Removes some joints. An axis that followed one of them is left free.
    pub(crate) fn remove_joints(
        &mut self,
        goes: impl Fn(JointId, &world::Joint) -> bool,
    ) -> Vec<Edit> {
        let gone = Vec::from_iter(
            self.joints()
                .filter(|(id, it)| goes(*id, &it.model))
                .map(|it| it.0),
        );
        let mut edits = Vec::from_iter(gone.iter().map(|&id| self.put_joint(id, None)));
        let follows = |joint: &Joint| {
            joint
                .model
                .gearings()
                .any(|(_, it)| gone.contains(&it.joint))
        };
        let followers = self
            .joints()
            .filter(|it| follows(it.1))
            .map(|(id, it)| (id, it.clone()));
        for (id, mut follower) in Vec::from_iter(followers) {
            for freedom in follower.model.axes.iter_mut().flatten() {
                freedom.gearing.take_if(|it| gone.contains(&it.joint));
            }
            edits.push(self.put_joint(id, Some(follower)));
        }
        edits
    }

    pub(crate) fn drive_joint(&mut self, asked: &DriveJoint) -> Result<Edit, Status> {
        let (id, joint) = self.joint(&asked.joint).map_err(status)?;
        let axis = axis_among(asked.axis, &free_axes(&joint.model.axes))?;
        let mut joint = joint.clone();
        let blocked = || {
            Status::failed_precondition(format!(
                "`{}` of joint {} is blocked; drive a free axis",
                AXES[axis],
                quoted(&asked.joint)
            ))
        };
        let motor = definitions::motor(asked.motor)?.motor(axis);
        joint.model.axes[axis].as_mut().ok_or_else(blocked)?.motor = motor;
        Ok(self.put_joint(id, Some(joint)))
    }

    /// Adds a joint, or replaces the one of that name.
    pub(crate) fn set_joint(
        &mut self,
        asked: &proto::Joint,
        batch_poses: &mut BatchPoses,
    ) -> Result<Edit, Status> {
        check_name(&asked.name).map_err(Status::invalid_argument)?;
        let (name, slots) = (quoted(&asked.name), &self.joint_slots);
        let vacant = JointId(
            slots
                .iter()
                .position(Option::is_none)
                .unwrap_or(slots.len()),
        );
        let id = self.joint(&asked.name).map_or(vacant, |it| it.0);
        if id.0 == MAX_JOINTS {
            return Err(Status::resource_exhausted(format!(
                "joint {name} would pass the limit of {MAX_JOINTS} joints; remove some first"
            )));
        }
        let joint = self.compile_joint(id, asked, batch_poses);
        let joint = joint.map_err(about(format!("joint {name}")))?;
        Ok(self.put_joint(id, Some(joint)))
    }

    /// A file's mechanisms are moved to suit their joints. Nothing is moved here, so the joint
    /// takes its positions, and any offset that is not given, from where its bodies stand.
    fn compile_joint(
        &self,
        id: JointId,
        asked: &proto::Joint,
        batch_poses: &mut BatchPoses,
    ) -> Result<Joint, Status> {
        for name in [&asked.parent, &asked.child]
            .into_iter()
            .filter(|it| self.is_soft(it))
        {
            self.body(name)?;
        }
        let find_body =
            |name: &str| (self.find(name)).map(|it| (it.0, batch_poses.pose(Some(it.0))));
        let unknown_body =
            |name: &str| FieldError::unknown("body", name, self.bodies().map(|it| &*it.1.name));
        let find_joint = |name: &str| {
            let (id, joint) = self.joint(name)?;
            Ok((id, main_axis(&free_axes(&joint.model.axes))))
        };
        let definition = definitions::joint(asked)?;
        let mut joint = definition
            .compile(id, None, (&find_body, &unknown_body), &find_joint)
            .map_err(status)?;
        let model = &mut joint.model;

        // A joint that keeps its frames, to the rounding of a message, keeps count of its turns.
        let alike = |old: &Pose, new: &Pose| (old.to_matrix() - new.to_matrix()).amax() < 1e-12;
        let old = self.joint_in(id).map(|it| &it.model).filter(|old| {
            old.bodies == model.bodies
                && (0..2).all(|side| alike(&old.frames[side], &model.frames[side]))
        });
        model.frames = old.map_or(model.frames, |old| old.frames);
        let jaws = old.map_or([None; 6], |old| old.axes.map(|it| it?.jaw));
        let poses = model.bodies.map(|body| batch_poses.pose(body));
        let read = |near: &[f64; 6]| Chart::new(model, poses.each_ref(), near).positions;
        let positions = match old.and(batch_poses.positions.get(&id)) {
            Some(known) => read(known),
            None => read(&count_turns(
                (id, model),
                read(&stated_positions(asked)?),
                batch_poses,
            )),
        };
        batch_poses.positions.insert(id, positions);

        for (axis, table) in definition.tables().into_iter().enumerate() {
            let Some(freedom) = &mut model.axes[axis] else {
                continue;
            };
            freedom.jaw = jaws[axis];
            let [low, high] = freedom.limits;
            freedom.start = Some(positions[axis].max(low).min(high));
            let offset = table.as_ref().and_then(|it| it.follows.as_ref()?.offset);
            if let Some(gearing) = freedom.gearing.as_mut().filter(|_| offset.is_none()) {
                let leader = batch_poses.positions.get(&gearing.joint);
                let leader = leader.map_or(0.0, |it| it[gearing.axis]);
                gearing.offset = positions[axis] - gearing.ratio * leader;
            }
        }
        Ok(joint)
    }
}

/// The positions in the `state` of a joint that was described, and otherwise zeros.
fn stated_positions(asked: &proto::Joint) -> Result<[f64; 6], Status> {
    let mut positions = [0.0; 6];
    for stated in asked.state.iter().flat_map(|it| &it.axes) {
        let position = proto::within("state.position", stated.position, -UNLIMITED, UNLIMITED)?;
        positions[axis_among(stated.axis, &[])?] = position;
    }
    Ok(positions)
}

/// Poses show an angle only to within whole turns. This adds those that a new joint's thread, gears
/// or limits show it to have made.
fn count_turns(
    (own, joint): (JointId, &world::Joint),
    mut positions: [f64; 6],
    batch_poses: &BatchPoses,
) -> [f64; 6] {
    for (axis, gearing) in joint.gearings() {
        let (turn, angle) = match batch_poses.positions.get(&gearing.joint) {
            _ if gearing.joint == own => {
                let led = positions[axis] - gearing.offset;
                (gearing.axis, led / gearing.ratio)
            }
            Some(leader) => (axis, gearing.ratio * leader[gearing.axis] + gearing.offset),
            None => continue,
        };
        // A gear that does not fit is a new one, and says nothing of the past.
        let turns = (angle - positions[turn]) / TAU;
        if turn >= 3 && (turns - turns.round()).abs() < 0.01 {
            positions[turn] = angle;
        }
    }
    for (axis, freedom) in joint.freedoms() {
        let [low, high] = freedom.limits;
        if high - low < TAU {
            positions[axis] = (low + high) / 2.0;
        }
    }
    positions
}
