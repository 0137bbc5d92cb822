//! Tests of held bodies with mass, and of several hands on one body.

use std::f64::consts::FRAC_PI_2;

use super::parts::*;
use super::rig::{PERIOD, SETTINGS, Setting, in_any_hand};
use crate::haptics::{Hand, Order};
use crate::math::{Pose, Vector};
use crate::test_support::{assert_close, assert_near, crossed, each};
use crate::world::GripId;

#[test]
fn a_tool_of_any_mass_settles_on_a_wall() {
    each(crossed(SETTINGS, [1e-5, 0.02, 30.0]), |&(setting, mass)| {
        let tool = cube()
            .loose(mass)
            .placed(at(0.0, 0.0, 0.04))
            .tool(Order::Second);
        let mut rig = setting.start([tool, floor()]);
        rig.glide(
            at(0.02, 0.0, HALF - 0.003) * turned([0.0, 0.0, 1.0], 40.0),
            80,
        );
        assert_close(rig.after(2500).force, [0.0, 0.0, 3.0], 0.02);
    });
}

#[test]
fn an_undamped_tool_swings_at_its_natural_frequency() {
    let tool = cube()
        .loose(2.0)
        .tool(Order::Second)
        .gripped(|grip| grip.gains.damping = 0.0);
    let mut rig = Setting::Plain.start([tool]);
    rig.glide(at(0.01, 0.0, 0.0), 1);
    let ticks = rig
        .run(200)
        .iter()
        .take_while(|now| now.position.x < 0.01)
        .count();
    assert_near(
        (ticks + 2) as f64 * PERIOD,
        FRAC_PI_2 * (2.0 / STIFFNESS).sqrt(),
        2.0 * PERIOD,
    );
}

#[test]
fn the_hand_bears_the_weight_that_it_is_not_spared() {
    each(crossed(SETTINGS, [0.0, 0.6, 1.0]), |&(setting, spared)| {
        let tool = cube().loose(0.5).tool(Order::Second);
        let mut rig = setting.start([tool.gripped(|grip| grip.weight_compensation = spared)]);
        assert_close(
            rig.after(600).force,
            [0.0, 0.0, (spared - 1.0) * 0.5 * GRAVITY],
            1e-3,
        );
    });
}

#[test]
fn a_released_tool_parks_and_a_released_part_is_thrown() {
    each([true, false], |&parks| {
        let held = cube()
            .tool(Order::Second)
            .gripped(|grip| grip.parks = parks);
        let mut rig = Setting::Plain.start([held]);
        let released = rig.glide(at(0.2, 0.0, 0.0), 200)[199].position;
        rig.hands.clear();
        rig.world.drive(GripId(0), None);
        let flight = Vector::new(0.1, 0.0, -0.005 * GRAVITY) * f64::from(!parks);
        assert_close(
            rig.after(100).position - released,
            flight,
            0.01 * flight.norm(),
        );
    });
}

#[test]
fn two_hands_that_swap_places_feel_each_other() {
    in_any_hand(|setting, order| {
        let ends = [at(-0.04, 0.0, 0.0), at(0.04, 0.0, 0.0)];
        let mut rig = setting.start(ends.map(|end| cube().placed(end).held(order, 50.0)));
        rig.tick(&[ends[1], ends[0]]);
        let force = STIFFNESS * (0.04 + HALF);
        assert_close(rig.after(250).force, [-force, 0.0, 0.0], 0.05);
        assert_close(rig.wrench(1).force, [force, 0.0, 0.0], 0.05);
    });
}

#[test]
fn two_grips_that_pass_only_force_give_five_axes() {
    in_any_hand(|setting, order| {
        let ends = [at(-0.05, 0.0, 0.0), at(0.05, 0.0, 0.0)];
        let grasp = |bar: Part, end: &Pose| bar.held(order, 0.0).gripped(|grip| grip.anchor = *end);
        let mut rig = setting.start([ends.iter().fold(block([0.12, 0.01, 0.01]), grasp)]);
        let aim = at(0.02, -0.03, 0.04) * turned([0.0, 1.0, 2.0], 70.0);
        for tick in 1..=100 {
            let along = Pose::identity().lerp_slerp(&aim, f64::from(tick) / 100.0);
            // The hands' own turning is no part of it.
            rig.tick(&ends.map(|end| along * end * turned([1.0, 0.0, 0.0], f64::from(tick))));
        }
        let pose = rig.after(300).state.pose;
        assert_near(pose.rotation.angle_to(&aim.rotation), 0.0, 0.02);
        assert_close(pose.translation.vector, aim.translation.vector, 1e-6);
        assert_close(pose * Vector::x(), aim * Vector::x(), 1e-5);

        rig.tick(&[aim * at(-0.06, 0.0, 0.0), aim * at(0.06, 0.0, 0.0)]);
        let stretched = rig.after(300);
        assert_close(stretched.force, aim * Vector::x() * 10.0, 1e-3);
        assert_eq!(stretched.torque, Vector::zeros());
    });
}

/// A tool that is pressed on the floor is shown a wild hand, and then a sane one again.
fn survives(order: Order, wild: f64) -> bool {
    let mut rig = Setting::Plain.start([cube().placed(at(0.0, 0.0, 0.02)).tool(order), floor()]);
    let before = rig.reach(at(0.0, 0.0, 0.01), 10);
    rig.world
        .drive(GripId(0), Some(Hand::at_rest(at(0.0, 0.0, wild))));
    let (report, state) = (rig.world.step(), rig.state(0));
    assert_eq!(state.rolled_back, report.rolled_back);
    assert!(!state.rolled_back || state.pose == before.state.pose);
    assert_close(rig.after(500).force, before.force, 0.01);
    report.rolled_back
}

#[test]
fn a_hand_that_is_not_finite_is_rolled_back() {
    let hands = crossed(
        [Order::First, Order::Second],
        [f64::NAN, f64::INFINITY, f64::MIN],
    );
    each(hands, |&(order, wild)| assert!(survives(order, wild)));
}

#[test]
fn a_hand_a_kilometre_inside_a_wall_does_no_lasting_harm() {
    each([Order::First, Order::Second], |&order| {
        assert!(!survives(order, -1e3))
    });
}

#[test]
fn a_hand_beyond_single_precision_cannot_pull_a_tool_through_a_wall() {
    each(
        crossed([Order::First, Order::Second], [1e30, 1e100, 1e200]),
        |&(order, far)| {
            let mut rig = Setting::Plain.start([cube().tool(order), block([0.1; 3])]);
            rig.world.drive(
                GripId(0),
                Some(Hand::at_rest(at(0.3 * far, 0.1 * far, far))),
            );
            rig.world.step();
            assert!(rig.position(0).amax() < 0.05);
        },
    );
}

#[test]
fn a_part_of_any_mass_passes_a_press_on_to_the_floor() {
    each(
        crossed([Order::First, Order::Second], [1e-5, 10.0]),
        |&(order, mass)| {
            let tool = cube().placed(at(0.0, 0.0, 0.04)).held(order, 50.0);
            let parts = [
                tool,
                tile().loose(mass).placed(at(0.0, 0.0, 0.0051)),
                floor(),
            ];
            let mut rig = Setting::Plain.start(parts.map(|part| part.rough(0.3)));
            assert_close(
                rig.reach(at(0.0, 0.0, -HALF), 50).force,
                [0.0, 0.0, 40.02],
                0.005,
            );
        },
    );
}
