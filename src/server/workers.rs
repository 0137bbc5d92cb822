//! A pool of low-priority threads, for work of unbounded length.

use std::io;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tangere_engine::realtime::Change;
use tokio::sync::oneshot;
use tonic::Status;

use crate::threads::{Placement, Role};

#[derive(Clone)]
pub(super) struct Workers {
    placement: Placement,
    /// Trees are built in parallel, and rayon's own pool would use the physics thread's core.
    builders: Arc<ThreadPool>,
}

impl Workers {
    pub(super) fn new(placement: &Placement) -> io::Result<Self> {
        let place = placement.clone();
        let builders = ThreadPoolBuilder::new()
            .thread_name(|_| "builder".to_owned())
            .start_handler(move |_| place.enter(Role::Patient));
        Ok(Self {
            placement: placement.clone(),
            builders: Arc::new(builders.build().map_err(io::Error::other)?),
        })
    }

    /// Runs serial work, which never waits behind a build.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let (sender, result) = oneshot::channel();
        self.spawn(Box::new(|| drop(sender.send(work()))));
        result.await.map_err(|_| super::failed())?
    }

    /// It takes a box, since tokio's task is compiled again for each type of closure.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        let placement = self.placement.clone();
        tokio::task::spawn_blocking(move || {
            placement.enter(Role::Patient);
            work();
        });
    }

    /// Runs work that may use rayon.
    pub(super) async fn build<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let (builders, (sender, result)) = (self.builders.clone(), oneshot::channel());
        let work: Box<dyn FnOnce() + Send> = Box::new(|| drop(sender.send(work())));
        self.spawn(Box::new(move || builders.install(work)));
        result.await.map_err(|_| super::failed())?
    }

    /// Frees a change that has come back. A whole world takes a while.
    pub(super) fn discard(&self, spent: Change) {
        if matches!(spent, Change::Replace(_)) {
            self.builders.spawn(move || drop(spent));
        }
    }
}
