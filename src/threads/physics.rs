//! The physics thread, which runs the engine's tick on schedule.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use cpu_time::ThreadTime;
use tangere_engine::realtime::{Engine, Timing};

use super::schedule::Schedule;
use super::system::sleep_until;
use super::{Placement, Privileges, now};

/// The running physics thread. Dropping this stops it.
pub(crate) struct Physics {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    pub(crate) privileges: Privileges,
}

impl Physics {
    /// Starts ticking. The first tick is in the change log when this returns.
    pub(crate) fn start(mut engine: Engine, placement: Placement) -> io::Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let (report, reported) = mpsc::channel();
        let thread = Builder::new().name("physics".into()).spawn(move || {
            let privileges = placement.claim();
            engine.tick(now());
            if report.send(privileges).is_ok() {
                keep_time(&mut engine, &stopped);
            }
        })?;
        Ok(Self {
            stop,
            thread: Some(thread),
            privileges: reported.recv().map_err(io::Error::other)?,
        })
    }

    /// False only if the thread has panicked.
    pub(crate) fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|it| !it.is_finished())
    }
}

impl Drop for Physics {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        // A panic has already printed itself.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn keep_time(engine: &mut Engine, stop: &AtomicBool) {
    let period = Duration::from_secs_f64(engine.period());
    let mut schedule = Schedule::new(now() + period, period);
    let mut wake = schedule.deadline;
    while !stop.load(Ordering::Relaxed) {
        sleep_until(wake);
        let began = now();
        let cpu = ThreadTime::now();
        engine.tick(schedule.stamp(began));
        let cpu = cpu.elapsed();
        let ended = now();
        let lateness = began.saturating_sub(schedule.deadline);
        wake = schedule.advance(began, ended);
        engine.queues().timings.force_push(Timing {
            lateness,
            work: ended.saturating_sub(began),
            cpu,
            missed: schedule.missed,
        });
    }
}
