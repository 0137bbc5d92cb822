//! Validates a device's declaration, and fills in its defaults.

mod convention;
mod models;
mod units;

pub(crate) use convention::Convention;
use models::Model;
use tangere_engine::haptics::{Admittance, Device, Gripper, Motors, Poses, Scale, Workspace};
use tangere_engine::math::Matrix;
use tangere_proto::{self as proto, Attach, AxisSet, MAX_FIGURE, PoseMode};
use tonic::Status;
pub(crate) use units::UnitCheck;

/// The free body of admittance mode: kg, N·s/m for each kg, m, and m/s.
const ADMITTANCE_MASS: f64 = 3.0;
const ADMITTANCE_DRAG: f64 = 10.0;
const ADMITTANCE_LEVER: f64 = 0.1;
const ADMITTANCE_SPEED: f64 = 0.5;
/// On a shorter lever than this, in m, the cue would be stiffer than the coupling itself.
const LEAST_CUE_LEVER: f64 = 0.02;
/// A gripper's travel, in m, and its most force, in N, unless it declares them.
const GRIPPER: [f64; 2] = [0.025, 5.0];

pub(crate) struct Declaration {
    /// To tell the client, with every assumption filled in.
    pub(crate) description: proto::Device,
    /// At the hand, as are the limits. In admittance mode, the body that is imitated.
    pub(crate) device: Device,
    pub(crate) max_force: Option<f64>,
    pub(crate) max_torque: Option<f64>,
    pub(crate) convention: Convention,
    /// Projections in the device's space, along and about.
    pub(crate) sensed: [Matrix; 2],
    pub(crate) motors: Motors,
    pub(crate) workspace: Workspace,
    pub(crate) admittance: Option<Admittance>,
    pub(crate) gripper: Gripper,
    pub(crate) units: UnitCheck,
}

/// The stiffness, in N/m, that a device carries over a link with this round trip, in seconds.
pub(crate) fn carriable_stiffness(device: &proto::Device, round_trip: f64) -> Result<f64, Status> {
    let model = Model::of(proto::known("device.model", device.model)?);
    Ok(machine(device, &model)?.carriable_stiffness(round_trip))
}

impl Declaration {
    pub(crate) fn new(attach: &Attach) -> Result<Self, Status> {
        let (given, spoken) = (
            attach.device.unwrap_or_default(),
            attach.convention.unwrap_or_default(),
        );
        let model = Model::of(proto::known("device.model", given.model)?);
        let convention = Convention::new(&spoken)?;
        let sensed = given.sensed.unwrap_or(model.sensed);
        let actuated = common(&given.actuated.unwrap_or(model.actuated), &sensed);
        if given.actuated.is_some_and(|given| given != actuated) {
            return Err(Status::invalid_argument(
                "device.actuated has an axis that device.sensed lacks; no spring can act on it",
            ));
        }
        let [along, about] = convention.projections(&actuated);
        let limit = |field, given, usual: Option<f64>, motors: Matrix| {
            let limit = proto::figure(field, given)?.or(usual);
            Ok::<_, Status>(if motors == Matrix::zeros() {
                Some(0.0)
            } else {
                limit
            })
        };
        let max_force = limit("max_force", attach.max_force, model.max_force, along)?;
        let max_torque = limit("max_torque", attach.max_torque, model.max_torque, about)?;

        let mut device = machine(&given, &model)?;
        let description = describe(&device, given.model, [sensed, actuated]);
        if max_torque == Some(0.0) {
            // No motor feels this spring, and a softer one would only let the tool twist.
            device.max_angular_stiffness = f64::INFINITY;
        }
        let admittance = attach
            .admittance
            .map(|it| imitation(&it, device))
            .transpose()?;

        let placement = attach.workspace.unwrap_or_default();
        let base = placement
            .base
            .unwrap_or_default()
            .checked()
            .map_err(|cause| {
                Status::invalid_argument(format!("in workspace.base, {}", cause.message()))
            })?;
        let scale = Scale {
            motion: ranged("workspace.motion_scale", placement.motion_scale, 1e-3, 1e3)?
                .unwrap_or(1.0),
            force: ranged("workspace.force_scale", placement.force_scale, 1e-3, 1e3)?
                .unwrap_or(1.0),
        };
        let poses = match proto::known("workspace.poses", placement.poses)? {
            PoseMode::Unspecified | PoseMode::Absolute => Poses::Absolute,
            PoseMode::Relative => Poses::Relative,
            PoseMode::Incremental => Poses::Incremental,
        };
        let lever = attach
            .torque_cue_lever
            .map(|it| convention.point("torque_cue_lever", it));
        let lever = lever.transpose()?;
        ranged(
            "the length of torque_cue_lever",
            lever.map(|it| it.norm()),
            LEAST_CUE_LEVER,
            1.0,
        )?;
        let turn = base.rotation.to_rotation_matrix().into_inner();
        // Most devices have every axis or none, and those projections must stay exact.
        let in_scene = |axes: Matrix| match axes == Matrix::identity() {
            true => axes,
            false => turn * axes * turn.transpose(),
        };
        let travel = ranged("gripper_travel", attach.gripper_travel, 1e-3, 1.0)?;
        let grasp = ranged("max_grasp_force", attach.max_grasp_force, 0.0, 100.0)?;
        let usual_grasp = GRIPPER[1] * f64::from(max_force != Some(0.0));
        let declaration = Self {
            description,
            gripper: Gripper::new(travel.unwrap_or(GRIPPER[0]), grasp.unwrap_or(usual_grasp)),
            device: admittance.map_or(device, |it| it.device()),
            max_force,
            max_torque,
            convention,
            sensed: convention.projections(&sensed),
            motors: Motors {
                linear: in_scene(along),
                angular: in_scene(about),
                cue_lever: lever.map(|lever| lever * scale.motion),
            },
            workspace: Workspace::new(base, scale, poses),
            admittance,
            units: UnitCheck::new(convention.length, model.desktop, spoken.length_unit != 0),
        };
        match declaration.contradiction(poses) {
            Some(advice) => Err(Status::invalid_argument(advice)),
            None => Ok(declaration),
        }
    }

    /// Whether it exerts nothing.
    pub(crate) fn is_tracker(&self) -> bool {
        self.max_force == Some(0.0) && self.max_torque == Some(0.0)
    }

    fn contradiction(&self, poses: Poses) -> Option<&'static str> {
        if poses == Poses::Incremental && !self.is_tracker() {
            Some(
                "incremental poses would let a wall give way; declare a tracker, or use relative poses",
            )
        } else if self.admittance.is_some() && self.is_tracker() {
            Some("admittance needs motors, and this device has none; leave it out")
        } else if self.motors.cue_lever.is_some() && self.max_torque != Some(0.0) {
            Some("torque_cue_lever is for a device with no torque motors; set max_torque to 0")
        } else {
            None
        }
    }
}

fn ranged(field: &str, value: Option<f64>, least: f64, most: f64) -> Result<Option<f64>, Status> {
    value
        .map(|it| proto::within(field, it, least, most))
        .transpose()
}

fn common(one: &AxisSet, other: &AxisSet) -> AxisSet {
    AxisSet {
        x: one.x && other.x,
        y: one.y && other.y,
        z: one.z && other.z,
        about_x: one.about_x && other.about_x,
        about_y: one.about_y && other.about_y,
        about_z: one.about_z && other.about_z,
    }
}

/// Each figure as given, or else the model's, or else that of the lightest device.
fn machine(given: &proto::Device, model: &Model) -> Result<Device, Status> {
    let assumed = Device::LIGHTEST;
    let bound = |field, given, usual: Option<f64>, least| {
        Ok::<_, Status>(
            (ranged(field, given, least, MAX_FIGURE)?.or(usual)).unwrap_or(f64::INFINITY),
        )
    };
    let mass =
        (ranged("device.mass", given.mass, 1e-3, 1e3)?.or(model.mass)).unwrap_or(assumed.mass);
    let inertia = ranged("device.inertia", given.inertia, 1e-9, 1e3)?;
    Ok(Device {
        mass,
        damping: ranged("device.damping", given.damping, 0.0, 1e4)?.unwrap_or(assumed.damping),
        lever_squared: inertia.map_or(assumed.lever_squared, |inertia| inertia / mass),
        period: ranged("device.rate_hz", given.rate_hz, 10.0, 1e5)?
            .map_or(assumed.period, f64::recip),
        max_stiffness: bound(
            "device.max_stiffness",
            given.max_stiffness,
            model.max_stiffness,
            1.0,
        )?,
        max_angular_stiffness: bound(
            "device.max_angular_stiffness",
            given.max_angular_stiffness,
            model.max_angular_stiffness,
            0.0,
        )?,
        max_damping: bound(
            "device.max_damping",
            given.max_damping,
            model.max_damping,
            0.0,
        )?,
        quiet_stiffness: ranged("device.resolution", given.resolution, 0.0, 0.01)?
            .map_or(assumed.quiet_stiffness, |count| Device::QUIET_STEP / count),
        ..assumed
    })
}

fn describe(device: &Device, model: i32, [sensed, actuated]: [AxisSet; 2]) -> proto::Device {
    let stated = |bound: f64| bound.is_finite().then_some(bound);
    proto::Device {
        model,
        sensed: Some(sensed),
        actuated: Some(actuated),
        max_stiffness: stated(device.max_stiffness),
        max_angular_stiffness: stated(device.max_angular_stiffness),
        max_damping: stated(device.max_damping),
        mass: Some(device.mass),
        damping: Some(device.damping),
        inertia: Some(device.mass * device.lever_squared),
        rate_hz: Some(device.period.recip()),
        resolution: Some(Device::QUIET_STEP / device.quiet_stiffness),
    }
}

fn imitation(given: &proto::Admittance, arm: Device) -> Result<Admittance, Status> {
    let mass = ranged("admittance.mass", given.mass, 0.01, 1e3)?.unwrap_or(ADMITTANCE_MASS);
    let damping = ranged("admittance.damping", given.damping, 0.0, 100.0 * mass)?;
    let inertia = ranged("admittance.inertia", given.inertia, 1e-6, 1e3)?;
    let speed = ranged("admittance.max_speed", given.max_speed, 1e-3, 10.0)?;
    let body = Device {
        mass,
        damping: damping.unwrap_or(ADMITTANCE_DRAG * mass),
        lever_squared: inertia.map_or(ADMITTANCE_LEVER.powi(2), |inertia| inertia / mass),
        // No encoder stands between this body and the coupling.
        quiet_stiffness: f64::INFINITY,
        ..arm
    };
    Ok(Admittance::new(body, speed.unwrap_or(ADMITTANCE_SPEED)))
}
