//! `tangere envelope`: the room that a part takes along a path, as a closed mesh.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use tangere_scene::import::{Problem, Progress, write_stl};
use tangere_study::envelope::{NoEnvelope, envelope, usual_tolerance};

use super::replay::report;
use super::{Failure, between, path, unwritten};
use crate::study::too_fine;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    path: path::Subject,
    /// The most that the mesh stands off the part, in metres [default: a fiftieth of the part's size].
    #[arg(long, value_name = "M", value_parser = between(1e-7, 10.0), allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Where to write the mesh, in metres.
    #[arg(long, short, value_name = "OUT.stl")]
    output: PathBuf,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let output = &arguments.output;
    if output
        .extension()
        .is_some_and(|it| !it.eq_ignore_ascii_case("stl"))
    {
        let message = "is no name for an STL file; end --output in .stl";
        return Err(Problem::new(message).in_file(output).into());
    }
    let studied = arguments.path.load()?;
    let mut file = studied.create(output, "--output")?;
    let (timeline, part) = (&studied.timeline, studied.part);
    let tolerance = arguments
        .tolerance
        .unwrap_or_else(|| usual_tolerance(timeline, part));
    let progress = Progress::doing("sweeping", true);
    let show = |share: f64| {
        progress.show((1e3 * share) as usize, 1000);
        true
    };
    let mesh = envelope(timeline, part, tolerance, &show).map_err(|refusal| match refusal {
        NoEnvelope::TooFine(enough) => Failure::input(too_fine(enough)),
        NoEnvelope::Stopped => Failure::other("the study was stopped"),
    })?;
    drop(progress);
    let mut buffered = BufWriter::new(&mut file);
    let written = write_stl(&mesh, &mut buffered).and_then(|()| buffered.flush());
    drop(buffered);
    (written.and_then(|()| file.commit())).map_err(|error| unwritten(output, &error))?;
    let (triangles, name) = (mesh.triangles.len(), output.display());
    let summary = format!(
        "wrote {name}: {triangles} triangles, in metres, at most {tolerance} m off the part"
    );
    report(Some(output), &summary)
}
