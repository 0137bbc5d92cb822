//! A closed surface binned into a grid, for inside tests and nearest points.

use tangere_engine::collision::features::nearest_on_triangle;
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;

/// The most cells that all triangles together may touch.
const MOST_ENTRIES: usize = 100_000_000;

pub(super) struct Skin {
    surface: TriangleMesh,
    pub(super) low: Vector,
    pub(super) cell: Vector,
    pub(super) counts: [usize; 3],
    /// The triangles whose boxes touch each cell.
    cells: Vec<Vec<u32>>,
}

/// Every index from `first` to `last`, with z changing fastest.
pub(super) fn span(first: [usize; 3], last: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    let along = move |axis: usize| first[axis]..last[axis] + 1;
    along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
}

impl Skin {
    /// The lattice fits the surface's box exactly, with cells as near to cubes as that allows.
    pub(super) fn new(surface: TriangleMesh, resolution: usize) -> Result<Self, String> {
        let [low, high] = surface.bounds();
        let size = high - low;
        let counts = size.map(|side| (side / size.max() * resolution as f64).round().max(1.0));
        let mut skin = Self {
            surface,
            low,
            cell: size.component_div(&counts),
            counts: counts.map(|count| count as usize).into(),
            cells: vec![Vec::new(); counts.product() as usize],
        };
        let mut entries = 0;
        for triangle in 0..skin.surface.triangles.len() {
            let [a, b, c] = skin.surface.corners(triangle);
            for cell in span(
                skin.cell_of(&a.inf(&b).inf(&c)),
                skin.cell_of(&a.sup(&b).sup(&c)),
            ) {
                let index = skin.index(cell);
                skin.cells[index].push(triangle as u32);
                entries += 1;
            }
            if entries > MOST_ENTRIES {
                return Err("has too many long triangles to be filled; simplify it".into());
            }
        }
        Ok(skin)
    }

    fn cell_of(&self, point: &Vector) -> [usize; 3] {
        let place = (point - self.low).component_div(&self.cell);
        [0, 1, 2].map(|axis| (place[axis] as usize).min(self.counts[axis] - 1))
    }

    fn index(&self, [x, y, z]: [usize; 3]) -> usize {
        (x * self.counts[1] + y) * self.counts[2] + z
    }

    /// The nearest point of the surface, unless it is several cells away.
    pub(super) fn nearest(&self, point: &Vector) -> Option<Vector> {
        let (mut least, mut nearest) = (f64::INFINITY, None);
        // A small search is usually enough, and is complete if it finds something within itself.
        for reach in [0.1, 0.5, 2.0].map(|cells| cells * self.cell.max()) {
            let [first, last] = [-reach, reach].map(|by| self.cell_of(&point.add_scalar(by)));
            for &triangle in span(first, last).flat_map(|cell| &self.cells[self.index(cell)]) {
                let corners @ [a, b, c] = self.surface.corners(triangle as usize);
                let boxed = point.sup(&a.inf(&b).inf(&c)).inf(&a.sup(&b).sup(&c));
                if (boxed - point).norm_squared() < least {
                    let (foot, _) = nearest_on_triangle(point, &corners);
                    if (foot - point).norm_squared() < least {
                        (least, nearest) = ((foot - point).norm_squared(), Some(foot));
                    }
                }
            }
            if least <= reach * reach {
                break;
            }
        }
        nearest
    }

    /// Whether a ray straight up leaves the solid more often than it enters.
    pub(super) fn contains(&self, point: &Vector) -> bool {
        // Askew, so that the ray meets no edge of a surface that is itself drawn on a lattice.
        let point = point
            + self
                .cell
                .component_mul(&Vector::new(1.234_567e-5, 2.718_1e-5, 0.0));
        let first @ [x, y, _] = self.cell_of(&point);
        let mut exits = 0;
        for cell in span(first, [x, y, self.counts[2] - 1]) {
            for &triangle in &self.cells[self.index(cell)] {
                let corners @ [a, b, c] = self.surface.corners(triangle as usize);
                let area = |k: usize| {
                    let [one, other] = [1, 2].map(|turn| (corners[(k + turn) % 3] - point).xy());
                    one.perp(&other)
                };
                let [u, v, w] = [0, 1, 2].map(area);
                if u * v > 0.0 && v * w > 0.0 {
                    let heights = (a.z.min(b.z).min(c.z), a.z.max(b.z).max(c.z));
                    let z =
                        ((u * a.z + v * b.z + w * c.z) / (u + v + w)).clamp(heights.0, heights.1);
                    if z > point.z && self.cell_of(&Vector::new(point.x, point.y, z)) == cell {
                        exits += u.signum() as i32;
                    }
                }
            }
        }
        exits > 0
    }
}
