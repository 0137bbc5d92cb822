//! Finds the triangles near a point, by descending a shape's tree.

use arrayvec::ArrayVec;

use super::boxes::near_point;
use super::dispatch::InstructionSet;
use super::lanes::{Kernel, Lanes};
use super::prisms::squared_distance;
use super::triple::{All, Triple};
use crate::collision::Work;
use crate::geometry::Shape;
use crate::geometry::tree::{Bits, Content, Facet, Link, MAX_DEPTH, Tree, WIDTH};
use crate::math::Vector;

/// Enough for the hub of a fan of slivers to offer a way on.
const MOST: usize = 64;

/// Some of the triangles that may be within `reach` of a point of the shape's frame: all of them,
/// unless there are very many.
pub(crate) fn facets_near(
    instructions: InstructionSet,
    shape: &Shape,
    point: &Vector,
    reach: f64,
    work: &mut Work,
) -> ArrayVec<Facet, MOST> {
    let point = point - shape.centre();
    instructions.run(Search {
        tree: shape.tree(),
        point: point.cast::<f32>().into(),
        reach: (reach + 5e-7 * point.norm()) as f32,
        work,
    })
}

struct Search<'a> {
    tree: &'a Tree,
    point: [f32; 3],
    reach: f32,
    work: &'a mut Work,
}

impl Kernel for Search<'_> {
    type Output = ArrayVec<Facet, MOST>;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Self::Output {
        let point = Triple::<L>::splat(&self.point);
        let mut found = ArrayVec::new();
        let mut pending = ArrayVec::<Link, { (MAX_DEPTH + 1) * WIDTH }>::new();
        pending.push(Tree::TOP);
        for _ in 0..4 * MOST {
            let Some(link) = pending.pop() else { break };
            self.work.add(Work::BOXES);
            match link.content() {
                Content::Node(index, mask) => {
                    let node = &self.tree.nodes[index];
                    for lane in Bits(mask & near_point(node, &point, self.reach)) {
                        pending.push(node.links[lane]);
                    }
                }
                Content::Leaf(index, mask) => {
                    let squared = squared_distance(&self.tree.leaves[index], All, &[point; 3]);
                    for lane in Bits(mask & squared.below(L::splat(self.reach * self.reach))) {
                        if found.try_push(Facet::new(index, lane)).is_err() {
                            return found;
                        }
                    }
                }
            }
        }
        found
    }
}
