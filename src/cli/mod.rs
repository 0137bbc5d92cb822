//! The `tangere` command.

mod access;
mod arm;
mod bench;
mod check;
mod delay_study;
mod demo;
mod device;
mod envelope;
mod episodes;
mod export;
mod init;
mod inspect;
mod link_check;
mod logging;
mod path;
mod plan;
mod relay;
mod relief;
mod remote;
mod replay;
mod serve;
mod settings;
mod signals;
mod simulate;
mod token;
mod verify;
mod within;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tangere_client as client;
use tangere_scene::import::{InputError, Problem, Progress};

/// A haptic-rate physics server: feel raw CAD meshes at 1 kHz, and never pass through them.
#[derive(Parser)]
#[command(name = "tangere", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a simulated arm fit a peg into a bore, over real gRPC. It needs no files.
    Demo(demo::Arguments),
    /// Serve a scene to devices, over gRPC.
    Serve(serve::Arguments),
    /// Stand in for a distant server, beside the device, so that walls stay stiff over any delay.
    Relay(relay::Arguments),
    /// Bridge a Force Dimension, OpenHaptics or Haply device to a server.
    Device(device::Arguments),
    /// Run a scene with no clock and no network, and write every tick to a CSV file.
    Simulate(simulate::Arguments),
    /// Recompute a recording, and say whether it comes out the same to the bit.
    Replay(replay::Arguments),
    /// Write the path that a part took in a recording, with its least clearance and peak force.
    Export(export::Arguments),
    /// Write a recording's demonstrations as a table, for learning from them.
    Episodes(episodes::Arguments),
    /// Find a way out for a part, or an order in which an assembly comes apart.
    Plan(plan::Arguments),
    /// Pass or fail a path, with each obstacle's least clearance.
    Verify(verify::Arguments),
    /// Write the room that a part takes along a path, as a closed mesh.
    Envelope(envelope::Arguments),
    /// Say whether a scene holds its rate on this machine, and what costs most.
    Bench(bench::Arguments),
    /// Write a first scene for some mesh files.
    Init(init::Arguments),
    /// Say whether a scene can start, and where its bodies touch or cross.
    Check(check::Arguments),
    /// Say what a mesh file holds.
    Inspect(inspect::Arguments),
    /// Turn photographs of a surface, taken from one place under different lamps, into a mesh.
    Relief(relief::Arguments),
    /// Try a server's gains on a simulated arm and hand, and say whether it buzzed.
    Arm(arm::Arguments),
    /// Measure the link to a server, and say what stiffness it can carry.
    LinkCheck(link_check::Arguments),
    /// Find the stiffest stable wall at each delay, with and without a relay, on a simulated arm.
    DelayStudy(delay_study::Arguments),
    /// Make a bearer token, print it, and add its digest to a server's file of tokens.
    Token(token::Arguments),
}

/// Why a command stopped, as one message for standard error.
#[derive(Debug)]
pub(crate) enum Failure {
    /// Bad input or usage: exit status 2.
    Input(String),
    /// Anything else: exit status 1.
    Other(String),
}

impl Failure {
    pub(crate) fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    pub(crate) fn other(message: impl Display) -> Self {
        Self::Other(message.to_string())
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::input(error)
    }
}

fn unwritten(output: &Path, error: &std::io::Error) -> Failure {
    Failure::other(Problem::new(format!("could not be written: {error}")).in_file(output))
}

/// Prints a command's report. A reader that has left, as `head` does, is no failure.
fn print(report: &str) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{report}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot print the report: {error}")))
        }
        _ => Ok(()),
    }
}

impl From<client::Error> for Failure {
    fn from(error: client::Error) -> Self {
        use client::ErrorKind::{Denied, Invalid, NotFound};
        match error.kind() {
            Denied | Invalid | NotFound => Self::input(error),
            _ => Self::other(error),
        }
    }
}

/// Reads a flag's number, which must lie from `least` to `most`.
fn between(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|it| (least..=most).contains(it));
        number.ok_or_else(|| format!("give a number from {least} to {most}"))
    }
}

/// Runs the command that the process's arguments name, and gives its exit status.
pub fn run() -> ExitCode {
    run_with(
        std::env::current_exe().unwrap_or_default(),
        std::env::args_os().collect(),
    )
    .into()
}

/// The same for these arguments, of which the first is the program's name. `program` is the file
/// that holds this code, which tells one build's cache from another's.
#[doc(hidden)]
pub fn run_with(program: PathBuf, arguments: Vec<OsString>) -> u8 {
    if let Some(folder) = cache_folder() {
        tangere_scene::cache::keep_in(folder, &program);
    }
    if !cfg!(windows) {
        return run_here(arguments);
    }
    // Windows gives a main thread an eighth of the stack that other systems do.
    let thread = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(|| run_here(arguments));
    thread.ok().and_then(|it| it.join().ok()).unwrap_or(1)
}

fn run_here(arguments: Vec<OsString>) -> u8 {
    Progress::enable();
    crate::threads::sharpen_process_timers();
    let (message, status) = match dispatch(Arguments::parse_from(arguments).command) {
        Ok(()) => return 0,
        Err(Failure::Input(message)) => (message, 2),
        Err(Failure::Other(message)) => (message, 1),
    };
    // With standard error closed, the status is all that can be said.
    let _ = writeln!(std::io::stderr(), "error: {message}");
    status
}

/// `TANGERE_CACHE` names it, and turns the cache off if it is empty.
fn cache_folder() -> Option<PathBuf> {
    let given = std::env::var_os("TANGERE_CACHE").map(PathBuf::from);
    (given.or_else(usual_cache_folder)).filter(|it| !it.as_os_str().is_empty())
}

fn usual_cache_folder() -> Option<PathBuf> {
    let variable = if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    };
    let all = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|it| it.is_absolute());
    Some(
        all.or(std::env::home_dir().map(|it| it.join(".cache")))?
            .join("tangere"),
    )
}

fn dispatch(command: Command) -> Result<(), Failure> {
    // Only `serve` has a flag for it, but every command may build meshes.
    if let Ok(text) = std::env::var("TANGERE_MEMORY_MEGABYTES") {
        let refuse = |cause| Failure::input(format!("TANGERE_MEMORY_MEGABYTES: {cause}"));
        tangere_scene::memory::set_budget(text.parse::<settings::Megabytes>().map_err(refuse)?.0);
    }

    match command {
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Relay(arguments) => relay::run(&arguments),
        Command::DelayStudy(arguments) => delay_study::run(&arguments),
        Command::Device(arguments) => device::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Episodes(arguments) => episodes::run(&arguments),
        Command::Plan(arguments) => plan::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Envelope(arguments) => envelope::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Relief(arguments) => relief::run(&arguments),
        Command::Arm(arguments) => arm::run(&arguments),
        Command::LinkCheck(arguments) => link_check::run(&arguments),
        Command::Token(arguments) => token::run(&arguments),
    }
}
