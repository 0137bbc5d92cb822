//! An eight-wide bounding volume hierarchy of oriented boxes, laid out for SIMD.
//!
//! The tree is in single precision and only ever culls. Every extent is padded for its own
//! rounding, so it contains the double-precision triangles.

mod build;
mod fit;
mod split;

use serde::{Deserialize, Serialize};

use super::archive::Archive;
use crate::math::Vector;

/// Children of a node, and triangles of a leaf.
pub const WIDTH: usize = 8;
/// No path from the root is longer.
pub const MAX_DEPTH: usize = 64;

/// One number for each of eight children.
pub type Column = [f32; WIDTH];

/// Eight oriented boxes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Boxes {
    pub centre: [Column; 3],
    pub axes: [[Column; 3]; 3],
    pub half: [Column; 3],
    pub links: [Link; WIDTH],
}

/// What a box holds, packed in one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link(u32);

/// A [`Link`], unpacked.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    /// A node, and a bit for each of its children.
    Node(usize, u8),
    /// A leaf, and a bit for each of the triangles meant.
    Leaf(usize, u8),
}

impl Link {
    const LEAF: u32 = 1 << 4;
    const SINGLE: u32 = 1 << 3;
    const INDEX_SHIFT: u32 = 5;

    fn node(index: usize, children: usize) -> Self {
        Self((index as u32) << Self::INDEX_SHIFT | (children as u32 - 1))
    }

    fn leaf(index: usize, triangles: usize) -> Self {
        Self(Self::node(index, triangles).0 | Self::LEAF)
    }

    /// One triangle of a leaf.
    pub fn triangle(leaf: usize, lane: usize) -> Self {
        Self(Self::leaf(leaf, lane + 1).0 | Self::SINGLE)
    }

    #[inline(always)]
    pub(crate) fn is_leaf(self) -> bool {
        self.0 & Self::LEAF != 0
    }

    #[inline(always)]
    pub(crate) fn is_triangle(self) -> bool {
        self.0 & Self::SINGLE != 0
    }

    /// The index of the node or leaf, and a bit for each child or triangle meant.
    #[inline(always)]
    pub fn parts(self) -> (usize, u8) {
        let last = self.0 & 7;
        let mask = if self.is_triangle() {
            1 << last
        } else {
            u8::MAX >> (7 - last)
        };
        ((self.0 >> Self::INDEX_SHIFT) as usize, mask)
    }

    #[inline(always)]
    pub(crate) fn content(self) -> Content {
        let (index, mask) = self.parts();
        if self.is_leaf() {
            Content::Leaf(index, mask)
        } else {
            Content::Node(index, mask)
        }
    }
}

/// Up to eight triangles, each with the prism that bounds it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Leaf {
    pub corners: [[Column; 3]; 3],
    pub normal: [Column; 3],
    /// The least and the greatest height of each triangle along `normal`.
    pub heights: [Column; 2],
    /// Outward directions in the triangle's plane; the longest edge's comes first.
    pub sides: [[Column; 3]; 3],
    /// How far each triangle reaches along each of `sides`.
    pub reaches: [Column; 3],
}

/// A triangle's leaf and lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Facet(u32);

impl Facet {
    #[inline(always)]
    pub fn new(leaf: usize, lane: usize) -> Self {
        Self((leaf * WIDTH + lane) as u32)
    }

    #[inline(always)]
    pub(crate) fn leaf(self) -> usize {
        self.0 as usize / WIDTH
    }

    #[inline(always)]
    pub(crate) fn lane(self) -> usize {
        self.0 as usize % WIDTH
    }
}

/// The hierarchy, in depth-first order.
#[derive(Debug)]
pub struct Tree {
    /// The point of the shape's frame that the tree's coordinates are measured from.
    pub origin: Vector,
    /// Node 0 holds one box, around everything.
    pub nodes: Vec<Boxes>,
    pub leaves: Vec<Leaf>,
    /// The mesh's index of each leaf's first triangle.
    firsts: Vec<u32>,
    /// Where each of the mesh's triangles stood before it was put in the tree's order.
    pub(super) sources: Vec<u32>,
}

impl Tree {
    /// The link that leads to node 0.
    pub(crate) const TOP: Link = Link(0);

    pub(super) fn store(&self, archive: &mut impl Archive) -> Option<()> {
        archive.put(&[self.origin])?;
        archive.put(&self.nodes)?;
        archive.put(&self.leaves)?;
        archive.put(&self.firsts)?;
        archive.put(&self.sources)
    }

    pub(super) fn restore(archive: &mut impl Archive) -> Option<Self> {
        Some(Self {
            origin: archive.take()?.pop()?,
            nodes: archive.take()?,
            leaves: archive.take()?,
            firsts: archive.take()?,
            sources: archive.take()?,
        })
    }

    /// The mesh's index of a triangle.
    pub fn triangle(&self, facet: Facet) -> usize {
        self.firsts[facet.leaf()] as usize + facet.lane()
    }
}

/// The positions of a mask's set bits, lowest first.
pub struct Bits(pub u8);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(lane % WIDTH)
    }
}

#[cfg(test)]
mod tests;
