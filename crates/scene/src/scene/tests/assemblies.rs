use std::collections::HashSet;
use std::sync::Arc;

use tangere_engine::math::{Vector, place};
use tangere_engine::test_support::Mesh;
use tangere_engine::world::{BodyModel, Motion};

use crate::import::write_obj;
use crate::scene::Scene;

/// A scene beside the sample meshes.
fn load(text: &str) -> Result<Scene, String> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/meshes/scene.toml");
    Scene::parse(&format!("version = 1\n{text}"), path).map_err(|it| it.to_string())
}

/// The middle of each triangle in the world, and the way that it faces, to a nanometre and in order.
fn triangles(bodies: &[BodyModel]) -> Vec<[i64; 6]> {
    let faces = bodies.iter().flat_map(|body| {
        (body.shape.mesh().faces()).map(|face| face.map(|corner| place(&body.pose, &corner)))
    });
    let mut found = Vec::from_iter(faces.map(|[a, b, c]| {
        let both: [Vector; 2] = [(a + b + c) * 1e6, (b - a).cross(&(c - a)).normalize() * 1e3];
        std::array::from_fn(|at| (both[at / 3][at % 3] + 0.123).round() as i64)
    }));
    found.sort_unstable();
    found
}

#[test]
fn an_assembly_stands_as_its_file_does_as_one_body() {
    for file in ["assembly.step", "assembly.gltf"] {
        for keys in [
            "",
            "up = 'y'\nunits = 'cm'",
            "up = 'x'\nposition = [1, 2, 3]\nrotation = { w = 2, x = 1, z = 1 }",
        ] {
            let [whole, apart] = ["[[body]]\nname = 'all'", "[[assembly]]"]
                .map(|table| load(&format!("{table}\nmesh = '{file}'\n{keys}")).unwrap());
            assert!(apart.bodies().len() > 2);
            let [whole, apart] = [whole, apart].map(|it| triangles(&it.model().bodies));
            assert_eq!(whole, apart, "{file} {keys}");
        }
    }
}

#[test]
fn instances_share_one_shape_and_exceptions_override_the_defaults() {
    let head = "friction = 0.3\ndensity = 6000\n\
        [[body]]\nname = 'ball'\nshape = { type = 'sphere', radius = 0.001 }\nposition = [1, 0, 0]\nmass = 2\nmotion = 'dynamic'\n\
        [[assembly]]\nmesh = 'assembly.step'\nprefix = 'a '\nmotion = 'dynamic'\n";
    let summary = |exceptions: &str| {
        let scene = load(&format!("{head}except = [{exceptions}]")).unwrap();
        let bodies = &scene.model().bodies;
        let shapes = HashSet::<_>::from_iter(bodies.iter().map(|it| Arc::as_ptr(&it.shape)));
        let each = scene.bodies().iter().zip(bodies).map(|(body, model)| {
            let milligrams =
                (model.motion == Motion::Dynamic).then(|| (model.mass.mass * 1e6).round());
            format!(
                "{} {} {}",
                body.name,
                model.material.friction,
                milligrams.unwrap_or(0.0)
            )
        });
        format!(
            "{}; {} shapes",
            Vec::from_iter(each).join(", "),
            shapes.len()
        )
    };
    for (exceptions, bodies, shapes) in [
        ("", "a écrou 0.3 1, a écrou-2 0.3 1, a écrou-3 0.3 1", 2),
        (
            "{ part = 'arm*', friction = 1, mass = 1e-5 }, { part = 'écrou-2', density = 12000 }, \
             { part = 'écrou-3', motion = 'static' }",
            "a écrou 1 10, a écrou-2 1 2, a écrou-3 0.3 0",
            2,
        ),
        (
            "{ part = '*', omit = true }, { part = 'arm', omit = false }",
            "a écrou 0.3 1",
            2,
        ),
        (
            "{ part = ['arm', 'arm-2'], name = 'pair' }",
            "a pair 0.3 2, a écrou-3 0.3 1",
            3,
        ),
    ] {
        assert_eq!(
            summary(exceptions),
            format!("{bodies}, ball 0.3 2000000; {shapes} shapes")
        );
    }
}

#[test]
fn a_mistake_in_an_assembly_is_named_at_its_line() {
    let table = "[[assembly]]\nmesh = 'assembly.step'\n";
    for (rest, phrases) in [
        ("[[assembly.except]]\npart = 'amr'", ["line 5", "`arm`"]),
        (
            "[[assembly.except]]\npart = 'arm'\nmass = 1\ndensity = 1",
            ["line 7", "remove one"],
        ),
        (
            "[[assembly.except]]\npart = 'arm'\nname = 'écrou-2'",
            ["line 4", "another `name`"],
        ),
        (
            "[[assembly.except]]\npart = 'arm'\nfricton = 1",
            ["line 6", "`friction`"],
        ),
        (table, ["line 4", "`prefix`"]),
        (
            "[[assembly]]\nmesh = 'absent.step'",
            ["line 5", "absent.step"],
        ),
    ] {
        let refusal = load(&format!("{table}{rest}")).unwrap_err();
        assert!(phrases.iter().all(|it| refusal.contains(it)), "{refusal}");
    }
}

#[test]
fn a_part_within_another_is_a_cavity_only_if_it_is_inside_out() {
    let folder = tempfile::tempdir().unwrap();
    for (is_inside_out, volume) in [(false, 8.0), (true, 7.0)] {
        let (mut mesh, mut inner) = (
            Mesh::cuboid([2.0; 3]).indexed(),
            Mesh::cuboid([1.0; 3]).indexed(),
        );
        (inner.triangles.iter_mut().filter(|_| is_inside_out)).for_each(|it| it.reverse());
        mesh.extend(&inner);
        let mut text = Vec::new();
        write_obj(&mesh, &mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        let mut lines = Vec::from_iter(text.lines());
        lines.insert(lines.len() - 12, "o inner");
        std::fs::write(folder.path().join("nested.obj"), lines.join("\n")).unwrap();
        let body = "version = 1\n[[body]]\nname = 'a'\nmesh = 'nested.obj'\nmotion = 'dynamic'\ndensity = 1";
        let scene = Scene::parse(body, folder.path().join("scene.toml")).unwrap();
        assert!((scene.model().bodies[0].mass.mass - volume).abs() < 1e-6);
    }
}
