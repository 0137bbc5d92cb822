//! A surface's adjacency, and the one triangle that owns each vertex and edge.

use crate::math::Vector;

/// The length of a run of triangles.
pub(super) const RUN: usize = 64;

/// A surface during one step, in the world. Each vertex goes straight from one place to another.
#[derive(Clone, Copy)]
pub struct Surface<'a> {
    pub topology: &'a Topology,
    pub from: &'a [Vector],
    pub to: &'a [Vector],
    /// How far the real surface stands off its triangles.
    pub rounding: f64,
}

/// A triangle as seen from one of its vertices.
#[derive(Clone, Copy, Default)]
pub(super) struct Corner {
    pub(super) triangle: u32,
    /// The other two vertices, in the order of the winding.
    pub(super) others: [u32; 2],
}

/// The features that one triangle owns, a bit each. Edge `k` starts at corner `k`.
#[derive(Clone, Copy, Default)]
pub(super) struct Owned {
    pub(super) vertices: u8,
    pub(super) edges: u8,
    /// False for a triangle that is collapsed to a segment or a point.
    pub(super) face: bool,
}

/// Any triangles: open, collapsed or not a manifold. They need not use every vertex.
///
/// Inside this module a vertex goes by its rank among those in use, and `used` leads back.
pub struct Topology {
    triangles: Vec<[u32; 3]>,
    pub(super) used: Vec<u32>,
    pub(super) ranked: Vec<[u32; 3]>,
    /// The lowest and highest vertex of each run.
    pub(super) runs: Vec<[u32; 2]>,
    pub(super) owned: Vec<Owned>,
    /// For each vertex, whether its triangles close around it, wound alike.
    pub(super) enclosed: Vec<bool>,
    /// Where each vertex's run of `corners` begins.
    starts: Vec<u32>,
    corners: Vec<Corner>,
}

impl Topology {
    pub fn new(triangles: Vec<[u32; 3]>) -> Self {
        let last = triangles.as_flattened().iter().max();
        let mut ranks = vec![0; last.map_or(0, |&last| last as usize + 1)];
        for (vertex, _) in triangles.iter().flat_map(distinct_corners) {
            ranks[vertex as usize] += 1;
        }
        let (mut used, mut starts) = (Vec::new(), vec![0]);
        for (vertex, slot) in (0..).zip(&mut ranks).filter(|(_, count)| **count > 0) {
            starts.push(starts[used.len()] + *slot);
            *slot = used.len() as u32;
            used.push(vertex);
        }
        let rank = |triangle: &[u32; 3]| triangle.map(|vertex| ranks[vertex as usize]);
        let ranked = Vec::from_iter(triangles.iter().map(rank));

        let mut corners = vec![Corner::default(); starts[used.len()] as usize];
        let mut next = starts.clone();
        for (triangle, vertices) in (0..).zip(&ranked) {
            for (vertex, others) in distinct_corners(vertices) {
                corners[next[vertex as usize] as usize] = Corner { triangle, others };
                next[vertex as usize] += 1;
            }
        }
        let widen = |[low, high]: [u32; 2], &rank: &u32| [low.min(rank), high.max(rank)];
        let ends = |run: &[[u32; 3]]| run.as_flattened().iter().fold([u32::MAX, 0], widen);
        let mut topology = Self {
            runs: ranked.chunks(RUN).map(ends).collect(),
            owned: vec![Owned::default(); triangles.len()],
            enclosed: Vec::new(),
            triangles,
            used,
            ranked,
            starts,
            corners,
        };
        topology.share_out();
        topology.enclosed = topology.find_enclosed();
        topology
    }

    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// The triangles around a vertex, in ascending order.
    pub(super) fn fan(&self, vertex: u32) -> &[Corner] {
        let vertex = vertex as usize;
        &self.corners[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }

    /// Gives each vertex and edge to the first triangle that has it.
    fn share_out(&mut self) {
        // The lower end of the edge that last led to each vertex.
        let mut reached_from = vec![u32::MAX; self.used.len()];
        for vertex in 0..self.used.len() as u32 {
            for (place, index) in
                (self.starts[vertex as usize]..self.starts[vertex as usize + 1]).enumerate()
            {
                let triangle = self.corners[index as usize].triangle as usize;
                let ([a, b, c], owned) = (self.ranked[triangle], &mut self.owned[triangle]);
                owned.face = a != b && b != c && c != a;
                if place == 0 {
                    owned.vertices |= 1 << [a, b].iter().take_while(|&&it| it != vertex).count();
                }
                for (k, [one, other]) in [[a, b], [b, c], [c, a]].into_iter().enumerate() {
                    let (low, high) = (one.min(other), one.max(other) as usize);
                    if low == vertex && one != other && reached_from[high] != vertex {
                        reached_from[high] = vertex;
                        owned.edges |= 1 << k;
                    }
                }
            }
        }
    }

    /// A fan closes if as many of its triangles begin at each spoke as end there.
    fn find_enclosed(&self) -> Vec<bool> {
        let mut balance = vec![0_i32; self.used.len()];
        let closes = |vertex: u32| {
            let fan = self.fan(vertex);
            for corner in fan {
                balance[corner.others[0] as usize] += 1;
                balance[corner.others[1] as usize] -= 1;
            }
            let spokes = fan.iter().flat_map(|corner| corner.others);
            let open = spokes.filter(|&spoke| std::mem::take(&mut balance[spoke as usize]) != 0);
            open.count() == 0
        };
        (0..self.used.len() as u32).map(closes).collect()
    }
}

/// Each different vertex of a triangle, with the two corners that follow it.
fn distinct_corners(&[a, b, c]: &[u32; 3]) -> impl Iterator<Item = (u32, [u32; 2])> + use<> {
    let corners = [
        Some((a, [b, c])),
        (b != a).then_some((b, [c, a])),
        (c != a && c != b).then_some((c, [a, b])),
    ];
    corners.into_iter().flatten()
}
