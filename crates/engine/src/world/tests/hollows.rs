//! Tests that press random tools into floors, corners, egg crates and bowls.

use super::parts::*;
use super::rig::{Rig, SETTINGS, wander};
use crate::geometry::Primitive;
use crate::haptics::Order;
use crate::math::Pose;
use crate::test_support::{Chance, Mesh, assert_close, assert_near, each};

fn tool(chance: &mut Chance, size: f64) -> Part {
    match chance.0.u8(..7) {
        0 => block([
            size,
            size * chance.scale(0.02, 1.0),
            size * chance.scale(0.02, 1.0),
        ]),
        1 => ball(size / 2.0),
        2 => Part::solid(Primitive::Capsule {
            radius: size / 8.0,
            length: size * 0.7,
        }),
        3 => Part::of(&Mesh::torus(size * 0.4, size * 0.08, 10)),
        4 => Part::of(&Mesh::icosphere(size / 2.0, 2).ragged()),
        5 => Part::of(&Mesh::peg(size / 2.0, size * 0.7)),
        _ => Part::of(&Mesh::sheet(size, 3)),
    }
}

fn hollow(chance: &mut Chance, size: f64) -> Part {
    let across = |step: usize| size * 0.5 * (step as f64 - 7.0);
    let bump = |i: usize, j: usize| size * 0.1 * ((i * 7 + j * j * 3) % 5) as f64;
    let dish = |step: i32| {
        [
            size * 0.3 * f64::from(step),
            size * (0.03 * f64::from(step * step) - 1.0),
        ]
    };
    Part::of(&match chance.0.u8(..4) {
        0 => Mesh::sheet(size * 20.0, 9).ragged(),
        1 => Mesh::revolved(&[[0.0, -size], [3.0 * size, size]], 3),
        2 => Mesh::grid(14, 14, |i, j| [across(i), across(j), bump(i, j)]),
        _ => Mesh::revolved(&Vec::from_iter((0..9).map(dish)), 24),
    })
}

/// A tool that has been pressed for some ticks, and the pose that it came from.
fn pressed(seed: usize, ticks: usize) -> (Rig, Pose) {
    let mut chance = Chance::new(seed as u64);
    let size = chance.scale(0.003, 0.2);
    let tool = tool(&mut chance, size);
    let order = [Order::First, Order::Second][chance.0.usize(..2)];
    let friction = [0.0, 0.0, 0.3, 1.0][chance.0.usize(..4)];
    let hollow = hollow(&mut chance, size);
    let above = at(0.0, 0.0, 2.5 * size) * chance.pose(0.0);
    let tool = tool
        .placed(above)
        .held(order, STIFFNESS * size * size * chance.scale(0.05, 10.0));
    let mut rig =
        SETTINGS[seed % SETTINGS.len()].start([tool, hollow].map(|part| part.rough(friction)));
    rig.judge_every = 50;
    rig.glide(
        at(0.1 * size, 0.07 * size, -3.6 * size) * above,
        [1, 100][chance.0.usize(..2)],
    );
    assert!(rig.after(ticks).state.contacts > 0);
    (rig, above)
}

#[test]
fn any_tool_pressed_into_any_hollow_comes_out_again() {
    each(0..120, |&seed| {
        let (mut rig, above) = pressed(seed, 200);
        assert_close(
            rig.reach(above, 100).position,
            above.translation.vector,
            1e-5,
        );
    });
}

#[test]
fn any_tool_pressed_into_any_hollow_comes_to_rest() {
    each(0..240, |&seed| {
        let held = pressed(seed, 900).0.run(100);
        assert_near(wander(&held, |now| now.position), 0.0, 2e-6);
        assert!(held.iter().all(|now| !now.report.exhausted), "it lags");
    });
}
