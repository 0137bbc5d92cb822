//! Tests of the forces felt through a mechanism, at the ticks and between them.

use super::*;
use crate::haptics::{Hand, Order};
use crate::math::Twist;
use crate::world::GripId;

/// A door whose origin is its handle, 0.3 m from an upright hinge.
fn door(order: Order, hinge: Freedom) -> Build {
    let leaf = block([0.1, 0.01, 0.1]).loose(2.0).placed(at(0.3, 0.0, 0.0));
    Build::single(leaf.held(order, 0.0), HINGE, Z, hinge)
}

fn on_arc(radius: f64, angle: f64) -> Pose {
    at(radius * angle.cos(), radius * angle.sin(), 0.0)
}

/// Two bars and a gripper, with all their hinges upright.
fn arm(order: Order) -> Build {
    let (mut build, elbow, wrist) = (Build::default(), [0.2, 0.2, 0.0], [0.4, 0.0, 0.0]);
    let gripper = build.add(ball(0.008).loose(0.1).placed(at(0.4, 0.0, 0.0)).tool(order));
    let (upper, lower) = (
        build.add(bar([0.0; 3], elbow)),
        build.add(bar(elbow, wrist)),
    );
    build.join([WORLD, upper], HINGE, [0.0; 3], Z);
    build.join([upper, lower], HINGE, elbow, Z);
    build.join([lower, gripper], HINGE, wrist, Z);
    build
}

#[test]
fn a_door_gives_way_round_its_hinge_alone_and_stops_at_its_limit() {
    in_any_hand(|setting, order| {
        let limited = Freedom {
            limits: [0.0, 1.0],
            ..Freedom::default()
        };
        let mut rig = door(order, limited).start(setting, GRAVITY);
        rig.reach(on_arc(0.3, 0.25), 300);
        rig.glide(at(0.0, 0.0, 0.001) * on_arc(0.302, 0.5), 300);
        let open = rig.after(900);
        assert_close(open.position, on_arc(0.3, 0.5).translation.vector, 1e-6);
        assert_close(
            open.force,
            [-2.0 * 0.5_f64.cos(), -2.0 * 0.5_f64.sin(), -1.0],
            2e-3,
        );
        let pushed = rig.reach(on_arc(0.3, 1.02), 600);
        assert_close(pushed.position, on_arc(0.3, 1.0).translation.vector, 1e-6);
        assert_near(pushed.force.norm(), 6.0, 1e-2);
    });
}

#[test]
fn a_door_has_its_whole_inertia_in_second_order_and_none_in_first() {
    each(
        [(Order::First, 0.0), (Order::Second, 1.0)],
        |&(order, share)| {
            let mut rig = door(order, Freedom::default()).start(Setting::Plain, GRAVITY);
            let hand = |tick: u32| on_arc(0.3, 0.5 * (f64::from(tick) * PERIOD).powi(2));
            let last = (1..=700)
                .map(|tick| rig.tick(&[hand(tick)]))
                .last()
                .unwrap();
            let moment = 2.0 * (0.09 + (0.01 + 1e-4) / 12.0);
            assert_near(last.force.cross(&last.position).z, share * moment, 2e-3);
        },
    );
}

#[test]
fn an_elbow_that_meets_a_post_is_felt_at_the_gripper() {
    in_any_hand(|setting, order| {
        let mut build = arm(order);
        build.add(ball(0.02).placed(at(0.1, 0.15, 0.0)));
        let mut rig = build.start(setting, GRAVITY);
        rig.glide(at(0.37, 0.06, 0.0), 500);
        let pressed = rig.after(600);
        // With the upper bar stopped, the only force is along the lower one.
        let along = (pressed.position - rig.position(2)).normalize();
        assert!(pressed.force.norm() > 5.0 && rig.state(1).contacts > 0);
        assert_near(pressed.force.normalize().dot(&along).abs(), 1.0, 1e-5);
    });
}

#[test]
fn a_snapshot_of_a_link_predicts_the_next_tick_and_lets_go_of_a_stop() {
    each([Order::First, Order::Second], |&order| {
        let mut build = arm(order);
        build.add(ball(0.02).placed(at(0.1, 0.15, 0.0)));
        build.joints[1].axes[3].as_mut().unwrap().limits = [-1.0, 0.05];
        let mut rig = build.start(Setting::Plain, GRAVITY);
        rig.tick(&[]);
        let (mut errors, mut stopped) = (Vec::new(), [false; 2]);
        for tick in 0..3000 {
            let before = rig.world.snapshot(GripId(0)).unwrap();
            let same = before.follow(&rig.world.state.hands[0].unwrap(), 0.0).0;
            assert_close(same.translation.vector, rig.position(0), 1e-6);
            let wave = |rate: f64| (f64::from(tick) * rate).sin();
            let next = rig.tick(&[at(
                0.4 + 0.02 * wave(0.007),
                0.07 * wave(0.003),
                0.002 * wave(0.01),
            )]);
            let foreseen = before.follow(&rig.world.state.hands[0].unwrap(), PERIOD).0;
            errors.push(Twist::between(&foreseen, &next.state.pose).linear.norm());
            stopped = [
                stopped[0] || rig.state(1).contacts > 0,
                stopped[1] || rig.joint(1).positions[3] > 0.0499,
            ];
        }
        errors.sort_by(f64::total_cmp);
        // Only the tick that first meets the post is a surprise.
        assert!(
            errors[2990] < 3e-5 && stopped == [true; 2],
            "{} m, {stopped:?}",
            errors[2990]
        );
    });
}

#[test]
fn a_mechanism_stands_still_until_a_hand_holds_it_and_a_jump_of_the_hand_breaks_nothing() {
    let mut build = arm(Order::First);
    build.joints[0] = build
        .clone()
        .join([WORLD, Some(1)], BALL, [0.0; 3], X)
        .clone();
    let mut rig = build.start(Setting::Plain, GRAVITY);
    (0..100).for_each(|_| _ = rig.world.step());
    assert_eq!(rig.position(1), Vector::new(0.1, 0.1, 0.0));
    let mut chance = Chance::new(3);
    for _ in 0..20 {
        let hand = pose(chance.point(0.7), Rotation::identity());
        let moments = Vec::from_iter((0..60).map(|_| {
            (
                rig.tick(&[hand]),
                greatest((0..3).map(|it| rig.opening(it))),
            )
        }));
        assert_near(greatest(moments.iter().map(|it| it.1)), 0.0, 5e-5);
        assert_near(moments[59].1, 0.0, 3e-7);
    }
    let reached = rig.reach(at(0.3, 0.1, 0.0), 500);
    let snapshot = rig.world.snapshot(GripId(0)).unwrap();
    let beside = snapshot
        .follow(&Hand::at_rest(at(0.301, 0.1, 0.0)), PERIOD)
        .0;
    assert!(
        most(&[reached], |it| it.force.norm()) < 50.0
            && beside.translation.x > reached.position.x + 9e-4
    );
}
