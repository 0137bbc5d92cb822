//! Merges the triangles of a closed mesh where it is flat, moving its surface by at most a bound.
//!
//! A vertex is collapsed onto a neighbour if its whole fan lies in a thin slab and no triangle
//! turns over. The old fan and the new then cover the same ground, no farther apart than the slab
//! is thick. Each vertex carries the sum of those thicknesses around it.

use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;

/// The share of the bound that one collapse may use, pass by pass. The cheapest come first.
const PASSES: [f64; 14] = [
    0.02, 0.02, 0.05, 0.05, 0.1, 0.1, 0.2, 0.2, 0.3, 0.3, 0.5, 0.5, 1.0, 1.0,
];
/// The most triangles about one vertex, beyond which they are slivers.
const MOST_AROUND: usize = 16;
/// Seen along the slab's normal, twice a triangle's area is at least this share of its longest side squared.
const THINNEST: f64 = 1e-3;
const GONE: [u32; 3] = [u32::MAX; 3];

struct Pass<'a> {
    mesh: &'a mut TriangleMesh,
    errors: &'a mut [f32],
    /// The triangles about vertex `v` are `around[starts[v]..starts[v + 1]]`.
    starts: Vec<u32>,
    around: Vec<u32>,
    /// Vertices that have gained triangles, which their lists lack until the next pass.
    grown: Vec<bool>,
}

pub(super) fn decimate(mut mesh: TriangleMesh, bound: f64) -> TriangleMesh {
    let mut errors = vec![0.0; mesh.vertices.len()];
    for share in PASSES {
        let mut pass = Pass::new(&mut mesh, &mut errors);
        let mut fan = Vec::new();
        for vertex in 0..pass.grown.len() {
            pass.collapse(vertex as u32, [share * bound, bound], &mut fan);
        }
        compact(&mut mesh, &mut errors);
    }
    mesh
}

fn compact(mesh: &mut TriangleMesh, errors: &mut Vec<f32>) {
    mesh.triangles.retain(|it| *it != GONE);
    let mut numbers = vec![u32::MAX; mesh.vertices.len()];
    let (mut vertices, mut kept) = (Vec::new(), Vec::new());
    for corner in mesh.triangles.as_flattened_mut() {
        let old = *corner as usize;
        if numbers[old] == u32::MAX {
            numbers[old] = vertices.len() as u32;
            vertices.push(mesh.vertices[old]);
            kept.push(errors[old]);
        }
        *corner = numbers[old];
    }
    (mesh.vertices, *errors) = (vertices, kept);
}

impl<'a> Pass<'a> {
    fn new(mesh: &'a mut TriangleMesh, errors: &'a mut [f32]) -> Self {
        let corners = mesh.triangles.as_flattened();
        let mut starts = vec![0_u32; mesh.vertices.len() + 1];
        corners.iter().for_each(|&it| starts[it as usize] += 1);
        (1..starts.len()).for_each(|it| starts[it] += starts[it - 1]);
        let mut around = vec![0; corners.len()];
        for (corner, &vertex) in corners.iter().enumerate() {
            starts[vertex as usize] -= 1;
            around[starts[vertex as usize] as usize] = corner as u32 / 3;
        }
        Self {
            grown: vec![false; mesh.vertices.len()],
            mesh,
            errors,
            starts,
            around,
        }
    }

    /// The triangles about a vertex, each with its two other corners in order.
    fn fan(&self, vertex: u32) -> impl Iterator<Item = (usize, [u32; 2])> {
        let [start, end] = [vertex, vertex + 1].map(|it| self.starts[it as usize] as usize);
        self.around[start..end].iter().filter_map(move |&triangle| {
            let corners = self.mesh.triangles[triangle as usize];
            let at = corners.iter().position(|&it| it == vertex)?;
            Some((
                triangle as usize,
                [corners[(at + 1) % 3], corners[(at + 2) % 3]],
            ))
        })
    }

    fn collapse(
        &mut self,
        vertex: u32,
        [most, bound]: [f64; 2],
        fan: &mut Vec<(usize, [u32; 2])>,
    ) -> Option<()> {
        (!self.grown[vertex as usize]).then_some(())?;
        fan.clear();
        fan.extend(self.fan(vertex));
        let at = |it: u32| self.mesh.vertices[it as usize] - self.mesh.vertices[vertex as usize];
        let areas = fan.iter().map(|&(_, [a, b])| at(a).cross(&at(b)));
        let normal = areas.clone().sum::<Vector>().try_normalize(0.0)?;
        let heights = fan.iter().map(|&(_, [a, _])| normal.dot(&at(a)));
        let thickness = heights.clone().fold(0.0, f64::max) - heights.fold(0.0, f64::min);
        let error = f64::from(self.errors[vertex as usize]) + thickness;
        let is_flat =
            thickness <= most && error <= bound && areas.clone().all(|it| it.dot(&normal) > 0.0);
        is_flat.then_some(())?;

        let suits = |&onto: &u32| {
            let kept = fan.iter().filter(|(_, ends)| !ends.contains(&onto));
            let stands = |&(_, [a, b]): &(usize, [u32; 2])| {
                let sides = [at(a) - at(onto), at(b) - at(onto), at(b) - at(a)];
                let longest = sides.iter().map(Vector::norm_squared).fold(0.0, f64::max);
                sides[0].cross(&sides[1]).dot(&normal) > THINNEST * longest
            };
            let is_shared = |(_, [a, _]): &(usize, [u32; 2])| fan.iter().any(|it| it.1[0] == *a);
            // With a third neighbour in common, the surface would be pinched.
            !self.grown[onto as usize]
                && kept.into_iter().all(stands)
                && (7..=MOST_AROUND + 4).contains(&(self.fan(onto).count() + fan.len()))
                && self.fan(onto).filter(is_shared).count() == 2
        };
        let mut ring = [(f64::INFINITY, 0); MOST_AROUND];
        (ring.iter_mut().zip(fan.iter()))
            .for_each(|(slot, it)| *slot = (at(it.1[0]).norm_squared(), it.1[0]));
        let ring = &mut ring[..fan.len().min(MOST_AROUND)];
        ring.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let onto = ring.iter().map(|it| it.1).find(suits)?;

        for &(triangle, ends) in fan.iter() {
            self.mesh.triangles[triangle] = match ends.contains(&onto) {
                true => GONE,
                false => [onto, ends[0], ends[1]],
            };
            let known = &mut self.errors[ends[0] as usize];
            *known = known.max(error as f32);
        }
        self.grown[onto as usize] = true;
        Some(())
    }
}
