//! Serves gRPC on every address of a server, behind its gate.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_stream::StreamExt;
use tonic::service::Routes;

use super::listen::Listener;
use crate::server::access::Gate;
use crate::server::{Address, Options, StartError};

/// What HTTP/2 lets one connection open. A client holds further calls back without a word, so this
/// is above the gate's default, which refuses them.
const MAX_STREAMS: u32 = 128;
const MAX_HEADER_BYTES: u32 = 16 << 10;
/// A connection that breaks HTTP/2's rules on so many streams is closed.
const MAX_BROKEN_STREAMS: usize = 1024;
/// How long a client that does not read can delay the end.
const GRACE: Duration = Duration::from_millis(500);
/// How often the files of certificates and tokens are looked at.
const REFRESH: Duration = Duration::from_millis(250);

/// The bound sockets.
pub(crate) struct GrpcListeners {
    pub(crate) gate: Arc<Gate>,
    /// With hosts resolved, and ports of 0 filled in.
    pub(crate) addresses: Vec<Address>,
    pub(crate) health_address: Option<Address>,
    listeners: Vec<Listener>,
    probes: Option<Listener>,
    keepalive: Duration,
}

impl GrpcListeners {
    pub(crate) fn bind(options: &Options) -> Result<Self, StartError> {
        let gate = Gate::new(&options.access)?;
        let bound = options.listen.iter().map(|it| Listener::bind(it, &gate));
        let (listeners, addresses) = bound.collect::<Result<_, _>>()?;
        let probes = options.access.health_listen.as_ref();
        let probes = probes.map(|it| Listener::bind(it, &Gate::for_probes()));
        let (probes, health_address) = probes.transpose()?.unzip();
        Ok(Self {
            gate,
            addresses,
            health_address,
            listeners,
            probes,
            keepalive: options.keepalive,
        })
    }

    /// Serves `routes`, and `health` to probes, until `stopping` is set. A failure sets it.
    /// Handshakes and the reading of files are done `offload`.
    pub(crate) async fn serve(
        self,
        [routes, health]: [Routes; 2],
        offload: Handle,
        stopping: watch::Sender<bool>,
    ) {
        let stopped = || {
            let mut stopping = stopping.subscribe();
            async move { drop(stopping.wait_for(|&it| it).await) }
        };
        let builder = tonic::transport::Server::builder()
            .http2_keepalive_interval(Some(self.keepalive))
            .http2_keepalive_timeout(Some(self.keepalive))
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            .http2_max_local_error_reset_streams(Some(MAX_BROKEN_STREAMS))
            .max_concurrent_streams(MAX_STREAMS);
        let mut serving = JoinSet::new();
        let listeners = self.listeners.into_iter().map(|it| (it, routes.clone()));
        for (listener, routes) in listeners.chain(self.probes.zip(Some(health))) {
            let (builder, offload, stop) = (builder.clone(), offload.clone(), stopped());
            serving.spawn(async move {
                let service = listener.gate().guard(routes.prepare());
                let incoming = listener.incoming(&["h2"], &offload)?;
                let incoming = incoming.map(io::Result::Ok);
                let served = builder.serve_with_incoming_shutdown(service, incoming, stop);
                served.await.map_err(io::Error::other)
            });
        }
        tokio::select! {
            () = stopped() => {}
            () = keep_fresh(&self.gate, &offload) => {}
            Some(Ok(Err(error))) = serving.join_next() => tracing::error!(%error, "cannot serve"),
        }
        stopping.send_replace(true);
        if timeout(GRACE, serving.join_all()).await.is_err() {
            tracing::debug!("closing connections that are still open");
        }
    }
}

async fn keep_fresh(gate: &Arc<Gate>, offload: &Handle) {
    loop {
        sleep(REFRESH).await;
        let gate = gate.clone();
        // A panic has already printed itself.
        let _ = offload.spawn_blocking(move || gate.refresh()).await;
    }
}
