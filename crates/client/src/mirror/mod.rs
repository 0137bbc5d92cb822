//! [`SceneMirror`], a copy of the server's scene for a renderer.

mod basis;
mod mesh;
mod view;

use std::cell::RefCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use basis::Basis;
use crossbeam::queue::ArrayQueue;
pub use mesh::Mesh;
use tangere_proto::scene_client::SceneClient;
use tangere_proto::{DescribeSceneRequest, GetSurfaceRequest, WatchRequest};
use tokio::sync::Notify;
use tonic::{Code, Status};
use view::Known;
pub use view::{BodyView, SceneView};

use crate::background::{Background, Started};
use crate::{Channel, Convention, Credentials, Error, Remote};

const RETRY_AFTER: Duration = Duration::from_millis(500);
const LARGEST_MESSAGE: usize = 256 << 20;

/// Follows a server's scene on a thread of its own, and connects again when the link is lost.
#[derive(Debug)]
pub struct SceneMirror {
    newest: Arc<ArrayQueue<SceneView>>,
    view: SceneView,
    _background: Background,
}

impl SceneMirror {
    /// Waits for the first frame. `rate_hz` is from 0.1 to 1000. The role `watch` is enough.
    ///
    /// # Errors
    /// If the server cannot be reached or refuses. Only later losses are retried.
    pub fn connect(
        address: &str,
        credentials: &Credentials,
        convention: Convention,
        rate_hz: f64,
    ) -> Result<Self, Error> {
        let newest = Arc::new(ArrayQueue::new(1));
        let watcher = Watcher {
            basis: Basis::new(convention)?,
            rate_hz,
            known: RefCell::default(),
            newest: newest.clone(),
        };
        let background = Background::start(
            Remote::parse(address, credentials)?,
            async move |remote, started| {
                loop {
                    let Err(error) = watcher.follow(remote, &started).await;
                    _ = started.send(Err(error.clone()));
                    watcher.publish(Some(error));
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            },
        )?;
        Ok(Self {
            newest,
            view: SceneView::default(),
            _background: background,
        })
    }

    /// The newest view. It never waits for the network.
    pub fn update(&mut self) -> &SceneView {
        if let Some(view) = self.newest.pop() {
            self.view = view;
        }
        &self.view
    }
}

struct Watcher {
    basis: Basis,
    rate_hz: f64,
    known: RefCell<Known>,
    newest: Arc<ArrayQueue<SceneView>>,
}

impl Watcher {
    fn publish(&self, lost: Option<Error>) {
        self.newest.force_push(self.known.borrow().view(lost));
    }

    /// Surfaces are fetched beside the frames, so that a large one holds no motion up.
    async fn follow(&self, remote: &Remote, started: &Started) -> Result<Infallible, Error> {
        let mut client =
            SceneClient::new(remote.channel().await?).max_decoding_message_size(LARGEST_MESSAGE);
        let call = client
            .watch(WatchRequest {
                rate_hz: self.rate_hz,
            })
            .await;
        let (mut frames, revised) = (
            call.map_err(|it| remote.refusal(it))?.into_inner(),
            Notify::new(),
        );
        let watching = async {
            while let Some(frame) = frames.message().await? {
                if self.known.borrow_mut().take(frame, &self.basis) {
                    revised.notify_one();
                }
                self.publish(None);
                _ = started.send(Ok(()));
            }
            Err(Status::unavailable("the server ended the stream"))
        };
        let fetching = async {
            let mut drawings = HashMap::new();
            loop {
                revised.notified().await;
                self.fetch_meshes(&mut client, &mut drawings).await?;
            }
        };
        let ended = tokio::select! {
            ended = watching => ended,
            ended = fetching => ended,
        };
        ended.map_err(Error::of)
    }

    /// `drawings` has those that have been fetched on this link, by the server's numbers for them.
    async fn fetch_meshes(
        &self,
        client: &mut SceneClient<Channel>,
        drawings: &mut HashMap<u64, Arc<Mesh>>,
    ) -> Result<(), Status> {
        let bodies = client
            .describe_scene(DescribeSceneRequest {})
            .await?
            .into_inner()
            .bodies;
        let mut old = std::mem::take(drawings);
        drawings.extend(bodies.iter().filter_map(|it| old.remove_entry(&it.drawing)));
        let kept = bodies
            .iter()
            .filter_map(|it| Some((it.name.clone(), drawings.get(&it.drawing)?.clone())));
        self.known.borrow_mut().meshes = kept.collect();
        for body in bodies {
            let mesh = match drawings.get(&body.drawing) {
                Some(mesh) => mesh.clone(),
                None => match self.fetch_mesh(client, &body.name).await {
                    // It has gone since, or the server has no memory to draw it.
                    Err(status)
                        if matches!(status.code(), Code::NotFound | Code::ResourceExhausted) =>
                    {
                        continue;
                    }
                    other => Arc::new(other?),
                },
            };
            drawings.insert(body.drawing, mesh.clone());
            self.known.borrow_mut().meshes.insert(body.name, mesh);
        }
        Ok(())
    }

    async fn fetch_mesh(
        &self,
        client: &mut SceneClient<Channel>,
        body: &str,
    ) -> Result<Mesh, Status> {
        let request = GetSurfaceRequest {
            body: body.to_owned(),
            for_drawing: true,
        };
        let (mut chunks, mut mesh) = (
            client.get_surface(request).await?.into_inner(),
            Mesh::default(),
        );
        while let Some(chunk) = chunks.message().await? {
            mesh.append(&chunk, &self.basis);
        }
        let outdated =
            || Status::unimplemented("the server sends no surfaces for drawing; update it");
        mesh.is_whole().then_some(mesh).ok_or_else(outdated)
    }
}
