//! The figures that several of a recording's messages share, to and from the engine's types.
//!
//! Readers give `None` for what no server writes. Unlike the checks on a client's request they
//! keep every bit, and accept any state that a run can reach.

use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::{Gains, Order};
use tangere_engine::math::{Matrix, Pose, Twist, Vector};
use tangere_engine::world::BodyId;
pub(super) use tangere_proto::finite;
use tangere_proto::{self as proto, RecordedGains, RecordedMass, RecordedMotion};

pub(super) fn slot(body: BodyId) -> u32 {
    body.0 as u32
}

/// A figure that is finite and not negative.
pub(super) fn amount(number: f64) -> Option<f64> {
    finite(number).filter(|&it| it >= 0.0)
}

/// An amount that has no limit if it is absent.
pub(super) fn limit(number: Option<f64>) -> Option<f64> {
    number.map_or(Some(f64::INFINITY), amount)
}

/// Reads a field that may be absent.
pub(super) fn optional<T, U>(
    field: Option<T>,
    read: impl FnOnce(Option<T>) -> Option<U>,
) -> Option<Option<U>> {
    match field {
        Some(_) => read(field).map(Some),
        None => Some(None),
    }
}

pub(super) fn vector(field: Option<proto::Vector3>) -> Option<Vector> {
    let proto::Vector3 { x, y, z } = field?;
    Some(Vector::new(finite(x)?, finite(y)?, finite(z)?))
}

pub(crate) fn pose(field: Option<proto::Pose>) -> Option<Pose> {
    let proto::Quaternion { w, x, y, z } = field?.orientation?;
    let motion = RecordedMotion {
        position: vector(field?.position)?.as_slice().to_vec(),
        orientation: vec![w, x, y, z],
        velocity: vec![0.0; 6],
    };
    Some(motion.read()?.0)
}

pub(super) fn twist(field: proto::Twist) -> Option<Twist> {
    Some(Twist {
        linear: vector(field.linear)?,
        angular: vector(field.angular)?,
    })
}

pub(super) fn order(field: i32) -> Option<Order> {
    proto::Order::try_from(field).ok().map(Order::from)
}

pub(super) fn write_gains(gains: Gains) -> RecordedGains {
    let [derived_damping, derived_angular_damping] = gains.derived_damping;
    RecordedGains {
        gains: Some(gains.into()),
        derived_damping,
        derived_angular_damping,
    }
}

pub(super) fn gains(field: Option<RecordedGains>) -> Option<Gains> {
    let (recorded, gains) = (field?, field?.gains?);
    Some(Gains {
        stiffness: amount(gains.stiffness?)?,
        damping: amount(gains.damping?)?,
        angular_stiffness: amount(gains.angular_stiffness?)?,
        angular_damping: amount(gains.angular_damping?)?,
        derived_damping: [recorded.derived_damping, recorded.derived_angular_damping],
    })
}

pub(super) fn write_mass(mass: &MassProperties) -> RecordedMass {
    RecordedMass {
        mass: mass.mass,
        centre: Some(mass.centre.into()),
        inertia: mass.inertia.as_slice().to_vec(),
    }
}

pub(super) fn mass(field: &Option<RecordedMass>) -> Option<MassProperties> {
    let mass = field.as_ref()?;
    let is_sound = mass.inertia.len() == 9 && mass.inertia.iter().all(|it| it.is_finite());
    Some(MassProperties {
        mass: amount(mass.mass)?,
        centre: vector(mass.centre)?,
        inertia: is_sound.then(|| Matrix::from_column_slice(&mass.inertia))?,
    })
}
