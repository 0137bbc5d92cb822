//! Tests of the force ramp, the watchdog, pausing and faults.

use tangere_engine::haptics::{Answer, Reason, Sample, State};
use tangere_engine::math::{Pose, Twist, Vector, Wrench};

use super::rig::{Rig, Setup, assert_near, height, largest_step};

const DEPTH: f64 = -0.002;

/// At full force, pressing on the floor with 2 N.
fn pressing() -> Rig {
    let mut rig = Setup::default().build().engaged();
    assert_near(rig.hold(0.3, height(DEPTH)).wrench.force.z, 2.0, 0.01);
    rig
}

#[track_caller]
fn assert_silent(answer: Answer, state: State, reason: Reason) {
    assert_eq!((answer.wrench, answer.state), (Wrench::default(), state));
    assert!(answer.reasons.contains(reason), "{:?}", answer.reasons);
}

/// Goes on pressing, and checks that the force grows from nothing to 2 N within a second.
#[track_caller]
fn assert_ramps_back(rig: &mut Rig) {
    let answers = rig.trace(1000.0, 1.0, |_| height(DEPTH));
    assert!(answers[0].wrench.force.norm() < 0.01 && largest_step(&answers) < 0.01);
    assert_eq!(answers[0].state, State::Engaging);
    assert_eq!(answers[999].state, State::Enabled);
    assert_near(answers[999].wrench.force.z, 2.0, 0.01);
}

#[test]
fn attaching_deep_in_a_wall_gives_no_kick_and_full_force_within_a_second() {
    for setup in [Setup::default(), Setup::massive(0.1)] {
        for rate in [200.0, 1000.0, 8000.0] {
            let mut rig = setup.build();
            assert_silent(rig.wait(0.3), State::Disabled, Reason::AwaitingPose);
            let answers = rig.trace(rate, 1.0, |_| height(-0.03));
            assert_eq!(answers[0].wrench.force.norm(), 0.0);
            assert!(answers[0].reasons.contains(Reason::Ramping));
            assert!(largest_step(&answers) < 0.4, "{}", largest_step(&answers));
            let last = answers.last().unwrap();
            assert_eq!(
                (last.state, last.reasons.iter().count()),
                (State::Enabled, 0)
            );
            assert_near(last.wrench.force.z, 30.0, 0.03);
        }
    }
}

#[test]
fn a_heavy_tool_glides_to_a_distant_hand() {
    let mut rig = Setup::massive(10.0).build();
    let hand = Pose::new(Vector::new(2.0, 0.0, 0.5), Vector::z() * 3.0);
    for _ in 0..4000 {
        rig.send(1e-3, hand);
        let tool = rig.link().snapshot;
        assert!(tool.velocity.linear.norm() < 1.1 && tool.proxy.translation.x < 2.02);
    }
    let left = Twist::between(&rig.link().snapshot.proxy, &hand);
    assert!(left.linear.norm() < 1e-3 && left.angular.norm() < 1e-3);
}

#[test]
fn silence_fades_the_force_and_it_ramps_back() {
    let mut rig = pressing();
    let fading: Vec<_> = (0..300).map(|_| rig.wait(1e-3)).collect();
    assert!(largest_step(&fading) < 0.02);
    assert_silent(fading[299], State::Disabled, Reason::StalePose);
    assert_ramps_back(&mut rig);
}

#[test]
fn a_sample_that_comes_during_the_fade_picks_the_force_up_where_it_is() {
    let mut rig = pressing();
    let faded = rig.wait(0.175).wrench.force.z;
    assert_near(faded, 1.0, 0.01);
    let answer = rig.send(0.0, height(DEPTH));
    assert_near(answer.wrench.force.z, faded, 1e-6);
    assert_eq!(answer.state, State::Engaging);
}

#[test]
fn a_hand_that_moved_during_a_gap_does_not_jerk_the_tool() {
    let mut rig = pressing();
    rig.wait(0.12);
    let answers = rig.trace(1000.0, 1.0, |_| height(-0.05));
    assert!(answers[0].wrench.force.z < 2.0 && largest_step(&answers) < 0.2);
    assert_near(answers[999].wrench.force.z, 50.0, 0.05);
}

#[test]
fn slow_trackers_and_hiccups_do_not_trip_the_watchdog() {
    let mut rig = pressing();
    for interval in [1.0 / 60.0, 0.08, 1e-5, 0.05].repeat(10) {
        for answer in [rig.wait(interval), rig.send(0.0, height(DEPTH))] {
            assert_eq!(answer.state, State::Enabled);
            assert_near(answer.wrench.force.z, 2.0, 0.01);
        }
    }
}

#[test]
fn the_tool_of_a_silent_client_stops_and_is_freed() {
    let mut rig = Setup::massive(1.0).build().engaged();
    rig.trace(1000.0, 0.2, |time| height(0.01 + 0.5 * time));
    assert!(rig.wait(2.0).hand.is_some() && !rig.guard.is_abandoned(rig.now));
    assert_near(rig.link().snapshot.proxy.translation.z, 0.11, 1e-5);
    assert!(rig.wait(3.1).hand.is_none() && rig.guard.is_abandoned(rig.now));
}

#[test]
fn old_and_repeated_samples_change_nothing_and_feed_no_watchdog() {
    let mut rig = pressing();
    let mut untouched = rig.guard.clone();
    for behind in 0..300 {
        rig.wait(1e-3);
        let old = Sample {
            sequence: rig.sequence - behind % 3,
            pose: height([-1.0, f64::NAN][behind as usize % 2]),
            ..Sample::default()
        };
        assert_eq!(rig.guard.answer(rig.now, &old, &[rig.link()]), None);
    }
    assert_silent(rig.wait(0.0), State::Disabled, Reason::StalePose);
    let (next, links) = (rig.sample(height(DEPTH)), [rig.link()]);
    let expected = untouched.answer(rig.now, &next, &links);
    assert_eq!(rig.guard.answer(rig.now, &next, &links), expected);
}

#[test]
fn a_pause_fades_the_force_and_leaves_the_tool_behind() {
    let mut rig = pressing();
    rig.guard.set_paused(true);
    assert!(largest_step(&rig.trace(1000.0, 0.2, |_| height(DEPTH))) < 0.02);
    assert_silent(rig.hold(0.2, height(0.3)), State::Paused, Reason::Paused);
    assert_near(rig.link().snapshot.proxy.translation.z, 0.0, 1e-5);
    rig.guard.set_paused(false);
    assert_silent(rig.wait(0.0), State::Disabled, Reason::AwaitingPose);
    assert_ramps_back(&mut rig);
}

#[test]
fn a_fault_lasts_until_it_is_cleared() {
    let causes: [fn(&mut Rig); 3] = [
        |rig| rig.guard.fault(),
        |rig| _ = rig.send(1e-3, height(f64::NAN)),
        |rig| {
            let (sample, mut link) = (rig.sample(height(DEPTH)), rig.link());
            link.gains.stiffness = f64::INFINITY;
            rig.guard.answer(rig.now, &sample, &[link]);
        },
    ];
    for cause in causes {
        let mut rig = pressing();
        cause(&mut rig);
        for answer in [rig.wait(0.0), rig.hold(0.2, height(DEPTH))] {
            assert_silent(answer, State::Fault, Reason::NotFinite);
            assert_eq!(answer.hand, None);
        }
        rig.guard.clear_fault();
        assert_ramps_back(&mut rig);
    }
}

#[test]
fn shutting_down_ends_force_at_once_and_for_good() {
    let mut rig = pressing();
    rig.guard.shut_down();
    assert_silent(rig.wait(0.0), State::Disabled, Reason::ShuttingDown);
    rig.guard.clear_fault();
    assert_silent(
        rig.hold(1.0, height(DEPTH)),
        State::Disabled,
        Reason::ShuttingDown,
    );
}
