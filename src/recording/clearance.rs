//! Tracks the least distance from one body to the others, reusing earlier ticks' measurements.

use std::collections::{BTreeMap, HashMap};

use tangere_engine::collision::{ClearanceQuery, InstructionSet, Work};
use tangere_engine::geometry::{Shape, TriangleMesh};
use tangere_engine::math::{Pose, Vector};

use super::playback_scene::PlaybackBody;
use super::reader::Reader;
use super::surface::is_sound;

/// The seconds between measurements. One of a close fit takes as long as dozens of ticks.
const INTERVAL: f64 = 0.05;
/// At every tick between, the part is proven no nearer than this share of its least clearance so
/// far, which is far cheaper. Where that fails it is measured.
const PROVEN: f64 = 0.99;

pub(super) struct Nearest {
    query: ClearanceQuery,
    /// By the identities of two bodies.
    known: HashMap<[(u32, u64); 2], Known>,
    /// The slot of the last nearest, which is likely to rule out the others.
    last: u32,
    due: f64,
    least: f64,
}

/// Poses are the part's, in the other body's frame.
#[derive(Clone, Copy)]
struct Known {
    /// When it was last measured.
    distance: f64,
    pose: Pose,
    /// Where the last proof held.
    proven: Pose,
}

impl Nearest {
    pub(super) fn new() -> Self {
        Self {
            query: ClearanceQuery::new(InstructionSet::detect()),
            known: HashMap::new(),
            last: 0,
            due: 0.0,
            least: f64::INFINITY,
        }
    }

    /// The name of the nearest body to `part`, with its exact distance, if this tick is one that is
    /// measured. A rigid body counts from its time in `counts_from`, and tissue unless it is `ignored`.
    pub(super) fn to<'a>(
        &mut self,
        reader: &'a Reader,
        part: &PlaybackBody,
        counts_from: &BTreeMap<String, f64>,
        ignored: &[String],
    ) -> Option<(f64, &'a str)> {
        let scene = &reader.scene;
        let is_due = scene.seconds >= self.due;
        let mut under = PROVEN * self.least;
        if is_due {
            (self.due, under) = (scene.seconds + INTERVAL, f64::INFINITY);
        }
        let mut nearest = None;
        let others = (scene
            .bodies
            .get(&self.last)
            .into_iter()
            .chain(scene.bodies.values()))
        .filter(|other| {
            (counts_from.get(&other.entry.name)).is_some_and(|&it| it <= scene.seconds + 1e-9)
        });
        for other in others {
            if let Some(distance) = self.distance(reader, [part, other], under, is_due) {
                (under, nearest) = (distance, Some((distance, &*other.entry.name)));
                self.last = other.entry.slot;
            }
        }
        // A recorded surface is true only of the tick that brought it, or of bodies that are far.
        let tissue = (scene.tissue.iter()).filter(|it| is_due || it.1 == scene.tick);
        for piece in tissue.flat_map(|it| &it.0.pieces) {
            let source = piece.name.split('#').next().unwrap_or_default();
            let vertices = piece.positions.as_chunks::<3>().0.iter();
            let mesh = TriangleMesh {
                vertices: vertices.map(|it| Vector::from(it.map(f64::from))).collect(),
                triangles: piece.triangles.as_chunks().0.to_vec(),
            };
            if ignored.iter().any(|it| it == source) || !is_sound(&mesh) {
                continue;
            }
            let shapes = [
                &**reader.surfaces[&part.entry.surface].shape(),
                &Shape::new(mesh, 0.0),
            ];
            let (poses, mut work) = ([&part.pose, &Pose::identity()], Work::capped(u64::MAX));
            if let Some(found) = self.query.measure(shapes, poses, under, &mut work) {
                (under, nearest) = (found.distance, Some((found.distance, &*piece.name)));
            }
        }
        nearest.inspect(|(distance, _)| self.least = self.least.min(*distance))
    }

    /// The distance between two bodies, if it is `under` this.
    fn distance(
        &mut self,
        reader: &Reader,
        both: [&PlaybackBody; 2],
        under: f64,
        is_due: bool,
    ) -> Option<f64> {
        let mut shapes = both.map(|body| &**reader.surfaces[&body.entry.surface].shape());
        let mut poses = both.map(|body| &body.pose);
        let (pair, pose) = (both.map(|it| it.identity), poses[1].inv_mul(poses[0]));
        let mut limit = f64::INFINITY;
        if let Some(known) = self.known.get_mut(&pair) {
            let reach = shapes[0].centre().norm() + shapes[0].radius();
            let moved = moved(&known.pose, &pose, reach);
            if moved == 0.0 || known.distance - moved >= under {
                return Some(known.distance).filter(|&distance| distance < under);
            }
            limit = known.distance + moved + 1e-9;
            if !is_due {
                if std::mem::replace(&mut known.proven, pose) == pose {
                    return None;
                }
                limit = limit.min(under);
            }
        }
        if shapes[0].radius() > shapes[1].radius() {
            shapes.reverse();
            poses.reverse();
        }
        let mut work = Work::capped(u64::MAX);
        let distance = self
            .query
            .measure(shapes, poses, limit, &mut work)?
            .distance;
        let proven = pose;
        self.known.insert(
            pair,
            Known {
                distance,
                pose,
                proven,
            },
        );
        (distance < under).then_some(distance)
    }
}

/// No point within `reach` of a frame's origin goes farther between these poses.
fn moved(from: &Pose, to: &Pose, reach: f64) -> f64 {
    let (first, second) = (from.rotation.coords, to.rotation.coords);
    let chord = (first - second).norm().min((first + second).norm());
    (to.translation.vector - from.translation.vector).norm() + 2.0 * chord * reach
}
