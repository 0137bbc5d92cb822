//! Tests that kinematic bodies follow their drives, unless that would crush something.

use super::parts::*;
use super::rig::{SETTINGS, Setting};
use crate::haptics::Order;
use crate::math::{Twist, Vector};
use crate::test_support::{assert_close, assert_near, crossed, each};
use crate::world::{BodyId, Drive, Edit};

fn ram(speed: f64) -> Part {
    block([0.02, 0.1, 0.1]).driven([speed, 0.0, 0.0])
}

fn wall() -> Part {
    floor().placed(at(0.1, 0.0, 0.0) * turned([0.0, 1.0, 0.0], 90.0))
}

#[test]
fn a_conveyor_brings_a_part_up_to_its_speed() {
    each(SETTINGS, |setting| {
        let part = tile()
            .loose(0.3)
            .placed(at(0.0, 0.0, 0.005 + setting.skin()));
        let mut rig =
            setting.start([part, floor().driven([0.5, 0.0, 0.0])].map(|part| part.rough(0.4)));
        let end = rig.after(1000);
        assert_close(end.state.velocity.linear, [0.5, 0.0, 0.0], 1e-4);
        assert_near(end.position.x, 0.5 - 0.25 / (2.0 * 0.4 * GRAVITY), 1e-3);
        assert_close(rig.position(1), [0.5, 0.0, 0.0], 1e-6);
    });
}

#[test]
fn a_target_is_reached_on_time_and_not_passed() {
    let (mut rig, target) = (
        Setting::Plain.start([ram(0.0)]),
        at(0.3, 0.1, 0.0) * turned([1.0; 3], 100.0),
    );
    rig.apply(&mut [Edit::Drive(BodyId(0), Drive::Target(target, 0.2))])
        .unwrap();
    assert_close(rig.after(100).position, [0.15, 0.05, 0.0], 1e-9);
    for _ in 0..2 {
        let left = Twist::between(&rig.after(100).state.pose, &target);
        assert_near(left.linear.norm() + left.angular.norm(), 0.0, 1e-9);
    }
}

fn assert_pushes(speed: f64) {
    each(crossed(SETTINGS, [1e-3, 100.0]), |&(setting, mass)| {
        let load = cube().loose(mass).placed(at(0.05, 0.0, 0.0));
        let ground = floor()
            .placed(at(0.0, 0.0, -HALF - setting.skin()))
            .rough(0.3);
        let mut rig = setting.start([
            block([0.02, 0.1, 0.02]).driven([speed, 0.0, 0.0]),
            load.rough(0.3),
            ground,
        ]);
        let run = rig.run(700);
        assert_eq!(run.iter().position(|now| now.state.blocked), None);
        assert_near(run[699].position.x, 0.7 * speed, 1e-5);
        assert_near(rig.position(1).x, 0.7 * speed + 0.01 + HALF, 1e-3);
    });
}

#[test]
fn a_ram_pushes_a_loose_body_of_any_mass_without_being_blocked() {
    assert_pushes(1.0);
}

#[test]
fn a_ram_pushes_a_sleeper_without_being_blocked() {
    assert_pushes(0.05);
}

#[test]
fn a_part_keeps_its_place_on_a_turntable() {
    let table = floor()
        .driven([0.0; 3])
        .moving(twist([0.0; 3], [0.0, 0.0, 3.0]));
    let part = tile().loose(0.1).placed(at(0.1, 0.0, 0.00501));
    let mut rig = Setting::Plain.start([part, table].map(|part| part.rough(0.6)));
    let radius = rig.after(500).position.xy().norm();
    assert_near(rig.after(5000).position.xy().norm(), radius, 1e-4);
}

#[test]
fn a_ram_that_would_crush_stops_short_says_so_and_goes_on_when_freed() {
    let obstacles = [
        None,
        Some(cube().loose(0.1)),
        Some(ball(HALF).loose(20.0)),
        Some(cube().tool(Order::First)),
    ];
    each(
        crossed([0.2, 30.0], 0..obstacles.len()),
        |&(speed, obstacle)| {
            let between = obstacles[obstacle]
                .clone()
                .map(|part| part.placed(at(0.05, 0.0, 0.0)));
            let stop = 0.09 - between.as_ref().map_or(0.0, |_| 2.0 * HALF);
            let parts = [ram(speed), wall()].into_iter().chain(between);
            let mut rig = Setting::Plain.start_weightless(parts.map(|part| part.rough(0.2)));
            rig.run(500);
            for now in rig.run(300) {
                assert!(now.state.blocked);
                // It may stop anywhere within its last stride.
                assert_near(now.position.x, stop, 1e-4 + speed * 1e-3);
            }
            let before = rig.position(0).x;
            rig.apply(&mut [Edit::Body(BodyId(1), None)]).unwrap();
            let freed = rig.after(10);
            assert!(!freed.state.blocked);
            assert_near(freed.position.x - before, 0.01 * speed, 0.002 * speed);
        },
    );
}

#[test]
fn a_blocked_ram_can_back_away_or_slide_along() {
    each([[-0.1, 0.0, 0.0], [0.0, 0.1, 0.0]], |&velocity| {
        let mut rig = Setting::Plain.start([ram(1.0), wall()]);
        let stopped = rig.after(200);
        assert!(stopped.state.blocked);
        rig.apply(&mut [Edit::Drive(
            BodyId(0),
            Drive::Velocity(twist(velocity, [0.0; 3])),
        )])
        .unwrap();
        assert_close(rig.after(1000).position - stopped.position, velocity, 1e-5);
    });
}

#[test]
fn static_friction_carries_a_part_up_a_moving_slope() {
    each(crossed(SETTINGS, [0.0, 0.02, 0.5]), |&(setting, speed)| {
        let belt = block([2.0, 0.4, 0.01]).driven([-speed, 0.0, 0.0]);
        let part = tile()
            .loose(0.1)
            .placed(at(0.0, 0.0, 0.01 + setting.skin()));
        let part = part.moving(twist([-speed, 0.0, 0.0], [0.0; 3]));
        let gravity = Vector::new(0.45, 0.0, -1.0).normalize() * 9.81;
        let mut rig = setting.start_under(gravity, [part, belt].map(|it| it.sticky(0.3, 0.6)));
        assert_near(rig.after(500).position.x, rig.position(1).x, 2e-5);
    });
}
