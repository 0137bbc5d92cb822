//! Sends rigid poses to the tissue, and takes in its contact patches.
//!
//! Once in each tissue step the world fills a [`TissueJob`] with its input. The caller runs the job
//! on any thread, and hands it back when the world next asks.

use std::sync::Arc;

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use super::body::{Body, Role};
use super::contact_patches::ContactPatches;
use super::grasp::TissueGrab;
use super::state::State;
use super::{BodyId, Motion, World};
use crate::math::{Matrix, Vector, place};
use crate::tissue::{
    self, Answer, Compliance, Hold, MAX_GRASPS, MAX_NEARBY_BODIES, NearbyBody, Outcome, Overlap,
    PatchTarget, Region, SharedTissue, Tissue, TissueInput, TissueJob,
};

/// A body is listed if its velocity would bring it within reach in this many seconds, so that it has
/// patches even if the tissue is that late.
const OUTLOOK: f64 = 0.25;

const _: () = assert!(MAX_NEARBY_BODIES >= super::MAX_BODIES);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Soft {
    /// A stored world has none, and feels the answers that were stored with it.
    #[serde(skip)]
    shared: Option<Arc<SharedTissue>>,
    #[serde(skip)]
    reach: Option<Region>,
    /// The slots of the bodies that tissue is attached to.
    #[serde(skip)]
    attached: Vec<usize>,
    pub(super) grasps: ArrayVec<TissueGrab, MAX_GRASPS>,
}

impl State {
    pub(super) fn patch_target(&self, slot: usize) -> PatchTarget {
        PatchTarget::Body(slot, self.bodies[slot].state.placements)
    }

    fn nearby_body(&self, slot: usize) -> Option<NearbyBody> {
        let (body, period) = (&self.bodies[slot], self.patches.period());
        let model = body.model.as_ref()?;
        let (mut pivot, mut linear, mut angular) = (body.centre, 0.0, Matrix::zeros());
        if body.role == Role::Inertial {
            let (mass, inertia) = body.inertia();
            (linear, angular) = (mass / (period * period), inertia / (period * period));
        }
        for (_, grip, _) in self.holds(slot) {
            if body.role == Role::Massless {
                pivot = grip.anchor.translation.vector;
            }
            let gains = &grip.gains;
            linear += gains.stiffness + gains.damping / period;
            angular +=
                Matrix::identity() * (gains.angular_stiffness + gains.angular_damping / period);
        }
        let gives = linear > 0.0 && matches!(body.role, Role::Inertial | Role::Massless);
        Some(NearbyBody {
            slot,
            placement: body.state.placements,
            original: !body.refilled,
            shape: model.shape.clone(),
            pose: body.state.pose,
            pivot,
            velocity: body.state.velocity,
            friction: body.material.friction,
            driven: model.motion == Motion::Kinematic,
            feels: model.motion == Motion::Dynamic,
            held: body.moved_by != 0,
            give: gives.then(|| Compliance {
                load: (self.patches).load(
                    self.patch_target(slot),
                    body,
                    &place(&body.state.pose, &pivot),
                ),
                linear,
                angular,
            }),
        })
    }

    /// Lists the tools, the held and `attached` bodies, and then the bodies within `reach`.
    fn list_nearby_bodies(&self, reach: &Region, attached: &[usize], input: &mut TissueInput) {
        let first = |&(slot, body): &(usize, &Body)| {
            body.held_by != 0 || body.parks || attached.binary_search(&slot).is_ok()
        };
        let near = |body: &Body| {
            let bounds = body.bounds(&(body.state.velocity * OUTLOOK), 0.0);
            bounds.low <= reach.max && reach.min <= bounds.high
        };
        let filled = || {
            self.bodies
                .iter()
                .enumerate()
                .filter(|it| it.1.model.is_some())
        };
        let others = filled().filter(|it| !first(it) && near(it.1));
        let slots = filled().filter(first).chain(others);
        let nearby_bodies = slots.filter_map(|(slot, _)| self.nearby_body(slot));
        input.bodies.extend(nearby_bodies);
        input.gravity = self.gravity;
    }
}

impl World {
    /// Adds tissue to a world that has not yet been stepped. This allocates.
    pub fn start_tissue(&mut self, model: &tissue::Model) -> Result<(), Overlap> {
        if model.bodies.is_empty() {
            return Ok(());
        }
        let period = self.period * (model.rate * self.period).recip().round().max(1.0);
        let mut input = TissueInput::default();
        let attachments = model.bodies.iter().flat_map(|body| &body.attachments);
        self.soft.attached = attachments.map(|it| it.0).collect();
        self.soft.attached.sort_unstable();
        (self.state).list_nearby_bodies(&model.reach(period), &self.soft.attached, &mut input);
        let (tissue, answer) = Tissue::new(model, period, &input)?;
        self.state.patches = ContactPatches::new(period, &answer);
        self.soft.reach = Some(answer.reach());
        self.soft.shared = Some(SharedTissue::new(tissue, answer));
        Ok(())
    }

    pub(crate) fn has_tissue(&self) -> bool {
        self.state.patches.period() > 0.0
    }

    pub fn tissue(&self) -> Option<&Arc<SharedTissue>> {
        self.soft.shared.as_ref()
    }

    /// The tissue's surfaces at this tick. This allocates.
    pub fn tissue_view(&self) -> Option<Arc<tissue::View>> {
        let pose_of = |slot, placements| self.body(BodyId(slot))?.pose_since(placements);
        Some(self.tissue()?.newest().view_among(&pose_of))
    }

    /// Whether its last step could not be taken. What a hand then feels is wrong wherever it is.
    pub fn has_tissue_failed(&self) -> bool {
        self.state.patches.failed
    }

    /// Whether it is time to [`Self::exchange_tissue_job`].
    pub fn awaits_tissue(&self) -> bool {
        self.has_tissue() && self.state.patches.is_ready()
    }

    /// Makes room for the patches of a tissue that runs on a server. This allocates.
    pub(crate) fn expect_distant_tissue(&mut self) {
        self.state.patches = ContactPatches::new(0.0, &Answer::default());
    }

    /// Feels such a tissue, unless its last answer has yet to take over, and says whether it did.
    ///
    /// Its step is `period` seconds, and the answer takes over in `handover`. Patches act on
    /// whichever body now has their slot, unless `feels` rejects it.
    pub(crate) fn feel_distant_tissue(
        &mut self,
        answer: &mut Answer,
        [period, handover]: [f64; 2],
        feels: impl Fn(BodyId) -> bool,
    ) -> bool {
        if !self.state.patches.is_ready() {
            return false;
        }
        answer.patches.retain_mut(|patch| {
            let PatchTarget::Body(slot, _) = patch.patch_target else {
                return true;
            };
            patch.patch_target = self.state.patch_target(slot);
            self.motion(BodyId(slot)) == Some(Motion::Dynamic) && feels(BodyId(slot))
        });
        self.state.patches.set_timing(period, handover);
        self.feel(answer);
        true
    }

    /// Advances the patches and the grasps by `seconds`.
    pub(super) fn advance_patches(&mut self, seconds: f64) {
        let (bodies, grasps) = (&self.state.bodies, &self.soft.grasps);
        let period = self.state.patches.period();
        (self.state.patches).advance(seconds, |active| match active.patch.patch_target {
            PatchTarget::Body(slot, _) => Some(active.follow(bodies.get(slot)?, period)),
            target => Some(
                grasps
                    .iter()
                    .find(|it| it.patch_target() == target)?
                    .motion(),
            ),
        });
        self.step_grasps(seconds);
    }

    /// Applies and returns an idle job's outcome, and fills the job with the next input.
    pub fn exchange_tissue_job<'a>(&mut self, job: &'a mut TissueJob) -> Option<&'a Arc<Outcome>> {
        if let Some((shared, reach)) = self.soft.shared.as_ref().zip(self.soft.reach) {
            let input = job.send(shared);
            self.state
                .list_nearby_bodies(&reach, &self.soft.attached, input);
            (input.grasps).extend(self.soft.grasps.iter().map(TissueGrab::input));
        }
        self.state.patches.restart();
        // The job may have been running when the world was replaced.
        let outcome = job.outcome(self.soft.shared.as_deref())?;
        self.feel(&outcome.answer);
        Some(outcome)
    }

    /// Takes the tissue's newest patches, and wakes what they press on.
    fn feel(&mut self, answer: &Answer) {
        self.state.patches.adopt(answer);
        self.soft.reach = Some(answer.reach());
        for patch in &answer.patches {
            if let PatchTarget::Body(slot, _) = patch.patch_target
                && let Some(body) = self.state.bodies.get(slot)
                && body.motion() == Some(Motion::Dynamic)
            {
                let stretch = place(&body.state.pose, &patch.point) - patch.anchor;
                let clear = matches!(patch.hold, Hold::Contact { normal, .. } if normal.dot(&stretch) > 0.0);
                if !clear || patch.force != Vector::zeros() {
                    self.sleep.wake(&mut self.state, slot);
                }
            }
        }
    }
}
