//! The tetrahedral mesh of all soft bodies: nodes, elements, connected parts and surfaces.
//! It rebuilds them after a cut, and assembles the linear system of each step.

use std::sync::Arc;

use super::detection::Topology;
use super::element::{EDGES, Element};
use super::system::System;
use super::{Region, SoftBody};
use crate::geometry::TetrahedralMesh;
use crate::math::Vector;

/// In metres: a loose part stops this far from its start, which keeps the collision grid fine.
const STRAY: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// The index of its soft body.
    pub(super) source: usize,
    pub(super) mass: f64,
    pub(super) pinned: bool,
    /// The slot of the rigid body that it is attached to, and its position in that body's frame.
    pub(super) bond: Option<(usize, Vector)>,
    /// A bit for each incision that it lies on.
    pub(super) seams: u64,
    /// Whether an edge has cut its way to it.
    pub(super) severed: bool,
}

/// A connected part of a soft body.
#[derive(Clone, Debug, Default)]
pub(super) struct Part {
    pub(super) name: String,
    pub(super) source: usize,
    pub(super) mass: f64,
    /// The nodes of its surface, which its triangles index.
    pub(super) nodes: Vec<u32>,
    pub(super) triangles: Arc<Vec<[u32; 3]>>,
    pub(super) walls: Arc<Vec<bool>>,
}

#[derive(Clone, Default)]
pub(super) struct SoftMesh {
    pub(super) nodes: Vec<Node>,
    pub(super) rest: Vec<Vector>,
    pub(super) positions: Vec<Vector>,
    pub(super) velocities: Vec<Vector>,
    pub(super) elements: Vec<Element>,
    /// The surface of each soft body, with all its parts.
    pub(super) surfaces: Arc<[Topology]>,
    /// The faces of elements, inside or out, whose nodes are all pinned.
    pub(super) pinned_faces: Vec<[u32; 3]>,
    pub(super) parts: Vec<Part>,
    /// Counts the changes to how nodes are joined.
    pub(super) revision: u64,
    /// Each edge with its lower node first, and which of these each element's edges are.
    edges: Vec<[u32; 2]>,
    element_edges: Vec<[u32; 6]>,
}

impl SoftMesh {
    pub(super) fn new(bodies: &[SoftBody]) -> Self {
        let mut soft_mesh = Self::default();
        for (source, body) in bodies.iter().enumerate() {
            let first = soft_mesh.nodes.len() as u32;
            soft_mesh.rest.extend(&body.mesh.nodes);
            soft_mesh.positions.extend(body.start());
            soft_mesh
                .nodes
                .extend(body.mesh.nodes.iter().map(|place| Node {
                    source,
                    mass: 0.0,
                    pinned: body.pins.iter().any(|pin| pin.contains(place)),
                    bond: None,
                    seams: 0,
                    severed: false,
                }));
            for corners in &body.mesh.tetrahedra {
                let nodes = corners.map(|node| first + node);
                let element = Element::new(nodes, &soft_mesh.rest, body.material.density, source);
                soft_mesh.elements.push(element);
            }
            soft_mesh.parts.push(Part {
                name: body.name.clone(),
                source,
                ..Part::default()
            });
        }
        soft_mesh.velocities = vec![Vector::zeros(); soft_mesh.nodes.len()];
        soft_mesh.rebuild_topology(bodies);
        soft_mesh
    }

    pub(super) fn bounds(&self) -> Region {
        Region::around(self.positions.iter().copied())
    }

    /// Pins each part that has fallen out of the scene.
    pub(super) fn pin_lost_parts(&mut self) {
        let mut stays = vec![false; self.parts.len()];
        for element in &self.elements {
            stays[element.piece] |= element.nodes.iter().any(|&it| {
                let moved = self.positions[it as usize] - self.rest[it as usize];
                moved.amax() < STRAY || self.nodes[it as usize].bond.is_some()
            });
        }
        for node in (self.elements.iter().filter(|it| !stays[it.piece])).flat_map(|it| it.nodes) {
            self.nodes[node as usize].pinned = true;
            self.velocities[node as usize] = Vector::zeros();
        }
    }

    /// Recomputes masses, edges, parts and surfaces after the elements change.
    pub(super) fn rebuild_topology(&mut self, bodies: &[SoftBody]) {
        self.revision += 1;
        self.nodes.iter_mut().for_each(|node| node.mass = 0.0);
        for element in &self.elements {
            for node in element.nodes {
                self.nodes[node as usize].mass += element.mass / 4.0;
            }
        }
        self.list_edges();
        self.find_parts(bodies);
        self.find_surfaces(bodies.len());
        let faces = self
            .elements
            .iter()
            .flat_map(|it| TetrahedralMesh::faces(it.nodes));
        let is_pinned = |face: &[u32; 3]| face.iter().all(|&it| self.nodes[it as usize].pinned);
        self.pinned_faces = faces.filter(is_pinned).collect();
    }

    fn list_edges(&mut self) {
        let mut sides = Vec::with_capacity(6 * self.elements.len());
        for element in &self.elements {
            for ends in EDGES {
                let [a, b] = ends.map(|corner| u64::from(element.nodes[corner]));
                sides.push((a.min(b) << 32 | a.max(b), sides.len()));
            }
        }
        sides.sort_unstable_by_key(|side| side.0);
        self.edges.clear();
        self.element_edges.resize(self.elements.len(), [0; 6]);
        for same in sides.chunk_by(|a, b| a.0 == b.0) {
            for &(_, side) in same {
                self.element_edges[side / 6][side % 6] = self.edges.len() as u32;
            }
            self.edges
                .push([(same[0].0 >> 32) as u32, same[0].0 as u32]);
        }
    }

    /// When a part falls in two, the heavier keeps its name.
    fn find_parts(&mut self, bodies: &[SoftBody]) {
        let mut groups = crate::geometry::Sets::new(self.nodes.len());
        for &[a, b] in &self.edges {
            groups.join(a as usize, b as usize);
        }
        // The mass and the part of each group, at the node that names it.
        let mut found = vec![(0.0, 0); self.nodes.len()];
        for element in &self.elements {
            let group = &mut found[groups.find(element.nodes[0] as usize)];
            *group = (group.0 + element.mass, element.piece);
        }
        let mut names: Vec<usize> = (0..found.len()).filter(|&it| found[it].0 > 0.0).collect();
        names.sort_by(|&a, &b| found[b].0.total_cmp(&found[a].0));
        let mut taken = vec![false; self.parts.len()];
        for name in names {
            let (mass, part) = &mut found[name];
            if std::mem::replace(&mut taken[*part], true) {
                let source = self.parts[*part].source;
                let siblings = self.parts.iter().filter(|it| it.source == source).count();
                *part = self.parts.len();
                self.parts.push(Part {
                    name: format!("{}#{}", bodies[source].name, siblings + 1),
                    source,
                    ..Part::default()
                });
            }
            self.parts[*part].mass = *mass;
        }
        for element in &mut self.elements {
            element.piece = found[groups.find(element.nodes[0] as usize)].1;
        }
    }

    fn find_surfaces(&mut self, sources: usize) {
        let mut meshes = vec![TetrahedralMesh::default(); self.parts.len()];
        for element in &self.elements {
            meshes[element.piece].tetrahedra.push(element.nodes);
        }
        let mut surfaces = vec![Vec::new(); sources];
        let mut places = vec![u32::MAX; self.nodes.len()];
        for (part, mesh) in self.parts.iter_mut().zip(meshes) {
            let mut triangles = mesh.boundary();
            surfaces[part.source].extend(&triangles);
            let is_wall = |corners: &[u32; 3]| {
                let [a, b, c] = corners.map(|node| self.nodes[node as usize].seams);
                a & b & c != 0
            };
            part.walls = Arc::new(triangles.iter().map(is_wall).collect());
            part.nodes.clear();
            for node in triangles.as_flattened_mut() {
                let place = &mut places[*node as usize];
                if *place == u32::MAX {
                    *place = part.nodes.len() as u32;
                    part.nodes.push(*node);
                }
                *node = *place;
            }
            part.triangles = Arc::new(triangles);
        }
        self.surfaces = surfaces.into_iter().map(Topology::new).collect();
    }

    /// Assembles one backward Euler step, whose unknowns are the nodes' displacements.
    pub(super) fn assemble(
        &mut self,
        bodies: &[SoftBody],
        gravity: &Vector,
        period: f64,
        system: &mut System,
    ) {
        system.reset(self.nodes.len(), &self.edges);
        let substances: Vec<_> = (bodies.iter().map(|body| body.material))
            .map(|material| (material.lame(), 1.0 + material.damping / period))
            .collect();
        for (element, edges) in self.elements.iter_mut().zip(&self.element_edges) {
            let nodes = element.nodes.map(|node| node as usize);
            let (moduli, damped) = substances[self.nodes[nodes[0]].source];
            let response = element.respond(&self.positions, moduli);
            for (corner, &node) in nodes.iter().enumerate() {
                system.load[node] += response.forces[corner];
                system.diagonal[node] += response.block(corner, corner) * damped;
            }
            for ([a, b], &edge) in EDGES.into_iter().zip(edges) {
                let (low, high) = if nodes[a] < nodes[b] { (a, b) } else { (b, a) };
                system.couplings[edge as usize].1 += response.block(low, high) * damped;
            }
        }
        for (index, node) in self.nodes.iter().enumerate() {
            system.diagonal[index] +=
                crate::math::Matrix::from_diagonal_element(node.mass / (period * period));
            system.load[index] += (self.velocities[index] / period + gravity) * node.mass;
            if node.pinned {
                system.load[index] = Vector::zeros();
            }
        }
        (system.couplings)
            .retain(|(ends, _)| ends.iter().all(|&it| !self.nodes[it as usize].pinned));
    }
}
