//! A cap never freezes an island for good, never takes a wall away, and is always reported.

use super::parts::*;
use super::rig::{PERIOD, Rig, Setting};
use crate::haptics::{Hand, Order};
use crate::math::{Twist, Vector};
use crate::test_support::{assert_near, each};
use crate::world::GripId;

/// `count` copies of a part, in rows of 40 that are `pitch` apart.
fn grid(part: &Part, count: usize, pitch: f64, height: f64) -> impl Iterator<Item = Part> {
    let place = move |index: usize, count: usize| (index as f64 - count as f64 / 2.0) * pitch;
    (0..count).map(move |it| {
        let (x, y) = (place(it % 40, 39), place(it / 40, count / 40));
        part.clone().placed(at(x, y, height))
    })
}

fn start(parts: impl IntoIterator<Item = Part>) -> Rig {
    let mut rig = Setting::Plain.start(parts);
    rig.judge_every = 100;
    rig
}

/// The force of the spring, as a device is told it.
fn told(rig: &Rig) -> Vector {
    let (snapshot, hand) = (rig.world.snapshot(GripId(0)), rig.world.state.hands[0]);
    let proxy = snapshot.unwrap().follow(&hand.unwrap(), 0.0).0;
    Twist::between(&hand.unwrap().pose, &proxy).linear * STIFFNESS
}

#[test]
fn a_tray_lifts_two_layers_of_over_a_thousand_riders_and_meets_the_floor() {
    each([Order::First, Order::Second], |&order| {
        let tray = block([0.5, 0.5, 0.01])
            .loose(0.02)
            .placed(at(0.0, 0.0, 0.008));
        let (bead, parts) = (ball(0.002).loose(1e-5), [tray.held(order, 50.0), floor()]);
        let layers = [0.01501, 0.01902].map(|height| grid(&bead, 560, 0.01, height));
        let mut rig = start(parts.into_iter().chain(layers.into_iter().flatten()));
        rig.run(10);
        rig.glide(at(0.0, 0.0, 0.01), 50);
        let weight = 1120.0 * 1e-5 * GRAVITY;
        assert_near(rig.after(60).force.z, -weight, 0.02);
        assert_near(rig.position(1121).z, 0.02102 - weight / STIFFNESS, 1e-4);
        rig.glide(at(0.0, 0.0, 0.0), 60);
        assert_near(rig.after(30).position.z, 0.005, 2e-5);
        assert_near(told(&rig).z, 5.01, 0.02);
    });
}

/// Tiles that touch make one island. The fewer are too much work, and the more too many.
#[test]
fn far_bodies_wait_while_a_tool_presses_on_a_crowd_and_the_device_is_told() {
    each(
        [(Order::First, 1100), (Order::Second, 500)],
        |&(order, count)| {
            let tool = ball(0.002).loose(0.01).placed(at(0.005, 0.005, 0.0075));
            let tile = block([0.01, 0.01, 0.005]).loose(1e-3);
            let tiles = grid(&tile, count, 0.010_008, 0.002_508);
            let mut rig = start([tool.tool(order), floor()].into_iter().chain(tiles));
            rig.glide(at(0.005, 0.005, 0.004), 10);
            let pressed = rig.after(15);
            assert_near(told(&rig).z, 3.02, 0.05);
            assert!(pressed.report.exhausted && rig.world.snapshot(GripId(0)).unwrap().lagging);
            rig.glide(at(0.005, 0.005, 0.02), 10);
            assert!(rig.position(0).z > 0.015);
            rig.judge();
        },
    );
}

#[test]
fn a_free_island_with_more_contacts_than_fit_moves_in_turns() {
    let tile = block([0.01, 0.01, 0.005]).loose(1e-3);
    let row = (0..2400).map(|it| {
        tile.clone()
            .placed(at(0.010_008 * f64::from(it), 0.0, 0.00253))
    });
    let ground = block([50.0, 1.0, 0.1]).placed(at(0.0, 0.0, -0.05));
    let mut rig = start([ground].into_iter().chain(row));
    let moments = rig.run(20);
    assert!(moments.iter().any(|it| it.report.exhausted));
    let highest = (1..=2400).map(|it| rig.position(it).z).fold(0.0, f64::max);
    assert_near(highest, 0.00251, 1e-5);
    rig.judge();
}

#[test]
fn a_hand_that_leaves_a_stalled_tool_behind_is_held_back_smoothly() {
    each([Order::First, Order::Second], |&order| {
        let mut rig = start([cube().loose(0.01).tool(order)]);
        let hand = Hand::at_rest(at(0.0, 0.0, 0.005));
        rig.world.drive(GripId(0), Some(hand));
        let forces = Vec::from_iter((0..900).map(|_| {
            // As when sweeps cost so much that only the shortest steps are tried.
            rig.world.state.bodies[0].trust = 1e-20;
            assert!(rig.world.step().exhausted);
            let snapshot = rig.world.snapshot(GripId(0)).unwrap();
            assert!(snapshot.lagging);
            (0.005 - snapshot.follow(&hand, PERIOD).0.translation.z) * STIFFNESS
        }));
        assert_near(forces[899], 5.0, 0.1);
        assert!(forces.windows(2).all(|it| it[1] - it[0] < 0.05));
    });
}
