//! Tangere beside parry and Rapier, in time and in correctness, as one table and one plot.
//!
//! Parry is asked about the poses that Tangere's bodies took. Rapier plays the same scene and trace.

mod crossing;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/suite/harness/mesh.rs"]
mod mesh;
mod plot;
mod queries;
mod rapier;
mod stage;
#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use crossing::Crossings;
use queries::Query;
use rapier::Settings;
use stage::{Recording, Stage};
use support::Outcome;
use support::case::Case;
use support::cases::{self, THREAD_SIDES};
use support::timing::{Times, print_table};

const TANGERE: &str = "Tangere, whole tick";
const RAPIER: &str = "Rapier, whole step";

#[derive(Parser)]
struct Arguments {
    /// The cases to run [default: all].
    #[arg(conflicts_with = "scene")]
    cases: Vec<Name>,
    /// A scene of your own, in place of the cases.
    #[arg(long, requires = "trace")]
    scene: Option<PathBuf>,
    /// Its hands' poses.
    #[arg(long, requires = "scene")]
    trace: Option<PathBuf>,
    /// The seconds after which a peer's row ends with the ticks that it has.
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    patience: u64,
    #[command(flatten)]
    settings: Settings,
    /// Where to write the plot.
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    Blobs,
    Peg,
    Nut,
    Face,
    Plate,
    Stir,
    Cubes,
}

impl Name {
    fn case(self) -> Case {
        match self {
            Self::Blobs => cases::blobs(),
            Self::Peg => cases::peg(),
            Self::Nut => cases::nut(THREAD_SIDES),
            Self::Face => cases::face(),
            Self::Plate => cases::plate(),
            Self::Stir => cases::stirring(0),
            Self::Cubes => cases::cubes(),
        }
    }
}

/// One engine on one scene.
struct Entry {
    engine: &'static str,
    times: Times,
    /// The cells on correctness, for an engine that moves bodies.
    soundness: String,
}

/// A scene's entries, Tangere's first.
struct Contest {
    title: String,
    entries: Vec<Entry>,
}

impl Contest {
    fn hold(title: &str, stage: &Stage, plate: bool, arguments: &Arguments) -> Outcome<Self> {
        eprintln!("timing {title}");
        let patience = Duration::from_secs(arguments.patience);
        let played = |engine, recording: &Recording| Entry {
            engine,
            times: recording.times.clone(),
            soundness: soundness(stage, recording, plate),
        };
        let (ours, mut settings) = (stage.play()?, arguments.settings);
        let mut entries = vec![
            played(TANGERE, &ours),
            played(RAPIER, &rapier::play(stage, settings, patience)),
        ];
        if plate {
            settings.soft_ccd = 0.0;
            entries.push(played(
                "Rapier, without soft CCD",
                &rapier::play(stage, settings, patience),
            ));
        }
        for query in Query::ALL {
            entries.push(Entry {
                engine: query.title(),
                times: query.time(stage, &ours, patience)?,
                soundness: " |  | ".into(),
            });
        }
        let title = title.to_owned();
        Ok(Self { title, entries })
    }

    fn rows(&self) -> impl Iterator<Item = String> {
        let percentiles = |entry: &Entry| [0.5, 0.99].map(|at| entry.times.percentile(at));
        let ours = percentiles(&self.entries[0]);
        self.entries.iter().map(move |entry| {
            let ([p50, p99], ticks) = (percentiles(entry), entry.times.0.len());
            let ratio = |ratio: f64| match ratio {
                ..1.0 => format!("**{ratio:.2}**"),
                ..10.0 => format!("{ratio:.1}"),
                _ => format!("{ratio:.0}"),
            };
            let (title, ratios) = match entry.engine {
                TANGERE => (&*self.title, String::new()),
                _ => ("", [p50 / ours[0], p99 / ours[1]].map(ratio).join(", ")),
            };
            let Entry {
                engine, soundness, ..
            } = entry;
            format!("{title} | {engine} | {ticks} | {p50:.0} | {p99:.0} | {ratios} | {soundness}")
        })
    }
}

/// The cells on correctness. With `plate`, the tool must stay above z = 0.
fn soundness(stage: &Stage, recording: &Recording, plate: bool) -> String {
    let Crossings {
        checked,
        crossed,
        deepest,
    } = Crossings::find(stage, recording);
    let sunk = |poses: &Vec<stage::Pose>| poses[stage.contents.tools[0].body].translation.z < 0.0;
    let fate = match plate.then(|| recording.poses.iter().any(sunk)) {
        Some(true) => ", **went through**",
        Some(false) => ", held",
        None => "",
    };
    let (deepest, lag) = (deepest * 1e6, stage.lag(recording) * 1e3);
    format!("{crossed} of {checked} | {deepest:.0}{fate} | {lag:.1}")
}

fn main() -> Outcome<()> {
    let arguments = Arguments::parse();
    let mut contests = Vec::new();
    if let (Some(scene), Some(trace)) = (&arguments.scene, &arguments.trace) {
        let stage = Stage::load(scene, trace, 0.0)?;
        contests.push(Contest::hold("Your scene", &stage, false, &arguments)?);
    } else {
        let chosen = |name: &&Name| arguments.cases.is_empty() || arguments.cases.contains(name);
        for &name in Name::value_variants().iter().filter(chosen) {
            let (case, folder) = (name.case(), tempfile::tempdir()?);
            let scene = case.write(folder.path())?;
            let stage = Stage::load(&scene, &scene.with_file_name("trace.csv"), case.timed[0])?;
            contests.push(Contest::hold(
                case.title,
                &stage,
                name == Name::Plate,
                &arguments,
            )?);
        }
    }
    print_table(
        "Scene | Engine | Ticks timed | p50, µs | p99, µs | Times Tangere's (bold: we lose) \
         | Poses crossed | Deepest, µm | Furthest from the hand, mm",
        &Vec::from_iter(contests.iter().flat_map(Contest::rows)),
    );
    if let Some(path) = &arguments.plot {
        std::fs::write(path, plot::svg(&contests))?;
    }
    Ok(())
}
