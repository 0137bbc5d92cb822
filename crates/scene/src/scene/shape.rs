//! The `shape` of a body: its keys, and the checks that make it a sound solid.

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::{Extrusion, Gear, MOST_SIDES, Part, Primitive, Revolution, Thread};
use tangere_engine::math::{REACH, Vector};

use super::common::{Coordinate, LEAST_LENGTH, Length, Point, RotationDef, pose};
use crate::import::TypedTable;
use crate::import::values::{FieldError, ListOr, Number, Quantity, Value, quantities};

const PLANE_SIZE: f64 = 20.0;
const MOST_POINTS: usize = 10_000;
const MOST_PARTS: usize = 10_000;
/// The sides of a sphere or a capsule that must be made of triangles.
const ROUND_SIDES: usize = 64;

quantities! {
    /// A length that may be zero.
    Extent: 0.0..=REACH, "m";
    Sides: 3.0..=MOST_SIDES as f64, "", whole;
    Teeth: 10.0..=400.0, "", whole;
    Copies: 1.0..=MOST_PARTS as f64, "", whole;
}

pub(super) const SHAPE_KEYS: TypedTable = TypedTable {
    definition: "ShapeDef",
    noun: "shape",
    types: &[
        ["box", "size", ""],
        ["sphere", "radius", ""],
        ["capsule", "radius length", ""],
        ["cylinder", "radius length", ""],
        ["plane", "", "size"],
        ["revolve", "profile", "sides"],
        ["extrude", "outline length", "holes"],
        ["gear", "teeth module length", "bore backlash"],
        ["bolt", "diameter pitch length", "sides"],
        ["nut", "diameter pitch length", "sides width clearance"],
        ["group", "parts", ""],
    ],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ShapeType {
    #[default]
    Box,
    Sphere,
    Capsule,
    Cylinder,
    Plane,
    Revolve,
    Extrude,
    Gear,
    Bolt,
    Nut,
    Group,
}

/// The corners of a closed outline, in order around it, m.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a list of points, such as [[0, 0], [0.01, 0], [0, 0.01]]")]
pub struct Outline(pub Vec<[Number<Coordinate>; 2]>);

/// A generated surface, in metres. It is centred on its origin, and its axis is z.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { type = \"sphere\", radius = 0.01 }")]
pub struct ShapeDef {
    pub r#type: ShapeType,
    /// A box's sides along x, y and z, or a plane's one side (20 by default), m.
    pub size: Option<ListOr<Number<Length>, Number<Length>>>,
    /// m. A sphere with a radius of 0 collides with nothing.
    pub radius: Option<Number<Extent>>,
    /// Along z, m. A capsule's is between the centres of its ends.
    pub length: Option<Number<Length>>,
    /// Points of [radius, z], to be turned about z.
    pub profile: Option<Outline>,
    /// The sides of a circle; at least 12 for a thread. By default, enough for the skin.
    pub sides: Option<Number<Sides>>,
    /// Points of [x, y], to be drawn along z.
    pub outline: Option<Outline>,
    /// Outlines to cut out of `outline`.
    pub holes: Option<Vec<Outline>>,
    /// The number of a gear's teeth.
    pub teeth: Option<Number<Teeth>>,
    /// A gear's pitch diameter over its teeth, m.
    pub module: Option<Number<Length>>,
    /// The diameter of a gear's hole, m; none by default.
    pub bore: Option<Number<Extent>>,
    /// Thins each tooth, m. At most 40% of the module, and 5% by default.
    pub backlash: Option<Number<Extent>>,
    /// Across the crests of a bolt's thread, m.
    pub diameter: Option<Number<Length>>,
    /// Of a thread, m. At most half the diameter.
    pub pitch: Option<Number<Length>>,
    /// Across a nut's flats, m; 1.5 diameters by default.
    pub width: Option<Number<Length>>,
    /// Between a nut and its bolt, m. At most 40% of the pitch, and 10% by default.
    pub clearance: Option<Number<Extent>>,
    /// A group's shapes: any but spheres and capsules.
    pub parts: Option<Vec<ShapeDef>>,
    /// For a part of a group: its place in the group, m.
    pub position: Option<Point>,
    /// For a part of a group.
    pub rotation: Option<RotationDef>,
    /// For a part of a group: how many copies stand in a row.
    pub count: Option<Number<Copies>>,
    /// For a part of a group: from one copy to the next, m.
    pub step: Option<Point>,
}

impl ShapeDef {
    pub fn new(r#type: ShapeType) -> Self {
        Self {
            r#type,
            ..Self::default()
        }
    }

    pub(super) fn compile(&self) -> Result<Primitive, FieldError> {
        let of_parts = [
            ("position", self.position.is_some()),
            ("rotation", self.rotation.is_some()),
            ("count", self.count.is_some()),
            ("step", self.step.is_some()),
        ];
        if let Some((key, _)) = of_parts.into_iter().find(|it| it.1) {
            let message = format!("`{key}` is for a part of a `group`; remove it from the shape");
            return Err(FieldError::new(key, message));
        }
        self.primitive()
    }

    fn primitive(&self) -> Result<Primitive, FieldError> {
        let radius = |least| need("radius", self.radius)?.within("radius", least..=REACH);
        Ok(match self.r#type {
            ShapeType::Box => match need("size", self.size.as_ref())? {
                ListOr::List(sides) if sides.len() == 3 => Primitive::Box {
                    size: std::array::from_fn(|axis| sides[axis].plain()),
                },
                _ => {
                    return Err(FieldError::expected(
                        "size",
                        "3 numbers in square brackets, with decimal points",
                    ));
                }
            },
            ShapeType::Sphere => Primitive::Sphere {
                radius: radius(0.0)?,
            },
            ShapeType::Capsule => Primitive::Capsule {
                radius: radius(LEAST_LENGTH)?,
                length: self.length()?,
            },
            ShapeType::Cylinder => Primitive::Cylinder {
                radius: radius(LEAST_LENGTH)?,
                length: self.length()?,
            },
            ShapeType::Plane => match self.size {
                None => Primitive::Plane { size: PLANE_SIZE },
                Some(ListOr::Other(side)) => Primitive::Plane { size: side.plain() },
                Some(_) => return Err(FieldError::expected("size", Length::BOUNDS)),
            },
            ShapeType::Revolve => Primitive::Revolve(self.revolution()?),
            ShapeType::Extrude => Primitive::Extrude(self.extrusion()?),
            ShapeType::Gear => Primitive::Gear(self.gear()?),
            ShapeType::Bolt => Primitive::Bolt(self.thread()?),
            ShapeType::Nut => self.nut()?,
            ShapeType::Group => self.group()?,
        })
    }

    fn length(&self) -> Result<f64, FieldError> {
        need("length", self.length.plain())
    }

    fn sides(&self, fewest: f64) -> Result<Option<usize>, FieldError> {
        let sides = self
            .sides
            .map(|it| it.within("sides", fewest..=MOST_SIDES as f64));
        Ok(sides.transpose()?.map(|it| it as usize))
    }

    fn revolution(&self) -> Result<Revolution, FieldError> {
        let section = Extrusion {
            outline: need("profile", self.profile.as_ref())?.corners("profile")?,
            holes: Vec::new(),
            length: 1.0,
        };
        if section.outline.iter().any(|[radius, _]| *radius < 0.0) {
            let wanted = "a list of [radius, z] points with no negative radius";
            return Err(FieldError::expected("profile", wanted));
        }
        if !section.is_simple() {
            let message = "the `profile` crosses itself or encloses nothing; list its points in order around it";
            return Err(FieldError::new("profile", message));
        }
        Ok(Revolution {
            profile: section.outline,
            sides: self.sides(3.0)?,
        })
    }

    fn extrusion(&self) -> Result<Extrusion, FieldError> {
        let holes = self.holes.iter().flatten().map(|it| it.corners("holes"));
        let extrusion = Extrusion {
            outline: need("outline", self.outline.as_ref())?.corners("outline")?,
            holes: holes.collect::<Result<_, _>>()?,
            length: self.length()?,
        };
        if extrusion.holes.iter().map(Vec::len).sum::<usize>() > MOST_POINTS {
            let message = format!("the `holes` have over {MOST_POINTS} points; use a mesh file");
            return Err(FieldError::over_limit("holes", message));
        }
        if !extrusion.is_simple() {
            let message = "the `outline` crosses itself or a hole, or encloses nothing; \
                list its points in order around it, and keep the holes apart and inside it";
            return Err(FieldError::new("outline", message));
        }
        Ok(extrusion)
    }

    fn gear(&self) -> Result<Gear, FieldError> {
        let module = need("module", self.module.plain())?;
        let backlash = self
            .backlash
            .map(|it| it.within("backlash", 0.0..=0.4 * module));
        let gear = Gear {
            teeth: need("teeth", self.teeth.plain())? as usize,
            module,
            length: self.length()?,
            bore: 0.0,
            backlash: backlash.unwrap_or(Ok(0.05 * module))?,
        };
        let within_the_roots = 0.0..=1.9 * gear.root_radius();
        let bore = (self.bore.unwrap_or_default()).within("bore", within_the_roots)?;
        Ok(Gear { bore, ..gear })
    }

    fn thread(&self) -> Result<Thread, FieldError> {
        let diameter = need("diameter", self.diameter.plain())?;
        Ok(Thread {
            diameter,
            pitch: need("pitch", self.pitch)?.within("pitch", LEAST_LENGTH..=diameter / 2.0)?,
            length: self.length()?,
            sides: self.sides(12.0)?,
        })
    }

    fn nut(&self) -> Result<Primitive, FieldError> {
        let thread = self.thread()?;
        let clearance = (self.clearance).map(|it| it.within("clearance", 0.0..=0.4 * thread.pitch));
        let clearance = clearance.unwrap_or(Ok(0.1 * thread.pitch))?;
        let around_the_thread = 1.01 * (thread.diameter + 2.0 * clearance)..=REACH;
        let width = self.width.map(|it| it.within("width", around_the_thread));
        let width = width.unwrap_or(Ok(1.5 * thread.diameter))?;
        Ok(Primitive::Nut {
            thread,
            width,
            clearance,
        })
    }

    fn group(&self) -> Result<Primitive, FieldError> {
        let parts = need("parts", self.parts.as_ref())?;
        if !(1..=MOST_PARTS).contains(&parts.len()) {
            let wanted = format!("a list of 1 to {MOST_PARTS} shapes");
            return Err(FieldError::expected("parts", wanted));
        }
        let part = |(index, part): (usize, &Self)| {
            part.part().map_err(|it| it.under(format!("parts.{index}")))
        };
        let parts = parts
            .iter()
            .enumerate()
            .map(part)
            .collect::<Result<_, _>>()?;
        Ok(Primitive::Group { parts })
    }

    fn part(&self) -> Result<Part, FieldError> {
        if matches!(self.r#type, ShapeType::Sphere | ShapeType::Capsule)
            && self.radius.plain() != Some(0.0)
        {
            let message =
                "a group cannot hold a sphere or a capsule; use `revolve`, or a body of its own";
            return Err(FieldError::new("", message));
        }
        let count = self.count.plain().unwrap_or(1.0);
        let step = need(
            "step",
            self.step.plain().or((count == 1.0).then(Vector::zeros)),
        )?;
        if step.amax() > REACH / count {
            let wanted = format!(
                "at most {} m along each axis for {count} copies",
                REACH / count
            );
            return Err(FieldError::expected("step", wanted));
        }
        Ok(Part {
            shape: self.primitive()?,
            pose: pose(self.position, self.rotation)?,
            count: count as usize,
            step: step.into(),
        })
    }
}

fn need<T>(key: &str, value: Option<T>) -> Result<T, FieldError> {
    value.ok_or_else(|| FieldError::missing("shape", key))
}

impl Outline {
    fn corners(&self, key: &str) -> Result<Vec<[f64; 2]>, FieldError> {
        if !(3..=MOST_POINTS).contains(&self.0.len()) {
            let message = format!(
                "an outline in `{key}` has {} points; give it 3 to {MOST_POINTS}",
                self.0.len()
            );
            return Err(FieldError::new(key, message));
        }
        Ok(self.0.iter().map(|it| it.map(|it| it.plain())).collect())
    }
}

/// The same shape with no rounding: a sphere or a capsule becomes a solid of revolution.
pub(super) fn faceted(primitive: &Primitive) -> Primitive {
    let (radius, length) = match *primitive {
        Primitive::Sphere { radius } => (radius, 0.0),
        Primitive::Capsule { radius, length } => (radius, length),
        _ => return primitive.clone(),
    };
    let quarter = (0..=ROUND_SIDES / 4).map(|side| {
        let (sine, cosine) = (std::f64::consts::TAU * side as f64 / ROUND_SIDES as f64).sin_cos();
        [radius * sine, radius * cosine + length / 2.0]
    });
    let lower = quarter.clone().rev().map(|[out, up]| [out, -up]);
    let mut profile = Vec::from_iter(quarter.chain(lower));
    profile.dedup_by(|a, b| (a[1] - b[1]).abs() < 1e-9 * radius);
    let sides = Some(ROUND_SIDES);
    Primitive::Revolve(Revolution { profile, sides })
}
