//! Backstops: where tissue that is squeezed against its pins or a fixed body gives no more.
//!
//! A heavy body can cross a pad between two steps, and corotated elements would let it crush them
//! flat. A backstop is a hard patch, which the tick has before the body gets there.

use super::exchange::BACKSTOP_STIFFNESS;
use super::rigid_proxy::RigidProxy;
use super::soft_mesh::SoftMesh;
use super::{ContactPatch, Hold};
use crate::collision::cast_ray;
use crate::math::{Pose, Vector, place};

/// Tissue is squeezed to no less than this share of its thickness at rest.
const THINNEST: f64 = 0.2;
/// In N·s/m: this stops 1 kg at 3 m/s within 0.03 mm.
const DAMPING: f64 = 1e5;
/// In metres: a backstop is near if it is within this of the end of a body's course.
const NEAR: f64 = 5e-3;
/// In metres: on a longer course than this, any corner of a body may come to lead.
const SWIFT: f64 = 2e-3;

/// Gathers one rigid proxy's backstops.
pub(super) struct Backstops<'a> {
    soft_mesh: &'a SoftMesh,
    rigid_proxies: &'a [RigidProxy],
    rigid_proxy: &'a RigidProxy,
    /// How far its body is expected to go while they last.
    stride: f64,
    skin: f64,
    has_corners: bool,
    pub(super) patches: Vec<ContactPatch>,
}

impl<'a> Backstops<'a> {
    pub(super) fn new(
        soft_mesh: &'a SoftMesh,
        rigid_proxies: &'a [RigidProxy],
        index: usize,
        [stride, skin]: [f64; 2],
    ) -> Self {
        Self {
            soft_mesh,
            rigid_proxies,
            rigid_proxy: &rigid_proxies[index],
            stride,
            skin,
            has_corners: false,
            patches: Vec::new(),
        }
    }

    /// Adds those for a `patch` at the point `core` of the proxy's triangles, when it is at `pose`.
    pub(super) fn add(&mut self, pose: &Pose, core: &Vector, patch: &ContactPatch) -> Option<()> {
        let (rigid_proxy, body) = (self.rigid_proxy, &self.rigid_proxy.body);
        let Hold::Contact {
            normal, strength, ..
        } = patch.hold
        else {
            return None;
        };
        ((body.feels || body.driven) && !rigid_proxy.cutting && strength.is_infinite())
            .then_some(())?;
        let under = |core: &Vector, normal: Vector| {
            let floor = floor_under(
                self.soft_mesh,
                self.rigid_proxies,
                rigid_proxy,
                [place(pose, core), -normal],
            )?;
            let gap = (floor.depth - body.shape.rounding() - self.skin).max(-self.skin);
            let backstop = ContactPatch {
                soft_body: patch.soft_body,
                stiffness: BACKSTOP_STIFFNESS,
                damping: DAMPING,
                ..rigid_proxy.patch(pose, core, floor.normal, gap, false)
            };
            Some((backstop, floor.normal, gap))
        };
        let (backstop, normal, gap) = under(core, normal)?;
        let is_near = gap < self.stride + NEAR;
        self.patches
            .extend((is_near || !rigid_proxy.tumbles()).then_some(backstop));
        if is_near && self.stride > SWIFT && !std::mem::replace(&mut self.has_corners, true) {
            let corners = rigid_proxy.extremes().into_iter().filter(|it| it != core);
            self.patches
                .extend(corners.filter_map(|it| Some(under(&it, normal)?.0)));
        }
        Some(())
    }
}

/// The plane that a body's surface stays above.
struct Floor {
    normal: Vector,
    /// How far the plane is below the point that was asked about.
    depth: f64,
}

/// Where a ray meets a triangle of nodes.
#[derive(Clone, Copy)]
struct Crossing {
    distance: f64,
    /// The same point of the rest shape.
    rest: Vector,
    normal: Vector,
}

/// The floor under a `point` of a proxy that presses along `way`, if the tissue is backed there.
fn floor_under(
    soft_mesh: &SoftMesh,
    rigid_proxies: &[RigidProxy],
    rigid_proxy: &RigidProxy,
    [point, way]: [Vector; 2],
) -> Option<Floor> {
    let backing = |way: &Vector| {
        let pins = crossings(soft_mesh, &soft_mesh.pinned_faces, point, *way);
        let is_fixed =
            |it: &&RigidProxy| it.body.give.is_none() && it.body.slot != rigid_proxy.body.slot;
        let bodies = (rigid_proxies.iter().filter(is_fixed))
            .filter_map(|it| cast_ray(&it.body.shape, &it.pose, &point, way))
            .map(|it| (it.distance, it.normal));
        let pins = pins.map(|it| (it.distance, it.normal * -it.normal.dot(way).signum()));
        pins.chain(bodies).min_by(|a, b| a.0.total_cmp(&b.0))
    };
    // Look again straight at the backing, since that is the way in which tissue is squeezed.
    let normal = backing(&way)?.1;
    let (distance, _) = backing(&-normal).filter(|it| it.1.dot(&normal) > 0.9)?;
    let soft = rigid_proxy.touchable(soft_mesh);
    let mut met =
        Vec::from_iter(soft.flat_map(|it| crossings(soft_mesh, it.triangles(), point, -normal)));
    met.extend(crossings(
        soft_mesh,
        &soft_mesh.pinned_faces,
        point,
        -normal,
    ));
    met.retain(|it| it.distance <= distance * (1.0 + 1e-9));
    met.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    let entry = met.first()?;
    // Where the ray runs along an edge, it enters twice.
    let beyond = |it: &&Crossing| it.distance > entry.distance * (1.0 + 1e-9);
    let thickness = (met.iter().find(beyond)).map_or(0.0, |it| (it.rest - entry.rest).norm());
    Some(Floor {
        normal,
        depth: distance - THINNEST * thickness,
    })
}

fn crossings(
    soft_mesh: &SoftMesh,
    triangles: &[[u32; 3]],
    origin: Vector,
    way: Vector,
) -> impl Iterator<Item = Crossing> {
    triangles.iter().filter_map(move |nodes| {
        let [a, b, c] = nodes.map(|it| soft_mesh.positions[it as usize] - origin);
        let weights = Vector::new(
            way.dot(&b.cross(&c)),
            way.dot(&c.cross(&a)),
            way.dot(&a.cross(&b)),
        );
        let weights = weights / weights.sum();
        let distance = way.dot(&(a * weights.x + b * weights.y + c * weights.z));
        (weights.iter().all(|&it| it > -1e-9) && distance >= 0.0).then(|| Crossing {
            distance,
            rest: (0..3)
                .map(|at| soft_mesh.rest[nodes[at] as usize] * weights[at])
                .sum(),
            normal: (b - a).cross(&(c - a)).normalize(),
        })
    })
}
