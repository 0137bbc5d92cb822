//! The `Reach` call: inverse kinematics on a snapshot of the scene.

use tangere_engine::world::{BodyId, JointState};
use tangere_proto::{self as proto, Miss, ReachRequest, ReachTarget};
use tangere_scene::import::quoted;
use tangere_scene::kinematics::{MAX_FREEDOMS, Posture, Target};
use tonic::Status;

use super::definitions::about;
use super::describe::SceneSnapshot;
use super::describe_joints::joint_state;

const MAX_TARGETS: usize = 32;

pub(crate) fn reach(
    snapshot: &SceneSnapshot,
    request: &ReachRequest,
) -> Result<proto::Posture, Status> {
    proto::at_most("targets", request.targets.len(), MAX_TARGETS)?;
    let targets =
        request.targets.iter().enumerate().map(|(index, asked)| {
            target(snapshot, asked).map_err(about(format!("targets[{index}]")))
        });
    let targets: Vec<Target> = targets.collect::<Result<_, _>>()?;
    let first = targets
        .first()
        .ok_or_else(|| Status::invalid_argument("give at least one target"))?;

    let lost = || Status::internal("a joint has lost a body");
    let (catalog, linkage) = (&snapshot.catalog, snapshot.linkage().ok_or_else(lost)?);
    let name = |id| quoted(&catalog.name(id));
    let mechanisms = linkage.mechanisms();
    let mechanism = mechanisms
        .iter()
        .find(|it| it.links.iter().any(|link| link.0 == first.body));
    let unjointed = || {
        format!(
            "body {} is not a dynamic body with a joint; name a link",
            name(first.body)
        )
    };
    let start = Posture::new(
        &linkage,
        mechanism.ok_or_else(|| Status::failed_precondition(unjointed()))?,
    );
    if let Some(stray) = targets
        .iter()
        .find(|it| !start.poses.contains_key(&it.body))
    {
        let [first, stray] = [first.body, stray.body].map(name);
        return Err(Status::failed_precondition(format!(
            "bodies {first} and {stray} are not links of one mechanism; ask for each by itself"
        )));
    }
    if start.freedoms > MAX_FREEDOMS {
        let freedoms = start.freedoms;
        return Err(Status::resource_exhausted(format!(
            "the mechanism has {freedoms} freedoms, and the limit is {MAX_FREEDOMS}; weld some joints"
        )));
    }

    let posture = start.reach(&targets);
    let joint = |(&id, &positions)| {
        let state = joint_state(
            catalog.joint_in(id)?,
            &JointState {
                positions,
                ..Default::default()
            },
        );
        Some(proto::JointState {
            load: None,
            ..state
        })
    };
    let body = |(&id, &pose): (&BodyId, &tangere_engine::math::Pose)| proto::BodyState {
        name: catalog.name(id).to_string(),
        pose: Some(pose.into()),
        ..Default::default()
    };
    let errors = targets.iter().map(|target| target.error(&posture));
    Ok(proto::Posture {
        tick: snapshot.tick,
        joints: posture.positions.iter().filter_map(joint).collect(),
        bodies: posture.poses.iter().map(body).collect(),
        misses: errors
            .map(|it| Miss {
                distance: it.linear.norm(),
                angle: it.angular.norm(),
            })
            .collect(),
    })
}

fn target(snapshot: &SceneSnapshot, asked: &ReachTarget) -> Result<Target, Status> {
    if asked.position.is_none() && asked.orientation.is_none() {
        return Err(Status::invalid_argument(
            "give a `position`, an `orientation`, or both",
        ));
    }
    let ReachTarget {
        position,
        orientation,
        ..
    } = *asked;
    let pose = proto::Pose {
        position,
        orientation,
    }
    .checked()?;
    Ok(Target {
        body: snapshot.catalog.body(&asked.body)?.0,
        point: proto::point("point", asked.point)?,
        position: position.map(|_| pose.translation.vector),
        rotation: orientation.map(|_| pose.rotation),
    })
}
