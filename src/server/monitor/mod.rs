//! The `Monitor` service, and the Prometheus metrics.

pub(super) mod metrics;
pub(super) mod service;
pub(super) mod times;
