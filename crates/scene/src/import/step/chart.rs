//! A STEP surface's (u, v) parametrisation: periods, poles, and projecting points onto it.

use std::cell::OnceCell;

use tangere_engine::math::Vector;

use super::budget::Budget;
use super::curve::{evenly, wrap};
use super::surface::{Place, Shape, Surface};

/// An end of one parameter's range at which the other makes no difference: a cone's apex.
#[derive(Clone, Copy)]
pub(super) struct Pole {
    pub(super) axis: usize,
    pub(super) value: f64,
    /// 1 at the upper end, and -1 at the lower.
    pub(super) side: f64,
    pub(super) point: Vector,
}

pub(super) struct Chart<'a> {
    pub(super) surface: Surface,
    pub(super) budget: &'a Budget,
    pub(super) ranges: [[f64; 2]; 2],
    /// Zero for a parameter along which the surface does not come back to itself.
    pub(super) periods: Place,
    pub(super) poles: Vec<Pole>,
    /// The steps of work for one point.
    pub(super) cost: usize,
    /// Places all over the surface, from which to look for others.
    landmarks: OnceCell<Vec<(Place, Vector)>>,
}

impl<'a> Chart<'a> {
    /// Points within `slack` of each other are the same.
    pub(super) fn new(surface: Surface, slack: f64, budget: &'a Budget) -> Result<Self, String> {
        let ranges = surface
            .stations
            .each_ref()
            .map(|it| [it[0], it[it.len() - 1]]);
        if !ranges
            .iter()
            .all(|[low, high]| (1e-100..1e100).contains(&(high - low)))
        {
            return Err("its surface has no extent".into());
        }
        let cost = match &surface.shape {
            Shape::Spline(spline) => spline.cost(),
            Shape::Extrusion(curve, _) | Shape::Revolution(curve, _) => 8 + curve.cost(),
            _ => 8,
        };
        let mut chart = Self {
            cost: if surface.offset == 0.0 {
                cost
            } else {
                5 * cost
            },
            surface,
            budget,
            ranges,
            periods: Place::zeros(),
            poles: Vec::new(),
            landmarks: OnceCell::new(),
        };
        budget
            .spend(60 * chart.cost + chart.surface.stations.iter().map(Vec::len).sum::<usize>())?;
        (0..2).for_each(|axis| chart.study_ends(axis, slack));
        Ok(chart)
    }

    fn study_ends(&mut self, axis: usize, slack: f64) {
        let ([low, high], across) = (self.ranges[axis], evenly(self.ranges[1 - axis], 7));
        let [first, middle, last] = [low, low + 0.45 * (high - low), high].map(|value| {
            Vec::from_iter(
                across
                    .iter()
                    .map(|&other| self.point(place(axis, value, other))),
            )
        });
        let farthest = |one: &[Vector], other: &[Vector]| {
            let gaps = one
                .iter()
                .zip(other.iter().cycle())
                .map(|(a, b)| (a - b).norm());
            gaps.fold(0.0, f64::max)
        };
        let known = self.poles.len();
        for (line, value, side) in [(&first, low, -1.0), (&last, high, 1.0)] {
            if farthest(line, &line[..1]) <= slack.min(1e-3 * farthest(&middle, &middle[..1])) {
                let point = line[0];
                self.poles.push(Pole {
                    axis,
                    value,
                    side,
                    point,
                });
            }
        }
        if self.poles.len() == known
            && farthest(&first, &last) <= slack.min(1e-3 * farthest(&first, &middle))
        {
            self.periods[axis] = high - low;
        }
    }

    pub(super) fn is_flat(&self) -> bool {
        matches!(self.surface.shape, Shape::Plane(_))
    }

    pub(super) fn is_ruled(&self) -> bool {
        matches!(self.surface.shape, Shape::Cone(..))
    }

    /// Whether its curvature can change abruptly.
    pub(super) fn is_free_form(&self) -> bool {
        !matches!(
            self.surface.shape,
            Shape::Plane(_) | Shape::Cone(..) | Shape::Torus(..)
        )
    }

    /// Whether it has no rim, so that a loop on it has a face on either side.
    pub(super) fn is_closed(&self) -> bool {
        let poles = |axis| self.poles.iter().filter(|pole| pole.axis == axis).count();
        (0..2).all(|axis| self.periods[axis] > 0.0 || poles(axis) == 2) && self.periods.max() > 0.0
    }

    pub(super) fn point(&self, at: Place) -> Vector {
        let at = Place::from_fn(|axis, _| match self.periods[axis] > 0.0 {
            true => wrap(at[axis], self.ranges[axis]),
            false => at[axis],
        });
        if self.surface.offset == 0.0 {
            return self.shape_point(at);
        }
        // A pole has a normal only as the limit of those beside it.
        let steps = self.steps(1e-5);
        let beside = Place::from_fn(|axis, _| {
            let [low, high] = self.ranges[axis];
            let margin = if self.periods[axis] > 0.0 {
                0.0
            } else {
                steps[axis][axis]
            };
            at[axis].max(low + margin).min(high - margin)
        });
        let [u, v] =
            steps.map(|step| self.shape_point(beside + step) - self.shape_point(beside - step));
        self.shape_point(at)
            + u.cross(&v).try_normalize(0.0).unwrap_or_default() * self.surface.offset
    }

    fn shape_point(&self, at: Place) -> Vector {
        let round =
            |radius: f64, height| Vector::new(radius * at.x.cos(), radius * at.x.sin(), height);
        match &self.surface.shape {
            Shape::Plane(frame) => frame.place(at.push(0.0)),
            Shape::Cone(frame, radius, (sine, cosine)) => {
                frame.place(round(radius + at.y * sine, at.y * cosine))
            }
            Shape::Torus(frame, major, minor) => {
                frame.place(round(major + minor * at.y.cos(), minor * at.y.sin()))
            }
            Shape::Extrusion(curve, heading) => curve.point(at.x) + heading * at.y,
            Shape::Revolution(curve, frame) => {
                let local = frame.local(&curve.point(at.y));
                frame.place(round(local.x, local.z) + Vector::z().cross(&round(local.y, 0.0)))
            }
            Shape::Spline(spline) => spline.point(at.into()),
        }
    }

    /// A step along each parameter, as a share of its range.
    fn steps(&self, share: f64) -> [Place; 2] {
        [0, 1].map(|axis| {
            place(
                axis,
                share * (self.ranges[axis][1] - self.ranges[axis][0]),
                0.0,
            )
        })
    }

    /// Where a point on the surface is, and how far off it lies. Any place within `slack` will do.
    pub(super) fn locate(
        &self,
        point: &Vector,
        hint: Option<Place>,
        slack: f64,
    ) -> Result<(Place, f64), String> {
        let gap = |at: Place| (at, (self.point(at) - point).norm());
        if let Some(at) = self.solve(point) {
            return Ok(gap(at));
        }
        self.budget.spend(20 * self.cost)?;
        let mut best = hint.map_or((Place::zeros(), f64::INFINITY), |at| {
            self.descend(point, at, 24, 0.0)
        });
        if best.1 > slack {
            let landmarks = self.landmarks.get_or_init(|| {
                // From a pole, a search cannot tell which way to leave.
                let is_off_poles = |at: &Place| self.poles.iter().all(|it| at[it.axis] != it.value);
                let grid = self.grid(4096).into_iter().filter(is_off_poles);
                grid.map(|at| (at, self.point(at))).collect()
            });
            self.budget.spend(2 * landmarks.len() + 200 * self.cost)?;
            let mut near = Vec::from_iter(
                landmarks
                    .iter()
                    .map(|(at, it)| ((it - point).norm_squared(), *at)),
            );
            let tried = near.len().min(12);
            if tried < near.len() {
                near.select_nth_unstable_by(tried, |a, b| a.0.total_cmp(&b.0));
            }
            near[..tried].sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, start) in &near[..tried] {
                let found = self.descend(point, *start, 24, 0.0);
                // The place that follows on from the hint is kept unless another is clearly nearer.
                if found.1 < 0.9 * best.1 {
                    best = found;
                }
                if best.1 <= slack {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// The nearest place, for the shapes that have a closed form.
    fn solve(&self, point: &Vector) -> Option<Place> {
        let round = |local: Vector, v| Place::new(local.y.atan2(local.x), v);
        Some(match &self.surface.shape {
            Shape::Plane(frame) => frame.local(point).xy(),
            Shape::Cone(frame, radius, (sine, cosine)) => {
                let local = frame.local(point);
                round(
                    local,
                    (local.xy().norm() - radius) * sine + local.z * cosine,
                )
            }
            Shape::Torus(frame, major, _) => {
                let local = frame.local(point);
                round(local, local.z.atan2(local.xy().norm() - major))
            }
            _ => return None,
        })
    }

    /// At least the distance from a point to the surface, which passes it `near` a place. It is
    /// refined only until it is below `enough`.
    pub(super) fn gap(&self, point: &Vector, near: Place, enough: f64) -> f64 {
        match self.solve(point) {
            Some(at) => (self.point(at) - point).norm(),
            None => self.descend(point, near, 2, enough).1,
        }
    }

    /// Gauss-Newton steps towards the nearest place, each of which must come nearer.
    fn descend(&self, point: &Vector, mut at: Place, turns: usize, enough: f64) -> (Place, f64) {
        let (steps, mut miss) = (self.steps(1e-7), point - self.point(at));
        for _ in 0..turns {
            if miss.norm() <= enough {
                break;
            }
            // Slopes are taken inwards, for an offset surface has none beyond its range.
            let steps = [0, 1].map(|axis| {
                let is_last = at[axis] + steps[axis][axis] > self.ranges[axis][1];
                if is_last { -steps[axis] } else { steps[axis] }
            });
            let [u, v] = steps.map(|step| self.point(at + step) - (point - miss));
            let (uu, uv, vv, along) = (
                u.dot(&u),
                u.dot(&v),
                v.dot(&v),
                [u.dot(&miss), v.dot(&miss)],
            );
            let both = (steps[0] * (vv * along[0] - uv * along[1])
                + steps[1] * (uu * along[1] - uv * along[0]))
                / (uu * vv - uv * uv);
            // Along a rim, or from a pole, only one parameter can move.
            let moves = [
                both,
                both / 4.0,
                steps[0] * along[0] / uu,
                steps[1] * along[1] / vv,
                both / 32.0,
            ];
            let tried = moves
                .into_iter()
                .filter(|it| it.sum().is_finite())
                .map(|step| {
                    let next = self.within(at + step);
                    (next, point - self.point(next))
                });
            let Some(nearer) = { tried }.find(|(_, left)| left.norm() < 0.999 * miss.norm()) else {
                break;
            };
            (at, miss) = nearer;
        }
        (at, miss.norm())
    }

    fn within(&self, at: Place) -> Place {
        Place::from_fn(|axis, _| match self.periods[axis] > 0.0 {
            true => wrap(at[axis], self.ranges[axis]),
            false => at[axis].max(self.ranges[axis][0]).min(self.ranges[axis][1]),
        })
    }

    /// About `most` places at most, which cover the surface as closely as its stations do.
    pub(super) fn grid(&self, most: usize) -> Vec<Place> {
        let lines = [0, 1].map(|axis| match &self.surface.stations[axis] {
            few if few.len() < 9 => evenly(self.ranges[axis], 8),
            many => many.clone(),
        });
        let mut strides = [1, 1];
        let count = |axis: usize, strides: [usize; 2]| lines[axis].len().div_ceil(strides[axis]);
        while count(0, strides) * count(1, strides) > most {
            strides[usize::from(count(1, strides) > count(0, strides))] += 1;
        }
        let line = |axis: usize| lines[axis].iter().copied().step_by(strides[axis]);
        line(0)
            .flat_map(|u| line(1).map(move |v| Place::new(u, v)))
            .collect()
    }
}

/// The place with this `value` on one axis, and `other` on the other.
pub(super) fn place(axis: usize, value: f64, other: f64) -> Place {
    match axis {
        0 => Place::new(value, other),
        _ => Place::new(other, value),
    }
}
