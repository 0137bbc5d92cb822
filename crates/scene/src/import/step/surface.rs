//! STEP surfaces: reading the part that a face lies on.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use tangere_engine::math::Vector;

use super::context::Frame;
use super::curve::{Curve, evenly, gap_to_chord, heading, length};
use super::entity::{Entity, Field};
use super::settings::Settings;
use super::spline::{Spline, spline_record};

/// A surface's two parameters, u and v. Its normal is the cross product of its slopes along them.
pub(super) type Place = nalgebra::Vector2<f64>;

pub(super) enum Shape {
    Plane(Frame),
    /// With the radius at v = 0, and the sine and cosine of its half-angle. A cylinder's is zero.
    Cone(Frame, f64, (f64, f64)),
    /// With the major and minor radii. A sphere's major radius is zero, and a spindle's negative.
    Torus(Frame, f64, f64),
    Extrusion(Curve, Vector),
    Revolution(Curve, Frame),
    Spline(Spline<2>),
}

pub(super) struct Surface {
    pub(super) shape: Shape,
    /// How far along its normal the surface lies from its shape.
    pub(super) offset: f64,
    /// Whether the file's normal is the opposite of the shape's.
    pub(super) is_reversed: bool,
    /// Along u and along v, parameters from end to end between which it turns little.
    pub(super) stations: [Vec<f64>; 2],
}

impl Surface {
    /// Reads the part of a surface that suits a face with these points on its `border`.
    pub(super) fn read(
        field: Field,
        border: &[Vector],
        settings: Settings,
    ) -> Result<Self, String> {
        let (mut entity, mut offset, mut is_reversed) = (field.entity()?, 0.0, false);
        for _ in 0..8 {
            match entity.kind() {
                "OFFSET_SURFACE" => offset += entity.at(2).number()? * sign(is_reversed),
                "RECTANGULAR_TRIMMED_SURFACE" => {
                    is_reversed ^= entity.at(6).flag()? != entity.at(7).flag()?
                }
                _ => break,
            }
            entity = entity.at(1).entity()?;
        }
        let (shape, agrees) = read_shape(entity, border, settings)?;
        Ok(Self {
            stations: stations(&shape, border),
            shape,
            offset: offset * sign(!agrees),
            is_reversed: is_reversed == agrees,
        })
    }
}

fn sign(is_negative: bool) -> f64 {
    if is_negative { -1.0 } else { 1.0 }
}

/// With whether its normal agrees with the file's.
fn read_shape(
    entity: Entity,
    border: &[Vector],
    settings: Settings,
) -> Result<(Shape, bool), String> {
    let frame = || Frame::read(entity.at(1));
    let shape = match entity.kind() {
        "PLANE" => Shape::Plane(frame()?),
        "CYLINDRICAL_SURFACE" => Shape::Cone(frame()?, length(entity, 2)?, (0.0, 1.0)),
        "CONICAL_SURFACE" => {
            let (frame, radius) = (frame()?, entity.at(2).number()?);
            let (sine, cosine) = (entity.at(3).number()? * settings.radians).sin_cos();
            let at = |point: &Vector| radius * cosine + frame.local(point).z * sine;
            // Beyond its apex, a cone is the mirror image of another.
            let beyond = border.iter().map(at).sum::<f64>() * cosine < 0.0;
            let side = sign(beyond);
            return Ok((
                Shape::Cone(frame, radius * side, (sine * side, cosine)),
                !beyond,
            ));
        }
        "SPHERICAL_SURFACE" => {
            Shape::Torus(clear_of_poles(frame()?, border), 0.0, length(entity, 2)?)
        }
        "TOROIDAL_SURFACE" | "DEGENERATE_TOROIDAL_SURFACE" => {
            let (frame, major, minor) =
                (frame()?, entity.at(2).number()?.abs(), length(entity, 3)?);
            // A torus that crosses its axis has an outer sheet and an inner one.
            let misfit = |major: f64| -> f64 {
                let local = border.iter().map(|point| frame.local(point));
                local
                    .map(|it| ((it.xy().norm() - major).hypot(it.z) - minor).abs())
                    .sum()
            };
            let (inner, outer) = (misfit(-major), misfit(major));
            let is_inner = match (inner - outer).abs() < 1e-4 * minor {
                true => entity.at(4).word() == Some("F"),
                false => inner < outer,
            };
            let is_inner = is_inner && major < minor;
            // The file's parameters reach the inner sheet inside out, unless its radius is negative.
            let agrees = !is_inner || entity.at(2).number()? < 0.0;
            return Ok((Shape::Torus(frame, major * sign(is_inner), minor), agrees));
        }
        "SURFACE_OF_LINEAR_EXTRUSION" => {
            let (curve, agrees) = Curve::read(entity.at(1), settings)?;
            return Ok((Shape::Extrusion(curve, heading(entity.at(2))?), agrees));
        }
        "SURFACE_OF_REVOLUTION" => {
            let (curve, agrees) = Curve::read(entity.at(1), settings)?;
            return Ok((Shape::Revolution(curve, Frame::read(entity.at(2))?), agrees));
        }
        _ => {
            let record = spline_record(entity, "SURFACE").ok_or_else(|| entity.unsupported())?;
            Shape::Spline(Spline::<2>::read(record, settings.budget)?)
        }
    };
    Ok((shape, true))
}

/// A sphere's poles may be put anywhere, and an edge that passes near one is hard to follow.
fn clear_of_poles(frame: Frame, border: &[Vector]) -> Frame {
    const CHOICES: usize = 48;
    let axes = (0..CHOICES).map(|choice| {
        // A spiral that covers half a sphere evenly.
        let (height, turn) = (
            1.0 - choice as f64 / CHOICES as f64,
            2.399963 * choice as f64,
        );
        let radius = (1.0 - height * height).sqrt();
        let axis = frame.axes * Vector::new(radius * turn.cos(), radius * turn.sin(), height);
        let heights = border
            .iter()
            .map(|point| (point - frame.origin).dot(&axis).abs());
        (heights.fold(0.0, f64::max), axis)
    });
    let best = axes.min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(frame, |(_, axis)| {
        Frame::around(frame.origin, axis, frame.axes.column(0).into())
    })
}

fn stations(shape: &Shape, border: &[Vector]) -> [Vec<f64>; 2] {
    let reach = 2.0 * border.iter().map(Vector::norm).fold(1e-9, f64::max);
    let both_ways = |origin: &Vector| [-1.0, 1.0].map(|it| it * (reach + origin.norm()));
    let round = evenly([0.0, TAU], 32);
    match shape {
        Shape::Plane(frame) => [(); 2].map(|()| both_ways(&frame.origin).to_vec()),
        Shape::Cone(frame, radius, (sine, _)) => {
            let mut ends = both_ways(&frame.origin).map(|end| end + end.signum() * radius.abs());
            if *sine != 0.0 {
                let (apex, length) = (-radius / sine, ends[1] - ends[0]);
                if apex.abs() < length {
                    ends = if *sine > 0.0 {
                        [apex, length]
                    } else {
                        [-length, apex]
                    };
                }
            }
            [round, ends.to_vec()]
        }
        Shape::Torus(_, major, minor) => {
            let end = if *major == 0.0 {
                FRAC_PI_2
            } else {
                (-major / minor).max(-1.0).acos()
            };
            [round, evenly([-end.min(PI), end.min(PI)], 16)]
        }
        Shape::Extrusion(curve, heading) => {
            let along = curve.stations(reach);
            let heights = |points: &mut dyn Iterator<Item = Vector>| {
                let heights = points.map(|point| point.dot(heading));
                heights.fold([f64::MAX, f64::MIN], |[low, high], it| {
                    [low.min(it), high.max(it)]
                })
            };
            let [low, high] = heights(&mut border.iter().copied());
            let [least, most] = heights(&mut along.iter().map(|&at| curve.point(at)));
            let spare = (high - low + most - least) / 4.0;
            [along, vec![low - most - spare, high - least + spare]]
        }
        Shape::Revolution(curve, frame) => [
            round,
            one_side(curve, frame, border, reach + 2.0 * frame.origin.norm()),
        ],
        Shape::Spline(spline) => spline.bases.each_ref().map(|basis| basis.stations()),
    }
}

/// The stations of a revolved curve. A line or an ellipse that crosses the axis is cut there, and
/// the side that sweeps the face is kept.
fn one_side(curve: &Curve, frame: &Frame, border: &[Vector], reach: f64) -> Vec<f64> {
    let whole = curve.stations(reach);
    let local = |at: f64| frame.local(&curve.point(at));
    let (crossings, ends) = match curve {
        Curve::Line(..) => {
            let (start, step) = (local(0.0).xy(), (local(1.0) - local(0.0)).xy());
            let at = -start.dot(&step) / step.norm_squared();
            (vec![whole[0], at, whole[1]], 1..2)
        }
        Curve::Ellipse(..) => {
            // Its distance from the axis, within its own plane, is `middle + a cos + b sin`.
            let points = [0.0, FRAC_PI_2, PI].map(|at| local(at).xy());
            let outward =
                (points.iter()).fold(points[0], |a, b| if b.norm() > a.norm() { *b } else { a });
            let [start, quarter, half] = points.map(|point| point.dot(&outward));
            let middle = (start + half) / 2.0;
            let (a, b) = (start - middle, quarter - middle);
            let (peak, width) = (b.atan2(a), (-middle / a.hypot(b)).acos());
            (vec![peak - width, peak + width, peak - width + TAU], 0..3)
        }
        _ => return whole,
    };
    let on_axis = |&at: &f64| local(at).xy().norm() < 1e-7 * reach;
    if !crossings.is_sorted() || !crossings[ends].iter().all(on_axis) {
        return whole;
    }
    let misfit = |side: &[f64]| -> f64 {
        let outline = |it: Vector| Vector::new(it.xy().norm(), it.z, 0.0);
        let profile = Vec::from_iter(side.iter().map(|&at| outline(local(at))));
        let gap = |point: &Vector| {
            let point = outline(frame.local(point));
            let gaps = profile
                .windows(2)
                .map(|it| gap_to_chord(&point, &[it[0], it[1]]));
            gaps.fold(f64::MAX, f64::min)
        };
        border.iter().step_by(border.len() / 32 + 1).map(gap).sum()
    };
    let [first, second] = [0, 1].map(|at| evenly([crossings[at], crossings[at + 1]], 32));
    if misfit(&first) < misfit(&second) {
        first
    } else {
        second
    }
}
