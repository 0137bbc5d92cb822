//! The soak test's abusive client, which exceeds every limit and reconnects for each.

use std::fmt;
use std::time::{Duration, Instant};

use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_stream::StreamExt;
use tonic::Code;

use super::Outcome;
use super::proto::couple_request::Request;
use super::proto::haptics_client::HapticsClient;
use super::proto::scene_client::SceneClient;
use super::proto::{Attach, CoupleRequest, DescribeSceneRequest, DeviceSample, Pose, Quaternion};
use super::site::{Channel, Site};

/// How long it floods with calls. Samples get longer, to outlast what the limit lets them save.
const SPELL: Duration = Duration::from_secs(1);
/// Each is over the server's default limit.
const CALLS_AT_ONCE: usize = 120;
const IDLE_CONNECTIONS: usize = 300;

/// What became of it.
#[derive(Default)]
pub struct Flood {
    connections: usize,
    answered: u64,
    over_limit: u64,
    unknown: u64,
    streams_cut: u64,
}

impl Flood {
    /// If not, the soak has shown nothing. A slow machine may not reach the limit on samples.
    pub fn was_refused(&self) -> bool {
        self.over_limit > 0 && self.unknown > 0
    }

    async fn ask(&mut self, channel: Channel) {
        let (mut calls, end) = (JoinSet::new(), Instant::now() + SPELL);
        while Instant::now() < end {
            while calls.len() < CALLS_AT_ONCE {
                let mut scene = SceneClient::new(channel.clone());
                calls.spawn(async move { scene.describe_scene(DescribeSceneRequest {}).await });
            }
            match calls.join_next().await.and_then(Result::ok) {
                Some(Ok(_)) => self.answered += 1,
                Some(Err(it)) if it.code() == Code::ResourceExhausted => self.over_limit += 1,
                Some(Err(it)) if it.code() == Code::Unauthenticated => self.unknown += 1,
                _ => {}
            }
        }
    }

    /// Sends a bare pointer's samples as fast as they are taken.
    async fn stream(&mut self, channel: Channel) {
        let pose = Some(Pose {
            position: Some(Default::default()),
            orientation: Some(Quaternion {
                w: 1.0,
                ..Quaternion::default()
            }),
        });
        let end = Instant::now() + 5 * SPELL;
        let samples = (1..)
            .take_while(move |_| Instant::now() < end)
            .map(move |sequence| {
                Request::Sample(DeviceSample {
                    sequence,
                    pose,
                    ..DeviceSample::default()
                })
            });
        let requests = std::iter::once(Request::Attach(Attach::default())).chain(samples);
        let requests = tokio_stream::iter(requests).map(|it| CoupleRequest { request: Some(it) });
        let streaming = async {
            let mut haptics = HapticsClient::new(channel);
            let mut answers = haptics.couple(requests).await?.into_inner();
            while answers.message().await?.is_some() {}
            Ok::<_, tonic::Status>(())
        };
        if let Err(status) = streaming.await {
            self.streams_cut += u64::from(status.code() == Code::ResourceExhausted);
        }
    }
}

pub async fn flood(site: &Site, going: impl Fn() -> bool) -> Outcome<Flood> {
    let mut flood = Flood::default();
    while going() {
        flood.ask(site.connect("flood").await?).await;
        flood.ask(site.connect("stranger").await?).await;
        flood.stream(site.connect("flood").await?).await;
        let mut idlers = Vec::new();
        for _ in 0..IDLE_CONNECTIONS {
            idlers.push(TcpStream::connect(&site.address).await?);
        }
        // It is accepted after them all, so the table has been full by then.
        site.connect("stranger").await?;
        flood.connections += 4 + idlers.len();
    }
    Ok(flood)
}

impl fmt::Display for Flood {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "The flood: {} connections; {} calls answered, {} over a limit and {} with an unknown \
             token; {} streams of samples cut off",
            self.connections, self.answered, self.over_limit, self.unknown, self.streams_cut
        )
    }
}
