//! Reads a recording as an assembly in motion.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use tangere_engine::geometry::MassProperties;
use tangere_engine::geometry::stored::Shapes;
use tangere_engine::math::{Twist, Vector};
use tangere_engine::world::{
    BodyId, BodyModel, Edit, Fit, IgnoredPair, Joint, MAX_BODIES, MAX_JOINTS, Material,
};
use tangere_proto::RecordedChange;
use tangere_scene::import::{Problem, quoted};
use tangere_study::assembly::{Assembly, ordered};
use tangere_study::timeline::{Timeline, Track};

use super::edits;
use super::export_error::ExportError;
use super::reader::Reader;

/// The most poses that are held, of all bodies together. They take 1 GB.
const MOST_KEYFRAMES: usize = 16_000_000;

/// A stretch of a recording.
pub(crate) struct Stretch<'a> {
    /// Whose forces are wanted.
    pub(crate) body: &'a str,
    /// In seconds since the recording began.
    pub(crate) span: [f64; 2],
    /// The seconds between the ticks that are kept. Zero keeps all.
    pub(crate) interval: f64,
}

/// The motion of a stretch, and by time the force on the hands that held its body and its contact force, in N.
pub(crate) struct Recorded {
    pub(crate) timeline: Timeline,
    pub(crate) forces: Vec<(f64, [f64; 2])>,
    pub(crate) has_tissue: bool,
}

/// A body that returns with its name and its surface, as it does after a reset, is the same part.
#[derive(Default)]
struct Parts {
    bodies: Vec<Option<(String, BodyModel)>>,
    indices: HashMap<(String, u64), usize>,
    /// The part in each slot now.
    present: BTreeMap<u32, usize>,
    joints: BTreeMap<usize, Joint>,
    fits: BTreeMap<[usize; 2], Fit>,
    ignored: Vec<IgnoredPair>,
    skin: f64,
}

impl Stretch<'_> {
    /// `watch` sees the reader after each tick, and can end the work with an error.
    pub(crate) fn read(
        &self,
        recording: &Path,
        watch: &mut dyn FnMut(&Reader) -> io::Result<()>,
    ) -> Result<Recorded, ExportError> {
        let (mut reader, [from, to]) = (Reader::open(recording)?, self.span);
        let (mut parts, mut tracks) = (Parts::default(), BTreeMap::<usize, Track>::new());
        let (mut forces, mut count, mut due, mut has_tissue) = (Vec::new(), 0, from, false);
        while reader.scene.seconds <= to {
            let (scene, now) = (&reader.scene, reader.scene.seconds);
            if let Some(change) = reader.taken.change.as_ref().filter(|it| !it.refused) {
                parts.take_change(change, &reader)?;
            }
            for (slot, index) in parts.present.iter().filter(|_| now >= due) {
                let (body, track) = (&scene.bodies[slot], tracks.entry(*index).or_default());
                track.life.get_or_insert([now; 2])[1] = now;
                if track
                    .keyframes
                    .last()
                    .is_none_or(|last| last.1 != body.pose)
                {
                    track.keyframes.push((now, body.pose));
                    count += 1;
                }
                forces.extend(
                    (body.entry.name == self.body)
                        .then(|| (now, [scene.peak_force_on(body), body.contact_force])),
                );
            }
            if now >= due {
                (due, has_tissue) = (now + self.interval, has_tissue || scene.tissue.is_some());
            }
            if count > MOST_KEYFRAMES {
                let message = format!(
                    "has over {MOST_KEYFRAMES} poses by {now:.0} s; choose a shorter stretch of it"
                );
                return Err(Problem::new(message).into());
            }
            let more = reader.advance()?;
            watch(&reader)?;
            if !more {
                break;
            }
        }
        for (index, body) in parts.bodies.iter_mut().enumerate() {
            match (tracks.get(&index), &mut *body) {
                (Some(track), Some((_, model))) => model.pose = track.keyframes[0].1,
                _ => *body = None,
            }
        }
        let is_known = parts.indices.keys().any(|it| it.0 == self.body);
        if is_known && forces.is_empty() {
            return Err(ExportError::Input(Problem::new(format!(
                "has no tick of body {} from {from} s to {to} s, and lasts {:.3} s; choose other times",
                quoted(self.body),
                reader.duration()
            ))));
        }
        let timeline = Timeline {
            assembly: parts.into_assembly(),
            tracks,
            is_recorded: true,
        };
        Ok(Recorded {
            timeline,
            forces,
            has_tissue,
        })
    }
}

impl Parts {
    fn take_change(&mut self, change: &RecordedChange, reader: &Reader) -> Result<(), Problem> {
        self.present
            .retain(|slot, _| reader.scene.bodies.contains_key(slot));
        for entry in &change.entered {
            let next = self.bodies.len();
            let key = (entry.name.clone(), entry.surface);
            let index = *self.indices.entry(key).or_insert(next);
            if index == MAX_BODIES {
                let message = format!(
                    "has over {MAX_BODIES} different bodies; choose a shorter stretch of it"
                );
                return Err(Problem::new(message));
            }
            self.present.insert(entry.slot, index);
            let model = || BodyModel {
                shape: reader.surfaces[&entry.surface].shape().clone(),
                motion: entry.motion().into(),
                pose: reader.scene.bodies[&entry.slot].pose,
                velocity: Twist::default(),
                mass: MassProperties::principal(1.0, Vector::repeat(1.0)),
                material: Material::default(),
                home: None,
            };
            self.bodies
                .extend((index == next).then(|| Some((entry.name.clone(), model()))));
        }
        let part = |slot: usize| Some(BodyId(*self.present.get(&(slot as u32))?));
        let parts = |[first, second]: [usize; 2]| Some([part(first)?, part(second)?]);
        if let Some(world) = &change.world {
            self.skin = world.skin;
            self.ignored.extend(world.ignored.iter().filter_map(|it| {
                Some(IgnoredPair {
                    bodies: parts([it.first, it.second].map(|it| it as usize))?,
                    until_apart: it.until_apart,
                })
            }));
        }
        let shapes =
            Shapes::from_iter((reader.surfaces.iter()).map(|(id, it)| (*id, it.shape().clone())));
        let recorded = change
            .world
            .as_ref()
            .map_or(&change.slot_edits, |it| &it.edits);
        let edits = edits::read(recorded, &shapes)
            .ok_or_else(|| Problem::new("is damaged: an edit makes no sense"))?;
        for edit in edits.edits {
            match edit {
                Edit::Joint(id, Some(joint)) if id.0 < MAX_JOINTS => {
                    let bodies = joint.bodies.map(|end| part(end?.0));
                    self.joints.insert(id.0, Joint { bodies, ..*joint });
                }
                Edit::Fits(fits) => self.fits.extend(fits.iter().filter_map(|fit| {
                    let bodies = parts(fit.bodies.map(|id| id.0))?;
                    Some((
                        ordered(bodies.map(|id| id.0)),
                        Fit {
                            bodies,
                            ..fit.clone()
                        },
                    ))
                })),
                _ => {}
            }
        }
        Ok(())
    }

    fn into_assembly(mut self) -> Assembly {
        let is_there = |id: &BodyId| self.bodies[id.0].is_some();
        self.joints
            .retain(|_, joint| joint.bodies.iter().flatten().all(is_there));
        let slots = 0..self.joints.last_key_value().map_or(0, |it| it.0 + 1);
        let joints = slots.map(|slot| self.joints.remove(&slot)).collect();
        let fits = self.fits.into_values().collect();
        Assembly::new(self.bodies, joints, &self.ignored, (fits, self.skin))
    }
}
