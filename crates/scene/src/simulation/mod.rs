//! Offline simulation: the caller steps the server's tick, with no clock and no network.

#[cfg(feature = "peers")]
pub mod contents;
mod joint_rows;
mod saved;
mod soft;
mod table;
mod trace;
mod values;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

pub use joint_rows::JointRows;
pub use saved::SavedState;
pub use soft::SoftPiece;
pub use tangere_common::{Pose, Quaternion, Velocity, Wrench};
use tangere_engine::haptics::fixtures::Effect;
use tangere_engine::haptics::{Guard, Hand, Link, Order, RequestedGains, Sample, Tuning};
use tangere_engine::math::{self, Twist};
use tangere_engine::tissue::TissueJob;
use tangere_engine::world::{BodyId, BodyState, Grip, GripId, Model, World};
pub use trace::Trace;
pub use values::{Tick, checked_pose, plain_pose};

use crate::import::{InputError, Problem, quoted, unknown};
use crate::scene::{DEFAULT_RATE, Scene, Tool, effects_on};

pub const RATES: RangeInclusive<f64> = 500.0..=5000.0;

/// A scene in motion, stepped by its caller. It runs the same tick and force law as the server.
///
/// ```
/// # mod tangere {
/// #     pub use tangere_common::{InputError, Pose};
/// #     pub use tangere_scene::{scene::Scene, simulation::Simulation};
/// # }
/// use tangere::{Pose, Scene, Simulation};
///
/// let mut simulation = Simulation::new(&Scene::built_in())?;
/// let (tool, peg) = (simulation.tool("peg")?, simulation.body("peg")?);
/// simulation.set_hand(tool, Pose::at([0.0, 0.0, 0.012]))?;
/// for _ in 0..500 {
///     simulation.step();
/// }
/// assert!((simulation.pose(peg).position[2] - 0.012).abs() < 1e-4);
/// println!("{:?}", simulation.wrench(tool).force);
/// # Ok::<(), tangere::InputError>(())
/// ```
pub struct Simulation {
    /// Tells its saved states from those of others.
    serial: u64,
    world: World,
    job: TissueJob,
    rate: f64,
    ticks: u64,
    names: Vec<String>,
    /// One for each tool, and then perhaps one for the body that is taken.
    devices: Vec<ScriptedDevice>,
    tools: usize,
    model: Model,
    /// The device by which [`Self::take`] holds a body.
    taken: Option<ToolHandle>,
}

/// A body of the simulation that gave it. With another scene's, it picks a wrong body or panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BodyHandle(#[doc(hidden)] pub BodyId);

/// A tool of the simulation that gave it. With another scene's, it picks a wrong tool or panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ToolHandle(#[doc(hidden)] pub usize);

/// A scripted device on one tool.
#[derive(Clone)]
struct ScriptedDevice {
    tool: Tool,
    tuning: Tuning,
    effects: Vec<Arc<Effect>>,
    guard: Guard,
    /// The hand as the last tick saw it, and the pose that the next will see.
    hand: Option<(Hand, math::Pose)>,
    wrench: math::Wrench,
}

impl Simulation {
    /// Starts a scene at 1,000 ticks a second. Bodies that start crossed are refused by name.
    pub fn new(scene: &Scene) -> Result<Self, InputError> {
        Self::with_rate(scene, DEFAULT_RATE)
    }

    /// Starts a scene at `rate` ticks a second, from 500 to 5,000.
    pub fn with_rate(scene: &Scene, rate: f64) -> Result<Self, InputError> {
        if !RATES.contains(&rate) {
            let (least, most) = RATES.into_inner();
            return Err(Problem::new(format!(
                "the rate must be from {least} to {most} Hz, not {rate}"
            ))
            .into());
        }
        let device = |tool: &Tool| {
            let tuning = tool.tuning(scene.model(), 1.0 / rate);
            ScriptedDevice::new(
                tool.clone(),
                tuning,
                effects_on(&tool.name, scene.fixtures()),
            )
        };
        Ok(Self {
            serial: fastrand::u64(..),
            world: scene.start(1.0 / rate)?,
            job: TissueJob::new(),
            rate,
            ticks: 0,
            names: scene
                .bodies()
                .iter()
                .map(|body| body.name.clone())
                .collect(),
            devices: scene.tools().iter().map(device).collect(),
            tools: scene.tools().len(),
            model: scene.model().clone(),
            taken: None,
        })
    }

    /// Finds a body by name.
    pub fn body(&self, name: &str) -> Result<BodyHandle, InputError> {
        find("body", name, self.names.iter().map(String::as_str))
            .map(|slot| BodyHandle(BodyId(slot)))
    }

    /// Finds a tool by name.
    pub fn tool(&self, name: &str) -> Result<ToolHandle, InputError> {
        find(
            "tool",
            name,
            (self.devices[..self.tools].iter()).map(|device| device.tool.name.as_str()),
        )
        .map(ToolHandle)
    }

    /// Says where a tool's hand will be when the next tick ends, and from then on. Its velocity
    /// is its change of pose over that tick. The first pose takes hold at full force, at rest.
    pub fn set_hand(&mut self, tool: ToolHandle, pose: Pose) -> Result<(), InputError> {
        let pose = checked_pose(pose)?;
        self.devices[tool.0]
            .hand
            .get_or_insert((Hand::at_rest(pose), pose))
            .1 = pose;
        Ok(())
    }

    /// Sends a tool's gripper to an opening, from 0 for closed to 1 for open. It moves while a hand
    /// holds the tool.
    pub fn set_opening(&mut self, tool: ToolHandle, opening: f64) -> Result<(), InputError> {
        let tool = &self.devices[tool.0].tool;
        if self.world.opening(tool.grip).is_none() {
            let name = quoted(&tool.name);
            return Err(Problem::new(format!(
                "the tool {name} has no `gripper`; give it one in the scene"
            ))
            .into());
        }
        if !(0.0..=1.0).contains(&opening) {
            return Err(
                Problem::new(format!("an opening must be from 0 to 1, not {opening}")).into(),
            );
        }
        self.world.drive_gripper(tool.grip, opening);
        Ok(())
    }

    /// Takes the hand off a tool, which then stands fixed.
    pub fn release(&mut self, tool: ToolHandle) {
        let device = &mut self.devices[tool.0];
        (device.hand, device.wrench) = Default::default();
        device.guard = guard(&device.tuning, &device.effects);
    }

    /// Leads any dynamic body by its origin, as [`Self::set_hand`] does a tool, and lets go of the
    /// one that was taken before. A body that has a tool is held by that.
    pub fn take(&mut self, body: BodyHandle, pose: Pose) -> Result<(), InputError> {
        let held = self
            .taken
            .filter(|it| self.devices[it.0].tool.body == body.0);
        let tool = match held {
            Some(tool) => tool,
            None => {
                self.let_go();
                let own = self.devices.iter().position(|it| it.tool.body == body.0);
                own.map_or_else(|| self.add_device(body.0), |it| Ok(ToolHandle(it)))?
            }
        };
        self.taken = Some(tool);
        self.set_hand(tool, pose)
    }

    fn add_device(&mut self, body: BodyId) -> Result<ToolHandle, InputError> {
        let (model, period) = (&self.model.bodies[body.0], 1.0 / self.rate);
        let tool = Tool {
            name: String::new(),
            grip: GripId(self.tools),
            body,
            order: model.home.map_or(Order::Second, |_| Order::First),
            requested: RequestedGains::default(),
            weight_compensation: 1.0,
        };
        let grip = Grip {
            parks: false,
            ..tool.as_grip(&model.mass, period)
        };
        self.world.set_grip(tool.grip, Some(grip)).map_err(|_| {
            let name = quoted(&self.names[body.0]);
            Problem::new(format!(
                "a hand cannot take {name}; give it `motion = \"dynamic\"`"
            ))
        })?;
        let tuning = tool.tuning(&self.model, period);
        self.devices
            .push(ScriptedDevice::new(tool, tuning, Vec::new()));
        Ok(ToolHandle(self.tools))
    }

    /// Lets go of the body that was taken, if any.
    pub fn let_go(&mut self) {
        if let Some(tool) = self.taken.take() {
            self.release(tool);
        }
        for device in self.devices.drain(self.tools..) {
            // Emptying a grip's slot is never refused.
            _ = self.world.set_grip(device.tool.grip, None);
        }
    }

    /// Advances one tick and works out each tool's wrench. It never allocates, unless the scene
    /// has tissue, whose step it takes whenever one is due.
    pub fn step(&mut self) -> Tick {
        let tick = self.tick();
        self.step_tissue();
        tick
    }

    /// The part of a step that a server's physics thread would do.
    #[doc(hidden)]
    pub fn tick(&mut self) -> Tick {
        for device in &mut self.devices {
            let hand = device.advance(self.rate);
            self.world.drive(device.tool.grip, hand);
        }
        let report = self.world.step();
        if self.world.awaits_tissue() {
            self.world.exchange_tissue_job(&mut self.job);
        }
        self.ticks += 1;
        let now = self.time();
        for device in &mut self.devices {
            device.wrench = device
                .answer(&self.world, self.ticks, now)
                .unwrap_or_default();
        }
        Tick {
            exhausted: report.exhausted,
            rolled_back: report.rolled_back,
            contacts: report.contacts,
        }
    }

    /// Ticks a second.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Seconds simulated so far.
    pub fn time(&self) -> f64 {
        self.ticks as f64 / self.rate
    }

    /// Where a body's own frame stands.
    pub fn pose(&self, body: BodyHandle) -> Pose {
        plain_pose(&self.state(body).pose)
    }

    /// How fast a body moves.
    pub fn velocity(&self, body: BodyHandle) -> Velocity {
        let Twist { linear, angular } = self.state(body).velocity;
        Velocity {
            linear: linear.into(),
            angular: angular.into(),
        }
    }

    /// How many of a body's contacts bear a load.
    pub fn contacts(&self, body: BodyHandle) -> u32 {
        self.state(body).contacts
    }

    /// What the last tick would send to a tool's device, with torque about the origin of the
    /// tool's body. It is zero without a hand, and from a rollback of that body until release.
    pub fn wrench(&self, tool: ToolHandle) -> Wrench {
        let math::Wrench { force, torque } = self.devices[tool.0].wrench;
        Wrench {
            force: force.into(),
            torque: torque.into(),
        }
    }

    /// The same, summed over all the hands that hold a body.
    pub fn wrench_on(&self, body: BodyHandle) -> Wrench {
        let own = self.devices.iter().filter(|it| it.tool.body == body.0);
        let sum = own.fold(math::Wrench::default(), |sum, it| sum + it.wrench);
        Wrench {
            force: sum.force.into(),
            torque: sum.torque.into(),
        }
    }

    /// Each tool that a hand held during the last tick, with that hand and what it was sent.
    #[doc(hidden)]
    pub fn hands(&self) -> impl Iterator<Item = (&Tool, Hand, math::Wrench)> {
        (self.devices.iter()).filter_map(|it| Some((&it.tool, it.hand?.0, it.wrench)))
    }

    #[doc(hidden)]
    pub fn world(&self) -> &World {
        &self.world
    }

    fn state(&self, body: BodyHandle) -> BodyState {
        self.world
            .body(body.0)
            .expect("the handle is from this simulation")
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Simulation")
            .field("time", &self.time())
            .finish_non_exhaustive()
    }
}

fn find<'a>(
    kind: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, InputError> {
    let found = names.clone().position(|known| known == name);
    found.ok_or_else(|| Problem::new(unknown(kind, name, names)).into())
}

fn guard(tuning: &Tuning, effects: &[Arc<Effect>]) -> Guard {
    let mut guard = Guard::scripted(tuning.limits);
    guard.fixtures.set(effects);
    guard
}

impl ScriptedDevice {
    fn new(tool: Tool, tuning: Tuning, effects: Vec<Arc<Effect>>) -> Self {
        Self {
            tool,
            tuning,
            guard: guard(&tuning, &effects),
            effects,
            hand: None,
            wrench: math::Wrench::default(),
        }
    }

    /// The hand for the coming tick.
    fn advance(&mut self, rate: f64) -> Option<Hand> {
        let (hand, pose) = self.hand.as_mut()?;
        *hand = Hand {
            pose: *pose,
            velocity: Twist::between(&hand.pose, pose) * rate,
        };
        Some(*hand)
    }

    fn answer(&mut self, world: &World, sequence: u64, now: f64) -> Option<math::Wrench> {
        let (hand, _) = self.hand?;
        if world.body(self.tool.body)?.rolled_back || world.has_tissue_failed() {
            self.guard.fault();
        }
        let links = [Link {
            slot: self.tool.grip.0,
            offset: math::Pose::identity(),
            order: self.tool.order,
            gains: self.tuning.device,
            snapshot: world.snapshot(self.tool.grip)?,
            elapsed: 0.0,
        }];
        let sample = Sample {
            sequence,
            pose: hand.pose,
            velocity: Some(hand.velocity),
            time: Some(now),
        };
        Some(self.guard.answer(now, &sample, &links)?.wrench)
    }
}
