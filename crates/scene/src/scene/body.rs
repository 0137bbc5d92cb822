//! A `[[body]]`: its keys, their checks, and its compiling and saving.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::{MassProperties, Primitive};
use tangere_engine::math::{Matrix, Pose, REACH, Twist, Vector, Wrench};
use tangere_engine::world::{BodyId, BodyModel, Drive, Edit, Material, Motion};

use super::common::{Friction, Point, RotationDef, Share, check_name, pose, saved};
use super::shape::ShapeDef;
use super::surface::{Geometry, MeshSource, Source};
use super::visual::Visual;
use crate::import::values::{
    FieldError, ListOr, Number, Triple, Value, Word, Words, file_path, quantities,
};
use crate::import::{CHORD_TOLERANCES, Problem, Units, Up, quoted};

pub(super) const DENSITY_OF_WATER: f64 = 1000.0;
/// In m/s or rad/s.
const FASTEST: f64 = 1e4;
pub(super) const DEEPEST_BRANCH: usize = 64;

quantities! {
    ChordTolerance: CHORD_TOLERANCES[0]..=CHORD_TOLERANCES[1], "m";
    Speed: -FASTEST..=FASTEST, "m/s";
    Spin: -FASTEST..=FASTEST, "rad/s";
    Load: -1e9..=1e9, "N or N·m";
    Duration: 0.0..=1e6, "s";
    Mass: 1e-12..=1e9, "kg";
    Density: 1e-3..=1e9, "kg/m³";
    Moment: -1e12..=1e12, "kg·m²";
}

impl Words for Motion {
    const WORDS: &[&str] = &["static", "dynamic", "kinematic"];
    const VALUES: &[Self] = &[Self::Static, Self::Dynamic, Self::Kinematic];
}

impl Words for Up {
    const WORDS: &[&str] = &["x", "y", "z"];
    const VALUES: &[Self] = &[Self::X, Self::Y, Self::Z];
}

impl Words for Units {
    const WORDS: &[&str] = &["m", "cm", "mm", "um", "in", "ft"];
    const VALUES: &[Self] = &[
        Self::Metres,
        Self::Centimetres,
        Self::Millimetres,
        Self::Micrometres,
        Self::Inches,
        Self::Feet,
    ];
}

/// A rigid body, from a `mesh` or a `shape`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BodyDef {
    /// Unique among the bodies.
    pub name: String,
    /// A mesh file, relative to this one.
    pub mesh: Option<String>,
    /// The parts of the mesh file to join, by name, sub-assembly or pattern; by default, all.
    pub part: Option<ListOr<String, String>>,
    /// The mesh's unit; by default, what its file declares, or else m.
    pub units: Option<Word<Units>>,
    /// The mesh's axis that is turned to z; by default, what its file declares, or else z.
    pub up: Option<Word<Up>>,
    /// The point of the mesh that becomes the body's origin: m, with z up.
    pub origin: Option<Point>,
    /// How far triangles may stray from a STEP file's curved faces, m; by default, fine enough for fits.
    pub chord_tolerance: Option<Number<ChordTolerance>>,
    pub shape: Option<ShapeDef>,
    /// What moves it: nothing, forces, or its velocity whatever the load.
    #[serde(default)]
    pub motion: Word<Motion>,
    /// m
    pub position: Option<Point>,
    pub rotation: Option<RotationDef>,
    /// Of the centre of mass, in world axes, m/s.
    pub velocity: Option<Triple<Speed>>,
    /// In world axes, rad/s.
    pub angular_velocity: Option<Triple<Spin>>,
    /// A lasting load on a dynamic body's centre of mass, in world axes, N.
    pub force: Option<Triple<Load>>,
    /// Likewise, N·m.
    pub torque: Option<Triple<Load>>,
    pub target: Option<TargetDef>,
    /// Whether a dynamic body stays where it is left until a hand takes it. Let go close to its
    /// `home`, it settles there.
    pub stays: Option<bool>,
    pub home: Option<HomeDef>,
    /// kg, instead of `density`.
    pub mass: Option<Number<Mass>>,
    /// kg/m³, instead of `mass`; by default the scene's, or 1000.
    pub density: Option<Number<Density>>,
    /// In the body's frame, m. It goes with `mass`.
    pub centre_of_mass: Option<Point>,
    /// [xx, yy, zz, xy, xz, yz] about the centre of mass, kg·m². It goes with `mass`.
    pub inertia: Option<[Number<Moment>; 6]>,
    /// The coefficient while sliding; by default the scene's, or 0. A pair uses the geometric mean.
    pub friction: Option<Number<Friction>>,
    /// The coefficient to overcome before sliding; at least `friction`, which is its default.
    pub static_friction: Option<Number<Friction>>,
    /// 0 by default. A pair uses the smaller.
    pub restitution: Option<Number<Share>>,
    /// The sub-assemblies that hold it in the product tree, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branch: Vec<String>,
    /// How a frontend draws it, such as "#c08040".
    pub colour: Option<String>,
}

/// Where a kinematic body goes at a steady rate, and stops.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { position = [0, 0, 0.1], seconds = 2 }")]
pub struct TargetDef {
    /// m; by default, the body's own.
    position: Option<Point>,
    /// By default, the body's own.
    rotation: Option<RotationDef>,
    /// How long it takes.
    seconds: Number<Duration>,
}

/// Where a body that `stays` belongs, if that is not where it starts.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { position = [0, 0, 0.1] }")]
pub struct HomeDef {
    /// m; by default, the body's own.
    position: Option<Point>,
    /// By default, the body's own.
    rotation: Option<RotationDef>,
}

impl BodyDef {
    /// Checks the keys. A `mesh` is relative to `folder`, and is not yet read.
    pub fn compile(&self, folder: &Path, line: Option<usize>) -> Result<Body, FieldError> {
        let (source, motion) = (self.source(folder)?, self.motion.0);
        if motion != Motion::Static && matches!(source, Source::Shape(Primitive::Plane { .. }, _)) {
            let message = "a plane is always static; use a box for a moving slab";
            return Err(FieldError::new("motion", message));
        }
        let velocity = Twist {
            linear: self.velocity.plain().unwrap_or_default(),
            angular: self.angular_velocity.plain().unwrap_or_default(),
        };
        check_velocity(motion, &velocity)?;
        for (key, is_given, needed) in [
            ("force", self.force.is_some(), Motion::Dynamic),
            ("torque", self.torque.is_some(), Motion::Dynamic),
            ("target", self.target.is_some(), Motion::Kinematic),
            ("stays", self.stays == Some(true), Motion::Dynamic),
        ] {
            if is_given && motion != needed {
                let needed = Motion::WORDS[needed as usize];
                let message = format!("`{key}` is for a {needed} body; remove it, or set `motion`");
                return Err(FieldError::new(key, message));
            }
        }
        let target = |it: TargetDef| {
            let end = pose(it.position.or(self.position), it.rotation.or(self.rotation));
            Ok((end.map_err(|it| it.under("target"))?, it.seconds.plain()))
        };
        Ok(Body {
            name: self.name.clone(),
            line,
            source,
            motion,
            pose: pose(self.position, self.rotation)?,
            velocity,
            load: Wrench {
                force: self.force.plain().unwrap_or_default(),
                torque: self.torque.plain().unwrap_or_default(),
            },
            target: self.target.map(target).transpose()?,
            home: self.home()?,
            branch: self.branch()?,
            colour: self.colour.as_deref().map(colour).transpose()?,
            visuals: Vec::new(),
            weight: self.weight()?,
            material: material(self.friction, self.static_friction, self.restitution)?,
        })
    }

    fn branch(&self) -> Result<Vec<String>, FieldError> {
        if self.branch.len() > DEEPEST_BRANCH {
            return Err(FieldError::expected(
                "branch",
                format!("at most {DEEPEST_BRANCH} names"),
            ));
        }
        let checked = self.branch.iter().try_for_each(|it| check_name(it));
        checked.map_err(|cause| FieldError::new("branch", cause))?;
        Ok(self.branch.clone())
    }

    fn home(&self) -> Result<Option<Pose>, FieldError> {
        let (position, rotation) = match (self.stays, self.home) {
            (Some(true), Some(home)) => (home.position, home.rotation),
            (Some(true), None) => (None, None),
            (_, None) => return Ok(None),
            (_, Some(_)) => {
                let message = "`home` is for a body that stays; add `stays = true`, or remove it";
                return Err(FieldError::new("home", message));
            }
        };
        let home = pose(position.or(self.position), rotation.or(self.rotation));
        home.map(Some).map_err(|it| it.under("home"))
    }

    fn source(&self, folder: &Path) -> Result<Source, FieldError> {
        let mesh_keys = [
            ("units", self.units.is_some()),
            ("up", self.up.is_some()),
            ("part", self.part.is_some()),
            ("origin", self.origin.is_some()),
            ("chord_tolerance", self.chord_tolerance.is_some()),
        ];
        Ok(
            match source("body", &self.mesh, &self.shape, &mesh_keys, folder)? {
                Source::File(file) => Source::File(MeshSource {
                    path: file.path,
                    units: self.units.map(|it| it.0),
                    up: self.up.map(|it| it.0),
                    parts: part_names(self.part.as_ref())?,
                    solid: None,
                    origin: self.origin.plain().unwrap_or_default(),
                    chord_tolerance: self.chord_tolerance.plain(),
                }),
                shape => shape,
            },
        )
    }

    /// The same, with a scene's defaults for what it leaves out.
    pub(super) fn or_defaults(
        &self,
        friction: Option<Number<Friction>>,
        density: Option<Number<Density>>,
    ) -> Self {
        Self {
            friction: self.friction.or(friction),
            density: self.density.or(density.filter(|_| self.mass.is_none())),
            ..self.clone()
        }
    }

    fn weight(&self) -> Result<Weight, FieldError> {
        let centre = self.centre_of_mass.plain();
        let needs_mass =
            |key| FieldError::new(key, format!("`{key}` goes with a `mass`; give one"));
        match (self.mass.plain(), self.density.plain(), self.inertia) {
            (Some(_), Some(_), _) => Err(FieldError::new(
                "density",
                "this body has both a `mass` and a `density`; remove one",
            )),
            (None, ..) if centre.is_some() => Err(needs_mass("centre_of_mass")),
            (None, _, Some(_)) => Err(needs_mass("inertia")),
            (None, density, None) => Ok(Weight::Density(density.unwrap_or(DENSITY_OF_WATER))),
            (Some(mass), None, None) => {
                Ok(centre.map_or(Weight::Mass(mass), |it| Weight::Centred(mass, it)))
            }
            (Some(mass), None, Some(inertia)) => {
                let [xx, yy, zz, xy, xz, yz] = inertia.map(|it| it.plain());
                let spread = MassProperties {
                    mass,
                    centre: centre.unwrap_or_default(),
                    inertia: Matrix::new(xx, xy, xz, xy, yy, yz, xz, yz, zz),
                };
                let wanted = "[xx, yy, zz, xy, xz, yz] of a real body, with no principal moment above the sum of the others";
                let weight = spread.is_possible().then_some(Weight::Spread(spread));
                weight.ok_or_else(|| FieldError::expected("inertia", wanted))
            }
        }
    }

    /// The table that loads as `body`. One from a file needs the name of a `mesh` in metres.
    pub fn of(body: &Body, mesh: Option<String>) -> Self {
        let (mass, density, centre, inertia) = match body.weight {
            Weight::Mass(mass) => (Some(mass), None, None, None),
            Weight::Density(density) => (None, Some(density), None, None),
            Weight::Centred(mass, centre) => (Some(mass), None, Some(centre), None),
            Weight::Spread(it) => (Some(it.mass), None, Some(it.centre), Some(it.inertia)),
        };
        let inertia = inertia.map(|it| [it.m11, it.m22, it.m33, it.m12, it.m13, it.m23]);
        // A violent load can take a body past what a file may say, within one tick.
        let within = |vector: Vector, most: f64| vector.map(|it| it.clamp(-most, most));
        let home = body.home.filter(|_| body.motion == Motion::Dynamic);
        let load = |part: Vector| saved(part).filter(|_| part != Vector::zeros());
        Self {
            name: body.name.clone(),
            units: mesh.as_ref().map(|_| Word(Units::Metres)),
            mesh,
            shape: match &body.source {
                Source::Shape(_, shape) => Some(ShapeDef::clone(shape)),
                Source::File(_) => None,
            },
            motion: Word(body.motion),
            position: saved(within(body.pose.translation.vector, REACH)),
            rotation: Some(body.pose.rotation.into()),
            velocity: saved(within(body.velocity.linear, FASTEST)),
            angular_velocity: saved(within(body.velocity.angular, FASTEST)),
            force: load(body.load.force),
            torque: load(body.load.torque),
            target: body.target.map(|(end, seconds)| TargetDef {
                position: saved(end.translation.vector),
                rotation: Some(end.rotation.into()),
                seconds: Number::unchecked(seconds.max(0.0)),
            }),
            branch: body.branch.clone(),
            colour: body.css_colour(),
            stays: home.map(|_| true),
            home: home.filter(|it| *it != body.pose).map(|it| HomeDef {
                position: saved(it.translation.vector),
                rotation: Some(it.rotation.into()),
            }),
            mass: Value::unchecked(mass),
            density: Value::unchecked(density),
            centre_of_mass: Value::unchecked(centre),
            inertia: inertia.map(|it| it.map(Number::unchecked)),
            friction: saved(body.material.friction),
            static_friction: saved(body.material.static_friction),
            restitution: saved(body.material.restitution),
            ..Self::default()
        }
    }
}

fn colour(text: &str) -> Result<[u8; 3], FieldError> {
    let digits = text
        .strip_prefix('#')
        .filter(|it| it.len() == 6 && it.chars().all(|it| it.is_ascii_hexdigit()));
    let number = digits.and_then(|it| u32::from_str_radix(it, 16).ok());
    let [_, levels @ ..] = number
        .ok_or_else(|| {
            FieldError::expected(
                "colour",
                "six hexadecimal digits after a #, such as \"#c08040\"",
            )
        })?
        .to_be_bytes();
    Ok(levels)
}

/// What the key `part` lists, in order of name.
pub(super) fn part_names(part: Option<&ListOr<String, String>>) -> Result<Vec<String>, FieldError> {
    let mut names = match part.cloned() {
        None => return Ok(Vec::new()),
        Some(ListOr::Other(name)) => vec![name],
        Some(ListOr::List(names)) => names,
    };
    names.sort_unstable();
    if let Some(twice) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        let message = format!("{} is listed twice; remove one", quoted(&twice[0]));
        return Err(FieldError::new("part", message));
    }
    if names.is_empty() {
        let wanted = "a name, or a list of names such as [\"lid\", \"hinge\"]";
        return Err(FieldError::expected("part", wanted));
    }
    Ok(names)
}

/// The one of `mesh` and `shape` that a table gives. `mesh_keys` says which of the keys that need
/// a mesh it has.
pub(super) fn source(
    noun: &str,
    mesh: &Option<String>,
    shape: &Option<ShapeDef>,
    mesh_keys: &[(&str, bool)],
    folder: &Path,
) -> Result<Source, FieldError> {
    let refuse = |key: &str, message: String| Err(FieldError::new(key, message));
    match (mesh, shape, mesh_keys.iter().find(|it| it.1)) {
        (Some(mesh), None, _) => Ok(Source::File(MeshSource::at(file_path(
            "mesh", mesh, folder,
        )?))),
        (None, Some(shape), None) => {
            let primitive = shape.compile().map_err(|it| it.under("shape"))?;
            Ok(Source::Shape(primitive, Arc::new(shape.clone())))
        }
        (None, Some(_), Some((key, _))) => refuse(
            key,
            format!("`{key}` is for a `mesh`; remove it, and give the `shape` in metres"),
        ),
        (Some(_), Some(_), _) => refuse(
            "shape",
            format!("this {noun} has both a `mesh` and a `shape`; remove one"),
        ),
        (None, None, _) => {
            let examples =
                "`mesh = \"part.stl\"` or `shape = { type = \"sphere\", radius = 0.01 }`";
            refuse("", format!("this {noun} has no surface; add {examples}"))
        }
    }
}

/// Refuses to give a static body a velocity.
pub fn check_velocity(motion: Motion, velocity: &Twist) -> Result<(), FieldError> {
    for (key, part) in [
        ("velocity", velocity.linear),
        ("angular_velocity", velocity.angular),
    ] {
        if motion == Motion::Static && part != Vector::zeros() {
            let remedy = "leave it out, or set `motion` to \"dynamic\" or \"kinematic\"";
            return Err(FieldError::new(
                key,
                format!("a static body has no `{key}`; {remedy}"),
            ));
        }
    }
    Ok(())
}

/// The material that the keys of these names give.
pub fn material(
    friction: Option<Number<Friction>>,
    static_friction: Option<Number<Friction>>,
    restitution: Option<Number<Share>>,
) -> Result<Material, FieldError> {
    let friction = friction.plain().unwrap_or(0.0);
    let static_friction = static_friction.plain().unwrap_or(friction);
    if static_friction < friction {
        let wanted = format!("at least `friction`, which is {friction}");
        return Err(FieldError::expected("static_friction", wanted));
    }
    Ok(Material {
        friction,
        static_friction,
        restitution: restitution.plain().unwrap_or(0.0),
    })
}

/// The slot of the body of this name, given the bodies in order of name.
pub(super) fn slot_named(name: &str, bodies: &[Body]) -> Result<BodyId, FieldError> {
    let found = bodies.binary_search_by(|body| body.name.as_str().cmp(name));
    let known = bodies.iter().map(|body| body.name.as_str());
    found
        .map(BodyId)
        .map_err(|_| FieldError::unknown("body", name, known))
}

/// A body whose keys are checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub name: String,
    /// Where its table begins, if it came from a file.
    pub line: Option<usize>,
    pub source: Source,
    pub motion: Motion,
    pub pose: Pose,
    pub velocity: Twist,
    pub load: Wrench,
    /// Where a kinematic body is going, and in how many seconds.
    pub target: Option<(Pose, f64)>,
    /// Where a body that stays where it is left belongs.
    pub home: Option<Pose>,
    pub weight: Weight,
    pub material: Material,
    pub branch: Vec<String>,
    /// In sRGB.
    pub colour: Option<[u8; 3]>,
    /// What is drawn in place of its surface, if anything.
    pub visuals: Vec<Visual>,
}

/// How heavy a body is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weight {
    Mass(f64),
    Density(f64),
    /// A mass and its centre, with the inertia that the surface gives.
    Centred(f64, Vector),
    Spread(MassProperties),
}

impl Body {
    /// Describes a body that arrived already compiled, and so has no source to read again.
    pub fn of_model(name: &str, model: &BodyModel) -> Self {
        Self {
            name: name.to_owned(),
            line: None,
            source: Source::File(MeshSource::default()),
            motion: model.motion,
            pose: model.pose,
            velocity: model.velocity,
            load: Wrench::default(),
            target: None,
            home: model.home,
            branch: Vec::new(),
            colour: None,
            visuals: Vec::new(),
            weight: Weight::Mass(model.mass.mass),
            material: model.material,
        }
    }

    pub fn is_plane(&self) -> bool {
        matches!(self.source, Source::Shape(Primitive::Plane { .. }, _))
    }

    pub fn css_colour(&self) -> Option<String> {
        self.colour
            .map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}"))
    }

    /// What a world must be told of the body in slot `id`, beyond its model.
    pub(super) fn edits(&self, id: BodyId) -> impl Iterator<Item = Edit> {
        let load = (self.load != Wrench::default()).then_some(Edit::Load(id, self.load));
        let drive =
            (self.target).map(|(end, seconds)| Edit::Drive(id, Drive::Target(end, seconds)));
        load.into_iter().chain(drive)
    }

    /// An error about this body, at its line.
    pub(super) fn blame(&self, cause: &str) -> Problem {
        Problem {
            line: self.line,
            message: format!("body {}: {cause}", quoted(&self.name)),
        }
    }

    /// The body as it enters a world, given the geometry of its source.
    pub fn compile(&self, geometry: &Geometry) -> BodyModel {
        let unit = if self.motion == Motion::Static {
            // Nothing reads a fixed body's mass.
            MassProperties::principal(1.0, Vector::repeat(1.0))
        } else {
            geometry.unit_mass()
        };
        BodyModel {
            shape: Arc::clone(&geometry.shape),
            motion: self.motion,
            pose: self.pose,
            velocity: self.velocity,
            mass: match self.weight {
                Weight::Mass(mass) => unit.with_mass(mass),
                Weight::Density(density) => unit.with_mass(density * unit.mass),
                Weight::Centred(mass, centre) => MassProperties {
                    centre,
                    ..unit.with_mass(mass)
                },
                Weight::Spread(spread) => spread,
            },
            material: self.material,
            home: self.home.filter(|_| self.motion == Motion::Dynamic),
        }
    }
}
