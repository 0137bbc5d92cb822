//! The HTTP listener: the workbench's page, the API as a browser can call it, and the metrics.

mod page;
mod site;
mod tunnel;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
pub(crate) use page::page_missing;
pub(crate) use site::HostName;
use site::Site;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::service::Routes;
use tonic::{Code, Status};
use tonic_web::GrpcWebLayer;
use tower_layer::Layer;

use super::access::{Gate, Guarded, Peer};
use super::monitor::metrics;
use super::transport::listen::Listener;
use super::transport::socket::Socket;
use super::{Address, Options, Shared, StartError};
use crate::threads::{Placement, Role};

/// How long a connection may take over a request's head, or stand idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// It also bounds a request's head.
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long devices have to hear that the server is stopping.
const GRACE: Duration = Duration::from_millis(500);
/// The page may load and call nothing but this server, and no other may frame it.
const POLICY: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

type Request = hyper::Request<Body>;
type Response = hyper::Response<Body>;

/// The bound socket.
pub(super) struct Web {
    listener: Listener,
    site: Site,
    /// What to open in a browser on this machine.
    pub(super) url: String,
}

/// What every connection has in common.
struct WebState {
    shared: Arc<Shared>,
    api: Guarded<Routes>,
    site: Site,
    /// Each WebSocket holds a clone until it has said goodbye.
    open: mpsc::WeakSender<()>,
}

impl Web {
    /// Nothing if the options ask for no HTTP.
    pub(super) fn bind(options: &Options, gate: &Arc<Gate>) -> Result<Option<Self>, StartError> {
        let Some(address) = &options.http else {
            return Ok(None);
        };
        let (listener, bound) = Listener::bind(address, gate)?;
        let url = match bound.reached_locally() {
            Address::Tcp(host) if gate.has_tls() => format!("https://{host}"),
            Address::Tcp(host) => format!("http://{host}"),
            socket => socket.to_string(),
        };
        let site = Site::new(address, &options.http_hosts, gate.has_tls());
        Ok(Some(Self {
            listener,
            site,
            url,
        }))
    }

    /// Serves on a thread of its own until the server stops, so that no page delays a device.
    pub(super) fn serve(
        self,
        shared: &Arc<Shared>,
        routes: Routes,
        placement: &Placement,
    ) -> io::Result<JoinHandle<()>> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let mut sockets = {
            let _entered = runtime.enter();
            self.listener.incoming(&["http/1.1"], runtime.handle())?
        };
        let (open, mut closed) = mpsc::channel(1);
        let front = Arc::new(WebState {
            shared: shared.clone(),
            api: shared.gate.guard(routes.prepare()),
            site: self.site,
            open: open.downgrade(),
        });
        let serving = async move {
            loop {
                tokio::select! {
                    Some(socket) = sockets.next() => tokio::spawn(front.clone().serve_connection(socket)),
                    () = front.shared.stopped() => break,
                };
            }
            drop((sockets, open));
            let _ = timeout(GRACE, closed.recv()).await;
        };
        let placement = placement.clone();
        thread::Builder::new().name("web".into()).spawn(move || {
            placement.enter(Role::Ordinary);
            runtime.block_on(serving);
        })
    }
}

impl WebState {
    async fn serve_connection(self: Arc<Self>, socket: Socket) {
        let peer = socket.peer();
        let answer = |request: hyper::Request<Incoming>| async {
            let mut response = self.answer(request.map(Body::new), &peer).await;
            let policy = POLICY.map(|(name, value)| (name, HeaderValue::from_static(value)));
            response.headers_mut().extend(policy);
            Ok::<_, Infallible>(response)
        };
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(socket), service_fn(answer));
        if let Err(error) = connection.with_upgrades().await {
            tracing::debug!(%error, "an HTTP connection failed");
        }
    }

    async fn answer(&self, mut request: Request, peer: &Peer) -> Response {
        if let Err(cause) = self.site.check(request.headers()) {
            let why = Status::permission_denied(cause);
            self.shared.gate.note_refusal(None, None, &why);
            return plain(StatusCode::FORBIDDEN, cause);
        }
        request.extensions_mut().insert(peer.clone());
        match (request.method(), request.uri().path()) {
            (&Method::POST, _) => {
                let Ok(response) = GrpcWebLayer::new()
                    .layer(self.api.clone())
                    .call(request)
                    .await;
                response
            }
            (&Method::GET, _) if tunnel::is_asked(&request) => {
                tunnel::accept(request, self.api.clone(), self.open.upgrade())
            }
            (&Method::GET | &Method::HEAD, "/metrics") => self.metrics(request, peer),
            (&Method::GET | &Method::HEAD, path) => page::file(path),
            _ => plain(StatusCode::METHOD_NOT_ALLOWED, "use GET, HEAD or POST"),
        }
    }

    fn metrics(&self, mut request: Request, peer: &Peer) -> Response {
        let refusal = match (self.shared.gate).admit("/metrics", request.headers_mut(), peer) {
            Ok(_pass) => {
                let text = metrics::text(&self.shared);
                return reply(StatusCode::OK, metrics::CONTENT_TYPE, text);
            }
            Err(refusal) => refusal,
        };
        let status = match refusal.code() {
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::FORBIDDEN,
        };
        let mut response = plain(status, refusal.message());
        let scheme = HeaderValue::from_static("Bearer");
        (response.headers_mut()).insert(header::WWW_AUTHENTICATE, scheme);
        response
    }
}

fn reply(status: StatusCode, kind: &'static str, body: impl Into<hyper::body::Bytes>) -> Response {
    let mut response = Response::new(Body::new(http_body_util::Full::new(body.into())));
    *response.status_mut() = status;
    (response.headers_mut()).insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

fn plain(status: StatusCode, text: &str) -> Response {
    reply(status, "text/plain; charset=utf-8", format!("{text}\n"))
}
