//! Verdicts, envelopes and plans, against closed forms and an independent test of triangles.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tangere_engine::geometry::{MassProperties, Primitive, Shape, Thread};
use tangere_engine::math::{Pose, Twist, Vector, place};
use tangere_engine::test_support::{Chance, Mesh, assert_close, assert_near, each, oracle};
use tangere_engine::world::{BodyModel, Fits, Material, Motion};

use crate::assembly::{Assembly, bounds, separation};
use crate::envelope::envelope;
use crate::plan::{Planner, Step, Watch};
use crate::report::Report;
use crate::timeline::{Keyframe, Timeline, motion};
use crate::verdict::Verdict;

/// Boxes, each a size and a middle.
fn boxes(all: &[([f64; 3], [f64; 3])]) -> Shape {
    let each = all
        .iter()
        .map(|&(size, middle)| Mesh::cuboid(size).shifted(middle).0);
    Mesh(each.flatten().collect()).shape(0.0)
}

fn at(x: f64, y: f64, z: f64) -> Pose {
    Pose::translation(x, y, z)
}

/// The first `loose` parts are dynamic.
fn assembly(loose: usize, parts: Vec<(&str, Shape, Pose)>) -> Assembly {
    let body = |(slot, (name, shape, pose)): (usize, (&str, Shape, Pose))| {
        let model = BodyModel {
            shape: Arc::new(shape),
            motion: if slot < loose {
                Motion::Dynamic
            } else {
                Motion::Static
            },
            pose,
            velocity: Twist::default(),
            mass: MassProperties::principal(1.0, Vector::repeat(1.0)),
            material: Material::default(),
            home: None,
        };
        Some((name.to_owned(), model))
    };
    let bodies = parts.into_iter().enumerate().map(body).collect();
    Assembly::new(bodies, Vec::new(), &[], (Fits::default(), 1e-5))
}

fn following(assembly: Assembly, path: Vec<Keyframe>) -> Timeline {
    Timeline::of_paths(assembly, BTreeMap::from([(0, path)]))
}

fn verdict(timeline: &Timeline, margin: f64) -> Verdict {
    Verdict::of(timeline, 0, margin, &|| true).unwrap()
}

/// The poses of a path, so many to each stretch.
fn sampled(path: &[Keyframe], count: u32) -> impl Iterator<Item = Pose> {
    path.windows(2).flat_map(move |ends| {
        let way = motion(&ends[0].1, &ends[1].1);
        (0..=count).map(move |it| way.at(f64::from(it) / f64::from(count)))
    })
}

#[test]
fn the_least_clearance_is_that_of_brute_force() {
    each(0..24, |&seed| {
        let mut chance = Chance::new(seed);
        let [part, other] = [6, 10].map(|count| chance.soup(count, 0.02));
        let path = Vec::from_iter([-0.1, 0.0, 0.1].into_iter().zip(0..).map(|(x, time)| {
            (
                f64::from(time),
                at(x, 0.05 * f64::from(seed as u32 % 3), 0.0) * chance.pose(0.01),
            )
        }));
        let parts = vec![
            ("part", part.shape(0.0), path[0].1),
            ("other", other.shape(0.0), at(0.0, 0.0, 0.0)),
        ];
        let shapes = [part.shape(0.0), other.shape(0.0)];
        let gap =
            |pose: &Pose| oracle::gap([&shapes[0], &shapes[1]], [pose, &Pose::identity()], 1.0);
        let least = sampled(&path, 400)
            .map(|it| gap(&it))
            .fold(f64::MAX, f64::min);
        let timeline = following(assembly(1, parts), path);
        let found = &verdict(&timeline, 0.0).obstacles[0];
        // The manual promises one part in 5,000.
        assert!(
            found.clearance <= least.max(0.0) * 1.0002 + 1e-9,
            "{found:?} for {least}"
        );
        assert!(found.crosses || least > 0.0);
        // What it reports is met, at the time and the place that it gives.
        assert_near(
            gap(&timeline.pose(0, found.time)).max(0.0),
            found.clearance,
            1e-6,
        );
        assert!(oracle::height(&found.points[1], &shapes[1], &Pose::identity()) < 1e-6);
    });
}

fn cube_on_table(post: &str) -> Assembly {
    assembly(
        1,
        vec![
            (
                "cube",
                boxes(&[([0.02; 3], [0.0; 3])]),
                at(0.0, 0.0, 0.01001),
            ),
            (
                "table",
                boxes(&[([0.4, 0.4, 0.02], [0.0, 0.0, -0.01])]),
                Pose::identity(),
            ),
            (
                post,
                boxes(&[([0.0002, 0.02, 0.1], [0.1, 0.023, 0.05])]),
                Pose::identity(),
            ),
        ],
    )
}

#[test]
fn a_seat_counts_once_it_is_left_and_a_thin_wall_is_not_stepped_over() {
    let path = |y| {
        vec![
            (0.0, at(0.0, 0.0, 0.01001)),
            (1.0, at(0.0, y, 0.05)),
            (2.0, at(0.19, y, 0.05)),
        ]
    };
    let clear = following(cube_on_table("post"), path(0.0));
    let [passed, failed] = [0.0029, 0.0031].map(|margin| verdict(&clear, margin));
    assert!(passed.passes() && !failed.passes());
    let nearest = passed.tight_spots().next().unwrap();
    assert_eq!(nearest.name, "post");
    assert_near(nearest.clearance, 0.003, 1e-9);
    assert_near(nearest.points[1].y, 0.013, 1e-9);

    let crossed = verdict(&following(cube_on_table("post"), path(0.01)), 0.0);
    assert!(!crossed.passes() && crossed.obstacles[0].crosses);
    assert_near(crossed.obstacles[0].time, 1.0 + (0.0899 / 0.19), 0.01);
    let sunk = vec![(0.0, at(0.0, 0.0, 0.01001)), (1.0, at(0.0, 0.0, 0.005))];
    assert!(!verdict(&following(cube_on_table("post"), sunk), 0.0).passes());
}

#[test]
fn names_stay_text_in_a_report() {
    let path = vec![(0.0, at(0.0, 0.0, 0.05)), (1.0, at(0.19, 0.0, 0.05))];
    let timeline = following(cube_on_table("<script>'\""), path);
    let report = Report {
        source: "<img src=x>",
        forces: &[(0.0, [1.0, 0.0]), (1.0, [2.5, 0.0])],
    };
    let page = report.html(&timeline, &verdict(&timeline, 0.0));
    assert!(!page.contains("<script") && !page.contains("<img src=x"));
    assert!(page.contains("&lt;script&gt;") && page.contains("3.000") && page.contains("2.50 N"));
}

#[test]
fn an_envelope_is_closed_holds_the_part_and_keeps_its_tolerance() {
    each(0..4, |&seed| {
        let (mut chance, tolerance) = (Chance::new(seed), 0.003);
        let bar = || boxes(&[([0.04, 0.01, 0.005], [0.01, 0.0, 0.0])]);
        let path = Vec::from_iter((0..3).map(|it| (f64::from(it), chance.pose(0.02))));
        let timeline = following(assembly(1, vec![("bar", bar(), path[0].1)]), path.clone());
        let mesh = envelope(&timeline, 0, tolerance, &|_| true).unwrap();
        let (_, found) = mesh.clone().repaired();
        assert_eq!(
            [found.open_edges, found.branching_edges, found.flipped],
            [0; 3]
        );
        let (bar, shell) = (bar(), Shape::new(mesh, 0.0));
        for pose in sampled(&path, 12) {
            assert!(oracle::gap([&bar, &shell], [&pose, &Pose::identity()], 1e-5) > 0.0);
        }
        let poses = Vec::from_iter(sampled(&path, 300));
        for vertex in shell.mesh().vertices.iter().step_by(40) {
            assert!(
                poses
                    .iter()
                    .any(|it| oracle::height(vertex, &bar, it) < tolerance)
            );
        }
    });
}

/// Allows so many rounds of search, whatever they take.
struct Rounds(AtomicU64);

impl Watch for Rounds {
    fn go_on(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }

    fn searched(&self, _poses: usize) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

fn rounds(count: u64) -> Rounds {
    Rounds(count.into())
}

/// The least gap along a step, to the parts that are not `gone`. The step must start where its part is.
fn least_gap(assembly: &Assembly, step: &Step, gone: &[usize], skip: usize) -> f64 {
    let part = &assembly.parts[&step.slot];
    assert!(
        Twist::between(&part.pose, &step.keyframes[0].1)
            .linear
            .norm()
            < 1e-12
    );
    assert!(step.keyframes.windows(2).all(|it| it[0].0 < it[1].0));
    let others = (assembly.parts.iter()).filter(|it| *it.0 != step.slot && !gone.contains(it.0));
    let gaps = sampled(&step.keyframes[skip..], 24).flat_map(|pose| {
        let gap = move |(_, it): (_, &crate::assembly::Part)| {
            oracle::gap([&part.shape, &it.shape], [&pose, &it.pose], 0.01)
        };
        others.clone().map(gap)
    });
    gaps.fold(f64::MAX, f64::min)
}

/// A bar in a crate of 0.1 m, whose lid has a square hole.
fn crated(hole: f64) -> Assembly {
    let mut walls = vec![([0.1, 0.1, 0.001], [0.0, 0.0, -0.05])];
    for side in [-1.0, 1.0] {
        let (strip, middle) = (0.05 - hole / 2.0, side * (0.025 + hole / 4.0));
        walls.extend([
            ([0.001, 0.1, 0.1], [0.05 * side, 0.0, 0.0]),
            ([0.1, 0.001, 0.1], [0.0, 0.05 * side, 0.0]),
            ([strip, 0.1, 0.001], [middle, 0.0, 0.05]),
            ([0.1, strip, 0.001], [0.0, middle, 0.05]),
        ]);
    }
    let start = Pose::new(Vector::new(0.005, 0.02, -0.04), Vector::z() * 0.3);
    let bar = boxes(&[([0.06, 0.01, 0.01], [0.0; 3])]);
    assembly(
        1,
        vec![
            ("bar", bar, start),
            ("crate", boxes(&walls), Pose::identity()),
        ],
    )
}

#[test]
fn a_bar_is_stood_on_end_to_leave_by_a_hole_and_a_seed_repeats_its_way() {
    let assembly = crated(0.0105);
    let plan = |seed| {
        Planner::new(&assembly, 0.0, seed, &rounds(3000))
            .find(&[0], None)
            .unwrap()
    };
    each(0..3, |&seed| {
        let step = plan(seed);
        assert!(least_gap(&assembly, &step, &[], 0) > 0.0);
        let [bar, walls] = [0, 1].map(|it| &assembly.parts[&it]);
        let end = bounds(&bar.shape, &step.keyframes.last().unwrap().1);
        assert!(separation(&end, &bounds(&walls.shape, &walls.pose)) > 0.0);
    });
    let alone = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    assert_eq!(alone.install(|| plan(0)).keyframes, plan(0).keyframes);
}

#[test]
fn a_way_to_a_pose_keeps_the_margin() {
    let (assembly, goal) = (
        crated(0.02),
        Pose::new(Vector::new(0.1, 0.0, 0.0), Vector::y() * FRAC_PI_2),
    );
    let step = Planner::new(&assembly, 0.002, 0, &rounds(3000))
        .find(&[0], Some(goal))
        .unwrap();
    let end = Twist::between(&step.keyframes.last().unwrap().1, &goal);
    assert!(end.linear.norm() + end.angular.norm() < 1e-9);
    assert!(least_gap(&assembly, &step, &[], 0) >= 0.002);
}

#[test]
fn a_part_that_is_too_big_is_told_what_holds_it() {
    let assembly = crated(0.0095);
    let failure = Planner::new(&assembly, 0.0, 0, &rounds(10))
        .find(&[0], None)
        .unwrap_err();
    let (walls, blocker) = (&assembly.parts[&1], failure.stuck[0].1[0]);
    assert_eq!(blocker.slot, 1);
    assert!(oracle::height(&blocker.place, &walls.shape, &walls.pose) < 1e-4);
}

#[test]
fn a_nut_is_unscrewed_with_no_hint() {
    let thread = |length| Thread {
        diameter: 0.016,
        pitch: 0.002,
        length,
        sides: Some(24),
    };
    let nut = Primitive::Nut {
        thread: thread(0.004),
        width: 0.024,
        clearance: 3e-4,
    };
    let [nut, bolt] =
        [nut, Primitive::Bolt(thread(0.012))].map(|it| Shape::new(it.mesh(1e-4), 0.0));
    let assembly = assembly(
        1,
        vec![
            ("nut", nut, Pose::identity()),
            ("bolt", bolt, Pose::identity()),
        ],
    );
    let step = Planner::new(&assembly, 0.0, 0, &rounds(100))
        .find(&[0], None)
        .unwrap();
    let turns = step
        .keyframes
        .windows(2)
        .map(|it| Twist::between(&it[0].1, &it[1].1).angular.z);
    assert!(turns.sum::<f64>().abs() > 12.0);
    assert!(verdict(&following(assembly, step.keyframes), 0.0).passes());
}

/// A ball in a well, under a lid that slides along x beneath a bridge, where a pin blocks it.
fn locked_well() -> Assembly {
    let mut case = vec![
        ([0.08, 0.03, 0.002], [0.0, 0.0, -0.001]),
        ([0.03, 0.03, 0.002], [0.0, 0.0, 0.0255]),
    ];
    for side in [-1.0, 1.0] {
        case.extend([
            ([0.002, 0.03, 0.02], [0.011 * side, 0.0, 0.01]),
            ([0.08, 0.002, 0.0265], [0.0, 0.0115 * side, 0.01325]),
            ([0.002, 0.03, 0.02], [0.02 + 0.0035 * side, 0.0, 0.01]),
        ]);
    }
    case.push(([0.002, 0.03, 0.0265], [-0.0165, 0.0, 0.01325]));
    // The bridge has a hole for the ball, which the lid covers.
    case[1] = ([0.004, 0.03, 0.002], [-0.013, 0.0, 0.0255]);
    case.push(([0.004, 0.03, 0.002], [0.013, 0.0, 0.0255]));
    assembly(
        4,
        vec![
            (
                "ball",
                Mesh::cuboid([0.018; 3]).shape(0.0),
                at(0.0, 0.0, 0.0095),
            ),
            (
                "lid",
                boxes(&[([0.032, 0.02, 0.004], [0.0; 3])]),
                at(0.001, 0.0, 0.0222),
            ),
            (
                "pin",
                boxes(&[([0.0046, 0.02, 0.03], [0.0; 3])]),
                at(0.02, 0.0, 0.0152),
            ),
            (
                "spare",
                Mesh::cuboid([0.004; 3]).shape(0.0),
                at(-0.03, 0.0, 0.003),
            ),
            ("case", boxes(&case), Pose::identity()),
        ],
    )
}

#[test]
fn an_assembly_comes_apart_in_a_possible_order_and_a_part_names_what_must_go_first() {
    let (assembly, watch) = (locked_well(), rounds(1000));
    let planner = Planner::new(&assembly, 0.0, 0, &watch);
    let order = |steps: Vec<Step>| {
        let mut gone = Vec::new();
        for step in steps {
            assert!(least_gap(&assembly, &step, &gone, 0) > 0.0);
            gone.push(step.slot);
        }
        Vec::from_iter(gone.into_iter().map(|it| assembly.name(it)))
    };
    assert_eq!(
        order(planner.take_apart(None).unwrap()),
        ["pin", "spare", "lid", "ball"]
    );
    assert_eq!(
        order(planner.take_apart(Some(0)).unwrap()),
        ["pin", "lid", "ball"]
    );
}

#[test]
fn a_wrench_swings_from_one_post_to_the_other() {
    let post = |angle: f64| {
        (
            Mesh(vec![[[0.0; 3]; 3].map(Into::into)]).shape(0.005),
            at(0.08 * angle.cos(), 0.08 * angle.sin(), 0.0),
        )
    };
    let [(first, here), (second, there)] = [0.7, -0.4].map(post);
    let mut assembly = assembly(
        2,
        vec![
            (
                "bolt",
                boxes(&[([0.01, 0.01, 0.04], [0.0; 3])]),
                Pose::identity(),
            ),
            (
                "wrench",
                boxes(&[([0.09, 0.01, 0.004], [0.055, 0.0, 0.0])]),
                Pose::identity(),
            ),
            ("first", first, here),
            ("second", second, there),
        ],
    );
    assembly.weld([0, 1]);
    let swing = Planner::new(&assembly, 0.0, 0, &rounds(1))
        .swing(&[0])
        .unwrap();
    assert_near(swing.angle(), 1.1 - 2.0 * (0.01_f64 / 0.08).asin(), 2e-3);
    assert_close(swing.axis, [0.0, 0.0, 1.0], 1e-9);
    let blocker = swing.limits.unwrap()[0].1;
    assert_near(
        (blocker.place - place(&here, &Vector::zeros())).norm(),
        0.005,
        1e-4,
    );
}
