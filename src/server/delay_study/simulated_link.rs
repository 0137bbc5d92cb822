//! A server, a network and a relay on a simulated clock, with no thread and no socket.
//!
//! Only the network is simulated: the rest is the production code, run deterministically.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tangere_engine::realtime::{Engine, Queues};
use tangere_engine::tissue::TissueJob;
use tangere_proto::{self as proto, Attach, DeviceSample, Downlink, Feedback};
use tangere_scene::scene::Scene;
use tonic::Status;

use crate::server::catalog::Catalog;
use crate::server::haptics::declaration::Declaration;
use crate::server::haptics::gains::{DeviceGains, HeldTool};
use crate::server::haptics::session::Session;
use crate::server::mirror::Mirror;
use crate::server::relay::digest::Digests;
use crate::server::relay::peer::RelayPeer;
use crate::server::relay::scene_delta::SentState;
use crate::server::relay::{UPDATE_INTERVAL, UpdateError, Uplink};
use crate::server::roster::Roster;

#[cfg(test)]
mod test_controls;

const PERIOD: Duration = Duration::from_millis(1);
/// How long after a sample the next tick begins.
const PHASE: Duration = Duration::from_micros(550);
/// How far the server's clock is ahead of the relay's, which must make no difference.
const SKEW: Duration = Duration::from_secs(4321);

/// Where a device's force is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    Direct,
    Relayed,
}

/// A link that keeps its messages in order, as TCP does. Figures are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Network {
    pub(crate) round_trip: f64,
    /// The most that is added to a round trip, at random.
    pub(crate) jitter: f64,
    /// For how long nothing passes, about once a second.
    pub(crate) stall: f64,
}

/// One direction of the link. Each message has the time at which it is due.
struct Wire<T>(VecDeque<(f64, T)>);

impl<T> Wire<T> {
    fn receive(&mut self, now: f64) -> Option<T> {
        self.0.pop_front_if(|it| it.0 <= now).map(|it| it.1)
    }
}

struct SimulatedNode {
    queues: Arc<Queues>,
    /// Boxed, since a few engines would otherwise fill a thread's stack.
    engine: Box<Engine>,
    mirror: Mirror,
}

impl SimulatedNode {
    fn new(scene: &Scene) -> Result<Self, Status> {
        let (queues, period) = (Arc::new(Queues::new()), PERIOD.as_secs_f64());
        let world = scene.start(period);
        let world = world.map_err(|error| Status::invalid_argument(error.to_string()))?;
        queues.jobs_back.force_push(TissueJob::new());
        Ok(Self {
            engine: Box::new(Engine::new(Box::new(world), period, queues.clone())),
            mirror: Mirror::new(Arc::new(Catalog::new(scene, period))),
            queues,
        })
    }

    fn tick(&mut self, stamp: Duration) {
        #[cfg(test)]
        test_controls::tick_without_heap(&mut self.engine, stamp);
        #[cfg(not(test))]
        self.engine.tick(stamp);
        self.mirror.catch_up(&self.queues);
        if let Some(mut job) = self.queues.jobs_out.pop() {
            job.run();
            self.queues.jobs_back.force_push(job);
        }
    }

    fn downlink(&self, relay_peer: &mut RelayPeer, now: f64) -> Option<Downlink> {
        relay_peer.downlink(
            now,
            &self.mirror,
            self.engine.world().tissue().map(Arc::as_ref),
        )
    }
}

struct Relay {
    station: SimulatedNode,
    uplink: Uplink,
    relay_state: Arc<crate::server::relay::RelayState>,
    relay_peer: RelayPeer,
    digests: Arc<Digests>,
    up: Wire<proto::Uplink>,
    down: Wire<Downlink>,
    /// When the server last sent an update.
    told: f64,
}

pub(crate) struct SimulatedLink {
    pub(crate) network: Network,
    random: fastrand::Rng,
    /// When the next stall begins, and until when nothing passes.
    next_stall: f64,
    stalled_until: f64,
    now: Duration,
    server: SimulatedNode,
    relay: Option<Relay>,
    session: Option<Session>,
    /// Each with the time at which its answer is due.
    samples: Wire<(DeviceSample, f64)>,
    answers: Wire<Feedback>,
    #[cfg(test)]
    roster: Roster,
}

impl SimulatedLink {
    /// Runs until the device is attached.
    pub(crate) fn new(
        scene: &Scene,
        attach: &Attach,
        route: Route,
        network: Network,
    ) -> Result<Self, UpdateError> {
        let roster = Roster::default();
        let mut this = Self {
            network,
            random: fastrand::Rng::with_seed(1),
            next_stall: 1.0,
            stalled_until: 0.0,
            now: Duration::ZERO,
            server: SimulatedNode::new(scene)?,
            relay: None,
            session: None,
            samples: Wire(VecDeque::new()),
            answers: Wire(VecDeque::new()),
            #[cfg(test)]
            roster: roster.clone(),
        };
        this.server.tick(SKEW);
        let (mut catalog, mut queues) = (this.server.mirror.catalog.clone(), None);
        let relay_state = (route == Route::Relayed).then(|| this.start_relay(roster));
        let relay_state = relay_state.transpose()?;
        if let Some(relay_state) = &relay_state {
            while !relay_state.is_open(this.seconds()) {
                this.step(None)?;
            }
            catalog = relay_state.catalog();
            queues = this.relay.as_ref().map(|it| it.station.queues.clone());
        }
        let declared = Declaration::new(attach)?;
        let tool = (!attach.tool.is_empty()).then(|| HeldTool::find(&catalog, &attach.tool));
        let device_gains = DeviceGains::new(&declared, tool.transpose()?, catalog.period);
        let names = [attach.label.as_str(), &attach.tool];
        let relay_device =
            relay_state.map(|it| it.claim((0, 1), names, device_gains.device().damping));
        while relay_device
            .as_ref()
            .is_some_and(|it| it.verdict().is_none())
        {
            this.step(None)?;
        }
        let queues = queues.unwrap_or_else(|| this.server.queues.clone());
        let mut session = Session::new(queues, (0, 1), &declared, device_gains, this.device_time());
        session.set_fixtures(&catalog.effects(&attach.tool));
        session.relay_device = relay_device;
        this.session = Some(session);
        this.step(None)?;
        Ok(this)
    }

    fn start_relay(
        &mut self,
        roster: Roster,
    ) -> Result<Arc<crate::server::relay::RelayState>, UpdateError> {
        let (digests, queues) = (Arc::<Digests>::default(), self.server.queues.clone());
        let time = SKEW.as_secs_f64();
        let mut relay_peer = RelayPeer::new(queues, roster, SentState::new(digests.clone()), time);
        let first = self
            .server
            .downlink(&mut relay_peer, time)
            .unwrap_or_default();
        let (uplink, parts) = Uplink::new(&first)?;
        let mut station = SimulatedNode::new(&parts.scene)?;
        station.engine.replicate(parts.replica);
        let relay = self.relay.insert(Relay {
            station,
            uplink,
            relay_state: parts.relay_state,
            relay_peer,
            digests,
            up: Wire(VecDeque::new()),
            down: Wire([(0.0, first)].into()),
            told: 0.0,
        });
        Ok(relay.relay_state.clone())
    }

    pub(crate) fn seconds(&self) -> f64 {
        self.now.as_secs_f64()
    }

    /// The time where the device's session runs.
    fn device_time(&self) -> Duration {
        self.now + self.relay.as_ref().map_or(SKEW, |_| Duration::ZERO)
    }

    /// When a message that leaves now is due.
    fn due(&mut self) -> f64 {
        let network = self.network;
        self.seconds() + (network.round_trip + network.jitter * self.random.f64()) / 2.0
    }

    /// Runs one period, which begins with this sample. Gives the newest feedback to have come.
    pub(crate) fn step(
        &mut self,
        sample: Option<DeviceSample>,
    ) -> Result<Option<Feedback>, UpdateError> {
        self.now += PERIOD - PHASE;
        if self.seconds() > self.next_stall {
            self.stalled_until = self.stalled_until.max(self.next_stall + self.network.stall);
            self.next_stall += 0.8 + 0.4 * self.random.f64();
        }
        let feedback = self.answer(sample)?;
        self.now += PHASE;
        self.server.tick(self.now + SKEW);
        if let Some(mut relay) = self.relay.take() {
            relay.station.tick(self.now);
            self.exchange(&mut relay)?;
            self.relay = Some(relay);
        }
        Ok(feedback)
    }

    /// Messages that are due by this time have arrived.
    fn passing(&self) -> f64 {
        match self.seconds() < self.stalled_until {
            true => f64::MIN,
            false => self.seconds() + 1e-9,
        }
    }

    fn answer(&mut self, sample: Option<DeviceSample>) -> Result<Option<Feedback>, Status> {
        let (time, passing) = (self.device_time(), self.passing());
        let Some(mut session) = self.session.take() else {
            return Ok(None);
        };
        let mut newest = None;
        if let (Some(sample), Some(_)) = (&sample, &self.relay) {
            newest = session.answer(time, sample)?;
        } else {
            let [there, back] = [self.due(), self.due()];
            let back = back + there - self.seconds();
            self.samples.0.extend(sample.map(|it| (there, (it, back))));
        }
        while let Some((sample, due)) = self.samples.receive(passing) {
            let answer = session.answer(time, &sample)?;
            self.answers.0.extend(answer.map(|answer| (due, answer)));
        }
        self.session = Some(session);
        let arrived = std::iter::from_fn(|| self.answers.receive(passing));
        Ok(arrived.last().or(newest))
    }

    /// What the two ends' network tasks do in a millisecond.
    fn exchange(&mut self, relay: &mut Relay) -> Result<(), UpdateError> {
        let (now, there) = (self.seconds(), (self.now + SKEW).as_secs_f64());
        let (passing, [up, down]) = (self.passing(), [self.due(), self.due()]);
        let mirror = &self.server.mirror;
        (relay.up.0).extend(relay.uplink.next_uplink(now).map(|message| (up, message)));
        while let Some(message) = relay.up.receive(passing) {
            relay
                .relay_peer
                .receive_message(there, &mirror.catalog, &message)?;
        }
        relay.relay_peer.play(there)?;
        if now + 1e-9 >= relay.told + UPDATE_INTERVAL {
            let downlink = self.server.downlink(&mut relay.relay_peer, there);
            relay
                .down
                .0
                .extend(downlink.map(|downlink| (down, downlink)));
            (relay.relay_peer.told.unknown.drain(..)).for_each(|shape| relay.digests.learn(&shape));
            relay.told = now;
        }
        while let Some(downlink) = relay.down.receive(passing) {
            relay.uplink.receive_message(now, &downlink)?;
            for wanted in relay.uplink.wanted() {
                if let Some((_, entry)) = mirror.catalog.find(&wanted.body) {
                    (relay.uplink).supply(wanted.digest, entry.model.shape.clone());
                }
            }
        }
        relay.uplink.flush();
        Ok(())
    }
}
