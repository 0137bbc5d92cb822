//! Tests of tissue contact: with tools, free and fixed bodies, other tissue and itself.

use super::*;
use crate::test_support::soft::{below, soft_body};
use crate::test_support::{assert_near, crossed, each};
use crate::world::Edit;

const SIDE: f64 = 0.05;
const YOUNG: f64 = 1e4;
const SKIN: f64 = 1e-5;

fn cube(cells: usize) -> SoftBody {
    SoftBody {
        pins: vec![below(0.0)],
        ..soft_body(block([SIDE; 3], [cells; 3]), YOUNG, 0.0)
    }
}

fn holding(tool: BodyModel, order: Order) -> Plan {
    Plan {
        tools: vec![(tool, order, None)],
        soft: vec![cube(3)],
        ..Plan::default()
    }
}

fn plate() -> BodyModel {
    brick([0.1, 0.1, 0.002], [0.0, 0.0, SIDE + 0.002], 0.05)
}

#[test]
fn a_plate_feels_the_modulus_smoothly_at_any_rate() {
    each(
        crossed([50.0, 100.0, 200.0], [Order::First, Order::Second]),
        |&(rate, order)| {
            let rate = Some(rate);
            let mut theatre = Plan {
                rate,
                ..holding(plate(), order)
            }
            .start();
            let mut forces = theatre.glide(0, [0.0, 0.0, -0.004], 500);
            forces.extend(theatre.wait(500));
            let expected = (0.003 + SKIN) / (1.0 / (YOUNG * SIDE) + 1.0 / GAINS.stiffness);
            assert_near(last(&forces).z, expected, 0.02 * expected);
            forces.extend(theatre.glide(0, [0.0, 0.0, 0.004], 500));
            assert!(roughness(&forces) < 0.015, "{}", roughness(&forces));
            assert!(last(&theatre.wait(300)).norm() < 1e-4);
        },
    );
}

#[test]
fn a_jab_is_felt_from_its_first_tick_and_does_not_pass_through() {
    each([Order::First, Order::Second], |&order| {
        let mut theatre = holding(ball(0.008, [0.003, 0.001, SIDE + 0.02], 0.02), order).start();
        let first = theatre.glide(0, [0.0, 0.0, -0.022], 1)[0];
        assert!(first.z > 0.3, "{first}");
        let forces = theatre.wait(900);
        assert_near(roughness(&forces[700..]), 0.0, 2e-3);
        assert!(
            last(&forces).z > 0.5 && theatre.tally.exhausted <= 2,
            "{:?}",
            theatre.tally
        );
        assert!(theatre.position(0).z > SIDE - 0.002);
    });
}

#[test]
fn a_sliding_plate_feels_coulombs_friction_and_no_seams() {
    each([0.0, 0.3], |&friction| {
        let mut tool = plate();
        tool.material.friction = friction;
        let mut theatre = holding(tool, Order::First).start();
        theatre.glide(0, [0.0, 0.0, -0.003], 200);
        let forces = theatre.glide(0, [0.016, 0.012, 0.0], 1000);
        for force in &forces[700..] {
            assert_near(force.xy().norm() / force.z, friction, 0.03);
        }
    });
}

#[test]
fn a_dropped_weight_comes_to_rest_as_deep_as_its_weight_says() {
    each([0.01, 0.1, 0.3], |&mass| {
        let mut soft = cube(3);
        soft.material.density = 100.0;
        let mut theatre = Plan {
            gravity: 9.81,
            rigid: vec![brick([0.06, 0.06, 0.004], [0.0, 0.0, SIDE + 0.007], mass)],
            soft: vec![soft],
            ..Plan::default()
        }
        .start();
        theatre.wait(2000);
        let own = 100.0 * SIDE.powi(3) / 2.0;
        let sunk = (mass + own) * 9.81 / (YOUNG * SIDE);
        let found = SIDE + 0.002 + SKIN - theatre.position(0).z;
        assert_near(found, sunk, 0.05 * sunk + 2e-5);
        let body = &theatre.world.state.bodies[0];
        assert_near(body.size_of(&body.state.velocity), 0.0, 1e-3);
    });
}

#[test]
fn soft_bodies_fall_on_a_table_and_on_each_other_without_crossing() {
    let lump = |side: f64| soft_body(block([side, side, 0.02], [3, 3, 2]), 2e4, 0.4);
    let mut theatre = Plan {
        gravity: 9.81,
        rigid: vec![table()],
        soft: vec![
            shifted(lump(0.06), [0.0, 0.0, 0.03]),
            shifted(lump(0.04), [0.004, 0.003, 0.1]),
        ],
        ..Plan::default()
    }
    .start();
    theatre.judge_every = 1;
    theatre.wait(1000);
    let lowest = |piece: &tissue::Piece| piece.vertices.iter().map(|it| it.z).fold(1.0, f64::min);
    assert_near(lowest(&theatre.view.pieces[0]), 0.0, 1e-4);
    assert_near(lowest(&theatre.view.pieces[1]), 0.02, 1e-3);
    assert!(theatre.tally.exhausted <= 3, "{:?}", theatre.tally);
}

#[test]
fn a_limp_column_collapses_onto_itself_without_crossing() {
    let mut column = soft_body(block([0.01, 0.03, 0.2], [1, 2, 20]), 3000.0, 0.3);
    (Arc::make_mut(&mut column.mesh).nodes.iter_mut())
        .for_each(|it| it.x += 0.01 * (it.z * 45.0).sin());
    let mut theatre = Plan {
        gravity: 9.81,
        rigid: vec![table()],
        soft: vec![shifted(column, [0.0, 0.0, 0.001])],
        ..Plan::default()
    }
    .start();
    theatre.judge_every = 1;
    theatre.wait(1200);
    assert!(theatre.view.pieces[0].vertices.iter().all(|it| it.z < 0.08));
    assert!(theatre.most_energy < 0.06 * 9.81 * 0.1);
}

#[test]
fn a_body_that_is_set_down_across_tissue_is_not_felt_until_it_is_clear() {
    let mut theatre = holding(ball(0.008, [0.0, 0.0, 0.08], 0.02), Order::First).start();
    theatre.wait(30);
    theatre.hands[0] = Pose::translation(0.0, 0.0, SIDE);
    let mut edits = [Edit::Place(BodyId(0), theatre.hands[0], Twist::default())];
    theatre.world.apply(&mut edits).unwrap();
    assert!(
        theatre
            .glide(0, [0.0, 0.0, 0.012], 100)
            .iter()
            .all(|it| it.norm() < 1e-6)
    );
    assert!(last(&theatre.glide(0, [0.0, 0.0, -0.008], 200)).z > 0.2);
}

#[test]
fn the_same_hand_gives_the_same_bits() {
    let run = || {
        let mut theatre = holding(ball(0.008, [0.0, 0.0, 0.06], 0.02), Order::Second).start();
        (
            theatre.glide(0, [0.01, 0.003, -0.008], 300),
            theatre.view.pieces.clone(),
        )
    };
    assert!(run() == run());
}

#[test]
fn a_body_that_is_set_down_inside_tissue_is_not_trapped() {
    let mut theatre = holding(ball(0.008, [0.0, 0.0, 0.08], 0.02), Order::First).start();
    theatre.hands[0] = Pose::translation(0.0, 0.0, SIDE / 2.0);
    let mut edits = [Edit::Place(BodyId(0), theatre.hands[0], Twist::default())];
    theatre.world.apply(&mut edits).unwrap();
    theatre.wait(40);
    let forces = theatre.glide(0, [0.0, 0.0, 0.05], 300);
    assert!(forces.iter().all(|it| it.norm() < 1e-6));
}

#[test]
fn a_tool_that_hurries_past_an_edge_feels_nothing() {
    each(crossed([0.002, 0.005, 0.04], 95..105), |&(clear, ticks)| {
        let beside = [SIDE / 2.0 + 0.008 + clear, 0.0, 0.1];
        let mut theatre = holding(ball(0.008, beside, 0.02), Order::First).start();
        for force in theatre.glide(0, [0.0, 0.0, -0.1], ticks) {
            assert_near(force.norm(), 0.0, 1e-6);
        }
    });
}

#[test]
fn a_failed_tissue_step_is_reported_for_as_long_as_its_answer_stands() {
    let mut theatre = holding(plate(), Order::First).start();
    for failed in [true, false] {
        let mut answer = tissue::Answer {
            failed,
            ..tissue::Answer::default()
        };
        assert!((theatre.world).feel_distant_tissue(&mut answer, [0.01; 2], |_| true));
        for _ in 0..10 {
            assert_eq!(theatre.world.step().rolled_back, failed);
            assert_eq!(theatre.world.has_tissue_failed(), failed);
        }
    }
}

#[test]
fn a_snap_hook_of_stiff_plastic_bends_as_beam_theory_says_and_snaps_back() {
    let (length, thickness, width) = (0.02_f64, 0.002_f64, 0.00025);
    each([2e9, 1e10], |&young| {
        // The stem stands along z, and the last 2 mm are drawn out into a barb, ramp upwards.
        let mut hook = soft_body(
            block([thickness, width, length + 0.002], [12, 1, 132]),
            young,
            0.0,
        );
        for node in &mut Arc::make_mut(&mut hook.mesh).nodes {
            let barb = f64::from(node.z > length - 1e-9) * (length + 0.002 - node.z) / 2.0;
            node.x += barb * (node.x / thickness + 0.5);
        }
        (hook.pins, hook.self_collision) = (vec![below(0.0)], false);
        let mut catch = brick([0.004, 0.01, 0.004], [0.0041, 0.0, length], 0.02);
        catch.material.friction = 0.0;
        let mut theatre = Plan {
            tools: vec![(catch, Order::First, None)],
            soft: vec![hook],
            ..Plan::default()
        }
        .start();
        theatre.judge_every = u64::MAX;
        let beam = 3.0 * young * (width * thickness.powi(3) / 12.0) / length.powi(3);
        theatre.glide(0, [-0.002, 0.0, 0.0], 200);
        let force = last(&theatre.wait(300)).x;
        let bent = 0.004 - theatre.position(0).x;
        assert_near(force / (beam * bent), 1.0, 0.04);
        theatre.glide(0, [0.002, 0.0, 0.0], 100);
        assert!(last(&theatre.wait(200)).norm() < 1e-6);
        let tip = theatre.view.pieces[0]
            .vertices
            .iter()
            .map(|it| it.x)
            .fold(0.0, f64::max);
        assert_near(tip, 0.002, 1e-5);
    });
}

#[test]
fn tissue_that_is_saved_under_a_load_starts_as_it_stood_and_keeps_its_rest_shape() {
    let weight = |at| brick([0.02, 0.02, 0.004], at, 0.1);
    let start = |rigid, soft| {
        Plan {
            gravity: 9.81,
            rigid: vec![rigid],
            soft,
            ..Plan::default()
        }
        .start()
    };
    let mut first = start(weight([0.0, 0.0, SIDE + 0.003]), vec![cube(3)]);
    first.wait(1503);
    let pose_of = |slot, _| Some(first.world.body(BodyId(slot))?.pose);
    let saved = first
        .world
        .tissue()
        .unwrap()
        .inspect(|it| it.as_model(&pose_of));
    assert_eq!(saved.bodies[0].mesh, cube(3).mesh);
    let pose = pose_of(0, 0).unwrap();
    let mut second = start(
        BodyModel {
            pose,
            ..weight([0.0; 3])
        },
        saved.bodies,
    );
    second.wait(1000);
    assert!(first.position(0).z < SIDE);
    assert_near(second.position(0).z, first.position(0).z, 2e-5);
}
