//! Continuous collision detection between deforming surfaces, self-collision included.
//!
//! The search follows Léonard's thesis (Polytechnique Montréal, 2021): a region of interest, a
//! sorted uniform grid, normal cones, and one owner for each vertex and edge. Nothing is kept from
//! one step to the next, so a cut costs only a new [`Topology`].

mod bounds;
mod cones;
mod detector;
mod grid;
mod narrow_phase;
mod nearest;
mod neighbours;
mod region;
mod sweep;
mod topology;

pub use detector::Detector;
pub use narrow_phase::Pair;
pub use nearest::{Closest, Kind, closest};
pub use sweep::first_contact;
pub(crate) use sweep::first_contact_of_rounded;
pub use topology::{Surface, Topology};

#[cfg(test)]
mod tests;
