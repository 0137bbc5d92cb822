//! The outgoing queue of one device. Newer feedback replaces older; other messages are all kept.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tangere_proto::couple_response::Response;
use tangere_proto::{CoupleResponse, Feedback};
use tokio_stream::Stream;
use tonic::Status;

use crate::server::locked;

/// Samples that arrive together are each answered, up to this many.
const BURST: usize = 16;
/// A client with this many other messages unsent has stopped reading.
const MAX_NOTICES: usize = 256;

/// One end is written by the device's task, and the other is the response stream.
#[derive(Clone, Default)]
pub(crate) struct Outbox(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    notices: VecDeque<Response>,
    feedback: VecDeque<Feedback>,
    end: Option<Result<(), Status>>,
    /// The sequences of the answers sent and not acknowledged, if there is a limit on them.
    unread: VecDeque<u64>,
    max_unread: usize,
    dropped: u64,
    /// Present while the stream waits for something to send.
    reader: Option<Waker>,
    /// Whether the stream was woken, and has not yet run.
    woken: bool,
}

impl Contents {
    fn wake(&mut self) {
        if let Some(reader) = self.reader.take() {
            self.woken = true;
            reader.wake();
        }
    }

    fn is_held_back(&self) -> bool {
        self.max_unread > 0 && self.unread.len() >= self.max_unread
    }

    fn next(&mut self) -> Option<Response> {
        if let Some(notice) = self.notices.pop_front() {
            return Some(notice);
        }
        // A client that sends nothing acknowledges nothing, and its force must still fade.
        let counts = !self.feedback.front()?.unsolicited && self.max_unread > 0;
        if counts && self.is_held_back() {
            return None;
        }
        let feedback = self.feedback.pop_front()?;
        self.unread.extend(counts.then_some(feedback.sequence));
        Some(Response::Feedback(feedback))
    }
}

impl Outbox {
    pub(crate) fn limit_unread(&self, max_unread: usize) {
        locked(&self.0).max_unread = max_unread;
    }

    /// Sends feedback that answers a sample, which acknowledged all up to `acknowledged`.
    pub(crate) fn send(&self, feedback: Feedback, acknowledged: Option<u64>) {
        let mut contents = locked(&self.0);
        // A stream that is neither waiting nor about to run is blocked by flow control.
        let flowing = (contents.reader.is_some() || contents.woken) && !contents.is_held_back();
        let kept = if flowing { BURST - 1 } else { 0 };
        let stale = contents.feedback.len().saturating_sub(kept);
        contents.feedback.drain(..stale);
        contents.dropped += stale as u64;
        contents.feedback.push_back(feedback);
        contents.unread.retain(|&sent| Some(sent) > acknowledged);
        contents.wake();
    }

    /// Sends a message that must not be lost, ahead of any feedback.
    pub(crate) fn tell(&self, notice: Response) -> Result<(), Status> {
        let mut contents = locked(&self.0);
        if contents.notices.len() == MAX_NOTICES {
            let advice = format!("{MAX_NOTICES} replies are unread; read the stream");
            return Err(Status::resource_exhausted(advice));
        }
        contents.notices.push_back(notice);
        contents.wake();
        Ok(())
    }

    /// Ends the stream, once all that waits has been sent.
    pub(crate) fn close(&self, end: Result<(), Status>) {
        let mut contents = locked(&self.0);
        (contents.end, contents.max_unread) = (Some(end), 0);
        contents.wake();
    }

    /// How many feedback messages gave way to newer ones.
    pub(crate) fn dropped(&self) -> u64 {
        locked(&self.0).dropped
    }
}

impl Stream for Outbox {
    type Item = Result<CoupleResponse, Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut contents = locked(&self.0);
        contents.woken = false;
        if let response @ Some(_) = contents.next() {
            return Poll::Ready(Some(Ok(CoupleResponse { response })));
        }
        match &mut contents.end {
            Some(end) => Poll::Ready(std::mem::replace(end, Ok(())).err().map(Err)),
            None => {
                contents.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}
