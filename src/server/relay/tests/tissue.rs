//! Tests that the server steps the tissue, and that the hand feels it at once.

use tangere_proto::couple_response::Response;

use super::*;

/// The stiffness of the block from top to bottom, in N/m.
const BLOCK: f64 = 1e4 * 0.05;
/// In N. An encoder step in one period is 20 mm/s, which the tissue's viscosity makes 0.25 N.
const STEEPEST: f64 = 0.4;

/// A tool with these keys, and a soft body whose top is 2 mm below it.
fn over(tool: &str, half_height: f64, soft: &str) -> Scene {
    parse(&format!(
        "gravity = [0, 0, 0]
        tool = [{{ name = 'hand', body = 'tool', order = 'first' }}]
        [[body]]
        name = 'tool'
        motion = 'dynamic'
        position = [0, 0, {RUN_UP}]
        {tool}
        [[soft_body]]
        name = 'soft'
        position = [0.003, 0.001, {}]
        {soft}",
        RUN_UP - 0.002 - half_height
    ))
}

fn block(tool: &str, below: f64) -> Scene {
    let soft = format!(
        "shape = {{ type = 'box', size = [0.05, 0.05, 0.05] }}
        resolution = 3
        young_modulus = 1e4
        poisson_ratio = 0
        pin = [{{ min = [-1, -1, -1], max = [1, 1, {}] }}]",
        RUN_UP - below - 0.051
    );
    over(tool, below + 0.025, &soft)
}

fn plate() -> Scene {
    block("shape = { type = 'box', size = [0.1, 0.1, 0.002] }", 0.001)
}

fn at(depth: f64) -> Vector {
    up(RUN_UP - depth)
}

#[test]
fn tissue_is_felt_at_once_and_as_stiff_as_it_is() {
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&plate(), RIGID, troubled(round_trip));
        // Sooner than the server can have heard of the touch, at the longest.
        trial.travel(at(0.003), 0.06);
        assert!(trial.force().z > 0.1, "{}", trial.force());
        trial.travel(at(0.006), 0.3);
        trial.rest(1.2);
        let expected = 0.00401 / (1.0 / BLOCK + 1.0 / trial.simulation.stiffness());
        assert_near(trial.force().z, expected, 0.03 * expected);
        trial.assert_agreed("tool", 5e-5);
        trial.travel(at(0.0), 0.3);
        trial.rest(0.6);
        assert!(trial.force().norm() < 1e-6 && trial.status().reconciliations == 0);
        assert!(trial.steepest < STEEPEST, "{}", trial.steepest);
    }
}

#[test]
fn a_probe_that_is_pressed_into_tissue_settles_and_gains_no_energy() {
    let scene = block("shape = { type = 'sphere', radius = 0.008 }", 0.008);
    // Little holds a loose hand's frictionless probe from the side.
    for (hand, depth, wander) in [(LOOSE, 0.025, 6e-4), (FIRM, 0.009, 1e-4)] {
        let settled = |route, network| {
            let mut trial = Trial::new(&scene, (arm(hand), at(0.0)), route, network).unwrap();
            trial.travel(at(depth), 0.3);
            trial.rest(2.0);
            let (place, mut ripple, mut mean) = (trial.position(), 0.0, 0.0);
            trial.watch(trial.aim, 0.5, |it, _| {
                ripple = (it.position() - place).norm().max(ripple);
                mean += it.force().z / 500.0;
            });
            assert!(ripple < wander, "{ripple}");
            assert!(trial.gained < 1e-4 && trial.steepest < STEEPEST);
            mean
        };
        let direct = settled(Route::Direct, Network::default());
        for round_trip in [0.02, 0.2] {
            assert_near(
                settled(Route::Relayed, troubled(round_trip)),
                direct,
                0.05 * direct,
            );
        }
    }
}

#[test]
fn a_relayed_blade_meets_the_cutting_force_and_makes_two_bodies() {
    let knife = "shape = { type = 'box', size = [0.0004, 0.06, 0.01] }
        [[blade]]
        body = 'tool'
        from = [0, -0.03, -0.005]
        to = [0, 0.03, -0.005]
        back = [0, 0, 0.01]";
    let bar = "shape = { type = 'box', size = [0.06, 0.02, 0.02] }
        resolution = 3
        young_modulus = 3e4
        pin = [{ min = [-1, -1, -1], max = [-0.026, 1, 1] }, { min = [0.032, -1, -1], max = [1, 1, 1] }]";
    for round_trip in [0.02, 0.2] {
        let mut trial = Trial::relayed(&over(knife, 0.015, bar), RIGID, steady(round_trip));
        trial.travel(at(0.014), 0.7);
        let mut mean = 0.0;
        trial.watch(at(0.02), 0.3, |it, _| mean += it.force().z / 300.0);
        trial.travel(at(0.05), 1.0);
        trial.rest(0.5);
        assert_near(mean, 1.0, 0.3);
        assert_eq!(trial.simulation.tissue().pieces.len(), 2);
        assert!(trial.force().norm() < 1e-3 && trial.steepest < STEEPEST);
    }
}

#[test]
fn a_relayed_grab_draws_the_servers_tissue_out() {
    let top = RUN_UP - 0.003;
    let corner = Vector::new(0.028, 0.026, top);
    let height = |trial: &Trial| {
        let view = trial.simulation.tissue();
        view.pieces[0]
            .vertices
            .iter()
            .map(|it| it.z)
            .fold(0.0, f64::max)
    };
    let forces = [0.001, 0.2].map(|round_trip| {
        let mut trial = Trial::relayed(&plate(), RIGID, steady(round_trip));
        trial.travel(at(-0.02), 0.1);
        trial.simulation.grab(&proto::Grab {
            body: "soft".into(),
            point: Some(corner.into()),
            ..Default::default()
        });
        trial.travel(at(-0.025), 0.3);
        assert!(matches!(
            trial.simulation.notices()[..],
            [Response::Grabbed(_)]
        ));
        trial.rest(1.0);
        let force = trial.force().z;
        assert!(force < -0.1 && height(&trial) > top + 0.003 && trial.steepest < STEEPEST);
        trial.simulation.release();
        trial.rest(0.8);
        assert_near(height(&trial), top, 1e-4);
        assert!(trial.force().norm() < 1e-6);
        force
    });
    assert_near(forces[1], forces[0], 0.01);
}

#[test]
fn tissue_that_has_gone_is_felt_no_more_and_new_tissue_is() {
    let bare = parse(&format!(
        "tool = [{{ name = 'hand', body = 'tool', order = 'first' }}]
        body = [{{ name = 'tool', motion = 'dynamic', position = [0, 0, {RUN_UP}], \
                   shape = {{ type = 'box', size = [0.1, 0.1, 0.002] }} }}]"
    ));
    let mut trial = Trial::relayed(&bare, RIGID, steady(0.05));
    for (scene, is_felt) in [(&plate(), true), (&bare, false)] {
        trial.simulation.reset(scene);
        trial.rest(1.0);
        let force = trial.strongest(at(0.006), 0.3);
        assert!(if is_felt { force > 0.5 } else { force < 1e-6 }, "{force}");
        trial.travel(at(0.0), 0.3);
    }
}

#[test]
fn a_tool_that_is_set_down_beyond_the_tissue_is_not_thrown_by_its_old_pads() {
    for wait in 0..4 {
        let mut trial = Trial::relayed(&plate(), RIGID, steady(0.05));
        trial.rest(0.1 + 0.003 * f64::from(wait));
        trial.simulation.edit([put("tool", at(0.1))]);
        let mut highest: f64 = 0.0;
        trial.rest(0.02);
        while trial.positions("tool")[1].z > RUN_UP - 0.05 {
            trial.rest(PERIOD);
        }
        trial.watch(trial.aim, 0.04, |it, _| {
            let [there, here] = it.positions("tool");
            highest = highest.max(here.z - there.z);
        });
        assert!(highest < 0.01, "{highest}");
    }
}
