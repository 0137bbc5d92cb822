//! Binds TCP ports and Unix sockets, and accepts connections through the gate.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::Status;
use tonic::transport::server::TcpIncoming;

use super::socket::{Socket, Transport};
#[cfg(unix)]
use super::unix::UnixSocket;
use crate::server::access::{Gate, RateLimiter};
use crate::server::{Address, Options, StartError};

/// Further connections wait their turn in the system's queue, where they cost nothing.
const CONNECTIONS_PER_SECOND: f64 = 200.0;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// For HTTP/1.1, which has no pings of its own.
const TCP_KEEPALIVE: Duration = Duration::from_secs(10);

/// A bound socket, and the gate that its connections must pass.
pub(crate) struct Listener(Bound, Arc<Gate>);

enum Bound {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(UnixSocket),
}

impl Listener {
    /// Binds, if the gate allows it. Gives the address with its host resolved and a port of 0
    /// filled in.
    pub(crate) fn bind(address: &Address, gate: &Arc<Gate>) -> Result<(Self, Address), StartError> {
        let failed = |error| StartError::Listen(address.clone(), error);
        match address {
            Address::Tcp(name) => {
                let first = resolve(name).map_err(failed)?;
                gate.allow(address, Some(first.ip()))?;
                let listener = TcpListener::bind(first).map_err(failed)?;
                listener.set_nonblocking(true).map_err(failed)?;
                let bound = Address::Tcp(listener.local_addr().map_err(failed)?.to_string());
                Ok((Self(Bound::Tcp(listener), gate.clone()), bound))
            }
            #[cfg(unix)]
            Address::Unix(path) => {
                gate.allow(address, None)?;
                let socket = UnixSocket::bind(path).map_err(failed)?;
                Ok((Self(Bound::Unix(socket), gate.clone()), address.clone()))
            }
            #[cfg(not(unix))]
            Address::Unix(_) => Err(failed(io::Error::other(
                "this system has no Unix sockets; give HOST:PORT",
            ))),
        }
    }

    pub(crate) fn gate(&self) -> &Arc<Gate> {
        &self.1
    }

    /// The connections that the gate lets in, accepted on the current runtime until the stream is
    /// dropped. TLS offers `protocols`, and does its arithmetic on `handshakes`.
    pub(crate) fn incoming(
        self,
        protocols: &'static [&'static str],
        handshakes: &Handle,
    ) -> io::Result<ReceiverStream<Socket>> {
        let (ready, sockets) = mpsc::channel(1);
        let mut door = Acceptor {
            protocols: None,
            gate: self.1,
            handshakes: handshakes.clone(),
            ready,
        };
        match self.0 {
            Bound::Tcp(listener) => {
                door.protocols = Some(protocols);
                let streams = TcpIncoming::from(tokio::net::TcpListener::from_std(listener)?)
                    // Otherwise a force can wait 40 ms for the last one to be acknowledged.
                    .with_nodelay(Some(true))
                    .with_keepalive(Some(TCP_KEEPALIVE))
                    .with_keepalive_interval(Some(TCP_KEEPALIVE));
                tokio::spawn(door.accept(streams.filter_map(|stream| match stream {
                    // One with no address has already been reset.
                    Ok(it) => Some(Ok((Some(it.peer_addr().ok()?.ip()), it))),
                    Err(error) => Some(Err(error)),
                })));
            }
            #[cfg(unix)]
            Bound::Unix(socket) => {
                tokio::spawn(door.accept(socket.incoming()?.map(|stream| Ok((None, stream?)))));
            }
        }
        Ok(ReceiverStream::new(sockets))
    }
}

/// Turns a listener's raw connections into sockets.
struct Acceptor {
    gate: Arc<Gate>,
    /// What TLS offers. A Unix socket has no TLS.
    protocols: Option<&'static [&'static str]>,
    handshakes: Handle,
    ready: mpsc::Sender<Socket>,
}

impl Acceptor {
    async fn accept<T: Transport + 'static>(
        self,
        mut streams: impl Stream<Item = io::Result<(Option<IpAddr>, T)>> + Unpin,
    ) {
        let pace = RateLimiter::new(CONNECTIONS_PER_SECOND);
        loop {
            let next = tokio::select! {
                Some(next) = streams.next() => next,
                () = self.ready.closed() => return,
            };
            match next {
                Ok((host, stream)) => self.let_in(host, Box::new(stream)).await,
                // Out of file descriptors, a retry with no pause would starve the devices.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(250)).await;
                }
            }
            tokio::task::yield_now().await;
            while !pace.take(1) {
                sleep(Duration::from_secs_f64(CONNECTIONS_PER_SECOND.recip())).await;
            }
        }
    }

    /// Sending fails only once the server is stopping.
    async fn let_in(&self, host: Option<IpAddr>, stream: Box<dyn Transport>) {
        let Some(socket) = Socket::new(stream, host, &self.gate) else {
            return;
        };
        let Some(tls) = self.protocols.and_then(|it| self.gate.acceptor(it)) else {
            return drop(self.ready.send(socket).await);
        };
        let (gate, ready) = (self.gate.clone(), self.ready.clone());
        self.handshakes.spawn(async move {
            let secured = timeout(HANDSHAKE_TIMEOUT, socket.secure(&tls, &gate)).await;
            match secured.unwrap_or_else(|late| Err(late.into())) {
                Ok(socket) => drop(ready.send(socket).await),
                Err(error) => {
                    let cause = Status::unauthenticated(format!("no TLS handshake: {error}"));
                    gate.note_refusal(host, None, &cause);
                }
            }
        });
    }
}

/// IPv4 first, so that `localhost` means the same on every machine.
fn resolve(address: &str) -> io::Result<SocketAddr> {
    let first = address.to_socket_addrs()?.min_by_key(|it| it.is_ipv6());
    first.ok_or_else(|| ErrorKind::AddrNotAvailable.into())
}

impl Options {
    /// Refuses an unsafe address now, where binding it must wait for a scene to load or download.
    pub(crate) fn check_addresses(&self) -> Result<(), StartError> {
        for address in self.listen.iter().chain(&self.http) {
            let host = match address {
                Address::Tcp(name) => Some(resolve(name).map(|it| it.ip())),
                Address::Unix(_) => None,
            };
            let failed = |error| StartError::Listen(address.clone(), error);
            (self.access).judge(address, host.transpose().map_err(failed)?)?;
        }
        Ok(())
    }
}
