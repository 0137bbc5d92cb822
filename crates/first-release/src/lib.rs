//! Fills in the public messages that a file of the first release lacks.
//!
//! That release kept those facts only in its `exact` fields, as MessagePack with field names. The
//! types here mirror the part that is needed. They are frozen: never use the engine's in their place.

mod values;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tangere_proto::recorded_edit::Edit as Kind;
use tangere_proto::{
    self as proto, RecordedChange, RecordedCoupling, RecordedEdit, RecordedHold, RecordedPair,
    RecordedPatches, RecordedWorld, Target, Vector3,
};

use self::values::{
    Answer, Gains, Grip, Intent, Joint, Material, Model, Motion, Pad, Pose, Tuning, Twist, Wrench,
    vector,
};

/// Later grips were grabs, one for each port.
const TOOLS: usize = 48;

/// The world at the start, from the `exact` field of the file's first message.
pub fn world(exact: &[u8]) -> Option<RecordedWorld> {
    decode::<Engine>(exact).map(Into::into)
}

/// Fills in what a change did to the world.
pub fn complete_change(change: &mut RecordedChange) -> Option<()> {
    match decode(&change.exact)? {
        Change::Edit { edits, tunings } => {
            let tunings = (tunings.into_iter()).map(|(slot, it)| (slot, Kind::Tuning(it.into())));
            let edits = edits.into_iter().map(Edit::split);
            change.slot_edits = edits.chain(tunings).map(edit).collect();
        }
        Change::Pause(paused) => change.paused = Some(paused),
        Change::Replace(world) => change.world = Some((*world).into()),
    }
    Some(())
}

/// A device's coupling, from its input's `exact` field.
pub fn coupling(exact: &[u8]) -> Option<RecordedCoupling> {
    decode::<Intent>(exact).map(Into::into)
}

/// The tissue's patches, from a tick's `tissue_exact`.
pub fn patches(exact: &[u8]) -> Option<RecordedPatches> {
    let Answer { pads, failed } = decode(exact)?;
    let patches = Vec::from_iter(pads.into_iter().filter_map(|it| it.patch(|_, _| true)));
    Some(RecordedPatches { patches, failed })
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    rmp_serde::from_slice(bytes).ok()
}

fn edit((slot, kind): (u32, Kind)) -> RecordedEdit {
    RecordedEdit {
        slot,
        edit: Some(kind),
    }
}

/// A table's full size, and its slots up to the last that was used.
type Table<T> = (u32, Vec<T>);

#[derive(Deserialize)]
struct Engine {
    world: World,
    holders: Vec<Holder>,
    retunings: Table<Option<(Tuning, f64)>>,
}

#[derive(Deserialize)]
struct Holder {
    intent: Intent,
    grab_serial: u64,
    grab: Link,
    loan: Option<Loan>,
}

#[derive(Deserialize)]
struct Link {
    offset: Pose,
}

#[derive(Deserialize)]
struct Loan {
    scene: Gains,
}

impl From<Engine> for RecordedWorld {
    fn from(
        Engine {
            world,
            holders,
            retunings,
        }: Engine,
    ) -> Self {
        let grip = |slot: usize| *world.state.grips.1.get(slot)?;
        let (mut holds, mut tunings) = (Vec::new(), Vec::new());
        for (port, holder) in holders.into_iter().enumerate() {
            holds.push(RecordedHold {
                port: port as u32,
                serial: holder.grab_serial,
                body_end: grip(TOOLS + port).map(|it| it.anchor.into()),
                hand_end: Some(holder.grab.offset.into()),
            });
            if let Some((slot, loan)) = holder.intent.tool.zip(holder.loan)
                && let Some(Grip {
                    weight_compensation,
                    ..
                }) = grip(slot as usize)
            {
                tunings.push((
                    slot,
                    Tuning {
                        gains: loan.scene,
                        weight_compensation,
                    },
                ));
            }
        }
        tunings.extend(
            (0..)
                .zip(retunings.1)
                .filter_map(|(slot, it)| Some((slot, it?.0))),
        );
        let mut world = Self {
            holds,
            ..world.into()
        };
        let tunings = tunings
            .into_iter()
            .map(|(slot, it)| (slot, Kind::Tuning(it.into())));
        world.edits.extend(tunings.map(edit));
        world
    }
}

#[derive(Deserialize)]
struct World {
    state: State,
}

#[derive(Deserialize)]
struct State {
    bodies: Table<Body>,
    neighbours: Neighbours,
    #[serde(default)]
    pads: Pads,
    #[serde(default)]
    joints: Joints,
    grips: Table<Option<Grip>>,
    gravity: [f64; 3],
    skin: f64,
}

#[derive(Deserialize)]
struct Body {
    model: Option<Model>,
    state: BodyState,
    material: Material,
    load: Wrench,
    drive: Drive,
    #[serde(default)]
    placements: u64,
}

#[derive(Deserialize)]
struct BodyState {
    pose: Pose,
    velocity: Twist,
}

#[derive(Deserialize)]
struct Neighbours {
    ignored: Ignored,
}

#[derive(Deserialize)]
struct Ignored {
    pairs: Vec<[u32; 2]>,
    awaiting: Vec<([u32; 2], bool)>,
}

#[derive(Default, Deserialize)]
struct Pads {
    period: f64,
    /// The older answer's, and the newer's.
    sets: [Vec<Felt>; 2],
}

#[derive(Deserialize)]
struct Felt {
    pad: Pad,
}

#[derive(Default, Deserialize)]
struct Joints {
    slots: Vec<JointSlot>,
}

#[derive(Deserialize)]
struct JointSlot {
    model: Option<Joint>,
    state: JointState,
}

#[derive(Deserialize)]
struct JointState {
    positions: [f64; 6],
}

impl From<World> for RecordedWorld {
    fn from(World { state }: World) -> Self {
        let [_, newer] = state.pads.sets;
        let acts = |slot: u32, placement| {
            (state.bodies.1.get(slot as usize)).is_some_and(|it| it.placements == placement)
        };
        let patches = newer
            .into_iter()
            .filter_map(|it| it.pad.patch(acts))
            .collect();
        let mut edits = vec![Edit::Gravity(state.gravity)];
        for (slot, body) in (0..).zip(state.bodies.1) {
            let Some(model) = body.model else { continue };
            let more = match model.motion {
                Motion::Static => None,
                Motion::Dynamic => Some(Edit::Load(slot, body.load)),
                Motion::Kinematic => Some(Edit::Drive(slot, body.drive)),
            };
            let (BodyState { pose, velocity }, material) = (body.state, body.material);
            edits.push(Edit::Body(
                slot,
                Some(Box::new(Model {
                    pose,
                    velocity,
                    material,
                    ..model
                })),
            ));
            edits.extend(more);
        }
        for (slot, JointSlot { model, state }) in (0..).zip(state.joints.slots) {
            let Some(mut joint) = model else { continue };
            for (axis, position) in joint.axes.iter_mut().zip(state.positions) {
                axis.iter_mut().for_each(|it| it.start = Some(position));
            }
            edits.push(Edit::Joint(slot, Some(Box::new(joint))));
        }
        let tools = (0..).zip(state.grips.1).take(TOOLS);
        edits.extend(tools.filter_map(|(slot, grip)| Some(Edit::Grip(slot, grip?))));
        let Ignored {
            pairs,
            mut awaiting,
        } = state.neighbours.ignored;
        awaiting.sort_unstable();
        let pair = |pair @ [first, second]: [u32; 2]| RecordedPair {
            first,
            second,
            until_apart: awaiting.binary_search_by_key(&pair, |it| it.0).is_ok(),
        };
        Self {
            skin: state.skin,
            edits: edits.into_iter().map(Edit::split).map(edit).collect(),
            ignored: pairs.into_iter().map(pair).collect(),
            tissue_step_seconds: state.pads.period,
            patches: Some(RecordedPatches {
                patches,
                failed: false,
            }),
            ..Self::default()
        }
    }
}

#[derive(Deserialize)]
enum Change {
    Edit {
        edits: Vec<Edit>,
        tunings: Vec<(u32, Tuning)>,
    },
    Pause(bool),
    Replace(Box<World>),
}

#[derive(Deserialize)]
enum Edit {
    Body(u32, Option<Box<Model>>),
    Place(u32, Pose, Twist),
    Material(u32, Material),
    Load(u32, Wrench),
    Drive(u32, Drive),
    Gravity([f64; 3]),
    Grip(u32, Grip),
    Joint(u32, Option<Box<Joint>>),
}

#[derive(Deserialize)]
enum Drive {
    Velocity(Twist),
    Target(Pose, f64),
}

impl Edit {
    fn split(self) -> (u32, Kind) {
        match self {
            Self::Body(slot, it) => (
                slot,
                it.map_or(Kind::RemoveBody(true), |it| Kind::Body((*it).into())),
            ),
            Self::Place(slot, pose, twist) => (slot, Kind::Place(pose.moving(twist))),
            Self::Material(slot, it) => (slot, Kind::Material(it.into())),
            Self::Load(slot, it) => {
                let [force, torque] = [it.force, it.torque].map(vector);
                (slot, Kind::Load(proto::Wrench { force, torque }))
            }
            Self::Drive(slot, Drive::Velocity(it)) => {
                let [linear, angular] = [it.linear, it.angular].map(vector);
                (slot, Kind::Velocity(proto::Twist { linear, angular }))
            }
            Self::Drive(slot, Drive::Target(pose, seconds)) => {
                let pose = Some(pose.into());
                (slot, Kind::Target(Target { pose, seconds }))
            }
            Self::Gravity([x, y, z]) => (0, Kind::Gravity(Vector3 { x, y, z })),
            Self::Grip(slot, it) => (slot, Kind::Tool(it.into())),
            Self::Joint(slot, it) => (
                slot,
                it.map_or(Kind::RemoveJoint(true), |it| Kind::Joint((*it).into())),
            ),
        }
    }
}

#[cfg(test)]
mod tests;
