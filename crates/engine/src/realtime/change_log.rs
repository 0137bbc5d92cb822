//! The change log: the bodies, joints and contacts that each tick changed, for the mirror.

use crossbeam::queue::ArrayQueue;
use serde::{Deserialize, Serialize};

use crate::math::Pose;
use crate::world::{
    BodyId, BodyState, ContactReport, Drive, IgnoredPair, JointId, JointState, MAX_BODIES, World,
};

/// One entry of the log. A tick's bodies, joints and contacts come first, then its `Tick`.
#[derive(Clone, Copy, Debug)]
pub enum Record {
    /// Forget the unclosed records before this one. The state of every body follows.
    Restart {
        /// Whether ticks went unrecorded because the log was full.
        after_loss: bool,
    },
    Body(BodyId, BodyState),
    /// Follows the state of a kinematic body.
    Drive(BodyId, Drive),
    Joint(JointId, JointState),
    Contact(ContactReport),
    /// A pose that a tool passed through during the tick.
    Waypoint(BodyId, Pose),
    /// The pairs that do not collide are now those that follow.
    Ignoring,
    Ignored(IgnoredPairs),
    Tick(TickRecord),
}

/// Packed many to a record, so that a scene's maximum fits in the log.
#[derive(Clone, Copy, Debug)]
pub struct IgnoredPairs([Option<([u16; 2], bool)>; 20]);

impl IgnoredPairs {
    fn pack(pairs: impl Iterator<Item = IgnoredPair>) -> impl Iterator<Item = Self> {
        let mut pairs = pairs.map(|it| (it.bodies.map(|id| id.0 as u16), it.until_apart));
        let batches = std::iter::repeat_with(move || Self(std::array::from_fn(|_| pairs.next())));
        batches.take_while(|batch| batch.0[0].is_some())
    }

    pub fn unpack(self) -> impl Iterator<Item = IgnoredPair> {
        let pair = |(slots, until_apart): ([u16; 2], bool)| IgnoredPair {
            bodies: slots.map(|slot| BodyId(slot.into())),
            until_apart,
        };
        self.0.into_iter().flatten().map(pair)
    }
}

/// The counters as a tick left them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TickRecord {
    pub tick: u64,
    /// The ticks that were not paused.
    pub steps: u64,
    pub revision: u64,
    pub paused: bool,
    /// The ticks in which a budget stopped some body short.
    pub exhausted: u64,
    /// The ticks in which some state was not finite.
    pub rollbacks: u64,
}

/// Writes the log, and restarts it when the reader has fallen behind.
pub(super) struct ChangeLogWriter {
    restart: Option<Record>,
    /// How many ignored pairs were last written. Between restarts they only get fewer.
    ignored: usize,
}

impl ChangeLogWriter {
    /// More contacts than this in one tick would leave no room for the next.
    const MAX_CONTACTS: usize = 2 * MAX_BODIES;

    pub(super) fn new() -> Self {
        Self {
            restart: Some(Record::Restart { after_loss: false }),
            ignored: 0,
        }
    }

    /// Makes the next tick write every body.
    pub(super) fn restart(&mut self) {
        self.restart
            .get_or_insert(Record::Restart { after_loss: false });
    }

    /// Whether the last tick did not fit.
    pub(super) fn has_lost(&self) -> bool {
        matches!(self.restart, Some(Record::Restart { after_loss: true }))
    }

    /// Costs nothing for bodies that sleep, except on a restart.
    pub(super) fn write(
        &mut self,
        change_log: &ArrayQueue<Record>,
        world: &World,
        edited: impl Iterator<Item = BodyId>,
        tick: TickRecord,
    ) {
        let body = |id| {
            let joints = world
                .owned_joints(id)
                .filter_map(|it| Some(Record::Joint(it, world.joint(it)?)));
            world
                .body(id)
                .map(|state| Record::Body(id, state))
                .into_iter()
                .chain(world.drive_of(id).map(|it| Record::Drive(id, it)))
                .chain(joints)
        };
        let push = |record| change_log.push(record).is_ok();
        let bodies_fit = match self.restart {
            Some(Record::Restart { after_loss: true }) if change_log.len() > MAX_BODIES => return,
            Some(restart) => push(restart) && (0..MAX_BODIES).map(BodyId).flat_map(body).all(push),
            None if tick.paused => edited.flat_map(body).all(push),
            None => edited
                .chain(world.changed_bodies())
                .flat_map(body)
                .all(push),
        };
        // A paused world's contacts are those of its last step, and the reader has them.
        let contacts = if tick.paused { 0 } else { Self::MAX_CONTACTS };
        let ignored = std::mem::replace(&mut self.ignored, world.count_ignored());
        let known = self.restart.is_none() && ignored == self.ignored;
        let pairs = IgnoredPairs::pack(world.ignored()).map(Record::Ignored);
        let mut waypoints = world.waypoints().iter().filter(|_| !tick.paused);
        let all_fit = bodies_fit
            && waypoints.all(|&(id, pose)| push(Record::Waypoint(id, pose)))
            && (known || [Record::Ignoring].into_iter().chain(pairs).all(push))
            && world
                .contacts()
                .take(contacts)
                .map(Record::Contact)
                .all(push)
            && push(Record::Tick(tick));
        self.restart = (!all_fit).then_some(Record::Restart { after_loss: true });
    }
}
