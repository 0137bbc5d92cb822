//! What devices feel while contact work is about ten times too heavy for the server's rate.
//!
//! One device works a nut along its bolt, and the two are meshed more and more finely until ticks
//! come 10 ms apart. Two more devices wave a massless and a massive tool in free space. Each sends
//! at 1 kHz without waiting for answers. The exit status is 1 if the last run misses a target.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/suite/harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "each benchmark uses a part of it")]
mod support;

use std::f64::consts::TAU;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use harness::device::Device;
use harness::proto::couple_request::Request;
use harness::proto::{self, DeviceSample, DeviceState, Feedback, ReadFeedback};
use harness::served::Served;
use harness::{Folder, mesh};
use nalgebra::Vector3;
use support::Outcome;
use support::case::{Body, Frame, Surface};
use support::cases::trembling_nut;
use support::timing::{Times, print_table, verdict};
use tokio::sync::watch;

const PERIOD: Duration = Duration::from_millis(1);
/// Seconds for force to ramp in, then seconds measured, then seconds for the last answers.
const PHASES: [f64; 3] = [2.0, 8.0, 0.2];
/// The time between ticks that is aimed for, in ms.
const OVERLOAD: f64 = 10.0;
/// Light enough to hold the rate, so that the first run is a control.
const FEWEST_SIDES: usize = 24;
const MOST_SIDES: usize = 4092;
const PROMPT_MS: f64 = 2.0;
const LEAST_PROMPT: f64 = 0.99;
const MOST_DRAG: f64 = 0.05;

/// The free tools' names and orders. Their gains are the defaults.
const FREE: [(&str, &str); 2] = [("massless", "first"), ("massive", "second")];
const FREE_MASS: f64 = 0.05;
/// They circle at 0.31 m/s: this radius in m, once a second.
const RADIUS: f64 = 0.05;

/// From the middle of a free tool's circle to its hand.
fn spoke(time: f64) -> Vector3<f64> {
    Vector3::new((TAU * time).cos(), (TAU * time).sin(), 0.0) * RADIUS
}

fn waving(tool: usize, time: f64) -> Frame {
    (spoke(time) + Vector3::z() * 0.2 * (tool + 1) as f64).into()
}

/// A sample that was sent, and what became of it.
struct Exchange {
    time: f64,
    /// With the seconds that it took.
    answer: Option<(Feedback, f64)>,
}

/// Sends a sample at each beat, and gives the exchanges of the measured phase.
async fn drive(
    mut device: Device,
    mut beats: watch::Receiver<()>,
    start: Instant,
    hand: impl Fn(f64) -> Frame,
) -> Outcome<Vec<Exchange>> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    loop {
        tokio::select! {
            beat = beats.changed() => {
                if beat.is_err() {
                    break;
                }
                let time = start.elapsed().as_secs_f64();
                exchanges.push(Exchange { time, answer: None });
                device.send(sample(exchanges.len(), time, &hand(time)));
            }
            feedback = device.feedback() => {
                let feedback = feedback?;
                if !feedback.unsolicited {
                    let exchange = &mut exchanges[feedback.sequence as usize - 1];
                    exchange.answer = Some((feedback, start.elapsed().as_secs_f64() - exchange.time));
                }
            }
        }
    }
    exchanges.retain(|it| (0.0..PHASES[1]).contains(&(it.time - PHASES[0])));
    Ok(exchanges)
}

fn sample(sequence: usize, time: f64, hand: &Frame) -> Request {
    let [x, y, z, w] = hand.rotation.coords.into();
    Request::Sample(DeviceSample {
        sequence: sequence as u64,
        pose: Some(proto::Pose {
            position: proto::vector(hand.translation.vector.into()),
            orientation: Some(proto::Quaternion { w, x, y, z }),
        }),
        time_seconds: Some(time),
        ..DeviceSample::default()
    })
}

/// Beats on a thread of its own, since the runtime's timers count whole milliseconds.
fn metronome(start: Instant) -> watch::Receiver<()> {
    let (sender, beats) = watch::channel(());
    std::thread::spawn(move || {
        for beat in 0..(PHASES.iter().sum::<f64>() / PERIOD.as_secs_f64()) as u32 {
            std::thread::sleep((start + PERIOD * beat).saturating_duration_since(Instant::now()));
            sender.send_replace(());
        }
    });
    beats
}

/// The exchanges of the nut's device, then of the free ones.
async fn run(sides: usize) -> Outcome<[Vec<Exchange>; 3]> {
    let case = trembling_nut(sides);
    let mut scene = case.scene_text();
    for (tool, (name, order)) in FREE.into_iter().enumerate() {
        let cube = Surface::Shape("{ type = 'box', size = [0.02, 0.02, 0.02] }".into());
        scene += &Body::fixed(name, cube, waving(tool, 0.0))
            .weighing(FREE_MASS)
            .table(0.0);
        scene += &format!("\n[[tool]]\nname = {name:?}\nbody = {name:?}\norder = {order:?}\n");
    }
    let folder = Folder::new();
    folder.write("scene.toml", scene);
    let command = folder.command("serve scene.toml --listen 127.0.0.1:0");
    let served = Served::spawn(folder, command).await;
    let nut = Device::holding(&served, "tool").await;
    let massless = Device::holding(&served, FREE[0].0).await;
    let massive = Device::holding(&served, FREE[1].0).await;
    let start = Instant::now();
    let beats = metronome(start);
    let exchanges = tokio::try_join!(
        drive(nut, beats.clone(), start, case.hand),
        drive(massless, beats.clone(), start, |time| waving(0, time)),
        drive(massive, beats, start, |time| waving(1, time)),
    )?;
    let status = served.status().await;
    eprintln!(
        "{sides} sides; real-time priority: {}",
        status.realtime_priority
    );
    Ok(exchanges.into())
}

/// One figure for each sample that was answered, from its time and its feedback.
fn figures(exchanges: &[Exchange], figure: impl Fn(f64, &Feedback) -> f64) -> Times {
    let answered = |it: &Exchange| Some(figure(it.time, &it.answer.as_ref()?.0));
    Times(exchanges.iter().filter_map(answered).collect())
}

struct Summary {
    /// The mean time between ticks, in ms.
    interval: f64,
    met: bool,
    row: String,
}

fn summarise(sides: usize, devices: &[Vec<Exchange>; 3]) -> Summary {
    let [nut, free @ ..] = devices;
    let ticks = figures(nut, |_, it| it.tick as f64);
    let interval = 1e3 * PHASES[1] / (ticks.percentile(1.0) - ticks.percentile(0.0));
    let delay = |it: &Exchange| it.answer.as_ref().map_or(f64::INFINITY, |it| it.1 * 1e3);
    let delays = Times(devices.iter().flatten().map(delay).collect());
    let prompt = delays.0.iter().filter(|&&delay| delay <= PROMPT_MS).count();
    let prompt = prompt as f64 / delays.0.len() as f64;
    let ages = figures(nut, |_, it| it.contact_age_seconds * 1e3);
    // A hand should feel the massive tool's inertia, and nothing more.
    let drags = [(&free[0], 0.0), (&free[1], FREE_MASS)].map(|(exchanges, mass)| {
        let inertia = |time| spoke(time) * mass * TAU * TAU;
        figures(exchanges, |time, it| {
            (Vector3::from(it.force()) - inertia(time)).norm()
        })
    });
    // Force that is switched off would pass for no drag.
    let enabled = devices.each_ref().map(|exchanges| {
        figures(exchanges, |_, it| {
            f64::from(it.state() == DeviceState::Enabled)
        })
        .mean()
    });
    let enabled = enabled.into_iter().fold(1.0, f64::min);
    let gentle = drags.iter().all(|drag| drag.percentile(0.99) < MOST_DRAG);
    let met = prompt >= LEAST_PROMPT && gentle && enabled >= LEAST_PROMPT;
    let [massless, massive] = drags.map(|it| {
        [0.5, 0.99, 1.0]
            .map(|at| format!("{:.3}", it.percentile(at)))
            .join(", ")
    });
    let row = format!(
        "{sides} | {interval:.1} | {:.2}% | {:.2} | {:.1}, {:.1} | {massless} | {massive} | {:.1}% | {}",
        100.0 * prompt,
        delays.percentile(0.5),
        ages.percentile(0.5),
        ages.percentile(0.99),
        100.0 * enabled,
        verdict(met)
    );
    Summary { interval, met, row }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<ExitCode> {
    let (mut sides, mut rows) = (FEWEST_SIDES, Vec::new());
    let met = loop {
        let Summary { interval, met, row } = summarise(sides, &run(sides).await?);
        rows.push(row);
        if interval >= 0.9 * OVERLOAD || sides == MOST_SIDES {
            break met && interval >= 0.9 * OVERLOAD;
        }
        // Once ticks are late, each has further to sweep, so the work grows much faster.
        let finer = sides as f64 * if interval < 1.1 { 3.0 } else { 1.3 };
        sides = (finer as usize).next_multiple_of(6).min(MOST_SIDES);
    };
    let titles = format!(
        "Sides | A tick every, ms | Answered in {PROMPT_MS} ms | Round trip p50, ms \
         | Contacts' age p50, p99, ms | Massless drag p50, p99, most, N | Massive drag p50, p99, most, N \
         | At full force | Targets: 99%, {MOST_DRAG} N"
    );
    print_table(&titles, &rows);
    Ok(ExitCode::from(u8::from(!met)))
}
