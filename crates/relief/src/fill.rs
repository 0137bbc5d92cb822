//! Interpolates normals across unmeasured pixels, from coarse to fine.

use super::facet::{Basis, Facet};
use super::grid::{Grid, places};

/// Enough to smooth away the blocks of the level above.
const SWEEPS: usize = 6;

/// Gives each [`Basis::Filled`] pixel about the mean of its neighbours. Coarser copies of the
/// picture fill the wide gaps first.
pub(super) fn fill(facets: &mut Grid<Facet>) {
    let has_gaps = facets.cells.iter().any(|it| it.basis == Basis::Filled);
    if !has_gaps || facets.cells.len() == 1 {
        return;
    }
    let mut coarse = Grid::from_fn(facets.size().map(|it| it.div_ceil(2)), |[x, y]| {
        let block = [[0, 0], [1, 0], [0, 1], [1, 1]];
        let block = block.map(|[right, down]| facets.get([2 * x + right, 2 * y + down]));
        let is_gap = block.iter().flatten().any(|it| it.basis == Basis::Filled);
        let (normal, basis) = match mean(block, &[Basis::Measured, Basis::Partial]) {
            Some(normal) => (normal, Basis::Measured),
            None if is_gap => ([0.0, 0.0, 1.0], Basis::Filled),
            None => ([0.0, 0.0, 1.0], Basis::Masked),
        };
        Facet {
            normal,
            basis,
            error: 0,
        }
    });
    fill(&mut coarse);
    let gaps =
        Vec::from_iter(places(facets.size()).filter(|&it| facets[it].basis == Basis::Filled));
    for &[x, y] in &gaps {
        facets[[x, y]].normal = coarse[[x / 2, y / 2]].normal;
    }
    for &[x, y] in (0..SWEEPS).flat_map(|_| &gaps) {
        let (left, above) = (x.wrapping_sub(1), y.wrapping_sub(1));
        let beside = [[left, y], [x + 1, y], [x, above], [x, y + 1]].map(|it| facets.get(it));
        if let Some(normal) = mean(beside, &[Basis::Measured, Basis::Partial, Basis::Filled]) {
            facets[[x, y]].normal = normal;
        }
    }
}

/// The mean direction and the mean albedo, apart, since unlike directions would shorten their sum.
fn mean(facets: [Option<Facet>; 4], counted: &[Basis]) -> Option<[f32; 3]> {
    let length = |[x, y, z]: [f32; 3]| (x * x + y * y + z * z).sqrt();
    let (mut sum, mut albedo, mut count) = ([0.0; 3], 0.0, 0.0);
    for facet in facets
        .iter()
        .flatten()
        .filter(|it| counted.contains(&it.basis))
    {
        sum = [0, 1, 2].map(|axis| sum[axis] + facet.normal[axis]);
        (albedo, count) = (albedo + length(facet.normal), count + 1.0);
    }
    (count > 0.0).then(|| sum.map(|it| it * albedo / (count * length(sum))))
}
