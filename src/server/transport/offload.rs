//! Runs a service on another thread, decoding and encoding included, so that the thread that
//! answers devices only moves its bytes.

use std::convert::Infallible;
use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::task::{Context, Poll};

use http_body::{Body as _, Frame};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{Request, Response};
use tonic::codegen::{BoxFuture, Bytes, Service};
use tonic::server::NamedService;

use crate::server::access::CallPermit;

type Piece = Result<Frame<Bytes>, Status>;

#[derive(Clone)]
pub(crate) struct Offload<S> {
    service: S,
    runtime: Handle,
}

impl<S> Offload<S> {
    pub(crate) fn new(service: S, runtime: &Handle) -> Self {
        let runtime = runtime.clone();
        Self { service, runtime }
    }
}

impl<S: NamedService> NamedService for Offload<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<Request<Body>> for Offload<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future = Call>,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Call;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.service.poll_ready(context)
    }

    /// A call runs to its end even if its client leaves, so an edit is never half done. Until
    /// then it counts against its caller.
    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let pass = request.extensions().get::<CallPermit>().cloned();
        let call = self.service.call(request);
        run_on(&self.runtime, call, pass)
    }
}

type Call = BoxFuture<Response<Body>, Infallible>;

fn run_on(runtime: &Handle, call: Call, pass: Option<CallPermit>) -> Call {
    let (head_sender, head) = oneshot::channel();
    runtime.spawn(async move {
        let Ok(response) = call.await;
        let revocation = pass.map(|it| it.revocation());
        let revoked = async {
            match revocation {
                Some(revocation) => revocation.await,
                None => pending().await,
            }
        };
        let (parts, body) = response.into_parts();
        // A refusal has no body, and must end with its headers.
        let (sender, pieces) = mpsc::channel(1);
        let piped = match body.is_end_stream() {
            true => Body::empty(),
            false => Body::new(Piped(pieces)),
        };
        if head_sender.send(Response::from_parts(parts, piped)).is_ok() {
            // Dropping the body frees the call's place, even if its client is not reading.
            tokio::select! {
                () = pump(body, sender) => {}
                () = revoked => {}
            }
        }
    });
    Box::pin(async {
        let lost = |_| crate::server::failed().into_http();
        Ok(head.await.unwrap_or_else(lost))
    })
}

/// Asks for each piece only once there is room for it, so a slow reader causes no work.
async fn pump(mut body: Body, sender: mpsc::Sender<Piece>) {
    while let Ok(room) = sender.reserve().await {
        let piece = tokio::select! {
            piece = poll_fn(|context| Pin::new(&mut body).poll_frame(context)) => piece,
            () = sender.closed() => None,
        };
        match piece {
            Some(piece) => room.send(piece),
            None => return,
        }
    }
}

struct Piped(mpsc::Receiver<Piece>);

impl http_body::Body for Piped {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Piece>> {
        self.0.poll_recv(context)
    }
}
