//! Each tick's work on keep-out regions: finds the bodies that tools carry, and raises, grows and
//! withdraws their barriers.

use super::ids::{MAX_BARRIERS, is_barrier};
use super::keep_out::{Barrier, KeepOuts};
use super::state::State;
use super::{GripId, KeepOut, MAX_BODIES, MAX_GRIPS, Motion, World};
use crate::collision::Work;
use crate::haptics::fixtures::Region;
use crate::math::{Twist, Vector};

/// The work that a tick may spend on growing and withdrawing barriers, about 0.5 ms.
const UPKEEP: u64 = 50_000;
/// A body is near a region when its bounding sphere comes within this many skins.
const NEAR: f64 = 5.0;
/// The time constant, in seconds, with which a removed region lets go of a hand that presses on it.
const RELEASE: f64 = 0.1;
/// The least speed at which it withdraws, in m/s, so that the release ends.
const CREEP: f64 = 0.02;
/// The seconds for which a body still counts as carried once it has left the tool, as one that
/// bounces on a tray does.
const GRACE: f64 = 0.25;

impl World {
    /// Says which tool is in the hand that makes a grab, so that its regions stop what is grabbed.
    pub(crate) fn share_hand(&mut self, grab: GripId, tool: Option<GripId>) {
        self.state.keep_outs.carried.tool_of_grab[grab.0] = tool;
    }

    /// Brings the barriers up to date with the regions and with what the tools carry.
    pub(super) fn review_keep_outs(&mut self) {
        self.state.find_carried();
        let mut work = Work::capped(UPKEEP);
        for index in 0..self.state.keep_outs.barriers.len() {
            let Some(mut barrier) = self.state.keep_outs.barriers[index] else {
                continue;
            };
            if self.state.review(&mut barrier, &mut work) {
                self.state.keep_outs.barriers[index] = Some(barrier);
                continue;
            }
            if self.state.neighbours.manifold(barrier.pair).is_some() {
                self.sleep.wake(&mut self.state, barrier.body);
            }
            self.state.remove_barrier(index);
        }
        let barriers = &mut self.state.keep_outs.barriers;
        let used = barriers.iter().rposition(Option::is_some);
        barriers.truncate(used.map_or(0, |last| last + 1));
    }
}

impl State {
    /// Gives a body a barrier for each of its regions that `step` could take it to. `None` means
    /// that work or space ran out, and that the body must not move.
    pub(super) fn raise_barriers(
        &mut self,
        body: usize,
        step: &Twist,
        work: &mut Work,
    ) -> Option<()> {
        let tools = self.keep_outs.carried.tools(body);
        if tools == 0 {
            return Some(());
        }
        let reach = self.bodies[body].arm + step.linear.norm() + NEAR * self.skin;
        let pivot = self.bodies[body].pivot();
        for index in 0..self.keep_outs.regions.len() {
            let KeepOut { region, tools: of } = self.keep_outs.regions[index];
            if tools & of != 0 && region.distance(&pivot) < reach {
                work.add(self.keep_outs.barriers.len() as u64 / 8);
                let mut known = self.keep_outs.barriers.iter().flatten();
                if !known.any(|it| it.body == body && it.region == region && !it.is_released()) {
                    self.raise_barrier(body, region, work)?;
                }
            }
        }
        for barrier in self.keep_outs.barriers.iter_mut().flatten() {
            if barrier.body == body && barrier.extend_plane(&pivot, reach) {
                barrier.build(&mut self.bodies, self.skin);
                self.neighbours.forget_candidates(barrier.pair);
            }
        }
        Some(())
    }

    fn raise_barrier(&mut self, body: usize, region: Region, work: &mut Work) -> Option<()> {
        let KeepOuts {
            barriers,
            clearance_query,
            ..
        } = &mut self.keep_outs;
        let index = (barriers.iter().position(Option::is_none)).unwrap_or(barriers.len());
        (index < MAX_BARRIERS).then_some(())?;
        let mut barrier = Barrier::new([body, MAX_BODIES + index], region);
        let fits = barrier.fit(&mut self.bodies, self.skin, clearance_query, work);
        (!work.is_spent()).then_some(())?;
        if fits {
            barrier.pair = self.neighbours.pair_with_barrier(body, barrier.slot)?;
            barriers.resize(barriers.len().max(index + 1), None);
            barriers[index] = Some(barrier);
        }
        Some(())
    }

    /// Removes the barriers of a body that has been placed elsewhere or taken away.
    pub(super) fn remove_barriers(&mut self, body: usize) {
        for index in 0..self.keep_outs.barriers.len() {
            if self.keep_outs.barriers[index].is_some_and(|it| it.body == body) {
                self.remove_barrier(index);
            }
        }
    }

    fn remove_barrier(&mut self, index: usize) {
        if let Some(barrier) = self.keep_outs.barriers[index].take() {
            self.neighbours.remove(barrier.pair);
        }
    }

    /// Grows or withdraws a barrier, and returns whether it is still needed.
    fn review(&mut self, barrier: &mut Barrier, work: &mut Work) -> bool {
        // Shapes are not stored, so a world that was read back has none yet.
        if self.bodies[barrier.slot].barrier.is_none() {
            barrier.build(&mut self.bodies, self.skin);
        }
        let tools = self.keep_outs.carried.tools(barrier.body);
        let applies = |it: &KeepOut| it.region == barrier.region && it.tools & tools != 0;
        if barrier.is_released() || !self.keep_outs.regions.iter().any(applies) {
            return self.release(barrier, tools, work);
        }
        let body = &self.bodies[barrier.body];
        if barrier.region.distance(&body.pivot()) > body.arm + NEAR * self.skin {
            return false;
        }
        let clearance_query = &mut self.keep_outs.clearance_query;
        if body.rest.listed && barrier.grow(&mut self.bodies, self.skin, clearance_query, work) {
            self.neighbours.forget_contacts(barrier.pair);
        }
        true
    }

    /// Withdraws a barrier whose region has gone from the hand that presses on it, and returns
    /// whether it is still needed.
    fn release(&mut self, barrier: &mut Barrier, tools: u64, work: &mut Work) -> bool {
        let Some(stretch) = self.longest_stretch(tools) else {
            return false;
        };
        let contacts = self.neighbours.manifold_mut(barrier.pair);
        let Some(manifold) = contacts.filter(|it| it.contacts.iter().any(|it| it.is_loaded()))
        else {
            // A tool with mass takes a while to catch up with the barrier.
            barrier.unloaded = barrier.unloaded.map(|seconds| seconds + self.period);
            return barrier.unloaded.is_some_and(|seconds| seconds < RELEASE);
        };
        barrier.unloaded = Some(0.0);
        let distance = (stretch / (self.period + RELEASE) + CREEP) * self.period;
        let force: Vector = manifold.contacts.iter().map(|it| it.load.force).sum();
        let shift = force.try_normalize(0.0).unwrap_or_default() * -distance;
        let clearance_query = &mut self.keep_outs.clearance_query;
        let moved = barrier.shift(&shift, &mut self.bodies, self.skin, clearance_query, work);
        for contact in &mut manifold.contacts {
            contact.gap += match moved {
                true => -contact.normal.dot(&shift),
                false => distance,
            };
        }
        moved || barrier.shrink(distance, &mut self.bodies, self.skin)
    }

    /// How far the springs of these tools' hands are stretched, if any has a hand.
    fn longest_stretch(&self, tools: u64) -> Option<f64> {
        let held = (self.grips.iter().zip(&self.hands).enumerate())
            .filter(|(slot, _)| tools >> self.keep_outs.carried.tool_of(*slot) & 1 == 1);
        let stretches = held.filter_map(|(_, (grip, hand))| {
            let (grip, hand) = grip.as_ref().zip(hand.as_ref())?;
            let body = &self.bodies[grip.body.0];
            let mut stretch = Twist::between(&(body.state.pose * grip.anchor), &hand.pose);
            stretch.angular *= f64::from(grip.gains.angular_stiffness > 0.0);
            Some(body.size_of(&stretch))
        });
        stretches.reduce(f64::max)
    }

    pub(super) fn find_carried(&mut self) {
        let regions = self.keep_outs.regions.iter();
        let restricted = regions.fold(0, |tools, it| tools | it.tools);
        for grip in (0..MAX_GRIPS).filter(|_| restricted != 0) {
            let tool = restricted & 1 << self.keep_outs.carried.tool_of(grip);
            if let Some(grip) = self.grips[grip].filter(|_| tool != 0) {
                self.search_from(grip.body.0, tool);
            }
        }
        let (carried, period) = (&mut self.keep_outs.carried, self.period);
        carried.listed.retain_mut(|(body, grace)| {
            let found = std::mem::take(&mut carried.found[*body]);
            *grace = if found == 0 { *grace - period } else { GRACE };
            if found != 0 || *grace <= 0.0 {
                carried.tools[*body] = found;
            }
            *grace > 0.0
        });
    }

    fn search_from(&mut self, held: usize, tool: u64) {
        self.mark_mechanism(held, tool);
        while let Some(body) = self.keep_outs.carried.pending.pop() {
            // What stands on the ground is pushed and not borne, or a touch would take in a pile.
            let is_grounded = |(pair, _)| {
                let other = self.neighbours.other(pair, body);
                !is_barrier(other) && self.bodies[other].motion() != Some(Motion::Dynamic)
            };
            let topology = &self.joints.topology;
            if topology.mechanism(body) != topology.mechanism(held)
                && self.touching(body).any(is_grounded)
            {
                continue;
            }
            let mut cursor = self.neighbours.next_pair(body, None);
            while let Some(pair) = cursor {
                let slot = self.neighbours.other(pair, body);
                let other = &self.bodies[slot];
                let is_loose =
                    other.motion() == Some(Motion::Dynamic) && other.moved_by == 0 && !other.parks;
                // Once carried, a body stays so while it is near, though a region may part the two.
                if is_loose
                    && (self.neighbours.manifold(pair).is_some()
                        || self.keep_outs.carried.tools[slot] & tool != 0)
                {
                    self.mark_mechanism(slot, tool);
                }
                cursor = self.neighbours.next_pair(body, cursor);
            }
        }
    }

    fn mark_mechanism(&mut self, body: usize, tool: u64) {
        let carried = &mut self.keep_outs.carried;
        if carried.found[body] & tool != 0 {
            return;
        }
        for link in self.joints.topology.links(body) {
            if carried.found[link] | carried.tools[link] == 0 {
                carried.listed.push((link, GRACE));
            }
            carried.found[link] |= tool;
            carried.pending.push(link);
        }
    }
}
