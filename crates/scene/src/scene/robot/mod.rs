//! A `[[robot]]`: the links and joints of a URDF file, as bodies and joints like any others.

mod file;
mod links;
mod spare;
mod urdf;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tangere_engine::math::{Twist, Vector, Wrench};
use tangere_engine::world::{self, Freedom, Gearing, JointId, Model, Motion, Motor};

use self::file::Description;
use super::body::{Body, material, slot_named};
use super::common::{Friction, Point, RotationDef, Share, check_name, pose};
use super::joint::axis::{Amount, FindJoint, Rate, Ratio, Signed, TopSpeed, unbounded};
use super::joint::model::{Joint, frame};
use super::remedies::Remedies;
use crate::import::values::{FieldError, ListOr, Number, Quantity, Value, Word, file_path};
use crate::import::{MeshFile, quoted};

type Position = Number<Signed>;

/// The links and joints of a URDF file.
#[derive(Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct RobotDef {
    /// Relative to this file.
    urdf: String,
    /// Put before every name.
    #[serde(default)]
    prefix: String,
    /// The folder of each `package://`, relative to this file, if it is not found by itself.
    #[serde(default)]
    packages: BTreeMap<String, String>,
    /// What moves the root link.
    #[serde(default)]
    motion: Word<Motion>,
    /// Of the root link, m.
    position: Option<Point>,
    rotation: Option<RotationDef>,
    /// Joint positions, m or rad: in the file's order, or by name.
    start: Option<ListOr<Position, BTreeMap<String, Position>>>,
    /// Whether a motor with the file's effort and speed holds each joint.
    #[serde(default)]
    motors: bool,
    /// Of every link, as for a body.
    friction: Option<Number<Friction>>,
    /// Of every link, as for a body.
    static_friction: Option<Number<Friction>>,
    /// Of every link, as for a body.
    restitution: Option<Number<Share>>,
}

/// A robot whose bodies and joints have no slots yet.
#[derive(Default)]
pub(super) struct Robot {
    pub(super) bodies: Vec<Body>,
    /// Their names, which stay once the scene has taken the bodies.
    links: Vec<String>,
    pub(super) joints: Vec<RobotJoint>,
    /// Links that meet only through others that have no surface, and so do not collide.
    pub(super) neighbours: Vec<[String; 2]>,
    /// Each link's surface, under the path that its body gives.
    pub(super) surfaces: Vec<(PathBuf, MeshFile)>,
    pub(super) doubts: Vec<String>,
}

/// A joint that knows its bodies, and the joint that it mimics, only by name.
pub(super) struct RobotJoint {
    pub(super) joint: Joint,
    ends: [String; 2],
    leader: Option<String>,
}

impl Robot {
    /// Lets the links that overlap in the assembled `model` pass through each other, and says so.
    pub(super) fn spare_overlaps(
        &mut self,
        model: &Model,
        bodies: &[Body],
        remedies: &mut Remedies,
    ) {
        (self.doubts).extend(spare::spare_overlaps(&self.links, model, bodies, remedies));
    }
}

/// Checks the text of a URDF file, and opens no mesh.
#[cfg(any(test, fuzzing))]
pub(crate) fn is_urdf(text: &str) -> bool {
    Description::parse(text).is_ok_and(|it| {
        it.mimic(&mut HashMap::new());
        it.neighbours();
        it.joints().all(|it| convert(it, None, false).is_ok())
    })
}

impl RobotJoint {
    /// The joint with slots in place of names, given the scene's bodies in order of name.
    pub(super) fn link(&self, bodies: &[Body], find_joint: FindJoint) -> Joint {
        let mut joint = self.joint.clone();
        joint.model.bodies = self
            .ends
            .each_ref()
            .map(|name| slot_named(name, bodies).ok());
        if let Some(Ok((leader, main))) = self.leader.as_deref().map(find_joint) {
            let axes = joint.model.axes.iter_mut().flatten();
            for gearing in axes.flat_map(|it| &mut it.gearing) {
                (gearing.joint, gearing.axis) = (leader, main.unwrap_or(3));
            }
        }
        joint
    }
}

impl RobotDef {
    /// Reads the URDF file, which is relative to `folder`, and its collision meshes.
    pub(super) fn compile(&self, folder: &Path, line: usize) -> Result<Robot, FieldError> {
        let path = file_path("urdf", &self.urdf, folder)?;
        let in_file = |cause| FieldError::new("urdf", format!("{}: {cause}", path.display()));
        let description = Description::read(&path).map_err(|it| FieldError::new("urdf", it))?;
        let named = |name: &str| {
            let name = format!("{}{name}", self.prefix);
            let refuse = |cause| in_file(format!("{}: {cause}", quoted(&name)));
            check_name(&name).map_err(refuse).map(|()| name.clone())
        };
        let (starts, line) = (self.starts(&description)?, Some(line));
        let material = material(self.friction, self.static_friction, self.restitution)?;

        let mut robot = Robot {
            doubts: description.doubts.clone(),
            ..Robot::default()
        };
        let root = (pose(self.position, self.rotation)?, self.motion.0);
        let mut places = HashMap::from([(description.root(), root)]);
        for joint in description.joints() {
            let start = starts.get(joint.name.as_str()).copied();
            let model = convert(joint, start, self.motors)
                .map_err(|cause| in_file(format!("joint {}: {cause}", quoted(&joint.name))))?;
            let positions = model
                .axes
                .map(|it| it.and_then(|it| it.start).unwrap_or(0.0));
            let (parent, motion) = places[joint.parent.as_str()];
            let pose = parent
                * model.frames[0]
                * model.displacement(&positions)
                * model.frames[1].inverse();
            // What is fixed to a static link is static too, and needs no joint.
            let motion = if model.is_weld() && motion == Motion::Static {
                motion
            } else {
                Motion::Dynamic
            };
            places.insert(&joint.child, (pose, motion));
            if motion == Motion::Dynamic {
                let ends = [named(&joint.parent)?, named(&joint.child)?];
                let leader = joint
                    .mimic
                    .as_ref()
                    .map(|it| named(&it.joint))
                    .transpose()?;
                let name = named(&joint.name)?;
                let joint = Joint { name, line, model };
                robot.joints.push(RobotJoint {
                    joint,
                    ends,
                    leader,
                });
            }
        }
        let packages =
            (self.packages.iter()).map(|(name, path)| (name.as_str(), folder.join(path)));
        let mut surfaces = links::Surfaces::new(&path, packages.collect());
        for link in description.links() {
            let (name, (pose, motion)) = (named(&link.name)?, places[link.name.as_str()]);
            let of_link = |cause| in_file(format!("link {}: {cause}", quoted(&link.name)));
            let (weight, doubt) =
                links::weight(link, description.is_massless(link)).map_err(of_link)?;
            let doubt = doubt.filter(|_| motion == Motion::Dynamic);
            let empty =
                (link.lacks_geometry).then_some("has an empty `collision`, which is left out");
            let doubts = doubt.into_iter().chain(empty);
            (robot.doubts).extend(doubts.map(|it| format!("link {} {it}", quoted(&name))));
            robot.links.push(name.clone());
            let source = surfaces.of(link).map_err(of_link)?;
            robot.bodies.push(Body {
                name,
                line,
                source,
                motion,
                pose,
                velocity: Twist::default(),
                load: Wrench::default(),
                target: None,
                home: None,
                branch: Vec::new(),
                colour: None,
                visuals: surfaces.visuals(link),
                weight,
                material,
            });
        }
        robot.surfaces = surfaces.built;
        let freed = description.joints().filter(|it| it.lacks_limits());
        let freed = Vec::from_iter(freed.map(|it| quoted(&format!("{}{}", self.prefix, it.name))));
        robot.doubts.extend((!freed.is_empty()).then(|| {
            format!(
                "these joints have limits of 0 and 0, or none, and so move freely: {}; \
                 give each a `lower` and an `upper`, or make it `fixed`",
                freed.join(", ")
            )
        }));
        for [first, second] in description.neighbours() {
            robot.neighbours.push([named(first)?, named(second)?]);
        }
        Ok(robot)
    }

    /// Where each joint with one axis starts: as given, or as near to zero as its limits allow.
    fn starts<'a>(
        &self,
        description: &'a Description,
    ) -> Result<HashMap<&'a str, f64>, FieldError> {
        let names = Vec::from_iter(description.driven().map(|it| it.name.as_str()));
        let mut starts = HashMap::from_iter(description.driven().map(|it| {
            let [low, high] = it.limits();
            (it.name.as_str(), 0.0_f64.max(low).min(high))
        }));
        match &self.start {
            Some(ListOr::List(positions)) if positions.len() > names.len() => {
                let most = names.len();
                let wanted =
                    format!("a list of up to {most} positions, or a table of them by joint");
                return Err(FieldError::expected("start", wanted));
            }
            Some(ListOr::List(positions)) => {
                starts.extend(names.into_iter().zip(positions.iter().map(Value::plain)));
            }
            Some(ListOr::Other(positions)) => {
                for (name, position) in positions {
                    let Some(start) = starts.get_mut(name.as_str()) else {
                        return Err(FieldError::unknown("joint", name, names)
                            .under(format!("start.{name}")));
                    };
                    *start = position.plain();
                }
            }
            None => {}
        }
        description.mimic(&mut starts);
        Ok(starts)
    }
}

/// A number from the URDF file, held to the same range as in a scene file.
fn figure<Q: Quantity>(name: &str, given: f64) -> Result<f64, String> {
    let checked = Number::<Q>::checked(&format!("its {name}"), given);
    checked.map(|it| it.plain()).map_err(|it| it.message)
}

fn convert(joint: &urdf::Joint, start: Option<f64>, motors: bool) -> Result<world::Joint, String> {
    let (free, mimic) = (joint.free, joint.mimic.as_ref());
    let on_child = frame(Vector::zeros(), joint.axis, None)?;
    let stated = |figure: f64| Some(figure).filter(|it| *it > 0.0);
    let freedom = Freedom {
        start,
        limits: joint.limits(),
        damping: figure::<Amount>("damping", joint.damping)?,
        friction: figure::<Amount>("friction", joint.friction)?,
        motor: start.filter(|_| motors && mimic.is_none()).map(|_| {
            let speed = stated(joint.velocity).map(|it| it.min(*Rate::BOUNDS.range.end()));
            Motor::new(free[0], start, speed, stated(joint.effort).map(unbounded))
        }),
        max_velocity: (stated(joint.velocity).filter(|_| mimic.is_none())).map(|it| {
            it.clamp(
                *TopSpeed::BOUNDS.range.start(),
                *TopSpeed::BOUNDS.range.end(),
            )
        }),
        gearing: match mimic {
            // `RobotJoint::link` fills in the leader.
            Some(mimic) => Some(Gearing {
                joint: JointId(0),
                axis: 0,
                ratio: figure::<Ratio>("multiplier", mimic.multiplier)?,
                offset: figure::<Signed>("offset", mimic.offset)?,
            }),
            None => None,
        },
        ..Freedom::default()
    };
    Ok(world::Joint {
        bodies: [None; 2],
        frames: [joint.origin * on_child, on_child],
        axes: std::array::from_fn(|axis| free.contains(&axis).then_some(freedom)),
        collides: false,
    })
}

#[cfg(test)]
mod tests;
