//! Tests of joints against closed forms.

mod axes;
mod bouncing;
mod damping;
mod editing;
mod energy;
mod handling;
mod loops;

use super::parts::*;
use super::rig::{PERIOD, Rig, SETTINGS, Setting, in_any_hand, most};
use crate::math::{Pose, Rotation, Vector, pose};
use crate::test_support::{Chance, assert_close, assert_near, each};
use crate::world::{BodyId, Freedom, Gearing, Joint, JointId, JointState, Motor};

const WORLD: Option<usize> = None;
const SLIDER: &[usize] = &[0];
const HINGE: &[usize] = &[3];
const BALL: &[usize] = &[3, 4, 5];
const X: [f64; 3] = [1.0, 0.0, 0.0];
const Y: [f64; 3] = [0.0, 1.0, 0.0];
const Z: [f64; 3] = [0.0, 0.0, 1.0];

/// A frame whose x is along `axis`.
fn facing(origin: [f64; 3], axis: [f64; 3]) -> Pose {
    let turn = Rotation::rotation_between(&Vector::x(), &axis.into());
    pose(origin.into(), turn.unwrap_or(turned(Z, 180.0).rotation))
}

/// A bar of 100 g and 4 mm square between two points, drawn a little short of them.
fn bar(start: [f64; 3], end: [f64; 3]) -> Part {
    let (start, end) = (Vector::from(start), Vector::from(end));
    let frame = facing(((start + end) / 2.0).into(), (end - start).into());
    block([(end - start).norm() - 0.02, 0.004, 0.004])
        .loose(0.1)
        .placed(frame)
}

#[derive(Clone, Default)]
struct Build {
    parts: Vec<Part>,
    joints: Vec<Joint>,
}

impl Build {
    fn add(&mut self, part: Part) -> Option<usize> {
        self.parts.push(part);
        Some(self.parts.len() - 1)
    }

    fn join(
        &mut self,
        ends: [Option<usize>; 2],
        free: &[usize],
        anchor: [f64; 3],
        axis: [f64; 3],
    ) -> &mut Joint {
        let standing =
            |end: Option<usize>| end.map_or(Pose::identity(), |it| self.parts[it].model.pose);
        self.joints.push(Joint {
            bodies: ends.map(|end| end.map(BodyId)),
            frames: ends.map(|end| standing(end).inv_mul(&facing(anchor, axis))),
            axes: std::array::from_fn(|axis| free.contains(&axis).then(Freedom::default)),
            collides: false,
        });
        self.joints.last_mut().unwrap()
    }

    /// One part, on one axis through the origin.
    fn single(part: Part, free: &[usize], axis: [f64; 3], freedom: Freedom) -> Self {
        let mut build = Self::default();
        let part = build.add(part);
        build.join([WORLD, part], free, [0.0; 3], axis).axes[free[0]] = Some(freedom);
        build
    }

    fn start(&self, setting: Setting, gravity: f64) -> Rig {
        setting.start_jointed(
            -gravity * Vector::z(),
            self.parts.clone(),
            self.joints.clone(),
        )
    }
}

fn motor(velocity: f64, effort: f64) -> Freedom {
    let motor = Some(Motor {
        position: None,
        velocity,
        effort,
    });
    Freedom {
        motor,
        ..Freedom::default()
    }
}

impl Rig {
    fn joint(&self, slot: usize) -> JointState {
        self.world.joint(JointId(slot)).unwrap()
    }

    /// How far apart the two origins of a joint are, which must have no slide.
    fn opening(&self, slot: usize) -> f64 {
        let joint = &self.model.joints[slot];
        let standing = |id| self.world.body(id).unwrap().pose;
        let [parent, child] = [0, 1]
            .map(|side| joint.bodies[side].map_or(Pose::identity(), standing) * joint.frames[side]);
        (parent.translation.vector - child.translation.vector).norm()
    }

    fn trace<T>(&mut self, ticks: usize, of: impl Fn(&Self) -> T) -> Vec<T> {
        (0..ticks).map(|_| (self.tick(&[]), of(self)).1).collect()
    }
}

fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().max_by(f64::total_cmp).unwrap()
}

/// Twice the mean time between changes of sign.
fn period(values: &[f64]) -> f64 {
    let changes = values
        .windows(2)
        .enumerate()
        .filter(|(_, it)| it[0] * it[1] < 0.0);
    let times = Vec::from_iter(changes.map(|(tick, it)| tick as f64 + it[0] / (it[0] - it[1])));
    2.0 * PERIOD * (times[times.len() - 1] - times[0]) / (times.len() - 1) as f64
}
