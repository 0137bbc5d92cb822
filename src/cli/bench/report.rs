//! The benchmark's report: its verdict, figures and advice.

use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;
use tangere_engine::collision::InstructionSet;
use tangere_engine::world::BodyId;
use tangere_scene::import::quoted;
use tangere_scene::scene::Scene;
use tangere_scene::simulation::RATES;

use super::stages::Stages;
use super::tally::{Percentiles, Tally};

/// The share of ticks that may be stopped short, as it is the share that may overrun.
const TOLERATED: f64 = 0.01;
/// A tool that touches in fewer of the ticks has hardly been tried.
const IDLE: f64 = 0.1;
/// The share of a period above which a tick leaves little room.
const TIGHT: f64 = 0.7;
const PAIRS_LISTED: usize = 5;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    holds: bool,
    rate_hz: f64,
    instruction_set: &'static str,
    motion: &'static str,
    ticks: u64,
    exhausted_ticks: u64,
    rolled_back_ticks: u64,
    cpu_us: Percentiles,
    wall_us: Percentiles,
    wake_lateness_us: Option<Percentiles>,
    tissue_cpu_us: Option<Percentiles>,
    stages: Stages,
    heaviest_tick: Stages,
    tools: Vec<ToolUse<'a>>,
    pairs: Vec<PairCost<'a>>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct ToolUse<'a> {
    name: &'a str,
    /// The share of ticks in which it bore on something.
    touching: f64,
}

#[derive(Serialize)]
struct PairCost<'a> {
    bodies: [&'a str; 2],
    triangles: [usize; 2],
    /// Of all collision work.
    share: f64,
}

impl<'a> Report<'a> {
    pub(super) fn new(scene: &'a Scene, tally: &Tally, rate: f64, traced: bool) -> Self {
        let mut pairs = Vec::from_iter(&tally.work);
        pairs.sort_by_key(|&(_, work)| Reverse(work));
        let all_work = tally.work.values().sum::<u64>() as f64;
        let triangles = |body: BodyId| scene.model().bodies[body.0].shape.mesh().triangles.len();
        let cost = |(bodies, &work): (&[BodyId; 2], &u64)| PairCost {
            bodies: bodies.map(|body| scene.body_name(body)),
            triangles: bodies.map(triangles),
            share: work as f64 / all_work,
        };
        let tools = (scene.tools().iter().zip(&tally.touching)).map(|(tool, &ticks)| ToolUse {
            name: &tool.name,
            touching: ticks as f64 / tally.ticks as f64,
        });
        let mut report = Self {
            holds: false,
            rate_hz: rate,
            instruction_set: InstructionSet::detect().name(),
            motion: if traced { "trace" } else { "probing" },
            ticks: tally.ticks,
            exhausted_ticks: tally.exhausted,
            rolled_back_ticks: tally.rolled_back,
            cpu_us: tally.cpu.percentiles(),
            wall_us: tally.wall.percentiles(),
            wake_lateness_us: (!tally.lateness.is_empty()).then(|| tally.lateness.percentiles()),
            tissue_cpu_us: (!tally.tissue.is_empty()).then(|| tally.tissue.percentiles()),
            stages: Stages::new(&tally.stages, tally.ticks),
            heaviest_tick: Stages::new(&tally.heaviest, 1),
            tools: tools.collect(),
            pairs: pairs.into_iter().take(PAIRS_LISTED).map(cost).collect(),
            advice: Vec::new(),
        };
        report.holds = report.load() <= 1.0 && !report.is_stopped_short();
        report.advise_on_the_scene();
        if (report.tissue_cpu_us).is_some_and(|it| it.p50 > 1e6 * tally.tissue_period) {
            report.advice.push(
                "Most tissue steps take longer than they stand for, so tissue moves in slow \
                 motion. Use a coarser mesh, or a lower `resolution` or `tissue_rate`."
                    .into(),
            );
        }
        report.advise_on_the_run();
        report
    }

    /// In µs.
    fn period(&self) -> f64 {
        1e6 / self.rate_hz
    }

    /// The share of a period that 99% of ticks stay within.
    fn load(&self) -> f64 {
        self.cpu_us.p99 / self.period()
    }

    fn is_stopped_short(&self) -> bool {
        self.exhausted_ticks as f64 > TOLERATED * self.ticks as f64
    }

    fn advise_on_the_scene(&mut self) {
        if self.is_stopped_short() {
            self.advice.push(
                "Many ticks ran out of budget and stopped a body short, so it lags. Move more \
                 slowly, or lighten the contact."
                    .into(),
            );
        }
        if !self.holds || self.load() > TIGHT {
            self.advice.push(match self.pairs.first() {
                Some(pair) if pair.share >= 0.3 => format!(
                    "Mesh {} more coarsely where they meet: fewer `sides`, or a looser tolerance \
                     on export.",
                    pair.names()
                ),
                _ => "No one pair dominates. Have fewer bodies move at once, and make static \
                      those that need not."
                    .into(),
            });
        }
        let slower = (0.8e6 / self.cpu_us.p99 / 100.0).floor() * 100.0;
        if self.load() > 1.0 && RATES.contains(&slower) {
            self.advice.push(format!("Or try --rate {slower}."));
        }
        if self.rolled_back_ticks > 0 {
            let advice = "Some states were not finite. Check the masses and gains.";
            self.advice.push(advice.into());
        }
    }

    fn advise_on_the_run(&mut self) {
        if self.tools.is_empty() {
            let advice = "The scene has no [[tool]], so only its own motion was timed.";
            self.advice.push(advice.into());
        }
        for tool in self.tools.iter().filter(|tool| tool.touching < IDLE) {
            self.advice.push(format!(
                "The tool {} hardly touched anything, so real use will cost more. Give a --trace \
                 that brings it into contact.",
                quoted(tool.name)
            ));
        }
        let late = self.wake_lateness_us.map_or(0.0, |lateness| lateness.p99);
        if late.max(self.wall_us.p99 - self.cpu_us.p99) > self.period() / 2.0 {
            self.advice.push(
                "This machine kept the thread waiting for over half a period, which loses ticks \
                 in any scene. Stop other work, and let `tangere serve` have real-time priority."
                    .into(),
            );
        }
        if cfg!(debug_assertions) {
            let advice = "This is a debug build. One made with --release is faster.";
            self.advice.push(advice.into());
        }
    }
}

impl PairCost<'_> {
    fn names(&self) -> String {
        self.bodies.map(quoted).join(" and ")
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "The scene {} {} Hz here: 99% of ticks take at most {:.0} µs of their {:.0} µs.\n",
            if self.holds { "holds" } else { "does not hold" },
            self.rate_hz,
            self.cpu_us.p99,
            self.period()
        )?;
        writeln!(out, "µs                    p50      p99    p99.9  longest")?;
        let rows = [
            ("tick, CPU time", Some(self.cpu_us)),
            ("tick, wall time", Some(self.wall_us)),
            ("wake lateness", self.wake_lateness_us),
            ("tissue, CPU time", self.tissue_cpu_us),
        ];
        for (title, row) in rows {
            if let Some(Percentiles {
                p50,
                p99,
                p999,
                max,
            }) = row
            {
                writeln!(out, "{title:<16}{p50:>9.0}{p99:>9.0}{p999:>9.0}{max:>9.0}")?;
            }
        }
        writeln!(out, "\n{}", Stages::HEADING)?;
        writeln!(out, "{:<16}{}", "all ticks", self.stages)?;
        writeln!(out, "{:<16}{}", "heaviest tick", self.heaviest_tick)?;
        write!(
            out,
            "\n{} ticks, {} of them out of budget. Motion: {}. Instruction set: {}.",
            self.ticks, self.exhausted_ticks, self.motion, self.instruction_set
        )?;
        for ToolUse { name, touching } in &self.tools {
            let (name, percent) = (quoted(name), 100.0 * touching);
            write!(
                out,
                "\nThe tool {name} was in contact for {percent:.0}% of them."
            )?;
        }
        if !self.pairs.is_empty() {
            write!(out, "\n\nCollision work:")?;
        }
        for pair in &self.pairs {
            let (percent, names, [first, second]) =
                (100.0 * pair.share, pair.names(), pair.triangles);
            write!(
                out,
                "\n{percent:>5.0}%  {names} ({first} and {second} triangles)"
            )?;
        }
        if !self.advice.is_empty() {
            write!(out, "\n\nAdvice:\n- {}", self.advice.join("\n- "))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The report on 1,000 made-up ticks at 1 kHz, of which so many take 1.2 ms and so many are
    /// stopped short.
    fn judge(slow: u64, exhausted: u64, lateness: u64) -> String {
        let scene = Scene::built_in();
        let mut tally = Tally::new(&scene);
        (tally.ticks, tally.exhausted, tally.touching) = (1000, exhausted, vec![900]);
        tally.work.insert([BodyId(0), BodyId(1)], 1);
        for tick in 0..1000 {
            let time = Duration::from_micros(if tick < slow { 1200 } else { 100 });
            tally.cpu.record(time);
            tally.wall.record(time);
            tally.lateness.record(Duration::from_micros(lateness));
        }
        Report::new(&scene, &tally, 1000.0, false).to_string()
    }

    #[test]
    fn slow_tissue_gets_advice_and_does_not_change_the_verdict() {
        let scene = Scene::built_in();
        for (milliseconds, is_slow) in [(9, false), (11, true)] {
            let mut tally = Tally::new(&scene);
            (tally.ticks, tally.tissue_period) = (1, 0.01);
            tally.cpu.record(Duration::from_micros(100));
            tally.tissue.record(Duration::from_millis(milliseconds));
            let report = Report::new(&scene, &tally, 1000.0, false);
            assert!(report.holds && report.to_string().contains("slow motion") == is_slow);
        }
    }

    #[test]
    fn the_verdict_allows_one_tick_in_a_hundred_and_the_advice_fits_the_cause() {
        let phrases = [
            "not hold",
            "Mesh `block` and `peg`",
            "--rate 600",
            "so it lags",
            "waiting",
        ];
        let said = |text: String| phrases.map(|phrase| u8::from(text.contains(phrase)));
        assert_eq!(said(judge(9, 10, 50)), [0, 0, 0, 0, 0]);
        assert_eq!(said(judge(11, 0, 50)), [1, 1, 1, 0, 0]);
        assert_eq!(said(judge(0, 11, 50)), [1, 1, 0, 1, 0]);
        assert_eq!(said(judge(0, 0, 800)), [0, 0, 0, 0, 1]);
    }
}
