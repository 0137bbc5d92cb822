//! One body's keyframes.

use nalgebra::Vector4;
use serde_json::json;
use tangere_engine::math::Pose;
use tangere_proto::RecordedBody;

use super::document::Document;
use crate::recording::playback_scene::PlaybackBody;

pub(super) struct Track {
    pub(super) entry: RecordedBody,
    /// Strictly rising, as glTF demands.
    times: Vec<f32>,
    translations: Vec<[f32; 3]>,
    rotations: Vec<[f32; 4]>,
    /// The pose of the last keyframe, and the last time at which the body still had it.
    keyed: (Pose, f32),
    /// The last tick.
    latest: (Pose, f32),
}

impl Track {
    pub(super) fn new(body: &PlaybackBody, seconds: f32) -> Self {
        let mut track = Self {
            entry: body.entry.clone(),
            times: Vec::new(),
            translations: Vec::new(),
            rotations: Vec::new(),
            keyed: (body.pose, seconds),
            latest: (body.pose, seconds),
        };
        track.key(track.latest);
        track
    }

    /// Takes a tick, and gives the number of keyframes that it added. A body at rest needs none.
    pub(super) fn follow(&mut self, seconds: f32, pose: &Pose, interval: f32) -> usize {
        let before = self.times.len();
        self.latest = (*pose, seconds);
        if *pose == self.keyed.0 {
            self.keyed.1 = seconds;
        } else if seconds - self.keyed.1 >= interval {
            // A keyframe ends the rest, or the body would seem to creep throughout it.
            self.key(self.keyed);
            self.key(self.latest);
        }
        self.times.len() - before
    }

    fn key(&mut self, (pose, seconds): (Pose, f32)) {
        if self.times.last().is_some_and(|&last| last >= seconds) {
            return;
        }
        let mut rotation = pose.rotation.coords.normalize().cast::<f32>();
        if (self.rotations.last()).is_some_and(|&last| rotation.dot(&Vector4::from(last)) < 0.0) {
            rotation = -rotation;
        }
        self.keyed = (pose, seconds);
        self.times.push(seconds);
        self.translations
            .push(pose.translation.vector.cast::<f32>().into());
        self.rotations.push(rotation.into());
    }

    /// Adds the body's node to an animation that lasts until `end`, and gives its index.
    pub(super) fn add_to(
        mut self,
        document: &mut Document,
        mesh: usize,
        end: f32,
        is_part: bool,
    ) -> usize {
        let (came, went) = (self.times[0], self.latest.1);
        let node = json!({
            "name": self.entry.name,
            "mesh": mesh,
            "translation": self.translations[0],
            "rotation": self.rotations[0],
        });
        let node = document.add_shown(node, came, (went < end).then(|| went.next_up()));
        if is_part || self.times.len() > 1 || self.latest.0 != self.keyed.0 {
            self.key(self.latest);
            let times = document.times(&self.times);
            document.animate(node, "translation", "LINEAR", times, &self.translations);
            document.animate(node, "rotation", "LINEAR", times, &self.rotations);
        }
        node
    }
}
