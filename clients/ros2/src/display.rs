//! Shows the scene to RViz: joint states, a frame for each body, and markers.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tangere_client::{BodyView, SceneMirror};

use crate::messages::{
    Header, JointState, Marker, MarkerArray, TFMessage, TransformStamped, WORLD,
};
use crate::topics::{Outbox, Outcome, Topics};

pub(crate) const RATE_HZ: f64 = 30.0;
/// Bodies beyond this many triangles in one message are left out.
const MOST_TRIANGLES: usize = 500_000;
const TRIANGLE_LIST: i32 = 11;
const DELETE_ALL: i32 = 3;

pub(crate) struct Display {
    mirror: SceneMirror,
    joints: Outbox<JointState>,
    frames: Outbox<TFMessage>,
    /// For the rigid bodies, and for tissue.
    markers: [Outbox<MarkerArray>; 2],
}

/// The prefix keeps it apart from a real robot's frames.
fn frame(body: &BodyView) -> String {
    format!("tangere/{}", body.name)
}

fn marker(body: &BodyView) -> Option<Marker> {
    let mesh = body.mesh.as_ref().filter(|it| !it.triangles.is_empty())?;
    let corners = mesh.triangles.as_flattened().iter().map(|&it| it as usize);
    let colour = |[r, g, b]: [u8; 3]| [r, g, b, 255].map(|it| f32::from(it) / 255.0);
    Some(Marker {
        // With no stamp, RViz takes the frame as it last was.
        header: Header {
            frame_id: frame(body),
            ..Header::default()
        },
        ns: body.name.to_string(),
        kind: TRIANGLE_LIST,
        pose: tangere_client::Pose::default().into(),
        scale: [1.0; 3],
        color: colour([180; 3]),
        frame_locked: true,
        points: corners
            .clone()
            .map(|it| mesh.vertices[it].map(f64::from))
            .collect(),
        colors: corners
            .filter_map(|it| mesh.colours.get(it).copied())
            .map(colour)
            .collect(),
        ..Marker::default()
    })
}

fn markers(bodies: &[BodyView]) -> MarkerArray {
    let (mut markers, mut room) = (
        vec![Marker {
            action: DELETE_ALL,
            ..Marker::default()
        }],
        MOST_TRIANGLES,
    );
    for body in bodies {
        match room.checked_sub(body.mesh.as_ref().map_or(0, |it| it.triangles.len())) {
            Some(left) => {
                markers.extend(marker(body));
                room = left;
            }
            None => crate::say(format_args!(
                "{:?} is not shown: markers have at most {MOST_TRIANGLES} triangles",
                body.name
            )),
        }
    }
    MarkerArray { markers }
}

impl Display {
    pub(crate) fn new(topics: &mut Topics, mirror: SceneMirror) -> Outcome<Self> {
        Ok(Self {
            mirror,
            joints: topics.outbox("/tangere/joint_states")?,
            frames: topics.outbox("/tf")?,
            markers: [
                topics.latched("/tangere/markers")?,
                topics.latched("/tangere/tissue")?,
            ],
        })
    }

    pub(crate) fn run(mut self, stop: &AtomicBool) -> Outcome {
        let mut shown = [Vec::new(), Vec::new()];
        while !stop.load(Relaxed) {
            std::thread::sleep(Duration::from_secs_f64(RATE_HZ.recip()));
            let view = self.mirror.update();
            if view.lost.is_some() {
                continue;
            }
            let efforts = view
                .joints
                .iter()
                .filter(|it| it.axis.is_none())
                .map(|it| it.effort);
            self.joints.send(JointState {
                effort: efforts.collect(),
                ..JointState::of(&view.joints)
            });
            let header = Header::now(WORLD);
            let transform = |it: &BodyView| TransformStamped {
                header: header.clone(),
                child_frame_id: frame(it),
                transform: it.pose.into(),
            };
            self.frames.send(TFMessage {
                transforms: view.bodies.iter().map(transform).collect(),
            });
            let looks = |all: &[BodyView]| {
                HashSet::<_>::from_iter(
                    all.iter()
                        .map(|it| (it.name.clone(), it.mesh.as_ref().map(Arc::as_ptr))),
                )
            };
            let (rigid, soft) = view
                .bodies
                .split_at(view.bodies.partition_point(|it| !it.is_soft));
            for ((bodies, shown), outbox) in
                [rigid, soft].into_iter().zip(&mut shown).zip(&self.markers)
            {
                if bodies.iter().all(|it| it.mesh.is_some()) && looks(bodies) != looks(shown) {
                    outbox.send(markers(bodies));
                    *shown = bodies.to_vec();
                }
            }
        }
        Ok(())
    }
}
