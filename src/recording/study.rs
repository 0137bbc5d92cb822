//! Exports the path that one body took, with its least clearance and its peak force.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use tangere_engine::math::{Vector, Wrench};
use tangere_proto::edit::Edit;
use tangere_proto::{self as proto, Extreme, Motion, PathFormat, PathSummary, RecordedChange};
use tangere_scene::import::{Problem, as_text, quoted, unknown};
use tangere_study::verdict::counting_times;

use super::clearance::Nearest;
use super::export_error::ExportError;
use super::gltf::Animation;
use super::playback_scene::PlaybackBody;
use super::reader::Reader;
use super::timeline::Stretch;

const HEADER: &str = "t,x,y,z,qw,qx,qy,qz,fx,fy,fz,tx,ty,tz,contact_force,clearance,nearest";

/// The seconds between the poses by which it is found when a part leaves its seat.
const SEAT_INTERVAL: f64 = 0.01;

/// What to export.
pub(crate) struct Study {
    /// By default the only body that was held, or else the only one that can move.
    pub(crate) body: Option<String>,
    /// In seconds since the recording began.
    pub(crate) from: f64,
    pub(crate) to: f64,
    /// Bodies that do not count for clearance.
    pub(crate) ignored: Vec<String>,
    pub(crate) format: PathFormat,
}

impl Study {
    /// Writes the file. `watch` sees the reader after each tick, and can end the work with an error.
    pub(crate) fn export(
        &self,
        recording: &Path,
        out: &mut dyn Write,
        watch: &mut dyn FnMut(&Reader) -> io::Result<()>,
    ) -> Result<PathSummary, ExportError> {
        let name = self.choose_body(Reader::open(recording)?)?;
        let stretch = Stretch {
            body: &name,
            span: [self.from, self.to],
            interval: SEAT_INTERVAL,
        };
        let timeline = stretch.read(recording, watch)?.timeline;
        let part = timeline.assembly.slot(&name);
        let mut counts_from = part
            .map(|it| counting_times(&timeline, it))
            .unwrap_or_default();
        counts_from.retain(|name, _| !self.ignored.contains(name));
        let mut reader = Reader::open(recording)?;
        let mut output = match self.format {
            PathFormat::Glb | PathFormat::Gltf => Output::Animation(Animation::new(&name), out),
            PathFormat::Csv | PathFormat::Unspecified => {
                let mut rows = csv::WriterBuilder::new()
                    .has_headers(false)
                    .from_writer(out);
                (rows.write_record(HEADER.split(','))).map_err(io::Error::from)?;
                Output::Rows(Box::new(rows))
            }
        };
        let (mut tally, mut nearest) = (Tally::default(), Nearest::new());
        tally.summary.body = name;
        while reader.scene.seconds <= self.to {
            let scene = &reader.scene;
            let part = (scene.bodies.values()).find(|it| it.entry.name == tally.summary.body);
            if let Some(part) = part.filter(|_| scene.seconds >= self.from) {
                let point = Point {
                    seconds: scene.seconds,
                    part,
                    wrench: scene.wrench_on(part),
                    peak_force: scene.peak_force_on(part),
                    nearest: nearest.to(&reader, part, &counts_from, &self.ignored),
                };
                if (reader.taken.change.as_ref()).is_some_and(|it| sets_down(it, &part.entry.name))
                {
                    tally.last = None;
                }
                tally.count(&point);
                match &mut output {
                    Output::Rows(rows) => point.write(rows).map_err(io::Error::from)?,
                    Output::Animation(animation, _) => animation.follow(scene)?,
                }
            }
            let more = reader.advance()?;
            watch(&reader)?;
            if !more {
                break;
            }
        }
        tally.summary.cut_short = reader.is_cut_short();
        if tally.last.is_none() {
            return Err(ExportError::Input(Problem::new(format!(
                "has no tick of body {} from {} s to {} s, and lasts {:.3} s; choose other times",
                quoted(&tally.summary.body),
                self.from,
                self.to,
                reader.duration()
            ))));
        }
        match output {
            Output::Rows(mut rows) => rows.flush()?,
            Output::Animation(animation, out) => {
                animation.write(&reader, &tally.summary, self.format == PathFormat::Glb, out)?
            }
        }
        Ok(tally.summary)
    }

    /// Checks every name before the long work begins, reading no further than that takes.
    fn choose_body(&self, mut reader: Reader) -> Result<String, Problem> {
        let [mut all, mut moving, mut held] = [const { BTreeSet::new() }; 3];
        let named = || self.body.iter().chain(&self.ignored);
        loop {
            for body in reader.taken.change.iter().flat_map(|it| &it.entered) {
                all.insert(body.name.clone());
                moving.extend((body.motion() != Motion::Static).then(|| body.name.clone()));
            }
            all.extend(reader.scene.soft_bodies.iter().cloned());
            let coupled = reader.scene.devices.iter().filter(|it| it.hand.is_some());
            let slots = coupled.filter_map(|it| it.grabbed_body.or(it.tool_body));
            held.extend(slots.map(|slot| reader.scene.name(slot)));
            let is_settled = self.body.is_some() && named().all(|name| all.contains(name));
            if is_settled || !reader.advance()? {
                break;
            }
        }
        if let Some(name) = named().find(|name| !all.contains(*name)) {
            return Err(Problem::new(unknown(
                "body",
                name,
                all.iter().map(|it| &**it),
            )));
        }
        held.retain(|name| all.contains(name));
        let likely = Vec::from_iter(if held.is_empty() { moving } else { held });
        match (&self.body, &likely[..]) {
            (Some(name), _) | (None, [name]) => Ok(name.clone()),
            (None, []) => Err(Problem::new("has no body that can move, and so no path")),
            (None, several) => {
                let listed = Vec::from_iter(several.iter().take(20).map(|name| quoted(name)));
                let listed = listed.join(", ");
                Err(Problem::new(format!(
                    "has several paths; name a body, such as {listed}"
                )))
            }
        }
    }
}

/// Whether a change puts a body somewhere without its going there, which adds nothing to its path.
fn sets_down(change: &RecordedChange, name: &str) -> bool {
    let moves = |edit: &proto::Edit| match &edit.edit {
        Some(Edit::MoveBody(moved)) => moved.body == name,
        Some(Edit::AddBody(added)) => added.name == name,
        _ => false,
    };
    !change.refused && (change.scene.is_some() || change.edits.iter().any(moves))
}

enum Output<'a> {
    Rows(Box<csv::Writer<&'a mut dyn Write>>),
    Animation(Animation, &'a mut dyn Write),
}

/// The part at one tick.
struct Point<'a> {
    seconds: f64,
    part: &'a PlaybackBody,
    wrench: Wrench,
    peak_force: f64,
    nearest: Option<(f64, &'a str)>,
}

impl Point<'_> {
    fn write(&self, rows: &mut csv::Writer<&mut dyn Write>) -> csv::Result<()> {
        let (pose, Wrench { force, torque }) = (&self.part.pose, self.wrench);
        let [x, y, z, w]: [f64; 4] = pose.rotation.coords.into();
        rows.serialize((
            self.seconds,
            <[f64; 3]>::from(pose.translation.vector),
            [w, x, y, z],
            [force, torque].map(<[f64; 3]>::from),
            self.part.contact_force,
            self.nearest.map(|(distance, _)| distance),
            self.nearest.map(|(_, other)| as_text(other)),
        ))
    }
}

#[derive(Default)]
struct Tally {
    summary: PathSummary,
    first: Option<f64>,
    last: Option<Vector>,
}

impl Tally {
    fn count(&mut self, point: &Point) {
        let (summary, seconds) = (&mut self.summary, point.seconds);
        let position = point.part.pose.translation.vector;
        summary.duration_seconds = seconds - *self.first.get_or_insert(seconds);
        summary.length += (self.last.replace(position)).map_or(0.0, |it| (position - it).norm());
        let reached = |value, other| {
            Some(Extreme {
                value,
                seconds,
                other,
            })
        };
        for (peak, force) in [
            (&mut summary.peak_force, point.peak_force),
            (&mut summary.peak_contact_force, point.part.contact_force),
        ] {
            if peak.as_ref().is_none_or(|peak| force > peak.value) {
                *peak = reached(force, String::new());
            }
        }
        if let Some((distance, other)) = point.nearest
            && (summary.least_clearance.as_ref()).is_none_or(|least| distance < least.value)
        {
            summary.least_clearance = reached(distance, other.to_owned());
        }
    }
}
