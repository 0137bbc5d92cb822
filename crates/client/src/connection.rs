//! [`Connection`], the non-blocking handle that a device's loop calls for each reading.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam::sync::Parker;
use tangere_common::Pose;
use tangere_proto::couple_request::Request;
use tangere_proto::{self as proto};

use super::link::{Latest, Link, Mailbox, Stream};
use super::watchdog::Watchdog;
use super::{
    Attached, Error, ErrorKind, Event, Feedback, Grab, Reason, Reasons, Remote, Sample, wire,
};

/// How many samples' times are kept, for measuring round trips.
const REMEMBERED: usize = 1024;
/// Enough for 1 kHz over a round trip of 0.1 s.
const MAX_UNREAD: u32 = 128;

/// An attached device, made by [`Attach::connect`](super::Attach::connect).
///
/// A thread of its own does all the waiting, and attaches again when the link is lost. Dropping
/// the connection frees the tool, and may wait half a second for that.
pub struct Connection {
    attached: Attached,
    mailbox: Arc<Mailbox>,
    thread: Option<JoinHandle<()>>,
    parker: Parker,
    began: Instant,
    latest: Latest,
    watchdog: Watchdog,
    sequence: u64,
    sent: Box<[Instant]>,
    round_trip: Option<Duration>,
}

impl Connection {
    pub(super) fn open(remote: Remote, mut attach: proto::Attach) -> Result<Self, Error> {
        attach.max_unread = MAX_UNREAD;
        let (parker, began) = (Parker::new(), Instant::now());
        let mailbox = Arc::new(Mailbox::new(parker.unparker().clone()));
        let latest = Latest {
            feedback: Feedback {
                reasons: Reasons::default().with(Reason::AwaitingPose),
                ..Feedback::default()
            },
            answered: 0,
            prompted: false,
            heard: began,
            lost: None,
        };
        let (thread, attached) = spawn(remote, attach, mailbox.clone(), latest)?;
        Ok(Self {
            attached,
            mailbox,
            thread: Some(thread),
            parker,
            began,
            latest,
            watchdog: Watchdog::new(),
            sequence: 0,
            sent: vec![began; REMEMBERED].into(),
            round_trip: None,
        })
    }

    /// The gains and limits that the device was first given. Changes come as [`Event`]s.
    pub fn attached(&self) -> &Attached {
        &self.attached
    }

    /// Sends a reading, and gives what to exert now: the newest feedback, through the watchdog.
    ///
    /// It neither waits nor allocates, so its feedback answers an earlier reading.
    pub fn update(&mut self, sample: impl Into<Sample>) -> Feedback {
        self.exchange(sample, Duration::ZERO)
    }

    /// As [`update`](Self::update), but waits up to `patience` for this very reading's answer.
    /// A loop with time to spare so saves a period of delay.
    pub fn exchange(&mut self, sample: impl Into<Sample>, patience: Duration) -> Feedback {
        let (Sample(mut sample), asked) = (sample.into(), Instant::now());
        self.collect();
        if self.sequence == 0 {
            // Time spent between calls is not the server's silence.
            self.latest.heard = asked;
        }
        self.sequence += 1;
        self.sent[self.sequence as usize % REMEMBERED] = asked;
        (sample.sequence, sample.acknowledged) = (self.sequence, self.latest.answered);
        sample.time_seconds.get_or_insert(self.clock(asked));
        let measured = self.round_trip.map(|it| it.as_secs_f64());
        sample.round_trip_seconds = sample.round_trip_seconds.or(measured);
        self.mailbox.sample.force_push(sample);
        self.mailbox.posted.notify_one();

        while self.latest.answered < self.sequence
            && self.latest.lost.is_none()
            && let Some(left) = patience.checked_sub(asked.elapsed())
            && !left.is_zero()
        {
            self.parker.park_timeout(left);
            self.collect();
        }
        let (now, heard) = (self.clock(Instant::now()), self.clock(self.latest.heard));
        Feedback {
            round_trip: self.round_trip,
            ..(self.watchdog).guard(now, heard, self.latest.lost, self.latest.feedback)
        }
    }

    /// The oldest event not yet read. The newest 64 are kept.
    pub fn next_event(&mut self) -> Option<Event> {
        self.mailbox.events.pop()
    }

    /// Takes hold of a body, in place of any before. [`Event::Grabbed`] or [`Event::Declined`]
    /// follows.
    pub fn grab(&mut self, grab: Grab) {
        self.ask(Request::Grab(grab.0));
    }

    /// Lets go of the grabbed body. The tool stays.
    pub fn release(&mut self) {
        self.ask(Request::Release(proto::Release {}));
    }

    /// Makes the device's present pose stand for this place in the scene, or with `None` undoes
    /// every clutch. The tool glides there.
    pub fn recentre(&mut self, place: Option<Pose>) {
        let pose = place.map(wire::pose);
        self.ask(Request::Recentre(proto::Recentre { pose }));
    }

    /// Fades force and leaves the tool where it is, or resumes. Go on calling `update` meanwhile.
    pub fn set_paused(&mut self, paused: bool) {
        self.mailbox.paused.store(paused, Ordering::Relaxed);
        self.mailbox.posted.notify_one();
    }

    /// Ends [`State::Fault`](super::State::Fault). Force ramps in again.
    pub fn clear_fault(&mut self) {
        self.ask(Request::ClearFault(proto::ClearFault {}));
    }

    fn ask(&self, request: Request) {
        if self.mailbox.requests.push(request).is_err() {
            let full = Error::new(ErrorKind::Busy, "too many requests wait; ask less often");
            self.mailbox.events.force_push(Event::Declined(full));
        }
        self.mailbox.posted.notify_one();
    }

    fn collect(&mut self) {
        let Some(latest) = self.mailbox.latest.pop() else {
            return;
        };
        self.latest = latest;
        if latest.lost.is_some() {
            self.round_trip = None;
        }
        let age = self.sequence.wrapping_sub(latest.answered);
        if latest.prompted && age < REMEMBERED as u64 {
            self.round_trip = Some(self.sent[latest.answered as usize % REMEMBERED].elapsed());
        }
    }

    fn clock(&self, instant: Instant) -> f64 {
        (instant - self.began).as_secs_f64()
    }
}

/// Starts the link's thread, and waits for it to attach.
fn spawn(
    remote: Remote,
    attach: proto::Attach,
    mailbox: Arc<Mailbox>,
    latest: Latest,
) -> Result<(JoinHandle<()>, Attached), Error> {
    let failed = |cause: &dyn fmt::Display| {
        Error::unavailable(format!("the link's thread could not start: {cause}"))
    };
    let (outcome, first) = mpsc::channel();
    let work = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = match runtime {
            Ok(runtime) => runtime,
            Err(error) => return drop(outcome.send(Err(failed(&error)))),
        };
        runtime.block_on(async {
            let link = Link {
                remote: &remote,
                attach: &attach,
                mailbox: &mailbox,
                latest,
                grabbed: None,
            };
            match Stream::attach(&remote, attach.clone()).await {
                Ok((stream, attached)) => {
                    drop(outcome.send(Ok(attached)));
                    link.run(stream).await;
                }
                Err(error) => drop(outcome.send(Err(error))),
            }
        });
        // A name may still be being looked up.
        runtime.shutdown_background();
    };
    let thread = thread::Builder::new().name("tangere-link".to_owned());
    let thread = thread.spawn(work).map_err(|it| failed(&it))?;
    Ok((thread, first.recv().map_err(|it| failed(&it))??))
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.mailbox.closed.notify_one();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (out.debug_struct("Connection")
            .field("attached", &self.attached))
        .field("news", &self.latest)
        .finish_non_exhaustive()
    }
}
