//! The spine and the ends of a blade that is in the tissue. They pass only where the edge has cut.

use arrayvec::ArrayVec;

use super::blade::Edge;
use crate::math::Vector;
use crate::tissue::Region;
use crate::tissue::element::six_volume;
use crate::tissue::soft_mesh::SoftMesh;

/// The spine is tried at points this share of the blade's depth apart, and so are their paths,
const SPACING: f64 = 0.25;
/// but at no more than this many of each.
const MOST_POINTS: usize = 24;
/// A point is in the cut where the nodes that the edge has reached have this share of its weight.
const IN_CUT: f64 = 0.3;
/// Tissue that is yet to be met counts if the path leads towards it with this cosine.
const TOWARDS: f64 = 0.25;

/// Uncut tissue that a blunt part of the blade may not go into.
pub(super) struct Obstacle {
    /// Tells it from the others of this step, and stays from step to step.
    pub(super) name: (usize, usize),
    /// On the blade, in the world.
    pub(super) point: Vector,
    pub(super) nodes: ArrayVec<(usize, f64), 4>,
    /// Away from the blade.
    pub(super) normal: Vector,
    pub(super) gap: f64,
}

/// Follows points of the spine and the ends as the blade goes from one place to another.
pub(super) fn obstacles(soft_mesh: &SoftMesh, [from, to]: [&Edge; 2]) -> Vec<Obstacle> {
    let count = |length: f64| {
        let steps = (length / (SPACING * from.depth)).ceil() as usize;
        steps.clamp(1, MOST_POINTS) as f64
    };
    let ([along, back, aside], spine) = (from.axes, count(from.length));
    let on_spine =
        (0..=spine as usize).map(|at| ([from.length * at as f64 / spine, from.depth], back));
    let on_ends =
        [(0.0, -along), (from.length, along)].map(|(x, out)| ([x, from.depth / 2.0], out));
    let paths = Vec::from_iter(
        on_spine
            .chain(on_ends)
            .map(|([x, y], out)| ([from.point(x, y), to.point(x, y)], out)),
    );
    let swept = Region::around(paths.iter().flat_map(|it| it.0));
    let boxed = (soft_mesh.elements.iter())
        .map(|it| (it, Region::around(it.corners(&soft_mesh.positions))));
    let near = Vec::from_iter(boxed.filter(|it| it.1.overlaps(&swept)));
    let uncut_at = |point: Vector| {
        let (nodes, weights) =
            near.iter()
                .filter(|it| it.1.contains(&point))
                .find_map(|(element, _)| {
                    let corners = element.corners(&soft_mesh.positions);
                    let weights = [0, 1, 2, 3].map(|corner| {
                        let mut part = corners;
                        part[corner] = point;
                        six_volume(&part) / six_volume(&corners)
                    });
                    (weights.iter().all(|it| (0.0..=1.0).contains(it)))
                        .then_some((element.nodes, weights))
                })?;
        let shares = nodes.into_iter().map(|it| it as usize).zip(weights);
        let severed = shares.clone().filter(|it| soft_mesh.nodes[it.0].severed);
        (severed.map(|it| it.1).sum::<f64>() < IN_CUT)
            .then(|| ArrayVec::from_iter(shares.filter(|it| !soft_mesh.nodes[it.0].pinned)))
    };
    let mut obstacles = Vec::new();
    for (index, &([start, end], out)) in paths.iter().enumerate() {
        let steps = count((end - start).norm());
        let mut ways = (0..=steps as usize).map(|at| (end - start) * (at as f64 / steps));
        let Some((way, nodes)) = ways.find_map(|way| Some((way, uncut_at(start + way)?))) else {
            continue;
        };
        for (side, normal) in [out, aside, -aside].into_iter().enumerate() {
            let gap = normal.dot(&way);
            obstacles.extend((gap >= TOWARDS * way.norm()).then(|| Obstacle {
                name: (index, side),
                point: start,
                nodes: nodes.clone(),
                normal,
                gap,
            }));
        }
    }
    obstacles
}
