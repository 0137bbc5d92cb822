use std::f64::consts::TAU;

use tangere_engine::test_support::each;

use super::*;
use crate::import::{Up, read_mesh};
use crate::test_fuzzing::packaged;

const BOXES: [&str; 10] = [
    "box.stl",
    "box-binary.stl",
    "box.obj",
    "box.off",
    "box.ply",
    "box-big.ply",
    "box-strips.ply",
    "box.glb",
    "box.3mf",
    "box.dae",
];

#[track_caller]
fn assert_box(file: MeshFile) {
    assert_eq!(file.notes, [""; 0]);
    let mesh = file.into_mesh();
    assert_eq!(
        mesh.bounds(),
        [[0.0; 3].into(), [1.0, 2.0, 3.0].into()] as [tangere_engine::math::Vector; 2]
    );
    assert_eq!(
        (mesh.triangles.len(), mesh.area(), volume(&mesh)),
        (12, 22.0, 6.0)
    );
}

#[test]
fn every_format_gives_the_same_box() {
    each(BOXES, |name| assert_box(read(name)));
    let declared = |name| (read(name).units, read(name).up);
    assert_eq!(declared("box.ply"), (None, Up::Z));
    assert_eq!(declared("box.glb"), (Some(Units::Metres), Up::Y));
    assert_eq!(declared("box.dae"), (Some(Units::Centimetres), Up::Z));
    assert_eq!(declared("box.3mf"), (Some(Units::Centimetres), Up::Z));
}

#[test]
fn text_reads_the_same_however_it_is_saved() {
    let names = [
        "box.stl",
        "box.obj",
        "box.off",
        "box.ply",
        "box.dae",
        "assembly.gltf",
        "pin.step",
    ];
    each(names, |name| {
        let text = String::from_utf8(sample(name)).unwrap();
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let forms: [Vec<u8>; 5] = [
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
            marked.clone().into(),
            text.replace('\n', "\r").into(),
            text.trim_end().into(),
        ];
        for bytes in forms {
            let extension = name.rsplit('.').next().unwrap().to_uppercase();
            assert_eq!(parse_mesh(&extension, &bytes), Ok(read(name)));
        }
    });
}

#[test]
fn off_counts_may_share_the_first_line_or_stand_alone() {
    for start in ["OFF8 7 0", "OFF 8 7", "8 7 0"] {
        let bytes = changed("box.off", "COFF # with colours\n8 7 0", start);
        assert_box(parse_mesh("off", &bytes).unwrap());
    }
}

#[test]
fn solids_objects_and_groups_are_parts() {
    let names = |file: MeshFile| {
        Vec::from_iter(
            file.parts
                .into_iter()
                .map(|it| (it.name.clone(), it.triangles())),
        )
    };
    let list = |parts: &[(&str, usize)]| {
        Vec::from_iter(parts.iter().map(|&(name, count)| (name.to_owned(), count)))
    };
    assert_eq!(
        names(read("box.stl")),
        list(&[("side walls", 8), ("lids", 4)])
    );
    assert_eq!(
        names(read("box.obj")),
        list(&[("walls", 8), ("Lid#1", 2), ("lid", 2)])
    );
    let objects = parse_mesh("obj", &changed("box.obj", "g lid", "o cover")).unwrap();
    assert_eq!(names(objects), list(&[("box", 10), ("cover", 2)]));

    let solid = |name| changed("box.stl", "lids", name);
    let repeated = parse_mesh("stl", &[solid("side walls-2"), solid("")].concat()).unwrap();
    let expected = [
        ("side walls", 8),
        ("side walls-2", 4),
        ("side walls-3", 8),
        ("part", 4),
    ];
    assert_eq!(names(repeated), list(&expected));
}

#[test]
fn instances_stand_where_their_transforms_put_them_and_face_outwards() {
    let (turned, mirrored) = (
        ([8.0, 0.0, 0.0], [10.0, 2.0, 3.0]),
        ([9.0, 0.0, 5.0], [10.0, 2.0, 8.0]),
    );
    let gltf = read("assembly.gltf");
    assert_parts(
        &gltf,
        &[
            ("turned", turned.0, turned.1),
            ("mirrored", mirrored.0, mirrored.1),
            ("box", [10.0, 0.0, 0.0], [11.0, 2.0, 3.0]),
            ("box-2", [10.0, 10.0, 0.0], [11.0, 12.0, 3.0]),
        ],
    );
    assert!((volume(&gltf.into_mesh()) - 30.0).abs() < 1e-9);

    let threemf = parse_mesh("3mf", &packaged(&sample("assembly.model"))).unwrap();
    assert_eq!(threemf.units, Some(Units::Inches));
    assert_parts(
        &threemf,
        &[
            ("nut & bolt", [6.0, 0.0, 0.0], [10.0, 1.0, 3.0]),
            ("nut & bolt-2", mirrored.0, mirrored.1),
        ],
    );
    assert_eq!(volume(&threemf.into_mesh()).round(), 18.0);
}

#[test]
fn morph_targets_apply_at_their_default_weights() {
    let text = String::from_utf8(changed(
        "assembly.gltf",
        "\"mode\"",
        "\"targets\": [{\"POSITION\": 0}], \"mode\"",
    ))
    .unwrap();
    let text = text.replace("\"primitives\"", "\"weights\": [1], \"primitives\"");
    let file = parse_mesh("gltf", text.as_bytes()).unwrap();
    assert_eq!(file.parts[2].clone().into_mesh().area(), 4.0 * 22.0);
}

#[test]
fn what_a_gltf_file_says_besides_its_surfaces_does_not_matter() {
    for (old, new) in [
        (r#"{"nodes": [0]}"#, r#"{"nodes": [0]}, {"name": "empty"}"#),
        (r#""name": "frame""#, r#""name": "frame", "extras": "text""#),
        (
            r#""asset""#,
            r#""textures": [{}], "animations": [{"channels": [{"target": {}}]}], "asset""#,
        ),
    ] {
        let file = parse_mesh("gltf", &changed("assembly.gltf", old, new)).unwrap();
        assert_eq!(file.parts, read("assembly.gltf").parts);
    }
    assert_refused("glb", b"glTF\x02\0\0\0\x0b\0\0\0", &["cut off"]);
}

#[test]
fn a_gltf_buffer_is_read_beside_its_file_and_nowhere_else() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), sample("box.glb"));
    let (json, data) = (&whole[20..whole.len() - 208], &whole[whole.len() - 200..]);
    let (buffer, path) = (
        folder.path().join("my box.bin"),
        folder.path().join("box.gltf"),
    );
    std::fs::write(&buffer, data).unwrap();
    let naming = |uri: &str| {
        let text = String::from_utf8_lossy(json)
            .replace("\"byteLength\":200", &format!("\"uri\":{uri:?}"));
        std::fs::write(&path, &text).unwrap();
        assert_refused("gltf", text.as_bytes(), &["an upload must be one file"]);
        read_mesh(&path).map_err(|error| error.to_string())
    };
    assert_box(naming("my%20box.bin").unwrap());
    assert!(
        naming(buffer.to_str().unwrap())
            .unwrap_err()
            .contains("not a relative path")
    );
    assert!(
        naming("absent.bin")
            .unwrap_err()
            .contains("`absent.bin`, which is missing")
    );
}

#[test]
fn what_cannot_be_read_is_named() {
    for (extension, phrase) in [
        ("KHR_draco_mesh_compression", "Draco"),
        ("EXT_meshopt_compression", "meshopt"),
        ("ACME_bends", "ACME_bends"),
    ] {
        let required = format!(
            "\"extensionsRequired\": [\"KHR_materials_unlit\", \"{extension}\"], \"asset\""
        );
        assert_refused(
            "gltf",
            &changed("assembly.gltf", "\"asset\"", &required),
            &[phrase],
        );
    }
    let lattice = changed("assembly.model", "</mesh>", "<b:beamlattice/></mesh>");
    assert_refused("3mf", &packaged(&lattice), &["object `1`", "beamlattice"]);
    assert_refused(
        "ply",
        &changed("box.ply", "face 6", "face 0"),
        &["point cloud"],
    );
    assert_refused(
        "ply",
        &changed("box.ply", "4 0 1 3 2", "4 0 1 3 8"),
        &["vertex 8"],
    );
    for (name, old, new) in [("box.ply", "face 6", "face 5"), ("box.off", "8 7", "8 5")] {
        let file = parse_mesh(&name[4..], &changed(name, old, new)).unwrap();
        assert!(file.notes[0].contains("the rest is ignored"));
    }
}

#[test]
fn a_file_is_refused_wherever_it_is_cut_off() {
    let names = [
        "box-big.ply",
        "box-strips.ply",
        "box.glb",
        "box.3mf",
        "box.dae",
        "assembly.gltf",
        "pin.step",
    ];
    each(names, |name| {
        let whole = sample(name);
        for length in 0..whole.len() - 2 {
            let file = parse_mesh(name.rsplit('.').next().unwrap(), &whole[..length]);
            assert!(file.is_err(), "{length} bytes");
        }
    });
    let model = sample("assembly.model");
    assert_refused("3mf", &packaged(&model[..model.len() - 9]), &["cut off"]);
}

#[test]
fn a_face_of_many_corners_is_filled_or_refused() {
    let face = |corners: usize, stride: usize| {
        let vertex = |at: usize| {
            let (radius, angle) = (
                [1.0, 2.0][at % 2],
                TAU * (at * stride) as f64 / corners as f64,
            );
            format!(
                "v {} {} 0\n",
                radius * (angle.cos() + 0.1),
                radius * angle.sin()
            )
        };
        let indices = String::from_iter((1..=corners).map(|at| format!(" {at}")));
        format!("{}f{indices}", String::from_iter((0..corners).map(vertex)))
    };
    for corners in [20, 2000] {
        let mesh = parse_mesh("obj", face(corners, 1).as_bytes())
            .unwrap()
            .into_mesh();
        let ring = Vec::from_iter(mesh.vertices.iter().map(|it| [it.x, it.y]));
        assert!((mesh.area() / tangere_engine::geometry::signed_area(&ring) - 1.0).abs() < 1e-9);
    }
    assert_refused(
        "obj",
        face(2000, 777).as_bytes(),
        &["2000 corners crosses itself"],
    );
}
