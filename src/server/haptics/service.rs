//! The `Haptics` service: one task for each device's stream.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tangere_engine::math::Wrench;
use tangere_proto::couple_request::Request as Asked;
use tangere_proto::couple_response::Response;
use tangere_proto::haptics_server::Haptics;
use tangere_proto::{
    self as proto, Attach, Attached, CoupleRequest, Declined, DeviceSample, Feedback,
};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Request, Status, Streaming};

use super::declaration::Declaration;
use super::gains::{DeviceGains, HeldTool};
use super::outbox::Outbox;
use super::session::Session;
use crate::server::Shared;
use crate::server::access::{CallPermit, Scope};
use crate::server::roster::{PortClaim, check_label};
use crate::threads::now;

/// How long a new stream may wait before it attaches.
const ATTACH_TIMEOUT: Duration = Duration::from_secs(5);
/// How often the watchdog looks at a device, and how often while its force is fading.
const CALM: Duration = Duration::from_millis(20);
const ALERT: Duration = Duration::from_millis(1);
const MAX_UNREAD: u32 = 1024;

pub(crate) struct HapticsService(pub(crate) Arc<Shared>);

#[tonic::async_trait]
impl Haptics for HapticsService {
    type CoupleStream = Outbox;

    async fn couple(
        &self,
        request: Request<Streaming<CoupleRequest>>,
    ) -> Result<tonic::Response<Outbox>, Status> {
        let (outbox, scope) = (Outbox::default(), CallPermit::scope_of(&request));
        let conversation = run_stream(self.0.clone(), scope, request.into_inner(), outbox.clone());
        let closing = outbox.clone();
        tokio::spawn(async move {
            // Even a panic must end the stream, or the device would keep its last force.
            let end = tokio::spawn(conversation).await;
            closing.close(end.unwrap_or_else(|_| Err(crate::server::failed())));
        });
        Ok(tonic::Response::new(outbox))
    }
}

async fn run_stream(
    shared: Arc<Shared>,
    scope: Scope,
    mut inbox: Streaming<CoupleRequest>,
    outbox: Outbox,
) -> Result<(), Status> {
    let attaching = async {
        let unattached = "a stream must begin with `attach`, within 5 s";
        let first = timeout(ATTACH_TIMEOUT, inbox.message()).await;
        let first = first.map_err(|_| Status::deadline_exceeded(unattached))??;
        match first.and_then(|first| first.request) {
            Some(Asked::Attach(attach)) => Device::attach(&shared, &scope, &attach, outbox).await,
            _ => Err(Status::invalid_argument(unattached)),
        }
    };
    let mut device = shared.until_stopped(attaching).await?;
    let end = shared.until_stopped(device.serve(&mut inbox)).await;
    device.outbox.send(device.session.end(now()), None);
    let cause = end.as_ref().map_or_else(Status::message, |()| "closed");
    tracing::info!(device = device.port_claim.device, ?cause, "detached");
    end
}

/// In a relay, waits until the server's `answer` has come.
async fn from_server<T>(answer: impl Fn() -> Option<T>) -> Result<T, Status> {
    let waiting = async {
        loop {
            match answer() {
                Some(answer) => return answer,
                None => sleep(ALERT).await,
            }
        }
    };
    let advice = "the relay cannot follow its server; see the relay's log, and attach again";
    (timeout(ATTACH_TIMEOUT, waiting).await).map_err(|_| Status::unavailable(advice))
}

struct Device<'a> {
    shared: &'a Shared,
    scope: &'a Scope,
    /// Declared before the claim, so that it has let go of the tool by the time that is free.
    session: Session,
    port_claim: PortClaim,
    outbox: Outbox,
    tool: String,
    /// The revision that the tool's gains were last taken from.
    revision: u64,
    last: Feedback,
    samples: u64,
    ignored: u64,
}

impl<'a> Device<'a> {
    async fn attach(
        shared: &'a Shared,
        scope: &'a Scope,
        attach: &Attach,
        outbox: Outbox,
    ) -> Result<Self, Status> {
        scope.may_hold(&attach.tool)?;
        check_label(&attach.label)?;
        proto::within(
            "max_unread",
            attach.max_unread.into(),
            0.0,
            MAX_UNREAD.into(),
        )?;
        if let Some(relay_state) = &shared.relay_state {
            from_server(|| relay_state.is_open(now().as_secs_f64()).then_some(())).await?;
        }
        let declared = Declaration::new(attach)?;
        if !attach.tool.is_empty() {
            shared.catalog().tool(&attach.tool)?;
        }
        let port_claim = shared.roster.claim(&attach.label, &attach.tool, scope)?;
        // Read after the claim, since another scene cannot be chosen while a tool is claimed.
        let catalog = shared.catalog();
        let named = (!attach.tool.is_empty()).then(|| HeldTool::find(&catalog, &attach.tool));
        let device_gains = DeviceGains::new(&declared, named.transpose()?, catalog.period);
        port_claim.report(|status| status.tracker = declared.is_tracker());
        let place = (port_claim.port, port_claim.device);
        let names = [attach.label.as_str(), &attach.tool];
        let relay_device = (shared.relay_state.as_ref())
            .map(|it| it.claim(place, names, device_gains.device().damping));
        if let Some(relay_device) = &relay_device {
            from_server(|| relay_device.verdict()).await??;
        }
        let mut device = Self {
            shared,
            scope,
            session: Session::new(shared.queues.clone(), place, &declared, device_gains, now()),
            port_claim,
            outbox,
            tool: attach.tool.clone(),
            revision: catalog.revision,
            last: Feedback::default(),
            samples: 0,
            ignored: 0,
        };
        device.session.relay_device = relay_device;
        device.session.set_fixtures(&catalog.effects(&attach.tool));
        while !device.session.has_ticked() {
            sleep(ALERT).await;
            device.last = device.session.poll(now());
        }
        device.report();
        device.outbox.limit_unread(attach.max_unread as usize);
        device.outbox.tell(Response::Attached(Attached {
            tool: attach.tool.clone(),
            pose: device.last.proxy,
            rate_hz: shared.rate,
            device: Some(declared.description),
            ..device.session.attached()
        }))?;
        let (label, tool) = (&attach.label, &attach.tool);
        tracing::info!(device = device.port_claim.device, ?label, ?tool, "attached");
        Ok(device)
    }

    async fn serve(&mut self, inbox: &mut Streaming<CoupleRequest>) -> Result<(), Status> {
        let mut watchdog = pin!(sleep(CALM));
        loop {
            tokio::select! {
                message = inbox.message() => match message? {
                    Some(message) => self.receive_message(message.request)?,
                    None => return Ok(()),
                },
                () = &mut watchdog => watchdog.as_mut().reset(Instant::now() + self.watch()?),
            }
            for notice in self.session.notices.drain(..) {
                self.outbox.tell(notice)?;
            }
        }
    }

    /// A bad sample ends the stream, since the device cannot be trusted. Other mistakes are
    /// declined, since ending the stream would drop the force.
    fn receive_message(&mut self, request: Option<Asked>) -> Result<(), Status> {
        let declined = match request {
            Some(Asked::Sample(sample)) => return self.answer(&sample),
            Some(Asked::Grab(grab)) => (self.scope.may_grab())
                .and_then(|()| self.session.ask_grab(&self.shared.catalog(), &grab))
                .err(),
            Some(Asked::Recentre(recentre)) => self.session.recentre(&recentre).err(),
            Some(Asked::Release(_)) => {
                self.session.release(true);
                None
            }
            Some(Asked::Pause(pause)) => {
                self.session.set_paused(pause.paused);
                None
            }
            Some(Asked::ClearFault(_)) => {
                self.session.clear_fault();
                None
            }
            Some(Asked::Attach(_)) => Some(Status::failed_precondition(
                "this stream is already attached; open another for another tool",
            )),
            None => Some(Status::invalid_argument(
                "the request is empty, or of a kind that this server does not know",
            )),
        };
        self.session.notices.extend(declined.map(|status| {
            let (code, message) = (status.code().into(), status.message().to_owned());
            Response::Declined(Declined { code, message })
        }));
        Ok(())
    }

    fn answer(&mut self, sample: &DeviceSample) -> Result<(), Status> {
        match self.session.answer(now(), sample)? {
            Some(feedback) => {
                self.samples += 1;
                self.send(feedback, Some(sample.acknowledged));
            }
            None => self.ignored += 1,
        }
        Ok(())
    }

    fn send(&mut self, feedback: Feedback, acknowledged: Option<u64>) {
        if feedback.state != self.last.state && self.session.is_faulted() {
            tracing::error!(
                device = self.port_claim.device,
                "fault: a state was not finite"
            );
        }
        self.last = feedback.clone();
        self.outbox.send(feedback, acknowledged);
    }

    /// Tells the device of any change that no sample asked about, and says when to look again.
    fn watch(&mut self) -> Result<Duration, Status> {
        let now = now();
        self.port_claim.check()?;
        if self.session.is_abandoned(now) {
            return Err(Status::deadline_exceeded(
                "no new sample came for 5 s, so the tool was freed; attach again",
            ));
        }
        let catalog = self.shared.catalog();
        if std::mem::replace(&mut self.revision, catalog.revision) != catalog.revision {
            let tool = HeldTool::find(&catalog, &self.tool);
            let holds = tool.is_ok_and(|tool| self.session.retune(tool));
            let held = if holds { self.tool.as_str() } else { "" };
            self.session.set_fixtures(&catalog.effects(held));
        }
        if self.shared.relay_state.is_none() {
            self.session
                .restrain(self.shared.roster.restraint(&self.tool));
        }
        let feedback = self.session.poll(now);
        let silent = self.session.silence(now) > CALM.as_secs_f64();
        let pushing =
            feedback.wrench != Some(Wrench::default().into()) || feedback.grasp_force > 0.0;
        let gist = |it: &Feedback| (it.wrench, it.grasp_force, it.state, it.reasons.clone());
        if silent && gist(&feedback) != gist(&self.last) {
            self.send(feedback, None);
        }
        self.report();
        Ok(if silent && pushing { ALERT } else { CALM })
    }

    fn report(&self) {
        self.port_claim.report(|status| {
            status.grabbed = self.session.grabbed().unwrap_or_default().to_owned();
            status.state = self.last.state;
            (status.pose, status.wrench) = self.session.in_world();
            status.reasons.clone_from(&self.last.reasons);
            status.pose_age_seconds = self.session.silence(now());
            (status.samples, status.ignored_samples) = (self.samples, self.ignored);
            status.dropped_feedback = self.outbox.dropped();
            self.session
                .relay_device
                .iter()
                .for_each(|it| it.report(status));
        });
    }
}
