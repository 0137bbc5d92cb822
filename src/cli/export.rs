//! `tangere export`: a part's path in a recording, with its least clearance and peak force.

use std::path::{Path, PathBuf};

use tangere_proto::{Extreme, PathFormat, PathSummary};
use tangere_scene::import::{Problem, Progress, quoted};

use super::replay::{create, report, warn_cut_short};
use super::{Failure, between, unwritten};
use crate::recording::{ExportError, Reader, Study};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The recording (MCAP).
    recording: PathBuf,
    /// Where to write the path: .csv for a table, .glb or .gltf for an animation.
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Whose path [default: the only body that was held, or else the only one that can move].
    #[arg(long, value_name = "NAME")]
    body: Option<String>,
    /// Where the path begins, in seconds into the recording.
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    #[arg(value_parser = between(0.0, 1e9), allow_negative_numbers = true)]
    from: f64,
    /// Where it ends [default: with the recording].
    #[arg(long, value_name = "SECONDS")]
    #[arg(value_parser = between(0.0, 1e9), allow_negative_numbers = true)]
    to: Option<f64>,
    /// A body to leave out of the clearance, such as the table that the part lay on; may be repeated.
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments {
        recording, output, ..
    } = arguments;
    let study = Study {
        body: arguments.body.clone(),
        from: arguments.from,
        to: arguments.to.unwrap_or(f64::INFINITY),
        ignored: arguments.ignore.clone(),
        format: format(output)?,
    };
    let mut file = create(output, recording)?;
    let (progress, mut cut_short) = (Progress::doing("exporting", true), None);
    let mut watch = |reader: &Reader| {
        reader.show_progress(&progress);
        cut_short = reader.is_cut_short().then_some(reader.scene.seconds);
        Ok(())
    };
    let summary =
        (study.export(recording, &mut file, &mut watch)).map_err(|error| match error {
            ExportError::Input(problem) => problem.in_file(recording).into(),
            ExportError::Output(error) => unwritten(output, &error),
        })?;
    drop(progress);
    file.commit().map_err(|error| unwritten(output, &error))?;
    cut_short.into_iter().for_each(warn_cut_short);
    report(Some(output), &describe(&summary))
}

/// A pipe has no ending, and gets CSV.
fn format(output: &Path) -> Result<PathFormat, Failure> {
    let ending = (output.extension()).map(|it| it.to_string_lossy().to_lowercase());
    match ending.as_deref() {
        None | Some("csv") => Ok(PathFormat::Csv),
        Some("glb") => Ok(PathFormat::Glb),
        Some("gltf") => Ok(PathFormat::Gltf),
        Some(_) => {
            let advice =
                "is no kind of file that a path can be; end --output in .csv, .glb or .gltf";
            Err(Problem::new(advice).in_file(output).into())
        }
    }
}

fn describe(summary: &PathSummary) -> String {
    let name = |name: &str| quoted(&name.replace(char::is_control, " "));
    let clearance = match &summary.least_clearance {
        Some(Extreme {
            value,
            seconds,
            other,
        }) => {
            format!(
                "{:.4} mm at {seconds:.3} s, to {}",
                value * 1e3,
                name(other)
            )
        }
        None => "none: no other body counts".to_owned(),
    };
    let force = |peak: &Option<Extreme>| match peak {
        Some(peak) if peak.value > 0.0 => format!("{:.3} N at {:.3} s", peak.value, peak.seconds),
        _ => "none".to_owned(),
    };
    [
        format!("body                {}", name(&summary.body)),
        format!(
            "path                {:.1} mm in {:.3} s",
            summary.length * 1e3,
            summary.duration_seconds
        ),
        format!("least clearance     {clearance}"),
        format!("peak force on hand  {}", force(&summary.peak_force)),
        format!("peak contact force  {}", force(&summary.peak_contact_force)),
    ]
    .join("\n")
}
