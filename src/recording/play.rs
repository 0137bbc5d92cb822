//! Playback: turns a recording into frames to draw. Nothing is recomputed, so any build can do it.

use std::collections::HashSet;

use tangere_proto::playback::Part;
use tangere_proto::{
    BodyState, Contact, Frame, Moment, PlayedHand, RecordedContact, RecordedSurface,
};
use tangere_scene::import::Problem;

use super::playback_scene::{Device, PlaybackBody, PlaybackScene};
use super::reader::Reader;
use super::surface::surface_chunk;

/// Moments a second unless asked otherwise, and about how many a page can hold.
const USUAL_RATE: f64 = 60.0;
const USUAL_MOST: f64 = 20_000.0;
/// The most seconds between complete frames, where the rate allows.
const COMPLETE_EVERY: f64 = 1.0;

/// Gives each part to `send` until that returns false. The first and last ticks are among them.
pub(crate) fn play(
    mut reader: Reader,
    rate: Option<f64>,
    mut send: impl FnMut(Part) -> bool,
) -> Result<(), Problem> {
    let duration = reader.duration();
    let rate = rate.unwrap_or(USUAL_RATE.min(USUAL_MOST / duration));
    let mut player = Player {
        interval: rate.recip(),
        ..Player::default()
    };
    let mut wanted = send(Part::DurationSeconds(duration)) && player.show(&reader, &mut send);
    while wanted && reader.advance()? {
        // The margin is under a tick, so that a rate which divides the tick rate gives even steps.
        if reader.scene.seconds + 1e-4 >= player.due {
            wanted = player.show(&reader, &mut send);
        }
    }
    // The last tick of a recording that was cut short may come twice, the second time to say so.
    if wanted && (player.shown != Some(reader.scene.tick) || reader.is_cut_short()) {
        player.show(&reader, &mut send);
    }
    Ok(())
}

#[derive(Default)]
struct Player {
    interval: f64,
    /// The tick that was last shown.
    shown: Option<u64>,
    /// When the next moment is due, and the next complete one.
    due: f64,
    complete_due: f64,
    surfaces: HashSet<u64>,
    /// Of the tissue that was last shown.
    topology: Option<u64>,
}

impl Player {
    fn show(&mut self, reader: &Reader, send: &mut impl FnMut(Part) -> bool) -> bool {
        let scene = &reader.scene;
        self.due = (((scene.seconds + 1e-4) / self.interval).floor() + 1.0) * self.interval;
        let lists_joints = self.shown.is_none_or(|shown| shown < scene.bodies_changed);
        let since = (self.shown.replace(scene.tick))
            .filter(|&shown| shown >= scene.bodies_changed && self.due <= self.complete_due);
        let mut bodies = Vec::new();
        if since.is_none() {
            self.complete_due = scene.seconds + COMPLETE_EVERY;
            bodies.extend(scene.bodies.values().map(|body| body.entry.clone()));
        }
        for surface in bodies.iter().map(|body| body.surface) {
            let found = &reader.surfaces[&surface];
            let (vertices, triangles) = (&found.mesh.vertices, &found.mesh.triangles);
            let chunk = |index| surface_chunk(vertices, triangles, found.rounding, index);
            let part = |chunk| Part::Surface(RecordedSurface { surface, chunk });
            let mut parts = (0..).map_while(chunk).map(Some).map(part);
            if self.surfaces.insert(surface) && !parts.all(&mut *send) {
                return false;
            }
        }
        let changed = (scene.tissue.as_ref()).filter(|it| since.is_none_or(|tick| it.1 > tick));
        let tissue = changed.map(|(state, _)| {
            match self.topology.replace(state.topology) == Some(state.topology) && since.is_some() {
                true => state.clone().without_triangles(),
                false => state.clone(),
            }
        });
        send(Part::Moment(Moment {
            seconds: scene.seconds,
            cut_short: reader.is_cut_short(),
            frame: Some(Frame {
                tissue,
                ..frame(scene, since)
            }),
            bodies,
            joints: scene
                .joints
                .iter()
                .filter(|_| lists_joints)
                .cloned()
                .collect(),
            fixtures: scene
                .fixtures
                .iter()
                .filter(|_| lists_joints)
                .cloned()
                .collect(),
            lists_joints,
            hands: scene
                .devices
                .iter()
                .filter_map(|it| hand(scene, it))
                .collect(),
        }))
    }
}

fn hand(scene: &PlaybackScene, device: &Device) -> Option<PlayedHand> {
    let (hand, held) = (device.hand?.pose, device.grabbed_body.or(device.tool_body));
    let slack = hand * device.slack;
    let lever = slack.translation.vector - hand.translation.vector;
    Some(PlayedHand {
        pose: Some(slack.into()),
        wrench: Some(device.wrench.about(&lever).into()),
        body: held.map(|slot| scene.name(slot)).unwrap_or_default(),
    })
}

/// What has changed `since` a tick, or else everything.
fn frame(scene: &PlaybackScene, since: Option<u64>) -> Frame {
    let state = |body: &PlaybackBody| BodyState {
        name: body.entry.name.clone(),
        pose: Some(body.pose.into()),
        velocity: Some(body.velocity.into()),
        asleep: body.asleep,
        ..BodyState::default()
    };
    let contact = |contact: &RecordedContact| Contact {
        first: scene.name(contact.first),
        second: scene.name(contact.second),
        point: contact.point,
        normal: contact.normal,
        force: contact.force,
    };
    let changed = (scene.bodies.values()).filter(|it| since.is_none_or(|tick| it.changed > tick));
    Frame {
        tick: scene.tick,
        time_seconds: scene.time,
        revision: scene.revision,
        paused: scene.paused,
        complete: since.is_none(),
        bodies: changed.map(state).collect(),
        contacts: scene.contacts.iter().map(contact).collect(),
        ..Frame::default()
    }
}
