//! Applies edits to a running world, all or none.

use std::mem::swap;

use super::state::State;
use super::{BodyId, Drive, Edit, Grip, GripId, Motion, Refusal, World};
use crate::collision::{COINCIDENT, ClearanceQuery, TOUCHING, Work};
use crate::haptics::Hand;
use crate::math::{Pose, Twist};

/// The work allowed to prove a list of edits, about 0.6 ms.
const PROOF: u64 = 60_000;

impl Edit {
    /// The body that this edit sets down somewhere, or takes away.
    pub(super) fn placed(&self) -> Option<usize> {
        match self {
            Self::Body(id, _) | Self::Place(id, ..) => Some(id.0),
            _ => None,
        }
    }

    /// Once exchanged, whether it has taken one of these bodies out of its slot.
    fn evicted_one_of(&self, bodies: &[BodyId]) -> bool {
        matches!(self, Self::Body(id, Some(_)) if bodies.contains(id))
    }
}

pub(super) fn prove_pair(
    state: &State,
    clearance_query: &mut ClearanceQuery,
    slots: [usize; 2],
    work: &mut Work,
) -> Result<(), Refusal> {
    let (ids, bodies) = (slots.map(BodyId), slots.map(|slot| &state.bodies[slot]));
    let Some([first, second]) = state.fits.shapes(&state.bodies, slots) else {
        return Ok(());
    };
    // A fit was proven apart as it was made, which takes longer than a tick has.
    if let Some(fit) = state.fits.of(slots).filter(|it| {
        it.relieved
            .shapes
            .iter()
            .any(|it| std::ptr::eq(&**it, first))
    }) {
        let [ours, theirs] = fit.bodies.map(|id| &state.bodies[id.0]);
        let stands = theirs.state.pose * fit.drawn;
        if ours.size_of(&ours.step_between(&ours.state.pose, &stands)) < 1e-3 * COINCIDENT {
            return Ok(());
        }
    }
    let (mut shapes, mut poses) = ([first, second], bodies.map(|body| &body.state.pose));
    if first.radius() > second.radius() {
        shapes.reverse();
        poses.reverse();
    }
    match clearance_query.measure(shapes, poses, TOUCHING * state.skin, work) {
        Some(_) => Err(Refusal::Crossed(ids)),
        None if work.is_spent() => Err(Refusal::Unproven(ids)),
        None => Ok(()),
    }
}

impl World {
    /// Applies all the edits, in order, or none. Its work is capped like a tick's.
    pub fn apply(&mut self, edits: &mut [Edit]) -> Result<(), Refusal> {
        self.apply_within(edits, &|_, _| false, &mut Work::capped(PROOF))
    }

    /// Two bodies that are both `sure` of their poses are taken to be apart.
    pub fn apply_within(
        &mut self,
        edits: &mut [Edit],
        sure: &dyn Fn(BodyId, &Pose) -> bool,
        work: &mut Work,
    ) -> Result<(), Refusal> {
        let mut done = 0;
        let exchanged = edits
            .iter_mut()
            .try_for_each(|edit| self.exchange(edit).map(|()| done += 1));
        let (edits, rebuilds) = (&mut edits[..done], exchanged.is_ok());
        let (rebuilds, before) = (
            rebuilds && self.rebuilds(edits),
            self.state.joints.topology.extent(),
        );
        self.each_edited_joint(edits, |joints, _, slot, _| joints.begin(slot));
        let outcome = exchanged.and_then(|()| {
            let (mut extent, mut spare_pairs) = (0, self.state.neighbours.spare_pairs());
            if rebuilds {
                self.rebuild_joints()?;
                extent = before.max(self.state.joints.topology.extent());
            }
            self.settle_joints(edits)?;
            self.prove_apart(edits, &mut spare_pairs, sure, work)?;
            self.prove_fits(edits, work)?;
            self.prove_unjointed((edits, extent), &mut spare_pairs, sure, work)?;
            (0..done).for_each(|index| self.take_up(&edits[index], &edits[index + 1..]));
            if rebuilds {
                self.take_up_joints(edits, extent);
            }
            Ok(())
        });
        if outcome.is_err() {
            // What was exchanged once can be exchanged back, and was sound then.
            edits
                .iter_mut()
                .rev()
                .for_each(|edit| _ = self.exchange(edit));
            _ = rebuilds.then(|| self.rebuild_joints());
            self.each_edited_joint(edits, |joints, bodies, slot, _| {
                joints.roll_back(slot, bodies)
            });
        }
        outcome
    }

    /// Sets down a body of a new world, where it already stands. Its joints are not read again.
    pub(super) fn enter(&mut self, placing: Edit) -> Result<(), Refusal> {
        let (edits, mut spare_pairs) = ([placing], self.state.neighbours.spare_pairs());
        let mut work = Work::capped(u64::MAX);
        self.prove_apart(&edits, &mut spare_pairs, &|_, _| false, &mut work)?;
        self.take_up(&edits[0], &[]);
        Ok(())
    }

    /// Swaps an edit's value with the world's.
    pub(super) fn exchange(&mut self, edit: &mut Edit) -> Result<(), Refusal> {
        // A paused world takes no step that would renew them.
        self.stepper.speculations.clear();
        let (id, needs) = match *edit {
            Edit::Gravity(ref mut gravity) => {
                swap(gravity, &mut self.state.gravity);
                return Ok(());
            }
            Edit::KeepOuts(ref mut regions) => {
                swap(regions, &mut self.state.keep_outs.regions);
                return Ok(());
            }
            Edit::Fits(ref mut fits) => {
                swap(fits, &mut self.state.fits);
                return Ok(());
            }
            Edit::Joint(id, ref mut joint) => {
                return self
                    .state
                    .joints
                    .exchange(id, joint)
                    .ok_or(Refusal::Disjointed(id));
            }
            Edit::Load(id, _) | Edit::Grip(_, Grip { body: id, .. }) => (id, Some(Motion::Dynamic)),
            Edit::Drive(id, _) => (id, Some(Motion::Kinematic)),
            Edit::Body(id, _) | Edit::Place(id, ..) | Edit::Material(id, _) => (id, None),
        };
        let body = self.state.bodies[..super::MAX_BODIES]
            .get_mut(id.0)
            .ok_or(Refusal::Unsuitable(id))?;
        let suits = body
            .motion()
            .is_some_and(|motion| needs.is_none_or(|needs| needs == motion));
        match edit {
            Edit::Body(_, model) => *model = body.replace(model.take()),
            Edit::Place(_, pose, velocity) if suits => {
                swap(pose, &mut body.state.pose);
                swap(velocity, &mut body.state.velocity);
            }
            Edit::Material(_, material) if suits => swap(material, &mut body.material),
            Edit::Load(_, load) if suits => swap(load, &mut body.load),
            Edit::Drive(_, drive) if suits => swap(drive, &mut body.drive),
            Edit::Grip(..) if suits => {}
            _ => return Err(Refusal::Unsuitable(id)),
        }
        Ok(())
    }

    fn prove_apart(
        &mut self,
        edits: &[Edit],
        spare_pairs: &mut usize,
        sure: &dyn Fn(BodyId, &Pose) -> bool,
        work: &mut Work,
    ) -> Result<(), Refusal> {
        let state = &self.state;
        let bounds = |slot: usize| state.bodies[slot].bounds(&Twist::default(), state.skin);
        for (index, slot) in edits
            .iter()
            .enumerate()
            .filter_map(|(index, edit)| Some((index, edit.placed()?)))
        {
            // The broad phase does not yet know where this list's other bodies are.
            let earlier = edits[..index]
                .iter()
                .filter_map(Edit::placed)
                .filter(|&other| other != slot);
            let own = bounds(slot);
            for other in state
                .neighbours
                .near(slot, own)
                .chain(earlier.filter(|&other| bounds(other).overlaps(&own)))
            {
                let ids = [BodyId(slot), BodyId(other)];
                if state.is_exempt([slot, other])
                    || (state.neighbours.ignored.holds([slot, other])
                        && !edits.iter().any(|edit| edit.evicted_one_of(&ids)))
                {
                    continue;
                }
                *spare_pairs = spare_pairs.checked_sub(1).ok_or(Refusal::Crowded(ids[0]))?;
                if !ids
                    .iter()
                    .all(|&id| sure(id, &state.bodies[id.0].state.pose))
                {
                    prove_pair(state, &mut self.clearance_query, [slot, other], work)?;
                }
            }
        }
        Ok(())
    }

    /// Updates the broad phase, grips and sleep state after an accepted edit.
    fn take_up(&mut self, edit: &Edit, later: &[Edit]) {
        let id = match *edit {
            Edit::Gravity(_) => {
                for slot in 0..self.state.bodies.len() {
                    if self.state.bodies[slot].state.asleep {
                        self.sleep.wake(&mut self.state, slot);
                    }
                }
                return;
            }
            Edit::KeepOuts(_) => return,
            Edit::Fits(ref before) => return self.take_up_fits(before),
            Edit::Grip(id, grip) => {
                // It is refused only if the list goes on to remove the body.
                let _ = self.set_grip(id, Some(grip));
                return;
            }
            Edit::Joint(id, _) => {
                let ends = self
                    .state
                    .joints
                    .get(id.0)
                    .map_or([None; 2], |it| it.bodies);
                ends.iter()
                    .flatten()
                    .for_each(|end| self.sleep.wake(&mut self.state, end.0));
                return;
            }
            Edit::Body(id, _)
            | Edit::Place(id, ..)
            | Edit::Material(id, _)
            | Edit::Load(id, _)
            | Edit::Drive(id, _) => id,
        };
        if edit.evicted_one_of(&[id]) {
            self.state.neighbours.ignored.forget(id.0);
        }
        self.sleep.wake_around(&mut self.state, id.0);
        self.sleep.wake(&mut self.state, id.0);
        let body = &mut self.state.bodies[id.0];
        let motion = body.motion();
        // A body that is set down starts afresh, unless the list goes on to say otherwise.
        if matches!(edit, Edit::Body(..))
            && !later
                .iter()
                .any(|edit| matches!(edit, Edit::Load(other, _) if *other == id))
        {
            body.load = Default::default();
        }
        if edit.placed().is_some()
            && !later
                .iter()
                .any(|edit| matches!(edit, Edit::Drive(other, _) if *other == id))
        {
            body.drive = Drive::Velocity(body.state.velocity);
        }
        if edit.placed().is_some() {
            (body.trust, body.bracing, body.state.contacts) = (f64::INFINITY, 0.0, 0);
            body.linear_step = 0.0;
            body.state.placements += 1;
            body.refilled |= edit.evicted_one_of(&[id]);
            (body.strain, body.surge, body.spin_change, body.energy_gain) = Default::default();
            (body.was_held, body.settling) = (false, 0.0);
            let may_park = body.parks || body.pinned || body.home().is_some();
            let (bounds, size) = (body.bounds(&Twist::default(), self.state.skin), body.arm);
            self.state.remove_barriers(id.0);
            self.state
                .neighbours
                .enter(id.0, bounds, size, motion != Some(Motion::Static));
            if may_park {
                self.count_hands(id.0);
            }
        }
        // The edit now holds the body that was there before, whose grips go with it.
        if matches!(edit, Edit::Body(_, Some(_))) {
            for slot in 0..self.state.grips.len() {
                if self.state.grips[slot].is_some_and(|grip| grip.body == id) {
                    self.change_grip(slot, None, None);
                }
            }
        }
    }

    /// Fills, changes or empties a grip's slot. Its hand stays on it unless it is emptied.
    pub fn set_grip(&mut self, id: GripId, grip: Option<Grip>) -> Result<(), Refusal> {
        if let Some(Grip { body, .. }) = grip
            && self.state.bodies.get(body.0).and_then(|body| body.motion()) != Some(Motion::Dynamic)
        {
            return Err(Refusal::Unsuitable(body));
        }
        if let Some(&hand) = self.state.hands.get(id.0) {
            self.change_grip(id.0, grip, grip.and(hand));
        }
        Ok(())
    }

    /// Says where the hand on a grip is, until further notice; `None` lets go.
    pub fn drive(&mut self, id: GripId, hand: Option<Hand>) {
        let hand = self.or_resting(id, hand);
        match (self.grip(id).copied(), self.state.hands.get(id.0)) {
            (Some(grip), Some(before)) if before.is_some() != hand.is_some() => {
                self.change_grip(id.0, Some(grip), hand)
            }
            (Some(_), _) => self.state.hands[id.0] = hand,
            (None, _) => {}
        }
    }

    pub(super) fn change_grip(&mut self, slot: usize, grip: Option<Grip>, hand: Option<Hand>) {
        let before = std::mem::replace(&mut self.state.grips[slot], grip);
        self.state.hands[slot] = hand;
        self.state.gripped |= 1 << slot;
        if grip.is_none() {
            self.state.gripped &= !(1 << slot);
            self.state.hand_paths[slot] = None;
        }
        if hand.is_none() || before.map(|it| it.body) != grip.map(|it| it.body) {
            (self.state.dampers[slot], self.state.resting_hands[slot]) = (None, None);
        }
        for Grip { body, .. } in before.into_iter().chain(grip) {
            self.count_hands(body.0);
            self.sleep.wake(&mut self.state, body.0);
        }
    }

    /// Tells each link of a body's mechanism which hands hold it, and which hold any link.
    pub(super) fn count_hands(&mut self, body: usize) {
        let State {
            bodies,
            grips,
            hands,
            joints,
            ..
        } = &mut self.state;
        let topology = &joints.topology;
        topology
            .links(body)
            .for_each(|link| (bodies[link].held_by, bodies[link].is_tool) = (0, false));
        let stays =
            (topology.links(body)).any(|it| bodies[it].pinned || bodies[it].home().is_some());
        let (mut moved_by, mut parks) = (0, stays);
        for (slot, grip) in grips.iter().enumerate() {
            let ours = |grip: &Grip| topology.mechanism(grip.body.0) == topology.mechanism(body);
            if let Some(grip) = grip.filter(ours) {
                let hand = u64::from(hands[slot].is_some()) << slot;
                bodies[grip.body.0].held_by |= hand;
                bodies[grip.body.0].is_tool |= grip.parks;
                (moved_by, parks) = (moved_by | hand, parks || grip.parks);
            }
        }
        // A mechanism that stood still would be left behind by what carries it.
        let parks = parks && !topology.is_carried(body);
        for link in topology.links(body) {
            (bodies[link].moved_by, bodies[link].parks) = (moved_by, parks);
        }
    }
}
