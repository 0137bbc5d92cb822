//! Tests of the force that a device is sent between ticks.

use super::parts::*;
use super::rig::{PERIOD, Rig, Setting};
use crate::haptics::{Hand, Order};
use crate::math::{Pose, Twist, Vector};
use crate::test_support::{Chance, Mesh, assert_close, assert_near, crossed, each};
use crate::world::{BodyId, Edit, GripId};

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

/// Ticks, and returns how far the tool is from where the snapshot before had it, and from the hand.
fn error_and_stretch(rig: &mut Rig, to: Pose) -> (f64, f64) {
    let before = rig.world.snapshot(GripId(0)).unwrap();
    let position = rig.tick(&[to]).position;
    let (predicted, _) = before.follow(&rig.world.state.hands[0].unwrap(), PERIOD);
    let from = |pose: &Pose| (pose.translation.vector - position).norm();
    (from(&predicted), from(&to))
}

#[test]
fn the_first_sample_past_a_wall_is_stopped_by_it() {
    each(0..120, |&seed| {
        let mut chance = Chance::new(seed);
        let order = [Order::First, Order::Second][seed as usize % 2];
        // The last tool is larger than its wall, so it is second in their pair.
        let (tool, wall) = match seed % 3 {
            0 => (cube(), floor()),
            1 => (ball(HALF), floor()),
            _ => (
                block([0.2, 0.2, 2.0 * HALF]),
                ball(0.01).placed(at(0.0, 0.0, -0.01)),
            ),
        };
        let start = at(0.0, 0.0, chance.between(0.03, 0.04));
        let mut rig = Setting::Plain.start([tool.placed(start).held(order, 500.0), wall]);
        let slant = [(); 2].map(|()| chance.between(-1.0, 1.0));
        let step = Vector::new(slant[0], slant[1], -1.0) * chance.between(1e-4, 1e-3);
        rig.tick(&[]);
        for tick in 1.. {
            let shift = step * f64::from(tick);
            let (error, _) = error_and_stretch(&mut rig, at(shift.x, shift.y, shift.z) * start);
            if rig.state(0).contacts > 0 {
                assert_near(error, 0.0, 1.5e-5);
                break;
            }
        }
    });
}

#[test]
fn the_first_sample_of_a_flat_landing_has_no_torque_from_one_corner() {
    let outline = [[0.0, -HALF], [HALF, -HALF], [HALF, HALF], [0.0, HALF]];
    each(0..90, |&seed| {
        let mut chance = Chance::new(seed);
        let tool = match seed % 3 {
            0 => cube(),
            1 => turned_part(&outline, None),
            _ => turned_part(&outline, Some(64)),
        };
        let axis = [chance.between(-1.0, 1.0), chance.between(-1.0, 1.0), 0.0];
        let start = at(0.0, 0.0, 0.02) * turned(axis, chance.between(0.0, 0.3).powi(3));
        let mut rig = Setting::Plain.start([tool.placed(start).tool(Order::First), floor()]);
        let step = chance.between(1e-4, 1e-3);
        rig.tick(&[]);
        for tick in 1.. {
            let before = rig.world.snapshot(GripId(0)).unwrap();
            rig.tick(&[at(0.0, 0.0, -step * f64::from(tick)) * start]);
            if rig.state(0).contacts > 0 {
                let (predicted, _) = before.follow(&rig.world.state.hands[0].unwrap(), PERIOD);
                let after = rig.world.snapshot(GripId(0)).unwrap();
                let error = Twist::between(&predicted, &after.proxy);
                // A step's force at the rim is up to ten times this.
                let torque = after.gains.angular_stiffness * error.angular.norm();
                assert_near(torque, 0.0, 1.5e-3);
                assert_near(error.linear.norm(), 0.0, 1.5e-5);
                break;
            }
        }
    });
}

#[test]
fn a_rim_that_a_tool_will_clear_is_not_felt_beforehand() {
    each(
        crossed([2e-6, 6e-6, 2e-5, 1e-4], [30, 100, 300]),
        |&(room, ticks)| {
            let wall =
                |side: f64| block([0.01, 0.03, 0.02]).placed(at(side * (0.01 + room), 0.0, -0.01));
            let key = block([0.01, 0.01, 0.02]).tool(Order::First);
            let mut rig =
                Setting::Plain.start([key.placed(at(0.0, 0.0, 0.02)), wall(-1.0), wall(1.0)]);
            rig.tick(&[]);
            for tick in 1..=ticks {
                let height = 0.02 - 0.02 * f64::from(tick) / f64::from(ticks);
                let (error, stretch) = error_and_stretch(&mut rig, at(0.0, 0.0, height));
                assert!(error < stretch + 1e-6, "{error} m at {height}");
            }
        },
    );
}

#[test]
fn a_wall_ahead_is_forgotten_when_an_edit_moves_either_body() {
    let place = |slot, to| Edit::Place(BodyId(slot), to, Twist::default());
    let edits = [
        Edit::Body(BodyId(1), None),
        place(1, at(0.0, 0.0, -0.1)),
        place(0, at(0.0, 0.0, 0.1)),
    ];
    for edit in edits {
        let tool = cube().tool(Order::First).placed(at(0.0, 0.0, HALF + 0.01));
        let mut rig = Setting::Plain.start([tool, floor()]);
        rig.glide(at(0.0, 0.0, HALF + 0.001), 9);
        let supports = |rig: &Rig| {
            let surroundings = rig.world.snapshot(GripId(0)).unwrap().surroundings;
            surroundings.unwrap().supports.iter().flatten().count()
        };
        assert!(supports(&rig) > 0);
        rig.apply(&mut [edit]).unwrap();
        assert_eq!(supports(&rig), 0);
    }
}

#[test]
fn a_loose_part_ahead_is_not_felt_as_a_wall() {
    let tool = cube().tool(Order::First);
    let crumb = ball(0.002).loose(1e-4).placed(at(0.025, 0.0, 0.0));
    let mut rig = Setting::Plain.start_weightless([tool, crumb]);
    rig.glide(at(0.007, 0.0, 0.0), 7);
    let (snapshot, beyond) = (rig.world.snapshot(GripId(0)).unwrap(), at(0.009, 0.0, 0.0));
    let (proxy, _) = snapshot.follow(&Hand::at_rest(beyond), PERIOD);
    assert_close(proxy.translation.vector, beyond.translation.vector, 1e-6);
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
