//! Tests of stalls, outages and reconnection, and of what the driver is told of them.

use tangere_proto::DeviceState;

use super::*;

#[test]
fn a_stall_of_300_ms_changes_no_force_at_all() {
    for round_trip in ROUND_TRIPS {
        let forces = [0.0, 0.3].map(|stall| {
            let mut trial = Trial::pressing(&scene(&slab("static")), FIRM, steady(round_trip));
            trial.simulation.stall(stall);
            let (mut forces, mut stalest) = (Vec::new(), 0.0_f64);
            trial.watch(Vector::new(0.1, 0.0, -0.008), 1.0, |it, _| {
                forces.push(it.force());
                stalest = stalest.max(it.status().staleness_seconds);
            });
            assert_near(stalest, stall + 0.01, 0.02 + round_trip / 8.0);
            forces
        });
        assert!(forces[0] == forces[1], "{round_trip}");
    }
}

#[test]
fn an_outage_fades_out_says_why_and_ramps_back() {
    for (round_trip, reconnects) in [(0.02, false), (0.2, false), (0.02, true), (0.2, true)] {
        let mut trial = Trial::pressing(&scene(&slab("static")), FIRM, steady(round_trip));
        trial.simulation.stall(1.0);
        trial.rest(0.7);
        assert!(trial.force().norm() == 0.0 && trial.says(Reason::ServerUnreachable));
        assert_eq!(trial.feedback.state(), DeviceState::Paused);
        if reconnects {
            trial.simulation.reconnect();
        }
        trial.rest(2.5);
        assert_eq!(trial.feedback.state(), DeviceState::Enabled);
        assert_near(trial.force().z, 2.0, 0.1);
        println!("force step in an outage: {}", trial.steepest);
        assert!(trial.steepest <= 0.5);
        trial.assert_agreed("cube", 1e-4);
    }
}

#[test]
fn a_tool_that_was_taken_meanwhile_gives_no_force_until_it_is_free_again() {
    let mut trial = Trial::pressing(&scene(&slab("static")), RIGID, steady(0.05));
    assert!(trial.simulation.neighbour("hand").is_err());
    trial.simulation.reconnect();
    let mut other = trial.simulation.neighbour("hand").unwrap();
    for _ in 0..1000 {
        other.go(&trial.simulation, up(0.05).into());
        trial.rest(PERIOD);
    }
    assert!(trial.force().norm() == 0.0 && trial.says(Reason::SeatRefused));
    drop(other);
    // The server's tool glides back, and is not snatched.
    let mut last = trial.positions("cube")[0];
    trial.watch(trial.aim, 1.5, |it, _| {
        let before = std::mem::replace(&mut last, it.positions("cube")[0]);
        assert!((last - before).norm() < 0.001, "from {before} to {last}");
    });
    assert_near(trial.force().z, 2.0, 0.1);
    assert!(trial.steepest < 0.5);
}

#[test]
fn the_round_trip_and_its_jitter_are_told_and_stalls_do_not_count() {
    for (round_trip, jitter) in [(0.02, 0.0), (0.2, 0.0), (0.2, 0.02)] {
        let network = Network {
            jitter,
            ..troubled(round_trip)
        };
        let mut trial = Trial::relayed(&scene(""), FIRM, network);
        trial.rest(2.0);
        let status = trial.status();
        assert_near(
            status.round_trip_seconds,
            round_trip + jitter / 2.0,
            0.003 + jitter / 4.0,
        );
        assert_near(status.jitter_seconds, jitter / 6.0, 0.002 + jitter / 20.0);
    }
}

#[test]
fn the_servers_tool_takes_the_whole_path_that_a_stall_held_up_at_no_more_than_twice_the_speed() {
    let post = "{ name = 'post', shape = { type = 'box', size = [0.002, 0.04, 0.2] }, \
                position = [0.02, 0, 0.12] },";
    let mut trial = Trial::relayed(&scene(post), RIGID, steady(0.2));
    trial.simulation.stall(0.29);
    let mut last = trial.positions("cube")[0];
    for (x, y) in [(0.0, 0.04), (0.04, 0.04), (0.04, 0.0)]
        .into_iter()
        .chain([(0.04, 0.0); 10])
    {
        trial.watch(Vector::new(x, y, RUN_UP), 0.08, |it, _| {
            let before = std::mem::replace(&mut last, it.positions("cube")[0]);
            assert!((last - before).norm() < 1.1e-3, "from {before} to {last}");
        });
    }
    assert_near(last.x, 0.04, 1e-4);
    assert_eq!(trial.status().reconciliations, 0);
}

#[test]
fn a_driver_that_hiccups_during_the_fade_gets_no_step() {
    let mut trial = Trial::pressing(&scene(&slab("static")), RIGID, steady(0.02));
    trial.simulation.stall(2.0);
    while !trial.says(Reason::ServerUnreachable) {
        trial.rest(PERIOD);
    }
    (0..90).for_each(|_| _ = trial.simulation.step(None).unwrap());
    trial.rest(0.2);
    assert!(trial.force().norm() == 0.0 && trial.steepest < 0.5);
}
