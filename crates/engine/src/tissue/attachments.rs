//! Attachments of tissue nodes to rigid bodies and to hands.

use arrayvec::ArrayVec;

use super::constraint::{Constraint, Law};
use super::nearest::{SurfacePoint, nearest};
use super::rigid_proxy::RigidProxy;
use super::soft_mesh::SoftMesh;
use super::system::System;
use super::{Grasp, PatchTarget};
use crate::math::{Vector, place};

/// In metres: the most that an attached node is pulled in one step, if its body was teleported.
const LONGEST_DRAW: f64 = 0.05;

/// A hand's grasp, and the surface point that it holds.
#[derive(Clone)]
pub(super) struct GraspSpring {
    grasp: Grasp,
    spot: SurfacePoint,
    /// From that point to where the hand took hold, so that the spring starts slack.
    offset: Vector,
}

impl GraspSpring {
    /// Keeps the springs whose grasps continue, and makes one for each new grasp.
    pub(super) fn update(grasp_springs: &mut Vec<Self>, grasps: &[Grasp], soft_mesh: &SoftMesh) {
        let old = std::mem::take(grasp_springs);
        grasp_springs.extend(grasps.iter().filter_map(|&grasp| {
            let same = |it: &&Self| (it.grasp.grip, it.grasp.serial) == (grasp.grip, grasp.serial);
            if let Some(&Self { spot, offset, .. }) = old.iter().find(same) {
                return Some(Self {
                    grasp,
                    spot,
                    offset,
                });
            }
            let mut spot = nearest(&*soft_mesh.surfaces, &soft_mesh.positions, &grasp.point)?;
            // Hold one node only, since a cut could pass between several.
            let heaviest = Vector::from(spot.weights).imax();
            spot.weights = Vector::ith(heaviest, 1.0).into();
            let offset = grasp.point - spot.among(&soft_mesh.positions);
            Some(Self {
                grasp,
                spot,
                offset,
            })
        }));
    }

    pub(super) fn patch_target(&self) -> PatchTarget {
        PatchTarget::Grasp(self.grasp.grip, self.grasp.serial)
    }

    /// The tissue's end of the spring.
    pub(super) fn end(&self, positions: &[Vector]) -> Vector {
        self.spot.among(positions) + self.offset
    }

    pub(super) fn spring(
        &self,
        soft_mesh: &SoftMesh,
        system: &System,
        motion: &[Vector],
    ) -> Constraint {
        let free = |&(node, weight): &(usize, f64)| weight > 0.0 && !soft_mesh.nodes[node].pinned;
        let stretch = self.end(&soft_mesh.positions) - self.grasp.target;
        let normal = stretch.try_normalize(0.0).unwrap_or(Vector::z());
        let (nodes, law) = (
            self.spot.shares().filter(free).collect(),
            Law::Spring(self.grasp.stiffness),
        );
        let mut spring = Constraint::new(nodes, None, normal, law, system);
        spring.stretch = stretch + spring.stretch_change(motion);
        spring
    }
}

/// One constraint for each attached node whose body is present, warm-started from `forces`.
pub(super) fn bonds(
    soft_mesh: &SoftMesh,
    rigid_proxies: &[RigidProxy],
    system: &System,
    motion: &[Vector],
    forces: &[Vector],
) -> Vec<Constraint> {
    let bond = |index: usize| {
        let (slot, point) = soft_mesh.nodes[index]
            .bond
            .filter(|_| !soft_mesh.nodes[index].pinned)?;
        let at = rigid_proxies
            .iter()
            .position(|rigid_proxy| rigid_proxy.body.slot == slot && rigid_proxy.body.original)?;
        let rigid_proxy = &rigid_proxies[at];
        let rigid_anchor = rigid_proxy.rigid_anchor(
            at,
            &place(&rigid_proxy.pose, &point),
            soft_mesh.nodes[index].source,
        );
        let force = forces.get(index).copied().unwrap_or_default();
        let nodes = ArrayVec::from_iter([(index, 1.0)]);
        let mut bond = Constraint::new(nodes, Some(rigid_anchor), Vector::z(), Law::Bond, system);
        let end = place(&rigid_proxy.after(&rigid_proxy.step(motion)), &point);
        bond.stretch =
            (soft_mesh.positions[index] - end).cap_magnitude(LONGEST_DRAW) + motion[index];
        bond.force = force;
        Some(bond)
    };
    (0..soft_mesh.nodes.len()).filter_map(bond).collect()
}
