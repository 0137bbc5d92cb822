//! The engine's edits, to and from public messages.

use tangere_engine::geometry::stored::Shapes;
use tangere_engine::haptics::fixtures::Region;
use tangere_engine::math::Wrench;
use tangere_engine::realtime::{MAX_TOOLS, Retuning};
use tangere_engine::world::{
    BodyId, BodyModel, Drive, Edit, Freedom, Gearing, Grip, GripId, Jaw, Joint, JointId, KeepOut,
    Material, Motor,
};
use tangere_proto::recorded_edit::Edit as Kind;
use tangere_proto::region::Shape;
use tangere_proto::{
    self as proto, JointAxis, RecordedAxis, RecordedEdit, RecordedJaw, RecordedJoint,
    RecordedKeepOut, RecordedKeepOuts, RecordedModel, RecordedMotion, RecordedTool, RecordedTuning,
};

use super::fits;
use super::values::{self, amount, finite, limit, optional, pose, slot, vector};

/// The edits, and then the tunings, of one change.
#[derive(Default)]
pub(super) struct Edits {
    pub(super) edits: Vec<Edit>,
    pub(super) tunings: Vec<(GripId, Retuning)>,
}

pub(super) fn write(edits: &[Edit], tunings: &[(GripId, Retuning)]) -> Vec<RecordedEdit> {
    let tuning = |&(id, tuning): &(GripId, Retuning)| (id.0, Kind::Tuning(write_tuning(tuning)));
    let all = (edits.iter().map(write_edit)).chain(tunings.iter().map(tuning));
    Vec::from_iter(all.map(|(slot, kind)| RecordedEdit {
        slot: slot as u32,
        edit: Some(kind),
    }))
}

fn write_edit(edit: &Edit) -> (usize, Kind) {
    match *edit {
        Edit::Body(id, Some(ref model)) => (id.0, Kind::Body(write_model(model))),
        Edit::Body(id, None) => (id.0, Kind::RemoveBody(true)),
        Edit::Place(id, pose, twist) => (id.0, Kind::Place(RecordedMotion::of(&pose, &twist))),
        Edit::Material(id, material) => (id.0, Kind::Material(material.into())),
        Edit::Load(id, load) => (id.0, Kind::Load(load.into())),
        Edit::Drive(id, Drive::Velocity(twist)) => (id.0, Kind::Velocity(twist.into())),
        Edit::Drive(id, Drive::Target(pose, seconds)) => {
            let pose = Some(pose.into());
            (id.0, Kind::Target(proto::Target { pose, seconds }))
        }
        Edit::KeepOuts(ref regions) => (0, Kind::KeepOuts(write_keep_outs(regions))),
        Edit::Fits(ref all) => (0, Kind::Fits(fits::write(all))),
        Edit::Gravity(gravity) => (0, Kind::Gravity(gravity.into())),
        Edit::Joint(id, Some(ref joint)) => (id.0, Kind::Joint(write_joint(joint))),
        Edit::Joint(id, None) => (id.0, Kind::RemoveJoint(true)),
        Edit::Grip(id, grip) => (id.0, Kind::Tool(write_tool(grip))),
    }
}

/// Gives `None` for edits that no server writes. The world checks the slots of bodies and joints.
pub(super) fn read(recorded: &[RecordedEdit], shapes: &Shapes) -> Option<Edits> {
    let mut all = Edits::default();
    for RecordedEdit { slot, edit } in recorded {
        let slot = *slot as usize;
        let (body, tool) = (BodyId(slot), (slot < MAX_TOOLS).then_some(GripId(slot)));
        all.edits.push(match edit.as_ref()? {
            Kind::Body(model) => Edit::Body(body, Some(Box::new(read_model(model, shapes)?))),
            Kind::RemoveBody(_) => Edit::Body(body, None),
            Kind::Place(motion) => (motion.read()).map(|it| Edit::Place(body, it.0, it.1))?,
            Kind::Material(material) => Edit::Material(body, read_material(*material)?),
            Kind::Load(load) => {
                let (force, torque) = (vector(load.force)?, vector(load.torque)?);
                Edit::Load(body, Wrench { force, torque })
            }
            Kind::Velocity(twist) => Edit::Drive(body, Drive::Velocity(values::twist(*twist)?)),
            Kind::Target(it) => {
                Edit::Drive(body, Drive::Target(pose(it.pose)?, finite(it.seconds)?))
            }
            Kind::KeepOuts(regions) => {
                let regions = regions.regions.iter().map(read_keep_out);
                Edit::KeepOuts(regions.collect::<Option<_>>()?)
            }
            Kind::Fits(all) => {
                let all = all.fits.iter().map(|fit| fits::read(fit, shapes));
                Edit::Fits(all.collect::<Option<_>>()?)
            }
            Kind::Gravity(gravity) => Edit::Gravity(vector(Some(*gravity))?),
            Kind::Joint(joint) => Edit::Joint(JointId(slot), Some(Box::new(read_joint(joint)?))),
            Kind::RemoveJoint(_) => Edit::Joint(JointId(slot), None),
            Kind::Tool(recorded) => Edit::Grip(tool?, read_tool(recorded)?),
            Kind::Tuning(tuning) => {
                all.tunings.push((tool?, read_tuning(*tuning)?));
                continue;
            }
        });
    }
    Some(all)
}

fn write_model(model: &BodyModel) -> RecordedModel {
    RecordedModel {
        surface: model.shape.serial(),
        motion: proto::Motion::from(model.motion).into(),
        state: Some(RecordedMotion::of(&model.pose, &model.velocity)),
        mass: Some(values::write_mass(&model.mass)),
        material: Some(model.material.into()),
        home: model.home.map(Into::into),
    }
}

fn read_model(model: &RecordedModel, shapes: &Shapes) -> Option<BodyModel> {
    let (pose, velocity) = model.state.as_ref()?.read()?;
    Some(BodyModel {
        shape: shapes.get(&model.surface)?.clone(),
        motion: proto::Motion::try_from(model.motion).ok()?.into(),
        pose,
        velocity,
        mass: values::mass(&model.mass)?,
        material: read_material(model.material?)?,
        home: values::optional(model.home, values::pose)?,
    })
}

fn read_material(material: proto::Material) -> Option<Material> {
    Some(Material {
        friction: amount(material.friction?)?,
        static_friction: amount(material.static_friction?)?,
        restitution: amount(material.restitution?)?,
    })
}

pub(super) fn tuning_of(grip: &Grip) -> Retuning {
    Retuning {
        gains: grip.gains,
        weight_compensation: grip.weight_compensation,
    }
}

fn write_tuning(tuning: Retuning) -> RecordedTuning {
    RecordedTuning {
        gains: Some(values::write_gains(tuning.gains)),
        weight_compensation: tuning.weight_compensation,
    }
}

fn read_tuning(tuning: RecordedTuning) -> Option<Retuning> {
    Some(Retuning {
        gains: values::gains(tuning.gains)?,
        weight_compensation: amount(tuning.weight_compensation)?,
    })
}

fn write_tool(grip: Grip) -> RecordedTool {
    RecordedTool {
        body: slot(grip.body),
        anchor: Some(grip.anchor.into()),
        order: proto::Order::from(grip.order).into(),
        tuning: Some(write_tuning(tuning_of(&grip))),
    }
}

fn read_tool(tool: &RecordedTool) -> Option<Grip> {
    let tuning = read_tuning(tool.tuning?)?;
    Some(Grip {
        body: BodyId(tool.body as usize),
        anchor: pose(tool.anchor)?,
        order: values::order(tool.order)?,
        gains: tuning.gains,
        weight_compensation: tuning.weight_compensation,
        parks: true,
    })
}

pub(crate) fn write_joint(joint: &Joint) -> RecordedJoint {
    let [parent, child] = joint.bodies.map(|end| end.map(slot));
    let [parent_frame, child_frame] = joint.frames.map(|frame| Some(frame.into()));
    RecordedJoint {
        parent,
        child,
        parent_frame,
        child_frame,
        axes: joint.freedoms().map(write_axis).collect(),
        collide: joint.collides,
    }
}

pub(crate) fn read_joint(joint: &RecordedJoint) -> Option<Joint> {
    let mut axes = [None; 6];
    for axis in &joint.axes {
        axes[axis_index(axis.settings.as_ref()?.axis)?] = Some(read_axis(axis)?);
    }
    Some(Joint {
        bodies: [joint.parent, joint.child].map(|end| Some(BodyId(end? as usize))),
        frames: [pose(joint.parent_frame)?, pose(joint.child_frame)?],
        axes,
        collides: joint.collide,
    })
}

/// Messages number the axes from 1.
fn axis_index(number: i32) -> Option<usize> {
    (1..=6).position(|it| it == number)
}

fn write_axis((index, freedom): (usize, &Freedom)) -> RecordedAxis {
    RecordedAxis {
        settings: Some(JointAxis::of(index, freedom, |_| String::new())),
        follows_joint: freedom.gearing.map_or(0, |it| it.joint.0 as u32),
        position: freedom.start,
        jaw: freedom.jaw.map(
            |Jaw {
                 tool,
                 span: [closed, open],
             }| RecordedJaw {
                tool: tool.0 as u32,
                closed,
                open,
            },
        ),
    }
}

fn read_axis(axis: &RecordedAxis) -> Option<Freedom> {
    let settings = axis.settings.as_ref()?;
    let figure = |number| optional(number, |it| finite(it?));
    let lower = figure(settings.lower)?.unwrap_or(f64::NEG_INFINITY);
    let upper = figure(settings.upper)?.unwrap_or(f64::INFINITY);
    Some(Freedom {
        start: figure(axis.position)?,
        max_velocity: figure(settings.max_velocity)?,
        jaw: optional(axis.jaw, |jaw| {
            let (tool, span) = (
                GripId(jaw?.tool as usize),
                [finite(jaw?.closed)?, finite(jaw?.open)?],
            );
            (span[0] != span[1]).then_some(Jaw { tool, span })
        })?,
        limits: (lower <= upper).then_some([lower, upper])?,
        stiffness: amount(settings.stiffness)?,
        rest: finite(settings.rest_position)?,
        damping: amount(settings.damping)?,
        friction: amount(settings.friction)?,
        motor: optional(settings.motor, |motor| {
            Some(Motor {
                position: figure(motor?.position)?,
                velocity: finite(motor?.velocity?)?,
                effort: limit(motor?.effort)?,
            })
        })?,
        gearing: optional(settings.follows.as_ref(), |gearing| {
            Some(Gearing {
                joint: JointId(axis.follows_joint as usize),
                axis: axis_index(gearing?.axis)?,
                ratio: finite(gearing?.ratio)?,
                offset: finite(gearing?.offset?)?,
            })
        })?,
    })
}

fn write_keep_outs(keep_outs: &[KeepOut]) -> RecordedKeepOuts {
    let write = |it: &KeepOut| RecordedKeepOut {
        region: Some(it.region.into()),
        tools: it.tools,
    };
    let regions = keep_outs.iter().map(write).collect();
    RecordedKeepOuts { regions }
}

fn read_keep_out(&RecordedKeepOut { region, tools }: &RecordedKeepOut) -> Option<KeepOut> {
    let region = match region?.shape? {
        Shape::Sphere(sphere) => Region::Sphere {
            centre: vector(sphere.position)?,
            radius: amount(sphere.radius)?,
        },
        Shape::Capsule(capsule) => Region::Capsule {
            ends: [vector(capsule.start)?, vector(capsule.end)?],
            radius: amount(capsule.radius)?,
        },
        Shape::Box(cuboid) => Region::Box {
            pose: pose(cuboid.pose)?,
            size: vector(cuboid.size)?,
        },
        Shape::HalfSpace(plane) => Region::HalfSpace {
            point: vector(plane.position)?,
            normal: vector(plane.normal)?,
        },
    };
    Some(KeepOut { region, tools })
}
