//! `tangere simulate`: a scene and a trace in, every tick out.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tangere_engine::world::{BodyId, Motion};
use tangere_scene::import::{InputError, Problem, Progress, StagedFile, as_text, quoted};
use tangere_scene::scene::{DEFAULT_RATE, Scene};
use tangere_scene::simulation::{BodyHandle, JointRows, Pose, Quaternion, Simulation, Trace};

use super::{Failure, between, unwritten};
use crate::server::OfflineRecording;

pub(super) const HEADER: &str = "t,body,x,y,z,qw,qx,qy,qz,fx,fy,fz,tx,ty,tz,contacts,step_us";
/// A day. A longer trace is far more likely to count in the wrong unit.
const MOST_SECONDS: f64 = 86_400.0;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("length").required(true).multiple(true))]
pub(super) struct Arguments {
    /// The scene file (TOML), or a mesh file.
    scene: PathBuf,
    /// The hands' poses: CSV with columns t,x,y,z, and perhaps qw,qx,qy,qz, and tool or body.
    #[arg(long, value_name = "IN.csv", group = "length")]
    trace: Option<PathBuf>,
    /// How long to simulate [default: the length of the trace].
    #[arg(long, value_name = "N", group = "length")]
    #[arg(value_parser = between(0.0, MOST_SECONDS), allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Where to write a row for each moving body at each tick.
    #[arg(long, short, value_name = "OUT.csv")]
    output: PathBuf,
    /// Where to write a row for each axis of each joint at each tick: its position, rate, motor
    /// effort and load.
    #[arg(long, value_name = "JOINTS.csv")]
    joints: Option<PathBuf>,
    /// Where to save a recording of the run, which must not exist yet.
    #[arg(long, value_name = "OUT.mcap")]
    record: Option<PathBuf>,
    /// Ticks a second, from 500 to 5000.
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE)]
    rate: f64,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { output, rate, .. } = arguments;
    let scene = Scene::load(&arguments.scene)?;
    let trace = arguments
        .trace
        .as_deref()
        .map(|path| Trace::load(path, &scene))
        .transpose()?
        .unwrap_or_default();
    let seconds = arguments.seconds.unwrap_or(trace.duration);
    if let Some(path) = arguments
        .trace
        .as_deref()
        .filter(|_| seconds > MOST_SECONDS)
    {
        let message = format!(
            "lasts {seconds} s, and the limit is {MOST_SECONDS} s; give `t` in seconds, or name its unit as in `t (ms)`"
        );
        return Err(Problem::new(message).in_file(path).into());
    }
    let simulation = Simulation::with_rate(&scene, *rate)?;
    let inputs = || scene.files().chain(arguments.trace.as_deref());
    let file = create(output, "--output", inputs())?;

    let mut run = Run::new(&scene, simulation, &trace, file);
    if let Some(path) = &arguments.joints {
        let file = create(path, "--joints", inputs().chain([output.as_path()]))?;
        run.joints = Some(JointRows::new(&scene, file).map_err(|error| unwritten(path, &error))?);
    }
    if let Some(path) = &arguments.record {
        let recording = run.recording.insert(OfflineRecording::new(&scene, *rate)?);
        let begun = File::create_new(path).and_then(|file| recording.begin(file));
        let refuse = |error| {
            Problem::new(format!(
                "cannot be written: {error}; choose another --record"
            ))
        };
        begun.map_err(|error| refuse(error).in_file(path))?;
    }
    (scene.warnings().iter().chain(&trace.warning)).for_each(|warning| warn(warning));
    if run.tracked.is_empty() {
        warn("every body is static, so the result has no rows; give one `motion = \"dynamic\"`");
    }
    // The slack keeps a duration that is a whole number of ticks from gaining one by rounding.
    run.play((seconds * rate - 1e-3).ceil() as u64)
        .and_then(|()| {
            run.rows
                .into_inner()
                .map_err(csv::IntoInnerError::into_error)?
                .commit()
        })
        .map_err(|error| unwritten(output, &error))?;
    if let Some((rows, path)) = run.joints.zip(arguments.joints.as_deref()) {
        rows.finish()
            .and_then(StagedFile::commit)
            .map_err(|error| unwritten(path, &error))?;
    }
    if let Some((recording, path)) = run.recording.zip(arguments.record.as_deref()) {
        recording
            .finish()
            .map_err(|error| unwritten(path, &error))?;
    }
    run.exhausted.warn(
        "ran out of budget and stopped a body short; move more slowly, or use coarser meshes",
    );
    run.rolled_back
        .warn("were rolled back because a state was not finite; check the masses and gains");
    Ok(())
}

/// An output that `flag` names, which must be none of the run's `other` files.
pub(super) fn create<'a>(
    path: &Path,
    flag: &str,
    mut other: impl Iterator<Item = &'a Path>,
) -> Result<StagedFile, InputError> {
    let refuse =
        |cause: String| Problem::new(format!("{cause}; choose another {flag}")).in_file(path);
    if other.any(|other| is_same_file(other, path) || other == path && !path.exists()) {
        return Err(refuse("is one of this run's inputs or outputs".into()));
    }
    StagedFile::create(path).map_err(|error| refuse(format!("cannot be written: {error}")))
}

pub(super) fn is_same_file(input: &Path, output: &Path) -> bool {
    matches!((input.canonicalize(), output.canonicalize()), (Ok(input), Ok(output)) if input == output && input.is_file())
}

pub(super) fn warn(message: &str) {
    // A warning that nobody can read must not cost the result.
    let _ = writeln!(io::stderr(), "warning: {message}");
}

/// A body that has rows.
struct Tracked {
    label: String,
    body: BodyHandle,
}

/// The ticks that raised one flag.
#[derive(Default)]
struct Tally {
    ticks: u64,
    first: Option<f64>,
}

impl Tally {
    fn count(&mut self, raised: bool, time: f64) {
        self.ticks += u64::from(raised);
        self.first = self.first.or(raised.then_some(time));
    }

    fn warn(&self, what: &str) {
        if let Some(first) = self.first {
            warn(&format!(
                "{} tick(s), the first at t = {first} s, {what}",
                self.ticks
            ));
        }
    }
}

struct Run<'a> {
    simulation: Simulation,
    trace: &'a Trace,
    tracked: Vec<Tracked>,
    rows: csv::Writer<StagedFile>,
    joints: Option<JointRows<StagedFile>>,
    recording: Option<OfflineRecording>,
    exhausted: Tally,
    rolled_back: Tally,
}

impl<'a> Run<'a> {
    fn new(scene: &Scene, simulation: Simulation, trace: &'a Trace, file: StagedFile) -> Self {
        let moving = scene
            .bodies()
            .iter()
            .enumerate()
            .filter(|(_, body)| body.motion != Motion::Static);
        let tracked = moving.map(|(slot, body)| Tracked {
            label: as_text(&body.name),
            body: BodyHandle(BodyId(slot)),
        });
        Self {
            simulation,
            trace,
            tracked: tracked.collect(),
            rows: csv::WriterBuilder::new()
                .has_headers(false)
                .from_writer(file),
            joints: None,
            recording: None,
            exhausted: Tally::default(),
            rolled_back: Tally::default(),
        }
    }

    fn play(&mut self, ticks: u64) -> io::Result<()> {
        let progress = Progress::doing("simulating", true);
        self.rows.write_record(HEADER.split(','))?;
        self.move_hands(0)?;
        self.write_rows(self.trace.start, Duration::ZERO)?;
        for tick in 1..=ticks {
            self.move_hands(tick)?;
            let before = Instant::now();
            let report = self.simulation.tick();
            let spent = before.elapsed();
            self.simulation.step_tissue();
            (self.recording.iter_mut()).for_each(|it| it.follow(&self.simulation));
            let time = self.trace.start + self.simulation.time();
            self.exhausted.count(report.exhausted, time);
            self.rolled_back.count(report.rolled_back, time);
            self.write_rows(time, spent)?;
            progress.show(tick as usize, ticks as usize);
        }
        self.warn_of_stopped_bodies();
        Ok(())
    }

    fn warn_of_stopped_bodies(&self) {
        let state = |it: &Tracked| self.simulation.world().body(it.body.0);
        let mut stopped =
            (self.tracked.iter()).filter(|it| state(it).is_some_and(|it| it.out_of_reach));
        if let Some(first) = stopped.next() {
            warn(&format!(
                "body {} and {} other(s) left the scene, and were stopped 10 km from its origin; \
                 give them a floor, or a joint",
                quoted(&first.label),
                stopped.count()
            ));
        }
    }

    fn move_hands(&mut self, tick: u64) -> io::Result<()> {
        let time = tick as f64 / self.simulation.rate();
        (self.trace.drive(&mut self.simulation, time)).map_err(io::Error::other)
    }

    fn write_rows(&mut self, time: f64, spent: Duration) -> csv::Result<()> {
        if let Some(joints) = &mut self.joints {
            joints.write(time, self.simulation.world())?;
        }
        for Tracked { label, body } in &self.tracked {
            let Pose {
                position,
                orientation: Quaternion { w, x, y, z },
            } = self.simulation.pose(*body);
            let wrench = self.simulation.wrench_on(*body);
            let (contacts, microseconds) = (
                self.simulation.contacts(*body),
                spent.as_nanos() as f64 / 1e3,
            );
            self.rows.serialize((
                time,
                label,
                position,
                [w, x, y, z],
                [wrench.force, wrench.torque],
                contacts,
                microseconds,
            ))?;
        }
        Ok(())
    }
}
