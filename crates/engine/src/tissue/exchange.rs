//! The messages between the physics tick and the tissue, one each way in each tissue step.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Region;
use crate::geometry::Shape;
use crate::math::{Matrix, Pose, Twist, Vector, Wrench};

/// Room for every rigid body of a world.
pub(crate) const MAX_NEARBY_BODIES: usize = 4096;
/// The most hands that hold tissue at once.
pub(crate) const MAX_GRASPS: usize = 16;
/// Each body is sure of this many contact patches, however many others want some.
pub(super) const LEAST_PATCHES: usize = 4;
/// The most contact patches, on all bodies together.
pub const MAX_PATCHES: usize = LEAST_PATCHES * MAX_NEARBY_BODIES + MAX_GRASPS;
/// In N/m: only a backstop is as stiff as this.
pub(super) const BACKSTOP_STIFFNESS: f64 = 1e6;

/// The rigid bodies and grasps that the tick sends to the tissue.
#[derive(Clone, Debug, Default)]
pub struct TissueInput {
    pub gravity: Vector,
    pub bodies: Vec<NearbyBody>,
    pub grasps: Vec<Grasp>,
}

/// A rigid body near the tissue.
#[derive(Clone, Debug)]
pub struct NearbyBody {
    pub slot: usize,
    /// Changes when the body is teleported.
    pub placement: u64,
    /// Whether it has had this slot since the start, so that the slot's blade and bonds apply.
    pub original: bool,
    pub shape: Arc<Shape>,
    pub pose: Pose,
    /// What it turns about, in its own frame.
    pub pivot: Vector,
    /// Of its centre of mass.
    pub velocity: Twist,
    pub friction: f64,
    /// Whether it is kinematic.
    pub driven: bool,
    /// Whether forces can move it, now or once a hand takes it.
    pub feels: bool,
    /// Whether a hand moves it, or its mechanism.
    pub held: bool,
    /// `None` for a body whose motion is prescribed.
    pub give: Option<Compliance>,
}

/// A linear model of how a rigid body's motion over a tissue step changes with its load.
#[derive(Clone, Copy, Debug)]
pub struct Compliance {
    /// The load that its patches applied, about its pivot.
    pub load: Wrench,
    /// Its inertia and its hands' springs and dampers, as one stiffness over a tissue step.
    pub linear: f64,
    pub angular: Matrix,
}

/// A hand that holds the tissue itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grasp {
    pub grip: usize,
    /// Tells apart the grasps that use a grip in turn.
    pub serial: u64,
    /// Where it took hold, in the world as it then was.
    pub point: Vector,
    /// Where the hand would have that point now.
    pub target: Vector,
    pub stiffness: f64,
}

/// The result of a tissue step, for the tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// Sorted by target, and then by soft body.
    pub patches: Vec<ContactPatch>,
    /// The next input must list the rigid bodies in this box.
    pub reach: [Vector; 2],
    /// Whether the step could not be taken, so that the tissue cannot be felt.
    pub failed: bool,
}

/// What a contact patch acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PatchTarget {
    /// The body in a slot, for as long as it has this placement.
    Body(usize, u64),
    /// The grasp on a grip, with its serial number.
    Grasp(usize, u64),
}

/// A patch of the tissue's surface, as a spring and a damper on its target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContactPatch {
    pub patch_target: PatchTarget,
    /// The index of the soft body that it is on.
    pub soft_body: usize,
    /// In the target's frame. The target meets the patch as a sphere about it would, so it can roll.
    pub point: Vector,
    pub rounding: f64,
    /// Where that point is when the two meet, in the world, and the force on the target then.
    pub anchor: Vector,
    pub force: Vector,
    /// How the surface moves while the force stays as it is.
    pub velocity: Vector,
    pub stiffness: f64,
    pub damping: f64,
    /// How far to the side of the anchor the surface is known to go on.
    pub radius: f64,
    pub hold: Hold,
}

/// A patch's force law.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hold {
    Contact {
        /// Towards the target.
        normal: Vector,
        friction: f64,
        /// The pressure at which it gives way, as it does to a blade.
        strength: f64,
    },
    /// Any force, in any direction.
    Bond,
}

impl ContactPatch {
    /// Whether it stands for what backs the tissue, so that the tissue does not bear its force.
    pub(crate) fn is_backstop(&self) -> bool {
        self.stiffness >= BACKSTOP_STIFFNESS
    }

    /// From its point to where the force acts, in world axes.
    pub(crate) fn foot(&self) -> Vector {
        match self.hold {
            Hold::Contact { normal, .. } => normal * -self.rounding,
            Hold::Bond => Vector::zeros(),
        }
    }

    /// The patch's weight at `point`: one within half its radius, fading to zero at the radius.
    pub(crate) fn share_at(&self, point: &Vector) -> f64 {
        let Hold::Contact { normal, .. } = self.hold else {
            return 1.0;
        };
        let aside = (point - self.anchor).cross(&normal).norm();
        (2.0 - 2.0 * aside / self.radius).clamp(0.0, 1.0)
    }
}

impl Answer {
    pub fn reach(&self) -> Region {
        let [min, max] = self.reach;
        Region { min, max }
    }
}

impl Default for Answer {
    fn default() -> Self {
        Self {
            patches: Vec::new(),
            reach: [Region::NOTHING.min, Region::NOTHING.max],
            failed: false,
        }
    }
}
