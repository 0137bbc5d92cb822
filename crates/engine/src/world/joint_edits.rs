//! Checks the joints after a list of edits, and rebuilds the mechanisms that it changed.

use super::body::Body;
use super::joints::Joints;
use super::{BodyId, Edit, JointId, Refusal, World};
use crate::collision::Work;
use crate::math::Pose;

impl World {
    /// Once the edits are exchanged: whether they change which bodies are jointed, or how.
    pub(super) fn rebuilds(&self, edits: &[Edit]) -> bool {
        let joints = &self.state.joints;
        edits.iter().any(|edit| match edit {
            Edit::Joint(id, before) => joints.is_rebuilt(*id, before.as_deref()),
            Edit::Body(id, _) => joints.topology.joints_of(id.0).next().is_some(),
            _ => false,
        })
    }

    pub(super) fn rebuild_joints(&mut self) -> Result<(), Refusal> {
        let state = &mut self.state;
        if let Some(joint) = state.joints.find_unsound(&state.bodies) {
            return Err(Refusal::Disjointed(joint));
        }
        state.joints.rebuild(
            &state.bodies[..super::MAX_BODIES],
            &mut state.neighbours.exemptions,
        );
        Ok(())
    }

    /// Visits each joint that the exchanged edits replace or move, saying whether it is new.
    pub(super) fn each_edited_joint(
        &mut self,
        edits: &[Edit],
        mut visit: impl FnMut(&mut Joints, &[Body], usize, bool),
    ) {
        let (joints, bodies) = (&mut self.state.joints, &self.state.bodies);
        for edit in edits {
            if let Edit::Joint(id, old) = edit {
                visit(joints, bodies, id.0, joints.is_rebuilt(*id, old.as_deref()));
            }
            let next =
                |joints: &Joints, index| joints.topology.joints_of(edit.placed()?).nth(index);
            for index in 0.. {
                let Some(slot) = next(joints, index) else {
                    break;
                };
                visit(joints, bodies, slot, false);
            }
        }
    }

    /// Reads the edited joints, and refuses any that is left broken.
    pub(super) fn settle_joints(&mut self, edits: &[Edit]) -> Result<(), Refusal> {
        self.each_edited_joint(edits, |joints, bodies, slot, new| {
            joints.settle(slot, bodies, new)
        });
        let (mut broken, mut edited) = (None, false);
        self.each_edited_joint(edits, |joints, bodies, slot, _| {
            broken = broken.or(joints.is_broken(slot, bodies).then_some(slot));
            edited = true;
        });
        // A gear slips just as well when only the axis that it follows is moved.
        let (joints, bodies) = (&self.state.joints, &self.state.bodies);
        let follows = |slot| {
            joints
                .get(slot)
                .is_some_and(|it| it.gearings().next().is_some())
        };
        let mut followers = joints
            .filled()
            .take_while(|_| edited)
            .filter(|&slot| follows(slot));
        let broken = broken.or_else(|| followers.find(|&slot| joints.is_broken(slot, bodies)));
        broken.map_or(Ok(()), |slot| Err(Refusal::Disjointed(JointId(slot))))
    }

    /// Whether a body has a joint, or had one before the exchanged edits.
    fn has_had_joints(&self, slot: usize, edits: &[Edit]) -> bool {
        let had = |edit: &Edit| matches!(edit, Edit::Joint(_, Some(old)) if old.bodies.contains(&Some(BodyId(slot))));
        self.state.joints.topology.joints_of(slot).next().is_some() || edits.iter().any(had)
    }

    /// Proves apart the bodies below `extent` that were spared collision by a joint, and now are not.
    pub(super) fn prove_unjointed(
        &mut self,
        (edits, extent): (&[Edit], usize),
        spare_pairs: &mut usize,
        sure: &dyn Fn(BodyId, &Pose) -> bool,
        work: &mut Work,
    ) -> Result<(), Refusal> {
        let placed = |slot: usize| edits.iter().any(|edit| edit.placed() == Some(slot));
        for slot in 0..extent {
            if placed(slot) || !self.has_had_joints(slot, edits) {
                continue;
            }
            work.add(self.state.neighbours.extent() as u64 / 4);
            for other in self.state.neighbours.unpaired_neighbours(slot) {
                if !(placed(other)
                    || self.state.is_exempt([slot, other])
                    || self.state.neighbours.ignored.holds([slot, other]))
                {
                    *spare_pairs = spare_pairs
                        .checked_sub(1)
                        .ok_or(Refusal::Crowded(BodyId(slot)))?;
                    let is_sure = |it: usize| sure(BodyId(it), &self.state.bodies[it].state.pose);
                    if is_sure(slot) && is_sure(other) {
                        continue;
                    }
                    super::apply::prove_pair(
                        &self.state,
                        &mut self.clearance_query,
                        [slot, other],
                        work,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Brings pairs, grips and sleep into line with joints that were rebuilt.
    pub(super) fn take_up_joints(&mut self, edits: &[Edit], extent: usize) {
        self.each_edited_joint(edits, |joints, _, slot, new| {
            if new {
                joints.forget_loads(slot);
                joints.set_opening(slot, None);
            }
        });
        for slot in 0..extent {
            if self.has_had_joints(slot, edits) {
                self.state.neighbours.review(slot);
                self.sleep.wake(&mut self.state, slot);
                if self.state.joints.topology.mechanism(slot) == slot {
                    self.count_hands(slot);
                }
            }
        }
    }
}
