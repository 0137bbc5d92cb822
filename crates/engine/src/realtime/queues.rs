//! The bounded, preallocated queues to and from the physics thread, and their messages.

use std::sync::Arc;
use std::time::Duration;

use crossbeam::queue::ArrayQueue;
use serde::{Deserialize, Serialize};

use super::port::Port;
use super::{MAX_DEVICES, Record, RecordingQueue};
use crate::haptics::Gains;
use crate::tissue::TissueJob;
use crate::world::{Edit, GripId, MAX_BODIES, Refusal, World};

/// The queues between the physics thread and the rest of the server.
pub struct Queues {
    pub ports: [Port; MAX_DEVICES],
    /// One change at a time, so that a tick's work stays bounded.
    pub changes: ArrayQueue<Change>,
    pub outcomes: ArrayQueue<Outcome>,
    /// The tissue's next step, on its way to be run and back.
    pub jobs_out: ArrayQueue<TissueJob>,
    pub jobs_back: ArrayQueue<TissueJob>,
    pub change_log: ArrayQueue<Record>,
    pub timings: ArrayQueue<Timing>,
    /// A queue to record in, and those that were closed, to be dropped off the physics thread.
    pub recording_queues: ArrayQueue<Arc<RecordingQueue>>,
    pub spent_recording_queues: ArrayQueue<Arc<RecordingQueue>>,
}

impl Queues {
    pub fn new() -> Self {
        Self {
            ports: std::array::from_fn(|_| Port {
                device_input: ArrayQueue::new(1),
                output: ArrayQueue::new(1),
                sent: ArrayQueue::new(64),
            }),
            changes: ArrayQueue::new(1),
            outcomes: ArrayQueue::new(1),
            jobs_out: ArrayQueue::new(1),
            jobs_back: ArrayQueue::new(1),
            change_log: ArrayQueue::new(8 * MAX_BODIES),
            timings: ArrayQueue::new(8192),
            recording_queues: ArrayQueue::new(1),
            spent_recording_queues: ArrayQueue::new(2),
        }
    }
}

/// The settings of a tool that may change while it is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retuning {
    pub gains: Gains,
    pub weight_compensation: f64,
}

/// A change to the running world. Each one accepted makes a new revision.
#[derive(Serialize, Deserialize)]
pub enum Change {
    /// All of these or none.
    Edit {
        edits: Vec<Edit>,
        tunings: Vec<(GripId, Retuning)>,
    },
    Pause(bool),
    Replace(Box<World>),
}

/// A change on its way back, with whatever it displaced, to be dropped off the physics thread.
pub struct Outcome {
    pub spent: Change,
    /// The first tick to feel the change.
    pub result: Result<u64, Refusal>,
}

/// How one tick kept time.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// From its deadline to its start.
    pub lateness: Duration,
    pub work: Duration,
    /// The part of `work` in which the thread had its core.
    pub cpu: Duration,
    /// Deadlines skipped since the thread began.
    pub missed: u64,
}
