//! Ray and clearance queries. Their work has no bound, so they run on a snapshot of the scene.

use std::sync::Arc;

use tangere_engine::collision;
use tangere_engine::geometry::Shape;
use tangere_engine::math::{Pose, place};
use tangere_engine::world::{BodyId, MAX_BODIES};
use tangere_proto::{
    self as proto, CastRayRequest, CastRayResponse, Clearance, MeasureClearanceRequest, RayHit,
};
use tangere_scene::import::unknown;
use tonic::Status;

use super::describe::SceneSnapshot;

/// A rigid body, or a piece of tissue, whose frame is the world's.
struct Surface {
    name: Arc<str>,
    id: BodyId,
    shape: Arc<Shape>,
    pose: Pose,
}

fn surfaces(snapshot: &SceneSnapshot) -> Vec<Surface> {
    let rigid = snapshot.catalog.bodies().map(|(id, entry)| Surface {
        name: entry.name.clone(),
        id,
        shape: entry.model.shape.clone(),
        pose: snapshot.state(id).pose,
    });
    let view = snapshot.tissue_view();
    let soft = view.iter().flat_map(|it| &it.pieces).map(|piece| Surface {
        name: piece.name.as_str().into(),
        id: BodyId::soft(piece.source),
        shape: Arc::new(piece.shape()),
        pose: Pose::identity(),
    });
    rigid.chain(soft).collect()
}

fn named<'a>(surfaces: &'a [Surface], name: &str) -> Result<&'a Surface, Status> {
    let known = surfaces.iter().map(|it| &*it.name);
    (surfaces.iter().find(|it| *it.name == *name))
        .ok_or_else(|| Status::not_found(unknown("body", name, known)))
}

/// Whether a joint, an attachment or the scene keeps two surfaces from colliding.
fn is_exempt(snapshot: &SceneSnapshot, [first, second]: [&Surface; 2]) -> bool {
    let ends = [Some(first.id), Some(second.id)];
    let mut joints = snapshot.catalog.joints().map(|(_, joint)| &joint.model);
    let attached = || {
        let (rigid, soft) = (
            first.id.min(second.id).0,
            first.id.max(second.id).soft_index()?,
        );
        snapshot.catalog.original(rigid)?;
        let attachments = &snapshot.tissue.as_ref()?.bodies[soft].attachments;
        attachments.iter().find(|it| it.0 == rigid)
    };
    joints.any(|it| !it.collides && ends.iter().all(|end| it.bodies.contains(end)))
        || attached().is_some()
        || (snapshot.catalog.remedies).always_ignores([&first.name, &second.name])
}

pub(crate) fn cast_ray(
    snapshot: &SceneSnapshot,
    ray: &CastRayRequest,
) -> Result<CastRayResponse, Status> {
    let origin = proto::point("origin", ray.origin)?;
    let direction = proto::vector("direction", ray.direction, proto::MAX_FIGURE)?;
    let Some(direction) = direction.try_normalize(1e-100) else {
        return Err(Status::invalid_argument(
            "direction is zero; give the way that the ray goes",
        ));
    };
    let reach = ray.max_distance.unwrap_or(f64::INFINITY);
    let reach = proto::within("max_distance", reach, 0.0, f64::INFINITY)?;
    proto::at_most("ignore", ray.ignore.len(), MAX_BODIES)?;
    let surfaces = surfaces(snapshot);
    for name in &ray.ignore {
        named(&surfaces, name)?;
    }

    let cast = |Surface {
                    name, shape, pose, ..
                }: &Surface| {
        let hit = collision::cast_ray(shape, pose, &origin, &direction)?;
        let point = origin + direction * hit.distance;
        (hit.distance <= reach).then(|| RayHit {
            body: name.to_string(),
            distance: hit.distance,
            point: Some(point.into()),
            body_point: Some(pose.inverse_transform_point(&point.into()).coords.into()),
            normal: Some(hit.normal.into()),
        })
    };
    let seen = (surfaces.iter()).filter(|it| !ray.ignore.iter().any(|name| **name == *it.name));
    Ok(CastRayResponse {
        tick: snapshot.tick,
        hit: seen
            .filter_map(cast)
            .min_by(|a, b| a.distance.total_cmp(&b.distance)),
    })
}

pub(crate) fn clearance(
    snapshot: &SceneSnapshot,
    pair: &MeasureClearanceRequest,
) -> Result<Clearance, Status> {
    let surfaces = surfaces(snapshot);
    let first = named(&surfaces, &pair.first)?;
    let collides =
        |other: &&Surface| other.name != first.name && !is_exempt(snapshot, [first, other]);
    let mut others: Vec<_> = match pair.second.as_str() {
        "" => surfaces.iter().filter(collides).collect(),
        name => vec![named(&surfaces, name)?],
    };
    if pair.first == pair.second {
        return Err(Status::invalid_argument(
            "first and second are one body; name two",
        ));
    }
    if others.is_empty() {
        return Err(Status::failed_precondition(
            "the scene has no other body to measure to",
        ));
    }
    // A near body, measured early, spares the descent into those that are further.
    let middle = |it: &Surface| place(&it.pose, it.shape.centre());
    let away = |other: &Surface| (middle(other) - middle(first)).norm();
    others.sort_by(|a, b| away(a).total_cmp(&away(b)));
    let mut nearest: Option<Clearance> = None;
    for second in others {
        let (shapes, poses) = ([&*first.shape, &*second.shape], [&first.pose, &second.pose]);
        let limit = nearest.as_ref().map_or(f64::INFINITY, |it| it.distance);
        if let Some(least) = collision::clearance(shapes, poses, limit) {
            nearest = Some(Clearance {
                tick: snapshot.tick,
                distance: least.distance,
                first_point: Some(least.points[0].into()),
                second_point: Some(least.points[1].into()),
                second: second.name.to_string(),
            });
        }
    }
    nearest.ok_or_else(|| Status::internal("the distance is not finite"))
}
