//! The region of interest of two surfaces, and the triangles of each that reach into it.

use wide::{f32x4, f64x4};

use super::bounds::{Bounds, Quantizer};
use super::grid::Item;
use super::topology::{RUN, Surface};
use crate::math::Vector;

/// The least and greatest coordinates of everything that a surface's triangles sweep.
pub(super) fn extent(surface: &Surface) -> [Vector; 2] {
    let (mut low, mut high) = (f64x4::splat(f64::MAX), f64x4::splat(f64::MIN));
    for &vertex in &surface.topology.used {
        let [least, most] = path_box(surface, vertex);
        (low, high) = (least.fast_min(low), most.fast_max(high));
    }
    [low, high].map(|end| Vector::from_column_slice(&end.as_array()[..3]))
}

#[inline]
fn lanes(point: &Vector) -> f64x4 {
    f64x4::from_array([point.x, point.y, point.z, point.z])
}

#[inline]
fn path_box(surface: &Surface, vertex: u32) -> [f64x4; 2] {
    let (from, to) = (
        lanes(&surface.from[vertex as usize]),
        lanes(&surface.to[vertex as usize]),
    );
    [from.fast_min(to), from.fast_max(to)]
}

/// The box that holds every point of either extent that is within `reach` of the other, if any is.
pub(super) fn overlap(ours: &[Vector; 2], theirs: &[Vector; 2], reach: f64) -> Option<[Vector; 2]> {
    let (low, high) = (ours[0].sup(&theirs[0]), ours[1].inf(&theirs[1]));
    ((low - high).max() <= reach).then(|| [low.add_scalar(-reach), high.add_scalar(reach)])
}

/// The part of one surface that a search looks at.
#[derive(Clone, Default)]
pub(super) struct Selection {
    pub(super) triangles: Vec<u32>,
    /// The bounds of each vertex. Only those of selected triangles are up to date.
    pub(super) vertices: Vec<Bounds>,
    /// Each vertex's quantised move, likewise.
    pub(super) paths: Vec<[f32x4; 2]>,
    /// For each vertex, a bit for each side of the region that it stays beyond.
    sides: Vec<u8>,
}

/// Set in `sides` once a vertex has its bounds.
const MEASURED: u8 = 0x80;

impl Selection {
    pub(super) fn take_all(&mut self, surface: &Surface, quantizer: &Quantizer) {
        let Surface {
            topology, from, to, ..
        } = surface;
        let path = |&vertex: &u32| quantizer.path(&from[vertex as usize], &to[vertex as usize]);
        self.paths.clear();
        self.paths.extend(topology.used.iter().map(path));
        self.vertices.clear();
        self.vertices
            .extend(self.paths.iter().map(|path| quantizer.measure(path)));
    }

    pub(super) fn take_within(
        &mut self,
        surface: &Surface,
        region: &[Vector; 2],
        quantizer: &Quantizer,
    ) {
        let Surface {
            topology, from, to, ..
        } = surface;
        let [low, high] = region.each_ref().map(lanes);
        self.sides.clear();
        self.sides.extend(topology.used.iter().map(|&vertex| {
            let [least, most] = path_box(surface, vertex);
            (most.simd_lt(low).to_bitmask() << 3 & 0x38 | least.simd_gt(high).to_bitmask() & 7)
                as u8
        }));
        // Most runs of triangles lie wholly beyond one side, and are passed over together.
        self.triangles.clear();
        let sides = &self.sides[..];
        for (first, (run, &[lowest, highest])) in (0..)
            .step_by(RUN)
            .zip(topology.ranked.chunks(RUN).zip(&topology.runs))
        {
            let around = &sides[lowest as usize..=highest as usize];
            if around.len() <= 16 * RUN && around.iter().fold(0xFF, |all, sides| all & sides) != 0 {
                continue;
            }
            for (triangle, &[a, b, c]) in (first..).zip(run) {
                if sides[a as usize] & sides[b as usize] & sides[c as usize] == 0 {
                    self.triangles.push(triangle);
                }
            }
        }
        if self.vertices.len() < topology.used.len() {
            self.vertices.resize(topology.used.len(), Bounds::EMPTY);
            self.paths.resize(topology.used.len(), [f32x4::ZERO; 2]);
        }
        for &triangle in &self.triangles {
            for rank in topology.ranked[triangle as usize].map(|rank| rank as usize) {
                if self.sides[rank] != MEASURED {
                    self.sides[rank] = MEASURED;
                    let vertex = topology.used[rank] as usize;
                    self.paths[rank] = quantizer.path(&from[vertex], &to[vertex]);
                    self.vertices[rank] = quantizer.measure(&self.paths[rank]);
                }
            }
        }
    }

    #[inline]
    pub(super) fn bounds(&self, [a, b, c]: [u32; 3]) -> Bounds {
        let of = |vertex: u32| &self.vertices[vertex as usize];
        of(a).join(of(b)).join(of(c))
    }
}

/// Drops the items of each list that miss the bounds of the other, for as long as that pays.
pub(super) fn tighten(lists: &mut [Vec<Item>; 2]) {
    loop {
        let before = lists[0].len() + lists[1].len();
        for side in 0..2 {
            let join = |whole: Bounds, item: &Item| whole.join(&item.bounds);
            let other = lists[1 - side].iter().fold(Bounds::EMPTY, join);
            lists[side].retain(|item| item.bounds.meets(&other));
        }
        if 8 * (lists[0].len() + lists[1].len()) >= 7 * before {
            return;
        }
    }
}
