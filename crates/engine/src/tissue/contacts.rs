//! Tissue contacts: sweeps a step, and makes a constraint for each pair of features that collides.
//!
//! Only pairs that collide or already rest become constraints. A pair that is merely near has a
//! tilted normal, which would be felt as a catch at every mesh edge.

use std::collections::{BTreeMap, BTreeSet};

use arrayvec::ArrayVec;

use super::SoftBody;
use super::constraint::{Constraint, Law, RigidAnchor};
use super::detection::{Closest, Detector, Pair, Surface, closest, first_contact_of_rounded};
use super::rigid_proxy::RigidProxy;
use super::soft_mesh::SoftMesh;
use super::system::System;
use crate::math::Vector;

/// In resting gaps: a contact is kept within this,
const KEPT: f64 = 1.5;
/// a sweep stops at this,
const STOP: f64 = 0.5;
/// and this much is restored in a step.
const RESTORED: f64 = 0.25;

/// The surfaces during one step: the soft bodies', then the rigid proxies'.
pub(super) struct StepSurfaces<'a> {
    pub(super) bodies: &'a [SoftBody],
    pub(super) soft_mesh: &'a SoftMesh,
    pub(super) rigid_proxies: &'a [RigidProxy],
    /// Where the nodes are going.
    pub(super) to: &'a [Vector],
    pub(super) skin: f64,
}

/// A pair of features that is held apart, as linearised at one moment.
pub(super) struct Contact {
    pair: Pair,
    /// Signed so that the tissue's are positive, if the other feature is rigid.
    weights: [f64; 4],
    /// The distance to be kept along the normal.
    distance: f64,
}

/// A contact that is kept from one step to the next.
#[derive(Clone)]
pub(super) struct Resting {
    pair: Pair,
    /// Its proxy's revision, since a proxy's index among the surfaces may change.
    revision: Option<u64>,
    force: Vector,
}

/// A vertex of a feature.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Corner {
    Node(usize),
    /// A rigid proxy, and one of its vertices.
    Vertex(usize, usize),
}

impl StepSurfaces<'_> {
    pub(super) fn corners(&self, pair: &Pair) -> [Corner; 4] {
        std::array::from_fn(|at| {
            let (surface, vertex) = (pair.surface_of(at), pair.vertices[at]);
            match surface.checked_sub(self.bodies.len()) {
                Some(rigid_proxy) => Corner::Vertex(rigid_proxy, vertex as usize),
                None => Corner::Node(vertex as usize),
            }
        })
    }

    /// Where a pair's corners are at the start of the step, and at its end.
    fn paths(&self, pair: &Pair) -> [[Vector; 4]; 2] {
        let paths = self.corners(pair).map(|corner| match corner {
            Corner::Node(node) => [&self.soft_mesh.positions[node], &self.to[node]],
            Corner::Vertex(rigid_proxy, at) => [
                &self.rigid_proxies[rigid_proxy].from[at],
                &self.rigid_proxies[rigid_proxy].to[at],
            ],
        });
        [0, 1].map(|end| paths.map(|path| *path[end]))
    }

    fn rigid_proxy(&self, pair: &Pair) -> Option<usize> {
        pair.surfaces[0]
            .max(pair.surfaces[1])
            .checked_sub(self.bodies.len())
    }

    fn rounding(&self, pair: &Pair) -> f64 {
        (self.rigid_proxy(pair)).map_or(0.0, |rigid_proxy| {
            self.rigid_proxies[rigid_proxy].body.shape.rounding()
        })
    }

    /// One skin, or less if the features are that close in the rest shape.
    fn resting_gap(&self, pair: &Pair) -> f64 {
        if pair.surfaces[0] != pair.surfaces[1] {
            return self.skin;
        }
        let rest = pair.vertices.map(|node| self.soft_mesh.rest[node as usize]);
        (closest(pair.kind, &rest).distance / 2.0).clamp(1e-3 * self.skin, self.skin)
    }

    fn is_pinned(&self, pair: &Pair) -> bool {
        let pinned =
            |it: &Corner| matches!(*it, Corner::Node(at) if self.soft_mesh.nodes[at].pinned);
        self.corners(pair).iter().any(pinned)
    }

    /// Lists the pairs that may come near each other.
    pub(super) fn candidates(&self, detector: &mut Detector, pairs: &mut Vec<Pair>) {
        let soft = self.soft_mesh.surfaces.iter().map(|topology| Surface {
            topology,
            from: &self.soft_mesh.positions,
            to: self.to,
            rounding: 0.0,
        });
        let surfaces: Vec<Surface> = soft
            .chain(self.rigid_proxies.iter().map(RigidProxy::surface))
            .collect();
        let count = self.bodies.len();
        let wanted = |a: usize, b: usize| match b.checked_sub(count) {
            Some(rigid_proxy) => !self.rigid_proxies[rigid_proxy].ignored.contains(&a),
            None => a != b || self.bodies[a].self_collision,
        };
        detector.candidates_of_first(count, &surfaces, wanted, KEPT * self.skin, pairs);
    }

    /// Finds a soft body whose surface coincides with itself, which no sweep could prove clear.
    pub(super) fn slit(&self) -> Option<usize> {
        let mut pairs = Vec::new();
        self.candidates(&mut Detector::default(), &mut pairs);
        let is_shut = |pair: &&Pair| {
            let gap = closest(pair.kind, &self.paths(pair)[0]).distance;
            pair.surfaces[0] == pair.surfaces[1] && gap < 1e-6 * self.skin && !self.is_pinned(pair)
        };
        pairs.iter().find(is_shut).map(|pair| pair.surfaces[0])
    }

    /// The pairs that the step brings too close, with their times of impact, earliest first.
    pub(super) fn sweep(&self, pairs: &[Pair]) -> Vec<(f64, Pair)> {
        let met = |pair: &Pair| {
            let ([from, to], rounding) = (self.paths(pair), self.rounding(pair));
            if from == to {
                return None;
            }
            first_contact_of_rounded(pair.kind, &from, &to, rounding, STOP * self.skin)?;
            let gap = closest(pair.kind, &from).distance - rounding;
            // Tissue may be pinned right onto something.
            if gap < 1e-3 * self.skin && self.is_pinned(pair) {
                return None;
            }
            let rest = self.resting_gap(pair);
            let least = gap * if gap > 0.1 * rest { STOP } else { 0.9 };
            let share =
                first_contact_of_rounded(pair.kind, &from, &to, rounding, least.min(STOP * rest))?;
            Some((share, *pair))
        };
        let mut hits: Vec<_> = pairs.iter().filter_map(met).collect();
        hits.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        hits
    }

    /// Keeps each vertex's earliest hit. Later hits may not happen once those are constrained.
    pub(super) fn earliest_hits(&self, mut hits: Vec<(f64, Pair)>) -> Vec<(f64, Pair)> {
        let mut struck = BTreeSet::new();
        hits.retain(|(_, pair)| {
            let fresh = self.corners(pair).map(|corner| struck.insert(corner));
            fresh.contains(&true)
        });
        hits
    }

    /// Makes the constraint of a pair, linearised a `share` of the way through the step.
    pub(super) fn hold(
        &self,
        pair: &Pair,
        share: f64,
        system: &System,
    ) -> Option<(Contact, Constraint)> {
        let ([from, to], corners) = (self.paths(pair), self.corners(pair));
        let points = std::array::from_fn(|at| from[at].lerp(&to[at], share));
        let Closest {
            mut weights,
            mut normal,
            ..
        } = closest(pair.kind, &points);
        if matches!(corners[0], Corner::Vertex(..)) {
            (weights, normal) = (weights.map(|weight| -weight), -normal);
        }
        let (mut nodes, mut on_rigid_proxy) = (ArrayVec::new(), Vector::zeros());
        for (at, corner) in corners.into_iter().enumerate() {
            match corner {
                Corner::Node(node) if self.soft_mesh.nodes[node].pinned || weights[at] == 0.0 => {}
                Corner::Node(node) => nodes.push((node, weights[at])),
                Corner::Vertex(..) => on_rigid_proxy -= from[at] * weights[at],
            }
        }
        let rounding = self.rounding(pair);
        let rigid_anchor = (self.rigid_proxy(pair)).map(|rigid_proxy| {
            let surface = on_rigid_proxy + normal * rounding;
            let own = &self.rigid_proxies[rigid_proxy];
            RigidAnchor {
                point: own.local(&on_rigid_proxy),
                ..own.rigid_anchor(
                    rigid_proxy,
                    &surface,
                    pair.surfaces[0].min(pair.surfaces[1]),
                )
            }
        });
        let [first, second] = pair.surfaces.map(|surface| match self.bodies.get(surface) {
            Some(body) => body.material.friction,
            None => {
                self.rigid_proxies[surface - self.bodies.len()]
                    .body
                    .friction
            }
        });
        let law = Law::Press {
            friction: (first * second).sqrt(),
            strength: f64::INFINITY,
        };
        let constraint = Constraint::new(nodes, rigid_anchor, normal, law, system);
        let rest = self.resting_gap(pair);
        // Next to a pin, even a small separation could take a huge force.
        let stuck = self.is_pinned(pair) && rigid_anchor.is_none_or(|it| it.unknown.is_none());
        let restored = if stuck { 0.0 } else { RESTORED * rest };
        let contact = Contact {
            pair: *pair,
            weights,
            distance: (closest(pair.kind, &from).distance + restored).min(rounding + rest),
        };
        (normal != Vector::zeros() && constraint.can_act()).then_some((contact, constraint))
    }

    /// Warm-starts a contact from the last step, if both its surfaces still exist.
    pub(super) fn resume(
        &self,
        resting: &Resting,
        system: &System,
    ) -> Option<(Contact, Constraint)> {
        let mut pair = resting.pair;
        if let Some(revision) = resting.revision {
            let rigid_proxy = self
                .rigid_proxies
                .iter()
                .position(|rigid_proxy| rigid_proxy.revision == revision)?;
            let side = usize::from(pair.surfaces[1] > pair.surfaces[0]);
            pair.surfaces[side] = self.bodies.len() + rigid_proxy;
        }
        let (contact, mut constraint) = self.hold(&pair, 0.0, system)?;
        constraint.force = resting.force;
        Some((contact, constraint))
    }

    /// Sets a constraint's stretch from the step, using the proxy's exact rotation.
    pub(super) fn measure(&self, contact: &Contact, constraint: &mut Constraint) {
        let weigh = |points: [Vector; 4]| -> Vector {
            let weighted = points.iter().zip(contact.weights);
            weighted.map(|(point, weight)| point * weight).sum()
        };
        let ([from, to], normal) = (self.paths(&contact.pair).map(weigh), constraint.normal);
        constraint.stretch = to - from + normal * (normal.dot(&from) - contact.distance);
        // A round surface rolls, and so slips by less than its core moves.
        if let Some(rigid_anchor) = constraint.rigid_anchor
            && self.rounding(&contact.pair) > 0.0
        {
            let turned = self.rigid_proxies[rigid_anchor.rigid_proxy]
                .turned
                .cross(&normal);
            constraint.stretch -= turned * self.rounding(&contact.pair);
        }
    }

    /// The candidates that rest on each other at the end of the step.
    pub(super) fn settle(
        &self,
        pairs: &[Pair],
        contacts: &[Contact],
        constraints: &[Constraint],
    ) -> Vec<Resting> {
        let mut forces = BTreeMap::<Pair, Vector>::new();
        for (contact, constraint) in contacts.iter().zip(constraints) {
            if constraint.pressure() > 0.0 {
                *forces.entry(contact.pair).or_default() += constraint.force;
            }
        }
        let resting = |pair: &Pair| {
            let found = closest(pair.kind, &self.paths(pair)[1]);
            let gap = found.distance - self.rounding(pair);
            if gap > KEPT * self.skin {
                return None;
            }
            let force = forces.get(pair);
            let reach = if found.interior || force.is_some() {
                KEPT
            } else {
                0.9
            };
            (gap < reach * self.resting_gap(pair)).then(|| Resting {
                pair: *pair,
                revision: self
                    .rigid_proxy(pair)
                    .map(|rigid_proxy| self.rigid_proxies[rigid_proxy].revision),
                force: force.copied().unwrap_or_default(),
            })
        };
        pairs.iter().filter_map(resting).collect()
    }
}

impl Resting {
    pub(super) fn is_on(&self, rigid_proxy: &RigidProxy) -> bool {
        self.revision == Some(rigid_proxy.revision)
    }
}
