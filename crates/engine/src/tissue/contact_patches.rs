//! Reduces a tissue step to contact patches: a few springs and dampers on each rigid body.
//!
//! A patch's force is the one that the step solved for. Its spring and damper only extrapolate
//! until the next step, so forces at rest do not depend on them. The spring is elasticity alone.
//! The damper stands for all resistance over a step, inertia included: as a spring, that would ring
//! with the rigid body's mass, fed by the delay between the two rates.

use super::ahead::{Approach, approaches};
use super::backstop::Backstops;
use super::constraint::{Constraint, Law};
use super::detection::Detector;
use super::rigid_proxy::RigidProxy;
use super::soft_mesh::SoftMesh;
use super::solver::Solver;
use super::system::{System, dot};
use super::{ContactPatch, Hold, LOOKAHEAD_STEPS, PatchTarget, SoftBody};
use crate::math::{Matrix, Vector};

/// Contacts share a patch if the cosine between their normals is above this.
const ALIKE: f64 = 0.3;
const MAX_FACINGS: usize = 6;
/// Damping over the tissue's resistance in a step. A body can ring at 0.5 and at 4, and more is
/// felt as drag.
const DAMPED: f64 = 1.5;
/// In N/m, for tissue that is pinned where it is touched.
const STIFFEST: f64 = 1e5;
/// A node is about this much softer when its neighbours are free to move.
const NEIGHBOURS: f64 = 2.0;
/// In metres: a held body that touches looks for other places to, if its course is longer than this.
const SWIFT: f64 = 1e-3;
/// In metres: such a place is one that it already touches if it is this near.
const BESIDE: f64 = 1e-3;
/// In a step, the whole tissue is probed at no more than this many places. Others go by their nodes.
pub(super) const MAX_PROBES: usize = 24;

/// Builds the patches of a solved step.
pub(super) struct PatchBuilder<'a> {
    pub(super) bodies: &'a [SoftBody],
    pub(super) soft_mesh: &'a SoftMesh,
    pub(super) system: &'a System,
    pub(super) constraints: &'a [Constraint],
    pub(super) motion: &'a [Vector],
    pub(super) rigid_proxies: &'a [RigidProxy],
    pub(super) gravity: Vector,
    pub(super) solver: &'a mut Solver,
    pub(super) detector: &'a mut Detector,
    pub(super) probes_left: usize,
    pub(super) period: f64,
    pub(super) skin: f64,
}

/// How the tissue resists a change of motion at one place.
#[derive(Clone, Copy)]
struct Resistance {
    /// As a stiffness over one step: the total, and the elastic part.
    whole: f64,
    elastic: f64,
}

impl Resistance {
    /// The share of its velocity that momentum and viscosity would keep under a steady force.
    fn drift(&self) -> f64 {
        1.0 - self.elastic / self.whole
    }
}

/// A constraint, and its share of a sum.
type Member<'a> = (&'a Constraint, f64);

fn mean(members: &[Member], of: impl Fn(&Constraint) -> Vector) -> Vector {
    let sum: Vector = members.iter().map(|&(it, share)| of(it) * share).sum();
    sum / members.iter().map(|member| member.1).sum::<f64>()
}

fn point_of(constraint: &Constraint) -> Vector {
    constraint
        .rigid_anchor
        .map(|it| it.point)
        .unwrap_or_default()
}

fn soft_body_of(constraint: &Constraint) -> usize {
    constraint.rigid_anchor.map_or(0, |it| it.soft_body)
}

/// Whether two patches act at different places, as seen along the second's normal.
fn is_beside(first: &ContactPatch, second: &ContactPatch) -> bool {
    let Hold::Contact { normal, .. } = second.hold else {
        return true;
    };
    let apart = first.anchor + first.foot() - second.anchor - second.foot();
    apart.cross(&normal).norm() > second.rounding / 4.0 + BESIDE
}

/// Groups contacts by their soft body and their normals, the most loaded first.
fn facings(mut pressing: Vec<Member>) -> Vec<Vec<Member>> {
    pressing.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut facings: Vec<Vec<Member>> = Vec::new();
    for member in pressing {
        let likeness = |facing: &[Member]| facing[0].0.normal.dot(&member.0.normal);
        let full = facings.len() >= MAX_FACINGS;
        let same =
            (facings.iter_mut()).filter(|it| soft_body_of(it[0].0) == soft_body_of(member.0));
        match same.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(facing) if full || likeness(facing) > ALIKE => facing.push(member),
            _ => facings.push(vec![member]),
        }
    }
    facings
}

impl PatchBuilder<'_> {
    /// The patches of the rigid proxy at `index`, whose constraints are `own`, at its pose after
    /// the step. The most needed come first.
    pub(super) fn of_rigid_proxy(
        &mut self,
        index: usize,
        own: &[&Constraint],
    ) -> Vec<ContactPatch> {
        let rigid_proxy = &self.rigid_proxies[index];
        let body = &rigid_proxy.body;
        let (mut bonds, mut pressing) = (Vec::new(), Vec::new());
        for &constraint in own {
            let gap = constraint.normal.dot(&constraint.stretch);
            match constraint.law {
                Law::Bond => bonds.push((constraint, 1.0)),
                _ if constraint.pressure() > 0.0 => {
                    pressing.push((constraint, constraint.pressure()))
                }
                // A blade must find both sides of its slit, whichever it leans on.
                _ if rigid_proxy.cutting && gap < 3.0 * self.skin => {
                    pressing.push((constraint, 1e-9))
                }
                _ => {}
            }
        }
        let (touches, mut patches) = (!pressing.is_empty(), Vec::new());
        let outlook = LOOKAHEAD_STEPS * self.period;
        let mut course = body.velocity * outlook;
        if body.give.is_some() && !body.held && !touches {
            course.linear += self.gravity * (outlook * outlook / 2.0);
        }
        let stride = rigid_proxy.core_travel(&course);
        let mut backstops = Backstops::new(
            self.soft_mesh,
            self.rigid_proxies,
            index,
            [stride, self.skin],
        );
        let is_own = |it: &Constraint| it.rigid_anchor.is_some_and(|it| it.rigid_proxy == index);
        for facing in (facings(pressing).iter()).chain(Some(&bonds).filter(|it| !it.is_empty())) {
            // Where forces cannot move the body, the patch is only reported.
            let resistance = match body.feels {
                true => self.resistance(facing, is_own),
                false => Resistance {
                    whole: 1.0,
                    elastic: 1.0,
                },
            };
            let total: f64 = facing.iter().map(|member| member.1).sum();
            let first = patches.len();
            for members in quarters(facing, 10.0 * self.skin) {
                let share = members.iter().map(|member| member.1).sum::<f64>() / total;
                let patch = self.patch(rigid_proxy, &members, resistance, share);
                backstops.add(&rigid_proxy.pose, &point_of(members[0].0), &patch);
                patches.push(patch);
            }
            if facing[0].0.law == Law::Bond {
                keep_torque(rigid_proxy, facing, &mut patches[first..]);
            }
        }
        let looks = match touches {
            true => stride > SWIFT || rigid_proxy.tumbles(),
            false => body.feels || stride > 0.0,
        };
        if looks && !rigid_proxy.cutting {
            let course = (!touches).then_some(course);
            let found = approaches(
                self.soft_mesh,
                rigid_proxy,
                course,
                self.detector,
                self.skin,
            );
            let pressed = patches.len();
            for approach in &found {
                let patch = self.ahead(rigid_proxy, approach, (found.len() as f64).recip());
                let is_new = !touches || patches[..pressed].iter().all(|it| is_beside(it, &patch));
                // A hand may only be passing by, and must then meet nothing hard.
                if is_new && (approach.on_course || touches || !body.held) {
                    backstops.add(&approach.pose, &approach.core, &patch);
                }
                patches.extend((body.feels && is_new && !(touches && body.held)).then_some(patch));
            }
        }
        patches.extend(backstops.patches);
        patches
    }

    /// The force at which tissue gives way to a proxy's point, as it does to a blade's edge.
    fn cut_force(
        &self,
        rigid_proxy: &RigidProxy,
        core: &Vector,
        normal: &Vector,
        soft_body: usize,
    ) -> f64 {
        let normal = rigid_proxy.pose.rotation.inverse() * normal;
        match rigid_proxy
            .blade
            .is_some_and(|it| it.leads_with_edge(core, &normal))
        {
            true => self.bodies[soft_body].material.cut_force,
            false => f64::INFINITY,
        }
    }

    /// The patch of a grasp whose spring ends at `end`.
    pub(super) fn of_grasp(
        &mut self,
        patch_target: PatchTarget,
        spring: &Constraint,
        end: Vector,
    ) -> ContactPatch {
        let resistance = self.resistance(&[(spring, 1.0)], |it| std::ptr::eq(it, spring));
        ContactPatch {
            patch_target,
            soft_body: (spring.nodes.first()).map_or(0, |it| self.soft_mesh.nodes[it.0].source),
            point: Vector::zeros(),
            rounding: 0.0,
            anchor: end,
            force: -spring.force,
            velocity: spring.mean(self.motion) * (resistance.drift() / self.period),
            stiffness: resistance.elastic,
            damping: DAMPED * resistance.whole * self.period,
            radius: f64::INFINITY,
            hold: Hold::Bond,
        }
    }

    fn patch(
        &self,
        rigid_proxy: &RigidProxy,
        members: &[Member],
        resistance: Resistance,
        share: f64,
    ) -> ContactPatch {
        let (core, soft_body) = (mean(members, point_of), soft_body_of(members[0].0));
        let (mut normal, mut hold) = (Vector::zeros(), Hold::Bond);
        if let Law::Press { friction, .. } = members[0].0.law {
            let strength = |member: &Member| match member.0.law {
                Law::Press { strength, .. } => strength,
                _ => f64::INFINITY,
            };
            normal =
                (mean(members, |it| -it.normal).try_normalize(0.0)).unwrap_or(-members[0].0.normal);
            let mut strength: f64 = members.iter().map(strength).sum();
            // The step that begins a cut may have pressed far harder than the edge needs to.
            if rigid_proxy.cutting && strength.is_infinite() {
                strength = share * self.cut_force(rigid_proxy, &core, &normal, soft_body);
            }
            hold = Hold::Contact {
                normal,
                friction,
                strength,
            };
        }
        ContactPatch {
            soft_body,
            force: members.iter().map(|member| -member.0.force).sum(),
            velocity: mean(members, |it| it.mean(self.motion)) * (resistance.drift() / self.period),
            stiffness: resistance.elastic * share,
            damping: DAMPED * resistance.whole * self.period * share,
            hold,
            ..rigid_proxy.patch(&rigid_proxy.pose, &core, normal, 0.0, rigid_proxy.tumbles())
        }
    }

    /// The tissue's resistance at `members`, leaving out the target's `own` constraints.
    fn resistance(&mut self, members: &[Member], own: impl Fn(&Constraint) -> bool) -> Resistance {
        let total: f64 = members.iter().map(|member| member.1).sum();
        let mut load = vec![Vector::zeros(); self.motion.len()];
        for (constraint, share) in members {
            for &(node, weight) in &constraint.nodes {
                load[node] += constraint.normal * (weight * share / total);
            }
        }
        // An upper bound: the stiffness with all neighbouring nodes fixed.
        let alone =
            |(node, force): (usize, &Vector)| force.norm_squared() / self.system.stiffness(node);
        let most = load
            .iter()
            .enumerate()
            .map(alone)
            .sum::<f64>()
            .recip()
            .min(STIFFEST);
        let unknown = Resistance {
            whole: most,
            elastic: most,
        };
        let Some(probes_left) = self.probes_left.checked_sub(1) else {
            let damping = self.bodies[soft_body_of(members[0].0)].material.damping;
            let whole = most / NEIGHBOURS;
            return Resistance {
                whole,
                elastic: whole * self.period / (self.period + damping),
            };
        };
        self.probes_left = probes_left;
        let Some(mut shape) = self
            .solver
            .probe(self.system, self.constraints, load.clone())
        else {
            return unknown;
        };
        shape[self.soft_mesh.nodes.len()..].fill(Vector::zeros());
        let (resisted, depth) = (self.system.times(&shape), dot(&load, &shape));
        let mut energy = dot(&shape, &resisted);
        for other in self.constraints.iter().filter(|it| !own(it)) {
            let stretch_change = other.stretch_change(&shape);
            energy += other
                .resist(other.law_at(&other.stretch).1, &stretch_change)
                .dot(&stretch_change);
        }
        if !(energy > 0.0 && depth > 0.0) {
            return unknown;
        }
        let mut elastic = energy;
        for (index, node) in self.soft_mesh.nodes.iter().enumerate() {
            let damping = self.bodies[node.source].material.damping;
            let inertial = shape[index] * (node.mass / (self.period * self.period));
            let viscous = (resisted[index] - inertial) * (damping / (damping + self.period));
            elastic -= (inertial + viscous).dot(&shape[index]);
        }
        let whole = (energy / (depth * depth)).min(most);
        Resistance {
            whole,
            elastic: whole * (elastic / energy).clamp(1e-3, 1.0),
        }
    }

    /// The patch for a surface that a proxy does not yet touch. It has a `share` of the cutting force.
    fn ahead(&self, rigid_proxy: &RigidProxy, approach: &Approach, share: f64) -> ContactPatch {
        let Approach {
            pose,
            core,
            spot,
            normal,
            ..
        } = approach;
        let soft_body = self.soft_mesh.nodes[spot.vertices[0] as usize].source;
        let material = &self.bodies[soft_body].material;
        let free = spot
            .shares()
            .filter(|it| !self.soft_mesh.nodes[it.0].pinned);
        let give = free.map(|(node, weight)| weight * weight / self.system.stiffness(node));
        let whole = (NEIGHBOURS * give.sum::<f64>()).recip().min(STIFFEST) * approach.share;
        ContactPatch {
            soft_body,
            velocity: spot.among(&self.soft_mesh.velocities),
            stiffness: whole * self.period / (self.period + material.damping),
            damping: whole * self.period,
            radius: approach.radius,
            hold: Hold::Contact {
                normal: *normal,
                friction: (material.friction * rigid_proxy.body.friction).sqrt(),
                strength: share * self.cut_force(rigid_proxy, core, normal, soft_body),
            },
            ..rigid_proxy.patch(
                pose,
                core,
                *normal,
                (approach.gap - self.skin).max(0.0),
                rigid_proxy.tumbles(),
            )
        }
    }
}

/// Adjusts the forces of attachment patches so that they also give the attachments' net torque.
fn keep_torque(rigid_proxy: &RigidProxy, bonds: &[Member], patches: &mut [ContactPatch]) {
    let centre = mean(bonds, point_of);
    let lever = |point: Vector| rigid_proxy.pose.rotation * (point - centre);
    let torques = bonds
        .iter()
        .map(|(it, _)| it.force.cross(&lever(point_of(it))));
    let (mut lacking, mut turning) = (torques.sum::<Vector>(), Matrix::zeros());
    for patch in patches.iter() {
        let lever = lever(patch.point);
        lacking -= lever.cross(&patch.force);
        turning -= lever.cross_matrix() * lever.cross_matrix() * patch.stiffness;
    }
    // Regularise: collinear patches give no torque about their line.
    let turning = turning + Matrix::from_diagonal_element(1e-3 * turning.trace());
    let turn = turning.try_inverse().unwrap_or_default() * lacking;
    patches
        .iter_mut()
        .for_each(|patch| patch.force += turn.cross(&lever(patch.point)) * patch.stiffness);
}

/// Halves a set along each of its two widest directions, where it is wider than `least`.
fn quarters<'a>(members: &[Member<'a>], least: f64) -> Vec<Vec<Member<'a>>> {
    let (centre, mut spread, mut total) = (mean(members, point_of), Matrix::zeros(), 0.0);
    for &(constraint, share) in members {
        let offset = point_of(constraint) - centre;
        spread += offset * offset.transpose() * share;
        total += share;
    }
    let mut quarters = vec![Vec::new(); 4];
    let axes = (spread / total).try_symmetric_eigen(1e-12, 50);
    for &member in members {
        let beyond = |axes: &nalgebra::SymmetricEigen<f64, nalgebra::U3>, nth: usize| {
            let (axis, offset) = (
                (axes.eigenvalues.imin() + nth) % 3,
                point_of(member.0) - centre,
            );
            axes.eigenvalues[axis] > least * least
                && axes.eigenvectors.column(axis).dot(&offset) > 0.0
        };
        let side = |nth| usize::from(axes.as_ref().is_some_and(|axes| beyond(axes, nth)));
        quarters[side(1) + 2 * side(2)].push(member);
    }
    quarters.retain(|quarter| !quarter.is_empty());
    quarters
}
