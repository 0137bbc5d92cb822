//! One `StudyPath` call.

use std::io;
use std::path::Path;

use tangere_engine::world::MAX_BODIES;
use tangere_proto::{self as proto, PlanStep, StudyChunk, StudyFile, StudyPathRequest, within};
use tangere_scene::import::write_stl;
use tangere_study::assembly::Assembly;
use tangere_study::envelope::{NoEnvelope, envelope, usual_tolerance};
use tangere_study::plan::Step;
use tangere_study::report::Report;
use tangere_study::timeline::{Keyframe, Timeline};
use tangere_study::verdict::Verdict;
use tonic::Status;

use crate::recording::{ExportError, Reader, Stretch};
use crate::server::recordings::service::refusal;
use crate::server::transport::replies::BlockingSender;
use crate::study::{file_stem, join, label, slot, too_fine, write_path};

const MAX_KEYFRAMES: usize = 20_000;

fn cancelled() -> Status {
    Status::cancelled("the call has ended")
}

fn keyframes(step: &PlanStep) -> Result<Vec<Keyframe>, Status> {
    proto::at_most("step.keyframes", step.keyframes.len(), MAX_KEYFRAMES)?;
    let mut earliest = 0.0;
    let read = |it: &proto::Keyframe| {
        earliest = within("step.keyframes.seconds", it.seconds, earliest, 1e9)?;
        Ok((earliest, it.pose.unwrap_or_default().checked()?))
    };
    match step.keyframes.is_empty() {
        true => Err(Status::invalid_argument(
            "give `step.keyframes`, or name a `recording`",
        )),
        false => step.keyframes.iter().map(read).collect(),
    }
}

/// The path through the scene as it stands.
fn planned(
    mut assembly: Assembly,
    step: &PlanStep,
    asked: &StudyPathRequest,
) -> Result<Timeline, Status> {
    proto::at_most("gone", asked.gone.len() + asked.with.len(), MAX_BODIES)?;
    let part = join(&mut assembly, &step.body, &asked.with).map_err(Status::not_found)?;
    let gone = asked.gone.iter().map(|name| slot(&assembly, name));
    let gone = gone
        .collect::<Result<Vec<_>, _>>()
        .map_err(Status::not_found)?;
    let moving = assembly.with_welded(&[part]);
    for slot in assembly
        .with_welded(&gone)
        .iter()
        .filter(|it| !moving.contains(it))
    {
        assembly.parts.remove(slot);
    }
    Ok(Timeline::of_paths(
        assembly,
        [(part, keyframes(step)?)].into(),
    ))
}

pub(super) fn judge(
    assembly: Assembly,
    recording: Option<&Path>,
    asked: &StudyPathRequest,
    stream: &BlockingSender<StudyChunk>,
) -> Result<(), Status> {
    let (step, go_on) = (asked.step.clone().unwrap_or_default(), || {
        !stream.sender.is_closed()
    });
    let margin = within("min_clearance", asked.min_clearance, 0.0, 100.0)?;
    let tolerance = asked
        .tolerance
        .map(|it| within("tolerance", it, 1e-7, 10.0))
        .transpose()?;
    let file = proto::known::<StudyFile>("file", asked.file)?;
    let (timeline, forces, source) = match recording {
        None => (
            planned(assembly, &step, asked)?,
            Vec::new(),
            "a plan".to_owned(),
        ),
        Some(path) => {
            let stretch = Stretch {
                body: &step.body,
                span: [0.0, f64::INFINITY],
                interval: 0.0,
            };
            let mut watch = |_: &Reader| {
                go_on()
                    .then_some(())
                    .ok_or(io::ErrorKind::BrokenPipe.into())
            };
            let recorded = stretch
                .read(path, &mut watch)
                .map_err(|error| match error {
                    ExportError::Input(problem) => refusal(&asked.recording, problem),
                    ExportError::Output(_) => cancelled(),
                })?;
            (
                recorded.timeline,
                recorded.forces,
                format!("the recording {}", asked.recording),
            )
        }
    };
    let part = slot(&timeline.assembly, &step.body).map_err(Status::not_found)?;
    let verdict = Verdict::of(&timeline, part, margin, &go_on).ok_or_else(cancelled)?;
    stream.send(StudyChunk {
        verdict: Some(message(&timeline, &verdict)),
        file: None,
    })?;
    let mut bytes = Vec::new();
    let ending = match file {
        StudyFile::Unspecified => return Ok(()),
        StudyFile::Report => {
            bytes = Report {
                source: &source,
                forces: &forces,
            }
            .html(&timeline, &verdict)
            .into();
            "report.html"
        }
        StudyFile::Envelope => {
            let tolerance = tolerance.unwrap_or_else(|| usual_tolerance(&timeline, part));
            let mesh =
                envelope(&timeline, part, tolerance, &|_| go_on()).map_err(|it| match it {
                    NoEnvelope::TooFine(enough) => Status::resource_exhausted(too_fine(enough)),
                    NoEnvelope::Stopped => cancelled(),
                })?;
            write_stl(&mesh, &mut bytes)?;
            "envelope.stl"
        }
        StudyFile::Trace => {
            let keyframes = timeline.tracks[&part].keyframes.clone();
            write_path(
                &timeline.assembly,
                &Step {
                    slot: part,
                    keyframes,
                },
                &mut bytes,
            )
            .map_err(io::Error::from)?;
            "path.csv"
        }
    };
    let name = format!("{}-{ending}", file_stem(&step.body));
    stream.send_file(&name, &bytes[..], |file| StudyChunk {
        verdict: None,
        file: Some(file),
    })
}

fn message(timeline: &Timeline, verdict: &Verdict) -> proto::Verdict {
    let obstacles = verdict.tight_spots().map(|it| proto::Obstacle {
        body: it.name.clone(),
        clearance: it.clearance,
        seconds: it.time,
        place: Some(it.points[1].into()),
        own_place: Some(it.points[0].into()),
        crosses: it.crosses,
    });
    let nearest = verdict
        .clearances(timeline)
        .into_iter()
        .map(|(seconds, it, name)| proto::Obstacle {
            body: name.to_owned(),
            clearance: it.distance,
            seconds,
            place: Some(it.points[1].into()),
            own_place: Some(it.points[0].into()),
            crosses: false,
        });
    proto::Verdict {
        passes: verdict.passes(),
        summary: verdict.summary(label),
        obstacles: obstacles.collect(),
        nearest: nearest.collect(),
    }
}
