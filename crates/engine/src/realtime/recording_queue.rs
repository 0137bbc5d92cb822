//! The queues that carry each tick's inputs and results to the recording's writer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossbeam::queue::ArrayQueue;

use super::change_log::ChangeLogWriter;
use super::port::Port;
use super::{DeviceInput, Record, TickRecord};
use crate::math::{Pose, Wrench};
use crate::world::{BodyId, World};

/// With one device and a dozen contacts, the writer may fall ten seconds behind at 1 kHz.
const INPUTS: usize = 1 << 15;
const RESULTS: usize = 1 << 18;

/// The queues of one recording. It may skip nothing, so the recording ends if one fills.
pub struct RecordingQueue {
    /// Space in which to store the engine. The recording begins once the engine has fitted.
    pub room: ArrayQueue<Vec<u8>>,
    /// That space on its way back: with the engine in it, or else too small.
    pub engine: ArrayQueue<Result<Vec<u8>, Vec<u8>>>,
    pub inputs: ArrayQueue<Input>,
    pub results: ArrayQueue<Record>,
    closed: AtomicBool,
    overrun: AtomicBool,
}

/// One input of a tick.
// The tick cannot box anything.
#[allow(clippy::large_enum_variant)]
pub enum Input {
    DeviceInput(usize, DeviceInput),
    /// The newest wrench that a port's device was sent, and the greatest force since the last.
    Sent(usize, Wrench, f64, Held),
    Tissue(Arc<crate::tissue::Outcome>),
    /// Closes a tick, all of whose results are queued by now.
    Tick {
        stamp: Duration,
        /// If it took a change, whether the world accepted it.
        accepted: Option<bool>,
    },
}

/// The bodies that a device holds.
#[derive(Clone, Copy)]
pub struct Held {
    pub tool: Option<BodyId>,
    /// With the body's frame, in the hand's, when the spring is slack.
    pub grab: Option<(BodyId, Pose)>,
}

impl RecordingQueue {
    pub fn new() -> Self {
        Self {
            room: ArrayQueue::new(1),
            engine: ArrayQueue::new(1),
            inputs: ArrayQueue::new(INPUTS),
            results: ArrayQueue::new(RESULTS),
            closed: AtomicBool::new(false),
            overrun: AtomicBool::new(false),
        }
    }

    /// Whether an engine with no clock should wait for the writer.
    pub fn is_half_full(&self) -> bool {
        2 * self.inputs.len() > INPUTS || 2 * self.results.len() > RESULTS
    }

    /// Makes the engine hand the queue back.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }

    /// Whether it filled. The ticks that were closed before then are whole.
    pub fn is_overrun(&self) -> bool {
        self.overrun.load(Ordering::Acquire)
    }
}

/// The engine's end of a recording's queues.
pub(super) struct RecordingWriter {
    pub(super) recording_queue: Arc<RecordingQueue>,
    pub(super) log_writer: ChangeLogWriter,
    pub(super) begun: bool,
}

impl RecordingWriter {
    pub(super) fn new(recording_queue: Arc<RecordingQueue>) -> Self {
        Self {
            recording_queue,
            log_writer: ChangeLogWriter::new(),
            begun: false,
        }
    }

    fn is_running(&self) -> bool {
        self.begun && !self.recording_queue.is_overrun()
    }

    pub(super) fn note(&self, input: Input) {
        if self.is_running() && self.recording_queue.inputs.push(input).is_err() {
            self.recording_queue.overrun.store(true, Ordering::Release);
        }
    }

    pub(super) fn note_sent(&self, index: usize, port: &Port, held: impl FnOnce() -> Held) {
        let sent = (0..port.sent.len()).map_while(|_| port.sent.pop());
        let weighed = sent.map(|wrench| (wrench, wrench.force.norm()));
        if let Some((wrench, peak)) = weighed.reduce(|old, new| (new.0, old.1.max(new.1))) {
            self.note(Input::Sent(index, wrench, peak, held()));
        }
    }

    /// Writes a tick's results, and closes it.
    pub(super) fn close_tick(
        &mut self,
        world: &World,
        edited: impl Iterator<Item = BodyId>,
        counters: TickRecord,
        (stamp, accepted): (Duration, Option<bool>),
    ) {
        if self.is_running() {
            (self.log_writer).write(&self.recording_queue.results, world, edited, counters);
            match self.log_writer.has_lost() {
                true => self.recording_queue.overrun.store(true, Ordering::Release),
                false => self.note(Input::Tick { stamp, accepted }),
            }
        }
    }
}
