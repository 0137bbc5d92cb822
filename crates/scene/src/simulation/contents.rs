//! Exposes a scene, a trace and the solver to benchmarks that compare other engines with ours.

use std::path::Path;

use tangere_engine::geometry::Primitive;
use tangere_engine::math::{self, Matrix, Vector};
use tangere_engine::world::Motion;

use super::{Pose, Simulation, Trace};
use crate::import::InputError;
use crate::scene::{DEFAULT_RATE, Scene, Source};

/// All that another engine needs, in SI units.
pub struct Contents {
    /// In the world's axes.
    pub gravity: Vector,
    /// The gap at which touching surfaces rest.
    pub skin: f64,
    /// In order of name.
    pub bodies: Vec<Body>,
    /// In order of name.
    pub tools: Vec<Tool>,
    trace: Trace,
}

/// A body at its start.
#[allow(missing_docs, reason = "the fields are those of a scene file")]
pub struct Body {
    pub name: String,
    pub vertices: Vec<Vector>,
    pub triangles: Vec<[u32; 3]>,
    pub form: Form,
    pub dynamic: bool,
    pub kinematic: bool,
    pub pose: math::Pose,
    /// Linear, then angular.
    pub velocity: [Vector; 2],
    pub mass: f64,
    pub centre: Vector,
    pub inertia: Matrix,
    pub friction: f64,
    pub restitution: f64,
}

/// The shapes for which other engines have something better than triangles.
#[derive(Clone, Copy)]
pub enum Form {
    /// Its size.
    Box([f64; 3]),
    /// Its radius.
    Sphere(f64),
    /// Its radius, and its length along z.
    Capsule(f64, f64),
    /// Anything else.
    Triangles,
}

/// A tool, with its gains resolved.
#[allow(missing_docs, reason = "the fields are those of a scene file")]
pub struct Tool {
    pub name: String,
    /// An index among the bodies.
    pub body: usize,
    /// Linear, then angular.
    pub stiffness: [f64; 2],
    pub damping: [f64; 2],
    pub weight_compensation: f64,
}

impl Contents {
    /// Opens a scene, and reads the trace at `trace` for it.
    pub fn new(scene: &Scene, trace: &Path) -> Result<Self, InputError> {
        let model = scene.model();
        let bodies = scene.bodies().iter().zip(&model.bodies);
        let bodies = bodies.map(|(body, model)| Body {
            name: body.name.clone(),
            vertices: model.shape.mesh().vertices.clone(),
            triangles: model.shape.mesh().triangles.clone(),
            form: match body.source {
                Source::Shape(Primitive::Box { size }, _) => Form::Box(size),
                Source::Shape(Primitive::Sphere { radius }, _) => Form::Sphere(radius),
                Source::Shape(Primitive::Capsule { radius, length }, _) => {
                    Form::Capsule(radius, length)
                }
                _ => Form::Triangles,
            },
            dynamic: model.motion == Motion::Dynamic,
            kinematic: model.motion == Motion::Kinematic,
            pose: model.pose,
            velocity: [model.velocity.linear, model.velocity.angular],
            mass: model.mass.mass,
            centre: model.mass.centre,
            inertia: model.mass.inertia,
            friction: model.material.friction,
            restitution: model.material.restitution,
        });
        let tools = scene.tools().iter().map(|tool| {
            let gains = tool.tuning(model, 1.0 / DEFAULT_RATE).body;
            Tool {
                name: tool.name.clone(),
                body: tool.body.0,
                stiffness: [gains.stiffness, gains.angular_stiffness],
                damping: [gains.damping, gains.angular_damping],
                weight_compensation: tool.weight_compensation,
            }
        });
        Ok(Self {
            gravity: model.gravity,
            skin: model.skin,
            bodies: bodies.collect(),
            tools: tools.collect(),
            trace: Trace::load(trace, scene)?,
        })
    }

    /// The length of the trace.
    pub fn seconds(&self) -> f64 {
        self.trace.duration
    }

    /// The hands that have taken hold by `time`, each with its index among the tools.
    pub fn hands(&self, time: f64) -> impl Iterator<Item = (usize, Pose)> {
        self.trace.hands(time).map(|(tool, pose)| (tool.0, pose))
    }
}

/// Runs the solver alone on the last tick's joints, from a cold start.
pub fn solve_cold(simulation: &mut Simulation) -> Option<()> {
    simulation.world.solve_cold()
}
