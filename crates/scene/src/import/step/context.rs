//! A STEP representation's units, and reading its points, directions and frames.

use tangere_engine::math::{Matrix, Vector};

use super::entity::{Entity, Field};
use crate::import::Units;

/// What one of a representation's own units is worth.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Measures {
    /// `None` if it does not say.
    pub(super) metres: Option<f64>,
    pub(super) radians: f64,
}

impl Measures {
    pub(super) fn of(representation: Entity) -> Result<Self, String> {
        let mut measures = Self {
            metres: None,
            radians: 1.0,
        };
        let context = representation.at(2).entity()?;
        let Some(assigned) = context.view("GLOBAL_UNIT_ASSIGNED_CONTEXT") else {
            return Ok(measures);
        };
        for unit in assigned.back(0).items()?.take(16) {
            let unit = unit.entity()?;
            let base = unit.view("SI_UNIT").and_then(|it| it.back(0).word());
            if unit.view("LENGTH_UNIT").is_some() || base == Some("METRE") {
                measures.metres = Some(worth(unit)?);
            } else if unit.view("PLANE_ANGLE_UNIT").is_some() {
                measures.radians = worth(unit)?;
            }
        }
        Ok(measures)
    }

    /// Its unit of length, in metres. Files that give none are all but always in millimetres.
    pub(super) fn length(self) -> f64 {
        self.metres.unwrap_or(1e-3)
    }

    /// The same by name, or millimetres for a unit that has none here.
    pub(super) fn units(self) -> Units {
        let mut known = Units::NAMES.into_iter().map(|(_, units)| units);
        let found = known.find(|it| (it.to_metres(1.0) / self.length() - 1.0).abs() < 1e-9);
        found.unwrap_or(Units::Millimetres)
    }
}

/// What a unit is worth in the SI's.
fn worth(mut unit: Entity) -> Result<f64, String> {
    let mut factor = 1.0;
    for _ in 0..8 {
        if let Some(metric) = unit.view("SI_UNIT") {
            factor *= match metric.back(1).word() {
                None => 1.0,
                Some("KILO") => 1e3,
                Some("DECI") => 1e-1,
                Some("CENTI") => 1e-2,
                Some("MILLI") => 1e-3,
                Some("MICRO") => 1e-6,
                Some("NANO") => 1e-9,
                Some(_) => break,
            };
            if !(1e-12..1e6).contains(&factor) {
                break;
            }
            return Ok(factor);
        }
        let Some(converted) = unit.view("CONVERSION_BASED_UNIT") else {
            break;
        };
        let measure = converted.back(0).entity()?;
        let measure = measure.view("MEASURE_WITH_UNIT").unwrap_or(measure);
        factor *= measure.at(0).number()?;
        unit = measure.at(1).entity()?;
    }
    Err(format!("the unit #{} is unknown", unit.id))
}

/// A `CARTESIAN_POINT`, or the ratios of a `DIRECTION`.
pub(super) fn point(field: Field) -> Result<Vector, String> {
    let entity = field.entity()?;
    let mut point = Vector::zeros();
    let numbers = entity.back(0).items()?;
    if numbers.len() != 3 {
        return Err(entity.malformed());
    }
    for (coordinate, number) in point.iter_mut().zip(numbers) {
        *coordinate = number.number()?;
    }
    Ok(point)
}

/// A unit vector, which is `default` if it is left out.
pub(super) fn direction(field: Field, default: Vector) -> Result<Vector, String> {
    if !field.is_set() {
        return Ok(default);
    }
    let entity = field.entity()?;
    point(field)?
        .try_normalize(1e-100)
        .ok_or_else(|| entity.malformed())
}

/// An origin, and right-handed unit axes.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) origin: Vector,
    pub(super) axes: Matrix,
}

impl Frame {
    pub(super) fn read(field: Field) -> Result<Self, String> {
        let entity = field.entity()?;
        if !["AXIS2_PLACEMENT_3D", "AXIS1_PLACEMENT"].contains(&entity.kind()) {
            return Err(entity.unsupported());
        }
        let z = direction(entity.at(2), Vector::z())?;
        let x = direction(entity.at(3), Vector::x())?;
        Ok(Self::around(point(entity.at(1))?, z, x))
    }

    /// The frame with this z axis whose x axis is nearest `x`.
    pub(super) fn around(origin: Vector, z: Vector, x: Vector) -> Self {
        let mut choices = [x, Vector::x(), Vector::y()].into_iter();
        let y = choices.find_map(|x| z.cross(&x).try_normalize(1e-9));
        let y = y.unwrap_or_default();
        Self {
            origin,
            axes: Matrix::from_columns(&[y.cross(&z), y, z]),
        }
    }

    pub(super) fn place(&self, local: Vector) -> Vector {
        self.origin + self.axes * local
    }

    pub(super) fn local(&self, point: &Vector) -> Vector {
        self.axes.tr_mul(&(point - self.origin))
    }
}
