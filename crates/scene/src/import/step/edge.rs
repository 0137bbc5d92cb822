//! Samples STEP edges into polylines. Both faces of an edge use the same one, so no crack opens.

use std::f64::consts::TAU;

use tangere_engine::math::Vector;

use super::budget::Budget;
use super::context::point;
use super::curve::{Curve, evenly, gap_to_chord};
use super::entity::{Entity, Field};
use super::settings::Settings;

/// The place of a `VERTEX_POINT`.
pub(super) fn vertex(field: Field) -> Result<Vector, String> {
    point(field.entity()?.at(1))
}

/// The longer half-axis of an `EDGE_CURVE` that lies on a circle or an ellipse.
pub(super) fn radius(edge: Entity, settings: Settings) -> Option<f64> {
    match Curve::read(edge.at(3), settings).ok()?.0 {
        Curve::Ellipse(_, [a, b]) => Some(a.max(b)),
        _ => None,
    }
}

/// How closely an edge is followed.
#[derive(Clone, Copy)]
pub(super) struct Sampling {
    /// Of the whole circle or ellipse, if it lies on one.
    pub(super) sides: Option<f64>,
    /// How far its chords may stray.
    pub(super) sag: f64,
    /// Each step about halves the chords.
    pub(super) fineness: u32,
}

/// The points of an `EDGE_CURVE` from start to end.
pub(super) fn chain(
    edge: Entity,
    Sampling {
        sides,
        sag,
        fineness,
    }: Sampling,
    settings: Settings,
) -> Result<Vec<Vector>, String> {
    let budget = settings.budget;
    if edge.kind() != "EDGE_CURVE" {
        return Err(edge.unsupported());
    }
    let ends = [vertex(edge.at(1))?, vertex(edge.at(2))?];
    let (curve, agrees) = Curve::read(edge.at(3), settings)?;
    let [from, to] = span(&curve, &ends, edge.at(4).flag()? == agrees, budget)?;
    let finer = f64::from(1 << fineness);
    let mut points = match (&curve, sides) {
        (Curve::Line(..), _) => {
            let shares = evenly([0.0, 1.0], 1 << fineness).into_iter();
            shares.map(|share| ends[0].lerp(&ends[1], share)).collect()
        }
        (_, Some(sides)) => {
            let step = TAU / sides / finer;
            let steps = ((to - from).abs() / step - 1e-6).ceil().max(2.0);
            budget.expect(2.0 * steps)?;
            Vec::from_iter(
                evenly([from, to], steps as usize)
                    .into_iter()
                    .map(|at| curve.point(at)),
            )
        }
        _ => {
            let stations = curve.stations_between([from, to]);
            budget.spend(stations.len() * curve.cost())?;
            let rough = Vec::from_iter(stations.iter().map(|&at| curve.point(at)));
            let length: f64 = rough.windows(2).map(|it| (it[1] - it[0]).norm()).sum();
            let sag = sag.min(length / 1000.0).max(sag / 1000.0) / (finer * finer);
            let fine = follow(&stations, sag / 8.0, curve.cost(), budget, |at| {
                curve.point(at)
            })?;
            thin(
                &Vec::from_iter(fine.into_iter().map(|it| it.1)),
                sag * 7.0 / 8.0,
                budget,
            )?
        }
    };
    budget.hold(points.len() / 4)?;
    let last = points.len() - 1;
    [points[0], points[last]] = ends;
    Ok(points)
}

/// The parameters at which an edge begins and ends.
fn span(
    curve: &Curve,
    ends: &[Vector; 2],
    is_forward: bool,
    budget: &Budget,
) -> Result<[f64; 2], String> {
    let found = [
        curve.locate(&ends[0], budget)?,
        curve.locate(&ends[1], budget)?,
    ];
    Ok(
        match curve
            .range()
            .filter(|_| ends[0] == ends[1] && !curve.is_closed())
        {
            Some([low, high]) if is_forward => [low, high],
            Some([low, high]) => [high, low],
            None => curve.span(found, is_forward),
        },
    )
}

/// Halves the steps between stations until no chord strays by more than `sag` at its middle.
pub(super) fn follow(
    stations: &[f64],
    sag: f64,
    cost: usize,
    budget: &Budget,
    path: impl Fn(f64) -> Vector,
) -> Result<Vec<(f64, Vector)>, String> {
    let mut ahead = Vec::from_iter(stations.iter().rev().map(|&at| (at, path(at), 0)));
    let mut done = Vec::from_iter(ahead.pop().map(|(at, point, _)| (at, point)));
    while let (Some(&(from, start)), Some((to, end, depth))) = (done.last(), ahead.pop()) {
        budget.spend(cost + 20)?;
        budget.expect(done.len() as f64)?;
        let (between, middle) = ((from + to) / 2.0, path((from + to) / 2.0));
        if depth < 24 && gap_to_chord(&middle, &[start, end]) > sag {
            ahead.extend([(to, end, depth + 1), (between, middle, depth + 1)]);
        } else {
            done.push((to, end));
        }
    }
    Ok(done)
}

/// Leaves out each point that the chords of the others pass within `sag` of.
fn thin(points: &[Vector], sag: f64, budget: &Budget) -> Result<Vec<Vector>, String> {
    // Even a straight spline keeps a few points, for the surface beside it may twist.
    let longest = points.len().div_ceil(4).min(64);
    let (mut kept, mut from) = (vec![points[0]], 0);
    for to in 2..points.len() {
        budget.spend(4 * (to - from))?;
        let strays = |point| gap_to_chord(point, &[points[from], points[to]]) > sag;
        if to - from > longest || points[from + 1..to].iter().any(strays) {
            from = to - 1;
            kept.push(points[from]);
        }
    }
    kept.extend(points.last());
    Ok(kept)
}
