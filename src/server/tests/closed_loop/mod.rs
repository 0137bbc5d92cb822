//! Closed-loop tests of simulated arms against a session and the real world, at default gains.

mod case;
mod oscillation;
mod run;
mod ways_in;

use case::{Case, RUN_UP, Tool, between};
use run::Run;
use ways_in::WayIn;

use super::*;
use crate::device::ArmModel;

/// The worst that a set of arms met.
#[derive(Debug, Default)]
struct Worst {
    rebound: f64,
    gained: f64,
    step: f64,
    /// With a delay that is not reported: the arms, those that oscillated, and the most energy that
    /// one gained from its first tap.
    unreported: (u32, u32, f64),
    /// The most that one gained from a tap once its delay had been found.
    gained_after: f64,
}

/// Each arm taps the wall, leans on it, and has its force begin again in one of the ways.
fn try_arms(seeds: std::ops::Range<u64>) {
    let (mut worst, mut failures) = (Worst::default(), Vec::new());
    for seed in seeds {
        let case = Case::any(&mut fastrand::Rng::with_seed(seed));
        let way = WayIn::ALL[seed as usize % WayIn::ALL.len()];
        let mut run = Run::new(case);
        let mut check = |holds: bool, what: &str| {
            if !holds {
                failures.push(format!("{seed}: {what}, {way:?}, {case:?}"));
            }
        };
        let rebound = run.tap();
        run.lean();
        check(run.time_to_rest().is_some(), "never rests");
        check(!run.buzzes(), "buzzes");
        check(run.mean_force() > 0.005, "has no force");
        if case.reported {
            check(rebound < 1.0, &format!("rebound {rebound}"));
            check(run.gained < 1e-4, &format!("gains {} J", run.gained));
            (worst.rebound, worst.gained) =
                (worst.rebound.max(rebound), worst.gained.max(run.gained));
        } else {
            // Nothing can be known of such a delay until the handle has answered a force.
            let (arms, tripped, gained) = worst.unreported;
            worst.unreported = (
                arms + 1,
                tripped + u32::from(run.tripped),
                gained.max(run.gained),
            );
        }
        if !case.reported && run.rig.session.retuned().round_trip_seconds > 1e-3 {
            run.withdraw();
            run.tap();
            run.lean();
            check(run.gained < 1e-4, &format!("then gains {} J", run.gained));

            worst.gained_after = worst.gained_after.max(run.gained);
        }
        way.prepare(&mut run);
        run.pass(1.4, Vector::zeros());
        check(run.time_to_rest().is_some(), "never rests again");
        check(!(case.reported && run.tripped), "is said to oscillate");
        check(!run.buzzes(), "buzzes afterwards");
        check(run.step < 0.5, &format!("step of {} N", run.step));
        worst.step = worst.step.max(run.step);
    }
    println!("{worst:?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

// A thousand arms, in two halves so that two cores share them.
#[test]
fn the_first_500_arms_gain_no_energy_never_buzz_and_get_no_step() {
    try_arms(0..500);
}

#[test]
fn the_second_500_arms_gain_no_energy_never_buzz_and_get_no_step() {
    try_arms(500..1000);
}

#[test]
fn a_tap_on_a_local_link_loses_a_tenth_of_its_speed() {
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..250 {
        let mut case = Case::lightest();
        let (axis, mut between) = (&mut case.model.linear, |low, high| {
            between(&mut random, low, high)
        });
        (axis.mass, axis.damping) = (between(0.05, 1.0), between(0.5, 5.0));
        (axis.hand_stiffness, axis.hand_damping) = (between(50.0, 600.0), between(1.0, 6.0));
        (axis.hand_mass, case.encoder_step) = (between(0.01, 1.0), between(1e-5, 5e-5));
        (case.declared, case.corner) = (index % 5 > 0, [180.0, 90.0, 45.0][index % 3]);
        if index % 7 > 0 {
            case.tool = Tool::Ball(between(0.001, 10.0));
        }
        let rebound = Run::new(case).tap();
        assert!(rebound <= 0.9, "{rebound}: {case:?}");
    }
}

#[test]
fn a_tool_with_mass_does_not_drag_in_free_space_at_any_rate() {
    for (rate, most) in [(1000.0, 0.003), (250.0, 0.01), (90.0, 0.01), (60.0, 0.01)] {
        let mut model = ArmModel::default();
        model.linear.encoder_step = 0.0;
        let mut run = Run::new(Case {
            model,
            encoder_step: 1e-9,
            period: 1.0 / rate,
            tool: Tool::Ball(0.1),
            ..Case::lightest()
        });
        run.pass(1.5, Vector::z() * 0.2);
        // Following the stale pose would cost 580 N/m × 0.2 m/s × its age: 64 mN even at 1 kHz.
        let drag = run.rig.forces.last().unwrap().norm();
        assert!(
            drag < most && run.position().z > RUN_UP + 0.29,
            "{drag} N at {rate} Hz"
        );
    }
}
