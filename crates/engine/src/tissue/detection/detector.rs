//! The broad phase for deforming surfaces: finds the pairs of triangles that may collide.

use super::bounds::Quantizer;
use super::cones::Cones;
use super::grid::{Grid, Item};
use super::narrow_phase::{NarrowPhase, Pair};
use super::region::{Selection, extent, overlap, tighten};
use super::sweep::NEARLY;
use super::topology::Surface;
use crate::collision::features;
use crate::math::Vector;

/// Marks an item of the second surface.
const SECOND: u32 = 1 << 31;
/// Above the rank of any vertex.
const NONE: u32 = u32::MAX;

/// Scratch memory for searches. Results do not depend on earlier searches.
#[derive(Clone, Default)]
pub struct Detector {
    /// Turns the cones off, which changes nothing but the time taken.
    pub(super) without_cones: bool,
    /// The pairs of triangles that the last search could not separate.
    pub(super) triangles: Vec<[u32; 2]>,
    selections: [Selection; 2],
    /// The scale of the quantiser that measured them.
    scale: f64,
    items: [Vec<Item>; 2],
    grid: Grid,
    cones: Cones,
    /// The vertices that the last search's cones did not clear.
    pub(super) folds: Vec<u32>,
}

impl Detector {
    /// Finds, once each, the features with no vertex in common that come within `margin` and both
    /// roundings during the move. `wanted(a, b)` chooses surfaces, with `a <= b`.
    ///
    /// Neighbours on one surface count only if they also halve their distance, so a mesh that is
    /// finer than the margin does not touch itself.
    pub fn candidates(
        &mut self,
        surfaces: &[Surface],
        wanted: impl Fn(usize, usize) -> bool,
        margin: f64,
        pairs: &mut Vec<Pair>,
    ) {
        self.candidates_of_first(surfaces.len(), surfaces, wanted, margin, pairs);
    }

    /// The same, where `a` is one of the first `count` surfaces.
    pub(crate) fn candidates_of_first(
        &mut self,
        count: usize,
        surfaces: &[Surface],
        wanted: impl Fn(usize, usize) -> bool,
        margin: f64,
        pairs: &mut Vec<Pair>,
    ) {
        pairs.clear();
        let extents = Vec::from_iter(surfaces.iter().map(extent));
        for a in 0..count {
            for b in (a..surfaces.len()).filter(|&b| wanted(a, b)) {
                let both = [&surfaces[a], &surfaces[b]];
                let separation = margin + both[0].rounding + both[1].rounding;
                match a == b {
                    true => self.search_within(both[0], &extents[a], separation),
                    false => self.search_between(both, [&extents[a], &extents[b]], separation),
                }
                let meeting = NarrowPhase {
                    surfaces: both,
                    indices: [a, b],
                    selections: [&self.selections[0], &self.selections[usize::from(a != b)]],
                    separation,
                    reach: (NEARLY * separation * self.scale) as f32,
                };
                for &triangles in &self.triangles {
                    meeting.test(triangles, pairs);
                }
            }
        }
    }

    /// Whether two surfaces, before they move, cross or are within `margin` and both roundings.
    pub(crate) fn touch(&mut self, surfaces: [&Surface; 2], margin: f64) -> bool {
        let still = surfaces.map(|&surface| Surface {
            to: surface.from,
            ..surface
        });
        let separation = margin + still[0].rounding + still[1].rounding;
        let extents = still.each_ref().map(extent);
        self.search_between(still.each_ref(), extents.each_ref(), separation);
        self.triangles.iter().any(|triangles| {
            let corners = [0, 1].map(|side| {
                let Surface { topology, from, .. } = still[side];
                topology.triangles()[triangles[side] as usize].map(|it| from[it as usize])
            });
            features::crossing(corners.each_ref()).is_some()
                || features::closest(corners.each_ref()).squared <= separation * separation
        })
    }

    /// A detector that skips the normal cones, to measure what they save.
    #[cfg(feature = "test-support")]
    pub fn without_cones() -> Self {
        Self {
            without_cones: true,
            ..Self::default()
        }
    }

    /// Counts the pairs of triangles of two surfaces, or of one with itself, without sweeping them.
    #[cfg(feature = "test-support")]
    pub fn pair_triangles(&mut self, surfaces: &[Surface], margin: f64) -> usize {
        let extents = Vec::from_iter(surfaces.iter().map(extent));
        match surfaces {
            [a, b] => self.search_between([a, b], [&extents[0], &extents[1]], margin),
            _ => self.search_within(&surfaces[0], &extents[0], margin),
        }
        self.triangles.len()
    }

    /// Fills `triangles` for two surfaces.
    fn search_between(
        &mut self,
        surfaces: [&Surface; 2],
        extents: [&[Vector; 2]; 2],
        separation: f64,
    ) {
        self.triangles.clear();
        let reach = NEARLY * separation;
        let Some(region) = overlap(extents[0], extents[1], reach) else {
            return;
        };
        let quantizer = Quantizer::new(region, Vector::zeros(), reach / 2.0);
        self.scale = quantizer.scale;
        for (side, surface) in surfaces.into_iter().enumerate() {
            let selection = &mut self.selections[side];
            selection.take_within(surface, &region, &quantizer);
            self.items[side].clear();
            self.items[side].extend(selection.triangles.iter().map(|&triangle| Item {
                bounds: selection.bounds(surface.topology.ranked[triangle as usize]),
                labels: [side as i16; 3],
                name: triangle | (SECOND * side as u32),
            }));
        }
        tighten(&mut self.items);
        let [items, others] = &mut self.items;
        items.append(others);
        self.grid.each_pair::<true>(items, |a, b| {
            self.triangles
                .push([a.name.min(b.name), a.name.max(b.name) & !SECOND]);
        });
    }

    /// Fills `triangles` for a surface and itself.
    fn search_within(&mut self, surface: &Surface, extent: &[Vector; 2], separation: f64) {
        let (topology, reach) = (surface.topology, NEARLY * separation);
        // Any drift is correct, and a few vertices give a good one.
        let few = topology.used.iter().step_by(16);
        let moves = few
            .clone()
            .map(|&it| surface.to[it as usize] - surface.from[it as usize]);
        let drift = moves.sum::<Vector>() / few.len().max(1) as f64;
        let [selection, _] = &mut self.selections;
        let quantizer = Quantizer::new(*extent, drift, reach / 2.0);
        self.scale = quantizer.scale;
        selection.take_all(surface, &quantizer);
        let [items, _] = &mut self.items;
        items.clear();
        items.extend((0..).zip(&topology.ranked).map(|(name, &vertices)| Item {
            bounds: selection.bounds(vertices),
            labels: vertices.map(|vertex| vertex as i16),
            name,
        }));

        // The grid gives the triangles that have no vertex in common.
        let first_shared = |[a, b]: [u32; 2]| {
            let [ours, theirs] = [a, b].map(|triangle| topology.ranked[triangle as usize]);
            let shared = |k: usize| {
                if theirs.contains(&ours[k]) {
                    ours[k]
                } else {
                    NONE
                }
            };
            shared(0).min(shared(1)).min(shared(2))
        };
        let found = &mut self.triangles;
        found.clear();
        if topology.used.len() <= 1 << i16::BITS {
            self.grid
                .each_pair::<true>(items, |a, b| found.push([a.name, b.name]));
        } else {
            self.grid.each_pair::<false>(items, |a, b| {
                found.extend(Some([a.name, b.name]).filter(|&pair| first_shared(pair) == NONE));
            });
        }

        // Where the surface folds, triangles that share a vertex can collide too.
        self.folds.clear();
        match self.without_cones {
            true => self.folds.extend(0..topology.used.len() as u32),
            false => self.cones.find_folds(
                topology,
                &selection.paths,
                (reach * quantizer.scale) as f32,
                &mut self.folds,
            ),
        }
        for &vertex in &self.folds {
            let fan = topology.fan(vertex);
            for (index, ours) in fan.iter().enumerate() {
                let pairs = fan[..index]
                    .iter()
                    .map(|theirs| [theirs.triangle, ours.triangle]);
                found.extend(pairs.filter(|&pair| first_shared(pair) == vertex));
            }
        }
    }
}
