//! Tests that the server moves the free bodies, and that the hand feels them at once.

use tangere_proto::couple_response::Response;

use super::*;

const FLOOR: &str = "{ name = 'floor', shape = { type = 'box', size = [2, 2, 0.1] }, \
                     position = [0, 0, 0.04999], friction = 0.5 },";

/// A box of 200 g on the floor, beside the cube.
fn part(name: &str, x: f64) -> String {
    format!(
        "{{ name = '{name}', shape = {{ type = 'box', size = [0.06, 0.06, 0.04] }}, \
         motion = 'dynamic', position = [{x}, 0, {RUN_UP}], mass = 0.2, friction = 0.5 }},"
    )
}

fn along(x: f64) -> Vector {
    Vector::new(x, 0.0, RUN_UP)
}

fn grab(body: &str, weight_compensation: f64) -> proto::Grab {
    proto::Grab {
        body: body.to_owned(),
        weight_compensation: Some(weight_compensation),
        ..Default::default()
    }
}

#[test]
fn a_row_of_boxes_is_pushed_on_the_server_and_their_friction_is_felt_at_once() {
    let scene = scene(&[FLOOR, &part("near", 0.05), &part("far", 0.13)].concat());
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&scene, [600.0, 20.0, 0.5], troubled(round_trip));
        trial.travel(along(0.06), 1.2);
        let mut mean = 0.0;
        trial.watch(along(0.11), 1.0, |it, _| mean += it.force().x / 1000.0);
        assert_near(mean, -0.5 * 0.4 * 9.81, 0.1);
        trial.travel(along(0.05), 0.3);
        trial.rest(1.2);
        assert_near(trial.positions("far")[0].x, 0.206, 0.004);
        (["near", "far", "cube"].iter()).for_each(|name| trial.assert_agreed(name, 5e-5));
        assert!(trial.steepest < 1.0 && trial.status().reconciliations == 0);
    }
}

#[test]
fn a_grabbed_box_is_carried_on_the_server_and_its_weight_is_felt() {
    let scene = scene(&[FLOOR, &part("box", 0.05)].concat());
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&scene, [600.0, 20.0, 0.5], troubled(round_trip));
        trial.simulation.grab(&grab("box", 0.5));
        trial.rest(0.01);
        assert!(matches!(
            trial.simulation.notices()[..],
            [Response::Grabbed(_)]
        ));
        trial.travel(along(0.0) + up(0.05), 0.5);
        trial.travel(along(0.2) + up(0.05), 1.0);
        trial.rest(1.2);
        assert_near(trial.force().z, -0.1 * 9.81, 0.05);
        assert_near(
            (trial.positions("box")[0] - along(0.25) - up(0.048)).norm(),
            0.0,
            0.003,
        );
        trial.assert_agreed("box", 2e-4);

        trial.simulation.release();
        trial.rest(1.5);
        assert_near(trial.positions("box")[0].z, RUN_UP, 1e-4);
        trial.assert_agreed("box", 5e-5);
        assert!(trial.steepest < 0.5 && trial.status().reconciliations == 0);
    }
}

#[test]
fn a_grab_ends_when_the_server_moves_its_body() {
    let scene = scene(&[FLOOR, &part("box", 0.05)].concat());
    let mut trial = Trial::relayed(&scene, FIRM, steady(0.2));
    trial.simulation.grab(&grab("box", 0.0));
    trial.travel(along(0.0) + up(0.05), 0.5);
    trial.simulation.notices();
    trial.simulation.edit([put("box", along(-0.3))]);
    trial.rest(0.8);
    let notices = trial.simulation.notices();
    assert!(matches!(&notices[..], [Response::Released(it)] if !it.requested));
    assert_near(trial.positions("box")[1].x, -0.3, 1e-4);
}

#[test]
fn a_box_that_somebody_else_carries_and_drops_is_followed() {
    let scene = scene(&[FLOOR, &part("box", 0.2)].concat());
    let mut trial = Trial::relayed(&scene, FIRM, steady(0.2));
    let mut other = trial.simulation.neighbour("").unwrap();
    other.grab(&trial.simulation, &grab("box", 1.0));
    for tick in 0..2500 {
        let share = (f64::from(tick - 1000) / 1000.0).clamp(0.0, 1.0);
        other.go(&trial.simulation, (along(0.2) + up(0.1 * share)).into());
        trial.rest(PERIOD);
        let [there, here] = trial.positions("box");
        assert!((there - here).norm() < 0.02, "{there} and {here}");
    }
    assert_near(trial.positions("box")[1].z, RUN_UP + 0.1, 1e-4);
    drop(other);
    trial.rest(1.0);
    assert_near(trial.positions("box")[1].z, RUN_UP, 1e-4);
    trial.assert_agreed("box", 5e-5);
}

#[test]
fn a_pile_that_tumbles_differently_in_each_world_ends_the_same_in_both() {
    let mut trial = Trial::relayed(&scene(FLOOR), FIRM, troubled(0.2));
    let names = ["a", "b", "c", "d", "e", "f"];
    let mut random = fastrand::Rng::with_seed(3);
    trial.simulation.edit((1..).zip(names).map(|(level, name)| {
        let place = Vector::new(0.3 + 0.03 * random.f64(), 0.03 * random.f64(), 0.0);
        let height = up(RUN_UP + 0.05 * f64::from(level));
        let Edit::AddBody(mut body) = add(name, proto::Motion::Dynamic, [0.03; 3], place + height)
        else {
            unreachable!()
        };
        body.material.get_or_insert_default().friction = Some(0.5);
        Edit::AddBody(body)
    }));
    assert!(trial.strongest(trial.aim, 3.0) < 1e-6);
    names
        .iter()
        .for_each(|name| trial.assert_agreed(name, 1e-4));
}
