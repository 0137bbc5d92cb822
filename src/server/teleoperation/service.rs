//! The `Teleoperation` service: one task for each relay, and one for each follower.

use std::sync::Arc;
use std::time::Duration;

use tangere_proto::teleoperation_server::Teleoperation;
use tangere_proto::{
    self as proto, CellReport, DeviceState, Downlink, FollowRequest, Proxy, Restraint,
};

use tokio::time::{MissedTickBehavior, interval, timeout};
use tonic::{Request, Response, Status, Streaming};

use super::cell::Cell;
use super::follow::Follower;
use crate::server::access::{CallPermit, Place, Places, Scope};
use crate::server::relay::digest::Digests;
use crate::server::relay::peer::RelayPeer;
use crate::server::relay::scene_delta::SentState;
use crate::server::relay::{GONE_AFTER, UPDATE_INTERVAL};

use crate::server::transport::replies::{self, Replies, Sender};
use crate::server::workers::Workers;
use crate::server::{Shared, failed};
use crate::threads::now;

const MAX_RELAYS: usize = 16;
const MAX_FOLLOWERS: usize = 16;

pub(crate) struct TeleoperationService {
    shared: Arc<Shared>,
    workers: Workers,
    digests: Arc<Digests>,
    relays: Places,
    followers: Places,
    cells: Places,
}

impl TeleoperationService {
    /// The largest message from a relay, in bytes.
    pub(crate) const MAX_MESSAGE: usize = 256 << 10;

    pub(crate) fn new(shared: Arc<Shared>, workers: Workers) -> Self {
        Self {
            shared,
            workers,
            digests: Arc::default(),
            relays: Places::new("relays", MAX_RELAYS),
            followers: Places::new("followers", MAX_FOLLOWERS),
            cells: Places::new("reporting robots", MAX_FOLLOWERS),
        }
    }

    /// Streams what `work` sends, until it ends, the client leaves or the server stops.
    fn stream<T: Send + 'static, F: Future<Output = Result<(), Status>> + Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce(Sender<T>) -> F,
    ) -> Response<Replies<T>> {
        replies::stream(place, 1, |sender| {
            let (shared, work) = (self.shared.clone(), work(sender.clone()));
            async move {
                tokio::select! {
                    end = shared.until_stopped(work) => end,
                    () = sender.closed() => Ok(()),
                }
            }
        })
    }
}

#[tonic::async_trait]
impl Teleoperation for TeleoperationService {
    type FollowStream = Replies<Proxy>;
    type ReportStream = Replies<Restraint>;
    type ReplicateStream = Replies<Downlink>;

    async fn follow(
        &self,
        request: Request<FollowRequest>,
    ) -> Result<Response<Replies<Proxy>>, Status> {
        let shared = self.shared.clone();
        let mut follower = Follower::new(&shared.mirror().catalog, request.get_ref().clone())?;
        let place = self.followers.admit(&request)?;
        Ok(self.stream(place, |sender| async move {
            let mut clock = each_millisecond();
            loop {
                // It reads on while the client does not, so that none of the path is lost.
                let is_due = {
                    let mirror = shared.mirror();
                    follower.read(&mirror.catalog, &mirror.pose_history)?
                };
                tokio::select! {
                    biased;
                    room = sender.reserve(), if is_due => {
                        let proxy = follower.next(device_state(&shared, follower.tool()));
                        room.map_err(|_| failed())?.send(Ok(proxy));
                    }
                    _ = clock.tick() => {}
                }
            }
        }))
    }

    async fn report(
        &self,
        request: Request<Streaming<CellReport>>,
    ) -> Result<Response<Replies<Restraint>>, Status> {
        let (place, scope) = (self.cells.admit(&request)?, CallPermit::scope_of(&request));
        Ok(self.stream(place, |sender| {
            serve_cell(self.shared.clone(), scope, request.into_inner(), sender)
        }))
    }

    async fn replicate(
        &self,
        request: Request<Streaming<proto::Uplink>>,
    ) -> Result<Response<Replies<Downlink>>, Status> {
        let place = self.relays.admit(&request)?;
        let link = RelayLink {
            scope: CallPermit::scope_of(&request),
            shared: self.shared.clone(),
            workers: self.workers.clone(),
            digests: self.digests.clone(),
        };
        Ok(self.stream(place, |sender| link.serve(request.into_inner(), sender)))
    }
}

async fn serve_cell(
    shared: Arc<Shared>,
    scope: Scope,
    mut inbox: Streaming<CellReport>,
    outbox: Sender<Restraint>,
) -> Result<(), Status> {
    let late = |_| Status::deadline_exceeded("no report came for 5 s; send one at once");
    let first = timeout(Duration::from_secs_f64(GONE_AFTER), inbox.message()).await;
    let Some(first) = first.map_err(late)?? else {
        return Ok(());
    };
    scope.may_hold(&first.tool)?;
    let mut cell = Cell::new(&first)?;
    cell.take(&shared.mirror(), &first)?;
    let (claim, mut told) = (shared.roster.claim_restraint(&first.tool)?, None);
    let mut clock = interval(Duration::from_secs_f64(UPDATE_INTERVAL));
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            biased;
            _ = clock.tick() => {
                let restraint = cell.judge(&shared.mirror())?;
                claim.set(restraint);
                let restraint = restraint.unwrap_or_default();
                if told != Some(restraint.reason) && outbox.try_send(Ok(restraint)).is_ok() {
                    told = Some(restraint.reason);
                }
            }
            report = inbox.message() => match report? {
                Some(report) => cell.take(&shared.mirror(), &report)?,
                None => return Ok(()),
            },
        }
    }
}

/// The state of the device that holds a tool.
fn device_state(shared: &Shared, tool: &str) -> DeviceState {
    let device = shared
        .roster
        .devices()
        .into_iter()
        .find(|it| it.tool == tool);
    let state = device.map(|it| it.state());
    (state.filter(|&it| it != DeviceState::Unspecified)).unwrap_or(DeviceState::Disabled)
}

fn each_millisecond() -> tokio::time::Interval {
    let mut clock = interval(Duration::from_millis(1));
    clock.set_missed_tick_behavior(MissedTickBehavior::Skip);
    clock
}

struct RelayLink {
    scope: Scope,
    shared: Arc<Shared>,
    workers: Workers,
    digests: Arc<Digests>,
}

impl RelayLink {
    async fn serve(
        self,
        mut inbox: Streaming<proto::Uplink>,
        outbox: Sender<Downlink>,
    ) -> Result<(), Status> {
        let (shared, now) = (&self.shared, || now().as_secs_f64());
        let told = SentState::new(self.digests.clone());
        let mut relay_peer =
            RelayPeer::new(shared.queues.clone(), shared.roster.clone(), told, now());
        relay_peer.scope = self.scope.clone();
        let (mut clock, mut due) = (each_millisecond(), 0.0);
        loop {
            tokio::select! {
                biased;
                _ = clock.tick() => relay_peer.play(now())?,
                message = inbox.message() => match message? {
                    Some(message) => relay_peer.receive_message(now(), &shared.catalog(), &message)?,
                    None => return Ok(()),
                },
            }
            if now() - relay_peer.heard > GONE_AFTER {
                let advice = "the relay was silent for 5 s, so its tools were freed; connect again";
                return Err(Status::deadline_exceeded(advice));
            }
            // Make an update only when there is room, so that a slow relay gets fewer and not older
            // ones.
            if now() >= due
                && let Ok(room) = outbox.try_reserve()
                && let Some(downlink) =
                    relay_peer.downlink(now(), &shared.mirror(), shared.tissue().as_deref())
            {
                due = downlink.time_seconds + UPDATE_INTERVAL;
                room.send(Ok(downlink));
            }
            for shape in relay_peer.told.unknown.drain(..) {
                let (workers, digests) = (self.workers.clone(), self.digests.clone());
                let learn = move || {
                    digests.learn(&shape);
                    Ok(())
                };
                tokio::spawn(async move { workers.run(learn).await });
            }
        }
    }
}
