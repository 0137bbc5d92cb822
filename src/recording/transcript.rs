//! Turns what the physics thread queued for a recording into that recording's messages.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tangere_engine::collision::InstructionSet;
use tangere_engine::geometry::Shape;
use tangere_engine::geometry::stored::Shapes;
use tangere_engine::math::Vector;
use tangere_engine::realtime::{
    BUILD, Change, DeviceInput, Engine, Held, Input, MAX_DEVICES, Record, Retuning, Stored,
};
use tangere_engine::tissue::{Outcome, View};
use tangere_engine::world::{BodyId, BodyState, ContactReport, Edit, GripId, MAX_BODIES};
use tangere_proto::{
    EpisodeMark, RecordedChange, RecordedContact, RecordedInput, RecordedMotion, RecordedStart,
    RecordedState, RecordedSurface, RecordedTick, RecordedWrench, TissueState,
};

use super::format::{Topic, VERSION, exact, sealed};
use super::inputs::{write_coupling, write_patches};
use super::sink::Sink;
use super::surface::surface_chunk;
use super::values::slot;
use super::{edits, world};

/// Contacts are only for drawing, and would be most of a file that had them at every tick.
const CONTACT_INTERVAL: Duration = Duration::from_millis(10);
/// So is the tissue's surface.
const TISSUE_INTERVAL: Duration = Duration::from_millis(30);

/// What the server knows of a change, and the physics thread does not.
pub(crate) struct Note {
    /// As if it were accepted, and without its tick.
    pub(crate) change: RecordedChange,
    /// The surfaces of the bodies that it brings, and of all fits.
    pub(crate) shapes: Vec<Arc<Shape>>,
    /// The slot, the generation and the name of each tool that there is after it.
    pub(crate) tools: Vec<(GripId, u64, String)>,
    /// What the scene sets for each of them.
    pub(crate) tunings: Vec<(GripId, Retuning)>,
    /// The last step of the tissue that it brings.
    pub(crate) tissue: Option<Arc<Outcome>>,
}

impl Note {
    /// Adds the change itself, before the world has swapped its old values into it.
    pub(super) fn include(&mut self, change: &Change) {
        self.change.exact = exact(change);
        match change {
            Change::Edit { edits, tunings } => {
                self.change.slot_edits = edits::write(edits, tunings);
                // A body may come and go within one list, and so be in no catalog.
                self.shapes
                    .extend(edits.iter().filter_map(|edit| match edit {
                        Edit::Body(_, Some(model)) => Some(model.shape.clone()),
                        _ => None,
                    }));
            }
            Change::Pause(paused) => self.change.paused = Some(*paused),
            Change::Replace(next) => {
                self.change.world = Some(world::write(next, &[]));
                self.tissue = next.tissue().map(|it| it.newest());
            }
        }
    }

    /// Adds the world of the `stored` engine. Reading a copy here spares the physics thread the work.
    fn include_start(&mut self, stored: &[u8]) -> Option<()> {
        let mut shapes = Shapes::from_iter(self.shapes.iter().map(|it| (it.serial(), it.clone())));
        let engine = Engine::restore(stored, &mut shapes)?;
        self.change.world = Some(world::write_running(engine, &self.tunings));
        Some(())
    }
}

/// One whole tick, as it came off the queues.
pub(super) struct Taken<'a> {
    pub(super) stamp: Duration,
    pub(super) note: Option<Note>,
    pub(super) inputs: &'a [Input],
    pub(super) marks: Vec<EpisodeMark>,
    /// The last is its counters.
    pub(super) results: &'a [Record],
}

/// A body as the file last had it.
#[derive(Clone, Copy, Default)]
struct Written {
    state: Option<BodyState>,
    contact_force: f64,
}

pub(super) struct Transcript {
    pub(super) sink: Sink,
    period: f64,
    /// The calendar's time at the first stamp, and that stamp.
    epoch: Duration,
    first_stamp: Option<Duration>,
    /// Of the tick being written, in nanoseconds since 1970.
    time: u64,
    contacts_due: Duration,
    /// The tissue as it was last written, and when.
    tissue: Option<(Arc<View>, Duration)>,
    surfaces: HashSet<u64>,
    tools: Vec<(GripId, u64, String)>,
    /// Each port's last input without its hand, and its tool if the scene had it.
    device_inputs: [Option<(DeviceInput, Option<GripId>)>; MAX_DEVICES],
    bodies: Vec<Written>,
    /// The bodies that had contacts in the last step.
    pressed: Vec<BodyId>,
}

impl Transcript {
    /// Writes the first message, with the stored `engine`, and completes the note of the `scene`.
    pub(super) fn begin(
        mut sink: Sink,
        period: f64,
        engine: Vec<u8>,
        scene: &mut Note,
    ) -> io::Result<Self> {
        (scene.include_start(&engine))
            .ok_or_else(|| io::Error::other("its start is unreadable"))?;
        let epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let time = epoch.as_nanos() as u64;
        let start = RecordedStart {
            format_version: VERSION,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            instruction_set: InstructionSet::detect().name().to_owned(),
            rate_hz: period.recip(),
            exact: sealed(engine),
            build: BUILD.to_owned(),
        };
        sink.write(Topic::Start, time, &start)?;
        Ok(Self {
            sink,
            period,
            epoch,
            first_stamp: None,
            time,
            contacts_due: Duration::ZERO,
            tissue: None,
            surfaces: HashSet::new(),
            tools: Vec::new(),
            device_inputs: [None; MAX_DEVICES],
            bodies: vec![Written::default(); MAX_BODIES],
            pressed: Vec::new(),
        })
    }

    pub(super) fn write(&mut self, taken: Taken) -> io::Result<()> {
        let Some(&Record::Tick(counters)) = taken.results.last() else {
            return Err(io::Error::other("a tick has no counters"));
        };
        let first = *self.first_stamp.get_or_insert(taken.stamp);
        self.time = (self.epoch + taken.stamp.saturating_sub(first)).as_nanos() as u64;
        let mut tick = RecordedTick {
            tick: counters.tick,
            stamp_nanoseconds: taken.stamp.as_nanos() as u64,
            time_seconds: counters.steps as f64 * self.period,
            revision: counters.revision,
            paused: counters.paused,
            marks: taken.marks,
            lists_contacts: !counters.paused && taken.stamp >= self.contacts_due,
            ..RecordedTick::default()
        };
        let mut stepped = None;
        if let Some(mut note) = taken.note {
            stepped = note.tissue.take().filter(|_| !note.change.refused);
            self.write_change(tick.tick, note)?;
        }
        for input in taken.inputs {
            match *input {
                Input::DeviceInput(port, ref device_input) => {
                    self.write_device_input(tick.tick, port, device_input)?
                }
                Input::Sent(port, wrench, peak_force, Held { tool, grab }) => {
                    tick.wrenches.push(RecordedWrench {
                        port: port as u32,
                        wrench: Some(wrench.into()),
                        peak_force,
                        tool_body: tool.map(slot),
                        grabbed_body: grab.map(|(body, _)| slot(body)),
                        slack: grab.map(|(_, slack)| slack.into()),
                    })
                }
                Input::Tissue(ref outcome) => {
                    tick.tissue_exact = exact(&outcome.answer);
                    tick.patches = Some(write_patches(&outcome.answer, |_, _| true));
                    stepped = Some(outcome.clone());
                }
                Input::Tick { .. } => {}
            }
        }
        let contacts = Vec::from_iter(taken.results.iter().filter_map(|record| match record {
            Record::Contact(contact) => Some(contact),
            _ => None,
        }));
        tick.bodies = self.changed_states(taken.results, (!tick.paused).then_some(&contacts));
        tick.tissue = stepped.and_then(|it| self.changed_tissue(&it, taken.stamp));
        if tick.lists_contacts {
            self.contacts_due = taken.stamp + CONTACT_INTERVAL;
            tick.contacts = contacts.into_iter().map(recorded_contact).collect();
        }
        self.sink.write(Topic::Ticks, self.time, &tick)
    }

    fn changed_tissue(&mut self, outcome: &Outcome, stamp: Duration) -> Option<TissueState> {
        let same = (self.tissue.as_ref()).filter(|it| it.0.topology == outcome.view.topology);
        (same.is_none_or(|(_, when)| stamp >= *when + TISSUE_INTERVAL)).then_some(())?;
        let pose_of = |slot: usize, placements| self.bodies[slot].state?.pose_since(placements);
        let view = outcome.view_among(&pose_of);
        (same.is_none_or(|(last, _)| !view.looks_like(last))).then_some(())?;
        let state = TissueState::of(&view, same.map(|_| view.topology));
        self.tissue = Some((view, stamp));
        Some(state)
    }

    fn write_change(&mut self, tick: u64, note: Note) -> io::Result<()> {
        for shape in &note.shapes {
            let surface = shape.serial();
            if !self.surfaces.insert(surface) {
                continue;
            }
            let (vertices, triangles) = (&shape.mesh().vertices, shape.given_triangles());
            let chunk = |index| surface_chunk(vertices, &triangles, shape.rounding(), index);
            for chunk in (0..).map_while(chunk).map(Some) {
                let message = RecordedSurface { surface, chunk };
                self.sink.write(Topic::Surfaces, self.time, &message)?;
            }
        }
        let mut change = RecordedChange {
            tick,
            ..note.change
        };
        if change.refused {
            (change.left, change.entered) = Default::default();
        } else {
            self.tools = note.tools;
        }
        for &slot in &change.left {
            self.bodies[slot as usize] = Written::default();
        }
        self.sink.write(Topic::Changes, self.time, &change)
    }

    fn write_device_input(
        &mut self,
        tick: u64,
        port: usize,
        device_input: &DeviceInput,
    ) -> io::Result<()> {
        let rest = DeviceInput {
            hand: None,
            heard: 0.0,
            opening: None,
            sample_period: 0.0,
            ..*device_input
        };
        let named = device_input
            .tool
            .map(|grip| (grip, device_input.tool_generation));
        let tool = self.tools.iter().find(|it| Some((it.0, it.1)) == named);
        let grip = tool.map(|it| it.0);
        let is_new = self.device_inputs[port].replace((rest, grip)) != Some((rest, grip));
        let input = RecordedInput {
            tick,
            port: port as u32,
            device: device_input.device,
            tool: tool.map(|(.., name)| name.clone()).unwrap_or_default(),
            grab: device_input.grab.map(|grab| slot(grab.body)),
            hand: (device_input.hand).map(|hand| RecordedMotion::of(&hand.pose, &hand.velocity)),
            heard_seconds: device_input.heard,
            opening: device_input.opening,
            sample_period_seconds: device_input.sample_period,
            exact: if is_new { exact(&rest) } else { Vec::new() },
            coupling: is_new.then(|| write_coupling(&rest, grip)),
        };
        self.sink.write(Topic::Inputs, self.time, &input)
    }

    /// A paused tick has no `contacts`, and leaves forces as they were.
    fn changed_states(
        &mut self,
        results: &[Record],
        contacts: Option<&Vec<&ContactReport>>,
    ) -> Vec<RecordedState> {
        let mut changes: BTreeMap<BodyId, (Option<BodyState>, f64)> = BTreeMap::new();
        if let Some(contacts) = contacts {
            changes.extend(self.pressed.drain(..).map(|body| (body, (None, 0.0))));
            for pair in contacts.chunk_by(|a, b| a.bodies == b.bodies) {
                let net = pair.iter().map(|it| it.force).sum::<Vector>().norm();
                for body in pair[0]
                    .bodies
                    .into_iter()
                    .filter(|it| it.0 < self.bodies.len())
                {
                    let (_, force) = changes.entry(body).or_default();
                    *force = force.max(net);
                    self.pressed.push(body);
                }
            }
        }
        for record in results {
            if let Record::Body(body, state) = *record {
                changes.entry(body).or_default().0 = Some(state);
            }
        }
        let changed = |(body, (state, force)): (BodyId, (Option<BodyState>, f64))| {
            let written = &mut self.bodies[body.0];
            let state = state.or(written.state)?;
            // A sleeping body keeps its last contact force, since its contacts are not reported.
            let is_kept = contacts.is_none() || state.asleep && force == 0.0;
            let contact_force = if is_kept {
                written.contact_force
            } else {
                force
            };
            let is_same = written.state == Some(state) && written.contact_force == contact_force;
            (written.state, written.contact_force) = (Some(state), contact_force);
            (!is_same).then(|| RecordedState {
                slot: slot(body),
                motion: Some(RecordedMotion::of(&state.pose, &state.velocity)),
                contacts: state.contacts,
                contact_force,
                asleep: state.asleep,
            })
        };
        changes.into_iter().filter_map(changed).collect()
    }
}

fn recorded_contact(contact: &ContactReport) -> RecordedContact {
    RecordedContact {
        first: slot(contact.bodies[0]),
        second: slot(contact.bodies[1]),
        point: Some(contact.point.into()),
        normal: Some(contact.normal.into()),
        force: Some(contact.force.into()),
    }
}
