//! Moves the part through the contact solver, so that it slides along whatever it meets.
//!
//! The part is a first-order tool in a world of its own, with no friction. Every motion of a world
//! is swept, so the poses that it passes through are a proven path.

use std::sync::Arc;

use tangere_engine::collision::Work;
use tangere_engine::fitting::Relieved;
use tangere_engine::geometry::{MassProperties, Shape};
use tangere_engine::haptics::{Gains, Hand, Order};
use tangere_engine::math::{Pose, Twist, Vector};
use tangere_engine::world::{
    BodyId, BodyModel, Edit, Fit, Grip, GripId, IgnoredPair, Joint, Material, Model, Motion, World,
};

use super::space::Space;

/// With no inertia, a period only sets how much work a tick may do. Short sweeps cost least on a thread.
const PERIOD: f64 = 0.001;
const MOST_TICKS: usize = 6;
const STIFFNESS: f64 = 1000.0;
const GRIP: GripId = GripId(0);

pub(super) struct Slider(Box<World>);

/// The movers take the first slots, and the obstacles follow.
pub(super) fn model(space: &Space) -> Model {
    let body = |shape: &Arc<Shape>, motion, pose, centre| BodyModel {
        shape: shape.clone(),
        motion,
        pose,
        velocity: Twist::default(),
        mass: MassProperties {
            centre,
            ..MassProperties::principal(1.0, Vector::repeat(space.radius.powi(2)))
        },
        material: Material::default(),
        home: None,
    };
    // All turn about the configuration's origin, as a path does between its poses.
    let movers = space.movers.iter().map(|it| {
        let centre = it.offset.inverse().translation.vector;
        body(&it.shape, Motion::Dynamic, space.start * it.offset, centre)
    });
    let obstacles = (space.obstacles.iter())
        .map(|it| body(&it.shape, Motion::Static, it.pose, Vector::zeros()));
    let (mut ignored, mut fits) = (Vec::new(), Vec::new());
    for (other, obstacle) in (space.movers.len()..).zip(&space.obstacles) {
        for (slot, (mover, meeting)) in space.movers.iter().zip(&obstacle.meetings).enumerate() {
            let (bodies, shapes) = (
                [slot, other].map(BodyId),
                [mover.shape.clone(), obstacle.shape.clone()],
            );
            match meeting {
                None => ignored.push(IgnoredPair {
                    bodies,
                    until_apart: false,
                }),
                Some(met) if (0..2).all(|it| Arc::ptr_eq(&met[it], &shapes[it])) => {}
                Some(met) => fits.push(Fit {
                    bodies,
                    shapes,
                    drawn: Pose::identity(),
                    interference: 0.0,
                    relieved: Relieved {
                        shapes: met.clone(),
                        depth: 0.0,
                        holds: None,
                    },
                    holding_force: 0.0,
                }),
            }
        }
    }
    let weld = |slot: usize| Joint {
        bodies: [0, slot].map(|it| Some(BodyId(it))),
        frames: [0, slot].map(|it| space.movers[it].offset.inverse()),
        axes: [None; 6],
        collides: false,
    };
    Model {
        gravity: Vector::zeros(),
        skin: space.skin,
        bodies: movers.chain(obstacles).collect(),
        grips: Vec::new(),
        ignored,
        fits: fits.into_iter().collect(),
        joints: (1..space.movers.len()).map(weld).collect(),
    }
}

impl Slider {
    pub(super) fn new(model: &Model) -> Option<Self> {
        World::new(model, PERIOD).ok().map(Box::new).map(Self)
    }

    /// Sets the part down where it has been before, and holds it by an `anchor` in the configuration's
    /// frame. `firmness` is the angular stiffness, as a share of what suits the part's size.
    pub(super) fn hold(
        &mut self,
        space: &Space,
        at: &Pose,
        anchor: &Vector,
        firmness: f64,
    ) -> Option<()> {
        let place = |(slot, mover): (usize, &super::space::Mover)| {
            Edit::Place(BodyId(slot), at * mover.offset, Twist::default())
        };
        let mut edits = Vec::from_iter(space.movers.iter().enumerate().map(place));
        (self
            .0
            .apply_within(&mut edits, &|_, _| true, &mut Work::capped(u64::MAX)))
        .ok()?;
        let grip = Grip {
            body: BodyId(0),
            anchor: space.movers[0].offset.inv_mul(&Pose::from(*anchor)),
            order: Order::First,
            gains: Gains {
                stiffness: STIFFNESS,
                angular_stiffness: firmness * STIFFNESS * space.radius.powi(2),
                ..Gains::default()
            },
            weight_compensation: 1.0,
            parks: true,
        };
        self.0.set_grip(GRIP, Some(grip)).ok()
    }

    /// Draws the anchor towards a hand that is turning by `turn`. Gives the configurations that the
    /// part passes through, of which the last is where it ends.
    pub(super) fn step(&mut self, space: &Space, hand: Pose, turn: Vector) -> Option<Vec<Pose>> {
        let velocity = Twist {
            linear: Vector::zeros(),
            angular: turn / PERIOD,
        };
        self.0.drive(
            GRIP,
            Some(Hand {
                pose: hand,
                velocity,
            }),
        );
        // In dense contact the first ticks only find how short a sweep must be.
        let from = self.0.body(BodyId(0))?.pose;
        for _ in 0..MOST_TICKS {
            let report = self.0.step();
            (!report.rolled_back).then_some(())?;
            if !report.exhausted || self.0.body(BodyId(0))?.pose != from {
                break;
            }
        }
        let poses = self.0.waypoints().iter().map(|it| it.1);
        let poses = poses.chain([self.0.body(BodyId(0))?.pose]);
        Some(
            poses
                .map(|it| it * space.movers[0].offset.inverse())
                .collect(),
        )
    }

    /// The slot of each obstacle that the part bears on, with a place and the load there.
    pub(super) fn contacts(&self, space: &Space) -> impl Iterator<Item = (usize, Vector, f64)> {
        self.0.contacts().filter_map(|contact| {
            let other = contact.bodies[0]
                .0
                .max(contact.bodies[1].0)
                .checked_sub(space.movers.len())?;
            Some((
                space.obstacles.get(other)?.slot,
                contact.point,
                contact.force.norm(),
            ))
        })
    }
}
