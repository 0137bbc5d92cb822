//! Conversions of hands, bodies and tools to and from the relay's messages, checking all input.

use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::{Device, Gains, Hand, RequestedGains};
use tangere_engine::math::{Matrix, Pose, Vector, pose};
use tangere_engine::realtime::{Carried, DeviceInput, Grab, MAX_TOOLS};
use tangere_engine::world::{BodyId, GripId, JointId, MAX_BODIES, MAX_JOINTS};
use tangere_proto::{self as proto, RelayedGrab, RelayedHand, Slot, SlotTool};
use tangere_scene::scene::Tool;
use tonic::Status;

use crate::server::catalog::Entry;

/// Why the server's update cannot be applied.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UpdateError {
    #[error("the server has another scene, so the replica must begin again")]
    AnotherScene,
    #[error("the server's news makes no sense: {}; run the same release at both ends", .0.message())]
    Senseless(#[from] Status),
}

/// Checks a reading of either end's clock.
pub(super) fn time(field: &str, seconds: f64) -> Result<f64, Status> {
    proto::within(field, seconds, -1e12, 1e12)
}

pub(super) fn slot(index: u32) -> Result<BodyId, Status> {
    proto::within("slot", index.into(), 0.0, (MAX_BODIES - 1) as f64)?;
    Ok(BodyId(index as usize))
}

pub(super) fn joint_slot(index: u32) -> Result<JointId, Status> {
    proto::within("slot", index.into(), 0.0, (MAX_JOINTS - 1) as f64)?;
    Ok(JointId(index as usize))
}

/// A body that has fallen off the scene may be any distance away.
pub(super) fn any_pose(given: proto::Pose) -> Result<Pose, Status> {
    let turned = proto::Pose {
        position: None,
        ..given
    };
    let position = proto::vector("pose.position", given.position, 1e100)?;
    Ok(pose(position, turned.checked()?.rotation))
}

pub(super) fn opening(given: Option<f64>) -> Result<Option<f64>, Status> {
    given
        .map(|it| proto::within("opening", it, 0.0, 1.0))
        .transpose()
}

fn share(spared: f64) -> Result<f64, Status> {
    proto::within("weight_compensation", spared, 0.0, 1.0)
}

fn gains(given: &proto::Gains) -> Result<Gains, Status> {
    let requested = given.over(RequestedGains::default())?;
    let missing = || Status::invalid_argument("give `gains.stiffness`");
    Ok(Gains {
        stiffness: requested.stiffness.ok_or_else(missing)?,
        damping: requested.damping.unwrap_or(0.0),
        angular_stiffness: requested.angular_stiffness.unwrap_or(0.0),
        angular_damping: requested.angular_damping.unwrap_or(0.0),
        ..Gains::default()
    })
}

pub(super) fn write_grab(carried: &Carried, revision: u64) -> RelayedGrab {
    let grip = &carried.grip;
    RelayedGrab {
        serial: carried.serial,
        slot: grip.body.0 as u32,
        revision,
        anchor: Some(grip.anchor.into()),
        offset: Some(carried.offset.into()),
        order: proto::Order::from(grip.order).into(),
        gains: Some(grip.gains.into()),
        weight_compensation: grip.weight_compensation,
    }
}

fn read_grab(grab: &RelayedGrab) -> Result<Grab, Status> {
    let given = proto::Gains::from(gains(&grab.gains.unwrap_or_default())?);
    let [anchor, offset] = [grab.anchor, grab.offset].map(|it| it.unwrap_or_default().checked());
    Ok(Grab {
        serial: grab.serial,
        body: match grab.slot as usize == Grab::TISSUE.0 {
            true => Grab::TISSUE,
            false => slot(grab.slot)?,
        },
        revision: grab.revision,
        point: None,
        ends: Some([anchor?, offset?]),
        order: proto::known::<proto::Order>("order", grab.order)?.into(),
        requested: given.over(RequestedGains::default())?,
        // With every gain given, nothing is derived from these two.
        device: Device::LIGHTEST,
        mass: MassProperties::principal(1.0, Vector::repeat(1.0)),
        weight_compensation: share(grab.weight_compensation)?,
    })
}

/// All of a device's input but its device, its tool and its time.
pub(super) fn read_hand(hand: &RelayedHand) -> Result<DeviceInput, Status> {
    let velocity = hand.velocity.unwrap_or_default().checked()?;
    let pose = hand.pose.map(|it| it.checked()).transpose()?;
    let gains = hand.gains.as_ref().map(gains).transpose()?;
    let derived_damping = [hand.derived_damping, hand.derived_angular_damping];
    Ok(DeviceInput {
        gains: gains.map(|it| Gains {
            derived_damping,
            ..it
        }),
        hand: pose.map(|pose| Hand { pose, velocity }),
        grab: hand.grab.as_ref().map(read_grab).transpose()?,
        displacements: hand.displacements,
        opening: opening(hand.opening)?,
        ..DeviceInput::default()
    })
}

/// Everything but the surface's digest.
pub(super) fn write_slot(id: BodyId, entry: &Entry) -> Slot {
    let model = &entry.model;
    Slot {
        slot: id.0 as u32,
        body: Some(proto::Body {
            name: entry.name.to_string(),
            motion: proto::Motion::from(model.motion).into(),
            mass: model.mass.mass,
            centre_of_mass: Some(model.mass.centre.into()),
            material: Some(model.material.into()),
            home: model.home.map(Into::into),
            triangles: model.shape.mesh().triangles.len() as u64,
            ..Default::default()
        }),
        surface: Vec::new(),
        inertia: model.mass.inertia.as_slice().to_vec(),
        load: Some(entry.load.into()),
    }
}

pub(super) fn read_mass(body: &proto::Body, inertia: &[f64]) -> Result<MassProperties, Status> {
    let sound = inertia.len() == 9 && inertia.iter().all(|it| it.is_finite());
    let inertia = sound.then(|| Matrix::from_column_slice(inertia));
    Ok(MassProperties {
        mass: proto::within("mass", body.mass, f64::MIN_POSITIVE, f64::MAX)?,
        centre: proto::point("centre_of_mass", body.centre_of_mass)?,
        inertia: inertia.ok_or_else(|| Status::invalid_argument("give nine finite `inertia`"))?,
    })
}

pub(super) fn write_tool(tool: &Tool) -> SlotTool {
    let requested = tool.requested;
    SlotTool {
        name: tool.name.clone(),
        index: tool.grip.0 as u32,
        slot: tool.body.0 as u32,
        order: proto::Order::from(tool.order).into(),
        gains: Some(requested.into()),
        max_force: requested.max_force,
        max_torque: requested.max_torque,
        weight_compensation: tool.weight_compensation,
    }
}

pub(super) fn read_tool(tool: &SlotTool) -> Result<Tool, Status> {
    proto::within("index", tool.index.into(), 0.0, (MAX_TOOLS - 1) as f64)?;
    let limits = RequestedGains {
        max_force: proto::figure("max_force", tool.max_force)?,
        max_torque: proto::figure("max_torque", tool.max_torque)?,
        ..RequestedGains::default()
    };
    Ok(Tool {
        name: tool.name.clone(),
        grip: GripId(tool.index as usize),
        body: slot(tool.slot)?,
        order: proto::known::<proto::Order>("order", tool.order)?.into(),
        requested: tool.gains.unwrap_or_default().over(limits)?,
        weight_compensation: share(tool.weight_compensation)?,
    })
}
