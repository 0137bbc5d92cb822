//! The servo step that all devices share: a reading in, a wrench out, with clutch and fade.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam::queue::ArrayQueue;
use tangere_client::{Connection, Event, Reason, Reasons, Sample, State};
use tangere_scene::simulation::{Pose, Quaternion, Wrench};

use super::{Command, Reading};

/// How long force takes to fade when the bridge is asked to stop.
const FADE: Duration = Duration::from_millis(150);
/// How long a hindrance outlasts its cause. It acts as the clutch, and this gives the server time
/// to let go, so that force comes back from nothing.
const LINGER: Duration = Duration::from_millis(500);

/// These only trim a force, and come and go too often to print.
const FLEETING: [Reason; 5] = [
    Reason::ForceLimit,
    Reason::TorqueLimit,
    Reason::PassivityDamping,
    Reason::Lagging,
    Reason::SceneChanged,
];

/// A bridge's status. It displays as a line for the operator.
#[derive(Clone, Copy)]
pub(crate) struct ServoStatus {
    pub(crate) state: State,
    pub(crate) reasons: Reasons,
    hindrance: Option<&'static str>,
    touching: bool,
}

impl fmt::Display for ServoStatus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(hindrance) = self.hindrance {
            return write!(out, "no force: {hindrance}");
        }
        let lasting = self.reasons.iter().filter(|it| !FLEETING.contains(it));
        let mut causes = Vec::from_iter(lasting.map(|it| it.to_string()));
        if self.state == State::Enabled {
            let contact = if self.touching {
                "in contact"
            } else {
                "touching nothing"
            };
            causes.insert(0, contact.to_owned());
        }
        let state = format!("{:?}", self.state).to_lowercase();
        write!(out, "{state}: {}", causes.join("; "))
    }
}

/// What passes between the device's thread, which must not wait, and the one that prints.
pub(crate) struct BridgeStatus {
    /// Only the newest.
    pub(crate) standing: ArrayQueue<ServoStatus>,
    pub(crate) events: ArrayQueue<Event>,
    stop: AtomicBool,
}

impl BridgeStatus {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            standing: ArrayQueue::new(1),
            events: ArrayQueue::new(64),
            stop: AtomicBool::new(false),
        })
    }

    /// Has the servo fade its force, and end.
    pub(crate) fn stop(&self) {
        self.stop.store(true, Relaxed);
    }
}

/// Dropping it frees the tool.
pub(crate) struct Servo {
    connection: Connection,
    status_link: Arc<BridgeStatus>,
    /// The bit of the button that is the clutch, or zero.
    clutch: u32,
    /// Likewise for the one that closes the tool's gripper, on a device with none of its own.
    gripper: u32,
    /// The last sound reading.
    pose: Pose,
    /// The last hindrance, and when it was last seen.
    hindrance: Option<(&'static str, Instant)>,
    stopping: Option<Instant>,
}

fn is_sound(pose: &Pose) -> bool {
    let Quaternion { w, x, y, z } = pose.orientation;
    let unit = (w * w + x * x + y * y + z * z - 1.0).abs() < 0.1;
    unit && pose.position.iter().all(|it| it.is_finite())
}

impl Servo {
    /// The buttons for the clutch and the gripper count from one. Zero is none.
    pub(crate) fn new(
        connection: Connection,
        status_link: Arc<BridgeStatus>,
        buttons: [u8; 2],
    ) -> Self {
        let [clutch, gripper] = buttons.map(|it| ((1_u64 << it) >> 1) as u32);
        Self {
            connection,
            status_link,
            clutch,
            gripper,
            pose: Pose::default(),
            hindrance: None,
            stopping: None,
        }
    }

    pub(super) fn drives_gripper(&self) -> bool {
        self.connection.attached().has_gripper
    }

    /// The command for `reading`, or nothing once the bridge is to end. It waits up to `patience`
    /// for this reading's own answer. With none, it neither waits nor allocates.
    pub(super) fn step(&mut self, reading: &Reading, patience: Duration) -> Option<Command> {
        let now = Instant::now();
        let hindrance = match is_sound(&reading.pose) {
            true => {
                self.pose = reading.pose;
                reading.hindrance
            }
            false => reading.hindrance.or(Some("the device gives no valid pose")),
        };
        let lingering = self.hindrance.filter(|&(_, seen)| now - seen < LINGER);
        self.hindrance = hindrance.map(|cause| (cause, now)).or(lingering);

        // A hindered device may be moved, or its calibration may jump, and the tool must not follow.
        let clutch = self.hindrance.is_some() || reading.buttons & self.clutch != 0;
        let by_button =
            (self.gripper != 0).then_some(f64::from(reading.buttons & self.gripper == 0));
        let opening = reading.opening.filter(|it| it.is_finite()).or(by_button);
        let sample = opening
            .into_iter()
            .fold(Sample::new(self.pose).clutch(clutch), Sample::opening);
        let feedback = self.connection.exchange(sample, patience);
        while let Some(event) = self.connection.next_event() {
            self.status_link.events.force_push(event);
        }
        self.status_link.standing.force_push(ServoStatus {
            state: feedback.state,
            reasons: feedback.reasons,
            hindrance: self.hindrance.map(|(cause, _)| cause),
            touching: feedback.contacts > 0,
        });

        let mut share = if self.hindrance.is_some() { 0.0 } else { 1.0 };
        if self.status_link.stop.load(Relaxed) {
            let left = FADE.checked_sub(now - *self.stopping.get_or_insert(now))?;
            share *= left.div_duration_f64(FADE);
        }
        let wrench = Wrench {
            force: feedback.wrench.force.map(|it| it * share),
            torque: feedback.wrench.torque.map(|it| it * share),
        };
        Some(Command {
            wrench,
            grasp_force: feedback.grasp_force * share,
        })
    }
}
