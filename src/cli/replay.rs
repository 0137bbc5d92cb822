//! `tangere replay`: recomputes a recording, and says whether it comes out the same.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tangere_proto::Motion;
use tangere_scene::import::{Problem, Progress, StagedFile, as_text};

use super::simulate::{HEADER, is_same_file, warn};
use super::{Failure, print, unwritten};
use crate::recording::{Reader, Replay, Watchdog};

#[derive(Clone, clap::Args)]
pub(super) struct Arguments {
    /// The recording (MCAP).
    recording: PathBuf,
    /// Where to write a row for each moving body at each tick, as `simulate` does.
    #[arg(long, short, value_name = "OUT.csv")]
    output: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (recording, arguments) = (&arguments.recording, arguments.clone());
    let bytes = recording.metadata().map_or(0, |found| found.len());
    let ended = Watchdog::run(bytes, move |watchdog| replay(&arguments, watchdog));
    ended.map_err(|problem| problem.in_file(recording))?
}

fn replay(arguments: &Arguments, watchdog: Watchdog) -> Result<(), Failure> {
    let Arguments { recording, output } = arguments;
    let refuse = |problem: Problem| Failure::from(problem.in_file(recording));
    let reader = Reader::open(recording).map_err(refuse)?;
    let file = output.as_ref().map(|output| create(output, recording));
    let mut rows =
        (file.transpose()?).map(|it| csv::WriterBuilder::new().has_headers(false).from_writer(it));
    let unwritten = |error: io::Error| unwritten(output.as_deref().unwrap_or(recording), &error);
    let mut replay = Replay::new(reader, watchdog).map_err(refuse)?;
    let (first, progress) = (replay.reader.scene.tick, Progress::doing("replaying", true));
    if let Some(rows) = &mut rows {
        let begun = (rows.write_record(HEADER.split(','))).and_then(|()| write_rows(rows, &replay));
        begun.map_err(|error| unwritten(error.into()))?;
    }
    while replay.advance().map_err(refuse)? {
        replay.reader.show_progress(&progress);
        if let Some(rows) = rows.as_mut().filter(|_| !replay.reader.scene.paused) {
            write_rows(rows, &replay).map_err(|error| unwritten(error.into()))?;
        }
    }
    drop(progress);
    if let Some(rows) = rows {
        let file = rows.into_inner().map_err(csv::IntoInnerError::into_error);
        file.and_then(StagedFile::commit).map_err(unwritten)?;
    }
    let scene = &replay.reader.scene;
    if replay.reader.is_cut_short() {
        warn_cut_short(scene.seconds);
    }
    if let Some(divergence) = &replay.divergence {
        let problem = Problem::new(format!("{divergence}; {}", replay.builds()));
        return Err(Failure::other(problem.in_file(recording)));
    }
    let (ticks, seconds) = (scene.tick - first, scene.seconds);
    report(
        output.as_deref(),
        &format!("{ticks} ticks ({seconds:.3} s) replay bit for bit"),
    )
}

fn write_rows(rows: &mut csv::Writer<StagedFile>, replay: &Replay) -> csv::Result<()> {
    let scene = &replay.reader.scene;
    let moving = (scene.bodies.values()).filter(|it| it.entry.motion() != Motion::Static);
    for (body, state) in moving.filter_map(|body| Some((body, replay.state(body)?))) {
        let (wrench, [x, y, z, w]): (_, [f64; 4]) =
            (scene.wrench_on(body), state.pose.rotation.coords.into());
        rows.serialize((
            scene.time,
            as_text(&body.entry.name),
            <[f64; 3]>::from(state.pose.translation.vector),
            [w, x, y, z],
            [wrench.force, wrench.torque].map(<[f64; 3]>::from),
            state.contacts,
            replay.spent.as_nanos() as f64 / 1e3,
        ))?;
    }
    Ok(())
}

/// An output file, which is never the recording nor anything named as one.
pub(super) fn create(output: &Path, recording: &Path) -> Result<StagedFile, Failure> {
    let refuse =
        |cause: String| Problem::new(format!("{cause}; choose another --output")).in_file(output);
    if is_same_file(recording, output) || output.extension().is_some_and(|it| it == "mcap") {
        return Err(refuse("is a recording's name, and those are never overwritten".into()).into());
    }
    Ok(
        StagedFile::create(output)
            .map_err(|error| refuse(format!("cannot be written: {error}")))?,
    )
}

pub(super) fn warn_cut_short(seconds: f64) {
    warn(&format!(
        "the recording was cut short, as by a kill or a full disk; it is whole up to {seconds:.3} s"
    ));
}

/// Prints a report, but not into the result.
pub(super) fn report(output: Option<&Path>, text: &str) -> Result<(), Failure> {
    match output.is_some_and(|it| it == "/dev/stdout" || it == "/dev/fd/1") {
        true => writeln!(io::stderr(), "{text}").map_err(Failure::other),
        false => print(text),
    }
}
