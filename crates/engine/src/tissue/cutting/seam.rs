//! The seam: the surface along which one incision splits the tetrahedral mesh.
//!
//! Each node that the blade comes near is given, once, its distance from the blade's plane. An edge
//! between the two sides is split, so the seam is made of faces and bends as the blade turns. A
//! node of the seam is doubled when the blade has passed it, and each copy slides a little along
//! its own half of the edge. The walls so lie within the elements that were cut, and cross nothing.

use std::collections::BTreeSet;

use super::lip::{StarElement, lip};
use crate::math::Vector;
use crate::tissue::MAX_NODES;
use crate::tissue::element::EDGES;
use crate::tissue::soft_mesh::{Node, SoftMesh};

/// An edge is split no nearer to an end than this share of it, which keeps elements in shape.
const LEAST_SHARE: f64 = 0.2;

/// A node's position relative to the seam.
#[derive(Clone, Copy, Debug, Default)]
enum Level {
    #[default]
    Unknown,
    /// At this signed distance from the plane, which is never zero.
    Beside(f64),
    On {
        /// The ends of the edge that it split: in front of the plane, and behind it.
        ends: [u32; 2],
        /// Its distance from the plane, which is not zero if [`LEAST_SHARE`] moved it.
        offset: f64,
        parted: bool,
    },
}

#[derive(Clone)]
pub(super) struct Seam {
    levels: Vec<Level>,
    /// Nodes that the blade has passed, and that are not yet doubled.
    due: BTreeSet<u32>,
    /// Its bit in [`Node::seams`].
    mark: u64,
}

/// A face of the seam, as the element on one side has it.
pub(super) struct Wall {
    pub(super) nodes: [u32; 3],
    pub(super) offsets: Vector,
    /// One in front of the plane, and minus one behind.
    pub(super) side: f64,
    /// Whether it still shares a node with the other side.
    pub(super) joined: bool,
}

impl Seam {
    pub(super) fn new(incision: u32) -> Self {
        Self {
            levels: Vec::new(),
            due: BTreeSet::new(),
            mark: 1 << (incision % u64::BITS),
        }
    }

    fn beside(&self, node: u32) -> Option<f64> {
        match self.levels[node as usize] {
            Level::Beside(distance) => Some(distance),
            _ => None,
        }
    }

    /// Carries the seam through each element that lies across the plane and that `reached` accepts,
    /// and opens it at the nodes whose position and velocity `passed` accepts. Returns whether the
    /// mesh changed.
    pub(super) fn advance(
        &mut self,
        soft_mesh: &mut SoftMesh,
        height: impl Fn(&Vector) -> f64,
        reached: impl Fn(&[Vector; 4]) -> bool,
        passed: impl Fn(&Vector, &Vector) -> bool,
        kerf: (Vector, f64),
    ) -> bool {
        let before = soft_mesh.nodes.len();
        self.levels.resize(before, Level::Unknown);
        loop {
            for (node, level) in self.levels.iter().enumerate() {
                if matches!(level, Level::On { parted: false, .. })
                    && passed(&soft_mesh.positions[node], &soft_mesh.velocities[node])
                {
                    self.due.insert(node as u32);
                }
            }
            let edges = self.crossed_edges(soft_mesh, &height, &reached);
            if soft_mesh.nodes.len() + 2 * edges.len() + self.due.len() > MAX_NODES {
                return soft_mesh.nodes.len() > before;
            }
            if edges.is_empty() {
                break;
            }
            edges
                .into_iter()
                .for_each(|ends| self.split(soft_mesh, ends));
        }
        for node in std::mem::take(&mut self.due) {
            if self.part(soft_mesh, node, kerf).is_none() {
                self.due.insert(node);
            }
        }
        soft_mesh.nodes.len() > before
    }

    /// The edges between the two sides, of the elements that are reached or have a node due.
    fn crossed_edges(
        &mut self,
        soft_mesh: &SoftMesh,
        height: impl Fn(&Vector) -> f64,
        reached: impl Fn(&[Vector; 4]) -> bool,
    ) -> BTreeSet<[u32; 2]> {
        let mut edges = BTreeSet::new();
        for element in &soft_mesh.elements {
            let heights = element.nodes.map(|node| match self.levels[node as usize] {
                Level::Unknown => match height(&soft_mesh.positions[node as usize]) {
                    0.0 => f64::MIN_POSITIVE,
                    height => height,
                },
                Level::Beside(distance) => distance,
                Level::On { .. } => 0.0,
            });
            let across = heights.iter().any(|&it| it > 0.0) && heights.iter().any(|&it| it < 0.0);
            let due =
                heights.contains(&0.0) && element.nodes.iter().any(|it| self.due.contains(it));
            if !(due || across && reached(&element.corners(&soft_mesh.positions))) {
                continue;
            }
            for (node, height) in element.nodes.into_iter().zip(heights) {
                if height != 0.0 {
                    self.levels[node as usize] = Level::Beside(height);
                }
            }
            for [front, behind] in EDGES.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
                if heights[front] > 0.0 && heights[behind] < 0.0 {
                    edges.insert([element.nodes[front], element.nodes[behind]]);
                }
            }
        }
        edges
    }

    /// Puts a node on an edge, and halves every element round it.
    fn split(&mut self, soft_mesh: &mut SoftMesh, ends: [u32; 2]) {
        let [high, low] = ends.map(|end| self.beside(end).unwrap_or_default());
        let share = (high / (high - low)).clamp(LEAST_SHARE, 1.0 - LEAST_SHARE);
        let ([a, b], new) = (ends.map(|end| end as usize), soft_mesh.nodes.len() as u32);
        for values in [
            &mut soft_mesh.rest,
            &mut soft_mesh.positions,
            &mut soft_mesh.velocities,
        ] {
            values.push(values[a].lerp(&values[b], share));
        }
        let (first, second) = (soft_mesh.nodes[a], soft_mesh.nodes[b]);
        let bonds = first.bond.zip(second.bond).filter(|(a, b)| a.0 == b.0);
        soft_mesh.nodes.push(Node {
            pinned: first.pinned && second.pinned,
            bond: bonds.map(|(a, b)| (a.0, a.1.lerp(&b.1, share))),
            seams: first.seams & second.seams | self.mark,
            severed: first.severed && second.severed,
            ..first
        });
        self.levels.push(Level::On {
            ends,
            offset: high + (low - high) * share,
            parted: false,
        });
        for index in 0..soft_mesh.elements.len() {
            if !ends
                .iter()
                .all(|end| soft_mesh.elements[index].nodes.contains(end))
            {
                continue;
            }
            let [front, behind] =
                [(ends[1], share), (ends[0], 1.0 - share)].map(|(lost, share)| {
                    let mut half = soft_mesh.elements[index].clone();
                    half.nodes = half.nodes.map(|node| if node == lost { new } else { node });
                    half.mass *= share;
                    half.reshape(&soft_mesh.rest);
                    half
                });
            soft_mesh.elements[index] = front;
            soft_mesh.elements.push(behind);
        }
    }

    /// Notes that the edge has cut its way to a node of the seam.
    pub(super) fn sever(&self, soft_mesh: &mut SoftMesh, node: u32) {
        soft_mesh.nodes[node as usize].severed = true;
        // If the split was moved off the plane, the blade goes between it and the nearer end.
        if let Level::On { ends, .. } = self.levels[node as usize] {
            let distances = ends.map(|end| self.beside(end).unwrap_or_default().abs());
            for (end, distance) in ends.into_iter().zip(distances) {
                soft_mesh.nodes[end as usize].severed |=
                    distance < LEAST_SHARE * (distances[0] + distances[1]);
            }
        }
    }

    /// Which side an element is on, if its nodes say.
    fn side_of(&self, nodes: &[u32; 4]) -> Option<f64> {
        nodes
            .iter()
            .find_map(|&node| self.beside(node))
            .map(f64::signum)
    }

    /// Doubles a node. `None` means that the walls round it are too distorted just now.
    fn part(&mut self, soft_mesh: &mut SoftMesh, node: u32, kerf: (Vector, f64)) -> Option<()> {
        let Level::On { ends, offset, .. } = self.levels[node as usize] else {
            return Some(());
        };
        let (at, mut stars) = (node as usize, [Vec::new(), Vec::new()]);
        for (index, element) in soft_mesh.elements.iter().enumerate() {
            if let Some(corner) = element.nodes.iter().position(|&it| it == node) {
                let mut beside = (0..4).filter(|&it| self.beside(element.nodes[it]).is_some());
                let apex = beside.next().filter(|_| beside.next().is_none());
                stars[usize::from(self.side_of(&element.nodes)? < 0.0)].push(StarElement {
                    index,
                    corner,
                    apex,
                });
            }
        }
        let [front, behind] =
            [0, 1].map(|side| lip(soft_mesh, [at, ends[side] as usize], &stars[side], kerf));
        if front[1] == behind[1] {
            return None;
        }
        self.sever(soft_mesh, node);
        let copy = soft_mesh.nodes.len() as u32;
        (soft_mesh.rest[at], soft_mesh.positions[at]) = (front[0], front[1]);
        soft_mesh.rest.push(behind[0]);
        soft_mesh.positions.push(behind[1]);
        soft_mesh.velocities.push(soft_mesh.velocities[at]);
        soft_mesh.nodes.push(soft_mesh.nodes[at]);
        self.levels[at] = Level::On {
            ends,
            offset,
            parted: true,
        };
        self.levels.push(self.levels[at]);
        for (star, own) in stars.iter().zip([node, copy]) {
            for member in star {
                let element = &mut soft_mesh.elements[member.index];
                element.nodes[member.corner] = own;
                element.reshape(&soft_mesh.rest);
            }
        }
        Some(())
    }

    /// Each face of the seam, once for each side, with the index of its element.
    pub(super) fn walls<'a>(
        &'a self,
        soft_mesh: &'a SoftMesh,
    ) -> impl Iterator<Item = (usize, Wall)> {
        soft_mesh
            .elements
            .iter()
            .enumerate()
            .filter_map(|(index, element)| {
                let mut corners = element.nodes.iter().filter_map(|&node| {
                    match *self.levels.get(node as usize)? {
                        Level::On { offset, parted, .. } => Some((node, offset, parted)),
                        _ => None,
                    }
                });
                let corners = [corners.next()?, corners.next()?, corners.next()?];
                let wall = Wall {
                    nodes: corners.map(|corner| corner.0),
                    offsets: corners.map(|corner| corner.1).into(),
                    side: self.side_of(&element.nodes)?,
                    joined: corners.iter().any(|corner| !corner.2),
                };
                Some((index, wall))
            })
    }
}
