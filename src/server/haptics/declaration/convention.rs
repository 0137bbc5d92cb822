//! Converts between a client's units and axes and the world's.

use tangere_engine::math::{Matrix, Pose, Rotation, Twist, Vector, Wrench, pose};
use tangere_proto::{
    self as proto, AxisSet, ConventionPreset, Direction, LengthUnit, TorqueUnit, Vector3,
};
use tonic::Status;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Convention {
    /// Its columns are the client's axes, in the world's.
    axes: Matrix,
    /// The same for turns and torques. They are pseudovectors: a mirror also reverses them.
    spin_axes: Matrix,
    /// The client's units, in m and N·m.
    pub(super) length: f64,
    torque: f64,
}

impl Convention {
    pub(super) fn new(declared: &proto::Convention) -> Result<Self, Status> {
        let preset: ConventionPreset = proto::known("convention.preset", declared.preset)?;
        let (directions, length, torque) = preset.meaning();
        let given = [
            proto::known("convention.x", declared.x)?,
            proto::known("convention.y", declared.y)?,
            proto::known("convention.z", declared.z)?,
        ];
        let unset = given == [Direction::Unspecified; 3];
        let axes = Matrix::from_columns(
            &if unset { directions } else { given }.map(|it| it.in_world().into()),
        );
        if axes.determinant() == 0.0 {
            return Err(Status::invalid_argument(format!(
                "convention.x, y and z are {given:?}; give three at right angles, or none"
            )));
        }
        Ok(Self {
            axes,
            spin_axes: axes * axes.determinant(),
            length: proto::known::<LengthUnit>("convention.length_unit", declared.length_unit)?
                .metres()
                .unwrap_or(length),
            torque: match proto::known("convention.torque_unit", declared.torque_unit)? {
                TorqueUnit::Unspecified => torque,
                TorqueUnit::NewtonMetre => 1.0,
                TorqueUnit::MillinewtonMetre => 0.001,
            },
        })
    }

    /// The projections on a set of the client's axes, along and about.
    pub(super) fn projections(&self, set: &AxisSet) -> [Matrix; 2] {
        [
            [set.x, set.y, set.z],
            [set.about_x, set.about_y, set.about_z],
        ]
        .map(|axes| {
            self.axes * Matrix::from_diagonal(&axes.map(f64::from).into()) * self.axes.transpose()
        })
    }

    pub(crate) fn point(&self, field: &str, point: Vector3) -> Result<Vector, Status> {
        Ok(self.axes * proto::point(field, scaled(Some(point), self.length))?)
    }

    pub(crate) fn read_pose(&self, given: &proto::Pose) -> Result<Pose, Status> {
        let position = scaled(given.position, self.length);
        let read = proto::Pose { position, ..*given }.checked()?;
        let rotation = turned(&self.spin_axes, &read.rotation);
        Ok(pose(self.axes * read.translation.vector, rotation))
    }

    pub(crate) fn read_twist(&self, given: &proto::Twist) -> Result<Twist, Status> {
        let linear = scaled(given.linear, self.length);
        let read = proto::Twist { linear, ..*given }.checked()?;
        Ok(Twist {
            linear: self.axes * read.linear,
            angular: self.spin_axes * read.angular,
        })
    }

    pub(crate) fn read_wrench(&self, given: &proto::Wrench) -> Result<Wrench, Status> {
        let read = given.checked()?;
        Ok(Wrench {
            force: self.axes * read.force,
            torque: self.spin_axes * read.torque * self.torque,
        })
    }

    pub(crate) fn write_pose(&self, world: &Pose) -> proto::Pose {
        let position = self.axes.tr_mul(&world.translation.vector) / self.length;
        pose(
            position,
            turned(&self.spin_axes.transpose(), &world.rotation),
        )
        .into()
    }

    pub(crate) fn write_twist(&self, world: &Twist) -> proto::Twist {
        let linear = self.axes.tr_mul(&world.linear) / self.length;
        let angular = self.spin_axes.tr_mul(&world.angular);
        Twist { linear, angular }.into()
    }

    pub(crate) fn write_wrench(&self, world: &Wrench) -> proto::Wrench {
        let force = self.axes.tr_mul(&world.force);
        let torque = self.spin_axes.tr_mul(&world.torque) / self.torque;
        Wrench { force, torque }.into()
    }
}

/// Lengths are scaled before they are checked, because their bounds are in metres.
fn scaled(vector: Option<Vector3>, unit: f64) -> Option<Vector3> {
    vector.map(|Vector3 { x, y, z }| (Vector::new(x, y, z) * unit).into())
}

/// The same turn, with its axis in other axes.
fn turned(axes: &Matrix, rotation: &Rotation) -> Rotation {
    Rotation::new_unchecked(nalgebra::Quaternion::from_parts(
        rotation.w,
        axes * rotation.imag(),
    ))
}
