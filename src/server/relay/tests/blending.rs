//! Tests that late corrections of moving and new bodies never kick the hand.

use tangere_proto::drive_body::Drive;

use super::*;

fn rising(speed: f64) -> Edit {
    let (linear, angular) = (Some(up(speed).into()), None);
    drive("slab", Drive::Velocity(proto::Twist { linear, angular }))
}

#[test]
fn a_wall_that_jumps_under_a_pressing_hand_is_blended_in() {
    let mut worst = [0.0_f64; 2];
    let jumps = [
        ("kinematic", 0.005),
        ("kinematic", -0.005),
        ("static", -0.005),
    ];
    for (case, round_trip) in ROUND_TRIPS.into_iter().enumerate() {
        for (turn, (motion, jump)) in jumps.into_iter().enumerate() {
            let hand = [LOOSE, HEAVY, FIRM][(case + turn) % 3];
            let mut trial = Trial::pressing(&scene(&slab(motion)), hand, troubled(round_trip));
            let (there, work) = (up(jump - 0.06001), trial.work);
            let pose = Some(Pose::from(there).into());
            trial.simulation.edit([match motion {
                "static" => put("slab", there),
                _ => drive("slab", Drive::Target(proto::Target { pose, seconds: 0.0 })),
            }]);
            let (mut fastest, mut gained) = (0.0_f64, 0.0_f64);
            trial.watch(trial.aim, 1.2, |it, velocity| {
                (fastest, gained) = (fastest.max(velocity.norm()), gained.max(it.work - work));
            });
            // The hand may get the budget's 1 mJ, and the 0.9 mJ that it had put in the spring.
            let figures = [trial.steepest, fastest, gained];
            let within = figures
                .iter()
                .zip([0.5, 0.05, 1.9e-3])
                .all(|it| *it.0 <= it.1);
            assert!(within, "{figures:?} for {motion} {jump} at {round_trip}");
            worst = [worst[0].max(figures[0]), worst[1].max(figures[1])];

            // Once the hand has withdrawn, the wall is where the server has it.
            trial.travel(up(0.03), 0.4);
            trial.rest(0.8);
            assert!(!trial.says(Reason::Reconciling));
            trial.assert_agreed("slab", 1e-6);
        }
    }
    println!("force step and hand speed: {worst:?}");
}

#[test]
fn an_obstacle_that_rises_into_the_hand_pushes_it_on_time() {
    let mut worst = [0.0_f64; 2];
    for round_trip in ROUND_TRIPS {
        for hand in [LOOSE, FIRM] {
            let mut trial = Trial::relayed(&scene(&slab("kinematic")), hand, troubled(round_trip));
            trial.simulation.edit([rising(0.13)]);
            let mut deepest = 0.0_f64;
            while trial.position().z < RUN_UP + 0.008 {
                trial.rest(PERIOD);
                let top = trial.positions("slab")[0].z + 0.06001;
                deepest = deepest.max(top - trial.position().z);
            }
            let figures = [trial.steepest, deepest];
            assert!(
                figures[0] <= 2.5 && figures[1] <= 0.0035,
                "{figures:?} at {round_trip}"
            );
            // It is felt when the hand that meets it on the server sets out, and no sooner.
            let early = trial.positions("slab")[1].z - trial.positions("slab")[0].z;
            assert_near(
                early,
                0.13 * 0.6 * round_trip,
                0.13 * (0.1 * round_trip + 0.01),
            );
            worst = [worst[0].max(figures[0]), worst[1].max(figures[1])];
        }
    }
    println!("force step and penetration: {worst:?}");
}

#[test]
fn an_obstacle_that_starts_and_stops_against_the_hand_ends_where_the_server_has_it() {
    for round_trip in [0.02, 0.2] {
        let mut trial = Trial::pressing(&scene(&slab("kinematic")), LOOSE, troubled(round_trip));
        trial.simulation.edit([rising(0.1)]);
        trial.rest(0.5);
        trial.simulation.edit([rising(0.0)]);
        trial.rest(2.0);
        assert!(trial.steepest < 1.0, "{} N", trial.steepest);
        trial.assert_agreed("slab", 1e-6);
        trial.assert_agreed("cube", 2e-4);
    }
}

/// A hand that went 30 mm down during a stall, while a body was added below the server's tool.
fn overtaken(round_trip: f64, thickness: f64, top: f64) -> Trial {
    let mut trial = Trial::relayed(&scene(""), RIGID, steady(round_trip));
    trial.simulation.stall(0.2);
    trial.travel(up(RUN_UP - 0.03), 0.05);
    let (size, centre) = ([0.5, 0.5, thickness], up(top - thickness / 2.0));
    (trial.simulation).edit([add("plate", proto::Motion::Static, size, centre)]);
    trial
}

#[test]
fn a_wall_that_appears_around_a_resting_hand_gives_no_force_and_follows_it_out() {
    for round_trip in ROUND_TRIPS {
        let top = RUN_UP - 0.035;
        let mut trial = overtaken(round_trip, 0.1, top);
        let strongest = trial.strongest(trial.aim, 1.0);
        println!("force from a wall around the hand: {strongest}");
        assert!(strongest < 0.005, "{strongest} N at {round_trip}");
        assert!(trial.says(Reason::Reconciling));
        assert_near(trial.status().offset, 0.005, 1e-4);

        // It starts where the hand is.
        trial.travel(trial.aim + up(-0.001), 0.05);
        assert!(trial.force().z > 2.0);
        trial.travel(up(RUN_UP), 0.2);
        assert!(!trial.says(Reason::Reconciling));
        trial.travel(up(top + 0.009), 0.2);
        trial.rest(0.05);
        assert_near(trial.force().z, trial.simulation.stiffness() * 0.00101, 0.1);
    }
}

#[test]
fn tools_on_either_side_of_a_thin_plate_are_brought_together_with_no_jolt_and_it_is_told() {
    for round_trip in ROUND_TRIPS {
        let top = RUN_UP - 0.015;
        let mut trial = overtaken(round_trip, 0.0002, top);
        let mut apart = false;
        trial.watch(trial.aim, 1.5, |it, _| {
            let [there, here] = it.positions("cube");
            apart |= (there.z - top - 0.01).abs() < 1e-4 && here.z < top - 0.01;
            assert!(it.force().norm() < 0.02, "{}", it.force());
        });
        assert!(apart);
        for cube in trial.positions("cube") {
            assert_near(cube.z, top + 0.01, 1e-4);
        }
        assert!(trial.says(Reason::Reconciling));
        assert_eq!(trial.status().reconciliations, 1);
        assert!(trial.strongest(up(RUN_UP), 0.3) < 0.02);
        trial.rest(0.5);
        assert_eq!(
            (trial.status().offset, trial.status().reconciliations),
            (0.0, 1)
        );
        trial.assert_agreed("cube", 1e-5);
    }
}

#[test]
fn a_hand_that_presses_from_the_wrong_side_is_let_go_gently() {
    let top = RUN_UP - 0.015;
    let mut trial = overtaken(0.2, 0.0002, top);
    trial.rest(0.2);
    trial.travel(up(top - 0.009), 0.1);
    trial.rest(0.01);
    assert!(trial.force().z < -2.0);
    trial.steepest = 0.0;
    trial.rest(1.5);
    assert!(trial.steepest < 0.1 && trial.force().norm() < 0.02);
    assert!(trial.positions("cube").iter().all(|cube| cube.z > top));
}

#[test]
fn a_shaken_hand_never_gets_more_from_a_correction_than_its_friction_took() {
    let mut trial = overtaken(0.2, 0.1, RUN_UP - 0.035);
    trial.rest(1.0);
    trial.travel(trial.aim + up(-0.0005), 0.05);
    let (offset, mut taken) = (trial.status().offset, 0.0);
    for swing in [0.005, -0.005].repeat(5) {
        let target = trial.aim + Vector::x() * swing;
        trial.watch(target, 0.1, |_, it| {
            taken += 2.0 * it.norm_squared() * PERIOD
        });
    }
    let (pressed_out, stiffness) = (offset - trial.status().offset, trial.simulation.stiffness());
    let stored = stiffness * pressed_out * (0.0005 + pressed_out / 2.0);
    assert!(
        stored > 0.1 * taken && stored < 0.25 * taken + 1e-3,
        "{stored} J of {taken} J"
    );
}
