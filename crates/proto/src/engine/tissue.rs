//! Conversions of tissue surfaces to the messages that are streamed and recorded.

use tangere_engine::tissue::{Piece, View};

use super::{SoftPiece, TissueState};

impl TissueState {
    /// For a stream whose last state had the topology `known`, if it has had one.
    pub fn of(view: &View, known: Option<u64>) -> Self {
        let has_triangles = known != Some(view.topology);
        let piece = |piece: &Piece| {
            let mut sent = SoftPiece {
                name: piece.name.clone(),
                mass: piece.mass,
                positions: piece
                    .vertices
                    .iter()
                    .flatten()
                    .map(|&it| it as f32)
                    .collect(),
                ..SoftPiece::default()
            };
            if has_triangles {
                sent.triangles = piece.triangles.as_flattened().to_vec();
                sent.walls = (0..)
                    .zip(piece.walls.iter())
                    .filter(|it| *it.1)
                    .map(|it| it.0)
                    .collect();
            }
            sent
        };
        Self {
            step: view.step,
            topology: view.topology,
            has_triangles,
            pieces: view.pieces.iter().map(piece).collect(),
        }
    }

    /// Takes what it lacks from the state before it. `None` means that they do not fit together.
    pub fn completed(mut self, last: Option<Self>) -> Option<Self> {
        if !self.has_triangles {
            let last = last.filter(|it| {
                (it.topology, it.pieces.len()) == (self.topology, self.pieces.len())
            })?;
            for (piece, old) in self.pieces.iter_mut().zip(last.pieces) {
                (piece.triangles, piece.walls) = (old.triangles, old.walls);
            }
            self.has_triangles = true;
        }
        let is_sound = |piece: &SoftPiece| {
            piece
                .triangles
                .iter()
                .all(|&it| (it as usize) < piece.positions.len() / 3)
        };
        self.pieces.iter().all(is_sound).then_some(self)
    }

    /// For a stream that has had its triangles.
    pub fn without_triangles(mut self) -> Self {
        self.has_triangles = false;
        for piece in &mut self.pieces {
            (piece.triangles, piece.walls) = Default::default();
        }
        self
    }
}
