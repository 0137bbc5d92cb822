//! Turns a path into the timed rows of a trace, and proves them as a trace is read.
//!
//! A trace turns a body about its own origin, which may be far from its middle. A stretch is halved
//! until it is clear that way too.

use rayon::prelude::*;
use tangere_engine::collision::Move;
use tangere_engine::math::{Pose, Rotation, Twist};

use super::space::{Prover, Space};
use crate::timeline::{Keyframe, motion};

/// No point goes faster than this many m/s, or than the part's radius in a second if that is more.
const SPEED: f64 = 0.1;
/// In rad/s.
const TURNING: f64 = 3.0;
/// The path ends with a rest of this many seconds, in which a hand that follows it catches up.
const REST: f64 = 0.3;
const MOST_HALVINGS: u32 = 14;

/// The first mover's keyframes. `None` if a stretch cannot be proven.
pub(super) fn keyframes(space: &Space, path: &[Pose]) -> Option<Vec<Keyframe>> {
    let stretch = |prover: &mut Prover, ends: &[Pose]| {
        let mut poses = Vec::new();
        divide(space, [ends[0], ends[1]], MOST_HALVINGS, prover, &mut poses).map(|()| poses)
    };
    let stretches: Option<Vec<_>> = path.par_windows(2).map_init(Prover::new, stretch).collect();
    let (offset, mut last) = (space.movers[0].offset, *path.first()?);
    let mut keyframes = vec![(0.0, last * offset)];
    for at in stretches?.into_iter().flatten() {
        let (time, before) = keyframes[keyframes.len() - 1];
        let turn = Twist::between(&last, &at).angular.norm();
        let seconds = (space.distance(&last, &at) / SPEED.max(space.radius)).max(turn / TURNING);
        let mut pose = at * offset;
        if pose.rotation.dot(&before.rotation) < 0.0 {
            pose.rotation = Rotation::new_unchecked(-pose.rotation.into_inner());
        }
        // Whole ticks, so that a hand that follows the trace passes through every row.
        keyframes.push((((time + seconds) * 1e3 + 0.5).ceil() / 1e3, pose));
        last = at;
    }
    let (time, end) = *keyframes.last()?;
    keyframes.push((((time + REST) * 1e3).round() / 1e3, end));
    Some(keyframes)
}

/// Adds the poses after the first of `ends`, up to the second.
fn divide(
    space: &Space,
    ends: [Pose; 2],
    halvings: u32,
    prover: &mut Prover,
    poses: &mut Vec<Pose>,
) -> Option<()> {
    let own = ends.map(|it| it * space.movers[0].offset);
    let read = Move {
        start: ends[0],
        ..motion(&own[0], &own[1])
    };
    let planned = motion(&ends[0], &ends[1]).at(0.5);
    // Straying from what was planned would also lose its clearance.
    let is_alike = space.distance(&read.at(0.5), &planned) < (space.radius / 500.0).max(space.skin);
    if is_alike && read.step.angular.norm() < 1.5 && space.blocker(&read, prover).is_none() {
        poses.push(ends[1]);
        return Some(());
    }
    let halvings = halvings.checked_sub(1)?;
    divide(space, [ends[0], planned], halvings, prover, poses)?;
    divide(space, [planned, ends[1]], halvings, prover, poses)
}
