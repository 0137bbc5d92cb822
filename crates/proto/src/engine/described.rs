//! Conversions of joints' axes and of fixtures to the messages that describe and record them.

use tangere_engine::haptics::fixtures::{self, Effect, Target};
use tangere_engine::math::Vector;
use tangere_engine::world::{Freedom, JointId};

use crate::generated::*;

/// A figure that a message leaves out when it has no limit.
pub fn finite(number: f64) -> Option<f64> {
    number.is_finite().then_some(number)
}

impl JointAxis {
    /// The free axis with this index. `name_of` names the joint that it follows.
    pub fn of(index: usize, freedom: &Freedom, name_of: impl Fn(JointId) -> String) -> Self {
        Self {
            axis: index as i32 + 1,
            lower: finite(freedom.limits[0]),
            upper: finite(freedom.limits[1]),
            stiffness: freedom.stiffness,
            rest_position: freedom.rest,
            damping: freedom.damping,
            friction: freedom.friction,
            motor: freedom.motor.map(|it| Motor {
                position: it.position,
                velocity: Some(it.velocity),
                effort: finite(it.effort),
            }),
            max_velocity: freedom.max_velocity,
            follows: freedom.gearing.map(|it| Gearing {
                joint: name_of(it.joint),
                axis: it.axis as i32 + 1,
                ratio: it.ratio,
                ratio_is_zero: it.ratio == 0.0,
                offset: Some(it.offset),
            }),
        }
    }
}

fn given(vector: Vector) -> Option<Vector3> {
    Some(vector.into())
}

fn plane(point: Vector, normal: Vector) -> Plane {
    Plane {
        position: given(point),
        normal: given(normal),
    }
}

impl From<&Effect> for fixture::Effect {
    fn from(effect: &Effect) -> Self {
        match effect {
            Effect::Guide(it) => Self::Guide(Guide {
                target: Some((&it.target).into()),
                range: Some(it.range),
                stiffness: it.stiffness,
                damping: it.damping,
                max_force: it.max_force,
            }),
            Effect::KeepOut(region) => Self::KeepOut((*region).into()),
            Effect::Viscosity(it) => Self::Viscosity(Viscosity {
                region: it.region.map(Into::into),
                damping: it.damping,
                angular_damping: it.angular_damping,
            }),
            Effect::Vibration(it) => Self::Vibration(Vibration {
                region: it.region.map(Into::into),
                amplitude: it.amplitude,
                frequency: it.frequency,
                direction: given(it.direction),
            }),
        }
    }
}

impl From<&Target> for guide::Target {
    fn from(target: &Target) -> Self {
        match *target {
            Target::Point(point) => Self::Point(point.into()),
            Target::Line { point, direction } => Self::Line(Line {
                position: given(point),
                direction: given(direction),
            }),
            Target::Plane { point, normal } => Self::Plane(plane(point, normal)),
            Target::Path(ref path) => Self::Path(Path {
                points: path.points().iter().map(|&it| it.into()).collect(),
            }),
            Target::Route(ref route) => Self::Route(crate::Route {
                poses: route.poses().iter().map(|&it| it.into()).collect(),
                lever: route.lever(),
            }),
            Target::Pose {
                pose,
                angular_stiffness,
            } => Self::Snap(Snap {
                pose: Some(pose.into()),
                angular_stiffness,
            }),
        }
    }
}

impl From<fixtures::Region> for Region {
    fn from(region: fixtures::Region) -> Self {
        use fixtures::Region::{Box, Capsule, HalfSpace, Sphere};
        let shape = match region {
            Sphere { centre, radius } => region::Shape::Sphere(SphereRegion {
                position: given(centre),
                radius,
            }),
            Capsule { ends, radius } => region::Shape::Capsule(CapsuleRegion {
                start: given(ends[0]),
                end: given(ends[1]),
                radius,
            }),
            Box { pose, size } => region::Shape::Box(BoxRegion {
                pose: Some(pose.into()),
                size: given(size),
            }),
            HalfSpace { point, normal } => region::Shape::HalfSpace(plane(point, normal)),
        };
        Self { shape: Some(shape) }
    }
}
