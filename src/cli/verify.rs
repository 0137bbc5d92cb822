//! `tangere verify`: passes or fails a path, with each obstacle's least clearance.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};
use tangere_study::report::Report;
use tangere_study::verdict::{Obstacle, Verdict, millimetres};

use super::{Failure, between, path, print, unwritten};
use crate::study::label;

/// The obstacles that are printed beyond those that fail. The JSON and the report have all.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    path: path::Subject,
    /// The margin that the part must keep from everything, in metres.
    #[arg(long, value_name = "M", default_value_t = 0.0)]
    #[arg(value_parser = between(0.0, 100.0), allow_negative_numbers = true)]
    min_clearance: f64,
    /// Print JSON, in metres and seconds.
    #[arg(long)]
    json: bool,
    /// Where to write a report, with plots and pictures, that needs no server.
    #[arg(long, value_name = "OUT.html")]
    report: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let studied = arguments.path.load()?;
    let report = arguments.report.as_deref();
    let file = report
        .map(|path| studied.create(path, "--report"))
        .transpose()?;
    let verdict = Verdict::of(
        &studied.timeline,
        studied.part,
        arguments.min_clearance,
        &|| true,
    );
    let verdict = verdict.ok_or_else(|| Failure::other("the study was stopped"))?;
    if let Some((mut file, path)) = file.zip(report) {
        let source = studied.files[0]
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let report = Report {
            source: &source,
            forces: &studied.forces,
        };
        let page = report.html(&studied.timeline, &verdict);
        let written = file.write_all(page.as_bytes()).and_then(|()| file.commit());
        written.map_err(|error| unwritten(path, &error))?;
    }
    print(&match arguments.json {
        true => format!("{:#}", as_json(&verdict)),
        false => table(&verdict),
    })?;
    match verdict.passes() {
        true => Ok(()),
        false => Err(Failure::other(verdict.summary(label))),
    }
}

fn as_json(verdict: &Verdict) -> Value {
    let obstacle = |it: &Obstacle| {
        json!({
            "body": it.name,
            "clearance": it.clearance,
            "t": it.time,
            "place": it.points[1].as_slice(),
            "crosses": it.crosses,
            "seat": it.is_seat,
            "counts_from": it.counts_from,
            "fails": it.fails(verdict.margin),
        })
    };
    json!({
        "body": verdict.name,
        "passes": verdict.passes(),
        "min_clearance": verdict.margin,
        "obstacles": Vec::from_iter(verdict.obstacles.iter().map(obstacle)),
    })
}

fn table(verdict: &Verdict) -> String {
    let failing = verdict
        .obstacles
        .iter()
        .filter(|it| it.fails(verdict.margin))
        .count();
    let listed = verdict.obstacles.iter().take(failing + LISTED);
    let width = listed
        .clone()
        .fold(8, |most, it| label(&it.name).chars().count().max(most));
    let mut lines = vec![format!(
        "{:width$}  clearance, mm     t, s  place, mm",
        "obstacle"
    )];
    lines.extend(listed.map(|it| {
        let place = Vec::from_iter(it.points[1].iter().map(|it| format!("{:.1}", 1e3 * it)));
        let line = format!(
            "{:width$}  {:>13}  {:7.3}  {:26}  {}",
            label(&it.name),
            millimetres(it.clearance),
            it.time,
            place.join(", "),
            it.finding(verdict.margin),
        );
        line.trim_end().to_owned()
    }));
    if let Some(more @ 1..) = verdict.obstacles.len().checked_sub(failing + LISTED) {
        lines.push(format!("and {more} more, which --json lists"));
    }
    lines.extend((verdict.passes()).then(|| format!("pass: {}", verdict.summary(label))));
    lines.join("\n")
}
