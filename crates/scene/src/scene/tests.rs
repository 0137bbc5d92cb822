mod assemblies;
mod schema;

use std::path::Path;
use std::sync::Arc;

use tangere_engine::math::Vector;
use tangere_engine::world::BodyId;

use super::*;

const TETRAHEDRON: &str =
    "v 0 0 0\nv 30 0 0\nv 0 30 0\nv 0 0 30\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n";

const MIXED: &str = r#"
version = 1
gravity = [0.1, 0, -1.62]
tool = [{ name = "hand", body = "b \"2\"", order = "first", damping = 0.3, max_torque = 0, weight_compensation = 0.5 }]
fixture = [
    { name = "a", type = "point", position = [1, 2, 3], tools = ["hand"], stiffness = 70, damping = 0.1, max_force = 2 },
    { name = "b", type = "line", position = [1, 2, 3], direction = [1, 1, 7], range = 0.3 },
    { name = "c", type = "plane", position = [1, 2, 3], normal = [0, -3, 1] },
    { name = "d", type = "snap", position = [1, 2, 3], rotation = { w = 1, y = 3 }, angular_stiffness = 0.2 },
    { name = "e", type = "keep_out", region = { type = "box", position = [1, 2, 3], rotation = { w = 2, z = 1 }, size = [3, 2, 1] } },
    { name = "f", type = "viscosity", damping = 1, angular_damping = 0.01 },
    { name = "g", type = "vibration", amplitude = 1, frequency = 9, direction = [1, 1, 0], region = { type = "sphere", position = [1, 2, 3], radius = 1 } },
]
body = [
    { name = "c", mesh = "part.obj", units = "cm", position = [0, 1, 0], static_friction = 0.4 },
    { name = "a", mesh = "part.obj", units = "mm", motion = "kinematic", velocity = [0.1, 0, 0], target = { position = [1, 0, 0], seconds = 3 }, density = 2000 },
    { name = 'b "2"', mesh = "./part.obj", units = "mm", motion = "dynamic", position = [1e-7, 0, 0.3], mass = 0.2, rotation = { w = 3, x = 1, z = -2 }, angular_velocity = [1, 2, 3], force = [0, 1, 0], torque = [0.1, 0, 0], friction = 0.3, restitution = 0.7 },
]
"#;

fn mixed(folder: &Path) -> Scene {
    std::fs::write(folder.join("part.obj"), TETRAHEDRON).unwrap();
    Scene::parse(MIXED, folder.join("scene.toml")).unwrap()
}

#[test]
fn bodies_take_slots_by_name_and_share_a_mesh_in_the_same_units() {
    let folder = tempfile::tempdir().unwrap();
    let scene = mixed(folder.path());
    let [a, b, c] = &scene.model.bodies[..] else {
        panic!("three bodies")
    };
    assert_eq!(scene.body_name(BodyId(0)), "a");
    assert!(Arc::ptr_eq(&a.shape, &b.shape) && !Arc::ptr_eq(&a.shape, &c.shape));
    assert!((a.mass.mass - 2000.0 * 0.03_f64.powi(3) / 6.0).abs() < 1e-12);
    assert!((b.mass.centre - Vector::repeat(0.0075)).norm() < 1e-12);
    assert_eq!((b.mass.mass, b.material.static_friction), (0.2, 0.3));
    assert_eq!(scene.model.grips[0].body, BodyId(1));
}

#[test]
fn the_default_skin_suits_the_smallest_moving_body() {
    for (radii, skin) in [
        ([0.001, 1.0], 1e-6),
        ([0.01, 1.0], 1e-5),
        ([0.5, 1.0], 1e-4),
    ] {
        let mut text =
            "version = 1\n[[body]]\nname = 'speck'\nshape = { type = 'sphere', radius = 1e-5 }\n"
                .to_owned();
        for radius in radii {
            text += &format!(
                "[[body]]\nname = '{radius}'\nmotion = 'dynamic'\nshape = {{ type = 'sphere', radius = {radius} }}\n"
            );
        }
        assert_eq!(Scene::parse(&text, "scene.toml").unwrap().model.skin, skin);
    }
}

#[test]
fn a_saved_scene_loads_as_the_same_scene() {
    let folder = tempfile::tempdir().unwrap();
    let examples =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/scenes")).unwrap();
    let examples = examples.map(|entry| Scene::load(entry.unwrap().path()).unwrap());
    for scene in examples.chain([mixed(folder.path())]) {
        let path = folder.path().join("saved.toml");
        scene.save(&path).unwrap();
        let again = Scene::load(&path).unwrap();
        assert_eq!(
            (again.model.gravity, again.model.skin),
            (scene.model.gravity, scene.model.skin)
        );
        assert_eq!(
            (&again.tools, again.bodies.len()),
            (&scene.tools, scene.bodies.len())
        );
        assert_eq!(again.fixtures, scene.fixtures);
        for (slot, (new, old)) in again.bodies.iter().zip(&scene.bodies).enumerate() {
            let source = if matches!(old.source, Source::File { .. }) {
                &new.source
            } else {
                &old.source
            };
            assert_eq!(
                *new,
                Body {
                    line: new.line,
                    source: source.clone(),
                    ..old.clone()
                }
            );
            let [new, old] = [&again, &scene].map(|scene| &scene.model.bodies[slot]);
            assert_eq!(new.shape.mesh().bounds(), old.shape.mesh().bounds());
            assert!(
                (new.mass.inertia - old.mass.inertia).norm() <= 1e-12 * old.mass.inertia.norm()
            );
        }
    }
}

#[test]
fn saving_neither_replaces_a_mesh_nor_writes_one_twice() {
    let folder = tempfile::tempdir().unwrap();
    let (scene, theirs) = (mixed(folder.path()), folder.path().join("saved-1.obj"));
    std::fs::write(&theirs, "not ours").unwrap();
    for _ in 0..2 {
        scene.save(folder.path().join("saved.toml")).unwrap();
    }
    assert_eq!(std::fs::read_to_string(theirs).unwrap(), "not ours");
    // Theirs, the original, the scene, and the part in each of its two sizes.
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 5);
}

const ARM: &str = r#"<robot name="r"><link name="Base"/><link name="Upper"/><link name="Lower"/>
<joint name="Joint" type="continuous"><parent link="Base"/><child link="Upper"/></joint>
<joint name="joint" type="continuous"><parent link="Upper"/><child link="Lower"/></joint></robot>"#;

#[test]
fn keys_ignore_case_and_names_keep_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("arm.urdf"), ARM).unwrap();
    let load = |start: &str| {
        let text = format!("VERSION = 1\n[[Robot]]\nUrdf = 'arm.urdf'\nMotors = TRUE\n{start}");
        Scene::parse(&text, folder.path().join("scene.toml"))
    };
    for start in [
        "Start = { Joint = 0.5, joint = 0.25 }",
        "Start.Joint = 0.5\nSTART.joint = 0.25",
        "[ROBOT.Start]\nJoint\u{a0}= 0,5\n'joint' = 0.25",
    ] {
        let scene = load(start).unwrap();
        for (joint, (name, wanted)) in scene.joints.iter().zip([("Joint", 0.5), ("joint", 0.25)]) {
            let found = joint.model.axes[3].unwrap().start.unwrap();
            assert!(
                joint.name == name && (found - wanted).abs() < 1e-9,
                "{start}: {joint:?}"
            );
        }
    }
    for (keys, phrase) in [
        (
            "start = { JOINT = 0.5 }",
            "line 5: unknown joint `JOINT`; did you mean",
        ),
        ("motors = false", "has `motors` twice"),
    ] {
        let error = load(keys).unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}

#[test]
fn an_error_deep_in_a_table_has_the_line_of_its_own_value() {
    let group = "version = 1\n[[body]]\nname = 'a'\n[body.shape]\ntype = 'group'\nparts = [\n{ type = 'plane' },\n";
    for (part, phrase) in [
        (
            "{ type = 'box', size = [1, 1, 0] }",
            "`size` must be a number from 1e-6",
        ),
        ("{ type = 'box', size = 1 }", "`size` must be 3 numbers"),
        (
            "{ type = 'plane', size = [1, 1, 1] }",
            "`size` must be a number",
        ),
        (
            "{ type = 'plane', radius = 1 }",
            "a plane shape has no `radius`",
        ),
        ("{ type = 'plane', Sise = 1 }", "did you mean `size`?"),
        (
            "{ type = 'cylinder', radius = 0, length = 1 }",
            "`radius` must be",
        ),
        ("{ type = 'plane', Rotation = { w = 0 } }", "some length"),
        (
            "{ type = 'plane', count = 9, step = [9e3, 0, 0] }",
            "`step` must be",
        ),
    ] {
        let problem = check_text(&format!("{group}{part},\n]"), Path::new("")).unwrap_err();
        assert!(
            problem.line == Some(8) && problem.message.contains(phrase),
            "{problem:?}"
        );
    }
}

#[test]
fn the_sweep_for_near_pairs_finds_what_comparing_them_all_does() {
    let mut random = fastrand::Rng::with_seed(3);
    let boxes = [(); 60].map(|()| [(); 2].map(|()| Vector::from_fn(|_, _| random.f64())));
    let table = |(slot, [centre, size]): (usize, &[Vector; 2])| {
        let (centre, size) = (3.0 * centre, size.as_slice());
        let (shape, centre) = (
            format!("{{ type = 'box', size = {size:?} }}"),
            centre.as_slice(),
        );
        format!("[[body]]\nname = '{slot:02}'\nshape = {shape}\nposition = {centre:?}\n")
    };
    let text = String::from_iter(boxes.iter().enumerate().map(table));
    let scene = Scene::parse(&format!("version = 1\n{text}"), "boxes.toml").unwrap();
    let pieces = pairs::pieces(scene.model());
    let found = pairs::near_pairs(&pieces, 0.1).map(|[a, b]| [a.max(b), a.min(b)]);
    let all = (0..60).flat_map(|later| (0..later).map(move |earlier| [later, earlier]));
    let near = Vec::from_iter(all.filter(|pair| {
        let [ours, theirs] = pair.map(|slot| boxes[slot]);
        (3.0 * (ours[0] - theirs[0]).abs() - (ours[1] + theirs[1]) / 2.0).max() <= 0.1
    }));
    assert!(near.len() > 20);
    assert_eq!(Vec::from_iter(found), near);
}
