//! Feeds an engine from a recording's public messages, as any build can.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use tangere_engine::geometry::stored::Shapes;
use tangere_engine::math::Pose;
use tangere_engine::realtime::{Change, DeviceInput, Engine, MAX_DEVICES, Queues};
use tangere_engine::tissue::Answer;
use tangere_engine::world::{BodyId, Edit, GripId};
use tangere_proto::{RecordedChange, RecordedCoupling, RecordedInput, RecordedPatches};

use crate::recording::edits::{self, Edits};
use crate::recording::inputs::{read_grab, read_patches};
use crate::recording::reader::Reader;
use crate::recording::values::{gains, optional, pose};
use crate::recording::world;

/// Far wider than the rates that a server takes, in Hz.
const RATES: RangeInclusive<f64> = 1.0..=1e6;

/// Each method gives `None` for a message that no server writes.
pub(super) struct PublicSource {
    /// The recording's revision at its start, which is the new engine's revision zero.
    first_revision: u64,
    ports: [Port; MAX_DEVICES],
    /// The bodies set down since the tissue's step began, whose patches are out of date.
    placed: BTreeSet<BodyId>,
}

#[derive(Default)]
struct Port {
    device: u64,
    coupling: RecordedCoupling,
    /// The engine's count of the tool's displacements, and the count that the device has heard of.
    displacements: u64,
    heard_of: u64,
    /// The serial of a grab from before the recording, and its spring's ends unless it has ended.
    hold: Option<(u64, Option<[Pose; 2]>)>,
}

impl PublicSource {
    /// Builds an engine that stands where the recording began.
    pub(super) fn start(reader: &Reader, shapes: &Shapes) -> Option<(Self, Box<Engine>)> {
        let recorded = reader.taken.change.as_ref()?.world.as_ref()?;
        let period = Some(reader.start.rate_hz)
            .filter(|it| RATES.contains(it))?
            .recip();
        let (world, tunings) = world::read(recorded, shapes, period)?;
        let mut engine = Box::new(Engine::new(world, period, Arc::new(Queues::new())));
        let edits = Vec::new();
        engine.prepare(Change::Edit { edits, tunings }).ok()?;
        engine.prepare(Change::Pause(reader.scene.paused)).ok()?;
        let mut ports: [Port; MAX_DEVICES] = Default::default();
        for hold in &recorded.holds {
            let ends = optional(hold.body_end, pose)?.zip(optional(hold.hand_end, pose)?);
            let port = ports.get_mut(hold.port as usize)?;
            port.device = reader.scene.devices[hold.port as usize].number;
            port.hold = Some((hold.serial, ends.map(Into::into)));
        }
        let source = Self {
            first_revision: reader.scene.revision,
            ports,
            placed: BTreeSet::new(),
        };
        Some((source, engine))
    }

    pub(super) fn change(
        &mut self,
        change: &RecordedChange,
        shapes: &Shapes,
        period: f64,
    ) -> Option<Change> {
        if let Some(recorded) = &change.world {
            self.placed.clear();
            return Some(Change::Replace(world::read(recorded, shapes, period)?.0));
        }
        if let Some(paused) = change.paused {
            return Some(Change::Pause(paused));
        }
        let Edits { edits, tunings } = edits::read(&change.slot_edits, shapes)?;
        for edit in &edits {
            if let Edit::Body(body, _) | Edit::Place(body, ..) = edit {
                self.placed.insert(*body);
            }
        }
        Some(Change::Edit { edits, tunings })
    }

    /// All of an input but its hand. The new engine has counters of its own, so the recorded ones
    /// are turned into those.
    pub(super) fn input(&mut self, input: &RecordedInput, engine: &Engine) -> Option<DeviceInput> {
        let port = &mut self.ports[input.port as usize];
        if port.device != input.device {
            *port = Port {
                device: input.device,
                ..Port::default()
            };
        }
        let output = engine.queues().ports[input.port as usize].output.pop();
        if let Some(output) = output.filter(|it| it.device == port.device) {
            port.displacements = output.displacements;
        }
        if let Some(coupling) = &input.coupling {
            let regrips = coupling.regrips.saturating_sub(port.coupling.regrips);
            port.heard_of = port
                .heard_of
                .saturating_add(regrips)
                .min(port.displacements);
            port.coupling = coupling.clone();
        }
        let body = input.grab.map(|slot| BodyId(slot as usize));
        let mut grab = optional(port.coupling.grab.as_ref(), |it| read_grab(it?, body?))?;
        if let Some(grab) = &mut grab {
            grab.revision = grab.revision.saturating_sub(self.first_revision);
        }
        if let Some((_, ends)) = port
            .hold
            .filter(|it| Some(it.0) == grab.map(|it| it.serial))
        {
            grab = grab.filter(|_| ends.is_some());
            grab.iter_mut().for_each(|grab| grab.ends = ends);
        }
        let tool = port.coupling.tool.map(|slot| GripId(slot as usize));
        Some(DeviceInput {
            device: input.device,
            tool,
            tool_generation: tool.map_or(Some(0), |tool| engine.tool_generation(tool))?,
            gains: optional(port.coupling.gains, gains)?,
            grab,
            displacements: port.heard_of,
            hand: None,
            opening: None,
            heard: 0.0,
            sample_period: 0.0,
        })
    }

    pub(super) fn tissue(&mut self, patches: &RecordedPatches, engine: &Engine) -> Option<Answer> {
        let placed = std::mem::take(&mut self.placed);
        read_patches(patches, |body| {
            engine
                .world()
                .patch_target(body)
                .filter(|_| !placed.contains(&body))
        })
    }
}
