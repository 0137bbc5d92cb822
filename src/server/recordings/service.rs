//! The `Recordings` service.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

use tangere_engine::world::MAX_BODIES;
use tangere_proto::recordings_server::Recordings;
use tangere_proto::{
    self as proto, ExportChunk, FileChunk, PathFormat, Playback, Recording, within,
};
use tangere_scene::import::{Problem, quoted};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::sleep;
use tonic::{Request, Status};

use super::store::POLL;
use crate::recording::{ExportError, Reader, Study, play};
use crate::server::Shared;
use crate::server::access::{Place, Places};
use crate::server::scene::service::Reply;
use crate::server::transport::replies::{self, BlockingSender, Replies};
use crate::server::workers::Workers;
use crate::study::file_stem;

/// The most downloads, playbacks and exports at once.
const MAX_READERS: usize = 4;
const MAX_TASK_BYTES: usize = 1024;

pub(crate) struct RecordingsService {
    shared: Arc<Shared>,
    /// Separate from the scene's workers, so that edits never wait behind a long export.
    workers: Workers,
    readers: Places,
}

impl RecordingsService {
    pub(crate) fn new(shared: Arc<Shared>, workers: Workers) -> Self {
        Self {
            shared,
            workers,
            readers: Places::new("readings of recordings", MAX_READERS),
        }
    }

    /// Runs work that may wait for a disk.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let shared = self.shared.clone();
        self.workers.run(move || work(&shared)).await
    }

    /// Waits until the latest recording is `done`, and describes it.
    async fn report_when(&self, done: impl Fn() -> bool) -> Result<Recording, Status> {
        let waiting = async {
            while !done() {
                sleep(POLL).await;
            }
            self.on_disk(|shared| Ok(shared.recordings.report().unwrap_or_default()))
                .await
        };
        self.shared.until_stopped(waiting).await
    }

    /// Streams what `work` makes of a recording's file. `builds` says whether it builds trees.
    async fn read<T: Send + 'static>(
        &self,
        place: Place,
        (name, builds): (String, bool),
        work: impl FnOnce(&Path, &BlockingSender<T>) -> Result<(), Status> + Send + 'static,
    ) -> Reply<Replies<T>> {
        let path = self
            .on_disk(move |shared| shared.recordings.file(&name))
            .await?;

        let (workers, runtime) = (self.workers.clone(), Handle::current());
        Ok(replies::stream(place, 16, |sender| async move {
            let work = move || work(&path, &BlockingSender { sender, runtime });
            match builds {
                true => workers.build(work).await,
                false => workers.run(work).await,
            }
        }))
    }
}

/// An error that names the recording, and never reveals its path.
pub(crate) fn refusal(name: &str, problem: Problem) -> Status {
    let error = problem.in_file(format!("recording {}", quoted(name)).as_ref());
    Status::invalid_argument(error.to_string())
}

#[tonic::async_trait]
impl Recordings for RecordingsService {
    type DownloadRecordingStream = Replies<FileChunk>;
    type PlayRecordingStream = Replies<Playback>;
    type ExportPathStream = Replies<ExportChunk>;

    async fn start_recording(
        &self,
        request: Request<proto::StartRecordingRequest>,
    ) -> Reply<Recording> {
        let _lock = self.shared.recordings.lock.lock().await;
        let (shared, (sender, started)) = (self.shared.clone(), oneshot::channel());
        let start = move || {
            let (catalog, tissue) = (shared.catalog(), shared.tissue());
            sender.send(
                (shared.recordings).start(&request.get_ref().name, (&catalog, tissue.as_deref())),
            )
        };
        // Not on a worker, whose low priority the recorder's thread would inherit.
        std::thread::Builder::new().spawn(start)?;
        let recorder = started.await.map_err(|_| crate::server::failed())??;
        let recording = self.report_when(|| recorder.has_begun()).await?;
        match recorder.error() {
            Some(error) => Err(Status::resource_exhausted(format!(
                "the recording has stopped: {error}"
            ))),
            None => Ok(recording.into()),
        }
    }

    async fn stop_recording(&self, _: Request<proto::StopRecordingRequest>) -> Reply<Recording> {
        let none = || Status::failed_precondition("no recording was started; start one first");
        let (_, recorder) = self.shared.recordings.latest().ok_or_else(none)?;
        recorder.stop();
        Ok(self.report_when(|| !recorder.is_running()).await?.into())
    }

    async fn mark_episode(&self, request: Request<proto::EpisodeMark>) -> Reply<Recording> {
        let mark = request.into_inner();
        if mark.event() == proto::EpisodeEvent::Unspecified {
            return Err(Status::invalid_argument("give an `event`"));
        }
        proto::at_most("bytes of `task`", mark.task.len(), MAX_TASK_BYTES)?;
        let none = || Status::failed_precondition("no recording is running; start one first");
        let running = self
            .shared
            .recordings
            .latest()
            .filter(|it| it.1.is_running());
        let (_, recorder) = running.ok_or_else(none)?;
        recorder.mark(mark);
        Ok(self.report_when(|| !recorder.has_marks()).await?.into())
    }

    async fn list_recordings(
        &self,
        _: Request<proto::ListRecordingsRequest>,
    ) -> Reply<proto::RecordingList> {
        Ok(self
            .on_disk(|shared| Ok(shared.recordings.list()))
            .await?
            .into())
    }

    async fn download_recording(
        &self,
        request: Request<proto::DownloadRecordingRequest>,
    ) -> Reply<Self::DownloadRecordingStream> {
        let place = self.readers.admit(&request)?;
        let name = request.into_inner().name;
        let file = format!("{name}.mcap");
        let send = move |path: &Path, stream: &BlockingSender<_>| {
            stream.send_file(&file, File::open(path)?, |it| it)
        };
        self.read(place, (name, false), send).await
    }

    async fn play_recording(
        &self,
        request: Request<proto::PlayRecordingRequest>,
    ) -> Reply<Self::PlayRecordingStream> {
        let place = self.readers.admit(&request)?;
        let proto::PlayRecordingRequest { name, rate_hz } = request.into_inner();
        let rate = (rate_hz != 0.0).then(|| within("rate_hz", rate_hz, 0.1, 1000.0));
        let rate = rate.transpose()?;
        self.read(place, (name.clone(), false), move |path, stream| {
            let mut sent = Ok(());
            let send = |part| {
                sent = stream.send(Playback { part: Some(part) });
                sent.is_ok()
            };
            let played = Reader::open(path).and_then(|reader| play(reader, rate, send));
            played.map_err(|problem| refusal(&name, problem)).and(sent)
        })
        .await
    }

    async fn export_path(
        &self,
        request: Request<proto::ExportPathRequest>,
    ) -> Reply<Self::ExportPathStream> {
        let place = self.readers.admit(&request)?;
        let asked = request.into_inner();
        proto::at_most("ignore", asked.ignore.len(), MAX_BODIES)?;
        let from = within("from_seconds", asked.from_seconds, 0.0, 1e9)?;
        let to = (asked.to_seconds).map(|to| within("to_seconds", to, from, 1e9));
        let study = Study {
            body: Some(asked.body).filter(|body| !body.is_empty()),
            from,
            to: to.unwrap_or(Ok(f64::INFINITY))?,
            ignored: asked.ignore,
            format: proto::known("format", asked.format)?,
        };
        let name = asked.name;
        let export = move |path: &Path, stream: &BlockingSender<_>, name: &str| {
            // The summary comes first, so the file must wait for it.
            let beside = path
                .parent()
                .filter(|it| it.is_dir())
                .unwrap_or(".".as_ref());
            let file = tempfile::tempfile_in(beside).or_else(|_| tempfile::tempfile());
            let mut file = file.map_err(|error| no_room(&error))?;
            let mut watch = |_: &Reader| match stream.sender.is_closed() {
                true => Err(io::ErrorKind::BrokenPipe.into()),
                false => Ok(()),
            };
            let summary = match study.export(path, &mut file, &mut watch) {
                Err(ExportError::Input(problem)) => return Err(refusal(name, problem)),
                Err(ExportError::Output(error)) => return Err(no_room(&error)),
                Ok(summary) => summary,
            };
            let ending = match study.format {
                PathFormat::Glb => "glb",
                PathFormat::Gltf => "gltf",
                PathFormat::Csv | PathFormat::Unspecified => "csv",
            };
            file.rewind()?;
            let file_name = format!("{name}-{}.{ending}", file_stem(&summary.body));
            let mut summary = Some(summary);
            stream.send_file(&file_name, file, |file| ExportChunk {
                summary: summary.take(),
                file: Some(file),
            })
        };
        self.read(place, (name.clone(), true), move |path, stream| {
            export(path, stream, &name)
        })
        .await
    }
}

fn no_room(error: &io::Error) -> Status {
    Status::resource_exhausted(format!(
        "the server cannot write the export: {error}; make room beside its recordings"
    ))
}
