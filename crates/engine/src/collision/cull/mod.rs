//! Vectorised, single-precision tests that prove pairs of triangles far enough apart.
//!
//! They only ever cull: what they cannot clear is decided in double precision.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod box_ref;
mod boxes;
mod chord;
mod descent;
mod dispatch;
mod lanes;
mod leaf_filter;
mod nearby;
mod pairs;
mod prisms;
mod triple;

pub(super) use chord::Chord;
pub(super) use descent::{Descent, MOST_AT_ONCE};
pub use dispatch::InstructionSet;
pub(super) use nearby::facets_near;
pub(super) use pairs::bound_pairs;

use crate::geometry::tree::Facet;

/// A triangle of each shape, which may come close.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidate {
    pub(super) facets: [Facet; 2],
    /// A lower bound on their gap along the chord of the path.
    pub(super) gap: f32,
}
