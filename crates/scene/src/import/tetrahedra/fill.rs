//! Fills a closed surface with tetrahedra.
//!
//! Those of a lattice whose centres are inside are kept, and their boundary is drawn onto the
//! surface as far as their shapes allow, after Molino, Bridson, Teran and Fedkiw (2003). Flat faces
//! cut the corners of what is curved, so the boundary is then swollen until the volume is right.

use tangere_engine::geometry::{TetrahedralMesh, TriangleMesh};
use tangere_engine::math::Vector;

use super::skin::{Skin, span};
use crate::memory::Reservation;

/// The cells along the longest side, unless the user says otherwise.
pub const RESOLUTION: usize = 10;
/// The least and the most that the user may ask for.
pub(crate) const RESOLUTIONS: [usize; 2] = [1, 40];
/// No tetrahedron is squeezed below this share of its quality in the lattice.
const SQUEEZE: f64 = 0.35;
/// The share by which the volume may differ from the surface's before it is swollen,
const MISFIT: f64 = 0.2;
/// and the share at which swelling ends.
const FIT: f64 = 1e-3;
const MAX_SWELLINGS: usize = 40;
const ROUNDS: usize = 4;
const PASSES: usize = 6;

/// Well-shaped tetrahedra with a manifold boundary. Detail smaller than a cell is lost.
pub fn fill(surface: &TriangleMesh, resolution: usize) -> Result<TetrahedralMesh, String> {
    fill_and_swell(surface, resolution, MAX_SWELLINGS)
}

/// With no `swellings`, the boundary's nodes are on the surface.
pub(super) fn fill_and_swell(
    surface: &TriangleMesh,
    resolution: usize,
    swellings: usize,
) -> Result<TetrahedralMesh, String> {
    let [least, most] = RESOLUTIONS;
    if !(least..=most).contains(&resolution) {
        return Err(format!(
            "cannot be filled at a resolution of {resolution}; choose one from {least} to {most}"
        ));
    }
    // A cell of the lattice takes less memory than two triangles.
    let _memory = Reservation::for_triangles(surface.triangles.len() + 2 * resolution.pow(3))?;
    let (surface, condition) = surface.clone().repaired();
    let Some(volume) = condition.volume.filter(|&volume| volume > 0.0) else {
        return Err(
            "encloses no volume to fill with tetrahedra; close the holes in its surface".into(),
        );
    };
    let mut lattice = Lattice::new(Skin::new(surface, resolution)?);
    lattice.make_manifold();
    for round in 0..ROUNDS {
        if round > 0 {
            lattice.peel();
        }
        lattice.relax();
    }
    let share = lattice.volume() / volume;
    if (share - 1.0).abs() > MISFIT {
        return Err(format!(
            "is filled to {:.0}% of its volume at a resolution of {resolution}, being thin or open; \
             raise the resolution, up to {most}, or give a mesh of tetrahedra",
            100.0 * share
        ));
    }
    lattice.swell(volume, swellings);
    let (mut solid, mut kept) = (lattice.solid, lattice.kept.into_iter());
    solid.tetrahedra.retain(|_| kept.next() == Some(true));
    Ok(solid.without_unused_nodes())
}

struct Lattice {
    skin: Skin,
    solid: TetrahedralMesh,
    /// Where each node began.
    homes: Vec<Vector>,
    /// The tetrahedra around each node.
    stars: Vec<Vec<usize>>,
    kept: Vec<bool>,
    least_quality: f64,
}

impl Lattice {
    /// Six tetrahedra to a cell, mirrored from each cell to the next so that no diagonal is favoured.
    fn new(skin: Skin) -> Self {
        const ORDERS: [[usize; 3]; 6] = [
            [0, 1, 2],
            [0, 2, 1],
            [1, 0, 2],
            [1, 2, 0],
            [2, 0, 1],
            [2, 1, 0],
        ];
        let counts = skin.counts;
        let place = |node: [usize; 3]| {
            skin.low
                + skin
                    .cell
                    .component_mul(&Vector::from(node.map(|it| it as f64)))
        };
        let index =
            |[x, y, z]: [usize; 3]| ((x * (counts[1] + 1) + y) * (counts[2] + 1) + z) as u32;
        let mut solid = TetrahedralMesh {
            nodes: span([0; 3], counts).map(place).collect(),
            tetrahedra: Vec::new(),
        };
        let mut stars = vec![Vec::new(); solid.nodes.len()];
        for cell in span([0; 3], counts.map(|count| count - 1)) {
            for order in ORDERS {
                let mut corners = [0, 1, 2, 3].map(|steps| {
                    let is_high =
                        |axis: usize| order[..steps].contains(&axis) == (cell[axis] % 2 == 0);
                    index([0, 1, 2].map(|axis| cell[axis] + usize::from(is_high(axis))))
                });
                if solid.signed_volume(corners) < 0.0 {
                    corners.swap(2, 3);
                }
                for node in corners {
                    stars[node as usize].push(solid.tetrahedra.len());
                }
                solid.tetrahedra.push(corners);
            }
        }
        Self {
            kept: (0..solid.tetrahedra.len())
                .map(|it| skin.contains(&centre(&solid, it)))
                .collect(),
            least_quality: SQUEEZE * solid.quality(solid.tetrahedra[0]),
            homes: solid.nodes.clone(),
            skin,
            solid,
            stars,
        }
    }

    fn kept_around(&self, node: u32) -> impl Iterator<Item = [u32; 4]> {
        let star = self.stars[node as usize]
            .iter()
            .filter(|&&it| self.kept[it]);
        star.map(|&tetrahedron| self.solid.tetrahedra[tetrahedron])
    }

    /// The far edge of each face of the boundary at a node.
    fn rim(&self, node: u32) -> Vec<[u32; 2]> {
        let faces = self.kept_around(node).flat_map(TetrahedralMesh::faces);
        let mut edges = Vec::from_iter(faces.filter_map(|face| {
            let at = face.iter().position(|&corner| corner == node)?;
            Some([face[(at + 1) % 3], face[(at + 2) % 3]])
        }));
        edges.sort_unstable();
        let is_bare = |&&[from, to]: &&[u32; 2]| edges.binary_search(&[to, from]).is_err();
        edges.iter().filter(is_bare).copied().collect()
    }

    /// Whether the rim is one simple loop, or nothing.
    fn is_manifold(&self, node: u32) -> bool {
        let rim = self.rim(node);
        let next = |edge: &&[u32; 2]| rim.iter().find(|it| it[0] == edge[1]);
        let walk = std::iter::successors(rim.first(), next)
            .skip(1)
            .take(rim.len());
        rim.is_empty() || walk.take_while(|edge| **edge != rim[0]).count() + 1 == rim.len()
    }

    /// Wherever the solid touches itself at a node or an edge, adds what is nearest to being inside.
    fn make_manifold(&mut self) {
        let mut doubted = Vec::from_iter(0..self.homes.len() as u32);
        while let Some(node) = doubted.pop() {
            if self.is_manifold(node) {
                continue;
            }
            let distance = |&tetrahedron: &usize| {
                let centre = centre(&self.solid, tetrahedron);
                let foot = self.skin.nearest(&centre);
                (
                    foot.map_or(f64::MAX, |foot| (foot - centre).norm()),
                    tetrahedron,
                )
            };
            let absent = self.stars[node as usize]
                .iter()
                .filter(|&&it| !self.kept[it]);
            if let Some((_, added)) = absent.map(distance).min_by(|a, b| a.0.total_cmp(&b.0)) {
                self.kept[added] = true;
                doubted.extend(self.solid.tetrahedra[added]);
            }
        }
    }

    /// Draws the boundary onto the surface, and lets the nodes behind it follow.
    fn relax(&mut self) {
        let nodes =
            (0..self.homes.len() as u32).filter(|&it| self.kept_around(it).next().is_some());
        let rims = Vec::from_iter(nodes.map(|node| (node, self.rim(node))));
        // What began on the surface stays, which keeps a box's edges and corners.
        let is_free = |(node, rim): &(u32, Vec<[u32; 2]>)| {
            let home = &self.homes[*node as usize];
            let is_on = |foot: Vector| (foot - home).norm() < 1e-9 * self.skin.cell.max();
            rim.is_empty() || !self.skin.nearest(home).is_some_and(is_on)
        };
        let free = Vec::from_iter(rims.into_iter().filter(is_free));
        for pass in 0..PASSES {
            for (node, rim) in &free {
                let place = |node: u32| self.solid.nodes[node as usize];
                let goal = if rim.is_empty() {
                    let others = self
                        .kept_around(*node)
                        .flatten()
                        .filter(|other| other != node);
                    let moves = others.map(|other| place(other) - self.homes[other as usize]);
                    Some(self.homes[*node as usize] + mean(moves))
                } else {
                    let evening = if pass + 2 < PASSES { 0.3 } else { 0.0 };
                    let middle = mean(rim.iter().map(|edge| place(edge[0])));
                    self.skin.nearest(&place(*node).lerp(&middle, evening))
                };
                if let Some(goal) = goal {
                    self.approach(*node, &goal);
                }
            }
        }
    }

    fn volume(&self) -> f64 {
        let kept = self
            .solid
            .tetrahedra
            .iter()
            .zip(&self.kept)
            .filter(|it| *it.1);
        kept.map(|it| self.solid.signed_volume(*it.0)).sum()
    }

    /// Moves the boundary along its normals until it encloses `volume`, and most where its faces
    /// are farthest off the surface. It stays in the surface's box, so what stood on a table still can.
    fn swell(&mut self, volume: f64, swellings: usize) {
        let rims = (0..self.homes.len() as u32).map(|node| (node, self.rim(node)));
        let rims = Vec::from_iter(rims.filter(|it| !it.1.is_empty()));
        let ([low, high], tiny) = (
            [self.homes[0], self.homes[self.homes.len() - 1]],
            1e-9 * self.skin.cell.max(),
        );
        for _ in 0..swellings {
            let lacking = volume - self.volume();
            if lacking.abs() < FIT * volume {
                return;
            }
            // The way that each node is to go, and the volume gained if all go the whole way.
            let mut gain = 0.0;
            let ways = Vec::from_iter(rims.iter().map(|(node, rim)| {
                let (place, mut gradient, mut off) =
                    (self.solid.nodes[*node as usize], Vector::zeros(), 0.0);
                for [b, c] in rim
                    .iter()
                    .map(|edge| edge.map(|it| self.solid.nodes[it as usize]))
                {
                    let (normal, centre) =
                        ((b - place).cross(&(c - place)) / 6.0, (place + b + c) / 3.0);
                    let foot = self.skin.nearest(&centre).unwrap_or(centre);
                    gradient += normal;
                    off += (normal.dot(&(foot - centre)) * lacking.signum()).max(0.0);
                }
                let is_free =
                    |axis: usize| (low[axis] + tiny..high[axis] - tiny).contains(&place[axis]);
                let way = gradient * (off / gradient.norm_squared().max(f64::MIN_POSITIVE));
                let way = Vector::from_fn(|axis, _| way[axis] * f64::from(is_free(axis)));
                gain += way.dot(&gradient);
                way
            }));
            let share = (lacking / gain).clamp(-1.0, 1.0);
            for ((node, _), way) in rims.iter().zip(ways) {
                let goal = self.solid.nodes[*node as usize] + way * share;
                self.approach(*node, &goal.sup(&low).inf(&high));
            }
        }
    }

    /// Moves a node as far towards a goal as the shapes around it allow.
    fn approach(&mut self, node: u32, goal: &Vector) {
        let start = self.solid.nodes[node as usize];
        for share in [1.0, 0.5, 0.25, 0.1] {
            self.solid.nodes[node as usize] = start.lerp(goal, share);
            if (self.kept_around(node)).all(|it| self.solid.quality(it) >= self.least_quality) {
                return;
            }
        }
        self.solid.nodes[node as usize] = start;
    }

    /// Drops tetrahedra that lie squeezed flat in the surface, and hold their nodes off it.
    fn peel(&mut self) {
        for tetrahedron in 0..self.kept.len() {
            let corners = self.solid.tetrahedra[tetrahedron];
            if !self.kept[tetrahedron] || self.solid.quality(corners) > 1.4 * self.least_quality {
                continue;
            }
            let is_bare = |[a, b, c]: &[u32; 3]| self.rim(*a).contains(&[*b, *c]);
            if TetrahedralMesh::faces(corners)
                .into_iter()
                .filter(is_bare)
                .count()
                >= 2
            {
                self.kept[tetrahedron] = false;
                self.kept[tetrahedron] = !corners.iter().all(|&node| self.is_manifold(node));
            }
        }
    }
}

fn centre(solid: &TetrahedralMesh, tetrahedron: usize) -> Vector {
    mean(
        solid.tetrahedra[tetrahedron]
            .iter()
            .map(|&node| solid.nodes[node as usize]),
    )
}

fn mean(points: impl Iterator<Item = Vector>) -> Vector {
    let (sum, count) = points.fold((Vector::zeros(), 0.0), |(sum, count), it| {
        (sum + it, count + 1.0)
    });
    sum / count
}
