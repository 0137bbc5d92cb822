//! The first release's bodies, joints, grips, inputs and patches, as public messages. Frozen.

use serde::Deserialize;
use tangere_proto::{
    self as proto, JointAxis, RecordedAxis, RecordedCoupling, RecordedDevice, RecordedGains,
    RecordedGrab, RecordedJoint, RecordedMass, RecordedModel, RecordedMotion, RecordedPatch,
    RecordedTool, RecordedTuning, Vector3, finite,
};

pub(super) fn vector([x, y, z]: [f64; 3]) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Pose {
    /// x, y, z and w.
    rotation: [f64; 4],
    translation: [f64; 3],
}

#[derive(Deserialize)]
pub(super) struct Twist {
    pub(super) linear: [f64; 3],
    pub(super) angular: [f64; 3],
}

#[derive(Deserialize)]
pub(super) struct Wrench {
    pub(super) force: [f64; 3],
    pub(super) torque: [f64; 3],
}

impl Pose {
    pub(super) fn moving(self, twist: Twist) -> RecordedMotion {
        let [x, y, z, w] = self.rotation;
        RecordedMotion {
            position: self.translation.into(),
            orientation: vec![w, x, y, z],
            velocity: [twist.linear, twist.angular].concat(),
        }
    }
}

impl From<Pose> for proto::Pose {
    fn from(pose: Pose) -> Self {
        let [x, y, z, w] = pose.rotation;
        Self {
            position: vector(pose.translation),
            orientation: Some(proto::Quaternion { w, x, y, z }),
        }
    }
}

// These two have the numbers of their messages.
#[derive(Clone, Copy, Deserialize)]
pub(super) enum Motion {
    Static = 1,
    Dynamic,
    Kinematic,
}

#[derive(Clone, Copy, Deserialize)]
enum Order {
    First = 1,
    Second,
}

#[derive(Deserialize)]
pub(super) struct Model {
    pub(super) shape: u64,
    pub(super) motion: Motion,
    pub(super) pose: Pose,
    pub(super) velocity: Twist,
    pub(super) mass: Mass,
    pub(super) material: Material,
}

impl From<Model> for RecordedModel {
    fn from(model: Model) -> Self {
        Self {
            home: None,
            surface: model.shape,
            motion: model.motion as i32,
            state: Some(model.pose.moving(model.velocity)),
            mass: Some(model.mass.into()),
            material: Some(model.material.into()),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Mass {
    mass: f64,
    centre: [f64; 3],
    inertia: Vec<f64>,
}

impl From<Mass> for RecordedMass {
    fn from(mass: Mass) -> Self {
        Self {
            mass: mass.mass,
            centre: vector(mass.centre),
            inertia: mass.inertia,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Material {
    friction: f64,
    static_friction: f64,
    restitution: f64,
}

impl From<Material> for proto::Material {
    fn from(material: Material) -> Self {
        Self {
            friction: Some(material.friction),
            static_friction: Some(material.static_friction),
            restitution: Some(material.restitution),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Joint {
    bodies: [Option<u32>; 2],
    frames: [Pose; 2],
    pub(super) axes: [Option<Freedom>; 6],
    collides: bool,
}

#[derive(Deserialize)]
pub(super) struct Freedom {
    pub(super) start: Option<f64>,
    limits: [f64; 2],
    stiffness: f64,
    rest: f64,
    damping: f64,
    friction: f64,
    motor: Option<Motor>,
    gearing: Option<Gearing>,
}

#[derive(Deserialize)]
struct Motor {
    position: Option<f64>,
    velocity: f64,
    effort: f64,
}

#[derive(Clone, Copy, Deserialize)]
struct Gearing {
    joint: u32,
    axis: u8,
    ratio: f64,
    offset: f64,
}

impl From<Joint> for RecordedJoint {
    fn from(joint: Joint) -> Self {
        let axis = |(axis, freedom): (i32, Option<Freedom>)| {
            let freedom = freedom?;
            let settings = JointAxis {
                max_velocity: None,
                axis,
                lower: finite(freedom.limits[0]),
                upper: finite(freedom.limits[1]),
                stiffness: freedom.stiffness,
                rest_position: freedom.rest,
                damping: freedom.damping,
                friction: freedom.friction,
                motor: freedom.motor.map(|motor| proto::Motor {
                    position: motor.position,
                    velocity: Some(motor.velocity),
                    effort: finite(motor.effort),
                }),
                follows: freedom.gearing.map(|gearing| proto::Gearing {
                    joint: String::new(),
                    axis: i32::from(gearing.axis) + 1,
                    ratio: gearing.ratio,
                    ratio_is_zero: gearing.ratio == 0.0,
                    offset: Some(gearing.offset),
                }),
            };
            Some(RecordedAxis {
                jaw: None,
                settings: Some(settings),
                follows_joint: freedom.gearing.map_or(0, |it| it.joint),
                position: freedom.start,
            })
        };
        Self {
            parent: joint.bodies[0],
            child: joint.bodies[1],
            parent_frame: Some(joint.frames[0].into()),
            child_frame: Some(joint.frames[1].into()),
            axes: (1..).zip(joint.axes).filter_map(axis).collect(),
            collide: joint.collides,
        }
    }
}

/// A grab's requested gains may lack any gain, and may have a force limit.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Gains {
    stiffness: Option<f64>,
    damping: Option<f64>,
    angular_stiffness: Option<f64>,
    angular_damping: Option<f64>,
    max_force: Option<f64>,
}

impl From<Gains> for RecordedGains {
    fn from(gains: Gains) -> Self {
        Self {
            gains: Some(proto::Gains {
                stiffness: gains.stiffness,
                damping: gains.damping,
                angular_stiffness: gains.angular_stiffness,
                angular_damping: gains.angular_damping,
            }),
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Tuning {
    pub(super) gains: Gains,
    pub(super) weight_compensation: f64,
}

impl From<Tuning> for RecordedTuning {
    fn from(tuning: Tuning) -> Self {
        Self {
            gains: Some(tuning.gains.into()),
            weight_compensation: tuning.weight_compensation,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Grip {
    body: u32,
    pub(super) anchor: Pose,
    order: Order,
    gains: Gains,
    pub(super) weight_compensation: f64,
}

impl From<Grip> for RecordedTool {
    fn from(grip: Grip) -> Self {
        Self {
            body: grip.body,
            anchor: Some(grip.anchor.into()),
            order: grip.order as i32,
            tuning: Some(RecordedTuning {
                gains: Some(grip.gains.into()),
                weight_compensation: grip.weight_compensation,
            }),
        }
    }
}

/// A device's input.
#[derive(Deserialize)]
pub(super) struct Intent {
    pub(super) tool: Option<u32>,
    gains: Option<Gains>,
    grab: Option<Grab>,
    displacements: u64,
}

#[derive(Deserialize)]
struct Grab {
    serial: u64,
    revision: u64,
    point: Option<[f64; 3]>,
    ends: Option<[Pose; 2]>,
    order: Order,
    wishes: Gains,
    device: Device,
    mass: Mass,
    weight_compensation: f64,
}

#[derive(Deserialize)]
struct Device {
    mass: f64,
    damping: f64,
    lever_squared: f64,
    period: f64,
    latency: f64,
    least_travel: f64,
    max_stiffness: f64,
    max_angular_stiffness: f64,
    max_damping: f64,
}

impl From<Intent> for RecordedCoupling {
    fn from(intent: Intent) -> Self {
        let grab = |grab: Grab| RecordedGrab {
            serial: grab.serial,
            revision: grab.revision,
            point: grab.point.and_then(vector),
            body_end: grab.ends.map(|ends| ends[0].into()),
            hand_end: grab.ends.map(|ends| ends[1].into()),
            order: grab.order as i32,
            gains: RecordedGains::from(grab.wishes).gains,
            max_force: grab.wishes.max_force,
            weight_compensation: grab.weight_compensation,
            device: Some(RecordedDevice {
                mass: grab.device.mass,
                damping: grab.device.damping,
                lever_squared: grab.device.lever_squared,
                period_seconds: grab.device.period,
                latency_seconds: grab.device.latency,
                least_travel: grab.device.least_travel,
                limits: Some(proto::Gains {
                    stiffness: finite(grab.device.max_stiffness),
                    damping: finite(grab.device.max_damping),
                    angular_stiffness: finite(grab.device.max_angular_stiffness),
                    angular_damping: None,
                }),
                ..RecordedDevice::default()
            }),
            mass: Some(grab.mass.into()),
        };
        Self {
            tool: intent.tool,
            gains: intent.gains.map(Into::into),
            regrips: intent.displacements,
            grab: intent.grab.map(grab),
        }
    }
}

/// The result of a tissue step.
#[derive(Deserialize)]
pub(super) struct Answer {
    pub(super) pads: Vec<Pad>,
    pub(super) failed: bool,
}

#[derive(Deserialize)]
pub(super) struct Pad {
    bearer: Bearer,
    point: [f64; 3],
    anchor: [f64; 3],
    force: [f64; 3],
    velocity: [f64; 3],
    stiffness: f64,
    damping: f64,
    radius: f64,
    hold: Hold,
}

#[derive(Deserialize)]
enum Bearer {
    /// A slot, and how many times its body had been set down.
    Body(u32, u64),
    Grasp(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
enum Hold {
    Contact {
        normal: [f64; 3],
        friction: f64,
        strength: f64,
    },
    Bond,
}

impl Pad {
    /// The pad as a patch, if it is on a rigid body and still `acts`.
    pub(super) fn patch(self, acts: impl Fn(u32, u64) -> bool) -> Option<RecordedPatch> {
        let Bearer::Body(body, placement) = self.bearer else {
            return None;
        };
        let (normal, friction, strength) = match self.hold {
            Hold::Contact {
                normal,
                friction,
                strength,
            } => (vector(normal), friction, finite(strength)),
            Hold::Bond => (None, 0.0, None),
        };
        acts(body, placement).then(|| RecordedPatch {
            body,
            point: vector(self.point),
            anchor: vector(self.anchor),
            force: vector(self.force),
            velocity: vector(self.velocity),
            stiffness: self.stiffness,
            damping: self.damping,
            radius: finite(self.radius),
            normal,
            friction,
            strength,
            ..RecordedPatch::default()
        })
    }
}
