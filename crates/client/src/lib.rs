//! A device's end of the link to a server. It needs no async runtime.
//!
//! Describe the device with [`Attach`], connect, and call [`Connection::update`] once for each
//! reading. That call never waits for the network, fades force to zero if the server dies or
//! stalls, and brings it back through a ramp.
//!
//! ```no_run
//! use tangere_client::Pose;
//! use tangere_client::{Attach, Convention, Model, PoseMode};
//!
//! let mut connection = Attach::tool("peg")
//!     .model(Model::Touch)
//!     .convention(Convention::OPENHAPTICS)
//!     .poses(PoseMode::Relative)
//!     .connect("127.0.0.1:50051")?;
//! let feedback = connection.update(Pose::at([0.0, 25.0, 0.0]));
//! println!("{:?} N, {}", feedback.wrench.force, feedback.reasons);
//! # Ok::<(), tangere_client::Error>(())
//! ```
#![warn(missing_docs)]

mod attach;
mod background;
mod connection;
mod credentials;
mod error;
mod feedback;
mod follower;
mod link;
mod mirror;
mod remote;
mod reporter;
mod requests;
#[doc(hidden)]
pub mod transport;
mod watchdog;
mod wire;

pub use attach::{
    Admittance, Attach, Axes, Convention, Direction, LengthUnit, Model, PoseMode, TorqueUnit,
};
pub use connection::Connection;
pub use credentials::Credentials;
pub use error::{Error, ErrorKind};
pub use feedback::{
    Attached, Event, Feedback, Gains, JointAxis, Reason, Reasons, RelayStatus, State,
};
pub use follower::{FollowLimits, Follower, Proxy};
pub use mirror::{BodyView, Mesh, SceneMirror, SceneView};
pub use reporter::{Measured, Reporter};
pub use requests::{Grab, Sample};
pub use tangere_common::{Pose, Quaternion, Velocity, Wrench};
#[doc(hidden)]
pub use {
    link::Stream,
    remote::{Channel, Remote},
};
