//! The summary and warnings that `tangere relief` prints.

use super::Relief;
use super::facet::{Basis, Facet};
use super::grid::Grid;
use super::lighting::percent;

/// The share of guessed pixels that earns a warning.
const MANY: f64 = 0.2;

impl Relief {
    /// Rows of a label and its text. Lamps and reflectance are as a specification would give them.
    pub fn summary(&self) -> Vec<(String, String)> {
        let lamps = self.lighting.lamps.iter().zip(&self.lighting.strengths);
        let mut rows = Vec::from_iter(lamps.zip(1..).map(|((lamp, strength), number)| {
            // Adding zero turns -0 into 0.
            let [x, y, z] = [0, 1, 2].map(|it| (lamp.direction[it] * 1e3).round() / 1e3 + 0.0);
            let text = format!("light = [{x:.3}, {y:.3}, {z:.3}], strength = {strength:.3}");
            (format!("photo {number}"), text)
        }));
        let [measured, partial, filled, dark] = shares(&self.facets).map(percent);
        let [low, high] = self.mesh.bounds();
        let (size, error) = ((high - low) * 1e3, self.mesh_error * 1e3);
        let (trial, triangles) = (self.finish.trial, self.mesh.triangles.len());
        let others = [
            (
                "reflectance",
                format!("{}, {}", trial.reflectance, self.finish.origin),
            ),
            (
                "misfit",
                format!("{} of the brightness", percent(trial.misfit)),
            ),
            (
                "pixels",
                format!(
                    "{measured} measured, {partial} from two lamps, {filled} filled in, {dark} unlit"
                ),
            ),
            (
                "size",
                format!("{:.3} by {:.3} by {:.3} mm", size.x, size.y, size.z),
            ),
            (
                "triangles",
                format!("{triangles}, within {error:.4} mm of the heights"),
            ),
        ];
        rows.extend(others.map(|(label, text)| (label.to_owned(), text)));
        rows
    }
}

/// The shares of the subject that are measured, partial, filled and dark.
fn shares(facets: &Grid<Facet>) -> [f64; 4] {
    let counts = [Basis::Measured, Basis::Partial, Basis::Filled, Basis::Dark]
        .map(|basis| facets.cells.iter().filter(|it| it.basis == basis).count() as f64);
    counts.map(|count| count / counts.iter().sum::<f64>())
}

pub(super) fn doubts(facets: &Grid<Facet>) -> Option<String> {
    let guessed = 1.0 - shares(facets)[0];
    (guessed > MANY).then(|| {
        format!(
            "{} of the pixels are shadowed or saturated in too many photographs, and were guessed; see the quality map, and add lamps, change the exposure or give a `mask`",
            percent(guessed)
        )
    })
}
