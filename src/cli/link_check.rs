//! `tangere link-check`: measures round trips to a server, and the stiffness that they allow.

use std::time::Duration;

use tangere_client::{Remote, Stream};
use tangere_engine::math::Pose;
use tangere_proto::couple_request::Request;
use tangere_proto::couple_response::Response;
use tangere_proto::{Attach, CoupleRequest, Device, DeviceModel, DeviceSample};
use tokio::sync::mpsc::Sender;

use super::remote::RemoteFlags;
use super::{Failure, between, print};
use crate::server::carriable_stiffness;
use crate::threads::{now, sleep_until};

/// An answer that is not here this long after the last sample is lost.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    server: RemoteFlags,

    /// How long to measure
    #[arg(long, default_value_t = 5.0, value_parser = between(0.1, 600.0))]
    seconds: f64,

    /// The device's samples a second
    #[arg(long, value_name = "HZ", default_value_t = 1000.0, value_parser = between(20.0, 1e4))]
    rate_hz: f64,

    /// The device: touch, premium, omega, sigma7, falcon or inverse3 [default: a light stylus]
    #[arg(long, value_parser = model)]
    model: Option<DeviceModel>,

    /// Its moving mass, in place of the model's
    #[arg(long, value_name = "KG", value_parser = between(1e-3, 100.0))]
    mass: Option<f64>,

    /// Its viscous friction, in place of the model's
    #[arg(long, value_name = "N·s/m", value_parser = between(0.0, 1e3))]
    damping: Option<f64>,
}

fn model(name: &str) -> Result<DeviceModel, &'static str> {
    DeviceModel::from_str_name(&format!("DEVICE_MODEL_{}", name.to_uppercase()))
        .ok_or("give touch, premium, omega, sigma7, falcon or inverse3")
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let device = Device {
        model: arguments.model.unwrap_or_default().into(),
        mass: arguments.mass,
        damping: arguments.damping,
        rate_hz: Some(arguments.rate_hz),
        ..Device::default()
    };
    // Figures that the server would refuse are refused before the wait.
    stiffness(&device, 0.0)?;
    let count = (arguments.seconds * arguments.rate_hz).round() as usize;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let period = Duration::from_secs_f64(arguments.rate_hz.recip());
    let server = arguments.server.remote()?;
    let measuring = measure(&server, count, period);
    let round_trips = runtime.map_err(Failure::other)?.block_on(measuring)?;
    if round_trips.is_empty() {
        return Err(Failure::other("the server answered no sample; see its log"));
    }
    print(&report(round_trips, count, &device)?)
}

/// The round trip of each sample that was answered, in s and in order. The samples come from a
/// bare pointer, which touches nothing, and none waits for the answer to the one before.
async fn measure(server: &Remote, count: usize, period: Duration) -> Result<Vec<f64>, Failure> {
    let attach = Attach {
        label: "link-check".to_owned(),
        ..Attach::default()
    };
    let (mut stream, _) = Stream::attach(server, attach).await?;
    let requests = stream.requests.clone();
    // Tokio's timers are too coarse to hold the rate.
    let mut sending = tokio::task::spawn_blocking(move || send(&requests, count, period));
    let mut heard = vec![None; count];
    let mut listening = Box::pin(async {
        while heard[count - 1].is_none() {
            if let Some(Response::Feedback(answer)) = stream.receive().await?
                && let Some(slot) = heard.get_mut((answer.sequence as usize).wrapping_sub(1))
                && !answer.unsolicited
            {
                *slot = Some(now());
            }
        }
        Ok::<_, Failure>(())
    });
    let sent = tokio::select! {
        ended = &mut listening => {
            ended?;
            sending.await
        }
        sent = &mut sending => {
            tokio::time::timeout(GRACE, &mut listening).await.unwrap_or(Ok(()))?;
            sent
        }
    };
    drop(listening);
    let times = sent.map_err(Failure::other)?.into_iter().zip(heard);
    Ok(Vec::from_iter(times.filter_map(|(sent, heard)| {
        Some(heard?.saturating_sub(sent).as_secs_f64())
    })))
}

/// Says when each sample was sent.
fn send(requests: &Sender<CoupleRequest>, count: usize, period: Duration) -> Vec<Duration> {
    let mut deadline = now();
    let send_one = |sequence| {
        deadline = (deadline + period).max(now());
        sleep_until(deadline);
        let sent = now();
        let request = Some(Request::Sample(DeviceSample {
            sequence,
            pose: Some(Pose::identity().into()),
            ..DeviceSample::default()
        }));
        let taken = requests.blocking_send(CoupleRequest { request });
        taken.ok().map(|()| sent)
    };
    (1..=count as u64).map_while(send_one).collect()
}

fn stiffness(device: &Device, round_trip: f64) -> Result<f64, Failure> {
    carriable_stiffness(device, round_trip).map_err(|status| Failure::input(status.message()))
}

fn report(mut round_trips: Vec<f64>, sent: usize, device: &Device) -> Result<String, Failure> {
    let answered = round_trips.len();
    let changes = round_trips.windows(2).map(|it| (it[1] - it[0]).abs());
    let jitter = changes.sum::<f64>() / (answered.max(2) - 1) as f64;
    round_trips.sort_by(f64::total_cmp);
    let [median, most, worst] =
        [0.5, 0.99, 1.0].map(|it| round_trips[(it * answered as f64).ceil() as usize - 1]);
    Ok(format!(
        "Round trip   median {:.3} ms, 99% within {:.3} ms, worst {:.3} ms\n\
         Jitter       {:.3} ms, the mean change from one round trip to the next\n\
         Loss         {} of {sent} samples unanswered ({:.2}%)\n\
         Stiffness    {:.0} N/m at the median, and {:.0} N/m at the 99th percentile",
        median * 1e3,
        most * 1e3,
        worst * 1e3,
        jitter * 1e3,
        sent - answered,
        100.0 * (sent - answered) as f64 / sent as f64,
        stiffness(device, median)?,
        stiffness(device, most)?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_gives_the_figures_of_a_known_link() {
        let mut round_trips = [0.010, 0.012].repeat(49);
        round_trips.extend([0.0225, 0.1]);
        let text = report(round_trips, 125, &Device::default()).unwrap();
        // With a lag L of 2.5 ms and the round trip, the stiffness is (b + m / 4L) / 2L. At
        // 22.5 ms a stiff hand's resonance cuts the damper from 0.5 to 0.38 N·s/m.
        for phrase in [
            "median 12.000 ms, 99% within 22.500 ms, worst 100.000 ms",
            "Jitter       2.848 ms",
            "25 of 125 samples unanswered (20.00%)",
            "47 N/m at the median, and 18 N/m at",
        ] {
            assert!(text.contains(phrase), "{text}");
        }
    }
}
