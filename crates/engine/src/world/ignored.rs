//! Pairs of bodies that pass through each other, for good or until they first separate.

use serde::{Deserialize, Serialize};

use super::{BodyId, IgnoredPair, World};
use crate::collision::Work;

/// The work that a tick may spend on finding pairs that have separated, about 0.3 ms.
const PROOF: u64 = 30_000;

/// It only ever shrinks.
#[derive(Serialize, Deserialize)]
pub struct Ignored {
    /// In order, each with its lower slot first.
    pairs: Vec<[usize; 2]>,
    /// The pairs that await separation, and whether each has moved since it was last measured.
    awaiting: Vec<([usize; 2], bool)>,
}

fn ordered([first, second]: [usize; 2]) -> [usize; 2] {
    [first.min(second), first.max(second)]
}

impl Ignored {
    /// A pair that is listed both ways is ignored for good.
    pub fn new(listed: &[IgnoredPair]) -> Self {
        let key = |pair: &IgnoredPair| (ordered(pair.bodies.map(|id| id.0)), pair.until_apart);
        let mut keys = Vec::from_iter(listed.iter().map(key));
        keys.sort_unstable();
        keys.dedup_by_key(|(pair, _)| *pair);
        Self {
            pairs: keys.iter().map(|(pair, _)| *pair).collect(),
            awaiting: keys.into_iter().filter(|(_, awaits)| *awaits).collect(),
        }
    }

    pub(super) fn holds(&self, bodies: [usize; 2]) -> bool {
        self.pairs.binary_search(&ordered(bodies)).is_ok()
    }

    /// Whatever fills this slot next collides with everything.
    pub(super) fn forget(&mut self, body: usize) {
        self.pairs.retain(|pair| !pair.contains(&body));
        self.awaiting.retain(|(pair, _)| !pair.contains(&body));
    }
}

impl World {
    pub(crate) fn count_ignored(&self) -> usize {
        self.state.neighbours.ignored.pairs.len()
    }

    /// Every pair, and then again those that await separation.
    pub fn ignored(&self) -> impl Iterator<Item = IgnoredPair> {
        let Ignored { pairs, awaiting } = &self.state.neighbours.ignored;
        let awaiting = awaiting.iter().map(|it| (it.0, true));
        let all = pairs.iter().map(|&pair| (pair, false)).chain(awaiting);
        all.map(|(pair, until_apart)| IgnoredPair {
            bodies: pair.map(BodyId),
            until_apart,
        })
    }

    /// Exchanges the pairs for another world's. Each body of a pair that has come or gone is given
    /// to `changed`, and must be set down afresh.
    pub(crate) fn swap_ignored(&mut self, other: &mut Ignored, changed: impl FnMut(BodyId)) {
        let own = &mut self.state.neighbours.ignored;
        std::mem::swap(own, other);
        let gone = other.pairs.iter().filter(|&&pair| !own.holds(pair));
        let come = own.pairs.iter().filter(|&&pair| !other.holds(pair));
        (gone.chain(come).flat_map(|pair| pair.map(BodyId))).for_each(changed);
    }

    /// Lets the pairs that have separated collide from now on. Those that the work does not reach
    /// go first at the next tick.
    pub(super) fn collide_separated(&mut self) {
        let (bodies, neighbours) = (&self.state.bodies, &mut self.state.neighbours);
        for (pair, moved) in &mut neighbours.ignored.awaiting {
            *moved |= pair.iter().any(|&slot| bodies[slot].rest.listed);
        }
        let (mut work, mut index) = (Work::capped(PROOF), 0);
        while let Some((pair, moved)) = neighbours.ignored.awaiting.get_mut(index)
            && !work.is_spent()
        {
            let (pair, mut both) = (*pair, pair.map(|slot| &bodies[slot]));
            if both[0].arm > both[1].arm {
                both.reverse();
            }
            index += 1;
            let (true, [Some(first), Some(second)]) = (*moved, both.map(|it| it.shape())) else {
                continue;
            };
            let poses = both.map(|body| &body.state.pose);
            let near =
                (self.clearance_query).any_near([first, second], poses, self.state.skin, &mut work);
            *moved = work.is_spent() || !near;
            if !near && !work.is_spent() && neighbours.add_pair(pair).is_some() {
                index -= 1;
                neighbours.ignored.awaiting.remove(index);
                neighbours.ignored.pairs.retain(|other| *other != pair);
            }
        }
        neighbours.ignored.awaiting.rotate_left(index);
    }
}
