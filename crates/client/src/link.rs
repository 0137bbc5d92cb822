//! The network thread: it owns the `Couple` stream, and reconnects when that is lost.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam::queue::ArrayQueue;
use crossbeam::sync::Unparker;
use tangere_proto::couple_request::Request;
use tangere_proto::couple_response::Response;
use tangere_proto::haptics_client::HapticsClient;
use tangere_proto::{self as proto, CoupleRequest, CoupleResponse, DeviceSample, PauseDevice};
use tokio::sync::{Notify, mpsc};
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::remote::CONNECT_TIMEOUT;
use super::watchdog::CUTOFF;
use super::{Attached, Error, ErrorKind, Event, Feedback, Reason, Remote, wire};

/// How long a closing link waits for the server to free the tool.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
/// The most requests that wait to be sent, and events that wait to be read.
const BACKLOG: usize = 64;

/// An attached `Couple` call.
pub struct Stream {
    #[doc(hidden)]
    pub requests: mpsc::Sender<CoupleRequest>,
    responses: Streaming<CoupleResponse>,
}

impl Stream {
    #[doc(hidden)]
    pub async fn attach(remote: &Remote, attach: proto::Attach) -> Result<(Self, Attached), Error> {
        let attaching = async {
            let (requests, outgoing) = mpsc::channel(1);
            let request = Some(Request::Attach(attach));
            // This cannot fail: the channel is new and empty.
            let _ = requests.try_send(CoupleRequest { request });
            let mut client = HapticsClient::new(remote.channel().await?);
            let call = client.couple(ReceiverStream::new(outgoing)).await;
            let responses = call.map_err(|it| remote.refusal(it))?.into_inner();
            let mut stream = Self {
                requests,
                responses,
            };
            loop {
                if let Some(Response::Attached(attached)) = stream.receive().await? {
                    return Ok((stream, wire::read_attached(attached)));
                }
            }
        };
        let silent = |_| remote.silent();
        timeout(CONNECT_TIMEOUT, attaching).await.map_err(silent)?
    }

    /// The next response, or nothing if it is of an unknown kind.
    pub async fn receive(&mut self) -> Result<Option<Response>, Error> {
        let silent =
            |_| Error::unavailable(format!("the server was silent for {CONNECT_TIMEOUT:?}"));
        let waited = timeout(CONNECT_TIMEOUT, self.responses.message()).await;
        let message = waited.map_err(silent)?.map_err(Error::of)?;
        let ended = || Error::unavailable("the server ended the stream");
        Ok(message.ok_or_else(ended)?.response)
    }

    /// Ends the call, so that the tool is free by the time this returns.
    async fn close(mut self) {
        drop(self.requests);
        let draining = async { while let Ok(Some(_)) = self.responses.message().await {} };
        // A server that is stalled frees the tool when it finds the socket closed.
        let _ = timeout(CLOSE_TIMEOUT, draining).await;
    }
}

/// The latest feedback from the server, and the state of the link.
#[derive(Clone, Copy, Debug)]
pub(super) struct Latest {
    pub(super) feedback: Feedback,
    /// The last sample that the server answered, and whether this is that answer.
    pub(super) answered: u64,
    pub(super) prompted: bool,
    pub(super) heard: Instant,
    /// Why the link has been lost since.
    pub(super) lost: Option<Reason>,
}

/// The queues between the device's loop and the network thread.
pub(super) struct Mailbox {
    /// Each holds only the newest.
    pub(super) sample: ArrayQueue<DeviceSample>,
    pub(super) latest: ArrayQueue<Latest>,
    pub(super) requests: ArrayQueue<Request>,
    pub(super) events: ArrayQueue<Event>,
    /// Whether the device wants to be paused, which outlasts a link.
    pub(super) paused: AtomicBool,
    /// Signalled for a sample, a request or a pause.
    pub(super) posted: Notify,
    pub(super) closed: Notify,
    /// Wakes a loop that waits for feedback.
    reader: Unparker,
}

impl Mailbox {
    pub(super) fn new(reader: Unparker) -> Self {
        Self {
            sample: ArrayQueue::new(1),
            latest: ArrayQueue::new(1),
            requests: ArrayQueue::new(BACKLOG),
            events: ArrayQueue::new(BACKLOG),
            paused: AtomicBool::new(false),
            posted: Notify::new(),
            closed: Notify::new(),
            reader,
        }
    }

    /// Sends what is posted, for as long as the stream takes it.
    async fn forward(&self, requests: mpsc::Sender<CoupleRequest>) {
        let mut paused = false;
        // Reserve room first, so that the sample sent is the newest.
        while let Ok(room) = requests.reserve().await {
            let request = if paused != self.paused.load(Ordering::Relaxed) {
                paused = !paused;
                Some(Request::Pause(PauseDevice { paused }))
            } else {
                // A grab or a recentring applies to the pose that was given before it.
                (self.sample.pop().map(Request::Sample)).or_else(|| self.requests.pop())
            };
            match request {
                Some(_) => room.send(CoupleRequest { request }),
                None => self.posted.notified().await,
            }
        }
    }
}

/// The link's side of a connection.
pub(super) struct Link<'a> {
    pub(super) remote: &'a Remote,
    pub(super) attach: &'a proto::Attach,
    pub(super) mailbox: &'a Mailbox,
    pub(super) latest: Latest,
    pub(super) grabbed: Option<String>,
}

impl Link<'_> {
    /// Serves one stream after another, until the connection is dropped.
    pub(super) async fn run(mut self, mut stream: Stream) {
        let mailbox = self.mailbox;
        loop {
            let error = tokio::select! {
                error = self.run_stream(&mut stream) => error,
                () = mailbox.closed.notified() => return stream.close().await,
            };
            drop(stream);
            stream = tokio::select! {
                stream = self.recover(error) => stream,
                () = mailbox.closed.notified() => return,
            };
        }
    }

    async fn run_stream(&mut self, stream: &mut Stream) -> Error {
        let forwarding = self.mailbox.forward(stream.requests.clone());
        let mut listening = std::pin::pin!(async {
            loop {
                match stream.receive().await {
                    Ok(Some(Response::Feedback(feedback))) => self.on_feedback(&feedback),
                    Ok(other) => self.tell(other.and_then(wire::read_event)),
                    Err(error) => return error,
                }
            }
        });
        tokio::select! {
            error = &mut listening => error,
            // If sending fails, the response stream gives the reason.
            () = forwarding => listening.await,
        }
    }

    fn on_feedback(&mut self, message: &proto::Feedback) {
        // A stream's last wrench is a sudden zero, and the watchdog's fade is gentler.
        let usable = |it: &Feedback| !it.reasons.contains(Reason::StreamEnding);
        if let Some(feedback) = wire::read_feedback(message).filter(usable) {
            self.publish(Latest {
                feedback,
                answered: message.sequence,
                prompted: !message.unsolicited,
                heard: Instant::now(),
                lost: None,
            });
        }
    }

    fn publish(&mut self, latest: Latest) {
        self.latest = latest;
        self.mailbox.latest.force_push(latest);
        self.mailbox.reader.unpark();
    }

    fn tell(&mut self, event: Option<Event>) {
        let Some(event) = event else { return };
        match &event {
            Event::Grabbed { body, .. } => self.grabbed = Some(body.clone()),
            Event::Released { .. } => self.grabbed = None,
            _ => {}
        }
        self.mailbox.events.force_push(event);
    }

    async fn recover(&mut self, mut error: Error) -> Stream {
        let requested = false;
        let released = |body| Event::Released { body, requested };
        self.tell(self.grabbed.clone().map(released));
        let mut told = None;
        loop {
            // Resending the same input would be refused again, so wait for the driver to clear the
            // fault.
            let refused = error.kind() == ErrorKind::Invalid;
            if refused || told.as_ref() != Some(&error) {
                self.tell(Some(Event::Disconnected(error.clone())));
            }
            told = Some(error);
            self.report(match refused {
                true => Reason::Refused,
                false => Reason::Disconnected,
            });
            while refused && !self.turn_down_requests() {
                self.mailbox.posted.notified().await;
            }
            self.report(Reason::Disconnected);
            // A new stream starts from zero force, which must not cut the fade short.
            sleep(Duration::from_secs_f64(CUTOFF)).await;
            // A loop that has stopped must not hold a tool.
            self.mailbox.sample.pop();
            while self.mailbox.sample.is_empty() {
                self.mailbox.posted.notified().await;
            }
            let attempt = Stream::attach(self.remote, self.attach.clone()).await;
            self.turn_down_requests();
            match attempt {
                Ok((stream, attached)) => {
                    self.tell(Some(Event::Reconnected(attached)));
                    return stream;
                }
                Err(next) => error = next,
            }
        }
    }

    fn report(&mut self, reason: Reason) {
        self.publish(Latest {
            prompted: false,
            lost: Some(reason),
            ..self.latest
        });
    }

    /// Declines what was asked without a link, since the hand has moved on. Says whether a fault
    /// was to be cleared.
    fn turn_down_requests(&mut self) -> bool {
        let mut cleared = false;
        while let Some(request) = self.mailbox.requests.pop() {
            match request {
                Request::ClearFault(_) => cleared = true,
                Request::Release(_) => {}
                _ => self.tell(Some(Event::Declined(Error::unavailable(
                    "there was no link to the server; ask again once there is",
                )))),
            }
        }
        cleared
    }
}
