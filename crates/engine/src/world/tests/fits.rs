//! Parts that are drawn coincident or overlapping guide and block each other.

use std::f64::consts::PI;

use super::parts::{Part, STIFFNESS, at, ball, block, turned, turned_part};
use super::rig::{Rig, Setting, most};
use crate::fitting::Fitter;
use crate::haptics::Order;
use crate::math::Pose;
use crate::test_support::{Chance, assert_close, assert_near, crossed, each};
use crate::world::{BodyId, Edit, Fits, Refusal};

const DEPTH: f64 = 0.016;

/// Its head's underside is at its origin, and its tip has a chamfer.
fn bolt(radius: f64, sides: Option<usize>) -> Part {
    let (tip, head) = (0.8 * radius, 1.3 * radius);
    let profile = [
        [0.0, -DEPTH],
        [tip, -DEPTH],
        [radius, radius - tip - DEPTH],
        [radius, 0.0],
        [head, 0.0],
        [head, 0.005],
        [0.0, 0.005],
    ];
    turned_part(&profile, sides)
}

/// With a countersunk hole.
fn housing(radius: f64, sides: Option<usize>) -> Part {
    let (outside, sink) = (radius + 0.02, 0.1 * radius);
    let profile = [
        [0.0, -0.025],
        [outside, -0.025],
        [outside, 0.0],
        [radius + sink, 0.0],
        [radius, -sink],
        [radius, -0.02],
        [0.0, -0.02],
    ];
    turned_part(&profile, sides)
}

fn sag(radius: f64, sides: Option<usize>) -> f64 {
    sides.map_or(1e-6, |sides| radius * (1.0 - (PI / sides as f64).cos()))
}

/// Presses the part aside and down, turns it, takes it out and puts it back.
fn assert_guides(rig: &mut Rig, play: f64) {
    let pressed = at(0.002, 0.0, -0.002);
    let seated = rig.reach(pressed, 50).position;
    assert!(
        seated.xy().norm() < play && seated.z.abs() < 2e-5,
        "{seated}"
    );
    rig.glide(pressed * turned([0.0, 0.0, 1.0], 90.0), 200);
    let turn = rig.after(100).state.pose.rotation.angle();
    assert_near(turn.to_degrees(), 90.0, 0.5);
    let out = at(2e-4, 0.0, 0.02) * turned([0.0, 0.0, 1.0], 47.0);
    assert_close(rig.reach(out, 200).position, out.translation.vector, 1e-6);
    let back = rig.reach(at(2e-4, 0.0, -0.002), 200).position;
    assert!(back.xy().norm() < play && back.z.abs() < 2e-5, "{back}");
}

#[test]
fn a_shaft_of_its_holes_size_or_over_it_turns_seats_comes_out_and_goes_back() {
    each(0..16, |&seed| {
        let mut chance = Chance::new(seed);
        let radius = chance.scale(0.003, 0.02);
        let mut sides = || (seed % 4 != 0).then(|| chance.0.usize(16..100));
        let (own, theirs) = (sides(), sides());
        let excess = f64::from(seed >= 8) * chance.scale(1e-5, 0.15 * radius);
        let order = [Order::First, Order::Second][chance.0.usize(..2)];
        let hole =
            housing(radius, theirs).placed(turned([0.0, 0.0, 1.0], chance.between(0.0, 30.0)));
        let shaft = bolt(radius + excess, own).tool(order).fitted(excess, 0.0);
        let setting = [Setting::Plain, Setting::Far][seed as usize % 2];
        let mut rig = setting.start([shaft, hole]);
        rig.judge_every = 101;
        let (depth, facets) = (
            rig.model.fits.of([0, 1]).unwrap().relieved.depth,
            sag(radius, own) + sag(radius, theirs),
        );
        assert_near(depth, excess, 1.1 * facets);
        assert_guides(&mut rig, 3.0 * facets + 3e-5);
    });
}

#[test]
fn an_overlap_beyond_the_interference_and_the_faceting_is_no_fit() {
    for (sides, excess, allowed, fits) in [
        (None, 5e-6, 0.0, false),
        (None, 5e-6, 5e-6, true),
        (Some(24), 2e-4, 0.0, false),
        (Some(24), 5e-4, 3e-4, false),
    ] {
        let [shaft, hole] =
            [bolt(0.005 + excess, sides), housing(0.005, sides)].map(|it| it.model.shape);
        let fit = Fitter::new(1e-5).fit([&shaft, &hole], &Pose::identity(), allowed);
        assert_eq!(fit.is_some(), fits, "{sides:?} sides, {excess} over");
    }
}

#[test]
fn a_ball_of_its_bores_size_is_guided_along_it() {
    let ball = ball(0.005).tool(Order::First).placed(at(0.0, 0.0, -0.01));
    let mut rig = Setting::Plain.start([ball.fitted(0.0, 0.0), housing(0.005, Some(40))]);
    assert_close(
        rig.reach(at(0.002, 0.0, -0.004), 100).position,
        [0.0, 0.0, -0.004],
        5e-5,
    );
}

#[test]
fn only_that_overlap_of_that_pair_is_forgiven() {
    let post = block([0.002, 0.02, 0.002]).placed(at(0.02, 0.0, 0.022));
    let shaft = bolt(0.004, Some(48)).tool(Order::First).fitted(0.001, 0.0);
    let mut rig = Setting::Plain.start([shaft, housing(0.0034, Some(40)), post]);
    rig.reach(at(0.0, 0.0, 0.03), 100);
    assert_near(
        rig.reach(at(0.0152, 0.0, 0.03), 100).position.x,
        0.015,
        2e-5,
    );
    // The housing's outside meets the shank at its true size too.
    for (x, z) in [(0.0, 0.06), (-0.04, 0.06), (-0.04, 0.01)] {
        rig.reach(at(x, 0.0, z), 100);
    }
    assert_near(
        rig.reach(at(-0.0273, 0.0, 0.01), 100).position.x,
        -0.0274,
        2e-5,
    );
}

#[test]
fn a_fit_takes_its_holding_force_to_part_and_to_make() {
    each(
        crossed([Order::First, Order::Second], [None, Some(32)]),
        |&(order, sides)| {
            let shaft = bolt(0.00502, sides).tool(order).fitted(2e-5, 3.0);
            let mut rig = Setting::Plain.start([shaft, housing(0.005, sides)]);
            rig.judge_every = 101;
            assert!(rig.reach(at(0.0, 0.0, 2.8 / STIFFNESS), 500).position.z < 2e-5);
            let parting = rig.glide(at(0.0, 0.0, 0.013), 500);
            assert!(most(&parting[100..], |it| (it.force.z + 3.0).abs()) < 0.05);
            assert_near(rig.reach(at(0.0, 0.0, 0.03), 200).force.norm(), 0.0, 1e-3);
            rig.glide(at(0.0, 0.0, 0.008), 200);
            let making = rig.glide(at(0.0, 0.0, -0.002), 500);
            assert!(most(&making[100..], |it| (it.force.z - 3.0).abs()) < 0.05);
        },
    );
}

#[test]
fn a_fit_can_be_taken_away_only_once_its_parts_are_apart() {
    let shaft = bolt(0.005, Some(24)).tool(Order::First).fitted(0.0, 0.0);
    let mut rig = Setting::Plain.start([shaft, housing(0.005, Some(30))]);
    let (fits, mut none) = (rig.model.fits.clone(), [Edit::Fits(Fits::default())]);
    assert_eq!(
        rig.apply(&mut none),
        Err(Refusal::Crossed([0, 1].map(BodyId)))
    );
    rig.reach(at(0.0, 0.0, 0.02), 100);
    rig.apply(&mut none).unwrap();
    assert!(rig.reach(at(0.0, 0.0, 0.012), 100).position.z > 0.014);
    rig.apply(&mut [Edit::Fits(fits)]).unwrap();
    assert_near(rig.reach(at(0.0, 0.0, -0.001), 100).position.z, 0.0, 2e-5);
}
