//! Computes the normal map, and records whether each normal was measured or interpolated.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tangere_engine::math::Vector;
use tangere_scene::import::Progress;

use super::facet::{Basis, Facet};
use super::fill::fill;
use super::grid::Grid;
use super::pixel::Model;
use super::stack::Meter;

/// Values are sifted where they disagree by this many times the usual amount, and by this share.
const SIFTED: (f64, f64) = (4.0, 0.03);

pub(super) fn normals(meter: &Meter, model: &Model, usual_misfit: f64) -> Grid<Facet> {
    let mask = &meter.stack.mask;
    let tolerance = (SIFTED.0 * usual_misfit).max(SIFTED.1);
    let mut facets = Grid::filled(mask.size(), Facet::level(Basis::Masked));
    update(&mut facets, "finding normals", &|place, _| {
        let reading = mask[place].then(|| meter.read(place))?;
        Some(match model.solve_sifting(&reading, tolerance) {
            Some(it) if reading.usable.count_ones() > 3 => {
                Facet::solved(it, Basis::Measured, it.misfit)
            }
            Some(it) => Facet::solved(it, Basis::Measured, (it.normal.norm() - 1.0).abs()),
            None if meter.is_dark(&reading) => Facet::level(Basis::Dark),
            None => Facet::level(Basis::Filled),
        })
    });
    fill(&mut facets);
    update(&mut facets, "filling shadows", &|place, facet| {
        let reading = (facet.basis == Basis::Filled).then(|| meter.read(place));
        let reading = reading.filter(|it| it.usable.count_ones() >= 2)?;
        let found = model.solve_near(&reading, Vector::from(facet.normal.map(f64::from)))?;
        Some(Facet::solved(found, Basis::Partial, found.misfit))
    });
    // What is left now has nearer neighbours.
    fill(&mut facets);
    facets
}

type Change<'a> = &'a (dyn Fn([usize; 2], &Facet) -> Option<Facet> + Sync);

fn update(facets: &mut Grid<Facet>, doing: &str, change: Change) {
    let ([width, height], done) = (facets.size(), AtomicUsize::new(1));
    let progress = Progress::doing(doing, super::is_large([width, height]));
    let rows = facets.cells.par_chunks_mut(width).enumerate();
    rows.for_each(|(y, row)| {
        for (x, facet) in row.iter_mut().enumerate() {
            *facet = change([x, y], facet).unwrap_or(*facet);
        }
        progress.show(done.fetch_add(1, Ordering::Relaxed), height);
    });
}
