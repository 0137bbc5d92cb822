//! The tissue's copy of a rigid body.
//!
//! A proxy follows its body, but is swept with the tissue and never crosses it. It has its body's
//! compliance, so each of the two rates sees the other as a spring, and neither as a wall.

use std::collections::HashMap;
use std::sync::Arc;

use super::constraint::RigidAnchor;
use super::detection::{Surface, Topology};
use super::soft_mesh::SoftMesh;
use super::system::System;
use super::{Blade, ContactPatch, Hold, NearbyBody, PatchTarget, Region};
use crate::math::{Matrix, Pose, Rotation, Twist, Vector, place, pose};

/// The most that a proxy turns in a step, in radians, since its vertices are swept along chords.
const MAX_TURN: f64 = 0.5;
/// A shape with more triangles than this is cut down to those near the tissue.
const FEW_TRIANGLES: usize = 2000;

#[derive(Clone)]
pub(super) struct RigidProxy {
    pub(super) body: NearbyBody,
    pub(super) blade: Option<Blade>,
    pub(super) pose: Pose,
    /// The soft bodies that it does not collide with: it appeared inside them, or is attached.
    pub(super) ignored: Vec<usize>,
    /// Whether its blade is in the tissue, and is left out of its surface.
    pub(super) cutting: bool,
    /// Identifies this numbering of its vertices, among those of all proxies.
    pub(super) revision: u64,
    /// The first of its two unknowns, if it is compliant.
    pub(super) unknown: Option<usize>,
    /// The step that would bring it to its body.
    pub(super) lag: Twist,
    /// Its vertices at the start and end of the step, and the rotation between the two.
    pub(super) from: Vec<Vector>,
    pub(super) to: Vec<Vector>,
    pub(super) turned: Vector,
    /// The box, in its own frame, whose triangles it keeps, and their vertices.
    covered: Region,
    vertices: Arc<[Vector]>,
    whole: Arc<Topology>,
    handle: Arc<Topology>,
}

impl RigidProxy {
    pub(super) fn new(body: NearbyBody, blade: Option<Blade>) -> Self {
        Self {
            pose: body.pose,
            body,
            blade,
            ignored: Vec::new(),
            cutting: false,
            revision: 0,
            unknown: None,
            lag: Twist::default(),
            from: Vec::new(),
            to: Vec::new(),
            turned: Vector::zeros(),
            covered: Region::NOTHING,
            vertices: Arc::default(),
            whole: Topology::new(Vec::new()).into(),
            handle: Topology::new(Vec::new()).into(),
        }
    }

    /// The bounding radius about the pivot. Rotations are scaled by it, so every unknown is a
    /// length.
    fn arm(&self) -> f64 {
        let shape = &self.body.shape;
        (shape.centre() - self.body.pivot).norm() + shape.radius() + shape.rounding()
    }

    /// A bound on how far any point moves in catching up with the body.
    pub(super) fn travel(&self) -> f64 {
        self.lag.linear.norm() + self.lag.angular.norm() * self.arm()
    }

    /// A bound on how far any of its vertices moves in a step.
    pub(super) fn core_travel(&self, step: &Twist) -> f64 {
        step.linear.norm() + step.angular.norm() * (self.arm() - self.body.shape.rounding())
    }

    /// A box that holds it, however it is turned about its pivot.
    pub(super) fn bounds(&self) -> Region {
        Region::around([place(&self.pose, &self.body.pivot)]).grown(self.arm())
    }

    /// The step that would bring it to a pose.
    pub(super) fn step_to(&self, end: &Pose) -> Twist {
        Twist {
            linear: place(end, &self.body.pivot) - place(&self.pose, &self.body.pivot),
            ..Twist::between(&self.pose, end)
        }
    }

    /// The surfaces of the soft bodies that it collides with.
    pub(super) fn touchable<'a>(
        &'a self,
        soft_mesh: &'a SoftMesh,
    ) -> impl Iterator<Item = &'a Topology> + Clone {
        let surfaces = soft_mesh.surfaces.iter().enumerate();
        surfaces
            .filter(|it| !self.ignored.contains(&it.0))
            .map(|it| it.1)
    }

    /// Gets ready for a step in which the tissue starts in `bounds`, and stays within `reach`.
    pub(super) fn prepare(&mut self, [bounds, reach]: &[Region; 2], revisions: &mut u64) {
        self.lag = self.step_to(&self.body.pose);
        let is_ball = self.arm() - self.body.shape.rounding() < 1e-6 * self.arm();
        if !self.bounds().overlaps(bounds) && self.lag.angular.norm() > MAX_TURN {
            // Out here it can turn at once, so a body that spins fast arrives as it really lies.
            let angular = std::mem::take(&mut self.lag.angular);
            self.pose = self.after(&Twist {
                angular,
                ..Twist::default()
            });
        } else if !is_ball {
            self.lag.angular = self.lag.angular.cap_magnitude(MAX_TURN);
        }
        let corners = reach
            .grown(self.travel() + self.body.shape.rounding())
            .corners();
        let needed = Region::around(corners.map(|corner| self.local(&corner)));
        if !(self.covered.contains(&needed.min) && self.covered.contains(&needed.max)) {
            let few = self.body.shape.mesh().triangles.len() <= FEW_TRIANGLES;
            let spare = (needed.max - needed.min).max() / 8.0;
            self.cover(needed.grown(if few { f64::INFINITY } else { spare }));
            *revisions += 1;
            self.revision = *revisions;
        }
        self.from = self.vertices_at(&self.pose);
        self.to.clone_from(&self.from);
    }

    pub(super) fn vertices_at(&self, pose: &Pose) -> Vec<Vector> {
        self.vertices.iter().map(|it| place(pose, it)).collect()
    }

    /// Its outermost vertices along the axes and the diagonals of its box, in its own frame.
    pub(super) fn extremes(&self) -> Vec<Vector> {
        let scale = self.body.shape.half_size().map(|it| it.max(1e-9).recip());
        let mut extremes = Vec::new();
        for index in (0..27).filter(|&it| it != 13) {
            let way = Vector::from(
                [index % 3, index / 3 % 3, index / 9].map(|it: i32| f64::from(it - 1)),
            );
            let way = way.component_mul(&scale);
            let outermost = (self.vertices.iter()).max_by(|a, b| way.dot(a).total_cmp(&way.dot(b)));
            extremes.extend(outermost.filter(|it| !extremes.contains(*it)));
        }
        extremes
    }

    /// Takes a further step, from where the last one ended.
    pub(super) fn stride(&mut self, step: &Twist) {
        self.from.clone_from(&self.to);
        let end = self.after(step);
        self.aim(&end);
        self.pose = end;
    }

    fn cover(&mut self, region: Region) {
        let (mesh, mut places) = (self.body.shape.mesh(), HashMap::new());
        let (mut whole, mut handle, mut vertices) = (Vec::new(), Vec::new(), Vec::new());
        for (triangle, corners) in mesh.triangles.iter().zip(mesh.faces()) {
            if !Region::around(corners).overlaps(&region) {
                continue;
            }
            whole.push(triangle.map(|vertex| {
                *places.entry(vertex).or_insert_with(|| {
                    vertices.push(mesh.vertices[vertex as usize]);
                    vertices.len() as u32 - 1
                })
            }));
            if self
                .blade
                .is_some_and(|blade| !corners.iter().all(|it| blade.holds(it)))
            {
                handle.extend(whole.last());
            }
        }
        (self.whole, self.handle) = (Topology::new(whole).into(), Topology::new(handle).into());
        (self.vertices, self.covered) = (vertices.into(), region);
    }

    /// Adds its unknowns to a step, and its first guess at them.
    pub(super) fn join(&mut self, system: &mut System, motion: &mut Vec<Vector>) {
        self.unknown = self.body.give.map(|give| {
            let arm = self.arm();
            // A body that nothing turns still needs a definite orientation.
            let turning =
                give.angular / (arm * arm) + Matrix::from_diagonal_element(1e-3 * give.linear);
            let turn = self.lag.angular * arm;
            motion.extend([self.lag.linear, turn]);
            let force = self.lag.linear * give.linear - give.load.force;
            let first = system.push(Matrix::from_diagonal_element(give.linear), force);
            system.push(turning, turning * turn - give.load.torque / arm);
            first
        });
    }

    /// Its step, as solved or as given.
    pub(super) fn step(&self, motion: &[Vector]) -> Twist {
        self.unknown.map_or(self.lag, |at| Twist {
            linear: motion[at],
            angular: motion[at + 1] / self.arm(),
        })
    }

    pub(super) fn after(&self, step: &Twist) -> Pose {
        if *step == Twist::default() {
            return self.pose;
        }
        let mut rotation = Rotation::new_eps(step.angular, 0.0) * self.pose.rotation;
        rotation.renormalize_fast();
        let pivot = place(&self.pose, &self.body.pivot) + step.linear;
        pose(pivot - rotation * self.body.pivot, rotation)
    }

    /// Sets where its vertices go.
    pub(super) fn aim(&mut self, end: &Pose) {
        self.turned = Twist::between(&self.pose, end).angular;
        for (to, vertex) in self.to.iter_mut().zip(&*self.vertices) {
            *to = place(end, vertex);
        }
    }

    pub(super) fn local(&self, point: &Vector) -> Vector {
        self.pose.rotation.inverse() * (point - self.pose.translation.vector)
    }

    /// An anchor at a world point on this proxy, whose index is `index`.
    pub(super) fn rigid_anchor(
        &self,
        index: usize,
        point: &Vector,
        soft_body: usize,
    ) -> RigidAnchor {
        let lever = (point - place(&self.pose, &self.body.pivot)) / self.arm();
        RigidAnchor {
            rigid_proxy: index,
            soft_body,
            point: self.local(point),
            unknown: self.unknown.map(|at| (at, lever)),
        }
    }

    /// Whether it may roll or tumble far between two steps, with no hand to steady it.
    pub(super) fn tumbles(&self) -> bool {
        self.body.feels && !self.body.held
    }

    /// A patch with no force or resistance, which it meets a `gap` beyond `pose`, with the point
    /// `core` of its triangles. If it `rolls`, a ball that reaches up to its pivot stands for that
    /// point, which would itself turn away from the tissue.
    pub(super) fn patch(
        &self,
        pose: &Pose,
        core: &Vector,
        normal: Vector,
        gap: f64,
        rolls: bool,
    ) -> ContactPatch {
        let inward = pose.rotation.inverse() * normal;
        let raised = inward.dot(&(self.body.pivot - core)).max(0.0) * f64::from(rolls);
        let point = core + inward * raised;
        ContactPatch {
            patch_target: PatchTarget::Body(self.body.slot, self.body.placement),
            soft_body: 0,
            point,
            rounding: self.body.shape.rounding() + raised,
            anchor: place(pose, &point) - normal * gap,
            force: Vector::zeros(),
            velocity: Vector::zeros(),
            stiffness: 0.0,
            damping: 0.0,
            radius: f64::INFINITY,
            hold: Hold::Contact {
                normal,
                friction: 0.0,
                strength: f64::INFINITY,
            },
        }
    }

    /// The surface that collides with tissue: without the blade, while it cuts.
    pub(super) fn surface(&self) -> Surface<'_> {
        Surface {
            topology: if self.cutting {
                &self.handle
            } else {
                &self.whole
            },
            from: &self.from,
            to: &self.to,
            rounding: self.body.shape.rounding(),
        }
    }

    /// The whole surface, at rest at the end of its move.
    pub(super) fn standing(&self) -> Surface<'_> {
        Surface {
            topology: &self.whole,
            from: &self.to,
            ..self.surface()
        }
    }
}
