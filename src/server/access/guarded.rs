//! The middleware that admits each gRPC call through the gate, and limits its message rate.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use arrayvec::ArrayVec;
use http_body::Frame;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{HeaderMap, Request, Response};
use tonic::codegen::{BoxFuture, Bytes, Service};

use super::caller::Caller;
use super::{CallPermit, Gate, Peer, Role, roles};

/// A client that ignores refusals waits this long for each, which bounds what it can cost.
const PENALTY: Duration = Duration::from_millis(100);
/// After so many messages at once, a stream lets the other devices have their turn.
const TURN: usize = 32;

type Piece = Option<Result<Frame<Bytes>, Status>>;
type Wait = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Made by [`Gate::guard`]. Each request must carry its [`Peer`], and gains its [`CallPermit`].
#[derive(Clone)]
pub(crate) struct Guarded<S> {
    gate: Arc<Gate>,
    service: S,
}

impl Gate {
    /// Puts a gRPC service behind [`admit`](Self::admit), and limits the rate of its messages.
    pub(crate) fn guard<S>(self: &Arc<Self>, service: S) -> Guarded<S> {
        let gate = self.clone();
        Guarded { gate, service }
    }
}

impl<S> Service<Request<Body>> for Guarded<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
    S::Future: Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Response<Body>, Infallible>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (mut head, body) = request.into_parts();
        let Some(peer) = head.extensions.get::<Peer>() else {
            return refuse(Status::internal("the request has no peer"), true);
        };
        let pass = match self.gate.admit(head.uri.path(), &mut head.headers, peer) {
            Ok(pass) => pass,
            Err(status) => return refuse(status, peer.0.refusals.take(1)),
        };
        let needed = roles::needed(head.uri.path());
        let body = Body::new(Metered {
            body,
            gate: self.gate.clone(),
            host: peer.0.address,
            caller: pass.caller().clone(),
            // An upload is limited by its size, however small its chunks.
            counted: needed < Some(Role::Edit),
            framing: Framing::default(),
            unbroken: 0,
            pause: None,
            revocation: Some(Box::pin(pass.revocation())),
        });
        head.extensions.insert(pass.clone());
        let call = self.service.call(Request::from_parts(head, body));
        // A device's stream is ended from its requests' side, so that its last wrench is zero.
        let at_once = needed != Some(Role::Touch);
        let hold = move |body: Body| {
            Body::new(Held {
                ended: http_body::Body::is_end_stream(&body),
                body,
                pass,
                at_once,
            })
        };
        Box::pin(async { Ok(call.await?.map(hold)) })
    }
}

fn refuse(status: Status, promptly: bool) -> BoxFuture<Response<Body>, Infallible> {
    Box::pin(async move {
        if !promptly {
            tokio::time::sleep(PENALTY).await;
        }
        Ok(status.into_http())
    })
}

/// Follows gRPC's messages, however the frames divide them.
#[derive(Default)]
struct Framing {
    /// The part of the next message's prefix that has come: a flag, then a length.
    prefix: ArrayVec<u8, 5>,
    /// Bytes until that prefix begins.
    payload: usize,
}

impl Framing {
    fn count(&mut self, mut bytes: &[u8]) -> usize {
        let mut begun = 0;
        loop {
            let skipped = self.payload.min(bytes.len());
            self.payload -= skipped;
            let Some((&byte, rest)) = bytes[skipped..].split_first() else {
                return begun;
            };
            bytes = rest;
            self.prefix.push(byte);
            if let [_, a, b, c, d] = self.prefix[..] {
                self.payload = u32::from_be_bytes([a, b, c, d]) as usize;
                self.prefix.clear();
                begun += 1;
            }
        }
    }
}

/// A request's body, which fails if the token is revoked, or if its messages come too fast. Merely
/// slowing them down would answer old poses.
struct Metered {
    body: Body,
    gate: Arc<Gate>,
    host: Option<IpAddr>,
    caller: Arc<Caller>,
    counted: bool,
    framing: Framing,
    /// Messages since the stream last waited.
    unbroken: usize,
    pause: Option<Wait>,
    /// Wakes a call whose client has fallen silent.
    revocation: Option<Wait>,
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Piece> {
        let this = &mut *self;
        if let Some(pause) = &mut this.pause {
            ready!(pause.as_mut().poll(context));
            this.pause = None;
        }
        let earlier = std::mem::take(&mut this.unbroken);
        let piece = match (
            Pin::new(&mut this.body).poll_frame(context),
            &mut this.revocation,
        ) {
            (Poll::Ready(piece), _) => piece,
            (Poll::Pending, None) => None,
            (Poll::Pending, Some(revocation)) => {
                ready!(revocation.as_mut().poll(context));
                this.revocation = None;
                None
            }
        };
        let data = (piece.as_ref()).and_then(|it| it.as_ref().ok()?.data_ref());
        let count = data.map_or(0, |data| this.framing.count(data));
        if let Err(status) = this.caller.proceed(if this.counted { count } else { 0 }) {
            this.gate
                .note_refusal(this.host, this.caller.name.as_deref(), &status);
            return Poll::Ready(Some(Err(status)));
        }
        match earlier + count {
            few @ ..TURN => this.unbroken = few,
            _ => this.pause = Some(Box::pin(tokio::task::yield_now())),
        }
        Poll::Ready(piece)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}

/// A response's body, which keeps its call open, and ends if the token is revoked.
struct Held {
    body: Body,
    pass: CallPermit,
    /// Whether revocation cuts it short, or only gives a status to an end that lacks one.
    at_once: bool,
    ended: bool,
}

impl http_body::Body for Held {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Piece> {
        let piece = ready!(Pin::new(&mut self.body).poll_frame(context));
        let may_cut = !self.ended && (self.at_once || piece.is_none());
        self.ended |= !matches!(&piece, Some(Ok(frame)) if frame.is_data());
        let Some(status) = self.pass.caller().proceed(0).err().filter(|_| may_cut) else {
            return Poll::Ready(piece);
        };
        (self.body, self.ended) = (Body::empty(), true);
        let mut trailers = HeaderMap::new();
        let written = status.add_header(&mut trailers);
        Poll::Ready(Some(written.map(|()| Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_counted_however_the_bytes_arrive() {
        let lengths = [0, 0, 1, 4, 5, 300, 0, 70];
        let message = |length: u32| {
            let payload = vec![0; length as usize];
            [&[0][..], &length.to_be_bytes(), &payload].concat()
        };
        let bytes = lengths.map(message).concat();
        for size in 1..=bytes.len() {
            let mut framing = Framing::default();
            let counted: usize = bytes.chunks(size).map(|it| framing.count(it)).sum();
            assert_eq!(counted, lengths.len());
        }
    }
}
