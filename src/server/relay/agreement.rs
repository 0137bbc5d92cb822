//! Detects when a held body's path in the replica diverges from its path on the server.
//!
//! The two get the same hand, but not at the same time. So each report is compared with the replica
//! as it was when it had that hand.

use std::collections::VecDeque;

use tangere_engine::math::{Pose, Twist};
use tangere_engine::realtime::{DeviceTick, InHand, Report};
use tangere_engine::world::BodyId;

/// Poses nearer than this many skins agree,
const NEAR: f64 = 50.0;
/// and so do those that the body passes within this many seconds.
const TIMING: f64 = 0.02;
/// They must differ for this many seconds, since most differences end by themselves.
const LASTING: f64 = 0.25;
/// The most ticks remembered.
const MEMORY: usize = 8192;

/// One tick of the replica.
struct Moment {
    time: f64,
    /// Counts whatever makes earlier moments no guide to later ones.
    era: u64,
    held: [Option<InHand>; 2],
    slack: f64,
}

#[derive(Default)]
pub(super) struct Agreement {
    /// Oldest first, from the one that the server has reached.
    past: VecDeque<Moment>,
    /// The time of the first moment in a run of those that differed.
    differs_since: Option<f64>,
}

impl Agreement {
    pub(super) fn note(&mut self, device_tick: &DeviceTick) {
        if self.past.len() == MEMORY {
            self.past.pop_front();
        }
        self.past.push_back(Moment {
            time: device_tick.time,
            era: device_tick.moves + device_tick.reseats,
            held: device_tick.held,
            slack: device_tick.slack,
        });
    }

    /// Takes reports that show the hand of the time `played`, which the server got to `late` by
    /// that many seconds. True if the replica must give way.
    pub(super) fn has_failed(
        &mut self,
        (played, late): (f64, f64),
        skin: f64,
        report: impl Fn(BodyId) -> Report,
    ) -> bool {
        while self.past.get(1).is_some_and(|next| next.time <= played) {
            self.past.pop_front();
        }
        let (Some(then), Some(now)) = (self.past.front(), self.past.back()) else {
            return false;
        };
        let differs = |held: &InHand| {
            let size = |step: Twist| step.linear.norm() + step.angular.norm() * held.arm;
            let distance = |from: &Pose, to: &Pose| size(Twist::between(from, to));
            let report = report(held.body);
            // Friction may stop the same push at different places.
            let stuck = distance(&held.pose, &held.aim).min(distance(&report.pose, &held.aim));
            let moving = size(report.velocity) * (TIMING + late);
            let allowed = NEAR * skin + stuck + moving + then.slack.max(now.slack);
            distance(&held.pose, &report.pose) > allowed
        };
        let differs = then.era == now.era && then.held.iter().flatten().any(differs);
        self.differs_since = differs.then(|| self.differs_since.unwrap_or(played));
        let failed = |since: &mut f64| played - *since > LASTING;
        self.differs_since.take_if(failed).is_some()
    }

    /// Whether anything that the hand held was in contact, at the last moment compared.
    pub(super) fn touched(&self) -> bool {
        let mut held = self.past.iter().take(1).flat_map(|it| it.held).flatten();
        held.any(|it| it.touches)
    }
}
