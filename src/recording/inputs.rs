//! What devices and the tissue give a tick, to and from public messages.

use tangere_engine::haptics::{Device, RequestedGains};
use tangere_engine::realtime::{DeviceInput, Grab};
use tangere_engine::tissue::{Answer, ContactPatch, Hold, MAX_SOFT_BODIES, PatchTarget};
use tangere_engine::world::{BodyId, GripId};
use tangere_proto::{
    self as proto, RecordedCoupling, RecordedDevice, RecordedGrab, RecordedPatch, RecordedPatches,
};

use super::values::{self, amount, finite, limit, optional, pose, vector};

/// `tool` is the input's, if the scene still has that tool.
pub(super) fn write_coupling(input: &DeviceInput, tool: Option<GripId>) -> RecordedCoupling {
    RecordedCoupling {
        tool: tool.map(|it| it.0 as u32),
        gains: input.gains.map(values::write_gains),
        regrips: input.displacements,
        grab: input.grab.as_ref().map(write_grab),
    }
}

fn write_grab(grab: &Grab) -> RecordedGrab {
    let (requested, device) = (grab.requested, grab.device);
    RecordedGrab {
        serial: grab.serial,
        revision: grab.revision,
        point: grab.point.map(Into::into),
        body_end: grab.ends.map(|ends| ends[0].into()),
        hand_end: grab.ends.map(|ends| ends[1].into()),
        order: proto::Order::from(grab.order).into(),
        gains: Some(requested.into()),
        max_force: requested.max_force,
        weight_compensation: grab.weight_compensation,
        device: Some(RecordedDevice {
            mass: device.mass,
            damping: device.damping,
            lever_squared: device.lever_squared,
            period_seconds: device.period,
            latency_seconds: device.latency,
            least_travel: device.least_travel,
            quiet_stiffness: finite(device.quiet_stiffness),
            measured_period_seconds: device.measured_period,
            limits: Some(proto::Gains {
                stiffness: finite(device.max_stiffness),
                damping: finite(device.max_damping),
                angular_stiffness: finite(device.max_angular_stiffness),
                angular_damping: None,
            }),
        }),
        mass: Some(values::write_mass(&grab.mass)),
    }
}

/// What acts only on the device's side of the spring is not recorded, and takes its default.
pub(super) fn read_grab(grab: &RecordedGrab, body: BodyId) -> Option<Grab> {
    let (gains, device) = (grab.gains?, grab.device?);
    let requested = |gain| optional(gain, |it| amount(it?));
    let ends = optional(grab.body_end, pose)?.zip(optional(grab.hand_end, pose)?);
    Some(Grab {
        serial: grab.serial,
        body,
        revision: grab.revision,
        point: optional(grab.point, vector)?,
        ends: ends.map(Into::into),
        order: values::order(grab.order)?,
        requested: RequestedGains {
            stiffness: requested(gains.stiffness)?,
            damping: requested(gains.damping)?,
            angular_stiffness: requested(gains.angular_stiffness)?,
            angular_damping: requested(gains.angular_damping)?,
            max_force: requested(grab.max_force)?,
            ..RequestedGains::default()
        },
        device: Device {
            mass: amount(device.mass)?,
            damping: amount(device.damping)?,
            lever_squared: amount(device.lever_squared)?,
            period: amount(device.period_seconds)?,
            latency: amount(device.latency_seconds)?,
            least_travel: amount(device.least_travel)?,
            quiet_stiffness: limit(device.quiet_stiffness)?,
            measured_period: amount(device.measured_period_seconds)?,
            max_stiffness: limit(device.limits?.stiffness)?,
            max_angular_stiffness: limit(device.limits?.angular_stiffness)?,
            max_damping: limit(device.limits?.damping)?,
            ..Device::LIGHTEST
        },
        mass: values::mass(&grab.mass)?,
        weight_compensation: amount(grab.weight_compensation)?,
    })
}

/// Keeps the patches that `act` on a rigid body. Those on a hand move none.
pub(super) fn write_patches(
    answer: &Answer,
    act: impl Fn(BodyId, PatchTarget) -> bool,
) -> RecordedPatches {
    let write = |patch: &ContactPatch| {
        let PatchTarget::Body(slot, _) = patch.patch_target else {
            return None;
        };
        let (normal, friction, strength) = match patch.hold {
            Hold::Contact {
                normal,
                friction,
                strength,
            } => (Some(normal.into()), friction, finite(strength)),
            Hold::Bond => (None, 0.0, None),
        };
        act(BodyId(slot), patch.patch_target).then(|| RecordedPatch {
            body: slot as u32,
            soft_body: patch.soft_body as u32,
            point: Some(patch.point.into()),
            rounding: patch.rounding,
            anchor: Some(patch.anchor.into()),
            force: Some(patch.force.into()),
            velocity: Some(patch.velocity.into()),
            stiffness: patch.stiffness,
            damping: patch.damping,
            radius: finite(patch.radius),
            normal,
            friction,
            strength,
        })
    };
    RecordedPatches {
        patches: answer.patches.iter().filter_map(write).collect(),
        failed: answer.failed,
    }
}

/// Leaves out the patches on a body for which `target` gives nothing.
pub(super) fn read_patches(
    recorded: &RecordedPatches,
    target: impl Fn(BodyId) -> Option<PatchTarget>,
) -> Option<Answer> {
    let read = |patch: &RecordedPatch, patch_target| {
        Some(ContactPatch {
            patch_target,
            soft_body: Some(patch.soft_body as usize).filter(|&it| it < MAX_SOFT_BODIES)?,
            point: vector(patch.point)?,
            rounding: amount(patch.rounding)?,
            anchor: vector(patch.anchor)?,
            force: vector(patch.force)?,
            velocity: vector(patch.velocity)?,
            stiffness: amount(patch.stiffness)?,
            damping: amount(patch.damping)?,
            radius: limit(patch.radius)?,
            hold: match patch.normal {
                Some(_) => Hold::Contact {
                    normal: vector(patch.normal)?,
                    friction: amount(patch.friction)?,
                    strength: limit(patch.strength)?,
                },
                None => Hold::Bond,
            },
        })
    };
    let patches = (recorded.patches.iter())
        .filter_map(|patch| Some(read(patch, target(BodyId(patch.body as usize))?)));
    recorded
        .patches
        .is_sorted_by_key(|it| it.body)
        .then_some(Answer {
            patches: patches.collect::<Option<_>>()?,
            failed: recorded.failed,
            ..Answer::default()
        })
}
