//! The relay's end of the link: passes the server's updates to the replica, and the replica's hands
//! to the server. Times are in seconds.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use tangere_engine::geometry::Shape;
use tangere_engine::haptics::Hand;
use tangere_engine::realtime::{
    Clock, DeviceStatus, DeviceTick, Exchange, Grab, MAX_DEVICES, Replica, SceneUpdate,
    TissueUpdate,
};
use tangere_engine::world::BodyId;
use tangere_proto::{
    self as proto, Downlink, RelayedDevice, RelayedDevices, RelayedHand, RelayedSeat,
};
use tangere_scene::scene::Scene;
use tonic::Status;

use super::agreement::Agreement;
use super::inventory::Inventory;
use super::peer::MAX_HANDS;
use super::reports::Reports;
use super::state::RelayState;
use super::timing::Timing;
use super::{Digest, Parts, UPDATE_INTERVAL, UpdateError, Wanted, pads, wire};
use crate::server::catalog::Catalog;
use crate::server::locked;

pub(crate) struct Uplink {
    exchange: Arc<Exchange>,
    relay_state: Arc<RelayState>,
    inventory: Inventory,
    reports: Reports,
    timing: Timing,
    clock: Clock,
    /// The server's revision, or `None` until a new stream's first update.
    revision: Option<u64>,
    seats: [Option<UplinkDevice>; MAX_DEVICES],
    /// The bodies that others carry, as last heard and as the replica has them.
    carried: BTreeSet<BodyId>,
    pinned: BTreeSet<BodyId>,
    /// The tissue's newest step, until the replica is given it.
    tissue: Option<TissueUpdate>,
    /// For each update in flight: the catalog that it brings about, and the bodies then missing.
    travelling: VecDeque<Option<(Arc<Catalog>, usize)>>,
    unsent: bool,
    /// When the devices were last listed.
    listed: f64,
}

/// A device that the server has been asked to attach.
#[derive(Default)]
struct UplinkDevice {
    device: u64,
    damping: f64,
    /// Counts the times that it was to take hold afresh. `None` until it is first attached.
    moves: Option<u64>,
    /// That count when it was last attached on the server. `None` while it is not.
    base: Option<u64>,
    last_grab: u64,
    ended_grab: u64,
    agreement: Agreement,
    reseat: Option<Vec<BodyId>>,
    shares_grab: bool,
}

impl Uplink {
    /// Begins from a stream's `first` update, without applying it.
    pub(crate) fn new(first: &Downlink) -> Result<(Self, Parts), UpdateError> {
        let rules = first.scene.clone().unwrap_or_default();
        let rate = proto::within("rate_hz", rules.rate_hz, 1.0, 1e5)?;
        let text = format!("version = 1\ngravity = [0, 0, 0]\nskin = {:e}", rules.skin);
        let scene = Scene::parse(&text, "the scene");
        let scene = scene.map_err(|error| Status::invalid_argument(error.to_string()))?;
        let catalog = Catalog::new(&scene, rate.recip());
        let (exchange, relay_state) = (Exchange::new(), RelayState::new(Arc::new(catalog.clone())));
        let uplink = Self {
            exchange: Arc::new(exchange),
            relay_state: Arc::new(relay_state),
            inventory: Inventory::new(catalog),
            reports: Reports::new(),
            timing: Timing::default(),
            clock: Clock::default(),
            revision: None,
            seats: Default::default(),
            carried: BTreeSet::new(),
            pinned: BTreeSet::new(),
            tissue: None,
            travelling: VecDeque::new(),
            unsent: false,
            listed: f64::MIN,
        };
        let parts = Parts {
            scene,
            rate,
            replica: Replica::new(uplink.exchange.clone()),
            relay_state: uplink.relay_state.clone(),
        };
        Ok((uplink, parts))
    }

    pub(crate) fn wanted(&self) -> Vec<Wanted> {
        self.inventory.wanted()
    }

    pub(crate) fn supply(&mut self, digest: Digest, shape: Arc<Shape>) {
        self.inventory.supply(digest, shape);
    }

    /// Whether every body's surface is here.
    pub(crate) fn is_whole(&self) -> bool {
        self.revision.is_some() && self.inventory.count_missing() == 0
    }

    /// Whether the last update has expired.
    pub(crate) fn is_stalled(&self, now: f64) -> bool {
        self.timing.echo.is_some() && now > self.timing.expires()
    }

    /// Notes that the stream has ended. Force fades, and the next stream begins from nothing.
    pub(crate) fn disconnect(&mut self) {
        (self.revision, self.timing) = (None, Timing::default());
        (self.seats.iter_mut().flatten()).for_each(|seat| seat.base = None);
        let mut notices = locked(&self.relay_state.0);
        notices.ready = false;
        (notices.claims.iter_mut().flatten()).for_each(|claim| claim.verdict = None);
    }

    pub(crate) fn receive_message(
        &mut self,
        now: f64,
        downlink: &Downlink,
    ) -> Result<(), UpdateError> {
        let time = wire::time("time_seconds", downlink.time_seconds)?;
        let is_first = self.revision.replace(downlink.revision).is_none();
        if let Some(change) = &downlink.scene {
            self.inventory
                .receive_message(change, is_first, &mut self.reports)?;
        }
        for state in &downlink.bodies {
            self.reports.receive_message(time, state)?;
        }
        (downlink.joints.iter()).try_for_each(|it| self.reports.receive_joint(it))?;
        self.carried = slots(&downlink.carried)?;
        // The last stream's tissue may have gone.
        let none = is_first.then(proto::TissuePads::default);
        if let Some(told) = downlink.tissue.as_ref().or(none.as_ref()) {
            let target_of = |[device, serial]: [u64; 2]| {
                Some(Grab::patch_target(self.port_of(device)?, device, serial))
            };
            self.tissue = Some(pads::read(told, target_of)?);
        }
        let mut ahead = time - now;
        if let Some(echo) = downlink.echo_seconds {
            let heard = wire::time("heard_seconds", downlink.heard_seconds)?;
            let echo = wire::time("echo_seconds", echo)?.min(now);
            self.timing.note(now, echo, heard, time - heard);
            locked(&self.relay_state.0).timing = self.timing;
            ahead = self.timing.ahead;
        }
        let played = downlink.seats.iter().filter_map(|it| it.played_seconds);
        self.clock = Clock {
            ahead,
            round_trip: self.timing.round_trip,
            played: played.fold(downlink.echo_seconds.unwrap_or(f64::MIN), f64::min),
            heard: now,
            expires: self.timing.expires(),
            paused: downlink.paused,
            revision: downlink.revision,
        };
        for told in &downlink.seats {
            self.receive_device(told, downlink)?;
        }
        self.unsent = true;
        Ok(())
    }

    fn port_of(&self, device: u64) -> Option<usize> {
        let is_its = |it: &Option<UplinkDevice>| it.as_ref().is_some_and(|it| it.device == device);
        self.seats.iter().position(is_its)
    }

    fn receive_device(&mut self, told: &RelayedSeat, downlink: &Downlink) -> Result<(), Status> {
        let port = self.port_of(told.device);
        let Some((port, seat)) = port.and_then(|it| Some((it, self.seats[it].as_mut()?))) else {
            return Ok(());
        };
        let verdict = match &told.refusal {
            Some(refusal) => Err(Status::new(refusal.code.into(), &refusal.message)),
            None => Ok(()),
        };
        if verdict.is_ok() {
            let base = *seat.base.get_or_insert_with(|| {
                // Since it was last attached, the server may have dropped its grab and moved its
                // tool.
                seat.ended_grab = seat.last_grab;
                seat.moves.map_or(0, |moves| moves + 1)
            });
            seat.moves = Some(base.saturating_add(told.displacements));
            seat.ended_grab = seat.ended_grab.max(told.ended_grab);
        }
        let shared = told.shared.map(|it| it.checked()).transpose()?;
        seat.shares_grab = told.shares_grab;
        if let Some(played) = told.played_seconds {
            let late = (downlink.echo_seconds.unwrap_or(played) - played).max(0.0);
            let report = |id| self.reports.of(id).unwrap_or_default();
            let skin = self.inventory.catalog.skin;
            let failed = seat.agreement.has_failed((played, late), skin, report);
            // With nothing in the way in either world, the springs will bring the two together.
            let barred = seat.agreement.touched() || !told.touching.is_empty();
            if failed
                && barred
                && told.shared.is_none()
                && !downlink.paused
                && self.inventory.count_missing() == 0
            {
                seat.reseat = Some(slots(&told.touching)?);
            }
        }
        if let Some(claim) = &mut locked(&self.relay_state.0).claims[port]
            && claim.device == told.device
        {
            claim.verdict = Some(verdict);
            (claim.restraint, claim.shared) = (told.restraint, shared);
        }
        Ok(())
    }

    /// Gives the replica the pending changes, if it has room. Otherwise they wait, and the newest
    /// wins.
    pub(crate) fn flush(&mut self) {
        while self.exchange.spent.pop().is_some() {
            if let Some((catalog, missing)) = self.travelling.pop_front().flatten() {
                let mut notices = locked(&self.relay_state.0);
                notices.ready |= missing == 0;
                notices.missing_bodies = missing as u32;
                let _last = std::mem::replace(&mut notices.catalog, catalog);
                // The last one may hold large meshes, which are freed only after this.
                drop(notices);
            }
        }
        if self.travelling.len() == Exchange::UPDATES || !std::mem::take(&mut self.unsent) {
            return;
        }
        let mut update = Box::new(SceneUpdate {
            clock: self.clock,
            tissue: self.tissue.take(),
            ..SceneUpdate::default()
        });
        let changed = self.inventory.flush(&mut update, &mut self.reports);
        update.bodies = self.reports.take_unsent();
        update.joints = self.reports.take_unsent_joints();
        let differing = self.carried.symmetric_difference(&self.pinned);
        update.pins = Vec::from_iter(differing.map(|&id| (id, self.carried.contains(&id))));
        self.pinned.clone_from(&self.carried);
        let seats = self.seats.iter_mut().enumerate();
        update.seats = Vec::from_iter(seats.filter_map(|(port, seat)| {
            let seat = seat.as_mut()?;
            Some(DeviceStatus {
                port,
                device: seat.device,
                damping: seat.damping,
                moves: seat.moves?,
                ended_grab: seat.ended_grab,
                reseat: seat.reseat.take(),
            })
        }));
        let inventory = &self.inventory;
        let result = || {
            (
                Arc::new(inventory.catalog.clone()),
                inventory.count_missing(),
            )
        };
        self.travelling.push_back(changed.then(result));
        self.exchange.updates.force_push(update);
    }

    /// The next message for the server, if there is anything to say.
    pub(crate) fn next_uplink(&mut self, now: f64) -> Option<proto::Uplink> {
        let devices = self.list_devices(now);
        let mut hands = Vec::new();
        while hands.len() < MAX_HANDS
            && let Some(device_tick) = self.exchange.device_ticks.pop()
        {
            hands.extend(self.relay(&device_tick));
        }
        (devices.is_some() || !hands.is_empty()).then_some(proto::Uplink {
            sent_seconds: now,
            devices,
            hands,
        })
    }

    /// Lists the devices at each update interval, or at once if one has come or gone.
    fn list_devices(&mut self, now: f64) -> Option<RelayedDevices> {
        let notices = locked(&self.relay_state.0);
        for (seat, claim) in self.seats.iter_mut().zip(&notices.claims) {
            if seat.as_ref().map(|it| it.device) != claim.as_ref().map(|it| it.device) {
                self.listed = f64::MIN;
                *seat = claim.as_ref().map(|claim| UplinkDevice {
                    device: claim.device,
                    damping: claim.damping,
                    ..UplinkDevice::default()
                });
            }
        }
        if now < self.listed + UPDATE_INTERVAL {
            return None;
        }
        self.listed = now;
        let devices = notices.claims.iter().flatten().map(|claim| RelayedDevice {
            device: claim.device,
            status: Some(claim.status.clone()),
        });
        let devices = devices.collect();
        Some(RelayedDevices { devices })
    }

    fn relay(&mut self, device_tick: &DeviceTick) -> Option<RelayedHand> {
        let seat = self.seats[device_tick.port].as_mut();
        let seat = seat.filter(|it| it.device == device_tick.device)?;
        seat.agreement.note(device_tick);
        seat.last_grab = device_tick.grab.map_or(seat.last_grab, |grab| grab.serial);
        let mut device_tick = *device_tick;
        if let Some(claim) = &mut locked(&self.relay_state.0).claims[device_tick.port]
            && claim.device == device_tick.device
        {
            claim.reconciliations = device_tick.reseats;
            if let Some(gains) = claim.shared_gains {
                match device_tick.grab.as_mut().filter(|_| seat.shares_grab) {
                    Some(grab) => grab.grip.gains = gains,
                    None => device_tick.gains = Some(gains),
                }
                // The damper then acts against the ground.
                device_tick.hand = device_tick.hand.map(|it| Hand::at_rest(it.pose));
            }
        }
        let grab = device_tick
            .grab
            .filter(|grab| grab.serial > seat.ended_grab);
        let [derived_damping, derived_angular_damping] =
            device_tick.gains.unwrap_or_default().derived_damping;
        Some(RelayedHand {
            derived_damping,
            derived_angular_damping,
            device: device_tick.device,
            time_seconds: device_tick.time,
            pose: device_tick.hand.map(|hand| hand.pose.into()),
            velocity: device_tick.hand.map(|hand| hand.velocity.into()),
            gains: device_tick.gains.map(Into::into),
            // The server must not replay what the hand did before it was attached there.
            displacements: device_tick.moves.checked_sub(seat.base?)?,
            grab: grab.map(|grab| wire::write_grab(&grab, device_tick.revision)),
            without_tool: device_tick.without_tool,
            opening: device_tick.opening,
        })
    }
}

fn slots<T: FromIterator<BodyId>>(indices: &[u32]) -> Result<T, Status> {
    indices.iter().copied().map(wire::slot).collect()
}
