//! The server's figures in Prometheus's text format.

use std::collections::HashMap;

use prometheus::{
    CounterVec, GaugeVec, Histogram, HistogramOpts, Opts, Registry, Result, TextEncoder,
};
use tangere_proto::{DeviceState, DeviceStatus};

use crate::server::Shared;

/// The media type of [`text`].
pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// In seconds, and finest around the periods that can be chosen.
const BUCKETS: [f64; 14] = [
    1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 3e-4, 5e-4, 7.5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.05, 0.25,
];

/// A histogram of a time that every tick has.
pub(crate) fn histogram(name: &str, help: &str) -> Histogram {
    let options = HistogramOpts::new(name, help).buckets(BUCKETS.to_vec());
    Histogram::with_opts(options).expect("the name and the buckets are valid")
}

/// It takes the mirror's lock, so it is not for the `devices` thread.
pub(crate) fn text(shared: &Shared) -> String {
    let page = Page(Registry::new_custom(Some("tangere".into()), None).unwrap_or_default());
    let written = (page.server(shared))
        .and_then(|()| page.devices(&shared.roster.attached()))
        .and_then(|()| TextEncoder::new().encode_to_string(&page.0.gather()));
    written.expect("the names are valid and distinct")
}

/// Made afresh for each scrape, so that a device's series leave with it.
struct Page(Registry);

impl Page {
    fn server(&self, shared: &Shared) -> Result<()> {
        let mirror = shared.mirror();
        let counters = mirror.counters;
        for times in [&mirror.work, &mirror.cpu, &mirror.lateness] {
            self.0.register(Box::new(times.buckets.clone()))?;
        }
        for (name, count, help) in [
            ("ticks", counters.tick, "Ticks run, paused ones included."),
            ("missed_ticks", mirror.missed, "Deadlines skipped."),
            (
                "exhausted_ticks",
                counters.exhausted,
                "Ticks in which a budget stopped some body short.",
            ),
            (
                "rolled_back_ticks",
                counters.rollbacks,
                "Ticks in which some state was not finite.",
            ),
        ] {
            self.counter(name, help, count)?;
        }
        let (contacts, bodies) = (mirror.contacts.len(), mirror.catalog.bodies().count());
        drop(mirror);
        let help = "Contacts that bear a load, among the bodies that are awake.";
        self.gauge("contacts", help, contacts as f64)?;
        self.gauge("bodies", "Bodies in the scene.", bodies as f64)?;
        self.gauge("paused", "1 while time is stopped.", counters.paused.into())?;
        self.gauge("rate_hertz", "Ticks a second aimed for.", shared.rate)?;
        let tally = (shared.tissue()).map_or_else(Default::default, |it| it.newest().tally);
        self.counter(
            "tissue_steps",
            "Tissue steps since the scene began.",
            tally.steps,
        )?;
        let help = "Tissue steps in which some nodes were stopped short.";
        self.counter("tissue_exhausted_steps", help, tally.exhausted)?;
        let help = "Tissue steps that were not taken, as they were not finite.";
        self.counter("tissue_rolled_back_steps", help, tally.rollbacks)?;
        let refusals = self.counters("refusals", "Connections and calls refused.", &["cause"])?;
        for (cause, count) in shared.gate.refusals() {
            refusals.with_label_values(&[cause]).inc_by(count as f64);
        }
        let recorder = shared.recordings.latest().map(|(_, recorder)| recorder);
        let running = recorder.as_ref().is_some_and(|it| it.is_running());
        let failed = recorder.is_some_and(|it| it.error().is_some());
        self.gauge("recording", "1 while a recording runs.", running.into())?;
        let help = "1 if the last recording ended by itself, as on a full disk.";
        self.gauge("recording_failed", help, failed.into())?;
        let build = self.gauges("build_info", "The server's release.", &["version"])?;
        build
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1.0);
        Ok(())
    }

    /// Clients choose their labels, so only `device_info` has them: the rest go by port alone.
    fn devices(&self, attached: &[(usize, DeviceStatus)]) -> Result<()> {
        self.gauge("devices", "Devices attached.", attached.len() as f64)?;
        let help = "The label and the tool of the device on each port.";
        let info = self.gauges("device_info", help, &["port", "label", "tool"])?;
        let gauges = |name, help| self.gauges(name, help, &["port"]);
        let counters = |name, help| self.counters(name, help, &["port"]);
        let enabled = gauges("device_enabled", "1 while it has full force.")?;
        let age = gauges("device_pose_age_seconds", "Time since its last sample.")?;
        let samples = counters("device_samples", "Samples answered.")?;
        let ignored = counters("device_ignored_samples", "Old or repeated samples.")?;
        let dropped = counters("device_dropped_feedback", "Feedback that it read too late.")?;
        for (port, device) in attached {
            let port = port.to_string();
            (info.with_label_values(&[&port, &device.label, &device.tool])).set(1.0);
            let port = HashMap::from([("port", port.as_str())]);
            (enabled.with(&port)).set((device.state() == DeviceState::Enabled).into());
            age.with(&port).set(device.pose_age_seconds);
            samples.with(&port).inc_by(device.samples as f64);
            ignored.with(&port).inc_by(device.ignored_samples as f64);
            dropped.with(&port).inc_by(device.dropped_feedback as f64);
        }
        Ok(())
    }

    fn gauge(&self, name: &str, help: &str, value: f64) -> Result<()> {
        (self.gauges(name, help, &[])?.with_label_values::<&str>(&[])).set(value);
        Ok(())
    }

    fn counter(&self, name: &str, help: &str, count: u64) -> Result<()> {
        let counters = self.counters(name, help, &[])?;
        counters.with_label_values::<&str>(&[]).inc_by(count as f64);
        Ok(())
    }

    fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
        let gauges = GaugeVec::new(Opts::new(name, help), labels)?;
        self.0.register(Box::new(gauges.clone())).map(|()| gauges)
    }

    fn counters(&self, name: &str, help: &str, labels: &[&str]) -> Result<CounterVec> {
        let counters = CounterVec::new(Opts::new(format!("{name}_total"), help), labels)?;
        (self.0.register(Box::new(counters.clone()))).map(|()| counters)
    }
}
