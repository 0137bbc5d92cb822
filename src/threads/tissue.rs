//! The thread that steps the tissue.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Builder, JoinHandle, sleep};
use std::time::{Duration, Instant};

use tangere_engine::realtime::Queues;
use tangere_engine::tissue::TissueJob;

/// The physics thread wakes nobody, so jobs are polled for: this often while they keep coming,
const BUSY_POLL: Duration = Duration::from_micros(250);
/// and this often once there has been none for as long as `IDLE_AFTER`.
const IDLE_POLL: Duration = Duration::from_millis(10);
const IDLE_AFTER: Duration = Duration::from_millis(100);

/// Runs the engine's tissue jobs. Dropping this stops it.
pub(crate) struct TissueThread {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl TissueThread {
    /// The thread calls `settle` first.
    pub(crate) fn start(
        queues: Arc<Queues>,
        settle: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        // There is only ever this one, so neither queue fills.
        queues.jobs_back.force_push(TissueJob::new());
        let thread = Builder::new().name("tissue".into()).spawn(move || {
            settle();
            let mut last = Instant::now();
            while !stopped.load(Ordering::Relaxed) {
                let Some(mut job) = queues.jobs_out.pop() else {
                    sleep(if last.elapsed() < IDLE_AFTER {
                        BUSY_POLL
                    } else {
                        IDLE_POLL
                    });
                    continue;
                };
                job.run();
                queues.jobs_back.force_push(job);
                last = Instant::now();
            }
        })?;
        Ok(Self {
            stop,
            thread: Some(thread),
        })
    }
}

impl Drop for TissueThread {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        // A panic has already printed itself.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
