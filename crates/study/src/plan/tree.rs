//! The configurations that a search has reached, and the choice of one to go on from.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;
use rustc_hash::FxHashSet;
use tangere_engine::math::Pose;

use super::space::Space;

/// Configurations in one cell count as one. A cell is this share of the part's radius wide,
const CELL: f64 = 0.04;
/// and about this many radians.
const CELL_TURN: f64 = 0.12;
/// The nearest node to a pose is looked for among this many.
const CANDIDATES: usize = 1500;
/// Each try from a node counts against it as if it stood out less by this share of the part's radius.
const TIRING: f64 = 0.01;

struct Node {
    parent: usize,
    /// From the parent's pose to its own, which is the last.
    way: Vec<Pose>,
}

pub(super) struct Tree {
    nodes: Vec<Node>,
    cells: FxHashSet<[i32; 6]>,
    /// The first node in each cell, with its pose.
    distinct: Vec<(usize, Pose)>,
    /// Those by how far they stand out of the obstacles' box, in thousandths of the radius.
    outermost: BinaryHeap<(i64, usize)>,
    /// And by how often they have been tried, the newest first.
    freshest: BinaryHeap<(Reverse<u32>, usize)>,
}

impl Tree {
    pub(super) fn new(space: &Space, root: Pose) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            cells: FxHashSet::default(),
            distinct: Vec::new(),
            outermost: BinaryHeap::new(),
            freshest: BinaryHeap::new(),
        };
        tree.add(space, 0, vec![root]);
        tree
    }

    /// How many cells it has reached.
    pub(super) fn reached(&self) -> usize {
        self.distinct.len()
    }

    pub(super) fn pose(&self, node: usize) -> Pose {
        self.nodes[node].way.last().copied().unwrap_or_default()
    }

    fn cell(space: &Space, at: &Pose) -> [i32; 6] {
        let shift =
            (at.translation.vector - space.start.translation.vector) / (CELL * space.radius);
        let turn = (at.rotation * space.start.rotation.inverse()).scaled_axis() / CELL_TURN;
        [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z].map(|it| it.round() as i32)
    }

    pub(super) fn add(&mut self, space: &Space, parent: usize, way: Vec<Pose>) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node { parent, way });
        let at = self.pose(node);
        if self.cells.insert(Self::cell(space, &at)) {
            let own = space.rough_bounds(&at);
            let stands_out = (own[1] - space.rest[1])
                .sup(&(space.rest[0] - own[0]))
                .max();
            self.distinct.push((node, at));
            self.outermost
                .push(((1e3 * stands_out / space.radius) as i64, node));
            self.freshest.push((Reverse(0), node));
        }
        node
    }

    /// The poses from the root to a node.
    pub(super) fn path(&self, mut node: usize) -> Vec<Pose> {
        let mut path = Vec::new();
        loop {
            path.extend(self.nodes[node].way.iter().rev());
            if node == 0 {
                path.reverse();
                return path;
            }
            node = self.nodes[node].parent;
        }
    }

    /// A node that is near a pose. Choosing so favours those at the edge of what has been reached.
    pub(super) fn nearest(&self, space: &Space, to: &Pose, random: &mut Rng) -> usize {
        let stride = self.distinct.len().div_ceil(CANDIDATES);
        let away = |at: &Pose| {
            let chord = 4.0 * (1.0 - at.rotation.dot(&to.rotation).powi(2));
            (at.translation.vector - to.translation.vector).norm_squared()
                + chord * space.radius.powi(2)
        };
        let candidates = self
            .distinct
            .iter()
            .skip(random.usize(..stride))
            .step_by(stride);
        let nearest = candidates
            .map(|it| (away(&it.1), it.0))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map_or(0, |it| it.1)
    }

    pub(super) fn outermost(&mut self) -> usize {
        self.outermost.peek_mut().map_or(0, |mut top| {
            top.0 -= (1e3 * TIRING) as i64;
            top.1
        })
    }

    pub(super) fn freshest(&mut self) -> usize {
        self.freshest.peek_mut().map_or(0, |mut top| {
            top.0.0 += 1;
            top.1
        })
    }

    pub(super) fn any(&self, random: &mut Rng) -> usize {
        self.distinct[random.usize(..self.distinct.len())].0
    }
}
