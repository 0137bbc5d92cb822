//! Maps a device's workspace into the scene: base, scale, clutch and centring.
//!
//! Whatever the mapping, power at the hand is a fixed multiple of power in the scene. So a
//! coupling that is passive in the scene is passive at the hand.

use super::{Device, Gains, Limits, Snapshot};
use crate::math::{Pose, Rotation, Twist, Vector, Wrench, place, pose};

/// How far an incremental pointer may lead a blocked tool, in m and rad: enough to push with.
const LEAD: [f64; 2] = [0.002, 0.05];

/// What a device's pose means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Poses {
    #[default]
    Absolute,
    /// The first pose stands for wherever the tool is.
    Relative,
    /// Relative, and motion that a contact blocks is forgotten.
    Incremental,
}

/// From the hand's figures to the scene's, and back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// Metres in the scene for each metre at the hand.
    pub motion: f64,
    /// Newtons at the hand for each newton in the scene.
    pub force: f64,
}

impl Scale {
    fn linear_gain(self) -> f64 {
        self.force * self.motion
    }

    /// Turns are not scaled, so torque alone must bear the factor on power.
    fn torque(self) -> f64 {
        self.force / self.motion
    }

    pub fn gains_at_hand(self, gains: Gains) -> Gains {
        Gains {
            stiffness: gains.stiffness * self.linear_gain(),
            damping: gains.damping * self.linear_gain(),
            angular_stiffness: gains.angular_stiffness * self.torque(),
            angular_damping: gains.angular_damping * self.torque(),
            ..gains
        }
    }

    pub fn limits_in_scene(self, limits: Limits) -> Limits {
        Limits {
            max_force: limits.max_force / self.force,
            max_torque: limits.max_torque / self.torque(),
        }
    }

    /// The machine that would behave in the scene as `device` does at the hand.
    pub fn device_in_scene(self, device: Device) -> Device {
        Device {
            mass: device.mass / self.linear_gain(),
            damping: device.damping / self.linear_gain(),
            lever_squared: device.lever_squared * self.motion * self.motion,
            least_travel: device.least_travel * self.motion,
            max_stiffness: device.max_stiffness / self.linear_gain(),
            max_angular_stiffness: device.max_angular_stiffness / self.torque(),
            max_damping: device.max_damping / self.linear_gain(),
            quiet_stiffness: device.quiet_stiffness / self.linear_gain(),
            ..device
        }
    }
}

/// What clutching has added. The turn is on the handle's side, so that moving or turning the
/// device about some axis always moves or turns the hand about that same axis.
#[derive(Clone, Copy, Debug, Default)]
struct Offset {
    shift: Vector,
    turn: Rotation,
}

impl Offset {
    fn between(from: &Pose, to: &Pose) -> Self {
        Self {
            shift: to.translation.vector - from.translation.vector,
            turn: from.rotation.inverse() * to.rotation,
        }
    }

    fn apply(&self, to: &Pose) -> Pose {
        let mut rotation = to.rotation * self.turn;
        // Offsets are taken from poses that offsets gave, so rounding would build up.
        if self.turn != Rotation::identity() {
            rotation.renormalize_fast();
        }
        pose(to.translation.vector + self.shift, rotation)
    }
}

/// One device's mapping.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    base: Pose,
    scale: Scale,
    poses: Poses,
    offset: Offset,
    /// The offset before any clutch.
    home: Offset,
    /// The last pose before the offset, and after it. `None` until the first.
    last: Option<(Pose, Pose)>,
    clutched: bool,
}

impl Workspace {
    pub fn new(base: Pose, scale: Scale, poses: Poses) -> Self {
        Self {
            base,
            scale,
            poses,
            offset: Offset::default(),
            home: Offset::default(),
            last: None,
            clutched: false,
        }
    }

    pub fn scale(&self) -> Scale {
        self.scale
    }

    pub fn is_clutched(&self) -> bool {
        self.clutched
    }

    /// The newest pose, in the scene.
    pub fn hand(&self) -> Option<Pose> {
        self.last.map(|(_, hand)| hand)
    }

    /// Where the device would be for a hand at `position`, if poses are absolute.
    pub fn locate(&self, position: &Vector) -> Option<Vector> {
        let local = self.base.rotation.inverse() * (position - self.base.translation.vector);
        (self.poses == Poses::Absolute).then(|| local / self.scale.motion)
    }

    /// The hand's pose in the scene for the device's newest pose.
    pub fn follow(&mut self, device: &Pose, clutch: bool, tool: Option<&Snapshot>) -> Pose {
        let position = place(&self.base, &(device.translation.vector * self.scale.motion));
        let placed = pose(position, self.base.rotation * device.rotation);
        let held = clutch || self.clutched;
        self.clutched = clutch;
        match (self.last, self.poses, tool) {
            (None, Poses::Absolute, _) => {}
            (None, ..) => {
                self.home = Offset::between(&placed, &tool.map_or(self.base, |it| it.proxy));
                self.offset = self.home;
            }
            (Some((_, hand)), ..) if held => self.offset = Offset::between(&placed, &hand),
            (Some((before, hand)), Poses::Incremental, Some(tool)) => {
                self.offset = Offset::between(&before, &unblocked(&hand, tool));
            }
            _ => {}
        }
        let hand = self.offset.apply(&placed);
        self.last = Some((placed, hand));
        hand
    }

    /// The hand's velocity in the scene.
    pub fn velocity(&self, device: &Twist) -> Twist {
        let moving = Twist {
            linear: self.base.rotation * device.linear * self.scale.motion,
            angular: self.base.rotation * device.angular,
        };
        moving * f64::from(!self.clutched)
    }

    /// A small motion in the scene, as the device made it.
    pub fn motion_at_hand(&self, motion: &Twist) -> Twist {
        let inverse = self.base.rotation.inverse();
        Twist {
            linear: inverse * motion.linear / self.scale.motion,
            angular: inverse * motion.angular,
        }
    }

    /// A wrench of the scene's, as the device is to exert it.
    pub fn wrench_at_hand(&self, wrench: &Wrench) -> Wrench {
        let inverse = self.base.rotation.inverse();
        Wrench {
            force: inverse * wrench.force * self.scale.force,
            torque: inverse * wrench.torque * self.scale.torque(),
        }
    }

    /// Makes the newest pose stand for `target`, or else undoes every clutch. False if there has
    /// been no pose.
    pub fn recentre(&mut self, target: Option<Pose>) -> bool {
        let Some((placed, hand)) = &mut self.last else {
            return false;
        };
        self.offset = target.map_or(self.home, |target| Offset::between(placed, &target));
        *hand = self.offset.apply(placed);
        true
    }

    /// Notes that the tool was set down elsewhere. A relative device goes on from there.
    pub fn lose_tool(&mut self) {
        self.last = self.last.filter(|_| self.poses == Poses::Absolute);
    }
}

/// `hand`, drawn back along the push of the tool's contacts until it leads by at most [`LEAD`].
/// A stretch across that push is weight or inertia, and stays.
fn unblocked(hand: &Pose, tool: &Snapshot) -> Pose {
    let supports = (tool.surroundings.iter()).flat_map(|around| around.supports.iter().flatten());
    let push = supports.fold(Wrench::default(), |sum, support| Wrench {
        force: sum.force + support.force,
        torque: sum.torque + support.lever.cross(&support.force),
    });
    let excess = |stretch: Vector, push: Vector, lead: f64| {
        let along = push.try_normalize(1e-9).unwrap_or_default();
        along * (stretch.dot(&along) - lead).max(0.0)
    };
    let stretch = Twist::between(hand, &tool.proxy);
    pose(
        hand.translation.vector + excess(stretch.linear, push.force, LEAD[0]),
        Rotation::from_scaled_axis(excess(stretch.angular, push.torque, LEAD[1])) * hand.rotation,
    )
}
