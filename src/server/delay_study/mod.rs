//! The delay study: searches for the stiffest stable wall at a round trip, direct or relayed.

mod simulated_link;
mod subject;
pub(super) mod trial;

pub(crate) use simulated_link::{Network, Route, SimulatedLink};
pub(crate) use subject::{RUN_UP, Subject};
use tangere_engine::math::Vector;
use tangere_scene::scene::Scene;

use self::trial::{PERIOD, Trial};
use super::relay::UpdateError;
use crate::device::ArmModel;

/// Stiffness, damping and mass: a loose hand, a loose and heavy one, and a firm one.
const HANDS: [[f64; 3]; 3] = [[50.0, 1.0, 0.0], [50.0, 1.0, 1.0], [600.0, 6.0, 0.5]];
/// The range that is searched, in N/m, and the ratio to which it is narrowed.
const RANGE: [f64; 2] = [1.0, 1e6];
const RESOLUTION: f64 = 1.03;
/// The most energy that a stable wall gives the handle, in J.
pub(crate) const MOST_GAINED: f64 = 1e-4;
/// The relayed link stalls for this many seconds, about once a second.
const STALL: f64 = 0.2;

/// One arm on one link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Study {
    /// The arm's, in kg and N·s/m.
    pub(crate) mass: f64,
    pub(crate) damping: f64,
    /// In seconds, and at least one period.
    pub(crate) round_trip: f64,
    pub(crate) route: Route,
    pub(crate) subject: Subject,
}

impl Study {
    /// In N/m; zero if the softest wall tried is unstable too.
    pub(crate) fn highest_stiffness(&self) -> Result<f64, UpdateError> {
        let [mut stable, mut unstable] = RANGE;
        while unstable > RESOLUTION * stable {
            let middle = (stable * unstable).sqrt();
            match self.is_stable(middle)? {
                true => stable = middle,
                false => unstable = middle,
            }
        }
        Ok(if stable > RANGE[0] { stable } else { 0.0 })
    }

    /// Whether, in every hand, a tap comes back no faster, no energy is gained and a press settles.
    pub(crate) fn is_stable(&self, stiffness: f64) -> Result<bool, UpdateError> {
        let (scene, network) = (self.scene(stiffness), self.network());
        for hand in HANDS {
            let mut model = ArmModel::default();
            let axis = &mut model.linear;
            (axis.mass, axis.damping) = (self.mass, self.damping);
            [axis.hand_stiffness, axis.hand_damping, axis.hand_mass] = hand;
            let arm = (model, Vector::z() * RUN_UP);
            let mut trial = Trial::new(&scene, arm, self.route, network)?;
            if trial.tap()? > 1.0 || !trial.settles(stiffness, MOST_GAINED)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn network(&self) -> Network {
        match self.route {
            // The arm's own period counts towards its round trip.
            Route::Direct => Network {
                round_trip: self.round_trip - PERIOD,
                jitter: (self.round_trip - PERIOD) / 4.0,
                stall: 0.0,
            },
            Route::Relayed => troubled(self.round_trip),
        }
    }

    /// With the damping that the server would derive for the force loop.
    fn scene(&self, stiffness: f64) -> Scene {
        let delay = match self.route {
            Route::Direct => 1.25 * self.round_trip - PERIOD / 4.0,
            Route::Relayed => PERIOD,
        };
        let damping = 0.25 * self.mass / (delay + 2.5 * PERIOD);
        let gains =
            format!(", stiffness = {stiffness}, damping = {damping}, angular_stiffness = 1");
        self.subject.scene(&gains)
    }
}

/// A link with jitter and stalls.
pub(crate) fn troubled(round_trip: f64) -> Network {
    Network {
        round_trip,
        jitter: (round_trip / 4.0).max(PERIOD),
        stall: STALL,
    }
}
