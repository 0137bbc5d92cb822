//! Tests that ticks which come late and far apart are not felt as drag.

use std::f64::consts::TAU;

use tangere_engine::math::{Rotation, Wrench, pose};

use super::*;

/// How many periods the next tick takes.
type Lateness = fn(&mut fastrand::Rng) -> usize;

const ON_TIME: Lateness = |_| 1;
/// Real overload is as uneven as the last two.
const LATE: [Lateness; 7] = [
    |_| 2,
    |random| random.usize(1..=3),
    |_| 10,
    |random| random.usize(6..=14),
    |_| 90,
    |random| if random.u8(..8) == 0 { 80 } else { 1 },
    |random| if random.u16(..400) == 0 { 200 } else { 1 },
];

/// From the middle of the hand's circle, which it goes round at 0.31 m/s.
fn spoke(time: f64) -> Vector {
    Vector::new((TAU * time).cos(), (TAU * time).sin(), 0.0) * 0.05
}

fn scene(tool: &str, body: &str, floor: f64) -> String {
    format!(
        "version = 1
        tool = [{{ name = 'hand', body = 'cube', {tool} }}]
        [[body]]
        name = 'floor'
        shape = {{ type = 'plane' }}
        position = [0, 0, {floor}]
        [[body]]
        name = 'cube'
        shape = {{ type = 'box', size = [0.02, 0.02, 0.02] }}
        motion = 'dynamic'
        position = [0.05, 0, 0.005]
        {body}"
    )
}

/// A hand's pose at each time.
type Path = fn(f64) -> Pose;

/// What a hand feels that circles, and sways by `sway` radians.
fn felt(scene: &str, sway: f64, lateness: Lateness) -> Vec<(f64, Wrench)> {
    let turn = |time: f64| Rotation::new(spoke(1.3 * time).yzx() * (20.0 * sway));
    felt_on(
        scene,
        (|time| pose(spoke(time), turn(time)), false),
        lateness,
    )
}

/// The times and wrenches of a hand on a path, which also grabs its tool if `grabs`. While a tick
/// works, samples are answered from the tick before.
fn felt_on(
    scene: &str,
    (path, mut grabs): (impl Fn(f64) -> Pose, bool),
    lateness: Lateness,
) -> Vec<(f64, Wrench)> {
    let mut rig = Rig::declaring(scene, &Attach::default());
    let (mut random, mut felt) = (fastrand::Rng::with_seed(1), Vec::new());
    while rig.now.as_secs_f64() < 5.0 {
        if grabs && rig.now.as_secs_f64() > 1.0 {
            // With no point, the spring is slack where the hand is.
            let grab = Grab {
                point: None,
                ..rig.grab_of("cube")
            };
            rig.session.grab("cube".into(), grab);
            grabs = false;
        }
        rig.tick();
        let mut result = rig.queues.ports[0].output.pop();
        for left in (0..lateness(&mut random)).rev() {
            if let Some(touch) = result.take_if(|_| left == 0) {
                rig.queues.ports[0].output.force_push(touch);
            }
            let time = rig.now.as_secs_f64() + PERIOD;
            let sample = DeviceSample {
                pose: Some(path(time).into()),
                ..DeviceSample::default()
            };
            let feedback = rig.send(PERIOD, sample).unwrap();
            if (2.5..5.0).contains(&time) {
                assert_eq!(feedback.state(), proto::DeviceState::Enabled);
                felt.push((time, feedback.wrench.unwrap().checked().unwrap()));
            }
        }
    }
    felt
}

/// The most that late ticks change the force and the torque.
fn change(scene: &str, sway: f64, lateness: Lateness) -> [f64; 2] {
    let pairs = std::iter::zip(felt(scene, sway, ON_TIME), felt(scene, sway, lateness));
    let changes = pairs.map(|(ordinary, late)| late.1 - ordinary.1);
    changes.fold([0.0; 2], |[force, torque], it| {
        [force.max(it.force.norm()), torque.max(it.torque.norm())]
    })
}

#[test]
fn late_ticks_add_no_drag_to_a_tool_in_free_space() {
    for (order, mass, inertial) in [
        ("first", 0.05, 0.0),
        ("second", 0.001, 0.001),
        ("second", 0.05, 0.05),
    ] {
        let scene = scene(
            &format!("order = '{order}'"),
            &format!("mass = {mass}"),
            -1.0,
        );
        for (kind, lateness) in [ON_TIME].into_iter().chain(LATE).enumerate() {
            for (time, wrench) in felt(&scene, 0.0, lateness) {
                let drag = (wrench.force - spoke(time) * inertial * TAU * TAU).norm();
                assert!(drag < 0.05, "{drag} N: {order}, {mass} kg, lateness {kind}");
            }
        }
    }
}

#[test]
fn a_lopsided_tool_keeps_its_weight_and_inertia_when_ticks_are_late() {
    let body = "mass = 0.3
        centre_of_mass = [0.03, -0.01, 0.02]
        inertia = [2e-4, 3e-4, 4e-4, 5e-5, 0, 0]";
    let scene = scene("weight_compensation = 0.4", body, -1.0);
    for (kind, lateness) in LATE.into_iter().enumerate() {
        let [force, torque] = change(&scene, 0.5, lateness);
        assert!(
            force < 0.02 && torque < 0.001,
            "{force} N, {torque} N·m: lateness {kind}"
        );
    }
}

/// Asserts the most that late ticks change the force: at up to 3 periods, about 10, and 80 to 200.
fn assert_change_under(scene: &str, hand: (Path, bool), most: [f64; 3]) {
    let ordinary = felt_on(scene, hand, ON_TIME);
    let forces = LATE.map(|lateness| {
        let pairs = std::iter::zip(&ordinary, felt_on(scene, hand, lateness));
        let changes = pairs.map(|(ordinary, late)| (late.1 - ordinary.1).force.norm());
        changes.fold(0.0, f64::max)
    });
    println!("{forces:.3?} N");
    for (force, class) in forces.into_iter().zip([0, 0, 1, 1, 2, 2, 2]) {
        assert!(force < most[class], "{forces:?}");
    }
}

fn circling(time: f64) -> Pose {
    pose(spoke(time), Rotation::identity())
}

/// To and fro at up to 0.31 m/s, round an upright axis 0.3 m away.
fn swinging(time: f64) -> Pose {
    let turn = Rotation::new(Vector::z() * (spoke(time).y / 0.3));
    pose(turn * Vector::x() * 0.3 - Vector::x() * 0.25, turn)
}

#[test]
fn a_tool_that_slides_is_felt_the_same_when_ticks_are_late() {
    let scene = scene("order = 'second'", "mass = 0.05", -0.006);
    assert_change_under(&scene, (circling, false), [0.02, 0.05, 0.1]);
}

#[test]
fn a_door_is_felt_the_same_when_ticks_are_late() {
    let door = "mass = 0.05
        [[joint]]
        name = 'hinge'
        type = 'hinge'
        parent = 'world'
        child = 'cube'
        anchor = [-0.25, 0, 0]
        axis = [0, 0, 1]
        stiffness = 2
        damping = 0.05";
    let scene = scene("order = 'second'", door, -1.0);
    assert_change_under(&scene, (swinging, false), [0.03, 0.05, 0.15]);
}

#[test]
fn a_tool_that_is_welded_to_a_body_is_felt_the_same_when_ticks_are_late() {
    let welded = "mass = 0.01
        [[body]]
        name = 'other'
        shape = { type = 'sphere', radius = 0.01 }
        motion = 'dynamic'
        mass = 0.04
        position = [0.08, 0, 0.005]
        [[joint]]
        name = 'weld'
        type = 'weld'
        parent = 'cube'
        child = 'other'";
    let scene = scene("order = 'second'", welded, -1.0);
    assert_change_under(&scene, (circling, false), [0.02, 0.05, 0.1]);
}

#[test]
fn a_tool_that_two_springs_hold_is_felt_the_same_when_ticks_are_late() {
    let scene = scene("order = 'second'", "mass = 0.05", -1.0);
    assert_change_under(&scene, (circling, true), [0.05, 0.1, 0.15]);
}

#[test]
fn a_tool_that_carries_a_loose_body_is_felt_the_same_when_ticks_are_late() {
    let rider = "mass = 0.03
        friction = 1
        [[body]]
        name = 'rider'
        shape = { type = 'box', size = [0.016, 0.016, 0.004] }
        motion = 'dynamic'
        mass = 0.02
        friction = 1
        position = [0.05, 0, 0.01701]";
    // It starts gently, so that the rider stays on.
    let path: Path = |time| {
        let phase = (time - 1.0).clamp(0.0, 1.0).powi(2) / 2.0 + (time - 2.0).max(0.0);
        Pose::translation(0.0, 0.0, 0.005) * circling(phase)
    };
    let scene = scene("order = 'second'", rider, -1.0);
    assert_change_under(&scene, (path, false), [0.03, 0.05, 0.1]);
}

#[test]
fn a_knock_soon_after_a_late_tick_is_felt_by_a_slow_device() {
    let ball = "mass = 0.2
        restitution = 1
        [[body]]
        name = 'ball'
        shape = { type = 'sphere', radius = 0.01 }
        motion = 'dynamic'
        mass = 0.2
        restitution = 1
        position = [-1.03, 0, 0.005]
        velocity = [0.5, 0, 0]";
    let scene = format!(
        "gravity = [0, 0, 0]\n{}",
        scene("order = 'second', stiffness = 580", ball, -1.0)
    );
    let [ordinary, late] = [false, true].map(|stalls| {
        let mut rig = Rig::declaring(&scene, &Attach::default());
        for tick in 0..2300 {
            if tick % 10 == 5 {
                rig.sample([0.05, 0.0, 0.005]);
            } else {
                rig.now += Duration::from_secs_f64(PERIOD);
            }
            if !(stalls && (2000..2010).contains(&tick)) {
                rig.tick();
            }
        }
        rig.forces.iter().map(|force| force.x).fold(0.0, f64::max)
    });
    assert!(
        ordinary > 1.0 && late > 0.7 * ordinary,
        "{late} N of {ordinary}"
    );
}
