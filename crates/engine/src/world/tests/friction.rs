//! Tests of Coulomb friction, on free and held bodies.

use super::parts::*;
use super::rig::{SETTINGS, Setting, in_any_hand, most};
use crate::geometry::Primitive;
use crate::math::Vector;
use crate::test_support::{Mesh, assert_close, assert_near, crossed, each};

/// Gravity on a slope that falls towards `heading`.
fn slope(degrees: f64, heading: f64) -> Vector {
    turned([0.0, 0.0, 1.0], heading) * turned([0.0, 1.0, 0.0], -degrees) * (-GRAVITY * Vector::z())
}

fn resting(setting: Setting, part: Part) -> Part {
    part.placed(at(0.0, 0.0, 0.005 + setting.skin()))
}

#[test]
fn a_tile_holds_or_slides_alike_in_every_direction_and_never_lifts() {
    // At 0.35 the critical slope is 19.3 degrees.
    let slopes = crossed([10.0, 19.0, 19.7, 50.0], [0.0, 31.0, 45.0, 200.0]);
    let ground = Part::of(&Mesh::sheet(2.0, 15).ragged()).rough(0.35);
    each(
        crossed(SETTINGS, slopes),
        |&(setting, (degrees, heading))| {
            let gravity = slope(degrees, heading);
            let mut rig = setting.start_under(
                gravity,
                [
                    resting(setting, tile().loose(0.2).rough(0.35)),
                    ground.clone(),
                ],
            );
            let run = rig.run(500);
            let acceleration = (gravity.xy().norm() + 0.35 * gravity.z).max(0.0);
            let expected = gravity.xy().normalize() * acceleration * 0.125;
            assert_near(
                (run[499].position.xy() - expected).norm(),
                0.0,
                0.02 * expected.norm() + 1e-5,
            );
            assert_near(
                most(&run, |now| now.position.z),
                0.005,
                1.2 * setting.skin(),
            );
        },
    );
}

/// Where a tile is 0.4 s after it is thrown down a slope that only static friction could hold.
fn thrown(setting: Setting, speed: f64) -> f64 {
    let tile = tile().loose(0.2).moving(twist([speed, 0.0, 0.0], [0.0; 3]));
    let parts = [resting(setting, tile), floor()].map(|part| part.sticky(0.3, 0.6));
    setting
        .start_under(slope(25.0, 0.0), parts)
        .after(400)
        .position
        .x
}

#[test]
fn static_friction_holds_what_kinetic_friction_cannot_stop() {
    each(SETTINGS, |&setting| {
        assert_near(thrown(setting, 0.0), 0.0, 1e-5);
        let acceleration = slope(25.0, 0.0).dot(&Vector::new(1.0, 0.0, 0.3));
        assert_near(thrown(setting, 0.1), 0.04 + acceleration * 0.08, 0.003);
    });
}

#[test]
fn a_tile_thrown_uphill_sticks_where_it_stops() {
    let braking = slope(25.0, 0.0).dot(&Vector::new(1.0, 0.0, -0.3));
    each(SETTINGS, |&setting| {
        assert_near(thrown(setting, -0.3), -0.045 / braking, 3e-4)
    });
}

#[test]
fn a_thrown_tile_stops_in_the_distance_that_the_mean_friction_gives() {
    each(crossed(SETTINGS, [1e-3, 50.0]), |&(setting, mass)| {
        let tile = tile()
            .loose(mass)
            .rough(0.8)
            .moving(twist([0.6, 0.8, 0.0], [0.0; 3]));
        let end = setting
            .start([resting(setting, tile), floor().rough(0.2)])
            .after(600);
        let distance = 1.0 / (2.0 * 0.4 * GRAVITY);
        assert_close(
            end.position,
            [0.6 * distance, 0.8 * distance, 0.005],
            0.01 * distance,
        );
        assert!(end.state.asleep);
    });
}

const RADIUS: f64 = 0.02;

fn roller(setting: Setting, solid: &Primitive) -> Part {
    let lying = at(0.0, 0.0, RADIUS + setting.skin()) * turned([1.0, 0.0, 0.0], 90.0);
    Part::solid(solid.clone())
        .loose(1.0)
        .rough(0.5)
        .placed(lying)
}

fn assert_rolls(solid: &Primitive, tolerance: f64) {
    each(SETTINGS, |&setting| {
        let (roller, gravity) = (roller(setting, solid), slope(10.0, 0.0));
        let speed = 0.5 * gravity.x / (1.0 + roller.model.mass.inertia.m33 / (RADIUS * RADIUS));
        let end = setting
            .start_under(gravity, [roller, floor().rough(0.5)])
            .after(500);
        assert_close(
            end.state.velocity.linear,
            [speed, 0.0, 0.0],
            tolerance * speed,
        );
        assert_close(
            end.state.velocity.angular * RADIUS,
            [0.0, speed, 0.0],
            tolerance * speed,
        );
    });
}

#[test]
fn spheres_and_capsules_roll_at_the_rate_that_their_inertia_gives() {
    assert_rolls(&Primitive::Sphere { radius: RADIUS }, 0.03);
    assert_rolls(
        &Primitive::Capsule {
            radius: RADIUS,
            length: 0.05,
        },
        0.03,
    );
}

#[test]
fn a_cylinder_rolls_at_the_rate_that_its_inertia_gives() {
    // It is a polygon: it loses a little at each side that it lands on, and bobs as it goes.
    assert_rolls(
        &Primitive::Cylinder {
            radius: RADIUS,
            length: 0.05,
        },
        0.05,
    );
}

#[test]
fn a_cylinder_that_rolls_on_the_level_gains_no_speed() {
    each(crossed(SETTINGS, [0.05, 0.3]), |&(setting, speed)| {
        let roller = roller(
            setting,
            &Primitive::Cylinder {
                radius: RADIUS,
                length: 0.05,
            },
        );
        let roller = roller.moving(twist([speed, 0.0, 0.0], [0.0, speed / RADIUS, 0.0]));
        let end = setting
            .start([roller, floor().rough(0.5)])
            .after(1500)
            .state
            .velocity
            .linear
            .x;
        assert!((0.7..1.01).contains(&(end / speed)), "{end}");
    });
}

#[test]
fn the_hand_feels_the_same_friction_all_through_a_slide() {
    in_any_hand(|setting, order| {
        let ground = Part::of(&Mesh::sheet(0.5, 20).ragged());
        let tile = resting(setting, tile().held(order, 50.0));
        let mut rig = setting.start([tile, ground].map(|part| part.rough(0.3)));
        let load = rig.reach(at(0.0, 0.0, -0.005), 50).force.z;
        assert_near(
            rig.reach(at(0.0028, 0.0, -0.005), 500).position.x,
            0.0,
            1e-5,
        );
        let (slide, sliding) = (
            rig.glide(at(0.1, 0.0, -0.005), 600),
            Vector::new(-0.3, 0.0, 1.0) * load,
        );
        assert_near(
            most(&slide[300..], |now| (now.force - sliding).norm()),
            0.0,
            0.05,
        );
    });
}

#[test]
fn the_hand_feels_a_tile_stick_break_loose_slide_and_stick_again() {
    in_any_hand(|setting, order| {
        let ground = Part::of(&Mesh::sheet(0.5, 20).ragged());
        let tile = resting(setting, tile().held(order, 50.0));
        let mut rig = setting.start([tile, ground].map(|part| part.sticky(0.3, 0.5)));
        let load = rig.reach(at(0.0, 0.0, -0.005), 50).force.z;
        assert_near(
            rig.reach(at(0.0045, 0.0, -0.005), 900).position.x,
            0.0,
            1e-5,
        );
        let slide = rig.glide(at(0.1, 0.0, -0.005), 600);
        let sliding = Vector::new(-0.3 * load, 0.0, load);
        assert_near(
            most(&slide[300..], |now| (now.force - sliding).norm()),
            0.0,
            0.05,
        );
        let stopped = rig.after(300).position;
        let ahead = at(stopped.x + 0.0045, 0.0, -0.005);
        assert_close(rig.reach(ahead, 900).position, stopped, 1e-5);
    });
}

#[test]
fn the_hand_feels_the_friction_under_the_block_that_it_pushes() {
    in_any_hand(|setting, order| {
        let load = block([0.08, 0.08, 0.04]).loose(2.0).rough(0.25);
        let mut rig = setting.start([
            cube().placed(at(0.0, 0.0, 0.017)).held(order, 50.0),
            load.placed(at(0.06, 0.0, 0.02 + setting.skin())),
            floor().rough(0.25),
        ]);
        assert_close(rig.after(400).force, [0.0; 3], 1e-6);
        let push = rig.glide(at(0.05, 0.0, 0.017), 2000);
        // Three swings of the block on the spring.
        let mean = push[1157..].iter().map(|now| now.force.x).sum::<f64>() / 843.0;
        assert_near(mean, -0.5 * GRAVITY, 0.15);
    });
}
