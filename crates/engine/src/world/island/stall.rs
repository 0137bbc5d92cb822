//! Holds a hand back when caps keep its body from following.
//!
//! Between ticks a proxy goes wherever no known contact stops it, so that a body which lags is
//! not felt as drag. But a body that hardly moves finds no contacts, and its hand would pass
//! through walls. So after a short grace its proxy is tethered to it.

use super::{Ending, Island};
use crate::haptics::Tether;
use crate::math::Twist;
use crate::world::body::Stall;

/// A body is stalled when it makes less than this share of its motion in a tick,
const LEAST_PROGRESS: f64 = 0.5;
/// and at that speed is more than this many seconds behind its hand.
const MOST_BEHIND: f64 = 0.25;
/// The seconds for which a stall is not felt.
const GRACE: f64 = 0.1;

impl Island<'_> {
    /// Starts, continues or ends the stall of each body that a hand holds.
    pub(super) fn note_stalls(&mut self, ending: Ending) {
        let (period, state) = (self.state.period, &mut *self.state);
        let stopped = ending != Ending::Arrived && 1.0 - self.remaining < LEAST_PROGRESS;
        for member in &self.space.members {
            let body = &state.bodies[member.slot];
            let distances = state
                .holds(member.slot)
                .filter(|_| stopped)
                .map(|(_, grip, hand)| {
                    let stretch = Twist::between(&(body.state.pose * grip.anchor), &hand.pose);
                    // The hand has gone on while the tick worked.
                    body.size_of(&stretch) + body.size_of(&hand.velocity) * period
                });
            let stall = distances.reduce(f64::max).and_then(|distance| {
                let shortest = body.size_of(&member.moved) / period * MOST_BEHIND;
                let before = body.stall.unwrap_or_default();
                let length = before.tether.map_or(distance, |it| it.length_after(period));
                let tether = Tether {
                    length,
                    shortest,
                    arm: body.arm,
                };
                (distance > shortest).then_some(Stall {
                    seconds: before.seconds + period,
                    tether: (before.seconds >= GRACE).then_some(tether),
                })
            });
            state.bodies[member.slot].stall = stall;
        }
    }
}
