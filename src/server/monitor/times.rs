//! Histograms of a per-tick duration, since the start and over a recent window.

use std::time::Duration;

use hdrhistogram::Histogram;
use tangere_proto::Durations;

use super::metrics;

/// The ticks in a window of recent ones.
const WINDOW: u64 = 250;

pub(crate) struct Times {
    /// In nanoseconds, since the start and since the window opened.
    all: Histogram<u64>,
    window: Vec<Duration>,
    /// Of the last whole window.
    pub(crate) recent: Durations,
    pub(crate) buckets: prometheus::Histogram,
}

impl Times {
    /// `name` and `help` are for the metrics.
    pub(crate) fn new(name: &str, help: &str) -> Self {
        let minute = 60_000_000_000;
        Self {
            all: Histogram::new_with_max(minute, 3).expect("the bounds are valid"),
            window: Vec::new(),
            recent: Durations::default(),
            buckets: metrics::histogram(name, help),
        }
    }

    pub(crate) fn record(&mut self, time: Duration) {
        self.all.saturating_record(time.as_nanos() as u64);
        self.buckets.observe(time.as_secs_f64());
        self.window.push(time);
        if self.window.len() as u64 == WINDOW {
            self.window.sort_unstable();
            let rank = |quantile: f64| (quantile * WINDOW as f64).ceil() as usize - 1;
            self.recent = percentiles(|quantile| self.window[rank(quantile)].as_secs_f64());
            self.window.clear();
        }
    }

    pub(crate) fn since_start(&self) -> Durations {
        percentiles(|quantile| self.all.value_at_quantile(quantile) as f64 * 1e-9)
    }
}

fn percentiles(seconds: impl Fn(f64) -> f64) -> Durations {
    Durations {
        p50_seconds: seconds(0.5),
        p99_seconds: seconds(0.99),
        p999_seconds: seconds(0.999),
        max_seconds: seconds(1.0),
    }
}
