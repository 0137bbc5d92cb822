//! The ROS 2 messages that the node uses. Fields are in their order on the wire.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tangere_client::{JointAxis, Quaternion};

pub(crate) const WORLD: &str = "world";

pub(crate) trait Message {
    /// Its package, and its type.
    const NAME: [&str; 2];
}

macro_rules! messages {
    ($($name:ident $(in $package:literal)? { $($field:ident: $kind:ty,)* })*) => {$(
        #[derive(Clone, Default, Deserialize, Serialize)]
        pub(crate) struct $name {
            $(pub(crate) $field: $kind,)*
        }

        $(impl Message for $name {
            const NAME: [&str; 2] = [$package, stringify!($name)];
        })?
    )*};
}

messages! {
    Header { sec: i32, nanosec: u32, frame_id: String, }
    // Its orientation is x, y, z and w. A `Transform` has the same layout.
    Pose { position: [f64; 3], orientation: [f64; 4], }
    PoseStamped in "geometry_msgs" { header: Header, pose: Pose, }
    WrenchStamped in "geometry_msgs" { header: Header, force: [f64; 3], torque: [f64; 3], }
    JointState in "sensor_msgs" {
        header: Header, name: Vec<String>, position: Vec<f64>, velocity: Vec<f64>, effort: Vec<f64>,
    }
    Joy in "sensor_msgs" { header: Header, axes: Vec<f32>, buttons: Vec<i32>, }
    TransformStamped { header: Header, child_frame_id: String, transform: Pose, }
    TFMessage in "tf2_msgs" { transforms: Vec<TransformStamped>, }
    Marker {
        header: Header, ns: String, id: i32, kind: i32, action: i32, pose: Pose, scale: [f64; 3],
        color: [f32; 4], lifetime: (i32, u32), frame_locked: bool, points: Vec<[f64; 3]>,
        colors: Vec<[f32; 4]>, texture_resource: String, texture: (Header, String, Vec<u8>),
        uv_coordinates: Vec<[f32; 2]>, text: String, mesh_resource: String,
        mesh_file: (String, Vec<u8>), mesh_use_embedded_materials: bool,
    }
    MarkerArray in "visualization_msgs" { markers: Vec<Marker>, }
}

fn since_1970() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
}

impl Header {
    pub(crate) fn now(frame: &str) -> Self {
        let time = since_1970();
        Self {
            sec: time.as_secs() as i32,
            nanosec: time.subsec_nanos(),
            frame_id: frame.to_owned(),
        }
    }

    /// CRTK marks data that is not valid by a stamp of zero.
    pub(crate) fn is_valid(&self) -> bool {
        (self.sec, self.nanosec) != (0, 0)
    }

    /// In s, by this machine's clock.
    pub(crate) fn age(&self) -> f64 {
        since_1970().as_secs_f64() - f64::from(self.sec) - f64::from(self.nanosec) / 1e9
    }
}

impl From<tangere_client::Pose> for Pose {
    fn from(pose: tangere_client::Pose) -> Self {
        let Quaternion { w, x, y, z } = pose.orientation;
        Self {
            position: pose.position,
            orientation: [x, y, z, w],
        }
    }
}

impl From<Pose> for tangere_client::Pose {
    fn from(
        Pose {
            position,
            orientation: [x, y, z, w],
        }: Pose,
    ) -> Self {
        Self {
            position,
            orientation: Quaternion { w, x, y, z },
        }
    }
}

impl JointState {
    /// ROS knows only joints that have one axis.
    pub(crate) fn of(axes: &[JointAxis]) -> Self {
        let axes = || axes.iter().filter(|it| it.axis.is_none());
        Self {
            header: Header::now(""),
            name: axes().map(|it| it.joint.clone()).collect(),
            position: axes().map(|it| it.position).collect(),
            velocity: axes().map(|it| it.rate).collect(),
            effort: Vec::new(),
        }
    }
}
