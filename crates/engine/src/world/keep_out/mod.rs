//! Keep-out regions: frictionless obstacles that stop only tools and what they carry.
//!
//! When such a body comes near a region, a [`Barrier`] in the region's shape is paired with that
//! body alone. It takes a hidden body slot, so the sweep, the solver and the snapshot treat it as
//! they treat any static body.

mod barrier;
mod carried;

use serde::{Deserialize, Serialize};

pub(super) use self::barrier::Barrier;
use self::carried::Carried;
use super::ids::MAX_BARRIERS;
use crate::collision::{ClearanceQuery, InstructionSet};
use crate::haptics::fixtures::Region;

/// A region, and the tools that it keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeepOut {
    pub region: Region,
    /// A bit for each tool's grip.
    pub tools: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeepOuts {
    pub(super) regions: Vec<KeepOut>,
    pub(super) carried: Carried,
    /// The one at index `i` has the body slot `MAX_BODIES + i`.
    pub(super) barriers: Vec<Option<Barrier>>,
    #[serde(skip, default = "super::clearance_query")]
    pub(super) clearance_query: ClearanceQuery,
}

impl KeepOuts {
    pub(super) fn new(instructions: InstructionSet) -> Self {
        Self {
            regions: Vec::new(),
            carried: Carried::new(),
            barriers: Vec::with_capacity(MAX_BARRIERS),
            clearance_query: ClearanceQuery::new(instructions),
        }
    }
}
