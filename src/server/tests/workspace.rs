//! Tests of base, scale, clutch, re-centring, trackers and admittance.

use tangere_engine::math::{Twist, Wrench, pose};
use tangere_proto::{DeviceModel, DeviceState, PoseMode, Reason, Recentre, Workspace};

use super::declared::{askew, felt, of_model};
use super::*;

fn placed(workspace: Workspace) -> Attach {
    Attach {
        workspace: Some(workspace),
        ..Attach::default()
    }
}

fn posed(pose: Pose) -> DeviceSample {
    DeviceSample {
        pose: Some(pose.into()),
        ..DeviceSample::default()
    }
}

fn hand(feedback: &Feedback) -> Pose {
    feedback.hand.unwrap().checked().unwrap()
}

#[track_caller]
fn assert_same(one: &Pose, other: &Pose) {
    let error = Twist::between(one, other);
    assert!(
        error.linear.norm() + error.angular.norm() < 1e-9,
        "{error:?}"
    );
}

#[test]
fn work_at_the_hand_is_a_fixed_multiple_of_work_in_the_scene() {
    let world = felt(&Rig::new().repeat(askew(), 1200));
    let aim = askew().pose.unwrap().checked().unwrap();
    let base = Pose::new(Vector::new(0.1, 0.2, -0.1), Vector::new(0.4, -1.0, 2.0));
    for (motion, force) in [(1.0, 1.0), (4.0, 1.0), (0.5, 1.5)] {
        let mut rig = Rig::declaring(
            SCENE,
            &placed(Workspace {
                base: Some(base.into()),
                motion_scale: Some(motion),
                force_scale: Some(force),
                ..Default::default()
            }),
        );
        let stiffness = rig.session.attached().gains.unwrap().stiffness();
        assert_eq!(stiffness, 1000.0 * motion * force);
        let local = base.inv_mul(&aim);
        let device = pose(local.translation.vector / motion, local.rotation);
        let feedback = rig.repeat(posed(device), 1500);
        assert_same(&hand(&feedback), &aim);
        let in_scene = rig.session.in_world().1.unwrap().checked().unwrap();
        assert!(in_scene.force.z > 0.3 * world.force.z && in_scene.torque.norm() > 0.005);
        for (shift, turn) in [
            (Vector::repeat(1e-6), Vector::zeros()),
            (Vector::zeros(), Vector::repeat(1e-6)),
        ] {
            let nudge = Twist {
                linear: shift,
                angular: turn,
            };
            let moved = tangere_engine::haptics::Hand {
                pose: device,
                velocity: nudge,
            }
            .after(1.0)
            .pose;
            let there = Twist::between(&aim, &hand(&rig.repeat(posed(moved), 1)));
            let ratio = felt(&feedback).dot(&nudge) / in_scene.dot(&there);
            assert!((ratio * motion / force - 1.0).abs() < 1e-6, "{ratio}");
        }
    }
}

#[test]
fn the_clutch_moves_the_device_without_the_tool_and_nothing_jumps() {
    let mut rig = Rig::pressing();
    let start = Pose::from(Vector::from(PRESSED));
    let away =
        |share: f64| start * Pose::new(Vector::new(0.1, 0.0, 0.2) * share, Vector::y() * share);
    for step in 1..=500 {
        let sample = DeviceSample {
            clutch: true,
            ..posed(away(f64::from(step) / 500.0))
        };
        let feedback = rig.repeat(sample, 1);
        assert!(says(&feedback, Reason::Clutched) && feedback.state() == DeviceState::Paused);
        assert_same(&hand(&feedback), &start);
    }
    rig.assert_force(0.0);
    for _ in 0..1000 {
        assert_same(&hand(&rig.repeat(posed(away(1.0)), 1)), &start);
    }
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.07);
    // Up is still up, although the handle was turned meanwhile.
    rig.repeat(posed(Pose::translation(0.0, 0.0, 0.002) * away(1.0)), 100);
    rig.assert_force(PRESSING - 2.0);
}

#[test]
fn recentring_glides_to_the_new_place_and_back_with_no_jump() {
    assert!(Rig::new().session.recentre(&Recentre::default()).is_err());
    let mut rig = Rig::pressing();
    let (mut last, home) = (Vector::from(PRESSED), Pose::from(Vector::from(PRESSED)));
    for target in [Some(Pose::translation(0.1, 0.0, 0.008)), None] {
        rig.session
            .recentre(&Recentre {
                pose: target.map(Into::into),
            })
            .unwrap();
        for _ in 0..1000 {
            let now = hand(&rig.hold(PRESSED, 1)).translation.vector;
            assert!((now - std::mem::replace(&mut last, now)).norm() < 2e-4);
        }
        assert_same(&last.into(), &target.unwrap_or(home));
        // Force ramps in once the tool is there.
        rig.hold(PRESSED, 300);
    }
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.02);
}

#[test]
fn a_relative_device_starts_wherever_its_tool_is_even_after_an_edit() {
    let poses = PoseMode::Relative.into();
    let mut rig = Rig::declaring(
        SCENE,
        &placed(Workspace {
            poses,
            ..Default::default()
        }),
    );
    let far = Pose::new(Vector::new(3.0, -2.0, 1.0), Vector::x());
    assert_same(
        &hand(&rig.repeat(posed(far), 1000)),
        &Pose::translation(0.0, 0.0, 0.02),
    );
    rig.edit([put("cube", [0.5, 0.0, 0.02])]).unwrap();
    assert_same(
        &hand(&rig.repeat(posed(far), 1000)),
        &Pose::translation(0.5, 0.0, 0.02),
    );
    rig.repeat(posed(Pose::translation(0.0, 0.0, -0.014) * far), 100);
    rig.assert_force(PRESSING);
}

#[test]
fn a_tracker_leaves_a_wall_at_once_if_incremental_and_when_its_spring_is_slack_if_not() {
    for scene in [SCENE.to_owned(), SCENE.replace("'first'", "'second'")] {
        for (frame, poses, rise) in [
            (16, PoseMode::Absolute, 0.0),
            (8, PoseMode::Relative, 0.0),
            (16, PoseMode::Incremental, 0.048),
            (8, PoseMode::Incremental, 0.048),
        ] {
            let mut declared = of_model(DeviceModel::Tracker);
            declared.workspace.get_or_insert_default().poses = poses.into();
            let mut rig = Rig::declaring(&scene, &declared);
            // Still, 0.2 m down through the floor, still, 50 mm up, still.
            for time in (0..3500).step_by(frame).map(|it| f64::from(it) * PERIOD) {
                let z =
                    0.02 - 0.2 * (time - 1.0).clamp(0.0, 1.0) + 0.1 * (time - 2.5).clamp(0.0, 0.5);
                let feedback = rig.send(0.0, at([0.0, 0.0, z])).unwrap();
                assert_eq!(felt(&feedback), Wrench::default());
                assert!(time < 1.0 || feedback.reasons.is_empty(), "{feedback:?}");
                for _ in 0..frame {
                    rig.now += Duration::from_secs_f64(PERIOD);
                    rig.tick();
                }
            }
            let height = rig.position("cube").z - 0.01;
            assert!((height - rise).abs() < 0.001, "{height} for {poses:?}");
        }
    }
}

/// An arm that goes where it is told.
struct Follower {
    rig: Rig,
    pose: proto::Pose,
    frame: usize,
}

impl Follower {
    fn new(frame: usize) -> Self {
        let declared = Attach {
            admittance: Some(Default::default()),
            ..Attach::default()
        };
        let (rig, pose) = (
            Rig::declaring(SCENE, &declared),
            Pose::translation(0.0, 0.0, 0.02).into(),
        );
        let mut arm = Self { rig, pose, frame };
        arm.push(Wrench::default(), 1.0, true);
        arm
    }

    fn push(&mut self, wrench: Wrench, seconds: f64, follows: bool) -> (Vector, Twist) {
        let mut last = Feedback::default();
        for _ in 0..(seconds / PERIOD) as usize / self.frame {
            let (pose, wrench) = (Some(self.pose), Some(wrench.into()));
            last = self
                .rig
                .send(
                    0.0,
                    DeviceSample {
                        pose,
                        wrench,
                        ..Default::default()
                    },
                )
                .unwrap();
            self.pose = last.commanded_pose.filter(|_| follows).unwrap_or(self.pose);
            for _ in 0..self.frame {
                self.rig.now += Duration::from_secs_f64(PERIOD);
                self.rig.tick();
            }
        }
        let position = last
            .commanded_pose
            .unwrap()
            .checked()
            .unwrap()
            .translation
            .vector;
        (
            position,
            last.commanded_velocity.unwrap().checked().unwrap(),
        )
    }
}

fn force(x: f64, z: f64) -> Wrench {
    Wrench {
        force: Vector::new(x, 0.0, z),
        torque: Vector::zeros(),
    }
}

#[test]
fn an_admittance_arm_moves_as_a_damped_body_and_no_push_takes_it_through_a_wall() {
    for frame in [1, 7, 16] {
        let mut arm = Follower::new(frame);
        let twisting = Wrench {
            torque: Vector::z() * 0.15,
            ..force(3.0, 0.0)
        };
        let (_, velocity) = arm.push(twisting, 1.5, true);
        assert!(
            (velocity.linear - Vector::x() * 0.1).norm() < 1e-4,
            "{velocity:?}"
        );
        assert!(
            (velocity.angular - Vector::z() * 0.5).norm() < 1e-3,
            "{velocity:?}"
        );
        for (push, depth) in [(4.0, 0.004), (400.0, 0.008)] {
            let (position, velocity) = arm.push(force(0.0, -push), 2.0, true);
            assert!(
                (0.01001 - position.z - depth).abs() < 2e-5,
                "{position:?} at {frame} ms"
            );
            assert!(velocity.linear.norm() < 1e-4);
        }
    }
}

#[test]
fn an_admittance_command_stops_for_an_arm_that_is_stuck_or_silent() {
    let mut arm = Follower::new(1);
    let (position, velocity) = arm.push(force(5.0, 0.0), 2.0, false);
    assert!((0.05..0.051).contains(&position.x) && velocity.linear.norm() == 0.0);
    assert!(arm.push(force(-5.0, 0.0), 0.3, true).1.linear.norm() > 0.1);
    let silent = arm
        .rig
        .session
        .poll(arm.rig.now + Duration::from_millis(150));
    assert_eq!(silent.commanded_velocity, Some(Twist::default().into()));
    let refusal = arm.rig.send(PERIOD, at([0.0; 3])).unwrap_err();
    assert!(refusal.message().contains("wrench"));
}
