//! Tests of the force that a device is sent between ticks.

use super::parts::*;
use super::rig::{PERIOD, Setting};
use crate::haptics::{Hand, Order};
use crate::math::Twist;
use crate::test_support::{Mesh, assert_close, assert_near, crossed, each};
use crate::world::GripId;

#[test]
fn a_snapshot_predicts_what_the_next_tick_does() {
    let heights = [0.05, HALF - 0.004];
    each(
        crossed([Order::First, Order::Second], crossed(heights, [0.0, 0.4])),
        |&(order, (height, friction))| {
            let tool = cube().placed(at(0.0, 0.0, 0.05)).held(order, 50.0);
            let mut rig = Setting::Plain.start([tool, floor()].map(|part| part.rough(friction)));
            rig.reach(at(0.0, 0.0, height), 50);
            for tick in 0..600 {
                let before = rig.world.snapshot(GripId(0)).unwrap();
                assert_close(
                    before
                        .follow(&rig.world.state.hands[0].unwrap(), 0.0)
                        .0
                        .translation
                        .vector,
                    rig.position(0),
                    1e-6,
                );
                let swing = |rate: f64| 1.0 - (f64::from(tick) * rate).cos();
                let next = rig.tick(&[at(
                    0.02 * swing(0.01),
                    0.01 * swing(0.017),
                    height + 0.001 * swing(0.03),
                )]);
                let hand = rig.world.state.hands[0].unwrap();
                let error = Twist::between(&before.follow(&hand, PERIOD).0, &next.state.pose);
                assert_near(error.linear.norm() + error.angular.norm() * HALF, 0.0, 1e-5);
            }
        },
    );
}

#[test]
fn a_wall_that_the_snapshot_knows_pushes_and_never_pulls() {
    let mut rig = Setting::Plain.start([
        cube().placed(at(0.0, 0.0, 0.02)).tool(Order::First),
        floor(),
    ]);
    let resting = rig.reach(at(0.0, 0.0, 0.014), 10).position.z;
    let snapshot = rig.world.snapshot(GripId(0)).unwrap();
    for height in [-0.1, 0.01, 0.03] {
        let (proxy, _) = snapshot.follow(&Hand::at_rest(at(0.01, 0.0, height)), PERIOD);
        assert_close(
            proxy.translation.vector,
            [0.01, 0.0, resting.max(height)],
            1e-7,
        );
    }
}

#[test]
fn a_proxy_that_lags_in_free_space_gives_no_force() {
    // So close a fit is too much work to sweep in one tick, though it never touches.
    let tube = |radius: f64, length: f64| {
        let profile =
            Vec::from_iter((0..=40).map(|step| [radius, length * f64::from(step) / 40.0]));
        Part::of(&Mesh::revolved(&profile, 200))
    };
    let mut rig = Setting::Plain.start([tube(0.01, 0.02).tool(Order::First), tube(0.01005, 0.1)]);
    let jumped = rig.tick(&[at(0.0, 0.0, 0.05) * turned([0.0, 0.0, 1.0], 150.0)]);
    let snapshot = rig.world.snapshot(GripId(0)).unwrap();
    assert!(snapshot.lagging && jumped.report.exhausted);
    let hand = rig.world.state.hands[0].unwrap();
    let stretch = Twist::between(&snapshot.follow(&hand, 0.0).0, &hand.pose);
    assert_near(stretch.linear.norm() + stretch.angular.norm(), 0.0, 1e-9);
}
