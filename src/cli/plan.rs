//! `tangere plan`: a way out for a part, or an order in which an assembly comes apart.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use tangere_engine::math::{Pose, Vector, pose};
use tangere_scene::import::{Problem, Progress, StagedFile};
use tangere_scene::scene::Scene;
use tangere_scene::simulation::{self, Quaternion, checked_pose};
use tangere_study::assembly::Assembly;
use tangere_study::plan::{NotFound, Planner, Step, Watch};

use super::path::NO_TISSUE;
use super::replay::report;
use super::simulate::{create, warn};
use super::{Failure, between, print, unwritten};
use crate::study::{assembly_of, describe_swing, explain, file_stem, join, label, write_path};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub(super) struct Arguments {
    /// The scene file (TOML).
    scene: PathBuf,
    /// The part to take out.
    #[arg(long, value_name = "NAME", group = "what")]
    body: Option<String>,
    /// Take out every dynamic body in turn or, with --body, those that must go before it and then it.
    #[arg(long, group = "what")]
    all: bool,
    /// A pose for the part to reach instead, in metres.
    #[arg(long, value_name = "X,Y,Z[,QW,QX,QY,QZ]", value_parser = goal, allow_hyphen_values = true)]
    #[arg(requires = "body", conflicts_with = "all")]
    to: Option<Goal>,
    /// A body that goes along with the part, such as a wrench; may be repeated.
    #[arg(long, value_name = "NAME", requires = "body")]
    with: Vec<String>,
    /// The margin to keep from everything, in metres, once the part has left its seat.
    #[arg(long, value_name = "M", default_value_t = 0.0)]
    #[arg(value_parser = between(0.0, 100.0), allow_negative_numbers = true)]
    min_clearance: f64,
    /// Where to write the path as a trace (CSV) or, with --all, the folder for the steps.
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// How long to search, after loading.
    #[arg(long, value_name = "N", default_value_t = 60.0)]
    #[arg(value_parser = between(0.001, 86_400.0), allow_negative_numbers = true)]
    seconds: f64,
    /// The same seed gives the same path.
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy)]
enum Goal {
    /// The part keeps its orientation.
    Position(Vector),
    Pose(Pose),
}

fn goal(text: &str) -> Result<Goal, String> {
    let numbers = text.split(',').map(|it| it.trim().parse::<f64>().ok());
    let checked = |pose| checked_pose(pose).map_err(|problem| problem.message);
    match numbers.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x, y, z]) => Ok(Goal::Position(
            checked(simulation::Pose::at([x, y, z]))?.translation.vector,
        )),
        Some(&[a, b, c, w, x, y, z]) => Ok(Goal::Pose(checked(simulation::Pose {
            position: [a, b, c],
            orientation: Quaternion { w, x, y, z },
        })?)),
        _ => Err("give three numbers or seven, such as 0,0,0.1".to_owned()),
    }
}

/// Ends a search at its time limit, and shows how much of that is gone.
struct Clock {
    start: Instant,
    seconds: f64,
    progress: Progress,
}

impl Watch for Clock {
    fn go_on(&self) -> bool {
        self.start.elapsed().as_secs_f64() < self.seconds
    }

    fn searched(&self, _poses: usize) {
        let spent = self.start.elapsed().as_millis() as usize;
        self.progress.show(spent, (1e3 * self.seconds) as usize);
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (scene, output) = (Scene::load(&arguments.scene)?, &arguments.output);
    let mut assembly = assembly_of(&scene);
    let part = (arguments.body.as_ref()).map(|name| join(&mut assembly, name, &arguments.with));
    let part = (part.transpose()).map_err(|cause| Problem::new(cause).in_file(&arguments.scene))?;
    if part.is_none() && !assembly.parts.values().any(|it| it.is_loose) {
        let message = "has no dynamic body to take out; write it with `tangere init --take-apart`";
        return Err(Problem::new(message).in_file(&arguments.scene).into());
    }
    if arguments.all && output.exists() && !output.is_dir() {
        let message = "is not a folder; choose another --output";
        return Err(Problem::new(message).in_file(output).into());
    }
    scene.check_apart()?;
    let file = (!arguments.all)
        .then(|| create(output, "--output", scene.files()))
        .transpose()?;
    scene.warnings().iter().for_each(|it| warn(it));
    if !scene.tissue().bodies.is_empty() {
        warn(NO_TISSUE);
    }
    let clock = Clock {
        start: Instant::now(),
        seconds: arguments.seconds,
        progress: Progress::doing("searching", true),
    };
    let planner = Planner::new(&assembly, arguments.min_clearance, arguments.seed, &clock);
    let swing = part
        .filter(|_| !arguments.with.is_empty())
        .and_then(|it| planner.swing(&[it]));
    let found = match part.filter(|_| !arguments.all) {
        Some(part) => {
            let goal = arguments.to.map(|goal| match goal {
                Goal::Position(position) => pose(position, assembly.parts[&part].pose.rotation),
                Goal::Pose(pose) => pose,
            });
            planner.find(&[part], goal).map(|step| vec![step])
        }
        None => planner.take_apart(part),
    };
    let seconds = clock.start.elapsed().as_secs_f64();
    drop(clock);
    if let Some(swing) = swing {
        report(Some(output), &describe_swing(&assembly, &swing))?;
    }
    let refuse = |failure: NotFound| {
        let remedy = match arguments.all {
            true => "allow more --seconds",
            false => "allow more --seconds, or add --all to take other parts off first",
        };
        Failure::other(format!(
            "{}; {remedy}",
            explain(&assembly, &failure, seconds)
        ))
    };
    let (steps, name) = (found.map_err(refuse)?, output.display());
    let Some(file) = file else {
        write_steps(&assembly, &steps, output).map_err(|error| unwritten(output, &error))?;
        let order = Vec::from_iter(steps.iter().map(|it| label(assembly.name(it.slot))));
        return print(&format!(
            "found an order in {seconds:.3} s, and wrote it to {name}: {}",
            order.join(", ")
        ));
    };
    write_step(&assembly, &steps[0], file).map_err(|error| unwritten(output, &error))?;
    let rows = steps[0].keyframes.len();
    report(
        Some(output),
        &format!("found a way in {seconds:.3} s, and wrote its {rows} rows to {name}"),
    )
}

fn write_step(assembly: &Assembly, step: &Step, mut file: StagedFile) -> io::Result<()> {
    write_path(assembly, step, &mut file)?;
    file.commit()
}

fn write_steps(assembly: &Assembly, steps: &[Step], folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut listed = Vec::new();
    for (step, number) in steps.iter().zip(1..) {
        let name = assembly.name(step.slot);
        let path = format!("{number:04}-{}.csv", file_stem(name));
        write_step(assembly, step, StagedFile::create(&folder.join(&path))?)?;
        listed.push(json!({ "body": name, "path": path }));
    }
    let mut order = StagedFile::create(&folder.join("order.json"))?;
    writeln!(order, "{:#}", json!({ "steps": listed }))?;
    order.commit()
}
