//! The presets of known device models. docs/reference/devices.md gives the source of each figure.

use tangere_proto::{AxisSet, DeviceModel};

const fn axes(along: bool, about: bool) -> AxisSet {
    AxisSet {
        x: along,
        y: along,
        z: along,
        about_x: about,
        about_y: about,
        about_z: about,
    }
}

const ALL: AxisSet = axes(true, true);
const LINEAR: AxisSet = axes(true, false);

/// In SI units. What is absent is assumed, as for a device that says nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Model {
    pub(super) sensed: AxisSet,
    pub(super) actuated: AxisSet,
    pub(super) max_force: Option<f64>,
    pub(super) max_torque: Option<f64>,
    pub(super) max_stiffness: Option<f64>,
    pub(super) max_angular_stiffness: Option<f64>,
    pub(super) max_damping: Option<f64>,
    pub(super) mass: Option<f64>,
    /// Whether it stands on a desk, and so cannot be metres from its own origin.
    pub(super) desktop: bool,
}

impl Model {
    const UNKNOWN: Self = Self {
        sensed: ALL,
        actuated: ALL,
        max_force: None,
        max_torque: None,
        max_stiffness: None,
        max_angular_stiffness: None,
        max_damping: None,
        mass: None,
        desktop: false,
    };

    pub(super) fn of(model: DeviceModel) -> Self {
        match model {
            DeviceModel::Unspecified => Self::UNKNOWN,
            DeviceModel::Tracker => Self {
                actuated: axes(false, false),
                ..Self::UNKNOWN
            },
            DeviceModel::Touch => Self {
                mass: Some(0.045),
                ..Self::arm(3.3, 400.0, 4.0)
            },
            DeviceModel::Premium => Self::arm(8.5, 800.0, 5.0).with_wrist(0.188, 0.3),
            DeviceModel::Omega => Self::arm(12.0, 5000.0, 30.0),
            DeviceModel::Sigma7 => Self::arm(12.0, 4000.0, 30.0).with_wrist(0.2, 1.0),
            DeviceModel::Falcon => Self {
                sensed: LINEAR,
                ..Self::arm(8.0, 3000.0, 20.0)
            },
            DeviceModel::Inverse3 => Self::arm(10.0, 1000.0, 6.0),
        }
    }

    fn arm(max_force: f64, max_stiffness: f64, max_damping: f64) -> Self {
        Self {
            actuated: LINEAR,
            max_force: Some(max_force),
            max_stiffness: Some(max_stiffness),
            max_damping: Some(max_damping),
            desktop: true,
            ..Self::UNKNOWN
        }
    }

    fn with_wrist(self, max_torque: f64, max_angular_stiffness: f64) -> Self {
        Self {
            actuated: ALL,
            max_torque: Some(max_torque),
            max_angular_stiffness: Some(max_angular_stiffness),
            ..self
        }
    }
}
