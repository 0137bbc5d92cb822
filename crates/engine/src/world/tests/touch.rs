//! Tests of one tool on fixed surfaces: the force is right, and nothing catches, creeps or sticks.

use super::parts::*;
use super::rig::{Rig, SETTINGS, Setting, in_any_hand, most, wander};
use crate::geometry::Primitive;
use crate::haptics::Order;
use crate::math::{Pose, Vector};
use crate::test_support::{Chance, Mesh, assert_close, assert_near, crossed, each};

const Z: [f64; 3] = [0.0, 0.0, 1.0];
const ORDERS: [Order; 2] = [Order::First, Order::Second];

#[track_caller]
fn assert_comes_away(rig: &mut Rig, to: Pose, ticks: usize) {
    let free = rig.reach(to, ticks);
    assert_close(free.position, to.translation.vector, 1e-6);
    assert_eq!(free.state.contacts, 0);
}

#[track_caller]
fn assert_still(rig: &mut Rig) {
    let held = rig.run(200);
    assert_near(wander(&held, |now| now.position), 0.0, 1e-6);
    assert_near(wander(&held, |now| now.torque), 0.0, 1e-3);
}

#[test]
fn a_wall_pushes_back_in_proportion_to_depth() {
    in_any_hand(|setting, order| {
        let mut rig = setting.start([cube().placed(at(0.0, 0.0, 0.02)).tool(order), floor()]);
        for depth in [1e-4, 3e-3, 0.2, 1e-3] {
            let pressed = rig.reach(at(0.0, 0.0, HALF - depth), 50);
            let force = STIFFNESS * (depth + setting.skin());
            assert_close(pressed.force, [0.0, 0.0, force], 0.003 + 1e-4 * force);
            assert_close(pressed.torque, [0.0; 3], 1e-4);
        }
        assert_comes_away(&mut rig, at(0.0, 0.0, HALF + 1e-4), 1);
    });
}

#[test]
fn a_massless_tool_has_no_drag_in_free_space() {
    each(SETTINGS, |setting| {
        let (mut chance, start) = (Chance::new(0), at(0.0, 0.0, 0.2));
        let mut rig = setting.start([cube().placed(start).tool(Order::First), floor()]);
        for ticks in [1000, 100, 10, 1] {
            let flight = rig.glide(start * chance.pose(0.1), ticks);
            assert_near(
                most(&flight, |now| now.force.norm() + now.torque.norm()),
                0.0,
                1e-4,
            );
        }
    });
}

#[test]
fn a_sheet_stops_a_jump_holds_still_and_lets_go() {
    let sizes = [[0.03; 3], [0.08, 0.04, 5e-4], [1e-4, 1e-4, 0.02], [1e-3; 3]];
    each(
        crossed(crossed(SETTINGS, ORDERS), crossed(sizes, [1, 31])),
        |&((setting, order), (size, cells))| {
            let above = at(0.0, 0.0, 0.06) * turned([0.4, -1.0, 0.2], 17.0);
            let sheet = Part::of(&Mesh::sheet(0.5, cells).ragged());
            let mut rig = setting.start([block(size).placed(above).tool(order), sheet]);
            rig.judge_every = 50;
            rig.glide(at(0.004, 0.0, -0.13) * above, 1);
            assert!(most(&rig.run(500), |now| -now.position.z) < 0.0);
            assert_still(&mut rig);
            assert_close(
                rig.wrench(0).force,
                [0.0, 0.0, STIFFNESS * (0.07 + rig.position(0).z)],
                0.2,
            );
            assert_comes_away(&mut rig, above, 1);
        },
    );
}

#[test]
fn a_swung_rod_cannot_pass_a_wire() {
    in_any_hand(|setting, order| {
        let rod = block([0.3, 3e-4, 3e-4])
            .placed(turned(Z, -50.0))
            .held(order, 1.0);
        let wire = block([3e-4, 3e-4, 0.5]).placed(at(0.1, 0.0, 0.0));
        let mut rig = setting.start([rod.gripped(|grip| grip.gains.stiffness = 1e5), wire]);
        let stopped = rig.reach(turned(Z, 50.0), 1);
        assert_near(stopped.state.pose.rotation.scaled_axis().z, -0.004, 0.003);
        assert_near(stopped.torque.z, -50_f64.to_radians(), 0.02);
    });
}

fn assert_smooth(tool: &Part, floor: &Mesh) {
    let floor = Part::of(floor);
    in_any_hand(|setting, order| {
        let tool = tool.clone().placed(at(-0.06, -0.02, 0.02)).tool(order);
        let mut rig = setting.start([tool, floor.clone()]);
        rig.judge_every = 100;
        let force = rig.reach(at(-0.06, -0.02, HALF - 0.003), 20).force;
        // The second stroke runs along the seams.
        for (x, y) in [(0.07, 0.03), (-0.07, 0.03)] {
            let slide = rig.glide(at(x, y, HALF - 0.003), 300);
            assert_near(
                most(&slide[150..], |now| (now.force - force).norm()),
                0.0,
                0.02,
            );
        }
    });
}

#[test]
fn seams_in_a_flat_floor_are_not_felt() {
    let disc = Part::solid(Primitive::Cylinder {
        radius: HALF,
        length: 2.0 * HALF,
    });
    for tool in [cube(), disc] {
        assert_smooth(&tool, &Mesh::sheet(0.3, 70));
        assert_smooth(&tool, &Mesh::sheet(0.3, 40).ragged());
    }
    assert_smooth(&ball(HALF), &Mesh::sheet(0.3, 70));
}

#[test]
fn a_ball_does_not_feel_slivers() {
    assert_smooth(&ball(HALF), &Mesh::sheet(0.3, 40).ragged());
}

#[test]
fn a_ball_in_a_narrow_groove_holds_still_slides_and_lets_go() {
    let balls = [ball(0.004), Part::of(&Mesh::icosphere(0.004, 2))];
    each(
        crossed(crossed(SETTINGS, ORDERS), crossed([3.0, 12.0], 0..2)),
        |&((setting, order), (degrees, ball))| {
            let (sine, cosine) = f64::to_radians(degrees).sin_cos();
            let groove = Mesh::grid(2, 5, |i, j| {
                let out = 0.1 * (i as f64 - 1.0);
                [out * sine, 0.04 * j as f64 - 0.1, out.abs() * cosine]
            });
            let (above, seat) = (at(0.0, 0.0, 0.12), 0.004 / sine);
            let mut rig = setting.start([
                balls[ball].clone().placed(above).tool(order),
                Part::of(&groove),
            ]);
            rig.reach(at(0.001, 0.0, seat - 0.02), 200);
            assert_still(&mut rig);
            let slid = rig.reach(at(0.001, 0.06, seat - 0.02), 300);
            assert_near(slid.position.z, seat, 0.02 * seat);
            assert_close(slid.position, [0.0, 0.06, slid.position.z], 1e-4);
            assert_comes_away(&mut rig, at(0.0, 0.06, 0.12), 100);
        },
    );
}

/// A peg of 12 mm and a bit, at a pose near a bore of 12 mm.
fn peg_and_bore(setting: Setting, order: Order, excess: f64, start: Pose, friction: f64) -> Rig {
    let peg = Part::of(&Mesh::peg(0.012 + excess, 0.04))
        .placed(start)
        .tool(order);
    let bore = Part::of(&Mesh::bore(0.012, 0.03, 0.001));
    let mut rig = setting.start([peg, bore].map(|part| part.rough(friction)));
    rig.judge_every = 40;
    rig
}

fn askew(height: f64, degrees: f64) -> Pose {
    at(-2e-4, 3e-4, height) * turned([1.0, 0.3, 0.0], 1.2) * turned(Z, degrees)
}

#[test]
fn a_peg_under_size_goes_in_turns_and_comes_out() {
    each(
        crossed(crossed(SETTINGS, ORDERS), [0.0, 0.1]),
        |&((setting, order), friction)| {
            let mut rig = peg_and_bore(setting, order, -7e-5, askew(0.004, 0.0), friction);
            let within = 2e-4 + 0.03 * friction;
            assert_near(rig.reach(askew(-0.02, 0.0), 500).position.z, -0.02, within);
            let turned = rig.reach(askew(-0.02, 80.0), 400).state.pose.rotation;
            assert_near(turned.scaled_axis().z.to_degrees(), 80.0, 1.0);
            assert_comes_away(&mut rig, askew(0.004, 80.0), 400);
        },
    );
}

#[test]
fn a_peg_over_size_stays_out() {
    in_any_hand(|setting, order| {
        let mut rig = peg_and_bore(setting, order, 4e-5, askew(0.004, 0.0), 0.0);
        rig.glide(askew(-0.02, 0.0), 300);
        let deepest = most(&rig.glide(askew(-0.02, 30.0), 200), |now| -now.position.z);
        assert_near(deepest, 0.001, 2e-4);
        assert_comes_away(&mut rig, askew(0.004, 30.0), 200);
    });
}

fn assert_slides_apart(skins: f64) {
    in_any_hand(|setting, order| {
        let mut rig = peg_and_bore(
            setting,
            order,
            -skins * setting.skin(),
            at(0.0, 0.0, -0.02),
            0.0,
        );
        rig.reach(askew(-0.02, 0.0), 50);
        let drawn = rig.glide(askew(-0.004, 0.0), 500);
        assert_near(most(&drawn[100..], |now| now.force.z.abs()), 0.0, 0.1);
        assert_comes_away(&mut rig, askew(0.004, 0.0), 300);
    });
}

#[test]
fn a_fit_tighter_than_the_skin_slides_apart_freely() {
    assert_slides_apart(0.7);
    assert_slides_apart(1.2);
}

#[test]
fn a_fit_just_under_two_skins_does_not_jam_at_the_mouth() {
    assert_slides_apart(1.9);
}

#[test]
fn a_tip_on_a_long_lever_settles() {
    each(
        crossed(crossed(SETTINGS, ORDERS), [0.15, 0.5]),
        |&((setting, order), length)| {
            let tip = Part::of(&Mesh::icosphere(0.004, 2).shifted([0.0, 0.0, length]));
            let tilt = turned([0.2, 1.0, 0.0], 4.0);
            let below = floor().placed(at(0.0, 0.0, length - 0.01));
            let mut rig = setting.start([tip.placed(tilt).held(order, 1.0), below]);
            rig.glide(at(0.0, 0.0, -0.03) * tilt, 200);
            assert!(
                rig.after(if order == Order::First { 300 } else { 2500 })
                    .force
                    .z
                    > 5.0
            );
            assert_still(&mut rig);
        },
    );
}

#[test]
fn hooked_rings_stay_linked_however_they_are_yanked() {
    let ring = Part::of(&Mesh::torus(0.03, 7e-4, 14));
    each(
        crossed(crossed(SETTINGS, ORDERS), [0.0, 0.3]),
        |&((setting, order), friction)| {
            let fixed = ring
                .clone()
                .placed(at(0.03, 0.0, 0.0) * turned([1.0, 0.0, 0.0], 90.0));
            let mut rig = setting
                .start([ring.clone().held(order, 0.5), fixed].map(|part| part.rough(friction)));
            rig.judge_every = 20;
            let mut chance = Chance::new(3);
            for _ in 0..3 {
                rig.glide(chance.pose(0.1), 1);
                let yank = rig.run(700);
                assert!(most(&yank, |now| (now.position - Vector::x() * 0.03).norm()) < 0.06);
                assert_near(wander(&yank[650..], |now| now.position), 0.0, 1e-5);
            }
        },
    );
}

#[test]
fn spheres_capsules_and_cylinders_feel_round() {
    let (radius, length) = (0.02, 0.06);
    let solids = [
        (Primitive::Sphere { radius }, 0.003),
        (Primitive::Capsule { radius, length }, 0.003),
        (Primitive::Cylinder { radius, length }, 0.02),
    ];
    each(crossed(SETTINGS, solids), |(setting, (solid, within))| {
        let circling = |degrees: f64, radius: f64| turned(Z, degrees) * at(radius, 0.0, 0.0);
        let probe = ball(0.005).placed(circling(0.0, 0.03)).tool(Order::First);
        let mut rig = setting.start([probe, Part::solid(solid.clone())]);
        for tick in 0..720 {
            let hand = circling(f64::from(tick) / 2.0, 0.023);
            let force = hand.inverse_transform_vector(&rig.tick(&[hand]).force);
            let expected = STIFFNESS * (0.002 + setting.skin());
            assert_close(force, [expected, 0.0, 0.0], within * expected);
        }
    });
}
