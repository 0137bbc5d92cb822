//! The state that a relay's sessions share with its uplink. No lock here is held long.

use std::sync::{Arc, Mutex};

use tangere_engine::haptics::Gains;
use tangere_engine::math::Pose;
use tangere_engine::realtime::MAX_DEVICES;
use tangere_proto::{DeviceStatus, Reason, RelayStatus, Restraint};
use tonic::Status;

use super::timing::Timing;
use crate::server::catalog::Catalog;
use crate::server::locked;

pub(crate) struct RelayState(pub(super) Mutex<RelayShared>);

pub(super) struct RelayShared {
    /// What the replica holds.
    pub(super) catalog: Arc<Catalog>,
    pub(super) timing: Timing,
    /// Whether the replica has been whole since the present stream began.
    pub(super) ready: bool,
    pub(super) missing_bodies: u32,
    pub(super) claims: [Option<Claim>; MAX_DEVICES],
}

/// A device's request to attach on the server.
#[derive(Clone)]
pub(super) struct Claim {
    pub(super) device: u64,
    /// Its own friction, in N·s/m in the scene.
    pub(super) damping: f64,
    pub(super) status: DeviceStatus,
    /// The server's latest answer to it.
    pub(super) verdict: Option<Result<(), Status>>,
    pub(super) reconciliations: u64,
    pub(super) restraint: Option<Restraint>,
    /// While another hand holds the same body: where the server has that, and the gains for it there.
    pub(super) shared: Option<Pose>,
    pub(super) shared_gains: Option<Gains>,
}

/// The status of a device's link to the server.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    /// Why force must fade, if it must.
    pub(crate) pause: Option<Reason>,
    pub(crate) status: RelayStatus,
    pub(crate) restraint: Option<Restraint>,
    /// While another hand holds the same body, where the server would have this one.
    pub(crate) shared: Option<Pose>,
}

/// A session's entry in the [`RelayState`], removed when dropped.
pub(crate) struct RelayDevice {
    relay_state: Arc<RelayState>,
    port: usize,
}

impl RelayState {
    pub(super) fn new(catalog: Arc<Catalog>) -> Self {
        Self(Mutex::new(RelayShared {
            catalog,
            timing: Timing::default(),
            ready: false,
            missing_bodies: 0,
            claims: Default::default(),
        }))
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        locked(&self.0).catalog.clone()
    }

    /// Whether a device can attach.
    pub(crate) fn is_open(&self, now: f64) -> bool {
        let notices = locked(&self.0);
        notices.ready && now <= notices.timing.expires()
    }

    /// Asks the server to attach the device on this port.
    pub(crate) fn claim(
        self: &Arc<Self>,
        (port, device): (usize, u64),
        [label, tool]: [&str; 2],
        damping: f64,
    ) -> RelayDevice {
        locked(&self.0).claims[port] = Some(Claim {
            device,
            damping,
            status: DeviceStatus {
                label: label.to_owned(),
                tool: tool.to_owned(),
                ..DeviceStatus::default()
            },
            verdict: None,
            reconciliations: 0,
            restraint: None,
            shared: None,
            shared_gains: None,
        });
        let relay_state = self.clone();
        RelayDevice { relay_state, port }
    }
}

impl RelayDevice {
    /// The server's answer, once it has come.
    pub(crate) fn verdict(&self) -> Option<Result<(), Status>> {
        let notices = locked(&self.relay_state.0);
        notices.claims[self.port].as_ref()?.verdict.clone()
    }

    pub(crate) fn standing(&self, now: f64) -> Standing {
        let notices = locked(&self.relay_state.0);
        let (timing, claim) = (&notices.timing, notices.claims[self.port].as_ref());
        let pause = match claim.and_then(|it| it.verdict.as_ref()) {
            _ if !notices.ready || now > timing.expires() => Some(Reason::ServerUnreachable),
            None => Some(Reason::ServerUnreachable),
            Some(Err(_)) => Some(Reason::SeatRefused),
            Some(Ok(())) => None,
        };
        let status = RelayStatus {
            round_trip_seconds: timing.round_trip,
            jitter_seconds: timing.jitter,
            staleness_seconds: timing.staleness(now),
            offset: 0.0,
            reconciliations: claim.map_or(0, |it| it.reconciliations),
            missing_bodies: notices.missing_bodies,
        };
        Standing {
            pause,
            status,
            restraint: claim.and_then(|it| it.restraint),
            shared: claim.and_then(|it| it.shared),
        }
    }

    /// Sets the gains with which the server pulls a body that is shared.
    pub(crate) fn share(&self, gains: Option<Gains>) {
        if let Some(claim) = &mut locked(&self.relay_state.0).claims[self.port] {
            claim.shared_gains = gains;
        }
    }

    /// Passes the device's status on to the server.
    pub(crate) fn report(&self, status: &DeviceStatus) {
        if let Some(claim) = &mut locked(&self.relay_state.0).claims[self.port] {
            claim.status.clone_from(status);
        }
    }
}

impl Drop for RelayDevice {
    fn drop(&mut self) {
        locked(&self.relay_state.0).claims[self.port] = None;
    }
}
