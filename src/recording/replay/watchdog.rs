//! Ends a replay of forged state with an error.
//!
//! The engine trusts its private state, whose lists and indices are too many to check. So a replay
//! runs on a thread of its own, and is given up if it panics, loops or takes too much memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{panic, thread};

use cpu_time::ProcessTime;
use tangere_scene::import::Problem;
use tangere_scene::memory::resident_bytes;

/// The most processor time for one call into the engine. A tick's caps allow a few milliseconds.
const LONGEST_CALL: Duration = Duration::from_secs(2);
/// The most memory, in bytes: in all, and for each byte of the file, since surfaces need trees.
const MOST_MEMORY: [u64; 2] = [512 << 20, 64];
const POLL: Duration = Duration::from_millis(5);

/// Counts the starts and the ends of calls into the engine, so it is odd during one.
#[derive(Clone, Default)]
pub(crate) struct Watchdog(Arc<AtomicU64>);

impl Watchdog {
    /// Runs the replay of a file of so many bytes. After an error the process must end, since the
    /// replay's thread may still run.
    pub(crate) fn run<T: Send + 'static>(
        file_bytes: u64,
        replay: impl FnOnce(Self) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        // A panic becomes one clear error.
        panic::set_hook(Box::new(|panic| tracing::debug!(%panic)));
        let most = MOST_MEMORY[0] + MOST_MEMORY[1] * file_bytes;
        Self::run_within(LONGEST_CALL, most, replay)
    }

    fn run_within<T: Send + 'static>(
        longest_call: Duration,
        most_bytes: u64,
        replay: impl FnOnce(Self) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let forged = |symptom: &str| {
            Problem::new(format!(
                "is damaged or forged: it holds a state that {symptom}; copy it again, or use \
                 `tangere export`"
            ))
        };
        let watchdog = Self::default();
        let calls = watchdog.0.clone();
        let worker = thread::Builder::new().stack_size(16 << 20);
        let worker = (worker.spawn(|| replay(watchdog)))
            .map_err(|error| Problem::new(format!("cannot be replayed: {error}")))?;
        let (mut call, mut began) = (0, ProcessTime::now());
        while !worker.is_finished() {
            thread::sleep(POLL);
            let last = std::mem::replace(&mut call, calls.load(Ordering::Relaxed));
            if last != call {
                began = ProcessTime::now();
            } else if call % 2 == 1 && began.elapsed() > longest_call {
                return Err(forged("the physics never finishes with"));
            }
            if resident_bytes() > most_bytes {
                return Err(forged(&format!("takes over {} MiB", most_bytes >> 20)));
            }
        }
        (worker.join()).map_err(|_| forged("the physics cannot go on from"))
    }

    /// Times a call into the engine.
    pub(super) fn during<T>(&self, call: impl FnOnce() -> T) -> T {
        self.0.fetch_add(1, Ordering::Relaxed);
        let result = call();
        self.0.fetch_add(1, Ordering::Relaxed);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_a_loop_and_a_large_allocation_each_end_in_an_error() {
        let symptom = |most_bytes, panics: bool| {
            let (_running, stop) = std::sync::mpsc::channel::<()>();
            let call = move || {
                assert!(!panics);
                while stop.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {}
            };
            let longest = Duration::from_millis(if panics { 60_000 } else { 100 });
            let ended = Watchdog::run_within(longest, most_bytes, |it| it.during(call));
            ended.unwrap_err().in_file("it".as_ref()).to_string()
        };
        assert!(symptom(u64::MAX, true).contains("cannot go on"));
        assert!(symptom(u64::MAX, false).contains("never finishes"));
        assert!(!cfg!(target_os = "linux") || symptom(1 << 20, false).contains("over 1 MiB"));
    }
}
