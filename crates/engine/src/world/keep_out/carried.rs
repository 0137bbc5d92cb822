//! Which bodies each tool's regions stop: the tool, what its hand grabs, the loose bodies that
//! these touch or bear, and every link that is jointed to any of them.

use serde::{Deserialize, Serialize};

use crate::world::{GripId, MAX_BODIES, MAX_GRIPS, slots};

#[derive(Serialize, Deserialize)]
pub(in crate::world) struct Carried {
    /// For each grab, the tool that is in the same hand.
    #[serde(with = "slots")]
    pub(in crate::world) tool_of_grab: [Option<GripId>; MAX_GRIPS],
    /// For each body, a bit for each tool that carries it.
    #[serde(with = "slots")]
    pub(in crate::world) tools: Vec<u64>,
    /// The bodies that have any bit, each with its seconds of grace.
    pub(in crate::world) listed: Vec<(usize, f64)>,
    /// The bits that this tick's search has found. All are zero between searches.
    #[serde(with = "slots")]
    pub(in crate::world) found: Vec<u64>,
    #[serde(skip)]
    pub(in crate::world) pending: Vec<usize>,
}

impl Carried {
    pub(in crate::world) fn new() -> Self {
        Self {
            tool_of_grab: [None; MAX_GRIPS],
            tools: vec![0; MAX_BODIES],
            listed: Vec::with_capacity(MAX_BODIES),
            found: vec![0; MAX_BODIES],
            pending: Vec::with_capacity(MAX_BODIES),
        }
    }

    pub(in crate::world) fn tools(&self, body: usize) -> u64 {
        self.tools[body]
    }

    /// The tool whose regions apply to a grip.
    pub(in crate::world) fn tool_of(&self, grip: usize) -> usize {
        self.tool_of_grab[grip].map_or(grip, |tool| tool.0)
    }
}
