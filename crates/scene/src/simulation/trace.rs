//! Traces: the keyframes of scripted hands, and interpolation between them.

use std::collections::BTreeMap;
use std::path::Path;

use tangere_engine::math::{self, Rotation, Twist};
use tangere_engine::world::{BodyId, Motion};

use super::table::{Layout, Row};
use super::{BodyHandle, Pose, Simulation, ToolHandle};
use crate::import::{InputError, Problem, as_text, quoted, read_text, unknown};
use crate::scene::{Scene, Tool};

/// Each body's keyframes, by its slot.
type Paths = BTreeMap<usize, Vec<Keyframe>>;

const MAX_BYTES: u64 = 1 << 30;

/// A time in seconds, and the pose then.
type Keyframe = (f64, math::Pose);

/// The poses of a scene's hands, in order of time.
#[derive(Debug, Default)]
pub struct Trace {
    /// For each tool.
    tracks: Vec<Vec<Keyframe>>,
    /// The bodies that one further hand takes in turn.
    takes: Vec<(BodyId, Vec<Keyframe>)>,
    /// The earliest time in the file. The keyframes count from it.
    pub start: f64,
    pub duration: f64,
    /// Something that the file's author may not expect.
    pub warning: Option<String>,
}

impl Trace {
    pub fn load(path: &Path, scene: &Scene) -> Result<Self, InputError> {
        Self::parse(&read_text(path, MAX_BYTES)?, scene).map_err(|problem| problem.in_file(path))
    }

    pub fn parse(text: &str, scene: &Scene) -> Result<Self, Problem> {
        let mut tracks = vec![Vec::new(); scene.tools().len()];
        let mut takes = Vec::<(BodyId, Vec<Keyframe>)>::new();
        let warning = read(text, |row, turns| {
            let Some(name) = row.body else {
                let tool = choose(scene.tools(), row.tool)?;
                return append(&mut tracks[tool.grip.0], &row, (scene, tool.body), turns);
            };
            let (body, last) = (body_named(scene, name)?, takes.len().wrapping_sub(1));
            if let Some((_, track)) = takes.get_mut(last).filter(|it| it.0 == body) {
                return append(track, &row, (scene, body), turns);
            }
            if scene.bodies()[body.0].motion != Motion::Dynamic {
                let name = quoted(name);
                return Err(format!(
                    "a hand cannot take {name}; give it `motion = \"dynamic\"`"
                ));
            }
            check_order(takes.last().and_then(|it| it.1.last()), row.time)?;
            takes.push((body, Vec::new()));
            append(
                &mut takes[last.wrapping_add(1)].1,
                &row,
                (scene, body),
                turns,
            )
        })?;
        // A hand that only ever holds one tool's body is that tool's.
        if let [(body, track)] = &mut takes[..]
            && let Some(tool) = scene.tools().iter().find(|it| it.body == *body)
        {
            tracks[tool.grip.0] = std::mem::take(track);
            takes.clear();
        }
        let all = tracks
            .iter_mut()
            .chain(takes.iter_mut().map(|it| &mut it.1));
        let times = Vec::from_iter(all.flatten().map(|it| &mut it.0));
        let start = times.iter().fold(f64::MAX, |least, it| least.min(**it));
        let duration = times.iter().fold(start, |most, it| most.max(**it)) - start;
        times.into_iter().for_each(|time| *time -= start);
        Ok(Self {
            tracks,
            takes,
            start,
            duration,
            warning,
        })
    }

    /// Reads a trace as the paths of bodies, by slot and at the file's own times, with any warning.
    /// Rows that name no tool and no body are those of `usual`.
    pub fn load_paths(
        path: &Path,
        scene: &Scene,
        usual: BodyId,
    ) -> Result<(Paths, Option<String>), InputError> {
        let mut paths = BTreeMap::new();
        let warning = read(&read_text(path, MAX_BYTES)?, |row, turns| {
            let body = match (row.tool, row.body) {
                (Some(_), _) => choose(scene.tools(), row.tool)?.body,
                (_, Some(name)) => body_named(scene, name)?,
                _ => usual,
            };
            append(paths.entry(body.0).or_default(), &row, (scene, body), turns)
        });
        Ok((paths, warning.map_err(|problem| problem.in_file(path))?))
    }

    /// The tools' hands, `time` seconds after the start. Each takes hold at its first row, and
    /// stays at its last.
    pub fn hands(&self, time: f64) -> impl Iterator<Item = (ToolHandle, Pose)> {
        let tracks = self.tracks.iter().enumerate();
        tracks.filter_map(move |(tool, track)| Some((ToolHandle(tool), interpolate(track, time)?)))
    }

    /// Sets every hand of a simulation to where it is `time` seconds after the start.
    pub fn drive(&self, simulation: &mut Simulation, time: f64) -> Result<(), InputError> {
        (self.hands(time)).try_for_each(|(tool, pose)| simulation.set_hand(tool, pose))?;
        let begun = self
            .takes
            .partition_point(|it| it.1[0].0 <= time + ROUNDING);
        let Some((body, track)) = self.takes[..begun].last() else {
            return Ok(());
        };
        let is_held = begun == self.takes.len() || time <= track[track.len() - 1].0 + ROUNDING;
        match interpolate(track, time).filter(|_| is_held) {
            Some(pose) => simulation.take(BodyHandle(*body), pose),
            None => {
                simulation.let_go();
                Ok(())
            }
        }
    }
}

/// In seconds: a row that falls on a tick must not miss it by a rounding error.
const ROUNDING: f64 = 1e-12;

/// Hands over each row, with whether it has an orientation, and gives any warning.
fn read(
    text: &str,
    mut take: impl FnMut(Row, bool) -> Result<(), String>,
) -> Result<Option<String>, Problem> {
    // The marks of a zip archive, and of Excel's older format.
    if text.starts_with("PK\u{3}\u{4}") || text.starts_with("ÐÏ\u{11}à") {
        return Err(Problem::new(
            "is a workbook or an archive; save the sheet as CSV",
        ));
    }
    let (layout, mut is_empty) = (Layout::find(text)?, true);
    layout.read_rows(text, |row| {
        is_empty = false;
        take(row, layout.has_orientation())
    })?;
    if is_empty {
        let message = "there are no rows below the header; add at least one pose";
        return Err(Problem::at(layout.line, message));
    }
    let ignored = layout.ignored().take(8);
    let ignored = Vec::from_iter(ignored.map(|title| quoted(&title.escape_debug().to_string())));
    Ok((!layout.has_orientation() && !ignored.is_empty()).then(|| {
        format!(
            "the trace has no qw, qx, qy and qz, so its hands never turn; it ignores {}",
            ignored.join(", ")
        )
    }))
}

fn check_order(last: Option<&Keyframe>, time: f64) -> Result<(), String> {
    match last {
        Some(&(last, _)) if time < last => Err(format!(
            "time runs backwards, from {last} s to {time} s; sort the rows by `t`"
        )),
        _ => Ok(()),
    }
}

/// Adds a row to a body's track. One that never `turns` keeps the body's starting orientation.
fn append(
    track: &mut Vec<Keyframe>,
    row: &Row,
    (scene, body): (&Scene, BodyId),
    turns: bool,
) -> Result<(), String> {
    let mut pose = super::checked_pose(row.pose).map_err(|problem| problem.message)?;
    let start = scene.bodies()[body.0].pose.rotation;
    if !turns {
        pose.rotation = start;
    }
    check_order(track.last(), row.time)?;
    // A quaternion and its negative are one orientation; the result should not flip between them.
    if track
        .last()
        .map_or(start, |last| last.1.rotation)
        .dot(&pose.rotation)
        < 0.0
    {
        pose.rotation = Rotation::new_unchecked(-pose.rotation.into_inner());
    }
    track.push((row.time, pose));
    Ok(())
}

/// The index of a name, as it is, as a result writes it, or else in any case.
fn position<'a>(
    kind: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, String> {
    let is_alike =
        |known: &str| known.to_lowercase() == name.to_lowercase() || as_text(known) == name;
    let mut alike = names.clone().enumerate().filter(|it| is_alike(it.1));
    (names.clone().position(|known| known == name))
        .or_else(|| {
            alike
                .next()
                .filter(|_| alike.next().is_none())
                .map(|it| it.0)
        })
        .ok_or_else(|| unknown(kind, name, names.clone()))
}

fn body_named(scene: &Scene, name: &str) -> Result<BodyId, String> {
    position("body", name, scene.bodies().iter().map(|it| &*it.name)).map(BodyId)
}

fn choose<'a>(tools: &'a [Tool], name: Option<&str>) -> Result<&'a Tool, String> {
    match (name, tools) {
        (_, []) => Err("the scene has no tool for this pose; add a `body` column or a [[tool]], or use --seconds instead of --trace".into()),
        (None, [only]) => Ok(only),
        (None, _) => Err("the scene has several tools; add a `tool` column that names one on each row".into()),
        (Some(name), _) => Ok(&tools[position("tool", name, tools.iter().map(|it| &*it.name))?]),
    }
}

fn interpolate(track: &[Keyframe], time: f64) -> Option<Pose> {
    let reached = track.partition_point(|keyframe| keyframe.0 <= time + ROUNDING);
    let (since, from) = track[..reached].last()?;
    let Some((until, to)) = track.get(reached) else {
        return Some(super::plain_pose(from));
    };
    let part = Twist::between(from, to) * ((time - since) / (until - since)).max(0.0);
    let rotation = Rotation::from_scaled_axis(part.angular) * from.rotation;
    Some(super::plain_pose(&math::pose(
        from.translation.vector + part.linear,
        rotation,
    )))
}
