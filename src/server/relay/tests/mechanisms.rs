//! Tests that joints are felt at once, and that corrections keep them whole.

use super::*;
use crate::server::delay_study::{Study, Subject};

/// A wheel whose motor winds a slide along by a gear, out of the hand's reach.
const WINCH: &str = "gravity = [0, 0, 0]
body = [
  { name = 'cube', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', position = [0, 0, 0.12] },
  { name = 'wheel', shape = { type = 'box', size = [0.02, 0.1, 0.02] }, motion = 'dynamic', position = [1, 0.03, 0] },
  { name = 'slide', shape = { type = 'box', size = [0.02, 0.02, 0.02] }, motion = 'dynamic', position = [2, 0, 0] },
]
joint = [
  { name = 'axle', type = 'hinge', parent = 'world', child = 'wheel', anchor = [1, 0, 0], motor_velocity = 9, motor_effort = 1 },
  { name = 'rail', type = 'slider', parent = 'world', child = 'slide', follows = { joint = 'axle', ratio = 0.01 } },
]
tool = [{ name = 'hand', body = 'cube', order = 'first' }]";

fn drive_joint(joint: &str, velocity: f64) -> Edit {
    Edit::DriveJoint(proto::DriveJoint {
        joint: joint.to_owned(),
        motor: Some(proto::Motor {
            velocity: Some(velocity),
            effort: Some(1.0),
            ..Default::default()
        }),
        ..Default::default()
    })
}

#[test]
fn a_door_and_an_arm_are_stiff_at_200_ms() {
    for subject in [Subject::Door, Subject::Arm] {
        let study = Study {
            mass: 0.2,
            damping: 2.0,
            round_trip: 0.2,
            route: Route::Relayed,
            subject,
        };
        assert!(study.is_stable(4000.0).unwrap(), "{subject:?}");
    }
}

#[test]
fn a_held_mechanism_feels_as_on_a_local_link_and_ends_alike_on_the_server() {
    for subject in [Subject::Door, Subject::Arm] {
        let scene = subject.scene("");
        let local = Network {
            round_trip: 0.0,
            jitter: 0.0,
            stall: 0.0,
        };
        let mut trials = [(Route::Direct, local), (Route::Relayed, troubled(0.2))]
            .map(|(route, it)| Trial::new(&scene, (arm(FIRM), up(RUN_UP)), route, it).unwrap());
        for target in [up(-0.004), Vector::new(0.003, 0.002, 0.06)] {
            let [near, far] = trials.each_mut().map(|trial| {
                trial.travel(target, 0.6);
                trial.rest(1.0);
                trial.force()
            });
            assert_near((near - far).norm(), 0.0, 0.1 * near.norm() + 0.05);
            trials[1].assert_agreed("held", 1e-4);
        }
        assert!(trials[1].status().reconciliations == 0 && trials[1].gained < 1e-4);
    }
}

#[test]
fn a_geared_mechanism_keeps_its_turns_through_new_drives_and_an_outage() {
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&parse(WINCH), FIRM, troubled(round_trip));
        trial.rest(1.0);
        trial.simulation.stall(1.0);
        trial.simulation.edit([drive_joint("axle", -20.0)]);
        trial.rest(1.0);
        trial.simulation.reconnect();
        trial.rest(1.5);
        trial.simulation.edit([drive_joint("axle", 0.0)]);
        trial.rest(2.0);
        assert!(trial.positions("slide")[0].z < -0.1);
        (["wheel", "slide"].iter()).for_each(|name| trial.assert_agreed(name, 5e-5));
        assert!(trial.steepest < 1e-6);
    }
}

#[test]
fn a_joint_that_is_added_to_the_tool_and_removed_is_felt_without_a_step() {
    let rail = Edit::SetJoint(proto::Joint {
        name: "rail".to_owned(),
        r#type: proto::JointType::Slider.into(),
        parent: "world".to_owned(),
        child: "cube".to_owned(),
        anchor: Some(up(RUN_UP).into()),
        axis: Some(Vector::x().into()),
        ..Default::default()
    });
    let removal = Edit::RemoveJoint(proto::RemoveJoint {
        joint: "rail".to_owned(),
    });
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&scene(""), FIRM, troubled(round_trip));
        trial.simulation.edit([rail.clone()]);
        trial.rest(1.0);
        trial.travel(Vector::new(0.05, 0.0, RUN_UP - 0.01), 1.0);
        trial.rest(1.0);
        let series = (1.0 / 600.0 + trial.simulation.stiffness().recip()).recip();
        assert_near(trial.force().z, 0.01 * series, 0.15);
        trial.assert_agreed("cube", 1e-4);
        trial.simulation.edit([removal.clone()]);
        trial.rest(1.5);
        assert_near(trial.force().norm(), 0.0, 0.05);
        assert!(trial.steepest < 0.5, "{}", trial.steepest);
    }
}
