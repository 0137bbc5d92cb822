//! `tangere-ros2`: joins CRTK devices and RViz to a Tangere server. See docs/tasks/ros2.md.

mod display;
mod follower;
mod leader;
mod messages;
mod topics;

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Parser;
use ros2_client::{Context, ContextOptions, NodeName, NodeOptions};
use tangere_client::{
    Attach, Axes, Connection, Convention, Credentials, FollowLimits, PoseMode, Reporter,
    SceneMirror,
};
use topics::{Outcome, Topics};

/// Joins CRTK devices and RViz to a Tangere server. Credentials come from TANGERE_TOKEN and the like.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// HOST:PORT or unix:PATH. For a leader alone, it may be a relay
    #[arg(long, env = "TANGERE_SERVER", default_value = "127.0.0.1:50051")]
    server: String,

    /// The scene's tool that the leader holds and the follower follows
    #[arg(long, default_value = "peg")]
    tool: String,

    /// The namespace of a leader's topics, such as /MTMR
    #[arg(long, value_name = "NAMESPACE")]
    leader: Option<String>,

    /// The namespace of a follower's topics, such as /PSM1
    #[arg(long, value_name = "NAMESPACE")]
    follower: Option<String>,

    /// Publish no joint states, frames or markers, as when another node does
    #[arg(long)]
    no_display: bool,

    /// The DDS domain
    #[arg(long, env = "ROS_DOMAIN_ID", default_value_t = 0)]
    domain: u16,

    /// The follower's top speed, in m/s [default: 1]
    #[arg(long)]
    max_speed: Option<f64>,

    /// The follower's top acceleration, in m/s² [default: 20]
    #[arg(long)]
    max_acceleration: Option<f64>,

    /// The follower's jaw when it is closed, and when it is open [default: it is not commanded]
    #[arg(long, num_args = 2, allow_negative_numbers = true, value_names = ["CLOSED", "OPEN"])]
    jaw_range: Vec<f64>,

    /// The leader's samples a second [default: measured]
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,

    /// The leader's moving mass. Too low is safe; too high is not
    #[arg(long, value_name = "KG")]
    mass: Option<f64>,

    /// The leader's own viscous friction, in N·s/m. Likewise
    #[arg(long)]
    damping: Option<f64>,

    /// The most force to send to the leader
    #[arg(long, default_value_t = 3.0, value_name = "NEWTONS")]
    max_force: f64,

    /// The most torque to send to it, in N·m [default: none is sent]
    #[arg(long)]
    max_torque: Option<f64>,

    /// Metres that the tool moves for each metre of the leader
    #[arg(long, value_name = "RATIO")]
    motion_scale: Option<f64>,

    #[command(flatten)]
    flags: leader::Flags,
}

/// A terminal that has gone must not take the node with it.
fn say(line: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

impl Arguments {
    fn attach(&self, credentials: &Credentials) -> Outcome<Connection> {
        let motors = self.max_torque.map_or(Axes::LINEAR, |_| Axes::ALL);
        let mut attach = Attach::tool(&self.tool)
            .label("ROS 2")
            .poses(PoseMode::Relative)
            .actuated(motors)
            .max_force(self.max_force);
        for (figure, declare) in [
            (self.rate, Attach::rate_hz as fn(_, _) -> _),
            (self.mass, Attach::mass),
            (self.damping, Attach::damping),
            (self.max_torque, Attach::max_torque),
            (self.motion_scale, Attach::motion_scale),
        ] {
            attach = figure.into_iter().fold(attach, declare);
        }
        Ok(attach.connect_with(&self.server, credentials)?)
    }

    fn follow(
        &self,
        topics: &mut Topics,
        name: &str,
        credentials: &Credentials,
    ) -> Outcome<follower::Follower> {
        let limits = FollowLimits {
            max_speed: self.max_speed,
            max_acceleration: self.max_acceleration,
            ..FollowLimits::default()
        };
        let path =
            tangere_client::Follower::with_limits(&self.server, &self.tool, credentials, limits)?;
        follower::Follower::new(
            topics,
            name,
            path,
            Reporter::connect(&self.server, &self.tool, credentials)?,
            self.jaw_range.clone(),
        )
    }
}

/// Ctrl-C, or what a launch file or a service manager sends.
async fn interruption() -> std::io::Result<()> {
    #[cfg(unix)]
    let mut other = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut other = tokio::signal::windows::ctrl_close()?;
    tokio::select! {
        outcome = tokio::signal::ctrl_c() => outcome,
        _ = other.recv() => Ok(()),
    }
}

fn run(arguments: &Arguments) -> Outcome {
    let credentials = &Credentials::from_environment();
    let context = Context::with_options(ContextOptions::new().domain_id(arguments.domain))?;
    let name = NodeName::new("/", &format!("tangere_{}", std::process::id()))?;
    let mut topics = Topics(context.new_node(name, NodeOptions::new())?);
    let leader = (arguments.leader.as_ref()).map(|it| {
        leader::Leader::new(
            &mut topics,
            it,
            &arguments.flags,
            arguments.attach(credentials)?,
        )
    });
    let follower =
        (arguments.follower.as_ref()).map(|it| arguments.follow(&mut topics, it, credentials));
    let mirror = (!arguments.no_display).then(|| {
        SceneMirror::connect(
            &arguments.server,
            credentials,
            Convention::ROS,
            display::RATE_HZ,
        )
    });
    let display = mirror.map(|it| display::Display::new(&mut topics, it?));
    let (leader, follower, display) = (
        leader.transpose()?,
        follower.transpose()?,
        display.transpose()?,
    );
    let (spinner, stop) = (topics.0.spinner()?, &AtomicBool::new(false));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    say(format_args!("joined domain {}", arguments.domain));
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        threads.extend(leader.map(|it| scope.spawn(|| it.run(stop))));
        threads.extend(follower.map(|it| scope.spawn(|| it.run(stop))));
        threads.extend(display.map(|it| scope.spawn(|| it.run(stop))));
        let failure = async {
            while !threads.iter().any(|it| it.is_finished()) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        runtime.block_on(async {
            tokio::select! {
                _ = interruption() => {}
                _ = spinner.spin() => {}
                () = failure => {}
            }
        });
        stop.store(true, Relaxed);
        threads
            .into_iter()
            .try_for_each(|it| it.join().map_err(|_| "a thread has died")?)
    })
}

fn main() -> ExitCode {
    let outcome = run(&Arguments::parse());
    outcome
        .inspect_err(|error| say(format_args!("error: {error}")))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
