//! The path that `verify` and `envelope` study: a trace through a scene, or a recording.

use std::path::{Path, PathBuf};

use tangere_engine::world::BodyId;
use tangere_scene::import::{Problem, Progress, StagedFile};
use tangere_scene::scene::Scene;
use tangere_scene::simulation::Trace;
use tangere_study::timeline::Timeline;

use super::replay::warn_cut_short;
use super::simulate::{create, warn};
use super::{Failure, between};
use crate::recording::{ExportError, Reader, Stretch};
use crate::study::{assembly_of, join, label, slot};

pub(super) const NO_TISSUE: &str = "soft bodies give way, and so are left out";

#[derive(clap::Args)]
pub(super) struct Subject {
    /// The scene file (TOML), or a recording (MCAP).
    scene: PathBuf,
    /// The part whose path it is.
    #[arg(long, value_name = "NAME")]
    body: String,
    /// Its poses in a scene: CSV with columns t,x,y,z, and perhaps qw,qx,qy,qz, and tool or body.
    #[arg(long, value_name = "PATH.csv")]
    trace: Option<PathBuf>,
    /// A body that goes along with the part on a trace, such as a wrench; may be repeated.
    #[arg(long, value_name = "NAME", requires = "trace")]
    with: Vec<String>,
    /// Where a recorded path begins, in seconds into the recording.
    #[arg(long, value_name = "SECONDS", value_parser = between(0.0, 1e9), allow_negative_numbers = true)]
    from: Option<f64>,
    /// Where it ends [default: with the recording].
    #[arg(long, value_name = "SECONDS", value_parser = between(0.0, 1e9), allow_negative_numbers = true)]
    to: Option<f64>,
}

/// A part's path, among all the others.
pub(super) struct Studied {
    pub(super) timeline: Timeline,
    pub(super) part: usize,
    /// The file that the path is from, and then every other that was read.
    pub(super) files: Vec<PathBuf>,
    /// In a recording, the forces on the hand and on the part, by time.
    pub(super) forces: Vec<(f64, [f64; 2])>,
}

impl Studied {
    /// An output that `flag` names.
    pub(super) fn create(&self, path: &Path, flag: &str) -> Result<StagedFile, Failure> {
        Ok(create(path, flag, self.files.iter().map(PathBuf::as_path))?)
    }
}

fn is_recording(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("mcap"))
}

impl Subject {
    pub(super) fn load(&self) -> Result<Studied, Failure> {
        let source = self.trace.as_ref().unwrap_or(&self.scene);
        let usage = match &self.trace {
            _ if is_recording(source) && self.with.is_empty() => {
                return self.load_recording(source);
            }
            _ if is_recording(source) || is_recording(&self.scene) => {
                "a recording has its own paths; leave out --trace and --with"
            }
            None => "a scene has no path; give one with --trace, or name a recording (.mcap)",
            Some(_) if self.from.or(self.to).is_some() => {
                "--from and --to are for a recording; leave them out"
            }
            Some(trace) => return self.load_trace(trace),
        };
        Err(Failure::input(usage))
    }

    fn load_trace(&self, trace: &Path) -> Result<Studied, Failure> {
        let scene = Scene::load(&self.scene)?;
        let mut assembly = assembly_of(&scene);
        let part = join(&mut assembly, &self.body, &self.with);
        let part = part.map_err(|cause| Problem::new(cause).in_file(&self.scene))?;
        let (paths, warning) = Trace::load_paths(trace, &scene, BodyId(part))?;
        let timeline = Timeline::of_paths(assembly, paths);
        if !timeline.tracks.contains_key(&part) {
            let message = format!(
                "has no row for body {}; choose another --body",
                label(&self.body)
            );
            return Err(Problem::new(message).in_file(trace).into());
        }
        scene
            .warnings()
            .iter()
            .chain(&warning)
            .for_each(|it| warn(it));
        if !scene.tissue().bodies.is_empty() {
            warn(NO_TISSUE);
        }
        Ok(Studied {
            timeline,
            part,
            files: [trace]
                .into_iter()
                .chain(scene.files())
                .map(Path::to_owned)
                .collect(),
            forces: Vec::new(),
        })
    }

    fn load_recording(&self, recording: &Path) -> Result<Studied, Failure> {
        let stretch = Stretch {
            body: &self.body,
            span: [self.from.unwrap_or(0.0), self.to.unwrap_or(f64::INFINITY)],
            interval: 0.0,
        };
        let (progress, mut cut_short) = (Progress::doing("reading", true), None);
        let mut watch = |reader: &Reader| {
            reader.show_progress(&progress);
            cut_short = reader.is_cut_short().then_some(reader.scene.seconds);
            Ok(())
        };
        let recorded = stretch
            .read(recording, &mut watch)
            .map_err(|error| match error {
                ExportError::Input(problem) => problem.in_file(recording).into(),
                ExportError::Output(error) => Failure::other(error),
            })?;
        drop(progress);
        cut_short.into_iter().for_each(warn_cut_short);
        if recorded.has_tissue {
            warn(NO_TISSUE);
        }
        let part = slot(&recorded.timeline.assembly, &self.body);
        Ok(Studied {
            part: part.map_err(|cause| Problem::new(cause).in_file(recording))?,
            timeline: recorded.timeline,
            files: vec![recording.to_owned()],
            forces: recorded.forces,
        })
    }
}
