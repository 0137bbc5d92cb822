//! Integrates a tool with mass through free space at the device's rate, while ticks are late.
//!
//! A tick that covers tens of periods follows the hand too coarsely, and the error would be felt as
//! drag. Nothing is near the tool, so its motion needs no collision results.

use super::{FreeBody, Gains, Hand, Link};
use crate::dynamics::{SolverBody, free_spin, solve_alone};
use crate::math::{Pose, Rotation, Twist, Vector, pose};

/// A snapshot is late once it is this many periods old.
const LATE: f64 = 3.0;
/// After the last late tick the world's body settles for this many of its time constants,
const SETTLING: f64 = 10.0;
/// but no longer than this many seconds.
const LONGEST_SETTLING: f64 = 2.0;
/// Then the proxy is handed back to it over this many seconds.
const HANDOVER: f64 = 0.3;
/// Samples that arrive together are taken to be this many seconds apart.
const LEAST_INTERVAL: f64 = 1e-5;

/// A proxy and its velocity.
type Motion = (Pose, Twist);

/// Where the proxies of a device's tool and grab were at its last sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FreeMotion([FreeProxy; 2]);

#[derive(Clone, Copy, Debug, Default)]
struct FreeProxy {
    /// The link's slot and its body's touches, while it is free.
    name: Option<(usize, u64)>,
    own: Motion,
    /// What the device was told, which during the handover is nearer to the snapshot.
    felt: Motion,
    /// Seconds until the snapshots alone count again.
    left: f64,
}

impl FreeMotion {
    /// The proxy of the link at `index`, for a hand seen `interval` after the last.
    pub(super) fn follow(
        &mut self,
        index: usize,
        link: &Link,
        hand: &Hand,
        interval: f64,
    ) -> Motion {
        let told = link.snapshot.follow(hand, link.elapsed);
        let Some(flight) = self.0.get_mut(index) else {
            return told;
        };
        let Some(own) = flight.advance(link, hand, interval) else {
            (flight.felt, flight.left) = (told, 0.0);
            return told;
        };
        let share = (1.0 - flight.left / HANDOVER).max(0.0);
        let way = Twist::between(&own.0, &told.0) * share;
        let proxy = pose(
            own.0.translation.vector + way.linear,
            Rotation::new_eps(way.angular, 0.0) * own.0.rotation,
        );
        let felt = (proxy, own.1 + (told.1 - own.1) * share);
        (flight.own, flight.felt) = (own, link.snapshot.tethered(felt, link.elapsed));
        flight.felt
    }
}

impl FreeProxy {
    /// `None` if the snapshot is as good, or knows of something in the way.
    fn advance(&mut self, link: &Link, hand: &Hand, interval: f64) -> Option<Motion> {
        let (snapshot, earlier) = (&link.snapshot, self.name.take());
        let around = snapshot.surroundings.as_ref()?;
        let is_free = around.supports.iter().all(Option::is_none);
        let body = around.lone.as_ref().filter(|_| is_free)?;
        self.name = Some((link.slot, body.touches));
        (self.name == earlier).then_some(())?;
        self.left -= interval;
        if body.belated || snapshot.lagging || link.elapsed > LATE * around.period {
            let settling = SETTLING * (body.mass.mass / snapshot.gains.stiffness).sqrt();
            self.left = settling.min(LONGEST_SETTLING) + HANDOVER;
            if around.tether.is_none() {
                self.own = self.felt;
            }
        }
        // Late ticks are slow to change the body's gains, and one damped less than its device is active.
        let (own, device) = (&snapshot.gains, &link.gains);
        let gains = Gains {
            damping: own.damping.max(device.damping),
            angular_damping: own.angular_damping.max(device.angular_damping),
            ..*own
        };
        let interval = interval.max(LEAST_INTERVAL);
        (self.left > 0.0).then(|| body.step(self.own, &gains, hand, (interval, around.skin)))
    }
}

impl FreeBody {
    /// The same implicit step as a tick's.
    fn step(
        &self,
        (proxy, velocity): Motion,
        gains: &Gains,
        hand: &Hand,
        (interval, skin): (f64, f64),
    ) -> Motion {
        let axes = proxy.rotation.to_rotation_matrix().into_inner();
        let lever = -(axes * self.mass.centre);
        let inertia = axes * self.mass.inertia * axes.transpose();
        let (during, end) = free_spin(&inertia, &velocity.angular, interval);
        let coasting = Twist {
            angular: during,
            ..velocity.at(&-lever)
        } * interval;

        let (mut body, scale) = (SolverBody::default(), interval.powi(-2));
        let mass = self.mass.mass * scale;
        body.attach(&Vector::zeros(), mass, &(inertia * scale), &coasting);
        body.push(&self.load);
        let stretch = Twist::between(&proxy, &hand.pose);
        let damper_rest = hand.velocity * interval;
        gains.attach(&mut body, &lever, &stretch, &damper_rest, interval);
        solve_alone(&mut body, &mut [], &mut [], skin);

        let moved = body.motion();
        let turn = Rotation::new_eps(moved.angular, 0.0);
        let mut rotation = turn * proxy.rotation;
        rotation.renormalize_fast();
        let position = proxy.translation.vector - lever + moved.linear + turn * lever;
        let velocity = Twist {
            linear: moved.linear / interval,
            angular: turn * (moved.angular / interval + end - during),
        };
        (pose(position, rotation), velocity.at(&(turn * lever)))
    }
}
