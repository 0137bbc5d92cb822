//! Tests that joints neither gain nor lose energy.

use std::f64::consts::TAU;

use super::*;

/// The change in mean energy from the first fifth of a run to the last, which hides the ripple
/// that comes of velocities being half a tick old.
fn drift(rig: &mut Rig, ticks: usize) -> f64 {
    let energy = |rig: &Rig| {
        let falling = rig.momentum().linear.dot(&rig.model.gravity);
        rig.energy() + falling * PERIOD / 2.0
    };
    let energies = rig.trace(ticks, energy);
    let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
    mean(&energies[ticks - ticks / 5..]) - mean(&energies[..ticks / 5])
}

#[test]
fn a_pendulum_has_the_period_of_the_elliptic_integral_and_keeps_its_height() {
    each(SETTINGS, |&setting| {
        let build = Build::single(bar([0.0; 3], [0.3, 0.0, 0.0]), HINGE, Y, Freedom::default());
        let mut rig = build.start(setting, GRAVITY);
        let path = rig.trace(10_000, |rig| rig.position(0));
        let gyration = (0.28_f64.powi(2) + 0.004_f64.powi(2)) / 12.0 + 0.15 * 0.15;
        let expected = 4.0 * (gyration / (GRAVITY * 0.15)).sqrt() * 1.854_074_677_3;
        assert_near(
            period(&Vec::from_iter(path.iter().map(|it| it.x))),
            expected,
            2e-5,
        );
        assert_near(greatest(path[9000..].iter().map(|it| it.z)), 0.0, 1e-5);
        assert_near(
            greatest(path.iter().map(|it| (it.norm() - 0.15).abs())),
            0.0,
            1e-7,
        );
    });
}

#[test]
fn a_lopsided_rotor_keeps_its_speed() {
    each([3.0, 30.0, 300.0], |&speed| {
        let rotor = block([0.1, 0.04, 0.01])
            .loose(0.3)
            .placed(at(0.02, 0.0, 0.0) * turned([1.0, 2.0, 0.5], 40.0));
        let rotor = rotor.moving(twist([0.0, 0.02 * speed, 0.0], [0.0, 0.0, speed]));
        let mut rig = Build::single(rotor, HINGE, Z, Freedom::default()).start(Setting::Plain, 0.0);
        let angles = rig.trace(3000, |rig| rig.joint(0).positions[3]);
        assert_near(
            (angles[2999] - angles[2499]) / (angles[1000] - angles[500]),
            1.0,
            1e-4,
        );
        assert_near(angles[2999], 3.0 * speed, 0.03 * speed);
    });
}

#[test]
fn random_trees_of_every_kind_of_joint_keep_their_energy_and_their_momentum() {
    const KINDS: [&[usize]; 8] = [
        &[],
        HINGE,
        SLIDER,
        &[0, 3],
        BALL,
        &[1, 2, 3],
        &[3, 4],
        &[0, 4, 5],
    ];
    each(0..24, |&seed| {
        let (mut chance, mut build) = (Chance::new(seed), Build::default());
        let floats = seed % 2 == 0;
        for link in 0..5 {
            let place = at(0.0, 0.1 * link as f64, 0.0) * chance.pose(0.03);
            let part = block([0.06, 0.03, 0.02])
                .loose(chance.scale(0.05, 2.0))
                .placed(place);
            let part =
                build.add(part.moving(twist(chance.point(0.3).into(), chance.point(4.0).into())));
            let anchor = (place.translation.vector + chance.point(0.05)).into();
            if link > 0 {
                let ends = [Some(chance.0.usize(..link)), part];
                let ends = if chance.0.bool() {
                    ends
                } else {
                    [ends[1], ends[0]]
                };
                let free = KINDS[chance.0.usize(..if floats { 8 } else { 7 })];
                let free = if floats || free.iter().all(|&axis| axis >= 3) {
                    free
                } else {
                    HINGE
                };
                build.join(ends, free, anchor, chance.direction().into());
            } else if !floats {
                build.join([WORLD, part], BALL, anchor, X);
            }
        }
        let mut rig = build.start(Setting::Plain, if floats { 0.0 } else { GRAVITY });
        rig.pass_through_each_other();
        rig.tick(&[]);
        let (before, mass) = (
            rig.momentum(),
            rig.model.bodies.iter().map(|it| it.mass.mass).sum::<f64>(),
        );
        let scale = if floats {
            rig.energy()
        } else {
            mass * GRAVITY * 0.2
        };
        // Under gravity, light links are whipped round at up to 200 rad/s.
        assert_near(
            drift(&mut rig, 2000) / scale,
            0.0,
            if floats { 1e-3 } else { 3e-3 },
        );
        if floats {
            let after = rig.momentum();
            assert_close(after.linear, before.linear, 1e-9);
            assert_close(after.angular, before.angular, 1e-4 * before.angular.norm());
        }
    });
}

#[test]
fn a_spring_keeps_its_swing_and_a_damper_takes_it_at_the_right_rate() {
    each([0.0, 0.05], |&damping| {
        let spring = Freedom {
            stiffness: 40.0,
            rest: 0.01,
            damping,
            ..Freedom::default()
        };
        let mut rig =
            Build::single(cube().loose(0.1), SLIDER, X, spring).start(Setting::Plain, GRAVITY);
        let path = rig.trace(4000, |rig| rig.position(0).x - 0.01);
        assert_near(period(&path), TAU / 20.0, 1e-4);
        let crest = 12.0 * TAU / 20.0;
        let expected = 0.01 * (-damping / 0.2 * crest).exp();
        assert_near(
            greatest(path[3700..3850].iter().map(|it| -it)),
            expected,
            1e-5,
        );
    });
}

#[test]
fn a_light_chain_bears_a_load_ten_thousand_times_its_own() {
    let mut build = Build::default();
    let mut last = WORLD;
    for link in 0..10 {
        let [top, bottom] = [link, link + 1].map(|it| [0.0, 0.0, -0.04 * f64::from(it)]);
        let part = bar(top, bottom).loose(if link < 9 { 0.001 } else { 90.0 });
        let part = build.add(part.moving(twist([0.2, 0.0, 0.0], [0.0; 3])));
        build.join([last, part], BALL, top, X);
        last = part;
    }
    let mut rig = build.start(Setting::Plain, GRAVITY);
    let start = rig.energy();
    let worst = greatest(rig.trace(2000, |rig| greatest((0..10).map(|it| rig.opening(it)))));
    assert_near(worst, 0.0, 3e-7);
    assert_near(rig.energy(), start, 0.05);
    assert_near(rig.joint(0).load.force.z, 90.0 * GRAVITY, 30.0);
}

#[test]
fn a_pendulum_rebounds_from_a_wall_by_its_restitution() {
    let arm = ball(0.01).loose(0.1).bouncy(0.5).placed(at(0.2, 0.0, 0.0));
    let mut build = Build::single(arm, HINGE, Y, Freedom::default());
    build.add(
        block([0.02, 0.1, 0.1])
            .bouncy(1.0)
            .placed(at(-0.02, 0.0, -0.2)),
    );
    let heights = build
        .start(Setting::Plain, GRAVITY)
        .trace(700, |rig| rig.position(0).z);
    assert_near(greatest(heights[300..].iter().copied()), -0.15, 1e-3);
}
