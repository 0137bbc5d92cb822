//! The gRPC services, and the threads that they run on.
//!
//! - `physics` ticks.
//! - `devices` owns the sockets, and answers each sample on arrival.
//! - `scene` runs every other call, and keeps the mirror of the world.
//! - `web` serves browsers and the metrics, if it is asked for.
//! - Workers of low priority do whatever has no bound: reading meshes, building trees, queries.

pub(crate) mod access;
mod catalog;
pub(crate) mod delay_study;
mod haptics;
mod mirror;
mod monitor;
mod recordings;
pub(crate) mod relay;
mod roster;
mod scene;
mod start;
mod studies;
mod teleoperation;
#[cfg(test)]
mod tests;
mod transport;
mod web;
mod workers;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use access::{Access, Gate};
use catalog::Catalog;
pub(crate) use haptics::declaration::carriable_stiffness;
use mirror::Mirror;
pub(crate) use recordings::offline::OfflineRecording;
use recordings::store::RecordingStore;
use roster::Roster;
pub(crate) use start::Server;
pub(crate) use tangere_client::transport::Address;
use tangere_engine::realtime::Queues;
use tangere_engine::tissue::SharedTissue;
use tangere_scene::import::InputError;
use tonic::Status;
pub(crate) use web::{HostName, page_missing};

use crate::threads::Privileges;

/// How to serve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Options {
    pub(crate) listen: Vec<Address>,
    /// Where to serve the workbench and the metrics, and further names to answer to there.
    pub(crate) http: Option<Address>,
    pub(crate) http_hosts: Vec<HostName>,
    /// Ticks a second.
    pub(crate) rate: f64,
    pub(crate) realtime: bool,
    pub(crate) core: Option<usize>,
    pub(crate) keepalive: Duration,
    pub(crate) access: Access,
    /// The folder of the recordings that clients start, and a file to record in from the start.
    pub(crate) recordings: PathBuf,
    pub(crate) record: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: vec![Address::Tcp("127.0.0.1:50051".to_owned())],
            http: None,
            http_hosts: Vec::new(),
            rate: 1000.0,
            realtime: true,
            core: None,
            keepalive: Duration::from_secs(10),
            access: Access::default(),
            recordings: "recordings".into(),
            record: None,
        }
    }
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(
        "cannot listen on {0}: {1}; choose another address with --listen, or whichever flag gave this one"
    )]
    Listen(Address, io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] io::Error),
}

/// What the services have in common.
struct Shared {
    queues: Arc<Queues>,
    gate: Arc<Gate>,
    rate: f64,
    privileges: Privileges,
    roster: Roster,
    recordings: RecordingStore,
    /// The newest accepted revision. It is apart from the mirror, whose lock the `devices` thread
    /// must never wait for.
    catalog: Mutex<Arc<Catalog>>,
    mirror: Mutex<Mirror>,
    /// Present in a relay, whose catalog is there.
    relay_state: Option<Arc<relay::RelayState>>,
    /// The running world's.
    tissue: Mutex<Option<Arc<SharedTissue>>>,
    stopping: tokio::sync::watch::Sender<bool>,
}

impl Shared {
    fn catalog(&self) -> Arc<Catalog> {
        match &self.relay_state {
            Some(relay_state) => relay_state.catalog(),
            None => locked(&self.catalog).clone(),
        }
    }

    fn tissue(&self) -> Option<Arc<SharedTissue>> {
        locked(&self.tissue).clone()
    }

    /// The world as the newest tick left it.
    fn mirror(&self) -> MutexGuard<'_, Mirror> {
        let mut mirror = locked(&self.mirror);
        mirror.catch_up(&self.queues);
        mirror
    }

    async fn stopped(&self) {
        // The sender is `self`'s own, so the wait cannot fail.
        let _ = self.stopping.subscribe().wait_for(|&it| it).await;
    }

    /// Gives up `work` if the server is told to stop.
    async fn until_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        tokio::select! {
            biased;
            () = self.stopped() => Err(stopping()),
            result = work => result,
        }
    }
}

fn stopping() -> Status {
    Status::unavailable("the server is shutting down")
}

/// What a client is told of a panic.
fn failed() -> Status {
    Status::internal("the call failed; see the server's log")
}

/// A panic in one call must not take all later calls with it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
