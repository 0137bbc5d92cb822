//! The soft bodies of an offline simulation: stepping them, and reading their surfaces.

use super::Simulation;

/// A soft body, or a piece that has been cut from one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SoftPiece {
    /// The soft body's, which its heaviest piece keeps. Others add `#2`, `#3` and so on.
    pub name: String,
    /// In kg.
    pub mass: f64,
    /// Of its surface, in metres, in the world.
    pub vertices: Vec<[f64; 3]>,
    /// A closed surface, anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl Simulation {
    /// Takes the tissue's step if the last tick asked for one, and gives its length in seconds.
    #[doc(hidden)]
    pub fn step_tissue(&mut self) -> Option<f64> {
        self.job.run().map(|outcome| outcome.period)
    }

    /// The soft bodies at this tick.
    pub fn soft_pieces(&self) -> Vec<SoftPiece> {
        let view = self.world.tissue_view();
        let pieces = view.iter().flat_map(|view| &view.pieces);
        Vec::from_iter(pieces.map(|piece| SoftPiece {
            name: piece.name.clone(),
            mass: piece.mass,
            vertices: piece.vertices.iter().map(|&it| it.into()).collect(),
            triangles: piece.triangles.to_vec(),
        }))
    }
}
