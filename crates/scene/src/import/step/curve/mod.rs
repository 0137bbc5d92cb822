//! STEP curves: reading them, evaluating them, and locating points on them.

mod composite;

use std::f64::consts::TAU;

use tangere_engine::math::Vector;

use self::composite::Segment;
use super::budget::Budget;
use super::context::{Frame, direction, point};
use super::entity::{Entity, Field};
use super::settings::Settings;
use super::spline::{Spline, spline_record};

pub(super) enum Curve {
    /// A point, and a unit vector.
    Line(Vector, Vector),
    Ellipse(Frame, [f64; 2]),
    Hyperbola(Frame, [f64; 2]),
    /// With its focal distance.
    Parabola(Frame, f64),
    /// With whether it ends where it begins.
    Spline(Spline<1>, bool),
    /// The same. Its parameter gains 1 along each segment.
    Composite(Vec<Segment>, bool),
}

impl Curve {
    /// Gives the whole curve, whatever trims it, and whether its parameter runs the same way.
    pub(super) fn read(field: Field, settings: Settings) -> Result<(Self, bool), String> {
        let (entity, agrees) = Self::basis(field.entity()?)?;
        let curve = match composite::is_composite(entity) {
            true => Self::Composite(composite::segments(entity, settings, 0)?, false).closing(),
            false => Self::simple(entity, settings.budget)?,
        };
        Ok((curve, agrees))
    }

    /// What a curve trims or lays on a surface, and whether the two run the same way.
    pub(super) fn basis(mut entity: Entity<'_>) -> Result<(Entity<'_>, bool), String> {
        let mut agrees = true;
        for _ in 0..8 {
            if let Some(on_surface) = entity.view("SURFACE_CURVE").filter(|it| it.is_complex()) {
                entity = on_surface.at(0).entity()?;
            }
            match entity.kind() {
                "TRIMMED_CURVE" => agrees ^= !entity.at(4).flag()?,
                "SURFACE_CURVE" | "SEAM_CURVE" | "INTERSECTION_CURVE" => {}
                _ => break,
            }
            entity = entity.at(1).entity()?;
        }
        Ok((entity, agrees))
    }

    /// Reads any curve but a composite one.
    pub(super) fn simple(entity: Entity, budget: &Budget) -> Result<Self, String> {
        let frame = || Frame::read(entity.at(1));
        let curve = match entity.kind() {
            "LINE" => Self::Line(point(entity.at(1))?, heading(entity.at(2))?),
            "CIRCLE" => Self::Ellipse(frame()?, [length(entity, 2)?; 2]),
            "ELLIPSE" => Self::Ellipse(frame()?, [length(entity, 2)?, length(entity, 3)?]),
            "HYPERBOLA" => Self::Hyperbola(frame()?, [length(entity, 2)?, length(entity, 3)?]),
            "PARABOLA" => Self::Parabola(frame()?, entity.at(2).number()?),
            "POLYLINE" => Self::Spline(Spline::polyline(entity, budget)?, false),
            _ => {
                let record = spline_record(entity, "CURVE").ok_or_else(|| entity.unsupported())?;
                Self::Spline(Spline::<1>::read(record, budget)?, false)
            }
        };
        Ok(curve.closing())
    }

    /// Notes whether it ends where it begins.
    fn closing(mut self) -> Self {
        let [low, high] = self.range().unwrap_or_default();
        let [whole, third, most] = [1.0, 0.3, 0.6]
            .map(|share| (self.point(low + (high - low) * share) - self.point(low)).norm());
        if let Self::Spline(_, is_closed) | Self::Composite(_, is_closed) = &mut self {
            *is_closed = whole <= 1e-4 * third.max(most);
        }
        self
    }

    /// Of its parameter, unless it is endless.
    pub(super) fn range(&self) -> Option<[f64; 2]> {
        match self {
            Self::Ellipse(..) => Some([0.0, TAU]),
            Self::Spline(spline, _) => Some(spline.bases[0].range()),
            Self::Composite(segments, _) => Some([0.0, segments.len() as f64]),
            _ => None,
        }
    }

    /// The way between two parameters. On a closed curve it goes forward or back, by up to a turn.
    pub(super) fn span(&self, [from, to]: [f64; 2], is_forward: bool) -> [f64; 2] {
        let Some([low, high]) = self.range().filter(|_| self.is_closed()) else {
            return [from, to];
        };
        let (period, sign) = (high - low, if is_forward { 1.0 } else { -1.0 });
        let turn = (sign * (to - from)).rem_euclid(period);
        let from = wrap(from, [low, high]);
        [
            from,
            from + sign * if turn < 1e-9 * period { period } else { turn },
        ]
    }

    /// The stations along a span, and its ends.
    pub(super) fn stations_between(&self, [from, to]: [f64; 2]) -> Vec<f64> {
        let Some([low, high]) = self.range() else {
            return evenly([from, to], 8);
        };
        let turns: &[f64] = if self.is_closed() {
            &[-1.0, 0.0, 1.0]
        } else {
            &[0.0]
        };
        let own = self.stations(0.0);
        let all =
            (turns.iter()).flat_map(|turn| own.iter().map(move |at| at + turn * (high - low)));
        let mut stations =
            Vec::from_iter(all.filter(|at| from.min(to) < *at && *at < from.max(to)));
        if to < from {
            stations.reverse();
        }
        [&[from], &stations[..], &[to]].concat()
    }

    pub(super) fn point(&self, at: f64) -> Vector {
        let flat = |frame: &Frame, x, y| frame.place(Vector::new(x, y, 0.0));
        match self {
            Self::Line(origin, heading) => origin + heading * at,
            Self::Ellipse(frame, [a, b]) => flat(frame, a * at.cos(), b * at.sin()),
            Self::Hyperbola(frame, [a, b]) => flat(frame, a * at.cosh(), b * at.sinh()),
            Self::Parabola(frame, focus) => flat(frame, focus * at * at, 2.0 * focus * at),
            Self::Spline(spline, true) => spline.point(wrap(at, spline.bases[0].range())),
            Self::Spline(spline, false) => spline.point(at),
            Self::Composite(segments, is_closed) => {
                let count = segments.len();
                let at = if *is_closed {
                    wrap(at, [0.0, count as f64])
                } else {
                    at
                };
                let index = (at as usize).min(count - 1);
                let (curve, [from, to]) = &segments[index];
                curve.point(from + (to - from) * (at - index as f64))
            }
        }
    }

    /// The steps of work for one point.
    pub(super) fn cost(&self) -> usize {
        match self {
            Self::Spline(spline, _) => spline.cost(),
            Self::Composite(..) => 40,
            _ => 8,
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(
            self,
            Self::Ellipse(..) | Self::Spline(_, true) | Self::Composite(_, true)
        )
    }

    /// Parameters from end to end, between which it turns little. An endless curve is followed
    /// until it is `reach` from the origin.
    pub(super) fn stations(&self, reach: f64) -> Vec<f64> {
        let both_ways = |end: f64| evenly([-end, end], 64);
        match self {
            Self::Line(origin, _) => evenly([-1.0, 1.0].map(|it| it * (reach + origin.norm())), 1),
            Self::Ellipse(..) => evenly([0.0, TAU], 32),
            Self::Hyperbola(frame, [_, b]) => {
                both_ways(((reach + frame.origin.norm()) / b).asinh())
            }
            Self::Parabola(frame, focus) => {
                both_ways(((reach + frame.origin.norm()) / focus.abs()).sqrt())
            }
            Self::Spline(spline, _) => spline.bases[0].stations(),
            Self::Composite(segments, _) => {
                let each = segments
                    .iter()
                    .enumerate()
                    .flat_map(|(index, (curve, span))| {
                        let shares = curve.stations_between(*span).into_iter();
                        let shares = shares.map(|at| (at - span[0]) / (span[1] - span[0]));
                        shares
                            .filter(|it| *it < 1.0)
                            .map(move |it| index as f64 + it)
                    });
                let mut stations =
                    Vec::from_iter([0.0].into_iter().chain(each).chain([segments.len() as f64]));
                stations.dedup();
                stations
            }
        }
    }

    /// The parameter of a point on the curve.
    pub(super) fn locate(&self, point: &Vector, budget: &Budget) -> Result<f64, String> {
        Ok(match self {
            Self::Line(origin, heading) => (point - origin).dot(heading),
            Self::Ellipse(frame, [a, b]) => {
                (frame.local(point).y / b).atan2(frame.local(point).x / a)
            }
            Self::Hyperbola(frame, [_, b]) => (frame.local(point).y / b).asinh(),
            Self::Parabola(frame, focus) => frame.local(point).y / (2.0 * focus),
            Self::Spline(..) | Self::Composite(..) => {
                let stations = self.stations(0.0);
                budget.spend((2 * stations.len() + 400) * self.cost())?;
                let gap = |at: f64| (self.point(at) - point).norm();
                let mut spans = Vec::from_iter(stations.windows(2).map(|span| {
                    let ends = [span[0], span[1]];
                    (gap_to_chord(point, &ends.map(|at| self.point(at))), ends)
                }));
                spans.sort_by(|a, b| a.0.total_cmp(&b.0));
                // The nearest chord need not be that of the nearest arc.
                let found = spans
                    .iter()
                    .take(4)
                    .map(|(_, ends)| least_within(*ends, gap));
                found
                    .min_by(|a, b| gap(*a).total_cmp(&gap(*b)))
                    .unwrap_or_default()
            }
        })
    }
}

/// The unit vector along a `VECTOR`.
pub(super) fn heading(field: Field) -> Result<Vector, String> {
    direction(field.entity()?.at(1), Vector::z())
}

pub(super) fn length(entity: Entity, index: usize) -> Result<f64, String> {
    let length = Some(entity.at(index).number()?).filter(|length| *length > 1e-12);
    length.ok_or_else(|| entity.malformed())
}

/// The ends of a range, and what divides it into equal steps.
pub(super) fn evenly([low, high]: [f64; 2], steps: usize) -> Vec<f64> {
    let within = (0..steps).map(|step| low + (high - low) * step as f64 / steps as f64);
    within.chain([high]).collect()
}

/// Brings a periodic parameter into its range.
pub(super) fn wrap(at: f64, [low, high]: [f64; 2]) -> f64 {
    match (low..=high).contains(&at) {
        true => at,
        false => low + (at - low).rem_euclid(high - low),
    }
}

pub(super) fn gap_to_chord(point: &Vector, [from, to]: &[Vector; 2]) -> f64 {
    let share = (point - from).dot(&(to - from)) / (to - from).norm_squared().max(1e-300);
    (point - from.lerp(to, share.clamp(0.0, 1.0))).norm()
}

/// Where a function with one valley is least.
fn least_within([mut low, mut high]: [f64; 2], value: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..48 {
        let [left, right] = [0.49, 0.51].map(|share| low + (high - low) * share);
        match value(left) < value(right) {
            true => high = right,
            false => low = left,
        }
    }
    (low + high) / 2.0
}
