//! What C declares of a server and of a device.

use std::ffi::c_char;

use tangere_client::{Attach, Convention, Credentials, Model, PoseMode};

use crate::boundary::{Outcome, text};

/// Axes and units. Force is always in N.
#[allow(dead_code, reason = "it names the numbers in the header")]
#[repr(C)]
pub enum TangereConvention {
    /// x forward, y left, z up; m. This is the world's own.
    Ros,
    /// x right, y up, z forward; m.
    Unity,
    /// x forward, y right, z up; cm.
    Unreal,
    /// x right, y up, z back; m.
    Openxr,
    /// x right, y up, z back; mm and mN m.
    Openhaptics,
    /// x back, y right, z up; m.
    ForceDimension,
}

/// A machine whose figures the server knows.
#[allow(dead_code, reason = "it names the numbers in the header")]
#[repr(C)]
pub enum TangereModel {
    /// Taken to be the lightest arm there is, but for the figures that are given.
    Unknown,
    /// Anything with no motors, such as a VR controller.
    Tracker,
    Touch,
    Premium,
    Omega,
    Sigma7,
    Falcon,
    Inverse3,
}

/// What a device's pose means.
#[allow(dead_code, reason = "it names the numbers in the header")]
#[repr(C)]
pub enum TangerePoses {
    /// A place in the scene. The tool glides there.
    Absolute,
    /// The first pose stands for wherever the tool is.
    Relative,
    /// Relative, and motion that a contact blocks is forgotten. Only for a tracker.
    Incremental,
}

/// A server, and how to speak to it. Start from all zeros. Strings are UTF-8, and may be null.
/// A credential that is left out comes from the variables that the `tangere` commands read.
#[repr(C)]
pub struct TangereServer {
    /// HOST:PORT or unix:PATH. By default, 127.0.0.1:50051.
    pub address: *const c_char,
    /// A bearer token.
    pub token: *const c_char,
    /// A PEM file of the authorities to trust, which turns TLS on.
    pub server_ca: *const c_char,
    /// A `TangereConvention`, for all that is sent and returned.
    pub convention: u32,
}

/// A device. Start from all zeros. Figures are SI, and each that is not zero replaces the model's.
#[repr(C)]
pub struct TangereAttach {
    /// The scene's tool to hold. With none, the device feels only what it grabs.
    pub tool: *const c_char,
    /// What the server's status and log call it.
    pub label: *const c_char,
    /// A `TangereModel`.
    pub model: u32,
    /// A `TangerePoses`.
    pub poses: u32,
    /// Its samples a second.
    pub rate_hz: f64,
    /// Its moving mass. Too low a figure is safe.
    pub mass: f64,
    /// Its own viscous friction. Too low a figure is safe.
    pub damping: f64,
    /// One count of its encoders at the handle. Too high a figure is safe.
    pub resolution: f64,
    pub max_force: f64,
    pub max_torque: f64,
    pub max_stiffness: f64,
    /// Metres in the scene for each metre that the device moves.
    pub motion_scale: f64,
}

/// Numbers come as integers, since C can give one that no variant has.
fn choose<T: Copy>(field: &str, number: u32, all: &[T]) -> Outcome<T> {
    let unknown =
        || format!("`{field}` is {number}; give one of its constants in tangere.h").into();
    all.get(number as usize).copied().ok_or_else(unknown)
}

impl TangereServer {
    pub(crate) unsafe fn read(&self) -> Outcome<(&str, Credentials, Convention)> {
        // SAFETY: the caller vouches for the strings.
        let (address, token, server_ca) = unsafe {
            (
                text(self.address)?,
                text(self.token)?,
                text(self.server_ca)?,
            )
        };
        let credentials = token
            .into_iter()
            .fold(Credentials::from_environment(), Credentials::token);
        let all = [
            Convention::ROS,
            Convention::UNITY,
            Convention::UNREAL,
            Convention::OPENXR,
            Convention::OPENHAPTICS,
            Convention::FORCE_DIMENSION,
        ];
        Ok((
            address.unwrap_or("127.0.0.1:50051"),
            server_ca
                .into_iter()
                .fold(credentials, Credentials::server_ca),
            choose("convention", self.convention, &all)?,
        ))
    }
}

impl TangereAttach {
    pub(crate) unsafe fn read(&self) -> Outcome<Attach> {
        use Model::{Falcon, Inverse3, Omega, Premium, Sigma7, Touch, Tracker};
        // SAFETY: the caller vouches for the strings.
        let (tool, label) = unsafe { (text(self.tool)?, text(self.label)?) };
        let poses = choose(
            "poses",
            self.poses,
            &[
                PoseMode::Absolute,
                PoseMode::Relative,
                PoseMode::Incremental,
            ],
        )?;
        let mut attach = Attach::tool(tool.unwrap_or_default())
            .label(label.unwrap_or_default())
            .poses(poses);
        let models = [
            None,
            Some(Tracker),
            Some(Touch),
            Some(Premium),
            Some(Omega),
            Some(Sigma7),
            Some(Falcon),
            Some(Inverse3),
        ];
        attach = choose("model", self.model, &models)?
            .into_iter()
            .fold(attach, Attach::model);
        for (figure, declare) in [
            (self.rate_hz, Attach::rate_hz as fn(_, _) -> _),
            (self.mass, Attach::mass),
            (self.damping, Attach::damping),
            (self.resolution, Attach::resolution),
            (self.max_force, Attach::max_force),
            (self.max_torque, Attach::max_torque),
            (self.max_stiffness, Attach::max_stiffness),
            (self.motion_scale, Attach::motion_scale),
        ] {
            if figure != 0.0 {
                attach = declare(attach, figure);
            }
        }
        Ok(attach)
    }
}
