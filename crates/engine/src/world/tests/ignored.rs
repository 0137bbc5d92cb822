//! Tests that an ignored pair passes through, and only for as long as was asked.

use super::parts::*;
use super::rig::{Rig, SETTINGS, Setting};
use crate::haptics::Order;
use crate::math::Twist;
use crate::test_support::{assert_near, each};
use crate::world::{BodyId, Edit, IgnoredPair, Refusal, World};

/// A tool that starts half way through the floor, above a second floor that it does not ignore.
fn sunk(setting: Setting, until_apart: &[bool]) -> Rig {
    let tool = cube().placed(at(0.0, 0.0, 0.05)).tool(Order::First);
    let floors = [0.0, -0.1].map(|z| floor().placed(at(0.0, 0.0, z)));
    let mut rig = setting.start([tool].into_iter().chain(floors));
    rig.model.bodies[0].pose *= at(0.0, 0.0, -0.05);
    rig.model.ignored = Vec::from_iter(until_apart.iter().map(|&until_apart| IgnoredPair {
        bodies: [BodyId(1), BodyId(0)],
        until_apart,
    }));
    rig.world = World::new(&rig.model, 1e-3).unwrap();
    (rig.hands[0], rig.judge_every) = (at(0.0, 0.0, 0.0), usize::MAX);
    rig
}

fn reached(rig: &mut Rig, z: f64) -> f64 {
    rig.glide(at(0.0, 0.0, z), 40);
    rig.after(10).position.z
}

#[test]
fn a_pair_collides_from_when_it_first_separates() {
    each(SETTINGS, |&setting| {
        let (mut rig, skin) = (sunk(setting, &[true]), setting.skin());
        for z in [-0.01, HALF + 0.5 * skin, 0.0, HALF + 2.0 * skin] {
            assert_near(reached(&mut rig, z), z, 0.1 * skin);
        }
        assert_near(reached(&mut rig, 0.0), HALF + skin, 0.2 * skin);
    });
}

#[test]
fn a_pair_that_is_ignored_for_good_still_meets_the_others() {
    for listed in [&[false][..], &[true, false]] {
        let mut rig = sunk(Setting::Plain, listed);
        assert_near(reached(&mut rig, 0.05), 0.05, 1e-6);
        assert_near(reached(&mut rig, -0.1), HALF - 0.1, 2e-5);
    }
}

#[test]
fn edits_may_cross_an_ignored_pair_but_a_newcomer_to_its_slot_is_not_ignored() {
    let mut rig = sunk(Setting::Plain, &[false]);
    let lower = Edit::Place(BodyId(1), at(0.0, 0.0, -0.001), Twist::default());
    rig.apply(&mut [lower]).unwrap();
    let put = |z| {
        Edit::Body(
            BodyId(1),
            Some(floor().placed(at(0.0, 0.0, z)).model.into()),
        )
    };
    let crossed = Err(Refusal::Crossed([BodyId(1), BodyId(0)]));
    assert_eq!(rig.apply(&mut [put(0.0)]), crossed);
    let mut removed_first = [Edit::Body(BodyId(1), None), put(0.0)];
    assert_eq!(rig.apply(&mut removed_first), crossed);
    assert!(rig.after(5).position.norm() < 1e-9);

    rig.apply(&mut [put(-0.03)]).unwrap();
    assert_near(reached(&mut rig, -0.03), HALF - 0.03, 2e-5);
}
