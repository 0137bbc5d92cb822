//! `tangere relay`: serves a local replica of a distant server's scene.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use super::access::AccessChoices;
use super::logging::{Log, LogFormat, LogLevel};
use super::remote::RemoteFlags;
use super::serve::{Interruption, announce};
use super::{Failure, between};
use crate::server::relay::{Cache, Event, connect};
use crate::server::{Address, Options, Server};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where devices connect: HOST:PORT or unix:PATH; may be repeated
    #[arg(long, env = "TANGERE_LISTEN", value_name = "ADDRESS")]
    #[arg(value_delimiter = ',', default_value = "127.0.0.1:50051")]
    listen: Vec<Address>,

    /// Where meshes are kept; empty keeps none [default: tangere in $XDG_CACHE_HOME, or in ~/.cache]
    #[arg(long, env = "TANGERE_CACHE", value_name = "FOLDER")]
    cache: Option<OsString>,

    /// The most that the kept meshes may take; 0 keeps none
    #[arg(long, env = "TANGERE_CACHE_MEGABYTES", value_name = "MB")]
    #[arg(default_value_t = 4000.0, value_parser = between(0.0, 1e9))]
    cache_megabytes: f64,

    /// Ask for a core, real-time priority and locked memory
    #[arg(
        long,
        env = "TANGERE_REALTIME",
        value_name = "BOOL",
        default_value = "true"
    )]
    #[arg(value_parser = BoolishValueParser::new(), action = clap::ArgAction::Set)]
    realtime: bool,

    /// The physics thread's core [default: the last]
    #[arg(long, env = "TANGERE_CORE", value_name = "INDEX")]
    core: Option<usize>,

    /// The least severe lines to log
    #[arg(long, env = "TANGERE_LOG_LEVEL", value_name = "LEVEL")]
    #[arg(ignore_case = true, default_value = "info")]
    log_level: LogLevel,

    /// The form of the log, on standard error
    #[arg(long, env = "TANGERE_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(ignore_case = true, default_value = "text")]
    log_format: LogFormat,

    #[command(flatten)]
    server: RemoteFlags,

    #[command(flatten)]
    access: AccessChoices,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let remote = arguments.server.remote()?;
    let mut options = Options {
        listen: arguments.listen.clone(),
        realtime: arguments.realtime,
        core: arguments.core,
        access: arguments.access.settle(),
        ..Options::default()
    };
    options.check_addresses()?;
    let _log = Log::start(arguments.log_format, arguments.log_level);
    let (runtime, mut interruption) = Interruption::listen()?;
    let mut events = connect(remote, arguments.cache()?).map_err(Failure::other)?;
    let mut serving: Option<Server> = None;
    loop {
        let ended = async {
            let Some(server) = &serving else {
                interruption.signalled().await;
                return Ok(());
            };
            interruption.wait(server).await
        };
        let event = runtime.block_on(async {
            tokio::select! {
                end = ended => end.map(|()| None),
                event = events.recv() => match event {
                    None => Err(Failure::other("the relay's link has died, so every force was ended")),
                    event => Ok(event),
                },
            }
        });
        match event? {
            Some(Event::Ready(parts)) => {
                let server = serving.insert(Server::relay(*parts, &options)?);
                announce(server);
                // The next replica is served on the same ports, even if they were chosen here.
                options.listen = server.addresses().to_vec();
            }
            Some(Event::Outdated) => serving = None,
            Some(Event::Failed(error)) => return Err(error.into()),
            None => break,
        }
    }
    tracing::info!("stopping");
    Ok(())
}

impl Arguments {
    /// A folder that was named must work. The usual one need not.
    fn cache(&self) -> Result<Cache, Failure> {
        let capacity = (self.cache_megabytes * 1e6) as u64;
        let folder = (self.cache.clone().map(PathBuf::from)).or_else(super::usual_cache_folder);
        let Some(folder) = folder.filter(|it| capacity > 0 && !it.as_os_str().is_empty()) else {
            return Ok(Cache::default());
        };
        Cache::open(&folder, capacity).or_else(|error| {
            let folder = folder.display();
            let advice = format!("cannot keep meshes in {folder}: {error}; choose another --cache");
            if self.cache.is_some() {
                return Err(Failure::input(advice));
            }
            tracing::warn!("{advice}");
            Ok(Cache::default())
        })
    }
}
