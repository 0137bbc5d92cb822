//! Describes joints and their states as protobuf messages.

use tangere_engine::world::{JointId, JointState};
use tangere_proto::{self as proto, AxisState, JointAxis};
use tangere_scene::scene::{Joint, JointType};

use super::definitions::JOINT_TYPES;
use crate::server::catalog::Catalog;

pub(crate) fn joint_state(joint: &Joint, state: &JointState) -> proto::JointState {
    let axis = |(axis, _): (usize, _)| AxisState {
        axis: axis as i32 + 1,
        position: state.positions[axis],
        rate: state.rates[axis],
        effort: state.efforts[axis],
    };
    proto::JointState {
        name: joint.name.clone(),
        axes: joint.model.freedoms().map(axis).collect(),
        load: Some(state.load.into()),
    }
}

pub(crate) fn joint(catalog: &Catalog, (id, joint): (JointId, &Joint)) -> proto::Joint {
    let model = &joint.model;
    let [parent, child] = model
        .bodies
        .map(|end| end.map(|id| catalog.name(id).to_string()));
    let kind = JointType::of(model, id);
    let kind = JOINT_TYPES.iter().find(|it| it.1 == kind);
    let axis = |(index, it)| JointAxis::of(index, it, |id| catalog.joint_name(id).to_owned());
    proto::Joint {
        name: joint.name.clone(),
        r#type: kind.map_or(0, |it| it.0.into()),
        parent: parent.unwrap_or_default(),
        child: child.unwrap_or_default(),
        parent_frame: Some(model.frames[0].into()),
        child_frame: Some(model.frames[1].into()),
        axes: model.freedoms().map(axis).collect(),
        collide: model.collides,
        ..proto::Joint::default()
    }
}
