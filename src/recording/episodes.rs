//! Exports a recording's episodes as one table, at a steady rate, for learning from demonstration.

use std::collections::{BTreeMap, BTreeSet};

use std::io::{self, Write};

use tangere_engine::math::{Pose, Wrench};
use tangere_engine::world::{BodyId, GripId};

use tangere_proto::{EpisodeEvent, Motion};
use tangere_scene::import::{Problem, as_text, quoted, unknown};
use tangere_scene::scene::{AXES, Joint, mechanism_joints};

use super::export_error::ExportError;
use super::machines::Machines;
use super::playback_scene::PlaybackScene;
use super::reader::Reader;

const POSE: [&str; 7] = ["x", "y", "z", "qw", "qx", "qy", "qz"];
/// With more loose bodies than this, only those that are named get columns.
const MOST_BODIES: usize = 32;

/// What to export.
pub(crate) struct Episodes {
    /// By default, the only one that the scene has.
    pub(crate) tool: Option<String>,
    pub(crate) bodies: Vec<String>,
    pub(crate) rate: f64,
}

/// How many episodes succeeded, failed, and were never ended.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub(crate) succeeded: usize,
    pub(crate) failed: usize,
    pub(crate) abandoned: usize,
}

/// Each column's title and value.
type Row = Vec<(String, f64)>;

struct Episode {
    task: String,
    began: f64,
    rows: Vec<Vec<f64>>,
}

impl Episodes {
    /// `watch` sees the reader after each tick.
    pub(crate) fn export(
        &self,
        mut reader: Reader,
        out: impl Write,
        mut watch: impl FnMut(&Reader),
    ) -> Result<Counts, ExportError> {
        let (mut table, mut titles) = (csv::Writer::from_writer(out), None::<Vec<String>>);
        let (mut machines, mut open, mut counts) =
            (Machines::default(), None::<Episode>, Counts::default());
        // The clock leaves out pauses, in which nothing is shown.
        let (mut seconds, mut before, mut last) = (0.0, 0.0, Vec::new());
        loop {
            machines.follow(&reader);
            let passed =
                reader.scene.seconds - std::mem::replace(&mut before, reader.scene.seconds);
            seconds += passed * f64::from(!reader.scene.paused);
            for mark in &reader.taken.marks {
                match (mark.event(), open.take()) {
                    (EpisodeEvent::Begin, last) => {
                        counts.abandoned += usize::from(last.is_some());
                        open = Some(Episode {
                            task: mark.task.clone(),
                            began: seconds,
                            rows: Vec::new(),
                        });
                    }
                    (event, Some(episode)) if !episode.rows.is_empty() => {
                        let (number, succeeded) = (
                            counts.succeeded + counts.failed,
                            event == EpisodeEvent::Succeeded,
                        );
                        for (index, row) in episode.rows.iter().enumerate() {
                            let (task, time) = (as_text(&episode.task), index as f64 / self.rate);
                            let written =
                                table.serialize((number, u8::from(succeeded), task, time, row));
                            written.map_err(io::Error::from)?;
                        }
                        *(if succeeded {
                            &mut counts.succeeded
                        } else {
                            &mut counts.failed
                        }) += 1;
                    }
                    _ => {}
                }
            }
            // Where ticks were missed a row is repeated, so that the rate stays steady.
            while let Some(episode) = open
                .as_mut()
                .filter(|it| it.began + it.rows.len() as f64 / self.rate <= seconds + 1e-6)
            {
                let (columns, mut values): (Vec<_>, Vec<_>) =
                    self.row(&machines, &reader.scene)?.into_iter().unzip();
                if titles.is_none() {
                    let first = ["episode", "succeeded", "task", "t"].into_iter();
                    (table.write_record(first.chain(columns.iter().map(String::as_str))))
                        .map_err(io::Error::from)?;
                }
                if *titles.get_or_insert_with(|| columns.clone()) != columns {
                    let cause = format!(
                        "has other joints or bodies at {before:.3} s than in its first episode; name those that last with --body, or record each scene by itself"
                    );
                    return Err(Problem::new(cause).into());
                }
                keep_signs(&columns, &last, &mut values);
                last.clone_from(&values);
                episode.rows.push(values);
            }
            if !reader.advance()? {
                break;
            }
            watch(&reader);
        }
        counts.abandoned += usize::from(open.is_some());
        if counts.succeeded + counts.failed == 0 {
            return Err(Problem::new("has no episode that began and ended; mark them with `MarkEpisode` while it records").into());
        }
        table.flush()?;
        Ok(counts)
    }

    fn tool<'a>(&self, machines: &'a Machines) -> Result<(&'a String, &'a (GripId, u32)), Problem> {
        let names = || machines.tools.keys().map(String::as_str);
        match (&self.tool, machines.tools.first_key_value()) {
            (Some(name), _) => (machines.tools.get_key_value(name))
                .ok_or_else(|| Problem::new(unknown("tool", name, names()))),
            (None, Some(only)) if machines.tools.len() == 1 => Ok(only),
            (None, Some(_)) => Err(Problem::new(format!(
                "has several tools; give --tool, one of {}",
                Vec::from_iter(names().map(quoted)).join(", ")
            ))),
            (None, None) => Err(Problem::new("has no tool; record a scene that has one")),
        }
    }

    fn row(&self, machines: &Machines, scene: &PlaybackScene) -> Result<Row, Problem> {
        let (name, &(grip, slot)) = self.tool(machines)?;
        let gone = || Problem::new(format!("loses the tool {} within an episode", quoted(name)));
        let pose = scene.bodies.get(&slot).ok_or_else(gone)?.pose;
        let is_dynamic = |id: BodyId| {
            scene
                .bodies
                .get(&(id.0 as u32))
                .is_some_and(|it| it.entry.motion() == Motion::Dynamic)
        };
        let all = machines.joints.iter().map(|(&slot, it)| (slot, &it.0));
        let joints = mechanism_joints(BodyId(slot as usize), all, is_dynamic);
        let joints = Vec::from_iter(joints.iter().map(|slot| &machines.joints[slot]));
        let ends = joints.iter().flat_map(|it| it.0.model.bodies).flatten();
        let links = BTreeSet::from_iter(
            ends.filter(|&it| is_dynamic(it))
                .map(|it| it.0 as u32)
                .chain([slot]),
        );

        // With no hand on it, the action is to stay.
        let device = scene.devices.iter().find(|it| it.tool == *name);
        let hand = device.and_then(|it| it.hand).map_or(pose, |it| it.pose);
        let jaws = joints.iter().filter_map(|(joint, positions)| {
            joint
                .model
                .jaw_of(grip)
                .map(|(axis, jaw)| jaw.opening(positions[axis]))
        });
        let opening = jaws.reduce(f64::max);
        let asked = opening.map(|it| device.and_then(|it| it.opening).unwrap_or(it));

        let mut row = pose_columns("action.", &hand);
        row.extend(asked.map(|it| ("action.opening".to_owned(), it)));
        row.extend(pose_columns("tool.", &pose));
        row.extend(opening.map(|it| ("tool.opening".to_owned(), it)));
        for (Joint { name, model, .. }, positions) in joints {
            let title = |axis: usize| match model.freedoms().count() {
                1 => format!("joint.{name}"),
                _ => format!("joint.{name}.{}", AXES[axis]),
            };
            row.extend(
                model
                    .freedoms()
                    .map(|(axis, _)| (title(axis), positions[axis])),
            );
        }
        let Wrench { force, torque } = contact_wrench(scene, &links, &pose);
        let parts = ["fx", "fy", "fz", "tx", "ty", "tz"].map(|it| format!("contact.{it}"));
        row.extend(parts.into_iter().zip(force.iter().chain(&torque).copied()));
        row.extend(self.body_columns(scene, &links)?);
        Ok(row)
    }

    fn body_columns(&self, scene: &PlaybackScene, links: &BTreeSet<u32>) -> Result<Row, Problem> {
        let all = BTreeMap::from_iter(scene.bodies.values().map(|it| (it.entry.name.as_str(), it)));
        let loose = all.iter().filter(|(_, it)| {
            it.entry.motion() != Motion::Static && !links.contains(&it.entry.slot)
        });
        let mut names = Vec::from_iter(loose.map(|it| *it.0));
        if !self.bodies.is_empty() || names.len() > MOST_BODIES {
            names = self.bodies.iter().map(String::as_str).collect();
        }
        let columns = |name: &str| match all.get(name) {
            Some(body) => Ok(pose_columns(&format!("body.{name}."), &body.pose)),
            None => Err(Problem::new(unknown("body", name, all.keys().copied()))),
        };
        Ok(names
            .into_iter()
            .map(columns)
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }
}

/// A quaternion and its negative are one orientation, but a learner would see a jump between them.
fn keep_signs(columns: &[String], last: &[f64], values: &mut [f64]) {
    for first in (0..last.len())
        .filter(|&it| columns[it].ends_with(".qw") && !columns[it].starts_with("joint."))
    {
        if (first..first + 4)
            .map(|it| last[it] * values[it])
            .sum::<f64>()
            < 0.0
        {
            values[first..first + 4]
                .iter_mut()
                .for_each(|it| *it = -*it);
        }
    }
}

fn pose_columns(prefix: &str, pose: &Pose) -> Row {
    let ([x, y, z], [qx, qy, qz, qw]) =
        (pose.translation.vector.into(), pose.rotation.coords.into());
    Vec::from_iter(
        POSE.map(|it| format!("{prefix}{it}"))
            .into_iter()
            .zip([x, y, z, qw, qx, qy, qz]),
    )
}

/// What other bodies exert on the `links`, with torque about the tool's origin.
fn contact_wrench(scene: &PlaybackScene, links: &BTreeSet<u32>, tool: &Pose) -> Wrench {
    let wrenches = scene.contacts.iter().filter_map(|it| {
        let sign = f64::from(links.contains(&it.first)) - f64::from(links.contains(&it.second));
        let (point, force) = (
            super::values::vector(it.point)?,
            super::values::vector(it.force)? * sign,
        );
        Some(Wrench {
            force,
            torque: (point - tool.translation.vector).cross(&force),
        })
    });
    wrenches.fold(Wrench::default(), |sum, it| sum + it)
}
