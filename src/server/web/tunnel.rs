//! One gRPC call over a WebSocket, since gRPC-Web has no stream from the client.
//!
//! Each binary message is one protobuf message. The client's text message ends its requests, and
//! the server's gives the call's status as JSON. The call goes through the gate like any other.

use std::pin::pin;
use std::time::Duration;

use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::upgrade::Upgraded;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tokio_tungstenite::WebSocketStream;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::service::Routes;
use tungstenite::Message;
use tungstenite::error::CapacityError;
use tungstenite::handshake::server::create_response_with_body;
use tungstenite::protocol::{Role, WebSocketConfig};

use super::{Request, Response, plain};
use crate::server::access::Guarded;

const PROTOCOL: &str = "tangere.v1";
/// A browser can set no header on a WebSocket, so a token comes as a second protocol.
const BEARER: &str = "bearer.";
/// Room for a message is made before the gate has seen the caller, so it is less than gRPC's.
const MAX_MESSAGE_BYTES: usize = 256 << 10;
/// A flag and a length come before each message in gRPC.
const PREFIX_BYTES: usize = 5;
/// How long a client may leave a message unread.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(30);
/// How long it has to close. Closing first, with its messages unread, could lose it the status.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

type Socket = WebSocketStream<TokioIo<Upgraded>>;
type Requests = mpsc::Sender<Result<Frame<Bytes>, Status>>;

pub(super) fn is_asked(request: &Request) -> bool {
    let upgrade = request.headers().get(header::UPGRADE);
    upgrade.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Answers the handshake, and goes on to carry the call. `held` is dropped when that is over.
pub(super) fn accept(
    mut request: Request,
    mut api: Guarded<Routes>,
    held: impl Send + 'static,
) -> Response {
    let offers = request.headers().get_all(header::SEC_WEBSOCKET_PROTOCOL);
    let offers = offers.iter().filter_map(|it| it.to_str().ok());
    let offers = Vec::from_iter(offers.flat_map(|it| it.split(',')).map(str::trim));
    let handshake = create_response_with_body(&request, Body::empty);
    let Some(mut response) = handshake.ok().filter(|_| offers.contains(&PROTOCOL)) else {
        let advice = format!("open a WebSocket of version 13, with the protocol {PROTOCOL}");
        return plain(StatusCode::BAD_REQUEST, &advice);
    };
    let chosen = HeaderValue::from_static(PROTOCOL);
    (response.headers_mut()).insert(header::SEC_WEBSOCKET_PROTOCOL, chosen);
    let token = offers.iter().find_map(|it| it.strip_prefix(BEARER));
    let token = token.and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok());

    let upgrade = hyper::upgrade::on(&mut request);
    let (requests, body) = mpsc::channel(1);
    let mut call = request.map(|_| Body::new(StreamBody::new(ReceiverStream::new(body))));
    *call.method_mut() = Method::POST;
    let given = std::mem::take(call.headers_mut()).remove(header::AUTHORIZATION);
    (call.headers_mut()).extend(token.or(given).map(|it| (header::AUTHORIZATION, it)));
    tokio::spawn(async move {
        let _held = held;
        let Ok(upgraded) = upgrade.await else {
            return;
        };
        let limits = WebSocketConfig::default()
            .read_buffer_size(4096)
            .max_frame_size(Some(MAX_MESSAGE_BYTES))
            .max_message_size(Some(MAX_MESSAGE_BYTES));
        let socket = Socket::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(limits));
        let (mut outgoing, incoming) = socket.await.split();
        let mut hearing = pin!(forward_requests(incoming, requests));
        let telling = async {
            let Ok(response) = api.call(call).await;
            let status = forward_replies(&mut outgoing, response).await?;
            let status =
                serde_json::json!({"code": status.code() as i32, "message": status.message()});
            send(&mut outgoing, Message::text(status.to_string())).await?;
            send(&mut outgoing, Message::Close(None)).await
        };
        tokio::select! {
            () = &mut hearing => {}
            _ = telling => drop(timeout(CLOSE_TIMEOUT, hearing).await),
        }
    });
    response
}

/// Passes requests on until the client has gone. Those that the call no longer wants are dropped.
async fn forward_requests(mut incoming: SplitStream<Socket>, requests: Requests) {
    let mut requests = Some(requests);
    while let Some(message) = incoming.next().await {
        match (message, &requests) {
            (Ok(Message::Binary(bytes)), Some(requests)) => {
                let length = (bytes.len() as u32).to_be_bytes();
                let framed = [&[0][..], &length, &bytes].concat();
                let _ = requests.send(Ok(Frame::data(framed.into()))).await;
            }
            (Ok(Message::Text(_)), _) => requests = None,
            (Ok(_), _) => {}
            (
                Err(tungstenite::Error::Capacity(CapacityError::MessageTooLong { .. })),
                Some(requests),
            ) => {
                let advice = "a message is over the limit of 256 KiB; send it in parts";
                let _ = requests.send(Err(Status::out_of_range(advice))).await;
                // Nothing more can be read, but the refusal has yet to be sent.
                return tokio::time::sleep(CLOSE_TIMEOUT).await;
            }
            (Err(_), _) => break,
        }
    }
    // Half an upload must not pass for a whole one.
    if let Some(requests) = requests {
        let lost = Status::aborted("the WebSocket closed before its requests ended");
        let _ = requests.send(Err(lost)).await;
    }
}

/// Sends each reply, and gives the call's status. Nothing if the client has gone.
async fn forward_replies(
    outgoing: &mut SplitSink<Socket, Message>,
    response: Response,
) -> Option<Status> {
    if let Some(refusal) = Status::from_header_map(response.headers()) {
        return Some(refusal);
    }
    let (mut body, mut unsent) = (response.into_body(), Vec::new());
    while let Some(frame) = body.frame().await {
        match frame.map(Frame::into_data) {
            Ok(Ok(bytes)) => unsent.extend_from_slice(&bytes),
            Ok(Err(last)) => return Status::from_header_map(last.trailers_ref()?),
            Err(status) => return Some(status),
        }
        while let [_, a, b, c, d, ref rest @ ..] = unsent[..]
            && let Some(message) = rest.get(..u32::from_be_bytes([a, b, c, d]) as usize)
        {
            let message = message.to_vec();
            unsent.drain(..PREFIX_BYTES + message.len());
            send(outgoing, Message::binary(message)).await?;
        }
    }
    Some(crate::server::failed())
}

async fn send(outgoing: &mut SplitSink<Socket, Message>, message: Message) -> Option<()> {
    timeout(UNREAD_TIMEOUT, outgoing.send(message))
        .await
        .ok()?
        .ok()
}
