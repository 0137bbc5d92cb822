//! Sleeping and waking of bodies, and grouping the awake ones into islands.

use serde::{Deserialize, Serialize};

use super::body::{Role, coasting};
use super::state::State;
use super::{Drive, MAX_BODIES, Motion};
use crate::geometry::Sets;
use crate::haptics::Order;
use crate::math::Twist;

/// An island sleeps when no point of it has strayed this share of the skin
const STILL: f64 = 0.2;
/// for this many seconds.
const SLEEP_AFTER: f64 = 0.25;

/// An awake body. These sort by island, and those islands that a hand holds come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Awake {
    pub(super) free: bool,
    /// The island's lowest slot.
    pub(super) island: usize,
    pub(super) body: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sleep {
    /// The bodies that the next tick looks at, and that the last one may have changed.
    pub(super) listed: Vec<usize>,
    #[serde(skip)]
    pub(super) islands: Vec<Awake>,
    #[serde(skip)]
    groups: Sets,
    #[serde(skip)]
    held: Vec<bool>,
}

impl Sleep {
    pub(super) fn new() -> Self {
        Self {
            listed: Vec::with_capacity(MAX_BODIES),
            islands: Vec::with_capacity(MAX_BODIES),
            groups: Sets::with_capacity(MAX_BODIES),
            held: Vec::with_capacity(MAX_BODIES),
        }
    }

    /// Lists a body, and wakes all that fell asleep with it.
    pub(super) fn wake(&mut self, state: &mut State, mut slot: usize) {
        loop {
            let body = &mut state.bodies[slot];
            let slept = std::mem::take(&mut body.state.asleep);
            body.state.out_of_reach = false;
            (body.rest.since, body.rest.seconds) = (body.state.pose, 0.0);
            if !std::mem::replace(&mut body.rest.listed, true) {
                self.listed.push(slot);
            }
            slot = body.rest.next;
            if !slept || !state.bodies[slot].state.asleep {
                return;
            }
        }
    }

    /// Wakes the sleepers that a body touches. One that is driven also wakes those in its way,
    /// since it would lose a tick in waiting for them.
    pub(super) fn wake_around(&mut self, state: &mut State, slot: usize) {
        self.wake_jointed(state, slot);
        let mut cursor = state.neighbours.next_pair(slot, None);
        while let Some(pair) = cursor {
            let other = state.neighbours.other(pair, slot);
            let (body, sleeper) = (&state.bodies[slot], &state.bodies[other]);
            // The contacts of a sleeper on a fixed body may have been evicted.
            let in_way = body.role == Role::Fixed
                || body.role == Role::Driven
                    && body
                        .bounds(&coasting(body, state.period), state.skin)
                        .overlaps(&sleeper.ahead);
            if sleeper.state.asleep && (in_way || state.neighbours.manifold(pair).is_some()) {
                self.wake(state, other);
            }
            cursor = state.neighbours.next_pair(slot, cursor);
        }
    }

    /// Wakes a link's next, and so in turn its whole mechanism; or the links that a body carries.
    fn wake_jointed(&mut self, state: &mut State, slot: usize) {
        for index in 0.. {
            let (joints, topology) = (&state.joints, &state.joints.topology);
            let link = match topology.is_link(slot) {
                true => (index == 0).then(|| topology.next_link(slot)),
                false => (topology.joints_of(slot).nth(index))
                    .and_then(|it| topology.owner(joints.get(it)?)),
            };
            let Some(link) = link else { return };
            if state.bodies[link].state.asleep || !state.bodies[link].rest.listed {
                self.wake(state, link);
            }
        }
    }

    /// Takes the bodies that have stopped off the list.
    pub(super) fn prune(&mut self, state: &mut State) {
        self.listed.retain(|&slot| {
            let body = &mut state.bodies[slot];
            // Zero seconds marks a body that was changed since it was last stepped.
            body.rest.listed =
                body.rest.seconds == 0.0 || !(body.state.asleep || body.role == Role::Fixed);
            body.rest.listed
        });
    }

    /// Gives each listed body its role, waking what the moving ones touch.
    pub(super) fn assign_roles(&mut self, state: &mut State, period: f64) {
        let mut next = 0;
        while let Some(&slot) = self.listed.get(next) {
            next += 1;
            state.count_settling(slot, period);
            let role = role(state, slot);
            let body = &mut state.bodies[slot];
            body.role = role;
            if role == Role::Fixed {
                (body.lagging, body.turn, body.stall) = Default::default();
            }
            (body.state.blocked, body.state.rolled_back) = (false, false);
            body.rest.seconds += period;
            if role == Role::Fixed {
                (body.state.velocity, body.state.contacts) = (Twist::default(), 0);
            } else {
                self.wake_around(state, slot);
            }
        }
        self.listed.sort_unstable();
    }

    /// Joins the moving bodies that are jointed or touch, or whose bounds say that they may during this tick.
    pub(super) fn form_islands(&mut self, state: &State) {
        let moves = |slot: usize| state.bodies[slot].role != Role::Fixed;
        self.groups.reset(self.listed.len());
        for (place, &slot) in self
            .listed
            .iter()
            .enumerate()
            .filter(|&(_, &slot)| moves(slot))
        {
            let (joints, topology) = (&state.joints, &state.joints.topology);
            let ends = topology
                .joints_of(slot)
                .filter_map(|it| joints.get(it))
                .flat_map(|it| it.bodies);
            let carriers = ends
                .flatten()
                .map(|id| id.0)
                .filter(|&it| state.bodies[it].role == Role::Driven);
            for other in carriers
                .chain([topology.next_link(slot)])
                .filter(|&it| it != slot)
            {
                if let Ok(other_place) = self.listed.binary_search(&other) {
                    self.groups.join(place, other_place);
                }
            }
            for pair in state.neighbours.pairs_of(slot) {
                let other = state.neighbours.other(pair, slot);
                if other > slot
                    && moves(other)
                    && let Ok(other_place) = self.listed.binary_search(&other)
                    && state.may_touch(pair)
                {
                    self.groups.join(place, other_place);
                }
            }
        }
        self.held.clear();
        self.held.resize(self.listed.len(), false);
        for (place, &slot) in self.listed.iter().enumerate() {
            self.held[self.groups.find(place)] |= state.bodies[slot].held_by != 0;
        }
        self.islands.clear();
        for (place, &body) in self
            .listed
            .iter()
            .enumerate()
            .filter(|&(_, &slot)| moves(slot))
        {
            let name = self.groups.find(place);
            self.islands.push(Awake {
                free: !self.held[name],
                island: self.listed[name],
                body,
            });
        }
        self.islands.sort_unstable();
    }
}

fn role(state: &State, slot: usize) -> Role {
    let body = &state.bodies[slot];
    match body.motion() {
        Some(Motion::Kinematic) if body.drive != Drive::default() => Role::Driven,
        Some(Motion::Dynamic) if body.moved_by != 0 => {
            let massless = state.moves(slot).all(|grip| grip.order == Order::First);
            if massless {
                Role::Massless
            } else {
                Role::Inertial
            }
        }
        Some(Motion::Dynamic) if body.settling > 0.0 => Role::Massless,
        Some(Motion::Dynamic) if !body.parks => Role::Inertial,
        _ => Role::Fixed,
    }
}

/// Puts an island to sleep if it has been still for long enough.
pub(super) fn try_sleep(state: &mut State, island: &[Awake], arrived: bool) {
    let mut drowsy = true;
    for &Awake { body: slot, .. } in island {
        let body = &mut state.bodies[slot];
        let strayed = body.size_of(&body.step_between(&body.rest.since, &body.state.pose));
        body.turn.waits = false;
        // With nothing to stop it, the slowest drift is real.
        let drifts = body.state.contacts == 0 && body.size_of(&body.state.velocity) > 1e-9;
        if strayed > STILL * state.skin
            || drifts
            || !arrived
            || f64::from(body.turn.waited) * state.period > SLEEP_AFTER / 2.0
            || body.held_by != 0
            || body.role == Role::Driven
        {
            (body.rest.since, body.rest.seconds) = (body.state.pose, state.period);
        }
        drowsy &= body.rest.seconds > SLEEP_AFTER;
    }
    if drowsy {
        fall_asleep(state, island);
    }
}

pub(super) fn fall_asleep(state: &mut State, island: &[Awake]) {
    for (sleeper, next) in island.iter().zip(island.iter().cycle().skip(1)) {
        let body = &mut state.bodies[sleeper.body];
        (body.state.asleep, body.state.velocity, body.rest.next) =
            (true, Twist::default(), next.body);
    }
}
