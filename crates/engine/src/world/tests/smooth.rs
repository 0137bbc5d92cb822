//! A mesh whose chords stray under a micrometre behaves as the surface that it stands for.

use std::f64::consts::TAU;

use super::parts::{GRAVITY, Part, at, floor, turned, turned_part, twist};
use super::rig::{PERIOD, SETTINGS, Setting, most};
use crate::geometry::{MassProperties, Primitive, Thread};
use crate::haptics::Order;
use crate::math::Vector;
use crate::test_support::{assert_near, crossed, each};

/// A ball, if `offset` is zero, or a ring, with its axis along z.
fn round(offset: f64, radius: f64) -> Part {
    let (count, span) = if offset == 0.0 {
        (110, 0.5)
    } else {
        (160, 1.0)
    };
    let points = (0..count + usize::from(offset == 0.0)).map(|index| {
        let (sine, cosine) = (TAU * span * index as f64 / count as f64).sin_cos();
        [
            ((offset + radius * sine) * 1e12).round() / 1e12,
            -radius * cosine,
        ]
    });
    turned_part(&Vec::from_iter(points), None)
}

#[test]
fn wheels_and_balls_roll_with_no_loss_and_at_one_height() {
    let cylinder = |radius| {
        Part::smooth(Primitive::Cylinder {
            radius,
            length: 0.04,
        })
    };
    let rollers = [
        (cylinder(0.02), 0.02),
        (cylinder(0.3), 0.3),
        (round(0.0, 0.005), 0.005),
        (round(0.005, 0.002), 0.007),
    ];
    // A slow ring would fall over.
    each(
        crossed(0..3, [0.03, 0.3]).chain([(3, 0.5)]),
        |&(index, speed)| {
            let (roller, radius) = rollers[index].clone();
            let lying = at(-0.2, 0.1, radius + 1e-5) * turned([1.0, 0.0, 0.0], 90.0);
            let rolling = twist([speed, 0.0, 0.0], [0.0, speed / radius, 0.0]);
            let roller = roller.loose(0.1).placed(lying).moving(rolling);
            let mut rig = Setting::Plain.start([roller.rough(0.5), floor().rough(0.5)]);
            rig.judge_every = 250;
            let run = rig.run(1000);
            // The rolling resistance of hard steel is fifty times this.
            assert_near(run[999].state.velocity.linear.x, speed, 2e-5 * GRAVITY);
            assert_near(
                most(&run[10..], |it| (it.position.z - radius - 1e-5).abs()),
                0.0,
                1e-6,
            );
        },
    );
}

#[test]
fn a_shaft_that_is_pressed_aside_turns_in_a_close_bore_with_no_cogging() {
    each(
        crossed(SETTINGS, [3.5e-6, 2e-5]),
        |&(setting, clearance)| {
            let shaft = Primitive::Cylinder {
                radius: 0.01 - clearance,
                length: 0.04,
            };
            let ring = turned_part(
                &[[0.01, -0.01], [0.02, -0.01], [0.02, 0.01], [0.01, 0.01]],
                None,
            );
            let mut rig = setting.start([Part::smooth(shaft).tool(Order::First), ring]);
            rig.judge_every = 250;
            rig.reach(at(0.002, 0.0, 0.0), 20);
            let mut run = rig.glide(at(0.002, 0.0, 0.0) * turned([0.0, 0.0, 1.0], 60.0), 300);
            // The device does not feel a tool that finishes its move a tick late.
            run.retain(|it| !it.report.exhausted);
            assert!(run.len() > 290, "{}", run.len());
            // A facet would give 2.4e-4 N·m.
            assert_near(most(&run, |it| it.torque.z.abs()), 0.0, 1e-4);
            assert_near(
                most(&run, |it| (it.position.x - run[0].position.x).abs()),
                0.0,
                1e-6,
            );
        },
    );
}

#[test]
fn a_nut_runs_down_its_bolt_as_the_power_screw_formula_says() {
    let (pitch, friction) = (0.0025, 0.02);
    let thread = |length| Thread {
        diameter: 0.02,
        pitch,
        length,
        sides: None,
    };
    let mut nut = Part::smooth(Primitive::Nut {
        thread: thread(0.0075),
        width: 0.03,
        clearance: 1e-4,
    })
    .loose(0.06);
    nut.model.mass = MassProperties::principal(0.06, Vector::new(6e-6, 6e-6, 9e-6) / 0.06);
    let bolt = Part::smooth(Primitive::Bolt(thread(0.02)));
    let mut rig = Setting::Plain.start([nut.rough(friction), bolt.rough(friction)]);
    rig.judge_every = 400;
    let run = rig.run(800);
    let (radius, lead) = (0.00925, pitch / TAU);
    let (slope, flank) = (lead / radius, friction / 30_f64.to_radians().cos());
    let arm = radius * (slope - flank) / (1.0 + flank * slope);
    let expected = GRAVITY * arm * lead / (9e-6 / 0.06 + arm * lead);
    let [early, middle, late] = [199, 499, 799].map(|tick| run[tick].position.z);
    assert_near(
        (2.0 * middle - early - late) / 0.09,
        expected,
        0.1 * expected,
    );
}

#[test]
fn a_nut_that_rattles_keeps_a_gap_that_is_cheap_to_sweep() {
    let thread = |length| Thread {
        diameter: 0.016,
        pitch: 0.002,
        length,
        sides: None,
    };
    let nut = Primitive::Nut {
        thread: thread(0.008),
        width: 0.024,
        clearance: 1e-4,
    };
    let [nut, bolt] = [nut, Primitive::Bolt(thread(0.02))].map(Part::smooth);
    let mut rig = Setting::Plain.start([nut.tool(Order::First), bolt]);
    rig.judge_every = 500;
    let mut gaps = Vec::from_iter((0..1000).filter_map(|tick| {
        let time = f64::from(tick) * PERIOD;
        let wave = |hertz: f64| (TAU * hertz * time).sin();
        let tilt = turned([1.0, 0.0, 0.0], wave(10.1)) * turned([0.0, 1.0, 0.0], wave(8.7));
        let shaken = at(3e-4 * wave(8.0), 3e-4 * wave(9.3), -0.001 - 0.002 * time) * tilt;
        rig.tick(&[shaken * turned([0.0, 0.0, 1.0], -360.0 * time)]);
        Some(rig.world.state.touching(0).next()?.1.gaps.rest)
    }));
    gaps.sort_by(f64::total_cmp);
    assert!(gaps.len() > 900 && gaps[gaps.len() / 2] > 5e-6, "{gaps:?}");
}
