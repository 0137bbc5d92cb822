//! A scene file means what it says, and each mistake is answered with its line and its remedy.

use tangere::{Scene, Simulation};

use crate::harness::mesh::Mesh;
use crate::harness::{Folder, assert_mentions, utf16};

const BALL: &str =
    "version = 1\n[[body]]\nname = 'ball'\nshape = { type = 'sphere', radius = 0.01 }\n";

#[track_caller]
fn assert_refused(text: &str, line: usize, phrase: &str) {
    let error = Scene::parse(text, "scene.toml")
        .err()
        .unwrap_or_else(|| panic!("accepted: {text}"));
    assert_mentions(
        &error.to_string(),
        &[&format!("scene.toml, line {line}:"), phrase],
    );
}

#[test]
fn a_mistake_in_a_body_is_named() {
    for (line, phrase) in [
        ("fricton = 0.5", "did you mean `friction`?"),
        ("flavour = 'red'", "choose from `name`"),
        ("motion = 'dinamic'", "did you mean `dynamic`?"),
        ("mass = 0", "kg"),
        ("mass = nan", "`nan`"),
        ("mass = '5 g'", "a number"),
        ("density = 7,850", "like 0.5"),
        ("motion = “dynamic”", "straight quotes"),
        ("part = 'lid'", "is for a `mesh`"),
        ("max_nudge = 0.001", "above the first table"),
        ("restitution = 1.5", "from 0 to 1"),
        ("position = [0, 0]", "3 numbers"),
        ("position = [0, 0, 1e9]", "10000 m"),
        ("rotation = [1, 0, 0, 0]", "w = 1"),
        ("rotation = { w = 0 }", "some length"),
        ("velocity = [1, 0, 0]", "set `motion`"),
        ("units = 'mm'", "in metres"),
        ("gravity = [0, 0, 0]", "above the first table"),
        ("[[joint]]", "this joint has no `name`"),
        ("[[soft_body]]", "this soft_body has no `name`"),
        ("[[tools]]", "did you mean `tool`?"),
        ("[tool]", "[[tool]]"),
        ("[[body]]", "no `name`"),
        ("\"\\u001b[2J\" = 1", "\\u{1b}[2J"),
    ] {
        assert_refused(&format!("{BALL}{line}"), 5, phrase);
    }
}

#[test]
fn keys_that_disagree_are_named() {
    for (lines, phrase) in [
        ("mass = 1\ndensity = 1", "remove one"),
        (
            "friction = 0.5\nstatic_friction = 0.4",
            "at least `friction`",
        ),
        ("[[ignore]]\nbodies = ['ball']", "two or more"),
        ("[[ignore]]\nbodies = ['ball', 'ball']", "listed twice"),
        (
            "[[ignore]]\nbodies = ['ball', 'bal']",
            "did you mean `ball`?",
        ),
        ("[[body]]\nname = 'ball'", "line 2 is also called `ball`"),
        ("[[body]]\nname = \"two\\nlines\"", "control character"),
        (
            "[[tool]]\nbody = 'bal'\nname = 'hand'",
            "did you mean `ball`?",
        ),
        (
            "[[tool]]\nbody = 'ball'\nname = 'hand'",
            "motion = \"dynamic\"",
        ),
    ] {
        assert_refused(&format!("{BALL}{lines}"), 6, phrase);
    }
    assert_refused("", 1, "version = 1");
    assert_refused("novelty = true\nversion = 2", 2, "must be the number 1");
    assert_refused(
        "version = 1\n[[body]]\nname = 'a'\nmesh = 'absent.stl'",
        2,
        "absent.stl",
    );
    assert_refused("version = 1\n[[body]]\nname = 'a'\nmesh = ''", 4, "`mesh`");
}

#[test]
fn a_shape_that_is_no_solid_is_refused() {
    for (shape, phrase) in [
        ("type = 'cilinder'", "did you mean `cylinder`?"),
        ("type = 'sphere', radius = -1", "`radius`"),
        ("type = 'capsule', radius = 1", "no `length`"),
        (
            "type = 'revolve', profile = [[0, 0], [-1, 0], [0, 1]]",
            "negative radius",
        ),
        (
            "type = 'revolve', profile = [[0, 0], [0, 1], [0, 2]]",
            "encloses nothing",
        ),
        (
            "type = 'extrude', length = 1, outline = [[0, 0], [2, 1], [2, 0], [0, 1]]",
            "crosses itself",
        ),
        (
            "type = 'extrude', length = 1, outline = [[0, 0], [3, 0], [0, 3]], holes = [[[5, 5], [6, 5], [5, 6]]]",
            "inside it",
        ),
        (
            "type = 'gear', teeth = 20.5, module = 1, length = 1",
            "whole number",
        ),
        (
            "type = 'gear', teeth = 20, module = 1, length = 1, bore = 30",
            "`bore`",
        ),
        (
            "type = 'bolt', diameter = 1, pitch = 1e-6, length = 100",
            "triangles",
        ),
        (
            "type = 'group', parts = [{ type = 'sphere', radius = 1 }]",
            "a body of its own",
        ),
        (
            "type = 'group', parts = [{ type = 'plane', count = 2 }]",
            "no `step`",
        ),
    ] {
        assert_refused(
            &format!("version = 1\nbody = [{{ name = 'a', shape = {{ {shape} }} }}]"),
            2,
            phrase,
        );
    }
}

#[test]
fn a_scene_saved_on_windows_loads_anywhere() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("parts")).unwrap();
    folder.write("parts/écrou.STL", Mesh::cuboid([1.0; 3]).binary_stl(""));
    let text = "version = 1\r\n[[body]]\r\nname = 'écrou'\r\nmesh = 'parts\\écrou.STL'\r\nunits = 'MM'\r\n";
    let latin = text.chars().map(|letter| letter as u8).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16(text), latin] {
        let scene = Scene::load(folder.write("scene.toml", bytes)).unwrap();
        Simulation::new(&scene).unwrap().body("écrou").unwrap();
    }
}

#[test]
fn a_scene_gives_the_same_result_however_it_is_typed() {
    let folder = Folder::new();
    let result = |bytes: &[u8]| {
        folder.write("scene.toml", bytes);
        let rows = folder.simulate("scene.toml --seconds 0.002");
        Vec::from_iter(
            rows.iter()
                .map(|row| (row.body().to_owned(), row.physics())),
        )
    };
    let clean = BALL.replace("ball", "Bob’s") + "motion = 'dynamic'\nposition = [0.5, -1.25, 0]\n";
    let expected = result(clean.as_bytes());
    for typed in [
        clean.replace(',', ";").replace('.', ","),
        clean.replace(' ', "\t").replace('\n', "\r\n\r\n"),
        clean.replace(' ', "\u{a0}").replace('-', "\u{2212}"),
        format!(
            "Rig 3, left hand\n\n{}",
            clean.to_uppercase().replace("OB’S", "ob’s")
        ),
    ] {
        assert_eq!(result(typed.as_bytes()), expected, "{typed}");
        assert_eq!(result(&utf16(&typed)), expected, "{typed}");
    }
    let windows = clean
        .chars()
        .map(|it| if it == '’' { 0x92 } else { it as u8 });
    assert_eq!(result(&Vec::from_iter(windows)), expected);
}

#[test]
fn every_scene_in_the_manual_loads() {
    let folder = Folder::new();
    folder.write("peg.stl", Mesh::peg(10.0, 30.0).binary_stl(""));
    let blocks = include_str!("../../docs/reference/scene-format.md")
        .split("```toml\n")
        .skip(1);
    let scenes: Vec<&str> = blocks
        .filter_map(|block| block.split("```").next())
        .collect();
    assert!(!scenes.is_empty());
    for text in scenes {
        Simulation::new(&Scene::load(folder.write("scene.toml", text)).unwrap()).unwrap();
    }
}
