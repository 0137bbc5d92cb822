//! Tests of closed loops and their assembly.

use std::f64::consts::TAU;

use super::*;
use crate::world::Unclosed;

fn slider_crank() -> Build {
    let (mut build, reach) = (
        Build::default(),
        (0.15_f64.powi(2) - 0.05_f64.powi(2)).sqrt(),
    );
    let (pin, wrist) = ([0.0, 0.0, 0.05], [reach, 0.0, 0.0]);
    let (crank, rod) = (build.add(bar([0.0; 3], pin)), build.add(bar(pin, wrist)));
    let piston = build.add(cube().loose(0.5).placed(at(reach, 0.0, 0.0)));
    build.join([WORLD, crank], HINGE, [0.0; 3], Y);
    build.join([crank, rod], HINGE, pin, Y);
    build.join([rod, piston], HINGE, wrist, Y);
    build.join([WORLD, piston], SLIDER, wrist, X);
    build
}

fn piston_at(angle: f64) -> f64 {
    0.05 * angle.sin() + (0.15_f64.powi(2) - (0.05 * angle.cos()).powi(2)).sqrt()
}

#[test]
fn a_slider_crank_follows_its_formula_and_its_motor_does_the_work() {
    each(SETTINGS, |&setting| {
        let mut build = slider_crank();
        build.joints[0].axes[3] = Some(motor(3.0 * TAU, f64::INFINITY));
        let mut rig = build.start(setting, GRAVITY);
        rig.run(20);
        let (mut work, before) = (0.0, rig.energy());
        for _ in 0..1250 {
            rig.tick(&[]);
            let crank = rig.joint(0);
            assert_near(rig.position(2).x, piston_at(crank.positions[3]), 3e-7);
            work += crank.efforts[3] * crank.rates[3] * PERIOD;
            // Closures that repeat each other build up no stress.
            assert!(rig.joint(2).load.force.norm() < 30.0);
        }
        assert_near(work, rig.energy() - before, 2e-3);
        assert_near(rig.joint(0).positions[3], 1.27 * 3.0 * TAU, 1e-3);
    });
}

#[test]
fn a_free_linkage_keeps_its_energy() {
    let mut build = slider_crank();
    build.parts[2] = build.parts[2]
        .clone()
        .moving(twist([0.5, 0.0, 0.0], [0.0; 3]));
    let mut rig = build.start(Setting::Plain, 0.0);
    let energies = rig.trace(10_000, Rig::energy);
    let [first, last] =
        [&energies[10..2000], &energies[8000..]].map(|it| greatest(it.iter().copied()));
    assert_near(last / first, 1.0, 1e-4);
}

#[test]
fn a_hanging_ladder_stays_whole_and_its_top_bears_its_weight() {
    let (mut build, mut above) = (Build::default(), [WORLD; 2]);
    for cell in 0..10 {
        let corner = |side: usize, down: usize| {
            [
                0.02 * down as f64 + 0.1 * side as f64,
                0.0,
                -0.1 * down as f64,
            ]
        };
        let rung = build.add(bar(corner(0, cell + 1), corner(1, cell + 1)));
        for (side, above) in above.iter_mut().enumerate() {
            let rail = build.add(bar(corner(side, cell), corner(side, cell + 1)));
            build.join(
                [std::mem::replace(above, rail), rail],
                BALL,
                corner(side, cell),
                X,
            );
            build.join([rail, rung], BALL, corner(side, cell + 1), X);
        }
    }
    let mut rig = build.start(Setting::Plain, GRAVITY);
    rig.judge_every = 100;
    let start = rig.energy();
    for _ in 0..2000 {
        let before = rig.momentum().linear;
        assert!(!rig.tick(&[]).report.exhausted);
        assert_near(greatest((0..40).map(|it| rig.opening(it))), 0.0, 2e-7);
        let borne = rig.joint(0).load.force + rig.joint(2).load.force + rig.model.gravity * 3.0;
        assert_close(borne, (rig.momentum().linear - before) / PERIOD, 1e-6);
        assert_near(rig.energy(), start, 2e-3);
    }
}

#[test]
fn a_scattered_linkage_is_assembled_where_it_is_told_to_start() {
    each(0..20, |&seed| {
        let (mut chance, mut model) = (
            Chance::new(seed),
            slider_crank().start(Setting::Plain, 0.0).model,
        );
        for body in &mut model.bodies {
            body.pose *= pose(chance.point(0.03), Rotation::new(chance.point(0.5)));
        }
        let start = chance.between(-1.0, 1.0);
        model.joints[0].axes[3].as_mut().unwrap().start = Some(start);
        model.assemble().unwrap();
        assert_close(
            model.bodies[2].pose.translation.vector,
            [piston_at(start), 0.0, 0.0],
            1e-9,
        );
    });
}

#[test]
fn a_loop_that_cannot_close_is_refused_with_its_gap() {
    let mut model = slider_crank().start(Setting::Plain, 0.0).model;
    model.joints[3].frames[0].translation.z += 0.3;
    let Err(Unclosed::Gap(_, gap)) = model.assemble() else {
        panic!("it closed")
    };
    assert!((0.01..0.15).contains(&gap), "{gap}");
}
