//! The scene's state at one tick of a recording, rebuilt from its public messages.

use std::collections::BTreeMap;

use tangere_engine::haptics::Hand;
use tangere_engine::math::{Pose, Twist, Vector, Wrench};
use tangere_engine::realtime::MAX_DEVICES;
use tangere_engine::world::{BodyId, MAX_BODIES};
use tangere_proto::edit::Edit;
use tangere_proto::{
    Fixture, Joint, RecordedBody, RecordedChange, RecordedContact, RecordedInput, RecordedTick,
    RemoveFixture, RemoveJoint, TissueState, Vector3,
};

#[derive(Default)]
pub(crate) struct PlaybackScene {
    pub(crate) tick: u64,
    /// Since the recording began, pauses included.
    pub(crate) seconds: f64,
    /// Simulated, since the server's start.
    pub(crate) time: f64,
    pub(crate) paused: bool,
    pub(super) revision: u64,
    /// By slot.
    pub(crate) bodies: BTreeMap<u32, PlaybackBody>,
    /// By port.
    pub(super) devices: [Device; MAX_DEVICES],
    pub(super) contacts: Vec<RecordedContact>,
    /// The last tick at which bodies came or went.
    pub(super) bodies_changed: u64,
    pub(super) soft_bodies: Vec<String>,
    /// The scene's name.
    pub(crate) title: String,
    pub(super) joints: Vec<Joint>,
    pub(super) fixtures: Vec<Fixture>,
    /// With its triangles, and the last tick that changed it.
    pub(super) tissue: Option<(TissueState, u64)>,
    /// Of the first tick and the last, in nanoseconds.
    stamps: Option<[u64; 2]>,
}

/// A body, from when it enters until it leaves.
#[derive(Default)]
pub(crate) struct PlaybackBody {
    pub(crate) entry: RecordedBody,
    /// Its slot and the tick that brought it, which no other body shares.
    pub(super) identity: (u32, u64),
    pub(super) pose: Pose,
    pub(super) velocity: Twist,
    pub(super) contacts: u32,
    pub(super) contact_force: f64,
    pub(super) asleep: bool,
    /// The last tick that changed it.
    pub(super) changed: u64,
}

#[derive(Default)]
pub(super) struct Device {
    /// Zero is nobody.
    pub(super) number: u64,
    pub(super) hand: Option<Hand>,
    pub(super) opening: Option<f64>,
    /// The name of its tool.
    pub(super) tool: String,
    pub(super) wrench: Wrench,
    /// Between the last two ticks.
    peak_force: f64,
    pub(super) tool_body: Option<u32>,
    pub(super) grabbed_body: Option<u32>,
    /// The held body's frame, in the hand's, when the spring is slack.
    pub(super) slack: Pose,
}

/// Each method gives `None` for a message that no server writes.
impl PlaybackScene {
    pub(super) fn take_change(&mut self, change: &RecordedChange) -> Option<()> {
        if change.scene.is_some() && self.tissue.take().is_some() {
            self.bodies_changed = change.tick;
        }
        if let Some(scene) = &change.scene {
            self.soft_bodies = scene.soft_bodies.iter().map(|it| it.name.clone()).collect();
            (self.joints, self.fixtures) = (scene.joints.clone(), scene.fixtures.clone());
            (self.title, self.bodies_changed) = (scene.name.clone(), change.tick);
        }
        for edit in change
            .edits
            .iter()
            .filter(|_| !change.refused)
            .flat_map(|it| &it.edit)
        {
            self.take_edit(edit)
                .inspect(|()| self.bodies_changed = change.tick);
        }
        for slot in &change.left {
            self.bodies.remove(slot)?;
            self.contacts
                .retain(|it| ![it.first, it.second].contains(slot));
            for device in &mut self.devices {
                device.tool_body.take_if(|it| it == slot);
                device.grabbed_body.take_if(|it| it == slot);
            }
        }
        for entry in &change.entered {
            let body = PlaybackBody {
                entry: ((entry.slot as usize) < MAX_BODIES).then(|| entry.clone())?,
                identity: (entry.slot, change.tick),
                ..PlaybackBody::default()
            };
            self.bodies.insert(entry.slot, body);
        }
        if !(change.left.is_empty() && change.entered.is_empty()) {
            self.bodies_changed = change.tick;
        }
        Some(())
    }

    /// Gives `None` for an edit that is not of a joint or a fixture.
    fn take_edit(&mut self, edit: &Edit) -> Option<()> {
        match edit {
            Edit::SetJoint(Joint { name, .. }) | Edit::RemoveJoint(RemoveJoint { joint: name }) => {
                self.joints.retain(|it| it.name != *name)
            }
            Edit::SetFixture(Fixture { name, .. })
            | Edit::RemoveFixture(RemoveFixture { fixture: name }) => {
                self.fixtures.retain(|it| it.name != *name)
            }
            Edit::RemoveBody(gone) => self
                .joints
                .retain(|it| it.parent != gone.body && it.child != gone.body),
            _ => return None,
        }
        match edit {
            Edit::SetJoint(joint) => self.joints.push(joint.clone()),
            Edit::SetFixture(fixture) => self.fixtures.push(fixture.clone()),
            _ => {}
        }
        Some(())
    }

    pub(super) fn take_input(&mut self, input: &RecordedInput) -> Option<()> {
        let device = self.devices.get_mut(input.port as usize)?;
        if device.number != input.device {
            *device = Device::default();
        }
        device.number = input.device;
        input
            .opening
            .is_none_or(|it| (0.0..=1.0).contains(&it))
            .then_some(())?;
        device.opening = input.opening;
        device.tool.clone_from(&input.tool);
        device.hand = match &input.hand {
            Some(hand) => Some(
                hand.read()
                    .map(|(pose, velocity)| Hand { pose, velocity })?,
            ),
            None => None,
        };
        Some(())
    }

    pub(super) fn take_tick(&mut self, tick: RecordedTick) -> Option<()> {
        let stamp = tick.stamp_nanoseconds;
        let [first, last] = self.stamps.unwrap_or([stamp; 2]);
        let follows = self.stamps.is_none() || self.tick.checked_add(1) == Some(tick.tick);
        (follows && stamp >= last && tick.time_seconds.is_finite()).then_some(())?;
        (self.tick, self.stamps) = (tick.tick, Some([first, stamp]));
        self.seconds = (stamp - first) as f64 / 1e9;
        (self.time, self.paused, self.revision) = (tick.time_seconds, tick.paused, tick.revision);
        for state in tick.bodies {
            let body = self.bodies.get_mut(&state.slot)?;
            (body.pose, body.velocity) = state.motion?.read()?;
            (body.contacts, body.contact_force) = (state.contacts, state.contact_force);
            (body.asleep, body.changed) = (state.asleep, tick.tick);
        }
        let vector =
            |part: Option<Vector3>| part.map_or(Vector::zeros(), |it| [it.x, it.y, it.z].into());
        (self.devices.iter_mut()).for_each(|device| device.peak_force = 0.0);
        for sent in tick.wrenches {
            let (device, wrench) = (self.devices.get_mut(sent.port as usize)?, sent.wrench?);
            (device.wrench.force, device.wrench.torque) =
                (vector(wrench.force), vector(wrench.torque));
            (device.tool_body, device.grabbed_body) = (sent.tool_body, sent.grabbed_body);
            device.peak_force = sent.peak_force;
            device.slack = sent
                .slack
                .and_then(|it| it.checked().ok())
                .unwrap_or_default();
        }
        if let Some(tissue) = tick.tissue {
            let last = self.tissue.take().map(|it| it.0);
            self.tissue = Some((tissue.completed(last)?, tick.tick));
        }
        if tick.lists_contacts {
            self.contacts = tick.contacts;
        }
        Some(())
    }

    /// What was sent to the devices that hold a body, with torque about the body's origin.
    pub(crate) fn wrench_on(&self, body: &PlaybackBody) -> Wrench {
        let slot = Some(body.entry.slot);
        let sent = |device: &Device| match device.hand {
            // A tool's spring joins the hand's origin to the body's.
            _ if device.tool_body == slot => Some(device.wrench),
            Some(hand) if device.grabbed_body == slot => {
                let lever = body.pose.translation.vector - hand.pose.translation.vector;
                Some(device.wrench.about(&lever))
            }
            _ => None,
        };
        (self.devices.iter().filter_map(sent)).fold(Wrench::default(), |sum, it| sum + it)
    }

    /// The greatest force on the hands that hold a body, since the tick before.
    pub(super) fn peak_force_on(&self, body: &PlaybackBody) -> f64 {
        let holds = |it: &&Device| [it.tool_body, it.grabbed_body].contains(&Some(body.entry.slot));
        let peaks = self.devices.iter().filter(holds).map(|it| it.peak_force);
        peaks.fold(self.wrench_on(body).force.norm(), f64::max)
    }

    /// Empty for an empty slot.
    pub(super) fn name(&self, slot: u32) -> String {
        let soft = BodyId(slot as usize).soft_index();
        let rigid = self.bodies.get(&slot).map(|it| &it.entry.name);
        (rigid.or_else(|| self.soft_bodies.get(soft?)).cloned()).unwrap_or_default()
    }
}
