//! The demo's scripted hand motion, which fits the built-in scene's peg into its bore.

use tangere_engine::math::{Pose, Rotation, Vector, pose};

/// One move of the hand.
pub(crate) struct Move {
    pub(crate) what: &'static str,
    seconds: f64,
    /// Where it aims the peg's tip in the end, in mm from the bore's mouth.
    aim: [f64; 3],
}

const fn to(aim: [f64; 3], seconds: f64, what: &'static str) -> Move {
    Move { what, seconds, aim }
}

/// It ends where the peg starts, and so can go round and round.
const ROUTINE: [Move; 7] = [
    to([4.0, 0.0, 3.0], 0.7, "approaching"),
    to([4.0, 0.0, -3.0], 0.6, "missing the bore"),
    to([0.0, 0.0, -3.0], 0.8, "feeling for the bore"),
    to([0.0, 0.0, -25.0], 1.2, "pushing the peg home"),
    to([3.0, 0.0, -22.0], 0.4, "leaning on the wall"),
    to([0.0, 0.0, -19.0], 0.4, "easing off"),
    to([0.0, 0.0, 10.0], 0.9, "withdrawing"),
];

/// How deep the bore is, in m.
pub(crate) const BORE_DEPTH: f64 = 0.02;

/// The move under way after `seconds`, and the pose that the hand then aims for.
pub(crate) fn aim(seconds: f64) -> (&'static Move, Pose) {
    let mut left = seconds % ROUTINE.iter().map(|it| it.seconds).sum::<f64>();
    let mut index = 0;
    while left > ROUTINE[index].seconds && index + 1 < ROUTINE.len() {
        left -= ROUTINE[index].seconds;
        index += 1;
    }
    let before = &ROUTINE[(index + ROUTINE.len() - 1) % ROUTINE.len()];
    let present = &ROUTINE[index];
    let eased = 0.5 - 0.5 * (std::f64::consts::PI * left / present.seconds).cos();
    let position = Vector::from(before.aim).lerp(&present.aim.into(), eased) / 1000.0;
    (present, pose(position, Rotation::identity()))
}
