//! Reads a URDF file. Only the elements that physics uses can be wrong.

use std::borrow::Cow;

use tangere_engine::geometry::MassProperties;
use tangere_engine::math::{Matrix, Pose, REACH, Rotation, Vector, pose};

use crate::import::{Element, Problem, quoted, unknown};
use crate::scene::common::unit_rotation;
use crate::scene::joint::axis::unbounded;
use crate::scene::shape::ShapeType;

const XACRO: &str = "has xacro macros; expand them first, as in `xacro robot.xacro > robot.urdf`";
const NO_LIMITS: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
/// Each type of joint, and the indices of its free axes.
const TYPES: [(&str, &[usize]); 7] = [
    ("fixed", &[]),
    ("revolute", &[3]),
    ("continuous", &[3]),
    ("prismatic", &[0]),
    ("planar", &[1, 2, 3]),
    ("spherical", &[3, 4, 5]),
    ("floating", &[0, 1, 2, 3, 4, 5]),
];

pub(super) struct Urdf {
    pub(super) links: Vec<Link>,
    pub(super) joints: Vec<Joint>,
}

pub(super) struct Link {
    pub(super) name: String,
    /// In the link's frame. What the file leaves out is zero.
    pub(super) inertial: MassProperties,
    pub(super) collision: Vec<(Pose, Geometry)>,
    /// Those that can be read, each with its colour.
    pub(super) visual: Vec<(Pose, Geometry, Option<[u8; 3]>)>,
    /// Whether it has a `collision` with no shape in it.
    pub(super) lacks_geometry: bool,
}

pub(super) enum Geometry {
    /// Its type, and its sides, radius and length if it has them.
    Shape(ShapeType, Option<[f64; 3]>, Option<f64>, Option<f64>),
    /// Its file, and its scale.
    Mesh(String, Option<Vector>),
}

pub(super) struct Joint {
    pub(super) name: String,
    pub(super) free: &'static [usize],
    pub(super) parent: String,
    pub(super) child: String,
    pub(super) origin: Pose,
    pub(super) axis: Vector,
    /// `None` if its type has limits, but the file gives none or two zeros, as exporters do where
    /// none were chosen.
    limits: Option<[f64; 2]>,
    pub(super) effort: f64,
    pub(super) velocity: f64,
    pub(super) damping: f64,
    pub(super) friction: f64,
    /// Only on a joint with one axis.
    pub(super) mimic: Option<Mimic>,
}

pub(super) struct Mimic {
    pub(super) joint: String,
    pub(super) multiplier: f64,
    pub(super) offset: f64,
}

impl Urdf {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let robot = Element::parse(text, "robot", "URDF")?;
        check_expanded(&robot)?;
        let stated = robot.attribute("version")?.and_then(|it| {
            let (major, minor) = it.trim().split_once('.')?;
            Some([major.parse().ok()?, minor.parse().ok()?])
        });
        let version = Version(stated.unwrap_or([1, 0]));
        Ok(Self {
            links: each(&robot, "link", |name, it| version.link(name, it, &robot))?,
            joints: each(&robot, "joint", |name, it| version.joint(name, it))?,
        })
    }
}

impl Joint {
    pub(super) fn limits(&self) -> [f64; 2] {
        // As in ROS, a mimic goes wherever its leader takes it.
        (self.limits.filter(|_| self.mimic.is_none())).unwrap_or(NO_LIMITS)
    }

    pub(super) fn lacks_limits(&self) -> bool {
        self.limits.is_none() && self.mimic.is_none()
    }
}

/// Refuses a macro wherever it could stand for something that is read.
fn check_expanded(parent: &Element) -> Result<(), Problem> {
    for child in &parent.children {
        match (child.full_name().starts_with("xacro:"), child.name()) {
            (_, "property" | "arg") => {}
            (true, _) | (_, "include" | "macro") => return Err(child.blame(XACRO)),
            (_, "link" | "joint" | "inertial" | "collision" | "geometry") => check_expanded(child)?,
            _ => {}
        }
    }
    Ok(())
}

/// Reads the links or the joints. An error names the one at fault.
fn each<T>(
    robot: &Element,
    kind: &'static str,
    read: impl Fn(String, &Element) -> Result<T, Problem>,
) -> Result<Vec<T>, Problem> {
    let named = |element| {
        let name = required(element, "name")?;
        read(name.clone(), element).map_err(|Problem { line, message }| Problem {
            line,
            message: format!("{kind} {}: {message}", quoted(&name)),
        })
    };
    robot.all(kind).map(named).collect()
}

fn word<'a>(element: Option<&'a Element>, name: &str) -> Result<Option<Cow<'a, str>>, Problem> {
    let Some(element) = element else {
        return Ok(None);
    };
    match element.attribute(name)? {
        Some(word) if word.contains("${") || word.contains("$(") => Err(element.blame(XACRO)),
        word => Ok(word),
    }
}

fn required(element: &Element, name: &str) -> Result<String, Problem> {
    let word = word(Some(element), name)?.map(Cow::into_owned);
    word.ok_or_else(|| element.lacks(name))
}

fn numbers<const N: usize>(
    element: Option<&Element>,
    name: &str,
) -> Result<Option<[f64; N]>, Problem> {
    let Some((element, word)) = element.zip(word(element, name)?) else {
        return Ok(None);
    };
    let numbers: Option<Vec<f64>> = word.split_whitespace().map(|it| it.parse().ok()).collect();
    let wrong = || {
        let (word, example) = (quoted(&word), ["0.5"; N].join(" "));
        element.blame(format!("`{name}` is {word}; write it like `{example}`"))
    };
    let numbers = numbers.and_then(|it| it.try_into().ok());
    numbers.map(Some).ok_or_else(wrong)
}

fn number_or(element: Option<&Element>, name: &str, default: f64) -> Result<f64, Problem> {
    Ok(numbers(element, name)?.map_or(default, |[number]| number))
}

fn geometry(shape: &Element) -> Result<Geometry, Problem> {
    let length = |name| match numbers(Some(shape), name)? {
        Some([length]) => Ok(Some(length)),
        None => Err(shape.lacks(name)),
    };
    let rod = |kind| {
        Ok(Geometry::Shape(
            kind,
            None,
            length("radius")?,
            length("length")?,
        ))
    };
    match shape.name() {
        "box" => {
            let size = numbers(Some(shape), "size")?.ok_or_else(|| shape.lacks("size"))?;
            Ok(Geometry::Shape(ShapeType::Box, Some(size), None, None))
        }
        "sphere" => Ok(Geometry::Shape(
            ShapeType::Sphere,
            None,
            length("radius")?,
            None,
        )),
        "capsule" => rod(ShapeType::Capsule),
        "cylinder" => rod(ShapeType::Cylinder),
        "mesh" => {
            let scale = numbers::<3>(Some(shape), "scale")?.map(Vector::from);
            Ok(Geometry::Mesh(required(shape, "filename")?, scale))
        }
        other => {
            let known = ["box", "sphere", "capsule", "cylinder", "mesh"];
            Err(shape.blame(unknown("geometry", other, known)))
        }
    }
}

/// A material's own colour, or else that of another of its name.
fn colour(material: &Element, robot: &Element) -> Option<[u8; 3]> {
    let name = |it| required(it, "name").ok();
    let in_links = robot
        .all("link")
        .flat_map(|it| it.all("visual"))
        .flat_map(|it| it.all("material"));
    let alike = robot
        .all("material")
        .chain(in_links)
        .filter(|it| name(it).is_some() && name(it) == name(material));
    let [levels @ .., _] = [material]
        .into_iter()
        .chain(alike)
        .find_map(|it| numbers::<4>(it.child("color"), "rgba").ok()?)?;
    Some(levels.map(|it| (255.0 * it).round() as u8))
}

/// 1.1 adds quaternions, and from 1.2 a limit that is left out is none.
#[derive(Clone, Copy)]
struct Version([u32; 2]);

impl Version {
    fn origin(self, parent: &Element) -> Result<Pose, Problem> {
        let origin = parent.child("origin");
        let position = Vector::from(numbers::<3>(origin, "xyz")?.unwrap_or_default());
        let [roll, pitch, yaw] = numbers(origin, "rpy")?.unwrap_or_default();
        let rotation = match numbers(origin.filter(|_| self.0 >= [1, 1]), "quat_xyzw")? {
            Some([x, y, z, w]) => unit_rotation([w, x, y, z]),
            None => Some(Rotation::from_euler_angles(roll, pitch, yaw)),
        };
        let sound = (roll + pitch + yaw).is_finite() && position.iter().all(|it| it.abs() <= REACH);
        let placed = rotation.filter(|_| sound).map(|it| pose(position, it));
        let cause =
            "an `origin` is not finite, or is over 10 km away; give it in metres and radians";
        placed.ok_or_else(|| origin.unwrap_or(parent).blame(cause))
    }

    fn link(self, name: String, link: &Element, robot: &Element) -> Result<Link, Problem> {
        let inertial = link.child("inertial");
        let part = |name| inertial?.child(name);
        let [xx, yy, zz, xy, xz, yz] = ["ixx", "iyy", "izz", "ixy", "ixz", "iyz"]
            .map(|name| number_or(part("inertia"), name, 0.0));
        let (xy, xz, yz) = (xy?, xz?, yz?);
        let own = MassProperties {
            mass: number_or(part("mass"), "value", 0.0)?,
            centre: Vector::zeros(),
            inertia: Matrix::new(xx?, xy, xz, xy, yy?, yz, xz, yz, zz?),
        };
        let frame = inertial.map(|it| self.origin(it)).transpose()?;
        let mut collision = Vec::new();
        for element in link.all("collision") {
            if let Some(shape) = element.child("geometry").and_then(|it| it.children.first()) {
                collision.push((self.origin(element)?, geometry(shape)?));
            }
        }
        let visual = |it: &Element| {
            let shape = geometry(it.child("geometry")?.children.first()?).ok()?;
            Some((
                self.origin(it).ok()?,
                shape,
                it.child("material").and_then(|it| colour(it, robot)),
            ))
        };
        Ok(Link {
            name,
            visual: link.all("visual").filter_map(visual).collect(),
            inertial: own.placed(&frame.unwrap_or_default()),
            lacks_geometry: collision.len() < link.all("collision").count(),
            collision,
        })
    }

    fn joint(self, name: String, joint: &Element) -> Result<Joint, Problem> {
        let kind = required(joint, "type")?;
        let known = TYPES.iter().find(|it| it.0 == kind);
        let wrong = || joint.blame(unknown("type", &kind, TYPES.map(|it| it.0)));
        let free = known.ok_or_else(wrong)?.1;
        let end = |name| required(joint.child(name).ok_or_else(|| joint.lacks(name))?, "link");
        let used = |name, is_used: bool| joint.child(name).filter(|_| is_used);
        let [limit, mimic] = ["limit", "mimic"].map(|name| used(name, free.len() == 1));
        let dynamics = used("dynamics", !free.is_empty());
        let axis = numbers(used("axis", (1..6).contains(&free.len())), "xyz")?;
        let mimic = match word(mimic, "joint")? {
            Some(leader) => Some(Mimic {
                joint: leader.into_owned(),
                multiplier: number_or(mimic, "multiplier", 1.0)?,
                offset: number_or(mimic, "offset", 0.0)?,
            }),
            None => None,
        };
        let limits = match matches!(&*kind, "revolute" | "prismatic") {
            true => self.limits(limit)?,
            false => Some(NO_LIMITS),
        };
        Ok(Joint {
            name,
            free,
            parent: end("parent")?,
            child: end("child")?,
            origin: self.origin(joint)?,
            axis: axis.unwrap_or([1.0, 0.0, 0.0]).into(),
            limits,
            effort: number_or(limit, "effort", 0.0)?,
            velocity: number_or(limit, "velocity", 0.0)?,
            damping: number_or(dynamics, "damping", 0.0)?,
            friction: number_or(dynamics, "friction", 0.0)?,
            mimic,
        })
    }

    fn limits(self, limit: Option<&Element>) -> Result<Option<[f64; 2]>, Problem> {
        let [low, high] = if self.0 < [1, 2] { [0.0; 2] } else { NO_LIMITS };
        let limits = [
            number_or(limit, "lower", low)?,
            number_or(limit, "upper", high)?,
        ];
        let is_chosen = limits != [0.0; 2] && !limits.iter().any(|it| it.is_nan());
        Ok(is_chosen.then(|| limits.map(unbounded)))
    }
}
