//! The thread that waits for the disk, so that the recorder need not.

use std::io;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::thread::{Builder, JoinHandle};

pub(super) struct Syncer {
    asked: SyncSender<()>,
    /// Taken once it has failed.
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Syncer {
    pub(super) fn start(
        mut sync: impl FnMut() -> io::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        let (asked, asks) = sync_channel(1);
        let thread = Builder::new().name("syncer".into());
        let thread = Some(thread.spawn(move || asks.iter().try_for_each(|()| sync()))?);
        Ok(Self { asked, thread })
    }

    /// Has all that is written by now synced soon. It never waits, and tells of an earlier failure.
    pub(super) fn ask(&mut self) -> io::Result<()> {
        match self.asked.try_send(()) {
            Err(TrySendError::Disconnected(())) => outcome(self.thread.take()),
            // A sync that has yet to begin covers this too.
            _ => Ok(()),
        }
    }

    /// Waits for the syncs that were asked for. The system tells of a failure only once.
    pub(super) fn finish(self) -> io::Result<()> {
        drop(self.asked);
        outcome(self.thread)
    }
}

fn outcome(thread: Option<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    let joined = thread.and_then(|it| it.join().ok());
    joined.unwrap_or_else(|| Err(io::Error::other("it could not be synced")))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_stalled_disk_holds_nobody_up_and_what_came_meanwhile_is_synced_after() {
        let ((began, beginnings), (release, releases)) = (channel(), channel());
        let sync = move || {
            began.send(()).unwrap();
            releases.recv().unwrap()
        };
        let mut syncer = Syncer::start(sync).unwrap();
        syncer.ask().unwrap();
        beginnings.recv().unwrap();
        (0..10).for_each(|_| syncer.ask().unwrap());
        (0..2).for_each(|_| release.send(Ok(())).unwrap());
        syncer.finish().unwrap();
        assert_eq!(beginnings.iter().count(), 1);
    }

    #[test]
    fn a_failure_is_told_while_the_recording_runs() {
        let mut syncer = Syncer::start(|| Err(io::ErrorKind::StorageFull.into())).unwrap();
        let failure = std::iter::repeat_with(|| syncer.ask()).find_map(Result::err);
        assert_eq!(failure.unwrap().kind(), io::ErrorKind::StorageFull);
        assert!(syncer.finish().is_err());
    }
}
