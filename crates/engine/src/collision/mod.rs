//! Rigid collision detection: distance queries, continuous sweeps, rays and contacts.
//!
//! Everything about a pair of shapes is worked out in the frame of the second, which should be
//! the larger.

mod advance;
mod candidate_cache;
mod contact;
mod cull;
mod depenetration;
pub mod features;
mod gaps;
mod manifold;
mod passing;
mod path;
mod query;
mod ray;
mod scan;
mod shape_pair;
mod smooth;
mod sweep;
mod wedging;
mod work;

pub use candidate_cache::CandidateCache;
pub use contact::Contact;
pub use cull::InstructionSet;
pub(crate) use depenetration::TOUCHING;
pub use depenetration::{Depenetrator, Meeting, Neighbours, Piece, PiecePair};
pub use gaps::{COINCIDENT, TIGHTEST};
pub use manifold::{MOST_HOLDS, Manifold};
pub use passing::{Passing, Sought};
pub use path::{Move, Path, Placement};
pub use query::{Clearance, ClearanceQuery, clearance};
pub use ray::cast_ray;
pub use shape_pair::ShapePair;
pub use sweep::{Sweeper, Swept};
pub use work::{Stage, Work};

#[cfg(test)]
mod tests;
