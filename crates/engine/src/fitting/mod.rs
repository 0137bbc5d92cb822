//! Fits: two parts that are drawn coincident or overlapping, as a shaft is in a bore of its own size.
//!
//! Surfaces that cross cannot be swept, so one of the two is relieved where they mate, by their
//! overlap and a little play. That copy meets the other part alone. This allocates, so it stays off
//! the physics thread.

mod faceting;
mod holds;
mod mating;
mod relieve;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::faceting::Faceting;
pub use self::holds::Holds;
use self::mating::{Mating, Side};
use crate::collision::{ClearanceQuery, InstructionSet, TIGHTEST, Work};
use crate::geometry::{Shape, stored};
use crate::math::Pose;

/// The play on each side of a fit, in skins, so that it runs as freely as a part with clearance,
const PLAY: f64 = 1.1;
/// for a skin of at most this many metres.
const WIDEST_SKIN: f64 = 1e-5;
/// An overlap of this many metres is rounding.
const ROUNDING: f64 = 1e-6;
/// Mating faces are looked for this many times farther at each try.
const WIDER: f64 = 4.0;
/// Once the copies have this many triangles in all, the part with fewer is relieved.
const AMPLE_TRIANGLES: usize = 1 << 20;
/// No more copies are made beyond this many.
const MOST_TRIANGLES: usize = 1 << 22;
/// The work allowed to one [`Fitter`], about half a minute, and to one search for mating faces.
const MOST_WORK: [u64; 2] = [3_000_000_000, 100_000_000];

/// Two shapes as they meet each other in a fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relieved {
    #[serde(with = "stored::pair")]
    pub shapes: [Arc<Shape>; 2],
    /// How deep they overlap as drawn, in metres.
    pub depth: f64,
    /// Present if one part grips the other from opposite sides, and does not merely lie on it.
    pub holds: Option<Holds>,
}

/// A shape's serial number, whether it is flipped, and the relief of each triangle that has one.
type CopyKey = (u64, bool, Vec<(u32, u32)>);

/// Makes the fits of one scene. Equal fits share one relieved shape.
pub struct Fitter {
    query: ClearanceQuery,
    work: Work,
    play: f64,
    facetings: HashMap<u64, Rc<Faceting>>,
    copies: HashMap<CopyKey, Arc<Shape>>,
    triangles: usize,
}

impl Fitter {
    pub fn new(skin: f64) -> Self {
        Self {
            query: ClearanceQuery::new(InstructionSet::detect()),
            work: Work::capped(MOST_WORK[0]),
            play: PLAY * skin.min(WIDEST_SKIN),
            facetings: HashMap::new(),
            copies: HashMap::new(),
            triangles: 0,
        }
    }

    /// Whether its work or its room for copies has run out, so that some fits were not found.
    pub fn gave_up(&self) -> bool {
        self.work.is_spent() || self.triangles >= MOST_TRIANGLES
    }

    /// Whether two shapes touch from opposite sides, so that no shift could part them. `drawn` is
    /// the pose of the first in the frame of the second.
    pub fn grips(&mut self, shapes: [&Arc<Shape>; 2], drawn: &Pose) -> bool {
        let facetings = shapes.map(|shape| self.faceting(shape));
        let sides = [0, 1].map(|it| Side::new(shapes[it], &facetings[it], false));
        let mating = self.mating(&sides, drawn, self.play);
        mating.is_some_and(|it| it.grips(&sides))
    }

    /// The fit of two shapes, if they overlap by no more than `interference` and what their
    /// faceting explains.
    pub fn fit(
        &mut self,
        shapes: [&Arc<Shape>; 2],
        drawn: &Pose,
        interference: f64,
    ) -> Option<Relieved> {
        let facetings = shapes.map(|shape| self.faceting(shape));
        if let Some(round) = shapes.iter().position(|shape| shape.rounding() > 0.0) {
            return self.shrink(
                shapes,
                drawn,
                round,
                interference + facetings[1 - round].most,
            );
        }
        // An open surface may be wound either way.
        let windings = [[false; 2], [true, false], [false, true], [true; 2]];
        let possible = |flips: &[bool; 2]| (0..2).all(|it| facetings[it].is_open || !flips[it]);
        windings.into_iter().filter(possible).find_map(|flips| {
            let sides = [0, 1].map(|it| Side::new(shapes[it], &facetings[it], flips[it]));
            self.search(shapes, &sides, drawn, interference)
        })
    }

    /// Looks ever farther for the mating faces, until relieving them parts the shapes.
    fn search(
        &mut self,
        shapes: [&Arc<Shape>; 2],
        sides: &[Side; 2],
        drawn: &Pose,
        interference: f64,
    ) -> Option<Relieved> {
        let farthest = interference + sides[0].faceting.most + sides[1].faceting.most + self.play;
        // With no mates there is nothing to try.
        let (mut reach, mut tried) = (farthest.min(WIDER * self.play), (0, 0.0));
        loop {
            let mating = self.mating(sides, drawn, reach)?;
            (mating.interference <= interference + ROUNDING).then_some(())?;
            // Facets that stand just clear must be relieved too, or the part could not turn.
            let is_whole = reach >= (mating.most_slack + self.play).min(farthest);
            let extent = mating.extent();
            if is_whole && std::mem::replace(&mut tried, extent) != extent {
                let fitted = self.relieve(shapes, sides, drawn, &mating);
                if fitted.is_some() {
                    return fitted;
                }
            }
            (reach < farthest).then_some(())?;
            reach = farthest.min(WIDER * reach);
        }
    }

    fn relieve(
        &mut self,
        shapes: [&Arc<Shape>; 2],
        sides: &[Side; 2],
        drawn: &Pose,
        mating: &Mating,
    ) -> Option<Relieved> {
        let counts = shapes.map(|shape| shape.mesh().triangles.len());
        // A widened hole forgives nothing but the hole, and lets a shaft of any length through.
        let hollow = mating.hollow(sides);
        let first = hollow.filter(|&side| self.triangles + counts[side] <= AMPLE_TRIANGLES);
        let first = first.unwrap_or(usize::from(counts[1] < counts[0]));
        let shapes = [first, 1 - first].into_iter().find_map(|side| {
            let reliefs = relieve::depths(&sides[side], &mating.mates[side], self.play);
            let mut shapes = shapes.map(Arc::clone);
            shapes[side] = self.copy(&sides[side], reliefs)?;
            self.are_apart(&shapes, drawn).then_some(shapes)
        })?;
        let holds = hollow.map(|side| Holds::new(side, &sides[side], mating, self.play));
        Some(Relieved {
            shapes,
            depth: mating.depth,
            holds,
        })
    }

    fn copy(&mut self, side: &Side, reliefs: Vec<(u32, u32)>) -> Option<Arc<Shape>> {
        let key = (side.shape.serial(), side.is_flipped, reliefs);
        if !self.copies.contains_key(&key) && !self.gave_up() {
            let mesh = relieve::relieved(side, &key.2);
            self.triangles += mesh.triangles.len();
            (self.copies).insert(key.clone(), Arc::new(Shape::new(mesh, 0.0)));
        }
        self.copies.get(&key).cloned()
    }

    /// A sphere or a capsule is relieved by taking from its radius.
    fn shrink(
        &mut self,
        shapes: [&Arc<Shape>; 2],
        drawn: &Pose,
        round: usize,
        allowed: f64,
    ) -> Option<Relieved> {
        let (radius, mut shapes) = (shapes[round].rounding(), shapes.map(Arc::clone));
        let core = shapes[round].mesh().clone();
        shapes[round] = Arc::new(Shape::new(core.clone(), 0.0));
        let (poses, limit) = ([drawn, &Pose::identity()], radius + self.play);
        let nearest =
            (self.query).measure([&shapes[0], &shapes[1]], poses, limit, &mut self.work)?;
        let (depth, left) = (radius - nearest.distance, nearest.distance - self.play);
        (depth <= allowed + ROUNDING && left > 0.0).then_some(())?;
        shapes[round] = Arc::new(Shape::new(core, left));
        self.are_apart(&shapes, drawn).then_some(Relieved {
            shapes,
            depth: depth.max(0.0),
            holds: None,
        })
    }

    fn faceting(&mut self, shape: &Shape) -> Rc<Faceting> {
        let known = self.facetings.entry(shape.serial());
        Rc::clone(known.or_insert_with(|| Rc::new(Faceting::of(shape.mesh()))))
    }

    fn mating(&mut self, sides: &[Side; 2], drawn: &Pose, reach: f64) -> Option<Mating> {
        let left = self.work.cap.saturating_sub(self.work.used);
        let mut work = Work::capped(left.min(MOST_WORK[1]));
        let mating = Mating::find(sides, drawn, [reach, self.play], &mut self.query, &mut work);
        self.work.add(work.used);
        (!work.is_spent()).then_some(mating)
    }

    fn are_apart(&mut self, [first, second]: &[Arc<Shape>; 2], drawn: &Pose) -> bool {
        let (poses, least) = ([drawn, &Pose::identity()], TIGHTEST.min(self.play / 4.0));
        !(self.query).any_near([first, second], poses, least, &mut self.work)
            && !self.work.is_spent()
    }
}
