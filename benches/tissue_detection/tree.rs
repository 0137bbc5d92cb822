//! Parry's bounding volume hierarchy, refitted to each frame and traversed.

use rapier3d_f64::parry::bounding_volume::{Aabb, BoundingVolume};
use rapier3d_f64::parry::math::Vector;
use rapier3d_f64::parry::partitioning::{Bvh, BvhBuildStrategy, BvhWorkspace};
use tangere_engine::tissue::detection::Surface;

/// One tree for each surface.
pub struct Trees {
    trees: Vec<Bvh>,
    workspace: BvhWorkspace,
    /// Whether a refit also lays the nodes out in the order of traversal.
    reorders: bool,
    margin: f64,
    paths: Vec<Aabb>,
    pairs: Vec<(u32, u32)>,
}

/// The box of each triangle's move.
fn boxes(surface: &Surface, margin: f64, paths: &mut Vec<Aabb>) -> impl Iterator<Item = Aabb> {
    paths.clear();
    paths.extend(surface.from.iter().zip(surface.to).map(|(from, to)| {
        let [from, to] = [from, to].map(|point| Vector::new(point.x, point.y, point.z));
        Aabb::new(from.min(to) - margin / 2.0, from.max(to) + margin / 2.0)
    }));
    surface.topology.triangles().iter().map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| &paths[vertex as usize]);
        a.merged(b).merged(c)
    })
}

impl Trees {
    pub fn new(surfaces: &[Surface], margin: f64, reorders: bool) -> Self {
        let (mut paths, mut workspace) = (Vec::new(), BvhWorkspace::default());
        let build = |surface| {
            let leaves = boxes(surface, margin, &mut paths).enumerate();
            let mut tree = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
            tree.refit(&mut workspace);
            tree
        };
        Self {
            trees: surfaces.iter().map(build).collect(),
            workspace,
            reorders,
            margin,
            paths,
            pairs: Vec::new(),
        }
    }

    /// Lists the triangles whose boxes overlap, and counts the pairs. A lone surface meets itself.
    pub fn pair_triangles(&mut self, surfaces: &[Surface]) -> usize {
        for (tree, surface) in self.trees.iter_mut().zip(surfaces) {
            for (leaf, aabb) in (0..).zip(boxes(surface, self.margin, &mut self.paths)) {
                tree.insert_or_update_partially(aabb, leaf, 0.0);
            }
            match self.reorders {
                true => tree.refit(&mut self.workspace),
                false => tree.refit_without_opt(),
            }
        }
        self.pairs.clear();
        match &self.trees[..] {
            [ours, theirs] => self
                .pairs
                .extend(ours.leaf_pairs(theirs, |a, b| a.intersects(b))),
            trees => {
                let mut keep = |a, b| self.pairs.push((a, b));
                trees[0].traverse_bvtt_single_tree::<false>(&mut self.workspace, &mut keep);
            }
        }
        self.pairs.len()
    }
}
