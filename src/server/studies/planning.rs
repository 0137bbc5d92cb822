//! One `Plan` call.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tangere_engine::world::MAX_BODIES;
use tangere_proto::{self as proto, PlanOutcome, PlanProgress, PlanRequest, PlanStep, within};
use tangere_study::assembly::Assembly;
use tangere_study::plan::{Planner, Step, Watch};
use tonic::Status;

use crate::server::locked;
use crate::server::transport::replies::BlockingSender;
use crate::study::{explain, join};

const USUAL_SECONDS: f64 = 60.0;
const MOST_SECONDS: f64 = 600.0;
const REPORT_EVERY: Duration = Duration::from_millis(200);

/// Ends a plan at its deadline or with its call, and streams its progress.
struct Reporter<'a> {
    assembly: &'a Assembly,
    stream: &'a BlockingSender<PlanProgress>,
    deadline: Instant,
    /// With when it is next due.
    progress: Mutex<(PlanProgress, Instant)>,
}

impl Reporter<'_> {
    fn update(&self, change: impl FnOnce(&mut PlanProgress)) {
        let (progress, due) = &mut *locked(&self.progress);
        change(progress);
        if Instant::now() >= *due {
            *due = Instant::now() + REPORT_EVERY;
            // A client that is behind misses some progress, and does not hold up the work.
            _ = self.stream.sender.try_send(Ok(progress.clone()));
        }
    }
}

impl Watch for Reporter<'_> {
    fn go_on(&self) -> bool {
        Instant::now() < self.deadline && !self.stream.sender.is_closed()
    }

    fn begun(&self, slot: usize, [done, total]: [usize; 2]) {
        let body = self.assembly.name(slot).to_owned();
        self.update(|it| {
            (it.body, it.done, it.total, it.poses) = (body, done as u32, total as u32, 0)
        });
    }

    fn searched(&self, poses: usize) {
        self.update(|it| it.poses = poses as u64);
    }
}

pub(super) fn plan(
    mut assembly: Assembly,
    asked: &PlanRequest,
    stream: &BlockingSender<PlanProgress>,
) -> Result<(), Status> {
    proto::at_most("with", asked.with.len(), MAX_BODIES)?;
    let margin = within("min_clearance", asked.min_clearance, 0.0, 100.0)?;
    let seconds = match asked.seconds {
        0.0 => USUAL_SECONDS,
        seconds => within("seconds", seconds, 0.001, MOST_SECONDS)?,
    };
    let goal = asked.goal.map(|it| it.checked()).transpose()?;
    let part = (!asked.body.is_empty()).then(|| join(&mut assembly, &asked.body, &asked.with));
    let part = part.transpose().map_err(Status::not_found)?;
    if goal.is_some() && (part.is_none() || asked.clear_way) {
        return Err(Status::invalid_argument(
            "a `goal` goes with a `body`, and without `clear_way`",
        ));
    }
    let start = Instant::now();
    let reporter = Reporter {
        assembly: &assembly,
        stream,
        deadline: start + Duration::from_secs_f64(seconds),
        progress: Mutex::new((PlanProgress::default(), start)),
    };
    let planner = Planner::new(&assembly, margin, asked.seed, &reporter);
    let swing = part
        .filter(|_| !asked.with.is_empty())
        .and_then(|it| planner.swing(&[it]));
    let mut outcome = PlanOutcome {
        swing: swing.map(|it| it.angle()),
        ..PlanOutcome::default()
    };
    let found = match part.filter(|_| !asked.clear_way) {
        Some(part) => planner.find(&[part], goal).map(|step| vec![step]),
        None => planner.take_apart(part),
    };
    let steps = found.unwrap_or_else(|failure| {
        outcome.failure = explain(&assembly, &failure, start.elapsed().as_secs_f64());
        for (part, blockers) in &failure.stuck {
            outcome
                .blockers
                .extend(blockers.iter().map(|it| proto::Blocker {
                    body: assembly.name(*part).to_owned(),
                    obstacle: assembly.name(it.slot).to_owned(),
                    place: Some(it.place.into()),
                }));
        }
        failure.steps
    });
    let message =
        |Step { slot, keyframes }| PlanStep {
            body: assembly.name(slot).to_owned(),
            keyframes: Vec::from_iter(keyframes.into_iter().map(|(seconds, pose)| {
                proto::Keyframe {
                    seconds,
                    pose: Some(pose.into()),
                }
            })),
        };
    outcome.steps = steps.into_iter().map(message).collect();
    let progress = locked(&reporter.progress).0.clone();
    stream.send(PlanProgress {
        outcome: Some(outcome),
        ..progress
    })
}
