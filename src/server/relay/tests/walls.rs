//! Tests that fixed bodies feel as they would beside the server, whatever the link does.

use super::*;
use crate::server::delay_study::{MOST_GAINED, Study};

/// Two slabs, `angle` degrees apart, on which the cube's lower edges land when its centre is at 0.
fn corner(angle: f64) -> Scene {
    let face = |side: f64| {
        let tilt = side * (90.0 - angle / 2.0).to_radians();
        let normal = Vector::new(tilt.sin(), 0.0, tilt.cos());
        let centre = Vector::new(-0.01 * side, 0.0, -0.01) - normal * 0.01001;
        let (sine, cosine) = (tilt / 2.0).sin_cos();
        format!(
            "{{ name = 'face {side}', shape = {{ type = 'box', size = [1, 1, 0.02] }}, friction = 0, \
             position = [{}, 0, {}], rotation = {{ w = {cosine}, x = 0, y = {sine}, z = 0 }} }},",
            centre.x, centre.z
        )
    };
    scene(&(face(1.0) + &face(-1.0)))
}

#[test]
fn any_arm_taps_and_leans_on_walls_and_corners_at_any_delay() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut between = move |low: f64, high: f64| low * (high / low).powf(random.f64());
    let scenes = [scene(&slab("static")), corner(90.0), corner(45.0)];
    let (mut worst, mut failures) = ([0.0_f64; 4], Vec::new());
    for case in 0..36 {
        let mut model = arm([between(50.0, 600.0), between(1.0, 6.0), between(0.01, 1.0)]);
        let axis = &mut model.linear;
        (axis.mass, axis.damping) = (between(0.05, 1.0), between(0.5, 5.0));
        axis.encoder_step = between(1e-5, 5e-5);
        let (network, start) = (troubled(ROUND_TRIPS[case % 4]), (model, up(RUN_UP)));
        let tap = |route, network| {
            let mut trial = Trial::new(&scenes[case % 3], start, route, network).unwrap();
            let (mut fastest, mut free) = (0.0_f64, 0.0_f64);
            while trial.position().z > 0.001 {
                fastest = fastest.max(trial.step(up(-0.3)).unwrap().norm());
                free = free.max(trial.force().norm());
            }
            (trial.tap().unwrap(), fastest, free, trial)
        };
        let (rebound, fastest, free, mut trial) = tap(Route::Relayed, network);
        let local = tap(Route::Direct, Network::default()).3;
        assert_near(trial.steepest / local.steepest, 1.0, 0.01);
        // The first force is that of a period's travel, and the dampers add to it.
        let stiffness = trial.simulation.stiffness();
        let step = trial.steepest / (stiffness * (fastest * PERIOD + model.linear.encoder_step));
        let settled = trial.settles(stiffness, MOST_GAINED).unwrap();
        let figures = [rebound, trial.gained, step, free];
        worst = std::array::from_fn(|index| worst[index].max(figures[index]));
        let within = (figures.iter().zip([0.9, MOST_GAINED, 3.0, 1e-6])).all(|it| *it.0 <= it.1);
        if !(within && settled && trial.status().reconciliations == 0) {
            let status = trial.status();
            failures.push(format!("{case}: {figures:?}, {settled}, {status:?}"));
        }
    }
    println!("rebound, energy gained, force step, force in free space: {worst:?}");
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn at_200_ms_the_relay_keeps_the_stiffness_of_a_local_link_and_a_direct_link_does_not() {
    let study = |route, round_trip| Study {
        mass: 0.2,
        damping: 2.0,
        round_trip,
        route,
        subject: crate::server::delay_study::Subject::Wall,
    };
    let local = study(Route::Direct, PERIOD).highest_stiffness().unwrap();
    assert!(local > 4000.0, "{local} N/m");
    assert!(study(Route::Relayed, 0.2).is_stable(0.9 * local).unwrap());
    assert!(!study(Route::Direct, 0.2).is_stable(0.02 * local).unwrap());
}

#[test]
fn a_disc_that_is_passed_two_millimetres_clear_is_not_felt() {
    let disc = "{ name = 'disc', shape = { type = 'cylinder', radius = 0.03, length = 0.1 }, \
                position = [0.1, 0.042, 0.12] },";
    for round_trip in ROUND_TRIPS {
        let mut trial = Trial::relayed(&scene(disc), FIRM, troubled(round_trip));
        assert!(trial.strongest(Vector::new(0.2, 0.0, RUN_UP), 0.7) < 1e-6);
        trial.travel(Vector::new(0.2, 0.005, RUN_UP), 0.2);
        assert!(trial.strongest(Vector::new(0.0, 0.005, RUN_UP), 0.7) > 1.0);
    }
}

#[test]
fn the_peg_goes_into_its_bore_through_200_ms() {
    let scene = parse(
        "body = [
            { name = 'block', friction = 0.1, shape = { type = 'revolve', profile = [
                [0, -0.02], [0.005, -0.02], [0.005, -0.001], [0.006, 0], [0.03, 0], [0.03, -0.025], [0, -0.025]] } },
            { name = 'peg', motion = 'dynamic', position = [0.0008, 0.0003, 0.01], density = 7850, friction = 0.1, \
              shape = { type = 'revolve', profile = [[0, 0], [0.004475, 0], [0.004975, 0.0005], [0.004975, 0.04], [0, 0.04]] } },
        ]
        tool = [{ name = 'hand', body = 'peg' }]",
    );
    let start = Vector::new(0.0008, 0.0003, 0.01);
    let mut trial = Trial::new(&scene, (arm(FIRM), start), Route::Relayed, troubled(0.2)).unwrap();
    assert!(trial.strongest(start + up(-0.028), 1.4) < 2.0);
    trial.travel(start + up(-0.034), 0.3);
    trial.rest(1.0);
    for peg in trial.positions("peg") {
        assert_near(peg.z, -0.02, 5e-5);
        assert!(peg.xy().norm() < 1e-4, "{peg}");
    }
    assert_near(trial.force().z, 1.9, 0.3);
    assert_eq!(trial.status().reconciliations, 0);
}
