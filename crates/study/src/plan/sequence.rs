//! An order in which an assembly comes apart.
//!
//! Taking a part away never blocks another, so whatever can come out is taken at once. Straight
//! pulls go first. When none is left, each part is searched, for ever longer.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::space::Prover;
use super::{Blocker, NotFound, Planner, Step};
use crate::timeline::{Keyframe, motion};

/// The rounds of the first search of each part. Each later one has four times as many.
const FIRST_ROUNDS: u64 = 3;

impl Planner<'_> {
    /// Takes out every loose part or, given one that is `wanted`, those that must go before it and then that one.
    pub fn take_apart(&self, wanted: Option<usize>) -> Result<Vec<Step>, NotFound> {
        let (assembly, mut groups, mut seen) = (self.assembly, Vec::new(), BTreeSet::new());
        let loose = assembly
            .parts
            .iter()
            .filter(|it| it.1.is_loose && !it.1.shape.is_point());
        for slot in wanted.into_iter().chain(loose.map(|it| *it.0)) {
            if !seen.contains(&slot) {
                groups.push(assembly.with_welded(&[slot]));
                seen.extend(groups[groups.len() - 1].iter().copied());
            }
        }
        let total = groups.len();
        let (mut steps, mut gone, mut rounds) = (Vec::<Step>::new(), BTreeSet::new(), 0);
        // What stopped each part's pulls. It is not pulled again until one of those has gone.
        let mut stuck = BTreeMap::<usize, Vec<Blocker>>::new();
        while !groups.is_empty() && wanted.is_none_or(|it| !gone.contains(&it)) {
            self.watch.begun(groups[0][0], [steps.len(), total]);
            let is_gone = |slot| gone.contains(&slot);
            let is_due = |group: &&Vec<usize>| {
                stuck
                    .get(&group[0])
                    .is_none_or(|it| it.iter().any(|it| is_gone(it.slot)))
            };
            let mut found = Vec::new();
            if rounds == 0 {
                let due = Vec::from_iter(groups.iter().filter(is_due));
                let pull = |group: &Vec<usize>| (group[0], self.way(group, &is_gone, None, 0));
                let pulled: Vec<_> = due.into_par_iter().map(pull).collect();
                for (slot, way) in pulled {
                    match way {
                        Ok(keyframes) => found.push(Step { slot, keyframes }),
                        Err(blockers) => drop(stuck.insert(slot, blockers)),
                    }
                }
            } else {
                for group in likeliest_first(&groups, &stuck, wanted) {
                    self.watch.begun(group[0], [steps.len(), total]);
                    if let Ok(keyframes) = self.way(group, &is_gone, None, rounds) {
                        let slot = group[0];
                        found.push(Step { slot, keyframes });
                        break;
                    }
                }
            }
            if !self.watch.go_on() {
                let left = groups
                    .iter()
                    .take(if wanted.is_some() { 1 } else { usize::MAX });
                let blocked =
                    |group: &Vec<usize>| (group[0], stuck.remove(&group[0]).unwrap_or_default());
                let stuck = left.map(blocked).collect();
                return Err(NotFound { stuck, steps });
            }
            rounds = if found.is_empty() {
                rounds.saturating_mul(4).max(FIRST_ROUNDS)
            } else {
                0
            };
            for step in found {
                gone.extend(groups.extract_if(.., |it| it[0] == step.slot).flatten());
                steps.push(step);
            }
        }
        Ok(match wanted {
            Some(wanted) => self.needed(steps, wanted),
            None => steps,
        })
    }

    /// Leaves out each step whose part is in the way of no later one that is needed.
    fn needed(&self, mut steps: Vec<Step>, wanted: usize) -> Vec<Step> {
        steps.truncate(
            steps
                .iter()
                .position(|it| it.slot == wanted)
                .map_or(0, |it| it + 1),
        );
        let (mut kept, mut prover) = (Vec::<Step>::new(), Prover::new());
        for step in steps.into_iter().rev() {
            let group = self.assembly.with_welded(&[step.slot]);
            let is_in_way = |later: &Step| {
                let space = self.space(&self.assembly.with_welded(&[later.slot]), &|it| {
                    !group.contains(&it)
                });
                let space = if self.margin > 0.0 {
                    space.grown(self.margin, &[space.start])
                } else {
                    space
                };
                let blocks = |ends: &[Keyframe]| {
                    let own = motion(&ends[0].1, &ends[1].1);
                    let way = crate::timeline::carrying(&own, &space.movers[0].offset.inverse());
                    space.blocker(&way, &mut prover).is_some()
                };
                later.keyframes.windows(2).any(blocks)
            };
            if step.slot == wanted || kept.iter().any(is_in_way) {
                kept.push(step);
            }
        }
        kept.reverse();
        kept
    }
}

/// The wanted part, and then those that the fewest others stop, as a nut is stopped by its bolt alone.
fn likeliest_first<'a>(
    groups: &'a [Vec<usize>],
    stuck: &BTreeMap<usize, Vec<Blocker>>,
    wanted: Option<usize>,
) -> Vec<&'a Vec<usize>> {
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|it| (Some(it[0]) != wanted, stuck.get(&it[0]).map_or(0, Vec::len)));
    groups
}
