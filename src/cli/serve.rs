//! `tangere serve`: runs the server until it is signalled.

use std::path::PathBuf;
use std::time::Duration;

use tangere_scene::memory;
use tangere_scene::scene::Scene;
use tokio::runtime::{Builder, Runtime};

use super::Failure;
use super::logging::Log;
use super::settings::Choices;
use super::signals::Signals;
use crate::server::{Address, Server, StartError, page_missing};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene file, or a mesh file to feel with a probe [default: the built-in peg and bore]
    #[arg(env = "TANGERE_SCENE")]
    scene: Option<PathBuf>,

    /// Record from the first tick, in an MCAP file that does not exist yet
    #[arg(long, env = "TANGERE_RECORD", value_name = "FILE")]
    record: Option<PathBuf>,

    #[command(flatten)]
    choices: Choices,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut settings = arguments.choices.settle()?;
    settings.server.record.clone_from(&arguments.record);
    settings.server.check_addresses()?;
    let _log = Log::start(settings.log_format, settings.log_level);
    if let Some(megabytes) = settings.memory_megabytes {
        memory::set_budget(megabytes);
    }
    let scene = match &arguments.scene {
        Some(path) => Scene::load(path)?,
        None => Scene::built_in(),
    };
    for warning in scene.warnings() {
        tracing::warn!("{warning}");
    }
    let (runtime, mut interruption) = Interruption::listen()?;
    let server = Server::start(&scene, &settings.server)?;
    tracing::info!(
        bodies = scene.model().bodies.len(),
        tools = ?scene.tools().iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        rate_hz = settings.server.rate,
        settings = arguments.choices.file().map(tracing::field::debug),
        "ticking",
    );
    announce(&server);
    runtime.block_on(interruption.wait(&server))?;
    tracing::info!("stopping");
    Ok(())
}

/// Logs what a server that has started lacks, and where it listens.
pub(super) fn announce(server: &Server) {
    if let lacks @ [_, ..] = server.lacks() {
        tracing::warn!("ticks may be late without {}", lacks.join(", and "));
    }
    if let Some(address) = server.health_address() {
        tracing::info!(address = address.to_string(), "answering probes");
    }
    let credentials = server.gate().has_credentials();
    for address in server.addresses() {
        let tls = server.gate().has_tls() && matches!(address, Address::Tcp(_));
        tracing::info!(address = address.to_string(), tls, credentials, "listening");
    }
    if let Some(url) = server.url() {
        tracing::info!(url, "serving the workbench");
        page_missing().inspect(|advice| tracing::warn!("{advice}"));
    }
}

/// The signals that ask for an orderly end.
pub(super) struct Interruption(Signals);

impl Interruption {
    /// From here on, a signal no longer kills the process. Waiting needs the runtime.
    pub(super) fn listen() -> Result<(Runtime, Self), Failure> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Failure::other)?;
        let signals = Signals::orderly(&runtime).map_err(Failure::other)?;
        Ok((runtime, Self(signals)))
    }

    pub(super) async fn signalled(&mut self) {
        self.0.next().await;
    }

    /// Waits for a signal, or fails if the server dies first.
    pub(super) async fn wait(&mut self, server: &Server) -> Result<(), Failure> {
        while server.is_running() {
            tokio::select! {
                () = self.signalled() => return Ok(()),
                () = tokio::time::sleep(Duration::from_millis(100)) => {}
            }
        }
        Err(Failure::other(
            "a thread of the server has died, so every force was ended",
        ))
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Input(error) => error.into(),
            other => Self::other(other),
        }
    }
}
