//! A scene and its trace as parry's types, and Tangere's own run of them.

use std::path::Path;

use nalgebra::Vector3;
pub use rapier3d_f64::math::Pose;
use rapier3d_f64::math::{Rotation, Vector};
use rapier3d_f64::parry::bounding_volume::BoundingVolume;
use rapier3d_f64::parry::shape::{SharedShape, TriMesh};
use tangere::{Scene, Simulation};
use tangere_scene::simulation::contents::{Body, Contents, Form};

use crate::support::Outcome;
use crate::support::case::{self, RATE};
use crate::support::timing::{Stopwatch, Times};

pub struct Stage {
    scene: Scene,
    pub contents: Contents,
    /// Each body as the peers are given it: their own box, ball or capsule where there is one.
    pub shapes: Vec<SharedShape>,
    /// Each body's triangles, unless it is round.
    pub meshes: Vec<Option<TriMesh>>,
    pub ticks: usize,
    /// Ticks at the start that are neither timed nor checked.
    pub warm_up: usize,
}

/// Each timed tick's CPU time, and every body's pose after it.
pub struct Recording {
    pub times: Times,
    pub poses: Vec<Vec<Pose>>,
}

pub fn vector(vector: &Vector3<f64>) -> Vector {
    Vector::from_array((*vector).into())
}

pub fn pose(pose: tangere::Pose) -> Pose {
    let tangere::Quaternion { w, x, y, z } = pose.orientation;
    Pose::from_parts(pose.position.into(), Rotation::from_xyzw(x, y, z, w))
}

pub fn start(body: &Body) -> Pose {
    pose(case::pose(&body.pose))
}

impl Stage {
    pub fn load(scene: &Path, trace: &Path, warm_up: f64) -> Outcome<Self> {
        let scene = Scene::load(scene)?;
        let contents = Contents::new(&scene, trace)?;
        let (mut shapes, mut meshes) = (Vec::new(), Vec::new());
        for body in &contents.bodies {
            let vertices = body.vertices.iter().map(vector).collect();
            let mesh = TriMesh::new(vertices, body.triangles.clone())?;
            shapes.push(match body.form {
                Form::Box([x, y, z]) => SharedShape::cuboid(x / 2.0, y / 2.0, z / 2.0),
                Form::Sphere(radius) => SharedShape::ball(radius),
                Form::Capsule(radius, length) => SharedShape::capsule_z(length / 2.0, radius),
                Form::Triangles => SharedShape::new(mesh.clone()),
            });
            meshes.push(matches!(body.form, Form::Box(_) | Form::Triangles).then_some(mesh));
        }
        let [ticks, warm_up] = [contents.seconds(), warm_up].map(|it| (it * RATE).round() as usize);
        Ok(Self {
            scene,
            contents,
            shapes,
            meshes,
            ticks,
            warm_up,
        })
    }

    pub fn play(&self) -> Outcome<Recording> {
        let mut simulation = Simulation::with_rate(&self.scene, RATE)?;
        let Contents { bodies, tools, .. } = &self.contents;
        let bodies: Result<Vec<_>, _> = bodies.iter().map(|it| simulation.body(&it.name)).collect();
        let bodies = bodies?;
        let (mut stopwatch, mut poses) = (Stopwatch::default(), Vec::new());
        for tick in 1..=self.ticks {
            for (tool, hand) in self.contents.hands(tick as f64 / RATE) {
                simulation.set_hand(simulation.tool(&tools[tool].name)?, hand)?;
            }
            stopwatch.time(|| simulation.step());
            poses.push(Vec::from_iter(
                bodies.iter().map(|&it| pose(simulation.pose(it))),
            ));
        }
        Ok(self.recording(stopwatch, poses))
    }

    /// Leaves out the warm-up.
    pub fn recording(&self, mut stopwatch: Stopwatch, mut poses: Vec<Vec<Pose>>) -> Recording {
        let skipped = self.warm_up.min(poses.len());
        Recording {
            times: Times(stopwatch.cpu.0.split_off(skipped)),
            poses: poses.split_off(skipped),
        }
    }

    /// The furthest that any tool was from its hand, in m. A stuck tool has cheap ticks.
    pub fn lag(&self, recording: &Recording) -> f64 {
        let lags = (self.warm_up + 1..)
            .zip(&recording.poses)
            .flat_map(|(tick, poses)| {
                self.contents.hands(tick as f64 / RATE).map(|(tool, hand)| {
                    let held = poses[self.contents.tools[tool].body];
                    held.translation.distance(hand.position.into())
                })
            });
        lags.fold(0.0, f64::max)
    }

    /// The pairs of bodies, not both fixed, whose bounds are within `margin`.
    pub fn near_pairs(&self, poses: &[Pose], margin: f64) -> Vec<[usize; 2]> {
        let bounds = self.shapes.iter().zip(poses);
        let bounds = Vec::from_iter(bounds.map(|(shape, pose)| shape.compute_aabb(pose)));
        let moves = |body: &Body| body.dynamic || body.kinematic;
        let pairs =
            (0..poses.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        pairs
            .filter(|pair| pair.iter().any(|&body| moves(&self.contents.bodies[body])))
            .filter(|&[first, second]| bounds[first].loosened(margin).intersects(&bounds[second]))
            .collect()
    }
}
