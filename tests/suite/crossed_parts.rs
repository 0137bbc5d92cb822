//! Parts that start touching or crossed are parted, ignored or reported, as the scene asks.

use serde_json::{Value, json};
use tangere::{Pose, Scene, Simulation};

use crate::harness::mesh::Mesh;
use crate::harness::proto::{SaveSceneRequest, assert_near, remove};
use crate::harness::served::Served;
use crate::harness::{Folder, assert_mentions};

const SKIN: f64 = 1e-5;
const FLOOR: &str = "[[body]]\nname = 'floor'\nshape = { type = 'plane' }\n";
const HAND: &str = "[[tool]]\nname = 'hand'\nbody = 'cube'\norder = 'first'\n";

fn cube(name: &str, motion: &str, position: [f64; 3]) -> String {
    format!(
        "[[body]]\nname = '{name}'\nmotion = '{motion}'\nposition = {position:?}\n\
         shape = {{ type = 'box', size = [0.02, 0.02, 0.02] }}\n"
    )
}

fn scene(settings: &str, tables: &[&str]) -> String {
    format!("version = 1\n{settings}\n{}", tables.concat())
}

/// Runs `tangere check`, whose status must agree with its report.
fn check(folder: &Folder, text: &str) -> Value {
    folder.write("scene.toml", text);
    let outcome = folder.run("check scene.toml --json");
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(
        outcome.status,
        Some(if report["starts"] == true { 0 } else { 2 })
    );
    report
}

fn point(value: &Value) -> [f64; 3] {
    serde_json::from_value(value.clone()).unwrap()
}

/// How low the tool's body gets as its hand visits each of these heights.
fn reached(scene: &Scene, heights: &[f64]) -> f64 {
    let mut simulation = Simulation::new(scene).unwrap();
    let hand = simulation.tool("hand").unwrap();
    for &height in heights {
        simulation
            .set_hand(hand, Pose::at([0.0, 0.0, height]))
            .unwrap();
        (0..20).for_each(|_| _ = simulation.step());
    }
    simulation.pose(simulation.body("cube").unwrap()).position[2]
}

#[test]
fn a_stack_that_starts_face_to_face_moves_at_most_a_skin_and_stands() {
    let height = |level: usize| 0.01 + 0.02 * level as f64;
    let cubes =
        (0..12).map(|level| cube(&format!("{level:02}"), "dynamic", [0.0, 0.0, height(level)]));
    let folder = Folder::new();
    folder.write("scene.toml", scene("", &[FLOOR, &String::from_iter(cubes)]));
    let rows = folder.simulate("scene.toml --seconds 0.3");
    for (level, (first, last)) in rows.iter().zip(&rows[rows.len() - 12..]).enumerate() {
        let lift = first.numbers(["z"])[0] - height(level);
        assert!(lift > 0.0 && lift <= SKIN, "{lift}");
        assert!(
            last.numbers(["x", "y"])
                .iter()
                .all(|it| it.abs() <= 2.0 * SKIN)
        );
        // Each gap is a skin at most.
        let lift = last.numbers(["z"])[0] - height(level);
        assert!(lift > 0.0 && lift < SKIN * (level + 3) as f64, "{lift}");
    }
}

#[test]
fn a_crossed_pair_is_listed_with_its_place_and_its_way_out() {
    let (folder, sunk) = (Folder::new(), cube("cube", "dynamic", [0.1, 0.2, 0.0097]));
    let fixed = cube("post", "static", [1.0, 0.0, 0.0]);
    let report = check(&folder, &scene("", &[FLOOR, &sunk, &fixed]));
    let [pair, harmless] = &report["pairs"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(pair["bodies"], json!(["cube", "floor"]));
    assert_eq!(
        [&pair["outcome"], &harmless["outcome"]],
        ["refused", "static"]
    );
    assert_eq!(pair["crosses"], true);
    assert_near(point(&pair["bounds_min"]), [0.09, 0.19, 0.0], 1e-9);
    assert_near(point(&pair["bounds_max"]), [0.11, 0.21, 0.0], 1e-9);
    assert_near(point(&pair["way_out"]), [0.0, 0.0, 0.0003], 1e-7);

    let outcome = folder.run("check scene.toml");
    assert_mentions(
        &outcome.stdout,
        &["`cube` and `floor` cross at [0.", "cannot start"],
    );
    let remedies = ["`cube` and `floor`", "`max_interference", "`max_nudge`"];
    folder
        .run("simulate scene.toml --seconds 0 -o out.csv")
        .refused(&remedies);
}

#[test]
fn a_nudge_is_the_least_that_parts_a_pair_and_never_passes_its_bound() {
    let (folder, sunk) = (Folder::new(), cube("cube", "dynamic", [0.0, 0.0, 0.0097]));
    let riding = cube("lid", "dynamic", [0.0, 0.0, 0.0298]);
    let nudged = |bound| {
        check(
            &folder,
            &scene(&format!("max_nudge = {bound}"), &[FLOOR, &sunk, &riding]),
        )
    };
    assert_eq!(nudged(0.000_299)["starts"], false);
    let report = nudged(0.001);
    assert_near(
        point(&report["nudges"][0]["shift"]),
        [0.0, 0.0, 0.0003 + SKIN],
        1e-9,
    );
    assert_near(
        point(&report["nudges"][1]["shift"]),
        [0.0, 0.0, 0.0002 + 2.0 * SKIN],
        1e-9,
    );
    let outcome = folder.run("simulate scene.toml --seconds 0 -o out.csv");
    assert_mentions(&outcome.succeeded().stderr, &["nudged", "`cube`"]);

    let resting = cube("cube", "dynamic", [0.0, 0.0, 0.01]);
    let unmoved = check(&folder, &scene("max_nudge = 0", &[FLOOR, &resting]));
    assert_eq!(unmoved["pairs"][0]["outcome"], "fitted");
}

#[test]
fn a_shaft_is_centred_in_a_bore_with_room_and_fitted_in_one_without() {
    let folder = Folder::new();
    folder.write("bore.stl", Mesh::bore(10.0, 20.0, 0.5).binary_stl(""));
    let fit = |diameter: f64, settings, x: f64| {
        folder.write("shaft.stl", Mesh::peg(diameter, 30.0).binary_stl(""));
        let bodies = format!(
            "[[body]]\nname = 'bore'\nmesh = 'bore.stl'\nunits = 'mm'\n\
             [[body]]\nname = 'shaft'\nmesh = 'shaft.stl'\nunits = 'mm'\nmotion = 'dynamic'\n\
             position = [{x}, 0, -0.02]\n"
        );
        check(&folder, &scene(settings, &[&bodies]))
    };
    let tight = fit(10.0, "max_nudge = 0.001", 0.0);
    assert_eq!(tight["pairs"][0]["outcome"], "fitted");
    assert_eq!(
        (&tight["pairs"][0]["crosses"], &tight["nudges"]),
        (&json!(false), &json!([]))
    );
    let unignored = fit(10.0, "ignore_crossed = true", 0.0);
    assert_eq!(unignored["pairs"][0]["outcome"], "fitted");

    // It stands on the bottom, 0.3 mm off a centre about which it has 0.02 mm of play.
    let loose = fit(9.96, "max_nudge = 0.001", 0.0003);
    let shift = point(&loose["nudges"][0]["shift"]);
    assert_near(shift, [-0.00029, 0.0, SKIN], 0.3 * SKIN);
}

#[test]
fn an_ignored_pair_stays_ignored_as_long_as_asked_even_once_saved() {
    let listed = |when| format!("[[ignore]]\nbodies = ['floor', 'cube']\nwhen = '{when}'\n");
    let sunk = cube("cube", "dynamic", [0.0; 3]);
    for (settings, table, afterwards) in [
        ("ignore_crossed = true", String::new(), 0.01 + SKIN),
        ("max_nudge = 0.1", listed("until_apart"), 0.01 + SKIN),
        ("", listed("always"), -0.002),
    ] {
        let folder = Folder::new();
        let text = scene(settings, &[FLOOR, &sunk, HAND, &table]);
        let first = Scene::parse(&text, "scene.toml").unwrap();
        first.save(folder.path("saved.toml")).unwrap();
        assert_mentions(&folder.read("saved.toml"), &[settings, "[[ignore]]"]);
        for scene in [first, Scene::load(folder.path("saved.toml")).unwrap()] {
            assert!((reached(&scene, &[-0.002]) + 0.002).abs() < 1e-6);
            assert!((reached(&scene, &[0.02, -0.002]) - afterwards).abs() < 2e-6);
        }
    }
}

#[test]
fn a_nudged_scene_is_not_nudged_again_once_saved() {
    let folder = Folder::new();
    let cubes = [0.0099, 0.0299].map(|z| cube(&z.to_string(), "dynamic", [0.0, 0.0, z]));
    let first = Scene::parse(
        &scene("max_nudge = 2e-4", &[FLOOR, &cubes.concat()]),
        "a.toml",
    );
    first.unwrap().save(folder.path("saved.toml")).unwrap();
    let report = check(&folder, &folder.read("saved.toml"));
    assert_eq!([&report["pairs"], &report["nudges"]], [&json!([]); 2]);
}

#[tokio::test]
async fn a_server_saves_the_pairs_that_it_still_has() {
    let (sunk, post) = (
        cube("cube", "dynamic", [0.0; 3]),
        cube("post", "static", [0.005; 3]),
    );
    let served = Served::start(&scene(
        "ignore_crossed = true",
        &[FLOOR, &sunk, &post, HAND],
    ))
    .await;
    served.edit([remove("post")]).await.unwrap();
    let saved = served.scene().save_scene(SaveSceneRequest {}).await;
    let chunk = saved
        .unwrap()
        .into_inner()
        .message()
        .await
        .unwrap()
        .unwrap();
    let text = String::from_utf8(chunk.data).unwrap();
    let report = check(&Folder::new(), &text.replace("ignore_crossed = true", ""));
    assert_eq!(report["pairs"][0]["outcome"], "ignored_until_apart");
    assert!(!text.contains("post"));
}
