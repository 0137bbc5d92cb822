//! One tick of a served world: apply an edit, read the devices, step, and publish.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::change_log::ChangeLogWriter;
use super::device_slot::DeviceSlot;
use super::generations::Generations;
use super::recording_queue::{Input, RecordingWriter};
use super::replica::{Controls, Replica};
use super::stored::{Stored, stored};
use super::{Change, DeviceOutput, MAX_DEVICES, MAX_TOOLS, Outcome, Queues, Retuning, TickRecord};
use crate::haptics::Gains;
use crate::world::{BodyId, Edit, Grip, GripId, Refusal, World, slots};

/// The seconds over which a tool's gains move to new values, so that its force does not step.
const RETUNING: f64 = 0.5;

/// The state of the physics thread. The same stamps and queue contents give the same bits.
#[derive(Serialize, Deserialize)]
pub struct Engine {
    world: Box<World>,
    period: f64,
    #[serde(skip, default = "new_queues")]
    queues: Arc<Queues>,
    device_slots: [DeviceSlot; MAX_DEVICES],
    /// Where each tool's tuning is going, and the seconds left to get there.
    #[serde(with = "slots")]
    retunings: [Option<(Retuning, f64)>; MAX_TOOLS],
    generations: Generations,
    discontinuities: u64,
    last_stamp: Duration,
    counters: TickRecord,
    #[serde(skip, default = "ChangeLogWriter::new")]
    log_writer: ChangeLogWriter,
    #[serde(skip)]
    recorder: Option<RecordingWriter>,
    /// Present in a relay, which is never recorded.
    #[serde(skip)]
    replica: Option<Box<Replica>>,
}

fn new_queues() -> Arc<Queues> {
    Arc::new(Queues::new())
}

stored!(Engine);

impl Engine {
    /// `world` must advance `period` seconds a tick, and have at most [`MAX_TOOLS`] grips.
    pub fn new(world: Box<World>, period: f64, queues: Arc<Queues>) -> Self {
        Self {
            world,
            period,
            queues,
            device_slots: std::array::from_fn(|port| DeviceSlot::new(GripId(MAX_TOOLS + port))),
            retunings: [None; MAX_TOOLS],
            generations: Generations::new(),
            discontinuities: 0,
            last_stamp: Duration::MAX,
            counters: TickRecord::default(),
            log_writer: ChangeLogWriter::new(),
            recorder: None,
            replica: None,
        }
    }

    /// Makes the world follow a server's.
    pub fn replicate(&mut self, replica: Replica) {
        self.world.become_replica();
        self.replica = Some(Box::new(replica));
    }

    pub fn period(&self) -> f64 {
        self.period
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    /// What a device must name to hold the tool that is in a slot now.
    pub fn tool_generation(&self, tool: GripId) -> Option<u64> {
        self.generations.tools.get(tool.0).copied()
    }

    /// Makes a change between ticks and without a new revision, to set up a replay.
    pub fn prepare(&mut self, mut change: Change) -> Result<(), Refusal> {
        self.apply(&mut change, self.counters.revision)
    }

    /// Does one tick's work. `stamp` is the time that it stands for, which tells how old each hand
    /// is and how many ticks were missed.
    pub fn tick(&mut self, stamp: Duration) {
        self.swap_recording_queue(stamp);
        self.counters.tick += 1;
        let outcome = self.take_change();
        self.take_device_inputs();
        self.steer(stamp);
        if !self.counters.paused {
            self.retune();
            self.step(stamp);
            self.exchange_tissue_job();
        }
        if let Some(replica) = &mut self.replica {
            replica.report(&self.world, &self.device_slots, stamp.as_secs_f64());
        }
        self.last_stamp = stamp;
        self.publish(stamp, outcome);
    }

    /// Hands back a recording's queue once it is closed, takes a new one, and begins that with the
    /// state that the last tick left.
    fn swap_recording_queue(&mut self, stamp: Duration) {
        let queues = &self.queues;
        let is_spent = |recorder: &mut RecordingWriter| {
            recorder.recording_queue.is_closed() && !queues.spent_recording_queues.is_full()
        };
        if let Some(spent) = self.recorder.take_if(is_spent) {
            queues
                .spent_recording_queues
                .force_push(spent.recording_queue);
        }
        let Some(mut recorder) = self
            .recorder
            .take()
            .or_else(|| queues.recording_queues.pop().map(RecordingWriter::new))
        else {
            return;
        };
        if let Some(mut room) = recorder.recording_queue.room.pop() {
            recorder.begun = self.store(&mut room);
            (recorder.recording_queue.engine).force_push(if recorder.begun {
                Ok(room)
            } else {
                Err(room)
            });
            // All but the newest are from before the recording.
            for port in &queues.ports {
                (1..port.sent.len()).for_each(|_| _ = port.sent.pop());
            }
            for (port, device_slot) in (0..)
                .zip(&self.device_slots)
                .filter(|(_, it)| it.is_attached())
            {
                recorder.note(Input::DeviceInput(port, device_slot.device_input()));
                recorder.note_sent(port, &queues.ports[port], || device_slot.held(&self.world));
            }
            let last = stamp.saturating_sub(Duration::from_secs_f64(self.period));
            recorder.close_tick(&self.world, std::iter::empty(), self.counters, (last, None));
        }
        self.recorder = Some(recorder);
    }

    fn take_change(&mut self) -> Option<Outcome> {
        // Take no change while the reply queue is full: dropping one would free memory in the tick.
        if self.queues.outcomes.is_full() {
            return None;
        }
        let mut change = self.queues.changes.pop()?;
        let result = self.apply(&mut change, self.counters.revision + 1);
        self.counters.revision += u64::from(result.is_ok());
        for device_slot in &mut self.device_slots {
            device_slot.find_tool(&mut self.world, &self.generations);
        }
        Some(Outcome {
            spent: change,
            result: result.map(|()| self.counters.tick),
        })
    }

    fn apply(&mut self, change: &mut Change, revision: u64) -> Result<(), Refusal> {
        match change {
            Change::Edit { edits, tunings } => {
                self.world.apply(edits)?;
                edits.iter().for_each(|edit| self.absorb(edit, revision));
                for &(tool, tuning) in tunings.iter() {
                    if let Some(retuning) = self.retunings.get_mut(tool.0) {
                        *retuning = Some((tuning, RETUNING));
                    }
                }
            }
            Change::Pause(paused) => self.counters.paused = *paused,
            Change::Replace(world) => {
                std::mem::swap(&mut self.world, world);
                self.retunings = [None; MAX_TOOLS];
                self.generations.restart(revision);
                self.device_slots.iter_mut().for_each(DeviceSlot::lose_all);
                self.discontinuities += 1;
                self.log_writer.restart();
                self.recorder
                    .iter_mut()
                    .for_each(|recorder| recorder.log_writer.restart());
            }
        }
        Ok(())
    }

    /// Follows up an edit that the world has accepted.
    fn absorb(&mut self, edit: &Edit, revision: u64) {
        self.generations.note(edit, revision);
        if let Edit::Grip(tool, _) = edit
            && let Some(retuning) = self.retunings.get_mut(tool.0)
        {
            *retuning = None;
        }
        if let Some(body) = displaced(edit) {
            for device_slot in &mut self.device_slots {
                device_slot.lose(&mut self.world, body);
            }
        }
        // Loads, drives, motors and gravity reach a hand through motion, which is continuous.
        let sudden = displaced(edit).is_some()
            || match edit {
                Edit::Material(..) => true,
                Edit::Joint(id, before) => {
                    !self.world.differs_only_in_motors(*id, before.as_deref())
                }
                _ => false,
            };
        self.discontinuities += u64::from(sudden);
    }

    fn take_device_inputs(&mut self) {
        for (index, (device_slot, port)) in
            (0..).zip(self.device_slots.iter_mut().zip(&self.queues.ports))
        {
            if let Some(device_input) = port.device_input.pop() {
                device_slot.receive(&mut self.world, &self.generations, device_input);
                (self.recorder.iter())
                    .for_each(|recorder| recorder.note(Input::DeviceInput(index, device_input)));
            }
            if let Some(recorder) = self.recorder.as_ref().filter(|_| device_slot.is_attached()) {
                recorder.note_sent(index, port, || device_slot.held(&self.world));
            }
        }
    }

    fn steer(&mut self, stamp: Duration) {
        if let Some(replica) = &mut self.replica {
            let controls = Controls {
                world: &mut self.world,
                device_slots: &mut self.device_slots,
                generations: &mut self.generations,
                paused: &mut self.counters.paused,
                discontinuities: &mut self.discontinuities,
                retune: &mut |tool, tuning| self.retunings[tool.0] = Some((tuning, RETUNING)),
            };
            replica.steer(controls, stamp.as_secs_f64(), self.period);
        }
    }

    fn retune(&mut self) {
        for (slot, retuning) in self.retunings.iter_mut().enumerate() {
            let Some((target, left)) = retuning.take() else {
                continue;
            };
            let Some(&grip) = self.world.grip(GripId(slot)) else {
                continue;
            };
            let grip = towards(grip, &target, (self.period / left).min(1.0));
            if self.world.set_grip(GripId(slot), Some(grip)).is_ok() && left > self.period {
                *retuning = Some((target, left - self.period));
            }
        }
    }

    fn step(&mut self, stamp: Duration) {
        // After all have let go, so that a tool can change hands within one tick.
        for device_slot in self.device_slots.iter_mut().filter(|it| it.is_attached()) {
            device_slot.drive(&mut self.world, &self.generations, stamp, self.period);
        }
        let periods = stamp.saturating_sub(self.last_stamp).as_secs_f64() / self.period;
        let report = self.world.step_after(periods.round() as u32);
        self.counters.steps += 1;
        self.counters.exhausted += u64::from(report.exhausted);
        if report.rolled_back {
            self.counters.rollbacks += 1;
            for device_slot in &mut self.device_slots {
                device_slot.note_rollback(&self.world);
            }
        }
    }

    /// Takes the tissue's answer if it is due and has come, and sends the next step's input.
    fn exchange_tissue_job(&mut self) {
        if self.world.awaits_tissue()
            && self.replica.is_none()
            && !self.queues.jobs_out.is_full()
            && let Some(mut job) = self.queues.jobs_back.pop()
        {
            if let Some((outcome, recorder)) = self
                .world
                .exchange_tissue_job(&mut job)
                .zip(self.recorder.as_ref())
            {
                recorder.note(Input::Tissue(outcome.clone()));
            }
            self.queues.jobs_out.force_push(job);
        }
    }

    fn publish(&mut self, stamp: Duration, outcome: Option<Outcome>) {
        let common = DeviceOutput {
            tick: self.counters.tick,
            stamp,
            paused: self.counters.paused,
            discontinuities: self.discontinuities,
            ..DeviceOutput::default()
        };
        for (device_slot, port) in self.device_slots.iter().zip(&self.queues.ports) {
            if device_slot.is_attached() {
                port.output
                    .force_push(device_slot.output(&self.world, &common));
            }
        }
        let edits = match &outcome {
            Some(Outcome {
                spent: Change::Edit { edits, .. },
                result: Ok(_),
            }) => edits.as_slice(),
            _ => &[],
        };
        let steered = |edit: &Edit| match edit {
            Edit::Joint(joint, _) => self.world.owner(*joint),
            Edit::Drive(body, _) => Some(*body),
            _ => None,
        };
        let edited = edits
            .iter()
            .filter_map(|edit| displaced(edit).or(steered(edit)));
        if let Some(recorder) = &mut self.recorder {
            let accepted = outcome.as_ref().map(|it| it.result.is_ok());
            recorder.close_tick(
                &self.world,
                edited.clone(),
                self.counters,
                (stamp, accepted),
            );
        }
        self.log_writer
            .write(&self.queues.change_log, &self.world, edited, self.counters);
        // Last, so that whoever asked for the change finds it in the change log.
        if let Some(outcome) = outcome {
            self.queues.outcomes.force_push(outcome);
        }
    }
}

/// The body that an edit adds, removes or sets down elsewhere.
fn displaced(edit: &Edit) -> Option<BodyId> {
    match edit {
        Edit::Body(body, _) | Edit::Place(body, ..) => Some(*body),
        _ => None,
    }
}

/// The grip with its tuning moved `share` of the way to `target`.
fn towards(grip: Grip, target: &Retuning, share: f64) -> Grip {
    let mix = |from: f64, to: f64| from * (1.0 - share) + to * share;
    let (from, to) = (grip.gains, target.gains);
    Grip {
        gains: Gains {
            stiffness: mix(from.stiffness, to.stiffness),
            damping: mix(from.damping, to.damping),
            angular_stiffness: mix(from.angular_stiffness, to.angular_stiffness),
            angular_damping: mix(from.angular_damping, to.angular_damping),
            ..to
        },
        weight_compensation: mix(grip.weight_compensation, target.weight_compensation),
        ..grip
    }
}
