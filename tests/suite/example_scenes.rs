//! Each example scene starts clear, and does what its heading says.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use tangere::{Pose, Quaternion, Scene, Simulation};

use crate::harness::{Folder, Row};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/scenes");

fn start(name: &str) -> Simulation {
    Simulation::new(&Scene::load(Path::new(FOLDER).join(name)).unwrap()).unwrap()
}

#[test]
fn every_example_starts_and_has_the_tool_that_the_manual_names() {
    let manual = include_str!("../../docs/reference/scene-format.md");
    for entry in std::fs::read_dir(FOLDER).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(stem) = name.strip_suffix(".toml") else {
            continue;
        };
        let (_, row) = manual.split_once(&format!("| `{name}` | ")).expect(&name);
        // The browser tests start the CAD examples, which take long to mesh.
        if let Some(row) = row.strip_prefix('`').filter(|_| stem != "bay") {
            start(&name).tool(row.split('`').next().unwrap()).unwrap();
        }
    }
}

/// Turns the hand on the body called `name` about z over `ticks`, then holds it still a while.
fn turn(simulation: &mut Simulation, name: &str, angle: f64, ticks: u32) {
    let tool = simulation.tool(name).unwrap();
    let position = simulation.pose(simulation.body(name).unwrap()).position;
    for tick in 0..ticks + 200 {
        let (z, w) = (angle / 2.0 * (f64::from(tick) / f64::from(ticks)).min(1.0)).sin_cos();
        simulation
            .set_hand(
                tool,
                Pose {
                    position,
                    orientation: Quaternion {
                        w,
                        x: 0.0,
                        y: 0.0,
                        z,
                    },
                },
            )
            .unwrap();
        simulation.step();
    }
}

fn heading(pose: &Pose) -> f64 {
    2.0 * pose.orientation.z.atan2(pose.orientation.w)
}

#[test]
fn turning_the_nut_advances_it_by_its_pitch() {
    let mut simulation = start("nut-and-bolt.toml");
    turn(&mut simulation, "nut", -PI, 600);
    let nut = simulation.pose(simulation.body("nut").unwrap());
    assert!((heading(&nut) + PI).abs() < 0.1, "{nut:?}");
    // The thread's clearance lets it lag by 0.12 mm.
    assert!(
        (nut.position[2] - 0.012 - 0.002 * heading(&nut) / TAU).abs() < 1.3e-4,
        "{nut:?}"
    );
}

#[test]
fn the_pinion_drives_the_wheel_at_the_ratio_of_their_teeth() {
    let mut simulation = start("gear-pair.toml");
    turn(&mut simulation, "pinion", 1.0, 500);
    let [pinion, wheel] =
        ["pinion", "wheel"].map(|name| heading(&simulation.pose(simulation.body(name).unwrap())));
    assert!((pinion - 1.0).abs() < 0.05, "{pinion}");
    assert!(
        (wheel + pinion * 20.0 / 29.0).abs() < 0.02,
        "{pinion} {wheel}"
    );
}

/// The rows of a run along a trace, which has 0.5 s more at its end.
fn follow(name: &str, trace: &str, seconds: f64) -> Vec<Row> {
    let folder = Folder::new();
    folder.write(
        "scene.toml",
        std::fs::read(Path::new(FOLDER).join(name)).unwrap(),
    );
    folder.write("trace.csv", trace);
    folder.simulate(&format!(
        "scene.toml --trace trace.csv --seconds {}",
        seconds + 0.5
    ))
}

#[test]
fn the_motor_comes_out_of_the_door_end_first_but_not_broadside() {
    let lined_up = "t,x,y,z,qw,qx,qy,qz\n0,-0.08,0.06,-0.04,1,0,0,0\n1,0.02,0.06,0,1,0,0,0\n";
    let end_first =
        "2,0.02,0.04,0,0.924,0,0,0.383\n3,0,0,0,0.707,0,0,0.707\n4,0,-0.15,0,0.707,0,0,0.707\n";
    let broadside = "2,0,0.06,0,1,0,0,0\n4,0,0,0,1,0,0,0\n";
    let depth = |rest| {
        let rows = follow("door-panel.toml", &[lined_up, rest].concat(), 4.0);
        rows.last().unwrap().numbers(["y"])[0]
    };
    assert!((depth(end_first) + 0.15).abs() < 1e-3);
    assert!(depth(broadside) > 0.015);
}

#[test]
fn the_probe_is_kept_out_of_the_vessel_and_drawn_to_its_target() {
    let trace =
        "t,x,y,z\n0,-0.05,0,0.05\n1,-0.05,0,0.03\n2,-0.005,0,0.03\n3,0,0.03,0.03\n4,0.05,0,0.012\n";
    let rows = follow("guided-probe.toml", trace, 4.0);
    let from_axis = rows
        .iter()
        .map(|row| row.numbers(["x", "y"]))
        .map(|[x, y]| x.hypot(y));
    // The probe's own surface rests on the vessel's, to within a third of the skin.
    let nearest = from_axis.fold(1.0, f64::min);
    assert!((nearest - 0.012).abs() < 3.4e-6, "{nearest}");
    let [across, down] = rows.last().unwrap().numbers(["fx", "fz"]);
    assert!(across.abs() < 1e-6 && down < -1.0, "{across} {down}");
}

#[test]
fn the_flywheel_goes_all_the_way_round() {
    let mut simulation = start("slider-crank.toml");
    let (tool, piston) = (
        simulation.tool("flywheel").unwrap(),
        simulation.body("piston").unwrap(),
    );
    let (mut stroke, start) = ([f64::MAX, 0.0_f64], simulation.pose(piston).position[0]);
    for tick in 0..3300 {
        let (y, w) = (PI * (f64::from(tick) / 3000.0).min(1.0)).sin_cos();
        let orientation = Quaternion {
            w,
            x: 0.0,
            y,
            z: 0.0,
        };
        simulation
            .set_hand(
                tool,
                Pose {
                    position: [0.0; 3],
                    orientation,
                },
            )
            .unwrap();
        assert_eq!(simulation.step().contacts, 0);
        let x = simulation.pose(piston).position[0];
        stroke = [stroke[0].min(x), stroke[1].max(x)];
    }
    assert!((stroke[1] - stroke[0] - 0.08).abs() < 1e-4, "{stroke:?}");
    assert!((simulation.pose(piston).position[0] - start).abs() < 2e-3);
}

#[test]
fn a_restored_simulation_goes_on_to_the_same_bits() {
    for (name, tool) in [
        ("peg-in-hole.toml", "peg"),
        ("robot-arm.toml", "gripper"),
        ("organ.toml", "probe"),
    ] {
        let mut simulation = start(name);
        let (body, tool) = (
            simulation.body(tool).unwrap(),
            simulation.tool(tool).unwrap(),
        );
        let press = |simulation: &mut Simulation| {
            let mut hand = simulation.pose(body);
            let felt = Vec::from_iter((0..200).map(|_| {
                hand.position = [
                    hand.position[0] + 1e-5,
                    hand.position[1],
                    hand.position[2] - 2e-4,
                ];
                simulation.set_hand(tool, hand).unwrap();
                simulation.step();
                (
                    simulation.time(),
                    simulation.pose(body),
                    simulation.wrench(tool),
                )
            }));
            (felt, simulation.soft_pieces())
        };
        press(&mut simulation);
        let state = simulation.save();
        let first = press(&mut simulation);
        for _ in 0..2 {
            simulation.restore(&state).unwrap();
            assert!(press(&mut simulation) == first, "{name}");
        }
        assert!(start("peg-in-hole.toml").restore(&state).is_err());
    }
}
