//! Builds a bounding tree top-down, in parallel. The result does not depend on the core count.

use arrayvec::ArrayVec;
use rayon::prelude::*;

use super::fit::{self, OrientedBox, Piece, Single};
use super::split::split;
use super::{Boxes, Column, Leaf, Link, Tree, WIDTH};
use crate::geometry::TriangleMesh;
use crate::math::Vector;

/// Smaller groups are not worth handing to another thread.
const PARALLEL: usize = 4096;

/// A box and what it holds: other branches or, if there are none, `triangles` triangles.
struct Branch {
    bounds: OrientedBox,
    children: Vec<Branch>,
    triangles: usize,
}

impl Tree {
    /// Builds the tree of a mesh, and puts the mesh's triangles in the tree's order.
    pub(in crate::geometry) fn new(mesh: &mut TriangleMesh, origin: Vector) -> Self {
        let mut pieces: Vec<Piece> = (0..mesh.triangles.len())
            .into_par_iter()
            .map(|triangle| piece(mesh, triangle, &origin))
            .collect();
        let top = close(branches(&mut pieces, 0), &pieces);
        mesh.triangles = (pieces.iter())
            .map(|piece| mesh.triangles[piece.triangle as usize])
            .collect();

        let mut tree = Self {
            origin,
            nodes: Vec::new(),
            leaves: Vec::new(),
            firsts: Vec::new(),
            sources: pieces.iter().map(|piece| piece.triangle).collect(),
        };
        tree.lay_out(vec![top], &mut 0);
        tree.nodes.shrink_to_fit();
        tree.leaves = (0..tree.firsts.len())
            .into_par_iter()
            .map(|index| {
                let end = tree
                    .firsts
                    .get(index + 1)
                    .map_or(pieces.len(), |&end| end as usize);
                leaf(&pieces[tree.firsts[index] as usize..end])
            })
            .collect();
        tree
    }

    /// The most triangles in a [`Self::small`] tree.
    pub(in crate::geometry) const SMALL: usize = 2 * WIDTH;

    /// An empty tree with room for [`Self::rebuild`].
    pub(in crate::geometry) fn small() -> Self {
        Self {
            origin: Vector::zeros(),
            nodes: Vec::with_capacity(2),
            leaves: Vec::with_capacity(2),
            firsts: vec![0, WIDTH as u32],
            sources: Vec::new(),
        }
    }

    /// Makes a small tree that of `mesh`, in the mesh's own order, without allocating.
    pub(in crate::geometry) fn rebuild(&mut self, mesh: &TriangleMesh) {
        let pieces: ArrayVec<Piece, { Self::SMALL }> = (0..mesh.triangles.len())
            .map(|triangle| piece(mesh, triangle, &self.origin))
            .collect();
        self.nodes.resize(2, Boxes::default());
        self.leaves.clear();
        for (index, group) in pieces.chunks(WIDTH).enumerate() {
            let link = Link::leaf(index, group.len());
            self.nodes[1].set(index, &OrientedBox::around(group), link);
            self.leaves.push(leaf(group));
        }
        let link = Link::node(1, self.leaves.len());
        self.nodes[0].set(0, &OrientedBox::around(&pieces), link);
    }

    fn lay_out(&mut self, branches: Vec<Branch>, next_triangle: &mut usize) -> Link {
        let index = self.nodes.len();
        let link = Link::node(index, branches.len());
        self.nodes.push(Boxes::default());
        for (lane, branch) in branches.into_iter().enumerate() {
            let child = if branch.children.is_empty() {
                self.firsts.push(*next_triangle as u32);
                *next_triangle += branch.triangles;
                Link::leaf(self.firsts.len() - 1, branch.triangles)
            } else {
                self.lay_out(branch.children, next_triangle)
            };
            self.nodes[index].set(lane, &branch.bounds, child);
        }
        link
    }
}

impl Boxes {
    fn set(&mut self, lane: usize, bounds: &OrientedBox, link: Link) {
        self.links[lane] = link;
        set(&mut self.centre, lane, &bounds.centre());
        set(&mut self.half, lane, &bounds.half());
        for (columns, axis) in self.axes.iter_mut().zip(&bounds.axes) {
            set(columns, lane, axis);
        }
    }
}

/// At most eight branches that cover the group. Nodes fill from the bottom, where most of them are.
fn branches(pieces: &mut [Piece], depth: usize) -> Vec<Branch> {
    if pieces.len() <= WIDTH {
        return vec![Branch {
            bounds: OrientedBox::around(pieces),
            children: Vec::new(),
            triangles: pieces.len(),
        }];
    }
    let parallel = pieces.len() > PARALLEL;
    let first = split(pieces, depth);
    let (left, right) = pieces.split_at_mut(first);
    let (mut ours, mut theirs) = if parallel {
        rayon::join(|| branches(left, depth + 1), || branches(right, depth + 1))
    } else {
        (branches(left, depth + 1), branches(right, depth + 1))
    };
    if ours.len() + theirs.len() > WIDTH {
        for (part, pieces) in [(&mut ours, left), (&mut theirs, right)] {
            if part.len() > 3 {
                *part = vec![close(std::mem::take(part), pieces)];
            }
        }
    }
    ours.append(&mut theirs);
    ours
}

/// Wraps the branches that cover a group into one.
fn close(mut children: Vec<Branch>, pieces: &[Piece]) -> Branch {
    if children.len() == 1 {
        return children.remove(0);
    }
    Branch {
        bounds: OrientedBox::around(pieces),
        children,
        triangles: pieces.len(),
    }
}

fn piece(mesh: &TriangleMesh, triangle: usize, origin: &Vector) -> Piece {
    let [a, b, c] = mesh.corners(triangle);
    let cross = (b - a).cross(&(c - a));
    let normal = cross.try_normalize(0.0).map_or_else(
        || {
            let length = fit::unit(&(b + c - 2.0 * a).cast()).or(fit::unit(&(b - a).cast()));
            fit::frame(&length.unwrap_or(Single::x()), &Single::y())[0]
        },
        |normal| normal.cast(),
    );
    Piece {
        corners: [a, b, c].map(|corner| (corner - origin).cast()),
        normal,
        area: (cross.norm() / 2.0) as f32,
        triangle: triangle as u32,
    }
}

fn leaf(pieces: &[Piece]) -> Leaf {
    let mut leaf = Leaf::default();
    for (lane, piece) in pieces.iter().enumerate() {
        let [a, b, c] = &piece.corners;
        let bounds = a.abs().sup(&b.abs()).sup(&c.abs());
        let reach = |axis: &Single| {
            axis.dot(a).max(axis.dot(b)).max(axis.dot(c)) + fit::padding(axis, &bounds)
        };
        set(&mut leaf.normal, lane, &piece.normal);
        leaf.heights[0][lane] = -reach(&-piece.normal);
        leaf.heights[1][lane] = reach(&piece.normal);

        let mut edges = [0, 1, 2].map(|index| piece.edge(index));
        edges.sort_unstable_by(|a, b| b.norm_squared().total_cmp(&a.norm_squared()));
        for (index, edge) in edges.iter().enumerate() {
            let outward = -fit::frame(&piece.normal, edge)[1];
            set(&mut leaf.corners[index], lane, &piece.corners[index]);
            set(&mut leaf.sides[index], lane, &outward);
            leaf.reaches[index][lane] = reach(&outward);
        }
    }
    leaf
}

fn set(columns: &mut [Column; 3], lane: usize, vector: &Single) {
    for (column, value) in columns.iter_mut().zip(vector) {
        column[lane] = *value;
    }
}
