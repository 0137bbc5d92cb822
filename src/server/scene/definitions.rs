//! Converts edits to the definitions that a scene file is read into, so that one validator checks
//! both. A number is held to the range of the key that it becomes, under its name in the message.

use tangere_engine::math::{Pose, Vector};
use tangere_proto::add_body::{Surface, Weight};
use tangere_proto::fixture::Effect;
use tangere_proto::guide::Target;
use tangere_proto::shape::Shape;
use tangere_proto::{self as proto, Vector3, region};
use tangere_scene::import::values::{ErrorKind, FieldError, ListOr, Value, Word};
use tangere_scene::scene::{
    AXES, Axis, AxisDef, BodyDef, FixtureDef, FixtureType, GearingDef, JointDef, JointType, Names,
    Outline, RegionDef, RegionType, ShapeDef, ShapeType, ToolDef, UNLIMITED, main_axis,
};
use tonic::Status;

/// Each preset of a joint, in a message and in a definition.
pub(crate) const JOINT_TYPES: [(proto::JointType, JointType); 9] = [
    (proto::JointType::Unspecified, JointType::Generic),
    (proto::JointType::Weld, JointType::Weld),
    (proto::JointType::Hinge, JointType::Hinge),
    (proto::JointType::Slider, JointType::Slider),
    (proto::JointType::Cylindrical, JointType::Cylindrical),
    (proto::JointType::Ball, JointType::Ball),
    (proto::JointType::Planar, JointType::Planar),
    (proto::JointType::Universal, JointType::Universal),
    (proto::JointType::Screw, JointType::Screw),
];

/// The validator's refusal, as a call's.
pub(crate) fn status(error: FieldError) -> Status {
    match error.kind {
        ErrorKind::Invalid => Status::invalid_argument(error.message),
        ErrorKind::UnknownName => Status::not_found(error.message),
        ErrorKind::OverLimit => Status::resource_exhausted(error.message),
    }
}

/// Puts the name of what was refused before the cause.
pub(crate) fn about(subject: String) -> impl Fn(Status) -> Status {
    move |status| Status::new(status.code(), format!("{subject}: {}", status.message()))
}

pub(crate) fn checked<T: Value>(field: &str, plain: T::Plain) -> Result<T, Status> {
    T::checked(field, plain).map_err(status)
}

/// For a field that a message always has, and a definition may lack.
fn given<T: Value>(field: &str, plain: T::Plain) -> Result<Option<T>, Status> {
    checked(field, Some(plain))
}

fn required<T>(what: &str, value: Option<T>) -> Result<T, Status> {
    value.ok_or_else(|| Status::invalid_argument(format!("give {what}")))
}

/// A forgotten pose must not send a body to the origin.
pub(crate) fn required_pose(pose: Option<proto::Pose>) -> Result<Pose, Status> {
    required("a `pose`", pose)?.checked()
}

fn vector<T: Value<Plain = Vector>>(
    field: &str,
    value: Option<Vector3>,
) -> Result<Option<T>, Status> {
    checked(field, value.map(|it| Vector::new(it.x, it.y, it.z)))
}

fn required_vector<T: Value<Plain = Vector>>(
    field: &str,
    value: Option<Vector3>,
) -> Result<Option<T>, Status> {
    vector(field, Some(required(&format!("`{field}`"), value)?))
}

/// An absent direction is refused as one of no length.
fn direction<T: Value<Plain = Vector>>(
    field: &str,
    value: Option<Vector3>,
) -> Result<Option<T>, Status> {
    vector(field, Some(value.unwrap_or_default()))
}

pub(crate) fn body(add: &proto::AddBody) -> Result<BodyDef, Status> {
    let wanted = "a surface, such as `mesh` or `box_size`";
    let solid = match *required(wanted, add.surface.as_ref())? {
        Surface::Mesh(_) => None,
        Surface::BoxSize(size) => Some(solid(&Shape::BoxSize(size))?),
        Surface::SphereRadius(radius) => Some(solid(&Shape::SphereRadius(radius))?),
        Surface::Capsule(rod) => Some(solid(&Shape::Capsule(rod))?),
        Surface::Cylinder(rod) => Some(solid(&Shape::Cylinder(rod))?),
        Surface::PlaneSize(size) => Some(solid(&Shape::PlaneSize(size))?),
        Surface::Shape(ref it) => Some(shape(Some(it))?),
    };
    let (mass, density) = match add.weight {
        Some(Weight::Mass(mass)) => (Some(mass), None),
        Some(Weight::Density(density)) => (None, Some(density)),
        None => (None, None),
    };
    let inertia = |it: proto::Inertia| {
        let moments = [it.xx, it.yy, it.zz, it.xy, it.xz, it.yz];
        let [xx, yy, zz, xy, xz, yz] = moments.map(|it| checked("an entry of inertia", it));
        Ok::<_, Status>([xx?, yy?, zz?, xy?, xz?, yz?])
    };
    let pose = add.pose.unwrap_or_default().checked()?;
    let (velocity, material) = (
        add.velocity.unwrap_or_default(),
        add.material.unwrap_or_default(),
    );
    Ok(BodyDef {
        name: add.name.clone(),
        // The caller finds the upload by its name. A client's text must never become a path.
        mesh: solid.is_none().then(|| "upload".to_owned()),
        shape: solid,
        motion: Word(proto::known::<proto::Motion>("motion", add.motion)?.into()),
        position: given("pose.position", pose.translation.vector)?,
        rotation: Some(pose.rotation.into()),
        velocity: vector("velocity.linear", velocity.linear)?,
        angular_velocity: vector("velocity.angular", velocity.angular)?,
        mass: checked("mass", mass)?,
        density: checked("density", density)?,
        centre_of_mass: vector("centre_of_mass", add.centre_of_mass)?,
        inertia: add.inertia.map(inertia).transpose()?,
        friction: checked("friction", material.friction)?,
        static_friction: checked("static_friction", material.static_friction)?,
        restitution: checked("restitution", material.restitution)?,
        ..BodyDef::default()
    })
}

fn shape(asked: Option<&proto::Shape>) -> Result<ShapeDef, Status> {
    let wanted = "a shape, such as `box_size` or `gear`";
    solid(required(wanted, asked.and_then(|it| it.shape.as_ref()))?)
}

fn solid(asked: &Shape) -> Result<ShapeDef, Status> {
    let rod = |kind, field: &str, rod: &proto::Rod| {
        Ok::<_, Status>(ShapeDef {
            radius: given(&format!("{field}.radius"), rod.radius)?,
            length: given(&format!("{field}.length"), rod.length)?,
            ..ShapeDef::new(kind)
        })
    };
    let thread = |kind, field: &str, it: &proto::ScrewThread| {
        Ok::<_, Status>(ShapeDef {
            diameter: given(&format!("{field}.diameter"), it.diameter)?,
            pitch: given(&format!("{field}.pitch"), it.pitch)?,
            length: given(&format!("{field}.length"), it.length)?,
            sides: checked(&format!("{field}.sides"), it.sides.map(f64::from))?,
            ..ShapeDef::new(kind)
        })
    };
    Ok(match asked {
        Shape::BoxSize(size) => ShapeDef {
            size: Some(ListOr::List(vec![
                checked("box_size.x", size.x)?,
                checked("box_size.y", size.y)?,
                checked("box_size.z", size.z)?,
            ])),
            ..ShapeDef::new(ShapeType::Box)
        },
        Shape::SphereRadius(radius) => ShapeDef {
            radius: given("sphere_radius", *radius)?,
            ..ShapeDef::new(ShapeType::Sphere)
        },
        Shape::Capsule(it) => rod(ShapeType::Capsule, "capsule", it)?,
        Shape::Cylinder(it) => rod(ShapeType::Cylinder, "cylinder", it)?,
        Shape::PlaneSize(size) => ShapeDef {
            size: Some(ListOr::Other(checked("plane_size", *size)?)),
            ..ShapeDef::new(ShapeType::Plane)
        },
        Shape::Revolve(it) => ShapeDef {
            profile: it.profile.as_ref().map(outline).transpose()?,
            sides: checked("revolve.sides", it.sides.map(f64::from))?,
            ..ShapeDef::new(ShapeType::Revolve)
        },
        Shape::Extrude(it) => ShapeDef {
            outline: it.outline.as_ref().map(outline).transpose()?,
            holes: Some(it.holes.iter().map(outline).collect::<Result<_, _>>()?),
            length: given("extrude.length", it.length)?,
            ..ShapeDef::new(ShapeType::Extrude)
        },
        Shape::Gear(it) => ShapeDef {
            teeth: given("gear.teeth", it.teeth.into())?,
            module: given("gear.module", it.module)?,
            length: given("gear.length", it.length)?,
            bore: checked("gear.bore", it.bore)?,
            backlash: checked("gear.backlash", it.backlash)?,
            ..ShapeDef::new(ShapeType::Gear)
        },
        Shape::Bolt(it) => thread(ShapeType::Bolt, "bolt", it)?,
        Shape::Nut(it) => ShapeDef {
            width: checked("nut.width", it.width)?,
            clearance: checked("nut.clearance", it.clearance)?,
            ..thread(ShapeType::Nut, "nut.thread", &it.thread.unwrap_or_default())?
        },
        Shape::Group(it) => ShapeDef {
            parts: Some(it.parts.iter().map(part).collect::<Result<_, _>>()?),
            ..ShapeDef::new(ShapeType::Group)
        },
    })
}

fn outline(asked: &proto::Outline) -> Result<Outline, Status> {
    let corner =
        |it: &proto::Corner| Ok([checked("corners.x", it.x)?, checked("corners.y", it.y)?]);
    asked
        .corners
        .iter()
        .map(corner)
        .collect::<Result<_, _>>()
        .map(Outline)
}

fn part(asked: &proto::ShapePart) -> Result<ShapeDef, Status> {
    let pose = asked.pose.map(|it| it.checked()).transpose()?;
    Ok(ShapeDef {
        position: checked("pose.position", pose.map(|it| it.translation.vector))?,
        rotation: pose.map(|it| it.rotation.into()),
        count: checked("parts.count", asked.count.map(f64::from))?,
        step: vector("parts.step", asked.step)?,
        ..shape(asked.shape.as_ref())?
    })
}

/// The tool `old`, with each figure that the edit gives in place of its own.
pub(crate) fn tuned(old: ToolDef, asked: &proto::TuneTool) -> Result<ToolDef, Status> {
    let gains = asked.gains.unwrap_or_default();
    let compensation = checked::<Option<_>>("weight_compensation", asked.weight_compensation)?;
    Ok(ToolDef {
        stiffness: checked("gains.stiffness", gains.stiffness.or(old.stiffness.plain()))?,
        damping: checked("gains.damping", gains.damping.or(old.damping.plain()))?,
        angular_stiffness: checked(
            "gains.angular_stiffness",
            gains.angular_stiffness.or(old.angular_stiffness.plain()),
        )?,
        angular_damping: checked(
            "gains.angular_damping",
            gains.angular_damping.or(old.angular_damping.plain()),
        )?,
        weight_compensation: compensation.or(old.weight_compensation),
        ..old
    })
}

/// The index of the axis that a message names, if it names one.
fn named_axis(number: i32) -> Result<Option<usize>, Status> {
    Ok((proto::known::<proto::Axis>("axis", number)? as usize).checked_sub(1))
}

/// The index of the axis that a message names, or else of the main one of these free axes.
pub(crate) fn axis_among(number: i32, free: &[usize]) -> Result<usize, Status> {
    let none = "the joint has no free axis; name one, or change its `type`";
    (named_axis(number)?.or(main_axis(free))).ok_or_else(|| Status::invalid_argument(none))
}

pub(crate) fn joint(asked: &proto::Joint) -> Result<JointDef, Status> {
    let kind = proto::known::<proto::JointType>("type", asked.r#type)?;
    let kind = (JOINT_TYPES.iter().find(|it| it.0 == kind)).map_or(JointType::Generic, |it| it.1);
    proto::at_most("axes", asked.axes.len(), AXES.len())?;
    let mut tables = <[Option<AxisDef>; 6]>::default();
    for it in &asked.axes {
        tables[axis_among(it.axis, kind.free_axes())?] = Some(axis(it)?);
    }
    let frame =
        |given: Option<proto::Pose>| given.map(|it| it.checked().map(Into::into)).transpose();
    let joint = JointDef {
        name: asked.name.clone(),
        r#type: kind,
        parent: asked.parent.clone(),
        child: asked.child.clone(),
        anchor: vector("anchor", asked.anchor)?,
        axis: vector("axis", asked.axis)?,
        second_axis: vector("second_axis", asked.second_axis)?,
        on_parent: frame(asked.parent_frame)?,
        on_child: frame(asked.child_frame)?,
        pitch: checked("pitch", asked.pitch)?,
        collide: asked.collide,
        ..JointDef::default()
    };
    Ok(joint.with_tables(tables))
}

fn axis(asked: &proto::JointAxis) -> Result<AxisDef, Status> {
    let gearing = |it: &proto::Gearing| {
        // A message cannot tell an absent number from zero.
        let ratio = Some(it.ratio).filter(|&ratio| ratio != 0.0 || it.ratio_is_zero);
        Ok::<_, Status>(GearingDef {
            joint: it.joint.clone(),
            axis: named_axis(it.axis)?.map(|index| Word(Axis(index))),
            ratio: checked("follows.ratio", ratio)?,
            offset: checked("follows.offset", it.offset)?,
        })
    };
    Ok(AxisDef {
        limits: Some([
            checked("lower", asked.lower.unwrap_or(-UNLIMITED))?,
            checked("upper", asked.upper.unwrap_or(UNLIMITED))?,
        ]),
        stiffness: given("stiffness", asked.stiffness)?,
        rest_position: given("rest_position", asked.rest_position)?,
        damping: given("damping", asked.damping)?,
        friction: given("friction", asked.friction)?,
        max_velocity: checked("max_velocity", asked.max_velocity)?,
        follows: asked.follows.as_ref().map(gearing).transpose()?,
        ..motor(asked.motor)?
    })
}

/// An axis with nothing but a motor, if there is one.
pub(crate) fn motor(asked: Option<proto::Motor>) -> Result<AxisDef, Status> {
    let Some(asked) = asked else {
        return Ok(AxisDef::default());
    };
    Ok(AxisDef {
        motor_position: checked("motor.position", asked.position)?,
        motor_velocity: checked("motor.velocity", asked.velocity)?,
        // Always given, since even an empty message is a motor.
        motor_effort: given("motor.effort", asked.effort.unwrap_or(UNLIMITED))?,
        ..AxisDef::default()
    })
}

pub(crate) fn fixture(asked: &proto::Fixture) -> Result<FixtureDef, Status> {
    let mut fixture = FixtureDef {
        name: asked.name.clone(),
        tools: (!asked.tools.is_empty()).then(|| Names(asked.tools.clone())),
        ..FixtureDef::default()
    };
    let wanted = "an effect, such as `guide` or `keep_out`";
    fixture.r#type = match required(wanted, asked.effect.as_ref())? {
        Effect::Guide(it) => {
            fixture.range = checked("range", it.range)?;
            fixture.stiffness = checked("stiffness", it.stiffness)?;
            fixture.damping = checked("damping", it.damping)?;
            fixture.max_force = checked("max_force", it.max_force)?;
            let wanted = "a target, such as `point` or `line`";
            set_target(&mut fixture, required(wanted, it.target.as_ref())?)?
        }
        Effect::KeepOut(it) => {
            fixture.region = Some(region(it)?);
            FixtureType::KeepOut
        }
        Effect::Viscosity(it) => {
            fixture.region = it.region.as_ref().map(region).transpose()?;
            fixture.damping = given("damping", it.damping)?;
            fixture.angular_damping = given("angular_damping", it.angular_damping)?;
            FixtureType::Viscosity
        }
        Effect::Vibration(it) => {
            fixture.region = it.region.as_ref().map(region).transpose()?;
            fixture.amplitude = given("amplitude", it.amplitude)?;
            fixture.frequency = given("frequency", it.frequency)?;
            fixture.direction = vector("direction", it.direction)?;
            FixtureType::Vibration
        }
    };
    Ok(fixture)
}

fn set_target(guide: &mut FixtureDef, asked: &Target) -> Result<FixtureType, Status> {
    Ok(match asked {
        Target::Point(point) => {
            guide.position = vector("point", Some(*point))?;
            FixtureType::Point
        }
        Target::Line(it) => {
            guide.position = required_vector("line.position", it.position)?;
            guide.direction = direction("line.direction", it.direction)?;
            FixtureType::Line
        }
        Target::Plane(it) => {
            guide.position = required_vector("plane.position", it.position)?;
            guide.normal = direction("plane.normal", it.normal)?;
            FixtureType::Plane
        }
        Target::Path(it) => {
            let points = it.points.iter().enumerate().map(|(index, it)| {
                checked(
                    &format!("path.points[{index}]"),
                    Vector::new(it.x, it.y, it.z),
                )
            });
            guide.points = Some(points.collect::<Result<_, _>>()?);
            FixtureType::Path
        }
        Target::Route(it) => {
            let poses = it
                .poses
                .iter()
                .map(|it| it.checked())
                .collect::<Result<Vec<_>, _>>()?;
            let points = poses
                .iter()
                .map(|it| checked("route.poses", it.translation.vector));
            guide.points = Some(points.collect::<Result<_, _>>()?);
            guide.rotations = Some(poses.iter().map(|it| it.rotation.into()).collect());
            guide.lever = given("route.lever", it.lever)?;
            FixtureType::Route
        }
        Target::Snap(it) => {
            let pose = required_pose(it.pose)?;
            guide.position = given("pose.position", pose.translation.vector)?;
            guide.rotation = Some(pose.rotation.into());
            guide.angular_stiffness = checked("snap.angular_stiffness", it.angular_stiffness)?;
            FixtureType::Snap
        }
    })
}

fn region(asked: &proto::Region) -> Result<RegionDef, Status> {
    let wanted = "the region a shape, such as `sphere` or `box`";
    let mut region = RegionDef::default();
    region.r#type = match required(wanted, asked.shape.as_ref())? {
        region::Shape::Sphere(it) => {
            region.position = required_vector("sphere.position", it.position)?;
            region.radius = given("sphere.radius", it.radius)?;
            RegionType::Sphere
        }
        region::Shape::Capsule(it) => {
            region.start = required_vector("capsule.start", it.start)?;
            region.end = required_vector("capsule.end", it.end)?;
            region.radius = given("capsule.radius", it.radius)?;
            RegionType::Capsule
        }
        region::Shape::Box(it) => {
            let pose = required_pose(it.pose)?;
            region.position = given("pose.position", pose.translation.vector)?;
            region.rotation = Some(pose.rotation.into());
            region.size = required_vector("box.size", it.size)?;
            RegionType::Box
        }
        region::Shape::HalfSpace(it) => {
            region.position = required_vector("half_space.position", it.position)?;
            region.normal = direction("half_space.normal", it.normal)?;
            RegionType::HalfSpace
        }
    };
    Ok(region)
}
