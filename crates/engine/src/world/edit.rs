//! The edits that can be made to a running world, and why one is refused.

use serde::{Deserialize, Serialize};

use super::{BodyId, BodyModel, Drive, Fits, Grip, GripId, Joint, JointId, KeepOut, Material};
use crate::math::{Pose, Twist, Vector, Wrench};

/// One change. Applying it swaps the old value into it, so that it becomes its own undoing and
/// carries whatever must be freed back off the physics thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Edit {
    /// Fills, replaces or empties a slot. Grips on an emptied slot let go.
    Body(BodyId, Option<Box<BodyModel>>),
    /// Sets a body down elsewhere, with a velocity of its centre of mass. It is not swept there.
    Place(BodyId, Pose, Twist),
    Material(BodyId, Material),
    /// A lasting load on a dynamic body, with torque about its centre of mass.
    Load(BodyId, Wrench),
    Drive(BodyId, Drive),
    Gravity(Vector),
    /// Replaces all the keep-out regions.
    KeepOuts(Vec<KeepOut>),
    /// Fills an empty slot with a grip on a dynamic body. It swaps nothing.
    Grip(GripId, Grip),
    /// Fills, replaces or empties a joint's slot. A body that leaves must lose its joints too.
    Joint(JointId, Option<Box<Joint>>),
    /// Replaces all the fits. A body that leaves should lose its fits too.
    Fits(Fits),
}

/// Why a world, or a list of edits, was refused whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// Two bodies, of which at least one can move, would touch or cross.
    Crossed([BodyId; 2]),
    /// Two bodies are too intricately close to be proven apart within one tick's budget.
    Unproven([BodyId; 2]),
    /// This body would bring more pairs of bodies near each other than a world has room for.
    Crowded(BodyId),
    /// The slot is empty or out of range, or holds the wrong kind of body for this edit.
    Unsuitable(BodyId),
    /// This joint would be pulled apart, names a body or an axis that is not there, or would have
    /// no dynamic body.
    Disjointed(JointId),
}
