//! Tests that mechanisms thrown about a closed box never gain energy.

use super::*;

const KINDS: [&[usize]; 7] = [&[], HINGE, SLIDER, &[0, 3], BALL, &[1, 2, 3], &[3, 4]];

/// What a mechanism has besides a chain of joints.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Extra {
    Nothing,
    Limits,
    Loop,
    Gear,
}

/// Three blocks in a row, inside a box.
fn caged(chance: &mut Chance, free: &[usize], extra: Extra, surface: [f64; 2]) -> Build {
    let mut build = Build::default();
    let velocity = twist((chance.direction() * 3.5).into(), [0.0; 3]);
    for link in 0..3 {
        let x = 0.1 * f64::from(link) - 0.1;
        let part = block([0.08, 0.04, 0.02]).loose(chance.scale(0.03, 0.3));
        let part = part.placed(at(x, 0.0, 0.0) * turned(X, chance.scale(5.0, 90.0)));
        let part = build.add(part.moving(velocity).bouncy(surface[0]).rough(surface[1]));
        if link > 0 {
            let ends = [part.map(|it| it - 1), part];
            let joint = build.join(ends, free, [x - 0.05, 0.0, 0.0], chance.direction().into());
            joint.collides = true;
            for (axis, freedom) in joint.axes.iter_mut().enumerate() {
                if let Some(freedom) = freedom.as_mut().filter(|_| extra == Extra::Limits) {
                    freedom.limits = if axis < 3 { [-0.01, 0.01] } else { [-0.3, 0.3] };
                }
            }
        }
    }
    if extra == Extra::Loop {
        build.join([Some(0), Some(2)], BALL, [0.0, 0.03, 0.0], X);
    }
    if let (Extra::Gear, Some(&axis)) = (extra, free.first()) {
        build.joints[1].axes[axis].as_mut().unwrap().gearing = Some(Gearing {
            joint: JointId(0),
            axis,
            ratio: -2.0,
            offset: 0.0,
        });
    }
    build.add(block([0.4; 3]).bouncy(1.0).rough(surface[1]));
    build
}

/// Energy above that of lying on the floor, as a share of the first: the median of each 25 ticks.
fn energies(build: &Build, gravity: f64, ticks: usize) -> Vec<f64> {
    let mut rig = build.start(Setting::Plain, gravity);
    rig.judge_every = 50;
    let mass: f64 = build.parts[..3].iter().map(|it| it.model.mass.mass).sum();
    let energy = |rig: &Rig| {
        // Velocities are half a tick older than heights.
        let falling = rig.momentum().linear.dot(&rig.model.gravity);
        rig.energy() + falling * PERIOD / 2.0 + mass * gravity * 0.2
    };
    let start = energy(&rig);
    let mut energies = rig.trace(ticks, |rig| energy(rig) / start);
    let medians = energies.chunks_mut(25).map(|part| {
        part.sort_by(f64::total_cmp);
        part[part.len() / 2]
    });
    medians.collect()
}

#[test]
fn no_joint_limit_loop_or_gear_gains_energy_at_any_restitution_or_friction() {
    let extras = [Extra::Nothing, Extra::Limits, Extra::Loop, Extra::Gear];
    each(0..84, |&seed| {
        let (free, extra) = (KINDS[seed % 7], extras[seed / 7 % 4]);
        let mut chance = Chance::new(seed as u64);
        let surface = match seed / 28 {
            0 => [1.0, 0.0],
            1 => [chance.scale(0.5, 1.0), chance.scale(0.1, 1.5)],
            _ => [chance.scale(0.05, 1.0), f64::from(chance.0.bool())],
        };
        let gravity = GRAVITY * f64::from(chance.0.bool());
        let mut least = 1.0_f64;
        for energy in energies(&caged(&mut chance, free, extra, surface), gravity, 1000) {
            assert!(
                energy < 1.011 && energy < least + 0.02,
                "{energy} after {least}"
            );
            least = least.min(energy);
        }
    });
}

#[test]
fn elastic_bounces_keep_the_energy_of_welded_hinged_and_sliding_blocks() {
    each(0..9, |&seed| {
        let free = KINDS[seed as usize % 3];
        let build = caged(&mut Chance::new(seed), free, Extra::Nothing, [1.0, 0.0]);
        let energies = energies(&build, 0.0, 1000);
        let kept = energies[energies.len() - 1];
        assert!(kept > if free.is_empty() { 0.99 } else { 0.9 }, "{kept}");
    });
}

#[test]
fn welded_balls_that_land_flat_rebound_by_their_restitution() {
    each([0.3, 0.7, 1.0], |&restitution| {
        let mut build = Build::default();
        let falling = twist([0.0, 0.0, -2.0], [0.0; 3]);
        let ends = [-0.05, 0.05].map(|x| {
            let part = ball(0.01).loose(0.1).placed(at(x, 0.0, 0.05));
            build.add(part.moving(falling).bouncy(restitution))
        });
        build.join(ends, &[], [0.0; 3], X);
        build.add(floor().bouncy(1.0));
        let risen = build.start(Setting::Plain, 0.0).after(40).state.velocity;
        assert_near(risen.linear.z, 2.0 * restitution, 2e-3);
    });
}
