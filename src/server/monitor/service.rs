//! The `Monitor` service.

use std::sync::Arc;

use tangere_proto::monitor_server::Monitor;
use tangere_proto::{GetStatusRequest, ServerStatus};
use tonic::{Request, Response, Status};

use crate::server::Shared;

pub(crate) struct MonitorService(pub(crate) Arc<Shared>);

#[tonic::async_trait]
impl Monitor for MonitorService {
    async fn get_status(
        &self,
        _: Request<GetStatusRequest>,
    ) -> Result<Response<ServerStatus>, Status> {
        let (mirror, privileges) = (self.0.mirror(), &self.0.privileges);
        Ok(Response::new(ServerStatus {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            rate_hz: self.0.rate,
            tick: mirror.counters.tick,
            paused: mirror.counters.paused,
            tick_time: Some(mirror.work.since_start()),
            recent_tick_time: Some(mirror.work.recent),
            tick_cpu_time: Some(mirror.cpu.since_start()),
            lateness: Some(mirror.lateness.since_start()),
            missed_ticks: mirror.missed,
            exhausted_ticks: mirror.counters.exhausted,
            rolled_back_ticks: mirror.counters.rollbacks,
            core: privileges.core.map(|core| core as u32),
            realtime_priority: privileges.priority,
            locked_memory: privileges.locked_memory,
            devices: self.0.roster.devices(),
        }))
    }
}
