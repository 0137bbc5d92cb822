//! Mesh repair: welds, drops degenerate and repeated triangles, fixes winding, and reports.
//!
//! No hole is filled and no thin triangle is lost: what the tool can touch stays as it was.

mod cracks;

use super::edges::{for_each_edge, is_collapsed};
use super::mesh::vector_area;
use super::winding::Solids;
use super::{Sets, TriangleMesh};
use crate::math::Vector;

/// What [`TriangleMesh::repaired`] did, and what it left.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Condition {
    /// Vertices moved onto a neighbour, to close a crack that rounding had opened.
    pub snapped: usize,
    /// Triangles dropped for having no area.
    pub degenerate: usize,
    /// Triangles dropped for repeating another.
    pub duplicates: usize,
    /// Triangles turned over.
    pub flipped: usize,
    /// Edges of just one triangle.
    pub open_edges: usize,
    /// Edges of more than two.
    pub branching_edges: usize,
    /// Pieces that share no vertex.
    pub components: usize,
    /// Of all its solids, even where they overlap. `None` if it is too open to enclose any.
    pub volume: Option<f64>,
}

impl TriangleMesh {
    /// The same surface welded, with no degenerate or repeated triangle, and facing outwards
    /// wherever it has an outside. It is empty if it had no area.
    pub fn repaired(self) -> (Self, Condition) {
        let (mut mesh, mut condition) = (self.welded(), Condition::default());
        let mut survey = Survey::of(&mesh);
        condition.snapped = cracks::close(&mut mesh, &survey.open);
        if condition.snapped > 0 {
            survey = Survey::of(&mesh);
        }
        condition.degenerate = mesh.drop_where(|mesh, at| is_collapsed(&mesh.triangles[at]));
        if survey.has_twins {
            condition.duplicates = drop_duplicates(&mut mesh);
            survey = Survey::of(&mesh);
        }
        (condition.open_edges, condition.branching_edges) = (survey.open.len(), survey.branching);
        if !mesh.triangles.is_empty() {
            (condition.flipped, condition.volume) = orient(&mut mesh);
        }
        // Drop these last, since one may stitch a T-junction.
        condition.degenerate += mesh.drop_where(|mesh, at| is_flat(&mesh.corners(at)));
        if condition.degenerate + condition.snapped > 0 {
            mesh = mesh.welded();
        }
        condition.components = count_components(&mesh);
        (mesh, condition)
    }

    /// Drops some triangles, and says how many.
    fn drop_where(&mut self, mut is_dropped: impl FnMut(&Self, usize) -> bool) -> usize {
        let (count, mut kept) = (self.triangles.len(), 0);
        for triangle in 0..count {
            if !is_dropped(self, triangle) {
                self.triangles[kept] = self.triangles[triangle];
                kept += 1;
            }
        }
        self.triangles.truncate(kept);
        count - kept
    }
}

#[derive(Default)]
struct Survey {
    /// The edges that only one triangle, or copies of it, has.
    open: Vec<[u32; 2]>,
    branching: usize,
    has_twins: bool,
}

impl Survey {
    fn of(mesh: &TriangleMesh) -> Self {
        let mut survey = Self::default();
        for_each_edge(mesh, |sides| {
            let distinct = sides.chunk_by(|a, b| a.opposite == b.opposite).count();
            survey.open.extend((distinct == 1).then_some(sides[0].edge));
            survey.branching += usize::from(sides.len() > 2);
            survey.has_twins |= distinct < sides.len();
        });
        survey
    }
}

/// Whether a triangle's corners lie on one line, to within the rounding of their coordinates.
fn is_flat(face @ [a, b, c]: &[Vector; 3]) -> bool {
    let longest = [b - a, c - b, a - c].map(|edge| edge.norm_squared());
    let longest = longest.into_iter().fold(0.0, f64::max);
    let rounding = f64::EPSILON * a.amax().max(b.amax()).max(c.amax());
    vector_area(face).norm_squared() <= longest * rounding * rounding
}

/// Keeps one of each set of equal triangles, however they are wound. Where two solids share a
/// wall, each keeps its own copy, without which neither would be closed.
fn drop_duplicates(mesh: &mut TriangleMesh) -> usize {
    // For each triangle, the first that equals it.
    let mut first = Vec::from_iter(0..mesh.triangles.len() as u32);
    let mut sheets = Sets::new(first.len());
    let (mut at_branches, mut at_singles) = (Vec::new(), Vec::new());
    for_each_edge(mesh, |sides| {
        let sets = || sides.chunk_by(|a, b| a.opposite == b.opposite);
        let (count, fewest) = (sets().count(), sets().map(<[_]>::len).min().unwrap_or(0));
        for copies in sets().filter(|copies| copies.len() > 1) {
            let triangle = copies[0].triangle();
            (copies.iter()).for_each(|copy| first[copy.triangle()] = triangle as u32);
            match count {
                2 if fewest == 1 => at_singles.push(triangle),
                2 => sheets.join(triangle, sides[0].triangle()),
                3.. if count % 2 == 1 && copies.len() > fewest => at_branches.push(triangle),
                _ => {}
            }
        }
    });
    // A wall is a sheet of doubled triangles that ends only where other surfaces meet it.
    let mut is_wall = vec![false; first.len()];
    (at_branches.into_iter()).for_each(|triangle| is_wall[sheets.find(triangle)] = true);
    (at_singles.into_iter()).for_each(|triangle| is_wall[sheets.find(triangle)] = false);
    let mut copies = vec![0_u32; first.len()];
    mesh.drop_where(|_, triangle| {
        let first = first[triangle] as usize;
        copies[first] += 1;
        copies[first] > 1 + u32::from(is_wall[sheets.find(first)])
    })
}

/// Gives the count of triangles turned over, and the volume that the surface encloses.
fn orient(mesh: &mut TriangleMesh) -> (usize, Option<f64>) {
    let solids = Solids::of(mesh);
    let volume = Some(solids.volume).filter(|volume| *volume > 0.0);
    let wrong = mesh.triangles.iter_mut().zip(solids.signs);
    let mut flipped = 0;
    for (corners, _) in wrong.filter(|(_, sign)| *sign < 0.0) {
        corners.swap(1, 2);
        flipped += 1;
    }
    (flipped, volume)
}

fn count_components(mesh: &TriangleMesh) -> usize {
    let mut sets = Sets::new(mesh.vertices.len());
    for [a, b, c] in mesh.triangles.iter().map(|it| it.map(|at| at as usize)) {
        sets.join(a, b);
        sets.join(a, c);
    }
    (0..mesh.vertices.len())
        .filter(|&vertex| sets.find(vertex) == vertex)
        .count()
}

#[cfg(test)]
mod tests;
