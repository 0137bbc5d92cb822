//! A `[[soft_body]]` and a `[[blade]]`: their keys, their checks, and their compiling and saving.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::TetrahedralMesh;
use tangere_engine::math::{Pose, REACH, place};
use tangere_engine::tissue::{self, Blade, MAX_NODES, Overlap, Region, SoftBody, SoftMaterial};

use super::body::{Body, slot_named, source};
use super::common::{Friction, Point, RotationDef, pose, saved};
use super::shape::{ShapeDef, faceted};
use super::surface::{Source, generate};
use crate::import::values::{FieldError, Number, Value, Word, quantities};
use crate::import::{Problem, RESOLUTION, RESOLUTIONS, Units, fill, quoted, read_tetrahedra};

/// In `pin`, and in `attach`.
const MAX_REGIONS: usize = 256;
/// A surface that is to be filled follows its curves within this many metres.
const CHORD_ERROR: f64 = 2e-5;

quantities! {
    Scale: 1e-6..=1e6, "";
    Resolution: RESOLUTIONS[0] as f64..=RESOLUTIONS[1] as f64, "", whole;
    Modulus: 10.0..=1e10, "Pa";
    PoissonRatio: 0.0..=0.499, "";
    Density: 1.0..=1e5, "kg/m³";
    DampingTime: 0.0..=10.0, "s";
    CutForce: 0.001..=1e9, "N";
}

/// An elastic solid, from a `mesh` or a `shape`.
#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SoftBodyDef {
    /// Unique among the bodies, rigid or soft.
    pub(super) name: String,
    /// Tetrahedra (Gmsh, VTK), or a closed surface to be filled; relative to this file.
    mesh: Option<String>,
    shape: Option<ShapeDef>,
    /// The mesh's unit; m by default.
    units: Option<Word<Units>>,
    /// Multiplies every length.
    scale: Option<Number<Scale>>,
    /// Cells along the longest side of a surface that is filled; 10 by default.
    resolution: Option<Number<Resolution>>,
    /// m
    position: Option<Point>,
    rotation: Option<RotationDef>,
    /// Pa; 5000 by default.
    young_modulus: Option<Number<Modulus>>,
    /// Near 0.5, it keeps its volume; 0.45 by default.
    poisson_ratio: Option<Number<PoissonRatio>>,
    /// kg/m³
    density: Option<Number<Density>>,
    /// Viscosity over stiffness, s.
    damping_time: Option<Number<DampingTime>>,
    /// A pair uses the geometric mean.
    friction: Option<Number<Friction>>,
    /// The force above which a blade cuts it, N.
    cut_force: Option<Number<CutForce>>,
    /// Whether it touches itself and its own pieces; true by default.
    self_collision: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pin: Vec<PinDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attach: Vec<AttachDef>,
    /// Where each node starts, in the world, m; by default where it is at rest.
    deformed: Option<Vec<Point>>,
}

/// Holds still the nodes in a box, whose corners are in the world, m.
#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a box such as { min = [-1, -1, -1], max = [1, 1, 0] }")]
struct PinDef {
    min: Point,
    max: Point,
}

/// Fixes to a rigid body the nodes in a box, whose corners are in the world, m.
#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a box such as { body = \"clamp\", min = [-1, -1, -1], max = [1, 1, 0] }")]
struct AttachDef {
    body: String,
    min: Point,
    max: Point,
}

/// A cutting edge on a rigid body.
#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct BladeDef {
    /// The body's name.
    body: String,
    /// One end of the edge, in the body's frame, m.
    from: Point,
    /// The other end.
    to: Point,
    /// From the edge to the spine, m.
    back: Point,
}

/// The tissue of a scene. Its bodies are in order of name, and have no mesh until it is built.
#[derive(Clone, Debug)]
pub(super) struct Tissue {
    pub(super) model: Arc<tissue::Model>,
    pub(super) solids: Vec<Solid>,
}

/// Where a soft body's tetrahedra come from, and where they go.
#[derive(Clone, Debug)]
pub(super) struct Solid {
    line: usize,
    source: Source,
    resolution: Option<usize>,
    /// Metres to a unit of the source.
    scale: f64,
    pose: Pose,
}

impl SoftBodyDef {
    /// Checks the keys, given the rigid bodies in order of name.
    pub(super) fn compile(
        &self,
        bodies: &[Body],
        folder: &Path,
        line: usize,
    ) -> Result<(SoftBody, Solid), FieldError> {
        if self.name.contains('#') {
            let message = "`#` marks the pieces that are cut from a soft body; leave it out";
            return Err(FieldError::new("name", message));
        }
        if bodies.iter().any(|body| body.name == self.name) {
            let message = format!("a body is also called {}; rename one", quoted(&self.name));
            return Err(FieldError::new("name", message));
        }
        let usual = SoftMaterial::default();
        let mut body = SoftBody {
            name: self.name.clone(),
            mesh: Arc::default(),
            deformed: (self.deformed.as_ref())
                .map(|nodes| nodes.iter().map(Value::plain).collect()),
            material: SoftMaterial {
                young_modulus: self.young_modulus.plain().unwrap_or(usual.young_modulus),
                poisson_ratio: self.poisson_ratio.plain().unwrap_or(usual.poisson_ratio),
                density: self.density.plain().unwrap_or(usual.density),
                damping: self.damping_time.plain().unwrap_or(usual.damping),
                friction: self.friction.plain().unwrap_or(usual.friction),
                cut_force: self.cut_force.plain().unwrap_or(usual.cut_force),
            },
            self_collision: self.self_collision.unwrap_or(true),
            pins: Vec::new(),
            attachments: Vec::new(),
        };
        for (index, pin) in self.pin.iter().enumerate() {
            body.pins.push(region("pin", index, pin.min, pin.max)?);
        }
        for (index, it) in self.attach.iter().enumerate() {
            let region = region("attach", index, it.min, it.max)?;
            let rigid = slot_named(&it.body, bodies);
            let rigid = rigid.map_err(|it| it.under(format!("attach.{index}.body")))?;
            body.attachments.push((rigid.0, region));
        }
        let mesh_keys = [("units", self.units.is_some())];
        let units = self.units.unwrap_or_default().0;
        let solid = Solid {
            line,
            source: source("soft body", &self.mesh, &self.shape, &mesh_keys, folder)?,
            resolution: self.resolution.plain().map(|it| it as usize),
            scale: units.to_metres(self.scale.plain().unwrap_or(1.0)),
            pose: pose(self.position, self.rotation)?,
        };
        Ok((body, solid))
    }

    /// The table that loads as `body`. An attachment to a rigid body with no name is left out.
    pub(super) fn of<'a>(
        body: &SoftBody,
        mesh: String,
        rigid_name: impl Fn(usize) -> Option<&'a str>,
    ) -> Self {
        let pin = |region: &Region| {
            let [min, max] = [region.min, region.max].map(Point::unchecked);
            PinDef { min, max }
        };
        let attach = |(slot, region): &(usize, Region)| {
            let (body, PinDef { min, max }) = (rigid_name(*slot)?.to_owned(), pin(region));
            Some(AttachDef { body, min, max })
        };
        Self {
            name: body.name.clone(),
            mesh: Some(mesh),
            young_modulus: saved(body.material.young_modulus),
            poisson_ratio: saved(body.material.poisson_ratio),
            density: saved(body.material.density),
            damping_time: saved(body.material.damping),
            friction: saved(body.material.friction),
            cut_force: saved(body.material.cut_force),
            self_collision: Some(body.self_collision),
            pin: body.pins.iter().map(pin).collect(),
            attach: body.attachments.iter().filter_map(attach).collect(),
            deformed: (body.deformed.as_ref())
                .map(|it| it.iter().copied().map(Point::unchecked).collect()),
            ..Self::default()
        }
    }
}

/// The box at `index` of the list under `key`.
fn region(key: &str, index: usize, min: Point, max: Point) -> Result<Region, FieldError> {
    let (path, min, max) = (format!("{key}.{index}"), min.plain(), max.plain());
    if index == MAX_REGIONS {
        let message = format!("`{key}` may have at most {MAX_REGIONS} boxes; merge some");
        return Err(FieldError::over_limit(&path, message));
    }
    let swapped = "this box's `min` is above its `max` along some axis; swap them";
    (min <= max)
        .then_some(Region { min, max })
        .ok_or_else(|| FieldError::new(path, swapped))
}

impl BladeDef {
    /// The slot of its body, and the blade, given the blades so far.
    pub(super) fn compile(
        &self,
        bodies: &[Body],
        earlier: &[(usize, Blade)],
    ) -> Result<(usize, Blade), FieldError> {
        let slot = slot_named(&self.body, bodies)
            .map_err(|it| it.under("body"))?
            .0;
        if earlier.iter().any(|it| it.0 == slot) {
            let message = format!("{} has a blade already; remove one", quoted(&self.body));
            return Err(FieldError::new("body", message));
        }
        let [from, to, back] = [self.from, self.to, self.back].map(|it| it.plain());
        let Some(along) = (to - from).try_normalize(1e-6) else {
            return Err(FieldError::expected("to", "another point than `from`"));
        };
        if back.cross(&along).norm() < 1e-6 {
            let wanted = "the way from the edge to the spine, across the edge";
            return Err(FieldError::expected("back", wanted));
        }
        Ok((slot, Blade { from, to, back }))
    }

    /// The table that loads as `blade`, given the name of its body.
    pub(super) fn of(blade: &Blade, body: &str) -> Self {
        let [from, to, back] = [blade.from, blade.to, blade.back].map(Point::unchecked);
        let body = body.to_owned();
        Self {
            body,
            from,
            to,
            back,
        }
    }
}

impl Tissue {
    /// Reads or makes the tetrahedra.
    pub(super) fn build(&mut self, bodies: &[Body], skin: f64) -> Result<(), Problem> {
        let model = Arc::make_mut(&mut self.model);
        model.scene_skin = skin;
        let mut nodes = 0;
        for (body, solid) in model.bodies.iter_mut().zip(&self.solids) {
            let name = quoted(&body.name);
            let blame = |cause| Problem::at(solid.line, format!("soft body {name}: {cause}"));
            body.mesh = Arc::new(solid.build().map_err(blame)?);
            nodes += body.mesh.nodes.len();
            if nodes > MAX_NODES {
                return Err(blame(format!(
                    "it brings the scene over {MAX_NODES} nodes; use a coarser mesh or a lower `resolution`"
                )));
            }
            let count = body.mesh.nodes.len();
            if let Some(given) = body.deformed.as_ref().filter(|it| it.len() != count) {
                return Err(blame(format!(
                    "`deformed` has {} places, and its tetrahedra have {count} nodes; give one for \
                     each, or remove the key to start at rest",
                    given.len()
                )));
            }
            check_regions(body, bodies).map_err(blame)?;
        }
        Ok(())
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        self.solids.iter().filter_map(|solid| solid.source.path())
    }

    /// Says which soft body starts touching something, and what to do about it.
    pub(super) fn explain(&self, overlap: Overlap, bodies: &[Body]) -> Problem {
        let (soft, other) = match overlap {
            Overlap::Itself(soft) => {
                let message = format!(
                    "soft body {} lies right on itself somewhere; fuse its volumes or merge its \
                     doubled nodes, or set `self_collision = false`",
                    quoted(&self.model.bodies[soft].name)
                );
                return Problem::at(self.solids[soft].line, message);
            }
            Overlap::Soft([first, second]) => (second, &self.model.bodies[first].name),
            Overlap::Rigid { soft, rigid } => (soft, &bodies[rigid].name),
        };
        let message = format!(
            "soft body {} touches or crosses {}; move them at least {:.1e} m apart, or `pin` or \
             `attach` the nodes that touch, and check each mesh's `units`",
            quoted(&self.model.bodies[soft].name),
            quoted(other),
            self.model.skin()
        );
        Problem::at(self.solids[soft].line, message)
    }
}

/// A box that holds no node is a mistake that would show only as a body that falls.
fn check_regions(body: &SoftBody, bodies: &[Body]) -> Result<(), String> {
    let pins = body.pins.iter().map(|region| ("`pin`".to_owned(), region));
    let attachments = (body.attachments.iter()).map(|(slot, region)| {
        (
            format!("`attach` for {}", quoted(&bodies[*slot].name)),
            region,
        )
    });
    for (what, region) in pins.chain(attachments) {
        if !body.mesh.nodes.iter().any(|node| region.contains(node)) {
            let Region { min, max } = Region::around(body.mesh.nodes.iter().copied());
            let [min, max] = [min, max].map(<[f64; 3]>::from);
            return Err(format!(
                "a box in {what} holds no node; the body spans {min:.4?} to {max:.4?} in the world, \
                 so move the box, or check `units`"
            ));
        }
    }
    Ok(())
}

impl Solid {
    fn build(&self) -> Result<TetrahedralMesh, String> {
        let mut mesh = match &self.source {
            Source::File(file) => {
                read_tetrahedra(&file.path, self.resolution).map_err(|it| it.to_string())?
            }
            Source::Shape(primitive, _) => {
                let surface = generate(&faceted(primitive), CHORD_ERROR)?;
                let filled = fill(&surface, self.resolution.unwrap_or(RESOLUTION));
                filled.map_err(|cause| format!("its `shape` {cause}"))?
            }
        };
        for node in &mut mesh.nodes {
            *node = place(&self.pose, &(*node * self.scale));
        }
        let (volume, reach) = (
            mesh.volume(),
            mesh.nodes.iter().map(|it| it.amax()).fold(0.0, f64::max),
        );
        if !(1e-12..=1e3).contains(&volume) || reach > REACH {
            return Err(format!(
                "it has {volume:.1e} m³ and reaches {reach:.1e} m from the origin, and the limits \
                 are 1e-12 to 1000 m³ and {REACH} m; set `units` or `scale`"
            ));
        }
        Ok(mesh)
    }
}
