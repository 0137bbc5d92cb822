//! `tangere device`: bridges a hardware device to a server.

use std::ffi::CString;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use clap::value_parser;
use tangere_client::{Attach, Axes, Connection, ErrorKind, Event, Model, PoseMode, Reason, State};

use super::Failure;
use super::remote::RemoteFlags;
use super::signals::Signals;
use crate::device::bridge::{
    BridgeStatus, Description, Fault, ForceDimension, Haply, Hardware, OpenHaptics, Servo,
};

/// How often the bridge's status is read. It is printed when two readings in a row agree.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long after a signal a vendor's library may keep the process alive.
const GRACE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    vendor: Vendor,

    #[command(flatten)]
    server: RemoteFlags,

    /// The scene's tool to hold. The default is that of the built-in scene
    #[arg(long, global = true, default_value = "peg")]
    tool: String,

    /// The preset that gains and limits come from [default: by the model that the device reports]
    #[arg(long, global = true)]
    model: Option<Preset>,

    /// Metres that the tool moves for each metre of the hand
    #[arg(long, global = true, default_value_t = 1.0, value_name = "RATIO")]
    motion_scale: f64,

    /// The most force to exert [default: the device's own figure, or the preset's]
    #[arg(long, global = true, value_name = "NEWTONS", value_parser = not_negative)]
    max_force: Option<f64>,

    /// The mass that the hand feels with no force on. Too low is safe; too high is not
    #[arg(long, global = true, value_name = "KG", value_parser = not_negative)]
    mass: Option<f64>,

    /// The device's own viscous friction, in N·s/m. Too low is safe; too high is not
    #[arg(long, global = true, value_name = "FRICTION", value_parser = not_negative)]
    damping: Option<f64>,

    /// One count of its encoders at the handle. Too high is safe
    #[arg(long, global = true, value_name = "METRES", value_parser = not_negative)]
    resolution: Option<f64>,

    /// The button that lets the hand move without the tool, counted from 1; 0 for none
    #[arg(long, global = true, default_value_t = 1, value_name = "N", value_parser = value_parser!(u8).range(..=32))]
    clutch_button: u8,

    /// The button that closes the tool's gripper, on a device with none of its own; 0 for none
    #[arg(long, global = true, default_value_t = 2, value_name = "N", value_parser = value_parser!(u8).range(..=32))]
    gripper_button: u8,

    /// How long to wait at zero force for a lost server, before giving up
    #[arg(long, global = true, default_value_t = 60.0, value_name = "SECONDS", value_parser = not_negative)]
    reconnect_seconds: f64,
}

#[derive(clap::Subcommand)]
enum Vendor {
    /// An omega, sigma, delta, lambda or Novint Falcon, through Force Dimension's SDK
    #[command(visible_alias = "dhd")]
    ForceDimension {
        /// The SDK's shared library, or its folder [default: libdhd, wherever the system finds it]
        #[arg(long, value_name = "FILE")]
        library: Option<PathBuf>,

        /// Which of the connected devices, counted from 0
        #[arg(long, default_value_t = 0, value_parser = value_parser!(u8).range(..128))]
        index: u8,
    },
    /// A Touch or a Phantom, through OpenHaptics
    #[command(name = "openhaptics", visible_alias = "hd")]
    OpenHaptics {
        /// OpenHaptics' shared library, or its folder [default: libHD, wherever the system finds it]
        #[arg(long, value_name = "FILE")]
        library: Option<PathBuf>,

        /// The device's name in the driver's set-up program [default: the default device]
        #[arg(long)]
        name: Option<CString>,
    },
    /// An Inverse3, through the Haply Inverse Service
    #[command(visible_alias = "inverse3")]
    Haply {
        /// Where the service listens
        #[arg(long, default_value = "localhost:10001", value_name = "HOST:PORT")]
        service: String,

        /// The device's id, as Haply Hub shows it [default: the first]
        #[arg(long)]
        id: Option<String>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    Touch,
    Premium,
    Omega,
    Sigma7,
    Falcon,
    Inverse3,
}

impl Preset {
    fn model(self) -> Model {
        match self {
            Self::Touch => Model::Touch,
            Self::Premium => Model::Premium,
            Self::Omega => Model::Omega,
            Self::Sigma7 => Model::Sigma7,
            Self::Falcon => Model::Falcon,
            Self::Inverse3 => Model::Inverse3,
        }
    }
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    (text.parse().ok().filter(|it: &f64| *it >= 0.0)).ok_or("give a number that is zero or more")
}

impl Vendor {
    fn open(&self) -> Result<Box<dyn Hardware>, Fault> {
        Ok(match self {
            Self::ForceDimension { library, index } => {
                Box::new(ForceDimension::open(library.as_deref(), *index)?)
            }
            Self::OpenHaptics { library, name } => {
                Box::new(OpenHaptics::open(library.as_deref(), name.as_deref())?)
            }
            Self::Haply { service, id } => Box::new(Haply::open(service, id.as_deref())?),
        })
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Setup(message) => Self::Input(message),
            Fault::Device(message) => Self::Other(message),
        }
    }
}

/// A terminal that has gone must not take the bridge with it.
fn say(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let status_link = BridgeStatus::new();
    stop_on_signals(status_link.clone()).map_err(Failure::other)?;
    let hardware = arguments.vendor.open()?;
    let connection = attach(arguments, hardware.description())?;
    let servo = Servo::new(
        connection,
        status_link.clone(),
        [arguments.clutch_button, arguments.gripper_button],
    );
    let driving = thread::Builder::new().name("tangere-device".to_owned());
    let driving = (driving.spawn(|| hardware.drive(servo))).map_err(Failure::other)?;
    let watched = watch(&status_link, arguments.reconnect_seconds, || {
        driving.is_finished()
    });
    status_link.stop();
    let driven = driving.join();
    driven.map_err(|_| Failure::other("the device's thread has died"))??;
    say("stopped: the device is at zero force, and the tool is free");
    watched
}

/// Every signal from a terminal counts, since a suspended bridge would leave its last force on.
fn stop_on_signals(status_link: Arc<BridgeStatus>) -> std::io::Result<()> {
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_all()).build()?;
    let mut signals = Signals::all(&runtime)?;
    let waiting = thread::Builder::new().spawn(move || {
        runtime.block_on(signals.next());
        status_link.stop();
        thread::sleep(GRACE);
        say("error: the vendor's software will not let go; switch the device off");
        std::process::exit(1)
    });
    waiting.map(drop)
}

fn attach(arguments: &Arguments, device: &Description) -> Result<Connection, Failure> {
    let name = &device.name;
    let Some(model) = arguments.model.map(Preset::model).or(device.model) else {
        return Err(Failure::input(format!(
            "there is no preset for the device {name:?}. Choose that of a weaker one with \
             --model, and give --max-force"
        )));
    };
    let axes = |turning| if turning { Axes::ALL } else { Axes::LINEAR };
    let mut attach = Attach::tool(&arguments.tool)
        .label(String::from_iter(name.chars().take(32)))
        .model(model)
        .convention(device.convention)
        .sensed(axes(device.senses_rotation))
        .actuated(axes(device.exerts_torque))
        .poses(PoseMode::Relative)
        .motion_scale(arguments.motion_scale);
    if !device.has_gripper {
        attach = attach.max_grasp_force(0.0);
    }
    let limits = [arguments.max_force, device.max_force];
    if let Some(limit) = limits.into_iter().flatten().reduce(f64::min) {
        attach = attach.max_force(limit);
    }
    if let Some(limit) = device.max_stiffness {
        attach = attach.max_stiffness(limit);
    }
    for (figure, declare) in [
        (arguments.mass, Attach::mass as fn(_, _) -> _),
        (arguments.damping, Attach::damping),
        (arguments.resolution, Attach::resolution),
    ] {
        attach = figure.into_iter().fold(attach, declare);
    }
    let connection = attach.connect_to(arguments.server.remote()?)?;

    let attached = connection.attached();
    say(format_args!(
        "{name} holds {:?} with the {} preset: {:.0} N/m, at most {} N and {} N·m",
        arguments.tool,
        format!("{model:?}").to_lowercase(),
        attached.gains.unwrap_or_default().stiffness,
        attached.max_force,
        attached.max_torque,
    ));
    let lowered = Some(&attached.explanation).filter(|it| !it.is_empty());
    for warning in device.warnings.iter().chain(lowered) {
        say(format_args!("note: {warning}"));
    }
    Ok(connection)
}

/// Prints what changes, until the device has `ended` or there is no hope of force.
fn watch(
    status_link: &BridgeStatus,
    reconnect_seconds: f64,
    ended: impl Fn() -> bool,
) -> Result<(), Failure> {
    let (mut printed, mut seen) = (String::new(), String::new());
    let mut linked = Instant::now();
    while !ended() {
        thread::sleep(POLL_INTERVAL);
        // Read first, so that the event which explains it is printed too.
        let standing = status_link.standing.pop();
        while let Some(event) = status_link.events.pop() {
            match event {
                Event::Disconnected(error) if error.kind() == ErrorKind::Invalid => {
                    return Err(Failure::other(format!("the server refused: {error}")));
                }
                event => say(event),
            }
        }
        let Some(standing) = standing else { continue };
        if standing.state == State::Fault {
            return Err(Failure::other(format!(
                "{standing}. Start again to clear it"
            )));
        }
        if !standing.reasons.contains(Reason::Disconnected) {
            linked = Instant::now();
        } else if linked.elapsed().as_secs_f64() > reconnect_seconds {
            return Err(Failure::other(format!(
                "the server was lost, and did not come back within {reconnect_seconds} s"
            )));
        }
        let line = standing.to_string();
        if line == seen && line != printed {
            say(&line);
            printed.clone_from(&line);
        }
        seen = line;
    }
    Ok(())
}
