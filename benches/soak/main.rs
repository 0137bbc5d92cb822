//! Whether a server stays sound for minutes among careless and greedy clients.
//!
//! `cargo bench --bench soak -- --seconds 600`. Every client has a token and uses TLS on loopback.
//! Each row is a server of its own. It reads `/proc`, so it needs Linux. With `--churn`, scenes
//! and meshes come and go instead.

mod churn;
mod flood;
mod honest;
mod site;

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use proto::monitor_client::MonitorClient;
use site::Site;
use tangere_proto as proto;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const DEVICES: usize = 8;
/// Every second one never reads.
const WATCHERS: usize = 32;
/// How far the last quarter's peak of memory may be above the second's. The first fills buffers.
const MAX_GROWTH: f64 = 0.05;
/// The most that each row for comparison takes, in s.
const BASELINE: u64 = 60;

#[derive(Parser)]
struct Arguments {
    /// How long the soak lasts
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u64).range(8..))]
    seconds: u64,

    /// Change scenes and upload meshes, and see whether the memory comes back
    #[arg(long)]
    churn: bool,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Load {
    Nobody,
    Devices,
    Everybody,
}

/// Runs one client's work on the calling thread.
fn block_on<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(work)
}

/// The server's resident memory in MiB, once a second.
fn track_memory(site: &Site, seconds: u64) -> Outcome<Vec<f64>> {
    let start = Instant::now();
    let sample = |second| {
        thread::sleep(Duration::from_secs(second).saturating_sub(start.elapsed()));
        site.resident_mebibytes()
    };
    (1..=seconds).map(sample).collect()
}

/// Prints a row, and says whether all was well.
fn run(name: &str, load: Load, seconds: u64) -> Outcome<bool> {
    let (site, stop) = (Site::start()?, AtomicBool::new(false));
    let going = || !stop.load(Ordering::Relaxed);
    let crowded = load == Load::Everybody;
    let (memory, devices, watchers, flood) = thread::scope(|scope| {
        let devices = (load >= Load::Devices).then(|| scope.spawn(|| honest::drive(&site, going)));
        let watchers = crowded.then(|| scope.spawn(|| block_on(honest::watch(&site, going))));
        let flood = crowded.then(|| scope.spawn(|| block_on(flood::flood(&site, going))));
        let memory = track_memory(&site, seconds);
        stop.store(true, Ordering::Relaxed);
        Outcome::Ok((memory?, join(devices)?, join(watchers)?, join(flood)?))
    })?;
    let status = block_on(async {
        let mut monitor = MonitorClient::new(site.connect("watcher").await?);
        Ok(monitor.get_status(proto::GetStatusRequest {}).await?)
    })?;
    let status = status.into_inner();
    let [time, cpu, lateness] = [status.tick_time, status.tick_cpu_time, status.lateness]
        .map(|it| it.unwrap_or_default().p99_seconds * 1e6);
    let missed = 100.0 * status.missed_ticks as f64 / (status.tick + status.missed_ticks) as f64;
    let devices = devices.unwrap_or_default();
    let (dropped, faded) = (devices.dropped + watchers.unwrap_or(0), devices.faded());
    println!(
        "{name:<12}{time:>10.0}{cpu:>10.0}{lateness:>10.0}{missed:>10.2}{faded:>10.2}{dropped:>9}"
    );
    let Some(flood) = flood else {
        return Ok(dropped == 0);
    };

    let peak = |quarter: usize| {
        let part = &memory[memory.len() * quarter / 4..memory.len() * (quarter + 1) / 4];
        part.iter().copied().fold(0.0, f64::max)
    };
    let growth = peak(3) / peak(1) - 1.0;
    println!(
        "\nPeak memory by quarter: {:.1?} MiB",
        [0, 1, 2, 3].map(peak)
    );
    let [grown, most] = [growth, MAX_GROWTH].map(|share| share * 100.0);
    println!("From the second to the last: {grown:+.1}%; the target is at most {most}%");
    println!("{flood}\nReal-time priority: {}", status.realtime_priority);
    Ok(dropped == 0 && growth <= MAX_GROWTH && flood.was_refused())
}

fn join<T>(thread: Option<thread::ScopedJoinHandle<Outcome<T>>>) -> Outcome<Option<T>> {
    let outcome = thread.map(|it| it.join().map_err(|_| "a client panicked")?);
    outcome.transpose()
}

fn main() -> Outcome<ExitCode> {
    let Arguments { seconds, churn, .. } = Arguments::parse();
    if churn {
        let sound = block_on(churn::churn(&Site::start()?, seconds))?;
        return Ok(ExitCode::from(u8::from(!sound)));
    }
    let baseline = (seconds / 4).min(BASELINE);
    println!("{:<12}{:^30}", "", "p99 in µs");
    let columns = ["tick", "its CPU", "lateness", "missed %", "faded %"];
    let columns = String::from_iter(columns.map(|it| format!("{it:>10}")));
    println!("{:<12}{columns}  dropped", "");
    let sound = run("no client", Load::Nobody, baseline)?
        & run("8 devices", Load::Devices, baseline)?
        & run("the soak", Load::Everybody, seconds)?;
    Ok(ExitCode::from(u8::from(!sound)))
}
