//! A rigid body's slot in the world: its model, and its state from tick to tick.

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;
use super::slots::Slot;
use super::{BodyModel, BodyState, Drive, Material, Motion};
use crate::collision::Move;
use crate::geometry::{POINT_SIZE, Shape};
use crate::haptics::Tether;
use crate::math::{Matrix, Pose, Twist, Vector, Wrench, place};

/// What moves a body at present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    /// Static, parked, or kinematic and at rest.
    #[default]
    Fixed,
    /// Kinematic and under way.
    Driven,
    Inertial,
    /// Held in first order, or settling.
    Massless,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Body {
    /// Absent in an empty slot. Its pose, velocity and material are those that it entered with.
    pub(super) model: Option<Box<BodyModel>>,
    /// In the hidden slot of a keep-out barrier, which has no model, the barrier's shape.
    #[serde(skip)]
    pub(super) barrier: Option<Box<Shape>>,
    pub(super) state: BodyState,
    pub(super) material: Material,
    pub(super) load: Wrench,
    pub(super) drive: Drive,
    pub(super) role: Role,
    /// A bit for each grip by which a hand holds it.
    pub(super) held_by: u64,
    /// The same, for every link of its mechanism together.
    pub(super) moved_by: u64,
    /// Whether it stands fixed while no hand moves it.
    pub(super) parks: bool,
    /// The same, in a replica, because a hand in another world holds it.
    pub(super) pinned: bool,
    /// Whether a tool's grip is on this very body.
    pub(super) is_tool: bool,
    /// Whether a hand moved it during its last tick.
    pub(super) was_held: bool,
    /// The seconds for which it is still drawn to its home.
    pub(super) settling: f64,
    /// The centre of mass, in the body's frame.
    pub(super) centre: Vector,
    /// No point of the surface is farther from the centre of mass.
    pub(super) arm: f64,
    /// Its bounds over this tick, if nothing disturbs it.
    pub(super) ahead: Bounds,
    /// The longest step that is worth sweeping at once.
    pub(super) trust: f64,
    /// The longest step of a tick that is taken to need no second solve.
    pub(super) linear_step: f64,
    /// How much its contacts stiffen it against turning, while it is held.
    pub(super) bracing: f64,
    /// How much its joints' loads stiffen it against turning.
    pub(super) strain: f64,
    /// How much faster it turned at the end of its last step than during it.
    pub(super) spin_change: Vector,
    /// How much its velocity changed in its last step.
    pub(super) surge: Twist,
    /// Its share of the energy that its jointed island has gained by error, in joules.
    pub(super) energy_gain: f64,
    /// Whether a cap ended its last tick short.
    pub(super) lagging: bool,
    pub(super) turn: Turn,
    /// Present while caps keep it from following its hand.
    pub(super) stall: Option<Stall>,
    /// Counts the ticks that it began in contact.
    pub(super) touches: u64,
    pub(super) rest: Rest,
    /// Whether its slot's first body has gone.
    pub(super) refilled: bool,
}

/// A body's place in an island that is too large to step whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Turn {
    /// Whether it stands still during this tick, as a wall for the bodies that move.
    pub(super) waits: bool,
    /// For how many ticks it has.
    pub(super) waited: u32,
    /// Whether any body of its island waited during the last tick.
    pub(super) crowded: bool,
    /// The most bodies of its island to step at once, since more overflowed.
    pub(super) quota: Option<f64>,
    /// How many to step besides those that would be in the way, since more took too long.
    pub(super) affordable: Option<f64>,
}

/// A held body that falls ever further behind its hand.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stall {
    pub(super) seconds: f64,
    /// Present once the hand is held back.
    pub(super) tether: Option<Tether>,
}

/// Progress towards sleep.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rest {
    /// Whether it is on the list of bodies that are stepped.
    pub(super) listed: bool,
    pub(super) since: Pose,
    pub(super) seconds: f64,
    /// The next of the ring of bodies that fell asleep together.
    pub(super) next: usize,
}

impl Slot for Body {
    /// A slot that was ever filled is listed, or has been stepped since it last was.
    fn is_unused(&self) -> bool {
        self.model.is_none() && !self.rest.listed && self.rest.seconds == 0.0
    }
}

impl Body {
    pub(super) fn empty(slot: usize) -> Self {
        Self {
            barrier: super::ids::is_barrier(slot).then(Shape::small),
            ..Self::default()
        }
    }

    /// Takes another model, or none, and returns the old one as it now stands.
    pub(super) fn replace(&mut self, model: Option<Box<BodyModel>>) -> Option<Box<BodyModel>> {
        let mut old = self.model.take();
        if let Some(old) = &mut old {
            (old.pose, old.velocity, old.material) =
                (self.state.pose, self.state.velocity, self.material);
        }
        if let Some(new) = &model {
            (self.state.pose, self.state.velocity, self.material) =
                (new.pose, new.velocity, new.material);
            self.centre = new.mass.centre;
            self.arm = (new.shape.centre() - self.centre).norm()
                + new.shape.radius()
                + if new.shape.is_point() {
                    POINT_SIZE
                } else {
                    new.shape.rounding()
                };
        }
        self.model = model;
        old
    }

    pub(super) fn shape(&self) -> Option<&Shape> {
        (self.model.as_ref()).map_or(self.barrier.as_deref(), |model| Some(&model.shape))
    }

    pub(super) fn motion(&self) -> Option<Motion> {
        Some(self.model.as_ref()?.motion)
    }

    /// The mass, and the inertia in world axes.
    pub(super) fn inertia(&self) -> (f64, Matrix) {
        let rotation = self.state.pose.rotation.to_rotation_matrix().into_inner();
        let turned = |model: &BodyModel| {
            (
                model.mass.mass,
                rotation * model.mass.inertia * rotation.transpose(),
            )
        };
        self.model.as_deref().map(turned).unwrap_or_default()
    }

    /// The centre of mass, in the world.
    pub(super) fn pivot(&self) -> Vector {
        place(&self.state.pose, &self.centre)
    }

    pub(super) fn moving(&self, step: Twist) -> Move {
        Move {
            start: self.state.pose,
            pivot: self.pivot(),
            step,
        }
    }

    /// The step that carries the body from one pose to another.
    pub(super) fn step_between(&self, from: &Pose, to: &Pose) -> Twist {
        Twist {
            linear: place(to, &self.centre) - place(from, &self.centre),
            ..Twist::between(from, to)
        }
    }

    /// No point of the surface goes farther during a step.
    pub(super) fn size_of(&self, step: &Twist) -> f64 {
        step.linear.norm() + step.angular.norm() * self.arm
    }

    /// Bounds the surface throughout a step, with `margin` to spare.
    pub(super) fn bounds(&self, step: &Twist, margin: f64) -> Bounds {
        let Some(shape) = self.shape().filter(|shape| !shape.is_point()) else {
            return Bounds::NOTHING;
        };
        let rotation = self.state.pose.rotation.to_rotation_matrix().into_inner();
        let centre = place(&self.state.pose, shape.centre());
        let half = (rotation.abs() * shape.half_size()).inf(&Vector::repeat(shape.radius()));
        let half =
            half.add_scalar(shape.rounding() + margin + step.angular.norm().min(2.0) * self.arm);
        Bounds {
            low: centre - half + step.linear.inf(&Vector::zeros()),
            high: centre + half + step.linear.sup(&Vector::zeros()),
        }
    }
}

/// The displacement that a body's own velocity or drive would give it in a tick.
pub(super) fn coasting(body: &Body, period: f64) -> Twist {
    match (body.role, body.drive) {
        (Role::Driven, Drive::Velocity(velocity)) => velocity * period,
        (Role::Driven, Drive::Target(pose, seconds)) => {
            body.step_between(&body.state.pose, &pose) * (period / seconds.max(period))
        }
        _ => body.state.velocity * period,
    }
}
