//! A reference to one box of either tree during a descent, and the rule for which to open first.

use super::boxes::TriangleBoxes;
use super::lanes::Lanes;
use crate::geometry::tree::{Boxes, Content, Link, Tree};

/// A leaf is taken apart when it is this many times the size of the node that it meets.
const DWARFS: f32 = 2.0;

#[derive(Clone, Copy, Default)]
pub(super) struct BoxRef {
    /// In the fixed tree, the node or the leaf that it is a lane of. In the moving one, its level.
    pub(super) parent: u32,
    pub(super) lane: u32,
    pub(super) link: Link,
    /// Of two boxes that meet, that of the higher rank is opened.
    rank: f32,
}

impl BoxRef {
    #[inline(always)]
    pub(super) fn of(boxes: &Boxes, parent: usize, lane: usize) -> Self {
        let link = boxes.links[lane];
        let size = boxes.half[0][lane] + boxes.half[1][lane] + boxes.half[2][lane];
        let kind = usize::from(link.is_leaf()) + usize::from(link.is_triangle());
        Self {
            parent: parent as u32,
            lane: lane as u32,
            link,
            rank: size * [1.0, 1.0 / DWARFS, 0.0][kind] - [0.0, 0.0, 1.0][kind],
        }
    }

    #[inline(always)]
    pub(super) fn opens_before(&self, other: &Self) -> bool {
        (self.rank >= other.rank) & !(self.link.is_leaf() & other.link.is_leaf())
    }

    #[inline(always)]
    pub(super) fn prefetch<L: Lanes>(&self, tree: &Tree) {
        match self.link.content() {
            Content::Node(index, _) => L::prefetch(&tree.nodes[index]),
            Content::Leaf(index, _) => L::prefetch(&tree.leaves[index]),
        }
    }

    /// The boxes inside this one, the index of the node or leaf that has them, and a bit for each.
    #[inline(always)]
    pub(super) fn children<'a>(
        &self,
        side: usize,
        tree: &'a Tree,
        scratch: &'a mut TriangleBoxes,
        error: f32,
    ) -> (&'a Boxes, usize, u8) {
        match self.link.content() {
            Content::Node(index, mask) => (&tree.nodes[index], index, mask),
            Content::Leaf(index, mask) => (scratch.of(side, tree, index, error), index, mask),
        }
    }

    /// The eight boxes that this box of the fixed tree is one of.
    #[inline(always)]
    pub(super) fn siblings<'a>(
        &self,
        tree: &'a Tree,
        scratch: &'a mut TriangleBoxes,
        error: f32,
    ) -> &'a Boxes {
        let parent = self.parent as usize;
        if !self.link.is_triangle() {
            return &tree.nodes[parent];
        }
        scratch.of(1, tree, parent, error)
    }
}
