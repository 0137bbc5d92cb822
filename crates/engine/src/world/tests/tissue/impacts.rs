//! Tests that no body gets into tissue, however it comes.

use super::*;
use crate::geometry::{Extrusion, Primitive, Revolution};
use crate::math::{Rotation, pose};
use crate::test_support::soft::{below, depth_in, soft_body};
use crate::test_support::{Chance, assert_near, crossed, each};

/// In metres: the depth that the manual promises no body exceeds, at any tick.
const DEEPEST: f64 = 5e-4;
const WIDTH: f64 = 0.12;
const THICKNESS: f64 = 0.03;
/// The pad's pinned base, above the table.
const BASE: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Dropped,
    Thrown,
    Pressed(Order),
}

fn shapes() -> Vec<Primitive> {
    let turned = |profile: &[[f64; 2]]| {
        Primitive::Revolve(Revolution {
            profile: profile.into(),
            sides: Some(16),
        })
    };
    let angle = [
        [0.0, 0.0],
        [3.0, 0.0],
        [3.0, 1.0],
        [1.0, 1.0],
        [1.0, 3.0],
        [0.0, 3.0],
    ];
    vec![
        Primitive::Sphere { radius: 0.008 },
        Primitive::Capsule {
            radius: 0.005,
            length: 0.03,
        },
        Primitive::Box { size: [0.016; 3] },
        Primitive::Box {
            size: [0.04, 0.03, 0.002],
        },
        turned(&[[0.0, -0.015], [0.008, -0.015], [0.008, 0.015], [0.0, 0.015]]),
        turned(&[[0.0, -0.015], [0.008, 0.01], [0.0, 0.01]]),
        turned(&[
            [0.008, -0.003],
            [0.012, -0.003],
            [0.012, 0.003],
            [0.008, 0.003],
        ]),
        Primitive::Extrude(Extrusion {
            outline: angle.map(|it| it.map(|it| (it - 1.0) * 0.008)).into(),
            holes: Vec::new(),
            length: 0.01,
        }),
        Primitive::Cylinder {
            radius: 0.008,
            length: 0.03,
        },
    ]
}

fn body_of(shape: &Primitive, mass: f64, pose: Pose) -> BodyModel {
    BodyModel {
        pose,
        mass: shape.mass(1e-4).with_mass(mass),
        ..solid(
            Shape::new(shape.mesh(1e-4), shape.rounding()),
            [1.0; 3],
            [0.0; 3],
            mass,
        )
    }
}

fn pad(young_modulus: f64, is_pinned: bool) -> SoftBody {
    let mut pad = soft_body(
        block([WIDTH, WIDTH, THICKNESS], [6, 6, 2]),
        young_modulus,
        0.45,
    );
    pad.pins.extend(is_pinned.then(|| below(BASE)));
    shifted(pad, [0.0, 0.0, if is_pinned { BASE } else { 2e-5 }])
}

impl Theatre {
    /// How deep a body, or the table, is in the tissue at this tick.
    fn depth(&self, slot: usize) -> f64 {
        let (body, view) = (
            &self.world.state.bodies[slot],
            self.world.tissue_view().unwrap(),
        );
        let in_table = view.pieces[0]
            .vertices
            .iter()
            .fold(0.0, |most, it| f64::max(most, -it.z));
        depth_in(&view.pieces[0], body.shape().unwrap(), &body.state.pose).max(in_table)
    }

    /// The farthest that a node has to give way to the bodies, from where the last step left it.
    fn drift(&self) -> f64 {
        let views = [self.view.clone(), self.world.tissue_view().unwrap()];
        let [stepped, now] = views.each_ref().map(|it| &it.pieces[0].vertices);
        (stepped.iter().zip(now)).fold(0.0, |most, (a, b)| (a - b).norm().max(most))
    }
}

/// Sends a body at a pad, and checks it at every tick for a while, and again once it has settled.
fn strike(seed: u64, ticks: u32) {
    let ways = [
        Way::Dropped,
        Way::Thrown,
        Way::Pressed(Order::First),
        Way::Pressed(Order::Second),
    ];
    let (shape, way) = (&shapes()[seed as usize / 4 % 9], ways[seed as usize % 4]);
    let mut chance = Chance::new(seed);
    let mass = [0.001, 1.0, chance.scale(0.001, 1.0)][(seed + seed / 36) as usize % 3];
    let speed = [3.0, chance.between(0.0, 3.0)][(seed / 3 + seed / 108) as usize % 2];
    let (young, pinned) = (chance.scale(5e3, 1e5), chance.0.bool());
    let soft = vec![pad(young, pinned)];
    let aim = chance.point(0.02).xy().push(THICKNESS);
    let heading = match way {
        Way::Dropped => -Vector::z(),
        _ => chance.point(0.7).xy().push(-1.0).normalize(),
    };
    let run_up = 0.035 + speed * chance.between(0.03, 0.04);
    let mut body = body_of(
        shape,
        mass,
        pose(aim - heading * run_up, chance.pose(0.0).rotation),
    );
    let mut plan = Plan {
        gravity: 9.81,
        rigid: vec![table()],
        soft,
        ..Plan::default()
    };
    if let Way::Pressed(order) = way {
        plan.tools.push((body, order, None));
    } else {
        body.velocity.linear = heading * (speed * speed - 2.0 * 9.81 * run_up).max(0.0).sqrt();
        body.velocity.angular = chance.point(30.0) * f64::from(way == Way::Thrown);
        plan.rigid.insert(0, body);
    }
    let mut theatre = plan.start();
    theatre.judge_every = u64::MAX;
    let start = theatre.world.state.bodies[0].state.pose;
    let mut deepest = 0.0_f64;
    for tick in 1..=ticks {
        // A hand ends beyond the pad's base.
        let gone = (speed.max(0.3) * f64::from(tick) * PERIOD).min(run_up + THICKNESS);
        theatre.tick(0, Some(Pose::from(heading * gone) * start));
        deepest = deepest.max(theatre.depth(0));
    }
    theatre.wait(3 * ticks as usize);
    let (depth, drift) = (theatre.depth(0), theatre.drift());
    let body = &theatre.world.state.bodies[0];
    let left = body.size_of(&body.state.velocity);
    println!(
        "{seed}: {way:?}, {mass:.3} kg at {speed:.1} m/s on {young:.0} Pa, pinned {pinned}: {deepest:.1e} m deep, then {drift:.1e} m adrift at {left:.1e} m/s"
    );
    assert!(deepest < DEEPEST && depth == 0.0 && drift < DEEPEST);
}

#[test]
fn no_shape_gets_in_whether_it_is_dropped_thrown_or_pressed() {
    each(0..32, |&seed| strike(seed, 160));
}

#[test]
#[ignore = "takes minutes"]
fn no_shape_gets_in_over_many_more_cases() {
    let knob = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap()); //TEMP
    each(knob("FROM", 0)..knob("TO", 360), |&seed| strike(seed, 300));
}

#[test]
fn round_bodies_come_to_rest_on_top() {
    let shapes = shapes();
    each(crossed([0, 1, 8], [0.002, 0.1]), |&(shape, mass)| {
        let lying =
            Rotation::new(Vector::new(1.0, 0.4, 0.0).normalize() * std::f64::consts::FRAC_PI_2);
        let (at, shape) = (
            Vector::new(0.003, 0.002, BASE + THICKNESS + 0.0095),
            &shapes[shape],
        );
        let mut body = body_of(shape, mass, pose(at, lying));
        body.material.friction = 0.5;
        let radius = if body.shape.rounding() == 0.005 {
            0.005
        } else {
            0.008
        };
        let mut theatre = Plan {
            gravity: 9.81,
            rigid: vec![body],
            soft: vec![pad(15e3, true)],
            ..Plan::default()
        }
        .start();
        theatre.wait(2500);
        let body = &theatre.world.state.bodies[0];
        let sunk = BASE + THICKNESS + radius - theatre.position(0).z;
        assert!((0.0..0.0005 + mass * 0.04).contains(&sunk), "{sunk}");
        assert!(theatre.depth(0) == 0.0 && theatre.drift() < 1e-4);
        assert_near(body.size_of(&body.state.velocity), 0.0, 0.005);
        let borne = theatre
            .world
            .contacts()
            .inspect(|it| assert_eq!(it.bodies, [BodyId(0), BodyId::soft(0)]));
        assert_near(borne.map(|it| it.force.z).sum(), mass * 9.81, mass * 0.1);
    });
}

#[test]
fn every_one_of_a_crowd_of_bodies_is_borne() {
    let bead = |at: usize| {
        let [x, y] = [at % 18, at / 18].map(|it| (it as f64 - 8.5) * 0.006);
        ball(0.001, [x, y, BASE + THICKNESS + 0.002], 1e-4)
    };
    let mut theatre = Plan {
        gravity: 9.81,
        rigid: (0..324).map(bead).collect(),
        soft: vec![pad(1e5, true)],
        ..Plan::default()
    }
    .start();
    theatre.wait(120);
    (0..324).for_each(|slot| assert_near(theatre.position(slot).z, BASE + THICKNESS + 0.001, 3e-4));
}

#[test]
fn a_kinematic_ram_is_blocked_once_the_tissue_is_squeezed_to_a_fifth() {
    let mut ram = brick([0.02; 3], [0.003, 0.002, 0.05], 1.0);
    (ram.motion, ram.velocity.linear.z) = (Motion::Kinematic, -0.1);
    let mut theatre = Plan {
        rigid: vec![ram],
        soft: vec![pad(1e4, true)],
        ..Plan::default()
    }
    .start();
    theatre.judge_every = u64::MAX;
    for _ in 0..50 {
        theatre.wait(11);
        assert!(theatre.depth(0) < DEEPEST);
    }
    assert!(theatre.world.state.bodies[0].state.blocked);
    assert_near(theatre.position(0).z - 0.01, BASE + THICKNESS / 5.0, 1e-3);
    assert!(theatre.world.contacts().map(|it| it.force.z).sum::<f64>() > 1.0);
}
