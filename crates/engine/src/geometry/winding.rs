//! Finds a mesh's solids and the outward side of each triangle, whatever winding the file gave it.
//!
//! Triangles that share edges are first wound alike, in patches. A closed patch is a solid, and so
//! are open ones that together leave few gaps. Rays from points of each patch count the surfaces
//! in front of it, which settles T-junctions and cavities.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::edges::{for_each_edge, is_collapsed};
use super::mesh::vector_area;
use super::{Sets, TriangleMesh};
use crate::math::{Matrix, Rotation, Vector};

/// The most ray tests for one mesh: a few seconds' work, which only a tangle of slivers reaches.
const MOST_TESTS: usize = 400_000_000;
/// A surface is a solid if its gaps leave at most this share of its volume in doubt.
const VOLUME_DOUBT: f64 = 0.1;
/// How many points in all confirm that cavities lie wholly within their solids.
const CAVITY_PROBES: usize = 8192;
const NONE: u32 = u32::MAX;

/// What each triangle of a welded mesh bounds.
pub(super) struct Solids {
    /// 1 if its normal points out of the material, and -1 if in. A sheet faces as most of it does.
    pub(super) signs: Vec<f64>,
    /// The number of its solid or cavity; `NONE` for a sheet.
    owners: Vec<u32>,
    /// Of solids and cavities.
    pub(super) count: usize,
    /// Where solids overlap, each counts.
    pub(super) volume: f64,
}

impl Solids {
    pub(super) fn of(mesh: &TriangleMesh) -> Self {
        let found = Patches::of(mesh);
        let is_open = |patch: usize| !found.patches[patch].is_closed();
        let first_open = (0..found.patches.len()).find(|&it| is_open(it));
        let together = |patch| first_open.filter(|_| is_open(patch)).unwrap_or(patch);
        let mut groups = found.face_out(mesh, (0..found.patches.len()).map(together).collect());
        if first_open.is_some_and(|it| groups.volumes[it].is_none()) {
            let pieces = found.pieces(mesh);
            if pieces != groups.group_of {
                groups = found.face_out(mesh, pieces);
            }
        }
        let cavities = found.cavities(mesh, &groups);
        let side = |group: usize| if cavities[group] { -1.0 } else { 1.0 };

        let Patches {
            patch_of: mut owners,
            mut signs,
            patches,
        } = found;
        for (sign, owner) in signs.iter_mut().zip(&mut owners).filter(|it| *it.1 != NONE) {
            let (patch, group) = (*owner as usize, groups.group_of[*owner as usize]);
            let (turn, solid) = match groups.volumes[group] {
                Some(_) => (groups.turns[patch] * side(group), group as u32),
                None => (patches[patch].votes.signum(), NONE),
            };
            (*sign, *owner) = (*sign * turn, solid);
        }
        let volumes = groups.volumes.iter().enumerate();
        Self {
            signs,
            owners,
            count: groups.volumes.iter().flatten().count(),
            volume: (volumes.filter_map(|(group, volume)| Some((*volume)? * side(group)))).sum(),
        }
    }

    /// Each triangle of a solid or a cavity, facing out, after the number of what it bounds.
    pub(super) fn faces(&self, mesh: &TriangleMesh) -> impl Iterator<Item = Owned> + Clone {
        let triangles = (0..self.owners.len()).filter(|&it| self.owners[it] != NONE);
        triangles.map(|triangle| {
            let [a, b, c] = mesh.corners(triangle);
            let is_turned = self.signs[triangle] < 0.0;
            let face = if is_turned { [a, c, b] } else { [a, b, c] };
            (self.owners[triangle] as usize, face)
        })
    }

    /// The other triangles.
    pub(super) fn sheets(&self, mesh: &TriangleMesh) -> impl Iterator<Item = [Vector; 3]> {
        let triangles = (0..self.owners.len()).filter(|&it| self.owners[it] == NONE);
        triangles.map(|triangle| mesh.corners(triangle))
    }
}

/// The number of a solid, and a triangle of it.
pub(super) type Owned = (usize, [Vector; 3]);

/// Sets of patches that may each bound a solid. A set has the number of its first patch.
struct Groups {
    /// For each patch, its set, and the sign that faces it away from what the set holds.
    group_of: Vec<usize>,
    turns: Vec<f64>,
    /// For each set that is closed enough, what it holds.
    volumes: Vec<Option<f64>>,
}

/// Integrals over a surface, of 1, x, x², n and x nᵀ.
#[derive(Clone, Default)]
struct Integrals {
    area: f64,
    first: Vector,
    second: f64,
    opening: Vector,
    flux: Matrix,
}

impl Integrals {
    fn add(&mut self, face: &[Vector; 3], sign: f64) {
        let (normal, middle) = (vector_area(face) * sign, face.iter().sum::<Vector>() / 3.0);
        let (area, squares) = (normal.norm(), face.iter().map(Vector::norm_squared));
        self.area += area;
        self.first += middle * area;
        self.second += (squares.sum::<f64>() + 9.0 * middle.norm_squared()) * area / 12.0;
        self.opening += normal;
        self.flux += middle * normal.transpose();
    }

    /// By the divergence theorem, a closed surface has ∮ n = 0 and ∮ x nᵀ = volume × identity.
    fn volume(&self) -> Option<f64> {
        let centre = self.first / self.area;
        let radius = (self.second / self.area - centre.norm_squared())
            .max(0.0)
            .sqrt();
        let flux = self.flux - centre * self.opening.transpose();
        let volume = flux.trace() / 3.0;
        let doubt = self.opening.norm() * radius + (flux - Matrix::identity() * volume).norm();
        // A two-sided sheet is closed, but its volume is only rounding error.
        (volume > 1e-9 * radius * self.area && doubt <= VOLUME_DOUBT * volume).then_some(volume)
    }
}

struct Patches {
    /// For each triangle; `NONE` if it is collapsed.
    patch_of: Vec<u32>,
    /// Winds each triangle like the rest of its patch.
    signs: Vec<f64>,
    patches: Vec<Patch>,
}

struct Patch {
    /// A hash of the edges that it has an odd number of times. Others may touch it along the rest.
    rim: u64,
    volume: f64,
    /// How many more of its triangles keep their winding than are turned.
    votes: f64,
    /// The triangles that reach furthest each way along each axis.
    extremes: [u32; 6],
}

impl Patches {
    fn of(mesh: &TriangleMesh) -> Self {
        let across = neighbours(mesh);
        let mut found = Self {
            patch_of: vec![NONE; across.len()],
            signs: vec![1.0; across.len()],
            patches: Vec::new(),
        };
        for seed in 0..across.len() {
            if found.patch_of[seed] == NONE && !is_collapsed(&mesh.triangles[seed]) {
                found.flood(mesh, &across, seed);
            }
        }
        found
    }

    fn flood(&mut self, mesh: &TriangleMesh, across: &[[u32; 3]], seed: usize) {
        let id = self.patches.len() as u32;
        let mut patch = Patch {
            rim: 0,
            volume: 0.0,
            votes: 0.0,
            extremes: [seed as u32; 6],
        };
        let mut reach = [f64::NEG_INFINITY; 6];
        let [origin, ..] = mesh.corners(seed);
        let mut pending = vec![seed];
        self.patch_of[seed] = id;
        while let Some(triangle) = pending.pop() {
            let (face, sign) = (mesh.corners(triangle), self.signs[triangle]);
            patch.volume += sign * vector_area(&face).dot(&(face[0] - origin));
            patch.votes += sign;
            let middle: Vector = face.iter().sum();
            for (way, furthest) in reach.iter_mut().enumerate() {
                let along = middle[way / 2] * [1.0, -1.0][way % 2];
                if along > *furthest {
                    (*furthest, patch.extremes[way]) = (along, triangle as u32);
                }
            }
            for (side, &edge) in across[triangle].iter().enumerate() {
                let (other, other_side) = (edge as usize / 3, edge as usize % 3);
                if edge == NONE {
                    let [from, to] = [side, (side + 1) % 3].map(|it| mesh.triangles[triangle][it]);
                    let ends = [from.min(to), from.max(to)];
                    patch.rim ^= BuildHasherDefault::<DefaultHasher>::new().hash_one(ends);
                } else if self.patch_of[other] == NONE {
                    // Neighbours that are wound alike run along their edge in opposite ways.
                    let opposed =
                        mesh.triangles[triangle][side] != mesh.triangles[other][other_side];
                    self.signs[other] = if opposed { sign } else { -sign };
                    self.patch_of[other] = id;
                    pending.push(other);
                }
            }
        }
        self.patches.push(patch);
    }

    /// Each triangle that is not collapsed, and its patch.
    fn members(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.patch_of.iter().enumerate();
        (all.filter(|it| *it.1 != NONE)).map(|(triangle, &patch)| (triangle, patch as usize))
    }

    /// For each patch, the first of the open ones that vertices join it to.
    fn pieces(&self, mesh: &TriangleMesh) -> Vec<usize> {
        let (mut sets, mut users) = (
            Sets::new(self.patches.len()),
            vec![NONE; mesh.vertices.len()],
        );
        for (triangle, patch) in self.members().filter(|it| !self.patches[it.1].is_closed()) {
            for corner in mesh.triangles[triangle] {
                match std::mem::replace(&mut users[corner as usize], patch as u32) {
                    NONE => {}
                    other => sets.join(patch, other as usize),
                }
            }
        }
        (0..self.patches.len()).map(|it| sets.find(it)).collect()
    }

    fn face_out(&self, mesh: &TriangleMesh, group_of: Vec<usize>) -> Groups {
        // A soup's loose triangles enclose nothing, and a ray from each would meet all the others.
        let mut sizes = vec![0; self.patches.len()];
        self.members().for_each(|it| sizes[group_of[it.1]] += 1);
        let open = (self.patches.iter().zip(&group_of))
            .filter(|(patch, group)| !patch.is_closed() && sizes[**group] > 2);
        let probes = Vec::from_iter(open.flat_map(|(patch, _)| patch.probes(mesh)));
        let patch_of = |triangle: usize| self.patch_of[triangle] as usize;
        let mut is_odd = vec![false; probes.len()];
        let is_judged = self.cast(mesh, &probes, |probe, patch, height| {
            let own = patch_of(probes[probe].triangle);
            // Of two faces that coincide, exactly one must count as in front.
            let is_ahead = height.map_or(patch > own, |height| height > 0.0);
            is_odd[probe] ^= is_ahead && group_of[patch] == group_of[own];
        });
        let mut turns = Vec::from_iter(self.patches.iter().map(|patch| match patch.is_closed() {
            true => patch.volume,
            false => 0.0,
        }));
        for (probe, is_odd) in probes.iter().zip(is_odd) {
            let is_out = (probe.facing * self.signs[probe.triangle] > 0.0) != is_odd;
            turns[patch_of(probe.triangle)] += if is_out { 1.0 } else { -1.0 };
        }
        turns.iter_mut().for_each(|it| *it = it.signum());

        let mut integrals = vec![Integrals::default(); self.patches.len()];
        for (triangle, patch) in self.members() {
            // A part may lie far from its own origin, where the sums would cancel.
            let [origin, ..] = mesh.corners(self.patches[group_of[patch]].extremes[0] as usize);
            let face = mesh.corners(triangle).map(|corner| corner - origin);
            integrals[group_of[patch]].add(&face, self.signs[triangle] * turns[patch]);
        }
        let volumes = (integrals.iter().zip(&self.patches))
            .map(|(it, patch)| it.volume().filter(|_| is_judged || patch.is_closed()));
        Groups {
            volumes: volumes.collect(),
            group_of,
            turns,
        }
    }

    /// Whether each group lies wholly within an odd number of the others. One that passes from
    /// solid to solid, or out of one and back, is a solid that overlaps them.
    fn cavities(&self, mesh: &TriangleMesh, groups: &Groups) -> Vec<bool> {
        if groups.volumes.iter().flatten().count() < 2 {
            return vec![false; self.patches.len()];
        }
        let solid = (self.patches.iter().zip(&groups.group_of))
            .filter(|(_, group)| groups.volumes[**group].is_some());
        let probes = Vec::from_iter(solid.flat_map(|(patch, _)| patch.probes(mesh)));
        let holders = self.holders(mesh, groups, &probes);

        let is_held = |group: usize| !holders[group].is_empty();
        let each = CAVITY_PROBES / (0..holders.len()).filter(|&it| is_held(it)).count().max(1) + 8;
        let held = || self.members().filter(|it| is_held(groups.group_of[it.1]));
        let area = |triangle: usize| vector_area(&mesh.corners(triangle)).norm();
        // For each group, its area, and how much of that has been passed.
        let (mut areas, mut probes) = (vec![[0.0; 2]; holders.len()], Vec::new());
        held().for_each(|(triangle, patch)| areas[groups.group_of[patch]][0] += area(triangle));
        for (triangle, patch) in held() {
            let [whole, passed] = &mut areas[groups.group_of[patch]];
            let due = |passed: f64| (passed / *whole * each as f64) as usize;
            let numbers = due(*passed)..due(*passed + area(triangle));
            probes.extend(numbers.map(|number| Probe::new(mesh, triangle, number)));
            *passed += area(triangle);
        }
        let confirmed = self.holders(mesh, groups, &probes);
        let is_cavity = |(holders, confirmed): (&Vec<usize>, Vec<usize>)| {
            // Among so many rays, some would leave by an open surface's gaps.
            let holds = |it: &&usize| confirmed.contains(it) || !self.patches[**it].is_closed();
            holders.iter().filter(holds).count() % 2 == 1
        };
        holders.iter().zip(confirmed).map(is_cavity).collect()
    }

    /// For each group, the other solids that hold all of its probes.
    fn holders(&self, mesh: &TriangleMesh, groups: &Groups, probes: &[Probe]) -> Vec<Vec<usize>> {
        let own = |probe: usize| groups.group_of[self.patch_of[probes[probe].triangle] as usize];
        // The solids that each probe is within, and those that it lies on.
        let mut found = vec![[Vec::new(), Vec::new()]; probes.len()];
        let is_judged = self.cast(mesh, probes, |probe, patch, height| {
            let (group, [within, on]) = (groups.group_of[patch], &mut found[probe]);
            match height {
                _ if group == own(probe) || groups.volumes[group].is_none() => {}
                None => on.push(group),
                Some(..0.0) => {}
                Some(_) => match within.iter().rposition(|it| *it == group) {
                    Some(known) => drop(within.swap_remove(known)),
                    None => within.push(group),
                },
            }
        });
        let mut holders = vec![None; self.patches.len()];
        for (probe, [within, on]) in found.iter().enumerate().filter(|_| is_judged) {
            let all: &mut Vec<_> = holders[own(probe)].get_or_insert_with(|| within.clone());
            all.retain(|it| within.contains(it) && !on.contains(it));
        }
        holders.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Passes once over the triangles, finding the rays that each may cross in a grid. `meet` is
    /// given the probe, the triangle's patch, and its height unless they coincide. Says whether
    /// it finished.
    fn cast(
        &self,
        mesh: &TriangleMesh,
        probes: &[Probe],
        mut meet: impl FnMut(usize, usize, Option<f64>),
    ) -> bool {
        if probes.is_empty() {
            return true;
        }
        let view = view();
        let [low, high] = mesh.bounds();
        let (middle, size) = (view * ((low + high) / 2.0), (high - low).norm());
        let cells = 2 * probes.len().isqrt() + 1;
        let cell = |point: &Vector| {
            let along = |axis: usize| ((point[axis] - middle[axis]) / size + 0.5) * cells as f64;
            [0, 1].map(|axis| (along(axis) as usize).min(cells - 1))
        };
        let key = |&probe: &usize| {
            let [row, column] = cell(&probes[probe].point);
            row * cells + column
        };
        let mut sorted = Vec::from_iter(0..probes.len());
        sorted.sort_by_cached_key(key);
        let mut starts = vec![0_u32; cells * cells + 1];
        sorted.iter().for_each(|probe| starts[key(probe) + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);

        let mut tests = 0;
        for (triangle, patch) in self.members() {
            let [a, b, c] = mesh.corners(triangle).map(|corner| view * corner);
            let (first, last) = (cell(&a.inf(&b).inf(&c)), cell(&a.sup(&b).sup(&c)));
            for row in first[0]..=last[0] {
                let [from, to] =
                    [first[1], last[1] + 1].map(|at| starts[row * cells + at] as usize);
                tests += to - from + 1;
                if tests > MOST_TESTS {
                    return false;
                }
                for &probe in &sorted[from..to] {
                    if probes[probe].triangle != triangle
                        && let Some(height) = height_above(&[a, b, c], &probes[probe].point)
                    {
                        meet(
                            probe,
                            patch,
                            Some(height).filter(|it| it.abs() >= 1e-9 * size),
                        );
                    }
                }
            }
        }
        true
    }
}

/// For each side of each triangle, the one other side on that edge, as `3 × triangle + side`.
fn neighbours(mesh: &TriangleMesh) -> Vec<[u32; 3]> {
    let mut across = vec![[NONE; 3]; mesh.triangles.len()];
    for_each_edge(mesh, |sides| {
        if let [one, other] = sides {
            across.as_flattened_mut()[one.index as usize] = other.index;
            across.as_flattened_mut()[other.index as usize] = one.index;
        }
    });
    across
}

/// A ray that leaves a triangle along the z axis of the [`view`].
struct Probe {
    triangle: usize,
    point: Vector,
    /// Positive if the triangle, as the file wound it, faces along the ray.
    facing: f64,
}

impl Probe {
    /// Probes with different numbers are spread over their triangle.
    fn new(mesh: &TriangleMesh, triangle: usize, number: usize) -> Self {
        let [a, b, c] = mesh.corners(triangle).map(|corner| view() * corner);
        let [u, v] = match scattered(number) {
            [u, v] if u + v > 1.0 => [1.0 - u, 1.0 - v],
            shares => shares,
        };
        Self {
            triangle,
            point: a + (b - a) * u + (c - a) * v,
            facing: vector_area(&[a, b, c]).z,
        }
    }
}

/// Points that cover the unit square evenly: Roberts's sequence.
pub(super) fn scattered(number: usize) -> [f64; 2] {
    let steps = [(0.3313, 0.754_877_666_246_7), (0.3816, 0.569_840_290_998_1)];
    steps.map(|(first, step)| (first + step * number as f64).fract())
}

/// An arbitrary turn, so that rays do not run along the faces and edges of machined parts.
fn view() -> Rotation {
    Rotation::from_euler_angles(0.6180, 0.7549, 0.5698)
}

impl Patch {
    fn is_closed(&self) -> bool {
        self.rim == 0
    }

    fn probes(&self, mesh: &TriangleMesh) -> impl Iterator<Item = Probe> {
        let distinct = (0..6).filter(|&way| !self.extremes[..way].contains(&self.extremes[way]));
        distinct.map(|way| Probe::new(mesh, self.extremes[way] as usize, 0))
    }
}

/// How far above a point, along z, a triangle passes.
pub(super) fn height_above(face: &[Vector; 3], point: &Vector) -> Option<f64> {
    let [a, b, c] = face.map(|corner| corner - point);
    let weights = Vector::new(
        b.xy().perp(&c.xy()),
        c.xy().perp(&a.xy()),
        a.xy().perp(&b.xy()),
    );
    (weights.min() > 0.0 || weights.max() < 0.0)
        .then(|| weights.dot(&Vector::new(a.z, b.z, c.z)) / weights.sum())
}
