//! The physics thread's state for one device: its newest input, its tool and its grab.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::generations::Generations;
use super::{DeviceInput, DeviceOutput, Grab, Held};
use crate::haptics::{Gains, Hand, Link, Order, Shift, Tuning};
use crate::math::{Pose, Vector, place, pose};
use crate::world::{BodyId, Grip, GripId, World};

/// A hand is extrapolated to the tick by at most this many seconds, or this many of its own sample
/// periods if that is longer. Further is guesswork.
const FORESIGHT: f64 = 0.002;
const PERIODS_FORESEEN: f64 = 1.5;

#[derive(Serialize, Deserialize)]
pub(super) struct DeviceSlot {
    /// The slot of this device's grab.
    pub(super) grip: GripId,
    pub(super) device_input: DeviceInput,
    /// The slot and the generation of the input's tool, while the world has that tool.
    tool: Option<(GripId, u64)>,
    /// Whether the last step had the hand on the tool.
    driving: bool,
    pub(super) shift: Shift,
    pub(super) grab_serial: u64,
    /// The last grab taken, without its snapshot.
    pub(super) grab: Link,
    /// Present while the tool has this device's gains in place of the scene's.
    loan: Option<Loan>,
    rollbacks: u64,
    displacements: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Loan {
    /// To give back.
    scene: Gains,
    /// As last set here. Anything else in the grip is the scene's doing.
    set: Gains,
}

impl DeviceSlot {
    pub(super) fn new(grip: GripId) -> Self {
        Self {
            grip,
            device_input: DeviceInput::default(),
            tool: None,
            driving: false,
            shift: Shift::default(),
            grab_serial: 0,
            grab: Link::default(),
            loan: None,
            rollbacks: 0,
            displacements: 0,
        }
    }

    pub(super) fn is_attached(&self) -> bool {
        self.device_input.device != 0
    }

    pub(super) fn device_input(&self) -> DeviceInput {
        self.device_input
    }

    pub(super) fn tool(&self) -> Option<GripId> {
        self.tool.map(|(slot, _)| slot)
    }

    pub(super) fn held(&self, world: &World) -> Held {
        let slack = |grip: &Grip| (grip.body, self.grab.offset * grip.anchor.inverse());
        Held {
            tool: self.tool().and_then(|tool| Some(world.grip(tool)?.body)),
            grab: world.grip(self.grip).map(slack),
        }
    }

    /// Takes a new input, and lets go of whatever it no longer names.
    pub(super) fn receive(
        &mut self,
        world: &mut World,
        generations: &Generations,
        device_input: DeviceInput,
    ) {
        let newcomer = device_input.device != self.device_input.device;
        let named = generations.tool(world, &device_input);
        if let Some(tool) = self.tool().filter(|_| newcomer || named != self.tool) {
            world.drive(tool, None);
            if let (Some(loan), Some(&grip)) = (self.loan.take(), world.grip(tool))
                && grip.gains == loan.set
            {
                set_gains(world, tool, grip, loan.scene);
            }
        }
        if newcomer || device_input.grab.map(|grab| grab.serial) != Some(self.grab_serial) {
            self.release(world);
        }
        if newcomer {
            *self = Self::new(self.grip);
            self.tool = named;
        }
        self.device_input = device_input;
        self.find_tool(world, generations);
    }

    /// Forgets a tool that has gone, and takes up one that has come. It must follow every change
    /// to the tools' slots, before anything else here is called.
    pub(super) fn find_tool(&mut self, world: &mut World, generations: &Generations) {
        let named = generations.tool(world, &self.device_input);
        if std::mem::replace(&mut self.tool, named) != named {
            (self.loan, self.driving) = (None, false);
            if named.is_some() {
                self.displacements += 1;
                self.release(world);
            }
        }
    }

    /// Lets go of a body that an edit has moved or removed.
    pub(super) fn lose(&mut self, world: &mut World, body: BodyId) {
        let holds = |grip| world.grip(grip).is_some_and(|grip| grip.body == body);
        let (as_tool, as_grab) = (self.tool().is_some_and(holds), holds(self.grip));
        self.displacements += u64::from(as_tool);
        // Taking hold afresh starts the hand from the tool, which would drag a grab along.
        if as_tool || as_grab {
            self.release(world);
        }
    }

    /// Notes that the whole world was replaced, and its grabs with it.
    pub(super) fn lose_all(&mut self) {
        // Any tool that the new world has for this device is then found as a new one.
        (self.tool, self.loan, self.driving) = (None, None, false);
    }

    /// Whether the input was made for the tool as it now is.
    fn is_current(&self) -> bool {
        self.device_input.displacements == self.displacements
    }

    /// The input's hand, if it counts.
    pub(super) fn device_hand(&self) -> Option<Hand> {
        self.device_input.hand.filter(|_| self.is_current())
    }

    /// The input's opening, if it counts.
    pub(super) fn device_opening(&self) -> Option<f64> {
        self.device_hand().and(self.device_input.opening)
    }

    /// The input's gains, if they count.
    pub(super) fn device_gains(&self) -> Option<Gains> {
        self.device_input.gains.filter(|_| self.is_current())
    }

    pub(super) fn release(&self, world: &mut World) {
        world.let_go_of_tissue(self.grip);
        if world.grip(self.grip).is_some() {
            world.drive(self.grip, None);
            // Emptying a slot is never refused.
            let _ = world.set_grip(self.grip, None);
        }
    }

    /// Puts the hand on its grips for one step.
    pub(super) fn drive(
        &mut self,
        world: &mut World,
        generations: &Generations,
        stamp: Duration,
        period: f64,
    ) {
        let (tool, grab) = (self.tool(), self.device_input.grab);
        world.share_hand(self.grip, tool);
        let hand = self.device_hand().map(|hand| self.shift.apply(&hand));
        if let (Some(grab), Some(hand)) = (grab, hand)
            && grab.serial != self.grab_serial
        {
            self.grab_serial = grab.serial;
            let link = match grab.body {
                _ if !generations.has_target(&grab) => None,
                Grab::TISSUE => self.grasp(world, &grab, &hand, period),
                _ => take_hold(world, self.grip, &grab, &hand, period),
            };
            self.grab = link.unwrap_or_default();
        }
        // A body with mass that followed a stale pose would trail the hand, and be felt as drag.
        // One without is placed afresh for each sample, and would only overshoot.
        let foresight = FORESIGHT.max(PERIODS_FORESEEN * self.device_input.sample_period);
        let age = (stamp.as_secs_f64() - self.device_input.heard).clamp(-period, foresight);
        let hand_on = |grip: &Grip| match grip.order {
            Order::First => hand,
            Order::Second => hand.map(|hand| hand.after(age)),
        };
        if let Some((tool, &grip)) = tool.and_then(|tool| Some((tool, world.grip(tool)?))) {
            // Until a hand is on it there is no force to keep smooth.
            let smooth = std::mem::replace(&mut self.driving, hand.is_some()) && self.driving;
            let gains = self.tool_gains(grip.gains, smooth.then_some(period));
            set_gains(world, tool, grip, gains);
            world.drive(tool, hand_on(&grip));
            if let Some(opening) = self.device_opening() {
                world.drive_gripper(tool, opening);
            }
        }
        if let (Some(&grip), Some(grab)) = (world.grip(self.grip), grab) {
            let wanted = tuning(&grab, &grip.anchor, period);
            self.grab.gains = self.grab.gains.eased(&wanted.device, period);
            set_gains(
                world,
                self.grip,
                grip,
                grip.gains.eased(&wanted.body, period),
            );
            let hand = hand_on(&grip).map(|hand| hand.carrying(&self.grab.offset));
            world.drive(self.grip, hand);
        }
        if let (Some((_, gains)), Some(grab)) = (world.grasp_on(self.grip), grab) {
            let wanted = tuning(&grab, &Pose::identity(), period);
            self.grab.gains = self.grab.gains.eased(&wanted.device, period);
            let hand = hand.map(|hand| hand.carrying(&self.grab.offset));
            world.drive_grasp(self.grip, hand, gains.eased(&wanted.body, period));
        }
    }

    /// Anchors a slack spring on the tissue.
    fn grasp(&self, world: &mut World, grab: &Grab, hand: &Hand, period: f64) -> Option<Link> {
        let spring = (grab.point).map_or(hand.pose, |point| pose(point, hand.pose.rotation));
        let [spring, offset] = grab.ends.unwrap_or([spring, hand.pose.inv_mul(&spring)]);
        let tuning = tuning(grab, &Pose::identity(), period);
        let mark = Grab::mark(self.device_input.device, grab.serial);
        world.grasp(self.grip, mark, spring, tuning.body)?;
        Some(Link {
            slot: self.grip.0,
            offset,
            order: grab.order,
            gains: tuning.device,
            ..Link::default()
        })
    }

    /// Its grab, if it has one. One on the tissue has its anchor in the world.
    pub(super) fn grabbed(&self, world: &World) -> Option<Grip> {
        let on_tissue = |(point, gains): (Vector, Gains)| Grip {
            body: Grab::TISSUE,
            anchor: point.into(),
            order: Order::First,
            gains,
            weight_compensation: 0.0,
            parks: false,
        };
        (world.grip(self.grip).copied()).or_else(|| world.grasp_on(self.grip).map(on_tissue))
    }

    /// The tool's gains `interval` on from the `present` ones, or else at once.
    fn tool_gains(&mut self, present: Gains, interval: Option<f64>) -> Gains {
        let (scene, set) = match self.loan {
            Some(loan) if loan.set == present => (loan.scene, loan.set),
            Some(loan) => (present, loan.set),
            None => (present, present),
        };
        let wanted = self.device_gains().unwrap_or(scene);
        let set = interval.map_or(wanted, |interval| set.eased(&wanted, interval));
        self.loan = (set != scene || self.device_gains().is_some()).then_some(Loan { scene, set });
        set
    }

    /// Counts a rollback against the device if it struck something that the device holds, or tissue.
    pub(super) fn note_rollback(&mut self, world: &World) {
        let mut grips = self.tool().into_iter().chain([self.grip]);
        let struck = grips.any(|grip| {
            let body = world.grip(grip).and_then(|grip| world.body(grip.body));
            body.is_some_and(|body| body.rolled_back)
        });
        self.rollbacks += u64::from(struck || world.has_tissue_failed());
    }

    /// Adds this device's part to what the tick tells all devices.
    pub(super) fn output(&self, world: &World, common: &DeviceOutput) -> DeviceOutput {
        let linked = |snapshot| Link {
            snapshot,
            ..self.grab
        };
        DeviceOutput {
            device: self.device_input.device,
            rollbacks: self.rollbacks,
            displacements: self.displacements,
            shift: self.shift,
            tool: self.tool().and_then(|tool| world.snapshot(tool)),
            opening: self.tool().and_then(|tool| world.opening(tool)),
            grab: world.snapshot(self.grip).map(linked),
            grab_serial: self.grab_serial,
            ..*common
        }
    }
}

fn set_gains(world: &mut World, slot: GripId, grip: Grip, gains: Gains) {
    if gains != grip.gains {
        // A grip that the world has is not refused.
        let _ = world.set_grip(slot, Some(Grip { gains, ..grip }));
    }
}

fn tuning(grab: &Grab, anchor: &Pose, period: f64) -> Tuning {
    let anchor = &anchor.translation.vector;
    let mut tuning =
        (grab.requested).resolve_for(&grab.device, &grab.mass, anchor, grab.order, period);
    // A relay asks for the body's own gains, and damps even one without mass if it is shared.
    if grab.ends.is_some() {
        let (body, asked) = (&mut tuning.body, grab.requested);
        body.damping = asked.damping.unwrap_or(body.damping);
        body.angular_damping = asked.angular_damping.unwrap_or(body.angular_damping);
    }
    tuning
}

/// Anchors a slack spring, from this tick's poses of the body and the hand.
fn take_hold(
    world: &mut World,
    slot: GripId,
    grab: &Grab,
    hand: &Hand,
    period: f64,
) -> Option<Link> {
    let body = world.body(grab.body)?.pose;
    let placed = |point| pose(place(&body, &point), hand.pose.rotation);
    let spring = grab.point.map_or(hand.pose, placed);
    let slack = [body.inv_mul(&spring), hand.pose.inv_mul(&spring)];
    let [anchor, offset] = grab.ends.unwrap_or(slack);
    let tuning = tuning(grab, &anchor, period);
    let grip = Grip {
        body: grab.body,
        anchor,
        order: grab.order,
        gains: tuning.body,
        weight_compensation: grab.weight_compensation,
        parks: false,
    };
    world.set_grip(slot, Some(grip)).ok()?;
    Some(Link {
        slot: slot.0,
        offset,
        order: grab.order,
        gains: tuning.device,
        ..Link::default()
    })
}
