//! A playout buffer, which replays a relayed hand's whole path however the link delays it.
//!
//! Taking only the newest pose would cut corners that the operator's tool went round, and would
//! strike free bodies and a following robot with a whole stall's motion at once.

use std::collections::VecDeque;

use tangere_engine::haptics::Hand;
use tangere_engine::math::Twist;
use tangere_engine::realtime::DeviceInput;

/// A backlog shrinks by a factor of e in this many seconds,
const CATCHING_UP: f64 = 0.5;
/// but the hand is never played at more than this many times its speed.
const FASTEST: f64 = 2.0;
/// With a backlog of this many seconds, the time in which the hand stood still is left out.
const LONG: f64 = 0.1;
/// With no pose for this many seconds, the hand stands still.
const STARVED: f64 = 0.01;
/// The most poses that wait. Beyond it, the oldest are dropped.
const MAX_WAITING: usize = 4096;

/// Each input comes with its time, in seconds on the relay's clock.
#[derive(Default)]
pub(super) struct Playout {
    waiting: VecDeque<(f64, DeviceInput)>,
    /// The last input passed, and the time that has been reached.
    playing: Option<((f64, DeviceInput), f64)>,
    starved: f64,
}

impl Playout {
    pub(super) fn push(&mut self, time: f64, device_input: DeviceInput) {
        if self.waiting.len() == MAX_WAITING {
            self.playing = self.waiting.pop_front().map(|oldest| (oldest, oldest.0));
        }
        self.waiting.push_back((time, device_input));
    }

    pub(super) fn played(&self) -> Option<f64> {
        self.playing.map(|(_, reached)| reached)
    }

    /// The input after `interval` more seconds.
    pub(super) fn advance(&mut self, interval: f64) -> Option<DeviceInput> {
        let first = || self.waiting.pop_front().map(|first| (first, first.0));
        let (mut last, mut reached) = self.playing.or_else(first)?;
        let newest = self.waiting.back().map_or(reached, |it| it.0.max(reached));
        let rate = (1.0 + (newest - reached) / CATCHING_UP).min(FASTEST);
        self.starved = (self.starved + interval) * f64::from(self.waiting.is_empty());
        reached = newest.min(reached + rate * interval);
        while let Some(&next) = self.waiting.front()
            && (next.0 <= reached || (newest - reached > LONG && next.1 == last.1))
        {
            (last, reached) = (next, reached.max(next.0));
            self.waiting.pop_front();
        }
        self.playing = Some((last, reached));

        let (time, mut device_input) = last;
        if let (Some(hand), Some((then, next))) = (&mut device_input.hand, self.waiting.front())
            && let Some(next) = next
                .hand
                .filter(|_| next.displacements == last.1.displacements)
        {
            let way = Hand {
                velocity: Twist::between(&hand.pose, &next.pose),
                ..*hand
            };
            hand.pose = way.after((reached - time) / (then - time)).pose;
        }
        let pace = rate * f64::from(self.starved < STARVED);
        (device_input.hand.iter_mut()).for_each(|hand| hand.velocity = hand.velocity * pace);
        Some(device_input)
    }
}
