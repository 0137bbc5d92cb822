//! Turns the world's axes and units into a renderer's.

use tangere_common::{Pose, Quaternion};
use tangere_proto::Direction;

use crate::credentials::invalid;
use crate::{Convention, Error};

#[derive(Clone, Copy, Debug)]
pub(super) struct Basis {
    /// The renderer's axes, in the world's.
    axes: [[f64; 3]; 3],
    /// -1 if they are left-handed, and otherwise 1.
    handedness: f64,
    /// Its unit, in m.
    length: f64,
}

pub(super) fn cross([a, b, c]: [f64; 3], [x, y, z]: [f64; 3]) -> [f64; 3] {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

pub(super) fn dot([a, b, c]: [f64; 3], [x, y, z]: [f64; 3]) -> f64 {
    a * x + b * y + c * z
}

impl Basis {
    pub(super) fn new(Convention(declared): Convention) -> Result<Self, Error> {
        let (usual, length, _) = declared.preset().meaning();
        let given = [declared.x(), declared.y(), declared.z()];
        let axes = if given == [Direction::Unspecified; 3] {
            usual
        } else {
            given
        }
        .map(Direction::in_world);
        let handedness = dot(cross(axes[0], axes[1]), axes[2]);
        if handedness == 0.0 {
            return Err(invalid(format!(
                "the axes are {given:?}; give three at right angles"
            )));
        }
        Ok(Self {
            axes,
            handedness,
            length: declared.length_unit().metres().unwrap_or(length),
        })
    }

    pub(super) fn direction(&self, world: [f64; 3]) -> [f64; 3] {
        self.axes.map(|axis| dot(axis, world))
    }

    pub(super) fn point(&self, world: [f64; 3]) -> [f64; 3] {
        self.direction(world).map(|it| it / self.length)
    }

    pub(super) fn pose(&self, world: Pose) -> Pose {
        let Quaternion { w, x, y, z } = world.orientation;
        // A turn's axis is a pseudovector, which a mirror also reverses.
        let [x, y, z] = self.direction([x, y, z]).map(|it| it * self.handedness);
        Pose {
            position: self.point(world.position),
            orientation: Quaternion { w, x, y, z },
        }
    }

    pub(super) fn triangle(&self, [a, b, c]: [u32; 3]) -> [u32; 3] {
        if self.handedness < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        }
    }
}
