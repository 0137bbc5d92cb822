//! The soak test's well-behaved clients, which must not be dropped.

use std::thread;
use std::time::{Duration, Instant};

use tangere::Pose;
use tangere::client::{Attach, Credentials, Event, State};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tonic::Streaming;

use super::proto::monitor_client::MonitorClient;
use super::proto::scene_client::SceneClient;
use super::proto::{Frame, GetStatusRequest, WatchRequest};
use super::site::Site;
use super::{DEVICES, Outcome, WATCHERS};

const PERIOD: Duration = Duration::from_millis(1);
/// A watcher that hears nothing for this long counts as dropped.
const PATIENCE: Duration = Duration::from_secs(10);

/// What the devices met.
#[derive(Default)]
pub struct Felt {
    pub dropped: usize,
    /// Since each device first had full force: its readings, and those with less.
    readings: u64,
    weakened: u64,
}

impl Felt {
    /// The percentage of readings that did not have full force.
    pub fn faded(&self) -> f64 {
        100.0 * self.weakened as f64 / self.readings.max(1) as f64
    }
}

/// Each device, on a connection of its own, rubs its cube in circles on the floor at 1 kHz.
pub fn drive(site: &Site, going: impl Fn() -> bool) -> Outcome<Felt> {
    let credentials = Credentials::new()
        .server_ca(site.file("ca.pem"))
        .token_file(site.file("device"));
    let connect = |index| {
        let attach = Attach::tool(format!("tool{index}"));
        attach.connect_with(&site.address, &credentials)
    };
    let mut links = (0..DEVICES).map(connect).collect::<Result<Vec<_>, _>>()?;
    let (mut felt, mut engaged) = (Felt::default(), [false; DEVICES]);
    let (start, mut deadline) = (Instant::now(), Instant::now());
    while going() {
        deadline = (deadline + PERIOD).max(Instant::now());
        thread::sleep(deadline.saturating_duration_since(Instant::now()));
        let (sine, cosine) = (3.0 * start.elapsed().as_secs_f64()).sin_cos();
        for (index, link) in links.iter_mut().enumerate() {
            let place = [0.1 * index as f64 + 0.01 * sine, 0.01 * cosine, 0.008];
            let full = link.update(Pose::at(place)).state == State::Enabled;
            engaged[index] |= full;
            felt.readings += u64::from(engaged[index]);
            felt.weakened += u64::from(engaged[index] && !full);
            while let Some(event) = link.next_event() {
                if let Event::Disconnected(error) = event {
                    eprintln!("a device was dropped: {error}");
                    felt.dropped += 1;
                }
            }
        }
    }
    felt.dropped += engaged.iter().filter(|&&it| !it).count();
    Ok(felt)
}

/// Says how many watchers were dropped. At the end each, even one that has never read, must be
/// able to read on to the present.
pub async fn watch(site: &Site, going: impl Fn() -> bool) -> Outcome<usize> {
    let last_tick = watch::Sender::new(u64::MAX);
    let mut watchers = JoinSet::new();
    for index in 0..WATCHERS {
        let mut scene = SceneClient::new(site.connect("watcher").await?);
        let frames = scene.watch(WatchRequest::default()).await?.into_inner();
        watchers.spawn(follow(frames, index % 2 == 0, last_tick.subscribe()));
    }
    while going() {
        sleep(Duration::from_millis(100)).await;
    }
    let mut monitor = MonitorClient::new(site.connect("watcher").await?);
    let status = monitor.get_status(GetStatusRequest {}).await?;
    last_tick.send_replace(status.get_ref().tick);
    let errors = (watchers.join_all().await.into_iter()).filter_map(Result::err);
    let told = errors.inspect(|error| eprintln!("a watcher was dropped: {error}"));
    Ok(told.count())
}

async fn follow(
    mut frames: Streaming<Frame>,
    reads: bool,
    mut last_tick: watch::Receiver<u64>,
) -> Outcome<()> {
    if !reads {
        last_tick.changed().await?;
    }
    loop {
        let frame = timeout(PATIENCE, frames.message()).await??;
        if frame.ok_or("the stream ended")?.tick > *last_tick.borrow() {
            return Ok(());
        }
    }
}
