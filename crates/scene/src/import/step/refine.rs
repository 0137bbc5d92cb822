//! Triangulates a STEP face's loops, and splits triangles that stray from its surface.

use std::collections::HashSet;

use tangere_engine::geometry::{Region, TriangleMesh, Welder, around, signed_area};
use tangere_engine::math::Vector;

use super::chart::{Chart, place};
use super::curve::{evenly, gap_to_chord};
use super::cusp;
use super::lattice::Lattice;
use super::outline::Corner;
use super::seam::extent;
use super::surface::{Place, Shape};

/// On a surface of even curvature, a triangle strays at most 4/3 as far as its sides' middles do.
const SIDE_SHARE: f64 = 0.7;
const CENTRE_SHARE: f64 = 0.9;
/// A torus bends so evenly that its triangles can be held to nearly the whole tolerance.
const EVEN_SHARE: f64 = 0.97;
/// Each round splits every triangle that strays, and so about halves their areas.
const MOST_ROUNDS: usize = 200;
/// A flat face with so many corners is graded, by points that stand so many short sides inland.
const GRADED_CORNERS: usize = 32;
const GRADE: f64 = 3.0;
pub(super) const NO_AREA: &str = "its edges enclose no area";
pub(super) const CROSSED: &str = "its edges cross each other";

/// The plane in which a face is triangulated.
enum Layout {
    /// Each parameter times a factor.
    Stretched(Place),
    Lattice(Lattice),
}

impl Layout {
    fn new(chart: &Chart, rings: &[Vec<Corner>], tolerance: f64) -> Result<Self, String> {
        let spans = spans(chart, rings);
        let sizes = Place::from(spans.map(|[low, high]| high - low));
        if !(sizes.min() > 1e-100 && sizes.max() < 1e100) {
            return Err(NO_AREA.into());
        }
        Ok(match Lattice::new(chart, spans, tolerance) {
            Some(lattice) => Self::Lattice(lattice),
            None if chart.is_flat() => Self::Stretched(Place::repeat(1.0 / sizes.max())),
            None => Self::Stretched(scale(chart, rings, spans, tolerance)?),
        })
    }

    fn flatten(&self, at: Place) -> Place {
        match self {
            Self::Stretched(scale) => at.component_mul(scale),
            Self::Lattice(lattice) => lattice.flatten(at),
        }
    }

    fn unflatten(&self, flat: Place) -> Place {
        match self {
            Self::Stretched(scale) => flat.component_div(scale),
            Self::Lattice(lattice) => lattice.unflatten(flat),
        }
    }

    fn ring(&self, chart: &Chart, ring: &[Corner]) -> Vec<[f64; 2]> {
        Vec::from_iter(ring.iter().map(|it| self.flatten(it.at(chart)).into()))
    }

    /// About how many points it takes to fill some rings.
    fn points(&self, chart: &Chart, rings: &[Vec<Corner>]) -> f64 {
        let spread = |corner: &Corner| match self {
            Self::Stretched(_) => self.flatten(corner.at(chart)).into(),
            Self::Lattice(lattice) => lattice.spread(corner.at(chart)).into(),
        };
        let area = |ring: &Vec<Corner>| signed_area(&Vec::from_iter(ring.iter().map(spread))).abs();
        (area(&rings[0]) - rings[1..].iter().map(area).sum::<f64>()).abs()
    }
}

fn spans(chart: &Chart, rings: &[Vec<Corner>]) -> [[f64; 2]; 2] {
    [0, 1].map(|axis| extent(rings.iter().flatten().map(|it| it.at(chart)[axis])))
}

/// About how many triangles [`fill`] makes and, of a sphere or a torus, how many radians wide it is.
pub(super) fn estimate(
    chart: &Chart,
    rings: &[Vec<Corner>],
    tolerance: f64,
) -> Result<(f64, Option<f64>), String> {
    let layout = Layout::new(chart, rings, tolerance)?;
    let points = layout.points(chart, rings);
    Ok(match layout {
        // Splitting makes about twice the triangles that a lattice would.
        Layout::Stretched(_) => (4.0 * points, None),
        Layout::Lattice(lattice) => (2.0 * points, Some(lattice.width(points))),
    })
}

/// The triangles run anticlockwise in the surface's parameters, and have the loops as their rim.
/// Edges may cross at a cusp that is thinner than `overshoot`.
pub(super) fn fill(
    chart: &Chart,
    mut rings: Vec<Vec<Corner>>,
    [tolerance, overshoot]: [f64; 2],
) -> Result<TriangleMesh, String> {
    let layout = Layout::new(chart, &rings, tolerance)?;
    chart.budget.expect(layout.points(chart, &rings))?;
    match fill_simple(chart, &layout, &rings, tolerance) {
        Err(cause) if cause == CROSSED => {}
        filled => return filled,
    }
    let mut slivers = Welder::default();
    for (at, ring) in rings.iter_mut().enumerate() {
        let is_forward = (signed_area(&layout.ring(chart, ring)) > 0.0) == (at == 0);
        for [a, b, c] in cusp::clip(ring, overshoot) {
            slivers.add(&if is_forward { [a, b, c] } else { [a, c, b] });
        }
    }
    let mut mesh = fill_simple(chart, &layout, &rings, tolerance)?;
    mesh.extend(&slivers.finish());
    Ok(mesh)
}

fn fill_simple(
    chart: &Chart,
    layout: &Layout,
    rings: &[Vec<Corner>],
    tolerance: f64,
) -> Result<TriangleMesh, String> {
    let corners: usize = rings.iter().map(Vec::len).sum();
    chart.budget.spend((300 + chart.cost) * corners)?;
    chart.budget.hold(corners)?;
    let mut flat = Vec::from_iter(rings.iter().map(|ring| layout.ring(chart, ring)));
    let mut sites = Vec::from_iter(rings.iter().flatten().map(|corner| Site {
        point: corner.point,
        free: corner.free,
        ..Site::new(chart, corner.at(chart))
    }));
    let mut seeds = Vec::new();
    if let Layout::Lattice(lattice) = layout {
        chart.budget.expect(lattice.rows())?;
        let places = |ring: &Vec<Corner>| Vec::from_iter(ring.iter().map(|it| it.at(chart)));
        seeds = lattice.points(chart, &Vec::from_iter(rings.iter().map(places)))?;
        // A ring of one point has no sides.
        flat.extend(seeds.iter().map(|it| vec![layout.flatten(it.at).into()]));
        sites.extend(seeds.iter().map(|it| Site::new(chart, it.at)));
    }
    let mut mesher = Mesher {
        chart,
        tolerance,
        layout,
        region: Region::new(&flat).ok_or(CROSSED)?,
        sites,
        sound_sides: HashSet::new(),
    };
    let seed = |site: usize| seeds.get(site.checked_sub(corners)?);
    let is_beside =
        |(&a, &b): (&usize, &usize)| (seed(a).zip(seed(b))).is_some_and(|(a, b)| a.is_beside(b));
    // Every triangle that a new site makes has it as a corner.
    let mut tested = 0;
    for round in 1..=MOST_ROUNDS {
        let triangles = mesher.region.triangles().ok_or(CROSSED)?;
        let known = mesher.sites.len();
        chart.budget.spend(20 * triangles.len())?;
        let mut new = (triangles.iter().copied()).filter(|it| it.iter().any(|&it| it >= tested));
        if !chart.is_flat() {
            new.filter(|it| !around(it).all(is_beside))
                .try_for_each(|it| mesher.test(it))?;
        } else if corners >= GRADED_CORNERS && round < MOST_ROUNDS {
            new.try_for_each(|it| mesher.grade(it))?;
        }
        if mesher.sites.len() == known && chart.is_free_form() {
            mesher.seek_bumps(&triangles, spans(chart, rings))?;
        }
        if mesher.sites.len() == known {
            return Ok(TriangleMesh {
                vertices: mesher.sites.iter().map(|site| site.point).collect(),
                triangles: Vec::from_iter(triangles.iter().map(|it| it.map(|site| site as u32))),
            });
        }
        tested = known;
    }
    Err("its triangles do not come within the chord tolerance".into())
}

/// Stretches each parameter so that a side of unit length strays by about the tolerance. Round
/// triangles in that plane are then the fewest that serve: long on a tube, and even on a ball.
fn scale(
    chart: &Chart,
    rings: &[Vec<Corner>],
    spans: [[f64; 2]; 2],
    tolerance: f64,
) -> Result<Place, String> {
    let sizes = Place::from(spans.map(|[low, high]| high - low));
    chart.budget.spend(1000 * chart.cost)?;
    // A narrow strip, such as a thread's crest, is better known by its rim than by its box.
    let sides = Vec::from_iter(around(&rings[0]).map(|(a, b)| (a.at(chart) + b.at(chart)) / 2.0));
    let mut samples = Vec::from_iter(sides.iter().copied().step_by(sides.len() / 32 + 1));
    let [us, vs] = spans.map(|span| evenly(span, 7));
    samples.extend(
        us.iter()
            .flat_map(|&u| vs.iter().map(move |&v| Place::new(u, v))),
    );
    let [u, v] = [0, 1].map(|axis| place(axis, sizes[axis] / 256.0, 0.0));
    let mut bends = Vector::zeros();
    for at in &samples {
        let at = Place::from_fn(|axis, _| {
            let ([low, high], margin) = (spans[axis], sizes[axis] / 64.0);
            at[axis].max(low + margin).min(high - margin)
        });
        let [middle, east, west, north, south, corner] =
            [Place::zeros(), u, -u, v, -v, u + v].map(|step| chart.point(at + step));
        let normal = (east - west)
            .cross(&(north - south))
            .try_normalize(0.0)
            .unwrap_or_default();
        let second = [
            east + west - middle * 2.0,
            north + south - middle * 2.0,
            corner - east - north + middle,
        ];
        bends += Vector::from(second.map(|it| it.dot(&normal).abs().sqrt()));
    }
    // How many sides it takes to cross the box each way, and how many squares its twist needs.
    let counts = bends * 256.0 / samples.len() as f64 / (8.0 * SIDE_SHARE * tolerance).sqrt();
    let mut steps = counts.xy().map(|count| count.max(1.0));
    let lacking = counts.z * counts.z / steps.product();
    if lacking > 1.0 {
        let (few, many) = (steps.imin(), 1 - steps.imin());
        steps[few] = (steps[few] * lacking).min(counts.z.max(steps[few]));
        steps[many] = steps[many].max(counts.z);
    }
    Ok(steps.component_div(&sizes))
}

#[derive(Clone, Copy)]
struct Site {
    at: Place,
    /// Where the mesh has it. An edge may lie a little off its surface.
    point: Vector,
    /// Where the surface has it.
    exact: Vector,
    free: Option<usize>,
}

impl Site {
    fn new(chart: &Chart, at: Place) -> Self {
        let point = chart.point(at);
        Self {
            at,
            point,
            exact: point,
            free: None,
        }
    }
}

struct Mesher<'a> {
    chart: &'a Chart<'a>,
    tolerance: f64,
    layout: &'a Layout,
    region: Region,
    sites: Vec<Site>,
    sound_sides: HashSet<[u32; 2]>,
}

impl Mesher<'_> {
    /// Splits a triangle where it strays most, if that is too far.
    fn test(&mut self, triangle @ [a, b, c]: [usize; 3]) -> Result<(), String> {
        let sides = [[a, b], [b, c], [c, a]];
        // A split beside it may already have replaced it.
        let [Some(first), Some(second), Some(third)] =
            sides.map(|[from, to]| self.region.is_border(from, to))
        else {
            return Ok(());
        };
        self.chart.budget.spend(50 + 20 * self.chart.cost)?;
        if !self.chart.is_free_form() {
            let split = self.worst_place(triangle, [second, third, first]);
            return split.map_or(Ok(()), |at| self.add(at, a));
        }
        let (mut worst, mut border) = (None, 0.0_f64);
        for (side @ [from, to], is_border) in sides.into_iter().zip([first, second, third]) {
            let key = [from.min(to) as u32, from.max(to) as u32];
            if is_border {
                border = border.max(self.side_gap(side));
            } else if !self.sound_sides.contains(&key) {
                let gap = self.side_gap(side);
                if gap <= SIDE_SHARE * self.tolerance {
                    self.sound_sides.insert(key);
                } else if worst.is_none_or(|(most, _)| gap > most) {
                    worst = Some((gap, side));
                }
            }
        }
        let split = worst.map(|(_, side)| self.sites_mean(side)).or_else(|| {
            // No split can mend what is the fault of the rim.
            let allowed = (CENTRE_SHARE * self.tolerance).max(1.4 * border);
            (self.gap(triangle, [1.0 / 3.0; 3]) > allowed).then(|| self.sites_mean(triangle))
        });
        split.map_or(Ok(()), |at| self.add(at, a))
    }

    /// Where a triangle strays most from a cone or a torus, if that is too far. It is told which
    /// of the sides that face its corners are on the rim, which no split can mend.
    fn worst_place(&self, triangle @ [a, b, c]: [usize; 3], is_border: [bool; 3]) -> Option<Place> {
        let sides = [[b, c], [c, a], [a, b]];
        let gaps = Vector::from(sides.map(|side| self.side_gap(side)));
        let is_ruled = self.chart.is_ruled();
        let most = self.tolerance * if is_ruled { 1.0 + 1e-6 } else { EVEN_SHARE };
        let inner = (0..3).filter(|&at| !is_border[at] && gaps[at] > most);
        if let Some(worst) = inner.max_by(|&one, &other| gaps[one].total_cmp(&gaps[other])) {
            return Some(self.sites_mean(sides[worst]));
        }
        // Gaps grow as squared lengths, so the peak is as the centre of a circle through the corners.
        let weights = gaps.map(|gap| gap * (gaps.sum() - 2.0 * gap));
        let peak = 4.0 * gaps.product() / weights.sum();
        (!is_ruled && weights.min() > 0.0 && gaps.max() <= most && peak > most)
            .then(|| self.sites_mean(triangle))
    }

    /// Puts a point before the short side of a flat sliver: Üngör's off-centre. Triangles then grow
    /// with their distance from a fine edge, so two faces that lie together meet in few pairs.
    fn grade(&mut self, [a, b, c]: [usize; 3]) -> Result<(), String> {
        self.chart.budget.spend(100)?;
        let at = |site: usize| self.sites[site].at;
        let mut turns = [[a, b, c], [b, c, a], [c, a, b]];
        let length = |[from, to, _]: &[usize; 3]| (at(*to) - at(*from)).norm_squared();
        turns.sort_by(|one, other| length(one).total_cmp(&length(other)));
        let [from, to, apex] = turns[0].map(at);
        // How many short sides away the centre of the circle through the corners is.
        let centre = (apex - from).dot(&(apex - to)) / (2.0 * (to - from).perp(&(apex - from)));
        let is_there = |&[from, to, _]: &[usize; 3]| self.region.is_border(from, to).is_some();
        if centre < 1.3 * GRADE || !turns.iter().all(is_there) {
            return Ok(());
        }
        let inland = Place::new(from.y - to.y, to.x - from.x) * GRADE;
        let new = (from + to) / 2.0 + inland;
        let Some(host) = self.region.triangle_at(self.layout.flatten(new).into()) else {
            return Ok(());
        };
        let is_clear = |(&from, &to): (&usize, &usize)| {
            let is_border = self.region.is_border(from, to) == Some(true);
            let side = [from, if is_border { to } else { from }].map(|site| at(site).push(0.0));
            gap_to_chord(&new.push(0.0), &side) > inland.norm() / 2.0
        };
        match around(&host).all(is_clear) {
            true => self.add(new, host[0]),
            false => Ok(()),
        }
    }

    fn sites_mean<const N: usize>(&self, sites: [usize; N]) -> Place {
        let flat = sites.map(|site| self.layout.flatten(self.sites[site].at));
        self.layout.unflatten(flat.iter().sum::<Place>() / N as f64)
    }

    fn side_gap(&self, side: [usize; 2]) -> f64 {
        if let Shape::Cone(_, radius, (sine, _)) = self.chart.surface.shape {
            // A chord of a cone strays most towards its narrow end.
            let root = |site: usize| (radius + self.sites[site].at.y * sine).abs().sqrt() + 1e-100;
            let [from, to] = side.map(root);
            return self.gap(side, [to, from].map(|it| it / (from + to)));
        }
        // A side may cross an S-bend at its very middle.
        let shares: &[f64] = if self.chart.is_free_form() {
            &[0.25, 0.5, 0.75]
        } else {
            &[0.5]
        };
        let gaps = (shares.iter()).map(|share| self.gap(side, [1.0 - share, *share]));
        gaps.fold(0.0, f64::max)
    }

    /// How far from the surface a blend of sites lies.
    fn gap<const N: usize>(&self, sites: [usize; N], weights: [f64; N]) -> f64 {
        let sites = sites.map(|site| self.sites[site]);
        let (mut point, mut at) = (Vector::zeros(), Place::zeros());
        for (site, weight) in sites.iter().zip(weights) {
            let mut own = site.at;
            // A pole is met from the direction of the site beside it.
            if let (Some(free), Some(other)) =
                (site.free, sites.iter().find(|it| it.free.is_none()))
            {
                own[free] = other.at[free];
            }
            point += site.exact * weight;
            at += own * weight;
        }
        let to_sites = sites.iter().map(|site| (site.exact - point).norm());
        let gap = self.chart.gap(&point, at, self.tolerance / 2.0);
        // A chord right round a tube ends on the surface, yet stands for none of it.
        let astray = (self.chart.point(at) - point).norm() - to_sites.clone().fold(0.0, f64::max);
        to_sites.fold(gap, f64::min).max(astray)
    }

    /// Finds bumps that are too small for any triangle's own tests to have met.
    fn seek_bumps(&mut self, triangles: &[[usize; 3]], spans: [[f64; 2]; 2]) -> Result<(), String> {
        let sorted = |mut triangle: [usize; 3]| {
            triangle.sort_unstable();
            triangle
        };
        let mut within: HashSet<_> = triangles.iter().copied().map(sorted).collect();
        let middle = Place::from(spans.map(|[low, high]| (low + high) / 2.0));
        for at in self.chart.grid(1 << 16) {
            self.chart.budget.spend(50 + self.chart.cost)?;
            let at = Corner::new(at, Vector::zeros())
                .nearest(self.chart, middle)
                .at(self.chart);
            let found = self.region.triangle_at(self.layout.flatten(at).into());
            let Some(triangle) = found.map(sorted).filter(|it| within.contains(it)) else {
                continue;
            };
            let [a, b, c] = triangle.map(|site| self.sites[site].at - at);
            let weights = Vector::new(b.perp(&c), c.perp(&a), a.perp(&b));
            let weights = weights / weights.sum();
            let is_clear = weights.min() > -1e-9 && weights.max() < 0.99;
            if is_clear
                && self.gap(triangle, weights.into()) > self.tolerance
                && self.is_inland(triangle, &weights)
            {
                within.remove(&triangle);
                self.add(at, triangle[0])?;
            }
        }
        Ok(())
    }

    /// Whether a place in a triangle keeps clear of the rim, where it would only make a sliver.
    fn is_inland(&self, [a, b, c]: [usize; 3], weights: &Vector) -> bool {
        let mut sides = [[b, c], [c, a], [a, b]].into_iter().zip(weights);
        sides.all(|([from, to], weight)| {
            *weight > 0.01 || self.region.is_border(from, to) == Some(false)
        })
    }

    fn add(&mut self, at: Place, near: usize) -> Result<(), String> {
        self.chart.budget.hold(2)?;
        let added = self.region.add(self.layout.flatten(at).into(), near);
        self.sites.extend(added.map(|()| Site::new(self.chart, at)));
        Ok(())
    }
}
