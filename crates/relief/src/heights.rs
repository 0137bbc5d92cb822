//! Integrates normals into heights by weighted least squares (Faure 1997, II.1.2.2).

use super::facet::{Basis, Facet};
use super::grid::{Grid, places};
use super::poisson::{Network, solve};

/// Slopes stop at about 81 degrees, beyond which a small error of the normal is a cliff.
const LEAST_Z: f32 = 0.15;

/// The height of every corner of every pixel, in pixels, and whether the solver converged.
pub(super) fn heights(facets: &Grid<Facet>) -> (Grid<f32>, bool) {
    let size = facets.size().map(|side| side + 1);
    let (mut network, mut load) = (Network::new(size), Grid::filled(size, 0.0));
    for [x, y] in places(facets.size()) {
        let facet = &facets[[x, y]];
        let [right, up, z] = facet.unit();
        let z = z.max(LEAST_Z);
        // The error of a slope grows as it steepens.
        let weight = trust(facet.basis) * z * z;
        // A pixel asks the same rise of both edges that run each way. Rows run down, and y up.
        for (axis, rise) in [(0, -right / z), (1, up / z)] {
            for side in 0..2 {
                let from = [x + side * axis, y + side * (1 - axis)];
                network.links[axis][from] += weight;
                load[from] -= weight * rise;
                load[[from[0] + 1 - axis, from[1] + axis]] += weight * rise;
            }
        }
    }
    solve(network, load)
}

/// Guesses give way to measurements. The least of them only holds separate pieces at one level.
fn trust(basis: Basis) -> f32 {
    match basis {
        Basis::Measured => 1.0,
        Basis::Partial => 0.1,
        Basis::Filled => 0.01,
        Basis::Dark | Basis::Masked => 1e-4,
    }
}
