//! `tangere demo`: serves the built-in scene, and fits its peg with a simulated arm.

mod sharing;
mod tally;

use std::io::{IsTerminal, Write};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::builder::BoolishValueParser;
use sharing::PegWatcher;
use tally::Tally;
use tangere_client::{Attach, Connection, Error, Remote};
use tangere_scene::scene::Scene;

use super::Failure;
use super::access::AccessChoices;
use super::logging::{Log, LogFormat, LogLevel};
use super::remote::CredentialFlags;
use super::serve::Interruption;
use crate::device::{ArmModel, Driver, Exchange, PERIOD, aim};
use crate::server::{Address, Options, Server, StartError, page_missing};

const TOOL: &str = "peg";
/// The workbench's address, and what stands in for it if it is taken.
const USUAL_HTTP: [&str; 2] = ["127.0.0.1:8080", "127.0.0.1:0"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Stop after this many seconds [default: at Ctrl-C]
    #[arg(long, value_parser = positive)]
    seconds: Option<f64>,

    /// HOST:PORT or unix:PATH, for watching the demo from another program
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: Address,

    /// Where to serve the workbench [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS")]
    http: Option<Address>,

    /// Ask for a core, real-time priority and locked memory
    #[arg(
        long,
        env = "TANGERE_REALTIME",
        value_name = "BOOL",
        default_value = "true"
    )]
    #[arg(action = clap::ArgAction::Set, value_parser = BoolishValueParser::new())]
    realtime: bool,

    #[command(flatten)]
    access: AccessChoices,

    /// The arm's credentials, if the server needs any.
    #[command(flatten)]
    credentials: CredentialFlags,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0);
    seconds.ok_or("give a number of seconds above zero")
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let _log = Log::start(LogFormat::Text, LogLevel::Warn);
    let (runtime, mut interruption) = Interruption::listen()?;
    let options = Options {
        listen: vec![arguments.listen.clone()],
        realtime: arguments.realtime,
        access: arguments.access.settle(),
        ..Options::default()
    };
    let server = start(options, arguments.http.as_ref())?;
    let address = &server.addresses()[0];
    say(&format!(
        "A simulated arm fits a 9.95 mm peg into a 10 mm bore, over gRPC at {address}.{}\n",
        arguments.seconds.map_or(" Ctrl-C ends it.", |_| "")
    ));
    say(&match (page_missing(), server.url()) {
        (None, Some(url)) => format!("Open {url} to watch it, and to move the peg yourself.\n\n"),
        (advice, _) => format!("Note: {}.\n\n", advice.unwrap_or_default()),
    });
    let samples = arguments
        .seconds
        .map_or(u64::MAX, |it| (it / PERIOD).ceil() as u64);
    let remote = arguments.credentials.remote(address.reached_locally())?;
    let (tally, status) = runtime.block_on(async {
        let peg_watcher = PegWatcher::new(remote.channel().await?).await;
        let peg_watcher = peg_watcher.map_err(|it| remote.refusal(it))?;
        let tally = share(&remote, &peg_watcher, samples, interruption.wait(&server)).await?;
        Ok::<_, Failure>((
            tally,
            peg_watcher
                .status()
                .await
                .map_err(|it| remote.refusal(it))?,
        ))
    })?;
    // Closes the connection, which the server would otherwise wait for.
    drop(runtime);
    say(&tally.summary(&status));
    for lack in server.lacks() {
        say(&format!("Ticks may be late without {lack}.\n"));
    }
    Ok(())
}

fn start(options: Options, http: Option<&Address>) -> Result<Server, StartError> {
    let scene = Scene::built_in();
    let start = |http: &Address| {
        let http = Some(http.clone());
        Server::start(
            &scene,
            &Options {
                http,
                ..options.clone()
            },
        )
    };
    let [usual, spare] = USUAL_HTTP.map(|it| Address::Tcp(it.to_owned()));
    match start(http.unwrap_or(&usual)) {
        Err(StartError::Listen(taken, _)) if http.is_none() && taken == usual => start(&spare),
        started => started,
    }
}

/// Fits pegs for so many samples or until `end`, except while somebody else has the peg.
async fn share(
    remote: &Remote,
    peg_watcher: &PegWatcher,
    mut samples: u64,
    end: impl Future<Output = Result<(), Failure>>,
) -> Result<Tally, Failure> {
    let (mut end, mut tally) = (pin!(end), Tally::new());
    loop {
        let (remote, before) = (remote.clone(), tally.samples());
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let going = move |sample| sample < samples && !stopped.load(Ordering::Relaxed);
        let mut fitting = tokio::task::spawn_blocking(move || {
            let attach = Attach::tool(TOOL).label("simulated arm");
            let fitted = attach
                .connect_to(remote)
                .map(|it| fit(it, &mut tally, going));
            (tally, fitted)
        });
        let (finished, ended) = tokio::select! {
            finished = &mut fitting => (Some(finished), None),
            ended = &mut end => (None, Some(ended)),
            () = peg_watcher.grabbed() => (None, None),
        };
        stop.store(true, Ordering::Relaxed);
        let fitted;
        (tally, fitted) = match finished {
            Some(finished) => finished,
            None => fitting.await,
        }
        .map_err(Failure::other)?;
        samples -= tally.samples() - before;
        // A failure of the first attach is a real error, and not another client taking the peg.
        let lost = match fitted {
            Err(error) if before == 0 => Err(error)?,
            other => other.flatten().err(),
        };
        if ended.transpose()?.is_some() || samples == 0 {
            return Ok(tally);
        }
        let cause = lost.map_or("another hand took the peg".to_owned(), |it| it.to_string());
        say(&format!(
            "\n\nThe arm has let go: {cause}.\nIt comes back when peg-in-hole is reset.\n\n"
        ));
        let left = Instant::now();
        tokio::select! {
            ended = &mut end => return ended.map(|()| tally),
            () = tokio::time::sleep(Duration::from_secs_f64(samples as f64 * PERIOD)) => return Ok(tally),
            () = peg_watcher.restarted() => {}
        }
        samples = samples.saturating_sub((left.elapsed().as_secs_f64() / PERIOD) as u64);
    }
}

/// Drives the peg for as long as `going` says, given the count of samples so far.
fn fit(
    connection: Connection,
    tally: &mut Tally,
    going: impl Fn(u64) -> bool,
) -> Result<(), Error> {
    let mut driver = Driver::new(connection, ArmModel::default(), aim(0.0).1, 0);
    let (shown_every, line_end) = match std::io::stdout().is_terminal() {
        true => (50, "\x1b[K\r"),
        false => (250, "\n"),
    };
    for sample in (1..).take_while(|sample| going(sample - 1)) {
        let seconds = sample as f64 * PERIOD;
        let (present, target) = aim(seconds);
        let Exchange {
            feedback, exerted, ..
        } = driver.step(&target)?;
        let round_trip = feedback.round_trip.unwrap_or_default();
        let depth = -feedback.proxy.unwrap_or_default().position[2];
        let force = exerted.force.norm();
        tally.record(depth, force, round_trip);
        if sample % shown_every == 0 {
            let bar = "#".repeat(((force * 4.0).round() as usize).min(12));
            say(&format!(
                "{seconds:5.1} s  {:<20} {:+5.1} mm {force:5.2} N {bar:<12} {:4} µs round trip{line_end}",
                present.what,
                -depth * 1000.0,
                round_trip.as_micros(),
            ));
        }
    }
    Ok(())
}

/// With nobody reading, the demonstration still runs to its end.
fn say(text: &str) {
    let mut out = std::io::stdout();
    let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
}
