//! The controls and probes that tests have on a simulated link.

use tangere_engine::math::Pose;
use tangere_engine::realtime::{Change, DeviceInput};
use tangere_proto::couple_response::Response;

use super::*;
use crate::server::roster::PortClaim;
use crate::server::scene::edit_batch::plan;
use crate::server::scene::meshes::Meshes;

pub(crate) fn tick_without_heap(engine: &mut Engine, stamp: Duration) {
    assert_eq!(
        tangere_engine::test_support::heap_calls(|| engine.tick(stamp)),
        0
    );
}

/// A device that is attached to the server itself.
pub(crate) struct Neighbour(Session, PortClaim);

impl SimulatedLink {
    /// Has the server's next tick make these edits. They must not be refused.
    pub(crate) fn edit(&mut self, edits: impl IntoIterator<Item = proto::edit::Edit>) {
        let batch = Vec::from_iter(edits.into_iter().map(|it| proto::Edit { edit: Some(it) }));
        let (next, change) = plan(
            &self.server.mirror.catalog,
            &Meshes::default(),
            crate::server::scene::joints::BatchPoses::for_batch(&batch, &self.server.mirror),
            &batch,
        )
        .unwrap();
        self.change(next, change);
    }

    pub(crate) fn pause(&mut self, paused: bool) {
        let same = Catalog::clone(&self.server.mirror.catalog);
        self.change(same, Change::Pause(paused));
    }

    pub(crate) fn reset(&mut self, scene: &Scene) {
        let period = PERIOD.as_secs_f64();
        let world = Box::new(scene.start(period).unwrap());
        self.change(Catalog::new(scene, period), Change::Replace(world));
    }

    fn change(&mut self, mut next: Catalog, change: Change) {
        self.assert_accepted();
        next.revision = self.server.mirror.catalog.revision + 1;
        self.server.mirror.stage(Arc::new(next));
        assert!(self.server.queues.changes.push(change).is_ok());
    }

    pub(crate) fn assert_accepted(&self) {
        let outcome = self.server.queues.outcomes.pop();
        assert_eq!(outcome.and_then(|it| it.result.err()), None);
    }

    /// Gives up the device's session and its clock, for a caller that samples at its own rate.
    pub(crate) fn take_session(&mut self) -> (Session, Duration) {
        (self.session.take().unwrap(), self.now)
    }

    /// Ticks the server and the relay, for that caller.
    pub(crate) fn tick_at(&mut self, now: Duration) {
        self.now = now - PERIOD;
        self.step(None).unwrap();
    }

    /// Lets nothing pass for this many seconds.
    pub(crate) fn stall(&mut self, seconds: f64) {
        self.stalled_until = self.seconds() + seconds;
    }

    /// Ends the relay's stream, and begins another.
    pub(crate) fn reconnect(&mut self) {
        let (now, relay) = (self.now + SKEW, self.relay.as_mut().unwrap());
        let (queues, told) = (
            self.server.queues.clone(),
            SentState::new(relay.digests.clone()),
        );
        relay.relay_peer = RelayPeer::new(queues, self.roster.clone(), told, now.as_secs_f64());
        (relay.up.0, relay.down.0) = Default::default();
        relay.uplink.disconnect();
    }

    /// Does what the device's task does at each new revision.
    pub(crate) fn revise(&mut self, tool: &str) {
        let catalog = self.relay.as_ref().unwrap().relay_state.catalog();
        let session = self.session.as_mut().unwrap();
        session.set_fixtures(&catalog.effects(tool));
        assert!(session.retune(HeldTool::find(&catalog, tool).unwrap()));
    }

    pub(crate) fn grab(&mut self, grab: &proto::Grab) {
        let catalog = self.relay.as_ref().unwrap().relay_state.catalog();
        let session = self.session.as_mut().unwrap();
        session.ask_grab(&catalog, grab).unwrap();
    }

    pub(crate) fn release(&mut self) {
        self.session.as_mut().unwrap().release(true);
    }

    pub(crate) fn notices(&mut self) -> Vec<Response> {
        std::mem::take(&mut self.session.as_mut().unwrap().notices)
    }

    pub(crate) fn stiffness(&self) -> f64 {
        let attached = self.session.as_ref().unwrap().attached();
        attached.gains.unwrap().stiffness()
    }

    /// Where a body is on the server, and in the replica.
    pub(crate) fn poses(&self, name: &str) -> [Pose; 2] {
        let id = self.server.mirror.catalog.body(name).unwrap().0;
        let replica = self.relay.as_ref().map_or(&self.server, |it| &it.station);
        [&self.server, replica].map(|it| it.mirror.state(id).pose)
    }

    pub(crate) fn mirror(&self) -> &Mirror {
        &self.server.mirror
    }

    pub(crate) fn roster(&self) -> &Roster {
        &self.roster
    }

    /// The tissue on the server.
    pub(crate) fn tissue(&self) -> Arc<tangere_engine::tissue::View> {
        self.server
            .engine
            .world()
            .tissue()
            .unwrap()
            .newest()
            .view
            .clone()
    }

    /// Attaches a device straight to the server. An empty `tool` is none.
    pub(crate) fn neighbour(&self, tool: &str) -> Result<Neighbour, Status> {
        let (seat, catalog) = (
            self.roster.claim("", tool, &Default::default())?,
            &self.server.mirror.catalog,
        );
        let declared = Declaration::new(&Attach::default())?;
        let device_gains = DeviceGains::new(
            &declared,
            HeldTool::find(catalog, tool).ok(),
            catalog.period,
        );
        let (queues, place) = (self.server.queues.clone(), (seat.port, seat.device));
        queues.ports[seat.port]
            .device_input
            .force_push(DeviceInput::default());
        let session = Session::new(queues, place, &declared, device_gains, self.now + SKEW);
        Ok(Neighbour(session, seat))
    }
}

impl Neighbour {
    pub(crate) fn grab(&mut self, simulation: &SimulatedLink, grab: &proto::Grab) {
        (self.0.ask_grab(&simulation.server.mirror.catalog, grab)).unwrap();
    }

    pub(crate) fn go(&mut self, simulation: &SimulatedLink, pose: Pose) {
        let sample = DeviceSample {
            sequence: simulation.now.as_millis() as u64,
            pose: Some(pose.into()),
            ..DeviceSample::default()
        };
        self.0.answer(simulation.now + SKEW, &sample).unwrap();
        let grabbed = self.0.grabbed().unwrap_or_default();
        self.1.report(|status| status.grabbed = grabbed.to_owned());
    }
}
