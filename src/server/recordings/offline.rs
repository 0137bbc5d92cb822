//! Records a simulation, by leading a server's engine with the same hands and no clock.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tangere_engine::haptics::{Device, RequestedGains};
use tangere_engine::math::Pose;
use tangere_engine::realtime::{Change, DeviceInput, Engine, Grab, MAX_DEVICES, Queues};
use tangere_engine::world::BodyId;
use tangere_scene::import::{InputError, Problem};
use tangere_scene::scene::Scene;
use tangere_scene::simulation::Simulation;

use super::store::{POLL, note};
use crate::recording::Recorder;
use crate::server::catalog::Catalog;
use crate::server::scene::describe;

/// The port of the hand that takes bodies. Each tool has the port of its own index.
const TAKER: usize = MAX_DEVICES - 1;

pub(crate) struct OfflineRecording {
    engine: Box<Engine>,
    queues: Arc<Queues>,
    catalog: Catalog,
    recorder: Option<Recorder>,
    ticks: u32,
    /// The body that was last taken, and how many have been.
    taken: (Option<BodyId>, u64),
}

impl OfflineRecording {
    pub(crate) fn new(scene: &Scene, rate: f64) -> Result<Self, InputError> {
        if !scene.tissue().bodies.is_empty() || scene.tools().len() > TAKER {
            let limits = format!(
                "--record takes a scene with no soft body, and up to {TAKER} tools; use `tangere serve --record`"
            );
            return Err(Problem::new(limits).into());
        }
        let (period, queues) = (rate.recip(), Arc::new(Queues::new()));
        Ok(Self {
            engine: Box::new(Engine::new(
                Box::new(scene.start(period)?),
                period,
                queues.clone(),
            )),
            catalog: Catalog::new(scene, period),
            recorder: None,
            ticks: 0,
            taken: (None, 0),
            queues,
        })
    }

    /// Time stands still until the first state is in the file.
    pub(crate) fn begin(&mut self, file: File) -> io::Result<()> {
        self.pause(true);
        self.tick();
        let mut scene = note(None, &self.catalog);
        scene.change.scene = Some(describe::catalog(&self.catalog));
        let recorder = Recorder::start(
            file,
            (self.queues.clone(), self.catalog.period),
            scene,
            || {},
        )?;
        self.tick_until(|| recorder.has_begun());
        self.recorder = Some(recorder);
        self.pause(false);
        Ok(())
    }

    fn pause(&mut self, paused: bool) {
        let change = Change::Pause(paused);
        (self.recorder.iter())
            .for_each(|it| it.note(note(Some(&self.catalog), &self.catalog), &change));
        self.queues.changes.force_push(change);
    }

    fn tick(&mut self) {
        self.engine
            .tick(Duration::from_secs_f64(self.catalog.period) * self.ticks);
        self.queues.outcomes.pop();
    }

    fn tick_until(&mut self, done: impl Fn() -> bool) {
        while !done() {
            self.tick();
            std::thread::sleep(20 * POLL);
        }
    }

    /// Takes the tick that a simulation has just taken.
    pub(crate) fn follow(&mut self, simulation: &Simulation) {
        self.ticks += 1;
        let (mut inputs, before) = ([DeviceInput::default(); MAX_DEVICES], self.taken.0.take());
        for (tool, hand, wrench) in simulation.hands() {
            let is_tool = tool.grip.0 < self.catalog.tools.len();
            let port = if is_tool { tool.grip.0 } else { TAKER };
            let grip = simulation.world().grip(tool.grip).filter(|_| !is_tool);
            if grip.is_some() {
                self.taken = (
                    Some(tool.body),
                    self.taken.1 + u64::from(before != Some(tool.body)),
                );
            }
            let grab = grip
                .zip(self.catalog.entry(tool.body))
                .map(|(grip, entry)| Grab {
                    serial: 1,
                    body: tool.body,
                    revision: 0,
                    point: None,
                    ends: Some([Pose::identity(); 2]),
                    order: tool.order,
                    requested: RequestedGains {
                        stiffness: Some(grip.gains.stiffness),
                        damping: Some(grip.gains.damping),
                        angular_stiffness: Some(grip.gains.angular_stiffness),
                        angular_damping: Some(grip.gains.angular_damping),
                        ..tool.requested
                    },
                    device: Device::LIGHTEST,
                    mass: entry.model.mass,
                    weight_compensation: tool.weight_compensation,
                });
            inputs[port] = DeviceInput {
                device: 1 + port as u64 + if is_tool { 0 } else { self.taken.1 },
                tool: is_tool.then_some(tool.grip),
                hand: Some(hand),
                heard: (Duration::from_secs_f64(self.catalog.period) * self.ticks).as_secs_f64(),
                grab,
                ..DeviceInput::default()
            };
            self.queues.ports[port].sent.force_push(wrench);
        }
        for (port, input) in self.queues.ports.iter().zip(inputs) {
            port.device_input.force_push(input);
        }
        self.tick();
        while self.recorder.as_ref().is_some_and(Recorder::is_behind) {
            std::thread::sleep(POLL);
        }
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.pause(true);
        self.tick();
        let Some(recorder) = self.recorder.take() else {
            return Ok(());
        };
        recorder.stop();
        self.tick_until(|| !recorder.is_running());
        recorder
            .error()
            .map_or(Ok(()), |cause| Err(io::Error::other(cause)))
    }
}
