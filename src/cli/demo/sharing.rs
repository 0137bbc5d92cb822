//! Watches the scene so that the demo's arm yields the peg to other clients, until a restart.

use std::time::Duration;

use tangere_client::Channel;
use tangere_proto::monitor_client::MonitorClient;
use tangere_proto::scene_client::SceneClient;
use tangere_proto::{DescribeSceneRequest, GetStatusRequest, Pose, SceneDescription, ServerStatus};
use tokio::time::sleep;
use tonic::Status;

use super::TOOL;

const GLANCE: Duration = Duration::from_millis(50);

pub(super) struct PegWatcher {
    channel: Channel,
    /// The peg at the scene's start.
    start: Option<Pose>,
}

impl PegWatcher {
    /// Before the arm has moved anything.
    pub(super) async fn new(channel: Channel) -> Result<Self, Status> {
        let start = peg(&describe(&channel).await?);
        Ok(Self { channel, start })
    }

    pub(super) async fn status(&self) -> Result<ServerStatus, Status> {
        let mut monitor = MonitorClient::new(self.channel.clone());
        Ok(monitor.get_status(GetStatusRequest {}).await?.into_inner())
    }

    /// Waits until some device grabs the peg.
    pub(super) async fn grabbed(&self) {
        while !self.is_grabbed().await {
            sleep(GLANCE).await;
        }
    }

    /// Waits until the peg is back at its start, with no hand on it.
    pub(super) async fn restarted(&self) {
        loop {
            sleep(GLANCE).await;
            if let Ok(scene) = describe(&self.channel).await
                && scene.tools.iter().any(|it| it.name == TOOL && !it.held)
                && peg(&scene) == self.start
                && !self.is_grabbed().await
            {
                return;
            }
        }
    }

    async fn is_grabbed(&self) -> bool {
        let status = self.status().await;
        status.is_ok_and(|it| it.devices.iter().any(|it| it.grabbed == TOOL))
    }
}

async fn describe(channel: &Channel) -> Result<SceneDescription, Status> {
    let mut scene = SceneClient::new(channel.clone());
    Ok(scene
        .describe_scene(DescribeSceneRequest {})
        .await?
        .into_inner())
}

fn peg(scene: &SceneDescription) -> Option<Pose> {
    let peg = scene.bodies.iter().find(|body| body.name == TOOL)?;
    peg.state.as_ref()?.pose
}
