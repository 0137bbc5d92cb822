//! A CRTK follower takes the tool's path, and says where it really is.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tangere_client::{
    self as client, JointAxis, Measured, Pose, Proxy, Quaternion, Reporter, Wrench,
};

use crate::messages::{Header, JointState, PoseStamped, WORLD, WrenchStamped};
use crate::topics::{Inbox, Outbox, Outcome, Topics};

const PATIENCE: Duration = Duration::from_millis(100);
/// How far a robot may be from the scene's, in m and rad: for commands to begin, and to go on.
const NEAR: [f64; 2] = [0.002, 0.02];
const FAR: [f64; 2] = [0.06, 0.4];
/// A robot that is silent for this long may have been moved.
const SILENCE: Duration = Duration::from_millis(250);

/// What was found to match the scene. Commands stop when any of it changes.
#[derive(PartialEq)]
struct Match {
    jumps: u64,
    /// With none, the pose was compared.
    joints: Vec<String>,
}

pub(crate) struct Follower {
    path: client::Follower,
    reporter: Reporter,
    measured_joints: Inbox<JointState>,
    measured_poses: Inbox<PoseStamped>,
    measured_wrenches: Inbox<WrenchStamped>,
    joint_commands: Outbox<JointState>,
    pose_commands: Outbox<PoseStamped>,
    jaw_commands: Outbox<JointState>,
    /// The jaw's positions when closed and open, or none.
    jaw_range: Vec<f64>,
    /// The newest of each, and when it came. Joints that the tool's mechanism lacks are left out.
    joints: BTreeMap<String, (f64, Instant)>,
    pose: Option<(Pose, Instant)>,
    /// The joints' names, as they first came.
    order: Vec<String>,
    wrench: Option<Wrench>,
}

fn is_near(one: &Pose, other: &Pose, limits: [f64; 2]) -> bool {
    let parts = |Quaternion { w, x, y, z }| [w, x, y, z];
    let cosine: f64 = (parts(one.orientation).iter().zip(parts(other.orientation)))
        .map(|(a, b)| a * b)
        .sum();
    let apart: f64 = (one.position.iter().zip(other.position))
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    apart.sqrt() <= limits[0] && cosine.abs() >= (limits[1] / 2.0).cos()
}

impl Follower {
    pub(crate) fn new(
        topics: &mut Topics,
        name: &str,
        path: client::Follower,
        reporter: Reporter,
        jaw_range: Vec<f64>,
    ) -> Outcome<Self> {
        Ok(Self {
            path,
            reporter,
            measured_joints: topics.inbox(&format!("{name}/measured_js"))?,
            measured_poses: topics.inbox(&format!("{name}/measured_cp"))?,
            measured_wrenches: topics.inbox(&format!("{name}/measured_cf"))?,
            joint_commands: topics.outbox(&format!("{name}/servo_jp"))?,
            pose_commands: topics.outbox(&format!("{name}/servo_cp"))?,
            jaw_commands: topics.outbox(&format!("{name}/jaw/servo_jp"))?,
            jaw_range,
            joints: BTreeMap::new(),
            order: Vec::new(),
            pose: None,
            wrench: None,
        })
    }

    pub(crate) fn run(mut self, stop: &AtomicBool) -> Outcome {
        let (mut engaged, mut said) = (None, String::new());
        while !stop.load(Relaxed) {
            let Some(proxy) = self.path.receive(PATIENCE)? else {
                continue;
            };
            self.listen();
            let now = Some(Match {
                jumps: proxy.jumps,
                joints: self.joints.keys().cloned().collect(),
            });
            let limits = if engaged == now { FAR } else { NEAR };
            engaged = now.filter(|_| self.is_at(&proxy, limits));
            let line = match (&engaged, self.report()?) {
            (None, _) => "waiting for its measured_js or measured_cp to match the scene; bring the two together".to_owned(),
            (_, Some(reason)) => reason.to_string(),
            _ => "following".to_owned(),
        };
            if line != said {
                crate::say(format_args!("follower: {line}"));
                said = line;
            }
            if engaged.is_some() {
                self.command(&proxy);
            }
        }
        Ok(())
    }

    fn wanted(&self, joint: &str) -> Option<&JointAxis> {
        self.path
            .joints()
            .iter()
            .find(|it| it.joint == joint && it.axis.is_none())
    }

    /// An arm and its gripper may report apart, so every message is read.
    fn listen(&mut self) {
        let now = Instant::now();
        let states = Vec::from_iter(self.measured_joints.all().filter(|it| it.header.is_valid()));
        for (name, position) in states
            .into_iter()
            .flat_map(|it| it.name.into_iter().zip(it.position))
        {
            if self.wanted(&name).is_some() && position.is_finite() {
                self.order.extend(
                    self.joints
                        .insert(name.clone(), (position, now))
                        .is_none()
                        .then_some(name),
                );
            }
        }
        let pose = self
            .measured_poses
            .newest()
            .filter(|it| it.header.is_valid());
        self.pose = pose.map(|it| (it.pose.into(), now)).or(self.pose);
        let wrench = self
            .measured_wrenches
            .newest()
            .filter(|it| it.header.is_valid());
        self.wrench = wrench
            .map(|it| Wrench {
                force: it.force,
                torque: it.torque,
            })
            .or(self.wrench);
    }

    fn is_at(&self, proxy: &Proxy, limits: [f64; 2]) -> bool {
        let is_there = |(name, &(position, heard)): (&String, &(f64, Instant))| {
            let is_near = |own: &JointAxis| {
                (own.position - position).abs() <= limits[usize::from(!own.slides)]
            };
            heard.elapsed() < SILENCE && self.wanted(name).is_some_and(is_near)
        };
        match self.pose.filter(|_| self.joints.is_empty()) {
            Some((pose, heard)) => heard.elapsed() < SILENCE && is_near(&pose, &proxy.pose, limits),
            None => !self.joints.is_empty() && self.joints.iter().all(is_there),
        }
    }

    fn report(&mut self) -> Result<Option<client::Reason>, client::Error> {
        let joints = Vec::from_iter(self.joints.iter().map(|(name, &(position, _))| JointAxis {
            joint: name.clone(),
            position,
            ..JointAxis::default()
        }));
        let measured = match self.pose.filter(|_| joints.is_empty()) {
            Some((pose, _)) => Measured::Pose(pose),
            None => Measured::Joints(&joints),
        };
        self.reporter.report(measured, self.wrench)
    }

    fn command(&self, proxy: &Proxy) {
        if self.joints.is_empty() {
            self.pose_commands.send(PoseStamped {
                header: Header::now(WORLD),
                pose: proxy.pose.into(),
            });
        } else {
            // Some drivers go by order and not by name, so this keeps the robot's own.
            let own = self.order.iter().filter_map(|it| self.wanted(it).cloned());
            self.joint_commands
                .send(JointState::of(&Vec::from_iter(own)));
        }
        if let (&[closed, open], Some(opening)) = (&self.jaw_range[..], proxy.opening) {
            let position = vec![closed + (open - closed) * opening];
            self.jaw_commands.send(JointState {
                header: Header::now(""),
                position,
                ..JointState::default()
            });
        }
    }
}
