//! The demo's closing summary.

use std::time::Duration;

use hdrhistogram::Histogram;
use tangere_proto::{Durations, ServerStatus};

use crate::device::BORE_DEPTH;

/// Statistics of the run so far.
pub(super) struct Tally {
    /// In µs.
    round_trips: Histogram<u64>,
    peak_force: f64,
    deepest: f64,
    fits: u32,
    seated: bool,
}

impl Tally {
    pub(super) fn new() -> Self {
        Self {
            round_trips: Histogram::new_with_max(60_000_000, 3).expect("the bounds are valid"),
            peak_force: 0.0,
            deepest: 0.0,
            fits: 0,
            seated: false,
        }
    }

    pub(super) fn samples(&self) -> u64 {
        self.round_trips.len()
    }

    pub(super) fn record(&mut self, depth: f64, force: f64, round_trip: Duration) {
        self.round_trips
            .saturating_record(round_trip.as_micros() as u64);
        self.peak_force = self.peak_force.max(force);
        self.deepest = self.deepest.max(depth);
        let seated = depth > if self.seated { 0.0 } else { 0.99 * BORE_DEPTH };
        self.fits += u32::from(seated && !self.seated);
        self.seated = seated;
    }

    pub(super) fn summary(&self, status: &ServerStatus) -> String {
        let spread = |[p50, p99, max]: [f64; 3]| {
            format!("median {p50:.0} µs, 99% within {p99:.0} µs, worst {max:.0} µs")
        };
        let served = |durations: Option<Durations>| {
            let it = durations.unwrap_or_default();
            spread([it.p50_seconds, it.p99_seconds, it.max_seconds].map(|seconds| seconds * 1e6))
        };
        let round_trips = [0.5, 0.99, 1.0].map(|it| self.round_trips.value_at_quantile(it) as f64);
        format!(
            "\n\nPegs fitted  {}\n\
             Deepest      {:.3} mm into a bore of {:.0} mm\n\
             Peak force   {:.2} N\n\
             Round trip   {}, over {} samples\n\
             Tick time    {}\n\
             Lateness     {}\n\
             Ticks        {}, and {} missed\n",
            self.fits,
            self.deepest * 1000.0,
            BORE_DEPTH * 1000.0,
            self.peak_force,
            spread(round_trips),
            self.round_trips.len(),
            served(status.tick_time),
            served(status.lateness),
            status.tick,
            status.missed_ticks,
        )
    }
}
