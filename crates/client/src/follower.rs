//! [`Follower`], which streams one tool's collision-free poses to a robot.

use std::fmt;
use std::time::Duration;

use tangere_common::{Pose, Velocity};
use tangere_proto::teleoperation_client::TeleoperationClient;
use tangere_proto::{self as proto, FollowRequest};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tonic::Streaming;

use super::remote::CONNECT_TIMEOUT;
use super::{Credentials, Error, JointAxis, Remote, State, wire};

/// A tool at one tick, in the world's units and axes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Proxy {
    /// Counted from the server's start.
    pub tick: u64,
    /// On the way that the tool took, at a limited speed and acceleration.
    pub pose: Pose,
    /// Of the pose's origin.
    pub velocity: Velocity,
    /// Of the device that holds the tool; disabled if none does.
    pub state: State,
    /// How many contacts bear on the tool.
    pub contacts: u32,
    /// Counts the times that the pose has leapt to the tool's because no clear way led there, as
    /// after a reset. A robot must not follow such a leap.
    pub jumps: u64,
    /// How long ago the tool was at this pose, in s. Zero if it still is.
    pub lag_seconds: f64,
    /// What its gripper was asked for by then, from 0 for closed to 1 for open.
    pub opening: Option<f64>,
}

/// How fast a [`Follower`]'s poses may change. `None` takes the server's default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FollowLimits {
    /// In m/s. The default is 1.
    pub max_speed: Option<f64>,
    /// In m/s². The default is 20.
    pub max_acceleration: Option<f64>,
    /// In rad/s. The default is 6.
    pub max_angular_speed: Option<f64>,
    /// In rad/s². The default is 200.
    pub max_angular_acceleration: Option<f64>,
}

/// A subscription to a tool's pose at every tick. It does not connect again by itself, since a
/// robot that has missed some of the path must not simply go on.
pub struct Follower {
    proxies: Streaming<proto::Proxy>,
    joints: Vec<JointAxis>,
    runtime: Runtime,
}

impl Follower {
    /// Subscribes at a server, and not at a relay. The role `watch` is enough.
    ///
    /// # Errors
    /// If the server cannot be reached, refuses the credentials, or has no such tool.
    pub fn connect(address: &str, tool: &str, credentials: &Credentials) -> Result<Self, Error> {
        Self::with_limits(address, tool, credentials, FollowLimits::default())
    }

    /// Subscribes as [`Self::connect`] does, with the robot's own limits.
    ///
    /// # Errors
    /// As for [`Self::connect`], and if a limit is not from 0.001 to 1,000,000.
    pub fn with_limits(
        address: &str,
        tool: &str,
        credentials: &Credentials,
        limits: FollowLimits,
    ) -> Result<Self, Error> {
        let remote = Remote::parse(address, credentials)?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::unavailable(error.to_string()))?;
        let subscribing = async {
            let request = FollowRequest {
                tool: tool.to_owned(),
                rate_hz: 0.0,
                max_speed: limits.max_speed,
                max_acceleration: limits.max_acceleration,
                max_angular_speed: limits.max_angular_speed,
                max_angular_acceleration: limits.max_angular_acceleration,
                max_joint_acceleration: None,
            };
            let mut client = TeleoperationClient::new(remote.channel().await?);
            let call = client.follow(request).await;
            call.map_err(|status| remote.refusal(status))
        };
        let silent = |_| remote.silent();
        let call = runtime.block_on(async { timeout(CONNECT_TIMEOUT, subscribing).await });
        let proxies = call.map_err(silent)??.into_inner();
        Ok(Self {
            proxies,
            joints: Vec::new(),
            runtime,
        })
    }

    /// The tool's mechanism at the pose that was last received, within its joints' top speeds.
    pub fn joints(&self) -> &[JointAxis] {
        &self.joints
    }

    /// The next pose, or `None` if none came in time. Poses wait their turn, so read them all.
    ///
    /// # Errors
    /// If the link has ended, or the tool was removed.
    pub fn receive(&mut self, patience: Duration) -> Result<Option<Proxy>, Error> {
        let waiting = async { timeout(patience, self.proxies.message()).await };
        let Ok(message) = self.runtime.block_on(waiting) else {
            return Ok(None);
        };
        let ended = || Error::unavailable("the server ended the stream");
        let proxy = message.map_err(Error::of)?.ok_or_else(ended)?;
        self.joints = wire::read_joints(&proxy.joints).collect();
        Ok(Some(Proxy {
            tick: proxy.tick,
            pose: wire::read_pose(proxy.pose.unwrap_or_default()),
            velocity: wire::read_velocity(proxy.velocity),
            state: wire::read_state(proxy.state()),
            contacts: proxy.contacts,
            jumps: proxy.jumps,
            lag_seconds: proxy.lag_seconds,
            opening: proxy.opening,
        }))
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Follower").finish_non_exhaustive()
    }
}
