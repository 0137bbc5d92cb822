//! The `Scene` service.

use std::sync::Arc;

use tangere_proto::{self as proto, scene_server};
use tangere_scene::import::{write_gmsh, write_obj};
use tangere_scene::memory;
use tangere_scene::scene::Scene;

use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::describe::{self, SceneSnapshot};
use super::editor::Editor;
use super::meshes::Upload;
use super::{inverse_kinematics, query, watch};
use crate::server::access::{CallPermit, Places};
use crate::server::transport::replies::{
    self, FILE_CHUNK_BYTES, Replies, Sender, TRANSFER_TIMEOUT,
};
use crate::server::workers::Workers;
use crate::server::{Shared, locked};

const MAX_WATCHERS: usize = 64;
/// The most uploads and saves at once. Each holds a whole file in memory.
const MAX_TRANSFERS: usize = 4;
const DEFAULT_WATCH_RATE: f64 = 60.0;

pub(crate) type Reply<T> = Result<Response<T>, Status>;

pub(crate) struct SceneService {
    shared: Arc<Shared>,
    workers: Workers,
    editor: Editor,
    watchers: Places,
    transfers: Places,
}

impl SceneService {
    pub(crate) fn new(shared: Arc<Shared>, workers: Workers, start: Scene) -> Self {
        Self {
            editor: Editor::new(shared.clone(), workers.clone(), start),
            shared,
            workers,
            watchers: Places::new("watches", MAX_WATCHERS),
            transfers: Places::new("uploads and saves", MAX_TRANSFERS),
        }
    }

    fn snapshot(&self) -> SceneSnapshot {
        let tissue = self.shared.tissue();
        SceneSnapshot::of(&self.shared.mirror(), tissue)
    }
}

#[tonic::async_trait]
impl scene_server::Scene for SceneService {
    type GetSurfaceStream = BoxStream<proto::SurfaceChunk>;
    type SaveSceneStream = Replies<proto::FileChunk>;
    type WatchStream = BoxStream<proto::Frame>;

    async fn describe_scene(
        &self,
        _: Request<proto::DescribeSceneRequest>,
    ) -> Reply<proto::SceneDescription> {
        let mut description = describe::scene(&self.shared.mirror(), &self.shared.roster.devices());
        if let Some(tissue) = self.shared.tissue() {
            description.soft_bodies = describe::soft_bodies(&tissue);
        }
        description.meshes = locked(&self.editor.meshes).list();
        Ok(description.into())
    }

    async fn get_surface(
        &self,
        request: Request<proto::GetSurfaceRequest>,
    ) -> Reply<Self::GetSurfaceStream> {
        let catalog = self.shared.mirror().catalog.clone();
        if request.get_ref().for_drawing {
            let entry = catalog.body(&request.get_ref().body)?.1.clone();
            let draw = move || describe::drawing(&entry).map_err(Status::resource_exhausted);
            let chunks = tokio_stream::iter(self.workers.build(draw).await?.map(Ok));
            return Ok(Response::new(Box::pin(chunks)));
        }
        let shape = catalog.body(&request.get_ref().body)?.1.model.shape.clone();
        let chunks = tokio_stream::iter(describe::surface(shape).map(Ok));
        Ok(Response::new(Box::pin(chunks)))
    }

    async fn upload_mesh(
        &self,
        request: Request<Streaming<proto::MeshChunk>>,
    ) -> Reply<proto::Mesh> {
        let _place = self.transfers.admit(&request)?;
        let upload = Upload::receive(request.into_inner()).await?;
        let (mesh, geometry) = self.workers.build(|| upload.build()).await?;
        locked(&self.editor.meshes).insert(mesh.clone(), geometry)?;
        Ok(mesh.into())
    }

    async fn delete_mesh(
        &self,
        request: Request<proto::DeleteMeshRequest>,
    ) -> Reply<proto::DeleteMeshResponse> {
        locked(&self.editor.meshes).remove(&request.get_ref().name)?;
        Ok(proto::DeleteMeshResponse {}.into())
    }

    async fn edit_scene(&self, request: Request<proto::EditSceneRequest>) -> Reply<proto::Applied> {
        Ok(self.editor.edit(request.into_inner().edits).await?.into())
    }

    async fn pause_scene(
        &self,
        request: Request<proto::PauseSceneRequest>,
    ) -> Reply<proto::Applied> {
        Ok(self.editor.pause(request.get_ref().paused).await?.into())
    }

    async fn reset_scene(&self, _: Request<proto::ResetSceneRequest>) -> Reply<proto::Applied> {
        Ok(self.editor.reset().await?.into())
    }

    async fn arrange_scene(
        &self,
        request: Request<proto::ArrangeSceneRequest>,
    ) -> Reply<proto::Applied> {
        Ok(self.editor.arrange(request.into_inner()).await?.into())
    }

    async fn list_scenes(
        &self,
        request: Request<proto::ListScenesRequest>,
    ) -> Reply<proto::SceneList> {
        let mut list = self.editor.list().await;
        if let Some((name, role)) = request.extensions().get().map(CallPermit::identity) {
            (list.caller, list.role) = (name.unwrap_or_default().to_owned(), role.to_string());
        }
        Ok(list.into())
    }

    async fn choose_scene(
        &self,
        request: Request<proto::ChooseSceneRequest>,
    ) -> Reply<proto::Applied> {
        Ok(self.editor.choose(request.into_inner().name).await?.into())
    }

    async fn save_scene(
        &self,
        request: Request<proto::SaveSceneRequest>,
    ) -> Reply<Self::SaveSceneStream> {
        let (place, snapshot, workers) = (
            self.transfers.admit(&request)?,
            self.snapshot(),
            self.workers.clone(),
        );
        Ok(replies::stream(place, 1, |sender| async move {
            send_files(snapshot, &workers, &sender).await
        }))
    }

    async fn cast_ray(
        &self,
        request: Request<proto::CastRayRequest>,
    ) -> Reply<proto::CastRayResponse> {
        let snapshot = self.snapshot();
        let cast = move || query::cast_ray(&snapshot, request.get_ref());
        Ok(self.workers.run(cast).await?.into())
    }

    async fn measure_clearance(
        &self,
        request: Request<proto::MeasureClearanceRequest>,
    ) -> Reply<proto::Clearance> {
        let snapshot = self.snapshot();
        let measure = move || query::clearance(&snapshot, request.get_ref());
        Ok(self.workers.run(measure).await?.into())
    }

    async fn reach(&self, request: Request<proto::ReachRequest>) -> Reply<proto::Posture> {
        let snapshot = self.snapshot();
        let search = move || inverse_kinematics::reach(&snapshot, request.get_ref());
        Ok(self.workers.run(search).await?.into())
    }

    async fn watch(&self, request: Request<proto::WatchRequest>) -> Reply<Self::WatchStream> {
        let rate = match request.get_ref().rate_hz {
            0.0 => DEFAULT_WATCH_RATE,
            rate => proto::within("rate_hz", rate, 0.1, 1000.0)?,
        };
        let place = self.watchers.admit(&request)?;
        let frames = watch::frames(self.shared.clone(), rate, place);
        Ok(Response::new(Box::pin(frames)))
    }
}

/// Writes out one file at a time.
async fn send_files(
    snapshot: SceneSnapshot,
    workers: &Workers,
    sender: &Sender<proto::FileChunk>,
) -> Result<(), Status> {
    let send = async |name: String, bytes: Vec<u8>| {
        for data in bytes.chunks(FILE_CHUNK_BYTES) {
            let (name, data) = (name.clone(), data.to_vec());
            let sent = sender.send_timeout(Ok(proto::FileChunk { name, data }), TRANSFER_TIMEOUT);
            let unread = |_| Status::deadline_exceeded("no chunk was read for 30 s; save again");
            sent.await.map_err(unread)?;
        }
        Ok::<(), Status>(())
    };
    let write = move || {
        let pose_of = |slot, placements| snapshot.pose_since(slot, placements);
        let tissue = (snapshot.tissue.as_ref())
            .map(|it| it.inspect(|tissue| tissue.as_model(&pose_of)))
            .unwrap_or_default();
        Ok((snapshot.files(&tissue)?, tissue.bodies))
    };
    let ((text, meshes), soft_bodies) = workers.run(write).await?;
    send("scene.toml".to_owned(), text.into_bytes()).await?;
    for (index, body) in soft_bodies.into_iter().enumerate() {
        let text = workers.run(move || Ok(write_gmsh(&body.mesh))).await?;
        send(super::describe::solid_file(index), text.into_bytes()).await?;
    }
    for (name, shape) in meshes {
        let write = move || {
            let mesh = shape.mesh();
            // A line of each kind at its longest, in a buffer that grows by doubling.
            let bytes = 2 * (75 * mesh.vertices.len() + 30 * mesh.triangles.len());
            memory::check_bytes(bytes as u64, "saving a mesh")
                .map_err(Status::resource_exhausted)?;
            let mut text = Vec::new();
            write_obj(mesh, &mut text)?;
            Ok(text)
        };
        send(name, workers.run(write).await?).await?;
    }
    Ok(())
}
