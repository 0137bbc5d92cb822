//! Hides corrections of held bodies in each hand's offset (`Shift`), then removes it passively.

use arrayvec::ArrayVec;

use super::bodies::Tracks;
use super::{Carried, DeviceStatus, DeviceTick, GENTLE, InHand, size};
use crate::collision::Work;
use crate::haptics::{Gains, Hand, Shift};
use crate::math::{Pose, Twist};
use crate::realtime::device_slot::DeviceSlot;
use crate::world::{BodyId, World};

/// With no force on it, a held body slides back this much faster than its hand moves, in m/s.
const RETURNING: f64 = 0.25;
/// A spring stretched by fewer skins than this is not pressing on anything.
const SLACK: f64 = 5.0;
/// The share of what the device's friction takes that may be spent on pressing a shift out,
const EARNINGS: f64 = 0.25;
/// and the most that may be saved up, in J.
const TANK: f64 = 1e-3;
/// The most work on sliding one device's bodies back, about 0.5 ms.
const WORK: u64 = 50_000;

/// The replica's state for one device.
#[derive(Default)]
pub(super) struct ReplicaDevice {
    pub(super) device: u64,
    pub(super) reseats: u64,
    moves: u64,
    damping: f64,
    /// In J.
    tank: f64,
}

/// A body in a hand, at one moment.
#[derive(Clone, Copy)]
pub(super) struct Grasp {
    pub(super) body: BodyId,
    /// The two ends of the spring, in the frames of the body and of the hand.
    anchor: Pose,
    offset: Pose,
    /// The body's end, in the world.
    proxy: Pose,
    gains: Gains,
    arm: f64,
    /// Whether a contact or a joint may be holding it back.
    touches: bool,
}

impl Grasp {
    /// How far the body's end has moved since.
    fn travel(&self, world: &World) -> Twist {
        let pose = world.body(self.body).unwrap_or_default().pose;
        Twist::between(&self.proxy, &(pose * self.anchor))
    }

    /// The hand whose end of the spring has gone as far as the body's has.
    fn keeping_up(&self, world: &World, hand: &Pose) -> Pose {
        moved(&(hand * self.offset), self.travel(world)) * self.offset.inverse()
    }

    fn stretch(&self, hand: &Pose) -> Twist {
        Twist::between(&self.proxy, &(hand * self.offset))
    }

    fn travel_of_hand(&self, from: &Pose, to: &Pose) -> Twist {
        Twist::between(&(from * self.offset), &(to * self.offset))
    }

    /// The most work that it can take to move the hand so, with the body held still.
    fn cost(&self, from: &Pose, to: &Pose) -> f64 {
        let (stretch, more) = (self.stretch(from), self.travel_of_hand(from, to));
        let work = |stiffness: f64, stretch: f64, more: f64| stiffness * (stretch + more) * more;
        let gains = &self.gains;
        work(gains.stiffness, stretch.linear.norm(), more.linear.norm())
            + work(
                gains.angular_stiffness,
                stretch.angular.norm(),
                more.angular.norm(),
            )
    }
}

fn moved(pose: &Pose, step: Twist) -> Pose {
    let hand = Hand {
        pose: *pose,
        velocity: step,
    };
    hand.after(1.0).pose
}

/// The tool first, then the grab.
pub(super) fn grasps(device_slot: &DeviceSlot, world: &World) -> ArrayVec<Grasp, 2> {
    if device_slot.device_hand().is_none() {
        return ArrayVec::new();
    }
    let tool = device_slot.tool().map(|tool| (tool, Pose::identity()));
    let grasp = |(slot, offset)| {
        let grip = world.grip(slot)?;
        let state = world.body(grip.body)?;
        Some(Grasp {
            body: grip.body,
            anchor: grip.anchor,
            offset,
            proxy: state.pose * grip.anchor,
            gains: grip.gains,
            arm: world.arm(grip.body),
            touches: state.contacts > 0 || world.has_joints(grip.body),
        })
    };
    let grips = tool
        .into_iter()
        .chain([(device_slot.grip, device_slot.grab.offset)]);
    grips.filter_map(grasp).collect()
}

/// Moves the hand as far as its bodies have been moved since they were as `before`.
pub(super) fn absorb(device_slot: &mut DeviceSlot, world: &World, before: &[Grasp]) {
    let travels = before
        .iter()
        .map(|it| (it, size(&it.travel(world), it.arm)));
    let farthest = travels.max_by(|one, other| one.1.total_cmp(&other.1));
    if let (Some((grasp, travel)), Some(device)) = (farthest, device_slot.device_hand())
        && travel > 1e-6 * world.skin()
    {
        let hand = grasp.keeping_up(world, &device_slot.shift.apply(&device).pose);
        device_slot.shift = Shift::between(&device.pose, &hand);
    }
}

impl ReplicaDevice {
    pub(super) fn receive(
        &mut self,
        device_status: &DeviceStatus,
        device_slot: &mut DeviceSlot,
        world: &mut World,
        tracks: &mut Tracks,
    ) {
        if self.device != device_status.device {
            *self = Self {
                device: device_status.device,
                moves: device_status.moves,
                damping: device_status.damping,
                ..Self::default()
            };
        }
        let displaced =
            std::mem::replace(&mut self.moves, device_status.moves) != device_status.moves;
        if device_slot.device_input.device != device_status.device {
            return;
        }
        if device_slot.grab_serial <= device_status.ended_grab {
            device_slot.release(world);
        }
        let tool = device_slot.tool().and_then(|tool| world.grip(tool));
        if let Some(body) = tool.map(|grip| grip.body).filter(|_| displaced) {
            device_slot.lose(world, body);
            tracks.put_back(body);
        }
        if let Some(touching) = &device_status.reseat {
            let held = grasps(device_slot, world).into_iter().map(|it| it.body);
            let touching = touching.iter().copied().filter(|&it| !world.is_held(it));
            held.chain(touching).for_each(|body| tracks.put_back(body));
            tracks.put_back_disturbed(world);
        }
    }

    /// Works off one period's worth of the shift.
    pub(super) fn relax(&mut self, device_slot: &mut DeviceSlot, world: &mut World, period: f64) {
        let Some(device) = device_slot.device_hand() else {
            (device_slot.shift, self.tank) = (Shift::default(), 0.0);
            return;
        };
        let earned = EARNINGS * self.damping * device.velocity.linear.norm_squared() * period;
        self.tank = (self.tank + earned).min(TANK);
        if device_slot.shift == Shift::default() {
            return;
        }
        let (held, hand) = (
            grasps(device_slot, world),
            device_slot.shift.apply(&device).pose,
        );
        let way = Twist::between(&hand, &device.pose);
        let reach = |it: &Grasp| it.arm + it.offset.translation.vector.norm();
        let arm = held.iter().map(reach).fold(0.0, f64::max);
        let (length, skin) = (size(&way, arm), world.skin());
        if held.is_empty() || length < 0.01 * skin {
            device_slot.shift = Shift::default();
            return;
        }
        let presses = |it: &Grasp| it.touches && size(&it.stretch(&hand), it.arm) > SLACK * skin;
        let pressing = held.iter().any(presses);
        let speed = match pressing {
            true => GENTLE,
            false => RETURNING + size(&device.velocity, arm),
        };
        let wanted = moved(&hand, way * (speed * period / length).min(1.0));

        // Each body goes only as far as the one before could.
        let bodies: ArrayVec<_, 2> = held.iter().map(|it| it.body).collect();
        let (mut reached, mut work) = (wanted, Work::capped(WORK));
        for grasp in &held {
            let proxy = moved(&grasp.proxy, grasp.travel_of_hand(&hand, &reached));
            let step = world.way_to(grasp.body, &(proxy * grasp.anchor.inverse()));
            world.nudge(std::iter::once((grasp.body, step)), &bodies, &mut work);
            reached = grasp.keeping_up(world, &hand);
        }
        if pressing && self.tank > 0.0 {
            let now = grasps(device_slot, world);
            let cost: f64 = now.iter().map(|it| it.cost(&reached, &wanted)).sum();
            let share = (self.tank / cost).min(1.0);
            self.tank = (self.tank - cost).max(0.0);
            reached = moved(&reached, Twist::between(&reached, &wanted) * share);
        }
        device_slot.shift = Shift::between(&device.pose, &reached);
    }

    pub(super) fn device_tick(&self, device_slot: &DeviceSlot, world: &World) -> DeviceTick {
        let hand = device_slot
            .device_hand()
            .map(|it| device_slot.shift.apply(&it));
        let grasps = grasps(device_slot, world);
        let held = |index: usize| {
            let (grasp, hand) = grasps.get(index).zip(hand)?;
            let to_body = grasp.anchor.inverse();
            Some(InHand {
                body: grasp.body,
                pose: grasp.proxy * to_body,
                aim: hand.pose * grasp.offset * to_body,
                arm: grasp.arm,
                touches: grasp.touches,
            })
        };
        DeviceTick {
            device: self.device,
            moves: self.moves,
            reseats: self.reseats,
            hand,
            opening: device_slot.device_opening(),
            without_tool: device_slot.tool().is_none(),
            gains: device_slot.device_gains(),
            grab: device_slot.grabbed(world).map(|grip| Carried {
                serial: device_slot.grab_serial,
                grip,
                offset: device_slot.grab.offset,
            }),
            held: std::array::from_fn(held),
            ..DeviceTick::default()
        }
    }
}
