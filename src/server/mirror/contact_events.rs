//! Contact events: tracks which bodies touch, and when each touch began and ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tangere_engine::world::BodyId;

/// The events kept for watchers that have not yet been sent them.
pub(crate) const KEPT_EVENTS: usize = 16_384;

/// Two bodies, the lower slot first.
pub(crate) type Pair = [BodyId; 2];

/// Two bodies began or ceased to press on each other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub(crate) tick: u64,
    pub(crate) began: bool,
    pub(crate) names: [Arc<str>; 2],
}

/// The world reports only the contacts of bodies that are awake. A pair that drops out of the
/// report because it fell asleep is still touching.
#[derive(Default)]
pub(crate) struct Pairs {
    /// Each touching pair, with the event that began it.
    awake: BTreeMap<Pair, Event>,
    asleep: BTreeMap<Pair, Event>,
    events: VecDeque<Event>,
    /// Counts all events, kept or not.
    count: u64,
}

impl Pairs {
    /// Takes the pairs that one step reported, in order.
    pub(crate) fn step(
        &mut self,
        tick: u64,
        reported: &[Pair],
        sleeps: impl Fn(BodyId) -> bool,
        name: impl Fn(BodyId) -> Arc<str>,
    ) {
        let unreported = |pair: &Pair, _: &mut Event| reported.binary_search(pair).is_err();
        for (pair, begin) in self.awake.extract_if(.., unreported).collect::<Vec<_>>() {
            match pair.into_iter().any(&sleeps) {
                true => drop(self.asleep.insert(pair, begin)),
                false => self.end(tick, begin),
            }
        }
        for pair in reported {
            if !self.awake.contains_key(pair) {
                let begin = self.asleep.remove(pair);
                let begin = begin.unwrap_or_else(|| self.begin(tick, pair.map(&name)));
                self.awake.insert(*pair, begin);
            }
        }
    }

    /// Leaves pairs that have woken to be judged by the next step: a body may wake too late in a
    /// step for that step to report its contacts.
    pub(crate) fn wake(&mut self, sleeps: impl Fn(BodyId) -> bool) {
        let woken = |pair: &Pair, _: &mut Event| !pair.iter().any(|&body| sleeps(body));
        self.awake.extend(self.asleep.extract_if(.., woken));
    }

    /// Ends the touches of bodies that have left the scene.
    pub(crate) fn part(&mut self, tick: u64, left: impl Fn(BodyId) -> bool) {
        let parted = |pair: &Pair, _: &mut Event| pair.iter().any(|&body| left(body));
        let mut ended: Vec<_> = self.awake.extract_if(.., parted).collect();
        ended.extend(self.asleep.extract_if(.., parted));
        ended
            .into_iter()
            .for_each(|(_, begin)| self.end(tick, begin));
    }

    fn begin(&mut self, tick: u64, names: [Arc<str>; 2]) -> Event {
        let began = true;
        let event = Event { tick, began, names };
        self.record(event.clone());
        event
    }

    fn end(&mut self, tick: u64, Event { names, .. }: Event) {
        let began = false;
        self.record(Event { tick, began, names });
    }

    fn record(&mut self, event: Event) {
        if self.events.len() == KEPT_EVENTS {
            self.events.pop_front();
        }
        self.events.push_back(event);
        self.count += 1;
    }

    /// How many events there have been.
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The events after the first `seen`, unless some of them are no longer kept.
    pub(crate) fn since(&self, seen: u64) -> Option<impl Iterator<Item = &Event>> {
        let first = self
            .events
            .len()
            .checked_sub((self.count - seen) as usize)?;
        Some(self.events.range(first..))
    }

    /// The event that began each present touch.
    pub(crate) fn touching(&self) -> impl Iterator<Item = &Event> {
        self.awake.values().chain(self.asleep.values())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAIR: Pair = [BodyId(0), BodyId(1)];

    fn name(body: BodyId) -> Arc<str> {
        body.0.to_string().into()
    }

    /// Each step is `t` (touching), `-` (apart) or `z` (asleep). Gives each event's tick and kind.
    fn events(steps: &str) -> Vec<(u64, bool)> {
        let mut pairs = Pairs::default();
        for (tick, step) in (0..).zip(steps.chars()) {
            let sleeps = |body| step == 'z' && body == PAIR[1];
            pairs.step(tick, &[PAIR][..usize::from(step == 't')], sleeps, name);
            pairs.wake(sleeps);
        }
        pairs
            .since(0)
            .unwrap()
            .map(|it| (it.tick, it.began))
            .collect()
    }

    #[test]
    fn a_touch_of_one_tick_has_both_events() {
        assert_eq!(events("-t-tt"), [(1, true), (2, false), (3, true)]);
    }

    #[test]
    fn neither_falling_asleep_nor_waking_ends_a_touch() {
        assert_eq!(events("ttzzttzz-tzz"), [(0, true)]);
        assert_eq!(events("tzz--"), [(0, true), (4, false)]);
    }

    #[test]
    fn removing_a_body_ends_its_sleeping_touches() {
        let mut pairs = Pairs::default();
        pairs.step(1, &[PAIR], |_| false, name);
        pairs.step(2, &[], |_| true, name);
        assert_eq!(pairs.touching().count(), 1);
        pairs.part(3, |body| body == PAIR[0]);
        assert_eq!(pairs.touching().count(), 0);
        assert!(pairs.since(1).unwrap().map(|it| it.began).eq([false]));
    }

    #[test]
    fn a_reader_too_far_behind_is_told_so() {
        let mut pairs = Pairs::default();
        for tick in 0..=KEPT_EVENTS {
            pairs.step(tick as u64, &[PAIR][..1 - tick % 2], |_| false, name);
        }
        assert!(pairs.since(0).is_none());
        assert_eq!(pairs.since(1).unwrap().count(), KEPT_EVENTS);
    }
}
