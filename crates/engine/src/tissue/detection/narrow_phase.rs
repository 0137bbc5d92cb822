//! The narrow phase: sweeps the vertex-face and edge-edge pairs that two triangles own.

use nalgebra::Vector3;
use wide::f32x4;

use super::bounds::Bounds;
use super::nearest::{Kind, closest};
use super::neighbours::are_neighbours;
use super::region::Selection;
use super::sweep::first_contact;
use super::topology::{Owned, Surface};
use crate::math::Vector;

/// A pair of features, in canonical order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub kind: Kind,
    /// The surface of each feature.
    pub surfaces: [usize; 2],
    /// A face's are in its triangle's order, and an edge's ascend.
    pub vertices: [u32; 4],
}

impl Pair {
    /// The surface that one of the four vertices is on.
    pub(crate) fn surface_of(&self, corner: usize) -> usize {
        self.surfaces[usize::from(corner >= self.kind.split())]
    }
}

/// Two surfaces, or one twice, whose triangles have been paired.
pub(super) struct NarrowPhase<'a> {
    pub(super) surfaces: [&'a Surface<'a>; 2],
    pub(super) indices: [usize; 2],
    pub(super) selections: [&'a Selection; 2],
    pub(super) separation: f64,
    /// A little more than that, in the steps of the selections' paths.
    pub(super) reach: f32,
}

/// One triangle of a pair.
struct Side {
    ranks: [u32; 3],
    owned: Owned,
    vertices: [Bounds; 3],
    edges: [Bounds; 3],
}

/// A bit for each of three bounds that meets a fourth.
#[inline]
fn meeting([a, b, c]: &[Bounds; 3], other: &Bounds) -> u8 {
    u8::from(a.meets(other)) | u8::from(b.meets(other)) << 1 | u8::from(c.meets(other)) << 2
}

impl Side {
    /// A bit for each vertex that this owns, and that may be near the other's face.
    #[inline]
    fn vertices_near(&self, other: &Self) -> u16 {
        let face = other.edges[0].join(&other.vertices[2]);
        (meeting(&self.vertices, &face) & (self.owned.vertices * u8::from(other.owned.face))).into()
    }

    /// Bit `3j + k` for each owned edge `j` of this that may be near the other's owned edge `k`.
    #[inline]
    fn edges_near(&self, other: &Self) -> u16 {
        let row = |j: usize| {
            let near = meeting(&other.edges, &self.edges[j]) & other.owned.edges;
            u16::from(near * (self.owned.edges >> j & 1)) << (3 * j)
        };
        row(0) | row(1) | row(2)
    }
}

impl NarrowPhase<'_> {
    /// Sweeps the features that two triangles own.
    pub(super) fn test(&self, triangles: [u32; 2], pairs: &mut Vec<Pair>) {
        let (ours, theirs) = (self.side(0, triangles[0]), self.side(1, triangles[1]));
        let over = [ours.vertices_near(&theirs), theirs.vertices_near(&ours)];
        let near = ours.edges_near(&theirs);
        let ranks = [ours.ranks, theirs.ranks];
        if over[0] | over[1] | near == 0 || self.are_parted(ranks) {
            return;
        }
        for (side, other) in [(0, 1), (1, 0)] {
            for k in bits(over[side]) {
                let [a, b, c] = ranks[other];
                self.sweep(
                    Kind::VertexFace,
                    [side, other],
                    [ranks[side][k], a, b, c],
                    pairs,
                );
            }
        }
        for index in bits(near) {
            let mut ends = [(0, index / 3), (1, index % 3)].map(|(side, k)| {
                let (one, other) = (ranks[side][k], ranks[side][(k + 1) % 3]);
                [one.min(other), one.max(other)]
            });
            if self.indices[0] == self.indices[1] {
                ends.sort_unstable();
            }
            let [[a, b], [c, d]] = ends;
            self.sweep(Kind::EdgeEdge, [0, 1], [a, b, c, d], pairs);
        }
    }

    #[inline]
    fn side(&self, side: usize, triangle: u32) -> Side {
        let topology = self.surfaces[side].topology;
        let ranks = topology.ranked[triangle as usize];
        let bounds = |k: usize| self.selections[side].vertices[ranks[k] as usize];
        let (a, b, c) = (bounds(0), bounds(1), bounds(2));
        Side {
            ranks,
            owned: topology.owned[triangle as usize],
            vertices: [a, b, c],
            edges: [a.join(&b), b.join(&c), c.join(&a)],
        }
    }

    /// Whether either triangle's initial normal separates the two throughout the move.
    fn are_parted(&self, ranks: [[u32; 3]; 2]) -> bool {
        let (ours, theirs) = (self.corners(0, ranks[0]), self.corners(1, ranks[1]));
        let size = (ours.as_flattened().iter().chain(theirs.as_flattened()))
            .fold(f32x4::ZERO, |size, lanes| size + lanes.abs());
        let reach = f32x4::splat(self.reach + 8.0 * f32::EPSILON * size.fast_reduce_max());
        let parts = |[x, y, z]: &[f32x4; 3]| {
            let corner = |k: usize| Vector3::new(x.as_array()[k], y.as_array()[k], z.as_array()[k]);
            let normal = (corner(1) - corner(0)).cross(&(corner(2) - corner(0)));
            let heights = |[x, y, z]: &[f32x4; 3]| *x * normal.x + *y * normal.y + *z * normal.z;
            let (least, mut above, mut below) = (reach * (normal.norm() + 1e-18), true, true);
            for end in 0..2 {
                let (ours, [a, b, c, _]) = (heights(&ours[end]), heights(&theirs[end]).to_array());
                let (a, b, c) = (ours - a, ours - b, ours - c);
                above &= a.fast_min(b).fast_min(c).simd_gt(least).all();
                below &= a.fast_max(b).fast_max(c).simd_lt(-least).all();
            }
            above | below
        };
        parts(&ours[0]) || parts(&theirs[0])
    }

    /// At each end of the move, the x, y and z of a triangle's corners, the last of them twice.
    #[inline]
    fn corners(&self, side: usize, [a, b, c]: [u32; 3]) -> [[f32x4; 3]; 2] {
        let path = |rank: u32| &self.selections[side].paths[rank as usize];
        let (a, b, c) = (path(a), path(b), path(c));
        let [x, y, z, _] = f32x4::transpose([a[0], b[0], c[0], c[0]]);
        let [u, v, w, _] = f32x4::transpose([a[1], b[1], c[1], c[1]]);
        [[x, y, z], [u, v, w]]
    }

    fn sweep(&self, kind: Kind, sides: [usize; 2], ranks: [u32; 4], pairs: &mut Vec<Pair>) {
        let is_self = self.indices[0] == self.indices[1];
        let (ours, theirs) = ranks.split_at(kind.split());
        if is_self && ours.iter().any(|rank| theirs.contains(rank)) {
            return;
        }
        let surfaces = [0, 1, 2, 3].map(|k| self.surfaces[sides[usize::from(k >= kind.split())]]);
        let vertices = [0, 1, 2, 3].map(|k| surfaces[k].topology.used[ranks[k] as usize]);
        let from = [0, 1, 2, 3].map(|k| surfaces[k].from[vertices[k] as usize]);
        let to = [0, 1, 2, 3].map(|k| surfaces[k].to[vertices[k] as usize]);
        let Some(time) = first_contact(kind, &from, &to, self.separation) else {
            return;
        };
        if !is_self
            || is_self_contact(
                surfaces[0],
                kind,
                &ranks,
                [&from, &to],
                time,
                self.separation,
            )
        {
            pairs.push(Pair {
                kind,
                surfaces: sides.map(|side| self.indices[side]),
                vertices,
            });
        }
    }
}

/// Whether two features of one surface, which come within `separation` at `time`, are in contact.
pub(super) fn is_self_contact(
    surface: &Surface,
    kind: Kind,
    ranks: &[u32; 4],
    [from, to]: [&[Vector; 4]; 2],
    time: f64,
    separation: f64,
) -> bool {
    let then = closest(kind, &[0, 1, 2, 3].map(|k| from[k].lerp(&to[k], time)));
    if !are_neighbours(surface, kind, ranks, time, &then) {
        return true;
    }
    let start = if time == 0.0 {
        then
    } else {
        closest(kind, from)
    };
    let half = start.distance / 2.0;
    half >= separation || first_contact(kind, from, to, half).is_some()
}

/// The places of the bits that are set.
fn bits(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}
