//! Random piles of concave parts: nothing crosses, and no energy or momentum appears.
//!
//! `TANGERE_PILE_TICKS` sets how many ticks each test runs. With `--nocapture` they print their
//! worst figures.

use std::cell::Cell;

use super::parts::*;
use super::rig::{Rig, SETTINGS, Setting};
use crate::haptics::Order;
use crate::math::{Pose, Twist, Vector};
use crate::test_support::{Chance, Mesh, each};

const TICKS_A_PILE: usize = 600;
/// No part reaches farther than half this from its origin.
const PITCH: f64 = 0.05;

fn concave(chance: &mut Chance) -> Mesh {
    let (size, thick) = (chance.between(0.01, 0.017), chance.between(0.001, 0.005));
    let bar = |size: [f64; 3], by: [f64; 3]| Mesh::cuboid(size).shifted(by).0;
    let long = bar([2.0 * size, thick, thick], [0.0; 3]);
    let prong = |x: f64| {
        bar(
            [thick / 2.0, size, 2.0 * thick],
            [x, size / 2.0 - thick, 0.0],
        )
    };
    match chance.0.u8(..4) {
        0 => Mesh::torus(size, thick, 6),
        1 => Mesh::revolved(&[[0.0, 0.0], [size / 2.0, 0.0], [size, size]], 7),
        2 => Mesh([long, prong(0.8 * size)].concat()),
        _ => Mesh([long, prong(0.8 * size), prong(-0.8 * size)].concat()),
    }
}

/// Parts in layers of four above the origin, each turned at random and of its own stuff.
pub(super) fn heap(chance: &mut Chance, count: usize) -> Vec<Part> {
    let (friction, restitution) = (f64::from(chance.0.u8(..4) > 0), f64::from(chance.0.bool()));
    let part = |index: usize| {
        let [x, y, z] =
            [index % 2, index / 2 % 2, index / 4].map(|step| PITCH * (step as f64 - 0.5));
        let part = Part::of(&concave(chance)).loose(chance.scale(0.005, 0.5));
        let part = part
            .rough(friction * chance.0.f64())
            .bouncy(restitution * chance.0.f64());
        part.placed(at(x, y, z + 1.5 * PITCH) * chance.pose(0.0))
    };
    (0..count).map(part).collect()
}

fn bowl() -> Part {
    let profile = [[0.0, 0.0], [0.02, 0.0], [0.08, 0.05], [0.08, 0.6]];
    Part::of(&Mesh::revolved(&profile, 9))
        .rough(0.3)
        .bouncy(0.5)
}

/// Runs piles. Each says its worst for some figures, which must stay under their limits.
fn hold<const N: usize>(
    limits: [(&str, f64); N],
    start: impl Fn(Setting, &mut Chance) -> Rig,
    run: impl Fn(&mut Rig, &mut Chance) -> [f64; N],
) {
    let ticks = std::env::var("TANGERE_PILE_TICKS").map_or(3600, |text| text.parse().unwrap());
    let piles = usize::div_ceil(ticks, TICKS_A_PILE);
    let (worst, least_gap) = (Cell::new([0.0_f64; N]), Cell::new(1.0_f64));
    each(0..piles, |&seed| {
        let mut chance = Chance::new(seed as u64);
        let mut rig = start(SETTINGS[seed % SETTINGS.len()], &mut chance);
        rig.judge_every = 1;
        let figures = run(&mut rig, &mut chance);
        least_gap.set(least_gap.get().min(rig.least_gap));
        worst.set(std::array::from_fn(|index| {
            worst.get()[index].max(figures[index])
        }));
        if seed + 1 == piles {
            println!(
                "{} ticks; least gap {:.3} skins",
                piles * TICKS_A_PILE,
                least_gap.get()
            );
            for ((name, _), figure) in limits.iter().zip(worst.get()) {
                println!("  worst {name}: {figure:.2e}");
            }
        }
        for ((name, limit), figure) in limits.iter().zip(figures) {
            assert!(figure < *limit, "{name}: {figure:e}");
        }
    });
}

/// The most that a series rises above its least value so far, as a share of its first.
fn rise(series: &[f64]) -> f64 {
    let follow =
        |(least, most): (f64, f64), &value: &f64| (least.min(value), most.max(value - least));
    series.iter().fold((series[0], 0.0), follow).1 / series[0]
}

#[test]
fn a_pile_that_falls_into_a_bowl_gains_no_energy() {
    let start = |setting: Setting, chance: &mut Chance| {
        setting.start(heap(chance, 10).into_iter().chain([bowl()]))
    };
    let limits = [
        ("rise in energy, over that at the start", 1e-3),
        ("share of ticks cut short", 0.05),
    ];
    hold(limits, start, |rig, _| {
        let (mut energies, mut short) = (vec![rig.energy()], 0.0);
        for _ in 0..TICKS_A_PILE {
            short += f64::from(rig.tick(&[]).report.exhausted);
            energies.push(rig.energy());
        }
        assert!((0..10).all(|body| rig.position(body).z > -PITCH / 2.0) && rig.least_gap < 1.0);
        [rise(&energies), short / TICKS_A_PILE as f64]
    });
}

#[test]
fn parts_that_collide_in_space_keep_their_momentum() {
    let start = |setting: Setting, chance: &mut Chance| {
        let speed = chance.scale(2.0, 30.0);
        let aimed = heap(chance, 8).into_iter().map(|part| {
            let inward = Vector::z() * 1.5 * PITCH - part.model.pose.translation.vector;
            part.moving(Twist {
                linear: inward * speed,
                angular: chance.point(speed),
            })
        });
        setting.start_weightless(aimed)
    };
    let limits = [
        ("rise in energy, over that at the start", 1e-3),
        (
            "change of momentum, over the most that this energy could carry",
            1e-4,
        ),
        (
            "change of angular momentum, over that on a lever of 50 mm",
            0.01,
        ),
    ];
    hold(limits, start, |rig, _| {
        let (energy, momentum) = (rig.energy(), rig.momentum());
        let mass: f64 = rig.model.bodies.iter().map(|body| body.mass.mass).sum();
        let (mut energies, mut linear, mut angular) = (vec![energy], 0.0_f64, 0.0_f64);
        for _ in 0..TICKS_A_PILE {
            rig.tick(&[]);
            energies.push(rig.energy());
            let change = (rig.momentum() - momentum) * (2.0 * mass * energy).sqrt().recip();
            (linear, angular) = (
                linear.max(change.linear.norm()),
                angular.max(change.angular.norm() / PITCH),
            );
        }
        assert!(rig.energy() < 0.99 * energy, "nothing collided");
        [rise(&energies), linear, angular]
    });
}

fn stirred(setting: Setting, chance: &mut Chance) -> Rig {
    let order = [Order::First, Order::Second][chance.0.usize(..2)];
    let spoon = block([0.01, 0.02, 0.06])
        .placed(at(0.0, 0.0, 0.2))
        .tool(order)
        .rough(0.3);
    setting.start([spoon, bowl()].into_iter().chain(heap(chance, 8)))
}

fn plunge(chance: &mut Chance) -> Pose {
    at(0.0, 0.0, 0.01) * chance.pose(0.04)
}

#[test]
fn a_tool_that_is_rammed_through_a_pile_crosses_nothing() {
    hold(
        [("share of ticks cut short", 0.5)],
        stirred,
        |rig, chance| {
            let strokes = (0..TICKS_A_PILE / 100).flat_map(|_| rig.glide(plunge(chance), 100));
            let short = strokes.filter(|now| now.report.exhausted).count();
            assert!(
                (2..10)
                    .all(|body| rig.position(body).xy().norm() < 0.1 || rig.position(body).z > 0.0)
            );
            [short as f64 / TICKS_A_PILE as f64]
        },
    );
}

#[test]
fn a_rerun_gives_the_same_bits() {
    let [first, second] = [(); 2].map(|()| {
        let mut chance = Chance::new(7);
        let mut rig = stirred(Setting::Plain, &mut chance);
        let run = rig.glide(plunge(&mut chance), 400);
        (run, Vec::from_iter((0..10).map(|body| rig.state(body))))
    });
    assert!(first.0[399].report.contacts > 5 && first == second);
}
