//! Tests of free flight, impact and stacking.

use super::parts::*;
use super::rig::{SETTINGS, Setting, most, wander};
use crate::math::{Vector, Wrench};
use crate::test_support::{Mesh, assert_close, assert_near, crossed, each};
use crate::world::{BodyId, Edit};

fn assert_rebounds(x: f64) {
    let dropped = [cube(), ball(HALF)];
    each(
        crossed(SETTINGS, crossed([0.0, 0.4, 0.75], 0..2)),
        |&(setting, (restitution, shape))| {
            let body = dropped[shape].clone().loose(0.3).bouncy(restitution);
            let mut rig = setting.start([body.placed(at(x, 0.0, 0.3 + HALF)), floor().bouncy(0.9)]);
            let run = rig.run(2400);
            let expected = 0.3 * restitution * restitution;
            assert_near(
                most(&run[255..], |now| now.position.z) - HALF,
                expected,
                0.03 * expected + 2e-5,
            );
            assert_near(most(&run, |now| now.state.pose.rotation.angle()), 0.0, 1e-3);
            assert_near(wander(&run[2000..], |now| now.position), 0.0, 1e-7);
        },
    );
}

#[test]
fn a_drop_rebounds_by_the_smaller_restitution_squared_and_comes_to_rest() {
    assert_rebounds(0.1);
}

#[test]
fn a_drop_on_a_seam_rebounds_straight_up() {
    assert_rebounds(0.0);
}

#[test]
fn a_blow_passes_down_a_row_of_elastic_balls() {
    let ball = |x: f64| ball(0.01).loose(0.1).bouncy(1.0).placed(at(x, 0.0, 0.0));
    let striker = ball(-0.05).moving(twist([1.0, 0.0, 0.0], [0.0; 3]));
    let mut rig =
        Setting::Plain.start_weightless([ball(0.0401), ball(0.02005), ball(0.0), striker]);
    assert_close(rig.after(200).state.velocity.linear, [1.0, 0.0, 0.0], 0.005);
}

#[test]
fn a_spinning_bullet_stays_in_its_box_and_gains_no_energy() {
    each(
        [(300.0, 0.0), (50.0, 2e3), (1.0, 1e4), (1e4, 1e5)],
        |&(speed, spin)| {
            let velocity = twist(
                [speed, 0.3 * speed, 0.1 * speed],
                [0.2 * spin, spin, 0.5 * spin],
            );
            let parts = [
                block([0.03, 0.01, 0.002]).loose(0.01).moving(velocity),
                block([0.2; 3]),
            ];
            let mut rig =
                Setting::Plain.start_weightless(parts.map(|part| part.bouncy(0.8).rough(0.3)));
            let energy = rig.energy();
            for _ in 0..300 {
                assert!(rig.tick(&[]).position.amax() < 0.1 && rig.energy() < 1.0001 * energy);
            }
        },
    );
}

#[test]
fn bullets_exchange_momentum_and_never_pass() {
    each(
        crossed(SETTINGS, crossed([3.0, 80.0, 900.0], [0.0, 0.5, 1.0])),
        |&(setting, (speed, restitution))| {
            let plate = |side: f64, mass: f64| {
                let plate = block([5e-4, 0.03, 0.03]).loose(mass).bouncy(restitution);
                plate
                    .placed(at(side * 0.0023 * speed, 0.0, 0.0))
                    .moving(twist([-side * speed, 0.0, 0.0], [0.0; 3]))
            };
            let mut rig = setting.start_weightless([plate(-1.0, 0.01), plate(1.0, 0.04)]);
            rig.run(10);
            assert!(rig.position(0).x < rig.position(1).x);
            for (body, share) in [(0, -1.6), (1, 0.4)] {
                let expected = speed * (share * restitution - 0.6);
                assert_close(
                    rig.state(body).velocity.linear,
                    [expected, 0.0, 0.0],
                    0.005 * speed,
                );
            }
        },
    );
}

#[test]
fn a_sleeper_that_is_struck_takes_its_share_of_the_blow() {
    each(SETTINGS, |setting| {
        let striker = ball(0.01)
            .placed(at(-0.5, 0.0, 0.0))
            .moving(twist([1.0, 0.0, 0.0], [0.0; 3]));
        let mut rig =
            setting.start_weightless([ball(0.01), striker].map(|part| part.loose(0.1).bouncy(1.0)));
        assert!(rig.after(400).state.asleep);
        assert_close(rig.after(200).state.velocity.linear, [1.0, 0.0, 0.0], 0.005);
        assert_close(rig.state(1).velocity.linear, [0.0; 3], 0.005);
    });
}

#[test]
fn a_brick_spun_about_its_middle_axis_flips_and_keeps_its_momentum() {
    each(crossed(SETTINGS, [8.0, 60.0]), |&(setting, spin)| {
        let brick = block([0.12, 0.07, 0.03])
            .loose(2.0)
            .moving(twist([0.0; 3], [0.2, spin, 0.1]));
        let mut rig = setting.start_weightless([brick]);
        let (energy, momentum) = (rig.energy(), rig.momentum().angular);
        assert!(most(&rig.run(4000), |now| -(now.state.pose * Vector::y()).y) > 0.9);
        assert_near(rig.energy(), energy, 1e-6 * energy);
        assert_close(rig.momentum().angular, momentum, 0.01 * momentum.norm());
    });
}

#[test]
fn a_heavy_block_rests_on_light_ones() {
    each(crossed(SETTINGS, [0.05, 5.0, 500.0]), |&(setting, top)| {
        let layer = |level: i32| {
            let place = at(
                0.002 * f64::from(level % 2),
                0.0,
                0.0052 + 0.0102 * f64::from(level),
            );
            let mass = if level == 7 { top } else { 0.05 };
            tile()
                .loose(mass)
                .placed(place * turned([0.0, 0.0, 1.0], 11.0 * f64::from(level)))
        };
        let parts = (0..8).rev().map(layer).chain([floor()]);
        let end = setting.start(parts.map(|part| part.rough(0.4))).after(800);
        assert_close(
            end.position,
            [0.002, 0.0, 0.075 + 8.0 * setting.skin()],
            5e-5,
        );
        assert!(end.state.asleep);
    });
}

#[test]
fn a_chain_swings_without_parting_or_gaining_energy() {
    let ring = Part::of(&Mesh::torus(0.02, 0.003, 10)).rough(0.2);
    each(SETTINGS, |setting| {
        let link = |index: i32| {
            let quarter = turned([1.0, 0.0, 0.0], 90.0 * f64::from(index + 1));
            let link = ring
                .clone()
                .placed(at(0.028 * f64::from(index), 0.0, 0.0) * quarter);
            if index == 0 { link } else { link.loose(0.03) }
        };
        let mut rig = setting.start((0..5).rev().map(link));
        let mut lowest = 0.0_f64;
        for _ in 0..1000 {
            lowest = lowest.min(rig.tick(&[]).position.z);
            assert!(rig.energy() < 1e-6);
            assert!(
                (0..4).all(|link| (rig.position(link) - rig.position(link + 1)).norm() < 0.035)
            );
        }
        assert!(lowest < -0.11, "{lowest}");
    });
}

#[test]
fn an_applied_wrench_accelerates_a_body_until_it_is_taken_off() {
    let mut rig = Setting::Plain.start_weightless([ball(0.05).loose(2.0)]);
    assert!(rig.after(300).state.asleep);
    let (force, torque) = (Vector::new(1.0, -2.0, 0.5), Vector::new(0.0, 0.01, 0.02));
    for load in [Wrench { force, torque }, Wrench::default()] {
        rig.apply(&mut [Edit::Load(BodyId(0), load)]).unwrap();
        let velocity = rig.after(500).state.velocity;
        assert_close(velocity.linear, force * 0.5 / 2.0, 1e-9);
        assert_close(
            velocity.angular,
            torque * 0.5 / (0.4 * 2.0 * 0.05 * 0.05),
            1e-9,
        );
    }
}

#[test]
fn restoring_the_gap_gives_no_speed() {
    each(crossed(SETTINGS, [0.0, 1.0]), |&(setting, restitution)| {
        let close = |level: f64| at(0.0, 0.0, level * (0.01 + 0.3 * setting.skin()) - 0.005);
        let parts = [
            tile().loose(0.1).placed(close(2.0)),
            tile().loose(5.0).placed(close(1.0)),
            floor(),
        ];
        // Bodies that stand quite still are not looked at.
        let sliding = |part: Part| {
            part.bouncy(restitution)
                .moving(twist([1e-4, 0.0, 0.0], [0.0; 3]))
        };
        let mut rig = setting.start_weightless(parts.map(sliding));
        let energy = rig.energy();
        for _ in 0..20 {
            rig.tick(&[]);
            assert_near(rig.energy(), energy, 1e-6 * energy);
        }
        assert_near(
            rig.position(0).z,
            0.015 + 2.0 * setting.skin(),
            0.3 * setting.skin(),
        );
    });
}

#[test]
fn an_elastic_ball_comes_back_to_its_height_bounce_after_bounce() {
    each(
        crossed(SETTINGS, [0.01, 0.03, 0.2]),
        |&(setting, height)| {
            let ball = ball(0.02).loose(0.1).placed(at(0.1, 0.0, 0.02 + height));
            let mut rig = setting.start([ball.bouncy(1.0), floor().bouncy(1.0)]);
            let apex = most(&rig.run(3000)[2500..], |it| it.position.z) - 0.02;
            assert!((0.98 * height..1.001 * height).contains(&apex), "{apex}");
        },
    );
}
