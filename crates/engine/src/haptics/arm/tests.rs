//! Tests of the arm against closed forms.

use crate::math::{Pose, Twist, Vector, Wrench};

use super::{Arm, ArmModel};
use crate::test_support::assert_near;

#[test]
fn an_undamped_handle_swings_at_its_natural_frequency_and_keeps_its_energy() {
    let mut model = ArmModel::default();
    (model.linear.damping, model.linear.hand_damping) = (0.0, 0.0);
    let (mass, stiffness) = (0.7, model.linear.hand_stiffness);
    let mut arm = Arm::new(model, Pose::identity());
    let push = Wrench {
        force: Vector::z() * 3.0,
        ..Wrench::default()
    };
    for step in 1..=1000 {
        arm.step(&Pose::identity(), &push, 1e-3);
        let phase = (stiffness / mass).sqrt() * f64::from(step) * 1e-3;
        let (z, speed) = (arm.handle.pose.translation.z, arm.handle.velocity.linear.z);
        assert_near(z, 3.0 / stiffness * (1.0 - phase.cos()), 1e-6);
        assert_near(
            (mass * speed * speed + stiffness * z * z) / 2.0,
            3.0 * z,
            1e-12,
        );
    }
}

#[test]
fn the_motors_exert_no_more_than_their_limits() {
    let model = ArmModel::default();
    let mut arm = Arm::new(model, Pose::identity());
    let command = Wrench {
        force: Vector::new(30.0, 0.0, 40.0),
        torque: Vector::y() * 9.0,
    };
    arm.step(&Pose::identity(), &command, 2.0);
    let moved = Twist::between(&Pose::identity(), &arm.handle.pose);
    let force = moved.linear * model.linear.hand_stiffness;
    assert_near((force - Vector::new(6.0, 0.0, 8.0)).norm(), 0.0, 1e-6);
    assert_near(moved.angular.y * model.angular.hand_stiffness, 0.5, 1e-6);
}

#[test]
fn the_hand_reaches_its_target_and_the_encoders_count_whole_steps() {
    let target = Pose::new(
        Vector::new(0.1, 0.0, 0.012_345),
        Vector::new(1.0, -2.0, 0.5),
    );
    let mut arm = Arm::new(ArmModel::default(), Pose::identity());
    arm.step(&target, &Wrench::default(), 1.0);
    arm.step(&target, &Wrench::default(), 2.0);
    let error = Twist::between(&arm.handle.pose, &target);
    assert!(error.linear.norm() + error.angular.norm() < 1e-9);
    assert_near(arm.reading().translation.z, 0.012_34, 1e-12);
    assert!(Twist::between(&arm.reading(), &target).angular.norm() < 2e-4);
}
