//! The parts of a scene at one moment, and the shapes by which each pair of them meets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tangere_engine::collision::{ClearanceQuery, InstructionSet};
use tangere_engine::geometry::Shape;
use tangere_engine::math::{Pose, Vector, place};
use tangere_engine::world::{BodyModel, Fits, IgnoredPair, Joint, Linkage, Motion};

/// The low and the high corner of a box along the world's axes.
pub type Bounds = [Vector; 2];

/// A body.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub shape: Arc<Shape>,
    pub pose: Pose,
    /// Whether it can be taken out.
    pub is_loose: bool,
}

/// Parts by their slots, and how they are joined.
#[derive(Default)]
pub struct Assembly {
    pub parts: BTreeMap<usize, Part>,
    pub skin: f64,
    pub fits: Fits,
    /// Pairs, the lower slot first, that a joint connects,
    pub jointed: BTreeSet<[usize; 2]>,
    /// and those that pass through each other: always, or only until they are first apart.
    pub ignored: BTreeMap<[usize; 2], bool>,
    /// The parts that each part is welded to directly.
    welds: BTreeMap<usize, Vec<usize>>,
    linkage: Option<Linkage>,
}

pub fn ordered([first, second]: [usize; 2]) -> [usize; 2] {
    [first.min(second), first.max(second)]
}

impl Assembly {
    /// `bodies` and `joints` are by slot.
    pub fn new(
        bodies: Vec<Option<(String, BodyModel)>>,
        joints: Vec<Option<Joint>>,
        ignored: &[IgnoredPair],
        (fits, skin): (Fits, f64),
    ) -> Self {
        let models = bodies.iter().map(|it| Some(it.as_ref()?.1.clone()));
        let mut assembly = Self {
            skin,
            fits,
            linkage: Linkage::new(models, joints.iter().cloned()),
            ..Self::default()
        };
        for pair in ignored {
            let waits = assembly.ignored.entry(ordered(pair.bodies.map(|id| id.0)));
            *waits.or_insert(true) &= pair.until_apart;
        }
        for (slot, body) in bodies.into_iter().enumerate() {
            let Some((name, model)) = body else { continue };
            let part = Part {
                name,
                is_loose: model.motion == Motion::Dynamic,
                shape: model.shape,
                pose: model.pose,
            };
            assembly.parts.insert(slot, part);
        }
        for joint in joints.iter().flatten() {
            let [Some(first), Some(second)] = joint.bodies.map(|id| Some(id?.0)) else {
                continue;
            };
            assembly.jointed.insert(ordered([first, second]));
            let both_move = [first, second].iter().all(|it| assembly.parts[it].is_loose);
            if both_move && joint.axes.iter().all(Option::is_none) {
                assembly.weld([first, second]);
            }
        }
        assembly
    }

    /// Makes a part go wherever another does.
    pub fn weld(&mut self, [first, second]: [usize; 2]) {
        self.welds.entry(first).or_default().push(second);
        self.welds.entry(second).or_default().push(first);
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        let mut parts = self.parts.iter();
        parts.find(|(_, part)| part.name == name).map(|it| *it.0)
    }

    pub fn name(&self, slot: usize) -> &str {
        &self.parts[&slot].name
    }

    /// Some parts, and after them all that are welded to them.
    pub fn with_welded(&self, slots: &[usize]) -> Vec<usize> {
        let (mut all, mut next) = (Vec::new(), 0);
        let mut seen = BTreeSet::new();
        all.extend(slots.iter().filter(|&&it| seen.insert(it)));
        while let Some(slot) = all.get(next) {
            let welded = self.welds.get(slot).into_iter().flatten();
            all.extend(welded.filter(|&&it| seen.insert(it)));
            next += 1;
        }
        all
    }

    /// Whether two parts never collide.
    pub fn spares(&self, pair: [usize; 2]) -> bool {
        self.ignored.get(&ordered(pair)) == Some(&false)
            || pair.iter().any(|it| self.parts[it].shape.is_point())
            || self.linkage.as_ref().is_some_and(|it| it.spares(pair))
    }

    /// The relieved shapes of two parts, if they are a fit.
    pub fn relieved(&self, pair: [usize; 2]) -> Option<[Arc<Shape>; 2]> {
        let fit = self.fits.of(pair)?;
        Some(pair.map(|it| fit.relieved.shapes[usize::from(fit.bodies[1].0 == it)].clone()))
    }
}

pub fn new_query() -> ClearanceQuery {
    ClearanceQuery::new(InstructionSet::detect())
}

/// The least box around a shape.
pub fn bounds(shape: &Shape, pose: &Pose) -> Bounds {
    let (turn, shift) = (pose.rotation.to_rotation_matrix(), pose.translation.vector);
    let corners = shape.mesh().vertices.iter().map(|it| [turn * it; 2]);
    let [low, high] = corners.reduce(joined).unwrap_or_default();
    [
        (low + shift).add_scalar(-shape.rounding()),
        (high + shift).add_scalar(shape.rounding()),
    ]
}

/// A box around a shape, which is quick to find but tight only if the shape is not turned.
pub fn rough_bounds(shape: &Shape, pose: &Pose) -> Bounds {
    let half = pose.rotation.to_rotation_matrix().matrix().abs() * shape.half_size();
    let half = (half.inf(&Vector::repeat(shape.radius()))).add_scalar(shape.rounding());
    let middle = place(pose, shape.centre());
    [middle - half, middle + half]
}

pub fn joined(one: Bounds, other: Bounds) -> Bounds {
    [one[0].inf(&other[0]), one[1].sup(&other[1])]
}

/// The widest gap between two boxes along any axis. It is negative if they overlap.
pub fn separation(one: &Bounds, other: &Bounds) -> f64 {
    (one[0] - other[1]).sup(&(other[0] - one[1])).max()
}

/// No point of a shape is farther from a point of its own frame.
pub fn reach(shape: &Shape, from: &Vector) -> f64 {
    (shape.centre() - from).norm() + shape.radius() + shape.rounding()
}
