//! Rational B-spline (NURBS) curves and surfaces.

use nalgebra::Vector4;
use tangere_engine::math::Vector;

use super::budget::Budget;
use super::context::point;
use super::entity::{Entity, Field};

/// The highest degree that CAD systems write is 25.
const MOST_ORDER: usize = 32;

/// The basis functions along one parameter.
pub(super) struct Basis {
    degree: usize,
    knots: Vec<f64>,
}

impl Basis {
    /// Each knot with how often it stands. `None` unless they suit the degree and the count.
    fn new(degree: f64, count: usize, knots: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        let degree = Some(degree as usize).filter(|it| (1..MOST_ORDER.min(count)).contains(it))?;
        let knots = knots.flat_map(|(knot, times)| std::iter::repeat_n(knot, times as usize));
        let knots = Vec::from_iter(knots.take(count + degree + 2));
        let is_sound = knots.len() == count + degree + 1 && knots.is_sorted();
        (is_sound && knots[count] - knots[degree] > 1e-100).then_some(Self { degree, knots })
    }

    /// For one of the `parameters` of a curve or a surface.
    fn read(
        entity: Entity,
        degree: f64,
        count: usize,
        [axis, parameters]: [usize; 2],
    ) -> Result<Self, String> {
        let shape = ["CURVE", "SURFACE"][parameters - 1];
        let kind = |prefix: &str, suffix: &str| entity.view(&format!("{prefix}_{shape}{suffix}"));
        // Knots at whole numbers, which stand so often at the ends and within.
        let even = |spans: usize, ends: f64, within: f64| {
            let times = |at| if at == 0 || at == spans { ends } else { within };
            Self::new(degree, count, (0..=spans).map(|at| (at as f64, times(at))))
        };
        let whole = (degree as usize).clamp(1, MOST_ORDER);
        let basis = if let Some(listed) = kind("B_SPLINE", "_WITH_KNOTS") {
            let list = |back: usize| -> Result<Vec<f64>, String> {
                let numbers = listed.back(back - axis).items()?.map(Field::number);
                numbers.take(count + MOST_ORDER + 1).collect()
            };
            let (times, knots) = (list(2 * parameters)?, list(parameters)?);
            Self::new(degree, count, knots.into_iter().zip(times))
        } else if kind("QUASI_UNIFORM", "").is_some() {
            even(count.saturating_sub(whole), degree + 1.0, 1.0)
        } else if kind("BEZIER", "").is_some() {
            even(count.saturating_sub(1) / whole, degree + 1.0, degree)
        } else {
            kind("UNIFORM", "").and_then(|_| even(count + whole, 1.0, 1.0))
        };
        basis.ok_or_else(|| entity.malformed())
    }

    fn count(&self) -> usize {
        self.knots.len() - self.degree - 1
    }

    pub(super) fn range(&self) -> [f64; 2] {
        [self.knots[self.degree], self.knots[self.count()]]
    }

    /// Parameters so close together that no turn of the spline can hide between two.
    pub(super) fn stations(&self) -> Vec<f64> {
        let steps = if self.degree == 1 { 1 } else { self.degree + 1 };
        let spans = self.knots[self.degree..=self.count()].windows(2);
        let within = spans.filter(|span| span[0] < span[1]).flat_map(|span| {
            (0..steps).map(move |at| span[0] + (span[1] - span[0]) * at as f64 / steps as f64)
        });
        within.chain([self.range()[1]]).collect()
    }

    /// The first function that is not zero at a parameter, and the values from it on, by the
    /// recurrence of Cox and de Boor. Beyond the range, the last spans go on.
    fn at(&self, parameter: f64) -> (usize, [f64; MOST_ORDER]) {
        let (knots, [low, high]) = (&self.knots, self.range());
        let within = parameter.max(low);
        let span = knots.partition_point(|&knot| knot <= within && knot < high) - 1;
        let mut values = [0.0; MOST_ORDER];
        values[0] = 1.0;
        for degree in 1..=self.degree {
            let mut carried = 0.0;
            for (at, value) in values[..degree].iter_mut().enumerate() {
                let (left, right) = (knots[span + 1 + at - degree], knots[span + 1 + at]);
                let share = *value / (right - left);
                *value = carried + (right - parameter) * share;
                carried = (parameter - left) * share;
            }
            values[degree] = carried;
        }
        (span - self.degree, values)
    }
}

/// A curve, for one basis, or a surface, for two.
pub(super) struct Spline<const N: usize> {
    pub(super) bases: [Basis; N],
    /// Each times its weight, and then that weight. The last parameter runs fastest.
    points: Vec<Vector4<f64>>,
}

/// The record that holds a spline's degrees and points, and where in it they begin.
pub(super) fn spline_record<'a>(entity: Entity<'a>, shape: &str) -> Option<(Entity<'a>, usize)> {
    if entity.is_complex() {
        return Some((entity.view(&format!("B_SPLINE_{shape}"))?, 0));
    }
    let (family, _) = entity.kind().split_once(shape)?;
    let is_spline = ["B_SPLINE_", "BEZIER_", "UNIFORM_", "QUASI_UNIFORM_"].contains(&family);
    is_spline.then_some((entity, 1))
}

fn weighted(
    points: Field,
    weights: Option<Field>,
    budget: &Budget,
) -> Result<Vec<Vector4<f64>>, String> {
    let points = points.items()?;
    budget.spend(50 * points.len())?;
    let weights = weights.map_or(Ok(vec![1.0; points.len()]), Field::numbers)?;
    budget.spend(weights.len())?;
    if weights.len() != points.len() || weights.iter().any(|weight| *weight < 1e-12) {
        return Err("a spline's weights do not suit its points".into());
    }
    let weigh = |(field, weight): (Field, f64)| Ok(point(field)?.push(1.0) * weight);
    points.zip(weights).map(weigh).collect()
}

impl Spline<1> {
    pub(super) fn read((entity, first): (Entity, usize), budget: &Budget) -> Result<Self, String> {
        let weights = entity.view("RATIONAL_B_SPLINE_CURVE").map(|it| it.back(0));
        let points = weighted(entity.at(first + 1), weights, budget)?;
        let basis = Basis::read(entity, entity.at(first).number()?, points.len(), [0, 1])?;
        Ok(Self {
            bases: [basis],
            points,
        })
    }

    pub(super) fn polyline(entity: Entity, budget: &Budget) -> Result<Self, String> {
        let points = weighted(entity.at(1), None, budget)?;
        let last = points.len().saturating_sub(1);
        let knots = (0..=last).map(|at| (at as f64, if at == 0 || at == last { 2.0 } else { 1.0 }));
        let basis = Basis::new(1.0, points.len(), knots).ok_or_else(|| entity.malformed())?;
        Ok(Self {
            bases: [basis],
            points,
        })
    }

    pub(super) fn point(&self, parameter: f64) -> Vector {
        let sum = self.blend(&self.bases[0].at(parameter), 0, 0);
        sum.xyz() / sum.w
    }
}

impl Spline<2> {
    pub(super) fn read((entity, first): (Entity, usize), budget: &Budget) -> Result<Self, String> {
        let weights = entity.view("RATIONAL_B_SPLINE_SURFACE");
        let mut weights = weights.map(|it| it.back(0).items()).transpose()?;
        let rows = entity.at(first + 2).items()?;
        let (count, mut points, mut width) = (rows.len(), Vec::new(), None);
        for row in rows {
            let weights = weights
                .as_mut()
                .map(|it| it.next().ok_or_else(|| entity.malformed()));
            let row = weighted(row, weights.transpose()?, budget)?;
            if row.is_empty() || *width.get_or_insert(row.len()) != row.len() {
                return Err(entity.malformed());
            }
            points.extend(row);
        }
        let basis =
            |axis, count| Basis::read(entity, entity.at(first + axis).number()?, count, [axis, 2]);
        Ok(Self {
            bases: [basis(0, count)?, basis(1, width.unwrap_or(0))?],
            points,
        })
    }

    pub(super) fn point(&self, [u, v]: [f64; 2]) -> Vector {
        let ((first, values), across) = (self.bases[0].at(u), self.bases[1].at(v));
        let rows = values[..=self.bases[0].degree].iter().zip(first..);
        let blend = |(value, row): (&f64, usize)| {
            self.blend(&across, 1, row * self.bases[1].count()) * *value
        };
        let sum: Vector4<f64> = rows.map(blend).sum();
        sum.xyz() / sum.w
    }
}

impl<const N: usize> Spline<N> {
    /// The steps of work for one point.
    pub(super) fn cost(&self) -> usize {
        let orders = self.bases.iter().map(|basis| basis.degree + 1);
        orders.map(|order| 4 + order * order).sum()
    }

    fn blend(
        &self,
        (first, values): &(usize, [f64; MOST_ORDER]),
        axis: usize,
        row: usize,
    ) -> Vector4<f64> {
        let values = &values[..=self.bases[axis].degree];
        (self.points[row + first..].iter().zip(values))
            .map(|(point, value)| point * *value)
            .sum()
    }
}
