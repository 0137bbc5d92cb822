//! Assembles a scene's mechanisms at its start.

use tangere_engine::math::Pose;
use tangere_engine::world::MAX_LINKS;
use tangere_engine::world::{BodyId, Model, Unclosed};

use super::body::Body;
use super::joint::model::Joint;
use crate::import::{Problem, quoted};

/// Closes every joint, or refuses the one that will not close.
pub(super) fn assemble(
    model: &mut Model,
    bodies: &mut [Body],
    joints: &[Joint],
) -> Result<(), Problem> {
    model.assemble().map_err(|unclosed| match unclosed {
        Unclosed::Gap(id, gap) => Problem {
            line: joints[id.0].line,
            message: format!(
                "joint {} cannot close: at best it stays {gap:.3e} m open; check the anchors, axes, \
                 limits and positions in its loop, or give the bodies poses nearer to their places",
                quoted(&joints[id.0].name)
            ),
        },
        Unclosed::TooLarge(id) => bodies[id.0].blame(
            &format!("its mechanism has over {MAX_LINKS} links, or too many loops; use fewer, or make some static"),
        ),
    })?;
    for (body, assembled) in bodies.iter_mut().zip(&model.bodies) {
        body.pose = assembled.pose;
    }
    Ok(())
}

/// Moves each joint's frame on its parent along with a child that was nudged from its `given`
/// pose, or the joint would pull it straight back.
pub(super) fn follow_nudges(model: &mut Model, given: &[Pose]) {
    for joint in &mut model.joints {
        let shift = |id: BodyId| {
            model.bodies[id.0].pose.translation.vector - given[id.0].translation.vector
        };
        let [parent, child] = joint.bodies.map(|end| end.map(shift).unwrap_or_default());
        let axes = joint.bodies[0]
            .map(|id| given[id.0].rotation)
            .unwrap_or_default();
        joint.frames[0].translation.vector += axes.inverse() * (child - parent);
    }
}
