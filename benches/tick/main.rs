//! The time of the whole tick on generated scenes, as Markdown tables.
//!
//! The exit status is 1 if a target is missed, or if a case did not do what it claims.

mod loading;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/harness/mesh.rs"]
mod mesh;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/harness/mesh_formats.rs"]
mod mesh_formats;
mod run;
#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use run::Run;
use support::Outcome;
use support::case::Case;
use support::cases::{self, THREAD_SIDES};
use support::timing::{print_table, verdict};

const FRICTION: f64 = 0.2;
const PERIOD_US: f64 = 1000.0;

#[derive(Parser)]
struct Arguments {
    /// The cases to run [default: all].
    cases: Vec<Name>,
    /// Time nothing, but write each case's scene, meshes and trace to FOLDER/CASE, and those of
    /// its variant to FOLDER/CASE-variant.
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Name {
    Blobs,
    Peg,
    Nut,
    Tremble,
    Face,
    Stir,
    Net,
    Fixed,
    Load,
}

/// A case, and a variant of it whose mean tick may be at most `target` times as long.
struct Comparison {
    cases: [Case; 2],
    labels: [&'static str; 2],
    target: f64,
}

impl Name {
    fn comparison(self) -> Option<Comparison> {
        let rubbing = |case: fn() -> Case| Comparison {
            cases: [case(), case().with_friction(FRICTION)],
            labels: ["", ", with friction"],
            target: 1.5,
        };
        let crowding = |cases, labels| Comparison {
            cases,
            labels,
            target: 1.1,
        };
        Some(match self {
            Self::Blobs => rubbing(cases::blobs),
            Self::Peg => rubbing(cases::peg),
            Self::Nut => rubbing(|| cases::nut(THREAD_SIDES)),
            Self::Tremble => rubbing(|| cases::trembling_nut(THREAD_SIDES)),
            Self::Face => rubbing(cases::face),
            Self::Stir => crowding([0, 500].map(cases::stirring), ["", ", among 500 asleep"]),
            Self::Net => rubbing(cases::net),
            Self::Fixed => crowding(
                [8, 1000].map(cases::peg_among),
                [", among 8 fixed parts", ", among 1,000"],
            ),
            Self::Load => return None,
        })
    }
}

#[derive(Default)]
struct Report {
    ticks: Vec<String>,
    ratios: Vec<String>,
    notes: Vec<String>,
    failed: bool,
}

impl Report {
    fn add(&mut self, comparison: Comparison) -> Outcome<()> {
        let (labels, target) = (comparison.labels, comparison.target);
        let runs = Run::side_by_side(comparison.cases)?;
        let title = runs[0].case.title;
        for (run, label) in runs.iter().zip(labels) {
            self.add_run(&format!("{title}{label}"), run);
        }
        let [plain, variant] = runs.map(|run| run.stopwatch.cpu);
        let [p50, p99] = [0.5, 0.99].map(|at| variant.percentile(at) / plain.percentile(at));
        let mean = variant.mean() / plain.mean();
        self.failed |= mean > target;
        self.ratios.push(format!(
            "{title}{} | {mean:.2} | {p50:.2} | {p99:.2} | {target}: {}",
            labels[1],
            verdict(mean <= target)
        ));
        Ok(())
    }

    fn add_run(&mut self, title: &str, run: &Run) {
        let [p50, p99, p999] = [0.5, 0.99, 0.999].map(|at| run.stopwatch.cpu.percentile(at));
        let faults = run.faults();
        self.failed |= p99 >= PERIOD_US || !faults.is_empty();
        self.ticks.push(format!(
            "{title} | {p50:.0} | {p99:.0} | {p999:.0} | {:.0} | {} | {:.1} | {}",
            run.stopwatch.wall.percentile(0.99),
            run.exhausted,
            run.lag[0] * 1e3,
            if faults.is_empty() {
                verdict(p99 < PERIOD_US)
            } else {
                "**void**"
            }
        ));
        let awake = run.awake();
        let awake = (awake > 0.0).then(|| format!("{awake:.1} parts were awake on average"));
        let notes = awake.into_iter().chain(faults);
        (self.notes).extend(notes.map(|note| format!("- {title}: {note}.\n")));
    }

    fn print(&self) {
        print_table(
            "Tick, µs of CPU time | p50 | p99 | p99.9 | Wall p99 | Exhausted ticks \
             | Furthest from the hand, mm | Target: p99 under 1 ms",
            &self.ticks,
        );
        print_table(
            "Times the plain case | Mean | p50 | p99 | Target for the mean",
            &self.ratios,
        );
        if !self.notes.is_empty() {
            println!("{}", self.notes.concat());
        }
    }
}

fn main() -> Outcome<ExitCode> {
    let arguments = Arguments::parse();
    let names = match arguments.cases.as_slice() {
        [] => Name::value_variants(),
        names => names,
    };
    let mut report = Report::default();
    for name in names {
        let label = format!("{name:?}").to_lowercase();
        match (name.comparison(), &arguments.write) {
            (Some(comparison), Some(folder)) => {
                for (case, suffix) in comparison.cases.iter().zip(["", "-variant"]) {
                    let path = case.write(&folder.join(format!("{label}{suffix}")))?;
                    println!("{}", path.display());
                }
            }
            (Some(comparison), None) => {
                eprintln!("timing {label}");
                report.add(comparison)?;
            }
            (None, _) => {}
        }
    }
    report.print();
    if arguments.write.is_none() && names.contains(&Name::Load) {
        eprintln!("timing load");
        report.failed |= !loading::measure()?;
    }
    Ok(ExitCode::from(u8::from(report.failed)))
}
