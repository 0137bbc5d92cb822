//! An oscillation ends by itself, and nothing that a hand does on purpose is taken for one.

use std::f64::consts::TAU;

use tangere_engine::haptics::fixtures::{Effect, Vibration};
use tangere_engine::test_support::each;
use tangere_proto::couple_response::Response;
use tangere_proto::{DeviceState, Reason};

use super::super::*;
use super::case::{Case, Tool, between};
use super::run::Run;

fn explanation(run: &mut Run) -> String {
    let told = run
        .rig
        .session
        .notices
        .drain(..)
        .rev()
        .find_map(|notice| match notice {
            Response::Retuned(it) => Some(it.explanation),
            _ => None,
        });
    told.unwrap()
}

#[test]
fn a_delay_that_is_not_reported_is_found_from_the_motion() {
    for milliseconds in [8, 20, 50, 100, 200] {
        let delay = f64::from(milliseconds) * 1e-3;
        let mut run = Run::new(Case {
            delay,
            reported: false,
            ..Case::lightest()
        });
        run.lean();
        run.pass(1.0 + 15.0 * delay, Vector::zeros());
        assert!(run.tripped, "at {milliseconds} ms");
        let found = run.rig.session.retuned().round_trip_seconds;
        assert!(
            (0.7 * delay..1.5 * delay).contains(&found),
            "{found} s for {delay}"
        );
        assert!(run.time_to_rest().unwrap() < 2.0 && run.mean_force() > 0.01);
        assert!(explanation(&mut run).contains("oscillated"));

        // The gains stay low until the client says that the cause is gone.
        run.case.delay = 1e-3;
        run.pass(3.0, Vector::zeros());
        let soft = run.mean_force();
        run.rig.session.clear_fault();
        run.pass(2.5, Vector::zeros());
        assert!(run.mean_force() > 1.05 * soft && explanation(&mut run).is_empty());
    }
}

#[test]
fn a_wall_that_is_too_stiff_or_an_arm_lighter_than_assumed_stops_buzzing() {
    let mut featherweight = Case::lightest();
    let axis = &mut featherweight.model.linear;
    (axis.mass, axis.hand_mass, axis.damping) = (0.003, 0.001, 0.05);
    let stiff = |stiffness| Case {
        stiffness: Some(stiffness),
        ..Case::lightest()
    };
    for case in [stiff(6000.0), stiff(30_000.0), featherweight] {
        let mut run = Run::new(case);
        run.lean();
        run.pass(8.0, Vector::zeros());
        assert!(run.tripped && run.time_to_rest() == Some(0.5), "{case:?}");
        assert!(run.mean_force() > 1.0, "{case:?}");
    }
}

#[test]
fn tapping_and_shaking_on_purpose_are_left_alone() {
    each(0..120, |&seed| {
        let mut random = fastrand::Rng::with_seed(2000 + seed);
        let mut run = Run::new(Case {
            reported: true,
            ..Case::any(&mut random)
        });
        let (hertz, reach) = (
            between(&mut random, 1.0, 10.0),
            between(&mut random, 0.001, 0.03),
        );
        // Against the wall, in and out of it, or in free space.
        let middle = [-reach, 0.0, 0.7 * reach, 0.08][random.usize(..4)];
        run.pass(0.5, Vector::z() * (middle - run.aim.z) * 2.0);
        let period = run.case.period;
        for step in 0..(2.5 / period) as u32 {
            let phase = TAU * hertz * f64::from(step) * period;
            run.step(Vector::z() * reach * TAU * hertz * phase.cos());
        }
        assert!(
            !run.tripped,
            "{hertz} Hz, {reach} m about {middle}: {:?}",
            run.case
        );
    });
}

#[test]
fn a_scripted_hand_that_no_force_moves_is_left_alone() {
    let waves: [fn(f64) -> f64; 4] = [
        |cycles| (TAU * cycles).sin(),
        |cycles| 4.0 * (cycles.fract() - 0.5).abs() - 1.0,
        |cycles| 1.0 - 2.0 * (TAU * cycles).sin().max(0.0),
        |cycles| 2.0 * (TAU / 2.0 * cycles).sin().abs() - 1.0,
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for wave in waves.repeat(15) {
        let tool = [Tool::Massless, Tool::Ball(between(&mut random, 0.01, 5.0))][random.usize(..2)];
        let case = Case {
            tool,
            ..Case::lightest()
        };
        let (hertz, reach) = (
            between(&mut random, 1.0, 12.0),
            between(&mut random, 0.001, 0.03),
        );
        let middle = [-2.0 * reach, 0.0, 0.7 * reach, 0.08][random.usize(..4)];
        let mut rig = Rig::declaring(&case.scene(), &case.attach());
        for step in 0..3500 {
            let z = middle + reach * wave(hertz * f64::from(step) * PERIOD);
            let feedback = rig.hold([0.0, 0.0, z], 1);
            let is_sound =
                !says(&feedback, Reason::Oscillation) && feedback.state() != DeviceState::Fault;
            assert!(
                is_sound,
                "{hertz} Hz, {reach} m about {middle} with {tool:?}"
            );
        }
    }
}

#[test]
fn a_machine_that_shakes_the_hand_is_left_alone() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..30 {
        let mut run = Run::new(Case {
            corner: 180.0,
            ..Case::local(&mut random)
        });
        run.lean();
        let (hertz, force) = (
            between(&mut random, 3.0, 100.0),
            between(&mut random, 0.3, 3.0),
        );
        let shaker = Vibration {
            region: None,
            amplitude: force,
            frequency: hertz,
            direction: Vector::z(),
        };
        run.rig
            .session
            .set_fixtures(&[Arc::new(Effect::Vibration(shaker))]);
        run.pass(2.5, Vector::zeros());
        assert!(!run.tripped, "{force} N at {hertz} Hz: {:?}", run.case);
    }
    for _ in 0..30 {
        let hertz = between(&mut random, 3.0, 30.0);
        let mut run = Run::new(Case {
            corner: 180.0,
            cam: Some(hertz),
            ..Case::local(&mut random)
        });
        run.lean();
        run.pass(2.5, Vector::zeros());
        assert!(
            !run.tripped && run.mean_force() > 0.5,
            "{hertz} Hz: {:?}",
            run.case
        );
    }
}

#[test]
fn small_taps_palpation_and_shaking_may_go_on_for_long_on_a_link_that_is_not_timed() {
    let motions = [
        (5.0, 0.005, 0.003, Tool::Massless),
        (2.0, 0.0025, -0.005, Tool::Massless),
        (4.0, 0.0035, 0.08, Tool::Ball(1.0)),
    ];
    for (hertz, reach, middle, tool) in motions {
        let case = Case {
            tool,
            ..Case::lightest()
        };
        let mut rig = Rig::declaring(&case.scene(), &case.attach());
        for step in 0..18_000 {
            let z = middle + reach * (TAU * hertz * f64::from(step) * PERIOD).sin();
            assert!(
                !says(&rig.hold([0.0, 0.0, z], 1), Reason::Oscillation),
                "{hertz} Hz"
            );
        }
    }
}
