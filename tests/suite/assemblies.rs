//! A file's parts become bodies, in the unit and axes that it declares, and a mesh alone is a scene.

use tangere::{Pose, Scene, Simulation};

use crate::harness::mesh::Mesh;
use crate::harness::proto::assert_near;
use crate::harness::served::Served;
use crate::harness::{Folder, assert_mentions};

/// Named 20 mm cubes, each with its middle, as an OBJ file in millimetres.
fn assembly(parts: &[(&str, [f64; 3])]) -> String {
    let mut text = String::new();
    for (name, [x, y, z]) in parts {
        text += &format!("o {name}\n");
        for triangle in Mesh::cuboid([20.0; 3]).0 {
            for [a, b, c] in triangle {
                text += &format!("v {} {} {}\n", a + x, b + y, c + z);
            }
            text += "f -3 -2 -1\n";
        }
    }
    text
}

/// The height of the surface under a point, as a ball of 1 mm that the tool `probe` holds finds it.
fn height_under(scene: &Scene, [x, y]: [f64; 2]) -> f64 {
    let mut simulation = Simulation::new(scene).unwrap();
    let tool = simulation.tool("probe").unwrap();
    for z in [0.2, -0.2] {
        simulation.set_hand(tool, Pose::at([x, y, z])).unwrap();
        (0..30).for_each(|_| _ = simulation.step());
    }
    let height = simulation.pose(simulation.body("probe").unwrap()).position[2] - 0.001;
    (height * 1e4).round() / 1e4
}

fn probed(folder: &Folder, keys: &str) -> Result<Scene, tangere::InputError> {
    let text = format!(
        "version = 1\n[[body]]\nname = 'it'\n{keys}\n\
         [[body]]\nname = 'probe'\nmotion = 'dynamic'\nposition = [0, 0, 0.2]\n\
         shape = {{ type = 'sphere', radius = 0.001 }}\n\
         [[tool]]\nname = 'probe'\nbody = 'probe'\norder = 'first'\n"
    );
    Scene::parse(&text, folder.path("scene.toml"))
}

#[test]
fn a_body_takes_the_parts_that_it_names_where_the_file_has_them() {
    let folder = Folder::new();
    let parts = [
        ("base", [0.0; 3]),
        ("lid", [0.0, 0.0, 20.0]),
        ("knob", [50.0, 0.0, 5.0]),
    ];
    folder.write("box.obj", assembly(&parts));
    let load = |keys| probed(&folder, &format!("mesh = 'box.obj'\nunits = 'mm'\n{keys}"));
    for (keys, heights) in [
        ("", [0.03, 0.015]),
        ("part = 'base'", [0.01, -0.201]),
        ("part = ['knob', 'base']", [0.01, 0.015]),
        ("part = 'knob'\norigin = [0.05, 0, 0.005]", [0.01, -0.201]),
        ("part = ['knob', 'base']\nup = 'y'", [0.01, 0.01]),
    ] {
        let scene = load(keys).unwrap();
        assert_eq!(
            [0.0, 0.05].map(|x| height_under(&scene, [x, 0.0])),
            heights,
            "{keys}"
        );
    }
    let refusal = load("part = 'lidd'").unwrap_err().to_string();
    assert_mentions(&refusal, &["line 2", "box.obj", "did you mean `lid`?"]);
}

#[test]
fn the_unit_and_up_axis_that_a_file_declares_hold_unless_the_scene_says_otherwise() {
    // One large triangle in y = 0.05.
    let corners: [f32; 9] = [-9.0, 0.05, -9.0, 9.0, 0.05, -9.0, 0.0, 0.05, 9.0];
    let folder = Folder::new();
    folder.write("deck.bin", corners.map(f32::to_le_bytes).concat());
    let deck = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{
            "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
            "min": [-9, 0.05, -9], "max": [9, 0.05, 9],
        }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "uri": "deck.bin", "byteLength": 36 }],
    });
    folder.write("deck.gltf", deck.to_string());
    for (keys, height) in [("", 0.05), ("units = 'cm'", 0.0005), ("up = 'z'", -0.201)] {
        let scene = probed(&folder, &format!("mesh = 'deck.gltf'\n{keys}")).unwrap();
        scene.save(folder.path("saved.toml")).unwrap();
        for scene in [scene, Scene::load(folder.path("saved.toml")).unwrap()] {
            assert_eq!(height_under(&scene, [0.0; 2]), height, "{keys}");
        }
    }
}

#[test]
fn init_writes_a_scene_that_runs_and_whose_parts_can_be_freed() {
    let folder = Folder::new();
    let parts = [("probe", [0.0, 0.0, 20.0]), ("a \"b\" \\c", [0.0; 3])];
    folder.write("stack.obj", assembly(&parts));
    folder.write("pin.STL", Mesh::peg(2.0, 2.5).binary_stl(""));
    std::fs::create_dir(folder.path("out")).unwrap();
    let outcome = folder
        .run("init stack.obj pin.STL -o out/scene.toml")
        .succeeded();
    assert_mentions(
        &outcome.stderr,
        &["stack.obj", "`mm` is guessed", "0.04 m long"],
    );

    let text = folder.read("out/scene.toml");
    assert_mentions(&text, &["\"../stack.obj\"", "name = \"pin\""]);
    let schema = text
        .lines()
        .next()
        .unwrap()
        .strip_prefix("#:schema ")
        .unwrap();
    assert_eq!(
        folder.read(&format!("out/{schema}")),
        include_str!("../../config/scene.schema.json")
    );
    folder.run("check out/scene.toml").succeeded();

    folder.write(
        "out/scene.toml",
        ["[[assembly.except", "part =", "motion", "density"]
            .iter()
            .fold(text, |text, key| text.replace(&format!("# {key}"), key)),
    );
    let rows = folder.simulate("out/scene.toml --seconds 0.1");
    let freed = rows.iter().rfind(|row| row.body() == "probe-2").unwrap();
    assert_near(freed.numbers(["x", "y", "z"]), [0.0, 0.0, 0.02], 2e-5);
}

#[test]
fn init_writes_one_table_for_a_thousand_parts() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..1000).map(|number| format!("cube{number}")));
    let place = |at: usize| [at % 10, at / 10 % 10, at / 100].map(|it| 30.0 * it as f64);
    let parts = Vec::from_iter(
        names
            .iter()
            .enumerate()
            .map(|(at, name)| (&**name, place(at))),
    );
    folder.write("many.obj", assembly(&parts));
    let outcome = folder.run("init many.obj").succeeded();
    assert_mentions(&outcome.stdout, &["1000 part(s)"]);
    assert!(folder.read("scene.toml").lines().count() < 50);
}

#[test]
fn a_scene_runs_the_same_from_the_cache_whatever_befalls_that() {
    let folder = Folder::new();
    let pin = include_str!("../meshes/pin.step");
    folder.write("pin.step", pin);
    folder.write(
        "scene.toml",
        "version = 1\nbody = [{ name = 'floor', shape = { type = 'plane' }, position = [0, 0, -0.004] }, \
         { name = 'pin', mesh = 'pin.step', motion = 'dynamic', rotation = { w = 3, x = 1 } }]",
    );
    let run = |cache: &str| {
        let mut command = folder.command("simulate scene.toml --seconds 0.05 --output out.csv");
        assert!(
            command
                .env("TANGERE_CACHE", cache)
                .output()
                .unwrap()
                .status
                .success()
        );
        let rows = folder.read("out.csv");
        rows.lines()
            .last()
            .unwrap()
            .rsplit_once(',')
            .unwrap()
            .0
            .to_owned()
    };
    let entries = || {
        Vec::from_iter(
            std::fs::read_dir(folder.path("cache"))
                .unwrap()
                .map(|it| it.unwrap().path()),
        )
    };
    let plain = run("");
    assert_eq!(
        [run("cache"), run("cache"), run("pin.step/unwritable")],
        [&*plain; 3]
    );
    assert_eq!(entries().len(), 3, "the mesh, its surface and its mass");
    entries()
        .iter()
        .for_each(|it| std::fs::write(it, "spoilt").unwrap());
    assert_eq!(run("cache"), plain);

    folder.write("pin.step", pin.replace("20.", "30."));
    assert!(run("cache") == run("") && run("") != plain);
}

#[test]
fn init_replaces_nothing_unasked_and_writes_nothing_for_a_bad_file() {
    let folder = Folder::new();
    folder.write("two.obj", assembly(&[("a", [0.0; 3]), ("b", [30.0; 3])]));
    folder.write("scene.toml", "mine");
    for (arguments, phrase) in [
        ("two.obj", "--force"),
        ("two.obj -o two.obj --force", ".toml"),
        ("two.obj absent.stl -o new.toml", "absent.stl"),
        ("two.obj -o absent/new.toml", "absent/new.toml"),
        ("two.obj -o new.toml --units furlong", "`mm`"),
    ] {
        folder.run(&format!("init {arguments}")).refused(&[phrase]);
    }
    assert_eq!(
        (folder.read("scene.toml").as_str(), folder.file_count()),
        ("mine", 2)
    );
    let outcome = folder
        .run("init two.obj --force --whole --units cm")
        .succeeded();
    assert_eq!(outcome.stderr, "");
    assert_mentions(
        &folder.read("scene.toml"),
        &["name = \"two\"", "units = \"cm\"\n"],
    );
}

#[test]
fn a_size_that_is_hard_to_believe_is_named_unless_its_unit_is_given() {
    let folder = Folder::new();
    folder.write("bolt.stl", Mesh::peg(8.0, 40.0).binary_stl(""));
    for (keys, doubted) in [("", true), ("units = 'm'", false), ("units = 'mm'", false)] {
        let body = "version = 1\n[[body]]\nname = 'bolt'\nmesh = 'bolt.stl'";
        folder.write("scene.toml", format!("{body}\n{keys}"));
        let report = folder.run("check scene.toml").succeeded().stdout;
        assert_eq!(
            report.contains("bolt.stl: is 40 m long"),
            doubted,
            "{report}"
        );
    }
}

#[test]
fn a_step_file_is_meshed_to_each_bodys_chord_tolerance() {
    let folder = Folder::new();
    folder.write("pin.step", include_str!("../meshes/pin.step"));
    let [coarse, fine] = [1e-4, 1e-6].map(|tolerance| {
        let keys = format!("mesh = 'pin.step'\nchord_tolerance = {tolerance}");
        let name = format!("{tolerance}.toml");
        probed(&folder, &keys)
            .unwrap()
            .save(folder.path(&name))
            .unwrap();
        folder.read(&format!("{tolerance}-1.obj")).lines().count()
    });
    // A chord strays by the square of its length.
    assert!(fine > 5 * coarse, "{coarse} {fine}");
}

#[tokio::test]
async fn a_mesh_file_is_served_with_a_probe_that_feels_it() {
    let folder = Folder::new();
    folder.write("part.stl", Mesh::cuboid([50.0; 3]).binary_stl(""));
    let scene = Scene::load(folder.path("part.stl")).unwrap();
    assert_eq!(height_under(&scene, [0.0; 2]), 0.025);
    let command = folder.command("serve part.stl --listen 127.0.0.1:0 --realtime false");
    let served = Served::spawn(folder, command).await;
    let described = served.describe().await;
    assert_eq!(
        (described.tools[0].name.as_str(), described.bodies.len()),
        ("probe", 2)
    );
}
