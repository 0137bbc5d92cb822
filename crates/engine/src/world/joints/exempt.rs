//! Collision filtering: the pairs of bodies that their joints keep from colliding.

use serde::{Deserialize, Serialize};

use super::Joint;
use crate::geometry::Sets;
use crate::world::body::Body;
use crate::world::{MAX_BODIES, MAX_JOINTS, Motion};

/// Welded bodies count as one, and so do their joints.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::world) struct Exemptions {
    /// For each body, the lowest slot of those that it is welded to.
    welds: Vec<usize>,
    /// For each of those, whether a weld holds it to the world or to a static body.
    anchored: Vec<bool>,
    /// The welded wholes that a joint joins, in order.
    jointed: Vec<[usize; 2]>,
}

impl Exemptions {
    pub(in crate::world) fn new() -> Self {
        Self {
            welds: Vec::with_capacity(MAX_BODIES),
            anchored: Vec::with_capacity(MAX_BODIES),
            jointed: Vec::with_capacity(MAX_JOINTS),
        }
    }

    fn wholes(&self, bodies: [usize; 2]) -> [usize; 2] {
        let [first, second] = bodies.map(|body| self.welds.get(body).copied().unwrap_or(body));
        [first.min(second), first.max(second)]
    }

    /// `moves` says of each body whether it is other than static.
    pub(in crate::world) fn holds(&self, bodies: [usize; 2], moves: [bool; 2]) -> bool {
        let anchored = |body| {
            self.welds
                .get(body)
                .is_some_and(|&whole| self.anchored[whole])
        };
        let wholes = self.wholes(bodies);
        wholes[0] == wholes[1]
            || (0..2).all(|side| !moves[side] || anchored(bodies[side]))
            || self.jointed.binary_search(&wholes).is_ok()
    }

    /// No joint may name a body beyond `bodies`.
    pub(super) fn rebuild<'a>(
        &mut self,
        joints: impl Iterator<Item = &'a Joint> + Clone,
        bodies: &[Body],
        groups: &mut Sets,
    ) {
        let both = |joint: &Joint| Some([joint.bodies[0]?.0, joint.bodies[1]?.0]);
        let welds = joints.clone().filter(|joint| joint.is_weld());
        groups.reset(bodies.len());
        for [parent, child] in welds.clone().filter_map(both) {
            groups.join(parent, child);
        }
        self.welds.clear();
        self.welds
            .extend((0..bodies.len()).map(|body| groups.find(body)));
        self.anchored.clear();
        self.anchored.resize(bodies.len(), false);
        for weld in welds {
            let ends = weld.bodies.iter();
            let still = |body: usize| bodies[body].motion() == Some(Motion::Static);
            if ends.clone().any(|end| end.is_none_or(|id| still(id.0))) {
                ends.flatten()
                    .for_each(|id| self.anchored[self.welds[id.0]] = true);
            }
        }
        self.jointed.clear();
        for pair in joints.filter(|joint| !joint.collides).filter_map(both) {
            self.jointed.push(self.wholes(pair));
        }
        self.jointed.sort_unstable();
    }
}
