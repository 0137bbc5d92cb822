//! `tangere arm`: tries a server's gains on a simulated arm and hand.

use std::path::{Path, PathBuf};

use tangere_client::{Attach, Attached, Reason};
use tangere_engine::math::Pose;
use tangere_scene::scene::Scene;
use tangere_scene::simulation::{Trace, checked_pose};

use super::remote::RemoteFlags;
use super::{Failure, between, print};
use crate::device::{ArmModel, BuzzDetector, Driver, Exchange, PERIOD, aim};

/// The hand keeps still for this many seconds while force ramps in, and again at the end.
const STILL: f64 = 1.0;
/// One round of the demonstration's routine, in s.
const ROUTINE: f64 = 5.0;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    server: RemoteFlags,

    /// The tool to hold
    #[arg(long, default_value = "peg")]
    tool: String,

    /// A CSV file of the poses that the hand aims for, as for `simulate` [default: the demo's
    /// moves, from where the tool is]
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// How long to run [default: the moves, and a second of stillness at each end]
    #[arg(long, value_parser = between(1e-3, 1e6))]
    seconds: Option<f64>,

    /// The arm's moving mass
    #[arg(long, value_name = "KG", default_value_t = 0.2, value_parser = between(1e-3, 100.0))]
    mass: f64,

    /// The arm's viscous friction
    #[arg(long, value_name = "N·s/m", default_value_t = 2.0, value_parser = between(0.0, 1e3))]
    damping: f64,

    /// One count of its encoders; 0 for exact readings
    #[arg(long, value_name = "M", default_value_t = 2e-5, value_parser = between(0.0, 0.01))]
    encoder_step: f64,

    /// The most that its motors exert
    #[arg(long, value_name = "N", default_value_t = 10.0, value_parser = between(0.0, 1e3))]
    max_force: f64,

    /// From reading a pose to exerting its answer
    #[arg(long, value_name = "MS", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=1000))]
    delay_ms: u16,

    /// The spring from the handle to where the hand means to be; about 50 for a loose grip
    #[arg(long, value_name = "N/m", default_value_t = 600.0, value_parser = between(0.0, 1e5))]
    grip_stiffness: f64,

    /// The damper beside that spring; about 1 for a loose grip
    #[arg(long, value_name = "N·s/m", default_value_t = 20.0, value_parser = between(0.0, 1e3))]
    grip_damping: f64,

    /// The part of the hand's mass that moves with the handle
    #[arg(long, value_name = "KG", default_value_t = 0.5, value_parser = between(0.0, 100.0))]
    grip_mass: f64,
}

impl Arguments {
    /// Each figure for turning keeps its default proportion to the one for sliding.
    fn model(&self) -> ArmModel {
        let ArmModel {
            mut linear,
            mut angular,
        } = ArmModel::default();
        let (slide, turn) = (&mut linear, &mut angular);
        let set = |slide: &mut f64, turn: &mut f64, value: f64| {
            *turn *= value / std::mem::replace(slide, value);
        };
        set(&mut slide.mass, &mut turn.mass, self.mass);
        set(&mut slide.damping, &mut turn.damping, self.damping);
        set(
            &mut slide.encoder_step,
            &mut turn.encoder_step,
            self.encoder_step,
        );
        set(&mut slide.max_effort, &mut turn.max_effort, self.max_force);
        set(&mut slide.hand_mass, &mut turn.hand_mass, self.grip_mass);
        set(
            &mut slide.hand_stiffness,
            &mut turn.hand_stiffness,
            self.grip_stiffness,
        );
        set(
            &mut slide.hand_damping,
            &mut turn.hand_damping,
            self.grip_damping,
        );
        ArmModel { linear, angular }
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let model = arguments.model();
    let connection = Attach::tool(&arguments.tool)
        .label("simulated arm")
        .mass(model.linear.mass)
        .damping(model.linear.damping)
        .resolution(model.linear.encoder_step)
        .max_force(model.linear.max_effort)
        .max_torque(model.angular.max_effort)
        .connect_to(arguments.server.remote()?)?;
    let attached = connection.attached();
    let home = checked_pose(attached.pose.unwrap_or_default());
    let home = home.map_err(|problem| Failure::other(problem.message))?;
    let trace = arguments.trace.as_deref();
    let trace = trace
        .map(|path| load(path, &arguments.tool, &home))
        .transpose()?;
    print(&device_gains(attached))?;
    if let Some(warning) = trace.as_ref().and_then(|it| it.warning.as_ref()) {
        print(&format!("Warning      {warning}"))?;
    }

    let length = trace.as_ref().map_or(ROUTINE, |it| it.duration) + 2.0 * STILL;
    let length = arguments.seconds.unwrap_or(length);
    let target = |seconds: f64| {
        let seconds = (seconds - STILL).max(0.0);
        let Some(trace) = &trace else {
            let moved = aim(seconds.min(length - 2.0 * STILL).max(0.0))
                .1
                .translation
                .vector;
            return nalgebra::Translation::from(moved - aim(0.0).1.translation.vector) * home;
        };
        let hand = trace.hands(seconds).next();
        hand.and_then(|(_, pose)| checked_pose(pose).ok())
            .unwrap_or(home)
    };
    let mut driver = Driver::new(connection, model, target(0.0), arguments.delay_ms.into());
    let mut tally = Tally::default();
    for _ in 0..(length / PERIOD).round() as u64 {
        let exchange = driver.step(&target(driver.seconds()))?;
        for event in &exchange.events {
            print(&format!("At {:7.2} s {event}", driver.seconds()))?;
        }
        tally.record(driver.seconds(), &exchange);
    }
    print(&tally.summary())
}

/// A trace is read against a scene, and all that matters of the server's is the tool's name and
/// how it is turned.
fn load(path: &Path, tool: &str, home: &Pose) -> Result<Trace, Failure> {
    let [x, y, z, w]: [f64; 4] = home.rotation.coords.into();
    let name = toml::Value::from(tool);
    let stand_in = format!(
        "version = 1
         tool = [{{ name = {name}, body = 'held' }}]
         [[body]]
         name = 'held'
         motion = 'dynamic'
         shape = {{ type = 'box', size = [0.1, 0.1, 0.1] }}
         rotation = {{ w = {w:?}, x = {x:?}, y = {y:?}, z = {z:?} }}"
    );
    Ok(Trace::load(path, &Scene::parse(&stand_in, "--tool")?)?)
}

fn device_gains(attached: &Attached) -> String {
    let gains = attached.gains.unwrap_or_default();
    let mut text = format!(
        "Gains        {:.0} N/m and {:.1} N·s/m; {:.2} N·m/rad and {:.4} N·m·s/rad",
        gains.stiffness, gains.damping, gains.angular_stiffness, gains.angular_damping
    );
    if !attached.explanation.is_empty() {
        text += &format!("\nLowered      {}", attached.explanation);
    }
    text
}

/// Statistics of the run so far.
#[derive(Default)]
struct Tally {
    samples: u64,
    touching: u64,
    limited: u64,
    damped: u64,
    peak_force: f64,
    peak_torque: f64,
    buzz: BuzzDetector,
}

impl Tally {
    fn record(&mut self, seconds: f64, exchange: &Exchange) {
        let (feedback, exerted) = (&exchange.feedback, &exchange.exerted);
        self.samples += 1;
        self.touching += u64::from(feedback.contacts > 0);
        self.limited += u64::from(feedback.reasons.contains(Reason::ForceLimit));
        self.damped += u64::from(feedback.reasons.contains(Reason::PassivityDamping));
        self.peak_force = self.peak_force.max(exerted.force.norm());
        self.peak_torque = self.peak_torque.max(exerted.torque.norm());
        self.buzz.note(seconds, exerted);
    }

    fn summary(&self) -> String {
        let verdict = match self.buzz.found {
            Some(buzz) => format!(
                "BUZZED at {:.0} Hz, from {:.1} s. Lower the tool's gains, or leave them to be derived.",
                buzz.hertz, buzz.since
            ),
            None if self.touching == 0 => {
                "No buzz, but the tool touched nothing. Give a --trace that presses on something."
                    .to_owned()
            }
            None => "No buzz.".to_owned(),
        };
        let share = |count: u64| 100.0 * count as f64 / self.samples as f64;
        format!(
            "Peak         {:.2} N and {:.3} N·m\n\
             Samples      {}: {:.0}% in contact, {:.0}% at the force limit, {:.0}% under passivity damping\n\
             Verdict      {verdict}",
            self.peak_force,
            self.peak_torque,
            self.samples,
            share(self.touching),
            share(self.limited),
            share(self.damped),
        )
    }
}
