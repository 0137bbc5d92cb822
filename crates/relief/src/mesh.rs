//! Meshes a height map within a triangle budget, by greedy insertion of the point of greatest error
//! (Garland and Heckbert 1995).

use std::collections::BinaryHeap;

use spade::{Point2, Triangulation};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;
use tangere_scene::import::Progress;

use super::base::close;
use super::grid::{Grid, around};
use super::outline::{Corner, simplified, trace};
use super::sheet::{Face, Sheet, chosen, insert};

/// A mesh this near the heights, in pixels, needs no more triangles.
const CLOSE_ENOUGH: f32 = 0.005;
/// An outline may stray by this many pixels, which smooths their steps.
const OUTLINE_TOLERANCE: f64 = 0.9;

/// What kind of mesh is wanted.
#[derive(Clone, Copy)]
pub struct MeshOptions {
    /// The most triangles, those of a base included.
    pub triangles: usize,
    /// The thickness of a base below the lowest point, in metres.
    pub base: Option<f64>,
}

/// The mesh, centred, with its lowest point at z = 0, and its greatest error of height. `pitch`
/// is the metres in a pixel. `None` if nothing of the mask is large enough to keep.
pub(super) fn mesh(
    heights: &Grid<f32>,
    mask: &Grid<bool>,
    pitch: f64,
    mesh_options: MeshOptions,
) -> Option<(TriangleMesh, f64)> {
    let (loops, mut budget) = (trace(mask), mesh_options.triangles);
    loop {
        let mut mesher = Mesher {
            sheet: Sheet::new(),
            heights,
            mask,
            is_closed: mesh_options.base.is_some(),
        };
        mesher.outline(&loops, budget);
        let error = mesher.refine(budget);
        let mut mesh = mesher.surface()?;
        if let Some(thickness) = mesh_options.base {
            close(&mut mesh, -thickness / pitch);
        }
        // Only now, since in pixels the points of a straight edge are exactly in line.
        mesh.vertices.iter_mut().for_each(|it| *it *= pitch);
        match mesh.triangles.len().saturating_sub(mesh_options.triangles) {
            0 => return Some((mesh, f64::from(error) * pitch)),
            // Holes add a few triangles that the count did not foresee.
            excess => budget = budget.checked_sub(excess)?,
        }
    }
}

struct Mesher<'a> {
    sheet: Sheet,
    heights: &'a Grid<f32>,
    mask: &'a Grid<bool>,
    is_closed: bool,
}

fn point([x, y]: Corner) -> Point2<f64> {
    Point2::new(x as f64, y as f64)
}

impl Mesher<'_> {
    /// By Euler's formula, for one piece with no holes.
    fn triangles(&self, vertices: usize, rim: usize) -> usize {
        let surface = (2 * vertices).saturating_sub(rim + 2);
        surface + usize::from(self.is_closed) * (3 * rim).saturating_sub(2)
    }

    /// Lays down the mask's edge, with at most half the budget.
    fn outline(&mut self, loops: &[Vec<Corner>], budget: usize) {
        let [width, height] = self.mask.size();
        let mut kept = vec![vec![[0, 0], [width, 0], [width, height], [0, height]]];
        let mut tolerance = OUTLINE_TOLERANCE;
        while self.mask.cells.contains(&false) {
            let simple = loops
                .iter()
                .map(|it| simplified(it, self.heights, tolerance));
            kept = simple.filter(|it| !it.is_empty()).collect();
            let rim = kept.iter().map(Vec::len).sum();
            if self.triangles(rim + kept.len(), rim) <= budget / 2 {
                break;
            }
            tolerance *= 1.3;
        }
        let sheet = &mut self.sheet;
        let mut place =
            |it: &Vec<Corner>| Vec::from_iter(it.iter().map(|&it| insert(sheet, point(it))));
        for vertices in Vec::from_iter(kept.iter().map(&mut place)) {
            for (&from, &to) in vertices.iter().zip(vertices.iter().cycle().skip(1)) {
                if from != to {
                    // Loops that ran close together may cross, now that they are straighter.
                    sheet.add_constraint_and_split(from, to, |crossing| crossing);
                }
            }
        }
    }

    /// Spends the budget, and returns the greatest error that is left.
    fn refine(&mut self, budget: usize) -> f32 {
        let progress = Progress::doing("meshing", super::is_large(self.mask.size()));
        // The bits of a positive float sort as it does. A face's older entries are stale.
        let (mut queue, mut newest) = (BinaryHeap::new(), Vec::new());
        let mut changed = Vec::from_iter(self.sheet.fixed_inner_faces());
        loop {
            let vertices = self.sheet.num_vertices();
            newest.resize(self.sheet.num_all_faces(), None);
            for face in changed.drain(..) {
                let worst = self.worst(self.sheet.face(face));
                newest[face.index()] = worst;
                queue.extend(worst.map(|it| (it, face.index())));
            }
            let mut entries = std::iter::from_fn(|| queue.pop());
            let Some(((error, corner), _)) = entries.find(|it| newest[it.1] == Some(it.0)) else {
                return CLOSE_ENOUGH;
            };
            let spent = self.triangles(vertices + 1, self.sheet.num_constraints() + 1);
            if spent + 1 > budget {
                return f32::from_bits(error);
            }
            if vertices.is_multiple_of(1024) {
                progress.show(spent, budget);
            }
            let vertex = insert(&mut self.sheet, point(corner));
            if self.sheet.num_vertices() > vertices {
                let edges = self.sheet.vertex(vertex).out_edges();
                changed.extend(edges.filter_map(|it| it.face().fix().as_inner()));
            }
        }
    }

    fn height(&self, point: Point2<f64>) -> f64 {
        self.heights[[point.x, point.y].map(|it| it.round() as usize)].into()
    }

    /// The bits of a face's greatest error, and where that is, unless it is close enough.
    fn worst(&self, face: Face) -> Option<(u32, Corner)> {
        let corners = face.positions();
        let [a, b, c] = corners.map(|it| Vector::new(it.x, it.y, self.height(it)));
        let normal = (b - a).cross(&(c - a));
        let [across, down] = [normal.x, normal.y].map(|it| -it / normal.z);
        let [top, bottom] = [a.y.min(b.y).min(c.y).ceil(), a.y.max(b.y).max(c.y)];
        let (mut most, mut worst) = (CLOSE_ENOUGH, None);
        for y in top as usize..=bottom as usize {
            let row = y as f64;
            let (mut left, mut right) = (f64::INFINITY, f64::NEG_INFINITY);
            for (from, to) in [(a, b), (b, c), (c, a)] {
                if from.y != to.y && (from.y - row) * (to.y - row) <= 0.0 {
                    let x = from.x + (to.x - from.x) * (row - from.y) / (to.y - from.y);
                    (left, right) = (left.min(x), right.max(x));
                }
            }
            let start = a.z + down * (row - a.y) - across * a.x;
            for x in left.ceil() as usize..=(right as usize).min(self.mask.width) {
                let error = (self.heights[[x, y]] - (start + across * x as f64) as f32).abs();
                if error > most && self.is_within([x, y]) && !corners.contains(&point([x, y])) {
                    (most, worst) = (error, Some([x, y]));
                }
            }
        }
        worst.map(|corner| (most.to_bits(), corner))
    }

    /// Whether a corner is in the mask, and clear of an outline that may have been straightened.
    fn is_within(&self, corner: Corner) -> bool {
        (around(corner).iter()).all(|&pixel| self.mask.get(pixel) != Some(false))
    }

    fn surface(&self) -> Option<TriangleMesh> {
        let vote = |face: Face| {
            let centre = face.center();
            let is_inside = self.mask.get([centre.x as usize, centre.y as usize]) == Some(true);
            if is_inside { face.area() } else { -face.area() }
        };
        // With y turned up, the other way round faces the camera.
        let triangles = chosen(&self.sheet, &vote).into_iter();
        let [middle, level] = self.mask.size().map(|side| side as f64 / 2.0);
        let vertex = |it: Point2<f64>| Vector::new(it.x - middle, level - it.y, self.height(it));
        let vertices = self.sheet.vertices().map(|it| vertex(it.position()));
        let mut mesh = TriangleMesh {
            vertices: vertices.collect(),
            triangles: triangles.map(|[a, b, c]| [a, c, b]).collect(),
        }
        .welded();
        let lowest = mesh.vertices.iter().map(|it| it.z).reduce(f64::min)?;
        mesh.vertices.iter_mut().for_each(|it| it.z -= lowest);
        Some(mesh)
    }
}
