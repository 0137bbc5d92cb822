//! The bodies that the tests use.

use std::sync::Arc;

use crate::geometry::{MassProperties, Primitive, Revolution, Shape};
use crate::haptics::{Gains, Order};
use crate::math::{Pose, Rotation, Twist, Vector, pose};
use crate::test_support::Mesh;
use crate::world::{BodyId, BodyModel, Grip, Material, Motion};

pub(super) const GRAVITY: f64 = 9.81;
pub(super) const STIFFNESS: f64 = 1000.0;
/// Half the side of [`cube`].
pub(super) const HALF: f64 = 0.015;

pub(super) fn at(x: f64, y: f64, z: f64) -> Pose {
    Pose::translation(x, y, z)
}

pub(super) fn turned(axis: [f64; 3], degrees: f64) -> Pose {
    let turn = Vector::from(axis).normalize() * degrees.to_radians();
    pose(Vector::zeros(), Rotation::new(turn))
}

pub(super) fn twist(linear: [f64; 3], angular: [f64; 3]) -> Twist {
    Twist {
        linear: linear.into(),
        angular: angular.into(),
    }
}

/// A body, and the grips on it.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) model: BodyModel,
    pub(super) grips: Vec<Grip>,
    pub(super) fit: Option<InFit>,
}

/// A fit with the next part.
#[derive(Clone, Copy, Default)]
pub(super) struct InFit {
    pub(super) interference: f64,
    pub(super) holding_force: f64,
}

pub(super) fn floor() -> Part {
    Part::of(&Mesh::sheet(2.0, 3))
}

pub(super) fn block(size: [f64; 3]) -> Part {
    Part::solid(Primitive::Box { size })
}

pub(super) fn cube() -> Part {
    block([2.0 * HALF; 3])
}

/// Smooth, unless it is given its `sides`.
pub(super) fn turned_part(profile: &[[f64; 2]], sides: Option<usize>) -> Part {
    let profile = profile.to_vec();
    Part::smooth(Primitive::Revolve(Revolution { profile, sides }))
}

/// Too flat to tip over, and 10 mm thick.
pub(super) fn tile() -> Part {
    block([0.05, 0.05, 0.01])
}

pub(super) fn ball(radius: f64) -> Part {
    Part::solid(Primitive::Sphere { radius })
}

impl Part {
    fn new(shape: Shape, mass: MassProperties) -> Self {
        let model = BodyModel {
            shape: Arc::new(shape),
            motion: Motion::Static,
            pose: Pose::identity(),
            velocity: Twist::default(),
            mass: mass.with_mass(0.1),
            material: Material::default(),
            home: None,
        };
        Self {
            model,
            grips: Vec::new(),
            fit: None,
        }
    }

    pub(super) fn of(mesh: &Mesh) -> Self {
        Self::new(
            mesh.shape(0.0),
            MassProperties::of_mesh(&mesh.indexed().welded()),
        )
    }

    pub(super) fn solid(primitive: Primitive) -> Self {
        Self::new(
            Shape::new(primitive.mesh(1e-5), primitive.rounding()),
            primitive.mass(1e-5),
        )
    }

    /// Meshed finely enough to be felt as smooth.
    pub(super) fn smooth(primitive: Primitive) -> Self {
        Self::new(Shape::new(primitive.mesh(1e-6), 0.0), primitive.mass(1e-6))
    }

    pub(super) fn fitted(mut self, interference: f64, holding_force: f64) -> Self {
        self.fit = Some(InFit {
            interference,
            holding_force,
        });
        self
    }

    pub(super) fn placed(mut self, pose: Pose) -> Self {
        self.model.pose = pose;
        self
    }

    pub(super) fn loose(mut self, mass: f64) -> Self {
        (self.model.motion, self.model.mass) = (Motion::Dynamic, self.model.mass.with_mass(mass));
        self
    }

    pub(super) fn moving(mut self, velocity: Twist) -> Self {
        self.model.velocity = velocity;
        self
    }

    pub(super) fn driven(mut self, velocity: [f64; 3]) -> Self {
        self.model.motion = Motion::Kinematic;
        self.moving(twist(velocity, [0.0; 3]))
    }

    pub(super) fn rough(self, friction: f64) -> Self {
        self.sticky(friction, friction)
    }

    pub(super) fn sticky(mut self, friction: f64, static_friction: f64) -> Self {
        let material = &mut self.model.material;
        (material.friction, material.static_friction) = (friction, static_friction);
        self
    }

    pub(super) fn bouncy(mut self, restitution: f64) -> Self {
        self.model.material.restitution = restitution;
        self
    }

    /// Adds a grip at the origin, critically damped if the body has mass.
    pub(super) fn held(mut self, order: Order, angular_stiffness: f64) -> Self {
        let MassProperties {
            mass,
            centre,
            inertia,
        } = self.model.mass;
        let moment = inertia.trace() / 2.0 + mass * centre.norm_squared();
        let critical = |product: f64| 2.0 * product.sqrt() * f64::from(order == Order::Second);
        self.model.motion = Motion::Dynamic;
        self.grips.push(Grip {
            body: BodyId(0),
            anchor: Pose::identity(),
            order,
            gains: Gains {
                stiffness: STIFFNESS,
                damping: critical(STIFFNESS * mass),
                angular_stiffness,
                angular_damping: critical(angular_stiffness * moment),
                ..Gains::default()
            },
            weight_compensation: 1.0,
            parks: true,
        });
        self
    }

    pub(super) fn tool(self, order: Order) -> Self {
        self.held(order, 5.0)
    }

    /// Changes the grip that was added last.
    pub(super) fn gripped(mut self, change: impl FnOnce(&mut Grip)) -> Self {
        change(self.grips.last_mut().unwrap());
        self
    }
}
