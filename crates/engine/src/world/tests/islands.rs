//! Tests that bodies sleep and wake with those that they touch, and leave the rest alone.

use super::parts::*;
use super::piles::heap;
use super::rig::{Rig, Setting};
use crate::haptics::Order;
use crate::math::{Twist, Vector};
use crate::test_support::{Chance, assert_near, each};
use crate::world::{BodyId, Edit};

/// Two stacks of two tiles, after `first`, on a floor in the last slot.
fn stacks(first: Part) -> Rig {
    let tiles = [(0.0, 0.0051), (0.0, 0.0152), (0.2, 0.0051), (0.2, 0.0152)];
    let tiles = tiles.map(|(x, z)| tile().loose(0.1).placed(at(x, 0.0, z)));
    let parts = [first].into_iter().chain(tiles).chain([floor()]);
    let mut rig = Setting::Plain.start(parts.map(|part| part.rough(0.5)));
    rig.run(400);
    assert_eq!(sleepers(&rig), [1, 2, 3, 4]);
    rig
}

fn sleepers(rig: &Rig) -> Vec<usize> {
    (0..5).filter(|&body| rig.state(body).asleep).collect()
}

fn hovering(order: Order) -> Part {
    cube().placed(at(0.0, 0.0, 0.1)).tool(order)
}

#[test]
fn a_hand_wakes_the_stack_that_it_touches_and_keeps_it_awake() {
    each([Order::First, Order::Second], |&order| {
        let mut rig = stacks(hovering(order));
        assert_eq!(Vec::from_iter(rig.world.changed_bodies()), [BodyId(0)]);
        rig.reach(at(0.0, 0.0, 0.03), 100);
        assert_near(rig.after(600).force.z, 5.03, 0.01);
        assert_eq!(sleepers(&rig), [3, 4]);
        rig.reach(at(0.0, 0.0, 0.1), 100);
        rig.run(200);
        assert_eq!(sleepers(&rig), [1, 2, 3, 4]);
    });
}

#[test]
fn sleepers_fall_when_what_bore_them_goes() {
    let away = |body| Edit::Place(BodyId(body), at(0.0, 5.0, -1.0), Default::default());
    let edits = [
        (Edit::Body(BodyId(1), None), 2),
        (away(1), 2),
        (Edit::Body(BodyId(5), None), 4),
        (away(5), 4),
        (Edit::Gravity(Vector::z() * GRAVITY), 4),
    ];
    each(0..edits.len(), |&case| {
        let (mut rig, (edit, body)) = (stacks(hovering(Order::First)), edits[case].clone());
        rig.apply(&mut [edit]).unwrap();
        rig.run(20);
        assert_near(
            rig.state(body).velocity.linear.z.abs(),
            0.02 * GRAVITY,
            1e-3,
        );
    });
}

#[test]
fn a_slow_drift_is_not_mistaken_for_rest() {
    let mut rig = Setting::Plain
        .start_weightless([cube().loose(1.0).moving(twist([1e-6, 0.0, 0.0], [0.0; 3]))]);
    assert_near(rig.after(2000).position.x, 2e-6, 1e-8);
}

#[test]
fn a_collapsing_pile_elsewhere_changes_no_bit_of_what_a_hand_feels() {
    each([Order::First, Order::Second], |&order| {
        let [alone, beside] = [0, 40].map(|count| {
            let pushed = tile().loose(0.3).placed(at(0.56, 0.0, 0.006)).rough(0.4);
            let tool = cube().placed(at(0.5, 0.0, 0.02)).tool(order).rough(0.4);
            let pile = heap(&mut Chance::new(1), count);
            let mut rig =
                Setting::Plain.start([tool, pushed, floor().rough(0.4)].into_iter().chain(pile));
            rig.judge_every = 50;
            let felt = rig.glide(at(0.56, 0.01, 0.005), 400).into_iter();
            Vec::from_iter(felt.map(|now| (now.state, now.force, now.torque)))
        });
        assert!(alone[399].1.norm() > 5.0 && alone == beside);
    });
}

#[test]
fn a_stall_does_not_put_a_slow_body_to_sleep() {
    let creeping = Twist {
        linear: Vector::x() * 3e-4,
        ..Twist::default()
    };
    let tile = tile().loose(0.1).placed(at(0.0, 0.0, 0.00501));
    let mut rig = Setting::Plain.start([tile.moving(creeping), floor()]);
    rig.run(20);
    for _ in 0..10 {
        rig.world.step_after(250);
        assert!(!rig.state(0).asleep);
    }
}
