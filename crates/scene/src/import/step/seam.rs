//! Cuts a seam in a STEP face that wraps round its surface, so that it lies flat in (u, v).
//!
//! Some systems write such a seam as an edge. Others give a tube as just its two rims, and a
//! sphere with no loop at all.

use tangere_engine::geometry::{around, signed_area};

use super::chart::{Chart, Pole, place};
use super::curve::evenly;
use super::edge::follow;
use super::outline::{Corner, Ring, Turns, along};
use super::surface::{Place, Shape};

pub(super) const TANGLED: &str = "its loops do not bound a part of its surface";

/// Gives loops that all close in the plane, each where it lies on the outermost. Chords of new
/// seams stray by at most `sag`. Loops that are `in_doubt` may run the wrong way.
pub(super) fn lay_flat(
    chart: &Chart,
    rings: Vec<Ring>,
    in_doubt: bool,
    sag: f64,
) -> Result<Vec<Vec<Corner>>, String> {
    let (mut rims, closed): (Vec<_>, Vec<_>) = rings
        .into_iter()
        .partition(|it| it.winding != Turns::zeros());
    let mut holes = Vec::from_iter(closed.into_iter().map(|ring| ring.corners));
    let cutter = Cutter { chart, sag };
    let areas = Vec::from_iter(holes.iter().map(|ring| signed_area(&cutter.flat(ring))));
    let largest = (0..holes.len()).max_by(|&a, &b| areas[a].abs().total_cmp(&areas[b].abs()));
    let whole: f64 = chart.ranges.iter().map(|[low, high]| high - low).product();
    // A loop that holds a seam leaves no other side, and nobody means the far side of a spindle.
    let is_forced = |&at: &usize| {
        let has_seam = |axis: usize| {
            let [low, high] = extent(holes[at].iter().map(|it| it.at(chart)[axis]));
            (high - low - chart.periods[axis]).abs() < 1e-9 * chart.periods[axis]
        };
        let is_spindle = matches!(chart.surface.shape, Shape::Torus(_, ..0.0, _));
        (has_seam(0) || has_seam(1) || is_spindle) && areas[at].abs() > 1e-13 * whole
    };
    let has_choice =
        chart.is_closed() && !(rims.is_empty() && largest.as_ref().is_some_and(is_forced));
    if has_choice && in_doubt {
        return Err(
            "it runs against its neighbours, so either side of its edges may be meant".into(),
        );
    }

    let outer =
        match largest.filter(|&at| rims.is_empty() && (!has_choice || areas[at] > 1e-13 * whole)) {
            Some(largest) => holes.swap_remove(largest),
            None => {
                if rims.is_empty() {
                    rims = cutter.whole_surface(&holes)?;
                }
                let [lower, upper] = cutter.pair(rims)?;
                cutter.join(lower, upper, &mut holes)?
            }
        };
    if chart.periods.max() > 0.0 {
        let flat = cutter.flat(&outer);
        (holes.iter_mut()).try_for_each(|hole| cutter.move_within(hole, &flat))?;
    }
    holes.insert(0, outer);
    Ok(holes)
}

struct Cutter<'a> {
    chart: &'a Chart<'a>,
    sag: f64,
}

impl Cutter<'_> {
    fn flat(&self, corners: &[Corner]) -> Vec<[f64; 2]> {
        corners.iter().map(|it| it.at(self.chart).into()).collect()
    }

    /// One rim of a closed surface that has at most holes in it, or both if it is a torus.
    fn whole_surface(&self, holes: &[Vec<Corner>]) -> Result<Vec<Ring>, String> {
        let chart = self.chart;
        if let Some(pole) = chart.poles.first().filter(|_| chart.is_closed()) {
            return Ok(vec![self.rim_at(pole)]);
        }
        for axis in (0..2).filter(|_| chart.is_closed()) {
            let period = chart.periods[axis];
            let spans = Vec::from_iter(
                holes
                    .iter()
                    .map(|hole| extent(hole.iter().map(|it| it.at(chart)[axis]))),
            );
            let is_clear = |value: &f64| {
                let is_beyond = |[low, high]: &[f64; 2]| {
                    (1e-6 * period..period - (high - low) - 1e-6 * period)
                        .contains(&(value - high).rem_euclid(period))
                };
                spans.iter().all(is_beyond)
            };
            if let Some(value) = evenly(chart.ranges[axis], 61).into_iter().find(is_clear) {
                let [from, to] = chart.ranges[1 - axis].map(|other| place(axis, value, other));
                let mut corners = vec![Corner::new(from, chart.point(from))];
                corners.extend(self.between(from, to)?);
                let winding = Turns::from_fn(|at, _| i64::from(at != axis));
                let mut other = Ring {
                    corners: corners.clone(),
                    winding,
                };
                reverse(&mut other);
                return Ok(vec![Ring { corners, winding }, other]);
            }
        }
        Err(TANGLED.into())
    }

    /// The loop round a pole that has the surface on its left.
    fn rim_at(&self, pole: &Pole) -> Ring {
        let free = 1 - pole.axis;
        let mut ring = Ring {
            corners: along(pole, self.chart.ranges[free]).collect(),
            winding: Turns::from_fn(|axis, _| i64::from(axis == free)),
        };
        ring.corners.pop();
        if upwards(&ring)[pole.axis] * pole.side > 0.0 {
            reverse(&mut ring);
        }
        ring
    }

    /// Two rims, each of which has the other on its left.
    fn pair(&self, mut rims: Vec<Ring>) -> Result<[Ring; 2], String> {
        let chart = self.chart;
        if rims.iter().any(|rim| rim.winding.abs().sum() != 1) {
            return Err(TANGLED.into());
        }
        let (mut up, axis) = (upwards(&rims[0]), upwards(&rims[0]).iamax());
        if rims.len() == 1 {
            let poles = chart.poles.iter().filter(|pole| pole.axis == axis);
            let pole = poles.max_by_key(|pole| pole.side * up[axis] > 0.0);
            rims.push(self.rim_at(pole.ok_or(TANGLED)?));
        }
        let Ok([mut lower, mut upper]) = <[Ring; 2]>::try_from(rims) else {
            return Err(TANGLED.into());
        };
        // Where the surface leaves no choice, loops that run the wrong way are forgiven.
        if chart.periods[axis] == 0.0 && self.height(&upper, up) < self.height(&lower, up) {
            reverse(&mut lower);
            up = -up;
        }
        if upper.winding == lower.winding {
            reverse(&mut upper);
        }
        if upper.winding != -lower.winding {
            return Err(TANGLED.into());
        }
        let rise = self.height(&upper, up) - self.height(&lower, up);
        self.raise(&mut upper.corners, rise, up);
        Ok([lower, upper])
    }

    /// The mean height of a rim.
    fn height(&self, rim: &Ring, up: Place) -> f64 {
        let ahead = Place::new(up.y, -up.x);
        let sides = Vec::from_iter(self.sides(&rim.corners, rim.winding));
        let step = |[from, to]: &[Place; 2]| (to - from).dot(&ahead);
        let moment = |side: &[Place; 2]| step(side) * (side[0] + side[1]).dot(&up) / 2.0;
        sides.iter().map(moment).sum::<f64>() / sides.iter().map(step).sum::<f64>()
    }

    /// Moves a loop that is `rise` above something to the first turn that is above it.
    fn raise(&self, corners: &mut [Corner], rise: f64, up: Place) {
        let period = self.chart.periods[up.iamax()];
        if period > 0.0 {
            let turns = up.map(|it| i64::from((it * (1.0 - (rise / period - 1e-9).ceil())) as i32));
            corners.iter_mut().for_each(|it| *it = it.shifted(turns));
        }
    }

    fn sides(&self, corners: &[Corner], winding: Turns) -> impl Iterator<Item = [Place; 2]> {
        let after = corners[1..]
            .iter()
            .copied()
            .chain([corners[0].shifted(winding)]);
        (corners.iter().zip(after)).map(|(from, to)| [from.at(self.chart), to.at(self.chart)])
    }

    /// Cuts from the top of the lower rim to the upper, by way of any holes that lie between.
    fn join(
        &self,
        mut lower: Ring,
        mut upper: Ring,
        holes: &mut Vec<Vec<Corner>>,
    ) -> Result<Vec<Corner>, String> {
        let (chart, up) = (self.chart, upwards(&lower));
        let floor = self.height(&lower, up);
        for hole in holes.iter_mut() {
            let rise = hole[0].at(chart).dot(&up) - floor;
            self.raise(hole, rise, up);
        }
        loop {
            let height = |at: &usize| lower.corners[*at].at(chart).dot(&up);
            let top = (0..lower.corners.len()).max_by(|a, b| height(a).total_cmp(&height(b)));
            start_at(&mut lower, top.unwrap_or(0));
            let start = lower.corners[0];
            let (hole, index, turns) = self.in_sight(start, up, &upper, holes)?;
            let mut next = match hole {
                Some(hole) => Ring {
                    corners: holes.swap_remove(hole),
                    winding: Turns::zeros(),
                },
                None => Ring {
                    corners: std::mem::take(&mut upper.corners),
                    winding: upper.winding,
                },
            };
            start_at(&mut next, index);
            next.corners
                .iter_mut()
                .for_each(|it| *it = it.shifted(turns));
            let end = next.corners[0];
            let cut = self.between(start.at(chart), end.at(chart))?;

            // Along the lower rim, up the cut, round what it meets, and down the cut again.
            let there = [start]
                .into_iter()
                .chain(cut.iter().copied())
                .chain(next.corners);
            let back = [end].into_iter().chain(cut.iter().rev().copied());
            let way = there.chain(back.map(|it| it.shifted(next.winding)));
            lower
                .corners
                .extend(way.map(|it| it.shifted(lower.winding)));
            if hole.is_none() {
                return Ok(lower.corners);
            }
        }
    }

    /// A corner above `start` that no side hides: its hole if it is not on the upper rim, its
    /// index, and the turns that bring it near.
    fn in_sight(
        &self,
        start: Corner,
        up: Place,
        upper: &Ring,
        holes: &[Vec<Corner>],
    ) -> Result<(Option<usize>, usize, Turns), String> {
        let (from, ahead) = (start.at(self.chart), 1 - up.iamax());
        let period = self.chart.periods[ahead];
        let holes = holes
            .iter()
            .enumerate()
            .map(|(at, hole)| (Some(at), hole, Turns::zeros()));
        let (mut choices, mut sides) = (Vec::new(), Vec::new());
        for (hole, corners, winding) in holes.chain([(None, &upper.corners, upper.winding)]) {
            sides.extend(self.sides(corners, winding));
            for (index, corner) in corners.iter().enumerate() {
                let mut turns = corner.nearest(self.chart, from).turns - corner.turns;
                turns[1 - ahead] = 0;
                let to = corner.shifted(turns).at(self.chart);
                if (to - from).dot(&up) > 0.0 {
                    choices.push((
                        ((to - from)[ahead].abs() / period * 1e6) as i64,
                        to,
                        (hole, index, turns),
                    ));
                }
            }
        }
        // The straightest first, and of those the nearest.
        choices.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.dot(&up).total_cmp(&b.1.dot(&up))));
        for (_, to, choice) in choices {
            self.chart.budget.spend(20 * sides.len())?;
            let hides = |side: &[Place; 2]| {
                let gap = (from + to - side[0] - side[1])[ahead] / 2.0;
                let shift = place(ahead, (gap / period).round() * period, 0.0);
                crosses([from, to], side.map(|end| end + shift))
            };
            if !sides.iter().any(hides) {
                return Ok(choice);
            }
        }
        Err(TANGLED.into())
    }

    /// The corners of a straight cut, without its ends.
    fn between(&self, from: Place, to: Place) -> Result<Vec<Corner>, String> {
        let (chart, stations) = (
            self.chart,
            evenly([0.0, 1.0], if self.chart.is_free_form() { 16 } else { 1 }),
        );
        let path = follow(&stations, self.sag, chart.cost, chart.budget, |share| {
            chart.point(from.lerp(&to, share))
        })?;
        let corner = |&(share, point)| Corner::new(from.lerp(&to, share), point);
        Ok(path[1..path.len() - 1].iter().map(corner).collect())
    }

    /// Moves a hole by whole periods until it lies within the outer loop.
    fn move_within(&self, hole: &mut [Corner], outer: &[[f64; 2]]) -> Result<(), String> {
        let chart = self.chart;
        let spans = [0, 1].map(|axis| extent(outer.iter().map(|it| it[axis])));
        let [low, high] = [0, 1].map(|end| Place::new(spans[0][end], spans[1][end]));
        // A hole may touch the outer loop at a corner, but hardly all along.
        for probe in [hole[hole.len() / 2], hole[hole.len() / 3], hole[0]] {
            let [first, last] =
                [low, high].map(|end| probe.nearest(chart, end).turns - probe.turns);
            for turns in
                (first.x..=last.x).flat_map(|u| (first.y..=last.y).map(move |v| Turns::new(u, v)))
            {
                chart.budget.spend(outer.len())?;
                if is_within(probe.shifted(turns).at(chart), outer) {
                    hole.iter_mut().for_each(|it| *it = it.shifted(turns));
                    return Ok(());
                }
            }
        }
        // What lies outside is a second piece of the face, or a seam that bounds nothing.
        Ok(())
    }
}

/// The unit vector to the left of a rim.
fn upwards(rim: &Ring) -> Place {
    Place::new(-rim.winding.y as f64, rim.winding.x as f64)
}

fn reverse(ring: &mut Ring) {
    ring.corners.reverse();
    ring.winding = -ring.winding;
}

fn start_at(ring: &mut Ring, index: usize) {
    (ring.corners[..index].iter_mut()).for_each(|it| *it = it.shifted(ring.winding));
    ring.corners.rotate_left(index);
}

pub(super) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::MAX, f64::MIN], |[low, high], it| {
        [low.min(it), high.max(it)]
    })
}

/// Whether a cut meets a side anywhere but at its own ends.
fn crosses([from, to]: [Place; 2], [start, end]: [Place; 2]) -> bool {
    let across = (to - from).perp(&(end - start));
    let [on_cut, on_side] = [end - start, to - from].map(|way| (start - from).perp(&way) / across);
    (1e-9..1.0 - 1e-9).contains(&on_cut) && (-1e-9..1.0 + 1e-9).contains(&on_side)
}

fn is_within(point: Place, ring: &[[f64; 2]]) -> bool {
    let is_ahead = |(from, to): &(&[f64; 2], &[f64; 2])| {
        (from[1] > point.y) != (to[1] > point.y)
            && point.x < from[0] + (point.y - from[1]) / (to[1] - from[1]) * (to[0] - from[0])
    };
    around(ring).filter(is_ahead).count() % 2 == 1
}
