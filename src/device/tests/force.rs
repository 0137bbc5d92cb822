//! Tests of the force that a scripted hand is sent.

use tangere_engine::haptics::{Answer, Guard, Link, Order, Reason, RequestedGains, Sample};
use tangere_engine::math::{Pose, Twist, Vector, is_finite};
use tangere_engine::test_support::heap_calls;

use super::rig::{Setup, assert_near, height, largest_step};

fn any_is_damped(answers: &[Answer]) -> bool {
    (answers.iter()).any(|answer| answer.reasons.contains(Reason::PassivityDamping))
}

#[test]
fn a_first_order_tool_has_no_drag_in_free_space_or_along_a_wall() {
    let mut random = fastrand::Rng::with_seed(1);
    for (z, pressure) in [(0.05, 0.0), (-0.002, 2.0)] {
        let mut setup = Setup::default();
        setup.requested.damping = Some(20.0);
        let mut rig = setup.build().engaged();
        rig.hold(0.5, height(z));
        let start = rig.now;
        for _ in 0..1000 {
            let interval = 0.003 * random.f64().powi(3);
            let time = rig.now + interval - start;
            let place = Vector::new(0.1 * (5.0 * time).sin(), 0.3 * time, z);
            let wrench = rig
                .send(interval, Pose::new(place, Vector::z() * time))
                .wrench;
            assert_near((wrench.force - Vector::z() * pressure).norm(), 0.0, 0.01);
            assert_near(wrench.torque.norm(), 0.0, 1e-3);
        }
    }
}

#[test]
fn a_wall_damps_as_the_scene_says_but_never_pulls() {
    let mut setup = Setup::default();
    setup.requested.damping = Some(50.0);
    let mut rig = setup.build().engaged();
    let pressed = rig.trace(1000.0, 0.4, |time| height(0.01 - 0.05 * time));
    assert_near(
        pressed[399].wrench.force.z,
        1000.0 * 0.01 + 50.0 * 0.05,
        0.02,
    );
    let left = rig.trace(1000.0, 0.05, |time| height(-0.01 + 0.5 * time));
    assert!(left.iter().all(|answer| answer.wrench.force.z > -1e-9));
}

#[test]
fn limits_keep_the_direction_and_are_reported() {
    let tilted = Pose::new(Vector::z() * -0.01, Vector::new(0.0, 0.2, 0.5));
    let felt = |max_force, max_torque| {
        let mut setup = Setup {
            half_length: 0.05,
            ..Setup::default()
        };
        (setup.requested.max_force, setup.requested.max_torque) =
            (Some(max_force), Some(max_torque));
        setup.build().engaged().hold(0.5, tilted)
    };
    let reasons = |answer: Answer| answer.reasons.iter().collect::<Vec<_>>();
    let (full, limited, force_only) = (felt(1e3, 1e3), felt(3.3, 0.1), felt(1e3, 0.0));
    assert_eq!(reasons(full), []);
    assert_eq!(reasons(limited), [Reason::ForceLimit, Reason::TorqueLimit]);
    assert!((limited.wrench.force - full.wrench.force.normalize() * 3.3).norm() < 1e-9);
    assert!((limited.wrench.torque - full.wrench.torque.normalize() * 0.1).norm() < 1e-9);
    assert_eq!(reasons(force_only), []);
    assert_eq!(force_only.wrench.force, full.wrench.force);
    assert_eq!(force_only.wrench.torque.norm(), 0.0);
}

#[test]
fn tools_from_a_gram_to_ten_kilograms_settle_at_default_damping() {
    for mass in [0.001, 0.1, 10.0] {
        let mut rig = Setup::massive(mass).build().engaged();
        let aim = Pose::new(Vector::new(0.02, 0.0, -0.002), Vector::z() * 0.5);
        let wrench = rig.hold(1.5, aim).wrench;
        assert_near((wrench.force - Vector::z() * 2.0).norm(), 0.0, 0.01);
        assert_near(wrench.torque.norm(), 0.0, 1e-4);
    }
}

#[test]
fn work_done_by_weight_is_not_taken_for_instability() {
    let setup = Setup {
        gravity: 9.81,
        start: 0.5,
        ..Setup::massive(1.0)
    };
    let mut rig = setup.build().engaged();
    // The tool gives the hand 3 J on the way down.
    let lowered = rig.trace(1000.0, 1.5, |time| height(0.5 - 0.2 * time));
    assert!(!any_is_damped(&lowered));
    // This rig gives each tick a pose that is 0.55 ms old as it stands, so the tool trails by that much.
    let drag = 1000.0 * 0.2 * 0.55e-3;
    assert_near(lowered[1499].wrench.force.z, -9.81 + drag, 0.01);
}

#[test]
fn work_done_by_a_moving_obstacle_is_not_taken_for_instability() {
    for setup in [Setup::default(), Setup::massive(0.1)] {
        let setup = Setup {
            floor_speed: 0.1,
            start: 0.11,
            ..setup
        };
        let mut rig = setup.build().engaged();
        // The floor arrives after 0.1 s, and the hand yields at half its speed.
        let pushed = rig.trace(1000.0, 1.1, |time| {
            height(0.11 + 0.05 * (time - 0.1).max(0.0))
        });
        assert!(!any_is_damped(&pushed));
        assert_near(pushed[1099].wrench.force.z, 50.2, 0.2);
    }
}

#[test]
fn a_scripted_hand_has_full_force_at_once_and_a_jump_leaves_no_trace() {
    for stiffness in [1e3, 1e5] {
        let mut setup = Setup::default();
        (setup.requested.stiffness, setup.requested.max_force) = (Some(stiffness), Some(1e6));
        let mut rig = setup.build();
        rig.guard = Guard::scripted(rig.tuning.limits);
        rig.send(0.0, height(0.01));
        let jumped = rig.hold(0.02, height(-0.1));
        assert_near(jumped.wrench.force.z / stiffness, 0.1, 1e-3);
        let slid = rig.trace(1000.0, 0.1, |time| Pose::translation(time, 0.0, -0.1));
        for answer in slid.iter().chain([&rig.wait(1.0)]) {
            assert_near(
                (answer.wrench.force / stiffness - Vector::z() * 0.1).norm(),
                0.0,
                1e-4,
            );
        }
    }
}

#[test]
fn a_second_grip_adds_its_lever_and_comes_and_goes_without_a_jolt() {
    let mut rig = Setup::default().build().engaged();
    // Another world holds the grabbed body: 0.1 m to the side, and pressed 5 mm into its floor.
    let mut other = Setup::default().build().engaged();
    other.hold(0.1, Pose::translation(0.1, 0.0, -0.005));
    let grab = Link {
        slot: 7,
        offset: Pose::translation(0.1, 0.0, -0.015),
        ..other.link()
    };
    let mut answers = Vec::new();
    for step in 0..600 {
        rig.wait(1e-3);
        let (sample, links) = (rig.sample(height(0.01)), [rig.link(), grab]);
        let held = if (1..300).contains(&step) { 2 } else { 1 };
        answers.extend(rig.guard.answer(rig.now, &sample, &links[..held]));
    }
    assert_near(answers[299].wrench.force.z, 5.0, 0.01);
    assert_near(answers[299].wrench.torque.y, -0.5, 0.001);
    assert_near(answers[599].wrench.force.norm(), 0.0, 1e-9);
    assert!(largest_step(&answers) < 0.06 && !any_is_damped(&answers));
}

#[test]
fn answering_a_sample_never_allocates() {
    let mut rig = Setup::massive(0.1).build();
    let mut force = 0.0;
    let calls = heap_calls(|| {
        for _ in 0..1500 {
            force = rig.send(1e-3, height(-0.002)).wrench.force.z;
        }
    });
    assert_eq!(calls, 0);
    assert_near(force, 2.0, 0.01);
}

#[test]
fn malformed_input_gives_a_finite_force_within_the_limits() {
    let senseless = [
        f64::NAN,
        f64::INFINITY,
        -f64::MAX,
        1e300,
        1e154,
        -1e9,
        5e-324,
        0.0,
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for order in [Order::First, Order::Second] {
        let setup = Setup {
            order,
            requested: RequestedGains::default(),
            ..Setup::default()
        };
        let mut rig = setup.build().engaged();
        rig.hold(0.1, height(-0.005));
        let (sound, limits, mut felt) = (rig.guard.clone(), rig.tuning.limits, 0);
        for step in 0..20_000 {
            let mut spoilt = |value: f64| match random.u8(..30) {
                0 => senseless[random.usize(..senseless.len())],
                _ => value,
            };
            match step % 20 {
                0 => rig.guard = sound.clone(),
                _ => rig.guard.clear_fault(),
            }
            let now = spoilt(rig.now + f64::from(step % 20) * 1e-3);
            let velocity = Twist {
                linear: Vector::z() * spoilt(0.0),
                angular: Vector::x() * spoilt(0.0),
            };
            let mut sample = Sample {
                velocity: (step % 3 == 0).then_some(velocity),
                time: Some(spoilt(now)),
                ..rig.sample(height(spoilt(-0.005)))
            };
            sample.pose.rotation.as_mut_unchecked().i = spoilt(0.0);
            let mut link = rig.link();
            link.elapsed = spoilt(link.elapsed);
            link.snapshot.proxy.translation.x = spoilt(0.0);
            let answered = rig.guard.answer(now, &sample, &[link]).unwrap();
            for Answer { wrench, hand, .. } in [answered, rig.guard.poll(spoilt(now))] {
                assert!(wrench.force.norm() <= limits.max_force * (1.0 + 1e-12));
                assert!(wrench.torque.norm() <= limits.max_torque * (1.0 + 1e-12));
                assert!(hand.is_none_or(|hand| is_finite(&hand.pose)));
                felt += u32::from(wrench.force.norm() > 1.0);
            }
        }
        assert!(felt > 5000, "only {felt} answers had any force to check");
    }
}
