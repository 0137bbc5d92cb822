//! Closed-loop tests of a simulated arm, a relay, a faulty link and a server, on a simulated clock.
//! Every tick of either world is checked to allocate and free nothing.

mod blending;
mod bodies;
mod edits;
mod link;
mod mechanisms;
mod teleoperation;
mod tissue;
mod walls;

use tangere_engine::math::{Pose, Vector};
use tangere_engine::test_support::assert_near;
use tangere_proto::edit::Edit;
use tangere_proto::{self as proto, Reason, RelayStatus};
use tangere_scene::scene::Scene;

use crate::device::ArmModel;
use crate::server::delay_study::trial::{PERIOD, Trial};
use crate::server::delay_study::{Network, Route};
use crate::server::delay_study::{RUN_UP, troubled};

/// In seconds.
const ROUND_TRIPS: [f64; 4] = [0.001, 0.02, 0.05, 0.2];
/// Stiffness, damping and mass.
const LOOSE: [f64; 3] = [50.0, 1.0, 0.0];
const HEAVY: [f64; 3] = [50.0, 1.0, 1.0];
const FIRM: [f64; 3] = [600.0, 6.0, 0.5];
/// It goes where it is told, whatever the force.
const RIGID: [f64; 3] = [1e7, 1e4, 0.0];

/// A slab that stops the cube's centre at z = 0.
fn slab(motion: &str) -> String {
    format!(
        "{{ name = 'slab', shape = {{ type = 'box', size = [2, 2, 0.1] }}, motion = '{motion}', \
         position = [0, 0, -0.06001], friction = 0 }},"
    )
}

/// These bodies, and a 20 mm cube above the origin that the tool `hand` holds with no inertia.
fn scene(bodies: &str) -> Scene {
    parse(&format!(
        "body = [{bodies}
            {{ name = 'cube', shape = {{ type = 'box', size = [0.02, 0.02, 0.02] }}, \
               motion = 'dynamic', position = [0, 0, {RUN_UP}], mass = 0.05, friction = 0 }}]
        tool = [{{ name = 'hand', body = 'cube', order = 'first' }}]"
    ))
}

fn parse(text: &str) -> Scene {
    Scene::parse(&format!("version = 1\nskin = 1e-5\n{text}"), "trial.toml").unwrap()
}

/// An arm of 0.2 kg in this hand.
fn arm(hand: [f64; 3]) -> ArmModel {
    let mut model = ArmModel::default();
    let axis = &mut model.linear;
    [axis.hand_stiffness, axis.hand_damping, axis.hand_mass] = hand;
    model
}

fn steady(round_trip: f64) -> Network {
    Network {
        stall: 0.0,
        ..troubled(round_trip)
    }
}

fn up(height: f64) -> Vector {
    Vector::z() * height
}

impl Trial {
    fn relayed(scene: &Scene, hand: [f64; 3], network: Network) -> Self {
        Self::new(scene, (arm(hand), up(RUN_UP)), Route::Relayed, network).unwrap()
    }

    /// At rest on the slab, with 2 N.
    fn pressing(scene: &Scene, hand: [f64; 3], network: Network) -> Self {
        let mut trial = Self::relayed(scene, hand, network);
        trial.tap().unwrap();
        assert!(trial.settles(trial.simulation.stiffness(), 1e-4).unwrap());
        trial.steepest = 0.0;
        trial
    }

    /// Moves the aim to `target`, and looks at each period.
    fn watch(&mut self, target: Vector, seconds: f64, mut look: impl FnMut(&Self, Vector)) {
        let velocity = (target - self.aim) / seconds;
        for _ in 0..(seconds / PERIOD).round() as u32 {
            let own = self.step(velocity).unwrap();
            look(self, own);
        }
        self.simulation.assert_accepted();
    }

    fn travel(&mut self, target: Vector, seconds: f64) {
        self.watch(target, seconds, |_, _| {});
    }

    fn rest(&mut self, seconds: f64) {
        self.travel(self.aim, seconds);
    }

    /// The strongest force on the way.
    fn strongest(&mut self, target: Vector, seconds: f64) -> f64 {
        let mut most: f64 = 0.0;
        self.watch(target, seconds, |it, _| most = most.max(it.force().norm()));
        most
    }

    fn force(&self) -> Vector {
        self.wrench().force
    }

    fn says(&self, reason: Reason) -> bool {
        self.feedback.reasons().any(|it| it == reason)
    }

    fn status(&self) -> RelayStatus {
        self.feedback.relay.unwrap()
    }

    /// Where a body is on the server, and in the replica.
    fn positions(&self, name: &str) -> [Vector; 2] {
        self.simulation.poses(name).map(|it| it.translation.vector)
    }

    #[track_caller]
    fn assert_agreed(&self, name: &str, within: f64) {
        let [there, here] = self.simulation.poses(name);
        let apart = there.inv_mul(&here);
        let distance = apart.translation.vector.norm() + 0.02 * apart.rotation.angle();
        assert!(distance <= within, "{name}: {there} and {here}");
    }
}

fn add(name: &str, motion: proto::Motion, size: [f64; 3], position: Vector) -> Edit {
    Edit::AddBody(proto::AddBody {
        name: name.to_owned(),
        surface: Some(proto::add_body::Surface::BoxSize(Vector::from(size).into())),
        motion: motion.into(),
        pose: Some(Pose::from(position).into()),
        ..Default::default()
    })
}

fn put(name: &str, position: Vector) -> Edit {
    Edit::MoveBody(proto::MoveBody {
        body: name.to_owned(),
        pose: Some(Pose::from(position).into()),
        velocity: None,
    })
}

fn drive(name: &str, drive: proto::drive_body::Drive) -> Edit {
    Edit::DriveBody(proto::DriveBody {
        body: name.to_owned(),
        drive: Some(drive),
    })
}
