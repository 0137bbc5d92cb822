//! Soft bodies: elastic tetrahedra that are pressed, held and cut.
//!
//! Tissue steps at its own, slower rate, and may allocate. It sees rigid bodies through
//! [`TissueInput`], and acts on them through the contact patches of an [`Answer`].

mod ahead;
mod attachments;
mod backstop;
mod constraint;
mod contact_patches;
mod contacts;
mod cutting;
pub mod detection;
mod element;
mod exchange;
mod factor;
mod job;
mod model;
mod nearest;
mod rigid_proxy;
mod soft_mesh;
mod solver;
mod step;
mod system;
mod view;
mod yielding;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

pub use exchange::{
    Answer, Compliance, ContactPatch, Grasp, Hold, MAX_PATCHES, NearbyBody, PatchTarget,
    TissueInput,
};
pub(crate) use exchange::{MAX_GRASPS, MAX_NEARBY_BODIES};
pub(crate) use job::SavedTissue;
pub use job::{Outcome, SharedTissue, TissueJob};
pub use model::{
    Blade, DEFAULT_RATE, MAX_NODES, MAX_SOFT_BODIES, Model, Overlap, RATES, Region, SoftBody,
    SoftMaterial,
};
pub use view::{Piece, View};
pub use yielding::PoseOf;

use self::attachments::GraspSpring;
use self::contacts::Resting;
use self::cutting::Incision;
use self::detection::{Detector, Surface, Topology};
use self::nearest::encloses;
use self::rigid_proxy::RigidProxy;
use self::soft_mesh::SoftMesh;
use self::solver::Solver;
use self::system::System;
use crate::math::Vector;

/// In m/s: no node moves faster, so that a piece which falls for ever stays cheap to sweep.
const TOP_SPEED: f64 = 5.0;
/// Rigid bodies are reported if the tissue could reach them in this many steps.
const LOOKAHEAD_STEPS: f64 = 3.0;

/// The state of all the soft bodies of a world. The same inputs give the same bits.
#[derive(Clone)]
pub struct Tissue {
    model: Model,
    /// The seconds in a step.
    period: f64,
    skin: f64,
    soft_mesh: SoftMesh,
    rigid_proxies: Vec<RigidProxy>,
    grasp_springs: Vec<GraspSpring>,
    incision: Option<Incision>,
    incisions: u32,
    resting: Vec<Resting>,
    /// The last force on each node that is attached.
    bond_forces: Vec<Vector>,
    system: System,
    solver: Solver,
    detector: Detector,
    revisions: u64,
    serial: u64,
    tally: Tally,
}

/// Counts of the work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub steps: u64,
    pub sweeps: u64,
    pub iterations: u64,
    pub factors: u64,
    /// The steps in which some nodes were stopped short to keep them from crossing something.
    pub exhausted: u64,
    /// The steps that were not finite, and were not taken.
    pub rollbacks: u64,
}

impl Tissue {
    /// Starts among the bodies in `input`, and returns the patches that hold until the first step.
    pub fn new(model: &Model, period: f64, input: &TissueInput) -> Result<(Self, Answer), Overlap> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let mut tissue = Self {
            model: model.clone(),
            period,
            skin: model.skin(),
            soft_mesh: SoftMesh::new(&model.bodies),
            rigid_proxies: Vec::new(),
            grasp_springs: Vec::new(),
            incision: None,
            incisions: 0,
            resting: Vec::new(),
            bond_forces: Vec::new(),
            system: System::default(),
            solver: Solver::default(),
            detector: Detector::default(),
            revisions: 0,
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            tally: Tally::default(),
        };
        tissue.attach(input);
        tissue.update_proxies(input);
        tissue.check_overlaps()?;
        let motion = tissue.assemble(&input.gravity);
        let answer = tissue.answer(&[], &motion, &input.gravity);
        Ok((tissue, answer))
    }

    pub fn tally(&self) -> Tally {
        Tally {
            iterations: self.solver.iterations,
            factors: self.solver.factors,
            ..self.tally
        }
    }

    fn attach(&mut self, input: &TissueInput) {
        let SoftMesh {
            nodes,
            rest,
            positions,
            ..
        } = &mut self.soft_mesh;
        for ((node, rest), place) in nodes.iter_mut().zip(&*rest).zip(&*positions) {
            let mut attachments = self.model.bodies[node.source].attachments.iter();
            node.bond = attachments.find_map(|(slot, region)| {
                let body = input.bodies.iter().find(|body| body.slot == *slot)?;
                let point = body.pose.inverse_transform_point(&(*place).into());
                region.contains(rest).then_some((*slot, point.coords))
            });
        }
    }

    fn is_attached(&self, source: usize, body: &NearbyBody) -> bool {
        let mut attachments = self.model.bodies[source].attachments.iter();
        body.original && attachments.any(|attachment| attachment.0 == body.slot)
    }

    fn check_overlaps(&mut self) -> Result<(), Overlap> {
        for rigid_proxy in self
            .rigid_proxies
            .iter()
            .filter(|_| !self.model.ignore_crossed)
        {
            let rigid = rigid_proxy.body.slot;
            if let Some(&soft) =
                (rigid_proxy.ignored.iter()).find(|&&it| !self.is_attached(it, &rigid_proxy.body))
            {
                return Err(Overlap::Rigid { soft, rigid });
            }
        }
        for second in 0..self.model.bodies.len() {
            for first in 0..second {
                let [a, b] =
                    [first, second].map(|it| self.soft_mesh.standing(&self.soft_mesh.surfaces[it]));
                let holds = |outer: &Surface, inner: &Surface| {
                    let corner = inner.topology.triangles().first();
                    corner.is_some_and(|it| {
                        encloses(outer.topology, outer.from, &outer.from[it[0] as usize])
                    })
                };
                if self.detector.touch([&a, &b], 0.01 * self.skin) || holds(&a, &b) || holds(&b, &a)
                {
                    return Err(Overlap::Soft([first, second]));
                }
            }
        }
        match self.step_surfaces(&self.soft_mesh.positions).slit() {
            Some(soft) => Err(Overlap::Itself(soft)),
            None => Ok(()),
        }
    }

    /// A box that the tissue cannot leave within `steps`.
    fn reach(&self, steps: f64) -> Region {
        self.soft_mesh
            .bounds()
            .grown(steps * TOP_SPEED * self.period)
    }

    /// Updates the rigid proxies from the rigid bodies.
    fn update_proxies(&mut self, input: &TissueInput) {
        let regions = [self.soft_mesh.bounds().grown(self.skin), self.reach(1.1)];
        let named = |it: RigidProxy| ((it.body.slot, it.body.placement), it);
        let mut old = BTreeMap::from_iter(self.rigid_proxies.drain(..).map(named));
        for body in &input.bodies {
            let mut rigid_proxy = match old.remove(&(body.slot, body.placement)) {
                Some(known) => known,
                None => {
                    let blade = self.model.blades.iter().find(|it| it.0 == body.slot);
                    let mut rigid_proxy = RigidProxy::new(
                        body.clone(),
                        blade.filter(|_| body.original).map(|it| it.1),
                    );
                    rigid_proxy.ignored.extend(0..self.model.bodies.len());
                    rigid_proxy
                }
            };
            rigid_proxy.body = body.clone();
            rigid_proxy.prepare(&regions, &mut self.revisions);
            let mut ignored = std::mem::take(&mut rigid_proxy.ignored);
            ignored.retain(|&it| {
                self.is_attached(it, body)
                    || rigid_proxy.bounds().overlaps(&regions[0])
                        && (self.touches(it, &rigid_proxy, 0.01) || self.holds(it, &rigid_proxy))
            });
            rigid_proxy.ignored = ignored;
            self.rigid_proxies.push(rigid_proxy);
        }
    }

    /// Whether a proxy is wholly inside a soft body.
    fn holds(&mut self, source: usize, rigid_proxy: &RigidProxy) -> bool {
        let surface = self.soft_mesh.standing(&self.soft_mesh.surfaces[source]);
        (rigid_proxy.from.first()).is_some_and(|it| encloses(surface.topology, surface.from, it))
            && !self
                .detector
                .touch([&surface, &rigid_proxy.standing()], 0.0)
    }

    /// Whether a proxy comes within `skins` of a soft body's unpinned triangles.
    fn touches(&mut self, source: usize, rigid_proxy: &RigidProxy, skins: f64) -> bool {
        let soft_mesh = &self.soft_mesh;
        let free = |corners: &&[u32; 3]| {
            corners
                .iter()
                .all(|&it| !soft_mesh.nodes[it as usize].pinned)
        };
        let triangles = soft_mesh.surfaces[source].triangles().iter().filter(free);
        let topology = Topology::new(triangles.copied().collect());
        (self.detector).touch(
            [&soft_mesh.standing(&topology), &rigid_proxy.standing()],
            skins * self.skin,
        )
    }
}

impl SoftMesh {
    fn standing<'a>(&'a self, topology: &'a Topology) -> Surface<'a> {
        Surface {
            topology,
            from: &self.positions,
            to: &self.positions,
            rounding: 0.0,
        }
    }
}

#[cfg(test)]
mod tests;
