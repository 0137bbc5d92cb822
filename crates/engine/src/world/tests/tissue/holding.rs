//! Tests of tissue attachments and grasps.

use super::*;
use crate::test_support::soft::{below, soft_body};
use crate::test_support::{assert_close, assert_near, each};
use crate::tissue::Region;

#[test]
fn a_tool_bears_the_weight_and_the_moment_of_what_is_attached_to_it() {
    each([Order::First, Order::Second], |&order| {
        let mut strip = soft_body(block([0.04, 0.02, 0.02], [4, 2, 2]), 2e5, 0.3);
        let end = Region {
            max: Vector::new(-0.0199, 1.0, 1.0),
            ..below(0.0)
        };
        strip.attachments.push((0, end));
        let mut theatre = Plan {
            gravity: 9.81,
            tools: vec![(brick([0.02; 3], [-0.03, 0.0, 0.01], 0.05), order, None)],
            soft: vec![strip],
            ..Plan::default()
        }
        .start();
        theatre.glide(0, [0.02, 0.0, 0.03], 300);
        let weight = 0.016 * 9.81;
        assert_close(last(&theatre.wait(900)), [0.0, 0.0, -weight], 0.02 * weight);
        let turn = theatre.world.state.bodies[0]
            .state
            .pose
            .rotation
            .scaled_axis()
            .y;
        assert_near(
            turn * GAINS.angular_stiffness,
            0.03 * weight,
            0.002 * weight,
        );
    });
}

#[test]
fn a_grasp_draws_the_tissue_out_and_lets_it_go() {
    let mut cube = soft_body(block([0.04; 3], [2; 3]), 1e4, 0.3);
    cube.pins = vec![below(0.0)];
    let mut theatre = Plan {
        soft: vec![cube],
        ..Plan::default()
    }
    .start();
    let (grip, start) = (GripId(50), Pose::translation(0.0, 0.0, 0.04));
    theatre.world.grasp(grip, 1, start, GAINS).unwrap();
    let mut forces = Vec::new();
    for tick in 0..1000 {
        let hand =
            Hand::at_rest(Pose::translation(0.0, 0.0, 2e-5 * f64::from(tick.min(500))) * start);
        theatre.world.drive_grasp(grip, Some(hand), GAINS);
        theatre.tick(0, None);
        let proxy = theatre.world.snapshot(grip).unwrap().follow(&hand, 0.0).0;
        forces.push(Twist::between(&hand.pose, &proxy).linear * GAINS.stiffness);
    }
    let top = |it: &Theatre| {
        it.view.pieces[0]
            .vertices
            .iter()
            .map(|it| it.z)
            .fold(0.0, f64::max)
    };
    assert!(
        last(&forces).z < -0.5 && roughness(&forces) < 0.02,
        "{}",
        roughness(&forces)
    );
    assert_near(
        top(&theatre),
        0.05 + last(&forces).z / GAINS.stiffness,
        2e-5,
    );
    theatre.world.let_go_of_tissue(grip);
    theatre.wait(500);
    assert_near(top(&theatre), 0.04, 2e-5);
}

#[test]
fn tissue_hangs_from_a_body_however_far_away_that_is() {
    let mut lump = soft_body(block([0.02; 3], [2; 3]), 2e5, 0.3);
    lump.attachments.push((0, below(0.0)));
    let mut theatre = Plan {
        gravity: 9.81,
        rigid: vec![brick([0.02; 3], [3.0, 0.0, 0.0], 0.0)],
        soft: vec![lump],
        ..Plan::default()
    }
    .start();
    theatre.wait(200);
    assert!(
        theatre.view.pieces[0]
            .vertices
            .iter()
            .all(|it| it.z > -1e-4)
    );
}
