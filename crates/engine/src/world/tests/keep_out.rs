//! Keep-out regions, against closed forms and a brute-force measure of depth.

use super::parts::*;
use super::rig::{Rig, Setting, most};
use crate::geometry::Primitive;
use crate::haptics::Order;
use crate::haptics::fixtures::Region;
use crate::math::{Pose, Twist, Vector, place};
use crate::test_support::{Chance, assert_close, assert_near, crossed, each};
use crate::world::{BodyId, Edit, Freedom, GripId, Joint, KeepOut};

const ORDERS: [Order; 2] = [Order::First, Order::Second];
const SKIN: f64 = 1e-5;

fn beyond_x(x: f64) -> Region {
    Region::HalfSpace {
        point: Vector::x() * x,
        normal: -Vector::x(),
    }
}

fn below_z(z: f64) -> Region {
    Region::HalfSpace {
        point: Vector::z() * z,
        normal: Vector::z(),
    }
}

fn sphere(centre: [f64; 3], radius: f64) -> Region {
    let centre = centre.into();
    Region::Sphere { centre, radius }
}

/// Joins two bodies at a point of the world, free to turn about z if it is a `hinge`.
fn joint(ends: [Option<(usize, &Part)>; 2], anchor: Pose, hinge: bool) -> Joint {
    Joint {
        bodies: ends.map(|end| Some(BodyId(end?.0))),
        frames: ends.map(|end| end.map_or(anchor, |(_, it)| it.model.pose.inv_mul(&anchor))),
        axes: std::array::from_fn(|axis| (hinge && axis == 3).then(Freedom::default)),
        collides: false,
    }
}

/// The least value of a convex function from 0 to 1.
fn least(function: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..22 {
        let (middle, step) = ((low + high) / 2.0, (high - low) * 1e-3);
        match function(middle - step) < function(middle + step) {
            true => high = middle + step,
            false => low = middle - step,
        }
    }
    function(low)
}

impl Rig {
    /// Keeps the first tool out of these regions.
    fn forbid(&mut self, regions: &[Region]) {
        let regions = regions.iter().map(|&region| KeepOut { region, tools: 1 });
        self.apply(&mut [Edit::KeepOuts(regions.collect())])
            .unwrap();
    }

    /// How far the deepest point of a body's surface is inside a region. Only depths within a
    /// triangle's size of zero are exact.
    fn depth(&self, body: usize, region: &Region) -> f64 {
        let (shape, pose) = (&self.model.bodies[body].shape, self.state(body).pose);
        let distances = shape.mesh().faces().map(|face| {
            let [a, b, c] = face.map(|corner| place(&pose, &corner));
            let bound = region.distance(&a) - (b - a).norm().max((c - a).norm());
            match bound > shape.rounding() {
                true => bound,
                false => least(|u| least(|v| region.distance(&a.lerp(&b.lerp(&c, v), u)))),
            }
        });
        shape.rounding() - distances.fold(f64::MAX, f64::min)
    }
}

fn random_region(centre: Vector, chance: &mut Chance) -> Region {
    match chance.between(0.0, 4.0) as u8 {
        0 => sphere(centre.into(), chance.scale(0.001, 0.03)),
        1 => Region::Capsule {
            ends: [(); 2].map(|()| centre + chance.point(0.015)),
            radius: chance.scale(0.001, 0.015),
        },
        2 => Region::Box {
            pose: Pose::new(centre, chance.point(3.0)),
            size: Vector::from_fn(|_, _| chance.scale(1e-4, 0.04)),
        },
        _ => Region::HalfSpace {
            point: centre,
            normal: -centre.normalize(),
        },
    }
}

#[test]
fn no_tool_gets_a_skin_into_a_region_at_any_speed_or_mass() {
    each(crossed(0..32, ORDERS), |&(seed, order)| {
        let mut chance = Chance::new(seed);
        let rod = Primitive::Capsule {
            radius: 0.002,
            length: 0.04,
        };
        let tools = [ball(0.0), ball(0.005), Part::solid(rod), cube()];
        let tool = tools[seed as usize % 4].clone();
        let tool = tool.loose(chance.scale(0.01, 5.0)).tool(order);
        let mut rig = Setting::Plain.start([tool]);
        let centres = [(); 6].map(|()| chance.direction() * 0.07);
        let regions = centres.map(|centre| random_region(centre, &mut chance));
        rig.forbid(&regions);
        let mut touches = 0;
        for aim in centres
            .iter()
            .flat_map(|centre| [centre * 1.3, centre * 0.2])
        {
            let (from, to) = (rig.hands[0], Pose::from(aim) * chance.pose(0.005));
            let ticks = chance.scale(1.0, 100.0);
            for tick in 1..=100 {
                let hand = from.lerp_slerp(&to, (f64::from(tick) / ticks).min(1.0));
                touches += rig.tick(&[hand]).state.contacts;
                for region in regions.iter().filter(|_| tick % 5 == 0) {
                    let depth = rig.depth(0, region);
                    assert!(depth < SKIN, "{depth} m into {region:?}");
                }
                assert_eq!(rig.world.contacts().count(), 0);
            }
        }
        assert!(touches > 0);
    });
}

#[test]
fn a_tool_slides_round_a_ball_and_is_not_swung_wide() {
    each([0.02, 0.012, 0.008, 0.006, 0.004], |&aside| {
        let tool = ball(0.005).tool(Order::First).placed(at(0.0, aside, 0.0));
        let mut rig = Setting::Plain.start([tool]);
        rig.forbid(&[sphere([0.1, 0.0, 0.0], 0.03)]);
        let run = rig.glide(at(0.3, aside, 0.0), 1200);
        let widest = most(&run, |it| it.position.y);
        assert!((0.0349..0.035).contains(&widest), "{widest}");
        assert_close(rig.position(0), [0.3, aside, 0.0], 1e-9);
    });
}

#[test]
fn a_region_bears_a_tools_weight_with_no_friction() {
    let tool = cube().loose(2.0).rough(1.0).tool(Order::Second);
    let mut rig = Setting::Plain.start([tool.gripped(|it| it.weight_compensation = 0.0)]);
    rig.forbid(&[below_z(-HALF - 0.001)]);
    rig.reach(at(0.1, 0.0, -0.004), 300);
    let end = rig.after(600);
    assert_close(end.position, [0.1, 0.0, -0.001], 0.2 * SKIN);
    assert_close(end.force, [0.0, 0.0, 3.0], 0.002);
}

#[test]
fn a_region_stops_what_is_welded_to_the_tool_or_grabbed_by_its_hand() {
    each(crossed([false, true], ORDERS), |&(welded, order)| {
        let (tool, part) = (ball(0.005).tool(order), cube().placed(at(0.05, 0.0, 0.0)));
        let mut rig = if welded {
            let weld = joint(
                [Some((0, &tool)), Some((1, &part))],
                at(0.0, 0.0, 0.0),
                false,
            );
            Setting::Plain.start_jointed(Vector::zeros(), [tool, part.loose(0.1)], vec![weld])
        } else {
            let part = part.tool(order).gripped(|it| it.parks = false);
            let mut rig = Setting::Plain.start([tool, part]);
            rig.world.share_hand(GripId(1), Some(GripId(0)));
            rig
        };
        rig.forbid(&[beyond_x(0.07)]);
        for _ in 0..500 {
            rig.tick(&[at(0.01, 0.0, 0.0), at(0.06, 0.0, 0.0)]);
            assert!(rig.depth(1, &beyond_x(0.07)) < SKIN);
        }
        assert_near(rig.position(1).x, 0.07 - HALF, 0.3 * SKIN);
        assert_near(rig.wrench(usize::from(!welded)).force.x, -5.0, 0.01);
    });
}

#[test]
fn a_region_stops_a_load_on_a_tray_and_no_other_body() {
    each(ORDERS, |&order| {
        let tray = block([0.03, 0.03, 0.01]).rough(0.5).tool(order);
        let plank = block([0.1, 0.02, 0.01]).rough(0.5).loose(0.1);
        let stranger = ball(0.002).loose(0.1).placed(at(0.045, 0.06, 0.05));
        let mut rig = Setting::Plain.start([tray, plank.placed(at(0.0, 0.0, 0.0101)), stranger]);
        let rails = [-0.045, 0.045].map(|x| Region::Capsule {
            ends: [-0.1, 0.1].map(|y| Vector::new(x, y, -0.01)),
            radius: 0.005,
        });
        rig.forbid(&rails);
        rig.run(200);
        assert!(rig.position(2).z < -0.1);
        // The rails lift the plank off the tray, and bear it only until the tray has gone.
        rig.reach(at(0.0, 0.0, -0.0125), 200);
        assert_near(rig.after(500).position.z, -0.0125, 1e-5);
        assert_near(rig.position(1).z, 0.0, 0.3 * SKIN);
        rig.reach(at(0.0, 0.3, -0.02), 200);
        rig.run(400);
        assert!(rig.position(1).z < -0.1);
    });
}

#[test]
fn a_region_stops_a_robots_link_and_leaves_one_that_starts_inside_free_to_turn() {
    each(ORDERS, |&order| {
        let arm = block([0.2, 0.01, 0.01])
            .loose(0.3)
            .placed(at(0.1, 0.0, 0.0));
        let tip = ball(0.002).held(order, 0.0).placed(at(0.21, 0.0, 0.0));
        let joints = vec![
            joint([None, Some((1, &arm))], turned([0.0, 1.0, 0.0], 90.0), true),
            joint([Some((1, &arm)), Some((0, &tip))], at(0.2, 0.0, 0.0), false),
        ];
        let mut rig = Setting::Plain.start_jointed(Vector::zeros(), [tip, arm], joints);
        let post = sphere([0.1, 0.02, 0.0], 0.005);
        rig.forbid(&[post, below_z(-0.003)]);
        let hand = at(0.21, 0.04, 0.0);
        rig.reach(hand, 20);
        assert_near(rig.after(500).position.y, 0.0209, 2e-4);
        assert_near(rig.depth(1, &post), 0.0, SKIN);
        // The hand is held back between ticks too.
        let snapshot = rig.world.snapshot(GripId(0)).unwrap();
        let further = crate::haptics::Hand::at_rest(at(0.21, 0.05, 0.0));
        let proxy = snapshot.follow(&further, 0.001).0.translation.vector;
        assert_close(proxy, rig.position(0), 2.0 * SKIN);
    });
}

#[test]
fn a_region_that_appears_over_a_tool_gives_no_push_and_lets_it_only_leave() {
    let cuboid = Region::Box {
        pose: at(0.05, 0.0, 0.0),
        size: Vector::repeat(0.08),
    };
    let regions = [sphere([0.05, 0.0, 0.0], 0.04), cuboid, beyond_x(0.01)];
    each(crossed(regions, ORDERS), |&(region, order)| {
        let mut rig = Setting::Plain.start([cube().tool(order)]);
        rig.forbid(&[region]);
        assert!(most(&rig.run(50), |it| it.position.norm()) < 1e-9);
        assert_near(
            rig.reach(at(0.003, 0.0, 0.0), 50).position.x,
            0.0,
            0.3 * SKIN,
        );
        for out in [-0.002, -0.02] {
            let mut run = rig.glide(at(out, 0.0, 0.0), 50);
            run.extend(rig.run(100));
            let farthest = most(&run, |it| -it.position.x);
            assert!(farthest > -out - 1e-9);
            let back = rig.reach(at(0.003, 0.0, 0.0), 50);
            assert_near(back.position.x, -farthest.min(0.005), 0.3 * SKIN);
        }
    });
}

#[test]
fn a_region_that_appears_within_a_tool_does_not_trap_it() {
    let mut rig = Setting::Plain.start([cube().tool(Order::First)]);
    rig.forbid(&[sphere([0.002, 0.0, 0.0], 0.003)]);
    assert_near(rig.reach(at(-0.05, 0.0, 0.0), 100).position.x, -0.05, 1e-9);
    let back = rig.reach(at(-0.01, 0.0, 0.0), 100);
    assert_near(back.position.x, -0.001 - HALF, 0.3 * SKIN);
}

#[test]
fn a_region_that_keeps_moving_into_a_pressing_tool_neither_pushes_nor_yields() {
    each(ORDERS, |&order| {
        let plate = |x: f64| Region::Box {
            pose: at(x + 0.05, 0.0, 0.0),
            size: Vector::repeat(0.1),
        };
        let mut rig = Setting::Plain.start([cube().tool(order)]);
        rig.forbid(&[plate(HALF)]);
        rig.reach(at(0.005, 0.0, 0.0), 10);
        for edit in 1..200 {
            rig.forbid(&[plate(HALF - 5e-5 * f64::from(edit))]);
            assert!(most(&rig.run(5), |it| it.position.x.abs()) < 2.0 * SKIN);
        }
    });
}

#[test]
fn a_region_that_goes_lets_a_pressing_tool_glide_to_the_hand() {
    let sheet = Region::Box {
        pose: at(HALF + 0.0005, 0.0, 0.0),
        size: Vector::new(0.001, 0.1, 0.1),
    };
    let regions = [sheet, beyond_x(HALF), sphere([HALF + 0.02, 0.0, 0.0], 0.02)];
    let tools = [
        (Order::First, 0.1),
        (Order::Second, 0.01),
        (Order::Second, 5.0),
    ];
    each(crossed(regions, tools), |&(region, (order, mass))| {
        let mut rig = Setting::Plain.start([cube().loose(mass).tool(order)]);
        rig.forbid(&[region]);
        rig.reach(at(0.01, 0.0, 0.0), 50);
        rig.forbid(&[]);
        let run = rig.run(1500);
        let steps = run
            .windows(2)
            .map(|it| (it[1].position - it[0].position).norm());
        let fastest = steps.fold(0.0, f64::max) * 1e3;
        assert!(fastest < 0.13, "{fastest} m/s");
        assert_close(rig.position(0), [0.01, 0.0, 0.0], 1e-6);
    });
}

#[test]
fn a_tool_may_be_placed_across_a_region_and_is_not_driven_into_one() {
    let mut rig = Setting::Plain.start([
        cube().tool(Order::Second),
        tile().driven([0.0, 0.0, -0.5]).placed(at(0.0, 0.0, 0.05)),
    ]);
    rig.forbid(&[below_z(-0.02)]);
    assert!(most(&rig.run(300), |it| -it.position.z) < 0.005 + SKIN);
    assert!(rig.state(1).blocked);
    let place = at(0.2, 0.0, -0.1);
    (rig.apply(&mut [Edit::Place(BodyId(0), place, Twist::default())])).unwrap();
    rig.hands[0] = place;
    let end = rig.reach(at(0.3, 0.0, -0.11), 100);
    assert_close(end.position, [0.3, 0.0, -0.1], 0.3 * SKIN);
}
