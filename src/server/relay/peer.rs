//! The server's state for one relay: its devices and their hands. Times are in seconds.

use std::sync::Arc;

use tangere_engine::realtime::{DeviceInput, DeviceOutput, Grab, MAX_DEVICES, Queues};
use tangere_engine::tissue::{Outcome, PatchTarget, SharedTissue};
use tangere_engine::world::{BodyId, ContactReport, GripId};
use tangere_proto::{
    self as proto, Declined, DeviceState, DeviceStatus, Downlink, Reason, RelayedSeat,
};
use tonic::Status;

use super::playout::Playout;
use super::scene_delta::SentState;
use super::{pads, wire};
use crate::server::access::Scope;
use crate::server::catalog::Catalog;
use crate::server::mirror::Mirror;
use crate::server::roster::{PortClaim, Roster, check_label};

/// The most hands in one message.
pub(crate) const MAX_HANDS: usize = 256;
/// After this long a silence the relay's force is fading, and its devices are shown as disabled.
const STALE_AFTER: f64 = 0.3;
/// A late wake moves the hands on by at most this long.
const LONGEST_STEP: f64 = 0.02;

pub(crate) struct RelayPeer {
    queues: Arc<Queues>,
    roster: Roster,
    /// Of the relay's own token.
    pub(crate) scope: Scope,
    attached: Vec<RemoteDevice>,
    refused: Vec<RelayedSeat>,
    /// The relay's stamp on its newest message, and when that came.
    echo: Option<f64>,
    pub(crate) heard: f64,
    /// When the hands were last played.
    played: f64,
    pub(crate) told: SentState,
    /// The tissue's last step that was told of.
    tissue: Option<Arc<Outcome>>,
}

/// One of the relay's devices. It lets go of everything when dropped.
struct RemoteDevice {
    /// The relay's number for it.
    id: u64,
    queues: Arc<Queues>,
    port_claim: PortClaim,
    /// The tool's name, and the slot and the generation of the tool that now has that name.
    tool_name: String,
    tool: Option<(GripId, u64)>,
    /// Whether the relay's replica lacks the tool.
    without_tool: bool,
    playout: Playout,
    device_input: DeviceInput,
    output: DeviceOutput,
}

impl Drop for RemoteDevice {
    fn drop(&mut self) {
        let port = &self.queues.ports[self.port_claim.port];
        port.device_input.force_push(DeviceInput::default());
    }
}

impl RelayPeer {
    pub(crate) fn new(queues: Arc<Queues>, roster: Roster, told: SentState, now: f64) -> Self {
        Self {
            queues,
            roster,
            scope: Scope::default(),
            attached: Vec::new(),
            refused: Vec::new(),
            echo: None,
            heard: now,
            played: now,
            told,
            tissue: None,
        }
    }

    pub(crate) fn receive_message(
        &mut self,
        now: f64,
        catalog: &Catalog,
        message: &proto::Uplink,
    ) -> Result<(), Status> {
        proto::at_most("hands", message.hands.len(), MAX_HANDS)?;
        self.echo = Some(wire::time("sent_seconds", message.sent_seconds)?);
        self.heard = now;
        if let Some(listed) = &message.devices {
            self.sync_devices(catalog, &listed.devices)?;
        }
        for hand in &message.hands {
            let time = wire::time("time_seconds", hand.time_seconds)?;
            let device_input = wire::read_hand(hand)?;
            hand.grab.iter().try_for_each(|_| self.scope.may_grab())?;
            if let Some(attached) = self.attached.iter_mut().find(|it| it.id == hand.device) {
                attached.without_tool = hand.without_tool;
                attached.playout.push(time, device_input);
            }
        }
        Ok(())
    }

    fn sync_devices(
        &mut self,
        catalog: &Catalog,
        listed: &[proto::RelayedDevice],
    ) -> Result<(), Status> {
        proto::at_most("devices", listed.len(), MAX_DEVICES)?;
        // First, so that a tool can pass from one of the relay's devices to the next.
        (self.attached).retain(|attached| listed.iter().any(|it| it.device == attached.id));
        self.refused.clear();
        for device in listed {
            let status = device.status.clone().unwrap_or_default();
            if !self.attached.iter().any(|it| it.id == device.device) {
                match self.claim(catalog, device.device, &status) {
                    Ok(attached) => self.attached.push(attached),
                    Err(refusal) => self.refused.push(RelayedSeat {
                        device: device.device,
                        refusal: Some(Declined {
                            code: refusal.code().into(),
                            message: refusal.message().to_owned(),
                        }),
                        ..RelayedSeat::default()
                    }),
                }
            }
            if let Some(attached) = self.attached.iter_mut().find(|it| it.id == device.device) {
                let tool = catalog.tool(&attached.tool_name).ok();
                attached.tool = tool.map(|it| (it.grip, catalog.generation(it)));
                attached.show(catalog, &status)?;
            }
        }
        Ok(())
    }

    fn claim(
        &self,
        catalog: &Catalog,
        id: u64,
        status: &DeviceStatus,
    ) -> Result<RemoteDevice, Status> {
        self.scope.may_hold(&status.tool)?;
        check_label(&status.label)?;
        if !status.tool.is_empty() {
            catalog.tool(&status.tool)?;
        }
        let port_claim = self
            .roster
            .claim(&status.label, &status.tool, &self.scope)?;
        tracing::info!(device = port_claim.device, ?status.label, ?status.tool, "attached by a relay");
        Ok(RemoteDevice {
            id,
            queues: self.queues.clone(),
            port_claim,
            tool_name: status.tool.clone(),
            tool: None,
            without_tool: false,
            playout: Playout::default(),
            device_input: DeviceInput::default(),
            output: DeviceOutput::default(),
        })
    }

    /// Gives the physics thread each hand as it stands `now`. Fails if a tool must be given up.
    pub(crate) fn play(&mut self, now: f64) -> Result<(), Status> {
        let interval = (now - std::mem::replace(&mut self.played, now)).clamp(0.0, LONGEST_STEP);
        let silence = now - self.heard;
        for attached in &mut self.attached {
            attached.port_claim.check()?;
            let port = &self.queues.ports[attached.port_claim.port];
            let (tool, generation) = attached.tool.filter(|_| !attached.without_tool).unzip();
            attached.device_input = DeviceInput {
                device: attached.port_claim.device,
                tool,
                tool_generation: generation.unwrap_or(0),
                heard: now,
                ..attached.playout.advance(interval).unwrap_or_default()
            };
            port.device_input.force_push(attached.device_input);
            let newest = port
                .output
                .pop()
                .filter(|it| it.device == attached.port_claim.device);
            attached.output = newest.unwrap_or(attached.output);
            if silence > STALE_AFTER {
                attached.port_claim.report(|status| {
                    status.state = DeviceState::Disabled.into();
                    status.reasons = vec![Reason::StalePose.into()];
                    (status.wrench, status.pose_age_seconds) = (None, silence);
                });
            }
        }
        Ok(())
    }

    /// The next update, unless there is none, or the mirror lags behind the devices' outputs.
    pub(crate) fn downlink(
        &mut self,
        now: f64,
        mirror: &Mirror,
        tissue: Option<&SharedTissue>,
    ) -> Option<Downlink> {
        let tick = mirror.counters.tick;
        if self.attached.iter().any(|it| it.output.tick > tick) {
            return None;
        }
        let (changes, tissue) = (self.told.changes(mirror)?, self.pads(tissue));
        let ours = |port: usize| self.attached.iter().any(|it| it.port_claim.port == port);
        let mut others = self.roster.attached();
        others.retain(|it| !ours(it.0));
        let catalog = &mirror.catalog;
        let carried = (others.iter()).filter_map(|(_, other)| catalog.find(&other.grabbed));
        let driven = others
            .iter()
            .filter(|it| matches!(it.1.state(), DeviceState::Engaging | DeviceState::Enabled));
        let tools = driven.filter_map(|(_, other)| Some(catalog.tool(&other.tool).ok()?.body));
        let in_other_hands = Vec::from_iter(carried.clone().map(|it| it.0).chain(tools));
        let seats = self.attached.iter().map(|it| RelayedSeat {
            restraint: self.roster.restraint(&it.tool_name),
            ..it.downlink(mirror, &in_other_hands)
        });
        Some(Downlink {
            time_seconds: now,
            echo_seconds: self.echo,
            heard_seconds: self.heard,
            carried: carried.map(|(id, _)| id.0 as u32).collect(),
            seats: seats.chain(self.refused.iter().cloned()).collect(),
            tissue,
            ..changes
        })
    }

    /// The patches of the tissue's newest step, unless they have been sent.
    fn pads(&mut self, tissue: Option<&SharedTissue>) -> Option<proto::TissuePads> {
        let last = std::mem::replace(&mut self.tissue, tissue.map(SharedTissue::newest));
        if last.as_ref().map(Arc::as_ptr) == self.tissue.as_ref().map(Arc::as_ptr) {
            return None;
        }
        let grab_of = |patch_target: PatchTarget| {
            self.attached.iter().find_map(|it| {
                let serial = it.device_input.grab?.serial;
                let ours = patch_target
                    == Grab::patch_target(it.port_claim.port, it.port_claim.device, serial);
                ours.then_some([it.id, serial])
            })
        };
        let told = self.tissue.as_ref().map(|it| pads::write(it, grab_of));
        Some(told.unwrap_or_default())
    }
}

impl RemoteDevice {
    /// Shows those who watch the server what the relay says of this device.
    fn show(&self, catalog: &Catalog, told: &DeviceStatus) -> Result<(), Status> {
        proto::at_most("reasons", told.reasons.len(), 64)?;
        let wrench = told.wrench.map(|it| it.checked()).transpose()?;
        let age = proto::figure("pose_age_seconds", Some(told.pose_age_seconds))?;
        let grab = self
            .device_input
            .grab
            .filter(|_| self.output.grab.is_some());
        let name = |grab: Grab| match grab.body == Grab::TISSUE && catalog.is_soft(&told.grabbed) {
            true => told.grabbed.clone(),
            false => catalog.name(grab.body).to_string(),
        };
        self.port_claim.report(|status| {
            status.grabbed = grab.map_or_else(String::new, name);
            status.state = told.state().into();
            status.reasons = told.reasons().map(i32::from).collect();
            status.pose = self.device_input.hand.map(|hand| hand.pose.into());
            (status.wrench, status.pose_age_seconds) = (wrench.map(Into::into), age.unwrap_or(0.0));
            (status.samples, status.ignored_samples) = (told.samples, told.ignored_samples);
            status.dropped_feedback = told.dropped_feedback;
        });
        Ok(())
    }

    fn downlink(&self, mirror: &Mirror, in_other_hands: &[BodyId]) -> RelayedSeat {
        let tool = mirror.catalog.tool(&self.tool_name).ok();
        let held: Vec<BodyId> = (tool.map(|it| it.body).into_iter())
            .chain(self.device_input.grab.map(|it| it.body))
            .collect();
        let bears = |it: &&ContactReport| it.bodies.iter().any(|body| held.contains(body));
        let bodies = mirror
            .contacts
            .iter()
            .filter(bears)
            .flat_map(|it| it.bodies)
            .filter(|it| it.soft_index().is_none());
        let mut touching = Vec::from_iter(bodies.map(|it| it.0 as u32));
        touching.sort_unstable();
        touching.dedup();
        let holds = u64::from(self.output.grab.is_some());
        let is_shared = |body: Option<BodyId>| body.is_some_and(|it| in_other_hands.contains(&it));
        let by_grab = self
            .output
            .grab
            .filter(|_| is_shared(self.device_input.grab.map(|it| it.body)));
        let by_grab = by_grab.map(|it| it.snapshot.proxy * it.offset.inverse());
        let by_tool = self
            .output
            .tool
            .filter(|_| is_shared(tool.map(|it| it.body)));
        RelayedSeat {
            device: self.id,
            refusal: None,
            restraint: None,
            shared: by_grab.or(by_tool.map(|it| it.proxy)).map(Into::into),
            shares_grab: by_grab.is_some(),
            played_seconds: self.playout.played(),
            displacements: self.output.displacements,
            ended_grab: self.output.grab_serial.saturating_sub(holds),
            touching,
        }
    }
}
