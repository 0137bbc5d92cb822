//! The tick on Faure's chain, ladder and lattice, beside a dense factorisation and conjugate
//! gradients. The exit status is 1 if a target is missed.

mod frame;
mod rivals;
#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "../support/timing.rs"]
mod timing;

use std::error::Error;
use std::process::ExitCode;

use frame::Frame;
use rivals::System;
use tangere::{Scene, Simulation};
use tangere_scene::simulation::contents;
use timing::{Stopwatch, print_table, verdict};

/// The frames take turns in this many blocks of this many ticks, so that all meet the same machine.
const BLOCKS: [usize; 2] = [10, 50];
/// A dense factorisation of more joints than this takes seconds.
const MOST_DENSE: usize = 600;

struct Case {
    frame: Frame,
    simulation: Simulation,
    ticks: Stopwatch,
}

impl Case {
    fn new(frame: Frame, solid: bool) -> Result<Self, Box<dyn Error>> {
        let simulation = Simulation::new(&Scene::parse(&frame.scene_text(solid)?, "frame.toml")?)?;
        Ok(Self {
            frame,
            simulation,
            ticks: Stopwatch::default(),
        })
    }

    fn play(&mut self, ticks: usize) -> Result<(), String> {
        let sound = (0..ticks).all(|_| {
            let tick = self.ticks.time(|| self.simulation.step());
            !(tick.exhausted || tick.rolled_back)
        });
        sound
            .then_some(())
            .ok_or(format!("{} was stopped short", self.frame.title))
    }

    /// The median times of the tick, its solver, the dense factorisation and conjugate gradients.
    fn medians(&mut self) -> Result<[f64; 4], String> {
        let (system, [mut ours, mut dense, mut conjugate]) =
            (System::new(&self.frame), <[Stopwatch; 3]>::default());
        let matrix = (self.frame.balls().len() <= MOST_DENSE).then(|| system.dense());
        for _ in 0..9 {
            ours.time(|| contents::solve_cold(&mut self.simulation))
                .ok_or("the solver had no room")?;
            conjugate
                .time(|| system.conjugate())
                .ok_or("conjugate gradients did not converge")?;
            if let Some(matrix) = matrix.clone() {
                dense
                    .time(|| system.cholesky(matrix))
                    .ok_or("the matrix could not be factored")?;
            }
        }
        Ok([&self.ticks, &ours, &dense, &conjugate].map(|it| it.cpu.percentile(0.5)))
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let frames = [
        Frame::chain(100),
        Frame::chain(1000),
        Frame::ladder(30),
        Frame::lattice(3),
        Frame::lattice(6),
        Frame::lattice(10),
    ];
    let mut cases = frames
        .into_iter()
        .map(|it| Case::new(it, false))
        .collect::<Result<Vec<_>, _>>()?;
    for _ in 0..BLOCKS[0] {
        cases.iter_mut().try_for_each(|case| case.play(BLOCKS[1]))?;
    }
    let medians = cases
        .iter_mut()
        .map(Case::medians)
        .collect::<Result<Vec<_>, _>>()?;
    let row = |(case, times): (&Case, &[f64; 4])| {
        let times = times.map(|it| {
            if it.is_nan() {
                String::new()
            } else {
                format!("{it:.0}")
            }
        });
        format!(
            "{} | {} | {} | {}",
            case.frame.title,
            case.frame.bars(),
            case.frame.balls().len(),
            times.join(" | ")
        )
    };
    let rows = Vec::from_iter(cases.iter().zip(&medians).map(row));
    print_table(
        "Median, µs of CPU time | Bars | Joints | Whole tick | Its solver | Dense Cholesky | Conjugate gradients",
        &rows,
    );

    let mut ladder = Case::new(Frame::ladder(10), true)?;
    ladder.play(3000)?;
    let slowest = ladder.ticks.cpu.percentile(0.99);
    let (growth, gain) = (medians[1][0] / medians[0][0], medians[2][2] / medians[2][1]);
    let targets = [
        (
            format!("A chain of 1,000, in chains of 100 | {growth:.1} | at most 12"),
            growth <= 12.0,
        ),
        (
            format!("Dense Cholesky on the ladder, over our solver | {gain:.1} | at least 10"),
            gain >= 10.0,
        ),
        (
            format!(
                "A ladder of 10 cells whose bars collide, p99 in µs | {slowest:.0} | under 500"
            ),
            slowest < 500.0,
        ),
    ];
    let rows = targets
        .each_ref()
        .map(|(row, met)| format!("{row}: {}", verdict(*met)));
    print_table(" | Measured | Target", &rows);
    Ok(ExitCode::from(u8::from(!targets.iter().all(|it| it.1))))
}
