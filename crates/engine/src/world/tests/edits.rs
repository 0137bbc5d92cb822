//! Tests that edits are atomic, and leave a hand undisturbed.

use super::parts::*;
use super::rig::{Rig, Setting};
use crate::haptics::Order;
use crate::math::{Twist, Vector, Wrench};
use crate::test_support::{assert_close, each};
use crate::world::{BodyId, Drive, Edit, GripId, MAX_BODIES, Material, Refusal};

fn put(slot: usize, part: Part) -> Edit {
    Edit::Body(BodyId(slot), Some(Box::new(part.model)))
}

/// A tool pressed on the floor, and a tile that slides past.
fn busy() -> Rig {
    let slider = tile()
        .loose(0.1)
        .placed(at(0.1, 0.0, 0.006))
        .moving(twist([0.1, 0.0, 0.0], [0.0; 3]));
    let mut rig = Setting::Plain.start([
        cube().placed(at(0.0, 0.0, 0.02)).tool(Order::Second),
        floor(),
        slider,
    ]);
    rig.reach(at(0.0, 0.0, 0.01), 10);
    rig
}

#[test]
fn a_list_with_one_bad_edit_changes_nothing() {
    let crossed = |first, second| Refusal::Crossed([BodyId(first), BodyId(second)]);
    let unsuitable = |slot| Refusal::Unsuitable(BodyId(slot));
    let faults = [
        (
            put(4, cube().loose(1.0).placed(at(0.5, 0.0, 0.0))),
            crossed(4, 1),
        ),
        (
            put(4, ball(0.01).placed(at(0.0, 0.02, 0.02))),
            crossed(4, 0),
        ),
        (put(4, cube().placed(at(0.01, 0.01, 0.51))), crossed(4, 3)),
        (
            Edit::Place(BodyId(1), at(0.0, 0.0, 0.02), Twist::default()),
            crossed(1, 0),
        ),
        (Edit::Load(BodyId(1), Wrench::default()), unsuitable(1)),
        (Edit::Drive(BodyId(0), Drive::default()), unsuitable(0)),
        (
            Edit::Material(BodyId(2), Material::default()),
            unsuitable(2),
        ),
        (put(MAX_BODIES, cube()), unsuitable(MAX_BODIES)),
    ];
    each(0..faults.len(), |&case| {
        let ([mut edited, mut untouched], (fault, refusal)) =
            ([busy(), busy()], faults[case].clone());
        let mut edits = [
            Edit::Gravity(Vector::x()),
            Edit::Body(BodyId(2), None),
            put(3, cube().loose(1.0).placed(at(0.0, 0.0, 0.5))),
            Edit::Load(
                BodyId(0),
                Wrench {
                    force: Vector::y(),
                    ..Wrench::default()
                },
            ),
            fault,
        ];
        assert_eq!(edited.apply(&mut edits), Err(refusal));
        assert!(edited.run(50) == untouched.run(50));
        assert_eq!(edited.state(2), untouched.state(2));
        assert_eq!(edited.world.body(BodyId(3)), None);
    });
}

#[test]
fn two_bodies_may_swap_places_in_one_list() {
    let places = [at(0.0, 0.0, 0.0), at(0.1, 0.0, 0.0)];
    let mut rig =
        Setting::Plain.start_weightless(places.map(|place| cube().loose(1.0).placed(place)));
    let mut swap = [0, 1].map(|body| Edit::Place(BodyId(body), places[1 - body], Twist::default()));
    assert!(rig.apply(&mut swap[..1]).is_err());
    rig.apply(&mut swap).unwrap();
    assert_close(rig.after(10).position, [0.1, 0.0, 0.0], 0.0);
}

#[test]
fn bodies_that_come_and_go_beside_a_hand_give_no_kick() {
    let mut rig = busy();
    let force = rig.wrench(0).force;
    let beside = cube()
        .loose(1.0)
        .placed(at(0.0, 2.0 * HALF + 2e-5, HALF + 1e-5));
    // Once applied, an edit is its own undoing.
    let mut edit = [put(3, beside)];
    for round in 0..200 {
        rig.apply(&mut edit).unwrap();
        assert_eq!(rig.world.body(BodyId(3)).is_some(), round % 2 == 0);
        assert_close(rig.after(2).force, force, 1e-3);
    }
}

#[test]
fn removing_a_held_body_ends_its_grip() {
    let mut rig = busy();
    rig.apply(&mut [Edit::Body(BodyId(0), None)]).unwrap();
    rig.world.step();
    assert!(rig.world.snapshot(GripId(0)).is_none());
}
