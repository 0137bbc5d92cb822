//! Chooses which bodies of an island move in a tick, when not all can. The others wait: they keep
//! their velocities, and stand as walls for those that move.
//!
//! The choice spreads through contacts from what hands hold, or in a free island from the body
//! that has waited longest.

use super::member::Member;
use super::{NOT_A_MEMBER, Stepper};
use crate::world::body::{Role, Turn};
use crate::world::sleep::Awake;
use crate::world::state::State;

/// An island that a hand holds is stepped whole up to this many bodies.
const MOST_HELD: usize = 1024;
/// Of a larger one, only this many of the nearest move, and those that could pin the hand.
const NEAREST: usize = 128;
/// However long they take, this many are stepped.
const FEWEST: f64 = 64.0;
/// A quota grows by this factor in each tick that it suffices.
const RECOVERY: f64 = 1.008;

impl Stepper {
    /// Makes members of the bodies that move, in order of slot, and marks the others as waiting.
    pub(super) fn select(&mut self, state: &mut State, island: &[Awake]) {
        let turns = || island.iter().map(|it| &state.bodies[it.body].turn);
        let least = |of: fn(&Turn) -> Option<f64>| {
            let least = turns().filter_map(of).reduce(f64::min);
            least.filter(|&count| count < island.len() as f64)
        };
        let (quota, affordable) = (least(|it| it.quota), least(|it| it.affordable));
        let [limit, mut nearest] =
            [quota, affordable].map(|it| it.map_or(usize::MAX, |it| it as usize));
        if !island[0].free && island.len() > MOST_HELD {
            nearest = nearest.min(NEAREST);
        }
        let nearest = nearest.min(limit);
        self.members.clear();
        if island.len() <= nearest && turns().all(|it| !it.waits) {
            island.iter().for_each(|it| self.enter(state, it.body));
        } else {
            self.spread(state, island, [nearest, limit]);
            self.members.sort_unstable_by_key(|member| member.slot);
            for (place, member) in self.members.iter().enumerate() {
                self.places[member.slot] = place;
            }
        }
        for &Awake { body, .. } in island {
            let turn = &mut state.bodies[body].turn;
            turn.waits = self.places[body] == NOT_A_MEMBER;
            turn.waited = turn.waited.saturating_add(1) * u32::from(turn.waits);
            turn.crowded = self.members.len() < island.len();
            [turn.quota, turn.affordable] = [quota, affordable].map(|it| Some(it? * RECOVERY));
        }
    }

    /// Steps fewer bodies from the next tick on, if this one `overflowed`, or if its `load`, the
    /// share that it took of the most work that is bearable, was over one.
    pub(super) fn shed(&self, state: &mut State, island: &[Awake], overflowed: bool, load: f64) {
        let count = self.members.len() as f64;
        for awake in island.iter().filter(|_| overflowed || load > 1.0) {
            let turn = &mut state.bodies[awake.body].turn;
            if overflowed {
                turn.quota = Some((count / 2.0).max(1.0));
            }
            if load > 1.0 {
                let fewer = turn.affordable.unwrap_or(count).min(count) / (2.0 * load);
                turn.affordable = Some(fewer.max(FEWEST));
            }
        }
    }

    fn enter(&mut self, state: &State, slot: usize) {
        self.places[slot] = self.members.len();
        self.members.push(Member::new(state, slot));
    }

    /// Chooses breadth first: any body up to `nearest`, then those in the way up to `limit`.
    fn spread(&mut self, state: &State, island: &[Awake], [nearest, limit]: [usize; 2]) {
        let body = |slot: usize| &state.bodies[slot];
        let slots = || island.iter().map(|it| it.body);
        let is_open = |stepper: &Self, slot: usize| {
            stepper.places[slot] == NOT_A_MEMBER
                && island.binary_search_by_key(&slot, |it| it.body).is_ok()
        };
        for slot in slots().filter(|&slot| body(slot).moved_by != 0) {
            self.enter(state, slot);
        }
        if self.members.is_empty() {
            let able = slots().filter(|&slot| !body(slot).turn.waits);
            if let Some(longest) = able.max_by_key(|&slot| body(slot).turn.waited) {
                self.enter(state, longest);
            }
        }
        let mut next = 0;
        while let Some(slot) = self.members.get(next).map(|member| member.slot) {
            next += 1;
            // Jointed bodies move together whatever the limit, or their joints would tear.
            let (joints, topology) = (&state.joints, &state.joints.topology);
            let own = topology.joints_of(slot).filter_map(|it| joints.get(it));
            let ends = own.flat_map(|joint| joint.bodies).flatten().map(|id| id.0);
            for other in ends.chain([topology.next_link(slot)]) {
                if is_open(self, other) {
                    self.enter(state, other);
                }
            }
            for pair in state.neighbours.pairs_of(slot) {
                let (other, count) = (state.neighbours.other(pair, slot), self.members.len());
                if count < limit
                    && is_open(self, other)
                    && !body(other).turn.waits
                    && state.may_touch(pair)
                    && (count < nearest || could_pin(state, pair, slot))
                {
                    self.enter(state, other);
                }
            }
        }
    }
}

/// Whether a moving body's neighbour would be in its way by waiting: because it touches what a hand
/// holds, lies on top, or is being pushed other than down.
fn could_pin(state: &State, pair: usize, moving: usize) -> bool {
    let other = &state.bodies[state.neighbours.other(pair, moving)];
    let down = state.gravity.try_normalize(0.0).unwrap_or_default();
    let offset = other.pivot() - state.bodies[moving].pivot();
    let sign = [-1.0, 1.0][state.neighbours.pair(pair).side_of(moving)];
    let manifold = state.neighbours.manifold(pair);
    let mut forces = (manifold.iter().flat_map(|it| &it.contacts)).map(|it| it.load.force * sign);
    state.bodies[moving].moved_by != 0
        || other.role == Role::Driven
        || offset.dot(&down) < -0.1 * offset.norm()
        || forces.any(|force| force.dot(&down) < 0.5 * force.norm())
}
