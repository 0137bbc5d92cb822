//! `tangere episodes`: a recording's demonstrations, as a table at a steady rate.

use std::path::PathBuf;

use tangere_scene::import::Progress;

use super::replay::{create, report};
use super::{Failure, between, unwritten};
use crate::recording::{Episodes, ExportError, Reader};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The recording (MCAP).
    recording: PathBuf,
    /// Where to write the table (CSV).
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Rows a second.
    #[arg(long, value_name = "HZ", default_value_t = 30.0, value_parser = between(1.0, 1000.0))]
    rate: f64,
    /// The tool that the operator held [default: the only one].
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// A body whose pose to give; may be repeated [default: all that move, if there are at most 32].
    #[arg(long = "body", value_name = "NAME")]
    bodies: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments {
        recording, output, ..
    } = arguments;
    let episodes = Episodes {
        tool: arguments.tool.clone(),
        bodies: arguments.bodies.clone(),
        rate: arguments.rate,
    };
    let reader = Reader::open(recording).map_err(|it| it.in_file(recording))?;
    let (mut file, progress) = (
        create(output, recording)?,
        Progress::doing("exporting", true),
    );
    let counts = episodes.export(reader, &mut file, |it| it.show_progress(&progress));
    let counts = counts.map_err(|error| match error {
        ExportError::Input(problem) => problem.in_file(recording).into(),
        ExportError::Output(error) => unwritten(output, &error),
    })?;
    drop(progress);
    file.commit().map_err(|error| unwritten(output, &error))?;
    let (succeeded, failed, abandoned) = (counts.succeeded, counts.failed, counts.abandoned);
    report(
        Some(output),
        &format!(
            "episodes: {succeeded} succeeded, {failed} failed, and {abandoned} left out as unfinished"
        ),
    )
}
