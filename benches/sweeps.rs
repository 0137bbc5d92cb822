//! The tissue's swept tests on the queries of Wang, Ferguson, Schneider, Jiang, Attene and Panozzo
//! (2021), whose answers are exact. It fails if it misses a hit.

#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "support/timing.rs"]
mod timing;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use tangere_engine::math::Vector;
use tangere_engine::tissue::detection::{Kind, closest, first_contact};
use timing::{Stopwatch, print_table};

/// Each query is timed this often together, so that reading the clock does not count.
const REPEATS: usize = 20;
const KINDS: [(Kind, &str); 2] = [
    (Kind::VertexFace, "vertex-face"),
    (Kind::EdgeEdge, "edge-edge"),
];

#[derive(Parser)]
struct Arguments {
    /// Holds CSV files, at any depth, in folders named `vertex-face` and `edge-edge`.
    folder: Option<PathBuf>,
    /// The least separation to keep, in the queries' own units.
    #[arg(long, default_value_t = 0.0)]
    separation: f64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Query {
    from: [Vector; 4],
    to: [Vector; 4],
    is_hit: bool,
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flatten().flat_map(|it| files(&it.path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// A query is eight rows: three fractions, as numerator and denominator, and the answer.
fn read(path: &Path) -> Result<Vec<Query>, Box<dyn std::error::Error>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_path(path)?;
    let rows: Vec<[f64; 7]> = reader.deserialize().collect::<Result<_, _>>()?;
    let (queries, []) = rows.as_chunks::<8>() else {
        return Err("its rows do not come in eights".into());
    };
    let point = |row: &[f64; 7]| Vector::from_fn(|axis, _| row[2 * axis] / row[2 * axis + 1]);
    let query = |rows: &[[f64; 7]; 8]| Query {
        from: std::array::from_fn(|k| point(&rows[k])),
        to: std::array::from_fn(|k| point(&rows[4 + k])),
        is_hit: rows[0][6] != 0.0,
    };
    Ok(queries.iter().map(query).collect())
}

fn run(folder: &Path, separation: f64) -> Result<(), String> {
    let (mut rows, mut all_missed) = (Vec::new(), 0);
    for (kind, name) in KINDS {
        let mut queries = Vec::new();
        for path in files(folder) {
            let is_table = path.extension().is_some_and(|it| it == "csv");
            if is_table && path.parent().is_some_and(|it| it.ends_with(name)) {
                queries.extend(read(&path).map_err(|it| format!("{}: {it}", path.display()))?);
            }
        }
        if queries.is_empty() {
            return Err(format!("{} holds no {name}/*.csv", folder.display()));
        }
        let (mut stopwatch, mut hits, mut missed, mut false_alarms) =
            (Stopwatch::default(), 0, 0, 0);
        let mut widest = 0.0;
        for Query { from, to, is_hit } in &queries {
            let ask = |_| black_box(first_contact(kind, black_box(from), to, separation));
            let stop = stopwatch.time(|| (0..REPEATS).filter_map(ask).reduce(f64::min));
            let is_alarm = stop.is_some();
            if let (Some(stop), false) = (stop, is_hit) {
                let points = [0, 1, 2, 3].map(|k| from[k].lerp(&to[k], stop));
                widest = closest(kind, &points).distance.max(widest);
            }
            hits += usize::from(*is_hit);
            missed += usize::from(*is_hit && !is_alarm);
            false_alarms += usize::from(!is_hit && is_alarm);
        }
        let times = stopwatch.cpu;
        let [mean, p99, most] = [times.mean(), times.percentile(0.99), times.percentile(1.0)]
            .map(|it| it / REPEATS as f64);
        let count = queries.len();
        rows.push(format!("{name} | {count} | {hits} | {missed} | {false_alarms} | {widest:.1e} | {mean:.2} | {p99:.1} | {most:.1}"));
        all_missed += missed;
    }
    print_table(
        "Kind | Queries | Hits | Missed | False alarms | Their widest gap | Mean, µs | p99, µs | Most, µs",
        &rows,
    );
    match all_missed {
        0 => Ok(()),
        _ => Err(format!("{all_missed} hits were missed")),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let Some(folder) = &arguments.folder else {
        eprintln!(
            "skipped: give the queries' folder, as in `cargo bench --bench sweeps -- FOLDER`"
        );
        return ExitCode::SUCCESS;
    };
    if let Err(message) = run(folder, arguments.separation) {
        eprintln!("error: {message}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
