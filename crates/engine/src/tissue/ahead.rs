//! Finds where a rigid body will meet the tissue, so that the first tick of the touch feels it.

use super::detection::{Detector, Surface, closest, first_contact_of_rounded};
use super::nearest::{SurfacePoint, flat_reach, nearest};
use super::rigid_proxy::RigidProxy;
use super::soft_mesh::SoftMesh;
use crate::math::{Pose, Twist, Vector, place};

/// In metres: a body farther than this from the tissue finds nothing, unless it is heading there.
const FARTHEST: f64 = 0.25;
/// A place counts if the cosine between its normal and the nearest's is above this.
const ALIKE: f64 = 0.9;
/// In metres: a place ends where the two surfaces have curved apart by about this much.
const FLAT: f64 = 1e-3;

/// Where a body and the tissue are near, or will be.
pub(super) struct Approach {
    /// The body's pose then.
    pub(super) pose: Pose,
    /// Whether its course leads there.
    pub(super) on_course: bool,
    /// On the body's triangles, in its frame.
    pub(super) core: Vector,
    pub(super) spot: SurfacePoint,
    /// Towards the body.
    pub(super) normal: Vector,
    pub(super) gap: f64,
    /// How far to the side the two would still meet.
    pub(super) radius: f64,
    /// Its share of its nodes' resistance, where several places have the same ones.
    pub(super) share: f64,
}

/// The places where a proxy that takes the step `course` first meets the tissue, or else is nearest.
pub(super) fn approaches(
    soft_mesh: &SoftMesh,
    rigid_proxy: &RigidProxy,
    course: Option<Twist>,
    detector: &mut Detector,
    skin: f64,
) -> Vec<Approach> {
    let shape = &rigid_proxy.body.shape;
    let hit = course.and_then(|it| first_hit(soft_mesh, rigid_proxy, it, detector, skin));
    let pose = hit.map_or(rigid_proxy.pose, |it| it.0);
    if !(soft_mesh.bounds().grown(FARTHEST + shape.radius()))
        .contains(&place(&pose, shape.centre()))
    {
        return Vec::new();
    }
    let (vertices, topology) = (
        rigid_proxy.vertices_at(&pose),
        rigid_proxy.standing().topology,
    );
    let (soft, nodes) = (rigid_proxy.touchable(soft_mesh), &soft_mesh.positions);
    // From each quarter of the body, alternate between the two surfaces' nearest points.
    let thinnest = shape.half_size().imin();
    let quarter = |signs: [f64; 2]| {
        let mut seed = *shape.centre();
        for (axis, sign) in [thinnest + 1, thinnest + 2].into_iter().zip(signs) {
            seed[axis % 3] += sign * shape.half_size()[axis % 3];
        }
        place(&pose, &seed)
    };
    let mut seeds = Vec::from_iter(hit.map(|it| it.1));
    for seed in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].map(quarter) {
        seeds.extend(Some(seed).filter(|it| !seeds.contains(it)));
    }
    let approach = |mut core: Vector| {
        let mut spot = nearest(soft.clone(), nodes, &core)?;
        for _ in 0..2 {
            let next = nearest([topology], &vertices, &spot.among(nodes))?.among(&vertices);
            if (next - std::mem::replace(&mut core, next)).norm() < 1e-3 * skin {
                break;
            }
            spot = nearest(soft.clone(), nodes, &core)?;
        }
        let offset = core - spot.among(nodes);
        Some((offset.norm(), offset.try_normalize(0.0)?, core, spot))
    };
    let mut found = Vec::from_iter(seeds.into_iter().filter_map(approach));
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A body that comes in aslant goes on sideways as it sinks.
    let glide = hit.and(course).unwrap_or_default().linear;
    let (first, mut distinct) = (
        found.first().map(|it| it.1),
        Vec::<(f64, Vector, Vector, SurfacePoint)>::new(),
    );
    for place in found {
        let is_alike = first.is_some_and(|it| it.dot(&place.1) >= ALIKE);
        if is_alike && distinct.iter().all(|it| (it.2 - place.2).norm() > FLAT) {
            distinct.push(place);
        }
    }
    let describe = |&(distance, normal, core, spot): &(f64, Vector, Vector, SurfacePoint)| {
        let shares_nodes =
            |other: &SurfacePoint| other.vertices.iter().any(|it| spot.vertices.contains(it));
        let surface = &soft_mesh.surfaces[soft_mesh.nodes[spot.vertices[0] as usize].source];
        Approach {
            pose,
            on_course: hit.is_some(),
            core: pose.inverse_transform_point(&core.into()).coords,
            spot,
            normal,
            share: (distinct.iter().filter(|it| shares_nodes(&it.3)).count() as f64).recip(),
            gap: distance - shape.rounding(),
            radius: flat_reach(surface, nodes, (spot.among(nodes), normal), FLAT)
                + flat_reach(topology, &vertices, (core, -normal), FLAT)
                + (2.0 * shape.rounding() * FLAT).sqrt()
                + 2.0 * glide.cross(&normal).norm(),
        }
    };
    distinct.iter().map(describe).collect()
}

/// The proxy's pose just before it would first meet the tissue, and its point that would.
fn first_hit(
    soft_mesh: &SoftMesh,
    rigid_proxy: &RigidProxy,
    mut course: Twist,
    detector: &mut Detector,
    skin: f64,
) -> Option<(Pose, Vector)> {
    let travel = rigid_proxy.core_travel(&course);
    (travel > FLAT
        && rigid_proxy
            .bounds()
            .grown(travel)
            .overlaps(&soft_mesh.bounds()))
    .then_some(())?;
    let turn = std::mem::replace(&mut course.angular, Vector::zeros());
    let mut found: Option<(f64, Pose, Vector)> = None;
    // First find when it comes, and then how it will have turned by then.
    for turned in [false, true] {
        let share = found.map_or(0.0, |(share, _, _)| share);
        let angular = turn * share;
        if turned
            && rigid_proxy.core_travel(&Twist {
                angular,
                ..Twist::default()
            }) < FLAT
        {
            break;
        }
        let at = |share: f64| {
            rigid_proxy.after(&Twist {
                linear: course.linear * share,
                angular,
            })
        };
        let [from, to] = [0.0, 1.0].map(|share| rigid_proxy.vertices_at(&at(share)));
        let moving = Surface {
            from: &from,
            to: &to,
            ..rigid_proxy.standing()
        };
        let soft = rigid_proxy
            .touchable(soft_mesh)
            .map(|it| soft_mesh.standing(it));
        let (surfaces, mut pairs) = (Vec::from_iter([moving].into_iter().chain(soft)), Vec::new());
        detector.candidates_of_first(1, &surfaces, |_, b| b > 0, skin, &mut pairs);
        let hits = pairs.iter().filter_map(|pair| {
            let corner = |at: usize| (&surfaces[pair.surface_of(at)], pair.vertices[at] as usize);
            let start = [0, 1, 2, 3]
                .map(corner)
                .map(|(surface, at)| surface.from[at]);
            let end = [0, 1, 2, 3].map(corner).map(|(surface, at)| surface.to[at]);
            let share = first_contact_of_rounded(pair.kind, &start, &end, moving.rounding, skin)?;
            Some((
                share,
                pair,
                [0, 1, 2, 3].map(|at| start[at].lerp(&end[at], share)),
            ))
        });
        let Some((share, pair, corners)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            break;
        };
        let weights = closest(pair.kind, &corners).weights;
        let own = (0..4).filter(|&at| pair.surface_of(at) == 0);
        found = Some((
            share,
            at(share),
            own.map(|at| corners[at] * weights[at].abs())
                .sum::<Vector>(),
        ));
    }
    found.map(|(_, pose, point)| (pose, point))
}
