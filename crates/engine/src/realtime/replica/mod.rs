//! A relay's replica: corrects the local world towards the server's before each tick, with no jolt.
//!
//! The replica runs ahead of the server's updates: it shows the scene as it will be when the
//! present hand reaches the server. Two rules make a correction harmless.
//!
//! - Whatever moves a held body moves its hand's [`Shift`](crate::haptics::Shift) too, so the
//!   spring keeps its stretch and the force does not change.
//! - The shift is worked off by sliding the held body back, which is not felt. Where something is
//!   in the way, it is pressed out slowly, with energy that the device's own friction has taken.

mod bodies;
mod exchange;
mod hands;
mod joint_tracks;
mod joints;
mod placing;
mod tissue;

use std::sync::Arc;

use self::bodies::Tracks;
pub use self::exchange::{
    Carried, Clock, DeviceStatus, DeviceTick, Exchange, InHand, Report, SceneUpdate, TissueUpdate,
};
use self::hands::ReplicaDevice;
use self::tissue::DistantTissue;
use super::device_slot::DeviceSlot;
use super::generations::Generations;
use super::{MAX_DEVICES, MAX_TOOLS, Retuning};
use crate::math::Twist;
use crate::world::{Edit, Grip, GripId, World};

/// The fastest that anything is corrected while it bears on a hand, in m/s.
const GENTLE: f64 = 0.02;

/// The parts of the engine that the server's updates override.
pub(super) struct Controls<'a> {
    pub(super) world: &'a mut World,
    pub(super) device_slots: &'a mut [DeviceSlot; MAX_DEVICES],
    pub(super) generations: &'a mut Generations,
    pub(super) paused: &'a mut bool,
    pub(super) discontinuities: &'a mut u64,
    pub(super) retune: &'a mut dyn FnMut(GripId, Retuning),
}

/// The physics thread's part of a relay.
pub struct Replica {
    exchange: Arc<Exchange>,
    clock: Clock,
    tracks: Tracks,
    tissue: DistantTissue,
    places: [ReplicaDevice; MAX_DEVICES],
    /// The tools, which the world lacks until their bodies have arrived.
    tools: [Option<Grip>; MAX_TOOLS],
}

impl Replica {
    pub fn new(exchange: Arc<Exchange>) -> Self {
        Self {
            exchange,
            clock: Clock::default(),
            tracks: Tracks::new(),
            tissue: DistantTissue::new(),
            places: Default::default(),
            tools: [None; MAX_TOOLS],
        }
    }

    /// Reads the scene updates, and corrects the world by one period's worth.
    pub(super) fn steer(&mut self, mut controls: Controls, now: f64, period: f64) {
        // Take no update while the return queue is full: dropping one would free memory in the
        // tick.
        while !self.exchange.spent.is_full()
            && let Some(mut update) = self.exchange.updates.pop()
        {
            self.read(&mut update, &mut controls);
            self.exchange.spent.force_push(update);
        }
        let Controls {
            world,
            device_slots,
            generations,
            ..
        } = controls;
        let before = device_slots.each_ref().map(|it| hands::grasps(it, world));
        if self.tracks.set_down(world) {
            *controls.discontinuities += 1;
            for (place, grasps) in self.places.iter_mut().zip(&before) {
                let moved = grasps.iter().any(|it| self.tracks.was_set_down(it.body));
                place.reseats += u64::from(moved);
            }
            (self.tracks.chosen.iter()).for_each(|&body| self.tissue.note_set_down(body));
            self.fit_tools(world);
            (device_slots.iter_mut()).for_each(|it| it.find_tool(world, generations));
        }
        self.tissue.lend(world, &self.clock);
        let clock = Clock {
            paused: *controls.paused,
            ..self.clock
        };
        self.tracks.blend(world, &clock, now, period);
        for ((device_slot, place), before) in
            device_slots.iter_mut().zip(&mut self.places).zip(&before)
        {
            hands::absorb(device_slot, world, before);
            place.relax(device_slot, world, period);
        }
    }

    /// Notes what the hands have disturbed, and leaves what they did for the server.
    pub(super) fn report(&mut self, world: &World, device_slots: &[DeviceSlot], now: f64) {
        self.tracks.note_touches(world, now);
        for (port, (device_slot, place)) in device_slots.iter().zip(&self.places).enumerate() {
            if device_slot.is_attached() && device_slot.device_input.device == place.device {
                let device_tick = DeviceTick {
                    port,
                    time: now,
                    revision: self.clock.revision,
                    slack: self.tracks.slack,
                    ..place.device_tick(device_slot, world)
                };
                self.exchange.device_ticks.force_push(device_tick);
            }
        }
    }

    fn read(&mut self, update: &mut SceneUpdate, controls: &mut Controls) {
        let world = &mut *controls.world;
        (self.clock, *controls.paused) = (update.clock, update.clock.paused);
        *controls.discontinuities += u64::from(!update.unjointing.is_empty());
        self.tracks.unjoint(world, &mut update.unjointing);
        for edit in &mut update.edits {
            if let Edit::Body(body, None) = *edit {
                (controls.device_slots.iter_mut())
                    .for_each(|device_slot| device_slot.lose(world, body));
            }
            let sudden = matches!(edit, Edit::Body(_, None) | Edit::Material(..));
            *controls.discontinuities += u64::from(sudden);
            controls.generations.note(edit, update.revision);
            self.tracks.edit(world, edit);
        }
        if let Some(ignored) = &mut update.ignored {
            world.swap_ignored(ignored, |body| self.tracks.put_back(body));
        }
        if let Some(fits) = &mut update.fits {
            world.swap_fits(fits, |body| self.tracks.put_back(body));
        }
        if let Some(tools) = &update.tools {
            self.tools.fill(None);
            for &(id, generation, grip) in tools {
                let known = &mut controls.generations.tools[id.0];
                if std::mem::replace(known, generation) != generation {
                    // Emptying a slot takes the last tool's hand off it, and is never refused.
                    let _ = world.set_grip(id, None);
                }
                self.tools[id.0] = Some(grip);
                let retuning = Retuning {
                    gains: grip.gains,
                    weight_compensation: grip.weight_compensation,
                };
                (controls.retune)(id, retuning);
            }
            self.fit_tools(world);
        }
        (controls.device_slots.iter_mut()).for_each(|it| it.find_tool(world, controls.generations));
        for device_status in &update.seats {
            let (place, device_slot) = (
                &mut self.places[device_status.port],
                &mut controls.device_slots[device_status.port],
            );
            place.receive(device_status, device_slot, world, &mut self.tracks);
        }
        for &(body, report) in &update.bodies {
            self.tracks.receive(world, body, report);
        }
        for &(joint, (positions, opening)) in &update.joints {
            let track = &mut self.tracks.joints.slots[joint.0];
            (track.positions, track.opening) = (positions, opening);
            // A gripper here is ahead of the server's.
            if !world.ends(joint).any(|it| world.is_held(it)) {
                world.set_opening(joint, opening);
            }
        }
        for &(body, pinned) in &update.pins {
            world.pin(body, pinned);
        }
        if let Some(tissue) = &mut update.tissue {
            self.tissue.receive(tissue);
        }
    }

    /// Gives the world each tool that it lacks, and takes away those that have gone.
    fn fit_tools(&self, world: &mut World) {
        for (slot, tool) in self.tools.iter().enumerate() {
            let make_up = |grip: &Grip| (grip.body, grip.order);
            if world.grip(GripId(slot)).map(make_up) != tool.as_ref().map(make_up) {
                // It is refused only while its body has yet to arrive.
                let _ = world.set_grip(GripId(slot), *tool);
            }
        }
    }
}

/// No point within `arm` of the origin goes farther during this step.
fn size(step: &Twist, arm: f64) -> f64 {
    step.linear.norm() + step.angular.norm() * arm
}
