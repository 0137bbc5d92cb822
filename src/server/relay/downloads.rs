//! Fetches the surfaces that a replica lacks, from the cache or else from the server.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tangere_client::{Channel, Remote};
use tangere_engine::geometry::Shape;
use tangere_proto::scene_client::SceneClient;
use tangere_proto::{GetSurfaceRequest, SurfaceChunk};
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use super::cache::Surface;
use super::{Cache, Digest, Wanted};

/// The most surfaces on their way at once. Each costs a round trip, however small it is.
const AT_ONCE: usize = 16;
/// How long a download may stand still, and how long to wait before trying again.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(1);
/// How often progress is logged.
const LOG_INTERVAL: Duration = Duration::from_secs(1);

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Dropping it ends them all.
pub(super) struct Downloads {
    source: Arc<Source>,
    tasks: JoinSet<(Digest, Arc<Shape>)>,
    under_way: HashMap<Digest, AbortHandle>,
    /// Since nothing was last wanted: the meshes and triangles asked for, and when that was told.
    meshes: u64,
    triangles: u64,
    told: Instant,
}

struct Source {
    remote: Remote,
    /// A connection of its own, so that no scene update waits behind a mesh.
    channel: OnceCell<Channel>,
    cache: Cache,
    turns: Semaphore,
    /// The triangles that have come, and the meshes that the cache had.
    received: AtomicU64,
    cached: AtomicU64,
}

impl Downloads {
    pub(super) fn new(remote: Remote, cache: Cache) -> Self {
        Self {
            source: Arc::new(Source {
                remote,
                channel: OnceCell::new(),
                cache,
                turns: Semaphore::new(AT_ONCE),
                received: AtomicU64::new(0),
                cached: AtomicU64::new(0),
            }),
            tasks: JoinSet::new(),
            under_way: HashMap::new(),
            meshes: 0,
            triangles: 0,
            told: Instant::now(),
        }
    }

    /// Gets these, and gives up any others.
    pub(super) fn want(&mut self, wanted: Vec<Wanted>) {
        if self.under_way.is_empty() {
            (self.meshes, self.triangles, self.told) = (0, 0, Instant::now());
            self.source.received.store(0, Relaxed);
            self.source.cached.store(0, Relaxed);
        }
        let mut earlier = std::mem::take(&mut self.under_way);
        for surface in wanted {
            let digest = surface.digest;
            let task = earlier.remove(&digest).unwrap_or_else(|| {
                self.meshes += 1;
                self.triangles += surface.triangles;
                self.tasks.spawn(self.source.clone().get(surface))
            });
            self.under_way.insert(digest, task);
        }
        earlier.values().for_each(AbortHandle::abort);
    }

    /// The next to be ready, or `None` if none is wanted.
    pub(super) async fn next(&mut self) -> Option<(Digest, Arc<Shape>)> {
        let (digest, shape) = self.tasks.join_next().await?.ok()?;
        if self.under_way.remove(&digest).is_some() && self.under_way.is_empty() {
            let cached = self.source.cached.load(Relaxed);
            let (meshes, triangles) = (self.meshes, self.triangles);
            tracing::info!(meshes, cached, triangles, "the meshes are here");
        }
        Some((digest, shape))
    }

    pub(super) fn log_progress(&mut self) {
        if !self.under_way.is_empty() && self.told.elapsed() > LOG_INTERVAL {
            let percent = (100 * self.source.received.load(Relaxed) / self.triangles).min(100);
            let (left, triangles) = (self.under_way.len(), self.triangles);
            tracing::info!(percent, left, triangles, "getting meshes");
            self.told = Instant::now();
        }
    }
}

impl Source {
    /// Tries until it is given up.
    async fn get(self: Arc<Self>, wanted: Wanted) -> (Digest, Arc<Shape>) {
        let mut complaint = String::new();
        loop {
            match self.clone().try_to_get(&wanted).await {
                Ok(shape) => return (wanted.digest, Arc::new(shape)),
                Err(cause) if cause.to_string() != complaint => {
                    complaint = cause.to_string();
                    tracing::warn!(body = ?wanted.body, cause = ?complaint, "cannot get a mesh yet");
                }
                Err(_) => {}
            }
            sleep(RETRY).await;
        }
    }

    async fn try_to_get(self: Arc<Self>, wanted: &Wanted) -> Result<Shape, Failure> {
        let _turn = self.turns.acquire().await?;
        let _memory = tangere_scene::memory::Reservation::for_triangles(wanted.triangles as usize)?;
        let (cache, digest) = (self.cache.clone(), wanted.digest);
        if let Some(surface) = spawn_blocking(move || cache.read(&digest)).await? {
            self.cached.fetch_add(1, Relaxed);
            self.received.fetch_add(wanted.triangles, Relaxed);
            return Ok(spawn_blocking(|| surface.build()).await?);
        }
        let (whole, cache) = (self.download(wanted).await?, self.cache.clone());
        let keep = move || {
            let surface = Surface::checked(&whole, &digest)?;
            cache.write(&digest, &whole);
            Ok(surface.build())
        };
        spawn_blocking(keep).await?
    }

    async fn download(&self, wanted: &Wanted) -> Result<SurfaceChunk, Failure> {
        let connecting = self.channel.get_or_try_init(|| self.remote.channel());
        let mut client = SceneClient::new(timeout(PATIENCE, connecting).await??.clone());
        let body = wanted.body.clone();
        let call = client.get_surface(GetSurfaceRequest {
            for_drawing: false,
            body,
        });
        let mut chunks = timeout(PATIENCE, call).await??.into_inner();
        let mut whole = SurfaceChunk::default();
        while let Some(chunk) = timeout(PATIENCE, chunks.message()).await?? {
            (self.received).fetch_add(chunk.triangles.len() as u64 / 3, Relaxed);
            whole.vertices.extend(chunk.vertices);
            whole.triangles.extend(chunk.triangles);
            whole.rounding = chunk.rounding;
            let most = 3 * wanted.triangles as usize;
            // Some generated shapes have a few vertices that no triangle uses.
            if whole.triangles.len() > most || whole.vertices.len() > 4 * most + 1024 {
                return Err("it is larger than the server said".into());
            }
        }
        Ok(whole)
    }
}
