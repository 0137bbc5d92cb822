//! Whether a part goes in is decided by the drawing, never by the skin, and what went in comes out.

use std::f64::consts::TAU;

use super::parts::{Part, at, block, turned, turned_part};
use super::rig::{Rig, Setting};
use crate::geometry::{Extrusion, Primitive, Thread};
use crate::haptics::Order;
use crate::math::{Pose, Vector, pose};
use crate::test_support::{Chance, each};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Shaft,
    Key,
    Cone,
    Thread,
}

/// A part above its hole, whose mouth is at z = 0.
#[derive(Debug)]
struct Drawing {
    seed: u64,
    kind: Kind,
    size: f64,
    /// On each side, along the normal.
    clearance: f64,
    friction: f64,
    order: Order,
    frame: Pose,
}

/// A cone's radius changes by this for each unit of its length.
const TAPER: f64 = 0.025;

impl Drawing {
    fn draw(seed: u64) -> Self {
        let mut chance = Chance::new(seed);
        let clearance = match chance.0.u8(..5) {
            0 => -2e-6,
            1 => 2e-6,
            2 => -chance.between(2e-6, 1e-5),
            _ => chance.scale(2e-6, 5e-5),
        };
        Self {
            seed,
            kind: [Kind::Shaft, Kind::Key, Kind::Cone, Kind::Thread][seed as usize % 4],
            size: chance.scale(1e-3, 1.0),
            clearance,
            friction: chance.between(-0.2, 1.2).clamp(0.0, 1.0),
            order: [Order::First, Order::Second][chance.0.usize(..2)],
            frame: chance.pose(1.0),
        }
    }

    fn pitch(&self) -> f64 {
        self.size / 6.0
    }

    /// The part with its lower end at its origin, and what it goes into.
    fn parts(&self) -> [Part; 2] {
        let (size, radius, chamfer) = (self.size, self.size / 2.0, self.size / 20.0);
        let (own, outside) = (radius - self.clearance, 0.6 * size);
        match self.kind {
            Kind::Shaft => [
                vec![
                    [0.0, 0.0],
                    [own - chamfer, 0.0],
                    [own, chamfer],
                    [own, size],
                    [0.0, size],
                ],
                vec![
                    [radius, -size],
                    [outside, -size],
                    [outside, 0.0],
                    [radius + chamfer, 0.0],
                    [radius, -chamfer],
                ],
            ]
            .map(|profile| turned_part(&profile, None)),
            Kind::Cone => {
                // It is drawn to seat with its end half its size down.
                let drop = TAPER * size;
                let (tip, base) = (own - drop / 2.0, own + drop / 2.0);
                [
                    vec![[0.0, 0.0], [tip, 0.0], [base, size], [0.0, size]],
                    vec![
                        [radius - drop, -size],
                        [outside, -size],
                        [outside, 0.0],
                        [radius, 0.0],
                    ],
                ]
                .map(|profile| turned_part(&profile, None))
            }
            Kind::Key => {
                let square =
                    |half: f64| vec![[-half, -half], [half, -half], [half, half], [-half, half]];
                let socket = Extrusion {
                    outline: square(size),
                    holes: vec![square(radius)],
                    length: size,
                };
                [
                    block([2.0 * own, 2.0 * own, 2.0 * size]).placed(at(0.0, 0.0, size)),
                    Part::smooth(Primitive::Extrude(socket)).placed(at(0.0, 0.0, -radius)),
                ]
            }
            Kind::Thread => {
                let thread = |length| Thread {
                    diameter: size,
                    pitch: self.pitch(),
                    length,
                    sides: None,
                };
                let nut = Primitive::Nut {
                    thread: thread(2.0 * self.pitch()),
                    width: 1.6 * size,
                    // The flanks lean by 30 degrees.
                    clearance: 2.0 * self.clearance,
                };
                let bolt = Primitive::Bolt(thread(4.0 * self.pitch()));
                [
                    Part::smooth(nut).placed(at(0.0, 0.0, self.pitch())),
                    Part::smooth(bolt).placed(at(0.0, 0.0, -2.0 * self.pitch())),
                ]
            }
        }
    }

    /// The pose of the drawing in which the part has gone `depth` in.
    fn lowered(&self, depth: f64) -> Pose {
        let turns = f64::from(self.kind == Kind::Thread) * depth / self.pitch();
        let turn = crate::math::Rotation::new(Vector::z() * (-TAU * turns));
        self.frame * pose(Vector::z() * -depth, turn)
    }

    fn start(&self, height: f64) -> (Rig, Pose) {
        let [part, hole] = self.parts().map(|it| it.rough(self.friction));
        let (own, theirs) = (part.model.pose, hole.model.pose);
        let part = part.held(self.order, 500.0 * self.size * self.size);
        let skin = match self.size {
            ..0.003 => 1e-6,
            0.5.. => 1e-4,
            _ => 1e-5,
        };
        let parts = [
            part.placed(self.lowered(-height) * own),
            hole.placed(self.frame * theirs),
        ];
        let mut rig = Setting::Skin(skin).start_weightless(parts);
        rig.judge_every = 97;
        (rig, own)
    }

    /// How far in the part goes when a hand this far `aside` leads it to `aim`. It must come out.
    fn insert(&self, aim: f64, aside: f64) -> f64 {
        let height = self.size / 20.0;
        let (mut rig, own) = self.start(height);
        let beside = self.frame * at(aside, 0.0, 0.0) * self.frame.inverse();
        let depth_of = |rig: &Rig| {
            -(self.frame.inv_mul(&rig.state(0).pose) * own.inverse())
                .translation
                .z
        };
        // A large nut's rim goes at about a metre a second.
        let stroke = match self.kind {
            Kind::Thread => f64::max(450.0, self.size * 7e3),
            _ => 150.0,
        };
        let mut depth = -height;
        let mut lead = |to: f64| {
            // The hand slows smoothly for a part that lags. One that jerked would cock a nut.
            let (from, mut led, mut pace, mut ticks) = (depth, 0.0, 1.0, 0..100 * stroke as usize);
            while led < 1.0 + 75.0 / stroke {
                assert!(ticks.next().is_some(), "it lags for good at {depth}");
                depth = from + (to - from) * f64::min(led, 1.0);
                let hand = beside * self.lowered(depth) * own;
                let lags = rig.tick(&[hand]).report.exhausted;
                pace = f64::min(1.0, if lags { 0.9 * pace } else { pace + 0.01 });
                led += pace / stroke;
                // It gives up on a nut that binds, before it is half a turn ahead and turns it back.
                let binds = to > from && depth - depth_of(&rig) > self.pitch() / 5.0;
                if binds && self.kind == Kind::Thread {
                    break;
                }
            }
            rig.judge();
            depth_of(&rig)
        };
        let reached = lead(aim);
        // A wedge holds about as hard as it was driven, so it is pulled about as far as it was pushed.
        let pulled = (aim - reached) * f64::from(self.kind != Kind::Thread) * 1.1;
        let left = lead(f64::min(-height, reached - pulled));
        assert!(left < -0.03 * self.size, "it stayed {left} m in");
        reached
    }

    fn assert_agrees(&self) {
        let (size, fits) = (self.size, self.clearance > 0.0);
        let (aim, [least, most]) = match (self.kind, fits) {
            (Kind::Cone, true) => (0.8 * size, [0.5 * size, size]),
            (Kind::Cone, false) => (
                0.8 * size,
                [0.5 * size + (self.clearance - 2e-6) / TAPER, 0.5 * size],
            ),
            (Kind::Thread, true) => (2.0 * self.pitch(), [1.8 * self.pitch(), size]),
            (Kind::Thread, false) => (1.8 * self.pitch(), [-size / 100.0, 1.5 * self.pitch()]),
            (_, true) => (0.5 * size, [0.48 * size, size]),
            (_, false) => (0.5 * size, [-size / 100.0, 0.11 * size]),
        };
        // A long taper seats beyond the hand's aim.
        let aim = aim.max(least + 1e-4).max(if self.kind == Kind::Cone {
            0.5 * size + 1e-3
        } else {
            0.0
        });
        // Keys and threads have no chamfer to guide them.
        let aside = size / 200.0 * f64::from(matches!(self.kind, Kind::Shaft | Kind::Cone));
        let mut depth = self.insert(aim, aside);
        // A close shaft that is led askew can cock in its bore's mouth, as a real one does.
        if self.kind == Kind::Shaft && fits && depth < least {
            depth = self.insert(aim, 0.0);
        }
        let most = if fits { f64::MAX } else { most };
        assert!(
            (least..most).contains(&depth),
            "seed {}: it went {depth} m in",
            self.seed
        );
    }
}

/// `TANGERE_FIT_SEEDS` sets how many drawings are tried.
#[test]
fn shafts_keys_cones_and_threads_go_in_as_the_drawing_says_and_come_out() {
    let seeds = std::env::var("TANGERE_FIT_SEEDS").map_or(12, |it| it.parse().unwrap());
    // A nut whose gap alone could wedge it, and a shaft whose edge crosses its bore's at a slant.
    let seeds = (0..seeds).chain([15, 76]);
    each(seeds.map(Drawing::draw), Drawing::assert_agrees);
}

/// A key has no chamfer, so the least push from its hole's rim would leave it outside.
#[test]
fn the_gap_at_a_rim_neither_stops_nor_tips_a_key() {
    let keys = (0..1000).map(Drawing::draw);
    each(
        keys.filter(|it| it.kind == Kind::Key),
        Drawing::assert_agrees,
    );
}

#[test]
fn a_key_goes_between_two_bodies_that_leave_it_two_microns() {
    let wall = |side: f64| block([0.01, 0.03, 0.02]).placed(at(side * 0.010_002, 0.0, -0.01));
    let key = block([0.01, 0.01, 0.02]).tool(Order::First);
    let mut rig = Setting::Plain.start([key.placed(at(0.0, 0.0, 0.011)), wall(-1.0), wall(1.0)]);
    let position = rig.reach(at(0.0, 0.0, -0.005), 300).position;
    assert!((position.z + 0.005).abs() < 1e-6, "{position}");
}

/// A peg is pushed in askew and shaken, as if to jam it, and then pulled with ten times that force.
#[test]
fn a_peg_that_is_wedged_by_friction_comes_out() {
    let seeds = std::env::var("TANGERE_FIT_SEEDS").map_or(240, |it| it.parse().unwrap());
    each(0..seeds, |&seed| {
        let mut chance = Chance::new(seed);
        let (half, sides) = (0.005, [4, 4, 6, 32][chance.0.usize(..4)]);
        let (hole, friction) = (half + chance.scale(3e-6, 3e-4), chance.between(1.0, 2.0));
        let peg = [[0.0, 0.0], [half, 0.0], [half, 0.03], [0.0, 0.03]];
        let socket = [
            [hole, -0.02],
            [0.02, -0.02],
            [0.02, 0.0],
            [hole + 0.001, 0.0],
            [hole, -0.001],
        ];
        let [peg, socket] =
            [&peg[..], &socket].map(|it| turned_part(it, Some(sides)).rough(friction));
        let order = [Order::First, Order::Second][seed as usize % 2];
        let peg = peg.loose(0.05).held(order, chance.scale(0.5, 5.0));
        let mut rig = Setting::Plain.start([peg.placed(at(0.0, 0.0, 0.003)), socket]);
        for _ in 0..4 {
            let (aside, tilt) = (
                chance.point(7e-4),
                turned(chance.direction().into(), chance.between(0.0, 5.0)),
            );
            let depth = rig.position(0).z.min(0.0) - 0.004;
            rig.glide(at(aside.x, aside.y, depth) * tilt, 100);
        }
        let position = rig.reach(at(0.0, 0.0, 0.045), 300).position;
        assert!(position.z > 0.04, "it stays at {}", position.z);
    });
}
