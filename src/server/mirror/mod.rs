//! A copy of the world's state, updated from the physics thread's change log, so that no query ever
//! reaches that thread.

pub(super) mod contact_events;
pub(super) mod history;

use std::collections::BTreeMap;
use std::sync::Arc;

use tangere_engine::realtime::{Queues, Record, TickRecord};
use tangere_engine::world::{
    BodyId, BodyState, ContactReport, Drive, IgnoredPair, JointId, JointState, MAX_BODIES,
    MAX_JOINTS,
};

use self::contact_events::Pairs;
use self::history::PoseHistory;
use super::catalog::Catalog;
use super::monitor::times::Times;

/// The world as one tick left it, and how the ticks have kept time.
pub(crate) struct Mirror {
    pub(super) catalog: Arc<Catalog>,
    pub(super) counters: TickRecord,
    /// Each slot's state, and the tick that last changed it.
    bodies: Vec<(BodyState, u64)>,
    joints: Vec<(JointState, u64)>,
    /// By slot. Only those of kinematic bodies mean anything.
    pub(super) drives: Vec<Drive>,
    pub(super) contacts: Vec<ContactReport>,
    pub(super) pairs: Pairs,
    /// The pairs that still pass through each other.
    pub(super) ignored: Arc<[IgnoredPair]>,
    pub(super) pose_history: PoseHistory,
    /// The last tick before which some ticks went unrecorded.
    pub(super) gap: u64,
    pub(super) work: Times,
    pub(super) cpu: Times,
    pub(super) lateness: Times,
    pub(super) missed: u64,
    /// The catalog of the change now in flight, for the tick that accepts it.
    staged: Option<Arc<Catalog>>,
    /// The records of a tick that is still being written.
    unclosed: Vec<Record>,
}

impl Mirror {
    pub(super) fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            counters: TickRecord::default(),
            bodies: vec![Default::default(); MAX_BODIES],
            joints: vec![Default::default(); MAX_JOINTS],
            drives: vec![Drive::default(); MAX_BODIES],
            contacts: Vec::new(),
            pairs: Pairs::default(),
            ignored: Arc::default(),
            pose_history: PoseHistory::new(),
            gap: 0,
            work: Times::new("tick_seconds", "How long ticks took."),
            cpu: Times::new("tick_cpu_seconds", "The processor time that ticks took."),
            lateness: Times::new("tick_lateness_seconds", "How late ticks began."),
            missed: 0,
            staged: None,
            unclosed: Vec::new(),
        }
    }

    pub(super) fn state(&self, body: BodyId) -> &BodyState {
        &self.bodies[body.0].0
    }

    pub(super) fn changed_after(&self, body: BodyId, tick: u64) -> bool {
        self.bodies[body.0].1 > tick
    }

    pub(super) fn joint(&self, joint: JointId) -> &JointState {
        &self.joints[joint.0].0
    }

    pub(super) fn joint_changed_after(&self, joint: JointId, tick: u64) -> bool {
        self.joints[joint.0].1 > tick
    }

    /// Names and states must change in the same tick, or a body would show under another's name.
    pub(super) fn stage(&mut self, catalog: Arc<Catalog>) {
        self.staged = Some(catalog);
    }

    /// Reads what the physics thread has written so far.
    pub(super) fn catch_up(&mut self, queues: &Queues) {
        for record in (0..queues.change_log.len()).map_while(|_| queues.change_log.pop()) {
            match record {
                Record::Tick(counters) => self.close(counters),
                Record::Restart { .. } => self.unclosed = vec![record],
                _ => self.unclosed.push(record),
            }
        }
        while let Some(timing) = queues.timings.pop() {
            self.work.record(timing.work);
            self.cpu.record(timing.cpu);
            self.lateness.record(timing.lateness);
            self.missed = timing.missed;
        }
    }

    fn close(&mut self, counters: TickRecord) {
        self.counters = counters;
        let tick = counters.tick;
        if let Some(next) = self.staged.take_if(|it| it.revision == counters.revision) {
            let last = std::mem::replace(&mut self.catalog, next);
            let left = |body: BodyId| match body.soft_index() {
                Some(_) => !Arc::ptr_eq(&self.catalog.soft_bodies, &last.soft_bodies),
                None => !self.catalog.continues(&last, body),
            };
            self.pairs.part(tick, left);
            self.contacts
                .retain(|contact| !contact.bodies.into_iter().any(left));
        }
        if !counters.paused {
            self.contacts.clear();
        }
        let (mut woke, mut ignored, mut waypoints) = (false, None, Vec::new());
        for record in self.unclosed.drain(..) {
            match record {
                Record::Body(body, state) if self.bodies[body.0].0 != state => {
                    woke |= self.bodies[body.0].0.asleep && !state.asleep;
                    if state.out_of_reach && !self.bodies[body.0].0.out_of_reach {
                        let body = &*self.catalog.name(body);
                        tracing::warn!(body, "a body was stopped as it left the scene");
                    }
                    self.bodies[body.0] = (state, tick);
                }
                Record::Drive(body, drive) => self.drives[body.0] = drive,
                Record::Joint(joint, state) if self.joints[joint.0].0 != state => {
                    self.joints[joint.0] = (state, tick)
                }
                Record::Contact(contact) => self.contacts.push(contact),
                Record::Waypoint(body, pose) => waypoints.push((body, pose)),
                Record::Restart { after_loss: true } => self.gap = tick,
                Record::Ignoring => ignored = Some(BTreeMap::new()),
                Record::Ignored(pairs) => (ignored.get_or_insert_default())
                    .extend(pairs.unpack().map(|pair| (pair.bodies, pair))),
                _ => {}
            }
        }
        if let Some(ignored) = ignored {
            self.ignored = ignored.into_values().collect();
        }
        (self.pose_history).note(
            &self.catalog,
            counters,
            (&self.bodies, &self.joints),
            &waypoints,
        );
        let sleeps = |body: BodyId| self.bodies.get(body.0).is_some_and(|it| it.0.asleep);
        if !counters.paused {
            let in_order = |&ContactReport { bodies: [a, b], .. }| [a.min(b), a.max(b)];
            let mut reported: Vec<_> = self.contacts.iter().map(in_order).collect();
            reported.sort_unstable();
            reported.dedup();
            let name = |body| self.catalog.name(body);
            self.pairs.step(tick, &reported, sleeps, name);
        }
        if woke {
            self.pairs.wake(sleeps);
        }
    }
}
