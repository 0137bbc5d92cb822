//! The description of a world: bodies, materials and grips, by slot. Names belong to the scene.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BodyId, Fits, Joint};
use crate::geometry::{MassProperties, Shape, stored};
use crate::haptics::{Gains, Order};
use crate::math::{Pose, Twist, Vector};

/// What moves a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motion {
    /// Nothing.
    #[default]
    Static,
    /// Forces.
    Dynamic,
    /// Its velocity or its target, whatever the load.
    Kinematic,
}

/// A pair uses the geometric mean of the frictions and the smaller restitution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Material {
    /// The coefficient while sliding.
    pub friction: f64,
    /// The coefficient that must be overcome to start sliding; at least `friction`.
    pub static_friction: f64,
    pub restitution: f64,
}

/// A body as it enters the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BodyModel {
    #[serde(with = "stored")]
    pub shape: Arc<Shape>,
    pub motion: Motion,
    pub pose: Pose,
    /// Of the centre of mass.
    pub velocity: Twist,
    pub mass: MassProperties,
    pub material: Material,
    /// A dynamic body with a home stays put while no hand moves it, and settles there when it is
    /// let go close by.
    pub home: Option<Pose>,
}

/// A place where a hand can hold a dynamic body.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grip {
    pub body: BodyId,
    /// The body's end of the spring, in the body's frame.
    pub anchor: Pose,
    pub order: Order,
    pub gains: Gains,
    /// The share of the body's weight that the hand is spared, from 0 to 1.
    pub weight_compensation: f64,
    /// Whether the body stands fixed while no hand drives it, as a tool does.
    pub parks: bool,
}

/// A whole world at its start. Each body, grip and joint takes the slot of its index.
#[derive(Clone, Debug)]
pub struct Model {
    pub gravity: Vector,
    /// The gap at which touching surfaces rest.
    pub skin: f64,
    pub bodies: Vec<BodyModel>,
    pub grips: Vec<Grip>,
    pub ignored: Vec<IgnoredPair>,
    pub fits: Fits,
    pub joints: Vec<Joint>,
}

/// Two bodies that do not collide. This ends if either leaves its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredPair {
    pub bodies: [BodyId; 2],
    /// Whether they collide again from when they are first a skin apart.
    pub until_apart: bool,
}

/// Where a kinematic body is going.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Drive {
    /// Onward at this velocity of its centre of mass.
    Velocity(Twist),
    /// To this pose, arriving after this many seconds, and then no further.
    Target(Pose, f64),
}

impl Default for Drive {
    fn default() -> Self {
        Self::Velocity(Twist::default())
    }
}
