//! `tangere bench`: whether a scene holds its rate on this machine, and what costs most.

mod probe;
mod report;
mod stages;
mod tally;

use std::path::PathBuf;
use std::time::Duration;

use cpu_time::ThreadTime;
use tangere_scene::import::Progress;
use tangere_scene::scene::{DEFAULT_RATE, Scene};
use tangere_scene::simulation::{Simulation, Trace};

use self::probe::Probe;
use self::report::Report;
use self::tally::Tally;
use super::simulate::warn;
use super::{Failure, between};
use crate::threads::{Placement, now, sleep_until};

const DEFAULT_SECONDS: f64 = 5.0;
/// Enough ticks, at any rate, for a 99th percentile to mean something.
const LEAST_SECONDS: f64 = 0.2;
const MOST_SECONDS: f64 = 3600.0;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The scene file (TOML), or a mesh file [default: the built-in peg and bore].
    scene: Option<PathBuf>,
    /// The hands' poses, as for `simulate` [default: each tool presses and rubs on what is near].
    #[arg(long, value_name = "IN.csv")]
    trace: Option<PathBuf>,
    /// How long to run [default: the length of the trace, or else 5].
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = between(LEAST_SECONDS, MOST_SECONDS))]
    seconds: Option<f64>,
    /// The ticks a second to hold, from 500 to 5000.
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE)]
    rate: f64,
    /// Chooses among built-in motions.
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "trace")]
    seed: u64,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let scene = (arguments.scene.as_ref()).map_or_else(|| Ok(Scene::built_in()), Scene::load)?;
    let trace = (arguments.trace.as_deref())
        .map(|path| Trace::load(path, &scene))
        .transpose()?;
    let mut simulation = Simulation::with_rate(&scene, arguments.rate)?;
    let length = trace.as_ref().map_or(DEFAULT_SECONDS, |it| it.duration);
    let seconds = (arguments.seconds).unwrap_or(length.clamp(LEAST_SECONDS, MOST_SECONDS));
    let ticks = (seconds * arguments.rate).round() as u64;
    let tally = match &trace {
        Some(trace) => {
            trace.warning.iter().for_each(|warning| warn(warning));
            play(&scene, &mut simulation, ticks, |simulation| {
                let end = simulation.time() + simulation.rate().recip();
                trace.drive(simulation, end)
            })
        }
        None => {
            let probe = |tool| Probe::new(&scene, tool, arguments.seed);
            let mut probes = Vec::from_iter(scene.tools().iter().map(probe));
            play(&scene, &mut simulation, ticks, |simulation| {
                probes.iter_mut().try_for_each(|probe| {
                    let (tool, pose) = probe.advance(simulation);
                    simulation.set_hand(tool, pose)
                })
            })
        }
    }?;
    let report = Report::new(&scene, &tally, arguments.rate, trace.is_some());
    super::print(&match arguments.json {
        true => serde_json::to_string(&report).map_err(Failure::other)?,
        false => report.to_string(),
    })
}

/// Sleeps between ticks as the server does, since caches and clocks cool meanwhile.
fn play(
    scene: &Scene,
    simulation: &mut Simulation,
    ticks: u64,
    mut move_hands: impl FnMut(&mut Simulation) -> Result<(), tangere_common::InputError>,
) -> Result<Tally, Failure> {
    Placement::default().claim();
    let period = Duration::from_secs_f64(simulation.rate().recip());
    let (mut tally, progress) = (Tally::new(scene), Progress::doing("timing", true));
    let mut deadline = now();
    for done in 0..ticks {
        move_hands(simulation)?;
        deadline += period;
        if now() < deadline {
            sleep_until(deadline);
            tally.lateness.record(now().saturating_sub(deadline));
        }
        let (cpu, began) = (ThreadTime::now(), now());
        let tick = simulation.tick();
        tally.wall.record(now().saturating_sub(began));
        tally.cpu.record(cpu.elapsed());
        tally.count(scene, simulation, tick);
        let cpu = ThreadTime::now();
        if let Some(seconds) = simulation.step_tissue() {
            tally.tissue.record(cpu.elapsed());
            tally.tissue_period = seconds;
        }
        // Lost time is not made up in a burst.
        deadline = deadline.max(began - period / 2);
        progress.show(done as usize, ticks as usize);
    }
    Ok(tally)
}
