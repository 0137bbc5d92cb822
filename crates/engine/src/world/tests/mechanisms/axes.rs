//! Tests of joint limits, friction, motors and gears.

use std::f64::consts::TAU;

use super::*;
use crate::world::{Edit, Gearing, Refusal};

fn arm() -> Part {
    bar([0.0; 3], [0.3, 0.0, 0.0])
}

/// Of [`arm`]'s weight about its end, when level.
const MOMENT: f64 = 0.1 * GRAVITY * 0.15;

#[test]
fn a_limit_stops_an_axis_and_bears_its_load() {
    each(SETTINGS, |&setting| {
        let limited = Freedom {
            limits: [-0.2, 0.6],
            ..Freedom::default()
        };
        let mut rig = Build::single(arm(), HINGE, Y, limited).start(setting, GRAVITY);
        let angles = rig.trace(1000, |rig| rig.joint(0).positions[3]);
        assert_near(greatest(angles.iter().copied()), 0.6, 2e-6);
        assert_near(angles[999], 0.6, 1e-6);
        let load = rig.joint(0).load;
        assert_near(load.torque.norm(), MOMENT * 0.6_f64.cos(), 1e-6);
        assert_close(load.force, -rig.model.gravity * 0.1, 1e-6);
        assert!(rig.state(0).asleep);
    });
}

#[test]
fn dry_friction_holds_up_to_its_limit_and_then_drags_steadily() {
    each([0.98, 1.02], |&share| {
        let rough = Freedom {
            friction: share * 0.1 * GRAVITY,
            ..Freedom::default()
        };
        let mut rig =
            Build::single(cube().loose(0.1), SLIDER, Z, rough).start(Setting::Plain, GRAVITY);
        let fall = GRAVITY * (1.0_f64 - share).max(0.0) * 0.5 * 0.501 / 2.0;
        assert_near(rig.after(500).position.z, -fall, 1e-7);
    });
    let rough = Freedom {
        friction: 0.2,
        ..Freedom::default()
    };
    let thrown = cube().loose(0.1).moving(twist([0.5, 0.0, 0.0], [0.0; 3]));
    let mut rig = Build::single(thrown, SLIDER, X, rough).start(Setting::Plain, GRAVITY);
    assert_near(rig.after(600).position.x, 0.5 * 0.249 / 2.0, 1e-6);
}

#[test]
fn the_weakest_friction_or_brake_turns_round_with_the_motion() {
    for effort in [0.002, 0.02] {
        let rough = Freedom {
            friction: effort,
            ..Freedom::default()
        };
        each([rough, motor(0.0, effort)], |&resisting| {
            let sprung = Freedom {
                stiffness: 10.0,
                ..resisting
            };
            let thrown = cube().loose(0.1).moving(twist([0.3, 0.0, 0.0], [0.0; 3]));
            let mut rig = Build::single(thrown, SLIDER, X, sprung).start(Setting::Plain, 0.0);
            // Each whole swing, of 628 ticks, loses four times the effort over the stiffness.
            let mut peak = || {
                rig.run(628)
                    .iter()
                    .map(|it| it.position.x)
                    .fold(0.0, f64::max)
            };
            assert_near((peak() - peak()) / (0.4 * effort), 1.0, 0.02);
        });
    }
}

#[test]
fn a_motor_keeps_its_speed_and_reports_the_effort_that_it_takes() {
    each(SETTINGS, |&setting| {
        let mut rig =
            Build::single(arm(), HINGE, Y, motor(TAU, f64::INFINITY)).start(setting, GRAVITY);
        let states = rig.trace(2000, |rig| rig.joint(0));
        for pair in states[10..].windows(2) {
            assert_near(
                pair[1].efforts[3],
                -MOMENT * pair[0].positions[3].cos(),
                1e-4,
            );
            assert_near(pair[1].rates[3], TAU, 1e-4);
        }
        assert_near(states[1999].positions[3], 2.0 * TAU, 1e-4);
    });
}

#[test]
fn a_motor_stalls_at_its_effort_and_one_with_no_limit_stops_at_a_wall() {
    let damped = Freedom {
        damping: 0.03,
        ..motor(5.0, MOMENT / 2.0)
    };
    let hanging = bar([0.0; 3], [0.0, 0.0, -0.3]);
    let mut rig = Build::single(hanging, HINGE, Y, damped).start(Setting::Plain, GRAVITY);
    rig.run(4000);
    assert_near(rig.joint(0).positions[3], TAU / 12.0, 1e-4);
    assert_near(rig.joint(0).efforts[3], MOMENT / 2.0, 1e-12);

    let mut build = Build::single(arm(), HINGE, Z, motor(2.0, f64::INFINITY));
    build.add(cube().placed(at(0.15, 0.15, 0.0)));
    let mut rig = build.start(Setting::Plain, GRAVITY);
    rig.judge_every = 1;
    let last = rig.after(600);
    assert!(!last.report.exhausted && last.state.velocity.angular.norm() < 1e-4);
    assert_near(
        rig.joint(0).positions[3],
        0.135_f64.atan2(0.165) - (0.002 / 0.135_f64.hypot(0.165)).asin(),
        1e-4,
    );
}

#[test]
fn a_motor_goes_to_its_position_no_faster_than_it_may_and_holds_it() {
    let motor = Some(Motor {
        position: Some(-1.0),
        velocity: 2.0,
        effort: 1.0,
    });
    let servo = Freedom {
        motor,
        ..Freedom::default()
    };
    let mut rig = Build::single(arm(), HINGE, Y, servo).start(Setting::Plain, GRAVITY);
    let states = rig.trace(2000, |rig| rig.joint(0));
    assert_near(greatest(states.iter().map(|it| -it.rates[3])), 2.0, 1e-3);
    assert_near(
        greatest(states.iter().map(|it| -it.positions[3])),
        1.0,
        1e-6,
    );
    assert_near(states[1999].efforts[3], -MOMENT * 1.0_f64.cos(), 1e-7);
}

fn geared(joint: usize, axis: usize, ratio: f64) -> Option<Freedom> {
    let gearing = Some(Gearing {
        joint: JointId(joint),
        axis,
        ratio,
        offset: 0.0,
    });
    Some(Freedom {
        gearing,
        ..Freedom::default()
    })
}

#[test]
fn gears_a_screw_and_a_rolling_ball_accelerate_as_their_inertias_say() {
    let (mass, radius) = (0.1, 0.02);
    let (wheel, moment) = (|| ball(radius).loose(mass), 0.4 * mass * radius * radius);
    let travel = |acceleration: f64| acceleration * 0.5 * 0.501 / 2.0;

    let mut gears = Build::single(wheel(), HINGE, Z, motor(1e3, 1e-4));
    let second = gears.add(wheel().placed(at(0.1, 0.0, 0.0)));
    gears.join([WORLD, second], HINGE, [0.1, 0.0, 0.0], Z).axes[3] = geared(0, 3, -3.0);
    let mut rig = gears.start(Setting::Plain, GRAVITY);
    rig.run(500);
    let [first, second] = [0, 1].map(|it| rig.joint(it).positions[3]);
    assert_near(first, travel(1e-4 / (10.0 * moment)), 1e-6);
    assert_near(second, -3.0 * first, 1e-6);
    let slipped = Edit::Place(BodyId(0), turned(Z, 90.0), Default::default());
    assert_eq!(
        rig.apply(&mut [slipped]),
        Err(Refusal::Disjointed(JointId(1)))
    );

    let mut screw = Build::single(wheel(), &[0, 3], Z, Freedom::default());
    screw.joints[0].axes[0] = geared(0, 3, 0.004);
    let mut rig = screw.start(Setting::Plain, GRAVITY);
    let fall = travel(GRAVITY * mass / (mass + moment / 0.004 / 0.004));
    assert_near(rig.after(500).position.z, -fall, 1e-6);
    assert_near(rig.joint(0).positions[3], -fall / 0.004, 1e-3);

    let mut rolling = Build::single(
        wheel(),
        &[1, 2, 3, 4, 5],
        [0.3, 0.4, 1.0],
        Freedom::default(),
    );
    (rolling.joints[0].axes[1], rolling.joints[0].axes[2]) =
        (geared(0, 5, radius), geared(0, 4, -radius));
    let slope = 0.5 / 1.25_f64.sqrt();
    let rolled = rolling
        .start(Setting::Plain, GRAVITY)
        .after(500)
        .position
        .norm();
    assert_near(rolled, travel(GRAVITY * slope * 5.0 / 7.0), 1e-5);
}

#[test]
fn a_kinematic_base_carries_its_mechanism_and_stops_rather_than_crush_it() {
    let mut build = Build::default();
    let base = build.add(cube().driven([0.1, 0.0, 0.0]));
    let finger = build.add(cube().loose(0.1).placed(at(0.1, 0.0, 0.0)));
    build.join([base, finger], HINGE, [0.1, 0.0, 0.0], X);
    build.add(cube().placed(at(0.18, 0.0, 0.0)));
    let mut rig = build.start(Setting::Plain, GRAVITY);
    assert_near(rig.after(300).position.x, 0.03, 1e-9);
    assert!(rig.after(400).state.blocked);
    assert_near(rig.position(1).x, 0.15, 1.5e-4);
    assert_near(rig.opening(0), 0.0, 1e-7);
}
