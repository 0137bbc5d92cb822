//! A thread that does a call's waiting, so that its owner need not.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use super::remote::CONNECT_TIMEOUT;
use super::{Error, Remote};

/// Takes the outcome of the first attempt. Whatever is sent later is ignored.
pub(super) type Started = mpsc::Sender<Result<(), Error>>;

/// Dropping it ends the work.
#[derive(Debug)]
pub(super) struct Background {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Waits until the `work` says whether it has started.
    pub(super) fn start(
        remote: Remote,
        work: impl AsyncFnOnce(&Remote, Started) + Send + 'static,
    ) -> Result<Self, Error> {
        let failed = |cause| Error::unavailable(format!("a thread could not start: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let (runtime, silent) = (runtime.map_err(failed)?, remote.silent());
        let ((started, outcome), (stop, stopped)) = (mpsc::channel(), oneshot::channel());
        let thread = thread::Builder::new()
            .name("tangere-call".to_owned())
            .spawn(move || {
                runtime.block_on(async {
                    tokio::select! {
                        () = work(&remote, started) => {}
                        _ = stopped => {}
                    }
                });
                // A name may still be being looked up.
                runtime.shutdown_background();
            });
        let this = Self {
            stop: Some(stop),
            thread: Some(thread.map_err(failed)?),
        };
        outcome
            .recv_timeout(CONNECT_TIMEOUT)
            .map_err(|_| silent)??;
        Ok(this)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        drop(self.stop.take());
        drop(self.thread.take().map(JoinHandle::join));
    }
}
