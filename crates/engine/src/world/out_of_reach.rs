//! Stops bodies before they pass [`REACH`], beyond which no pose can be sent or saved.

use super::Drive;
use super::sleep::{Awake, fall_asleep};
use super::state::State;
use crate::math::REACH;

/// A body stops when it would be out within this many ticks, which allows for its acceleration.
const OUTLOOK: f64 = 3.0;

/// Puts an island to sleep if one of its bodies is about to leave. Whatever wakes it frees it again.
pub(super) fn stop_at_reach(state: &mut State, island: &[Awake]) {
    let leaves = |awake: &Awake| {
        let body = &state.bodies[awake.body];
        let position = body.state.pose.translation.vector;
        let ahead = position + body.state.velocity.linear * (OUTLOOK * state.period);
        // One with a target slows down by itself, and every target is within reach.
        !matches!(body.drive, Drive::Target(..))
            && (0..3).any(|axis| ahead[axis].abs() > REACH.max(position[axis].abs()))
    };
    if !(island[0].free && island.iter().any(leaves)) {
        return;
    }
    fall_asleep(state, island);
    for awake in island {
        let body = &mut state.bodies[awake.body];
        (body.state.out_of_reach, body.drive) = (true, Drive::default());
        (body.surge, body.spin_change) = Default::default();
    }
    for awake in island {
        for index in 0.. {
            let Some(joint) = state.joints.owned_by(awake.body).nth(index) else {
                break;
            };
            state.joints.follow(joint, &state.bodies);
        }
    }
}
