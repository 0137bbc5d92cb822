//! The server's recordings: their names and files, and the one that is running.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use tangere_engine::realtime::{Change, Queues, Retuning};
use tangere_engine::tissue::SharedTissue;
use tangere_proto::{self as proto, RecordedBody, RecordedChange, Recording, RecordingList};
use tangere_scene::import::{InputError, Problem, quoted};
use tonic::Status;

use crate::recording::{Note, Reader, Recorder};
use crate::server::catalog::Catalog;
use crate::server::scene::describe;
use crate::server::{Options, locked};
use crate::threads::{Placement, Role};

const LONGEST_NAME: usize = 64;
const MAX_LISTED: usize = 1000;
const MAX_OPENED: usize = 8;
/// How often a start or a stop is looked at.
pub(crate) const POLL: Duration = Duration::from_millis(1);
/// How long a disk that has stalled can delay the server's end.
const GRACE: Duration = Duration::from_secs(10);

/// The scene as a recording begins.
type Start<'a> = (&'a Catalog, Option<&'a SharedTissue>);

pub(crate) struct RecordingStore {
    folder: PathBuf,
    /// The name and the file of the recording that began with the server, wherever that is.
    first: Option<(String, PathBuf)>,
    queues: Arc<Queues>,
    placement: Placement,
    latest: Mutex<Option<(String, Arc<Recorder>)>>,
    /// By name: a file's size when it was last opened, and its scene and its length then.
    summaries: Mutex<HashMap<String, (u64, String, f64)>>,
    /// Held while a change is in flight and while a recording starts, which must not overlap.
    pub(crate) lock: tokio::sync::Mutex<()>,
}

impl RecordingStore {
    /// If the options ask for it, records the engine that is about to start so.
    pub(crate) fn new(
        options: &Options,
        queues: Arc<Queues>,
        placement: Placement,
        start: Start,
    ) -> Result<Self, InputError> {
        let stem = |path: &Path| {
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        };
        let store = Self {
            folder: options.recordings.clone(),
            first: (options.record.clone()).map(|path| (stem(&path), path)),
            queues,
            placement,
            latest: Mutex::default(),
            summaries: Mutex::default(),
            lock: Default::default(),
        };
        if let Some((name, path)) = &store.first {
            let started = File::create_new(path).and_then(|file| store.record(name, file, start));
            started.map_err(|error| {
                let cause = match error.kind() {
                    ErrorKind::AlreadyExists => "exists, and a recording never overwrites".into(),
                    _ => format!("cannot be written: {error}"),
                };
                Problem::new(format!("{cause}; choose another --record")).in_file(path)
            })?;
        }
        Ok(store)
    }

    fn record(
        &self,
        name: &str,
        file: File,
        (catalog, tissue): Start,
    ) -> io::Result<Arc<Recorder>> {
        let (engine, placement) = (
            (self.queues.clone(), catalog.period),
            self.placement.clone(),
        );
        let mut scene = note(None, catalog);
        scene.change.scene = Some(describe::catalog(catalog));
        scene.tissue = tissue.map(SharedTissue::newest);
        let on_start = move || placement.enter(Role::Ordinary);
        let recorder = Arc::new(Recorder::start(file, engine, scene, on_start)?);
        *locked(&self.latest) = Some((name.to_owned(), recorder.clone()));
        tracing::info!(?name, "recording");
        Ok(recorder)
    }

    /// The last recording that was started, with its name.
    pub(crate) fn latest(&self) -> Option<(String, Arc<Recorder>)> {
        locked(&self.latest).clone()
    }

    fn running(&self) -> Option<(String, Arc<Recorder>)> {
        self.latest().filter(|(_, recorder)| recorder.is_running())
    }

    /// Starts one in the folder. The lock must be held until it has begun.
    pub(crate) fn start(&self, asked: &str, start: Start) -> Result<Arc<Recorder>, Status> {
        if let Some((name, _)) = self.running() {
            let advice = format!("recording {} is running; stop it first", quoted(&name));
            return Err(Status::failed_precondition(advice));
        }
        let unwritable = |error: io::Error| {
            Status::failed_precondition(format!(
                "the server cannot write a recording: {error}; make room in its folder, or \
                 choose another with the setting `recordings`"
            ))
        };
        let mut numbered = (1_u64..).map(|number| format!("run-{number}"));
        loop {
            let name = numbered.next().filter(|_| asked.is_empty());
            let name = name.as_deref().unwrap_or(asked);
            let path = self.path(name)?;
            fs::create_dir_all(&self.folder).map_err(unwritable)?;
            match File::create_new(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && asked.is_empty() => {}
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    return Err(Status::already_exists(format!(
                        "there is already a recording {}; choose another name",
                        quoted(name)
                    )));
                }
                file => {
                    let started = file.and_then(|file| self.record(name, file, start));
                    return started.map_err(unwritable);
                }
            }
        }
    }

    /// Tells the running recording, if any, of a change that is about to be sent.
    pub(crate) fn note(
        &self,
        [last, next]: [&Catalog; 2],
        change: &Change,
        edits: Vec<proto::Edit>,
    ) {
        let Some((_, recorder)) = self.running() else {
            return;
        };
        let mut note = note(Some(last), next);
        match change {
            Change::Edit { .. } => note.change.edits = edits,
            Change::Pause(_) => {}
            Change::Replace(_) => note.change.scene = Some(describe::catalog(next)),
        }
        recorder.note(note, change);
    }

    /// Blocks while the running recording is not `done`, or until the disk has had long enough.
    pub(crate) fn wait(&self, done: impl Fn(&Recorder) -> bool) {
        let began = Instant::now();
        while self.running().is_some_and(|(_, it)| !done(&it)) && began.elapsed() < GRACE {
            std::thread::sleep(POLL);
        }
    }

    /// Ends the running recording, and waits for its file.
    pub(crate) fn finish(&self) {
        self.running().inspect(|(_, recorder)| recorder.stop());
        self.wait(|_| false);
    }

    /// A recording's path. No name that this accepts leads out of the folder.
    fn path(&self, name: &str) -> Result<PathBuf, Status> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        match &self.first {
            Some((first, path)) if first == name => Ok(path.clone()),
            _ if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain) => {
                Ok(self.folder.join(format!("{name}.mcap")))
            }
            _ => Err(Status::invalid_argument(format!(
                "a recording's name needs 1 to {LONGEST_NAME} ASCII letters, digits, `-` and `_`, \
                 with no folder and no `.mcap`"
            ))),
        }
    }

    /// The file of a recording that has ended.
    pub(crate) fn file(&self, name: &str) -> Result<PathBuf, Status> {
        let (path, shown) = (self.path(name)?, quoted(name));
        match self.describe(name) {
            None => Err(Status::not_found(format!(
                "there is no recording {shown}; `ListRecordings` gives their names"
            ))),
            Some(found) if found.running => Err(Status::failed_precondition(format!(
                "recording {shown} is running; stop it first"
            ))),
            Some(_) => Ok(path),
        }
    }

    fn describe(&self, name: &str) -> Option<Recording> {
        // First, so that one which has ended has its last size.
        let running = self.running().is_some_and(|(running, _)| running == name);
        let found = self.path(name).ok()?.metadata().ok()?;
        let written = found
            .modified()
            .ok()?
            .duration_since(SystemTime::UNIX_EPOCH);
        found.is_file().then(|| Recording {
            name: name.to_owned(),
            bytes: found.len(),
            written_seconds: written.unwrap_or_default().as_secs_f64(),
            running,
            ..Recording::default()
        })
    }

    /// How the last recording that was started is doing, even if its file has gone.
    pub(crate) fn report(&self) -> Option<Recording> {
        let (name, recorder) = self.latest()?;
        let running = recorder.is_running();
        let found = self.describe(&name).unwrap_or_default();
        Some(Recording {
            name,
            running,
            error: recorder.error().unwrap_or_default().to_owned(),
            ..found
        })
    }

    /// Adds each recording's scene and length. Only a few files are opened in one listing.
    fn summarise(&self, recordings: &mut [Recording]) {
        let (mut summaries, mut opened) = (locked(&self.summaries), 0..MAX_OPENED);
        let mut known = std::mem::take(&mut *summaries);
        for recording in recordings.iter_mut().filter(|it| !it.running) {
            let read = || {
                opened.next()?;
                let reader = self
                    .path(&recording.name)
                    .ok()
                    .and_then(|it| Reader::open(&it).ok());
                let (scene, seconds) = reader
                    .map(|it| (it.scene.title.clone(), it.duration()))
                    .unwrap_or_default();
                Some((recording.bytes, scene, seconds))
            };
            if let Some(summary) = known
                .remove(&recording.name)
                .filter(|it| it.0 == recording.bytes)
                .or_else(read)
            {
                (_, recording.scene, recording.duration_seconds) = summary.clone();
                summaries.insert(recording.name.clone(), summary);
            }
        }
    }

    pub(crate) fn list(&self) -> RecordingList {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let name =
            |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".mcap")?.to_owned());
        let mut names = Vec::from_iter(files.filter_map(name));
        names.extend(self.first.iter().map(|(name, _)| name.clone()));
        names.sort();
        names.dedup();
        let mut recordings = Vec::from_iter(names.iter().filter_map(|name| self.describe(name)));
        recordings.sort_by(|a, b| b.written_seconds.total_cmp(&a.written_seconds));
        recordings.truncate(MAX_LISTED);
        self.summarise(&mut recordings);
        RecordingList {
            recordings,
            latest: self.report(),
        }
    }
}

/// The bodies that come and go between two catalogs, and the tools of the second.
pub(crate) fn note(last: Option<&Catalog>, next: &Catalog) -> Note {
    let stays = |id| last.is_some_and(|last| next.continues(last, id));
    let mut note = Note {
        change: RecordedChange::default(),
        shapes: next.fits.all_shapes().cloned().collect(),
        tools: Vec::new(),
        tunings: Vec::new(),
        tissue: None,
    };
    for tool in &next.tools {
        let tuning = Retuning {
            gains: next.tuning(tool).body,
            weight_compensation: tool.weight_compensation,
        };
        note.tools
            .push((tool.grip, next.generation(tool), tool.name.clone()));
        note.tunings.push((tool.grip, tuning));
    }
    let gone = (last.into_iter().flat_map(Catalog::bodies)).filter(|&(id, _)| !stays(id));
    note.change.left.extend(gone.map(|(id, _)| id.0 as u32));
    for (id, entry) in next.bodies().filter(|&(id, _)| !stays(id)) {
        note.shapes.push(entry.model.shape.clone());
        note.change.entered.push(RecordedBody {
            slot: id.0 as u32,
            name: entry.name.to_string(),
            motion: proto::Motion::from(entry.model.motion).into(),
            surface: entry.model.shape.serial(),
        });
    }
    note
}
