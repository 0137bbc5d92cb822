//! [`Attach`], a device's declaration: its model, units, axes and limits.

use tangere_common::Pose;
use tangere_proto as proto;

use super::wire::figures;
use super::{Connection, Credentials, Error, Remote};

/// A public enumeration whose variants have namesakes in the protocol.
macro_rules! mirrored {
    ($(#[$doc:meta])* $name:ident = $wire:ident { $($(#[$inner:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$inner])* $variant,)*
        }

        impl $name {
            const fn number(self) -> i32 {
                match self {
                    $(Self::$variant => proto::$wire::$variant as i32,)*
                }
            }
        }
    };
}

mirrored! {
    /// A machine whose figures the server knows.
    Model = DeviceModel {
        /// Anything with no motors, such as a VR controller.
        Tracker,
        /// 3D Systems Touch.
        Touch,
        /// 3D Systems Phantom Premium 1.5 6DOF.
        Premium,
        /// Force Dimension omega.6 or omega.7. For an omega.3, also give [`Attach::sensed`].
        Omega,
        /// Force Dimension sigma.7.
        Sigma7,
        /// Novint Falcon.
        Falcon,
        /// Haply Inverse3, with a grip that senses orientation.
        Inverse3,
    }
}

mirrored! {
    /// What a device's pose means.
    PoseMode = PoseMode {
        /// A place in the scene. The tool glides there on attaching.
        Absolute,
        /// The first pose stands for wherever the tool is.
        Relative,
        /// Relative, and motion that a contact blocks is forgotten. Only without motors.
        Incremental,
    }
}

mirrored! {
    /// A unit of length.
    LengthUnit = LengthUnit {
        /// m.
        Metre,
        /// cm.
        Centimetre,
        /// mm.
        Millimetre,
        /// 25.4 mm.
        Inch,
    }
}

mirrored! {
    /// A unit of torque.
    TorqueUnit = TorqueUnit {
        /// N·m.
        NewtonMetre,
        /// mN·m.
        MillinewtonMetre,
    }
}

mirrored! {
    /// A direction, as the operator sees it.
    Direction = Direction {
        /// Away from the operator: the world's +x.
        Forward,
        /// The world's -x.
        Back,
        /// The world's +y.
        Left,
        /// The world's -y.
        Right,
        /// The world's +z.
        Up,
        /// The world's -z.
        Down,
    }
}

/// The units and axes of a connection's poses, velocities and wrenches, in both directions.
/// Force is always in N, and angles in rad.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convention(pub(super) proto::Convention);

impl Convention {
    /// x forward, y left, z up; m. This is the world's own, and the default.
    pub const ROS: Self = Self::preset(proto::ConventionPreset::Ros);
    /// x right, y up, z forward, so left-handed; m.
    pub const UNITY: Self = Self::preset(proto::ConventionPreset::Unity);
    /// x forward, y right, z up, so left-handed; cm.
    pub const UNREAL: Self = Self::preset(proto::ConventionPreset::Unreal);
    /// x right, y up, z back; m.
    pub const OPENXR: Self = Self::preset(proto::ConventionPreset::Openxr);
    /// x right, y up, z back; mm and mN·m.
    pub const OPENHAPTICS: Self = Self::preset(proto::ConventionPreset::Openhaptics);
    /// x back, y right, z up; m.
    pub const FORCE_DIMENSION: Self = Self::preset(proto::ConventionPreset::ForceDimension);

    const fn preset(preset: proto::ConventionPreset) -> Self {
        Self(proto::Convention {
            preset: preset as i32,
            length_unit: 0,
            torque_unit: 0,
            x: 0,
            y: 0,
            z: 0,
        })
    }

    /// Axes that point these ways, in SI units.
    pub const fn axes(x: Direction, y: Direction, z: Direction) -> Self {
        let mut it = Self::ROS;
        (it.0.x, it.0.y, it.0.z) = (x.number(), y.number(), z.number());
        it
    }

    /// The same, with another unit for positions and linear velocities.
    #[must_use]
    pub const fn length_unit(mut self, unit: LengthUnit) -> Self {
        self.0.length_unit = unit.number();
        self
    }

    /// The same, with another unit for torques.
    #[must_use]
    pub const fn torque_unit(mut self, unit: TorqueUnit) -> Self {
        self.0.torque_unit = unit.number();
        self
    }
}

/// Some of the six axes of the device's base, as its convention names them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axes(proto::AxisSet);

impl Axes {
    /// All six.
    pub const ALL: Self = Self::new([true; 3], [true; 3]);
    /// Along x, y and z, and about none.
    pub const LINEAR: Self = Self::new([true; 3], [false; 3]);
    /// None at all.
    pub const NONE: Self = Self::new([false; 3], [false; 3]);

    /// Whether each of x, y and z is included, for sliding along it and for turning about it.
    pub const fn new(along: [bool; 3], about: [bool; 3]) -> Self {
        let ([x, y, z], [about_x, about_y, about_z]) = (along, about);
        Self(proto::AxisSet {
            x,
            y,
            z,
            about_x,
            about_y,
            about_z,
        })
    }
}

/// The free body that an admittance device imitates. Figures are SI.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Admittance(proto::Admittance);

impl Admittance {
    figures! { self => self.0;
        /// In kg; no less than the arm can imitate.
        mass,
        /// In N·s/m.
        damping,
        /// In kg·m².
        inertia,
        /// The fastest motion to command, in m/s.
        max_speed,
    }
}

/// A device's declaration, from which the server derives gains. Only the tool is required.
///
/// Figures are SI whatever the convention, and each replaces the [`Model`]'s.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Attach(pub(crate) proto::Attach);

impl Attach {
    /// A device that holds the scene's tool of this name.
    pub fn tool(name: impl Into<String>) -> Self {
        Self(proto::Attach {
            tool: name.into(),
            ..proto::Attach::default()
        })
    }

    /// A device with no tool, which feels only what it grabs.
    pub fn pointer() -> Self {
        Self::tool("")
    }

    /// What the server's status and log call this device.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = label.into();
        self
    }

    /// The machine. This does not choose the convention.
    pub fn model(mut self, model: Model) -> Self {
        self.0.device.get_or_insert_default().model = model.number();
        self
    }

    /// The units and axes of everything that the connection sends and returns.
    pub fn convention(mut self, convention: Convention) -> Self {
        self.0.convention = Some(convention.0);
        self
    }

    /// The axes that the device reads. The rest of a pose is ignored.
    pub fn sensed(mut self, axes: Axes) -> Self {
        self.0.device.get_or_insert_default().sensed = Some(axes.0);
        self
    }

    /// The axes that have motors. The rest of a wrench is zero.
    pub fn actuated(mut self, axes: Axes) -> Self {
        self.0.device.get_or_insert_default().actuated = Some(axes.0);
        self
    }

    figures! { self => self.0;
            /// The most force to send, in N.
            max_force,
            /// The most torque to send, in N·m.
            max_torque,
    /// The most force to send between the fingers, in N.
    max_grasp_force,
    /// How far the fingers go from closed to open, in m. Too low a figure is safe.
    gripper_travel,
        }

    figures! { self => self.0.device.get_or_insert_default();
        /// The stiffest spring that the device can show, in N/m.
        max_stiffness,
        /// The same for turning, in N·m/rad.
        max_angular_stiffness,
        /// The strongest virtual damper that it can show, in N·s/m.
        max_damping,
        /// Its moving mass, in kg. Too low a figure is safe; too high a one is not.
        mass,
        /// Its own viscous friction, in N·s/m. Likewise.
        damping,
        /// The handle's least moment of inertia, in kg·m².
        inertia,
        /// Its samples a second, in Hz.
        rate_hz,
        /// One count of its encoders at the handle, in m. Too high a figure is safe.
        resolution,
    }

    /// The device's origin in the world, in m and the world's axes whatever the convention.
    pub fn base(mut self, base: Pose) -> Self {
        self.0.workspace.get_or_insert_default().base = Some(super::wire::pose(base));
        self
    }

    figures! { self => self.0.workspace.get_or_insert_default();
        /// Metres in the scene for each metre that the device moves.
        motion_scale,
        /// Newtons at the hand for each newton in the scene.
        force_scale,
    }

    /// What the device's poses mean. By default they are absolute.
    pub fn poses(mut self, mode: PoseMode) -> Self {
        self.0.workspace.get_or_insert_default().poses = mode.number();
        self
    }

    /// Samples give the hand's wrench, and feedback commands the device's motion.
    pub fn admittance(mut self, body: Admittance) -> Self {
        self.0.admittance = Some(body.0);
        self
    }

    /// Without torque motors: adds the force that would give the tool's torque on this lever,
    /// which is in the handle's frame.
    pub fn torque_cue(mut self, lever: [f64; 3]) -> Self {
        self.0.torque_cue_lever = Some(super::wire::vector(lever));
        self
    }

    /// Attaches to the server at `HOST:PORT` or `unix:PATH`, waiting up to 6 s for it.
    ///
    /// # Errors
    /// If the server cannot be reached or refuses. Only later losses are retried.
    pub fn connect(&self, address: &str) -> Result<Connection, Error> {
        self.connect_with(address, &Credentials::new())
    }

    /// As [`connect`](Self::connect), to a server that needs TLS or a token.
    ///
    /// # Errors
    /// Also if a file that `credentials` names cannot be used.
    pub fn connect_with(
        &self,
        address: &str,
        credentials: &Credentials,
    ) -> Result<Connection, Error> {
        self.connect_to(Remote::parse(address, credentials)?)
    }

    #[doc(hidden)]
    pub fn connect_to(&self, remote: Remote) -> Result<Connection, Error> {
        Connection::open(remote, self.0.clone())
    }
}
