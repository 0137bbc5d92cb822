//! [`Reporter`], by which a real robot holds its operator back.

use tangere_common::{Pose, Wrench};
use tangere_proto::teleoperation_client::TeleoperationClient;
use tangere_proto::{self as proto, CellReport};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;

use super::background::Background;
use super::{Credentials, Error, JointAxis, Reason, Remote, wire};

/// Where a real robot is.
#[derive(Clone, Copy, Debug)]
pub enum Measured<'a> {
    /// Only positions are read. A joint that is left out is where the scene has it.
    Joints(&'a [JointAxis]),
    /// The tool's frame, in the world.
    Pose(Pose),
}

/// Tells the server what a real robot measures. Dropping it frees the operator.
#[derive(Debug)]
pub struct Reporter {
    reports: watch::Sender<CellReport>,
    restraint: watch::Receiver<Result<Option<Reason>, Error>>,
    _background: Background,
}

impl Reporter {
    /// Connects to a server, and not to a relay. It takes the role `touch`.
    ///
    /// # Errors
    /// If the server cannot be reached, refuses the credentials, has no such tool, or has another
    /// robot for it.
    pub fn connect(address: &str, tool: &str, credentials: &Credentials) -> Result<Self, Error> {
        let first = CellReport {
            tool: tool.to_owned(),
            ..CellReport::default()
        };
        let ((reports, mut newest), (verdicts, restraint)) =
            (watch::channel(first), watch::channel(Ok(None)));
        let background = Background::start(
            Remote::parse(address, credentials)?,
            async move |remote, started| {
                let (sender, outgoing) = mpsc::channel(1);
                let sending = async {
                    // Room is reserved first, so that the report sent is the newest.
                    while let Ok(room) = sender.reserve().await {
                        room.send(newest.borrow_and_update().clone());
                        _ = newest.changed().await;
                    }
                    std::future::pending().await
                };
                let listening = async {
                    let mut client = TeleoperationClient::new(remote.channel().await?);
                    let call = client.report(ReceiverStream::new(outgoing)).await;
                    let mut replies = call.map_err(|it| remote.refusal(it))?.into_inner();
                    while let Some(reply) = replies.message().await.map_err(Error::of)? {
                        _ = verdicts.send(Ok(Reason::told(reply.reason())));
                        _ = started.send(Ok(()));
                    }
                    Err(Error::unavailable("the server ended the stream"))
                };
                let ended = tokio::select! {
                    ended = sending => ended,
                    ended = listening => ended,
                };
                _ = started.send(ended.clone());
                _ = verdicts.send(ended.map(|()| None));
            },
        )?;
        Ok(Self {
            reports,
            restraint,
            _background: background,
        })
    }

    /// Sends a measurement without waiting, and says why the operator is held back, if they are.
    /// The `wrench` is what the surroundings exert, in world axes and about the tool's origin.
    ///
    /// # Errors
    /// If the link has ended, or an earlier measurement was refused.
    pub fn report(
        &mut self,
        measured: Measured,
        wrench: Option<Wrench>,
    ) -> Result<Option<Reason>, Error> {
        let joint = |it: &JointAxis| proto::JointState {
            name: it.joint.clone(),
            axes: vec![proto::AxisState {
                axis: it.axis.map_or(0, |axis| i32::from(axis) + 1),
                position: it.position,
                ..Default::default()
            }],
            load: None,
        };
        self.reports.send_modify(|report| {
            (report.joints, report.pose) = match measured {
                Measured::Joints(all) => (all.iter().map(joint).collect(), None),
                Measured::Pose(pose) => (Vec::new(), Some(wire::pose(pose))),
            };
            report.wrench = wrench.map(wire::wrench);
        });
        self.restraint.borrow().clone()
    }
}
