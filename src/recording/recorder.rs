//! The thread that empties a recording's queues and writes them to a file.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{Builder, JoinHandle, sleep};
use std::time::{Duration, Instant};

use crossbeam::queue::SegQueue;
use tangere_engine::realtime::{Change, Input, Queues, Record, RecordingQueue};

use tangere_proto::EpisodeMark;

use super::sink::Sink;
use super::transcript::{Note, Taken, Transcript};
use crate::threads::survive_file_limit;

/// How often the queues are read.
const POLL: Duration = Duration::from_millis(10);
/// A killed server loses about this much.
const FLUSH: Duration = Duration::from_millis(200);
/// A first guess at the bytes that the engine takes: in all, and for each body.
const ROOM: [usize; 2] = [32 << 10, 1 << 10];
/// Enough for a copy of the engine.
const STACK: usize = 16 << 20;

/// A recording, running or ended. Dropping it ends it.
pub(crate) struct Recorder {
    /// Weak, so that the large queues are freed when the recording ends.
    queue: Weak<RecordingQueue>,
    notes: Sender<Note>,
    progress: Arc<Progress>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Progress {
    begun: AtomicBool,
    error: OnceLock<String>,
    /// For the next tick that is written.
    marks: SegQueue<EpisodeMark>,
}

impl Recorder {
    /// Records the engine behind `queues` from its next tick. `scene` describes it as it stands,
    /// and no change may be sent to it until this [has begun](Self::has_begun). The writing thread
    /// calls `on_start` first.
    pub(crate) fn start(
        file: File,
        (queues, period): (Arc<Queues>, f64),
        scene: Note,
        on_start: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        survive_file_limit();
        let queue = Arc::new(RecordingQueue::new());
        let bodies = scene.change.entered.len();
        (queue.room).force_push(room(ROOM[0] + ROOM[1] * bodies));
        let (notes, noted) = mpsc::channel();
        let progress = Arc::new(Progress::default());
        let writer = Writer {
            queue: queue.clone(),
            queues: queues.clone(),
            noted,
            progress: progress.clone(),
        };
        let thread = Builder::new()
            .name("recorder".into())
            .stack_size(STACK)
            .spawn(move || {
                on_start();
                if let Err(error) = writer.write(file, period, scene) {
                    tracing::error!(%error, "the recording has stopped");
                    writer.progress.error.get_or_init(|| error.to_string());
                }
            })?;
        let recorder = Self {
            queue: Arc::downgrade(&queue),
            notes,
            progress,
            thread,
        };
        while queues.spent_recording_queues.pop().is_some() {}
        queues.recording_queues.force_push(queue);
        Ok(recorder)
    }

    /// Whether its first state is in the file, or it has ended without one.
    pub(crate) fn has_begun(&self) -> bool {
        self.progress.begun.load(Ordering::Acquire) || !self.is_running()
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.thread.is_finished()
    }

    /// Whether the writer is far behind.
    pub(crate) fn is_behind(&self) -> bool {
        self.is_running() && self.queue.upgrade().is_some_and(|it| it.is_half_full())
    }

    /// Why it ended by itself.
    pub(crate) fn error(&self) -> Option<&str> {
        self.progress.error.get().map(String::as_str)
    }

    /// Must come before each change is sent to the engine.
    pub(crate) fn note(&self, mut note: Note, change: &Change) {
        note.include(change);
        // It fails only if the recording has ended.
        let _ = self.notes.send(note);
    }

    /// Begins or ends an episode. It is in the file once this [has no marks](Self::has_marks).
    pub(crate) fn mark(&self, mark: EpisodeMark) {
        self.progress.marks.push(mark);
    }

    pub(crate) fn has_marks(&self) -> bool {
        self.is_running() && !self.progress.marks.is_empty()
    }

    /// Asks for the end. The file is complete when this is no longer running.
    pub(crate) fn stop(&self) {
        self.queue.upgrade().inspect(|queue| queue.close());
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Filled with ones: pages of zeros would first be mapped, slowly, on the physics thread.
fn room(bytes: usize) -> Vec<u8> {
    vec![1; bytes]
}

/// Why a recording ended by itself.
#[derive(Debug, thiserror::Error)]
enum Stopped {
    #[error(
        "its file cannot be written: {0}; what came before is kept; make room, and start another"
    )]
    Disk(#[from] io::Error),
    #[error(
        "ticks came faster than they could be written; what came before is kept; \
         use a faster disk, or fewer moving bodies"
    )]
    Overrun,
}

struct Writer {
    queue: Arc<RecordingQueue>,
    queues: Arc<Queues>,
    noted: Receiver<Note>,
    progress: Arc<Progress>,
}

impl Writer {
    fn write(&self, file: File, period: f64, mut scene: Note) -> Result<(), Stopped> {
        let sink = Sink::new(file)?;
        let Some(engine) = self.stored_engine() else {
            return Ok(sink.finish()?);
        };
        let mut transcript = Transcript::begin(sink, period, engine, &mut scene)?;
        let (mut scene, mut inputs, mut results) = (Some(scene), Vec::new(), Vec::new());
        let mut flushed: Option<Instant> = None;
        loop {
            // Read first, so that all that came before the end is written.
            let (closed, overrun) = (self.queue.is_closed(), self.queue.is_overrun());
            let taken =
                Vec::from_iter((0..self.queue.inputs.len()).map_while(|_| self.queue.inputs.pop()));
            let mut waiting = taken
                .iter()
                .filter(|it| matches!(it, Input::Tick { .. }))
                .count();
            for input in taken {
                let Input::Tick { stamp, accepted } = input else {
                    inputs.push(input);
                    continue;
                };
                self.take_results(&mut results);
                // A mark belongs to the present, which the ticks that wait are before.
                waiting -= 1;
                let marks =
                    std::iter::from_fn(|| (waiting == 0).then(|| self.progress.marks.pop())?);
                transcript.write(Taken {
                    stamp,
                    note: scene.take().or_else(|| self.take_note(accepted?)),
                    inputs: &inputs,
                    marks: marks.collect(),
                    results: &results,
                })?;
                inputs.clear();
                if flushed.is_none_or(|flushed| flushed.elapsed() >= FLUSH) {
                    transcript.sink.flush()?;
                    flushed = Some(Instant::now());
                    self.progress.begun.store(true, Ordering::Release);
                }
            }
            if closed || overrun {
                transcript.sink.finish()?;
                return if overrun {
                    Err(Stopped::Overrun)
                } else {
                    Ok(())
                };
            }
            sleep(POLL);
        }
    }

    /// `None` if the recording was stopped first.
    fn stored_engine(&self) -> Option<Vec<u8>> {
        loop {
            match self.queue.engine.pop() {
                Some(Ok(engine)) => return Some(engine),
                Some(Err(small)) => drop(self.queue.room.force_push(room(4 * small.len()))),
                None if self.queue.is_closed() => return None,
                None => sleep(POLL / 10),
            }
        }
    }

    fn take_results(&self, results: &mut Vec<Record>) {
        results.clear();
        while !matches!(results.last(), Some(Record::Tick(_)))
            && let Some(record) = self.queue.results.pop()
        {
            results.push(record);
        }
    }

    fn take_note(&self, accepted: bool) -> Option<Note> {
        let mut note = self.noted.try_recv().ok()?;
        note.change.refused = !accepted;
        Some(note)
    }
}

impl Drop for Writer {
    /// Frees the queues here if the engine hands them back in time. Otherwise the next start does.
    fn drop(&mut self) {
        self.queue.close();
        sleep(POLL);
        while self.queues.spent_recording_queues.pop().is_some() {}
    }
}
