//! The top level of a scene file, and the checks that span its tables.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::haptics::fixtures::MAX_FIXTURES;
use tangere_engine::math::Vector;
use tangere_engine::realtime::MAX_TOOLS;
use tangere_engine::tissue;
use tangere_engine::world::{BodyId, GripId, JointId, MAX_BODIES, MAX_JOINTS, Motion};

use super::assembly::AssemblyDef;
use super::body::{Body, BodyDef, Density, slot_named};
use super::common::{Friction, Names, check_name, saved};
use super::fit::{FitDef, ListedFit, MOST_FITS};
use super::fixture::{FIXTURE_KEYS, Fixture, FixtureDef, REGION_KEYS};
use super::gripper::JawDef;
use super::joint::definition::JointDef;
use super::joint::model::{Joint, check_joint, free_axes, main_axis, mechanism_joints};
use super::library::Library;
use super::remedies::{IgnoreDef, MOST_IGNORED, Remedies, When};
use super::robot::{Robot, RobotDef};
use super::shape::SHAPE_KEYS;
use super::soft_body::{BladeDef, SoftBodyDef, Tissue};
use super::tool::{Tool, ToolDef};
use crate::import::values::{FieldError, Number, Triple, Value, quantities};
use crate::import::{Format, Node, Problem, quoted, read_toml};

pub(super) const VERSION: u32 = 1;
const GRAVITY: Vector = Vector::new(0.0, 0.0, -9.81);

pub(super) const FORMAT: Format = Format {
    noun: "scene",
    version: Some(VERSION),
    lists: &[
        ("body", MAX_BODIES),
        ("assembly", 256),
        ("joint", MAX_JOINTS),
        ("robot", 64),
        ("tool", MAX_TOOLS),
        ("fixture", MAX_FIXTURES),
        ("fit", MOST_FITS),
        ("ignore", MOST_IGNORED),
        ("soft_body", tissue::MAX_SOFT_BODIES),
        ("blade", 48),
    ],
    typed: &[SHAPE_KEYS, FIXTURE_KEYS, REGION_KEYS],
};

quantities! {
    Version: VERSION as f64..=VERSION as f64, "", whole;
    Gravity: -1e4..=1e4, "m/s²";
    Skin: 1e-7..=0.01, "m";
    Nudge: 0.0..=1.0, "m";
    Interference: 0.0..=0.1, "m";
    TissueRate: tissue::RATES, "Hz";
}

/// Bodies, their joints, the tools by which devices hold them, and fixtures. Units are SI, and z is up.
#[derive(Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "Tangere scene"))]
pub struct SceneDef {
    /// The version of this format.
    version: Number<Version>,
    /// m/s²; [0, 0, -9.81] by default.
    gravity: Option<Triple<Gravity>>,
    /// The gap at which touching surfaces rest where there is room, m. It never keeps a part from fitting.
    skin: Option<Number<Skin>>,
    /// How deep parts may overlap as drawn and be a fit, m, beyond what their faceting explains.
    max_interference: Option<Number<Interference>>,
    /// How far a body that starts touching or crossed may be moved, m; one skin by default.
    max_nudge: Option<Number<Nudge>>,
    /// Ignore each pair that can be neither fitted nor parted, until it first separates.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ignore_crossed: bool,
    /// For each body and assembly that gives none; 0 by default.
    friction: Option<Number<Friction>>,
    /// kg/m³, for each body and assembly that gives no weight; 1000 by default.
    density: Option<Number<Density>>,
    /// Whether links are moved to close their joints before the start; true by default.
    assemble: Option<bool>,
    /// Tissue steps a second; 100 by default.
    tissue_rate: Option<Number<TissueRate>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub body: Vec<BodyDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    assembly: Vec<AssemblyDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joint: Vec<JointDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    robot: Vec<RobotDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool: Vec<ToolDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixture: Vec<FixtureDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fit: Vec<FitDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ignore: Vec<IgnoreDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    soft_body: Vec<SoftBodyDef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blade: Vec<BladeDef>,
}

/// A scene whose keys are checked, but whose surfaces are not built. Its lists are in order of name.
pub(super) struct CheckedScene {
    pub(super) gravity: Vector,
    pub(super) skin: Option<f64>,
    pub(super) bodies: Vec<Body>,
    pub(super) joints: Vec<Joint>,
    pub(super) robots: Vec<Robot>,
    pub(super) tools: Vec<Tool>,
    pub(super) fixtures: Vec<Fixture>,
    pub(super) fits: Vec<ListedFit>,
    pub(super) tissue: Tissue,
    pub(super) remedies: Remedies,
}

/// Reads and checks the text of a scene. Its paths are relative to `folder`. The files of its
/// assemblies are read into the `library`.
pub(super) fn check(
    text: &str,
    folder: &Path,
    library: &mut Library,
) -> Result<CheckedScene, Problem> {
    read_toml(text, &FORMAT, |scene: SceneDef, file| {
        scene.check(file, folder, library)
    })
}

impl SceneDef {
    fn check(
        &self,
        file: Node,
        folder: &Path,
        library: &mut Library,
    ) -> Result<CheckedScene, Problem> {
        let complete = |body: &BodyDef| body.or_defaults(self.friction, self.density);
        let mut bodies = Vec::new();
        for (index, node) in by_name(file, "body", self.body.iter().map(|it| &it.name))? {
            let body = complete(&self.body[index]).compile(folder, Some(node.line()));
            bodies.push(body.map_err(|it| node.locate(it))?);
        }
        for (assembly, node) in self.assembly.iter().zip(file.list("assembly")) {
            let parts = assembly.compile((folder, node.line()), library, complete);
            bodies.extend(parts.map_err(|it| node.locate(it))?);
        }
        let mut robots = Vec::new();
        for (robot, node) in self.robot.iter().zip(file.list("robot")) {
            let mut robot = robot
                .compile(folder, node.line())
                .map_err(|it| node.locate(it))?;
            bodies.append(&mut robot.bodies);
            robots.push(robot);
        }
        bodies.sort_by(|a, b| (&a.name, a.line).cmp(&(&b.name, b.line)));
        let labels = Vec::from_iter(bodies.iter().map(|it| (it.name.as_str(), it.line)));
        check_with_robots("body", MAX_BODIES, &labels)?;
        let mut joints = self.joints(file, &robots, &bodies)?;

        let mut tools = Vec::new();
        for (index, node) in by_name(file, "tool", self.tool.iter().map(|it| &it.name))? {
            let (tool, grip) = (&self.tool[index], GripId(tools.len()));
            let body = slot_named(&tool.body, &bodies).map_err(|it| it.under("body"));
            let compiled = body.and_then(|id| {
                let is_dynamic = |id: BodyId| bodies[id.0].motion == Motion::Dynamic;
                let compiled = tool.compile(grip, id, bodies[id.0].motion)?;
                let own = mechanism_joints(id, joints.iter().enumerate(), is_dynamic);
                JawDef::compile_all(&tool.gripper, grip, &own, &mut joints).map(|()| compiled)
            });
            tools.push(compiled.map_err(|it| node.locate(it))?);
        }
        let mut fixtures = Vec::new();
        for (index, node) in by_name(file, "fixture", self.fixture.iter().map(|it| &it.name))? {
            let fixture = self.fixture[index].compile(&tools);
            fixtures.push(fixture.map_err(|it| node.locate(it))?);
        }
        let mut fits = Vec::new();
        for (fit, node) in self.fit.iter().zip(file.list("fit")) {
            let fit = fit.compile(&bodies, &fits, node.line());
            fits.push(fit.map_err(|it| node.locate(it))?);
        }
        Ok(CheckedScene {
            gravity: self.gravity.plain().unwrap_or(GRAVITY),
            skin: self.skin.plain(),
            remedies: self.remedies(file, &robots, &bodies)?,
            tissue: self.tissue(file, folder, &bodies)?,
            bodies,
            joints,
            robots,
            tools,
            fixtures,
            fits,
        })
    }

    fn joints(&self, file: Node, robots: &[Robot], bodies: &[Body]) -> Result<Vec<Joint>, Problem> {
        // A joint may follow any other, so every slot and main axis must be known first.
        let tables = by_name(file, "joint", self.joint.iter().map(|it| &it.name))?;
        let of_robots = robots.iter().flat_map(|robot| &robot.joints);
        let mut all = Vec::new();
        for &(index, node) in &tables {
            let joint = &self.joint[index];
            all.push((joint.name.as_str(), Some(node.line()), joint.free_axes()));
        }
        for Joint { name, line, model } in of_robots.clone().map(|it| &it.joint) {
            all.push((name, *line, free_axes(&model.axes)));
        }
        all.sort();
        let labels = Vec::from_iter(all.iter().map(|it| (it.0, it.1)));
        check_with_robots("joint", MAX_JOINTS, &labels)?;
        let find_joint = |name: &str| match all.binary_search_by(|it| it.0.cmp(name)) {
            Ok(slot) => Ok((JointId(slot), main_axis(&all[slot].2))),
            Err(_) => Err(FieldError::unknown(
                "joint",
                name,
                all.iter().map(|it| it.0),
            )),
        };
        let find_body = |name: &str| {
            let slot = bodies.binary_search_by(|it| it.name.as_str().cmp(name));
            slot.ok().map(|slot| (BodyId(slot), bodies[slot].pose))
        };
        let unknown_body =
            |name: &str| FieldError::unknown("body", name, bodies.iter().map(|it| &*it.name));

        let mut joints = Vec::from_iter(of_robots.map(|it| it.link(bodies, &find_joint)));
        for (index, node) in tables {
            let (joint, line) = (&self.joint[index], Some(node.line()));
            let own = JointId(all.partition_point(|it| *it.0 < *joint.name));
            let joint = joint.compile(own, line, (&find_body, &unknown_body), &find_joint);
            joints.push(joint.map_err(|it| node.locate(it))?);
        }
        joints.sort_by(|a, b| a.name.cmp(&b.name));
        for (slot, &Joint { line, .. }) in joints.iter().enumerate() {
            let is_dynamic = |id: BodyId| bodies[id.0].motion == Motion::Dynamic;
            let checked = check_joint(JointId(slot), |id| joints.get(id.0), is_dynamic);
            checked.map_err(|message| Problem { line, message })?;
        }
        Ok(joints)
    }

    fn remedies(&self, file: Node, robots: &[Robot], bodies: &[Body]) -> Result<Remedies, Problem> {
        let mut pairs = 0;
        for (ignore, node) in self.ignore.iter().zip(file.list("ignore")) {
            ignore
                .check(bodies, &mut pairs)
                .map_err(|it| node.locate(it))?;
        }
        let neighbours = robots.iter().flat_map(|robot| &robot.neighbours);
        let neighbours = neighbours.map(|pair| IgnoreDef {
            bodies: Names(pair.to_vec()),
            when: When::Always,
        });
        Ok(Remedies {
            max_interference: self.max_interference.plain(),
            max_nudge: self.max_nudge.plain(),
            ignore_crossed: self.ignore_crossed,
            ignore: self.ignore.iter().cloned().chain(neighbours).collect(),
            unassembled: self.assemble == Some(false),
        })
    }

    fn tissue(&self, file: Node, folder: &Path, bodies: &[Body]) -> Result<Tissue, Problem> {
        let mut model = tissue::Model {
            rate: self.tissue_rate.plain().unwrap_or(tissue::DEFAULT_RATE),
            ignore_crossed: self.ignore_crossed,
            ..tissue::Model::default()
        };
        let mut solids = Vec::new();
        for (index, node) in by_name(file, "soft_body", self.soft_body.iter().map(|it| &it.name))? {
            let compiled = self.soft_body[index].compile(bodies, folder, node.line());
            let (body, solid) = compiled.map_err(|it| node.locate(it))?;
            model.bodies.push(body);
            solids.push(solid);
        }
        for (blade, node) in self.blade.iter().zip(file.list("blade")) {
            let blade = blade.compile(bodies, &model.blades);
            model.blades.push(blade.map_err(|it| node.locate(it))?);
        }
        model.blades.sort_by_key(|blade| blade.0);
        let model = Arc::new(model);
        Ok(Tissue { model, solids })
    }

    /// Starts a scene that is to be saved. It has no bodies, joints, tools or fixtures yet.
    pub fn new(gravity: Vector, skin: f64, remedies: &Remedies) -> Self {
        Self {
            version: Number::unchecked(VERSION.into()),
            gravity: saved(gravity),
            skin: saved(skin),
            max_interference: Value::unchecked(remedies.max_interference),
            max_nudge: Value::unchecked(remedies.max_nudge),
            ignore_crossed: remedies.ignore_crossed,
            ignore: remedies.ignore.clone(),
            assemble: remedies.unassembled.then_some(false),
            ..Self::default()
        }
    }

    /// Adds the soft bodies, each with its file from `meshes`, and the blades. Whatever belongs to
    /// a rigid body with no name is left out.
    pub fn set_tissue<'a>(
        &mut self,
        model: &tissue::Model,
        meshes: Vec<String>,
        rigid_name: impl Fn(usize) -> Option<&'a str>,
    ) {
        self.tissue_rate = saved(model.rate).filter(|_| model.rate != tissue::DEFAULT_RATE);
        let bodies = model.bodies.iter().zip(meshes);
        self.soft_body =
            Vec::from_iter(bodies.map(|(it, mesh)| SoftBodyDef::of(it, mesh, &rigid_name)));
        let blade = |(slot, blade): &(usize, _)| Some(BladeDef::of(blade, rigid_name(*slot)?));
        self.blade = model.blades.iter().filter_map(blade).collect();
    }

    pub fn to_toml(&self) -> io::Result<String> {
        toml::to_string(self).map_err(io::Error::other)
    }
}

/// Checks the names of the tables under `key`, and gives their indices in order of name, so that
/// their order in the file changes nothing.
fn by_name<'a, 'n>(
    file: Node<'a>,
    key: &str,
    names: impl Iterator<Item = &'n String>,
) -> Result<Vec<(usize, Node<'a>)>, Problem> {
    let mut named = BTreeMap::new();
    for (index, (name, node)) in names.zip(file.list(key)).enumerate() {
        let refuse = |message| node.locate(FieldError::new("name", message));
        check_name(name).map_err(refuse)?;
        if let Some((_, earlier)) = named.insert(name, (index, node)) {
            let (name, line) = (quoted(name), earlier.line());
            return Err(refuse(format!(
                "the {key} on line {line} is also called {name}; rename one"
            )));
        }
    }
    Ok(named.into_values().collect())
}

/// Checks the sorted names and lines of the bodies or the joints, once the robots' are among them.
fn check_with_robots(key: &str, most: usize, all: &[(&str, Option<usize>)]) -> Result<(), Problem> {
    if let Some(&[_, (name, line)]) = all.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let name = quoted(name);
        let message = format!(
            "a {key} of a robot or an assembly and another are both called {name}; give that table a `prefix`"
        );
        return Err(Problem { line, message });
    }
    if all.len() > most {
        let message = format!(
            "with its robots and assemblies, the scene has over {most} of [[{key}]]; remove some"
        );
        return Err(Problem::new(message));
    }
    Ok(())
}
