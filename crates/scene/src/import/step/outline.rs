//! Maps a STEP face's boundary loops from space into its surface's (u, v) parameters.

use std::collections::HashMap;

use tangere_engine::math::Vector;

use super::chart::{Chart, Pole, place};
use super::curve::evenly;
use super::surface::Place;

/// Whole periods along each parameter.
pub(super) type Turns = nalgebra::Vector2<i64>;

/// A point of a loop. Its periods are counted apart, so that each visit to it agrees to the bit.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub(super) base: Place,
    pub(super) turns: Turns,
    pub(super) point: Vector,
    /// If it lies on a pole, the parameter that makes no difference there.
    pub(super) free: Option<usize>,
}

impl Corner {
    pub(super) fn new(base: Place, point: Vector) -> Self {
        Self {
            base,
            turns: Turns::zeros(),
            point,
            free: None,
        }
    }

    pub(super) fn at(&self, chart: &Chart) -> Place {
        self.base + chart.periods.component_mul(&self.turns.cast())
    }

    pub(super) fn shifted(self, turns: Turns) -> Self {
        let turns = self.turns + turns;
        Self { turns, ..self }
    }

    /// The same point, on the turn that is nearest a place.
    pub(super) fn nearest(self, chart: &Chart, to: Place) -> Self {
        let turns = (to - self.base).zip_map(&chart.periods, |gap, period| match period > 0.0 {
            true => i64::from((gap / period).round() as i32),
            false => 0,
        });
        Self { turns, ..self }
    }
}

/// A loop, with its face on the left.
pub(super) struct Ring {
    pub(super) corners: Vec<Corner>,
    /// How far it has gone round the surface when it is back at its first corner.
    pub(super) winding: Turns,
}

impl Ring {
    pub(super) fn winds_past_pole(&self) -> bool {
        self.winding != Turns::zeros() && self.corners.iter().any(|it| it.free.is_some())
    }
}

pub(super) struct Tracer<'a> {
    chart: &'a Chart<'a>,
    /// Points this near a pole are on it.
    near: f64,
    /// How far from its surface an edge may lie.
    slack: f64,
    known: HashMap<[u64; 3], Place>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(chart: &'a Chart, near: f64, slack: f64) -> Self {
        Self {
            chart,
            near,
            slack,
            known: HashMap::new(),
        }
    }

    /// `None` for a loop that is only a pole.
    pub(super) fn trace(&mut self, points: &[Vector]) -> Result<Option<Ring>, String> {
        let (chart, near) = (self.chart, self.near);
        let poles_at =
            |point: Vector| (chart.poles.iter()).filter(move |it| (it.point - point).norm() < near);
        let Some(first) = points.iter().position(|&it| poles_at(it).next().is_none()) else {
            return Ok(None);
        };
        let mut corners = vec![self.locate(&points[first], None)?];
        let mut passed = None;
        for &point in points[first + 1..].iter().chain(&points[..=first]) {
            let last = corners[corners.len() - 1];
            let gap = |pole: &&Pole| (pole.value - last.base[pole.axis]).abs();
            if let Some(pole) = poles_at(point).min_by(|a, b| gap(a).total_cmp(&gap(b))) {
                // The face beyond the edge must have the very same point.
                passed = Some(Pole { point, ..*pole });
                continue;
            }
            let mut next = self
                .locate(&point, Some(last.base))?
                .nearest(chart, last.at(chart));
            if passed.is_none() && chart.is_free_form() {
                next = self.by_middle(&last, next)?;
            }
            if let Some(pole) = passed.take() {
                let free = 1 - pole.axis;
                next.turns[free] +=
                    self.turns_across(&pole, next.at(chart)[free] - last.at(chart)[free]);
                corners.extend(along(&pole, [last, next].map(|it| it.at(chart)[free])));
            }
            corners.push(next);
        }
        let winding = corners.pop().map_or(Turns::zeros(), |last| last.turns);
        Ok(Some(Ring { corners, winding }))
    }

    /// A straight stretch can span over half a period, so a long step goes the way that its middle lies.
    fn by_middle(&self, last: &Corner, next: Corner) -> Result<Corner, String> {
        let (chart, middle) = (self.chart, (last.point + next.point) / 2.0);
        let step = next.at(chart) - last.at(chart);
        let is_long = |axis: usize| (1e-100..8.0 * step[axis].abs()).contains(&chart.periods[axis]);
        if !(0..2).any(is_long) {
            return Ok(next);
        }
        let (at, gap) = chart.locate(&middle, None, self.near)?;
        let between = Corner::new(at, middle).nearest(chart, last.at(chart));
        Ok(if gap <= self.near {
            next.nearest(chart, between.at(chart))
        } else {
            next
        })
    }

    /// A loop that meets a pole goes along it, with the face on its left, to where it leaves.
    fn turns_across(&self, pole: &Pole, step: f64) -> i64 {
        let way = if pole.axis == 0 {
            pole.side
        } else {
            -pole.side
        };
        let period = self.chart.periods[1 - pole.axis];
        match period > 0.0 && step * way < 1e-7 * period {
            true => way as i64,
            false => 0,
        }
    }

    fn locate(&mut self, point: &Vector, hint: Option<Place>) -> Result<Corner, String> {
        let key = [0, 1, 2].map(|axis| point[axis].to_bits());
        if let Some(&at) = self.known.get(&key) {
            return Ok(Corner::new(at, *point));
        }
        let (at, gap) = self.chart.locate(point, hint, self.near)?;
        if gap > self.slack || gap.is_nan() {
            return Err(format!("an edge lies {:?} from its surface", gap as f32));
        }
        self.known.insert(key, at);
        Ok(Corner::new(at, *point))
    }
}

/// Corners along a pole, from one value of its free parameter to another.
pub(super) fn along(pole: &Pole, ends: [f64; 2]) -> impl Iterator<Item = Corner> {
    evenly(ends, 16).into_iter().map(|other| Corner {
        free: Some(1 - pole.axis),
        ..Corner::new(place(pole.axis, pole.value, other), pole.point)
    })
}
