//! Bodies that stay where they are left, and settle into their drawn pose when let go close to it.

use super::body::Body;
use super::state::State;
use crate::dynamics::SolverBody;
use crate::haptics::Gains;
use crate::math::{Pose, Twist, Vector};

/// A body is close to home if no point of it is farther off than this share of its radius,
const CLOSE: f64 = 0.06;
/// kept within these many metres.
const CLOSE_LIMITS: [f64; 2] = [2e-4, 3e-3];
/// It settles with this time constant, in seconds,
const LAG: f64 = 0.02;
/// for this long, which ends before it could fall asleep.
const SETTLING: f64 = 0.24;
/// In N/m, so that it pushes on whatever is in its way with a few newtons at most.
const STIFFNESS: f64 = 1000.0;
/// A mechanism of more links than this stays as it is left.
const MOST_LINKS: usize = 64;

impl Body {
    pub(super) fn home(&self) -> Option<&Pose> {
        self.model.as_ref()?.home.as_ref()
    }

    fn is_close_to_home(&self) -> bool {
        let close = (CLOSE * self.arm).clamp(CLOSE_LIMITS[0], CLOSE_LIMITS[1]);
        let away = |home| self.size_of(&self.step_between(&self.state.pose, home));
        self.home().is_some_and(|home| away(home) < close)
    }

    /// Adds the spring that draws it home, if it is settling. It has `moved` so far in this tick.
    pub(super) fn draw_home(&self, solver_body: &mut SolverBody, moved: &Twist, period: f64) {
        let Some(home) = self.home().filter(|_| self.settling > 0.0) else {
            return;
        };
        let angular_stiffness = STIFFNESS * self.arm * self.arm;
        let gains = Gains {
            stiffness: STIFFNESS,
            damping: STIFFNESS * LAG,
            angular_stiffness,
            angular_damping: angular_stiffness * LAG,
            ..Gains::default()
        };
        let stretch = self.step_between(&self.state.pose, home);
        gains.attach(
            solver_body,
            &Vector::zeros(),
            &stretch,
            &(*moved * -1.0),
            period,
        );
    }
}

impl State {
    /// Starts a body's settling as the last hand leaves it, and counts it down.
    pub(super) fn count_settling(&mut self, slot: usize, period: f64) {
        let body = &mut self.bodies[slot];
        let is_held = body.moved_by != 0 || body.pinned;
        let is_let_go = std::mem::replace(&mut body.was_held, is_held) && !is_held;
        body.settling = (body.settling - period).max(0.0) * f64::from(!is_held);
        if is_let_go && body.parks {
            let mut links = self.joints.topology.links(slot).enumerate();
            if links.all(|(count, it)| count < MOST_LINKS && self.bodies[it].is_close_to_home()) {
                self.bodies[slot].settling = SETTLING;
            }
        }
    }
}
