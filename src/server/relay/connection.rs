//! The thread that keeps a relay's stream to its server, and makes it again when it is lost.

use std::io;
use std::time::Duration;

use tangere_client::{Error, Remote};
use tangere_proto::teleoperation_client::TeleoperationClient;
use tangere_proto::{self as proto, Downlink};
use tokio::runtime::Builder;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};

use super::downloads::Downloads;
use super::{Cache, GONE_AFTER, Parts, UpdateError, Uplink};
use crate::threads::now;

/// How often the hands are sent.
const CADENCE: Duration = Duration::from_millis(2);
/// How long to wait before connecting again.
const RETRY: Duration = Duration::from_millis(250);
/// How long connecting and the first update, which lists the whole scene, may take.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// The largest update, in bytes.
const MAX_UPDATE_BYTES: usize = 64 << 20;

/// What the connection asks of whoever serves the devices.
pub(crate) enum Event {
    /// Every mesh is here: serve this replica.
    Ready(Box<Parts>),
    /// The server has another scene: stop serving the last replica.
    Outdated,
    /// The first connection failed, and no other will be tried.
    Failed(Error),
}

/// Connects on a thread of its own, which ends when the events are no longer wanted.
pub(crate) fn connect(remote: Remote, cache: Cache) -> io::Result<mpsc::Receiver<Event>> {
    let (events, receiver) = mpsc::channel(4);
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let connection = Connection {
        remote,
        cache,
        events: events.clone(),
        uplink: None,
        parts: None,
        has_served: false,
        complaint: None,
    };
    let run = move || {
        runtime.block_on(async {
            tokio::select! {
                () = connection.run() => {}
                () = events.closed() => {}
            }
        });
        runtime.shutdown_background();
    };
    std::thread::Builder::new()
        .name("uplink".into())
        .spawn(run)?;
    Ok(receiver)
}

/// Why a stream ended.
enum End {
    Lost(Error),
    AnotherScene,
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        Self::Lost(error)
    }
}

impl From<Status> for End {
    fn from(status: Status) -> Self {
        Self::Lost(Error::of(status))
    }
}

impl From<UpdateError> for End {
    fn from(trouble: UpdateError) -> Self {
        match trouble {
            UpdateError::AnotherScene => Self::AnotherScene,
            other => Error::unavailable(other.to_string()).into(),
        }
    }
}

struct Connection {
    remote: Remote,
    cache: Cache,
    events: mpsc::Sender<Event>,
    uplink: Option<Uplink>,
    /// Held until every mesh is here.
    parts: Option<Parts>,
    has_served: bool,
    /// The last failure logged, so that retrying does not fill the log.
    complaint: Option<Error>,
}

impl Connection {
    async fn run(mut self) {
        loop {
            let Err(end) = self.run_stream().await;
            self.uplink.iter_mut().for_each(Uplink::disconnect);
            // Sending fails only when the relay is stopping.
            match end {
                End::AnotherScene => {
                    tracing::info!("the server has another scene");
                    self.uplink = None;
                    let _ = self.events.send(Event::Outdated).await;
                }
                End::Lost(error) if !self.has_served => {
                    let _ = self.events.send(Event::Failed(error)).await;
                    return;
                }
                End::Lost(error) => {
                    if self.complaint.replace(error.clone()).as_ref() != Some(&error) {
                        tracing::warn!(cause = %error, "lost the server, and connecting again");
                    }
                    sleep(RETRY).await;
                }
            }
        }
    }

    async fn handshake(
        &self,
        outgoing: mpsc::Receiver<proto::Uplink>,
    ) -> Result<(Streaming<Downlink>, Downlink), End> {
        let client = TeleoperationClient::new(self.remote.channel().await?);
        let mut client = client.max_decoding_message_size(MAX_UPDATE_BYTES);
        let call = client.replicate(ReceiverStream::new(outgoing)).await;
        let refusal = |status: Status| match status.code() {
            Code::Unimplemented => Error::unavailable(format!(
                "{} serves no relays; give --server the address of a `tangere serve`",
                self.remote
            )),
            _ => self.remote.refusal(status),
        };
        let mut inbox = call.map_err(refusal)?.into_inner();
        let first = inbox.message().await?.ok_or_else(ended)?;
        Ok((inbox, first))
    }

    async fn run_stream(&mut self) -> Result<std::convert::Infallible, End> {
        let now = || now().as_secs_f64();
        let (outbox, outgoing) = mpsc::channel(8);
        let silent = |time| Error::unavailable(format!("{} was silent for {time} s", self.remote));
        let greeting = timeout(HANDSHAKE_TIMEOUT, self.handshake(outgoing)).await;
        let (mut inbox, first) =
            greeting.map_err(|_| silent(HANDSHAKE_TIMEOUT.as_secs_f64()))??;
        let uplink = match &mut self.uplink {
            Some(uplink) => uplink,
            vacant => {
                let (uplink, parts) = Uplink::new(&first)?;
                self.parts = Some(parts);
                vacant.insert(uplink)
            }
        };
        uplink.receive_message(now(), &first)?;
        self.complaint = None;
        tracing::info!(server = %self.remote, "connected");

        let mut downloads = Downloads::new(self.remote.clone(), self.cache.clone());
        downloads.want(uplink.wanted());
        let mut clock = interval(CADENCE);
        clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (mut heard, mut stalled) = (now(), false);
        loop {
            tokio::select! {
                // An update that has arrived counts before a timeout does.
                biased;
                downlink = inbox.message() => {
                    let downlink = downlink?.ok_or_else(ended)?;
                    heard = now();
                    uplink.receive_message(heard, &downlink)?;
                    if downlink.scene.is_some() {
                        downloads.want(uplink.wanted());
                    }
                }
                Some((digest, shape)) = downloads.next() => uplink.supply(digest, shape),
                _ = clock.tick() => {
                    if now() - heard > GONE_AFTER {
                        return Err(silent(GONE_AFTER).into());
                    }
                    if let Ok(room) = outbox.try_reserve()
                        && let Some(message) = uplink.next_uplink(now())
                    {
                        room.send(message);
                    }
                    downloads.log_progress();
                    match (std::mem::replace(&mut stalled, uplink.is_stalled(now())), stalled) {
                        (false, true) => tracing::warn!("the link has stalled, so force fades"),
                        (true, false) => tracing::info!("the link is back"),
                        _ => {}
                    }
                }
            }
            uplink.flush();
            if let Some(parts) = self.parts.take_if(|_| uplink.is_whole()) {
                self.has_served = true;
                let _ = self.events.send(Event::Ready(Box::new(parts))).await;
            }
        }
    }
}

fn ended() -> Error {
    Error::unavailable("the server ended the stream")
}
