//! A CRTK leader holds the tool: its poses in, and its forces out.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tangere_client::{Connection, Feedback, Sample, State};

use crate::messages::{Header, JointState, Joy, PoseStamped, WrenchStamped};
use crate::topics::{Inbox, Outbox, Outcome, Topics};

const POLL: Duration = Duration::from_micros(250);
/// How long a sample waits for its own answer, and the time between the steps of a fade.
const PERIOD: Duration = Duration::from_millis(1);
/// A silence this long, in s, is ridden out, as the server would. The fade then takes `FADE`.
const HOLD: f64 = 0.1;
const FADE: f64 = 0.1;
/// A stamp older than this, in s, is from another clock.
const OLDEST: f64 = 0.5;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The leader's topic for force, in its base's axes and about its handle
    #[arg(long, default_value = "servo_cf", value_name = "NAME")]
    force_topic: String,

    /// The least time from a leader's reading to its force. Too high is safe
    #[arg(long, default_value_t = 0.004, value_name = "SECONDS")]
    round_trip: f64,

    /// The leader's gripper joint when it is closed, and when it is open
    #[arg(long, num_args = 2, default_values_t = [0.0, 1.0], allow_negative_numbers = true, value_names = ["CLOSED", "OPEN"])]
    gripper_range: Vec<f64>,

    /// That joint's effort for each newton that opens the fingers [default: none is sent]
    #[arg(long, allow_negative_numbers = true, value_name = "EFFORT")]
    gripper_effort: Option<f64>,
}

pub(crate) struct Leader<'a> {
    flags: &'a Flags,
    connection: Connection,
    poses: Inbox<PoseStamped>,
    openings: Inbox<JointState>,
    clutches: Inbox<Joy>,
    forces: Outbox<WrenchStamped>,
    grasps: Outbox<JointState>,
    opening: Option<f64>,
    clutch: bool,
    frame: String,
    feedback: Feedback,
}

impl<'a> Leader<'a> {
    pub(crate) fn new(
        topics: &mut Topics,
        name: &str,
        flags: &'a Flags,
        connection: Connection,
    ) -> Outcome<Self> {
        Ok(Self {
            flags,
            connection,
            poses: topics.inbox(&format!("{name}/measured_cp"))?,
            openings: topics.inbox(&format!("{name}/gripper/measured_js"))?,
            clutches: topics.events(&format!("{name}/clutch"))?,
            forces: topics.outbox(&format!("{name}/{}", flags.force_topic))?,
            grasps: topics.outbox(&format!("{name}/gripper/servo_jf"))?,
            opening: None,
            clutch: false,
            frame: String::new(),
            feedback: Feedback::default(),
        })
    }

    /// Whatever ends it, force fades to zero first.
    pub(crate) fn run(mut self, stop: &AtomicBool) -> Outcome {
        let (mut heard, mut said) = (Instant::now(), (State::Disabled, Instant::now()));
        while !stop.load(Relaxed) && self.feedback.state != State::Fault {
            match self.poses.newest().filter(|it| it.header.is_valid()) {
                Some(pose) => {
                    self.answer(pose);
                    heard = Instant::now();
                }
                None if heard.elapsed().as_secs_f64() > HOLD
                    && self.feedback != Feedback::default() =>
                {
                    self.fade()
                }
                None => std::thread::sleep(POLL),
            }
            while let Some(event) = self.connection.next_event() {
                crate::say(event);
            }
            if self.feedback.state != said.0 && said.1.elapsed().as_secs() > 0 {
                crate::say(format_args!(
                    "leader: {:?} {}",
                    self.feedback.state, self.feedback.reasons
                ));
                said = (self.feedback.state, Instant::now());
            }
        }
        let Feedback { state, reasons, .. } = self.feedback;
        self.fade();
        match state {
            State::Fault => {
                Err(format!("the leader has a fault: {reasons}. Start again to clear it").into())
            }
            _ => Ok(()),
        }
    }

    fn answer(&mut self, PoseStamped { header, pose }: PoseStamped) {
        let range = &self.flags.gripper_range;
        let position = self
            .openings
            .newest()
            .filter(|it| it.header.is_valid())
            .and_then(|it| it.position.first().copied());
        let opening = position.map(|it| ((it - range[0]) / (range[1] - range[0])).clamp(0.0, 1.0));
        self.opening = opening.filter(|it| it.is_finite()).or(self.opening);
        self.clutch = self
            .clutches
            .newest()
            .map_or(self.clutch, |it| it.buttons.first() == Some(&1));
        // The server cannot see the time in DDS. The way back is taken to be as long as the way here.
        let in_dds = Some(2.0 * header.age())
            .filter(|it| *it < 2.0 * OLDEST)
            .unwrap_or(0.0);
        let own = self.feedback.round_trip.unwrap_or_default().as_secs_f64();
        let sample = Sample::new(pose.into())
            .clutch(self.clutch)
            .round_trip_seconds(own + in_dds.max(self.flags.round_trip));
        self.feedback = (self.connection).exchange(
            self.opening.into_iter().fold(sample, Sample::opening),
            PERIOD,
        );
        self.frame = header.frame_id;
        self.exert(1.0);
    }

    fn exert(&self, share: f64) {
        let (wrench, header) = (self.feedback.wrench, Header::now(&self.frame));
        let [force, torque] = [wrench.force, wrench.torque].map(|it| it.map(|part| part * share));
        self.forces.send(WrenchStamped {
            header: header.clone(),
            force,
            torque,
        });
        if let Some(effort) = self.flags.gripper_effort {
            let effort = vec![effort * self.feedback.grasp_force * share];
            self.grasps.send(JointState {
                header,
                effort,
                ..JointState::default()
            });
        }
    }

    /// It runs to its end, by when the server has let go, and so brings force back through its ramp.
    fn fade(&mut self) {
        let steps = (FADE / PERIOD.as_secs_f64()) as i32;
        // Zero is sent again and again, since a subscriber may miss a message.
        for step in (-steps..steps).rev() {
            self.exert(f64::from(step.max(0)) / f64::from(steps));
            std::thread::sleep(PERIOD);
        }
        self.feedback = Feedback::default();
    }
}
