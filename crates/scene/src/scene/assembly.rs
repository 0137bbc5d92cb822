//! An `[[assembly]]`: a body for each part of a mesh file.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::math::{Pose, Vector, pose};
use tangere_engine::world::{MAX_BODIES, Motion};

use super::body::{Body, BodyDef, ChordTolerance, DEEPEST_BRANCH, Density, Mass, part_names};
use super::common::{self, Friction, Point, RotationDef, Share, check_name};
use super::library::Library;
use super::surface::{MeshSource, Source, joined};
use crate::import::values::{FieldError, ListOr, Number, Value, Word, file_path};
use crate::import::{MeshFile, MeshPart, Units, Up, quoted};

/// A body for each part of a mesh file, where the file places it.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct AssemblyDef {
    /// A mesh file, relative to this one.
    mesh: String,
    /// The parts to take, by name, sub-assembly or pattern; by default, all.
    part: Option<ListOr<String, String>>,
    /// Put before the name of each body.
    prefix: Option<String>,
    /// The file's unit; by default, what it declares, or else m.
    units: Option<Word<Units>>,
    /// The file's axis that is turned to z; by default, what it declares, or else z.
    up: Option<Word<Up>>,
    /// How far triangles may stray from a STEP file's curved faces, m.
    chord_tolerance: Option<Number<ChordTolerance>>,
    /// Of the file's origin, m.
    position: Option<Point>,
    rotation: Option<RotationDef>,
    /// Of each body; static by default.
    motion: Option<Word<Motion>>,
    /// Whether each dynamic body stays where it is left until a hand takes it.
    stays: Option<bool>,
    /// kg/m³
    density: Option<Number<Density>>,
    friction: Option<Number<Friction>>,
    static_friction: Option<Number<Friction>>,
    restitution: Option<Number<Share>>,
    /// Parts that differ from the rest. Where two give one key, the later holds.
    #[serde(default)]
    except: Vec<ExceptionDef>,
}

/// Keys for some parts of an assembly.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ExceptionDef {
    /// A name, a sub-assembly or a pattern, or a list of them.
    part: ListOr<String, String>,
    /// Joins the parts as one body of this name.
    name: Option<String>,
    /// Whether the parts are left out of the scene.
    omit: Option<bool>,
    motion: Option<Word<Motion>>,
    stays: Option<bool>,
    /// Of each body, kg, instead of `density`.
    mass: Option<Number<Mass>>,
    /// kg/m³, instead of `mass`.
    density: Option<Number<Density>>,
    friction: Option<Number<Friction>>,
    static_friction: Option<Number<Friction>>,
    restitution: Option<Number<Share>>,
}

impl ExceptionDef {
    fn apply(&self, body: &mut BodyDef) {
        body.motion = self.motion.unwrap_or(body.motion);
        body.stays = self.stays.or(body.stays);
        if self.mass.is_some() || self.density.is_some() {
            (body.mass, body.density) = (self.mass, self.density);
        }
        body.friction = self.friction.or(body.friction);
        body.static_friction = self.static_friction.or(body.static_friction);
        body.restitution = self.restitution.or(body.restitution);
    }
}

/// What becomes one body: its parts, and the exceptions that name any of them.
#[derive(Default)]
struct Member {
    parts: Vec<usize>,
    exceptions: Vec<usize>,
}

impl AssemblyDef {
    /// Reads the file into the `library`. `complete` adds the scene's defaults to a body's keys.
    pub(super) fn compile(
        &self,
        (folder, line): (&Path, usize),
        library: &mut Library,
        complete: impl Fn(&BodyDef) -> BodyDef,
    ) -> Result<Vec<Body>, FieldError> {
        let source = MeshSource {
            units: self.units.map(|it| it.0),
            up: self.up.map(|it| it.0),
            chord_tolerance: self.chord_tolerance.plain(),
            ..MeshSource::at(file_path("mesh", &self.mesh, folder)?)
        };
        let placement = common::pose(self.position, self.rotation)?;
        let file = (library.assembly(&source)).map_err(|cause| FieldError::new("mesh", cause))?;
        let (turn, metres) = source.axes(file);
        let middle = |[low, high]: [Vector; 2]| turn * (low + high) / 2.0 * metres;

        let (mut bodies, mut firsts) = (Vec::new(), HashMap::new());
        for (name, Member { parts, exceptions }) in self.members(file, metres)? {
            let mut source = source.clone();
            let mut frame = Pose::identity();
            if let [only] = parts[..] {
                let (placed, solid) = file.parts[only].unplaced();
                let same = (
                    Arc::as_ptr(solid.shared()),
                    solid.linear().map(f64::to_bits),
                );
                source.solid = Some(*firsts.entry(same).or_insert(only));
                source.origin = middle(solid.bounds());
                let position = turn * placed.translation.vector * metres;
                frame = pose(position, turn * placed.rotation * turn.inverse());
            } else {
                source.parts = parts
                    .iter()
                    .map(|&at| file.parts[at].name.clone())
                    .collect();
                let bounds = parts.iter().map(|&at| file.parts[at].bounds());
                source.origin = bounds.reduce(joined).map(middle).unwrap_or_default();
            }
            let mut keys = self.keys(format!("{}{name}", self.prefix.as_deref().unwrap_or("")));
            check_name(&keys.name).map_err(|cause| FieldError::new("prefix", cause))?;
            (exceptions.iter()).for_each(|&at| self.except[at].apply(&mut keys));
            keys.stays = keys.stays.filter(|_| keys.motion.0 == Motion::Dynamic);
            let body = complete(&keys).compile(folder, Some(line));
            let body = body.map_err(|error| match exceptions.last() {
                Some(last) => error.under(format!("except.{last}")),
                None => error,
            })?;
            let drawn = placement * frame * pose(source.origin, Default::default());
            bodies.push(Body {
                pose: drawn,
                home: body.home.map(|_| drawn),
                branch: branch(parts.iter().map(|&at| &file.parts[at])),
                colour: file.parts[parts[0]].colour,
                source: Source::File(source),
                ..body
            });
        }
        Ok(bodies)
    }

    fn keys(&self, name: String) -> BodyDef {
        BodyDef {
            name,
            mesh: Some(self.mesh.clone()),
            motion: self.motion.unwrap_or_default(),
            stays: self.stays,
            density: self.density,
            friction: self.friction,
            static_friction: self.static_friction,
            restitution: self.restitution,
            ..BodyDef::default()
        }
    }

    /// By name. A unit of the file is so many `metres`.
    fn members<'a>(
        &'a self,
        file: &'a MeshFile,
        metres: f64,
    ) -> Result<BTreeMap<&'a str, Member>, FieldError> {
        let select = |part: Option<&ListOr<String, String>>| {
            (file.select(&part_names(part)?)).map_err(|cause| FieldError::new("part", cause))
        };
        let mut exceptions = vec![Vec::new(); file.parts.len()];
        for (index, exception) in self.except.iter().enumerate() {
            let under = |error: FieldError| error.under(format!("except.{index}"));
            let named = exception.name.as_deref().map_or(Ok(()), check_name);
            named.map_err(|cause| under(FieldError::new("name", cause)))?;
            let parts = select(Some(&exception.part)).map_err(under)?;
            parts.into_iter().for_each(|at| exceptions[at].push(index));
        }
        let (mut members, mut is_surface) = (BTreeMap::new(), surface_test(metres));
        for at in select(self.part.as_ref())? {
            let mut latest = exceptions[at].iter().rev().map(|&it| &self.except[it]);
            if latest.clone().find_map(|it| it.omit) == Some(true) || !is_surface(&file.parts[at]) {
                continue;
            }
            let given = latest.find_map(|it| it.name.as_deref());
            let name = given.unwrap_or(&file.parts[at].name);
            let (member, is_given) =
                (members.entry(name)).or_insert((Member::default(), given.is_some()));
            if *is_given != given.is_some() {
                let message = format!(
                    "a part is called {} too; choose another `name`",
                    quoted(name)
                );
                return Err(FieldError::new("except", message));
            }
            member.parts.push(at);
            member.exceptions.extend(&exceptions[at]);
        }
        if members.len() > MAX_BODIES {
            return Err(FieldError::over_limit(
                "mesh",
                format!(
                    "its {} parts are more than the {MAX_BODIES} bodies that a scene holds; take some with \
                 `part`, or join some under a `name`",
                    members.len()
                ),
            ));
        }
        let sorted = members.into_iter().map(|(name, (mut member, _))| {
            member.exceptions.sort_unstable();
            member.exceptions.dedup();
            (name, member)
        });
        Ok(sorted.collect())
    }
}

/// The sub-assemblies that hold all of some parts.
fn branch<'a>(parts: impl Iterator<Item = &'a MeshPart>) -> Vec<String> {
    let holders = parts.map(|it| it.path.split_last().map_or(&[][..], |it| it.1));
    let shared = holders.reduce(|a, b| &a[..a.iter().zip(b).take_while(|it| it.0 == it.1).count()]);
    let names = shared
        .unwrap_or_default()
        .iter()
        .filter(|it| check_name(it).is_ok());
    names.take(DEEPEST_BRANCH).cloned().collect()
}

/// Drawings carry stray lines and points, which could not be bodies. The test measures each mesh
/// once, for a file whose unit is so many `metres`.
pub(super) fn surface_test(metres: f64) -> impl FnMut(&MeshPart) -> bool {
    let mut areas = HashMap::new();
    move |part| {
        let area = areas
            .entry(Arc::as_ptr(part.shared()))
            .or_insert_with(|| part.shared().area());
        let sides = part.linear();
        let stretch = |axis: usize| {
            sides
                .column(axis)
                .cross(&sides.column((axis + 1) % 3))
                .norm()
        };
        *area * (0..3).map(stretch).fold(0.0, f64::max) * metres * metres > 1e-15
    }
}
