//! Tests that force does not step, whatever happens to the scene or the server.

use tangere_proto::couple_response::Response;
use tangere_proto::{DeviceState, Motion, Reason};

use super::*;

/// The most that force may change in a millisecond, in N, under a hand that is still.
const SMOOTH: f64 = 0.05;

#[test]
fn new_gains_arrive_without_a_step() {
    let mut rig = Rig::pressing();
    for (stiffness, damping) in [(2400.0, 20.0), (100.0, 0.0)] {
        rig.edit([tune(stiffness, damping)]).unwrap();
        rig.session
            .retune(HeldTool::find(&rig.mirror.catalog, "hand").unwrap());
        rig.hold(PRESSED, 1000);
        rig.assert_force(PRESSING * stiffness / 1000.0);
    }
    // The damper's own force, while it grows, is most of this.
    rig.assert_no_step_over(0.2);
}

#[test]
fn a_wall_that_vanishes_lets_the_hand_down_gently() {
    let mut rig = Rig::pressing();
    rig.edit([remove("floor")]).unwrap();
    assert!(says(&rig.hold(PRESSED, 2), Reason::SceneChanged));
    rig.hold(PRESSED, 300);
    rig.assert_force(0.0);
    rig.assert_no_step_over(SMOOTH);
}

#[test]
fn a_body_that_appears_between_the_hand_and_its_proxy_gives_no_kick() {
    let mut rig = Rig::pressing();
    let shelf = add(
        "shelf",
        Motion::Static,
        [0.1, 0.1, 0.001],
        [0.0, 0.0, -0.0025],
    );
    rig.edit([shelf]).unwrap();
    rig.hold(PRESSED, 100);
    rig.assert_no_step_over(1e-6);
    rig.edit([remove("floor")]).unwrap();
    rig.hold(PRESSED, 300);
    rig.assert_force(PRESSING - 2.0);
    rig.assert_no_step_over(SMOOTH);
}

#[test]
fn a_refused_batch_is_not_felt_at_all() {
    let [mut edited, mut untouched] = [Rig::pressing(), Rig::pressing()];
    let crossed = [part("a", [1.0; 3]), part("b", [1.0, 1.005, 1.01])];
    let batch = [
        remove("floor"),
        put("cube", [0.5; 3]),
        tune(5.0, 0.0),
        remove("cube"),
    ];
    assert!(edited.edit(batch.into_iter().chain(crossed)).is_err());
    untouched.tick();
    for rig in [&mut edited, &mut untouched] {
        rig.hold(PRESSED, 50);
    }
    assert_eq!(edited.forces, untouched.forces);
}

#[test]
fn a_tool_that_is_moved_behind_a_wall_takes_hold_afresh() {
    let mut rig = Rig::pressing();
    rig.edit([put("cube", [0.0, 0.0, -0.05])]).unwrap();
    let feedback = rig.hold(PRESSED, 10);
    assert!(feedback.state() == DeviceState::Engaging && rig.position("cube").z < -0.049);
    rig.hold(PRESSED, 1200);
    rig.assert_force(-10.0);
    // The gliding tool meets the wall at 0.1 m/s, which is ordinary contact.
    rig.assert_no_step_over(0.25);
}

#[test]
fn a_reset_and_a_pause_ramp_the_force() {
    let mut rig = Rig::pressing();
    rig.reset();
    rig.hold(PRESSED, 1200);
    rig.assert_force(PRESSING);
    rig.pause(true);
    rig.hold(PRESSED, 300);
    rig.assert_force(0.0);
    rig.reset();
    let elsewhere = [0.1, 0.0, PRESSED[2]];
    rig.hold(elsewhere, 100);
    rig.pause(false);
    rig.hold(elsewhere, 1200);
    rig.assert_force(PRESSING);
    // The glide across is felt a little, through the damper.
    rig.assert_no_step_over(2.0 * SMOOTH);
}

#[test]
fn grabbing_swapping_and_losing_a_load_make_no_step() {
    let mut rig = Rig::pressing();
    rig.edit([part("a", [0.04, 0.0, 0.2])]).unwrap();
    rig.grab("a");
    rig.hold(PRESSED, 600);
    rig.assert_force(PRESSING - 0.981);
    rig.edit([part("b", [-0.04, 0.0, 0.2])]).unwrap();
    rig.grab("b");
    rig.tick();
    rig.hold(PRESSED, 600);
    rig.edit([remove("b")]).unwrap();
    rig.hold(PRESSED, 300);
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(0.2);
    let story = rig.session.notices.iter().map(|notice| match notice {
        Response::Grabbed(it) => format!("+{}", it.body),
        Response::Released(it) => format!("-{}{}", it.body, if it.requested { "" } else { "!" }),
        other => panic!("{other:?}"),
    });
    assert_eq!(String::from_iter(story), "+a-a+b-b!");
}

#[test]
fn force_fades_while_the_physics_thread_is_stalled_and_then_returns() {
    let mut rig = Rig::pressing();
    let answers = Vec::from_iter((0..500).map(|_| rig.sample(PRESSED)));
    assert!((rig.forces[200].z - PRESSING).abs() < 0.02);
    assert!((answers[199].contact_age_seconds - 0.2).abs() < 1e-9);
    assert!(says(&answers[499], Reason::PhysicsStalled));
    rig.assert_force(0.0);
    rig.hold(PRESSED, 1200);
    rig.assert_force(PRESSING);
    rig.assert_no_step_over(SMOOTH);
}

#[test]
fn a_rollback_latches_a_fault_until_the_client_clears_it() {
    let mut rig = Rig::pressing();
    // From here on the engine's reports are doctored to tell of one rollback.
    let run = |rig: &mut Rig, ticks| {
        let doctored = |_| {
            let port = &rig.queues.ports[0].output;
            let output = port.pop().unwrap();
            port.force_push(tangere_engine::realtime::DeviceOutput {
                rollbacks: 1,
                ..output
            });
            rig.hold(PRESSED, 1)
        };
        Vec::from_iter((0..ticks).map(doctored))
    };
    let mut latched = run(&mut rig, 500);
    rig.reset();
    latched.extend(run(&mut rig, 500));
    assert!(
        latched
            .iter()
            .all(|it| it.state() == DeviceState::Fault && says(it, Reason::NotFinite))
    );
    assert!(
        rig.forces
            .drain(..)
            .skip(1)
            .all(|force| force == Vector::zeros())
    );
    rig.session.clear_fault();
    assert_eq!(run(&mut rig, 1200)[0].state(), DeviceState::Engaging);
    rig.assert_force(PRESSING);
    // The tool glides down to the floor, and meeting it at 21 mm/s is ordinary contact.
    rig.assert_no_step_over(2.0 * SMOOTH);
}
