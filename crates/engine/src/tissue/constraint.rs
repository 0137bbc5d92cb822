//! Tissue constraints: contacts, attachments, grasp springs and the blade's forces.
//!
//! Each is solved by an augmented Lagrangian, as rigid contacts are: a penalty spring about a force
//! estimate, which is updated until the spring is slack.

use arrayvec::ArrayVec;

use super::system::{Block, System};
use crate::math::{Matrix, Vector};

/// The penalty stiffness over that of the constrained nodes. Higher takes fewer force updates, but
/// makes an old factorisation a worse preconditioner.
const STIFFER: f64 = 10.0;
/// Tangential over normal stiffness. A low ratio smooths the change from stick to slip.
const ACROSS: f64 = 0.1;
/// The share of a rigid body's compliance that counts, so that pinned nodes also repel it.
const RIGID_GIVE: f64 = 0.01;

/// A constraint's force law.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Law {
    /// Pressure up to `strength`, and Coulomb friction.
    Press { friction: f64, strength: f64 },
    /// Whatever keeps the stretch at zero.
    Bond,
    /// A physical spring of this stiffness.
    Spring(f64),
}

/// The end of a constraint that is on a rigid body.
#[derive(Clone, Copy, Debug)]
pub(super) struct RigidAnchor {
    pub(super) rigid_proxy: usize,
    /// The index of the soft body at the other end.
    pub(super) soft_body: usize,
    /// In the body's frame. For a contact, it is on the triangles, under any rounding.
    pub(super) point: Vector,
    /// If the body is compliant: the first of its two unknowns, and the scaled lever arm.
    pub(super) unknown: Option<(usize, Vector)>,
}

/// Constrains a weighted sum of nodes, minus a point of a rigid body. The force acts on the sum.
#[derive(Clone, Debug)]
pub(super) struct Constraint {
    /// The nodes that are not pinned, with their weights.
    pub(super) nodes: ArrayVec<(usize, f64), 4>,
    pub(super) rigid_anchor: Option<RigidAnchor>,
    pub(super) normal: Vector,
    pub(super) law: Law,
    /// The gap along the normal and the slip across it, at the solver's present motion.
    pub(super) stretch: Vector,
    /// The solver's first guess, and its answer.
    pub(super) force: Vector,
    stiffness: f64,
    /// The radius of the friction disc.
    radius: f64,
}

impl Constraint {
    pub(super) fn new(
        nodes: ArrayVec<(usize, f64), 4>,
        rigid_anchor: Option<RigidAnchor>,
        normal: Vector,
        law: Law,
        system: &System,
    ) -> Self {
        let mut constraint = Self {
            nodes,
            rigid_anchor,
            normal,
            law,
            stretch: Vector::zeros(),
            force: Vector::zeros(),
            stiffness: 0.0,
            radius: 0.0,
        };
        let rigid = constraint
            .unknown()
            .map(|it| system.stiffness(it.0).recip());
        let give = constraint.give(system) + RIGID_GIVE * rigid.unwrap_or(0.0);
        constraint.stiffness = match law {
            Law::Spring(stiffness) => stiffness,
            _ => STIFFER / give,
        };
        constraint
    }

    /// Whether anything that it holds can move.
    pub(super) fn can_act(&self) -> bool {
        let leverage: f64 = self.nodes.iter().map(|node| node.1.abs()).sum();
        leverage > 1e-3 || self.unknown().is_some()
    }

    /// The compliance of its nodes with all other nodes fixed.
    pub(super) fn give(&self, system: &System) -> f64 {
        let each = |&(node, weight): &(usize, f64)| weight * weight / system.stiffness(node);
        self.nodes.iter().map(each).sum()
    }

    fn unknown(&self) -> Option<(usize, Vector)> {
        self.rigid_anchor?.unknown
    }

    pub(super) fn pressure(&self) -> f64 {
        self.normal.dot(&self.force)
    }

    /// The weighted sum of some quantity of its nodes.
    pub(super) fn mean(&self, values: &[Vector]) -> Vector {
        let each = |&(node, weight): &(usize, f64)| values[node] * weight;
        self.nodes.iter().map(each).sum()
    }

    /// How a motion changes the stretch.
    pub(super) fn stretch_change(&self, motion: &[Vector]) -> Vector {
        let rigid = |(at, lever): (usize, Vector)| motion[at] + motion[at + 1].cross(&lever);
        self.mean(motion) - self.unknown().map(rigid).unwrap_or_default()
    }

    pub(super) fn exert(&self, force: &Vector, loads: &mut [Vector]) {
        for &(node, weight) in &self.nodes {
            loads[node] += force * weight;
        }
        if let Some((at, lever)) = self.unknown() {
            loads[at] -= force;
            loads[at + 1] -= lever.cross(force);
        }
    }

    /// The force at a stretch, and the normal and tangential stiffness (the secant, when sliding).
    pub(super) fn law_at(&self, stretch: &Vector) -> (Vector, [f64; 2]) {
        let stiffness = self.stiffness;
        let strength = match self.law {
            Law::Press { strength, .. } => strength,
            Law::Bond => return (self.force - stretch * stiffness, [stiffness; 2]),
            Law::Spring(_) => return (stretch * -stiffness, [stiffness; 2]),
        };
        let trial = self.pressure() - stiffness * self.normal.dot(stretch);
        let pressure = trial.max(0.0).min(strength);
        let along = if pressure == trial { stiffness } else { 0.0 };
        if self.radius == 0.0 {
            return (self.normal * pressure, [along, 0.0]);
        }
        let shear = self.force - stretch * (ACROSS * stiffness);
        let shear = shear - self.normal * self.normal.dot(&shear);
        let share = (self.radius / shear.norm()).min(1.0);
        let force = self.normal * pressure + shear * share;
        (force, [along, ACROSS * stiffness * share])
    }

    /// Multiplies a change of stretch by a stiffness from [`Self::law_at`].
    pub(super) fn resist(&self, [along, across]: [f64; 2], change: &Vector) -> Vector {
        change * across + self.normal * ((along - across) * self.normal.dot(change))
    }

    /// Sizes the friction disc from the force estimate.
    pub(super) fn begin(&mut self) {
        if let Law::Press { friction, .. } = self.law {
            self.radius = friction * self.pressure().max(0.0);
        }
    }

    /// Updates the force estimate, and returns the constraint's remaining error as a length.
    pub(super) fn update_multiplier(&mut self) -> f64 {
        let (force, radius) = (self.law_at(&self.stretch).0, self.radius);
        let change = force - std::mem::replace(&mut self.force, force);
        self.begin();
        let error = match self.law {
            Law::Press { .. } => self.normal.dot(&change).abs() + (self.radius - radius).abs(),
            Law::Bond => change.norm(),
            Law::Spring(_) => 0.0,
        };
        error / self.stiffness.max(f64::MIN_POSITIVE)
    }

    /// Adds its present stiffness to the blocks on and above the diagonal.
    pub(super) fn stiffen(&self, blocks: &mut Vec<Block>) {
        let [along, across] = self.law_at(&self.stretch).1;
        if along + across == 0.0 {
            return;
        }
        let stiffness = Matrix::from_diagonal_element(across)
            + self.normal * self.normal.transpose() * (along - across);
        let weighted = |&(node, weight)| (node, Matrix::from_diagonal_element(weight));
        let mut maps: ArrayVec<(usize, Matrix), 6> = self.nodes.iter().map(weighted).collect();
        if let Some((at, lever)) = self.unknown() {
            maps.extend([(at, -Matrix::identity()), (at + 1, lever.cross_matrix())]);
        }
        for (row, left) in &maps {
            for (column, right) in maps.iter().filter(|other| other.0 >= *row) {
                blocks.push((
                    [*row as u32, *column as u32],
                    left.tr_mul(&stiffness) * right,
                ));
            }
        }
    }
}
