//! Cutting tissue with a blade.
//!
//! A blade is an ordinary surface until its edge presses with the tissue's cutting force. From then
//! until it leaves, it is constrained by its seam (the cut surface): the edge meets that force in
//! uncut tissue, the flat lies between the walls, and the spine and the ends stop at uncut tissue.
//! So the resistance is steady, however coarse the mesh.

mod blade;
mod blunt;
mod lip;
mod seam;

use std::collections::BTreeMap;

use self::blade::Edge;
use self::seam::{Seam, Wall};
use super::constraint::{Constraint, Law};
use super::rigid_proxy::RigidProxy;
use super::{MAX_NODES, Region, Tissue};
use crate::math::{Matrix, Vector};

/// A node is cut only if it was less than this share of the way to the spine a step ago,
const CUT_FROM: f64 = 0.75;
/// and has since gone this many skins towards it.
const LEAST_ADVANCE: f64 = 0.01;
/// An edge cuts a way for the rest of the blade if it sinks this far for each unit that it slides.
const LEAST_DIVE: f64 = 0.25;
/// In skins: the edge cuts this far ahead, so that it can cut right down to a table,
const LEAD: f64 = 3.0;
/// and while entering it looks for the seam at these multiples of that distance.
const ENTRY_LEADS: [f64; 5] = [1.0, 2.0, 4.0, 8.0, 16.0];
/// In skins: the most that a wall is pushed back to its own side in one step.
const RESTORED: f64 = 0.5;

/// One cut, from the blade's entry until it leaves.
#[derive(Clone)]
pub(super) struct Incision {
    /// The slot and placement of the blade's body.
    body: (usize, u64),
    seam: Seam,
    /// Where the blade was before the last step, unless that step began the incision.
    last_edge: Option<Edge>,
    /// The nodes of the uncut walls that the edge is on.
    front: Vec<u32>,
    /// Whether its edge has yet to reach the seam.
    entering: bool,
    /// Whether any wall lay over it, or uncut tissue against it, in the last step.
    between_walls: bool,
    /// The last force against the edge.
    resistance: f64,
    /// This step's blade constraints, and the last forces of those on the flat.
    blade_rows: Vec<BladeRow>,
    forces: BTreeMap<BladeRow, Vector>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BladeRow {
    Edge,
    /// The wall of an element, beside the edge or else the spine.
    Flat(usize, bool),
    Blunt((usize, usize)),
}

/// The index, rigid proxy and placed blade that are making an incision.
fn cutting_proxy<'a>(
    incision: &Incision,
    rigid_proxies: &'a [RigidProxy],
) -> Option<(usize, &'a RigidProxy, Edge)> {
    let same = |rigid_proxy: &RigidProxy| {
        (rigid_proxy.body.slot, rigid_proxy.body.placement) == incision.body
    };
    let index = rigid_proxies.iter().position(same)?;
    Some((
        index,
        &rigid_proxies[index],
        rigid_proxies[index].blade?.at(&rigid_proxies[index].pose),
    ))
}

impl Tissue {
    /// Carries the seam ahead of the blade, and opens it behind.
    pub(super) fn cut(&mut self) {
        let Some(incision) = &mut self.incision else {
            return;
        };
        let Some((_, rigid_proxy, edge)) =
            cutting_proxy(incision, &self.rigid_proxies).filter(|it| it.1.cutting)
        else {
            self.incision = None;
            return;
        };
        let fastest = self
            .soft_mesh
            .velocities
            .iter()
            .map(Vector::norm)
            .fold(0.0, f64::max);
        let (lead, stride) = (
            LEAD * self.skin,
            rigid_proxy.travel() + fastest * self.period,
        );
        let swath = |ahead: f64| Region {
            min: Vector::new(0.0, -ahead, f64::MIN),
            max: Vector::new(edge.length, 2.0 * edge.depth + stride, f64::MAX),
        };
        let (near, behind) = (swath(lead * ENTRY_LEADS[4]), swath(lead));
        let passed = |point: &Vector, velocity: &Vector| {
            let now = edge.coordinates(point);
            let came_by_edge = |last: &Edge| {
                let before = last.coordinates(&(point - velocity * self.period)).y;
                before < CUT_FROM * edge.depth && now.y - before > LEAST_ADVANCE * self.skin
            };
            behind.contains(&now) && incision.last_edge.as_ref().is_none_or(came_by_edge)
        };
        let changed = incision.seam.advance(
            &mut self.soft_mesh,
            |point| edge.coordinates(point).z,
            |corners| Region::around(corners.map(|it| edge.coordinates(&it))).overlaps(&near),
            passed,
            (edge.axes[2], self.skin),
        );
        incision.last_edge = Some(edge);
        if changed {
            self.soft_mesh.rebuild_topology(&self.model.bodies);
        }
    }

    /// The constraints between the blade and its seam.
    pub(super) fn blade_rows(&mut self, motion: &[Vector]) -> Vec<Constraint> {
        let Some(incision) = &mut self.incision else {
            return Vec::new();
        };
        let Some((index, rigid_proxy, edge)) = cutting_proxy(incision, &self.rigid_proxies) else {
            return Vec::new();
        };
        let (soft_mesh, system, skin) = (&self.soft_mesh, &self.system, self.skin);
        let placed = |(element, wall): (usize, Wall)| {
            let corners =
                (wall.nodes).map(|node| edge.coordinates(&soft_mesh.positions[node as usize]));
            let size = (corners[1] - corners[0]).norm() + (corners[2] - corners[0]).norm();
            // A wall far to the side has swung away, or belongs to another part of the incision.
            (corners[0].z.abs() < size + edge.depth).then_some((element, wall, corners))
        };
        let walls: Vec<_> = incision.seam.walls(soft_mesh).filter_map(placed).collect();
        let over = |back: f64| {
            let edge = &edge;
            walls.iter().filter_map(move |(element, wall, corners)| {
                let (weights, length) = edge.over(corners, back)?;
                Some((
                    *element,
                    wall,
                    weights,
                    Matrix::from_columns(corners) * weights,
                    length,
                ))
            })
        };
        let end = rigid_proxy.after(&rigid_proxy.step(motion));
        let row = |nodes, source: usize, point: Vector, normal, gap: f64, law| {
            let rigid_anchor = rigid_proxy.rigid_anchor(index, &point, source);
            let mut row = Constraint::new(nodes, Some(rigid_anchor), normal, law, system);
            let carried = crate::math::place(&end, &rigid_anchor.point) - point;
            row.stretch = normal * gap + row.mean(motion) - carried;
            row
        };
        let blade_row = |wall: &Wall, weights: &Vector, at: &Vector, normal, gap: f64, law| {
            let shares = wall
                .nodes
                .iter()
                .zip(weights)
                .map(|(&node, &share)| (node as usize, share));
            let nodes = shares.filter(|it| !soft_mesh.nodes[it.0].pinned).collect();
            let source = soft_mesh.nodes[wall.nodes[0] as usize].source;
            row(nodes, source, edge.point(at.x, at.y), normal, gap, law)
        };
        let material = |wall: &Wall| {
            &self.model.bodies[soft_mesh.nodes[wall.nodes[0] as usize].source].material
        };

        let mut blade_rows = Vec::new();
        let uncut = |back: f64| over(back).filter(|it| it.1.joined).collect::<Vec<_>>();
        let mut front = uncut(0.0);
        incision.entering &= front.is_empty();
        for multiple in ENTRY_LEADS.iter().take(if incision.entering {
            ENTRY_LEADS.len()
        } else {
            0
        }) {
            if front.is_empty() {
                front = uncut(-multiple * LEAD * skin);
            }
        }
        // An edge that is only drawn along itself makes no way for the end of the blade.
        let heading = edge
            .axes
            .map(|axis| axis.dot(&rigid_proxy.body.velocity.linear));
        let sinking = front
            .iter()
            .filter(|_| -heading[1] > LEAST_DIVE * heading[0].abs());
        incision.front = sinking.flat_map(|it| it.1.nodes).collect();
        let total: f64 = front.iter().map(|it| it.4).sum();
        for (_, wall, weights, at, length) in front {
            let law = Law::Press {
                friction: 0.0,
                strength: material(wall).cut_force * length / total,
            };
            let mut blade_row = blade_row(wall, &weights, &at, -edge.axes[1], 0.0, law);
            blade_row.force = blade_row.normal * (incision.resistance * length / total);
            blade_rows.push((BladeRow::Edge, blade_row));
        }
        for (back, spine) in [(0.0, false), (edge.depth, true)] {
            for (element, wall, weights, at, _) in over(back) {
                let gap = (wall.side * (at.z - wall.offsets.dot(&weights))).max(-RESTORED * skin);
                let law = Law::Press {
                    friction: (material(wall).friction * rigid_proxy.body.friction).sqrt(),
                    strength: f64::INFINITY,
                };
                let mut blade_row = blade_row(
                    wall,
                    &weights,
                    &at,
                    edge.axes[2] * wall.side,
                    gap + skin,
                    law,
                );
                let name = BladeRow::Flat(element, spine);
                blade_row.force = incision.forces.get(&name).copied().unwrap_or_default();
                blade_rows.push((name, blade_row));
            }
        }
        let next_edge = rigid_proxy.blade.map(|it| it.at(&end));
        for it in next_edge
            .iter()
            .flat_map(|next| blunt::obstacles(soft_mesh, [&edge, next]))
        {
            let law = Law::Press {
                friction: 0.0,
                strength: f64::INFINITY,
            };
            let source = (it.nodes.first()).map_or(0, |it| soft_mesh.nodes[it.0].source);
            let (name, mut row) = (
                BladeRow::Blunt(it.name),
                row(it.nodes, source, it.point, it.normal, it.gap, law),
            );
            row.force = incision.forces.get(&name).copied().unwrap_or_default();
            blade_rows.push((name, row));
        }
        incision.between_walls = blade_rows.iter().any(|it| it.0 != BladeRow::Edge);
        blade_rows.retain(|it| it.1.can_act());
        let constraints;
        (incision.blade_rows, constraints) = blade_rows.into_iter().unzip();
        constraints
    }

    /// After a step: ends the incision if its blade is clear, or starts one if a blade presses
    /// enough.
    pub(super) fn update_incision(&mut self, blade_rows: &[Constraint], contacts: &[Constraint]) {
        let Some(mut incision) = self.incision.take() else {
            self.incision = (0..self.rigid_proxies.len())
                .find_map(|index| self.begin_incision(index, contacts));
            return;
        };
        let named = || incision.blade_rows.iter().copied().zip(blade_rows);
        incision.resistance = named()
            .filter(|it| it.0 == BladeRow::Edge)
            .map(|it| it.1.pressure())
            .sum();
        incision.forces = named()
            .map(|(name, blade_row)| (name, blade_row.force))
            .collect();
        for &node in incision.front.iter().filter(|_| incision.resistance > 0.0) {
            incision.seam.sever(&mut self.soft_mesh, node);
        }
        let Some((index, ..)) = cutting_proxy(&incision, &self.rigid_proxies) else {
            return;
        };
        let mut rigid_proxies = std::mem::take(&mut self.rigid_proxies);
        let rigid_proxy = &mut rigid_proxies[index];
        rigid_proxy.cutting = incision.resistance > 0.0
            || incision.between_walls
            || (0..self.model.bodies.len()).any(|source| {
                !rigid_proxy.ignored.contains(&source) && self.touches(source, rigid_proxy, 0.5)
            });
        self.incision = rigid_proxy.cutting.then_some(incision);
        self.rigid_proxies = rigid_proxies;
    }

    fn begin_incision(&mut self, index: usize, contacts: &[Constraint]) -> Option<Incision> {
        let rigid_proxy = &mut self.rigid_proxies[index];
        let (blade, edge) = (
            rigid_proxy.blade?,
            rigid_proxy.blade?.at(&crate::math::Pose::identity()),
        );
        let ahead = rigid_proxy.pose.rotation * -edge.axes[1];
        let (mut resistance, mut effort) = (0.0, 0.0);
        for contact in contacts {
            if let (Some(rigid_anchor), Some(&(node, _))) =
                (contact.rigid_anchor, contact.nodes.first())
                && rigid_anchor.rigid_proxy == index
                && blade.is_on_edge(&rigid_anchor.point)
            {
                let material = &self.model.bodies[self.soft_mesh.nodes[node].source].material;
                resistance += contact.force.dot(&ahead);
                effort += contact.force.dot(&ahead) / material.cut_force;
            }
        }
        if effort < 1.0 || self.soft_mesh.nodes.len() > MAX_NODES * 9 / 10 {
            return None;
        }
        rigid_proxy.cutting = true;
        self.resting.retain(|resting| !resting.is_on(rigid_proxy));
        self.incisions += 1;
        Some(Incision {
            body: (rigid_proxy.body.slot, rigid_proxy.body.placement),
            seam: Seam::new(self.incisions),
            last_edge: None,
            front: Vec::new(),
            entering: true,
            between_walls: false,
            resistance,
            blade_rows: Vec::new(),
            forces: BTreeMap::new(),
        })
    }
}
