//! Tests of a gripper, of a real robot that follows and talks back, and of a body in two hands.

use tangere_proto::{CellReport, DeviceState, FollowRequest};

use super::*;
use crate::server::teleoperation::cell::Cell;
use crate::server::teleoperation::follow::Follower;

const CELL: &str = include_str!("../../../../config/scenes/pick-and-insert.toml");
/// A hand that places things with care.
const STEADY: [f64; 3] = [2000.0, 40.0, 0.5];

fn at(y: f64, z: f64) -> Vector {
    Vector::new(0.28, y, z)
}

fn in_cell(network: Network, encoder_step: f64) -> Trial {
    let mut model = arm(STEADY);
    model.linear.encoder_step = encoder_step;
    model.angular.encoder_step = 10.0 * encoder_step;
    let scene = Scene::parse(CELL, "cell.toml").unwrap();
    Trial::new(&scene, (model, at(0.0, 0.3)), Route::Relayed, network).unwrap()
}

impl Trial {
    fn squeeze(&mut self, to: f64) {
        let (from, mut last) = (self.opening.unwrap_or(1.0), self.feedback.grasp_force);
        for step in 1..=600 {
            self.opening = Some(from + (to - from) * (f64::from(step) / 400.0).min(1.0));
            self.rest(PERIOD);
            assert_near(
                self.feedback.grasp_force,
                std::mem::replace(&mut last, self.feedback.grasp_force),
                0.5,
            );
        }
    }

    /// Where the block is in the hand, on the server.
    fn in_hand(&self) -> Vector {
        self.simulation.poses("hand")[0]
            .inv_mul(&self.simulation.poses("block")[0])
            .translation
            .vector
    }

    fn pick(&mut self) {
        self.travel(at(0.0, 0.25), 0.6);
        self.squeeze(0.0);
        assert_near(self.feedback.opening.unwrap(), 9.0 / 19.0, 0.01);
        assert!(self.feedback.grasp_force > 1.0);
        self.travel(at(0.0, 0.28), 0.6);
    }
}

/// How far the block and the fingers are from the keep-out region, on the server.
fn room(trial: &Trial) -> f64 {
    let sizes = [
        ("block", [0.02, 0.02, 0.064]),
        ("left finger", [0.016, 0.008, 0.04]),
        ("right finger", [0.016, 0.008, 0.04]),
    ];
    let gaps = sizes.map(|(name, size)| {
        let centre =
            trial.simulation.poses(name)[0].inverse_transform_point(&[0.31, 0.07, 0.245].into());
        (centre.coords.abs() - Vector::from(size) / 2.0)
            .sup(&Vector::zeros())
            .norm()
            - 0.025
    });
    gaps.into_iter().fold(f64::MAX, f64::min)
}

#[test]
fn a_block_is_picked_carried_through_an_outage_and_seated_from_200_ms_away() {
    for reconnects in [false, true] {
        let mut trial = in_cell(troubled(0.2), 2e-5);
        trial.pick();
        trial.rest(0.6);
        assert_near(trial.force().z, -0.2 * 9.81, 0.15);
        let (held, mut least) = (trial.in_hand(), f64::MAX);
        let mut look = |it: &Trial, _| {
            least = least.min(room(it));
            assert!(
                (it.in_hand() - held).norm() < 1e-3,
                "{} for {held}",
                it.in_hand()
            );
        };
        // The operator's fingers relax while there is no force.
        trial.simulation.stall(2.0);
        trial.watch(at(0.02, 0.28), 1.0, &mut look);
        assert!(trial.says(Reason::ServerUnreachable) && trial.feedback.grasp_force == 0.0);
        trial.opening = Some(1.0);
        if reconnects {
            trial.simulation.reconnect();
        }
        trial.watch(trial.aim, 3.5, &mut look);
        assert!(
            trial.feedback.state() == DeviceState::Enabled && trial.says(Reason::GripperLatched)
        );
        trial.squeeze(0.0);
        assert!(trial.steepest <= 0.5, "{}", trial.steepest);

        // The straight way cuts 5 mm through the keep-out region.
        trial.watch(at(0.14, 0.28), 2.0, &mut look);
        trial.watch(trial.aim, 0.5, &mut look);
        assert!((-1e-5..1e-4).contains(&least), "{least}");
        trial.travel(at(0.14, 0.249), 1.0);
        trial.squeeze(1.0);
        trial.travel(at(0.14, 0.3), 0.6);
        trial.rest(1.0);
        let seated = trial.positions("block")[0] - at(0.14, 0.232);
        assert!(
            seated.xy().amax() < 5.1e-4 && seated.z.abs() < 5e-5,
            "{seated}"
        );
        (["block", "hand", "left finger"].iter()).for_each(|name| trial.assert_agreed(name, 1e-4));
        println!(
            "the steepest step of force, contacts included: {} N",
            trial.steepest
        );
        assert_eq!(trial.status().reconciliations, 0);
    }
}

#[test]
fn a_followers_joints_keep_their_limits_through_a_singularity() {
    follow_past_the_base(1e-9);
    follow_past_the_base(2e-5);
}

fn follow_past_the_base(encoder_step: f64) {
    let mut trial = in_cell(steady(0.02), encoder_step);
    let request = FollowRequest {
        tool: "hand".to_owned(),
        ..FollowRequest::default()
    };
    let mut follower = Follower::new(&trial.simulation.mirror().catalog, request).unwrap();
    let (mut sent, mut fastest) = (Vec::new(), 0.0_f64);
    let mut look = |it: &Trial, _| {
        let mirror = it.simulation.mirror();
        while follower
            .read(&mirror.catalog, &mirror.pose_history)
            .unwrap()
        {
            sent.push(follower.next(DeviceState::Enabled).joints);
        }
        let waist = mirror
            .catalog
            .joints()
            .find(|it| it.1.name == "waist")
            .unwrap()
            .0;
        fastest = fastest.max(mirror.joint(waist).rates[3].abs());
    };
    // Above the base, a small step of the hand takes a large turn of the waist.
    for (x, y, seconds) in [
        (0.2, 0.0, 0.4),
        (0.03, -0.06, 0.8),
        (0.03, 0.06, 0.3),
        (0.03, 0.06, 3.0),
    ] {
        trial.watch(Vector::new(x, y, 0.5), seconds, &mut look);
    }
    assert!(fastest > 4.0, "{fastest}");
    for (index, joint) in sent[0].iter().enumerate() {
        let limit = match &*joint.name {
            "waist" | "shoulder" | "elbow" => 2.0,
            "roll" | "pitch" | "flange" => 2.5,
            _ => continue,
        };
        let axes = Vec::from_iter(sent.iter().map(|it| it[index].axes[0]));
        for pair in axes.windows(2) {
            let moved = pair[1].position - pair[0].position;
            assert_near(moved, pair[1].rate * PERIOD, 1e-9);
            assert!(pair[1].rate.abs() <= limit + 1e-6, "{pair:?}");
        }
        // Jitter passes as it is, so acceleration is taken over 50 ms, give or take a milliradian.
        for span in axes.windows(101) {
            let bend = span[0].position - 2.0 * span[50].position + span[100].position;
            assert_near(bend, 0.0, limit / 0.15 * (50.0 * PERIOD).powi(2) + 1e-3);
        }
    }
    let mirror = trial.simulation.mirror();
    for (last, (id, joint)) in sent.last().unwrap().iter().zip(mirror.catalog.joints()) {
        let axis = last.axes[0];
        assert_eq!(last.name, joint.name);
        assert_near(
            axis.position,
            mirror.joint(id).positions[axis.axis as usize - 1],
            1e-3,
        );
    }
}

#[test]
fn a_robot_that_lags_or_is_blocked_holds_the_hand_back_and_gives_it_no_energy() {
    for (reason, round_trip) in [Reason::RobotLags, Reason::RobotBlocked]
        .into_iter()
        .flat_map(|it| [(it, 0.02), (it, 0.2)])
    {
        let mut trial = Trial::relayed(&scene(""), FIRM, troubled(round_trip));
        let report = CellReport {
            tool: "hand".to_owned(),
            ..CellReport::default()
        };
        let (mut cell, claim) = (
            Cell::new(&report).unwrap(),
            trial.simulation.roster().claim_restraint("hand").unwrap(),
        );
        // The real robot cannot pass a wall that the scene lacks, and may feel it.
        let mut go = |trial: &mut Trial, x: f64, seconds: f64, wall: f64| {
            trial.watch(Vector::new(x, 0.0, RUN_UP), seconds, |it, _| {
                let tool = it.positions("cube")[0];
                let force = Vector::x()
                    * -5e3
                    * (tool.x - wall).max(0.0)
                    * f64::from(reason == Reason::RobotBlocked);
                let report = CellReport {
                    pose: Some(Pose::from(Vector::new(tool.x.min(wall), tool.y, tool.z)).into()),
                    wrench: Some(proto::Wrench {
                        force: Some(force.into()),
                        torque: None,
                    }),
                    ..report.clone()
                };
                cell.take(it.simulation.mirror(), &report).unwrap();
                claim.set(cell.judge(it.simulation.mirror()).unwrap());
            });
        };
        go(&mut trial, 0.03, 0.6, 1.0);
        assert!(trial.force().norm() < 1e-6 && !trial.says(reason));
        let end = if reason == Reason::RobotLags {
            0.09
        } else {
            0.062
        };
        go(&mut trial, end, (end - 0.03) / 0.03, 0.04);
        go(&mut trial, end, 0.5, 0.04);
        assert!(
            trial.says(reason) && trial.force().x < -2.0,
            "{reason:?}: {}",
            trial.force()
        );
        assert!(trial.positions("cube")[0].x < end - 0.004);
        go(&mut trial, 0.0, 1.0, 0.04);
        go(&mut trial, 0.0, 1.0, 0.04);
        assert!(!trial.says(reason) && trial.force().norm() < 1e-6);
        assert!(
            trial.gained < 1e-4 && trial.steepest < 0.5,
            "{} J, {} N",
            trial.gained,
            trial.steepest
        );
    }
}

#[test]
fn two_hands_on_one_body_feel_each_other_and_gain_no_energy_at_any_delay() {
    let crate_ = "{ name = 'crate', shape = { type = 'box', size = [0.05, 0.05, 0.05] }, motion = 'dynamic', position = [0.2, 0, 0.12], mass = 0.2 },";
    let grab = proto::Grab {
        body: "crate".to_owned(),
        ..Default::default()
    };
    for (round_trip, hand) in [0.02, 0.2, 0.6]
        .into_iter()
        .flat_map(|it| [(it, LOOSE), (it, FIRM)])
    {
        let scene = parse(&format!(
            "gravity = [0, 0, 0]\nbody = [{crate_} {{ name = 'cube', shape = {{ type = 'sphere', radius = 0.01 }}, motion = 'dynamic', position = [0, 0, {RUN_UP}] }}]
            tool = [{{ name = 'hand', body = 'cube', order = 'first' }}]"
        ));
        let mut trial = Trial::relayed(&scene, hand, troubled(round_trip));
        let mut other = trial.simulation.neighbour("").unwrap();
        other.grab(&trial.simulation, &grab);
        trial.simulation.grab(&grab);
        let mut go = |trial: &mut Trial, velocity: Vector, ticks, others: f64| {
            for tick in 1..=ticks {
                let y = others * (f64::from(tick) / 1000.0).min(1.0);
                other.go(&trial.simulation, Vector::new(0.2, y, RUN_UP).into());
                trial.step(velocity).unwrap();
            }
        };
        go(&mut trial, Vector::zeros(), 2500, 0.0);
        assert!(
            trial.says(Reason::SharedHold) && trial.force().norm() < 0.01,
            "{}",
            trial.force()
        );
        for speed in [0.2, -0.4, 0.4, -0.2] {
            go(&mut trial, Vector::x() * speed, 200, 0.0);
        }
        go(&mut trial, Vector::x() * 0.05, 1000, 0.0);
        go(&mut trial, Vector::zeros(), 3000, 0.0);
        let (opposed, gained) = (trial.force(), trial.gained);
        assert!(
            opposed.x < -0.1 && gained < 1e-4,
            "{round_trip}: {opposed}, {gained} J"
        );
        go(&mut trial, Vector::zeros(), 3000, 0.05);
        assert!(
            trial.force().y > 0.1 && trial.steepest < 0.5,
            "{round_trip}: {}, {} N",
            trial.force(),
            trial.steepest
        );
        println!("at {round_trip} s, 50 mm apart: {:.2} N", opposed.x);
    }
}

#[test]
fn a_slow_followers_gripper_closes_only_once_it_has_arrived() {
    let mut trial = in_cell(steady(0.02), 1e-9);
    let request = FollowRequest {
        tool: "hand".to_owned(),
        max_speed: Some(0.02),
        ..FollowRequest::default()
    };
    let mut follower = Follower::new(&trial.simulation.mirror().catalog, request).unwrap();
    let mut last = None;
    for (opening, seconds) in [(1.0, 0.8), (0.0, 3.0)] {
        trial.opening = Some(opening);
        trial.watch(at(0.0, 0.25), seconds, |it, _| {
            let mirror = it.simulation.mirror();
            while follower
                .read(&mirror.catalog, &mirror.pose_history)
                .unwrap()
            {
                let proxy = follower.next(DeviceState::Enabled);
                assert!(
                    proxy.opening != Some(0.0) || proxy.pose.unwrap().position.unwrap().z < 0.252
                );
                last = proxy.opening;
            }
        });
    }
    assert_eq!(last, Some(0.0));
}

#[test]
fn a_robot_that_is_blocked_in_one_way_still_holds_back_a_hand_that_leaves_it_in_another() {
    let trial = Trial::relayed(&scene(""), FIRM, steady(0.02));
    let report = CellReport {
        tool: "hand".to_owned(),
        pose: Some(Pose::translation(-0.1, 0.0, RUN_UP).into()),
        wrench: Some(proto::Wrench {
            force: Some(up(20.0).into()),
            torque: None,
        }),
        ..CellReport::default()
    };
    let mut cell = Cell::new(&report).unwrap();
    cell.take(trial.simulation.mirror(), &report).unwrap();
    let restraint = cell.judge(trial.simulation.mirror()).unwrap().unwrap();
    let way = restraint.direction.unwrap().linear.unwrap();
    assert!(
        restraint.reason() == Reason::RobotBlocked && way.x > 0.7 && way.z < -0.7,
        "{way:?}"
    );
}
