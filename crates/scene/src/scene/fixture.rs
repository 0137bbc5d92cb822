//! A `[[fixture]]`: its keys, their checks, and its compiling and saving.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::haptics::fixtures::{
    Effect, Guide, Path, Region, Route, Target, Vibration, Viscosity,
};
use tangere_engine::math::Vector;
use tangere_engine::world::{Edit, KeepOut};

use super::common::{
    AngularDamping, AngularStiffness, Damping, Direction, Force, Length, Names, Point, RotationDef,
    Stiffness, pose,
};
use super::tool::Tool;
use crate::import::TypedTable;
use crate::import::values::{FieldError, Number, Triple, Value, quantities};

quantities! {
    Frequency: 0.1..=400.0, "Hz";
}

const GUIDE_KEYS: &str = "range stiffness damping max_force";
const SNAP_KEYS: &str = "rotation angular_stiffness range stiffness damping max_force";

/// Every place is required, since a forgotten one must not pull a hand to the origin.
pub(super) const FIXTURE_KEYS: TypedTable = TypedTable {
    definition: "FixtureDef",
    noun: "fixture",
    types: &[
        ["point", "position", GUIDE_KEYS],
        ["line", "position direction", GUIDE_KEYS],
        ["plane", "position normal", GUIDE_KEYS],
        ["path", "points", GUIDE_KEYS],
        ["route", "points rotations lever", GUIDE_KEYS],
        ["snap", "position", SNAP_KEYS],
        ["keep_out", "region", ""],
        ["viscosity", "damping", "region angular_damping"],
        ["vibration", "amplitude frequency", "region direction"],
    ],
};

pub(super) const REGION_KEYS: TypedTable = TypedTable {
    definition: "RegionDef",
    noun: "region",
    types: &[
        ["sphere", "position radius", ""],
        ["capsule", "start end radius", ""],
        ["box", "position size", "rotation"],
        ["half_space", "position normal", ""],
    ],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FixtureType {
    #[default]
    Point,
    Line,
    Plane,
    Path,
    Route,
    Snap,
    KeepOut,
    Viscosity,
    Vibration,
}

/// A force on the hand that comes from no body: a guide, a keep-out region, drag or vibration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FixtureDef {
    /// Unique among the fixtures.
    pub name: String,
    pub r#type: FixtureType,
    /// The tools that it acts on; by default, all.
    pub tools: Option<Names>,
    /// A point of the guide, m.
    pub position: Option<Point>,
    /// The orientation to snap to.
    pub rotation: Option<RotationDef>,
    /// Of a line, or of a vibration, for which it is z by default.
    pub direction: Option<Direction>,
    /// Of a plane.
    pub normal: Option<Direction>,
    /// The corners of a path or a route, m.
    pub points: Option<Vec<Point>>,
    /// The orientation at each point of a route.
    pub rotations: Option<Vec<RotationDef>>,
    /// The distance that a turn of one radian off a route counts as, m.
    pub lever: Option<Number<Length>>,
    /// Beyond it a guide has no force, m; 0.02 by default.
    pub range: Option<Number<Length>>,
    /// N/m; by default, the tool's.
    pub stiffness: Option<Number<Stiffness>>,
    /// N·s/m; for a guide, derived by default.
    pub damping: Option<Number<Damping>>,
    /// N·m/rad; by default, in the tool's proportion to `stiffness`.
    pub angular_stiffness: Option<Number<AngularStiffness>>,
    /// N·m·s/rad; 0 by default.
    pub angular_damping: Option<Number<AngularDamping>>,
    /// The most that a guide pulls, N.
    pub max_force: Option<Number<Force>>,
    /// The peak force of a vibration, N.
    pub amplitude: Option<Number<Force>>,
    /// Hz
    pub frequency: Option<Number<Frequency>>,
    /// What is kept out of, or where drag or vibration acts (by default, everywhere).
    pub region: Option<RegionDef>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum RegionType {
    #[default]
    Sphere,
    Capsule,
    Box,
    HalfSpace,
}

/// A convex part of the world.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { type = \"sphere\", position = [0, 0, 0], radius = 0.01 }")]
pub struct RegionDef {
    pub r#type: RegionType,
    /// The centre of a sphere or a box, or a point on the face of a half-space, m.
    pub position: Option<Point>,
    pub rotation: Option<RotationDef>,
    /// m
    pub radius: Option<Number<Length>>,
    /// The centre of one end of a capsule, m.
    pub start: Option<Point>,
    /// The centre of its other end, m.
    pub end: Option<Point>,
    /// A box's sides, m.
    pub size: Option<Triple<Length>>,
    /// It points out of the half-space.
    pub normal: Option<Direction>,
}

/// A fixture whose keys are checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Fixture {
    pub name: String,
    /// Empty for every tool.
    pub tools: Vec<String>,
    pub effect: Arc<Effect>,
    /// What it is saved as, apart from its tools.
    definition: Arc<FixtureDef>,
}

/// What acts on the tool of this name.
pub fn effects_on(tool: &str, fixtures: &[Fixture]) -> Vec<Arc<Effect>> {
    let acts = |it: &&Fixture| it.tools.is_empty() || it.tools.iter().any(|name| name == tool);
    let acting = fixtures.iter().filter(acts);
    acting.map(|it| it.effect.clone()).collect()
}

/// The edit that gives a world the keep-out regions among these fixtures, and no others.
pub fn keep_out_edit(fixtures: &[Fixture], tools: &[Tool]) -> Edit {
    let keep_out = |fixture: &Fixture| {
        let Effect::KeepOut(region) = *fixture.effect else {
            return None;
        };
        let applies = |tool: &&Tool| fixture.tools.is_empty() || fixture.tools.contains(&tool.name);
        let tools = (tools.iter().filter(applies)).fold(0, |bits, tool| bits | 1 << tool.grip.0);
        Some(KeepOut { region, tools })
    };
    Edit::KeepOuts(fixtures.iter().filter_map(keep_out).collect())
}

impl FixtureDef {
    /// The fixture in a scene that has these tools.
    pub fn compile(&self, tools: &[Tool]) -> Result<Fixture, FieldError> {
        let effect = Arc::new(self.effect()?);
        if self.tools.as_ref().is_some_and(|it| it.0.is_empty()) {
            let message = "`tools` is empty; name some, or leave it out to mean all";
            return Err(FieldError::new("tools", message));
        }
        let known = tools.iter().map(|tool| tool.name.as_str());
        let mut named = Vec::new();
        for (index, name) in self.tools.iter().flat_map(|it| &it.0).enumerate() {
            if !known.clone().any(|it| it == name) {
                return Err(
                    FieldError::unknown("tool", name, known).under(format!("tools.{index}"))
                );
            }
            if !named.contains(name) {
                named.push(name.clone());
            }
        }
        let mut definition = self.clone();
        definition.tools = None;
        Ok(Fixture {
            name: self.name.clone(),
            tools: named,
            effect,
            definition: Arc::new(definition),
        })
    }

    fn effect(&self) -> Result<Effect, FieldError> {
        let missing = |key| FieldError::missing("fixture", key);
        let vector = |key, given: Option<Vector>| given.ok_or_else(|| missing(key));
        let number = |key, given: Option<f64>| given.ok_or_else(|| missing(key));
        let position = || vector("position", self.position.plain());
        let region = self.region.as_ref().map(RegionDef::compile).transpose();
        let region = region.map_err(|it| it.under("region"))?;
        let guide = |target| {
            Effect::Guide(Guide {
                target,
                range: self.range.plain().unwrap_or(Guide::DEFAULT_RANGE),
                stiffness: self.stiffness.plain(),
                damping: self.damping.plain(),
                max_force: self.max_force.plain(),
            })
        };
        Ok(match self.r#type {
            FixtureType::Point => guide(Target::Point(position()?)),
            FixtureType::Line => guide(Target::Line {
                point: position()?,
                direction: vector("direction", self.direction.plain())?,
            }),
            FixtureType::Plane => guide(Target::Plane {
                point: position()?,
                normal: vector("normal", self.normal.plain())?,
            }),
            FixtureType::Path => {
                let points = self.points.as_ref().ok_or_else(|| missing("points"))?;
                guide(Target::Path(path(points)?))
            }
            FixtureType::Route => {
                let points = self.points.as_ref().ok_or_else(|| missing("points"))?;
                let rotations = self
                    .rotations
                    .as_ref()
                    .ok_or_else(|| missing("rotations"))?;
                guide(Target::Route(route(
                    points,
                    rotations,
                    number("lever", self.lever.plain())?,
                )?))
            }
            FixtureType::Snap => guide(Target::Pose {
                pose: position().and(pose(self.position, self.rotation))?,
                angular_stiffness: self.angular_stiffness.plain(),
            }),
            FixtureType::KeepOut => Effect::KeepOut(region.ok_or_else(|| missing("region"))?),
            FixtureType::Viscosity => Effect::Viscosity(Viscosity {
                region,
                damping: number("damping", self.damping.plain())?,
                angular_damping: self.angular_damping.plain().unwrap_or(0.0),
            }),
            FixtureType::Vibration => Effect::Vibration(Vibration {
                region,
                amplitude: number("amplitude", self.amplitude.plain())?,
                frequency: number("frequency", self.frequency.plain())?,
                direction: self.direction.plain().unwrap_or(Vector::z()),
            }),
        })
    }

    /// The table that loads as `fixture`.
    pub fn of(fixture: &Fixture) -> Self {
        Self {
            tools: (!fixture.tools.is_empty()).then(|| Names(fixture.tools.clone())),
            ..Self::clone(&fixture.definition)
        }
    }
}

fn route(points: &[Point], rotations: &[RotationDef], lever: f64) -> Result<Route, FieldError> {
    check_count(points)?;
    if rotations.len() != points.len() {
        return Err(FieldError::expected(
            "rotations",
            format!("one for each of the {} points", points.len()),
        ));
    }
    let poses = points
        .iter()
        .zip(rotations)
        .map(|(point, rotation)| pose(Some(*point), Some(*rotation)));
    let poses = poses
        .collect::<Result<_, _>>()
        .map_err(|it| FieldError::new("rotations", it.message))?;
    Route::new(poses, lever)
        .ok_or_else(|| FieldError::new("points", "a route needs two different poses; add another"))
}

fn check_count(points: &[Point]) -> Result<(), FieldError> {
    let (count, most) = (points.len(), Path::MAX_POINTS);
    if count > most {
        let message = format!("the path has {count} points, and the limit is {most}; thin it out");
        return Err(FieldError::over_limit("points", message));
    }
    Ok(())
}

fn path(points: &[Point]) -> Result<Path, FieldError> {
    check_count(points)?;
    Path::new(points.iter().map(Value::plain).collect())
        .ok_or_else(|| FieldError::new("points", "a path needs two different points; add another"))
}

impl RegionDef {
    fn compile(&self) -> Result<Region, FieldError> {
        let missing = |key| FieldError::missing("region", key);
        let vector = |key, given: Option<Vector>| given.ok_or_else(|| missing(key));
        let position = || vector("position", self.position.plain());
        let radius = || self.radius.plain().ok_or_else(|| missing("radius"));
        Ok(match self.r#type {
            RegionType::Sphere => Region::Sphere {
                centre: position()?,
                radius: radius()?,
            },
            RegionType::Capsule => Region::Capsule {
                ends: [
                    vector("start", self.start.plain())?,
                    vector("end", self.end.plain())?,
                ],
                radius: radius()?,
            },
            RegionType::Box => Region::Box {
                pose: position().and(pose(self.position, self.rotation))?,
                size: vector("size", self.size.plain())?,
            },
            RegionType::HalfSpace => Region::HalfSpace {
                point: position()?,
                normal: vector("normal", self.normal.plain())?,
            },
        })
    }
}
