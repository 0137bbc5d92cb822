//! The tissue's surface between two steps.
//!
//! At each tick, bodies press on their contact patches and so move on from where the last step had
//! them. The surface gives way to that: each rigid proxy is swept on to its body, and pushes aside
//! the nodes in its path. No force comes of it, and the next step does not start from it.

use std::sync::Arc;

use super::detection::{Detector, Pair, Surface, Topology, closest, first_contact_of_rounded};
use super::rigid_proxy::RigidProxy;
use super::{Region, Tissue};
use crate::math::{Pose, Vector};

/// In metres: proxies move on in strides of this length,
const STRIDE: f64 = 2e-3;
/// but in no more than this many.
const MAX_STRIDES: f64 = 64.0;
/// In skins: a body that is this near its proxy is as clear of the tissue as the proxy is.
const SAME: f64 = 0.02;
/// The first passes of a stride push nodes as little as will do. Later ones push whole features.
const GENTLE_PASSES: usize = 3;
/// After this many, tissue that is caught between a body that moves and one that does not gives
/// way to the first alone.
const FAIR_PASSES: usize = 24;
const MAX_PASSES: usize = 32;
/// In metres: each later pass pushes twice as far clear as the last, up to this, so that a node
/// gets out of a wedge.
const MOST_CLEARANCE: f64 = 5e-4;
/// Free nodes do not lever a feature aside if they bear less than this share of the contact.
const LEAST_LEVERAGE: f64 = 0.05;

/// The tissue and the rigid proxies, as a step left them.
pub(super) struct Standing {
    positions: Vec<Vector>,
    pinned: Vec<bool>,
    surfaces: Arc<[Topology]>,
    /// For each piece, the node of each vertex.
    pub(super) piece_nodes: Vec<Vec<u32>>,
    rigid_proxies: Vec<RigidProxy>,
    skin: f64,
}

impl Standing {
    pub(super) fn of(tissue: &Tissue) -> Self {
        let soft_mesh = &tissue.soft_mesh;
        Self {
            positions: soft_mesh.positions.clone(),
            pinned: soft_mesh.nodes.iter().map(|it| it.pinned).collect(),
            surfaces: soft_mesh.surfaces.clone(),
            piece_nodes: soft_mesh.parts.iter().map(|it| it.nodes.clone()).collect(),
            rigid_proxies: tissue.rigid_proxies.clone(),
            skin: tissue.skin,
        }
    }

    /// Where the nodes are once they have given way, if any has had to.
    pub(super) fn among(&self, pose_of: PoseOf) -> Option<Vec<Vector>> {
        let bounds = Region::around(self.positions.iter().copied());
        let (mut rigid_proxies, mut farthest) = (Vec::new(), 0.0_f64);
        for rigid_proxy in &self.rigid_proxies {
            let Some(pose) = pose_of(rigid_proxy.body.slot, rigid_proxy.body.placement) else {
                continue;
            };
            let lag = rigid_proxy.step_to(&pose);
            let travel = rigid_proxy.core_travel(&lag);
            if rigid_proxy.bounds().grown(travel).overlaps(&bounds) {
                farthest = farthest.max(travel);
                rigid_proxies.push((rigid_proxy.clone(), lag));
            }
        }
        if farthest < SAME * self.skin {
            return None;
        }
        let strides = (farthest / STRIDE).ceil().min(MAX_STRIDES);
        let (mut detector, mut to) = (Detector::default(), self.positions.clone());
        let (mut rigid_proxies, lags): (Vec<_>, Vec<_>) = rigid_proxies.into_iter().unzip();
        for _ in 0..strides as usize {
            for (rigid_proxy, lag) in rigid_proxies.iter_mut().zip(&lags) {
                rigid_proxy.stride(&(*lag * strides.recip()));
            }
            let (from, mut backed) = (to.clone(), vec![false; to.len()]);
            for pass in 0..MAX_PASSES {
                let pairs = self.candidates(&mut detector, &rigid_proxies, [&from, &to]);
                let part = |pair: &&Pair| {
                    self.part(pair, &rigid_proxies, &from, (&mut to, &mut backed), pass)
                        .is_some()
                };
                if pairs.iter().filter(part).count() == 0 {
                    break;
                }
            }
        }
        (to != self.positions).then_some(to)
    }

    fn candidates(
        &self,
        detector: &mut Detector,
        rigid_proxies: &[RigidProxy],
        [from, to]: [&[Vector]; 2],
    ) -> Vec<Pair> {
        let soft = self.surfaces.iter().map(|topology| Surface {
            topology,
            from,
            to,
            rounding: 0.0,
        });
        let surfaces = Vec::from_iter(soft.chain(rigid_proxies.iter().map(RigidProxy::surface)));
        let (count, mut pairs) = (self.surfaces.len(), Vec::new());
        let wanted = |a, b: usize| b >= count && !rigid_proxies[b - count].ignored.contains(&a);
        detector.candidates_of_first(count, &surfaces, wanted, self.skin / 2.0, &mut pairs);
        pairs
    }

    /// Moves a pair's nodes clear of its rigid feature, if the two would meet and the nodes can.
    /// Nodes that are `backed` have been pushed against a body that stands still.
    fn part(
        &self,
        pair: &Pair,
        rigid_proxies: &[RigidProxy],
        from: &[Vector],
        (to, backed): (&mut [Vector], &mut [bool]),
        pass: usize,
    ) -> Option<()> {
        let count = self.surfaces.len();
        let rigid_proxy = &rigid_proxies[pair.surfaces[0].max(pair.surfaces[1]) - count];
        let moves = rigid_proxy.from != rigid_proxy.to;
        (pass < FAIR_PASSES || moves).then_some(())?;
        let is_node = |at: usize| pair.surface_of(at) < count;
        let corners = |nodes: &[Vector], vertices: &[Vector]| {
            [0, 1, 2, 3]
                .map(|at| [vertices, nodes][usize::from(is_node(at))][pair.vertices[at] as usize])
        };
        let (start, end) = (
            corners(from, &rigid_proxy.from),
            corners(to, &rigid_proxy.to),
        );
        let (rounding, first) = (
            rigid_proxy.body.shape.rounding(),
            closest(pair.kind, &start),
        );
        let gap = (first.distance - rounding).min(self.skin);
        (gap > 0.0).then_some(())?;
        let share = first_contact_of_rounded(pair.kind, &start, &end, rounding, gap / 2.0)?;
        let sign = if is_node(0) { 1.0 } else { -1.0 };
        let node = |at: usize| pair.vertices[at] as usize;
        let is_free = [0, 1, 2, 3]
            .map(|at| is_node(at) && !self.pinned[node(at)] && !(moves && backed[node(at)]));
        let free = (0..4).filter(|&at| is_free[at]);
        let doubled = self.skin * 2.0_f64.powi(pass.saturating_sub(GENTLE_PASSES) as i32);
        let clear = rounding + doubled.min(MOST_CLEARANCE).max(self.skin);
        let mut push = |normal: Vector, by: &dyn Fn(usize) -> f64| {
            let pushed = free.clone().filter(|&at| by(at) > 0.0);
            for at in pushed.clone() {
                to[node(at)] += normal * by(at);
                backed[node(at)] |= !moves && pass >= GENTLE_PASSES;
            }
            (pushed.count() > 0).then_some(())
        };
        // A feature with a pinned corner cannot be moved whole, and is levered aside.
        if pass < GENTLE_PASSES || free.clone().count() < (0..4).filter(|&at| is_node(at)).count() {
            let met = closest(
                pair.kind,
                &[0, 1, 2, 3].map(|at| start[at].lerp(&end[at], share)),
            );
            let (normal, weights) = (met.normal * sign, met.weights.map(|it| it * sign));
            let lacking = clear
                - (0..4)
                    .map(|at| weights[at] * normal.dot(&end[at]))
                    .sum::<f64>();
            let leverage: f64 = free.clone().map(|at| weights[at] * weights[at]).sum();
            if lacking > self.skin / 4.0 && leverage.sqrt() > LEAST_LEVERAGE {
                return push(normal, &|at| lacking * weights[at] / leverage);
            }
        }
        // Features that one plane parts at both ends of a straight move never meet.
        let normal = first.normal * sign;
        let rigid = (0..4)
            .filter(|&at| !is_node(at))
            .map(|at| normal.dot(&end[at]));
        let plane = rigid.fold(f64::MIN, f64::max) + clear;
        push(normal, &|at| plane - normal.dot(&end[at]))
    }
}

/// Gives the pose of the body in a slot, if that body still has this count of placements.
pub type PoseOf<'a> = &'a dyn Fn(usize, u64) -> Option<Pose>;
