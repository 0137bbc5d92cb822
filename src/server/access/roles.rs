//! Roles, and the least role that each gRPC method needs.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// Each role allows all that those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Role {
    /// Read the scene and the server's state.
    Watch,
    /// Hold a tool, and so move bodies.
    Touch,
    /// Change the scene, and what the server does.
    Edit,
}

/// The least role for a path. One that is not here is refused to everybody, so that a new call
/// cannot be left open by mistake.
pub(super) fn needed(path: &str) -> Option<Role> {
    Some(match path {
        "/grpc.health.v1.Health/Check" => Role::Watch,
        "/grpc.health.v1.Health/Watch" => Role::Watch,
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" => Role::Watch,
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo" => Role::Watch,
        "/metrics" => Role::Watch,

        "/tangere.v1.Haptics/Couple" => Role::Touch,

        "/tangere.v1.Monitor/GetStatus" => Role::Watch,

        "/tangere.v1.Recordings/DownloadRecording" => Role::Watch,
        "/tangere.v1.Recordings/ExportPath" => Role::Watch,
        "/tangere.v1.Recordings/ListRecordings" => Role::Watch,
        "/tangere.v1.Recordings/MarkEpisode" => Role::Touch,
        "/tangere.v1.Recordings/PlayRecording" => Role::Watch,
        "/tangere.v1.Recordings/StartRecording" => Role::Edit,
        "/tangere.v1.Recordings/StopRecording" => Role::Edit,

        "/tangere.v1.Scene/ArrangeScene" => Role::Edit,
        "/tangere.v1.Scene/CastRay" => Role::Watch,
        "/tangere.v1.Scene/ChooseScene" => Role::Edit,
        "/tangere.v1.Scene/DeleteMesh" => Role::Edit,
        "/tangere.v1.Scene/DescribeScene" => Role::Watch,
        "/tangere.v1.Scene/EditScene" => Role::Edit,
        "/tangere.v1.Scene/GetSurface" => Role::Watch,
        "/tangere.v1.Scene/ListScenes" => Role::Watch,
        "/tangere.v1.Scene/MeasureClearance" => Role::Watch,
        "/tangere.v1.Scene/PauseScene" => Role::Edit,
        "/tangere.v1.Scene/Reach" => Role::Watch,
        "/tangere.v1.Scene/ResetScene" => Role::Edit,
        "/tangere.v1.Scene/SaveScene" => Role::Watch,
        "/tangere.v1.Scene/UploadMesh" => Role::Edit,
        "/tangere.v1.Scene/Watch" => Role::Watch,

        "/tangere.v1.Studies/Plan" => Role::Touch,
        "/tangere.v1.Studies/StudyPath" => Role::Watch,

        "/tangere.v1.Teleoperation/Follow" => Role::Watch,
        "/tangere.v1.Teleoperation/Replicate" => Role::Touch,
        "/tangere.v1.Teleoperation/Report" => Role::Touch,

        _ => return None,
    })
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Watch => "watch",
            Self::Touch => "touch",
            Self::Edit => "edit",
        })
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut roles = [Self::Watch, Self::Touch, Self::Edit].into_iter();
        let named = roles.find(|role| role.to_string().eq_ignore_ascii_case(text.trim()));
        named.ok_or("a role is watch, touch or edit")
    }
}

impl TryFrom<String> for Role {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
