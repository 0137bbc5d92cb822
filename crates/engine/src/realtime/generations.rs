//! Generation counters for reused slots, so that a stale id never reaches a new occupant.
//!
//! A slot's generation is the revision that filled it. Ports need none here: each device that uses
//! a port has its own number.

use serde::{Deserialize, Serialize};

use super::{DeviceInput, Grab, MAX_TOOLS};
use crate::world::{Edit, GripId, MAX_BODIES, World, slots};

#[derive(Serialize, Deserialize)]
pub(super) struct Generations {
    #[serde(with = "slots")]
    bodies: Vec<u64>,
    tissue: u64,
    /// Zero for the tools that a world starts with, so that a reset gives each device its own back.
    #[serde(with = "slots")]
    pub(super) tools: [u64; MAX_TOOLS],
}

impl Generations {
    pub(super) fn new() -> Self {
        Self {
            bodies: vec![0; MAX_BODIES],
            tissue: 0,
            tools: [0; MAX_TOOLS],
        }
    }

    /// Notes an edit that `revision` has applied.
    pub(super) fn note(&mut self, edit: &Edit, revision: u64) {
        let generation = match edit {
            Edit::Body(body, _) => self.bodies.get_mut(body.0),
            Edit::Grip(tool, _) => self.tools.get_mut(tool.0),
            _ => None,
        };
        if let Some(generation) = generation {
            *generation = revision;
        }
    }

    /// Notes that `revision` has replaced the whole world.
    pub(super) fn restart(&mut self, revision: u64) {
        self.bodies.fill(revision);
        self.tissue = revision;
        self.tools.fill(0);
    }

    /// Whether what a grab names is still in its slot.
    pub(super) fn has_target(&self, grab: &Grab) -> bool {
        let generation = match grab.body == Grab::TISSUE {
            true => Some(&self.tissue),
            false => self.bodies.get(grab.body.0),
        };
        generation.is_some_and(|&filled| filled <= grab.revision)
    }

    /// The slot and the generation of the tool that a device names, if the world has that tool.
    pub(super) fn tool(&self, world: &World, input: &DeviceInput) -> Option<(GripId, u64)> {
        let (slot, generation) = (input.tool?, input.tool_generation);
        let present = self.tools.get(slot.0) == Some(&generation) && world.grip(slot).is_some();
        present.then_some((slot, generation))
    }
}
