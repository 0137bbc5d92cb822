//! A running world as the edits that rebuild it, for a build that cannot read its stored state.

use super::contact_patches::ContactPatches;
use super::{BodyId, BodyModel, Edit, GripId, JointId, Motion, World};
use crate::math::Wrench;
use crate::tissue::{Answer, PatchTarget};

impl World {
    /// The edits that bring an empty world to this one's state, without its hands, its contacts
    /// and its sleep. This allocates.
    pub fn as_edits(&self) -> Vec<Edit> {
        let state = &self.state;
        let mut edits = vec![Edit::Gravity(state.gravity), Edit::Fits(state.fits.clone())];
        for (id, body) in (0..).map(BodyId).zip(&state.bodies) {
            let Some(model) = &body.model else { continue };
            let model = BodyModel {
                pose: body.state.pose,
                velocity: body.state.velocity,
                material: body.material,
                ..BodyModel::clone(model)
            };
            let is_driven = model.motion == Motion::Kinematic;
            edits.push(Edit::Body(id, Some(Box::new(model))));
            edits.extend(is_driven.then_some(Edit::Drive(id, body.drive)));
            edits.extend((body.load != Wrench::default()).then_some(Edit::Load(id, body.load)));
        }
        edits.extend(state.joints.filled().filter_map(|slot| {
            let joint = state
                .joints
                .get(slot)?
                .continuing(&state.joints.state(slot)?);
            Some(Edit::Joint(JointId(slot), Some(Box::new(joint))))
        }));
        let grips = (0..).map(GripId).zip(state.grips);
        edits.extend(grips.filter_map(|(id, grip)| Some(Edit::Grip(id, grip?))));
        edits.push(Edit::KeepOuts(state.keep_outs.regions.clone()));
        edits
    }

    /// The seconds in a tissue step, and the newest patches, if there is tissue. This allocates.
    pub fn tissue_patches(&self) -> Option<(f64, Answer)> {
        let patches = &self.state.patches;
        self.has_tissue()
            .then(|| (patches.period(), patches.newest()))
    }

    /// Makes the world feel a tissue that is not stepped here. This allocates.
    pub fn set_tissue_patches(&mut self, period: f64, answer: &Answer) {
        self.state.patches = ContactPatches::new(period, answer);
    }

    /// What a patch must name to act on the body that is in a slot now.
    pub fn patch_target(&self, id: BodyId) -> Option<PatchTarget> {
        self.body(id).map(|_| self.state.patch_target(id.0))
    }
}
